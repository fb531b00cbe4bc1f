"""Records the calls, lines and values of one test's thread in order, for `steps.rs` to read."""

from __future__ import annotations

import sys
from opcode import opname
from types import BuiltinFunctionType, FunctionType, ModuleType

from .accesses import Accesses, accesses_by_line
from .catalog import CO_OPTIMIZED, Catalog
from .events import EventWriter, RawJson
from .values import MISSING, ValueTable, class_member

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any, Iterable

    from .accesses import Path

CALL, LINE, READ, WRITE, RETURN, RAISE, UNWIND = range(7)
# The limit on values copied, which takes a few seconds to reach.
MAX_WORK = 8_000_000
CO_VARARGS, CO_VARKEYWORDS = 4, 8
RECEIVERS = ("self", "cls")
NO_ACCESSES = Accesses()


class Function:
    def __init__(self, number: int, code: CodeType) -> None:
        self.number = number
        self.lines = accesses_by_line(code)
        count = code.co_argcount + code.co_kwonlyargcount
        count += bool(code.co_flags & CO_VARARGS) + bool(code.co_flags & CO_VARKEYWORDS)
        names = code.co_varnames[:count]
        self.parameters = [(it,) for it in names if it.isidentifier() and it not in RECEIVERS]


class Frame:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.line = NO_ACCESSES
        # The paths that the current line has read, each with the id of its value at that time.
        self.read: list[tuple[Path, int]] = []
        self.is_raising = False


class Stepper:
    def __init__(self, catalog: Catalog, max_steps: int) -> None:
        self._catalog = catalog
        self._max_steps = max_steps
        self._values = ValueTable()
        self._steps: list[tuple[int, int, int]] = []
        self._names: dict[Path, int] = {}
        self._locations: list[tuple[str, str, int]] = []
        # Keyed by `id`. Keeping a reference to the code prevents its id from being reused.
        self._functions: dict[int, tuple[Function | None, CodeType]] = {}
        self._frames: list[Frame] = []
        self._is_stopped = False
        self._previous_trace = sys.gettrace()

    def start(self) -> None:
        sys.settrace(self._on_call)

    def finish(self, events: EventWriter) -> None:
        is_complete = not self._is_stopped and sys.gettrace() == self._on_call
        self._is_stopped = True
        sys.settrace(self._previous_trace)
        values = [
            (form, text, list(zip(labels, items)), rest)
            for form, text, labels, items, rest in self._values.entries
        ]
        events.emit(
            "stepped",
            functions=self._locations,
            names=[".".join(path) for path in self._names],
            values=values,
            steps=RawJson(str(self._steps).replace("(", "[").replace(")", "]")),
            is_whole=is_complete,
        )

    def _on_call(self, frame: FrameType, _event: str, _argument: object) -> Any:
        code = frame.f_code
        known = self._functions.get(id(code))
        if self._is_stopped or (known and known[0] is None):
            return None
        try:
            function = known[0] if known else self._register(code)
            if function is None:
                return None
            self._frames.append(Frame(function))
            self._steps.append((CALL, function.number, 0))
            # A resumed generator was not just passed its arguments, so they count as reads.
            is_new = frame.f_lineno == code.co_firstlineno
            self._record(WRITE if is_new else READ, function.parameters, frame)
        except Exception:
            # The stack may be almost full, for example. Stop recording and leave the test alone.
            self._is_stopped = True
        return self._on_event

    def _register(self, code: CodeType) -> Function | None:
        location = self._catalog.location_of(code)
        function = Function(len(self._locations), code) if location else None
        if location:
            self._locations.append(location)
        self._functions[id(code)] = (function, code)
        return function

    def _on_event(self, frame: FrameType, event: str, argument: Any) -> Any:
        if self._is_stopped:
            return None
        try:
            state = self._frames[-1]
            if event == "line":
                self._end_line(state, frame)
                self._begin_line(state, frame)
            elif event == "exception":
                self._raise(state, argument)
            elif event == "return":
                self._end_line(state, frame)
                self._return(state, frame, argument)
        except Exception:
            self._is_stopped = True
        return self._on_event

    def _begin_line(self, state: Frame, frame: FrameType) -> None:
        number = frame.f_lineno or 0
        self._steps.append((LINE, number, 0))
        self._is_stopped = len(self._steps) > self._max_steps or self._values.work > MAX_WORK
        state.line = state.function.lines.get(number, NO_ACCESSES)
        state.is_raising = False
        variables = frame.f_locals
        for full_path in state.line.reads:
            path, value = self._resolve(full_path, variables, frame)
            if value is not MISSING:
                snapshot = self._values.snapshot(value)
                self._steps.append((READ, self._name_id(path), snapshot))
                state.read.append((path, snapshot))

    def _end_line(self, state: Frame, frame: FrameType) -> None:
        if state.line.may_modify:
            variables = frame.f_locals
            for path, before in state.read:
                value = self._resolve(path, variables, frame)[1]
                after = before if value is MISSING else self._values.snapshot(value)
                if after != before and path not in state.line.writes:
                    self._steps.append((WRITE, self._name_id(path), after))
        if state.line.writes and not state.is_raising:
            self._record(WRITE, state.line.writes, frame)
        state.read = []

    def _record(self, kind: int, paths: Iterable[Path], frame: FrameType) -> None:
        variables = frame.f_locals
        for full_path in paths:
            path, value = self._resolve(full_path, variables, frame)
            if value is not MISSING and len(path) == len(full_path):
                self._steps.append((kind, self._name_id(path), self._values.snapshot(value)))

    def _raise(self, state: Frame, error: Any) -> None:
        kind, value, _traceback = error
        # These exceptions only signal the normal end of a generator to a loop or an `await`.
        if kind is StopIteration or kind is StopAsyncIteration:
            return
        state.is_raising = True
        self._steps.append((RAISE, self._values.snapshot(value), 0))

    def _return(self, state: Frame, frame: FrameType, value: object) -> None:
        self._frames.pop()
        instruction = opname[frame.f_code.co_code[frame.f_lasti]]
        # In a suspended generator, `f_lasti` may point next to the `yield` instruction.
        is_normal = instruction.startswith(("RETURN", "YIELD", "RESUME", "LOAD_CONST"))
        if value is None and (state.is_raising or not is_normal):
            self._steps.append((UNWIND, 0, 0))
        else:
            self._steps.append((RETURN, self._values.snapshot(value), 0))

    def _name_id(self, path: Path) -> int:
        return self._names.setdefault(path, len(self._names))

    def _resolve(self, path: Path, variables: Any, frame: FrameType) -> tuple[Path, object]:
        """Follows the path as far as it leads through stored attributes, without running
        properties. Returns that prefix and its value."""
        # A class body may keep its variables in a custom mapping, which would run project code.
        is_plain = type(variables) is dict or frame.f_code.co_flags & CO_OPTIMIZED
        value = variables.get(path[0], MISSING) if is_plain else MISSING
        is_global = value is MISSING or variables is frame.f_globals
        if value is MISSING:
            value = dict.get(frame.f_globals, path[0], MISSING)
        length = 1
        while length < len(path) and value is not MISSING:
            inner = self._attribute(value, path[length])
            if inner is MISSING:
                break
            value = inner
            length += 1
        kind = type(value)
        if is_global and issubclass(kind, (type, FunctionType, BuiltinFunctionType, ModuleType)):
            return path, MISSING
        # For `self.method()`, skip `self`: the method records the attributes that it reads.
        is_receiver = length == 1 < len(path) and path[0] in RECEIVERS
        if is_receiver and not issubclass(kind, (list, dict, set, str, tuple, int, float)):
            return path, MISSING
        return path[:length], value

    def _attribute(self, owner: Any, name: str) -> object:
        kind = type(owner)
        is_class = issubclass(kind, type)
        value = MISSING if is_class else self._values.layout(kind).stored(owner, name)
        if value is not MISSING:
            return value
        value = class_member(owner if is_class else kind, name)
        is_descriptor = class_member(type(value), "__get__") is not MISSING
        return MISSING if is_descriptor else value
