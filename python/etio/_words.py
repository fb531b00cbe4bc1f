"""From Python's arguments to the words of a command line. No shell ever sees them."""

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

# They choose how a result is shown or stored, which is the caller's affair here.
_FOR_TERMINALS = {"color", "format", "help", "list", "output", "quiet", "resume", "verbose"}


@functools.cache
def flags_of(verb: str) -> dict[str, dict[str, Any]]:
    """By keyword: `--max-files` is `max_files`, and `--pass` is `pass_`."""
    flags = {}
    for flag in json.loads(_native.flags(verb)):
        name = flag["name"].replace("-", "_")
        if name not in _FOR_TERMINALS:
            flags[name + "_" * keyword.iskeyword(name)] = flag
    return flags


def start(verb: str, form: str, directory: Path | None, options: Mapping[str, object]) -> list[str]:
    words = [verb, f"--format={form}"]
    if directory is not None:
        words += ["-C", path(directory)]
    flags = flags_of(verb)
    for name, value in options.items():
        if name not in flags:
            nearest = difflib.get_close_matches(name, flags, n=1, cutoff=0.75)
            hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
            raise TypeError(f"{verb}() got an unexpected keyword argument {name!r}{hint}")
        words += _given(name, flags[name], value)
    return words


def _given(name: str, flag: Mapping[str, Any], value: object) -> list[str]:
    word = "--" + flag["name"]
    if value is None or (value is False and flag["value"] != "BOOL"):
        return []
    if flag["most"] == 0 and value not in (True, False):
        raise TypeError(f"{name} is True or False, not {value!r}")
    if flag["most"] == 0 or (value is True and flag["least"] == 0):
        return [word] if value else []
    if flag["value"] == "DATE" and isinstance(value, datetime.timedelta):
        value = datetime.datetime.now(datetime.timezone.utc) - value
    values = flattened([value])
    if not values and name == "pattern":
        raise UsageError("pattern is empty; leave it out for all the built-in ones")
    if flag["least"] > 1:
        return [word, *map(operand, values)]
    if len(values) != 1 and not flag["repeats"]:
        raise TypeError(f"{name} takes one value, not {value!r}")
    return [f"{word}={_text(item)}" for item in values]


def flattened(values: Iterable[object]) -> list[Any]:
    """Each is one item, or a collection of them."""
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
    """A revision or a name, which must not pass for a flag."""
    if isinstance(value, os.PathLike):
        return path(value)
    if _text(value).startswith("-"):
        raise UsageError(f"{value!r} begins with '-'; options are keywords here")
    return _text(value)


def path(value: Path) -> str:
    text = os.fsdecode(value)
    return "./" + text if text.startswith("-") else text


def command(value: Command | None) -> list[str]:
    """A test command. A string is split like shell words."""
    if value is None:
        return []
    return [
        "--",
        *(shlex.split(value) if isinstance(value, str) else map(_text, flattened([value]))),
    ]
