"""Lets a file of tests load at a revision that lacks some of what it imports.

Today's file may import a name that is newer than the bug, for the sake of another test. Such a name
is given a stand-in, which raises as soon as it is used.
"""

from __future__ import annotations

import builtins
import sys

from .session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


class AbsentAtThisRevision(BaseException):
    """etio knows this name: a test that fails with it could not run."""


class AbsentName:
    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"<AbsentName {self._name}>"

    def __getattr__(self, attribute: str) -> NoReturn:
        # A runner looks at every name of a module, in case it is a test or a fixture.
        if attribute.startswith(("_", "pytest")):
            raise AttributeError(attribute)
        self._refuse()

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise AbsentAtThisRevision(f"there is no {self._name} yet")


for special in ("call", "bool", "eq", "ne", "iter", "getitem", "str", "instancecheck"):
    setattr(AbsentName, f"__{special}__", AbsentName._refuse)


class Padded:
    """A module, or the want of one, that has every name."""

    def __init__(self, module: object, name: str) -> None:
        self.__module = module
        self.__name = name

    def __getattr__(self, name: str) -> object:
        return getattr(self.__module, name, AbsentName(f"{self.__name}.{name}"))


def install(session: Session) -> None:
    real_import = builtins.__import__
    files = set(session.settings.selection.values())

    def is_top_of_tests(frame: Any) -> bool:
        if frame.f_code.co_name != "<module>":
            return False
        path = session.catalog.tree.source(frame.f_code.co_filename) or ""
        return bool(path) and (path in files or path.endswith("conftest.py"))

    def lenient_import(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        is_own = level > 0 or name.partition(".")[0] in session.settings.modules
        if not (fromlist and is_own and "*" not in fromlist and is_top_of_tests(sys._getframe(1))):
            return real_import(name, globals, locals, fromlist, level)
        try:
            return Padded(real_import(name, globals, locals, fromlist, level), name)
        except ModuleNotFoundError as error:
            if not f".{error.name}".endswith(f".{name}"):
                raise
            return Padded(None, name)

    builtins.__import__ = lenient_import
