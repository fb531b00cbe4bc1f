"""Makes a rerun import the project from the checkout that is being tested.

Without this, imports could find the working tree's version of the code: in an installed copy of the
project, or through an editable install when the checkout is at a different path.
"""

from __future__ import annotations

import sys
from _frozen_importlib_external import PathFinder, spec_from_file_location
from os import stat

from .imports import find_after
from .installed_copies import exists
from .paths import ProjectTree
from .settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Sequence

# Directories in which an older revision may keep a package that has since moved.
LAYOUTS = ("", "src", "lib")


class Redirect:
    def __init__(self, settings: Settings, origin: str) -> None:
        self._checkout = ProjectTree(settings.root)
        self._working_tree = ProjectTree(origin)
        self._modules = settings.modules
        self._checkout_time = settings.checkout_time

    def install(self) -> None:
        sys.path[:] = map(self._to_checkout, sys.path)
        sys.meta_path.insert(0, self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = find_after(self, name, path)
        file = spec.origin if spec and spec.has_location else None
        if file and (
            self._checkout.relative(file) is not None or self._is_installed_for_checkout(file)
        ):
            return spec
        in_checkout = file and self._to_checkout(file)
        if in_checkout and in_checkout != file and exists(in_checkout):
            return spec_from_file_location(name, in_checkout)
        if in_checkout != file or name in self._modules:
            return self._find_in_checkout(name)
        directories = list(spec.submodule_search_locations or ()) if spec and not file else []
        if spec and directories != list(map(self._to_checkout, directories)):
            spec.submodule_search_locations = list(map(self._to_checkout, directories))
        return spec

    def _is_installed_for_checkout(self, file: str) -> bool:
        """Whether the file was installed for this checkout, by a launcher or a setup command. Such
        an install may include compiled parts. The catalog still checks each file for staleness."""
        is_outside = self._working_tree.relative(file) is None
        return is_outside and exists(file) and stat(file).st_mtime > self._checkout_time

    def _find_in_checkout(self, name: str) -> ModuleSpec:
        """Finds a project module in the checkout, or fails. It must never be loaded from elsewhere,
        such as from an installed release."""
        layouts = (self._modules[name], *LAYOUTS) if name in self._modules else ()
        spec = PathFinder.find_spec(
            name, [f"{self._checkout.root}/{directory}" for directory in layouts]
        )
        if spec is None:
            raise ModuleNotFoundError(f"No module named {name!r} at this revision", name=name)
        return spec

    def _to_checkout(self, path: str) -> str:
        """Maps a path in the working tree to the checkout. Other paths are returned unchanged."""
        inner = (
            None if self._checkout.relative(path) is not None else self._working_tree.relative(path)
        )
        return path if inner is None else f"{self._checkout.root}/{inner}".rstrip("/")
