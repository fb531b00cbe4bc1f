"""An exception as plain data. Nothing here keeps it, or its frames, alive."""

from __future__ import annotations

from . import doctests
from .catalog import Catalog

MAX_MESSAGE_LENGTH = 2000
MAX_FRAMES = 200


def describe(error: BaseException, catalog: Catalog) -> dict[str, object]:
    error = doctests.unwrapped(error)
    stack = [frame for link in chain(error) for frame in project_frames(link, catalog)]
    if len(stack) > MAX_FRAMES:
        del stack[MAX_FRAMES // 2 : -MAX_FRAMES // 2]
    try:
        message = str(error)
    except Exception:
        message = "(its message cannot be printed)"
    message = doctests.comparison(error, message) or message
    libraries = [file for link in chain(error) for file in library_files(link, catalog)]
    return {
        "kind": type(error).__name__,
        "message": message[:MAX_MESSAGE_LENGTH],
        "stack": stack,
        "libraries": libraries[-MAX_FRAMES:],
    }


def chain(error: BaseException) -> list[BaseException]:
    """The exception, then what it was raised from, and so on: each lies nearer to the fault."""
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
        frames.append((catalog.number_of(entry.tb_frame.f_code), entry.tb_lineno))
        entry = entry.tb_next
    if isinstance(error, SyntaxError) and isinstance(error.filename, str):
        frames.append((catalog.number_of_module(error.filename), error.lineno or 1))
    return [(function, line) for function, line in frames if function is not None and line]


def library_files(error: BaseException, catalog: Catalog) -> list[str]:
    """The frames above the project's first are the runner's, unless the project has none."""
    files: list[str] = []
    is_below_project = False
    entry = error.__traceback__
    while entry:
        code = entry.tb_frame.f_code
        if catalog.tree.source(code.co_filename) is None:
            files.append(code.co_filename)
        elif not is_below_project:
            files, is_below_project = [], True
        entry = entry.tb_next
    return files
