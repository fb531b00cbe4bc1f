"""The task that a worker runs: analysing one range of commits in one repository."""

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
from .clones import CloneCache
from .git import Git
from .job import FAILED, INCOMPLETE
from .limits import LimitedRunner
from .plan import CacheOptions, Failure, Job, Limits, Pin, Source


@dataclass(frozen=True)
class Task:
    source: Source
    # `None` for the first task of a repository, which finds the pin itself. That way the worker
    # that makes the clone also analyses the first range.
    pin: Pin | None
    # Parts are numbered from 1. With `None`, the task only clones and pins.
    part: int | None
    job: Job
    cache: CacheOptions
    limits: Limits


@dataclass
class Outcome:
    pin: Pin | None = None
    rows: bytes | None = None
    # Why some items are missing from the rows.
    problem: str | None = None
    failure: Failure | None = None
    seconds: float = 0


@dataclass(frozen=True)
class UnusableWorker:
    """Reports that this worker would fail at any task."""

    worker: str
    reason: str


def run_task(task: Task) -> Outcome | UnusableWorker:
    outcome = Outcome()
    start = time.monotonic()
    worker = get_worker()
    if __version__ != task.job.version:
        return UnusableWorker(worker.address, f"it has etio {__version__}, not {task.job.version}")
    if not shutil.which("git"):
        return UnusableWorker(worker.address, "it has no git")
    try:
        clones = CloneCache(task.cache) if task.source.is_url else None
        # Dask clears this directory after a worker that was killed.
        scratch = tempfile.TemporaryDirectory(dir=worker.local_directory)
    except OSError as error:
        return UnusableWorker(
            worker.address, f"it cannot create {error.filename}: {error.strerror}"
        )
    try:
        with scratch:
            _execute(outcome, task, clones, LimitedRunner(task.limits, Path(scratch.name)))
    except Failure as failure:
        outcome.failure = failure
    except OSError as error:
        outcome.failure = Failure("worker", f"{worker.address}: {error}")
    is_damaged = outcome.failure.kind == "unreadable" if outcome.failure else outcome.problem
    if clones and is_damaged:
        clones.discard(task.source)
    outcome.seconds = time.monotonic() - start
    return outcome


def _execute(
    outcome: Outcome, task: Task, clones: CloneCache | None, runner: LimitedRunner
) -> None:
    """Stores results in `outcome` as they come, so that the pin survives a later failure."""
    source = task.source
    git = Git(source, runner)
    wanted = task.pin.commit if task.pin else source.commit
    with contextlib.ExitStack() as stack:
        if clones:
            directory = stack.enter_context(clones.use(git, wanted))
        else:
            directory = git.open(Path(source.location))
        outcome.pin = pin = task.pin or git.pin(directory, wanted)
        repository = git.at_commit(directory, pin.commit)
        if task.part:
            outcome.rows, outcome.problem = _analyse_range(repository, pin, task, runner)


def _analyse_range(
    repository: Path, pin: Pin, task: Task, runner: LimitedRunner
) -> tuple[bytes, str | None]:
    """Returns the rows as Parquet, and the reason if some items are missing from them."""
    job = task.job
    result = runner.scratch / "result" / "rows.jsonl"
    args = [job.subcommand, pin.commit]
    args += [f"--part={task.part}/{job.parts(pin)}", *_option_args(job, runner.scratch)]
    args += ["-C", str(repository), "-j1", "--no-config", "--format=jsonl"]
    result.parent.mkdir()
    command = [sys.executable, "-m", "etio._fleet.job", str(result), *args]
    process = runner.run(command, os.environ, output_dir=result.parent)
    last_line = process.stderr.strip().rpartition("\n")[2]
    if process.status == FAILED and process.stdout:
        raise Failure("unreadable", process.stdout.strip())
    if process.status not in (0, INCOMPLETE):
        raise Failure("worker", f"etio exited with status {process.status}. {last_line}".strip())
    problem = (last_line or "some items failed") if process.status == INCOMPLETE else None
    with result.open("rb") as lines:
        return rows.to_parquet(lines, job, task.source.name, pin.commit, problem), problem


def _option_args(job: Job, scratch: Path) -> list[str]:
    args = []
    for number, option in enumerate(job.options):
        if option.content is None:
            args.append(str(option))
            continue
        # The file keeps its name, because a pattern is named after its file.
        file = scratch / str(number) / str(option.value)
        file.parent.mkdir()
        file.write_bytes(option.content)
        args.append(f"--{option.flag}={file}")
    return args
