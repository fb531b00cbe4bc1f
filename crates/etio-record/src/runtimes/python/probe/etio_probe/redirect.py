"""Makes the tree under trial import itself.

An installed copy of the project holds today's code. So does the user's own tree, at which an
editable install points, when the trial runs at another path.
"""

from __future__ import annotations

import sys
from _frozen_importlib_external import PathFinder, spec_from_file_location
from os import stat

from .copies import exists
from .imports import find_after
from .paths import Tree
from .settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Sequence

# Where an older revision may have kept a package that has moved since.
LAYOUTS = ("", "src", "lib")


class Redirect:
    def __init__(self, settings: Settings, origin: str) -> None:
        self._checkout = Tree(settings.root)
        self._origin = Tree(origin)
        self._modules = settings.modules
        self._began = settings.scratch_time

    def install(self) -> None:
        sys.path[:] = map(self._moved, sys.path)
        sys.meta_path.insert(0, self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = find_after(self, name, path)
        file = spec.origin if spec and spec.has_location else None
        if file and (self._checkout.relative(file) is not None or self._is_installed_here(file)):
            return spec
        moved = file and self._moved(file)
        if moved and moved != file and exists(moved):
            return spec_from_file_location(name, moved)
        if moved != file or name in self._modules:
            return self._find_in_checkout(name)
        directories = list(spec.submodule_search_locations or ()) if spec and not file else []
        if spec and directories != list(map(self._moved, directories)):
            spec.submodule_search_locations = list(map(self._moved, directories))
        return spec

    def _is_installed_here(self, file: str) -> bool:
        """By a wrapper or a set-up, perhaps with compiled parts. The catalog checks each file."""
        is_outside = self._origin.relative(file) is None
        return is_outside and exists(file) and stat(file).st_mtime > self._began

    def _find_in_checkout(self, name: str) -> ModuleSpec:
        """A module of the project must never come from elsewhere, such as an installed release."""
        layouts = (self._modules[name], *LAYOUTS) if name in self._modules else ()
        spec = PathFinder.find_spec(
            name, [f"{self._checkout.root}/{directory}" for directory in layouts]
        )
        if spec is None:
            raise ModuleNotFoundError(f"No module named {name!r} at this revision", name=name)
        return spec

    def _moved(self, path: str) -> str:
        inner = None if self._checkout.relative(path) is not None else self._origin.relative(path)
        return path if inner is None else f"{self._checkout.root}/{inner}".rstrip("/")
