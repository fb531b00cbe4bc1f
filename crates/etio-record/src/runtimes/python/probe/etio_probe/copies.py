"""Leads the files of an installed copy of the project back to the project's own."""

from __future__ import annotations

from os import O_RDONLY, close, fstat, read, stat
from os import open as open_file

# Where a project keeps its packages.
LAYOUTS = ("", "src/", "lib/", "python/")


def content(path: str) -> bytes | None:
    """Without `open`, which a test may have mocked."""
    try:
        file = open_file(path, O_RDONLY)
    except (OSError, ValueError):
        return None
    try:
        return read(file, fstat(file).st_size + 1)
    except OSError:
        return None
    finally:
        close(file)


def exists(path: str) -> bool:
    try:
        stat(path)
    except (OSError, ValueError):
        return False
    return True


class Copies:
    def __init__(self, root: str, projects: list[str]) -> None:
        """`projects` are the directories that packages may come from, each ending in `/`."""
        self._root = root.rstrip("/") + "/"
        self._homes = [project + layout for project in projects for layout in LAYOUTS]
        self._home_of: dict[str, str | None] = {}

    def counterpart(self, filename: str) -> str | None:
        """Where an installed file would stand in the project, if its package is the project's."""
        _, found, inner = filename.rpartition("-packages/")
        top, is_package, _ = inner.partition("/")
        if found and top not in self._home_of:
            start = top + "/__init__.py" if is_package else top
            homes = (home for home in self._homes if exists(self._root + home + start))
            self._home_of[top] = next(homes, None)
        home = self._home_of[top] if found else None
        return None if home is None else home + inner

    def original(self, filename: str) -> str | None:
        """The project's file of which this is an exact copy."""
        path = self.counterpart(filename)
        own = content(self._root + path) if path else None
        return path if own is not None and own == content(filename) else None

    def is_out_of_date(self, filename: str) -> bool:
        """Whether a file that is no exact copy should be one. A build may write a version in."""
        path = self.counterpart(filename)
        is_stamped = filename.rpartition("/")[2].replace("_", "") == "version.py"
        return path is not None and not is_stamped and exists(self._root + path)
