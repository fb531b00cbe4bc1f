"""Results as tables of pandas."""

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
    """A row for each item of a stream or a list, or of a whole result's main list.

    That is `failures` for `why`, `suspects` for `locate` and `isolate`, `patterns` for `diff` and
    `edges` for `callgraph`. For another, pass it: `to_frame(etio.diff("HEAD")["files"])`.
    """
    try:
        import pandas
    except ImportError as error:
        raise ImportError("to_frame() needs pandas, which etio's `pandas` extra brings") from error
    if isinstance(result, Stream) and result._is_closed:
        raise ValueError("this stream was read already; call the function again")
    row_type = result._row_type if isinstance(result, Stream) else None
    if isinstance(result, Mapping):
        if result.get("kind") not in _MAIN_LISTS:
            raise TypeError("to_frame() takes a result of etio, or a list; put one row in a list")
        key, row_type = _MAIN_LISTS[result["kind"]]
        result = result[key]
    # The columns are the same however few rows there are, so that a study can rely on them.
    columns = list(row_type.__annotations__) if row_type else None
    return pandas.DataFrame(list(result), columns=columns)
