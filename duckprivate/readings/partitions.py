"""The columns that come from a file's path: Hive partition values, read as text, and the file's name."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from duckprivate.readings import options
from duckprivate.readings.cells import sql
from duckprivate.readings.reading import Reading
from duckprivate.readings.rows import Rows
from duckprivate.sql.database import Database
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, called, column, fold

_FOLDER = re.compile(r"(?<=/)([^/=?\n]+)=[^/=?\n]*(?=/)")


def keys_of(files: Sequence[str], given: Mapping[str, str]) -> tuple[str, ...]:
    """As DuckDB has it, files are partitioned if all their paths have the same keys."""
    found = {tuple(sorted(set(_FOLDER.findall(path)))) for path in files}
    return found.pop() if len(found) == 1 and options.flag(given, "hive_partitioning", True) else ()


def settings(reading: Reading) -> dict[str, Any]:
    """The options for a reader of CSV or JSON."""
    return (
        {"hive_partitioning": True, "hive_types_autocast": False}
        if reading.partitions
        else {"hive_partitioning": False}
    )


def with_partitions(cells: dict[str, Node], reading: Reading) -> dict[str, Node]:
    """A partition's value goes over a column of the same name."""
    spellings = {fold(label): label for label in cells}
    added = {spellings.get(fold(key), key): column(key) for key in reading.partitions}
    label = options.stated(reading.options, "filename", False)
    named = {} if not label else {label if isinstance(label, str) else "filename": column("filename")}
    return cells | named | added


def within(only: str | None, reading: Reading | None) -> list[Node]:
    """The condition that keeps the files whose full path matches."""
    label = options.stated(reading.options, "filename") if reading and reading.format not in ("csv", "json") else None
    path = column(label if isinstance(label, str) else "filename")
    path = sql(r"replace($path, '\', '/')", path=path) if os.sep == "\\" else path
    return [sql("regexp_full_match($path, $only)", path=path, only=f"(?s){only}")] if only else []


def rows(source: Source, reading: Reading, database: Database, paths: Node) -> Rows:
    """Of Parquet and other formats that state their own types."""
    given = {label: each for label, each in reading.options.items() if not label.startswith("hive_")}
    ours = settings(reading) if reading.format == "parquet" else {}
    function = "read_parquet" if reading.format == "parquet" else called(source.scan.this)
    scan = options.reader(function, paths, given if ours else reading.options, **ours)
    stored = dict(database.columns_of(scan))
    return Rows(source, database, scan, {label: column(label) for label in stored}, stored)


def keys_named(source: Source) -> set[str]:
    """The partition keys of files that may be gone by now."""
    return {key for path in (*source.files[:1], source.name) for key in _FOLDER.findall(f"/{path}")}
