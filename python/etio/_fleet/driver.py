"""Hands out tasks, no more than there are threads, and stores each outcome as it comes."""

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
from .news import Fatal, tell
from .plan import Failure, Pin, Plan, Source
from .study import Study
from .task import Outcome, Task, Unfit, perform

# How often to look whether workers came or went, in seconds.
_ROLL_CALL = 1.0
# After so many without a worker, a log with no terminal is told too.
_QUIET_ROLL_CALLS = 5
_LOST = "the scheduler is gone; what was finished is kept, and --resume goes on"


@dataclasses.dataclass
class Repository:
    """One that has work left."""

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
    tell(totals={"done": len(study.sources) - failed, "failed": failed, "rows": driver.rows})
    if not plan.scheduler:
        os._exit(0)


class Driver:
    def __init__(self, plan: Plan, study: Study, client: Client) -> None:
        self.rows = self._closed = 0
        self._plan, self._study, self._client = plan, study, client
        self._sources = iter(study.sources)
        self._ready: collections.deque[tuple[Repository, int | None]] = collections.deque()
        self._running: dict[Future[Outcome | Unfit], tuple[Repository, int | None]] = {}
        self._finished: queue.SimpleQueue[Future[Outcome | Unfit]] = queue.SimpleQueue()
        self._threads: dict[str, int] = {}
        self._unfit: set[str] = set()
        self._counted_at, self._empty_roll_calls = -_ROLL_CALL, 0

    def run(self) -> None:
        while self._hand_out():
            with contextlib.suppress(queue.Empty):
                future = self._finished.get(timeout=_ROLL_CALL)
                work, outcome = self._running.pop(future), _outcome_of(future)
                if isinstance(outcome, Unfit):
                    self._shun(outcome)
                    self._ready.appendleft(work)
                else:
                    self._take(*work, outcome)

    def _shun(self, unfit: Unfit) -> None:
        """It fails at once, so it would take every task."""
        news = f"the worker {unfit.worker} cannot be used: {unfit.reason}"
        is_news = unfit.worker not in self._unfit
        self._unfit.add(unfit.worker)
        self._counted_at = -_ROLL_CALL
        self._count_threads()
        if not self._threads:
            raise Fatal(news)
        if is_news:
            tell(warning=news)

    def _hand_out(self) -> bool:
        """False once all is done."""
        self._count_threads()
        while len(self._running) < max(sum(self._threads.values()), 1):
            if self._ready:
                self._submit(*self._ready.popleft())
            elif source := next(self._sources, None):
                self._open(source)
            else:
                break
        return bool(self._running)

    def _count_threads(self) -> None:
        if time.monotonic() < self._counted_at + _ROLL_CALL:
            return
        try:
            workers = self._client.nthreads()
        except (AttributeError, OSError, RuntimeError):
            raise Fatal(_LOST) from None
        threads = {worker: workers[worker] for worker in workers.keys() - self._unfit}
        self._empty_roll_calls = 0 if threads else self._empty_roll_calls + 1
        if threads and not self._threads:
            tell(
                stage="Cloning repositories"
                if self._plan.cache.only_fills
                else "Mining repositories"
            )
        elif self._empty_roll_calls == 1:
            tell(stage="Waiting for a worker")
        elif self._empty_roll_calls == _QUIET_ROLL_CALLS:
            tell(warning="the scheduler has no worker; etio waits until one comes")
        self._threads, self._counted_at = threads, time.monotonic()

    def _open(self, source: Source) -> None:
        repository = Repository(source, self._study.pin_of(source))
        if source.refusal:
            repository.failure = Failure("refused", source.refusal)
        elif self._plan.cache.only_fills:
            self._queue(repository, [None])
        else:
            pin = repository.pin
            self._queue(repository, [*self._study.lacking(source, pin)] if pin else [1])
        self._close_if_idle(repository)

    def _queue(self, repository: Repository, parts: list[int | None]) -> None:
        repository.open_tasks += len(parts)
        self._ready += ((repository, part) for part in parts)

    def _submit(self, repository: Repository, part: int | None) -> None:
        if repository.failure:
            return self._take(repository, part, Outcome())
        plan = self._plan
        caps = dataclasses.replace(plan.caps, time=plan.caps.time - repository.seconds)
        task = Task(repository.source, repository.pin, part, plan.job, plan.cache, caps)
        fit = list(self._threads) if self._unfit else None
        future = self._client.submit(
            perform, task, pure=False, workers=fit or None, allow_other_workers=bool(fit)
        )
        self._running[future] = (repository, part)
        future.add_done_callback(self._finished.put)

    def _take(self, repository: Repository, part: int | None, outcome: Outcome) -> None:
        source, pin = repository.source, outcome.pin
        repository.open_tasks -= 1
        repository.seconds += outcome.seconds
        repository.failure = repository.failure or outcome.failure
        if pin and not repository.pin:
            repository.pin = pin
            self._study.keep_pin(source, pin)
            if part:
                self._queue(repository, [*range(2, self._plan.job.parts(pin) + 1)])
        if pin and part and outcome.rows is not None:
            self._study.keep_part(source, pin, part, outcome.rows)
            tell(detail=f"{source.name}: range {part} of {self._plan.job.parts(pin)} is done")
        self._close_if_idle(repository)

    def _close_if_idle(self, repository: Repository) -> None:
        if repository.open_tasks:
            return
        source, failure = repository.source, repository.failure
        if repository.pin and not failure and not self._plan.cache.only_fills:
            rows, problem = self._study.publish(source, repository.pin)
            self.rows += rows
            failure = Failure("incomplete", problem) if problem else None
        if failure:
            self._study.failures[source.name] = failure
            tell(warning=f"{source.name}: {failure.kind}: {failure.message}")
        self._closed += 1
        tell(progress=[self._closed, len(self._plan.sources)])


def _outcome_of(future: Future[Outcome | Unfit]) -> Outcome | Unfit:
    if future.cancelled():
        raise Fatal(_LOST)
    try:
        return future.result()
    except KilledWorker:
        return Outcome(failure=Failure("worker", "every worker that took it died"))
    except Exception as error:
        cause = error.__cause__ or error
        if isinstance(cause, ImportError) or "deserializ" in str(error):
            mend = "the scheduler and each worker need this version of etio, with its `fleet` extra"
            raise Fatal(f"{mend}: {cause}") from None
        return Outcome(failure=Failure("worker", f"{type(error).__name__}: {error}"))
