"""Converts the arguments of a Python function to command-line arguments. No shell is involved."""

from __future__ import annotations

import datetime
import difflib
import functools
import json
import keyword
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from . import _native
from ._call import UsageError

Path: TypeAlias = "str | os.PathLike[str]"
Command: TypeAlias = "str | Sequence[Path]"

# These flags choose how a result is shown or stored. In Python, the caller does that itself.
_TERMINAL_ONLY_FLAGS = {"color", "format", "help", "list", "output", "quiet", "resume", "verbose"}


@functools.cache
def flags_of(subcommand: str) -> dict[str, dict[str, Any]]:
    """The flags of a command by keyword: `--max-files` is `max_files`, and `--pass` is `pass_`."""
    flags = {}
    for flag in json.loads(_native.flags(subcommand)):
        name = flag["name"].replace("-", "_")
        if name not in _TERMINAL_ONLY_FLAGS:
            flags[name + "_" * keyword.iskeyword(name)] = flag
    return flags


def build(
    subcommand: str, output_format: str, directory: Path | None, options: Mapping[str, object]
) -> list[str]:
    """The subcommand and its flags. The caller appends the positional arguments."""
    args = [subcommand, f"--format={output_format}"]
    if directory is not None:
        args += ["-C", path(directory)]
    flags = flags_of(subcommand)
    for name, value in options.items():
        if name not in flags:
            nearest = difflib.get_close_matches(name, flags, n=1, cutoff=0.75)
            hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
            raise TypeError(f"{subcommand}() got an unexpected keyword argument {name!r}{hint}")
        args += _flag_args(name, flags[name], value)
    return args


def _flag_args(name: str, flag: Mapping[str, Any], value: object) -> list[str]:
    """The arguments for one keyword. `flag` is its description from `flags_of`."""
    option = "--" + flag["name"]
    is_switch = flag["max_values"] == 0
    if value is None or (value is False and flag["value_name"] != "BOOL"):
        return []
    if is_switch and value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    if is_switch or (value is True and flag["min_values"] == 0):
        return [option] if value else []
    if flag["value_name"] == "DATE" and isinstance(value, datetime.timedelta):
        value = datetime.datetime.now(datetime.timezone.utc) - value
    values = flattened([value])
    if not values and name == "pattern":
        raise UsageError("pattern is empty; leave it out to use all built-in patterns")
    if flag["min_values"] > 1:
        return [option, *map(operand, values)]
    if len(values) != 1 and not flag["repeats"]:
        raise TypeError(f"{name} takes one value, not {value!r}")
    return [f"{option}={_text(item)}" for item in values]


def flattened(values: Iterable[object]) -> list[Any]:
    """Flattens one level of nesting. A string or a path counts as a single item."""
    items: list[Any] = []
    for value in values:
        is_many = isinstance(value, Iterable) and not isinstance(value, (str, bytes, os.PathLike))
        items.extend(value if is_many else [value])  # type: ignore[arg-type]
    return items


def _text(value: object) -> str:
    if isinstance(value, (str, bytes, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return str(value.total_seconds())
    return str(value).lower() if isinstance(value, bool) else str(value)


def operand(value: object) -> str:
    """A positional argument, such as a revision. It must not be mistaken for a flag."""
    if isinstance(value, os.PathLike):
        return path(value)
    if _text(value).startswith("-"):
        raise UsageError(f"{value!r} begins with '-'; pass options as keyword arguments")
    return _text(value)


def path(value: Path) -> str:
    text = os.fsdecode(value)
    return "./" + text if text.startswith("-") else text


def test_command(value: Command | None) -> list[str]:
    """The arguments for a test command, starting with `--`. A string is split like shell words."""
    if value is None:
        return []
    if isinstance(value, str):
        return ["--", *shlex.split(value)]
    return ["--", *map(_text, flattened([value]))]
