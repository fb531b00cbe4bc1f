"""Runs the child processes of a worker within the limits on time, memory and disk space."""

from __future__ import annotations

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import psutil

from .plan import Failure, Limits

# The limits are checked at intervals that double from the first value to the second, in seconds.
_MIN_POLL_INTERVAL = 0.01
_MAX_POLL_INTERVAL = 0.5
_MAX_OUTPUT_BYTES = 1 << 20
# This shell script kills the child's process group when its standard input closes. The worker holds
# the other end of that pipe, so the script runs even if the worker is killed.
_CLEAN_UP_GUARD = 'read -r _; kill -s KILL -- "-$1"'


@dataclass(frozen=True)
class ProcessResult:
    status: int
    stdout: str
    stderr: str


class LimitedRunner:
    """Runs the processes of one task. They share the time limit."""

    def __init__(self, limits: Limits, scratch: Path) -> None:
        self.scratch = scratch
        self._limits = limits
        self._deadline = time.monotonic() + limits.time

    def run(
        self, argv: list[str], env: Mapping[str, str], output_dir: Path | None = None
    ) -> ProcessResult:
        """The disk limit applies to `output_dir`. Raises `Failure` if a limit is exceeded."""
        with contextlib.ExitStack() as stack:
            out = stack.enter_context(tempfile.TemporaryFile(dir=self.scratch))
            err = stack.enter_context(tempfile.TemporaryFile(dir=self.scratch))
            child = subprocess.Popen(
                argv,
                env=env,
                cwd=self.scratch,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                # A new session has no terminal, so the child cannot prompt for a password.
                start_new_session=True,
            )
            stack.enter_context(child)
            guard = subprocess.Popen(
                ["/bin/sh", "-c", _CLEAN_UP_GUARD, "etio-clean-up", str(child.pid)],
                stdin=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            stack.enter_context(guard)
            self._wait_within_limits(child, output_dir)
            texts = (os.pread(file.fileno(), _MAX_OUTPUT_BYTES, 0) for file in (out, err))
            return ProcessResult(child.returncode, *map(os.fsdecode, texts))

    def _wait_within_limits(self, child: subprocess.Popen[bytes], output_dir: Path | None) -> None:
        pause = _MIN_POLL_INTERVAL
        while child.returncode is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(pause)
            pause = min(2 * pause, _MAX_POLL_INTERVAL)
            if time.monotonic() > self._deadline:
                raise Failure("time", "it took longer than --max-time")
            if output_dir and size_of(output_dir) > self._limits.disk:
                raise Failure("disk", "it needs more disk space than --max-disk")
            if child.returncode is None and _memory_of(child.pid) > self._limits.memory:
                raise Failure("memory", "it needs more memory than --max-memory")


def _memory_of(pid: int) -> int:
    """The memory of a process and its descendants.

    Mapped files, such as git's packs, do not count, because the system can reclaim those pages.
    """
    total = 0
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            memory = process.memory_info()
            total += memory.rss - getattr(memory, "shared", 0)
    return total


def size_of(directory: Path) -> int:
    total = 0
    for parent, _, names in os.walk(directory):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total
