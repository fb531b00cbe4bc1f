"""Converts results to pandas DataFrames."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _results
from ._call import Stream

if TYPE_CHECKING:
    import pandas

_MAIN_LISTS: dict[str, tuple[str, type]] = {
    "why": ("failures", _results.Cause),
    "locate": ("suspects", _results.Suspect),
    "isolate": ("suspects", _results.SuspectLine),
    "diff": ("patterns", _results.Named),
    "callgraph": ("edges", _results.Edge),
}


def to_frame(result: Iterable[Any]) -> pandas.DataFrame:
    """Returns a DataFrame with a row for each item of a stream, a list, or a result's main list.

    The main list is `failures` for `why`, `suspects` for `locate` and `isolate`, `patterns` for
    `diff`, and `edges` for `callgraph`. For any other list in a result, pass that list itself:
    `to_frame(etio.diff("HEAD")["files"])`.
    """
    try:
        import pandas
    except ImportError as error:
        raise ImportError(
            "to_frame() needs pandas; install it, or etio's `pandas` extra"
        ) from error
    if isinstance(result, Stream) and result._is_closed:
        raise ValueError("this stream was read already; call the function again")
    row_type = result._row_type if isinstance(result, Stream) else None
    if isinstance(result, Mapping):
        if result.get("kind") not in _MAIN_LISTS:
            raise TypeError("to_frame() takes a result of etio, or a list; put one row in a list")
        key, row_type = _MAIN_LISTS[result["kind"]]
        result = result[key]
    # The columns come from the row type, so that even an empty result has all of them.
    columns = list(row_type.__annotations__) if row_type else None
    return pandas.DataFrame(list(result), columns=columns)
