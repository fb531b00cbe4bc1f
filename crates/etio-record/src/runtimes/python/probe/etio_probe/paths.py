"""Decides which files belong to the project."""

from __future__ import annotations

import sys
from errno import EINVAL
from os import getcwd, readlink, stat

from .installed_copies import InstalledCopies, exists

LIBRARY_DIRECTORIES = frozenset(("site-packages", "dist-packages", "node_modules", ".eggs"))
MAX_LINKS = 40
# A cache of the directories that are not symbolic links. It saves many system calls, because all
# modules of a library share a few parent directories.
REAL_DIRECTORIES: set[str] = set()


def real_path(path: str) -> str:
    """Like `os.path.realpath`, but unaffected by tests that mock functions of `os`."""
    try:
        pending = (path if path.startswith("/") else getcwd() + "/" + path).split("/")[::-1]
    except OSError:
        return path
    real = ""
    links = 0
    while pending and links < MAX_LINKS:
        part = pending.pop()
        if part == "..":
            real = real.rpartition("/")[0]
        elif part not in ("", "."):
            entry = real + "/" + part
            if entry in REAL_DIRECTORIES:
                real = entry
                continue
            try:
                target = readlink(entry)
            except (OSError, ValueError) as error:
                if pending and getattr(error, "errno", None) == EINVAL:
                    REAL_DIRECTORIES.add(entry)
                real = entry
            else:
                links += 1
                real = "" if target.startswith("/") else real
                pending += target.split("/")[::-1]
    return real or "/"


def with_case_of(directory: str, path: str) -> str:
    """Respells the start of `path` if it names `directory` in a different case. File systems on
    macOS ignore case by default, so `$PWD` and the paths made from it may be spelled either way."""
    start = path[: len(directory)]
    if start == directory or start.lower() != directory.lower():
        return path
    try:
        one, other = stat(start), stat(directory)
    except (OSError, ValueError):
        return path
    is_same = (one.st_dev, one.st_ino) == (other.st_dev, other.st_ino)
    return directory + path[len(directory) :] if is_same else path


class ProjectTree:
    """The files under the project's root, excluding virtual environments and including installed
    files that are exact copies of source files."""

    def __init__(self, root: str, copies: InstalledCopies | None = None) -> None:
        self.root = root
        self._copies = copies
        self._prefix = root.rstrip("/") + "/"
        self._environments: tuple[str, ...] = ()
        for prefix in (sys.prefix, sys.base_prefix):
            directory = real_path(prefix) + "/"
            if directory == self._prefix:
                # `python -m venv .` makes the root itself an environment.
                self._environments += (directory + "lib/python", directory + "bin/")
            elif directory.startswith(self._prefix):
                self._environments += (directory,)
        self._cache: dict[str, str | None] = {}

    def relative(self, path: str) -> str | None:
        """The path relative to the root (empty for the root itself), or None if the file does not
        belong to the project."""
        if path not in self._cache:
            real = with_case_of(self._prefix, real_path(path) + "/")
            inner = real[len(self._prefix) : -1]
            is_in_project = (
                real.startswith(self._prefix)
                and not real.startswith(self._environments)
                and LIBRARY_DIRECTORIES.isdisjoint(inner.split("/"))
            )
            copied = (
                self._copies.original(real[:-1]) if self._copies and not is_in_project else None
            )
            self._cache[path] = inner if is_in_project else copied
        return self._cache[path]

    def source(self, filename: str) -> str | None:
        """Like `relative`, for the file name of a code object. Returns None for names such as
        `<string>`, for templates, and for files that do not exist."""
        name = filename.rpartition("/")[2]
        if name.startswith("<") or ("." in name and not name.endswith((".py", ".pyw"))):
            return None
        inner = self.relative(filename)
        return inner if inner and exists(self._prefix + inner) else None
