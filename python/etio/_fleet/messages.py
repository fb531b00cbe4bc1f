"""The driver's messages to the Rust command. Each is a line of JSON on standard output."""

from __future__ import annotations

import json
import os

# The workers' logs go to the same pipe. A text of this length fits into one atomic write even after
# escaping, so that no log line can land in the middle of a message.
_MAX_TEXT_LENGTH = 600


class FatalError(Exception):
    """An error that ends the whole study, not just the work on one repository."""


def send(**message: object) -> None:
    """Takes one keyword, which is the kind of message, as in `send(warning="...")`."""
    ((kind, value),) = message.items()
    if isinstance(value, str):
        value = value[:_MAX_TEXT_LENGTH]
    os.write(1, json.dumps({kind: value}, ensure_ascii=False).encode(errors="replace") + b"\n")
