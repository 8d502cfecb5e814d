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

_FOLDER = re.compile(r"(?<=/)([^/=?\n]+)=[^/]*(?=/)")
# DuckDB fails on a value with one of these signs, or with escapes that are not UTF-8.
_UNUSUAL = re.compile(r"=[^/]*(?:[=?\n]|%[89a-fA-F])[^/]*/")


def keys_of(files: Sequence[str], given: Mapping[str, str]) -> tuple[str, ...]:
    """As DuckDB has it, files are partitioned if all their paths have the same keys."""
    found = {tuple(sorted(set(_FOLDER.findall(path)))) for path in files}
    return found.pop() if len(found) == 1 and options.flag(given, "hive_partitioning", True) else ()


def settings(reading: Reading, source: Source) -> dict[str, Any]:
    """The reader's options."""
    if reading.partitions and not _has_unusual_value(source):
        return {"hive_partitioning": True, "hive_types_autocast": False}
    return {"hive_partitioning": False}


def values(reading: Reading, source: Source) -> dict[str, Node]:
    """By key. DuckDB's own columns let it skip files, so we take the values from the paths only where it cannot."""
    if not reading.partitions or not _has_unusual_value(source):
        return {key: column(key) for key in reading.partitions}
    template = (
        "CASE WHEN upper($x) NOT IN ('NULL', '__HIVE_DEFAULT_PARTITION__') THEN coalesce(try(url_decode($x)), $x) END"
    )
    written = "regexp_extract($path, $folder, 1)"
    return {
        key: sql(template, x=sql(written, path=_path(reading), folder=f"(?:^|/)\\Q{key}\\E=([^/]*)/"))
        for key in reading.partitions
    }


def _has_unusual_value(source: Source) -> bool:
    return any(map(_UNUSUAL.search, source.files))


def with_partitions(cells: dict[str, Node], reading: Reading, values: Mapping[str, Node]) -> dict[str, Node]:
    """A partition's value goes over a column of the same name."""
    spellings = {fold(label): label for label in cells}
    added = {spellings.get(fold(key), key): value for key, value in values.items()}
    label = options.stated(reading.options, "filename", False)
    named = {} if not label else {label if isinstance(label, str) else "filename": _path(reading, exact=True)}
    return cells | named | added


def _path(reading: Reading | None, exact: bool = False) -> Node:
    """Of a row's file. Unless it is `exact`, it has forward slashes."""
    label = options.stated(reading.options, "filename") if reading and reading.format not in ("csv", "json") else None
    path = column(label if isinstance(label, str) else "filename")
    return sql(r"replace($path, '\', '/')", path=path) if os.sep == "\\" and not exact else path


def within(only: str | None, reading: Reading | None) -> list[Node]:
    """The condition that keeps the files whose full path matches."""
    return [sql("regexp_full_match($path, $only)", path=_path(reading), only=f"(?s){only}")] if only else []


def rows(source: Source, reading: Reading, database: Database, paths: Node) -> Rows:
    """Of Parquet and other formats that state their own types."""
    given = {label: each for label, each in reading.options.items() if not label.startswith("hive_")}
    ours = settings(reading, source) if source.format == "parquet" else {}
    function = "read_parquet" if source.format == "parquet" else called(source.scan.this)
    scan = options.reader(function, paths, given if ours else reading.options, **ours)
    stored = dict(database.columns_of(scan))
    cells: dict[str, Node] = {label: column(label) for label in stored}
    if ours and _has_unusual_value(source):
        cells = with_partitions(cells, reading, values(reading, source))
        stored = {label: kind for label, kind in stored.items() if fold(label) not in map(fold, reading.partitions)}
    return Rows(source, database, scan, cells, stored)


def keys_named(source: Source) -> set[str]:
    """The partition keys of files that may be gone by now."""
    return {key for path in (*source.files[:1], source.name) for key in _FOLDER.findall(f"/{path}")}
