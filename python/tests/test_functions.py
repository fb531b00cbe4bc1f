"""Each function returns the same result as its command."""

import datetime
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas
import pytest
from helpers import SHELVES, command, commit, git, lines, named

import etio

UNITTEST = [sys.executable, "-B", "-m", "unittest"]
TEST = """import unittest, shelf0
class Shelf(unittest.TestCase):
    def test_none(self): self.assertEqual(shelf0.total0(None), 0)
    def test_three(self): self.assertEqual(shelf0.total0([1, 2, 3]), 6)
"""


def document(*args):
    return json.loads(command("--format=json", *args).stdout)


def test_why_and_locate_work_in_another_directory(shop):
    commit(shop, "Test", {"test_shelf.py": TEST})
    culprit = commit(
        shop, "Hurry", {"shelf0.py": (shop / "shelf0.py").read_text().replace("[:]", "[1:]")}
    )
    here = os.getcwd()
    answer = etio.why(UNITTEST, repo=shop, timeout=datetime.timedelta(minutes=1), jobs=1)
    assert etio.to_frame(answer).verdict.tolist() == ["confirmed"]
    assert answer["failures"][0]["culprit"]["commit"] == culprit
    assert etio.locate(UNITTEST, repo="shop", ranker="ochiai")["suspects"][0]["file"] == "shelf0.py"
    command("-C", shop, "record", "-o", "../runs", "--", *UNITTEST)
    assert etio.locate("runs", include_tests=False) == document("locate", "runs")
    assert (os.getcwd(), os.listdir("tmp")) == (here, [])


def test_origin_takes_names_tables_and_whole_histories(shop):
    everything = lines("-C", shop, "origin", "--all", "--algorithm=r")
    assert [row["inducing"] for row in everything] == [
        [named(shop, f"Speed up shelf {n}")] for n in range(SHELVES)
    ]
    stream = etio.origin(all=True, repo=shop, algorithm="r")
    assert (list(stream), stream.is_complete) == (everything, True)

    fixes = etio.to_frame(everything).fix
    by_name = lines("-C", shop, "origin", *fixes)
    assert list(etio.origin(fixes, repo=shop)) == by_name
    assert list(etio.origin(repo=shop, fixes=fixes.to_frame())) == by_name
    gaps = [{"fix": fix, "reported": float("nan")} for fix in fixes]
    assert list(etio.origin(repo=shop, fixes=gaps)) == by_name
    with pytest.raises(ValueError, match="read already"):
        etio.to_frame(stream)
    fixes.to_csv("fixes.csv")
    assert list(etio.origin(repo=shop, fixes="fixes.csv")) == by_name
    early = pandas.DataFrame({"fix": fixes[-1:], "reported": pandas.Timestamp("2024-01-02")})
    for table in (early, early.to_dict("records")):
        (row,) = etio.origin(repo=shop, fixes=table, algorithm="b", date_filter=True)
        assert row["inducing"] == []


def test_no_fixes_are_an_empty_table_with_its_columns(shop):
    (shop / "shelf0.py").write_text("uncommitted")
    frame = etio.to_frame(etio.origin([], repo=shop))
    assert frame.empty and {"fix", "inducing"} <= set(frame.columns)


def test_a_failed_item_is_logged_and_the_rest_continue(shop, caplog):
    stream = etio.origin("nowhere", "HEAD", repo=shop)
    assert [row["verdict"] for row in stream] == ["not-analysed", "found"]
    assert not stream.is_complete
    assert "nowhere" in stream.warnings[0] and stream.warnings[0] in caplog.text


def test_diff_takes_files_and_commits(shop):
    Path("-old.py").write_text("def f(a):\n    g(a)\n")
    Path("new.py").write_text("def f(a):\n    if a:\n        g(a)\n")
    found = etio.diff(Path("-old.py"), "new.py")
    assert found == document("diff", "./-old.py", "new.py")
    assert etio.to_frame(found).line.tolist()[0] == 2
    assert etio.diff("HEAD", repo=shop) == document("-C", shop, "diff", "HEAD")


def test_changes_takes_the_flags_of_its_command(shop):
    pattern = "+ if ($X == null) { return ...; }"
    found = list(
        etio.changes("HEAD~9..", repo=shop, pattern=[pattern], until=datetime.date(2024, 1, 15))
    )
    assert [row["file"] for row in found] == ["shelf3.py", "shelf4.py"]
    assert found == lines("-C", shop, "changes", "HEAD~9..", "-p", pattern, "--until=2024-01-15")
    assert list(etio.changes(repo=shop, frequencies=True)) == lines(
        "-C", shop, "changes", "--frequencies"
    )


def test_the_parts_of_a_batch_add_up_to_the_whole(shop):
    for whole in (
        lambda **more: etio.changes(**more),
        lambda **more: etio.origin(all=True, **more),
    ):
        parts = [list(whole(repo=shop, part=f"{k}/7")) for k in range(1, 8)]
        assert sum(parts, []) == list(whole(repo=shop))
        assert sum(map(bool, parts)) >= SHELVES


def test_a_filter_and_an_analyser_are_python_functions(shop):
    asked = []

    def is_wanted(commit):
        asked.append(commit["revision"])
        return commit["is_fix"] and commit["date"] > "2024-01-14"

    def analyse(revision):
        for file in revision["files"]:
            yield file["functions"], file["removed"], file["added"], file["old_text"][-6:]

    found = list(etio.changes(repo=shop, filter=is_wanted, analyser=analyse))
    assert found == [([f"total{n}"], [3], [3, 4, 5], "[:2])\n") for n in (4, 5)]
    assert asked == git(shop, "rev-list", "--reverse", "HEAD").split()
    assert {row["file"] for row in etio.changes(repo=shop, filter=is_wanted)} == {
        "shelf4.py",
        "shelf5.py",
    }
    authors = etio.changes(
        repo=shop, analyser=lambda it: {"by": it["author"]} if it["is_fix"] else None
    )
    assert list(authors) == [{"by": "tests"}] * SHELVES


@pytest.mark.parametrize("role", ["filter", "analyser"])
def test_an_exception_in_a_callback_reaches_the_caller(shop, role):
    stream = etio.changes(repo=shop, **{role: lambda _: 1 / 0})
    with pytest.raises(ZeroDivisionError):
        next(stream)
    assert (list(stream), stream.is_complete) == ([], False)


def test_subgraphs():
    Path("graphs").write_text("t # 0\nv 0 a\nv 1 b\ne 0 1\n" * 3)
    found = list(etio.subgraphs("graphs", "100%", closed=True))
    assert [subgraph["support"] for subgraph in found] == [3]
    assert found == lines("subgraphs", "graphs", "--support=3", "--closed")


def test_callgraph():
    Path("A.java").write_text(
        "class A { public static void main(String[] a) { f(); } static void f() {} }"
    )
    subprocess.run(["javac", "-d", "classes", "A.java"], check=True)
    edges = etio.to_frame(etio.callgraph("classes", path=("A.main", "A.f")))
    assert edges[["to", "kind"]].values.tolist() == [["A.f()V", "direct"]]


def test_isolate():
    Path("c").mkdir()
    Path("c/a.c").write_text(
        "#include <stdlib.h>\nint main(int n, char **a) {\n"
        "  int by = atoi(a[1]);\n  return 9 / by > 99;\n}\n"
    )
    subprocess.run(["cc", "-g", "-o", "a", "a.c"], cwd="c", check=True)
    found = etio.isolate(pass_=["./a 1", "./a 2", "./a 3"], fail="./a 0", cwd="c")
    assert (found["suspects"][0]["file"], found["suspects"][0]["function"]) == ("a.c", "main")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: etio.changes(repo="nowhere"), etio.Error, "change directory to nowhere"),
        (lambda: etio.changes(repo="home"), etio.Error, "git repository"),
        (lambda: etio.changes("v9", repo="shop"), etio.Error, "v9"),
        (lambda: etio.changes(repo="shop", max_file=1), TypeError, "did you mean 'max_files'"),
        (lambda: etio.changes(repo="shop", fixes="yes"), TypeError, "True or False"),
        (lambda: etio.changes(repo="shop", since=["a", "b"]), TypeError, "one value"),
        (lambda: etio.changes(repo="shop", filter="fix"), TypeError, "must be a function"),
        (lambda: etio.changes(repo="shop", part="0/2"), etio.UsageError, "1/8 to 8/8"),
        (lambda: etio.origin("HEAD", algorithm="x"), ValueError, "possible values: default, b"),
        (lambda: etio.origin("--output=x", repo="shop"), etio.UsageError, "begins with '-'"),
        (lambda: etio.origin(repo="shop", fixes=[{"a": 1}]), etio.Error, "^fixes: item 1 has no"),
        (lambda: etio.why(), etio.UsageError, "TEST COMMAND"),
    ],
)
def test_an_error_comes_at_the_call_and_names_its_cause(shop, call, error, message):
    with pytest.raises(error, match=message):
        call()
