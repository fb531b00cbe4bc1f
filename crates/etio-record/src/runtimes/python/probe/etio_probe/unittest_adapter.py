"""Tells the session where unittest's tests begin and end, and runs only the selected ones.

unittest has no plugin interface, so this module wraps its methods. The wrappers do nothing when
pytest is the runner.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import unittest
from collections.abc import Iterator

from . import expected_errors
from .session import LOADING_ID, Session, code_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

# unittest hides the frames of modules that define this name from its tracebacks.
__unittest = True

FAILED_IMPORT = "unittest.loader._FailedTest."


def install(session: Session) -> None:
    adapter = Adapter(session)
    wrap(unittest.TestProgram, "createTests", adapter.create_tests)
    wrap(unittest.TestLoader, "discover", adapter.discover)
    wrap(unittest.TestLoader, "_match_path", adapter.match_path)
    wrap(unittest.loader, "_make_failed_import_test", adapter.make_failed_import)
    wrap(unittest.TestSuite, "run", adapter.run_suite)
    wrap(unittest.TestSuite, "_handleModuleFixture", adapter.set_up_module)
    wrap(unittest.TestSuite, "_handleClassSetUp", adapter.set_up_class)
    wrap(unittest.TestSuite, "_tearDownPreviousClass", adapter.tear_down_class)
    wrap(unittest.TestSuite, "_handleModuleTearDown", adapter.tear_down)
    wrap(unittest.TestCase, "run", adapter.run_test)
    expected_errors.install(session, expected_errors.OF_UNITTEST)


def wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, wrapped)


def tests_of(suite: Any) -> Iterator[unittest.TestCase]:
    for test in suite:
        if isinstance(test, unittest.BaseTestSuite):
            yield from tests_of(test)
        elif isinstance(test, unittest.TestCase):
            yield test


@contextlib.contextmanager
def listening(result: Any, **listeners: Callable[..., None]) -> Iterator[None]:
    """Calls a listener before each named method of a result object. The object is patched in place,
    because tests inspect it and would notice a proxy."""

    def notify_and_call(original: Any, listener: Callable[..., None], *args: Any) -> Any:
        listener(*args)
        return original(*args)

    methods = {name: getattr(result, name) for name in listeners if hasattr(result, name)}
    instance_attributes = dict(vars(result))
    for name, method in methods.items():
        setattr(result, name, functools.partial(notify_and_call, method, listeners[name]))
    try:
        yield
    finally:
        for name in methods:
            delattr(result, name)
        vars(result).update(
            {name: instance_attributes[name] for name in methods if name in instance_attributes}
        )


class Adapter:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._selection = session.settings.selection
        self._import_errors: dict[str, BaseException | None] = {}
        # For each module and class: the number of its setup's trace, and the error if it failed.
        self._setups: dict[object, int] = {}
        self._setup_errors: dict[object, BaseException] = {}
        self._last_test: Any = None
        # While it is not None, discovery imports only these files.
        self._wanted_files: set[str] | None = None
        self._finds_all = session.settings.finds_all_tests

    def create_tests(self, original: Any, *args: Any, **kwargs: Any) -> None:
        with self._as_runner() as is_claimed:
            if not is_claimed:
                original(*args, **kwargs)
                return
            self._session.begin_test(LOADING_ID, None, is_loading=True)
            try:
                original(*args, **kwargs)
            except BaseException as error:
                if error.__class__ is not SystemExit:
                    self._session.fail(error)
                raise
            finally:
                self._session.end_test()

    def discover(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        """First tries discovery in the selected tests' files only. Falls back to full discovery if
        tests are missing, because another file may be the one that loads them."""
        is_outermost = self._wanted_files is None and not self._finds_all
        knows_files = self._selection and all(self._selection.values())
        if not knows_files or not is_outermost or self._session.is_inside_test():
            return original(*args, **kwargs)
        self._wanted_files = set(self._selection.values())
        try:
            suite = original(*args, **kwargs)
        finally:
            self._wanted_files = None
        found = {test.id() for test in tests_of(suite)}
        if found.issuperset(self._selection) or self._import_errors:
            return suite
        self._finds_all = True
        return original(*args, **kwargs)

    def match_path(self, original: Any, loader: Any, name: str, path: str, pattern: str) -> Any:
        wanted = self._wanted_files
        is_wanted = wanted is None or self._session.catalog.tree.relative(path) in wanted
        return is_wanted and original(loader, name, path, pattern)

    def make_failed_import(self, original: Any, name: str, *args: Any) -> Any:
        """Saves the import error, because unittest's placeholder test only raises its text."""
        self._import_errors[FAILED_IMPORT + name] = sys.exc_info()[1]
        return original(name, *args)

    def run_suite(self, original: Any, suite: Any, result: Any, *args: Any, **kwargs: Any) -> Any:
        with self._as_runner() as is_outermost:
            if is_outermost:
                self._plan(suite, result)
            return original(suite, result, *args, **kwargs)

    def set_up_module(self, original: Any, suite: Any, test: Any, result: Any) -> None:
        self._set_up(type(test).__module__, functools.partial(original, suite), test, result)

    def set_up_class(self, original: Any, suite: Any, test: Any, result: Any) -> None:
        self._set_up(type(test), functools.partial(original, suite), test, result)

    def tear_down_class(self, original: Any, suite: Any, test: Any, result: Any) -> None:
        if type(test) is type(self._last_test):
            original(suite, test, result)
        else:
            self.tear_down(lambda *_: original(suite, test, result), suite, result)

    def tear_down(self, original: Any, suite: Any, result: Any) -> None:
        """Attributes an error in a teardown to the last test, as pytest does."""
        session = self._session
        test = self._last_test
        if test is None or not self._is_between_tests() or not hasattr(result, "__dict__"):
            original(suite, result)
            return
        session.begin_test(test.id(), self._file(test), is_loading=True)
        try:
            with listening(result, addError=lambda _, exc_info: session.fail(exc_info[1])):
                original(suite, result)
        finally:
            session.skip()
            session.end_test()

    def run_test(self, original: Any, test: Any, result: Any = None) -> Any:
        session = self._session
        if not self._is_between_tests() or not hasattr(result, "__dict__"):
            return original(test, result)

        def fail(_: object, exc_info: Any) -> None:
            if exc_info:
                session.fail(self._import_errors.get(test.id()) or exc_info[1])

        self._begin(test)
        self._last_test = test
        try:
            with listening(
                result,
                addError=fail,
                addFailure=fail,
                addSubTest=lambda _, subtest, exc_info: fail(subtest, exc_info),
                addSkip=lambda skipped, _: session.skip() if skipped is test else None,
                addExpectedFailure=lambda *_: session.skip(),
                addUnexpectedSuccess=lambda _: session.fail("unexpected success"),
            ):
                return original(test, result)
        finally:
            session.end_test()

    @contextlib.contextmanager
    def _as_runner(self) -> Iterator[bool]:
        is_claimed = self._session.claim_runner("unittest")
        try:
            yield is_claimed
        finally:
            if is_claimed:
                self._session.release_runner()

    def _is_between_tests(self) -> bool:
        return self._session.runner == "unittest" and self._session.test is None

    def _plan(self, suite: Any, result: Any) -> None:
        files = set()
        pending = [suite]
        while pending:
            inner = pending.pop()
            tests = [test for test in inner if isinstance(test, unittest.TestCase)]
            files |= {self._file(test) for test in tests}
            pending += [test for test in inner if isinstance(test, unittest.BaseTestSuite)]
            if self._selection or self._session.settings.skipped:
                unwanted = {id(test) for test in tests if not self._is_selected(test.id())}
                inner._tests = [test for test in inner if id(test) not in unwanted]
        for file in filter(None, files):
            self._session.events.emit("test_file", path=file)
        self._session.events.emit("planned", tests=suite.countTestCases())
        if self._selection:
            result.failfast = False
            self._pass_fixed_imports()

    def _is_selected(self, name: str) -> bool:
        """The placeholder test for a module that fails to import is also selected if the module has
        selected tests, because it explains why they are missing."""
        if not self._selection:
            return name not in self._session.settings.skipped
        if name in self._selection or not name.startswith(FAILED_IMPORT):
            return name in self._selection
        module = f".{name[len(FAILED_IMPORT) :]}."
        return any(module in f".{selected}" for selected in self._selection)

    def _pass_fixed_imports(self) -> None:
        """Reports a selected placeholder test as passed if its module now imports, since unittest
        then creates no such test."""
        for name in self._selection:
            suffix = "." + name[len(FAILED_IMPORT) :]
            is_fixed = name.startswith(FAILED_IMPORT) and name not in self._import_errors
            if is_fixed and any(("." + module).endswith(suffix) for module in list(sys.modules)):
                self._session.begin_test(name, None)
                self._session.end_test()

    def _set_up(self, owner: object, handle: Any, test: Any, result: Any) -> None:
        """unittest calls the setup handler for each test, but it only does work for the first test
        of a module or class."""
        if not self._is_between_tests() or not hasattr(result, "__dict__"):
            handle(test, result)
            return
        if owner not in self._setups:
            self._record_setup(owner, handle, test, result)
        else:
            handle(test, result)
        # unittest silently skips the tests whose setup failed. Report them as failed.
        if owner in self._setup_errors:
            self._begin(test)
            self._session.fail(self._setup_errors[owner])
            self._session.end_test()

    def _record_setup(self, owner: object, handle: Any, test: Any, result: Any) -> None:
        def on_error(holder: Any, exc_info: Any) -> None:
            if holder.id().startswith("setUp"):
                self._setup_errors.setdefault(owner, exc_info[1])
            else:
                teardown_errors.append(exc_info[1])

        # The setup of a module begins with the teardown of the previous module.
        teardown_errors: list[BaseException] = []
        # If the setup hangs or crashes, the failure is attributed to this test.
        self._session.begin_test(test.id(), self._file(test), is_loading=True)
        segment = self._session.tracer.begin()
        try:
            with listening(result, addError=on_error):
                handle(test, result)
        finally:
            self._setups[owner] = self._session.end_fixture(str(owner), segment)
            self._session.skip()
            self._session.end_test()
        if teardown_errors and self._last_test is not None:
            self._begin(self._last_test)
            self._session.fail(teardown_errors[0])
            self._session.end_test()

    def _begin(self, test: Any) -> None:
        method = getattr(type(test), getattr(test, "_testMethodName", ""), None)
        self._session.begin_test(test.id(), self._file(test), code_of(method))
        if self._session.test:
            owners = (type(test).__module__, type(test))
            self._session.test.setups = [self._setups[o] for o in owners if o in self._setups]

    def _file(self, test: Any) -> str | None:
        file = getattr(sys.modules.get(type(test).__module__), "__file__", None)
        return self._session.catalog.tree.source(file) if file else None
