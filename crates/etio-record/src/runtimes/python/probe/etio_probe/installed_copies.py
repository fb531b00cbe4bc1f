"""Maps the files of an installed copy of the project back to the project's source files."""

from __future__ import annotations

from os import O_RDONLY, close, fstat, read, stat
from os import open as open_file

# The directories in which projects usually keep their packages.
LAYOUTS = ("", "src/", "lib/", "python/")


def read_bytes(path: str) -> bytes | None:
    """Reads a file without the built-in `open`, which a test may have mocked."""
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


class InstalledCopies:
    def __init__(self, root: str, projects: list[str]) -> None:
        """`projects` are the directories that packages may come from, each ending in `/`."""
        self._root = root.rstrip("/") + "/"
        self._source_dirs = [project + layout for project in projects for layout in LAYOUTS]
        self._source_dir_of: dict[str, str | None] = {}

    def project_path(self, filename: str) -> str | None:
        """The path that an installed file would have in the project, or None if its top-level
        package does not belong to the project."""
        _, found, inner = filename.rpartition("-packages/")
        top_level, is_package, _ = inner.partition("/")
        if found and top_level not in self._source_dir_of:
            start = top_level + "/__init__.py" if is_package else top_level
            source_dirs = (
                source_dir
                for source_dir in self._source_dirs
                if exists(self._root + source_dir + start)
            )
            self._source_dir_of[top_level] = next(source_dirs, None)
        source_dir = self._source_dir_of[top_level] if found else None
        return None if source_dir is None else source_dir + inner

    def original(self, filename: str) -> str | None:
        """The path in the project, if the installed file is an exact copy of that source file."""
        path = self.project_path(filename)
        source = read_bytes(self._root + path) if path else None
        return path if source is not None and source == read_bytes(filename) else None

    def is_stale(self, filename: str) -> bool:
        """For a file that is not an exact copy: whether it is an outdated copy of a source file.
        Version files are exempt, because a build may write the version into them."""
        path = self.project_path(filename)
        is_version_file = filename.rpartition("/")[2].replace("_", "") == "version.py"
        return path is not None and not is_version_file and exists(self._root + path)
