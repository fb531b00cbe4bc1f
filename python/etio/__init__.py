"""Finds the cause of a bug: where it is, and which commit introduced it.

Each function runs the etio command of the same name. It takes a keyword for each flag, and returns
the command's JSON as dictionaries and lists. `etio.types` has the types of these results.
"""

from . import _native, types
from ._call import Error, Stream, UsageError
from ._commands import callgraph, changes, diff, isolate, locate, origin, subgraphs, why
from ._frames import to_frame

__version__ = _native.VERSION
__all__ = [
    "Error",
    "Stream",
    "UsageError",
    "callgraph",
    "changes",
    "diff",
    "isolate",
    "locate",
    "origin",
    "subgraphs",
    "to_frame",
    "types",
    "why",
]
