"""The project's functions, numbered as they first run."""

from __future__ import annotations

import sys

from .copies import Copies
from .events import Events
from .paths import Tree
from .settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

    # A file, a first line and a plain name: enough to tell the code objects of a project apart.
    Key = tuple[str, int, str]

# What `classify` answers: LIBRARY, or `function << 2 | role`. recorder.rs reads the same numbers.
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
        self.number: int | None = None


STALE_COPY_ADVICE = "install the project again, best in editable mode, or run `python -m pytest`"


class Catalog:
    def __init__(self, settings: Settings, events: Events) -> None:
        self.copies = Copies(settings.root, settings.projects)
        self.tree = Tree(settings.root, self.copies)
        self._origin = Tree(settings.origin) if settings.origin else None
        self._events = events
        self._functions: dict[Key, tuple[Function, int]] = {}
        self._loaded: set[str] = set()
        self._numbers = iter(range(1 << 29))

    def classify(self, code: CodeType) -> int:
        """Called as the code object first runs."""
        path = self.tree.source(code.co_filename)
        if path is None:
            stray = self._origin and self._origin.source(code.co_filename)
            if stray:
                self._events.emit("stray", path=stray)
            if code.co_name == "<module>" and self.copies.is_out_of_date(code.co_filename):
                original = self.copies.counterpart(code.co_filename)
                self._events.emit("stale_copy", path=original, advice=STALE_COPY_ADVICE)
            return LIBRARY
        function, role = self._lookup(path, code)
        if code.co_name == "<module>" and path not in self._loaded and self._is_import(path, code):
            self._loaded.add(path)
            role = LOAD
        return self._number(function) << 2 | role

    def is_of_interest(self, code: CodeType) -> bool:
        """Whether `classify` has anything to record or to report of it."""
        name = code.co_filename
        is_stray = self._origin and self._origin.source(name)
        return bool(self.tree.source(name) or is_stray or self.copies.is_out_of_date(name))

    def is_empty(self) -> bool:
        return not self._functions

    def number_of(self, code: CodeType) -> int | None:
        path = self.tree.source(code.co_filename)
        return None if path is None else self._number(self._lookup(path, code)[0])

    def number_of_module(self, filename: str) -> int | None:
        """For a file that does not compile, and so has no code of its own."""
        return self.number_of(compile("", filename, "exec"))

    def span_of(self, code: CodeType | None) -> tuple[str, int, int] | None:
        path = code and self.tree.source(code.co_filename)
        return (path, code.co_firstlineno, last_line(code)) if code and path else None

    def place_of(self, code: CodeType) -> tuple[str, str, int] | None:
        """The file, name and first line. A lambda or a comprehension has a name of its own."""
        path = self.tree.source(code.co_filename)
        if path is None:
            return None
        function, role = self._lookup(path, code)
        name = f"{function.name}.{code.co_name}" if role == INLINE else function.name
        return path, name, code.co_firstlineno

    def _is_import(self, path: str, code: CodeType) -> bool:
        """A script's body is no import: it is the very thing that a test runs."""
        frame = sys._getframe()
        while frame.f_code is not code and frame.f_back:
            frame = frame.f_back
        module = frame.f_globals.get("__name__")
        for tail in (f"/{module}.py", f"/{module}/__init__.py"):
            if ("/" + path).endswith(tail):
                self._events.emit("python", module=module, directory=("/" + path)[1 : -len(tail)])
        return module != "__main__"

    def _lookup(self, path: str, code: CodeType) -> tuple[Function, int]:
        key = (path, code.co_firstlineno, code.co_name)
        if key not in self._functions:
            name = getattr(code, "co_qualname", code.co_name).replace("<locals>.", "")
            self._learn(code, Function(path, name, code))
        return self._functions[key]

    def _learn(self, outermost: CodeType, function: Function) -> None:
        """Names everything nested in a code object. Before 3.11 it does not know its own class."""
        path = function.path
        pending = [(outermost, function, PLAIN)]
        while pending:
            code, outer, role = pending.pop()
            self._functions.setdefault((path, code.co_firstlineno, code.co_name), (outer, role))
            prefix = "" if outer.name == "<module>" else outer.name + "."
            for inner in nested(code):
                # A lambda in a table runs long after the class or module that holds the table.
                stands_alone = inner.co_name == "<lambda>" and outer.is_initializer
                if inner.co_name.startswith(("<", "__annotate__")) and not stands_alone:
                    pending.append((inner, outer, INLINE))
                else:
                    pending.append((inner, Function(path, prefix + inner.co_name, inner), PLAIN))

    def _number(self, function: Function) -> int:
        if function.number is None:
            number = next(self._numbers)
            self._events.emit(
                "function",
                number=number,
                name=function.name,
                span=(function.path, function.first, function.last),
                is_initializer=function.is_initializer,
            )
            function.number = number
        return function.number


def nested(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if type(constant) is type(code)]


def last_line(code: CodeType) -> int:
    last = line = code.co_firstlineno
    # Not by the version, which a test may have mocked.
    if hasattr(code, "co_lines"):
        last = max((entry[2] or last for entry in code.co_lines()), default=last)
    else:
        for step in code.co_lnotab[1::2]:
            line += step if step < 128 else step - 256
            last = max(last, line)
    return max([last, code.co_firstlineno, *map(last_line, nested(code)[-1:])])
