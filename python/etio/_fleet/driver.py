"""Submits tasks to Dask, at most one for each worker thread, and stores their outcomes."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import os
import queue
import time
from pathlib import Path

from distributed import Client, Future, KilledWorker

from .cluster import connected
from .messages import FatalError, send
from .plan import Failure, Pin, Plan, Source
from .study import Study
from .task import Outcome, Task, UnusableWorker, run_task

# How often to check whether workers have joined or left, in seconds.
_POLL_INTERVAL = 1.0
# After this many checks without a worker, the user gets a warning. The progress line says so
# earlier, but is shown only on a terminal.
_POLLS_BEFORE_WARNING = 5
_SCHEDULER_LOST = "the scheduler is gone; the finished work is saved, so continue with --resume"


@dataclasses.dataclass
class Repository:
    """The state of a repository that still has unfinished tasks."""

    source: Source
    pin: Pin | None
    open_tasks: int = 0
    seconds: float = 0
    failure: Failure | None = None


def run(plan: Plan, scratch: Path) -> None:
    with Study.open(plan) as study, connected(plan, scratch) as client:
        driver = Driver(plan, study, client)
        driver.run()
    failed = len(study.failures)
    send(totals={"done": len(study.sources) - failed, "failed": failed, "rows": driver.rows})
    if not plan.scheduler:
        # Exiting at once skips the slow shutdown of the local cluster.
        os._exit(0)


class Driver:
    def __init__(self, plan: Plan, study: Study, client: Client) -> None:
        self.rows = 0
        self._finished_repositories = 0
        self._plan = plan
        self._study = study
        self._client = client
        self._sources = iter(study.sources)
        self._ready: collections.deque[tuple[Repository, int | None]] = collections.deque()
        self._running: dict[Future[Outcome | UnusableWorker], tuple[Repository, int | None]] = {}
        self._finished: queue.SimpleQueue[Future[Outcome | UnusableWorker]] = queue.SimpleQueue()
        self._threads: dict[str, int] = {}
        self._unusable_workers: set[str] = set()
        self._counted_at = -_POLL_INTERVAL
        self._polls_without_workers = 0

    def run(self) -> None:
        while self._submit_tasks():
            with contextlib.suppress(queue.Empty):
                future = self._finished.get(timeout=_POLL_INTERVAL)
                work = self._running.pop(future)
                outcome = _outcome_of(future)
                if isinstance(outcome, UnusableWorker):
                    self._exclude_worker(outcome)
                    self._ready.appendleft(work)
                else:
                    self._handle_outcome(*work, outcome)

    def _exclude_worker(self, unusable: UnusableWorker) -> None:
        """Stops using a worker. It fails instantly, so Dask would otherwise give it every task."""
        message = f"the worker {unusable.worker} cannot be used: {unusable.reason}"
        is_new = unusable.worker not in self._unusable_workers
        self._unusable_workers.add(unusable.worker)
        self._counted_at = -_POLL_INTERVAL
        self._count_threads()
        if not self._threads:
            raise FatalError(message)
        if is_new:
            send(warning=message)

    def _submit_tasks(self) -> bool:
        """Submits tasks until all threads are busy. Returns False when no work is left."""
        self._count_threads()
        while len(self._running) < max(sum(self._threads.values()), 1):
            if self._ready:
                self._submit(*self._ready.popleft())
            elif source := next(self._sources, None):
                self._start_repository(source)
            else:
                break
        return bool(self._running)

    def _count_threads(self) -> None:
        if time.monotonic() < self._counted_at + _POLL_INTERVAL:
            return
        try:
            workers = self._client.nthreads()
        except (AttributeError, OSError, RuntimeError):
            raise FatalError(_SCHEDULER_LOST) from None
        threads = {worker: workers[worker] for worker in workers.keys() - self._unusable_workers}
        self._polls_without_workers = 0 if threads else self._polls_without_workers + 1
        if threads and not self._threads:
            activity = "Cloning" if self._plan.cache.clone_only else "Mining"
            send(stage=f"{activity} repositories")
        elif self._polls_without_workers == 1:
            send(stage="Waiting for a worker")
        elif self._polls_without_workers == _POLLS_BEFORE_WARNING:
            send(warning="the scheduler has no worker; waiting for one to join")
        self._threads = threads
        self._counted_at = time.monotonic()

    def _start_repository(self, source: Source) -> None:
        repository = Repository(source, self._study.pin_of(source))
        if source.refusal:
            repository.failure = Failure("refused", source.refusal)
        elif self._plan.cache.clone_only:
            self._queue(repository, [None])
        else:
            # Until the first task has pinned the repository, the number of parts is unknown.
            pin = repository.pin
            self._queue(repository, [*self._study.unfinished_parts(source, pin)] if pin else [1])
        self._finish_if_idle(repository)

    def _queue(self, repository: Repository, parts: list[int | None]) -> None:
        repository.open_tasks += len(parts)
        self._ready += ((repository, part) for part in parts)

    def _submit(self, repository: Repository, part: int | None) -> None:
        if repository.failure:
            return self._handle_outcome(repository, part, Outcome())
        plan = self._plan
        limits = dataclasses.replace(plan.limits, time=plan.limits.time - repository.seconds)
        task = Task(repository.source, repository.pin, part, plan.job, plan.cache, limits)
        usable = list(self._threads) if self._unusable_workers else None
        future = self._client.submit(
            run_task, task, pure=False, workers=usable or None, allow_other_workers=bool(usable)
        )
        self._running[future] = (repository, part)
        future.add_done_callback(self._finished.put)

    def _handle_outcome(self, repository: Repository, part: int | None, outcome: Outcome) -> None:
        source = repository.source
        pin = outcome.pin
        repository.open_tasks -= 1
        repository.seconds += outcome.seconds
        repository.failure = repository.failure or outcome.failure
        if pin and not repository.pin:
            repository.pin = pin
            self._study.save_pin(source, pin)
            if part:
                self._queue(repository, [*range(2, self._plan.job.parts(pin) + 1)])
        if pin and part and outcome.rows is not None:
            self._study.save_part(source, pin, part, outcome.rows)
            send(detail=f"{source.name}: range {part} of {self._plan.job.parts(pin)} is done")
        self._finish_if_idle(repository)

    def _finish_if_idle(self, repository: Repository) -> None:
        if repository.open_tasks:
            return
        source = repository.source
        failure = repository.failure
        if repository.pin and not failure and not self._plan.cache.clone_only:
            rows, problem = self._study.publish(source, repository.pin)
            self.rows += rows
            failure = Failure("incomplete", problem) if problem else None
        if failure:
            self._study.failures[source.name] = failure
            send(warning=f"{source.name}: {failure.kind}: {failure.message}")
        self._finished_repositories += 1
        send(progress=[self._finished_repositories, len(self._plan.sources)])


def _outcome_of(future: Future[Outcome | UnusableWorker]) -> Outcome | UnusableWorker:
    if future.cancelled():
        raise FatalError(_SCHEDULER_LOST)
    try:
        return future.result()
    except KilledWorker:
        return Outcome(failure=Failure("worker", "every worker that tried this repository died"))
    except Exception as error:
        cause = error.__cause__ or error
        if isinstance(cause, ImportError) or "deserializ" in str(error):
            hint = "the scheduler and each worker need this version of etio, with its `fleet` extra"
            raise FatalError(f"{hint}: {cause}") from None
        return Outcome(failure=Failure("worker", f"{type(error).__name__}: {error}"))
