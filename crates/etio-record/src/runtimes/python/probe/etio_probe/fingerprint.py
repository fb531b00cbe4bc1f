"""Reports the environment fingerprint: what a run depends on besides the project's source."""

from __future__ import annotations

import sys
from os import listdir

from .catalog import Catalog
from .events import EventWriter
from .paths import LIBRARY_DIRECTORIES, real_path

METADATA_SUFFIXES = (".dist-info", ".egg-info")


def report_versions(events: EventWriter) -> None:
    """Reports the versions of Python and the installed packages. Reading them from directory names
    costs a hundredth of what `importlib.metadata` does."""
    versions = {"python": sys.version.split()[0]}
    for directory in sys.path:
        for entry in list_directory(directory):
            name, _, rest = entry.rpartition(".")[0].partition("-")
            if rest and entry.endswith(METADATA_SUFFIXES):
                versions.setdefault(name.lower().replace("_", "-"), rest.partition("-")[0])
    events.emit("versions", versions=list(versions.items()))
    directories = [it for it in sys.path if isinstance(it, str) and it.startswith("/")]
    events.emit("interpreter", program=sys.executable or "", directories=directories)


def report_libraries(events: EventWriter, catalog: Catalog, roots: list[str]) -> None:
    """Reports the project's compiled libraries in this process, whether they were imported or
    loaded through ctypes."""
    for path in loaded_libraries():
        is_inside = any(path.startswith(root + "/") for root in roots)
        is_in_environment = path.startswith((sys.prefix + "/", sys.base_prefix + "/"))
        is_in_project = (
            is_inside and not is_in_environment and LIBRARY_DIRECTORIES.isdisjoint(path.split("/"))
        )
        if is_in_project or catalog.copies.project_path(path):
            events.emit("compiled", path=path)


def loaded_libraries() -> set[str]:
    """The real paths of the compiled code in this process."""
    try:
        with open("/proc/self/maps", errors="replace") as maps:
            rows = [row.rstrip("\n").split(None, 5) for row in maps]
        return {row[5] for row in rows if len(row) == 6 and "x" in row[1]}
    except OSError:
        # There is no /proc on macOS. Extension modules end in `.so` there too.
        files = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
        extensions = [file for file in files if isinstance(file, str) and file.endswith(".so")]
        return {real_path(path) for path in extensions + dyld_images()}


def dyld_images() -> list[str]:
    """The libraries that the dynamic loader of macOS lists, if the program has imported ctypes."""
    ctypes = sys.modules.get("ctypes")
    if ctypes is None or sys.platform != "darwin":
        return []
    try:
        system = ctypes.CDLL(None)
        image_name = system._dyld_get_image_name
        image_name.restype = ctypes.c_char_p
        names = [image_name(index) for index in range(system._dyld_image_count())]
        return [name.decode(errors="replace") for name in names if name]
    except Exception:
        # A test may have mocked ctypes.
        return []


def list_directory(directory: str) -> list[str]:
    try:
        return listdir(directory or ".")
    except (OSError, ValueError):
        return []
