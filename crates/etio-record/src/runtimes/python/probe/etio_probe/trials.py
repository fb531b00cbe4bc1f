"""Runs a test once for each small change to the code, each time in a fork of the runner."""

from __future__ import annotations

import contextlib
import gc
from os import _exit, close, fork, kill, pipe, read, waitpid, write
from select import select
from signal import SIGKILL
from time import monotonic
from typing import TYPE_CHECKING, Any, Iterator, NoReturn

from .changes import Change, Source, functions_by_file
from .events import Json, encode

if TYPE_CHECKING:
    from .session import Session, Test

SECONDS_FOR_A_TEST = 20.0
# A changed test hangs once it takes this multiple of its unchanged time, and these seconds more.
SLOWDOWN, PATIENCE = 5, 0.25
BROKEN = encode({"text": "it hangs or crashes", "line": 0})


class Reporter:
    """The fork's end of a trial."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def finish(self, test: Test | None) -> NoReturn:
        """With no test, the change could not be made."""
        sign: Any = None
        if test and test.outcome != "passed":
            failure: Any = test.failure or {"kind": test.outcome, "message": "", "stack": []}
            text = f"{failure['kind']}: {failure['message']}"[:600]
            sign = {"text": text, "line": failure["stack"][0][1] if failure["stack"] else 0}
        write(self._descriptor, encode(sign).encode(errors="replace") if test else b"-")
        _exit(0)


def run(session: Session, test: str, places: list[str]) -> Reporter | None:
    """Returns in each fork with its reporter, and at last in the runner itself with none."""
    deadline, limit = monotonic() + SECONDS_FOR_A_TEST, SECONDS_FOR_A_TEST
    for file, line, number, source, change in planned(session, places):
        began = monotonic()
        if began > deadline:
            break
        hear, tell = pipe()
        child = fork()
        if child == 0:
            with contextlib.suppress(Exception):
                if not source or not change or source.apply(change, line):
                    return Reporter(tell)
            Reporter(tell).finish(None)
        close(tell)
        answer = read(hear, 1 << 16).decode() if select([hear], [], [], limit)[0] else ""
        close(hear)
        with contextlib.suppress(OSError):
            kill(child, SIGKILL)
            waitpid(child, 0)
        if not change:
            limit = (monotonic() - began) * SLOWDOWN + PATIENCE
        if answer != "-":
            session.events.emit(
                "tried",
                test=test,
                file=file,
                line=line,
                change=number,
                description=change.description if change else "",
                failure=Json(answer or BROKEN),
            )
    gc.unfreeze()
    return None


def planned(
    session: Session, places: list[str]
) -> Iterator[tuple[str, int, int, Source | None, Change | None]]:
    yield "", 0, 0, None, None
    tree = session.catalog.tree
    alive = {tree.source(name): functions for name, functions in functions_by_file().items()}
    # A collection in a fork would copy every page of the runner.
    gc.freeze()
    sources: dict[str, Source] = {}
    for place in places:
        line, wanted, file = place.split(":", 2)
        with contextlib.suppress(KeyError, OSError, SyntaxError, ValueError, RecursionError):
            if file not in sources:
                sources[file] = Source(f"{tree.root}/{file}", alive[file])
            for number, change in enumerate(sources[file].changes(int(line))):
                if wanted in ("", str(number)):
                    yield file, int(line), number, sources[file], change
