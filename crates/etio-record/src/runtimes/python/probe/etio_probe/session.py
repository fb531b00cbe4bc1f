"""Tracks the tests of one process and reports them, independently of the test runner."""

from __future__ import annotations

import gc
import os
import sys
from _thread import get_ident
from os import environ, fsencode, getpid

from . import failures, fingerprint
from .catalog import Catalog
from .clock import Stopwatch
from .events import EventWriter, RawJson
from .settings import Settings
from .tracer import start_tracer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any, NoReturn

    from .mutation_runner import MutantReporter
    from .stepper import Stepper

# Tells a child process which test started it.
TEST_VARIABLE = "ETIO_TEST"
LOADING_ID = "(loading the tests)"


class TimedOut(BaseException):
    """Stops a test that hangs. It is not an `Exception`, so that `except Exception` in the code
    under test does not catch it."""


class Test:
    """A running test. `token` identifies it across processes, and `segment` holds its coverage."""

    def __init__(self, token: str, segment: Any, *, is_loading: bool = False) -> None:
        self.token = token
        self.is_loading = is_loading
        self.segment = segment
        self.thread = get_ident()
        self.outcome = "passed"
        self.failure: dict[str, object] | None = None
        self.expected_errors: list[dict[str, object]] = []
        self.setups: list[int] = []
        self.stopwatch: Stopwatch | None = None
        self.stepper: Stepper | None = None


class Session:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.events = EventWriter(settings.directory)
        self.catalog = Catalog(settings, self.events)
        self.tracer = start_tracer(settings, self.catalog, self.events)
        self.test: Test | None = None
        self.runner: str | None = None
        # True while the runner formats a failure. Raising `TimedOut` then would crash the runner.
        self.is_reporting = False
        self._count = 0
        self._has_run_tests = False
        # Set in a forked process that runs one test with a mutation.
        self._mutant: MutantReporter | None = None
        # Set in a process that a test started. All coverage of this process belongs to that test.
        self._parent_test: Test | None = None
        # In a rerun, the segment for code that runs outside any test, such as a runner's hooks.
        self._outside_segment: Any = None
        self._report_line_counts(None)
        self._attribute_to(environ.get(TEST_VARIABLE))
        if not self._parent_test:
            # Importing the runner takes most of a short run, and tracing would slow that down.
            self.suspend_tracing()

    def suspend_tracing(self) -> None:
        """Pauses tracing until the next test begins or a module of the project is executed."""
        self.tracer.suspend_thread(self.catalog.is_relevant)

    def claim_runner(self, runner: str) -> bool:
        """Makes this the runner whose tests are reported. Returns False for a nested runner, which
        a test itself has started."""
        if self.runner or self._parent_test:
            return False
        if self.settings.runs_no_tests:
            raise SystemExit(0)
        self.runner = runner
        if not self._has_run_tests:
            self.tracer.keep_journal(fsencode(self.events.path("journal")))
            self._has_run_tests = True
            fingerprint.report_versions(self.events)
        self.events.emit("runner_began", pid=getpid(), runtime="python")
        return True

    def release_runner(self) -> None:
        self.runner = None
        self._report_loads()
        self._report_libraries()

    def is_inside_test(self) -> bool:
        """Whether the current code was started by a test."""
        return bool(self._parent_test or (self.test and not self.test.is_loading))

    def is_launcher(self) -> bool:
        """Whether this process has neither run tests nor been started by one. It may then be a
        launcher of the real test command, such as tox."""
        return not (self._has_run_tests or self._parent_test)

    def begin_test(
        self, name: str, file: str | None, code: CodeType | None = None, *, is_loading: bool = False
    ) -> None:
        """Starts a test. With `is_loading`, starts the loading of tests, which etio counts as a
        test only if it fails."""
        if not is_loading and name in self.settings.mutations:
            self._run_mutants(name)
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
        if name in self.settings.stepped_tests:
            from .stepper import Stepper

            stepper = Stepper(self.catalog, self.settings.stepped_tests[name])
        if not (is_loading and self.catalog.is_empty()):
            self.tracer.attach_thread()
        self.test = Test(token, self.tracer.begin(), is_loading=is_loading)
        if self.settings.is_timed:
            self.test.stopwatch = Stopwatch()
        self.test.stepper = stepper
        if stepper:
            stepper.start()

    def fail(self, error: BaseException | str) -> None:
        """Marks the current test as failed. Of several failures, as in subtests, the first is
        kept."""
        test = self.test
        if test and test.failure is None:
            if test.outcome != "timed-out":
                test.outcome = "failed"
            if isinstance(error, str):
                test.failure = {"kind": "Failed", "message": error, "stack": []}
            else:
                test.failure = failures.describe(error, self.catalog)

    def skip(self) -> None:
        if self.test and self.test.outcome == "passed":
            self.test.outcome = "skipped"

    def end_test(self) -> None:
        test = self.test
        self.test = None
        if self._mutant:
            if test is None:
                self._mutant.exit_without_result()
            self._mutant.exit_with_result(test.outcome, test.failure)
        if test is None:
            return
        if test.stepper:
            test.stepper.finish(self.events)
        duration = test.stopwatch.stop() if test.stopwatch else None
        trace = RawJson(self.tracer.end(test.segment))
        environ.pop(TEST_VARIABLE, None)
        self._report_loads()
        self._report_line_counts(test.token)
        self.events.emit(
            "test_ended",
            outcome=test.outcome,
            failure=test.failure,
            expected_errors=test.expected_errors,
            setups=test.setups,
            nanoseconds=duration,
            trace=trace,
        )

    def end_fixture(self, name: str, segment: Any) -> int:
        """Ends the segment of a shared fixture. Returns the number by which tests refer to it."""
        self._count += 1
        trace = RawJson(self.tracer.end(segment))
        self.events.emit("setup", number=self._count, name=name, trace=trace)
        return self._count

    def time_out(self, *_: object) -> None:
        """Handles the timeout signal from etio. If this cannot stop the test, etio kills the
        process."""
        if self.test and self.test.thread == get_ident() and not self.is_reporting:
            self.test.outcome = "timed-out"
            raise TimedOut("etio ended this test, because it ran past the time limit")

    def forked(self) -> None:
        parent = self.test or self._parent_test
        self.test = None
        self.events.forked()
        self.tracer.forked()
        self._has_run_tests = False
        self._attribute_to(parent.token if parent else None)
        if parent:
            # multiprocessing exits through `os._exit`, which skips the `atexit` handlers.
            real_exit = os._exit

            def report_and_exit(status: int) -> NoReturn:
                self.finish()
                real_exit(status)

            os._exit = report_and_exit

    def finish(self) -> None:
        self._report_failed_script()
        self.tracer.stop()
        self._report_loads()
        self._report_line_counts(self._parent_test.token if self._parent_test else None)
        outside = self._outside_segment
        self._outside_segment = None
        if outside is not None:
            self.events.emit("child_coverage", token="", trace=RawJson(self.tracer.end(outside)))
        parent_test = self._parent_test
        self._parent_test = None
        if parent_test:
            trace = RawJson(self.tracer.end(parent_test.segment))
            self.events.emit("child_coverage", token=parent_test.token, trace=trace)
            self._report_libraries()
        elif self.settings.selection and self._has_run_tests:
            # All results are reported, so skip the garbage collection at exit to save time.
            gc.freeze()

    def _run_mutants(self, name: str) -> None:
        from . import mutation_runner

        requests = self.settings.mutations.pop(name)
        self._mutant = mutation_runner.run(name, requests, self.catalog.tree, self.events)
        self.events.is_muted = self._mutant is not None

    def _report_failed_script(self) -> None:
        """Reports a test script that failed in its imports, before it could start a runner."""
        error = getattr(sys, "last_value", None)
        outermost = getattr(sys, "last_traceback", None)
        script = outermost.tb_frame.f_code.co_filename if outermost else ""
        file = self.catalog.tree.source(script) or ""
        if error and "test" in file and not self._has_run_tests and self.claim_runner("script"):
            self.events.emit("test_file", path=file)
            self.begin_test(LOADING_ID, file, is_loading=True)
            self.fail(error)
            self.end_test()
        elif error and file and not (self._has_run_tests or self._parent_test):
            fingerprint.report_versions(self.events)

    def _attribute_to(self, token: str | None) -> None:
        """Attributes this process's coverage to the test with this token, if there is one."""
        self._parent_test = Test(token, self.tracer.begin()) if token else None
        self._outside_segment = self.tracer.begin() if self.settings.origin and not token else None
        if self.settings.origin:
            # If no `child_coverage` event follows this one, etio knows that this process's
            # coverage is lost.
            self.events.emit("tracing_began")

    def _report_libraries(self) -> None:
        if self.settings.origin:
            roots = [self.settings.root, self.settings.origin]
            fingerprint.report_libraries(self.events, self.catalog, roots)

    def _report_line_counts(self, token: str | None) -> None:
        counts = self.tracer.take_line_counts() if self.settings.counts_lines else "[]"
        if counts != "[]":
            self.events.emit("counted", token=token or "", lines=RawJson(counts))

    def _report_loads(self) -> None:
        loads = self.tracer.take_loads()
        if loads != "[]":
            self.events.emit("loaded", loads=RawJson(loads))


def code_of(function: object) -> CodeType | None:
    """The code object of a test function, with its decorators unwrapped."""
    for _ in range(20):
        function = getattr(function, "__wrapped__", function)
    code: CodeType | None = getattr(function, "__code__", None)
    return code if type(code) is type(code_of.__code__) else None
