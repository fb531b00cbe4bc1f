"""The values that are passed between the Rust command, the driver and the workers."""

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
    """An entry in the list of repositories. `refusal` says why it must not be analysed."""

    name: str
    location: str
    is_url: bool
    # The credentials stay out of the repr, because Dask logs the arguments of a lost task.
    credentials: str | None = field(repr=False)
    commit: str | None
    refusal: str | None


@dataclass(frozen=True)
class Option:
    flag: str
    value: str | None
    # The content of the file that the value names, because workers may not see the driver's disk.
    content: bytes | None = field(repr=False)

    @classmethod
    def read(cls, flag: str, value: str | None, is_file: bool) -> Option:
        if is_file and value:
            return cls(flag, Path(value).name, Path(value).read_bytes())
        return cls(flag, value, None)

    def __str__(self) -> str:
        arg = f"--{self.flag}" if self.value is None else f"--{self.flag}={self.value}"
        return arg if self.content is None else f"{arg}@{_digest(self.content)}"


@dataclass(frozen=True)
class Job:
    """Everything that determines the rows of a repository, and how they are split into parts."""

    subcommand: str
    options: tuple[Option, ...]
    range_size: int
    version: str

    @property
    def command(self) -> str:
        return shlex.join([self.subcommand, *map(str, self.options)])

    def parts(self, pin: Pin) -> int:
        """The number of ranges that the commits are split into."""
        return -(-pin.commits // self.range_size)


@dataclass(frozen=True)
class CacheOptions:
    directory: str | None
    size: int
    is_offline: bool
    # With --clone-only the clones are needed later, so none may be evicted for another.
    clone_only: bool


@dataclass(frozen=True)
class Limits:
    time: float
    memory: int
    disk: int


@dataclass(frozen=True)
class Pin:
    """The commit at which a repository is analysed, with the size and roots of its history."""

    commit: str
    commits: int
    roots: list[str]


class Failure(Exception):
    """An error that ends the work on one repository. `kind` is stored in failures.parquet."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind
        self.message = message


@dataclass(frozen=True)
class Plan:
    study: Path
    resumes: bool
    job: Job
    sources: list[Source]
    scheduler: str | None
    workers: int
    cache: CacheOptions
    limits: Limits

    @classmethod
    def read_and_delete(cls, file: Path) -> Plan:
        """The file is deleted at once, because it may contain credentials."""
        fields = json.loads(file.read_bytes())
        file.unlink()
        options = tuple(Option.read(**option) for option in fields["options"])
        return cls(
            study=Path(fields["study"]),
            resumes=fields["resumes"],
            job=Job(fields["job"], options, fields["range_size"], __version__),
            sources=[Source(**source) for source in fields["sources"]],
            scheduler=fields["scheduler"],
            workers=fields["workers"],
            cache=CacheOptions(**fields["cache"]),
            limits=Limits(**fields["limits"]),
        )


def file_name(text: str) -> str:
    """Returns a name that is readable, safe on any file system, and different for each text."""
    words = re.findall(r"[A-Za-z0-9]+", text.removesuffix(".git"))[-3:]
    return "-".join([*(word[:30] for word in words), _digest(text.encode())])


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
