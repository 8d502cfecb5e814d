"""The rows of each kind of source under a reading."""

from duckprivate.readings import csv_files, json_files, options, partitions, tables
from duckprivate.readings.reading import Reading
from duckprivate.readings.rows import Rows
from duckprivate.sql.database import Database
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import text


def rows_of(source: Source, reading: Reading, database: Database, path: str = "", is_release: bool = False) -> Rows:
    """`path` picks one of its files."""
    if source.kind != "file":
        return tables.rows(source, reading, database)
    paths = text(path) if path else options.paths_of(source)
    if reading.format == "csv":
        return csv_files.rows(source, reading, database, paths, is_release)
    rows = json_files.rows if reading.format == "json" else partitions.rows
    return rows(source, reading, database, paths)
