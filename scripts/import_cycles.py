"""Fails if the files of a Rust crate import each other in a cycle.

Usage: import_cycles.py CRATE_DIRECTORY...

A re-export counts as an import of the file that defines the item. Test modules do not count.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

RustPath = tuple[str, ...]

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|\b[bc]?r(#*)".*?"\1|"(?:[^"\\]|\\.)*"|'(?:[^'\\\n]|\\.[^'\n]{0,8})'""", re.DOTALL
)
TEST_MODULE = re.compile(r"#\[cfg\(test\)\]\s*(?:pub\S* )?mod \w+(?:;| \{.*)", re.DOTALL)
USE = re.compile(r"\buse ([^;]*);")
INNERMOST_GROUP = re.compile(r"([\w:]*)\{([^{}]*)\}")


@dataclass
class Module:
    file: Path
    imports: dict[str, RustPath]
    """The path behind each name that a `use` brings in."""
    mentions: set[RustPath]
    """The paths in its code."""


def flatten(use_tree: str) -> list[str]:
    """Turns `a::{b, c::{d as e}}` into `a::b` and `a::c::d=e`."""
    text = re.sub(r"\s", "", use_tree.replace(" as ", "="))
    while "{" in text:
        text = INNERMOST_GROUP.sub(
            lambda group: ",".join(group[1] + item for item in group[2].split(",") if item), text
        )
    return text.split(",")


def read_modules(file: Path, name: RustPath = ()) -> Iterator[tuple[RustPath, Module]]:
    code = TEST_MODULE.sub("", COMMENT_OR_LITERAL.sub(" ", file.read_text()))
    mentions = re.findall(r"(?<![\w:.])\w+(?:::\w+)*", USE.sub("", code))
    module = Module(file, {}, {tuple(mention.split("::")) for mention in mentions})
    for item in (item for tree in USE.findall(code) for item in flatten(tree)):
        text, _, alias = item.partition("=")
        path = tuple(text.removesuffix("::self").split("::"))
        module.imports[alias or path[-1]] = path
        if path[-1] == "*":
            module.mentions.add(path)
    yield name, module

    directory = file.parent if file.stem in ("lib", "main", "mod") else file.with_suffix("")
    for child in re.findall(r"\bmod (\w+);", code):
        for candidate in (directory / f"{child}.rs", directory / child / "mod.rs"):
            if candidate.exists():
                yield from read_modules(candidate, (*name, child))


def defining_module(
    modules: dict[RustPath, Module], current: RustPath, path: RustPath
) -> RustPath | None:
    """`None` for an item of another crate, and for a name that is not an item."""
    for index, part in enumerate(path):
        imported = modules[current].imports.get(part)
        is_last = index == len(path) - 1
        if part in ("crate", "super", "self"):
            current = {"crate": (), "super": current[:-1], "self": current}[part]
        elif (*current, part) in modules and not (is_last and imported):
            current = (*current, part)
        elif imported and (imported[0] != part or (*current, part) in modules):
            return defining_module(modules, current, imported + path[index + 1 :])
        else:
            return current if index > 0 and not imported else None
    return None


def find_cycle(crate: Path) -> list[Path]:
    root = next(file for file in (crate / "src/lib.rs", crate / "src/main.rs") if file.exists())
    modules = dict(read_modules(root))
    graph = {}
    for name, module in modules.items():
        used = {defining_module(modules, name, path) for path in module.mentions}
        graph[module.file] = {modules[it].file for it in used if it is not None and it != name}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return list(reversed(error.args[1]))
    return []


if __name__ == "__main__":
    cycles = filter(None, (find_cycle(Path(crate)) for crate in sys.argv[1:]))
    problems = ["Import cycle: " + " -> ".join(map(str, cycle)) for cycle in cycles]
    sys.exit("\n".join(problems) or None)
