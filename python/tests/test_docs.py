"""The manual: each command of its `sh` blocks runs, and each link leads somewhere."""

import functools
import os
import re
import shlex
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import docs_world as world
import pytest
from helpers import BIN, ROOT, command

PAGES = [
    "README.md",
    "CHANGELOG.md",
    "ARCHITECTURE.md",
    *sorted(f"docs/{it.name}" for it in ROOT.glob("docs/*.md")),
]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

CANNOT_RUN = {
    r"cargo install --locked --path |pip install '?\.": "It builds and installs etio itself",
    r"examples/demo\b": "It makes a release build; the Rust tests solve its projects",
    r"scripts/test\b": "It runs this test",
    r"cargo xtask bench ": "It needs a release build, and outside subjects and peers",
    r"cargo xtask seed-faults ": "It needs outside subjects",
    r"etio eval .* (REPOS|PAIRS|sealed\.jsonl|public\.jsonl)\b": "It needs outside subjects",
    r"etio fleet .* (--scheduler |/scratch/)": "It needs a cluster and its shared directory",
}


class Trial(NamedTuple):
    commands: str
    project: Callable[[Path], None]
    # What the result must hold. None is for a step that only prepares the next.
    shows: str | None
    # What the manual takes to have happened by then.
    before: str = ""


CONFIRMED = r'Confirmed|"verdict": ?"confirmed"'
RECORD = "etio record -o tests.runs -- pytest"
# The first row that fits a command counts. A page's commands share each project, in their order.
TRIALS = [
    Trial(r"etio why .* -pl app", world.modules, CONFIRMED),
    Trial(r"etio why -- ctest", world.ring, CONFIRMED),
    Trial(r"etio why --setup 'make", world.make, CONFIRMED),
    Trial(r"cmake ", world.ring, "."),
    Trial(r"make ", world.make, "run-tests"),
    Trial(r"etio record -o green", world.failing, "passed", "git checkout -q v2.1"),
    Trial(r"etio why --good green", world.failing, CONFIRMED, "git checkout -q main"),
    Trial(r"etio why --slower ", world.failing, "No slowdown|Unsure whether|Slower than"),
    Trial(r"etio (why|report) ", world.failing, CONFIRMED),
    Trial(r"etio record .* mvn", world.compiled, "passed"),
    Trial(r"etio callgraph .* --(callers|tests) ", world.compiled, r"toString|CartTest"),
    Trial(r"etio callgraph .* --unreachable", world.compiled, "unused"),
    Trial(r"etio callgraph ", world.compiled, "."),
    Trial(r"etio origin .* --callgraph", world.compiled, "Halve"),
    Trial(r"etio record .* tests/test_bill", world.fixed, "passed"),
    Trial(r"etio record ", world.failing, "fail"),
    Trial(r"etio import ", world.records, "."),
    Trial(r"etio locate tests.runs$", world.records, "total"),
    Trial(r"etio locate ", world.failing, "login"),
    Trial(r"etio eval locate ", world.failing, "default", f"[ -e tests.runs ] || {RECORD}"),
    Trial(r"etio origin .* --confirm", world.fixed, "(?i)confirmed"),
    Trial(r"etio origin ", world.fixed, "Speed up|from the right|#7"),
    Trial(r"etio compat pyszz ", world.fixed, "bic_"),
    Trial(r"etio changes .*--(frequencies|discover|like)", world.fixed, r"Literal|split|like-1"),
    Trial(r"etio (diff|changes)\b", world.fixed, "prices"),
    Trial(r"(GIT_EXTERNAL_DIFF=|git -c diff.external=)'etio diff", world.fixed, "Literal"),
    Trial(r"etio (compat coming|eval patterns|eval mappings) ", world.pairs, "."),
    Trial(r"etio isolate ", world.native, r"(calc|sort)\.c:\d"),
    Trial(r"etio subgraphs ", world.records, "parse"),
    Trial(r"etio fleet ", world.fleet, "."),
    Trial(r"mkdir -p ~/", world.empty, None),
    Trial(r"etio (completions|manual) ", world.empty, "why"),
    Trial(r"umask 077\nopenssl req ", world.empty, "CERTIFICATE"),
]


def commands(page):
    for language, block in FENCE.findall((ROOT / page).read_text()):
        assert language not in ("bash", "shell", "console"), f"{page}: mark commands as `sh`"
        if language != "sh":
            continue
        # Lines that share the shell's state are one command.
        if re.search(r"^(export|for|cd) ", block, re.MULTILINE):
            yield block
        else:
            lines = block.replace("\\\n", " ").splitlines()
            yield from (line for line in lines if line and not line.startswith("#"))


def is_excused(line):
    return any(re.match(pattern, line) for pattern in CANNOT_RUN)


def script(name, *words):
    return Path(subprocess.check_output([ROOT / "scripts" / name, *words], text=True).strip())


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    """The variables of a user who has etio, pytest, a JDK and Maven, and no network."""
    directory, python, jdk = (
        tmp_path_factory.mktemp("tools"),
        script("python-env", "3.12"),
        script("jdk", "17"),
    )
    # An environment that only borrows its packages is quick to copy, and safe to install into.
    subprocess.run(
        [python / "bin/python", "-m", "venv", "--without-pip", directory / "env"], check=True
    )
    packages, programs = "lib/python3.12/site-packages", directory / "env/bin"
    (directory / "env" / packages / "lent.pth").write_text(f"{python / packages}\n")
    for name in ["pip", "pytest"]:
        text = (python / "bin" / name).read_text()
        (programs / name).write_text(text.replace(str(python / "bin"), str(programs)))
        (programs / name).chmod(0o755)
    (directory / "etio").symlink_to(BIN / "etio")
    # Maven writes to its repository, so it gets a copy of Debian's, which has some dead links.
    subprocess.run(["cp", "-rL", "/usr/share/maven-repo", directory / "maven"], capture_output=True)
    return {
        "PATH": f"{programs}:{directory}:{jdk / 'bin'}:{os.environ['PATH']}",
        "JAVA_HOME": str(jdk),
        "MAVEN_OPTS": f"{QUICK_JVM} -Dmaven.repo.local={directory / 'maven'}",
        "PIP_NO_INDEX": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        # Each probe is compiled once.
        "XDG_CACHE_HOME": str(directory / "cache"),
    }


def shell(line, directory):
    words = ["bash", "-eo", "pipefail", "-c", line]
    ran = subprocess.run(
        words, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600
    )
    assert ran.returncode == 0, f"{line}\n{ran.stdout}{ran.stderr}"
    return ran.stdout


def named_files(line, directory):
    """Each file that the command names, or that is in a directory it names, with its time."""
    paths = [directory / os.path.expanduser(word) for word in shlex.split(line, comments=True)]
    files = [file for path in paths for file in [path, *path.rglob("*")] if file.is_file()]
    return {(file, file.stat().st_mtime_ns) for file in files}


def result_of(line, directory):
    before = named_files(line, directory)
    printed = shell(line, directory)
    written = named_files(line, directory) - before
    return printed + "".join(file.read_text(errors="replace") for file, _ in written)


@pytest.mark.parametrize("page", [it for it in PAGES if not all(map(is_excused, commands(it)))])
def test_the_commands_run(page, tools, tmp_path, monkeypatch):
    for name, value in tools.items():
        monkeypatch.setenv(name, value)
    for line in commands(page):
        if is_excused(line):
            continue
        trial = next((it for it in TRIALS if re.match(it.commands, line)), None)
        assert trial, f"`{line}` needs a row in TRIALS, or a reason in CANNOT_RUN"
        directory = tmp_path / trial.project.__name__
        if not directory.exists():
            directory.mkdir()
            trial.project(directory)
        shell(trial.before, directory)
        result = result_of(line, directory)
        assert trial.shows is None or re.search(trial.shows, result), f"{line}\n{result}"


@functools.cache
def flags_of(*verbs):
    return set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", command(*verbs, "--help").stdout))


def test_the_commands_that_cannot_run_have_real_flags():
    benchmarks = (ROOT / "xtask/src/bench/mod.rs").read_text()
    for line in (line for page in PAGES for line in commands(page) if is_excused(line)):
        words = shlex.split(line, comments=True)
        if words[0] == "etio":
            verbs = words[1:3] if words[1] == "eval" else words[1:2]
            own = words[: words.index("--")] if "--" in words else words
            assert {it.split("=")[0] for it in own if it[0] == "-"} <= flags_of(*verbs), line
        elif words[:3] == ["cargo", "xtask", "bench"]:
            assert re.search(rf"Benchmark::{words[3].title().replace('-', '')}\b", benchmarks), line
        elif "/" in words[0]:
            assert os.access(ROOT / words[0], os.X_OK), line


def prose(path):
    return FENCE.sub("", path.read_text())


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    def resolves(link):
        file, _, anchor = link.partition("#")
        target = (ROOT / page).parent / file if file else ROOT / page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!\w+://)([^)\s]+)\)", prose(ROOT / page))
    assert [link for link in links if not resolves(link)] == []


def test_the_readme_leads_to_every_page():
    readme = prose(ROOT / "README.md")
    assert [page for page in PAGES[1:] if f"]({page})" not in readme] == []
