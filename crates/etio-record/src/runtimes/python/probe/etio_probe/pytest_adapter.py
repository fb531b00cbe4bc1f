"""Tells the session where pytest's tests begin and end, and runs only the selected ones."""

from __future__ import annotations

import os
import sys
from binascii import crc32
from typing import Any, Generator

from _pytest.config import hookimpl

from . import failures
from .session import Session, code_of

Wrapper = Generator[None, Any, None]
CONTAINERS = (tuple, list, dict)

# A conftest.py that does not load stops pytest before it has any test to blame.
CONFTEST_ID = "(loading conftest.py)"

# The options of pytest-randomly and pytest-random-order.
SEED_OPTIONS = ("randomly_seed", "random_order_seed")

# A run of selected tests needs no workers, must not stop early or overwrite the user's reports,
# and may meet an older configuration with settings that today's plugins do not know.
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
    """PYTEST_PLUGINS would also reach the runs of pytest that tests start, and could break them."""
    get_config = config_module.get_config

    def get_config_with_plugin(*args: Any, **kwargs: Any) -> Any:
        config = get_config(*args, **kwargs)
        if session.claim("pytest"):
            config.pluginmanager.register(Plugin(session), "etio")
            config.add_cleanup(session.release)
            rewrite_untraced(session)
        return config

    config_module.get_config = get_config_with_plugin


def rewrite_untraced(session: Session) -> None:
    """Rewriting a file's assertions takes long, and runs none of the project's code."""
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
        # An id begins with a path from pytest's rootdir, which an older revision may put elsewhere.
        self._selected = {
            (file, inner_name(name)): name for name, file in self._settings.selection.items()
        }
        # For each file, the functions and classes that hold the selected tests.
        self._outer_names: dict[str, set[str]] = {}
        for file, name in self._selected:
            outer = name.partition("[")[0].partition("::")[0]
            self._outer_names.setdefault(file, set()).add(outer)
        self._fixtures: dict[object, int] = {}
        self._error: BaseException | None = None

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Wrapper:
        if self._selected:
            vars(early_config.known_args_namespace).update(SELECTED_RUN_OPTIONS)
        self._session.begin_test(CONFTEST_ID, None, is_loading=True)
        outcome = yield
        if outcome.excinfo:
            self._session.fail(loading_error(outcome.excinfo[1]))
        self._session.end_test()

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Wrapper:
        # Passing tests are evidence, so one file that does not load must not hold back the rest.
        config.option.continue_on_collection_errors = True
        if self._settings.origin:
            # Laying out a traceback takes far longer than most tests do.
            config.option.tbstyle = "native"
        for option, seed in self._settings.seeds.items():
            setattr(config.option, option, int(seed) if option == "randomly_seed" else seed)
        if self._selected:
            vars(config.option).update(SELECTED_RUN_OPTIONS)
            files = dict.fromkeys(file for file, _ in self._selected if file)
            paths = [f"{self._settings.root}/{file}" for file in files]
            # A revision may lack one of the files, and pytest would then run none.
            config.args = [path for path in paths if os.path.exists(path)] or paths or config.args
        yield

    @hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        """An older configuration may not register today's markers. Without one, none is checked."""
        if self._selected:
            sys.modules["_pytest.mark"].MARK_GEN._config = None

    def pytest_plugin_registered(self, plugin: object) -> None:
        file = getattr(plugin, "__file__", None)
        if isinstance(file, str) and file.endswith("conftest.py"):
            self._report_test_file(self._session.catalog.tree.relative(file))

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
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
        """Makes no items of a module's other functions and classes."""
        if not self._selected or type(collector).__name__ != "Module":
            return None
        wanted = self._outer_names.get(self._file(collector) or "", set())
        # A plugin may give a test another name than that of its function.
        is_certain = wanted and wanted.issubset(vars(collector.obj))
        return [] if is_certain and name not in wanted else None

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> Wrapper:
        for file in {self._file(item) for item in items if not is_doctest(item)}:
            self._report_test_file(file)
        collected = list(items)
        yield
        if self._selected:
            # A plugin that splits the suite into shards would now put the tests into other ones.
            items[:] = dict.fromkeys(items + collected)
            self._follow_changed_ids(items)
            places = {key: place for place, key in enumerate(self._selected)}
            chosen = [item for item in items if self._key(item) in places]
            items[:] = sorted(chosen, key=lambda item: places[self._key(item)])
        elif self._settings.skipped:
            items[:] = [item for item in items if item.nodeid not in self._settings.skipped]
        self._session.events.emit("planned", tests=len(items))
        for option in SEED_OPTIONS:
            seed = str(getattr(config.option, option, ""))
            # pytest-random-order draws one even when it is off.
            is_on = option == "randomly_seed" or config.getoption("random_order_enabled", False)
            if is_on and seed.rpartition(":")[2].isdigit():
                self._session.events.emit("seed", option=option, value=seed)

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        code = code_of(getattr(item, "function", None))
        self._report_case(item)
        self._session.begin_test(self._id(item), self._file(item), code)
        outcome = yield
        if outcome.excinfo:
            self._session.skip()
        self._session.end_test()

    @hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        if fixturedef.scope == "function":
            yield
            return
        segment = self._session.tracer.begin()
        yield
        self._fixtures[fixturedef] = self._session.end_setup(fixturedef.argname, segment)

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Wrapper:
        self._session.is_reporting = True
        yield
        self._session.is_reporting = False
        self._error = call.excinfo.value if call.excinfo else None
        if self._session.test and call.when != "teardown":
            used = getattr(getattr(item, "_request", None), "_fixture_defs", {}).values()
            self._session.test.setups = [self._fixtures[f] for f in used if f in self._fixtures]

    @hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        """Only the report that is logged is final: other plugins may retry a test or excuse it."""
        error, self._error = self._error, None
        is_subtest = hasattr(report, "context")
        if report.failed:
            self._session.fail(error or str(report.longrepr))
        elif report.skipped and not is_subtest:
            self._session.skip()

    def pytest_internalerror(self, excinfo: Any) -> None:
        self._session.events.emit("runner_failed", error=excinfo.exconly()[:200])

    def _report_case(self, item: Any) -> None:
        """What the id alone does not say of a test, and an older revision may have otherwise."""
        name, settings = self._id(item), self._settings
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
        """Their position when the test was first recorded, and a hash of their id and values."""
        if not hasattr(item, "callspec"):
            return ""
        # Containers are named by their position in a list, so the id does not tell their values.
        values = item.callspec.params.values()
        data = [value for value in values if type(value) in CONTAINERS and is_plain(value)]
        text = ascii([self._key(item)[1], data]).replace(self._settings.root, "")
        text = text.replace(self._settings.origin or self._settings.root, "")
        recorded = self._settings.cases.get(self._id(item), "").partition(" ")[0]
        return f"{recorded or position_of(item)} {crc32(text.encode())}"

    def _follow_changed_ids(self, items: list[Any]) -> None:
        """A selected test whose id holds a random value or the time is found by its position."""
        keys = [self._key(item) for item in items]
        unclaimed = {
            (file, name.partition("[")[0], position_of(item)): (file, name)
            for (file, name), item in zip(keys, items)
            if hasattr(item, "callspec") and (file, name) not in self._selected
        }
        present, selected = set(keys), {}
        for key, test_id in self._selected.items():
            position = self._settings.cases.get(test_id, "").partition(" ")[0]
            place = (key[0], key[1].partition("[")[0], position)
            selected[key if key in present else unclaimed.get(place, key)] = test_id
        self._selected = selected

    def _file(self, node: Any) -> str | None:
        return self._session.catalog.tree.relative(str(getattr(node, "path", None) or node.fspath))

    def _key(self, node: Any) -> tuple[str, str]:
        name = inner_name(node.nodeid)
        if self._settings.origin:
            name = name.replace(self._settings.root, self._settings.origin)
        return self._file(node) or "", name

    def _id(self, node: Any) -> str:
        own: str = node.nodeid
        return self._selected.get(self._key(node), own) if self._selected else own

    def _report_test_file(self, file: str | None) -> None:
        if file:
            self._session.events.emit("test_file", path=file)


def inner_name(test_id: str) -> str:
    """What follows the file. pytest-xdist may add a group after an `@`, which a rerun lacks."""
    name = test_id.partition("::")[2]
    return name[: name.rfind("@")] if name.rfind("@") > name.rfind("]") else name


def is_doctest(node: object) -> bool:
    """A file with doctests is the product, and must not be laid over older revisions."""
    return type(node).__name__.startswith("Doctest")


def position_of(item: Any) -> str:
    """Of a parametrised test, among those of its function."""
    return ",".join(str(index) for index in item.callspec.indices.values())


def doctest_examples(docstring: str) -> object:
    import doctest

    return doctest.DocTestParser().get_examples(docstring)


def is_plain(value: Any, depth: int = 0) -> bool:
    """Whether it is small data, whose text is the same in every run and runs no code to make."""
    if type(value) not in CONTAINERS:
        return value is None or type(value) in (str, bytes, int, float, bool)
    items = value.items() if type(value) is dict else value
    return depth < 5 and len(value) < 100 and all(is_plain(item, depth + 1) for item in items)


def loading_error(error: BaseException) -> BaseException:
    """What went wrong, without pytest's wrapping."""
    wrappers = ("CollectError", "ConftestImportFailure")
    links = failures.chain(error)
    return next((link for link in links if type(link).__name__ not in wrappers), error)
