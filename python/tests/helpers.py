import base64
import functools
import http.server
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[2]
SHELVES = 6


def git(directory, *args, **variables):
    author = ["-c", "user.name=tests", "-c", "user.email=tests"]
    command = ["git", "-C", str(directory), *author, *map(str, args)]
    return subprocess.check_output(command, text=True, env=os.environ | variables).strip()


def commit(directory, message, files):
    """Writes and commits the files. Each commit is dated one day after the previous one."""
    for name, text in files.items():
        (directory / name).write_text(text)
    git(directory, "add", "-A")
    day = int(git(directory, "rev-list", "--all", "--count"))
    date = f"{1_704_110_400 + day * 86_400} +0000"
    git(directory, "commit", "-qm", message, GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date)
    return git(directory, "rev-parse", "HEAD")


def make_shop(directory, name="shop"):
    """Creates a repository in which each file is added, broken and fixed, from 2024-01-01 on."""
    directory.mkdir()
    git(directory, "init", "-qb", "main")
    for n in range(SHELVES):
        file, head = f"shelf{n}.py", f"# {name}\ndef total{n}(prices):\n"
        guard = "    if prices is None:\n        return 0\n"
        commit(directory, f"Add shelf {n}", {file: f"{head}    return sum(prices)\n"})
        commit(directory, f"Speed up shelf {n}", {file: f"{head}    return sum(prices[:2])\n"})
        commit(
            directory, f"Fix bug in shelf {n}", {file: f"{head}{guard}    return sum(prices[:])\n"}
        )
    return directory


def named(directory, subject):
    return git(directory, "log", "-1", "--format=%H", f"--grep=^{subject}")


def command(*args, status=0, program=BIN / "etio"):
    result = subprocess.run([program, *map(str, args)], capture_output=True, text=True, timeout=300)
    assert result.returncode == status, result.stderr
    return result


def lines(*args):
    return [json.loads(line) for line in command("--format=jsonl", *args).stdout.splitlines()]


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Server(http.server.ThreadingHTTPServer):
    """Serves repositories on loopback with git's dumb HTTP protocol.

    Paths under `private/` need a password, and those under `slow/` block until `gate` is set.
    """

    PASSWORD = "hunter/2"

    def __init__(self, directory):
        super().__init__(("127.0.0.1", 0), functools.partial(_Handler, directory=directory))
        self.directory = directory
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.gate = threading.Event()
        self.requests = []
        threading.Thread(target=self.serve_forever).start()

    def offer(self, repository, path):
        git(repository, "init", "-qb", "main", "--bare", self.directory / path)
        git(repository, "push", "-q", self.directory / path, "main")
        git(self.directory / path, "update-server-info")
        return f"{self.url}/{path}"

    def handle_error(self, *_):
        """Ignores broken connections, because the tests kill clients on purpose."""

    def __exit__(self, *_):
        self.gate.set()
        self.shutdown()
        self.server_close()


class _Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path.startswith("/slow/"):
            self.server.gate.wait()
        expected = "Basic " + base64.b64encode(f"me:{Server.PASSWORD}".encode()).decode()
        if not self.path.startswith("/private/") or self.headers["Authorization"] == expected:
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="git"')
        self.end_headers()

    def log_message(self, *_):
        pass
