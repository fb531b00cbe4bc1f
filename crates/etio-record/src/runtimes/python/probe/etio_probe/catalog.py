"""Gives each function of the project an id when it first runs, and reports it to etio."""

from __future__ import annotations

import sys

from .events import EventWriter
from .installed_copies import InstalledCopies
from .paths import ProjectTree
from .settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

    # The file, first line and unqualified name, which together identify a code object.
    Key = tuple[str, int, str]

# `classify` returns LIBRARY or `function id << 2 | role`. These values must match recorder.rs.
LIBRARY = 0
PLAIN = 1
INLINE = 2  # A lambda or a comprehension, which is part of the function around it.
LOAD = 3  # The body of a module as it is first imported.

CO_OPTIMIZED = 1  # Functions have this flag. The bodies of modules and classes lack it.


class Function:
    def __init__(self, path: str, name: str, code: CodeType) -> None:
        self.path = path
        self.name = name
        self.first = code.co_firstlineno
        self.last = last_line(code)
        self.is_initializer = not code.co_flags & CO_OPTIMIZED
        self.id: int | None = None


STALE_COPY_ADVICE = "reinstall the project, preferably in editable mode, or run `python -m pytest`"


class Catalog:
    def __init__(self, settings: Settings, events: EventWriter) -> None:
        self.copies = InstalledCopies(settings.root, settings.projects)
        self.tree = ProjectTree(settings.root, self.copies)
        self._working_tree = ProjectTree(settings.origin) if settings.origin else None
        self._events = events
        self._functions: dict[Key, tuple[Function, int]] = {}
        self._loaded: set[str] = set()
        self._ids = iter(range(1 << 29))

    def classify(self, code: CodeType) -> int:
        """Returns LIBRARY, or the code's function id and role. The tracer calls this once for each
        code object, when it first runs."""
        path = self.tree.source(code.co_filename)
        if path is None:
            # A rerun must not execute code from the user's working tree.
            outside_path = self._working_tree and self._working_tree.source(code.co_filename)
            if outside_path:
                self._events.emit("external_code", path=outside_path)
            if code.co_name == "<module>" and self.copies.is_stale(code.co_filename):
                original = self.copies.project_path(code.co_filename)
                self._events.emit("stale_copy", path=original, advice=STALE_COPY_ADVICE)
            return LIBRARY
        function, role = self._lookup(path, code)
        if code.co_name == "<module>" and path not in self._loaded and self._is_import(path, code):
            self._loaded.add(path)
            role = LOAD
        return self._id_of(function) << 2 | role

    def is_relevant(self, code: CodeType) -> bool:
        """Whether `classify` would record this code or report a problem with it."""
        name = code.co_filename
        is_outside_checkout = self._working_tree and self._working_tree.source(name)
        return bool(self.tree.source(name) or is_outside_checkout or self.copies.is_stale(name))

    def is_empty(self) -> bool:
        return not self._functions

    def function_id(self, code: CodeType) -> int | None:
        path = self.tree.source(code.co_filename)
        return None if path is None else self._id_of(self._lookup(path, code)[0])

    def module_id(self, filename: str) -> int | None:
        """The id of a module that does not compile, and therefore has no code object."""
        return self.function_id(compile("", filename, "exec"))

    def span_of(self, code: CodeType | None) -> tuple[str, int, int] | None:
        path = code and self.tree.source(code.co_filename)
        return (path, code.co_firstlineno, last_line(code)) if code and path else None

    def location_of(self, code: CodeType) -> tuple[str, str, int] | None:
        """The file, name and first line of project code. Unlike in coverage, a lambda or a
        comprehension gets a name of its own here."""
        path = self.tree.source(code.co_filename)
        if path is None:
            return None
        function, role = self._lookup(path, code)
        name = f"{function.name}.{code.co_name}" if role == INLINE else function.name
        return path, name, code.co_firstlineno

    def _is_import(self, path: str, code: CodeType) -> bool:
        """Whether this module is being imported, and if so reports the directory it came from. The
        body of a script does not count as an import, because it is what the test runs."""
        frame = sys._getframe()
        while frame.f_code is not code and frame.f_back:
            frame = frame.f_back
        module = frame.f_globals.get("__name__")
        for suffix in (f"/{module}.py", f"/{module}/__init__.py"):
            if ("/" + path).endswith(suffix):
                self._events.emit("python", module=module, directory=("/" + path)[1 : -len(suffix)])
        return module != "__main__"

    def _lookup(self, path: str, code: CodeType) -> tuple[Function, int]:
        key = (path, code.co_firstlineno, code.co_name)
        if key not in self._functions:
            name = getattr(code, "co_qualname", code.co_name).replace("<locals>.", "")
            self._register(code, Function(path, name, code))
        return self._functions[key]

    def _register(self, outermost: CodeType, function: Function) -> None:
        """Registers a code object and all code nested in it. Names are built from the outside in,
        because before Python 3.11 a code object has no qualified name."""
        path = function.path
        pending = [(outermost, function, PLAIN)]
        while pending:
            code, outer, role = pending.pop()
            self._functions.setdefault((path, code.co_firstlineno, code.co_name), (outer, role))
            prefix = "" if outer.name == "<module>" else outer.name + "."
            for inner in nested_code(code):
                # A lambda at module or class level, as in a dispatch table, runs long after the
                # body that defines it. So it counts as a separate function.
                is_separate = inner.co_name == "<lambda>" and outer.is_initializer
                if inner.co_name.startswith(("<", "__annotate__")) and not is_separate:
                    pending.append((inner, outer, INLINE))
                else:
                    pending.append((inner, Function(path, prefix + inner.co_name, inner), PLAIN))

    def _id_of(self, function: Function) -> int:
        if function.id is None:
            function_id = next(self._ids)
            self._events.emit(
                "function",
                number=function_id,
                name=function.name,
                span=(function.path, function.first, function.last),
                is_initializer=function.is_initializer,
            )
            function.id = function_id
        return function.id


def nested_code(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if type(constant) is type(code)]


def last_line(code: CodeType) -> int:
    last = line = code.co_firstlineno
    # Check for the feature, because a test may have mocked `sys.version_info`.
    if hasattr(code, "co_lines"):
        last = max((entry[2] or last for entry in code.co_lines()), default=last)
    else:
        for step in code.co_lnotab[1::2]:
            line += step if step < 128 else step - 256
            last = max(last, line)
    return max([last, code.co_firstlineno, *map(last_line, nested_code(code)[-1:])])
