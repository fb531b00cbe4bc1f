"""The wheel, its types, and the recipes of its manual."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pydriller
import pytest
from helpers import BIN, ROOT, SHELVES, command, commit, git, named

RECIPES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)


def cooked(mark):
    (recipe,) = [recipe for recipe in RECIPES if mark in recipe]
    names = {}
    exec(recipe, names)
    return names


@pytest.mark.parametrize("version", ["3.10", "3.14"])
def test_the_wheel_alone_does_the_main_job(shop, version):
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

    said = command("-C", shop, "why", "--", python, "-Bm", "unittest", program=program).stdout
    assert "Lose one" in said and "Confirmed" in said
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
    said = command("--strict", "study.py", program=BIN / "mypy", status=1).stdout
    assert re.findall(r":(\d+): error", said) == ["6", "7"], said


def test_every_recipe_is_tried():
    assert len(RECIPES) == 3


def test_the_first_example(shop):
    assert len(cooked("causes =")["causes"]) == SHELVES


def test_the_recipe_for_a_pydriller_loop_gives_pydrillers_rows(shop):
    expected = [
        [commit.hash, commit.author.name, file.new_path, file.added_lines, file.deleted_lines]
        + [[method.name for method in file.changed_methods]]
        for commit in pydriller.Repository(str(shop)).traverse_commits()
        if "fix" in commit.msg.lower()
        for file in commit.modified_files
    ]
    assert len(expected) == SHELVES
    assert cooked("analyser=")["table"].values.tolist() == expected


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
    cooked("bugfix_commits.json")
    found = [entry["inducing_commit_hash"] for entry in json.loads(Path("bic.json").read_text())]
    assert found == [[named(shop, "Speed up shelf 0")], [], []]
