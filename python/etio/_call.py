"""Runs a command in the Rust library, and turns its events into results, logs and exceptions."""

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
    "minor-warning": logging.INFO,
    "stage": logging.INFO,
    "detail": logging.DEBUG,
}


class Error(Exception):
    """The analysis could not run. The message names the cause, and what to do."""

    __module__ = "etio"


class UsageError(Error, ValueError):
    """The arguments are wrong."""

    __module__ = "etio"


class RunningCommand:
    """A running command. The constructor raises if the arguments are wrong.

    The command stops when this object is garbage collected.
    """

    def __init__(
        self,
        args: list[str],
        commit_filter: Callable[[Any], object] | None = None,
        has_analyser: bool = False,
    ) -> None:
        self.warnings: list[str] = []
        self.is_complete = False
        self._filter = commit_filter
        self._unread = b""
        has_filter = commit_filter is not None
        self._call: _native.Call | None = _native.Call(args, has_filter, has_analyser)
        self._wait_for("started")

    def outputs(self) -> Iterator[bytes]:
        while (output := self._wait_for("output")) is not None:
            yield output

    def items(self) -> Iterator[Any]:
        for output in self.outputs():
            yield from map(json.loads, io.BytesIO(output))

    def stop(self) -> None:
        call, self._call = self._call, None
        if call:
            self._unread = call.stop()

    def unread_items(self) -> Iterator[Any]:
        """The items that the command produced, but that were not read before `stop`."""
        return map(json.loads, io.BytesIO(self._unread))

    def _wait_for(self, awaited: str) -> bytes | None:
        """Handles events until the awaited kind arrives. Returns None if the command ends first."""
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
        if kind == "filter" and self._filter:
            call.answer(bool(self._filter(json.loads(text))))
        elif kind in _LEVELS:
            _LOG.log(_LEVELS[kind], "%s", text)
            if kind in ("warning", "minor-warning"):
                self.warnings.append(text)
        else:
            self._call = None
            self.is_complete = kind == "complete"
            if kind in ("usage", "error"):
                raise (UsageError if kind == "usage" else Error)(text)


def run_to_json(args: list[str]) -> Any:
    """Runs a command to its end, and parses its output as one JSON document."""
    return json.loads(b"".join(RunningCommand(args).outputs()))


class Stream(Iterator[T]):
    """An iterator over results, in order. The analysis runs only a little ahead of the reader."""

    __module__ = "etio"

    def __init__(
        self, items: Iterator[T], running: RunningCommand | None, row_type: type | None
    ) -> None:
        self._items = items
        self._running = running
        self._row_type = row_type
        self._is_closed = False

    @property
    def warnings(self) -> list[str]:
        """The warnings that the analysis has given so far."""
        return self._running.warnings if self._running else []

    @property
    def is_complete(self) -> bool:
        """Whether the stream was read to its end, and no item failed."""
        return self._running.is_complete if self._running else True

    def __next__(self) -> T:
        try:
            return next(self._items)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Stops the analysis, and waits until it has cleaned up."""
        self._items = iter(())
        self._is_closed = True
        if self._running:
            self._running.stop()

    def __enter__(self) -> Stream[T]:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
