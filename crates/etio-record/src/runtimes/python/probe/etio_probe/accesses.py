"""Finds the variables that each line of a function reads and writes, from its bytecode."""

from __future__ import annotations

import dis

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

    # A variable followed by attribute names, such as ("self", "cart", "total").
    Path = tuple[str, ...]

LOADS = ("LOAD_FAST", "LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_NAME", "LOAD_GLOBAL")
STORES = ("STORE_FAST", "STORE_DEREF", "STORE_NAME", "STORE_GLOBAL")
# These instructions may come between the load of a variable and the load of its attribute.
TRANSPARENT = ("COPY", "DUP_TOP", "EXTENDED_ARG")
# These instructions may modify an object that the line has read.
MODIFYING = (
    "CALL",
    "STORE_ATTR",
    "STORE_SUBSCR",
    "STORE_SLICE",
    "DELETE_",
    "INPLACE_",
    "BINARY_OP",
)


class Accesses:
    """What one line reads and writes. The dictionaries serve as ordered sets."""

    def __init__(self) -> None:
        self.reads: dict[Path, None] = {}
        self.writes: dict[Path, None] = {}
        self.may_modify = False


def accesses_by_line(code: CodeType) -> dict[int, Accesses]:
    by_line: dict[int, Accesses] = {}
    starts = dict(dis.findlinestarts(code))
    line = Accesses()
    path: Path = ()
    for instruction in dis.get_instructions(code):
        name = instruction.opname
        argument = instruction.argval
        if starts.get(instruction.offset):
            line = by_line.setdefault(starts[instruction.offset], Accesses())
        line.may_modify |= name.startswith(MODIFYING)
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
        # LOAD_FAST_AND_CLEAR is not a read: it only saves a variable during a comprehension.
        if name == "LOAD_FAST_AND_CLEAR" or not name.startswith(LOADS + STORES):
            continue
        # From 3.13, one instruction may load or store two variables.
        variables = argument if type(argument) is tuple else (argument,)
        kinds = [part for part in name.split("_") if part in ("LOAD", "STORE")]
        for kind, variable in zip(kinds, variables):
            if path:
                line.reads[path] = None
            # Names that are not identifiers are temporaries of the compiler or of pytest.
            path = (variable,) if variable.isidentifier() else ()
            if path and kind == "STORE":
                line.writes[path] = None
                path = ()
    return by_line
