"""The wheel, its types, and the recipes of its manual."""

import inspect
import json
import re
import subprocess
import sys
import typing
from pathlib import Path

import pydriller
import pytest
from helpers import BIN, ROOT, SHELVES, command, commit, git, named

import etio
from etio import _options

RECIPES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)


def run_recipe(mark):
    """Runs the manual's recipe that contains `mark`, and returns its variables."""
    (recipe,) = [recipe for recipe in RECIPES if mark in recipe]
    names = {}
    exec(recipe, names)
    return names


@pytest.mark.parametrize("version", ["3.10", "3.14"])
def test_the_wheel_works_without_other_packages(shop, version):
    (wheel,) = BIN.parent.glob("wheel/*-cp310-abi3-*.whl")
    python = Path(
        subprocess.check_output([ROOT / "scripts/python-env", version], text=True).strip()
    )
    subprocess.run([python / "bin/python", "-m", "venv", "--without-pip", "fresh"], check=True)
    pip = [python / "bin/pip", "--python", "fresh/bin/python", "install", "-q", "--no-index", wheel]
    subprocess.run(pip, check=True)
    python, program = Path("fresh/bin/python").absolute(), Path("fresh/bin/etio").absolute()
    test = "import unittest, one\nclass T(unittest.TestCase):\n  def test(self): assert one.f()\n"
    commit(shop, "Test", {"test_one.py": test, "one.py": "def f(): return 1\n"})
    commit(shop, "Lose one", {"one.py": "def f(): return None\n"})

    output = command("-C", shop, "why", "--", python, "-Bm", "unittest", program=program).stdout
    assert "Lose one" in output and "Confirmed" in output
    script = "import etio; print(len(list(etio.origin(all=True, repo='shop'))))"
    assert command("-c", script, program=python).stdout == f"{SHELVES}\n"
    Path("list").write_text("shop")
    assert "`fleet` extra" in command("fleet", "list", program=program, status=1).stderr


def test_the_types_are_those_of_the_commands():
    subprocess.run([sys.executable, ROOT / "scripts/python_types.py", "."], check=True)
    for name in ("_options.py", "_results.py"):
        is_current = Path(name).read_text() == (ROOT / "python/etio" / name).read_text()
        assert is_current, "run scripts/python_types.py"


def test_a_type_checker_sees_keywords_and_keys():
    Path("study.py").write_text("""import etio
from collections.abc import Iterator
def sizes(revision: etio.types.Revision) -> Iterator[int]: yield len(revision["files"])
total: int = sum(etio.changes(analyser=sizes, fixes=True))
commits: list[str] = next(etio.origin("HEAD", algorithm="r"))["inducing"]
etio.origin("HEAD", algorithm="x")
etio.diff("a", "b")["pattern"]
""")
    output = command("--strict", "study.py", program=BIN / "mypy", status=1).stdout
    assert re.findall(r":(\d+): error", output) == ["6", "7"], output


def test_every_recipe_is_tried():
    assert len(RECIPES) == 3


def test_the_first_example(shop):
    assert len(run_recipe("causes =")["causes"]) == SHELVES


def test_the_recipe_for_a_pydriller_loop_gives_pydrillers_rows(shop):
    expected = [
        [commit.hash, commit.author.name, file.new_path, file.added_lines, file.deleted_lines]
        + [[method.name for method in file.changed_methods]]
        for commit in pydriller.Repository(str(shop)).traverse_commits()
        if "fix" in commit.msg.lower()
        for file in commit.modified_files
    ]
    assert len(expected) == SHELVES
    assert run_recipe("analyser=")["table"].values.tolist() == expected


def test_the_recipe_for_a_pyszz_study(shop):
    git(".", "clone", "-q", shop, "repos/team/shop")
    fixes = [(0, "2024-02-01T00:00:00"), (5, "2024-01-02T00:00:00"), (0, "2023-01-01T00:00:00")]
    entries = [
        {
            "repo_name": "team/shop",
            "fix_commit_hash": named(shop, f"Fix bug in shelf {n}"),
            "earliest_issue_date": date,
        }
        for n, date in fixes
    ]
    Path("bugfix_commits.json").write_text(json.dumps(entries))
    run_recipe("bugfix_commits.json")
    found = [entry["inducing_commit_hash"] for entry in json.loads(Path("bic.json").read_text())]
    assert found == [[named(shop, "Speed up shelf 0")], [], []]


def test_the_promised_interface():
    """Programs rely on each of these names, so the snapshot may only grow."""

    def described(name, value):
        if inspect.isfunction(value):
            parameters = inspect.signature(value).parameters.values()
            named = [str(it.replace(annotation=it.empty)) for it in parameters]
            return [
                name,
                *named,
                *sorted(getattr(_options, name.title(), dict).__dict__.get("__annotations__", ())),
            ]
        if typing.is_typeddict(value):
            return [name, *sorted(value.__annotations__)]
        bases = [f"({base.__name__})" for base in getattr(value, "__bases__", ())]
        return [name, *bases, *sorted(it for it in vars(value) if not it.startswith("_"))]

    public = {name: getattr(etio, name) for name in etio.__all__ if name != "types"}
    public |= {f"types.{name}": getattr(etio.types, name) for name in etio.types.__all__}
    lines = [" ".join(described(name, value)) for name, value in public.items()]
    Path("interface.txt").write_text("\n".join(lines) + "\n")
    assert lines == (ROOT / "python/tests/interface.txt").read_text().splitlines()
