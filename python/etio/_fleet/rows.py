"""From a command's JSON lines to Parquet, with the same columns in every part."""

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
_ROWS_AT_ONCE = 20_000
_PROBLEM = b"etio.problem"


def packed(lines: Iterable[bytes], job: Job, name: str, commit: str, problem: str | None) -> bytes:
    """`problem` says why some items are missing from these rows."""
    own = {"repository": name, "head": commit}
    made_by = {"etio_version": job.version, "etio_command": job.command}
    schema = pyarrow.schema(
        [
            *((column, pyarrow.string()) for column in own),
            *_row_type(job.verb),
            *((column, pyarrow.string()) for column in made_by),
        ],
        {_PROBLEM: problem} if problem else None,
    )
    rows, sink = (json.loads(line) | own | made_by for line in lines), pyarrow.BufferOutputStream()
    with pyarrow.parquet.ParquetWriter(sink, schema, compression="zstd") as writer:
        while batch := list(itertools.islice(rows, _ROWS_AT_ONCE)):
            writer.write_table(pyarrow.Table.from_pylist(batch, schema))
    return bytes(sink.getvalue())


def summary(part: Path) -> tuple[int, str | None]:
    """The number of rows, and the problem."""
    found = pyarrow.parquet.read_metadata(part)
    return found.num_rows, (found.metadata or {}).get(_PROBLEM, b"").decode() or None


def of_texts(columns: list[str], rows: Iterable[tuple[str, ...]]) -> bytes:
    schema, sink = (
        pyarrow.schema(dict.fromkeys(columns, pyarrow.string())),
        pyarrow.BufferOutputStream(),
    )
    table = pyarrow.Table.from_pylist(
        [dict(zip(columns, row, strict=True)) for row in rows], schema
    )
    pyarrow.parquet.write_table(table, sink)
    return bytes(sink.getvalue())


@functools.cache
def _row_type(verb: str) -> Any:
    definitions = json.loads(_native.schema(verb))["$defs"]

    def type_of(schema: Any) -> Any:
        if "$ref" in schema:
            return type_of(definitions[schema["$ref"].rpartition("/")[2]])
        # Alternatives are words of one enumeration, or one type and null.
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

    return type_of(definitions[_ROW_TYPES[verb]])
