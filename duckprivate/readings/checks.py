"""Whether a reading still fits its source. Each test takes several people to fail it, so no one person can."""

import os
from functools import partial

from duckprivate.readings import csv_files, json_files, partitions
from duckprivate.readings.cells import sql
from duckprivate.readings.holder import no_longer_true
from duckprivate.readings.misfits import LINES, misfits
from duckprivate.readings.reading import Reading
from duckprivate.readings.rows import Rows, remembered
from duckprivate.readings.sources import rows_of
from duckprivate.sql.database import Database
from duckprivate.sql.refusals import spelled
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import call, column, named, select

_ROWS = 50_000  # from the start of a file or table
_FILES = 4  # the newest
# Well above the tenth at which a declaration stops, and below the 60% of dates that fail when day and month swap.
_TOO_MANY = 0.4


def require_fit(source: Source, reading: Reading, database: Database) -> None:
    if source.kind != "file":
        cause = _cause(rows_of(source, reading, database), reading)
    else:
        if reading.partitions and partitions.keys_of(source.files, reading.options) != reading.partitions:
            raise no_longer_true(source, "its folders are partitioned by other keys")
        if reading.format in ("csv", "json"):
            (csv_files if reading.format == "csv" else json_files).require_true(source, reading, database)
        newest = sorted(source.files, key=_written, reverse=True)[:_FILES] if reading.format != "parquet" else [""]
        causes = (
            remembered(
                reading.dumps(), [path] if path else source.files, partial(_cause_in, source, reading, database, path)
            )
            for path in newest
        )
        cause = next(filter(None, causes), "")
    if cause:
        raise no_longer_true(source, cause)


def _written(path: str) -> tuple[float, str]:
    return os.path.getmtime(path) if os.path.exists(path) else 0, path


def _cause_in(source: Source, reading: Reading, database: Database, path: str) -> str:
    rows = rows_of(source, reading, database, path)
    return _cause(rows, reading) or (_lost_key(rows, reading) if reading.format == "json" else "")


def _cause(rows: Rows, reading: Reading) -> str:
    columns = [each for each in reading.columns if each.name in rows.cells and not (each.stated and reading.anyway)]
    for label, found in misfits(rows, columns, reading.person, _ROWS).items():
        if label != LINES and found.people > 2 and found.share > _TOO_MANY:
            return f"much of {spelled(label)} is spelled in another way, and would be read as NULL"
        is_all = found.count == found.among and found.people != 1
        if label == LINES and not reading.anyway and (is_all or (found.people > 2 and found.share > _TOO_MANY)):
            return "many of its lines do not fit its columns"
    return ""


def _lost_key(rows: Rows, reading: Reading) -> str:
    """A JSON file has no header, so a key that was renamed shows only as one that nobody has."""
    usual = [each.name for each in reading.columns if each.usual]
    who = rows.person(reading.person) if reading.person else sql("1")
    cells = [named(rows.cells[label], f"c{index}") for index, label in enumerate(usual)]
    first = select([named(who, "who"), *cells], rows.item, where=rows.fits, limit=_ROWS)
    people = "count(DISTINCT who) > 2 OR (count(who) = 0 AND count(1) > 2)" if reading.person else "count(1) > 2"
    counts = [call("count", column(each.alias)) for each in cells]
    [(are_several, *held)] = rows.fetch(select([sql(people), *counts], first))
    lost = [label for label, count in zip(usual, held) if not count]
    return f"its records no longer have {spelled(lost[0])}" if are_several and lost else ""
