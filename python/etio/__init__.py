"""Finds the cause of a bug: where it is, which change brought it in, and of what kind that was.

Each function takes what its command takes, with a keyword for each flag, and gives that command's
JSON as dictionaries and lists. `etio.types` has their types.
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
