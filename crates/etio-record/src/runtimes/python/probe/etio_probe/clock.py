"""A stopwatch for tests that is not affected by the load on the machine."""

from __future__ import annotations

import time
from os import O_RDONLY, close, pread
from os import open as open_file

# Libraries that freeze time do not patch `clock_gettime_ns`. Some builds of Python for macOS lack
# it.
if hasattr(time, "clock_gettime_ns") and hasattr(time, "CLOCK_MONOTONIC"):
    from time import CLOCK_MONOTONIC, clock_gettime_ns

    def now() -> int:
        return clock_gettime_ns(CLOCK_MONOTONIC)

else:
    # Those libraries also search the globals of modules, but they do not look inside a tuple.
    REAL_CLOCK = (time.monotonic_ns,)

    def now() -> int:
        return REAL_CLOCK[0]()


class Stopwatch:
    """Measures elapsed time minus the time that this thread waited for a CPU. Only Linux reports
    those waits, so other systems get the plain elapsed time."""

    def __init__(self) -> None:
        try:
            # Opening a file can block on the sandbox, so do it before the clock starts.
            self._file = open_file("/proc/thread-self/schedstat", O_RDONLY)
        except OSError:
            self._file = -1
        self._began = self._read()

    def stop(self) -> int:
        """Returns the time in nanoseconds."""
        began, waited_before = self._began
        ended, waited = self._read()
        if waited_before is None or waited is None:
            return ended - began
        close(self._file)
        return max(0, ended - began - (waited - waited_before))

    def _read(self) -> tuple[int, int | None]:
        """The current time, and the total wait for a CPU. The wait is None if the file cannot be
        read, for example because the test closed it."""
        try:
            waited: int | None = int(pread(self._file, 100, 0).split()[1])
        except (OSError, IndexError, ValueError):
            waited = None
        return now(), waited
