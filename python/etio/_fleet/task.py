"""What a worker does: one range of one repository."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from distributed import get_worker

from .. import __version__
from . import rows
from .caps import Allowance
from .clones import Clones
from .git import Git
from .job import FAILED, INCOMPLETE
from .plan import Cache, Caps, Failure, Job, Pin, Source


@dataclass(frozen=True)
class Task:
    source: Source
    # The first task of a repository finds it, so the worker that clones also mines.
    pin: Pin | None
    # From 1. `None` only clones and pins.
    part: int | None
    job: Job
    cache: Cache
    caps: Caps


@dataclass
class Outcome:
    pin: Pin | None = None
    rows: bytes | None = None
    # Why some items are missing from the rows.
    problem: str | None = None
    failure: Failure | None = None
    seconds: float = 0


@dataclass(frozen=True)
class Unfit:
    """The worker would fail at any task."""

    worker: str
    reason: str


def perform(task: Task) -> Outcome | Unfit:
    outcome, start, worker = Outcome(), time.monotonic(), get_worker()
    if __version__ != task.job.version:
        return Unfit(worker.address, f"it has etio {__version__}, not {task.job.version}")
    if not shutil.which("git"):
        return Unfit(worker.address, "it has no git")
    try:
        clones = Clones(task.cache) if task.source.is_url else None
        # Dask clears this directory after a worker that was killed.
        scratch = tempfile.TemporaryDirectory(dir=worker.local_directory)
    except OSError as error:
        return Unfit(worker.address, f"it cannot make {error.filename}: {error.strerror}")
    try:
        with scratch:
            _fill(outcome, task, clones, Allowance(task.caps, Path(scratch.name)))
    except Failure as failure:
        outcome.failure = failure
    except OSError as error:
        outcome.failure = Failure("worker", f"{worker.address}: {error}")
    is_damaged = outcome.failure.kind == "unreadable" if outcome.failure else outcome.problem
    if clones and is_damaged:
        clones.distrust(task.source)
    outcome.seconds = time.monotonic() - start
    return outcome


def _fill(outcome: Outcome, task: Task, clones: Clones | None, allowance: Allowance) -> None:
    source, git = task.source, Git(task.source, allowance)
    wanted = task.pin.commit if task.pin else source.commit
    with contextlib.ExitStack() as stack:
        if clones:
            directory = stack.enter_context(clones.holding(git, wanted))
        else:
            directory = git.open(Path(source.place))
        outcome.pin = pin = task.pin or git.pin(directory, wanted)
        view = git.seen_at(directory, pin.commit)
        if task.part:
            outcome.rows, outcome.problem = _mined(view, pin, task, allowance)


def _mined(
    repository: Path, pin: Pin, task: Task, allowance: Allowance
) -> tuple[bytes, str | None]:
    job, result = task.job, allowance.scratch / "result" / "rows.jsonl"
    words = [job.verb, pin.commit]
    words += [f"--part={task.part}/{job.parts(pin)}", *_options(job, allowance.scratch)]
    words += ["-C", str(repository), "-j1", "--no-config", "--format=jsonl"]
    result.parent.mkdir()
    command = [sys.executable, "-m", "etio._fleet.job", str(result), *words]
    ended = allowance.run(command, os.environ, fills=result.parent)
    last_words = ended.errors.strip().rpartition("\n")[2]
    if ended.status == FAILED and ended.output:
        raise Failure("unreadable", ended.output.strip())
    if ended.status not in (0, INCOMPLETE):
        raise Failure("worker", f"etio ended with {ended.status}. {last_words}".strip())
    problem = (last_words or "some items failed") if ended.status == INCOMPLETE else None
    with result.open("rb") as lines:
        return rows.packed(lines, job, task.source.name, pin.commit, problem), problem


def _options(job: Job, scratch: Path) -> list[str]:
    words = []
    for number, option in enumerate(job.options):
        if option.content is None:
            words.append(str(option))
            continue
        # A pattern takes its name from its file.
        file = scratch / str(number) / str(option.value)
        file.parent.mkdir()
        file.write_bytes(option.content)
        words.append(f"--{option.flag}={file}")
    return words
