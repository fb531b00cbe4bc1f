"""The module behaves well inside its host process: threads, Ctrl-C, clean-up and fork."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from helpers import BIN, eventually, is_gone

import etio

HANG = ["sh", "-c", "echo $$ > ../pid.new; mv ../pid.new ../pid; exec sleep 1000"]
# This fails at once in the user's repository, which has hooks, and hangs in the sandbox.
HANG_IN_THE_SANDBOX = ["sh", "-c", "[ -d .git/hooks ] && exit 1; exec sleep 1000"]


def test_other_threads_run_meanwhile(shop):
    def answer():
        eventually(Path("asked").exists)
        Path("answered").touch()

    threading.Thread(target=answer).start()
    wait = "touch ../asked; until [ -e ../answered ]; do sleep 0.1; done"
    assert etio.why(["sh", "-c", wait], repo=shop, timeout=60)["failures"] == []


@pytest.mark.parametrize(
    ("argv", "status"),
    [
        (
            [
                sys.executable,
                "-c",
                f"import etio\ntry: etio.why({HANG})\nexcept KeyboardInterrupt: exit(7)",
            ],
            7,
        ),
        ([BIN / "etio", "why", "--", *HANG], 130),
    ],
)
def test_ctrl_c_ends_the_work_and_cleans_up(shop, argv, status):
    # A job in the background starts with Ctrl-C ignored.
    enable_ctrl_c = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(argv, cwd=shop, preexec_fn=enable_ctrl_c) as python:
        eventually(Path("pid").exists)
        tests = psutil.Process(int(Path("pid").read_text()))
        python.send_signal(signal.SIGINT)
    assert (python.returncode, os.listdir("tmp")) == (status, [])
    eventually(lambda: is_gone(tests))


def test_why_reports_each_event_on_the_callers_thread(shop):
    events = []
    answer = etio.why(
        ["sh", "-c", "exit 1"],
        repo=shop,
        on_event=lambda event: events.append((event, threading.current_thread())),
    )
    assert [event["event"] for event, _ in events[:2]] == ["run", "failures"]
    assert events[-1][0] == {"event": "result", "result": answer}
    assert {thread for _, thread in events} == {threading.current_thread()}


def test_an_error_in_the_callback_stops_the_work(shop):
    (shop / ".git/hooks").mkdir(exist_ok=True)
    with pytest.raises(ZeroDivisionError):
        etio.why(HANG_IN_THE_SANDBOX, repo=shop, on_event=lambda it: it["event"] == "run" or 1 / 0)
    assert os.listdir("tmp") == []


def test_after_ctrl_c_the_callback_gets_the_partial_result(shop):
    events = []

    def interrupt(event):
        events.append(event)
        if event["event"] == "failures":
            raise KeyboardInterrupt

    (shop / ".git/hooks").mkdir(exist_ok=True)
    with pytest.raises(KeyboardInterrupt):
        etio.why(HANG_IN_THE_SANDBOX, repo=shop, on_event=interrupt)
    assert events[-1]["result"]["stopped_by"] == "interruption"


def test_a_stream_is_lazy_and_stops_when_it_is_dropped(shop):
    def has_threads():
        names = Path(f"/proc/{os.getpid()}/task").glob("*/comm")
        return subprocess.run(["grep", "-qsx", "etio", *names]).returncode == 0

    # With this many fixes the event queue fills up, so the analysis must wait for the reader.
    stream = etio.origin(["HEAD"] * 500, repo=shop, algorithm="b")
    assert next(stream)["verdict"] == "found"
    assert has_threads() and not stream.is_complete
    del stream
    eventually(lambda: not has_threads())
    with etio.origin(["HEAD"] * 500, repo=shop, algorithm="b") as stream:
        next(stream)
    assert (list(stream), stream.is_complete) == ([], False)


def test_it_works_after_a_fork(shop):
    script = """
import etio, multiprocessing
def work(_): return etio.diff("HEAD~6", "HEAD"), list(etio.origin(all=True)), list(etio.changes())
first = work(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(work, [1, 2]) == [first] * 2
"""
    subprocess.run([sys.executable, "-c", script], cwd=shop, check=True, timeout=120)
