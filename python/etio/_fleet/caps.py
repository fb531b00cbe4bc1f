"""Child processes of a worker, within a repository's caps."""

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

from .plan import Caps, Failure

_FIRST_LOOK, _LATER_LOOKS = 0.01, 0.5
_KEPT_BYTES = 1 << 20
# The pipe closes however the worker ends.
_JANITOR = 'read -r _; kill -s KILL -- "-$1"'


@dataclass(frozen=True)
class Ended:
    status: int
    output: str
    errors: str


class Allowance:
    """What one task may still use."""

    def __init__(self, caps: Caps, scratch: Path) -> None:
        self.scratch = scratch
        self._caps, self._deadline = caps, time.monotonic() + caps.time

    def run(
        self, words: list[str], variables: Mapping[str, str], fills: Path | None = None
    ) -> Ended:
        """In a session of its own, where there is no terminal to prompt on."""
        with contextlib.ExitStack() as stack:
            out, err = (stack.enter_context(tempfile.TemporaryFile(dir=self.scratch)) for _ in "12")
            child = subprocess.Popen(
                words,
                env=variables,
                cwd=self.scratch,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
            stack.enter_context(child)
            janitor = ["/bin/sh", "-c", _JANITOR, "etio-janitor", str(child.pid)]
            quietly = subprocess.DEVNULL
            stack.enter_context(
                subprocess.Popen(
                    janitor, stdin=subprocess.PIPE, stderr=quietly, start_new_session=True
                )
            )
            self._watch(child, fills)
            texts = (os.pread(file.fileno(), _KEPT_BYTES, 0) for file in (out, err))
            return Ended(child.returncode, *map(os.fsdecode, texts))

    def _watch(self, child: subprocess.Popen[bytes], fills: Path | None) -> None:
        pause = _FIRST_LOOK
        while child.returncode is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(pause)
            pause = min(2 * pause, _LATER_LOOKS)
            if time.monotonic() > self._deadline:
                raise Failure("time", "it took longer than --max-time")
            if fills and size_of(fills) > self._caps.disk:
                raise Failure("disk", "it needs more room than --max-disk")
            if child.returncode is None and _memory_of(child.pid) > self._caps.memory:
                raise Failure("memory", "it needs more memory than --max-memory")


def _memory_of(leader: int) -> int:
    """Without mapped files, such as git's packs, which the system can take back."""
    total = 0
    with contextlib.suppress(psutil.Error):
        first = psutil.Process(leader)
        for process in (first, *first.children(recursive=True)):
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
