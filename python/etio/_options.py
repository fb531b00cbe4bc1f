"""The keywords of each function. scripts/python_types.py writes this file."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date, timedelta
from typing import Literal, TypedDict

from ._args import Path


class Why(TypedDict, total=False):
    allow_network: bool
    allow_write: Path | Iterable[Path] | None
    base: str | None
    budget: str | float | timedelta | None
    calls: Literal["contexts", "shapes", "ordered"] | None
    cases: Path | None
    confidence: float | None
    dependencies: bool
    experiments: int | None
    good: Path | None
    include_tests: bool
    isolate: bool
    jobs: int | None
    junit: Path | Iterable[Path] | None
    max_causes: int | None
    max_contexts: int | None
    max_hunk_trials: int | None
    max_revisions: int | None
    no_cache: bool
    no_callers: bool
    no_config: bool
    no_confirm: bool
    no_sandbox: bool
    no_test_report: bool
    parallel: int | None
    patch: Path | None
    probe: Literal["native", "pure"] | None
    ranker: (
        Literal[
            "default",
            "ochiai",
            "dstar",
            "tarantula",
            "di-fatta",
            "total",
            "entropy",
            "combined",
            "liu",
        ]
        | None
    )
    reference: str | None
    reruns: int | None
    run_one: str | None
    setup: str | None
    slower: bool
    test: str | Iterable[str] | None
    test_report: Path | None
    timeout: str | float | timedelta | None
    top: int | None


class Locate(TypedDict, total=False):
    allow_network: bool
    allow_write: Path | Iterable[Path] | None
    budget: int | None
    calls: Literal["contexts", "shapes", "ordered"] | None
    cases: Path | None
    experiments: int | None
    include_tests: bool
    jobs: int | None
    junit: Path | Iterable[Path] | None
    level: Literal["function", "class", "file", "package"] | None
    max_contexts: int | None
    model: Path | None
    no_config: bool
    no_sandbox: bool
    no_test_report: bool
    probe: Literal["native", "pure"] | None
    ranker: (
        Literal[
            "default",
            "ochiai",
            "dstar",
            "tarantula",
            "di-fatta",
            "total",
            "entropy",
            "combined",
            "liu",
        ]
        | None
    )
    reference: str | None
    run_one: str | None
    test: str | Iterable[str] | None
    test_report: Path | None
    timeout: str | float | timedelta | None
    top: int | None
    within: str | None


class Isolate(TypedDict, total=False):
    allow_network: bool
    allow_write: Path | Iterable[Path] | None
    cases: Path | None
    check: str | None
    expect: Path | None
    experiments: int | None
    fail: str | None
    invariants: Path | None
    jobs: int | None
    labels: int | None
    no_config: bool
    no_sandbox: bool
    output_file: Path | None
    pass_: str | Iterable[str] | None
    timeout: str | float | timedelta | None
    top: int | None


class Origin(TypedDict, total=False):
    affected: bool
    algorithm: Literal["default", "b", "ag", "ma", "l", "r", "pydriller"] | None
    all: bool
    allow_network: bool
    allow_write: Path | Iterable[Path] | None
    bug_label: str | Iterable[str] | None
    by_file: bool
    callgraph: Path | None
    confirm: bool
    copies: int | None
    date_filter: bool
    ext: str | Iterable[str] | None
    from_ag: bool
    github: str | bool | None
    github_api: str | None
    good_linkers: bool
    horizon: int | None
    ignore_message: bool
    ignore_revs: Path | None
    issues: Path | Iterable[Path] | None
    jobs: int | None
    labels: Path | None
    linker_model: Path | None
    max_files: int | None
    max_followed: int | None
    model: Path | None
    no_config: bool
    no_sandbox: bool
    only_issues: bool
    part: str | None
    reported: str | date | None
    runs: Path | None
    sets: Literal["input", "output", "both"] | bool | None
    sets_file: Path | None
    setup: str | None
    skip_reverts: bool
    staged: bool


class Diff(TypedDict, total=False):
    explain: bool
    jobs: int | None
    lines: bool
    max_candidates: int | None
    max_file_bytes: int | None
    max_match_steps: int | None
    max_parser_steps: int | None
    no_config: bool
    pattern: Path | Iterable[Path] | None


class Changes(TypedDict, total=False):
    exclude: Path | Iterable[Path] | None
    explain: bool
    first_parent: bool
    fixes: bool
    jobs: int | None
    language: str | Iterable[str] | None
    like: str | None
    max_candidates: int | None
    max_file_bytes: int | None
    max_files: int | None
    max_hunks: int | None
    max_match_steps: int | None
    max_parser_steps: int | None
    message: str | None
    min_files: int | None
    min_hunks: int | None
    no_config: bool
    pairs: Path | None
    part: str | None
    path: Path | Iterable[Path] | None
    pattern: Path | Iterable[Path] | None
    since: str | date | None
    skip_tests: bool
    top: int | None
    until: str | date | None
    whole_files: bool
    with_tests: bool


class Callgraph(TypedDict, total=False):
    algorithm: Literal["refined", "datareach", "walk", "rta", "cha"] | None
    budget: int | None
    callees: str | None
    callers: str | None
    entry: str | Iterable[str] | None
    jdk: Path | None
    jobs: int | None
    lib: Path | Iterable[Path] | None
    main: str | Iterable[str] | None
    no_config: bool
    package: str | Iterable[str] | None
    path: tuple[str, str] | None
    plain: bool
    possibly_reachable: bool
    runs: Path | None
    tests: str | None
    top: int | None
    transitive: bool
    trust_runs: bool
    unreachable: bool
    whole_budget: int | None


class Subgraphs(TypedDict, total=False):
    budget: int | None
    closed: bool
    directed: bool
    jobs: int | None
    no_config: bool
    top: int | None
