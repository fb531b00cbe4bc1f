"""Which files are the project's own."""

from __future__ import annotations

import sys
from errno import EINVAL
from os import getcwd, readlink

from .copies import Copies, exists

LIBRARY_DIRECTORIES = frozenset(("site-packages", "dist-packages", "node_modules", ".eggs"))
MAX_LINKS = 40
# Those that are known to be no links. Each module of a library lies below the same few.
PLAIN_DIRECTORIES: set[str] = set()


def real_path(path: str) -> str:
    """As `os.path.realpath`, which calls whatever a test has mocked in `os`."""
    try:
        pending = (path if path.startswith("/") else getcwd() + "/" + path).split("/")[::-1]
    except OSError:
        return path
    real, links = "", 0
    while pending and links < MAX_LINKS:
        part = pending.pop()
        if part == "..":
            real = real.rpartition("/")[0]
        elif part not in ("", "."):
            entry = real + "/" + part
            if entry in PLAIN_DIRECTORIES:
                real = entry
                continue
            try:
                target = readlink(entry)
            except (OSError, ValueError) as error:
                if pending and getattr(error, "errno", None) == EINVAL:
                    PLAIN_DIRECTORIES.add(entry)
                real = entry
            else:
                links += 1
                real = "" if target.startswith("/") else real
                pending += target.split("/")[::-1]
    return real or "/"


class Tree:
    """A project's directory, less the environments in it, and with exact copies of its files."""

    def __init__(self, root: str, copies: Copies | None = None) -> None:
        self.root = root
        self._copies = copies
        self._prefix = root.rstrip("/") + "/"
        homes = [real_path(home) + "/" for home in (sys.prefix, sys.base_prefix)]
        # `python -m venv .` makes the root itself an environment.
        self._foreign = tuple(
            directory
            for home in homes
            if home.startswith(self._prefix)
            for directory in (
                [home + "lib/python", home + "bin/"] if home == self._prefix else [home]
            )
        )
        self._known: dict[str, str | None] = {}

    def relative(self, path: str) -> str | None:
        """The path from the root, empty for the root itself, or None if not the project's."""
        if path not in self._known:
            real = real_path(path) + "/"
            inner = real[len(self._prefix) : -1]
            is_own = (
                real.startswith(self._prefix)
                and not real.startswith(self._foreign)
                and LIBRARY_DIRECTORIES.isdisjoint(inner.split("/"))
            )
            copied = self._copies.original(real[:-1]) if self._copies and not is_own else None
            self._known[path] = inner if is_own else copied
        return self._known[path]

    def source(self, filename: str) -> str | None:
        """As `relative`, for a code object's file name, which may be made up or a template's."""
        name = filename.rpartition("/")[2]
        if name.startswith("<") or ("." in name and not name.endswith((".py", ".pyw"))):
            return None
        inner = self.relative(filename)
        return inner if inner and exists(self._prefix + inner) else None
