"""File locks, which the system releases when their holder dies."""

from __future__ import annotations

import contextlib
import errno
import fcntl
from collections.abc import Iterator
from pathlib import Path

SHARED = fcntl.LOCK_SH
EXCLUSIVE = fcntl.LOCK_EX
EXCLUSIVE_NO_WAIT = fcntl.LOCK_EX | fcntl.LOCK_NB


@contextlib.contextmanager
def locked(file: Path, mode: int) -> Iterator[None]:
    """With `EXCLUSIVE_NO_WAIT`, raises `BlockingIOError` if another process holds the lock."""
    with open(file, "a+b") as held:
        try:
            fcntl.flock(held, mode)
        except OSError as error:
            # Some clusters mount their file systems without locks.
            if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP):
                raise
        yield
