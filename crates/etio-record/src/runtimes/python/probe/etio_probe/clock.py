"""A clock that other processes on the machine do not advance."""

from __future__ import annotations

from os import O_RDONLY, close, read
from os import open as open_file

# Libraries that freeze time leave this clock alone.
from time import CLOCK_MONOTONIC, clock_gettime_ns


def net_nanoseconds() -> int:
    """The time, less all that this thread has spent waiting for a core."""
    try:
        file = open_file("/proc/thread-self/schedstat", O_RDONLY)
        try:
            waited = int(read(file, 100).split()[1])
            return clock_gettime_ns(CLOCK_MONOTONIC) - waited
        finally:
            close(file)
    except (OSError, IndexError, ValueError):
        return clock_gettime_ns(CLOCK_MONOTONIC)
