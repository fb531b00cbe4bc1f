"""Converts the JSON lines of a command to Parquet, with the same columns in every file."""

from __future__ import annotations

import functools
import itertools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from .. import _native
from .plan import Job

_ROW_TYPES = {"origin": "Origin", "changes": "Instance"}
_SCALARS = {"boolean": "bool", "integer": "int64", "number": "float64", "string": "string"}
_BATCH_SIZE = 20_000
_PROBLEM_KEY = b"etio.problem"


def to_parquet(
    lines: Iterable[bytes], job: Job, name: str, commit: str, problem: str | None
) -> bytes:
    """Returns a Parquet file. If items are missing, `problem` says why and goes in its metadata."""
    repository = {"repository": name, "head": commit}
    made_by = {"etio_version": job.version, "etio_command": job.command}
    schema = pyarrow.schema(
        [
            *((column, pyarrow.string()) for column in repository),
            *_row_type(job.subcommand),
            *((column, pyarrow.string()) for column in made_by),
        ],
        {_PROBLEM_KEY: problem} if problem else None,
    )
    rows = (json.loads(line) | repository | made_by for line in lines)
    sink = pyarrow.BufferOutputStream()
    with pyarrow.parquet.ParquetWriter(sink, schema, compression="zstd") as writer:
        while batch := list(itertools.islice(rows, _BATCH_SIZE)):
            writer.write_table(pyarrow.Table.from_pylist(batch, schema))
    return bytes(sink.getvalue())


def summary(part: Path) -> tuple[int, str | None]:
    """Returns the number of rows in a file, and the `problem` that it was written with."""
    metadata = pyarrow.parquet.read_metadata(part)
    return metadata.num_rows, (metadata.metadata or {}).get(_PROBLEM_KEY, b"").decode() or None


def strings_to_parquet(columns: list[str], rows: Iterable[tuple[str, ...]]) -> bytes:
    """Returns a Parquet file in which all columns are strings."""
    schema = pyarrow.schema(dict.fromkeys(columns, pyarrow.string()))
    sink = pyarrow.BufferOutputStream()
    table = pyarrow.Table.from_pylist(
        [dict(zip(columns, row, strict=True)) for row in rows], schema
    )
    pyarrow.parquet.write_table(table, sink)
    return bytes(sink.getvalue())


@functools.cache
def _row_type(subcommand: str) -> Any:
    """Derives the Arrow type of a command's rows from its JSON Schema."""
    definitions = json.loads(_native.schema(subcommand))["$defs"]

    def type_of(schema: Any) -> Any:
        if "$ref" in schema:
            return type_of(definitions[schema["$ref"].rpartition("/")[2]])
        # The first alternative is enough: they are all strings of one enum, or a type and null.
        if alternatives := schema.get("anyOf") or schema.get("oneOf"):
            return type_of(alternatives[0])
        kind = schema["type"][0] if isinstance(schema["type"], list) else schema["type"]
        if kind == "array":
            return pyarrow.list_(type_of(schema["items"]))
        if kind != "object":
            return pyarrow.type_for_alias(_SCALARS[kind])
        if "properties" not in schema:
            return pyarrow.map_(pyarrow.string(), type_of(schema["additionalProperties"]))
        keys = dict.fromkeys([*schema["required"], *schema["properties"]])
        return pyarrow.struct([(key, type_of(schema["properties"][key])) for key in keys])

    return type_of(definitions[_ROW_TYPES[subcommand]])
