"""Checks that each command in the manual's `sh` blocks runs, and that each link resolves."""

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

# Patterns for the commands that this test cannot run, each with the reason.
CANNOT_RUN = {
    r"cargo install --locked --path |pip install '?\.": "It builds and installs etio itself",
    r"pip install etio-|scripts/release\b": "The group `release` builds and installs those files",
    r"examples/demo\b": "It builds etio anew; the Rust tests solve its projects",
    r"scripts/test\b": "It runs this test",
    r"cargo xtask bench ": "It needs a release build, and outside subjects and peers",
    r"cargo xtask seed-faults ": "It needs outside subjects",
    r"etio eval .* (REPOS|PAIRS|LABELS|(unseen|public|versions)\.jsonl)\b": "It needs outside data",
    r"HISTORY_SEED=\d+ cargo test ": "The unit tests run it with other seeds",
    r"etio fleet .* (--scheduler |/scratch/)": "It needs a cluster and its shared directory",
    r"zstd -dc ": "The tests do not install zstd",
}


class Example(NamedTuple):
    """Tells how to run and check the commands that match `command_pattern`."""

    command_pattern: str
    create_project: Callable[[Path], None]
    # A pattern that the output must contain, or None for a command that only prepares the next.
    expected_output: str | None
    # A shell command for any step that the manual assumes the reader has already taken.
    setup: str = ""


CONFIRMED = r'Confirmed|"verdict": ?"confirmed"'
RECORD = "etio record -o tests.runs -- pytest"
REPORT = "pytest --junitxml=report.xml || true"
# Each command uses the first row that matches it. The commands of a page run in order, and those
# with the same project share its directory, so a command can read what an earlier one wrote.
EXAMPLES = [
    Example(r"etio demo\b", world.empty, CONFIRMED),
    Example(r"etio doctor", world.empty, "sandbox"),
    Example(r"etio why .* -pl app", world.maven_modules, CONFIRMED),
    Example(r"etio why -- ctest", world.cmake_regression, CONFIRMED),
    Example(r"etio why --setup 'make", world.make_regression, CONFIRMED),
    Example(r"cmake ", world.cmake_regression, "."),
    Example(r"make ", world.make_regression, "run-tests"),
    Example(r"etio record -o green", world.python_regression, "passed", "git checkout -q v2.1"),
    Example(r"etio why --good green", world.python_regression, CONFIRMED, "git checkout -q main"),
    Example(
        r"etio why --slower ", world.python_regression, "No slowdown|Unsure whether|Slower than"
    ),
    Example(r"etio why --junit ", world.python_regression, CONFIRMED, REPORT),
    Example(r"etio (why|report) ", world.python_regression, CONFIRMED),
    Example(r"etio record .* mvn", world.java_fix, "passed"),
    Example(r"etio callgraph .* --(callers|tests) ", world.java_fix, r"toString|CartTest"),
    Example(r"etio callgraph .* --unreachable", world.java_fix, "unused"),
    Example(r"etio callgraph ", world.java_fix, "."),
    Example(r"etio origin .* --callgraph", world.java_fix, "Halve"),
    Example(r"etio record .* tests/test_bill", world.python_fix, "passed"),
    Example(r"etio record ", world.python_regression, "fail"),
    Example(r"etio import ", world.coverage_and_traces, "."),
    Example(r"etio locate tests.runs$", world.coverage_and_traces, "total"),
    Example(r"etio locate ", world.python_regression, "login"),
    Example(
        r"etio eval locate ", world.python_regression, "default", f"[ -e tests.runs ] || {RECORD}"
    ),
    Example(r"etio origin .* --confirm", world.python_fix, "(?i)confirmed"),
    Example(r"etio origin ", world.python_fix, "Speed up|from the right|#7"),
    Example(r"etio compat pyszz ", world.python_fix, "bic_"),
    Example(
        r"etio changes .*--(frequencies|discover|like)", world.python_fix, r"Literal|split|like-1"
    ),
    Example(r"etio (diff|changes)\b", world.python_fix, "prices"),
    Example(r"(GIT_EXTERNAL_DIFF=|git -c diff.external=)'etio diff", world.python_fix, "Literal"),
    Example(r"GIT_DIR=\S+ etio diff ", world.python_fix, "prices"),
    Example(r"etio (compat coming|eval patterns|eval mappings) ", world.file_pairs, "."),
    Example(r"etio isolate ", world.c_programs, r"(calc|sort)\.c:\d"),
    Example(r"etio subgraphs ", world.coverage_and_traces, "parse"),
    Example(r"etio fleet ", world.fleet, "."),
    Example(r"mkdir -p ~/", world.empty, None),
    Example(r"etio (completions|manual) ", world.empty, "why"),
    Example(r"umask 077\nopenssl req ", world.empty, "CERTIFICATE"),
]


def commands(page):
    for language, block in FENCE.findall((ROOT / page).read_text()):
        assert language not in ("bash", "shell", "console"), f"{page}: mark commands as `sh`"
        if language != "sh":
            continue
        # A block whose lines depend on the shell's state must run as one command.
        if re.search(r"^(export|for|cd) ", block, re.MULTILINE):
            yield block
        else:
            lines = block.replace("\\\n", " ").splitlines()
            yield from (line for line in lines if line and not line.startswith("#"))


def cannot_run(line):
    return any(re.match(pattern, line) for pattern in CANNOT_RUN)


def install_tool(script, *args):
    """Runs one of `scripts/`, and returns the directory that it prints."""
    return Path(subprocess.check_output([ROOT / "scripts" / script, *args], text=True).strip())


@pytest.fixture(scope="session")
def user_environment(tmp_path_factory):
    """The environment of a user who has etio, pytest, a JDK and Maven, and no network."""
    directory = tmp_path_factory.mktemp("tools")
    python = install_tool("python-env", "3.12")
    jdk = install_tool("jdk", "17")
    # This virtual environment finds its packages through a .pth file. So the sandbox can copy it
    # quickly, and `pip install` cannot change the environment that other tests use.
    subprocess.run(
        [python / "bin/python", "-m", "venv", "--without-pip", directory / "env"], check=True
    )
    packages = "lib/python3.12/site-packages"
    programs = directory / "env/bin"
    (directory / "env" / packages / "shared.pth").write_text(f"{python / packages}\n")
    for name in ["pip", "pytest"]:
        text = (python / "bin" / name).read_text()
        (programs / name).write_text(text.replace(str(python / "bin"), str(programs)))
        (programs / name).chmod(0o755)
    (directory / "etio").symlink_to(BIN / "etio")
    # Maven writes to its repository, so it gets a copy of Debian's. That has some dead links, so
    # the exit status of `cp` is ignored.
    subprocess.run(["cp", "-rL", "/usr/share/maven-repo", directory / "maven"], capture_output=True)
    return {
        "PATH": f"{programs}:{directory}:{jdk / 'bin'}:{os.environ['PATH']}",
        "JAVA_HOME": str(jdk),
        "MAVEN_OPTS": f"{QUICK_JVM} -Dmaven.repo.local={directory / 'maven'}",
        "PIP_NO_INDEX": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        # All pages share one cache, so that each probe is compiled only once.
        "XDG_CACHE_HOME": str(directory / "cache"),
    }


def shell(line, directory):
    argv = ["bash", "-eo", "pipefail", "-c", line]
    ran = subprocess.run(
        argv, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600
    )
    assert ran.returncode == 0, f"{line}\n{ran.stdout}{ran.stderr}"
    return ran.stdout


def named_files(line, directory):
    """The files that the command names, directly or by directory, with their modification times."""
    paths = [directory / os.path.expanduser(arg) for arg in shlex.split(line, comments=True)]
    files = [file for path in paths for file in [path, *path.rglob("*")] if file.is_file()]
    return {(file, file.stat().st_mtime_ns) for file in files}


def output_of(line, directory):
    """Runs the command, and returns what it printed and the text of the files that it wrote."""
    before = named_files(line, directory)
    printed = shell(line, directory)
    written = named_files(line, directory) - before
    return printed + "".join(file.read_text(errors="replace") for file, _ in written)


@pytest.mark.parametrize("page", [it for it in PAGES if not all(map(cannot_run, commands(it)))])
def test_the_commands_run(page, user_environment, tmp_path, monkeypatch):
    for name, value in user_environment.items():
        monkeypatch.setenv(name, value)
    for line in commands(page):
        if cannot_run(line):
            continue
        example = next((it for it in EXAMPLES if re.match(it.command_pattern, line)), None)
        assert example, f"`{line}` needs a row in EXAMPLES, or a reason in CANNOT_RUN"
        directory = tmp_path / example.create_project.__name__
        if not directory.exists():
            directory.mkdir()
            example.create_project(directory)
        shell(example.setup, directory)
        output = output_of(line, directory)
        if example.expected_output is not None:
            assert re.search(example.expected_output, output), f"{line}\n{output}"


@functools.cache
def flags_of(*subcommands):
    return set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", command(*subcommands, "--help").stdout))


def test_the_commands_that_cannot_run_have_real_flags():
    benchmarks = (ROOT / "xtask/src/bench/mod.rs").read_text()
    for line in (line for page in PAGES for line in commands(page) if cannot_run(line)):
        argv = shlex.split(line, comments=True)
        if argv[0] == "etio":
            subcommands = argv[1:3] if argv[1] == "eval" else argv[1:2]
            etio_args = argv[: argv.index("--")] if "--" in argv else argv
            flags = {arg.split("=")[0] for arg in etio_args if arg.startswith("-")}
            assert flags <= flags_of(*subcommands), line
        elif argv[:3] == ["cargo", "xtask", "bench"]:
            assert re.search(rf"Benchmark::{argv[3].title().replace('-', '')}\b", benchmarks), line
        elif "/" in argv[0]:
            assert os.access(ROOT / argv[0], os.X_OK), line


def prose(path):
    return FENCE.sub("", path.read_text())


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


@pytest.mark.parametrize("page", PAGES)
def test_the_links_resolve(page):
    def resolves(link):
        file, _, anchor = link.partition("#")
        target = (ROOT / page).parent / file if file else ROOT / page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!\w+://)([^)\s]+)\)", prose(ROOT / page))
    assert [link for link in links if not resolves(link)] == []


def test_the_readme_links_to_every_page():
    readme = prose(ROOT / "README.md")
    assert [page for page in PAGES[1:] if f"]({page})" not in readme] == []
