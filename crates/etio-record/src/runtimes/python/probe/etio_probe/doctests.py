"""A doctest's failure as its example, what that expected, and what it got."""

from __future__ import annotations

import re
from textwrap import dedent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_PART = 600
# What a test of `doctest.DocTestSuite` says of its first wrong result.
REPORT = re.compile(
    r"^Failed example:\n(?P<source>(?: {4}.*\n|\n)+)"
    r"Expected(?: nothing|:)\n(?P<want>(?: {4}.*\n)*)"
    r"Got(?: nothing|:)\n?(?P<got>(?: {4}.*\n?)*)",
    re.MULTILINE,
)


def unwrapped(error: Any) -> BaseException:
    """The first failure among several, and the error that an example raised."""
    if type(error).__name__ == "MultipleDoctestFailures" and error.failures:
        error = error.failures[0]
    inner: BaseException = error.exc_info[1] if is_a(error, "UnexpectedException") else error
    return inner


def comparison(error: Any, message: str) -> str | None:
    """None for any other error than a doctest's wrong result."""
    if is_a(error, "DocTestFailure"):
        return told(error.example.source, error.example.want, error.got)
    is_report = isinstance(error, AssertionError) and message.startswith(
        ("Failed doctest test", "Failed example:")
    )
    report = REPORT.match(message, max(message.find("Failed example:"), 0)) if is_report else None
    return told(*map(dedent, report.groups())) if report else None


def is_a(error: BaseException, name: str) -> bool:
    return (type(error).__module__, type(error).__name__) == ("doctest", name)


def told(source: str, want: str, got: str) -> str:
    """Each on one line. The two outputs begin at the first line in which they differ."""
    wanted, gotten = want.splitlines(), got.splitlines()
    pairs = enumerate(zip(wanted, gotten))
    last = max(min(len(wanted), len(gotten)) - 1, 0)
    start = next((number for number, pair in pairs if pair[0] != pair[1]), last)
    skipped = ["..."] if start else []
    parts = [source.splitlines(), skipped + wanted[start:], skipped + gotten[start:]]
    texts = ["\\n".join(lines)[:MAX_PART] or "nothing" for lines in parts]
    return "{}\nExpected: {}\nGot: {}".format(*texts)
