"""Files as sources: a path or glob in FROM, or a call of one of DuckDB's readers.

However they are named, they are known by the paths at which DuckDB would look.
"""

import os
import re
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

import duckdb
from sqlglot import exp

from duckprivate.engines import Engine
from duckprivate.errors import PrivacyError
from duckprivate.policy.keys import file_key, is_glob, matches, overlap, part_of, patterns_of, portable
from duckprivate.sql import scratch
from duckprivate.sql.dialect import render, written
from duckprivate.sql.refusals import quoted, refuse
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, call, called, cast, changed, fold, select, text

_READER = re.compile(r"read_\w+|(?:parquet|delta|iceberg|sqlite)_scan|st_read")
_FORMATS = {
    **dict.fromkeys(("read_csv", "read_csv_auto"), "csv"),
    **dict.fromkeys(("read_json", "read_json_auto", "read_ndjson", "read_ndjson_auto"), "json"),
    **dict.fromkeys(("read_parquet", "parquet_scan"), "parquet"),
}
_EXTENSIONS = {
    "read_parquet": "parquet",
    "read_csv": "csv|tsv",
    "read_json": "json|jsonl|ndjson",
    "read_duckdb": "duckdb|ddb|db",
    "read_xlsx": "xlsx",
    "read_avro": "avro",
}
_LOCAL = re.compile(r"file:(?://(?:localhost)?)?(?:/(?=[A-Za-z]:))?(?=/|[A-Za-z]:)")
_REMOTE = re.compile(r"\w\w+://")

_NANS = "can_have_nan"
# A row's number tells how many rows come before it, and rejected rows are written to tables.
_REFUSED_OPTIONS = frozenset({"file_row_number", "store_rejects", "rejects_table", "rejects_scan"})

# DuckDB's complaints about a CSV or JSON file.
_MISREAD = re.compile(
    "CSV Error on Line|Error when sniffing file|Schema mismatch between globbed files"
    "|Malformed JSON in file|JSON transform error in file"
)


def unreadable(error: Exception, node: Node | None = None) -> PrivacyError | None:
    """What to say if DuckDB fails on a file that has no reading of ours. Its own words quote a row."""
    if not _MISREAD.search(str(error)):
        return None
    return refuse(
        "DuckDB cannot read a file by its own guesses.",
        node,
        "To see the line at fault, which may be private, read the file in an ordinary query.\n"
        "Declare the file itself, which settles how it is read or names the cause:",
        "CALL declare_public('file.csv');",
        "-- or: CALL declare_private('file.csv', privacy_unit := 'person_column');",
    )


def is_reader(function: str) -> bool:
    return _READER.fullmatch(function) is not None


def reader_for(path: str) -> Node | None:
    """The call that `FROM 'path'` stands for."""
    for reader, endings in _EXTENSIONS.items():
        if re.search(rf"\.(?:{endings})(?:\.gz|\.zst)?$", path, re.IGNORECASE):
            return call(reader, text(path))
    return None


def file_named(path: str) -> Source | None:
    """The file at a path from the working folder."""
    return Files().source([path], reader) if (reader := reader_for(path)) else None


def paths_in(reader: Node) -> list[str]:
    """The paths that a reader is given, if they are constants."""
    first = reader.expressions[0] if reader.expressions else exp.Null()
    items = first.expressions if isinstance(first, exp.Array) or called(first) == "list_value" else [first]
    if all(item.is_string for item in items):
        return [item.name for item in items]
    listing = call("unnest", cast(first, "VARCHAR[]"))
    for value in (listing, cast(first, "VARCHAR")) if not first.find(exp.Column, exp.Query) else ():
        with suppress(duckdb.Error):
            # Not through the scratch database's cache, since a path can hold today's date.
            paths = [path for (path,) in scratch.connection().execute(render(select([value]))).fetchall()]
            return paths if all(paths) else []
    return []


def refuse_options(reader: Node) -> None:
    for option in (each for each in reader.expressions[1:] if each.args.get("expression") != exp.false()):
        if isinstance(option, exp.Binary) and fold(option.this.name) in _REFUSED_OPTIONS:
            raise refuse(
                "this option is not allowed in a release.",
                option,
                "It makes one row's value or fate depend on other rows. Leave it out.",
            )


class Files:
    """The files that one connection sees. `search_path` and `home` are its settings for them."""

    def __init__(self, engine: Engine | None = None, search_path: str = "", home: str = "") -> None:
        self._engine = engine
        self._folders = [each for each in search_path.split(",") if each]
        self._home = home
        self._listings: dict[str, tuple[str, ...]] = {}

    def source(self, paths: Sequence[str], reader: Node) -> Source:
        function = called(reader)
        kind = _FORMATS.get(function, function)
        patterns = [pattern for path in paths for pattern in self._patterns(path, kind)]
        # Another reader's options can pick a table or a sheet, which is a source of its own.
        part = "" if function in _FORMATS else written(changed(reader, expressions=reader.expressions[1:]))
        name = paths[0] if len(paths) == 1 else f"{function}([{', '.join(map(quoted, paths))}])"
        scan = _scan(paths, reader)
        name = written(scan) if part and reader_for(name) != scan.this else name
        listing = partial(self._listed, patterns)
        return Source(file_key(patterns, part), name, "file", scan, foreign=True, format=kind, listing=listing)

    def under(self, key: str, source: Source) -> Source:
        """The files of a declaration, for the reader that `source` has."""
        patterns = patterns_of(key)
        listing = partial(self._listed, [self._patterns(each, source.format)[0] for each in patterns])
        return replace(source, key=key, scan=_scan(patterns, source.scan.this), listing=listing)

    def forget(self) -> None:
        """List the files afresh."""
        self._listings.clear()

    def folder(self, path: str) -> str:
        """The key of all that is written beneath a path."""
        return file_key([f"{self._absolute(path)}/**"])

    def written_to(self, path: str) -> str:
        return file_key([self._absolute(path)])

    def _patterns(self, path: str, kind: str) -> list[str]:
        found = [self._absolute(path)]
        is_relative = not (os.path.isabs(path) or path.startswith(("~", "file:")) or _REMOTE.match(path))
        if self._folders and is_relative and (is_glob(path) or not self._listed(found)):
            found = [self._absolute(os.path.join(folder, path)) for folder in self._folders]
            found = [each for each in found if is_glob(path) or os.path.exists(each)] or found
        is_tabular = kind in _FORMATS.values()
        return [f"{each}/**/*.{kind}" if is_tabular and self._is_folder(each) else each for each in found]

    def _is_folder(self, path: str) -> bool:
        if is_glob(path) or _REMOTE.match(path) or os.path.isfile(path):
            return False
        return os.path.isdir(path) or bool(self._opened(f"{path}/**"))

    def _absolute(self, path: str) -> str:
        path = path[found.end() :] if (found := _LOCAL.match(path)) else path
        if _REMOTE.match(path):
            return path
        path = self._home + path[1:] if self._home and path.startswith("~") else os.path.expanduser(path)
        return portable(os.path.realpath(path))

    def _listed(self, patterns: Sequence[str]) -> tuple[str, ...]:
        return tuple(path for pattern in patterns for path in self._opened(pattern))

    def _opened(self, pattern: str) -> tuple[str, ...]:
        if pattern not in self._listings:
            self._listings[pattern] = self._glob(pattern)
        return self._listings[pattern]

    def _glob(self, pattern: str) -> tuple[str, ...]:
        if not is_glob(pattern) and (_REMOTE.match(pattern) or os.path.isfile(pattern)):
            return (pattern,)
        if os.path.isdir(pattern):
            pattern += "/**"
        if self._engine:
            # On another connection, since a failure would abort the user's transaction.
            with suppress(duckdb.Error), closing(self._engine.cursor()) as cursor:
                rows = cursor.rows(f"SELECT file FROM system.main.glob({render(text(pattern))})")
                return tuple(sorted(portable(path) for (path,) in rows))
        return ()


def is_within(source: Source, key: str) -> bool:
    """Whether each file that a source can open is one of those that a key names."""
    if part_of(key) != part_of(source.key) or not overlap(key, source.key):
        return False
    return all(matches(path, key) for path in source.files)


def _scan(paths: Sequence[str], reader: Node) -> exp.Table:
    first = text(paths[0]) if len(paths) == 1 else exp.Array(expressions=[text(path) for path in paths])
    options = reader.expressions[1:]
    if _FORMATS.get(called(reader)) == "parquet":
        # Parquet's statistics omit NaN. Trusting them, DuckDB would keep or drop NaN rows by other people's values.
        options = [each for each in options if not isinstance(each, exp.Binary) or fold(each.this.name) != _NANS]
        options.append(exp.PropertyEQ(this=exp.to_identifier(_NANS), expression=exp.true()))
    return exp.Table(this=changed(reader, expressions=[first, *options]))
