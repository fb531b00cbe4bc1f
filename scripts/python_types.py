"""Writes `_options.py` and `_results.py` from the flags and the schemas of the installed etio.

Usage: python scripts/python_types.py python/etio
"""

from __future__ import annotations

import json
import keyword
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from etio import _args, _native

COMMANDS = ["why", "locate", "isolate", "origin", "diff", "changes", "callgraph", "subgraphs"]
# These flags are explicit parameters of their functions, so they are left out of `**options`.
PARAMETERS = {"origin": {"fixes"}, "changes": {"frequencies", "discover"}, "subgraphs": {"support"}}
# These commands return one document. Those in STREAMED_TYPES yield items of the listed types.
DOCUMENTS = ["why", "locate", "isolate", "diff", "callgraph"]
STREAMED_TYPES = {
    "origin": ["Origin"],
    "changes": ["Instance", "Frequency", "Recurring"],
    "subgraphs": ["Subgraph"],
}
BY_VALUE_NAME = {
    "0-3": "int",
    "BOOL": "bool",
    "DATE": "str | date",
    "DAYS": "int",
    "DIR": "Path",
    "FILE": "Path",
    "N": "int",
    "PATH": "Path",
    "REV|RUNS": "Path",
    "RUNS": "Path",
    "SHARE": "float",
    "TIME": "str | float | timedelta",
}
SCALARS = {"boolean": "bool", "integer": "int", "null": "None", "number": "float", "string": "str"}
HEADER = '''"""{}. scripts/python_types.py writes this file."""

from __future__ import annotations

'''


def options() -> str:
    text = HEADER.format("The keywords of each function")
    text += "from collections.abc import Iterable\nfrom datetime import date, timedelta\n"
    text += "from typing import Literal, TypedDict\n\nfrom ._args import Path\n"
    for command in COMMANDS:
        text += f"\n\nclass {command.title()}(TypedDict, total=False):\n"
        for name, flag in sorted(_args.flags_of(command).items()):
            if name not in PARAMETERS.get(command, ()):
                text += f"    {name}: {type_of_flag(flag)}\n"
    return text


def type_of_flag(flag: Mapping[str, Any]) -> str:
    if flag["max_values"] == 0 or flag["value_name"] == "BOOL":
        return "bool"
    if flag["min_values"] > 1:
        return "tuple[str, str] | None"
    if flag["name"] == "pattern":
        value = "Path"
    elif flag["choices"]:
        value = literal(flag["choices"])
    else:
        value = BY_VALUE_NAME.get(flag["value_name"], "str")
    alternatives = [value]
    if flag["repeats"]:
        alternatives.append(f"Iterable[{value}]")
    if flag["min_values"] == 0:
        alternatives.append("bool")
    return " | ".join([*alternatives, "None"])


def literal(values: list[Any]) -> str:
    return f"Literal[{', '.join(map(json.dumps, values))}]"


class ResultTypes:
    """Collects a TypedDict for each object in the schemas. Equal objects of one name share it."""

    def __init__(self) -> None:
        self.classes: dict[str, dict[str, str]] = {}

    def read(self, kind: str) -> Any:
        schema = json.loads(_native.schema(kind))
        self.kind = kind
        self.definitions = schema.get("$defs", {})
        return schema

    def type_of(self, schema: Any, name: str = "") -> str:
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            return self.type_of(self.definitions[name], name)
        if choices := constants(schema):
            return literal(choices)
        if alternatives := schema.get("anyOf") or schema.get("oneOf"):
            return " | ".join(self.type_of(it, name) for it in alternatives)
        if isinstance(schema["type"], list):
            return " | ".join(self.type_of({**schema, "type": it}) for it in schema["type"])
        if schema["type"] == "array":
            return f"list[{self.type_of(schema.get('items') or schema['prefixItems'][0])}]"
        if schema["type"] != "object":
            return SCALARS[schema["type"]]
        if "properties" in schema:
            return self.class_of(schema, name)
        return f"dict[str, {self.type_of(schema['additionalProperties'])}]"

    def class_of(self, schema: Any, name: str) -> str:
        required = schema.get("required", [])
        fields = {key: self.type_of(schema["properties"][key], key.title()) for key in required}
        for key, value in schema["properties"].items():
            fields.setdefault(key, f"NotRequired[{self.type_of(value, key.title())}]")
        for candidate in (name, self.kind.title() + name):
            if self.classes.setdefault(candidate, fields) == fields:
                return candidate
        raise ValueError(f"two types of {self.kind} are named {name}")

    def text(self) -> str:
        text = HEADER.format("The JSON of each result")
        text += "from typing import TYPE_CHECKING, Literal, TypedDict\n\n"
        text += "if TYPE_CHECKING:\n    from typing_extensions import NotRequired\n"
        for name, fields in self.classes.items():
            if all(re.fullmatch(r"\w+", key) and not keyword.iskeyword(key) for key in fields):
                text += f"\n\nclass {name}(TypedDict):\n"
                text += "".join(f"    {key}: {value}\n" for key, value in fields.items())
            else:
                pairs = ", ".join(
                    f"{key!r}: {value}" if "NotRequired" not in value else f"{key!r}: {value!r}"
                    for key, value in fields.items()
                )
                text += f"\n\n{name} = TypedDict({name!r}, {{{pairs}}})\n"
        return text


def constants(schema: Any) -> list[Any]:
    """The values of an enum, or an empty list if the schema is not an enum."""
    if "oneOf" in schema:
        each = [constants(alternative) for alternative in schema["oneOf"]]
        return sum(each, []) if all(each) else []
    return [schema["const"]] if "const" in schema else list(schema.get("enum", []))


def results() -> str:
    types = ResultTypes()
    for kind, names in STREAMED_TYPES.items():
        types.read(kind)
        for name in names:
            types.type_of({"$ref": name})
    for kind in ("commit", "revision"):
        types.type_of(types.read(kind), kind.title())
    for kind in DOCUMENTS:
        types.type_of(types.read(kind), kind.title() + "Result")
    return types.text()


def main(directory: Path) -> None:
    for name, text in (("_options.py", options()), ("_results.py", results())):
        ruff = [sys.executable, "-m", "ruff", "format", "--no-cache", "--line-length=100", "-"]
        (directory / name).write_bytes(subprocess.check_output(ruff, input=text.encode()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
