"""Import hooks that patch a module when the program imports it, so that the probe does not have to
import the module itself."""

from __future__ import annotations

import gc
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Callable, Sequence


def after_import(name: str, callback: Callable[[Any], None]) -> None:
    if name in sys.modules:
        callback(sys.modules[name])
    else:
        sys.meta_path.insert(
            0, WrappingFinder(name, lambda loader: CallbackLoader(loader, callback))
        )


def import_without_gc(name: str) -> None:
    """Disables the garbage collector while this module is imported. It would take a tenth of the
    time of a large import and find nothing to free."""
    sys.meta_path.insert(0, WrappingFinder(name, NoGcLoader))


def find_after(finder: Any, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """The spec that the finders after `finder` on `sys.meta_path` find."""
    later = sys.meta_path[sys.meta_path.index(finder) + 1 :] if finder in sys.meta_path else []
    specs = (other.find_spec(name, path) for other in later if hasattr(other, "find_spec"))
    return next(filter(None, specs), None)


class WrappingFinder:
    """A finder that wraps the loader of one module."""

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


class CallbackLoader(WrappingLoader):
    def __init__(self, loader: Any, callback: Callable[[Any], None]) -> None:
        super().__init__(loader)
        self._callback = callback

    def exec_module(self, module: Any) -> None:
        super().exec_module(module)
        self._callback(module)


class NoGcLoader(WrappingLoader):
    def exec_module(self, module: Any) -> None:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            super().exec_module(module)
        finally:
            if was_enabled:
                gc.enable()


def import_probe_module(name: str) -> Any:
    """Imports a module of the probe. Writes its bytecode even if the user has turned that off,
    because etio reuses the bytecode in later runs."""
    previous = sys.dont_write_bytecode
    sys.dont_write_bytecode = False
    try:
        return getattr(__import__("etio_probe", fromlist=[name]), name)
    finally:
        sys.dont_write_bytecode = previous
