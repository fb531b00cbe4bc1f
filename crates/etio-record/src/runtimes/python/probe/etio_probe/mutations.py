"""Generates the mutations of one line, and applies them to the running code in memory."""

from __future__ import annotations

import ast
import copy
import gc
from types import CodeType, FunctionType
from typing import Any, Iterator, NamedTuple

from .catalog import nested_code

SKIPPABLE = (ast.Expr, ast.Assign, ast.AugAssign, ast.Raise, ast.Return, ast.Break, ast.Continue)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
MAX_QUOTE_LENGTH = 40


class Mutation(NamedTuple):
    description: str
    old: ast.AST
    new: ast.AST


class SourceFile:
    """One parsed file of the project, with its function objects that exist in this process."""

    def __init__(self, filename: str, functions: list[FunctionType]) -> None:
        with open(filename, "rb") as file:
            data = file.read()
        self._lines = data.splitlines()
        self._tree = ast.parse(data, filename)
        self._functions = functions

    def mutations(self, line: int) -> list[Mutation]:
        """The mutations of the code that begins on this line. Code outside functions has none,
        because it does not run again."""
        function = self._enclosing_scopes(line)[-1]
        nodes = ast.walk(function) if isinstance(function, FUNCTIONS) else ()
        found = (mutation for node in nodes for mutation in self._mutations_of(node))
        unique = {(id(mutation.old), mutation.description): mutation for mutation in found}
        return [
            mutation for mutation in unique.values() if getattr(mutation.old, "lineno", 0) == line
        ]

    def apply(self, mutation: Mutation, line: int) -> bool:
        """Replaces the code of each live function that contains the mutation. Returns whether there
        was such a function."""
        scopes = self._enclosing_scopes(line)
        # Compiling just this function is fast. The classes around it are kept so that private names
        # are mangled in the same way.
        pruned = Replacer(mutation).visit(scopes[-1])
        for outer in reversed(scopes[1:-1]):
            wrapper: Any = copy.copy(outer)
            wrapper.body = [pruned]
            pruned = wrapper
        futures = [s for s in self._tree.body if getattr(s, "module", None) == "__future__"]
        module = ast.fix_missing_locations(ast.Module([*futures, pruned], []))
        filename = self._functions[0].__code__.co_filename
        compiled = compile(module, filename, "exec", dont_inherit=True)
        codes = {key_of(code): code for code in all_code_in(compiled)}
        live = [function for function in self._functions if key_of(function.__code__) in codes]
        for function in live:
            function.__code__ = codes[key_of(function.__code__)]
        return bool(live)

    def _enclosing_scopes(self, line: int) -> list[ast.AST]:
        """The module, the classes around the line, and the outermost function if there is one."""
        scopes: list[ast.AST] = [self._tree]
        pending = list(ast.iter_child_nodes(self._tree))
        while pending and not isinstance(scopes[-1], FUNCTIONS):
            node: Any = pending.pop()
            if getattr(node, "lineno", 0) <= line <= (getattr(node, "end_lineno", 0) or 0):
                if isinstance(node, (ast.ClassDef, *FUNCTIONS)):
                    scopes.append(node)
                pending = list(ast.iter_child_nodes(node))
        return scopes

    def _mutations_of(self, node: ast.AST) -> Iterator[Mutation]:
        for condition in conditions_in(node):
            for value in (False,) if isinstance(node, ast.While) else (True, False):
                text = f"taking `{self._quote(condition)}` for {str(value).lower()}"
                yield Mutation(text, condition, ast.Constant(value))
        is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if isinstance(node, SKIPPABLE) and not is_constant:
            yield Mutation(f"skipping `{self._quote(node)}`", node, ast.Pass())
        if isinstance(node, ast.Expr):
            return
        for call in ast.iter_child_nodes(node):
            if isinstance(call, ast.Call):
                receiver = [call.func.value] if isinstance(call.func, ast.Attribute) else []
                for kept in [*receiver, *call.args[:1]]:
                    text = f"using `{self._quote(kept)}` without the call around it"
                    yield Mutation(text, call, kept)

    def _quote(self, node: Any) -> str:
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        text: str = self._lines[node.lineno - 1][node.col_offset : end].decode(errors="replace")
        fits = end is not None and len(text) <= MAX_QUOTE_LENGTH
        return text if fits else text[:MAX_QUOTE_LENGTH] + "..."


class Replacer(ast.NodeTransformer):
    def __init__(self, mutation: Mutation) -> None:
        self._mutation = mutation

    def visit(self, node: ast.AST) -> Any:
        if node is self._mutation.old:
            return ast.copy_location(self._mutation.new, node)
        return self.generic_visit(node)


def conditions_in(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, (ast.If, ast.IfExp, ast.While, ast.Assert)):
        return [node.test]
    if isinstance(node, ast.comprehension):
        return node.ifs
    return node.values if isinstance(node, ast.BoolOp) else []


def key_of(code: CodeType) -> tuple[int, str, tuple[str, ...]]:
    """Matches old code with new. A function only accepts code with the same free variables."""
    return code.co_firstlineno, code.co_name, code.co_freevars


def all_code_in(code: CodeType) -> list[CodeType]:
    found = [code]
    for outer in found:
        found += nested_code(outer)
    return found


def functions_by_file() -> dict[str, list[FunctionType]]:
    found: dict[str, list[FunctionType]] = {}
    for candidate in gc.get_objects():
        if type(candidate) is FunctionType:
            found.setdefault(candidate.__code__.co_filename, []).append(candidate)
    return found
