"""Acts on a module just after the program imports it, so the probe need not import it first."""

from __future__ import annotations

import gc
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Callable, Sequence


def after_import(name: str, action: Callable[[Any], None]) -> None:
    if name in sys.modules:
        action(sys.modules[name])
    else:
        sys.meta_path.insert(0, Watch(name, lambda loader: ActingLoader(loader, action)))


def import_without_collections(name: str) -> None:
    """The garbage collector takes a tenth of the time of a large import, and finds nothing."""
    sys.meta_path.insert(0, Watch(name, UncollectedLoader))


def find_after(finder: Any, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """What the import would find if this finder were not there."""
    later = sys.meta_path[sys.meta_path.index(finder) + 1 :] if finder in sys.meta_path else []
    specs = (other.find_spec(name, path) for other in later if hasattr(other, "find_spec"))
    return next(filter(None, specs), None)


class Watch:
    """Wraps the loader of one module."""

    def __init__(self, name: str, wrap: Callable[[Any], Any]) -> None:
        self._name = name
        self._wrap = wrap

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = find_after(self, name, path) if name == self._name else None
        if spec and spec.loader:
            spec.loader = self._wrap(spec.loader)
        return spec


class WrappingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__spec__.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)


class ActingLoader(WrappingLoader):
    def __init__(self, loader: Any, action: Callable[[Any], None]) -> None:
        super().__init__(loader)
        self._action = action

    def exec_module(self, module: Any) -> None:
        super().exec_module(module)
        self._action(module)


class UncollectedLoader(WrappingLoader):
    def exec_module(self, module: Any) -> None:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            super().exec_module(module)
        finally:
            if was_enabled:
                gc.enable()


def import_own(name: str) -> Any:
    """A module of the probe. Its bytecode is written in any case, since etio keeps it."""
    users_choice, sys.dont_write_bytecode = sys.dont_write_bytecode, False
    try:
        return getattr(__import__("etio_probe", fromlist=[name]), name)
    finally:
        sys.dont_write_bytecode = users_choice
