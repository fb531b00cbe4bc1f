"""The types of what etio's functions give, and of what filters and analysers get."""

from ._results import CallgraphResult as CallGraph
from ._results import Commit, Frequency, Instance, Origin, Recurring, Revision, Subgraph
from ._results import DiffResult as Diff
from ._results import IsolateResult as Isolate
from ._results import LocateResult as Locate
from ._results import WhyResult as Why

__all__ = [
    "CallGraph",
    "Commit",
    "Diff",
    "Frequency",
    "Instance",
    "Isolate",
    "Locate",
    "Origin",
    "Recurring",
    "Revision",
    "Subgraph",
    "Why",
]
