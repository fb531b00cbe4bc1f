"""The tests of one process, whichever runner runs them."""

from __future__ import annotations

import gc
import os
import sys
from _thread import get_ident
from os import environ, fsencode, getpid

from . import failures, surroundings
from .catalog import Catalog
from .clock import Stopwatch
from .events import Events, Json
from .settings import Settings
from .tracer import start_tracer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any, NoReturn

    from .stepper import Stepper
    from .trials import Reporter

# Tells a child process which test it works for.
TEST_VARIABLE = "ETIO_TEST"
LOADING_ID = "(loading the tests)"


class TimedOut(BaseException):
    """Ends a test that hangs. It is no `Exception`, so that the code under test lets it pass."""


class Test:
    def __init__(self, token: str, segment: Any, *, is_loading: bool = False) -> None:
        self.token = token
        self.is_loading = is_loading
        self.segment = segment
        self.thread = get_ident()
        self.outcome = "passed"
        self.failure: dict[str, object] | None = None
        self.setups: list[int] = []
        self.stopwatch: Stopwatch | None = None
        self.stepper: Stepper | None = None


class Session:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.events = Events(settings.directory)
        self.catalog = Catalog(settings, self.events)
        self.tracer = start_tracer(settings, self.catalog, self.events)
        self.test: Test | None = None
        self.runner: str | None = None
        # The runner itself would not survive being ended while it lays out a failure.
        self.is_reporting = False
        self._count = 0
        self._has_journal = False
        # In a fork that runs one test with changed code.
        self._trial: Reporter | None = None
        # In a process that a test started: that test, which gets the credit for all that runs here.
        self._employer: Test | None = None
        # In a rerun: the segment for all that runs outside the tests, such as a runner's hooks.
        self._outside: Any = None
        self._report_line_counts(None)
        self._work_for(environ.get(TEST_VARIABLE))
        if not self._employer:
            # Most of a short run goes on importing the runner.
            self.suspend_tracing()

    def suspend_tracing(self) -> None:
        """Until the next test begins, or a module of the project is executed."""
        self.tracer.suspend_thread(self.catalog.is_of_interest)

    def claim(self, runner: str) -> bool:
        """Whether this runner's tests are the user's, and not ones that a test itself runs."""
        if self.runner or self._employer:
            return False
        if self.settings.runs_nothing:
            raise SystemExit(0)
        self.runner = runner
        if not self._has_journal:
            self.tracer.keep_journal(fsencode(self.events.path("journal")))
            self._has_journal = True
            surroundings.report_versions(self.events)
        self.events.emit("runner_began", pid=getpid(), runtime="python")
        return True

    def release(self) -> None:
        self.runner = None
        self._report_loads()
        self._report_libraries()

    def is_testing(self) -> bool:
        """Whether what runs now was started by a test."""
        return bool(self._employer or (self.test and not self.test.is_loading))

    def is_wrapper(self) -> bool:
        """Whether this process has had nothing to do with tests, so that it may start them."""
        return not (self._has_journal or self._employer)

    def begin_test(
        self, name: str, file: str | None, code: CodeType | None = None, *, is_loading: bool = False
    ) -> None:
        """With `is_loading` it is the loading of tests, which counts as one only if it fails."""
        if not is_loading and name in self.settings.trials:
            self._fork_for_trials(name)
        self._report_line_counts(None)
        self._count += 1
        token = f"{self.events.name}/{self._count}"
        environ[TEST_VARIABLE] = token
        definition = self.catalog.span_of(code)
        self.events.emit(
            "test_began",
            id=name,
            token=token,
            file=file,
            definition=definition,
            is_loading=is_loading,
        )
        stepper = None
        if name in self.settings.stepped:
            from .stepper import Stepper

            stepper = Stepper(self.catalog, self.settings.stepped[name])
        if not (is_loading and self.catalog.is_empty()):
            self.tracer.attach_thread()
        self.test = Test(token, self.tracer.begin(), is_loading=is_loading)
        if self.settings.is_timed:
            self.test.stopwatch = Stopwatch()
        self.test.stepper = stepper
        if stepper:
            stepper.start()

    def fail(self, error: BaseException | str) -> None:
        """The first failure stands, as among subtests."""
        test = self.test
        if test and test.failure is None:
            test.outcome = "failed" if test.outcome != "timed-out" else test.outcome
            if isinstance(error, str):
                test.failure = {"kind": "Failed", "message": error, "stack": []}
            else:
                test.failure = failures.describe(error, self.catalog)

    def skip(self) -> None:
        if self.test and self.test.outcome == "passed":
            self.test.outcome = "skipped"

    def end_test(self) -> None:
        test, self.test = self.test, None
        if self._trial:
            self._trial.finish(test)
        if test and test.stepper:
            test.stepper.finish(self.events)
        if test:
            took = test.stopwatch.stop() if test.stopwatch else None
            trace = Json(self.tracer.end(test.segment))
            environ.pop(TEST_VARIABLE, None)
            self._report_loads()
            self._report_line_counts(test.token)
            self.events.emit(
                "test_ended",
                outcome=test.outcome,
                failure=test.failure,
                setups=test.setups,
                nanoseconds=took,
                trace=trace,
            )

    def end_setup(self, name: str, segment: Any) -> int:
        """Ends a segment that holds a shared fixture. Its tests list the number returned."""
        self._count += 1
        trace = Json(self.tracer.end(segment))
        self.events.emit("setup", number=self._count, name=name, trace=trace)
        return self._count

    def time_out(self, *_: object) -> None:
        """Handles etio's signal. If this cannot end the test, etio kills the process."""
        if self.test and self.test.thread == get_ident() and not self.is_reporting:
            self.test.outcome = "timed-out"
            raise TimedOut("etio ended this test, because it ran past the time limit")

    def forked(self) -> None:
        parent, self.test = self.test or self._employer, None
        self.events.forked()
        self.tracer.forked()
        self._has_journal = False
        self._work_for(parent.token if parent else None)
        if parent:
            # multiprocessing leaves through this function, which runs no exit handlers.
            leave = os._exit

            def report_and_leave(status: int) -> NoReturn:
                self.finish()
                leave(status)

            os._exit = report_and_leave

    def finish(self) -> None:
        self._report_failed_script()
        self.tracer.stop()
        self._report_loads()
        self._report_line_counts(self._employer.token if self._employer else None)
        outside, self._outside = self._outside, None
        if outside is not None:
            self.events.emit("helped", token="", trace=Json(self.tracer.end(outside)))
        employer, self._employer = self._employer, None
        if employer:
            trace = Json(self.tracer.end(employer.segment))
            self.events.emit("helped", token=employer.token, trace=trace)
            self._report_libraries()
        elif self.settings.selection and self._has_journal:
            # The results are in, so the interpreter need not look for garbage on its way out.
            gc.freeze()

    def _fork_for_trials(self, name: str) -> None:
        from . import trials

        self._trial = trials.run(self, name, self.settings.trials.pop(name))
        self.events.is_muted = self._trial is not None

    def _report_failed_script(self) -> None:
        """A script of tests that dies on its imports never gets as far as the runner."""
        error = getattr(sys, "last_value", None)
        outermost = getattr(sys, "last_traceback", None)
        script = outermost.tb_frame.f_code.co_filename if outermost else ""
        file = self.catalog.tree.source(script) or ""
        if error and "test" in file and not self._has_journal and self.claim("script"):
            self.events.emit("test_file", path=file)
            self.begin_test(LOADING_ID, file, is_loading=True)
            self.fail(error)
            self.end_test()
        elif error and file and not (self._has_journal or self._employer):
            surroundings.report_versions(self.events)

    def _work_for(self, token: str | None) -> None:
        self._employer = Test(token, self.tracer.begin()) if token else None
        self._outside = self.tracer.begin() if self.settings.origin and not token else None
        if self.settings.origin:
            # Unless a `helped` follows, etio knows that lines of this process are lost.
            self.events.emit("tracing_began")

    def _report_libraries(self) -> None:
        if self.settings.origin:
            roots = [self.settings.root, self.settings.origin]
            surroundings.report_libraries(self.events, self.catalog, roots)

    def _report_line_counts(self, token: str | None) -> None:
        counts = self.tracer.take_line_counts() if self.settings.counts_lines else "[]"
        if counts != "[]":
            self.events.emit("counted", token=token or "", lines=Json(counts))

    def _report_loads(self) -> None:
        loads = self.tracer.take_loads()
        if loads != "[]":
            self.events.emit("loaded", loads=Json(loads))


def code_of(function: object) -> CodeType | None:
    """The code of a test as it was written, under its decorators."""
    for _ in range(20):
        function = getattr(function, "__wrapped__", function)
    code: CodeType | None = getattr(function, "__code__", None)
    return code if type(code) is type(code_of.__code__) else None
