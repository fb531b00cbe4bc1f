"""The study's directory. A range is done once its file is there, so none is lost or doubled."""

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
from .locks import ALONE_OR_FAIL, locked
from .news import Fatal, tell
from .plan import Failure, Job, Pin, Plan, Source, file_name

VERSION = 1
# With no file at all, readers would find no table.
_NO_ROWS = "no-rows.parquet"


class Study:
    def __init__(self, directory: Path, job: Job) -> None:
        self.pins: dict[str, tuple[str, Pin]] = {}
        self.sources: list[Source] = []
        self.failures: dict[str, Failure] = {}
        self._directory, self._job = directory, job
        # Parts wait in `pending` until their repository has all of them.
        self._rows, self._pending = directory / "rows", directory / "pending"
        self._journal = directory / "pins.jsonl"

    @classmethod
    @contextlib.contextmanager
    def open(cls, plan: Plan) -> Iterator[Study]:
        directory, study = plan.study, cls(plan.study, plan.job)
        if not (directory / "study.json").exists():
            if directory.exists() and {it.name for it in directory.iterdir()} - {"lock", ".draft"}:
                raise Fatal(f"{directory} holds other files; choose a new directory with -o")
            directory.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(locked(directory / "lock", ALONE_OR_FAIL))
            except BlockingIOError:
                raise Fatal(
                    f"another etio is writing {directory}; wait, or choose another -o"
                ) from None
            study._begin(plan)
            try:
                yield study
            finally:
                study._write_tables()

    def _begin(self, plan: Plan) -> None:
        job, file = self._job, self._directory / "study.json"
        made_by = {"version": job.version, "command": job.command, "range_size": job.range_size}
        earlier = _read_heading(file) if file.exists() else made_by
        (self._rows / _NO_ROWS).unlink(missing_ok=True)
        has_parts = any(self._directory.glob("*/*.parquet"))
        changed = [
            f"{key} was `{earlier.get(key)}`" for key in made_by if earlier.get(key) != made_by[key]
        ]
        if has_parts and changed and not plan.cache.only_fills:
            raise Fatal(
                f"{self._directory} has parts that other options made: {', '.join(changed)}; "
                "give those, or choose a new directory with -o"
            )
        if has_parts and not plan.resumes and not plan.cache.only_fills:
            raise Fatal(
                f"{self._directory} holds a study; go on with --resume, or choose another -o"
            )
        self._read_pins()
        self._recognise(plan.sources)
        if not has_parts:
            heading = {"schema": VERSION, "kind": "study", **made_by}
            self._write(file, json.dumps(heading, indent=2).encode() + b"\n")
        self._rows.mkdir(exist_ok=True)
        self._pending.mkdir(exist_ok=True)
        (self._directory / "failures.parquet").unlink(missing_ok=True)

    def _recognise(self, sources: list[Source]) -> None:
        """A repository keeps the name that its rows have, and no other gets that name."""
        unlisted = dict(self.pins)
        names_at = collections.defaultdict(list)
        for name, (place, _) in self.pins.items():
            names_at[place].append(name)
        for source in sources:
            # One that has moved is known by its commit.
            names = [*names_at[source.place], *([source.name] if source.commit else [])]
            names = [name for name in names if name in unlisted]
            fitting = [it for it in names if unlisted[it][1].commit.startswith(source.commit or "")]
            if fitting:
                name = source.name if source.name in fitting else fitting[0]
                source = dataclasses.replace(source, name=name)
                del unlisted[name]
            elif source.name in self.pins:
                place, pin = self.pins[source.name]
                raise Fatal(
                    f"in {self._directory}, `{source.name}` is {place} at {pin.commit}; "
                    f"give {source.place} another name, or choose another -o"
                )
            self.sources.append(source)
        if unlisted:
            first = next(iter(unlisted))
            tell(warning=f"the study keeps {len(unlisted)} that the list lacks, such as {first}")

    def _read_pins(self) -> None:
        self._journal.touch()
        # A line that was cut off has no part yet.
        content = self._journal.read_bytes()
        whole = content[: content.rfind(b"\n") + 1]
        os.truncate(self._journal, len(whole))
        for number, line in enumerate(whole.splitlines(), 1):
            try:
                name, place, pin = json.loads(line)
                self.pins[name] = (place, Pin(**pin))
            except (TypeError, ValueError):
                raise Fatal(f"{self._journal}:{number} is damaged; choose another -o") from None

    def pin_of(self, source: Source) -> Pin | None:
        return self.pins[source.name][1] if source.name in self.pins else None

    def keep_pin(self, source: Source, pin: Pin) -> None:
        self.pins[source.name] = (source.place, pin)
        with self._journal.open("a") as journal:
            journal.write(json.dumps([source.name, source.place, dataclasses.asdict(pin)]) + "\n")
            journal.flush()
            os.fsync(journal.fileno())

    def lacking(self, source: Source, pin: Pin) -> list[int]:
        """The parts that are not there, or had a problem that may have passed."""

        def is_done(name: str) -> bool:
            for file in (self._pending / name, self._rows / name):
                with contextlib.suppress(OSError, ValueError):
                    return rows.summary(file)[1] is None
            return False

        return [part for part, name in enumerate(self._parts(source, pin), 1) if not is_done(name)]

    def keep_part(self, source: Source, pin: Pin, part: int, content: bytes) -> None:
        self._write(self._pending / self._parts(source, pin)[part - 1], content)

    def publish(self, source: Source, pin: Pin) -> tuple[int, str | None]:
        """Moves a finished repository into the table. Gives its rows, and its first problem."""
        count, first_problem = 0, None
        for name in self._parts(source, pin):
            with contextlib.suppress(FileNotFoundError):
                (self._pending / name).replace(self._rows / name)
            more, problem = rows.summary(self._rows / name)
            count, first_problem = count + more, first_problem or problem
        return count, first_problem

    def _parts(self, source: Source, pin: Pin) -> list[str]:
        stem = file_name(source.name)
        return [f"{stem}-{part:05}.parquet" for part in range(1, self._job.parts(pin) + 1)]

    def _write_tables(self) -> None:
        self._write(self._directory / "manifest.csv", self._manifest().encode())
        failed = (
            (it.name, self.failures[it.name]) for it in self.sources if it.name in self.failures
        )
        failures = ((name, failure.kind, failure.message) for name, failure in failed)
        content = rows.of_texts(["repository", "kind", "message"], failures)
        self._write(self._directory / "failures.parquet", content)
        if not any(self._rows.iterdir()):
            self._write(self._rows / _NO_ROWS, rows.packed([], self._job, "", "", None))

    def _manifest(self) -> str:
        """One that was never pinned has no commit, so a replay tries it again."""
        places = {it.name: it.place for it in self.sources if not it.refusal}
        places |= {name: place for name, (place, _) in self.pins.items() if name not in places}
        pins = {name: self.pins[name][1] for name in places if name in self.pins}
        firsts, text = _first_relatives(pins), io.StringIO()
        table = csv.writer(text, lineterminator="\n")
        table.writerow(["repository", "source", "commit", "commits", "fork_of"])
        for name, place in places.items():
            pinned = [pins[name].commit, pins[name].commits] if name in pins else ["", ""]
            fork_of = firsts[name] if firsts.get(name, name) != name else ""
            table.writerow([_no_formula(name), place, *pinned, _no_formula(fork_of)])
        return text.getvalue()

    def _write(self, file: Path, content: bytes) -> None:
        draft = self._directory / ".draft"
        with draft.open("wb") as out:
            out.write(content)
            out.flush()
            os.fsync(out.fileno())
        draft.replace(file)


def _no_formula(cell: str) -> str:
    return "'" + cell if cell.startswith(("=", "+", "@")) else cell


def _read_heading(file: Path) -> dict[str, object]:
    try:
        heading = dict(json.loads(file.read_bytes()))
        if heading["schema"] > VERSION:
            raise Fatal(f"{file} is of a later version than {VERSION}; upgrade etio")
        return heading
    except (KeyError, TypeError, ValueError):
        raise Fatal(f"{file} is not the heading of a study; choose another -o") from None


def _first_relatives(pins: dict[str, Pin]) -> dict[str, str]:
    """For each, the first one that shares a root commit with it, or itself."""
    holders: dict[str, tuple[int, str]] = {}
    for place, (name, pin) in enumerate(pins.items()):
        for root in pin.roots:
            holders.setdefault(root, (place, name))
    return {name: min(holders[root] for root in pin.roots)[1] for name, pin in pins.items()}
