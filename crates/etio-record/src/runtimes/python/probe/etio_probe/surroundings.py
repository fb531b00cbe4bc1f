"""What a run depends on besides the project's source."""

from __future__ import annotations

import sys
from os import listdir

from .catalog import Catalog
from .events import Events
from .paths import LIBRARY_DIRECTORIES

METADATA = (".dist-info", ".egg-info")


def report_versions(events: Events) -> None:
    """The names of directories tell them, at a hundredth of the cost of `importlib.metadata`."""
    versions = {"python": sys.version.split()[0]}
    for directory in sys.path:
        for entry in entries_of(directory):
            name, _, rest = entry.rpartition(".")[0].partition("-")
            if rest and entry.endswith(METADATA):
                versions.setdefault(name.lower().replace("_", "-"), rest.partition("-")[0])
    events.emit("versions", versions=list(versions.items()))
    directories = [it for it in sys.path if isinstance(it, str) and it.startswith("/")]
    events.emit("interpreter", program=sys.executable or "", directories=directories)


def report_libraries(events: Events, catalog: Catalog, roots: list[str]) -> None:
    """The project's compiled code in this process, whether it was imported or loaded by ctypes."""
    try:
        with open("/proc/self/maps", errors="replace") as maps:
            rows = [row.rstrip("\n").split(None, 5) for row in maps]
        paths = {row[5] for row in rows if len(row) == 6 and "x" in row[1]}
    except OSError:
        files = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
        paths = {file for file in files if isinstance(file, str) and file.endswith(".so")}
    for path in paths:
        is_inside = any(path.startswith(root + "/") for root in roots)
        is_foreign = path.startswith((sys.prefix + "/", sys.base_prefix + "/"))
        is_own = is_inside and not is_foreign and LIBRARY_DIRECTORIES.isdisjoint(path.split("/"))
        if is_own or catalog.copies.counterpart(path):
            events.emit("compiled", path=path)


def entries_of(directory: str) -> list[str]:
    try:
        return listdir(directory or ".")
    except (OSError, ValueError):
        return []
