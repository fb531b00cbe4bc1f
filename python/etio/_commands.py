"""A function for each command."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast, overload

from . import _words, types
from ._call import Error, Running, Stream, document
from ._words import Command, Path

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
    """My tests fail. Where, since which change, and what in that change?

    `on_event` is called with each event of `--format jsonl` as it happens. After Ctrl-C it also
    gets the partial result.

    >>> etio.why("pytest -q", repo="shop")["failures"][0]["culprit"]["commit"]
    """
    running = Running(_words.start("why", "jsonl", repo, options) + _words.command(command))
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
    """Which functions are suspect? `source` is a runs file, or a test command as a list.

    >>> etio.locate(["pytest"], ranker="ochiai")["suspects"]
    """
    words = _words.start("locate", "json", repo, options)
    is_file = isinstance(source, (str, os.PathLike))
    words += [_words.path(source)] if is_file else _words.command(source)  # type: ignore[arg-type]
    return cast(types.Locate, document(words))


def isolate(*, cwd: Path | None = None, **options: Unpack[_options.Isolate]) -> types.Isolate:
    """Which instruction causes this crash, hang or wrong output?

    >>> etio.isolate(pass_=["./calc 1", "./calc 2"], fail="./calc 0")["suspects"]
    """
    return cast(types.Isolate, document(_words.start("isolate", "json", cwd, options)))


def origin(
    *names: str | Iterable[str],
    repo: Path | None = None,
    fixes: Path | Iterable[str | Mapping[str, object]] | None = None,
    command: Command | None = None,
    **options: Unpack[_options.Origin],
) -> Stream[types.Origin]:
    """Which commit or pull request caused the bug that each of these fixes?

    `fixes` is a table: a file, a DataFrame or dictionaries, with `fix` and perhaps `reported`.
    `command` is the test command for `confirm`.

    >>> {row["fix"]: row["inducing"] for row in etio.origin(all=True, repo="shop")}
    """
    words = _words.start("origin", "jsonl", repo, options)
    named = [_words.operand(name) for name in _words.flattened(names)]
    operands = named + _words.command(command)
    if isinstance(fixes, (str, os.PathLike)):
        return _stream([*words, f"--fixes={_words.path(fixes)}", *operands], types.Origin)
    rows = [] if fixes is None else _rows_of(fixes)
    # With no fix at all, the command would turn to the uncommitted changes.
    if not named and not rows and (names or fixes is not None):
        return Stream(iter(()), None, types.Origin)
    with tempfile.NamedTemporaryFile("w", prefix="fixes-", suffix=".json") as table:
        json.dump(rows, table, default=str)
        table.flush()
        words += [f"--fixes={table.name}"] if rows else []
        try:
            return _stream(words + operands, types.Origin)
        except Error as error:
            raise type(error)(str(error).replace(table.name, "fixes")) from None


def _rows_of(table: Any) -> list[Any]:
    if hasattr(table, "columns"):
        return list(json.loads(table.to_json(orient="records", date_format="iso")))
    if isinstance(table, Mapping):
        raise TypeError("fixes is a table; put one row in a list, or columns in a DataFrame")
    return [_filled(row) if isinstance(row, Mapping) else row for row in table]


def _filled(row: Mapping[str, object]) -> dict[str, object]:
    """Without the gaps that pandas leaves."""
    return {key: cell for key, cell in row.items() if str(cell) not in ("nan", "NaT", "<NA>")}


def diff(
    old: Path,
    new: Path | None = None,
    *,
    repo: Path | None = None,
    **options: Unpack[_options.Diff],
) -> types.Diff:
    """What changed, as syntax and as named patterns? Takes two versions, or one commit.

    >>> etio.diff("old.py", "new.py")["patterns"]
    """
    sides = [_words.operand(side) for side in (old, new) if side is not None]
    return cast(types.Diff, document(_words.start("diff", "json", repo, options) + sides))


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
    """Where in history do these kinds of change occur, and how often?

    `filter` gets each commit before its files are read, and tells whether to analyse it.
    `analyser` gets each revision with its files, edits and patterns. What it yields, or returns
    other than `None`, takes the place of the instances. Both run on your thread, oldest first.

    >>> etio.changes("v1..v2", repo="shop", filter=lambda commit: commit["is_fix"])
    """
    for name, function in (("filter", filter), ("analyser", analyser)):
        if function is not None and not callable(function):
            raise TypeError(f"{name} is a function, not {function!r}")
    views = {"frequencies": types.Frequency, "discover": types.Recurring}
    totals = next((row_type for name, row_type in views.items() if options.get(name)), None)
    if analyser and totals:
        raise TypeError("an analyser does not go with frequencies or discover")
    words = _words.start("changes", "jsonl", repo, options) + list(map(_words.operand, range))
    if analyser is not None:
        running = Running(words, filter, analyses=True)
        return Stream(_analysed(running.items(), analyser), running, None)
    return _stream(words, totals or types.Instance, filter)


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
    """Which methods of a JVM application call which, directly or through a library?

    >>> etio.callgraph("app.jar", main="shop.Main")["edges"]
    """
    paths = [_words.path(path) for path in _words.flattened(inputs)]
    words = _words.start("callgraph", "json", None, options) + paths
    return cast(types.CallGraph, document(words))


def subgraphs(
    file: Path, support: int | str, **options: Unpack[_options.Subgraphs]
) -> Stream[types.Subgraph]:
    """Which subgraphs are frequent in a set of graphs? `support` is a count, or as "10%".

    >>> etio.subgraphs("graphs.txt", support="10%", closed=True)
    """
    words = _words.start("subgraphs", "jsonl", None, {"support": support, **options})
    return _stream([*words, _words.path(file)], types.Subgraph)


def _stream(words: list[str], row_type: type, wants: Filter | None = None) -> Stream[Any]:
    running = Running(words, wants)
    return Stream(running.items(), running, row_type)
