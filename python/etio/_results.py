"""The JSON of each result. scripts/python_types.py writes this file."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypedDict

if TYPE_CHECKING:
    from typing_extensions import NotRequired


class Reason(TypedDict):
    kind: str
    text: str
    file: str | None
    line: int | None
    source: str | None


class Candidate(TypedDict):
    commit: str
    confidence: float
    subject: str
    date: str
    files: list[str]
    reasons: list[Reason]


class Affected(TypedDict):
    tags: list[str]
    branches: list[str]


class Set(TypedDict):
    name: str
    commits: list[str]


class Origin(TypedDict):
    fix: str
    inducing: list[str]
    candidates: list[Candidate]
    verdict: Literal["found", "not-analysed", "unsure", "outside"]
    subject: str
    commits: list[str]
    rule: str | None
    warnings: list[str]
    affected: NotRequired[Affected | None]
    inducing_sets: NotRequired[list[Set] | None]


class InstancePart(TypedDict):
    action: Literal["insert", "delete", "update", "move"]
    type: str
    file: str
    line: int
    code: str


class Instance(TypedDict):
    revision: str
    pattern: str
    dissection: str | None
    file: str
    line: int
    function: str | None
    parts: list[InstancePart]
    bindings: NotRequired[dict[str, str]]


class Frequency(TypedDict):
    type: str
    count: int
    probability: float
    action: NotRequired[Literal["insert", "delete", "update", "move"] | None]
    parent: NotRequired[str | None]


class Example(TypedDict):
    revision: str
    file: str
    line: int


class Recurring(TypedDict):
    pattern: str
    count: int
    revisions: int
    examples: list[Example]


NamedEdge = TypedDict(
    "NamedEdge",
    {
        "from": int,
        "to": int,
        "label": str,
        "gain": "NotRequired[float | None]",
        "weight": "NotRequired[float | None]",
    },
)


class Subgraph(TypedDict):
    support: int
    vertices: list[str]
    edges: list[NamedEdge]
    graphs: list[str]


class Commit(TypedDict):
    revision: str
    message: str
    author: str
    time: int | None
    date: str | None
    is_fix: bool


class Place(TypedDict):
    line: int
    end_line: int
    start: int
    end: int
    label: str
    code: str


class EditView(TypedDict):
    action: Literal["insert", "delete", "update", "move"]
    type: str
    role: str
    whole: bool
    old: Place | None
    new: Place | None


class ChangedFile(TypedDict):
    old: str | None
    new: str | None
    language: str | None
    old_text: str | None
    new_text: str | None
    removed: list[int]
    added: list[int]
    functions: list[str]
    edits: list[EditView]


class Revision(TypedDict):
    revision: str
    message: str
    author: str
    time: int | None
    date: str | None
    is_fix: bool
    files: list[ChangedFile]
    patterns: list[Instance]
    warnings: list[str]


class Totals(TypedDict):
    passed: int
    failed: int
    skipped: int


class WhyPlace(TypedDict):
    file: str
    line: int


class FailureSummary(TypedDict):
    outcome: Literal["passed", "failed", "timed-out", "skipped", "crashed"]
    kind: str
    message: str
    place: WhyPlace | None


class CommitSummary(TypedDict):
    commit: str | None
    subject: str
    author: str | None
    time: int | None


class Hunk(TypedDict):
    file: str
    line: int
    function: str | None
    today: WhyPlace | None
    file_change: str | None
    before: list[str]
    removed: list[str]
    added: list[str]
    after: list[str]


class ChangeKind(TypedDict):
    text: str
    pattern: str
    is_undoing: bool
    file: str
    function: str | None


class Mend(TypedDict):
    text: str
    still_pass: int
    file: str | None


class Conduct(TypedDict):
    action: Literal["returns", "raises", "sets", "reads", "calls", "keeps", "stops", "runs"]
    line: int | None
    is_removed: bool
    subject: str | None
    whole: str | None
    value: str | None


class PathStep(TypedDict):
    file: str
    line: int
    function: str
    today: WhyPlace | None


class Divergence(TypedDict):
    file: str
    line: int
    function: str
    today: WhyPlace | None
    call: str
    expression: str
    before: str
    after: str
    without_change: Conduct
    with_change: Conduct
    path: list[PathStep]
    ends_at_failure: bool
    follows_values: bool


class UntestedCaller(TypedDict):
    function: str
    file: str
    line: int
    calls: str
    distance: int


class SubmoduleCommit(TypedDict):
    path: str
    commit: str | None
    subject: str
    author: str | None
    time: int | None
    hunks: list[Hunk]


class Culprit(TypedDict):
    commit: str | None
    subject: str
    author: str | None
    time: int | None
    landed_as: str | None
    pull_request: int | None
    other_failure: FailureSummary | None
    applied_to: str | None
    collides_with: list[CommitSummary]
    newer_tests: list[str]
    hunks: list[Hunk]
    all_hunks: int
    all_lines: int
    is_minimal: bool
    mends_today: bool | None
    changes: list[ChangeKind]
    patch: Mend | None
    divergence: Divergence | None
    untested_callers: list[UntestedCaller]
    submodules: list[SubmoduleCommit]


class ExposingEdit(TypedDict):
    commit: str | None
    subject: str
    author: str | None
    time: int | None
    only_adds: bool


Difference = TypedDict(
    "Difference",
    {
        "name": str,
        "was": str | None,
        "is": str | None,
        "first_bad": str | None,
        "last_good": str | None,
        "is_confirmed": bool,
        "reasons": list[
            Literal[
                "named-in-the-message",
                "on-the-stack",
                "used-by-the-failing-line",
                "differs-from-a-passing-run",
                "differs-from-the-lock-file",
                "raised-the-error",
                "used-by-the-test",
                "required-by-a-suspect",
                "installed-later",
                "must-be-pinned-too",
            ]
        ],
    },
)


CallGrowth = TypedDict(
    "CallGrowth", {"function": str, "file": str, "caller": str | None, "was": int, "is": int}
)


LineGrowth = TypedDict(
    "LineGrowth", {"function": str, "file": str, "line": int, "was": int, "is": int}
)


SlowdownStep = TypedDict(
    "SlowdownStep",
    {
        "was": float,
        "is": float,
        "share": float,
        "calls": list[CallGrowth] | None,
        "lines": list[LineGrowth] | None,
    },
)


Slowdown = TypedDict(
    "Slowdown", {"was": float, "is": float, "unit": str, "step": SlowdownStep | None}
)


class Evidence(TypedDict):
    kind: str
    text: str


class SourceLine(TypedDict):
    line: int
    text: str


class Suspect(TypedDict):
    rank: int
    function: str
    file: str
    line: int
    score: float
    evidence: list[Evidence]
    source: list[SourceLine]


class Place2(TypedDict):
    function: str
    file: str
    line: int
    source: list[SourceLine]
    skipped: int


class Instruction(TypedDict):
    rank: int
    function: str
    file: str
    line: int
    score: float
    evidence: list[Evidence]
    source: list[SourceLine]
    address: str
    detectors: list[Literal["diduce", "accmon", "loopcount", "path"]]
    outcome: Literal["success", "no-crash", "unknown", "same-failure"] | None
    corrupts: bool
    path: list[Place2]
    last_changed_by: CommitSummary | None


class RankedCommit(TypedDict):
    commit: str | None
    subject: str
    author: str | None
    time: int | None
    landed_as: str | None
    score: float


class Milestone(TypedDict):
    commit: str | None
    subject: str
    author: str | None
    time: int | None
    pull_request: int | None
    distance: int
    result: Literal["passes", "fails", "cannot-run"]


class ListedLine(TypedDict):
    line: int
    text: str
    score: float | None


class Listing(TypedDict):
    function: str
    file: str
    lines: list[ListedLine]


class Counts(TypedDict):
    runs: int
    least: float
    most: float


CallEdge = TypedDict("CallEdge", {"from": int, "to": int, "failing": Counts, "passing": Counts})


class CallGraph(TypedDict):
    functions: list[str]
    edges: list[CallEdge]


class Cause(TypedDict):
    tests: list[str]
    failure: FailureSummary
    verdict: Literal[
        "confirmed",
        "uncommitted",
        "never-passed",
        "changed-failure",
        "environment",
        "flaky",
        "unconfirmed",
    ]
    culprit: Culprit | None
    exposed_by: ExposingEdit | None
    changed_by: CommitSummary | None
    earlier_failure: FailureSummary | None
    test_changed_by: CommitSummary | None
    runs_since: CommitSummary | None
    searched_since: CommitSummary | None
    suspect_changed_by: CommitSummary | None
    ignored_files: list[str]
    notes: list[str]
    needs_tests: list[str]
    failure_rate: float | None
    confidence: float | None
    differences: list[Difference]
    slowdown: Slowdown | None
    fail_only_together: bool
    pin_command: str | None
    search_runs: int
    suspects: list[Suspect]
    instructions: list[Instruction]
    commits: list[RankedCommit]
    history: list[Milestone]
    listings: list[Listing]
    graph: CallGraph


class Timing(TypedDict):
    verdict: Literal["slower", "same", "unsure"]
    good: CommitSummary
    timed: int
    left_out: list[str]
    unsure: list[str]
    noticeable_share: float
    noticeable_seconds: float


class Forge(TypedDict):
    kind: Literal["github", "gitlab", "bitbucket", "gitea"]
    url: str


class Repository(TypedDict):
    name: str
    forge: Forge | None
    head: str | None
    range: str | None


class WhyResult(TypedDict):
    schema: Literal[1]
    kind: Literal["why"]
    totals: Totals
    failures: list[Cause]
    warnings: list[str]
    is_complete: bool
    stopped_by: Literal["interruption", "budget"] | None
    launches: int
    sandbox: Literal["namespaces", "landlock", "seatbelt", "unconfined"] | None
    timing: Timing | None
    repository: NotRequired[Repository | None]


class SuspectCall(TypedDict):
    caller: str
    callee: str
    score: float
    text: str
    subgraph: CallGraph


class LocateResult(TypedDict):
    schema: Literal[1]
    kind: Literal["locate"]
    totals: Totals
    tests: list[str]
    suspects: list[Suspect]
    calls: list[SuspectCall]
    listings: list[Listing]
    graph: CallGraph
    warnings: list[str]
    repository: NotRequired[Repository | None]


class IsolatePlace(TypedDict):
    function: str
    file: str
    line: int
    source: list[SourceLine]
    skipped: int


class Failure(TypedDict):
    run: str
    text: str
    stack: list[IsolatePlace]
    output_checked: bool


class SuspectLine(TypedDict):
    rank: int
    function: str
    file: str
    line: int
    score: float
    evidence: list[Evidence]
    source: list[SourceLine]
    address: str
    detectors: list[Literal["diduce", "accmon", "loopcount", "path"]]
    outcome: Literal["success", "no-crash", "unknown", "same-failure"] | None
    corrupts: bool
    path: list[IsolatePlace]


class Funnel(TypedDict):
    initial: int
    isolated: int
    validated: int


class Detectors(TypedDict):
    accmon: NotRequired[Funnel]
    diduce: NotRequired[Funnel]
    loopcount: NotRequired[Funnel]
    path: NotRequired[Funnel]


class IsolateCounts(TypedDict):
    initial: int
    isolated: int
    validated: int
    detectors: Detectors
    slice: int
    experiments: int
    successes: int
    untried: int


class IsolateResult(TypedDict):
    schema: Literal[1]
    kind: Literal["isolate"]
    failure: Failure | None
    suspects: list[SuspectLine]
    counts: IsolateCounts
    passing_runs: int
    warnings: list[str]
    repository: NotRequired[Repository | None]


class Shown(TypedDict):
    text: str
    action: NotRequired[Literal["insert", "delete", "update", "move"] | None]


class ShownLine(TypedDict):
    old: int | None
    new: int | None
    pieces: list[Shown]
    is_open: NotRequired[bool]


class ShownHunk(TypedDict):
    function: str | None
    lines: list[ShownLine]


class FileComparison(TypedDict):
    old: str | None
    new: str | None
    language: str | None
    is_text: bool
    edits: list[EditView]
    hunks: list[ShownHunk]
    cosmetic_hunks: int


class Named(TypedDict):
    name: str
    revision: str
    pattern: str
    dissection: str | None
    file: str
    line: int
    function: str | None
    parts: list[InstancePart]
    bindings: NotRequired[dict[str, str]]


class Miss(TypedDict):
    file: str
    line: int | None
    reason: str
    progress: list[int]
    revision: NotRequired[str]


class DiffResult(TypedDict):
    schema: Literal[1]
    kind: Literal["diff"]
    files: list[FileComparison]
    patterns: list[Named]
    warnings: list[str]
    misses: NotRequired[dict[str, Miss]]
    repository: NotRequired[Repository | None]


class Method(TypedDict):
    name: str
    file: str | None
    line: int | None
    last_line: int | None
    reachable: bool
    entry: NotRequired[
        Literal["main", "test", "annotated", "public", "fixture", "observed", "implied"] | None
    ]
    synthetic: NotRequired[bool]


Edge = TypedDict(
    "Edge",
    {
        "from": str,
        "pc": int | None,
        "line": int | None,
        "to": str,
        "kind": Literal[
            "direct",
            "callback",
            "reflection",
            "thread",
            "initializer",
            "finalizer",
            "fixture",
            "observed",
        ],
        "unrefined": "NotRequired[bool]",
        "via": "NotRequired[list[str]]",
    },
)


class PossiblyReachable(TypedDict):
    method: str
    reason: Literal[
        "observed",
        "convention",
        "annotation",
        "configuration",
        "serialization",
        "reflection",
        "unseen-code",
        "callback",
        "dispatch",
        "caller",
        "compilation",
    ]
    text: str


Seen = TypedDict("Seen", {"from": str, "to": str, "callback": bool})


class Check(TypedDict):
    calls: int
    callbacks: int
    missed: list[Seen]


class CallgraphResult(TypedDict):
    schema: Literal[1]
    kind: Literal["callgraph"]
    algorithm: Literal["refined", "datareach", "walk", "rta", "cha"]
    jdk: int
    methods: list[Method]
    edges: list[Edge]
    possibly_reachable: list[PossiblyReachable]
    complete: bool
    warnings: list[str]
    check: NotRequired[Check | None]
    repository: NotRequired[Repository | None]
