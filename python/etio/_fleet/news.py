"""What the driver tells the command, as a line of JSON each."""

from __future__ import annotations

import json
import os

# Escaped, it still fits one write to a pipe, which the workers' logs share.
_LONGEST_TEXT = 600


class Fatal(Exception):
    """It ends the whole run."""


def tell(**news: object) -> None:
    ((kind, value),) = news.items()
    value = value[:_LONGEST_TEXT] if isinstance(value, str) else value
    os.write(1, json.dumps({kind: value}, ensure_ascii=False).encode(errors="replace") + b"\n")
