"""The settings that etio writes for this run."""

from __future__ import annotations

import os


class Settings:
    """The file consists of NUL-separated fields. Each entry has three: kind, key and value."""

    def __init__(self, directory: str) -> None:
        with open(directory + "/settings", "rb") as file:
            fields = [os.fsdecode(field) for field in file.read().split(b"\0")]
        entries = list(zip(fields[0::3], fields[1::3], fields[2::3]))
        options = {key: value for kind, key, value in entries if kind == "option"}

        self.directory = directory
        self.root = options["root"]
        # In a rerun, the user's working tree. It equals `root` if the sandbox uses namespaces.
        self.origin = options.get("origin")
        # Files older than this time were not built for the revision being tested.
        self.checkout_time = float(options.get("scratch-time", 0))
        # The directories, relative to the root, whose packages may have been installed.
        self.projects = [key for kind, key, _ in entries if kind == "project"]
        # The seeds of plugins that shuffle tests, by option name.
        self.seeds = {key: value for kind, key, value in entries if kind == "seed"}
        self.limits = int(options["most-contexts"]), int(options["single-calls"])
        self.wants_native = options["tracer"] == "native"
        self.wants_only_outcomes = options["tracer"] == "none"
        self.finds_all_tests = "find-all" in options
        # True if all selected tests belong to another runtime.
        self.runs_no_tests = "run-nothing" in options
        self.is_timed = "timed" in options
        self.counts_lines = "count-lines" in options
        self.stubs_imports = "stub_imports" in options
        # The id and file of each test to run, in order. If it is empty, all tests run.
        self.selection = {key: value for kind, key, value in entries if kind == "test"}
        # The ids of the tests that already finished in an earlier launch, before that crashed.
        self.skipped = {key for kind, key, _ in entries if kind == "skipped"}
        # By test id: a doctest's docstring in the working tree, or the position and hash of a
        # parametrized test's parameters.
        self.cases = {key: value for kind, key, value in entries if kind == "case"}
        # The project's top-level modules, each with the directory that it was imported from.
        self.modules = {key: value for kind, key, value in entries if kind == "module"}
        # The test whose steps are recorded, and the maximum number of steps.
        self.stepped_tests = {key: int(value) for kind, key, value in entries if kind == "stepped"}
        # For each test, the mutations to try, as `line:index:file`. An empty index means all
        # mutations of the line.
        self.mutations: dict[str, list[str]] = {}
        for kind, key, value in entries:
            if kind == "trial":
                self.mutations.setdefault(key, []).append(value)
