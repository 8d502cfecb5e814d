"""The rows of each kind of source under a reading."""

from dataclasses import replace

from duckprivate.readings import csv_files, json_files, options, partitions, tables
from duckprivate.readings.reading import Reading
from duckprivate.readings.rows import Rows, count_people
from duckprivate.sql.database import Database
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import text


def rows_of(source: Source, reading: Reading, database: Database, path: str = "", is_release: bool = False) -> Rows:
    """`path` picks one of its files."""
    paths = text(path) if path else options.paths_of(source) if source.kind == "file" else text("")
    if source.kind != "file":
        rows = tables.rows(source, reading, database)
    elif reading.format == "csv":
        rows = csv_files.rows(source, reading, database, paths, is_release)
    elif reading.format == "json":
        rows = json_files.rows(source, reading, database, paths)
    else:
        rows = tables.with_json(partitions.rows(source, reading, database, paths), reading)
    return replace(rows, owners=reading.owners)


def people_with_misfit_lines(source: Source, reading: Reading, database: Database, path: str = "") -> int:
    """Such a line cannot be split into its columns, so its cell in the person's column may be any other."""
    ids_of = csv_files.ids_of_misfits if reading.format == "csv" else json_files.ids_of_misfits
    ids = ids_of(source, reading, database, text(path) if path else options.paths_of(source))
    return count_people(ids, reading, database)
