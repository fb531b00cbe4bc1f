"""Runs a test once for each mutation, each time in a fork of the test runner."""

from __future__ import annotations

import contextlib
import gc
from os import _exit, close, fork, kill, pipe, read, waitpid, write
from select import select
from signal import SIGKILL
from time import monotonic
from typing import Any, Iterator, NamedTuple, NoReturn

from .events import EventWriter, RawJson, encode
from .mutations import Mutation, SourceFile, functions_by_file
from .paths import ProjectTree

# The time for all mutants of one test together.
BUDGET_SECONDS = 20.0
# A mutant times out after this multiple of the test's normal duration, plus the margin.
TIMEOUT_FACTOR = 5
TIMEOUT_MARGIN_SECONDS = 0.25
HANG_OR_CRASH = encode({"text": "it hangs or crashes", "line": 0})
NO_RESULT = "-"


class Mutant(NamedTuple):
    file: str
    line: int
    # The position of the mutation among those of its line.
    number: int
    source: SourceFile | None
    mutation: Mutation | None


# The test first runs without a mutation, which gives its normal result and duration.
BASELINE = Mutant("", 0, 0, None, None)


class MutantReporter:
    """Sends the result from the forked process to the runner, and ends the fork."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def exit_with_result(self, outcome: str, failure: Any) -> NoReturn:
        signature = None
        if outcome != "passed":
            failure = failure or {"kind": outcome, "message": "", "stack": []}
            text = f"{failure['kind']}: {failure['message']}"[:600]
            signature = {"text": text, "line": failure["stack"][0][1] if failure["stack"] else 0}
        self._exit(encode(signature))

    def exit_without_result(self) -> NoReturn:
        """Tells the runner that the mutation could not be applied."""
        self._exit(NO_RESULT)

    def _exit(self, result: str) -> NoReturn:
        write(self._descriptor, result.encode(errors="replace"))
        _exit(0)


def run(
    test: str, requests: list[str], tree: ProjectTree, events: EventWriter
) -> MutantReporter | None:
    """Like `fork`, this returns more than once. In each fork it returns a reporter, and the caller
    then runs the test. In the runner it returns None, after all the forks have ended."""
    deadline = monotonic() + BUDGET_SECONDS
    timeout = BUDGET_SECONDS
    for file, line, number, source, mutation in mutants(requests, tree):
        began = monotonic()
        if began > deadline:
            break
        read_end, write_end = pipe()
        child = fork()
        if child == 0:
            reporter = MutantReporter(write_end)
            with contextlib.suppress(Exception):
                if not source or not mutation or source.apply(mutation, line):
                    return reporter
            reporter.exit_without_result()
        close(write_end)
        is_ready = select([read_end], [], [], timeout)[0]
        result = read(read_end, 1 << 16).decode() if is_ready else ""
        close(read_end)
        with contextlib.suppress(OSError):
            kill(child, SIGKILL)
            waitpid(child, 0)
        if not mutation:
            timeout = (monotonic() - began) * TIMEOUT_FACTOR + TIMEOUT_MARGIN_SECONDS
        if result != NO_RESULT:
            events.emit(
                "tried",
                test=test,
                file=file,
                line=line,
                change=number,
                description=mutation.description if mutation else "",
                failure=RawJson(result or HANG_OR_CRASH),
            )
    gc.unfreeze()
    return None


def mutants(requests: list[str], tree: ProjectTree) -> Iterator[Mutant]:
    """The baseline, and then the mutants for each request of the form `line:index:file`."""
    yield BASELINE
    live = {tree.source(name): functions for name, functions in functions_by_file().items()}
    # A garbage collection in a fork would write to every page of the runner, and so copy it.
    gc.freeze()
    sources: dict[str, SourceFile] = {}
    for request in requests:
        line, wanted, file = request.split(":", 2)
        with contextlib.suppress(KeyError, OSError, SyntaxError, ValueError, RecursionError):
            if file not in sources:
                sources[file] = SourceFile(f"{tree.root}/{file}", live[file])
            for number, mutation in enumerate(sources[file].mutations(int(line))):
                if wanted in ("", str(number)):
                    yield Mutant(file, int(line), number, sources[file], mutation)
