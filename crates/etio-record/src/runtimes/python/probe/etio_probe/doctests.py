"""Describes a failed doctest by its example, the expected output and the actual output."""

from __future__ import annotations

import re
from textwrap import dedent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_PART_LENGTH = 600
# Matches the first wrong result in the message of a test from `doctest.DocTestSuite`.
REPORT = re.compile(
    r"^Failed example:\n(?P<source>(?: {4}.*\n|\n)+)"
    r"Expected(?: nothing|:)\n(?P<want>(?: {4}.*\n)*)"
    r"Got(?: nothing|:)\n?(?P<got>(?: {4}.*\n?)*)",
    re.MULTILINE,
)


def unwrap(error: Any) -> BaseException:
    """Removes doctest's wrappers: takes the first of several failures, and then the exception that
    the example raised, if it raised one."""
    if type(error).__name__ == "MultipleDoctestFailures" and error.failures:
        error = error.failures[0]
    inner: BaseException = (
        error.exc_info[1] if is_doctest_error(error, "UnexpectedException") else error
    )
    return inner


def describe_mismatch(error: Any, message: str) -> str | None:
    """Describes a doctest's wrong result. Returns None for any other error."""
    if is_doctest_error(error, "DocTestFailure"):
        return format_mismatch(error.example.source, error.example.want, error.got)
    is_report = isinstance(error, AssertionError) and message.startswith(
        ("Failed doctest test", "Failed example:")
    )
    report = REPORT.match(message, max(message.find("Failed example:"), 0)) if is_report else None
    return format_mismatch(*map(dedent, report.groups())) if report else None


def is_doctest_error(error: BaseException, name: str) -> bool:
    return (type(error).__module__, type(error).__name__) == ("doctest", name)


def format_mismatch(source: str, want: str, got: str) -> str:
    """Puts each part on one line. Both outputs start at the first line where they differ."""
    expected = want.splitlines()
    actual = got.splitlines()
    pairs = enumerate(zip(expected, actual))
    last = max(min(len(expected), len(actual)) - 1, 0)
    start = next((number for number, pair in pairs if pair[0] != pair[1]), last)
    skipped = ["..."] if start else []
    parts = [source.splitlines(), skipped + expected[start:], skipped + actual[start:]]
    texts = ["\\n".join(lines)[:MAX_PART_LENGTH] or "nothing" for lines in parts]
    return "{}\nExpected: {}\nGot: {}".format(*texts)
