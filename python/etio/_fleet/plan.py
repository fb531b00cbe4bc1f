"""The plain values that pass between the command, the driver and the workers."""

from __future__ import annotations

import hashlib
import json
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from .. import __version__


@dataclass(frozen=True)
class Source:
    name: str
    place: str
    is_url: bool
    # Dask logs the arguments of a task that it loses.
    credentials: str | None = field(repr=False)
    commit: str | None
    refusal: str | None


@dataclass(frozen=True)
class Option:
    flag: str
    value: str | None
    # Of the file that the value names. Workers need not share the driver's disk.
    content: bytes | None = field(repr=False)

    @classmethod
    def read(cls, flag: str, value: str | None, is_file: bool) -> Option:
        if is_file and value:
            return cls(flag, Path(value).name, Path(value).read_bytes())
        return cls(flag, value, None)

    def __str__(self) -> str:
        word = f"--{self.flag}" if self.value is None else f"--{self.flag}={self.value}"
        return word if self.content is None else f"{word}@{_digest(self.content)}"


@dataclass(frozen=True)
class Job:
    """All that decides the rows of a commit, and how they fall into parts."""

    verb: str
    options: tuple[Option, ...]
    range_size: int
    version: str

    @property
    def command(self) -> str:
        return shlex.join([self.verb, *map(str, self.options)])

    def parts(self, pin: Pin) -> int:
        return -(-pin.commits // self.range_size)


@dataclass(frozen=True)
class Cache:
    directory: str | None
    size: int
    is_offline: bool
    only_fills: bool
    """With --clone-only nothing is mined, so no clone may make way for another."""


@dataclass(frozen=True)
class Caps:
    time: float
    memory: int
    disk: int


@dataclass(frozen=True)
class Pin:
    commit: str
    commits: int
    roots: list[str]


class Failure(Exception):
    """It ends the work on one repository. `kind` is a fixed word."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind, self.message = kind, message


@dataclass(frozen=True)
class Plan:
    study: Path
    resumes: bool
    job: Job
    sources: list[Source]
    scheduler: str | None
    workers: int
    cache: Cache
    caps: Caps

    @classmethod
    def take(cls, file: Path) -> Plan:
        given = json.loads(file.read_bytes())
        file.unlink()
        options = tuple(Option.read(**option) for option in given["options"])
        return cls(
            study=Path(given["study"]),
            resumes=given["resumes"],
            job=Job(given["job"], options, given["range_size"], __version__),
            sources=[Source(**source) for source in given["sources"]],
            scheduler=given["scheduler"],
            workers=given["workers"],
            cache=Cache(**given["cache"]),
            caps=Caps(**given["caps"]),
        )


def file_name(text: str) -> str:
    """Readable, safe on any file system, and different for each text."""
    words = re.findall(r"[A-Za-z0-9]+", text.removesuffix(".git"))[-3:]
    return "-".join([*(word[:30] for word in words), _digest(text.encode())])


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
