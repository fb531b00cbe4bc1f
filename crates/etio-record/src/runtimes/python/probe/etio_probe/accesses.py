"""The variables that each line of a function reads and writes, by its bytecode."""

from __future__ import annotations

import dis

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

    # A variable, and the attributes that lead on from it.
    Path = tuple[str, ...]

LOADS = ("LOAD_FAST", "LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_NAME", "LOAD_GLOBAL")
STORES = ("STORE_FAST", "STORE_DEREF", "STORE_NAME", "STORE_GLOBAL")
# These may stand between a variable and its attribute.
TRANSPARENT = ("COPY", "DUP_TOP", "EXTENDED_ARG")
# After any of these, an object that the line has read may hold something else.
MUTATORS = ("CALL", "STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE", "DELETE_", "INPLACE_", "BINARY_OP")


class Accesses:
    def __init__(self) -> None:
        self.reads: dict[Path, None] = {}
        self.writes: dict[Path, None] = {}
        self.may_mutate = False


def accesses_by_line(code: CodeType) -> dict[int, Accesses]:
    by_line: dict[int, Accesses] = {}
    starts = dict(dis.findlinestarts(code))
    line, path = Accesses(), ()  # type: tuple[Accesses, Path]
    for instruction in dis.get_instructions(code):
        name, argument = instruction.opname, instruction.argval
        if starts.get(instruction.offset):
            line = by_line.setdefault(starts[instruction.offset], Accesses())
        line.may_mutate |= name.startswith(MUTATORS)
        if name in TRANSPARENT:
            continue
        if path and name in ("LOAD_ATTR", "LOAD_METHOD"):
            path += (argument,)
            continue
        if path and name == "STORE_ATTR":
            line.writes[(*path, argument)] = None
        elif path:
            line.reads[path] = None
        path = ()
        # It only puts a variable aside, for the time of a comprehension.
        if name == "LOAD_FAST_AND_CLEAR" or not name.startswith(LOADS + STORES):
            continue
        # From 3.13, one instruction may load or store two variables.
        variables = argument if type(argument) is tuple else (argument,)
        kinds = [word for word in name.split("_") if word in ("LOAD", "STORE")]
        for kind, variable in zip(kinds, variables):
            if path:
                line.reads[path] = None
            # The others are the compiler's or pytest's own.
            path = (variable,) if variable.isidentifier() else ()
            if path and kind == "STORE":
                line.writes[path] = None
                path = ()
    return by_line
