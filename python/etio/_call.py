"""A command at work in Rust, as Python sees it."""

from __future__ import annotations

import io
import json
import logging
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from . import _native

T = TypeVar("T", covariant=True)

_LOG = logging.getLogger("etio")
_LEVELS = {
    "warning": logging.WARNING,
    "remark": logging.INFO,
    "stage": logging.INFO,
    "detail": logging.DEBUG,
}


class Error(Exception):
    """The analysis could not run. The message names the cause, and what to do."""

    __module__ = "etio"


class UsageError(Error, ValueError):
    """The arguments are wrong."""

    __module__ = "etio"


class Running:
    """Made once the arguments have proved good. The work stops when this is dropped."""

    def __init__(
        self, words: list[str], wants: Callable[[Any], object] | None = None, analyses: bool = False
    ) -> None:
        self.warnings: list[str] = []
        self.is_complete = False
        self._wants = wants
        self._unread = b""
        self._call: _native.Call | None = _native.Call(words, wants is not None, analyses)
        self._next("begun")

    def outputs(self) -> Iterator[bytes]:
        while (output := self._next("output")) is not None:
            yield output

    def items(self) -> Iterator[Any]:
        for output in self.outputs():
            yield from map(json.loads, io.BytesIO(output))

    def stop(self) -> None:
        call, self._call = self._call, None
        if call:
            self._unread = call.stop()

    def unread_items(self) -> Iterator[Any]:
        """Those that the work gave after it was stopped."""
        return map(json.loads, io.BytesIO(self._unread))

    def _next(self, awaited: str) -> bytes | None:
        """Handles events until one of this kind, or the end."""
        try:
            while call := self._call:
                kind, data = call.next_event()
                if kind == awaited:
                    return data
                self._handle(call, kind, data.decode())
        except BaseException:
            self.stop()
            raise
        return None

    def _handle(self, call: _native.Call, kind: str, text: str) -> None:
        if kind == "question" and self._wants:
            call.answer(bool(self._wants(json.loads(text))))
        elif kind in _LEVELS:
            _LOG.log(_LEVELS[kind], "%s", text)
            if kind in ("warning", "remark"):
                self.warnings.append(text)
        else:
            self._call, self.is_complete = None, kind == "complete"
            if kind in ("usage", "error"):
                raise (UsageError if kind == "usage" else Error)(text)


def document(words: list[str]) -> Any:
    return json.loads(b"".join(Running(words).outputs()))


class Stream(Iterator[T]):
    """Results in their order, as they are found. The work keeps a little ahead of its reader."""

    __module__ = "etio"

    def __init__(self, items: Iterator[T], running: Running | None, row_type: type | None) -> None:
        self._items, self._running, self._row_type = items, running, row_type
        self._is_closed = False

    @property
    def warnings(self) -> list[str]:
        """All so far."""
        return self._running.warnings if self._running else []

    @property
    def is_complete(self) -> bool:
        """Whether it was read to its end, and no item failed."""
        return self._running.is_complete if self._running else True

    def __next__(self) -> T:
        try:
            return next(self._items)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Stops the work, and waits until it has cleaned up."""
        self._items, self._is_closed = iter(()), True
        if self._running:
            self._running.stop()

    def __enter__(self) -> Stream[T]:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
