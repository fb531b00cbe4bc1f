"""Writes the events that the probe sends to etio, as one file of JSON lines for each process."""

from __future__ import annotations

from os import O_APPEND, O_CREAT, O_WRONLY, close, getpid, urandom, write
from os import open as open_file

ESCAPES = {code: f"\\u{code:04x}" for code in (*range(32), ord('"'), ord("\\"))}


class RawJson(str):
    """Text that is already encoded as JSON, which `encode` passes through unchanged."""


def encode(value: object) -> str:
    if isinstance(value, RawJson):
        return value
    if isinstance(value, str):
        return '"' + value.translate(ESCAPES) + '"'
    if isinstance(value, dict):
        return "{" + ",".join(f'"{key}":{encode(item)}' for key, item in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(encode, value)) + "]"
    return "null" if value is None else str(value).lower()


class EventWriter:
    def __init__(self, directory: str) -> None:
        self._directory = directory
        self.name = new_name()
        self.is_muted = False

    def forked(self) -> None:
        """Starts a new file. Its name includes the parent's, so that etio knows whose function ids
        this process inherits."""
        self.name += "+" + new_name()

    def path(self, extension: str) -> str:
        return f"{self._directory}/events/{self.name}.{extension}"

    def emit(self, event: str, **fields: object) -> None:
        if self.is_muted:
            return
        data = (encode({event: fields}) + "\n").encode("utf-8", "replace")
        try:
            # Reopen the file for each event, because a test may count or close open descriptors.
            file = open_file(self.path("jsonl"), O_WRONLY | O_APPEND | O_CREAT, 0o600)
            try:
                while data:
                    data = data[write(file, data) :]
            finally:
                close(file)
        except OSError:
            pass  # etio detects missing events. The test must not fail because of them.


def new_name() -> str:
    """A unique name for this process. The random part is needed because pids are reused."""
    return f"{getpid()}-{urandom(3).hex()}"
