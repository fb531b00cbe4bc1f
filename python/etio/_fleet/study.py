"""The output directory of `etio fleet`, called a study.

Each range of commits becomes one Parquet file, called a part, which is written atomically. A range
is done exactly when its part exists, so an interruption can neither lose nor duplicate rows.
"""

from __future__ import annotations

import collections
import contextlib
import csv
import dataclasses
import io
import json
import os
from collections.abc import Iterator
from pathlib import Path

from . import rows
from .locks import EXCLUSIVE_NO_WAIT, locked
from .messages import FatalError, send
from .plan import Failure, Job, Pin, Plan, Source, file_name

VERSION = 1
# A study without rows gets this empty file, because readers of Parquet fail on an empty directory.
_NO_ROWS = "no-rows.parquet"


class Study:
    def __init__(self, directory: Path, job: Job) -> None:
        # The location and the pin of each repository, by its name.
        self.pins: dict[str, tuple[str, Pin]] = {}
        self.sources: list[Source] = []
        self.failures: dict[str, Failure] = {}
        self._directory = directory
        self._job = job
        # Parts wait in `pending` until their repository has all of them.
        self._pending = directory / "pending"
        self._rows = directory / "rows"
        self._journal = directory / "pins.jsonl"

    @classmethod
    @contextlib.contextmanager
    def open(cls, plan: Plan) -> Iterator[Study]:
        directory = plan.study
        study = cls(directory, plan.job)
        if not (directory / "study.json").exists():
            if directory.exists() and {it.name for it in directory.iterdir()} - {"lock", ".draft"}:
                raise FatalError(f"{directory} holds other files; choose a new directory with -o")
            directory.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(locked(directory / "lock", EXCLUSIVE_NO_WAIT))
            except BlockingIOError:
                raise FatalError(
                    f"another etio process is writing {directory}; wait, or choose another -o"
                ) from None
            study._begin(plan)
            try:
                yield study
            finally:
                study._write_tables()

    def _begin(self, plan: Plan) -> None:
        job = self._job
        file = self._directory / "study.json"
        made_by = {"version": job.version, "command": job.command, "range_size": job.range_size}
        earlier = _read_header(file) if file.exists() else made_by
        (self._rows / _NO_ROWS).unlink(missing_ok=True)
        has_parts = any(self._directory.glob("*/*.parquet"))
        changed = [
            f"{key} was `{earlier.get(key)}`" for key in made_by if earlier.get(key) != made_by[key]
        ]
        if has_parts and changed and not plan.cache.clone_only:
            raise FatalError(
                f"{self._directory} has results from other options: {', '.join(changed)}; "
                "use the same ones, or choose a new directory with -o"
            )
        if has_parts and not plan.resumes and not plan.cache.clone_only:
            raise FatalError(
                f"{self._directory} has a study; continue it with --resume, or choose another -o"
            )
        self._read_pins()
        self._match_sources(plan.sources)
        if not has_parts:
            header = {"schema": VERSION, "kind": "study", **made_by}
            self._write_atomically(file, json.dumps(header, indent=2).encode() + b"\n")
        self._rows.mkdir(exist_ok=True)
        self._pending.mkdir(exist_ok=True)
        (self._directory / "failures.parquet").unlink(missing_ok=True)

    def _match_sources(self, sources: list[Source]) -> None:
        """Matches the list against the repositories that the study already has.

        Such a repository keeps the name that its rows have, and no other may take that name.
        """
        unlisted = dict(self.pins)
        names_at = collections.defaultdict(list)
        for name, (location, _) in self.pins.items():
            names_at[location].append(name)
        for source in sources:
            # A repository that has moved is recognised by its name and commit.
            names = [*names_at[source.location], *([source.name] if source.commit else [])]
            names = [name for name in names if name in unlisted]
            matching = [
                it for it in names if unlisted[it][1].commit.startswith(source.commit or "")
            ]
            if matching:
                name = source.name if source.name in matching else matching[0]
                source = dataclasses.replace(source, name=name)
                del unlisted[name]
            elif source.name in self.pins:
                location, pin = self.pins[source.name]
                raise FatalError(
                    f"in {self._directory}, `{source.name}` is {location} at {pin.commit}; "
                    f"give {source.location} another name, or choose another -o"
                )
            self.sources.append(source)
        if unlisted:
            first = next(iter(unlisted))
            send(
                warning=f"the study keeps repositories that are not in the list, such as {first} "
                f"({len(unlisted)} in all)"
            )

    def _read_pins(self) -> None:
        self._journal.touch()
        # A truncated last line can be dropped, because parts are saved only after their pin.
        content = self._journal.read_bytes()
        whole = content[: content.rfind(b"\n") + 1]
        os.truncate(self._journal, len(whole))
        for number, line in enumerate(whole.splitlines(), 1):
            try:
                name, location, pin = json.loads(line)
                self.pins[name] = (location, Pin(**pin))
            except (TypeError, ValueError):
                raise FatalError(
                    f"{self._journal}:{number} is damaged; choose another -o"
                ) from None

    def pin_of(self, source: Source) -> Pin | None:
        return self.pins[source.name][1] if source.name in self.pins else None

    def save_pin(self, source: Source, pin: Pin) -> None:
        self.pins[source.name] = (source.location, pin)
        with self._journal.open("a") as journal:
            journal.write(
                json.dumps([source.name, source.location, dataclasses.asdict(pin)]) + "\n"
            )
            journal.flush()
            os.fsync(journal.fileno())

    def unfinished_parts(self, source: Source, pin: Pin) -> list[int]:
        """The numbers of the parts that are missing, or are incomplete and so worth retrying."""

        def is_done(name: str) -> bool:
            for file in (self._pending / name, self._rows / name):
                with contextlib.suppress(OSError, ValueError):
                    return rows.summary(file)[1] is None
            return False

        return [part for part, name in enumerate(self._parts(source, pin), 1) if not is_done(name)]

    def save_part(self, source: Source, pin: Pin, part: int, content: bytes) -> None:
        self._write_atomically(self._pending / self._parts(source, pin)[part - 1], content)

    def publish(self, source: Source, pin: Pin) -> tuple[int, str | None]:
        """Moves a repository's parts to `rows`. Returns the row count and the first problem."""
        count = 0
        first_problem = None
        for name in self._parts(source, pin):
            with contextlib.suppress(FileNotFoundError):
                (self._pending / name).replace(self._rows / name)
            more, problem = rows.summary(self._rows / name)
            count += more
            first_problem = first_problem or problem
        return count, first_problem

    def _parts(self, source: Source, pin: Pin) -> list[str]:
        stem = file_name(source.name)
        return [f"{stem}-{part:05}.parquet" for part in range(1, self._job.parts(pin) + 1)]

    def _write_tables(self) -> None:
        self._write_atomically(self._directory / "manifest.csv", self._manifest().encode())
        failed = (
            (it.name, self.failures[it.name]) for it in self.sources if it.name in self.failures
        )
        failures = ((name, failure.kind, failure.message) for name, failure in failed)
        content = rows.strings_to_parquet(["repository", "kind", "message"], failures)
        self._write_atomically(self._directory / "failures.parquet", content)
        if not any(self._rows.iterdir()):
            self._write_atomically(
                self._rows / _NO_ROWS, rows.to_parquet([], self._job, "", "", None)
            )

    def _manifest(self) -> str:
        """A repository that was never pinned gets no commit, so a replay uses its HEAD."""
        locations = {it.name: it.location for it in self.sources if not it.refusal}
        locations |= {
            name: location for name, (location, _) in self.pins.items() if name not in locations
        }
        pins = {name: self.pins[name][1] for name in locations if name in self.pins}
        origins = _fork_origins(pins)
        text = io.StringIO()
        table = csv.writer(text, lineterminator="\n")
        table.writerow(["repository", "source", "commit", "commits", "fork_of"])
        for name, location in locations.items():
            pinned = [pins[name].commit, pins[name].commits] if name in pins else ["", ""]
            fork_of = origins[name] if origins.get(name, name) != name else ""
            table.writerow([_escape_formula(name), location, *pinned, _escape_formula(fork_of)])
        return text.getvalue()

    def _write_atomically(self, file: Path, content: bytes) -> None:
        temporary = self._directory / ".draft"
        with temporary.open("wb") as out:
            out.write(content)
            out.flush()
            os.fsync(out.fileno())
        temporary.replace(file)


def _escape_formula(cell: str) -> str:
    """Quotes a cell that a spreadsheet would otherwise evaluate as a formula."""
    return "'" + cell if cell.startswith(("=", "+", "@")) else cell


def _read_header(file: Path) -> dict[str, object]:
    try:
        header = dict(json.loads(file.read_bytes()))
        if header["schema"] > VERSION:
            raise FatalError(f"{file} has a newer format than version {VERSION}; upgrade etio")
        return header
    except (KeyError, TypeError, ValueError):
        raise FatalError(f"{file} does not describe a study; choose another -o") from None


def _fork_origins(pins: dict[str, Pin]) -> dict[str, str]:
    """Maps each repository to the first one that shares a root commit with it, possibly itself."""
    first_with_root: dict[str, tuple[int, str]] = {}
    for index, (name, pin) in enumerate(pins.items()):
        for root in pin.roots:
            first_with_root.setdefault(root, (index, name))
    return {name: min(first_with_root[root] for root in pin.roots)[1] for name, pin in pins.items()}
