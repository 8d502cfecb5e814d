"""What DuckDB's reader would pass over in silence: lines that are not text, and lines that a stray quote swallows."""

from dataclasses import dataclass, replace

from duckprivate.readings import csv_scans
from duckprivate.readings.cells import sql
from duckprivate.readings.csv_scans import LINE
from duckprivate.readings.reading import Reading
from duckprivate.readings.rows import fetch, reading_from
from duckprivate.sql.database import Database
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, call, column, select

_REJECTS = "_duckprivate_rejects"
_SHOWN = 10_000


@dataclass(frozen=True)
class Lines:
    count: int = 0
    unread: int = 0  # not in the encoding, or too long
    unread_people: int = 0
    spanning: bool = False  # a cell may run over several lines
    swallowed: bool = False  # by a quote that is never closed
    quoted: bool = False  # some cell is properly quoted, so the file cannot be read without its quotes


def inspect_lines(source: Source, database: Database, reading: Reading, paths: Node, person: int | None) -> Lines:
    """`person` is the position of the column that names people."""
    layout, line = reading.layout, column(LINE)
    quote, (regular, lenient, closing) = layout.quote or '"', _patterns(reading)
    scan = csv_scans.lines(paths, reading.options, rejects_table=_REJECTS, rejects_scan=f"{_REJECTS}_scans")
    has_quote = sql("contains($line, $quote)", line=line, quote=quote)
    is_odd = sql(
        "$has_quote AND NOT regexp_full_match($line, $regular)", has_quote=has_quote, line=line, regular=regular
    )
    counts = [
        call("count", line),
        *(sql("count(CASE WHEN $test THEN 1 END)", test=each) for each in (has_quote, is_odd)),
    ]
    with reading_from(source, database) as engine:
        try:
            [(count, with_quote, odd)] = engine.rows(database.sql(select(counts, scan)))
            [(unread,)] = engine.rows(f"SELECT system.main.count(1) FROM temp.main.{_REJECTS}")
            rejects = engine.rows(f"SELECT csv_line FROM temp.main.{_REJECTS} LIMIT {_SHOWN}") if unread else []
        finally:
            engine.rows("; ".join(f"DROP TABLE IF EXISTS temp.main.{each}" for each in (_REJECTS, f"{_REJECTS}_scans")))
    people = (
        unread
        if person is None
        else len({tuple(each.strip().split(layout.delimiter)[person:][:1]) for (each,) in rejects})
    )
    found = Lines(count + unread, unread, people, spanning=bool(odd and layout.quote))
    if not found.spanning:
        return found
    # The lines of a cell that spans several are irregular alone, and regular together.
    in_order = select([line], csv_scans.lines(paths, reading.options, parallel=False), where=[is_odd])
    tests = [
        sql("regexp_full_match(string_agg($line, $end), $lenient)", line=line, end="\n", lenient=lenient),
        sql("bool_or(regexp_matches($line, $closing))", line=line, closing=closing),
    ]
    [(is_closed, closes)] = fetch(source, database, select(tests, in_order))
    if is_closed:
        return found
    with_quotes, without = (_count_records(source, database, reading, paths, each) for each in (layout.quote, ""))
    return replace(found, swallowed=with_quotes < without, quoted=closes or with_quote > odd)


def _count_records(source: Source, database: Database, reading: Reading, paths: Node, quote: str) -> int:
    scan = csv_scans.records(paths, reading.options, replace(reading.layout, quote=quote, skip=0), 2)
    [(count,)] = fetch(source, database, select([sql("count(nullif(c0, ''))")], scan))
    return int(count)


def _patterns(reading: Reading) -> tuple[str, str, str]:
    """A line that stands alone; lines whose quotes are all closed; and a line that could close a quoted cell."""
    layout = reading.layout
    quote, escape, edge, start = (
        "".join(f"\\x{{{ord(sign):x}}}" for sign in each)
        for each in (layout.quote or '"', layout.escape or '"', layout.delimiter, layout.delimiter[0])
    )
    inside = f"(?:[^{quote}]|{quote}{quote})*" if escape == quote else f"(?:[^{quote}{escape}]|{escape}(?s:.))*"
    quoted = f" ?{quote}{inside}{quote} *"
    strict = f"(?:{quoted}|[^{quote}{start}]*)"
    # DuckDB takes a quote in the middle of a cell for an ordinary character.
    cell = f"(?:{quoted}| ?|(?: ?[^ {quote}{start}\\n]|  )[^{start}\\n]*)"
    return (
        f"{strict}(?:{edge}{strict})*",
        f"{cell}(?:(?:{edge}|\\n){cell})*",
        f"^[^{quote}]*[^{quote}{start} ]{quote}(?:$|{edge})",
    )
