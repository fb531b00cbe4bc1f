"""Acts on a module just after the program imports it, so the probe need not import it first."""

from __future__ import annotations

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
        sys.meta_path.insert(0, Watch(name, action))


def find_after(finder: Any, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """What the import would find if this finder were not there."""
    later = sys.meta_path[sys.meta_path.index(finder) + 1 :] if finder in sys.meta_path else []
    specs = (other.find_spec(name, path) for other in later if hasattr(other, "find_spec"))
    return next(filter(None, specs), None)


class Watch:
    def __init__(self, name: str, action: Callable[[Any], None]) -> None:
        self._name = name
        self._action = action

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = find_after(self, name, path) if name == self._name else None
        if spec and spec.loader:
            loader: Any = spec.loader
            spec.loader = ActingLoader(loader, self._action)  # type: ignore[assignment]
        return spec


class ActingLoader:
    def __init__(self, loader: Any, action: Callable[[Any], None]) -> None:
        self._loader = loader
        self._action = action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__spec__.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._action(module)
