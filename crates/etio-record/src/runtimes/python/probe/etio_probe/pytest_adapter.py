"""Tells the session where pytest's tests begin and end, and runs only the selected ones."""

from __future__ import annotations

import os
import sys
from binascii import crc32
from typing import Any, Generator

from _pytest.config import hookimpl

from . import expected_errors, failures
from .session import Session, code_of

HookWrapper = Generator[None, Any, None]
CONTAINERS = (tuple, list, dict)

# If a conftest.py fails to load, pytest stops before it has any tests. The failure gets this id.
CONFTEST_ID = "(loading conftest.py)"

# The options of pytest-randomly and pytest-random-order.
SEED_OPTIONS = ("randomly_seed", "random_order_seed")

# Overrides for a run of selected tests. Such a run needs no workers, and must not stop early or
# overwrite the user's reports. It is not strict, because an older revision's configuration may have
# settings that the installed plugins do not know.
SELECTED_RUN_OPTIONS = {
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "maxfail": 0,
    "lf": False,
    "stepwise": False,
    "xmlpath": None,
    "htmlpath": None,
    "cov_source": [],
    "strict": False,
    "strict_config": False,
    "pyargs": False,
}


def install(session: Session, config_module: Any) -> None:
    """Registers the plugin by patching `get_config`. PYTEST_PLUGINS would also affect the pytest
    runs that tests start themselves, and could break them."""
    get_config = config_module.get_config

    def get_config_with_plugin(*args: Any, **kwargs: Any) -> Any:
        config = get_config(*args, **kwargs)
        if session.claim_runner("pytest"):
            config.pluginmanager.register(Plugin(session), "etio")
            config.add_cleanup(session.release_runner)
            rewrite_untraced(session)
            expected_errors.install(session, expected_errors.OF_PYTEST)
        return config

    config_module.get_config = get_config_with_plugin


def rewrite_untraced(session: Session) -> None:
    """Pauses tracing during assertion rewriting, which is slow and runs no project code."""
    module: Any = sys.modules.get("_pytest.assertion.rewrite")
    rewrite = getattr(module, "_rewrite_test", None)
    if rewrite is None:
        return

    def untraced(*args: Any) -> Any:
        __tracebackhide__ = True
        session.suspend_tracing()
        try:
            return rewrite(*args)
        finally:
            if not session.catalog.is_empty():
                session.tracer.attach_thread()

    module._rewrite_test = untraced


class Plugin:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._settings = session.settings
        # Maps (file, name) to the test id. Ids cannot be matched directly, because they start with
        # a path from pytest's rootdir, which may differ at an older revision.
        self._selected = {
            (file, name_in_file(name)): name for name, file in self._settings.selection.items()
        }
        # For each file, the top-level functions and classes that contain selected tests.
        self._top_level_names: dict[str, set[str]] = {}
        for file, name in self._selected:
            outer = name.partition("[")[0].partition("::")[0]
            self._top_level_names.setdefault(file, set()).add(outer)
        self._fixtures: dict[object, int] = {}
        self._error: BaseException | None = None

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> HookWrapper:
        if self._selected:
            vars(early_config.known_args_namespace).update(SELECTED_RUN_OPTIONS)
        self._session.begin_test(CONFTEST_ID, None, is_loading=True)
        outcome = yield
        if outcome.excinfo:
            self._session.fail(loading_error(outcome.excinfo[1]))
        self._session.end_test()

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> HookWrapper:
        # etio needs the passing tests too, so a file that fails to load must not stop the run.
        config.option.continue_on_collection_errors = True
        if self._settings.origin:
            # Formatting a traceback in pytest's own style takes longer than most tests.
            config.option.tbstyle = "native"
        for option, seed in self._settings.seeds.items():
            setattr(config.option, option, int(seed) if option == "randomly_seed" else seed)
        if self._selected:
            vars(config.option).update(SELECTED_RUN_OPTIONS)
            files = dict.fromkeys(file for file, _ in self._selected if file)
            paths = [f"{self._settings.root}/{file}" for file in files]
            # If one file is missing at this revision, pytest would refuse to run the others.
            config.args = [path for path in paths if os.path.exists(path)] or paths or config.args
        yield

    @hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        """Turns off the check for unknown markers, because an older revision's configuration may
        not register the markers that the backported tests use."""
        if self._selected:
            sys.modules["_pytest.mark"].MARK_GEN._config = None

    def pytest_plugin_registered(self, plugin: object) -> None:
        file = getattr(plugin, "__file__", None)
        if isinstance(file, str) and file.endswith("conftest.py"):
            self._report_test_file(self._session.catalog.tree.relative(file))

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> HookWrapper:
        if self._session.test or type(collector).__name__ == "Session":
            yield
            return
        self._session.begin_test(self._id(collector), self._file(collector), is_loading=True)
        outcome = yield
        report = None if outcome.excinfo else outcome.get_result()
        if report is None or report.skipped:
            self._session.skip()
        elif report.failed:
            excinfo = getattr(getattr(report, "call", None), "excinfo", None)
            self._session.fail(loading_error(excinfo.value) if excinfo else str(report.longrepr))
            if type(collector).__name__ == "Module":
                self._report_test_file(self._file(collector))
        self._session.end_test()

    @hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str) -> list[Any] | None:
        """Skips collecting the functions and classes of a module that contain no selected test."""
        if not self._selected or type(collector).__name__ != "Module":
            return None
        wanted = self._top_level_names.get(self._file(collector) or "", set())
        # A plugin may name a test differently from its function. Then collect everything.
        are_all_defined = wanted and wanted.issubset(vars(collector.obj))
        return [] if are_all_defined and name not in wanted else None

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> HookWrapper:
        for file in {self._file(item) for item in items if not is_doctest(item)}:
            self._report_test_file(file)
        collected = list(items)
        yield
        if self._selected:
            # Restore the items that other plugins removed. A sharding plugin assigns tests to
            # different shards when fewer files are collected.
            items[:] = dict.fromkeys(items + collected)
            self._match_changed_ids(items)
            order = {key: index for index, key in enumerate(self._selected)}
            selected_items = [item for item in items if self._key(item) in order]
            items[:] = sorted(selected_items, key=lambda item: order[self._key(item)])
        elif self._settings.skipped:
            items[:] = [item for item in items if item.nodeid not in self._settings.skipped]
        self._session.events.emit("planned", tests=len(items))
        for option in SEED_OPTIONS:
            seed = str(getattr(config.option, option, ""))
            # pytest-random-order picks a seed even when it is disabled.
            is_on = option == "randomly_seed" or config.getoption("random_order_enabled", False)
            if is_on and seed.rpartition(":")[2].isdigit():
                self._session.events.emit("seed", option=option, value=seed)

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> HookWrapper:
        code = code_of(getattr(item, "function", None))
        self._report_case(item)
        self._session.begin_test(self._id(item), self._file(item), code)
        outcome = yield
        if outcome.excinfo:
            self._session.skip()
        self._session.end_test()

    @hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> HookWrapper:
        if fixturedef.scope == "function":
            yield
            return
        segment = self._session.tracer.begin()
        yield
        self._fixtures[fixturedef] = self._session.end_fixture(fixturedef.argname, segment)

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> HookWrapper:
        self._session.is_reporting = True
        yield
        self._session.is_reporting = False
        self._error = call.excinfo.value if call.excinfo else None
        if self._session.test and call.when != "teardown":
            used = getattr(getattr(item, "_request", None), "_fixture_defs", {}).values()
            self._session.test.setups = [self._fixtures[f] for f in used if f in self._fixtures]

    @hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        """Takes the outcome from the logged report, which is final. Before that, other plugins may
        still retry the test or turn a failure into a pass."""
        error, self._error = self._error, None
        is_subtest = hasattr(report, "context")
        if report.failed:
            self._session.fail(error or str(report.longrepr))
        elif report.skipped and not is_subtest:
            self._session.skip()

    def pytest_internalerror(self, excinfo: Any) -> None:
        self._session.events.emit("runner_failed", error=excinfo.exconly()[:200])

    def _report_case(self, item: Any) -> None:
        """Reports the part of a test that its id does not identify and that may differ at an older
        revision: the text of a doctest, or the parameters of a parametrized test."""
        name = self._id(item)
        settings = self._settings
        if is_doctest(item):
            if name in settings.cases:
                item.dtest.docstring = settings.cases[name]
                item.dtest.examples = doctest_examples(item.dtest.docstring)
            case = item.dtest.docstring
        else:
            case = self._describe_parameters(item)
        if case:
            self._session.events.emit("case", id=name, text=case)

    def _describe_parameters(self, item: Any) -> str:
        """The position of the test's parameters in the first recording, followed by a hash of their
        id and values."""
        if not hasattr(item, "callspec"):
            return ""
        # pytest names a container by its position in the parameter list, so hash its contents too.
        values = item.callspec.params.values()
        data = [value for value in values if type(value) in CONTAINERS and is_plain(value)]
        text = ascii([self._key(item)[1], data]).replace(self._settings.root, "")
        text = text.replace(self._settings.origin or self._settings.root, "")
        recorded = self._settings.cases.get(self._id(item), "").partition(" ")[0]
        return f"{recorded or position_of(item)} {crc32(text.encode())}"

    def _match_changed_ids(self, items: list[Any]) -> None:
        """Matches selected tests whose id changes between runs, because it contains a random value
        or the time, by the position of their parameters."""
        keys = [self._key(item) for item in items]
        unmatched = {
            (file, name.partition("[")[0], position_of(item)): (file, name)
            for (file, name), item in zip(keys, items)
            if hasattr(item, "callspec") and (file, name) not in self._selected
        }
        present = set(keys)
        selected = {}
        for key, test_id in self._selected.items():
            position = self._settings.cases.get(test_id, "").partition(" ")[0]
            slot = (key[0], key[1].partition("[")[0], position)
            selected[key if key in present else unmatched.get(slot, key)] = test_id
        self._selected = selected

    def _file(self, node: Any) -> str | None:
        return self._session.catalog.tree.relative(str(getattr(node, "path", None) or node.fspath))

    def _key(self, node: Any) -> tuple[str, str]:
        name = name_in_file(node.nodeid)
        if self._settings.origin:
            name = name.replace(self._settings.root, self._settings.origin)
        return self._file(node) or "", name

    def _id(self, node: Any) -> str:
        node_id: str = node.nodeid
        return self._selected.get(self._key(node), node_id) if self._selected else node_id

    def _report_test_file(self, file: str | None) -> None:
        if file:
            self._session.events.emit("test_file", path=file)


def name_in_file(test_id: str) -> str:
    """The part of a test id after the file, without the `@group` suffix that pytest-xdist may add
    and that is absent in a rerun."""
    name = test_id.partition("::")[2]
    return name[: name.rfind("@")] if name.rfind("@") > name.rfind("]") else name


def is_doctest(node: object) -> bool:
    """A file with doctests is production code, so it must not be backported as a test file."""
    return type(node).__name__.startswith("Doctest")


def position_of(item: Any) -> str:
    """The position of a parametrized test among the tests of its function."""
    return ",".join(str(index) for index in item.callspec.indices.values())


def doctest_examples(docstring: str) -> object:
    import doctest

    return doctest.DocTestParser().get_examples(docstring)


def is_plain(value: Any, depth: int = 0) -> bool:
    """Whether the value is small data whose `repr` is stable and runs no project code."""
    if type(value) not in CONTAINERS:
        return value is None or type(value) in (str, bytes, int, float, bool)
    items = value.items() if type(value) is dict else value
    return depth < 5 and len(value) < 100 and all(is_plain(item, depth + 1) for item in items)


def loading_error(error: BaseException) -> BaseException:
    """The original error, without the exceptions that pytest wraps around it."""
    wrappers = ("CollectError", "ConftestImportFailure")
    links = failures.cause_chain(error)
    return next((link for link in links if type(link).__name__ not in wrappers), error)
