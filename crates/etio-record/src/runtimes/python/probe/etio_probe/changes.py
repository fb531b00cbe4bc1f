"""The small changes that can be made to one line of the running code."""

from __future__ import annotations

import ast
import copy
import gc
from types import CodeType, FunctionType
from typing import Any, Iterator, NamedTuple

from .catalog import nested

SKIPPABLE = (ast.Expr, ast.Assign, ast.AugAssign, ast.Raise, ast.Return, ast.Break, ast.Continue)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
MAX_QUOTE_LENGTH = 40


class Change(NamedTuple):
    description: str
    old: ast.AST
    new: ast.AST


class Source:
    """One file of the project, with its functions that are alive."""

    def __init__(self, filename: str, functions: list[FunctionType]) -> None:
        with open(filename, "rb") as file:
            data = file.read()
        self._lines = data.splitlines()
        self._tree = ast.parse(data, filename)
        self._functions = functions

    def changes(self, line: int) -> list[Change]:
        """A change belongs to the line where its code begins. Only functions run again."""
        function = self._path_to(line)[-1]
        nodes = ast.walk(function) if isinstance(function, FUNCTIONS) else ()
        found = (change for node in nodes for change in self._changes_of(node))
        unique = {(id(change.old), change.description): change for change in found}
        return [change for change in unique.values() if getattr(change.old, "lineno", 0) == line]

    def apply(self, change: Change, line: int) -> bool:
        """Gives each function around the change new code. Tells whether any was alive."""
        path = self._path_to(line)
        # Compiling only the one function, within its classes, is quick and keeps private names.
        pruned = Replacer(change).visit(path[-1])
        for outer in reversed(path[1:-1]):
            shell: Any = copy.copy(outer)
            shell.body, pruned = [pruned], shell
        futures = [s for s in self._tree.body if getattr(s, "module", None) == "__future__"]
        module = ast.fix_missing_locations(ast.Module([*futures, pruned], []))
        filename = self._functions[0].__code__.co_filename
        compiled = compile(module, filename, "exec", dont_inherit=True)
        codes = {key_of(code): code for code in all_within(compiled)}
        alive = [function for function in self._functions if key_of(function.__code__) in codes]
        for function in alive:
            function.__code__ = codes[key_of(function.__code__)]
        return bool(alive)

    def _path_to(self, line: int) -> list[ast.AST]:
        """The module, the classes around the line, and the outermost function if there is one."""
        path: list[ast.AST] = [self._tree]
        pending = list(ast.iter_child_nodes(self._tree))
        while pending and not isinstance(path[-1], FUNCTIONS):
            node: Any = pending.pop()
            if getattr(node, "lineno", 0) <= line <= (getattr(node, "end_lineno", 0) or 0):
                path += [node] if isinstance(node, (ast.ClassDef, *FUNCTIONS)) else []
                pending = list(ast.iter_child_nodes(node))
        return path

    def _changes_of(self, node: ast.AST) -> Iterator[Change]:
        for condition in conditions_in(node):
            for value in (False,) if isinstance(node, ast.While) else (True, False):
                text = f"taking `{self._quote(condition)}` for {str(value).lower()}"
                yield Change(text, condition, ast.Constant(value))
        is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if isinstance(node, SKIPPABLE) and not is_text:
            yield Change(f"skipping `{self._quote(node)}`", node, ast.Pass())
        for call in ast.iter_child_nodes(node) if not isinstance(node, ast.Expr) else ():
            if isinstance(call, ast.Call):
                receiver = [call.func.value] if isinstance(call.func, ast.Attribute) else []
                for kept in [*receiver, *call.args[:1]]:
                    text = f"using `{self._quote(kept)}` without the call around it"
                    yield Change(text, call, kept)

    def _quote(self, node: Any) -> str:
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        text: str = self._lines[node.lineno - 1][node.col_offset : end].decode(errors="replace")
        is_whole = end is not None and len(text) <= MAX_QUOTE_LENGTH
        return text if is_whole else text[:MAX_QUOTE_LENGTH] + "..."


class Replacer(ast.NodeTransformer):
    def __init__(self, change: Change) -> None:
        self._change = change

    def visit(self, node: ast.AST) -> Any:
        if node is self._change.old:
            return ast.copy_location(self._change.new, node)
        return self.generic_visit(node)


def conditions_in(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, (ast.If, ast.IfExp, ast.While, ast.Assert)):
        return [node.test]
    if isinstance(node, ast.comprehension):
        return node.ifs
    return node.values if isinstance(node, ast.BoolOp) else []


def key_of(code: CodeType) -> tuple[int, str, tuple[str, ...]]:
    """New code must have the closure of the old."""
    return code.co_firstlineno, code.co_name, code.co_freevars


def all_within(code: CodeType) -> list[CodeType]:
    found = [code]
    for outer in found:
        found += nested(outer)
    return found


def functions_by_file() -> dict[str, list[FunctionType]]:
    found: dict[str, list[FunctionType]] = {}
    for thing in gc.get_objects():
        if type(thing) is FunctionType:
            found.setdefault(thing.__code__.co_filename, []).append(thing)
    return found
