"""Stubs missing imports, so that a backported test file loads at an older revision.

A test file from the working tree may import a name that the revision does not have yet, and that
only other tests need. Such a name is replaced by a stub that raises as soon as it is used.
"""

from __future__ import annotations

import builtins
import sys

from .session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


class AbsentAtThisRevision(BaseException):
    """Raised when a test uses a stub. etio recognizes this class by its name, and counts the test
    as unable to run."""


class AbsentName:
    """The stub for a missing name. etio also looks for this class's name in failure messages."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"<AbsentName {self._name}>"

    def __getattr__(self, attribute: str) -> NoReturn:
        # Test runners inspect every name in a module, to see whether it is a test or fixture.
        if attribute.startswith(("_", "pytest")):
            raise AttributeError(attribute)
        self._raise()

    def _raise(self, *_: object, **__: object) -> NoReturn:
        raise AbsentAtThisRevision(f"there is no {self._name} yet")


for special in ("call", "bool", "eq", "ne", "iter", "getitem", "str", "instancecheck"):
    setattr(AbsentName, f"__{special}__", AbsentName._raise)


class StubbedModule:
    """Wraps a module, or None for a missing one, and returns a stub for each missing attribute."""

    def __init__(self, module: object, name: str) -> None:
        self.__module = module
        self.__name = name

    def __getattr__(self, name: str) -> object:
        return getattr(self.__module, name, AbsentName(f"{self.__name}.{name}"))


def install(session: Session) -> None:
    real_import = builtins.__import__
    files = set(session.settings.selection.values())

    def is_test_module_body(frame: Any) -> bool:
        if frame.f_code.co_name != "<module>":
            return False
        path = session.catalog.tree.source(frame.f_code.co_filename) or ""
        return bool(path) and (path in files or path.endswith("conftest.py"))

    def import_with_stubs(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        is_project_module = level > 0 or name.partition(".")[0] in session.settings.modules
        has_names = fromlist and "*" not in fromlist
        if not (is_project_module and has_names and is_test_module_body(sys._getframe(1))):
            return real_import(name, globals, locals, fromlist, level)
        try:
            return StubbedModule(real_import(name, globals, locals, fromlist, level), name)
        except ModuleNotFoundError as error:
            if not f".{error.name}".endswith(f".{name}"):
                raise
            return StubbedModule(None, name)

    builtins.__import__ = import_with_stubs
