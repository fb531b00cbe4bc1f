"""`etio fleet`, with real schedulers and worker processes on loopback."""

import contextlib
import csv
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import distributed
import duckdb
import pandas
import psutil
import pyarrow.parquet
import pytest
from helpers import (
    BIN,
    ROOT,
    SHELVES,
    Server,
    command,
    commit,
    eventually,
    git,
    is_gone,
    lines,
    make_shop,
    named,
)

import etio

ADDED_COLUMNS = ("repository", "head", "etio_version", "etio_command")


def fleet(entries, *args, status=0):
    Path("list").write_text("\n".join(map(str, entries)))
    return command("fleet", "list", "-j2", "-v", *args, status=status)


def normalised(row):
    """Makes rows from Parquet and JSON comparable: Parquet has null for a missing key, and pairs
    for a map."""
    row = {
        key: value for key, value in row.items() if value is not None and key not in ADDED_COLUMNS
    }
    bindings = dict(row.pop("bindings", ()))
    return row | {"bindings": bindings}


def study_rows(name, study="study"):
    rows = pyarrow.parquet.read_table(f"{study}/rows").to_pylist()
    return [normalised(row) for row in rows if row["repository"] == name]


def direct_rows(repository, *args):
    rows = [normalised(row) for row in lines("-C", repository, *args)]
    assert rows
    return rows


def failures():
    return pandas.read_parquet("study/failures.parquet").set_index("repository").kind.to_dict()


def manifest():
    with open("study/manifest.csv") as file:
        return {row["repository"]: row for row in csv.DictReader(file)}


@contextlib.contextmanager
def started(*args, **options):
    with subprocess.Popen(args, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def await_ranges(driver, count):
    for _ in range(count):
        assert any("is done" in line for line in driver.stderr)


@pytest.fixture
def cluster(monkeypatch):
    """The address of a scheduler with the manual's TLS, and the processes of its three workers."""
    blocks = (ROOT / "docs/clusters.md").read_text().split("```sh")[1:]
    recipe = next(it for it in blocks if "openssl req" in it).partition("```")[0]
    shown = subprocess.check_output(["sh", "-ec", f"{recipe} env | grep ^DASK"], text=True)
    for line in shown.splitlines():
        monkeypatch.setenv(*line.split("=", 1))
    here = [
        "--host=127.0.0.1",
        "--protocol=tls",
        "--dashboard-address=127.0.0.1:0",
        "--no-dashboard",
        "--scheduler-file=at",
    ]
    worker = [BIN / "dask", "worker", "--nthreads=1", "--no-nanny", *here]
    with contextlib.ExitStack() as stack:
        stack.enter_context(started(BIN / "dask", "scheduler", "--port=0", *here))
        eventually(lambda: Path("at").exists() and Path("at").read_text().endswith("}"))
        workers = [stack.enter_context(started(*worker)) for _ in range(3)]
        yield json.loads(Path("at").read_text())["address"], workers


def test_rows_match_a_direct_run_and_each_bad_repository_is_one_failure(shop):
    make_shop(Path("other shop"), "other")
    git(".", "clone", "-q", "--bare", "shop", "fork.git")
    git(".", "init", "-q", "empty")
    (shop / "directory").mkdir()
    shutil.copytree(shop, "corrupt")
    root = git(shop, "rev-list", "--max-parents=0", "HEAD")
    Path("corrupt/.git/objects", root[:2], root[2:]).unlink()
    git(".", "clone", "-q", "--depth=4", f"file://{shop}", "shallow")
    bad = {
        "gone": "missing",
        "empty": "empty",
        "corrupt": "unreadable",
        "shop/directory": "unreadable",
    }
    Path("guard.pattern").write_text("+ if ($X == null) { return ...; }\n")
    job = ["-p", "guard.pattern", "-p", "all"]
    expected = {
        name: direct_rows(name, "changes", *job[:1], Path(job[1]).absolute(), *job[2:])
        for name in ("shop", "other shop", "fork.git")
    }
    (shop / "etio.toml").write_text("a project's own settings must not count")

    result = fleet(
        [*bad, *expected, "shallow", "shop/"], "changes", "--range-size=5", "--", *job, status=3
    )
    assert {name: study_rows(name) for name in expected} == expected
    assert failures() == bad | {"shallow": "incomplete"}
    assert "line 9 repeats shop/" in result.stderr and "--unshallow" in result.stderr
    assert {name: row["fork_of"] for name, row in manifest().items() if row["commit"]} == {
        "shop": "",
        "other shop": "",
        "fork.git": "shop",
        "shallow": "",
    }
    assert manifest().keys() >= bad.keys()
    table = pandas.read_parquet("study/rows")
    assert f"3 of 8 are done, with {len(table)} rows" in result.stdout
    assert duckdb.sql("select count(*) from 'study/rows/*.parquet'").fetchall() == [(len(table),)]
    assert set(table.etio_version) == {command("--version").stdout.split()[1]}
    assert table.etio_command[0].startswith("changes --pattern=guard.pattern@")

    Path("guard.pattern").write_text("+ return ...;\n")
    message = fleet(["shop"], "changes", "--range-size=5", "--resume", "--", *job, status=1).stderr
    assert "other options" in message


@pytest.mark.parametrize("kind", ["replace", "graft"])
def test_a_local_history_is_read_as_git_shows_it(shop, monkeypatch, kind):
    root = named(shop, "Add shelf 2")
    pinned = git(shop, "rev-parse", "HEAD~")
    if kind == "replace":
        git(shop, "replace", "--graft", root)
    else:
        (shop / ".git/info/grafts").write_text(f"{root}\n")
    expected = direct_rows("shop", "origin", "--all", pinned)
    assert len(expected) == SHELVES - 3
    monkeypatch.setenv("GIT_TRACE", str(Path("trace").absolute()))
    fleet(["url,commit", f"shop,{pinned}"])
    assert study_rows("shop") == expected
    assert not Path("trace").exists()


def test_killing_a_worker_and_the_driver_neither_loses_nor_duplicates_rows(shop, server, cluster):
    address, workers = cluster
    slow = server.offer(shop, "slow/shop")
    Path("list").write_text(f"{slow}\nshop\n")
    args = ["fleet", "list", "-v", "--range-size=2", f"--scheduler={address}"]
    with started(BIN / "etio", *args, stderr=subprocess.PIPE) as driver:
        eventually(lambda: server.requests)
        children = {
            worker: psutil.Process(worker.pid).children(recursive=True) for worker in workers
        }
        cloner = next(
            it
            for it in workers
            if any(
                b"remote-http" in Path(f"/proc/{child.pid}/cmdline").read_bytes()
                for child in children[it]
                if not is_gone(child)
            )
        )
        cloner.kill()
        eventually(lambda: all(map(is_gone, children[cloner])))
        await_ranges(driver, 3)
        assert "another etio" in command(*args, "--resume", status=1).stderr
        eventually(lambda: len(server.requests) > 1)
        own = psutil.Process(driver.pid).children(recursive=True)
    eventually(lambda: all(map(is_gone, own)))
    before = {part.name: part.stat().st_mtime_ns for part in Path("study").glob("*/*.parquet")}
    assert len(before) >= 3

    server.gate.set()
    command(*args, "--resume")
    assert study_rows("shop") == study_rows(slow) == direct_rows(shop, "origin", "--all")
    assert (
        before.items()
        < {part.name: part.stat().st_mtime_ns for part in Path("study/rows").iterdir()}.items()
    )
    assert failures() == {}


@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_local_workers_listen_on_loopback_and_end_with_the_command(shop, how, status):
    Path("list").write_text("shop")
    args = ["fleet", "list", "changes", "-j2", "-v", "--range-size=1"]
    with started(BIN / "etio", *args, stderr=subprocess.PIPE) as driver:
        await_ranges(driver, 1)
        own = psutil.Process(driver.pid).children(recursive=True)
        ids = {process.pid for process in own}
        listening = [
            it.laddr.ip
            for it in psutil.net_connections()
            if it.pid in ids and it.status == "LISTEN"
        ]
        driver.send_signal(how)
        assert driver.wait() == status
    assert set(listening) == {"127.0.0.1"}
    eventually(lambda: all(map(is_gone, own)) and not os.listdir("tmp"))
    assert not list(Path("study/rows").glob("shop*"))
    assert "--resume" in command(*args, status=1).stderr
    command(*args, "--resume")
    assert study_rows("shop") == direct_rows(shop, "changes")


def test_changed_options_never_mix_and_a_manifest_replays_a_study(shop):
    job = ["--", "--algorithm", "r", "--ext=py"]
    fleet(["shop"], *job)
    first = study_rows("shop")
    assert len(first) == SHELVES
    for args in (["--", "--algorithm=b", "--ext=py"], ["changes"], ["--range-size=9", *job]):
        assert "other options" in fleet(["shop"], "--resume", *args, status=1).stderr

    cause = first[0]["inducing"][0]
    commit(shop, "Fix bug again", {"shelf0.py": "", ".git-blame-ignore-revs": cause})
    fleet(["shop"], "--resume", "--", "--ext", "py", "--algorithm=r")
    os.chdir("home")
    command("fleet", Path.cwd().parent / "study/manifest.csv", "-j1", "-o", "again", *job)
    assert study_rows("shop", "again") == study_rows("shop", "../study") == first


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        (["--", "--algorithm=x"], 2, "possible values"),
        (["--", "--resume"], 2, "go before `--`"),
        (["--", "--fixes=list"], 2, "--fixes"),
        (["changes", "--", "v1..v2"], 2, "cannot be used in a fleet's job"),
        (["changes", "--", "--since=2 days ago"], 2, "give a date"),
        (["changes", "--", "-p", "nul-check"], 2, "neither a built-in pattern"),
        (["--", "--issues=gone.json"], 1, "gone.json"),
        (["--max-memory=4"], 2, "with its unit"),
        (["-o", "shop"], 1, "holds other files"),
        (["--scheduler=pigeon://127.0.0.1:1"], 1, "cannot reach the scheduler"),
    ],
)
def test_a_problem_with_the_whole_study_is_a_single_error(shop, args, status, message):
    assert message in fleet(["shop"], *args, status=status).stderr


def test_hostile_entries_are_refused_and_credentials_are_kept_nowhere(shop, server):
    url = server.offer(shop, "private/shop")
    locked = server.offer(shop, "private/locked")
    right = url.replace("//", "//me:" + Server.PASSWORD.replace("/", "%2F") + "@")
    wrong = f"{url}2".replace("//", "//me:hunter3@")
    hostile = ["--upload-pack=touch pwned", "ext::sh -c touch% pwned", "shop/../shop"]
    Path("ask").write_text(f"#!/bin/sh\ntouch {Path.cwd()}/pwned\n")
    Path("ask").chmod(0o755)
    git(".", "config", "--global", "core.askPass", Path("ask").absolute())
    git(".", "config", "--global", "credential.helper", "store")

    result = fleet([*hostile, right, wrong, locked], status=3)
    assert failures() == dict.fromkeys(hostile, "refused") | {f"{url}2": "clone", locked: "clone"}
    assert study_rows(url) == direct_rows(shop, "origin", "--all")
    Path("list").unlink()
    kept = b"".join(file.read_bytes() for file in Path().rglob("*") if file.is_file())
    tables = [
        pandas.read_parquet(f"study/{name}").to_csv() for name in ("rows", "failures.parquet")
    ]
    assert b"hunter" not in kept and "hunter" not in "".join(
        [result.stdout, result.stderr, *tables]
    )
    assert not list(Path().rglob("pwned"))


def test_cloning_is_a_stage_of_its_own(shop, server):
    url, later = server.offer(shop, "a"), server.offer(shop, "b")
    assert "1 of 1 are ready" in fleet([url], "--clone-only", "--clones=clones").stdout
    assert manifest()[url]["commit"] == git(shop, "rev-parse", "HEAD")
    server.requests.clear()
    fleet([url, later], "changes", "--offline", "--clones=clones", status=3)
    assert (server.requests, failures()) == ([], {later: "missing"})
    assert study_rows(url) == direct_rows(shop, "changes")

    # A new study brings the clone up to date, even where the default branch has changed.
    commit(shop, "Fix bug again", {"shelf0.py": "def total0(prices):\n    return 1\n"})
    git(shop, "push", "-q", server.directory / "a", "main:trunk")
    git(server.directory / "a", "symbolic-ref", "HEAD", "refs/heads/trunk")
    git(server.directory / "a", "update-server-info")
    fleet([url], "changes", "--clones=clones", "-o", "new")
    assert study_rows(url, "new") == direct_rows(shop, "changes") != study_rows(url)


def test_the_cache_stays_within_its_size(shop, server):
    urls = [server.offer(shop, name) for name in "abc"]
    fleet(urls, "-j1", "--cache-size=1B")
    (kept,) = Path("cache/etio/clones").glob("*.git")
    assert "-c-" in kept.name and len(pandas.read_parquet("study/rows")) == 3 * SHELVES
    fleet(urls[::2], "--clone-only", "--cache-size=1B", "-o", "next", status=3)
    assert list(Path("cache/etio/clones").glob("*.git")) == [kept]
    assert pandas.read_parquet("next/failures.parquet").kind.tolist() == ["disk"]
    assert "fix" in pandas.read_parquet("next/rows").columns


def test_exceeding_a_limit_is_a_failure_that_resume_retries(shop, server):
    slow, quick = server.offer(shop, "slow/shop"), server.offer(shop, "shop")
    fleet([slow], "--max-time=1s", status=3)
    assert failures() == {slow: "time"}
    fleet([quick], "--max-disk=1kB", status=3)
    assert failures() == {quick: "disk"} and not list(Path("cache/etio/clones").glob("*.*"))
    fleet(["shop"], "--max-memory=1MB", status=3)
    assert failures() == {"shop": "memory"}
    server.gate.set()
    fleet([slow, quick, "shop"], "--resume")
    assert failures() == {} and len(pandas.read_parquet("study/rows")) == 3 * SHELVES


def test_a_damaged_clone_is_cloned_again(shop):
    url = f"file://{shop}"
    fleet([url], "--clone-only", "-j1")
    (pack,) = Path("cache").rglob("*.pack")
    pack.chmod(0o600)
    pack.write_bytes(pack.read_bytes()[:-600] + bytes(580) + pack.read_bytes()[-20:])
    fleet([url], "-j1", status=3)
    fleet([url], "-j1", "--resume")
    assert study_rows(url) == direct_rows(shop, "origin", "--all")


def test_a_repository_keeps_its_name_and_rows_however_the_list_changes(shop):
    make_shop(Path("other"), "other")
    fleet(["name,url", "=lib,shop"], "-j1")
    assert list(manifest()) == ["'=lib"]
    assert "another name" in fleet(["name,url", "=lib,other"], "--resume", status=1).stderr
    assert "such as =lib" in fleet(["other"], "-j1", "--resume").stderr
    fleet(["./shop/", "other"], "-j1", "--resume")
    counts = pandas.read_parquet("study/rows").repository.value_counts().to_dict()
    assert counts == {"=lib": SHELVES, "other": SHELVES}


def test_an_unusable_worker_is_excluded(shop, cluster):
    address, _ = cluster
    keys = {"tls_ca_file": "cert.pem", "tls_client_cert": "cert.pem", "tls_client_key": "key.pem"}
    with distributed.Client(address, security=distributed.Security(**keys)) as client:
        client.wait_for_workers(3)
        workers = list(client.nthreads())
        client.run(exec, "import os; os.environ['PATH'] = '/none'", workers=workers[1:])
        result = fleet(["shop"], "--range-size=3", f"--scheduler={address}")
        assert "it has no git" in result.stderr and len(study_rows("shop")) == SHELVES
        client.run(exec, "import os; os.environ['PATH'] = '/none'")
    message = fleet(["shop"], "-o", "new", f"--scheduler={address}", status=1).stderr
    assert "error: the worker" in message


def test_a_study_of_version_1_opens():
    study = shutil.copytree(ROOT / "crates/etio/tests/stored/study-1", "study")
    git(".", "init", "-qb", "main", "cart")
    with open(ROOT / "crates/etio/tests/stored/history.txt") as history:
        subprocess.run(["git", "-C", "cart", "fast-import", "--quiet"], stdin=history, check=True)
    (row,) = study_rows("cart")
    command("fleet", "study/manifest.csv", "-j1", "-o", "again", "--", "--algorithm=r")
    assert [it["inducing"] for it in study_rows("cart", "again")] == [row["inducing"]]

    # Only the release that began a study adds to it.
    heading = json.loads(Path(study, "study.json").read_text()) | {"version": etio.__version__}
    Path(study, "study.json").write_text(json.dumps(heading))
    result = command("fleet", "study/manifest.csv", "-j1", "-v", "--resume", "--", "--algorithm=r")
    assert "1 of 1 are done" in result.stdout and "range 1" not in result.stderr
