"""The public functions, one for each etio command."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast, overload

from . import _args, types
from ._args import Command, Path
from ._call import Error, RunningCommand, Stream, run_to_json

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import _options

T = TypeVar("T")
Filter = Callable[[types.Commit], object]


def why(
    command: Command | None = None,
    *,
    repo: Path | None = None,
    on_event: Callable[[dict[str, Any]], object] | None = None,
    **options: Unpack[_options.Why],
) -> types.Why:
    """Finds the commit, the hunks and the functions that make the tests of `command` fail.

    `on_event` is called with each event of `--format jsonl` as it happens. After Ctrl-C it also
    gets the partial result.

    >>> etio.why("pytest -q", repo="shop")["failures"][0]["culprit"]["commit"]
    """
    running = RunningCommand(
        _args.build("why", "jsonl", repo, options) + _args.test_command(command)
    )
    try:
        for event in running.items():
            if on_event:
                on_event(event)
    except KeyboardInterrupt:
        running.stop()
        for event in running.unread_items():
            if on_event:
                on_event(event)
        raise
    finally:
        running.stop()
    return cast(types.Why, event["result"])


def locate(
    source: Path | Command | None = None,
    *,
    repo: Path | None = None,
    **options: Unpack[_options.Locate],
) -> types.Locate:
    """Ranks functions by how likely they are to cause the failing tests.

    `source` is the path of a runs file, or a test command as a list.

    >>> etio.locate(["pytest"], ranker="ochiai")["suspects"]
    """
    args = _args.build("locate", "json", repo, options)
    is_file = isinstance(source, (str, os.PathLike))
    args += [_args.path(source)] if is_file else _args.test_command(source)  # type: ignore[arg-type]
    return cast(types.Locate, run_to_json(args))


def isolate(*, cwd: Path | None = None, **options: Unpack[_options.Isolate]) -> types.Isolate:
    """Finds the instruction that causes a native program's crash, hang or wrong output.

    >>> etio.isolate(pass_=["./calc 1", "./calc 2"], fail="./calc 0")["suspects"]
    """
    return cast(types.Isolate, run_to_json(_args.build("isolate", "json", cwd, options)))


def origin(
    *names: str | Iterable[str],
    repo: Path | None = None,
    fixes: Path | Iterable[str | Mapping[str, object]] | None = None,
    command: Command | None = None,
    **options: Unpack[_options.Origin],
) -> Stream[types.Origin]:
    """For each bug fix, finds the commit or pull request that introduced the bug.

    `names` are commits or pull requests. `fixes` gives them as a table instead: a file, a DataFrame
    or a list of dictionaries, with the column `fix` and optionally `reported`. `command` is the
    test command for `confirm=True`.

    >>> {row["fix"]: row["inducing"] for row in etio.origin(all=True, repo="shop")}
    """
    args = _args.build("origin", "jsonl", repo, options)
    named = [_args.operand(name) for name in _args.flattened(names)]
    operands = named + _args.test_command(command)
    if isinstance(fixes, (str, os.PathLike)):
        return _stream([*args, f"--fixes={_args.path(fixes)}", *operands], types.Origin)
    rows = [] if fixes is None else _rows_of(fixes)
    # An empty list must give no results, but the command would analyse the uncommitted changes.
    if not named and not rows and (names or fixes is not None):
        return Stream(iter(()), None, types.Origin)
    with tempfile.NamedTemporaryFile("w", prefix="fixes-", suffix=".json") as table:
        json.dump(rows, table, default=str)
        table.flush()
        if rows:
            args.append(f"--fixes={table.name}")
        try:
            return _stream(args + operands, types.Origin)
        except Error as error:
            raise type(error)(str(error).replace(table.name, "fixes")) from None


def _rows_of(table: Any) -> list[Any]:
    if hasattr(table, "columns"):
        return list(json.loads(table.to_json(orient="records", date_format="iso")))
    if isinstance(table, Mapping):
        raise TypeError("fixes must be a table; put one row in a list, or columns in a DataFrame")
    return [_without_missing(row) if isinstance(row, Mapping) else row for row in table]


def _without_missing(row: Mapping[str, object]) -> dict[str, object]:
    """Drops the cells that pandas marks as missing."""
    return {key: cell for key, cell in row.items() if str(cell) not in ("nan", "NaT", "<NA>")}


def diff(
    old: Path,
    new: Path | None = None,
    *,
    repo: Path | None = None,
    **options: Unpack[_options.Diff],
) -> types.Diff:
    """Compares two files, directories or commits by their syntax, and names the kinds of change.

    With only `old`, that commit is compared with its first parent.

    >>> etio.diff("old.py", "new.py")["patterns"]
    """
    sides = [_args.operand(side) for side in (old, new) if side is not None]
    return cast(types.Diff, run_to_json(_args.build("diff", "json", repo, options) + sides))


@overload
def changes(
    *range: str,
    repo: Path | None = None,
    filter: Filter | None = None,
    **options: Unpack[_options.Changes],
) -> Stream[types.Instance]: ...
@overload
def changes(
    *range: str,
    repo: Path | None = None,
    filter: Filter | None = None,
    analyser: Callable[[types.Revision], Iterator[T]],
    **options: Unpack[_options.Changes],
) -> Stream[T]: ...
@overload
def changes(
    *range: str,
    repo: Path | None = None,
    filter: Filter | None = None,
    analyser: Callable[[types.Revision], T | None],
    **options: Unpack[_options.Changes],
) -> Stream[T]: ...
@overload
def changes(
    *range: str,
    repo: Path | None = None,
    filter: Filter | None = None,
    frequencies: Literal[True],
    **options: Unpack[_options.Changes],
) -> Stream[types.Frequency]: ...
@overload
def changes(
    *range: str,
    repo: Path | None = None,
    filter: Filter | None = None,
    discover: Literal[True],
    **options: Unpack[_options.Changes],
) -> Stream[types.Recurring]: ...
def changes(
    *range: str,
    repo: Path | None = None,
    filter: Filter | None = None,
    analyser: Callable[[types.Revision], object] | None = None,
    **options: Any,
) -> Stream[Any]:
    """Searches the git history for kinds of change, or counts them.

    `filter` is called with each commit before its files are read, and returns whether to analyse
    it. `analyser` is called with each revision, including its files, edits and patterns. The stream
    then contains what the analyser yields, or what it returns unless that is `None`. Both functions
    run on your thread, from the oldest commit to the newest.

    >>> etio.changes("v1..v2", repo="shop", filter=lambda commit: commit["is_fix"])
    """
    for name, function in (("filter", filter), ("analyser", analyser)):
        if function is not None and not callable(function):
            raise TypeError(f"{name} must be a function, not {function!r}")
    views = {"frequencies": types.Frequency, "discover": types.Recurring}
    totals_type = next((row_type for name, row_type in views.items() if options.get(name)), None)
    if analyser and totals_type:
        raise TypeError("analyser cannot be combined with frequencies or discover")
    args = _args.build("changes", "jsonl", repo, options) + list(map(_args.operand, range))
    if analyser is not None:
        running = RunningCommand(args, filter, has_analyser=True)
        return Stream(_analysed(running.items(), analyser), running, None)
    return _stream(args, totals_type or types.Instance, filter)


def _analysed(revisions: Iterator[Any], analyser: Callable[[Any], object]) -> Iterator[object]:
    for revision in revisions:
        found = analyser(revision)
        if isinstance(found, Iterator):
            yield from found
        elif found is not None:
            yield found


def callgraph(
    *inputs: Path | Sequence[Path], **options: Unpack[_options.Callgraph]
) -> types.CallGraph:
    """Builds the call graph of a JVM application, including callbacks from libraries.

    >>> etio.callgraph("app.jar", main="shop.Main")["edges"]
    """
    paths = [_args.path(path) for path in _args.flattened(inputs)]
    args = _args.build("callgraph", "json", None, options) + paths
    return cast(types.CallGraph, run_to_json(args))


def subgraphs(
    file: Path, support: int | str, **options: Unpack[_options.Subgraphs]
) -> Stream[types.Subgraph]:
    """Finds the frequent subgraphs in a set of graphs.

    `support` is the minimum number of graphs that contain a subgraph, or a share such as "10%".

    >>> etio.subgraphs("graphs.txt", support="10%", closed=True)
    """
    args = _args.build("subgraphs", "jsonl", None, {"support": support, **options})
    return _stream([*args, _args.path(file)], types.Subgraph)


def _stream(args: list[str], row_type: type, commit_filter: Filter | None = None) -> Stream[Any]:
    running = RunningCommand(args, commit_filter)
    return Stream(running.items(), running, row_type)
