"""A stopwatch that other processes on the machine do not advance."""

from __future__ import annotations

from os import O_RDONLY, close, pread
from os import open as open_file

# Libraries that freeze time leave this clock alone.
from time import CLOCK_MONOTONIC, clock_gettime_ns


class Stopwatch:
    """It leaves out the time in which this thread waits for a core."""

    def __init__(self) -> None:
        try:
            # To open a file may mean a wait for the sandbox, so that is done before the start.
            self._file = open_file("/proc/thread-self/schedstat", O_RDONLY)
        except OSError:
            self._file = -1
        self._began = self._read()

    def stop(self) -> int:
        """In nanoseconds."""
        (began, waited_before), (ended, waited) = self._began, self._read()
        if waited_before is None or waited is None:
            return ended - began
        close(self._file)
        return max(0, ended - began - (waited - waited_before))

    def _read(self) -> tuple[int, int | None]:
        """The time, and all waits so far. The test may have closed the file."""
        try:
            waited: int | None = int(pread(self._file, 100, 0).split()[1])
        except (OSError, IndexError, ValueError):
            waited = None
        return clock_gettime_ns(CLOCK_MONOTONIC), waited
