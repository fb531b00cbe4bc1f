"""Locks that the system lifts when their holder dies."""

from __future__ import annotations

import contextlib
import errno
import fcntl
from collections.abc import Iterator
from pathlib import Path

SHARED, ALONE, ALONE_OR_FAIL = fcntl.LOCK_SH, fcntl.LOCK_EX, fcntl.LOCK_EX | fcntl.LOCK_NB


@contextlib.contextmanager
def locked(file: Path, mode: int) -> Iterator[None]:
    """Raises `BlockingIOError` if it may not wait."""
    with open(file, "a+b") as held:
        try:
            fcntl.flock(held, mode)
        except OSError as error:
            # Some clusters mount their file systems without locks.
            if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP):
                raise
        yield
