"""Whether a reading still fits its source. Each test takes several people to fail it, so no one person can."""

import os
from dataclasses import replace
from functools import partial

from duckprivate.readings import csv_files, json_files, partitions
from duckprivate.readings.cells import sql
from duckprivate.readings.holder import no_longer_true
from duckprivate.readings.misfits import LINES, misfits
from duckprivate.readings.reading import Reading
from duckprivate.readings.rows import Rows, remembered
from duckprivate.readings.sources import people_with_misfit_lines, rows_of
from duckprivate.sql.database import Database
from duckprivate.sql.refusals import spelled
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import call, column, named, select

_ROWS = 50_000  # from the start of a file or table
_FILES = 4  # the newest
# Well above the tenth at which a declaration stops, and below the 60% of dates that fail when day and month swap.
_TOO_MANY = 0.4
_UNEVEN = "many of its lines do not fit its columns"
_NO_LINE = "none of its lines fits its columns"


def require_fit(source: Source, reading: Reading, database: Database) -> None:
    if source.kind != "file":
        cause = _cause(rows_of(source, reading, database), reading)
    else:
        if reading.partitions and partitions.keys_of(source.files, reading.options) != reading.partitions:
            raise no_longer_true(source, "its folders are partitioned by other keys")
        if reading.format in ("csv", "json"):
            (csv_files if reading.format == "csv" else json_files).require_true(source, reading, database)
        newest = sorted(source.files, key=_written, reverse=True)[:_FILES] if source.format != "parquet" else [""]
        causes = [_cause_in(source, reading, database, path) for path in newest]
        # A file of which no line can be read may be one person's, unless all are like it.
        cause = next((each for each in causes if each and (each != _NO_LINE or set(causes) == {_NO_LINE})), "")
    if cause:
        raise no_longer_true(source, cause)


def _written(path: str) -> tuple[float, str]:
    return os.path.getmtime(path) if os.path.exists(path) else 0, path


def _cause_in(source: Source, reading: Reading, database: Database, path: str) -> str:
    def find(reading: Reading, too_many: float) -> str:
        rows = rows_of(source, reading, database, path)
        return _cause(rows, reading, path, too_many) or (_lost_key(rows, reading) if reading.format == "json" else "")

    # Whose a key is can change while the file does not. So only the lack of any trouble is remembered for those.
    first = partial(find, replace(reading, owners=None), 0 if reading.owners else _TOO_MANY)
    cause = remembered((reading.dumps(), not reading.owners), [path] if path else source.files, first)
    return find(reading, _TOO_MANY) if cause and reading.owners else cause


def _cause(rows: Rows, reading: Reading, path: str = "", too_many: float = _TOO_MANY) -> str:
    columns = [each for each in reading.columns if each.name in rows.cells and not (each.stated and reading.anyway)]
    found = misfits(rows, columns, reading.person, _ROWS)
    lines = found.pop(LINES, None)
    for label, cells in found.items():
        if cells.people > 2 and cells.share > too_many:
            return f"much of {spelled(label)} is spelled in another way, and would be read as NULL"
    if not lines or reading.anyway or (lines.count < lines.among and lines.share <= too_many):
        return ""
    people = people_with_misfit_lines(rows.source, reading, rows.database, path) if reading.person else lines.count
    return _UNEVEN if people > 2 else _NO_LINE if lines.count == lines.among else ""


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
