"""What etio asks of this run."""

from __future__ import annotations

import os


class Settings:
    """Read from a file of NUL-separated words, three for each entry."""

    def __init__(self, directory: str) -> None:
        with open(directory + "/settings", "rb") as file:
            words = [os.fsdecode(word) for word in file.read().split(b"\0")]
        entries = list(zip(words[0::3], words[1::3], words[2::3]))
        options = {key: value for kind, key, value in entries if kind == "option"}

        self.directory = directory
        self.root = options["root"]
        # The user's own tree, in a rerun. It is `root` itself if the sandbox has namespaces.
        self.origin = options.get("origin")
        # What is older than this was there before, and was not built for a revision.
        self.scratch_time = float(options.get("scratch-time", 0))
        # The directories, from the root, that may have been installed.
        self.projects = [key for kind, key, _ in entries if kind == "project"]
        # The seeds of plugins that shuffle tests, by the names of their options.
        self.seeds = {key: value for kind, key, value in entries if kind == "seed"}
        self.limits = int(options["most-contexts"]), int(options["single-calls"])
        self.wants_native = options["tracer"] == "native"
        self.wants_only_outcomes = options["tracer"] == "none"
        self.finds_all_tests = "find-all" in options
        # All the tests to run are another runtime's.
        self.runs_nothing = "run-nothing" in options
        self.is_timed = "timed" in options
        self.counts_lines = "count-lines" in options
        self.is_lenient = "lenient" in options
        # The id and file of each test to run, in their order. With none, all run.
        self.selection = {key: value for kind, key, value in entries if kind == "test"}
        # The ids of the tests that ended in an earlier launch, which a crash cut short.
        self.skipped = {key for kind, key, _ in entries if kind == "skipped"}
        # For a doctest, today's docstring. For a parametrised test, its position and a hash.
        self.cases = {key: value for kind, key, value in entries if kind == "case"}
        # The project's top-level modules, each with the directory that it was imported from.
        self.modules = {key: value for kind, key, value in entries if kind == "module"}
        # The test whose steps are recorded, with the most steps to keep.
        self.stepped = {key: int(value) for kind, key, value in entries if kind == "stepped"}
        # For each test, the changes to try: a line, a change's number or nothing for all, a file.
        self.trials: dict[str, list[str]] = {}
        for kind, key, value in entries:
            if kind == "trial":
                self.trials.setdefault(key, []).append(value)
