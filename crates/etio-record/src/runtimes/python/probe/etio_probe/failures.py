"""Converts an exception to plain data, without keeping the exception or its frames alive."""

from __future__ import annotations

from . import doctests
from .catalog import Catalog

MAX_MESSAGE_LENGTH = 2000
MAX_FRAMES = 200


def describe(error: BaseException, catalog: Catalog) -> dict[str, object]:
    error = doctests.unwrap(error)
    stack = [frame for link in cause_chain(error) for frame in project_frames(link, catalog)]
    if len(stack) > MAX_FRAMES:
        del stack[MAX_FRAMES // 2 : -MAX_FRAMES // 2]
    try:
        message = str(error)
    except Exception:
        message = "(its message cannot be printed)"
    message = doctests.describe_mismatch(error, message) or message
    libraries = [file for link in cause_chain(error) for file in library_files(link, catalog)]
    return {
        "kind": type(error).__name__,
        "message": message[:MAX_MESSAGE_LENGTH],
        "stack": stack,
        "libraries": libraries[-MAX_FRAMES:],
    }


def cause_chain(error: BaseException) -> list[BaseException]:
    """The exception followed by its causes. Each cause is nearer to the fault."""
    links = [error]
    while True:
        last = links[-1]
        is_group = type(last).__name__.endswith("ExceptionGroup")
        cause = getattr(last, "exceptions", [None])[0] if is_group else last.__cause__
        if not isinstance(cause, BaseException) or any(cause is link for link in links):
            return links
        links.append(cause)


def project_frames(error: BaseException, catalog: Catalog) -> list[tuple[int, int]]:
    frames = []
    entry = error.__traceback__
    while entry:
        frames.append((catalog.function_id(entry.tb_frame.f_code), entry.tb_lineno))
        entry = entry.tb_next
    if isinstance(error, SyntaxError) and isinstance(error.filename, str):
        frames.append((catalog.module_id(error.filename), error.lineno or 1))
    return [(function, line) for function, line in frames if function is not None and line]


def library_files(error: BaseException, catalog: Catalog) -> list[str]:
    """The library files in the traceback. Frames before the first project frame belong to the test
    runner and are dropped, unless the traceback has no project frame."""
    files: list[str] = []
    is_below_project = False
    entry = error.__traceback__
    while entry:
        code = entry.tb_frame.f_code
        if catalog.tree.source(code.co_filename) is None:
            files.append(code.co_filename)
        elif not is_below_project:
            files = []
            is_below_project = True
        entry = entry.tb_next
    return files
