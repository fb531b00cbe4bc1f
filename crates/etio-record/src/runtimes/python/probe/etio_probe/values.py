"""Takes snapshots of values, limited in depth and size, for `steps.rs` to read.

This module must never run the project's code. It reads objects only through the methods and
descriptors of built-in types, and never hashes or compares a class or gets an attribute from it.
"""

from __future__ import annotations

import re
from _io import BytesIO, StringIO
from binascii import crc32
from collections import deque
from itertools import islice
from types import (
    BuiltinFunctionType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Iterable

    Entry = tuple[str, str, tuple[str, ...], tuple[int, ...], str]
    Copier = Callable[[Any, int], int]

MAX_TEXT_LENGTH = 2000
# The prefix that marks the label of a dictionary key that is not a string.
NON_STRING_KEY = "\ue000"
# The maximum number of items kept of a container, indexed by the remaining depth.
MAX_ITEMS = (0, 8, 32)
MAX_FIELDS = 48
MAX_SET_ITEMS = 256
MAX_INTEGER_BITS = 4000
MAX_DEPTH = len(MAX_ITEMS) - 1

MISSING = object()
name_of = vars(type)["__name__"].__get__
bases_of = vars(type)["__mro__"].__get__
members_of = vars(type)["__dict__"].__get__
flags_of = vars(type)["__flags__"].__get__
IS_HEAP_TYPE = 1 << 9
IS_IMMUTABLE_TYPE = 1 << 8

# Standard types whose `repr` is implemented in C and uses only their own numeric fields.
PRINTABLE = frozenset(("Decimal", "complex", "date", "datetime", "range", "time", "timedelta"))


class Layout:
    """Describes where the instances of a class store their attributes: in slots or a `__dict__`."""

    def __init__(self, kind: type) -> None:
        self.kind = kind
        self.name: str = name_of(kind)
        self.slots: dict[str, Any] = {}
        self._dictionary: Any = None
        for base in bases_of(kind):
            for name, member in members_of(base).items():
                if name == "__dict__" and is_plain_dictionary(member, base):
                    self._dictionary = member
                elif type(member) is MemberDescriptorType and "__slots__" in members_of(base):
                    self.slots[name] = member

    def attributes(self, instance: object) -> dict[str, Any]:
        found = self._dictionary.__get__(instance) if self._dictionary else None
        return found if type(found) is dict else {}

    def stored(self, instance: object, name: str) -> object:
        slot = self.slots.get(name)
        if slot is None:
            return self.attributes(instance).get(name, MISSING)
        try:
            return slot.__get__(instance)
        except AttributeError:
            return MISSING

    def fields(self, instance: object) -> list[tuple[str, object]]:
        slots = [(name, self.stored(instance, name)) for name in self.slots]
        pairs = slots + list(islice(self.attributes(instance).items(), MAX_FIELDS))
        return [pair for pair in pairs if type(pair[0]) is str and pair[1] is not MISSING]


def is_plain_dictionary(member: Any, owner: type) -> bool:
    """Whether this `__dict__` descriptor is safe to call. That of a proxy class written in C may
    forward to the wrapped object, and so run project code."""
    if type(member) is MemberDescriptorType:
        return owner is ModuleType or owner is SimpleNamespace
    if type(member) is not GetSetDescriptorType:
        return False
    return owner is BaseException or "instance variables" in (member.__doc__ or "")


def class_member(kind: type, name: str) -> object:
    for base in bases_of(kind):
        members = members_of(base)
        if name in members:
            return members[name]
    return MISSING


def is_written_in_c(kind: type) -> bool:
    flags = flags_of(kind)
    return bool(flags & IS_IMMUTABLE_TYPE or not flags & IS_HEAP_TYPE)


class ValueTable:
    """Stores snapshots of values. Equal snapshots get the same id."""

    def __init__(self) -> None:
        self.entries: dict[Entry, int] = {}
        # Roughly how many values have been visited, so that the caller can limit the cost.
        self.work = 0
        # Keyed by the `id` of the class. The layout keeps the class alive.
        self._layouts: dict[int, Layout] = {}
        self._copiers: dict[int, Copier] = {}
        self._texts: dict[str, int] = {}
        self._integers: dict[int, int] = {}
        self._none = self._add("word", "None")

    def layout(self, kind: type) -> Layout:
        layout = self._layouts.get(id(kind))
        if layout is None:
            layout = self._layouts[id(kind)] = Layout(kind)
        return layout

    def snapshot(self, value: Any, depth: int = MAX_DEPTH) -> int:
        if value is None:
            return self._none
        kind = type(value)
        if kind is str:
            known = self._texts.get(value)
        else:
            known = self._integers.get(value) if kind is int else None
        if known is not None:
            return known
        copier = self._copiers.get(id(kind))
        if copier is None:
            copier = self._copiers[id(kind)] = self._copier_of(self.layout(kind))
        return copier(value, depth)

    def _add(
        self,
        form: str,
        text: str,
        labels: tuple[str, ...] = (),
        items: tuple[int, ...] = (),
        rest: str = "",
    ) -> int:
        self.work += 1 + len(items)
        return self.entries.setdefault((form, text, labels, items, rest), len(self.entries))

    def _copier_of(self, layout: Layout) -> Copier:
        kind = layout.kind
        name = layout.name
        if any(name_of(base) == "Enum" for base in bases_of(kind)):
            return lambda value, _: self._enum(value, layout)
        if name in PRINTABLE and is_written_in_c(kind):
            return self._printable
        simple: list[tuple[type, Copier]] = [
            (bool, lambda value, _: self._add("word", "True" if value else "False")),
            (int, self._integer),
            (float, lambda value, _: self._add("literal", float.__repr__(value))),
            (str, self._text),
            (bytes, lambda value, _: self._bytes(value)),
            (bytearray, lambda value, _: self._bytes(bytearray.copy(value))),
            (type, lambda value, _: self._add("word", name_of(value))),
            (FunctionType, lambda value, _: self._add("word", value.__code__.co_name)),
            (BuiltinFunctionType, self._built_in),
            (MethodType, lambda value, _: self.snapshot(value.__func__, 0)),
            (ModuleType, lambda *_: self._add("word", "module")),
            (re.Pattern, lambda value, _: self._wrapping("re.compile", value.pattern)),
            (re.Match, self._match),
            (StringIO, lambda value, _: self._buffer(value, StringIO)),
            (BytesIO, lambda value, _: self._buffer(value, BytesIO)),
            (BaseException, self._error),
        ]
        for base, copier in simple:
            if issubclass(kind, base):
                return copier
        for container in (list, tuple, deque, set, frozenset, dict):
            if issubclass(kind, container):
                return self._container_copier(layout, container)
        return lambda value, depth: self._object(value, layout, depth)

    def _integer(self, value: int, _: int) -> int:
        is_short = int.bit_length(value) < MAX_INTEGER_BITS
        number = self._add("literal", int.__repr__(value) if is_short else "a long integer")
        if type(value) is int:
            self._integers[value] = number
        return number

    def _text(self, value: str, _: int) -> int:
        text = str.__getitem__(value, slice(MAX_TEXT_LENGTH))
        rest = ""
        if str.__len__(value) > MAX_TEXT_LENGTH:
            rest = self._digest(str.encode(value, "utf-8", "replace"))
        number = self._add("text", text, rest=rest)
        if not rest:
            self._texts[text] = number
        return number

    def _bytes(self, value: Any) -> int:
        data = value if type(value) is bytearray else bytes.__getitem__(value, slice(None))
        rest = self._digest(data) if len(data) > MAX_TEXT_LENGTH else ""
        return self._add("bytes", data[:MAX_TEXT_LENGTH].decode("latin-1"), rest=rest)

    def _digest(self, data: Any) -> str:
        self.work += len(data) >> 8
        return f"{len(data)} {crc32(data)}"

    def _printable(self, value: Any, _: int) -> int:
        zone = type(getattr(value, "tzinfo", None))
        if not is_written_in_c(zone):
            value = value.replace(tzinfo=None)
        return self._add("literal", repr(value))

    def _built_in(self, value: Any, _: int) -> int:
        """A bound method of a regular expression is shown as that expression."""
        if type(value.__self__) is re.Pattern:
            return self.snapshot(value.__self__)
        return self._add("word", value.__name__)

    def _enum(self, value: object, layout: Layout) -> int:
        name = layout.stored(value, "_name_")
        if type(name) is str:
            return self._add("word", f"{layout.name}.{name}")
        return self._wrapping(layout.name, layout.stored(value, "_value_"))

    def _wrapping(self, name: str, content: object) -> int:
        return self._add("tuple", name, ("",), (self.snapshot(content, 0),))

    def _match(self, match: Any, _: int) -> int:
        items = (self.snapshot(match.group(), 0), self.snapshot(match.start()))
        return self._add("object", "Match", ("match", "start"), items)

    def _buffer(self, buffer: Any, base: Any) -> int:
        try:
            return self._wrapping(base.__name__, base.getvalue(buffer))
        except ValueError:
            return self._add("word", "a closed buffer")

    def _error(self, error: BaseException, depth: int) -> int:
        arguments = BaseException.__dict__["args"].__get__(error)[: MAX_ITEMS[1]]
        items = tuple([self.snapshot(it, max(depth - 1, 0)) for it in arguments if depth])
        return self._add("tuple", name_of(type(error)), ("",) * len(items), items)

    def _container_copier(self, layout: Layout, base: Any) -> Copier:
        name = "" if layout.kind is base else layout.name
        form = {tuple: "tuple", set: "set", frozenset: "set", dict: "map"}.get(base, "list")

        def copy(value: Any, depth: int) -> int:
            length = base.__len__(value)
            limit = MAX_ITEMS[depth]
            if form == "set":
                # The order of a set is arbitrary, so keep either all of its items or none.
                limit = MAX_SET_ITEMS if depth and length <= MAX_SET_ITEMS else 0
            if form == "map":
                pairs = list(islice(dict.items(value), limit))
                labels = tuple([self._label(key) for key, _ in pairs])
                kept: Iterable[object] = [item for _, item in pairs]
            else:
                kept = list(islice(base.__iter__(value), limit))
                labels = ("",) * min(length, limit)
            items = tuple([self.snapshot(item, depth - 1) for item in kept])
            return self._add(form, name, labels, items, str(length) if length > limit else "")

        return copy

    def _label(self, key: Any) -> str:
        kind = type(key)
        if issubclass(kind, str):
            return str.__getitem__(key, slice(MAX_TEXT_LENGTH))
        if key is None or kind is bool or kind is float or kind is bytes:
            return NON_STRING_KEY + repr(key)[:MAX_TEXT_LENGTH]
        if kind is int and key.bit_length() < MAX_INTEGER_BITS:
            return NON_STRING_KEY + repr(key)
        return f"{NON_STRING_KEY}<{name_of(key if issubclass(kind, type) else kind)}>"

    def _object(self, value: object, layout: Layout, depth: int) -> int:
        if not depth:
            return self._add("object", layout.name, rest="fields")
        fields = layout.fields(value)
        labels = tuple([name for name, _ in fields])
        items = tuple([self.snapshot(item, depth - 1) for _, item in fields])
        return self._add("object", layout.name, labels, items)
