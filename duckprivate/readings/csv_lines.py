"""What DuckDB's reader would pass over in silence: lines that are not text, and lines that a stray quote swallows."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from duckprivate.readings import csv_scans, options
from duckprivate.readings.cells import sql
from duckprivate.readings.csv_scans import LINE
from duckprivate.readings.reading import Layout, Reading
from duckprivate.readings.rows import fetch, reading_from
from duckprivate.sql.database import Database
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, all_of, call, column, named, number, select

_REJECTS = "_duckprivate_rejects"
_SHOWN = 10_000


@dataclass(frozen=True)
class Lines:
    count: int = 0
    unread: int = 0  # not in the encoding, or too long
    unread_ids: Sequence[str] = ()
    spanning: bool = False  # a cell runs over several lines
    stray: bool = False  # a quote would swallow other rows, so each line is split on its own, unless cells span lines
    two_ways: bool = False  # it is one cell that holds whole rows, or two stray quotes around them


def inspect_lines(source: Source, database: Database, reading: Reading, person: int | None) -> Lines:
    """`person` is the position of the column that names people."""
    layout, line, paths = reading.layout, column(LINE), options.paths_of(source)
    patterns = _Patterns(layout)
    scan = csv_scans.lines(paths, reading.options, rejects_table=_REJECTS, rejects_scan=f"{_REJECTS}_scans")
    has_quote = sql("contains($line, $quote)", line=line, quote=layout.quote or '"')
    is_odd = sql("$has AND NOT regexp_full_match($line, $regular)", has=has_quote, line=line, regular=patterns.regular)
    counts = [call("count", line), sql("count(CASE WHEN $test THEN 1 END)", test=is_odd)]
    with reading_from(source, database) as engine:
        try:
            [(count, odd)] = engine.rows(database.sql(select(counts, scan)))
            [(unread,)] = engine.rows(f"SELECT system.main.count(1) FROM temp.main.{_REJECTS}")
            rejects = engine.rows(f"SELECT csv_line FROM temp.main.{_REJECTS} LIMIT {_SHOWN}") if unread else []
        finally:
            engine.rows("; ".join(f"DROP TABLE IF EXISTS temp.main.{each}" for each in (_REJECTS, f"{_REJECTS}_scans")))
    ids = [str(at) if person is None else _cell(each, layout, person) for at, (each,) in enumerate(rejects)]
    found = Lines(count + unread, unread, sorted(set(ids)))
    if not odd or not layout.quote:
        return found

    def count_of(value: Node, *tests: Node) -> Node:
        return sql("count(DISTINCT CASE WHEN $test THEN $x END)", test=all_of(tests), x=value)

    def matches(pattern: str) -> Node:
        return sql("regexp_matches($line, $pattern)", line=line, pattern=pattern)

    cells, width = split(line, layout), len(layout.headers[0])
    who = line if person is None else call("list_extract", cells, number(person + 1))
    is_row = sql("len($cells) - $width IN (0, $more)", cells=cells, width=number(width), more=number(+layout.trailing))
    tests = [
        # The lines of a cell that spans several are irregular alone, and regular together.
        sql("regexp_full_match(string_agg($line, $end), $lenient)", line=line, end="\n", lenient=patterns.lenient),
        count_of(who, is_odd, matches(patterns.opening)),
        sql("count(CASE WHEN $odd AND $closes THEN 1 END)", odd=is_odd, closes=matches(patterns.closing)),
        count_of(who, sql("NOT $odd", odd=is_odd)),
        count_of(line, is_odd, sql("NOT $is_row", is_row=is_row)),
    ]
    in_order = csv_scans.lines(paths, reading.options, parallel=False)
    [(is_closed, openers, closers, quoters, fragments)] = fetch(
        source, database, select(tests, select([line], in_order, where=[has_quote]))
    )
    if not openers:
        return replace(found, spanning=True)
    many_span = (openers > 1 and closers > 1) or any("\n" in label for label in layout.headers[0])
    if is_closed and (many_span or fragments or quoters > 1 or "quote" in reading.options):
        return replace(found, spanning=True)
    if not is_closed and not many_span:
        return replace(found, stray=True)
    # Two stray quotes look like one long cell, but for the whole rows between them.
    [(alone,)] = fetch(source, database, select([sql("count(CASE WHEN $row THEN 1 END)", row=is_row)], in_order))
    records = csv_scans.records(paths, reading.options, replace(layout, skip=0), width)
    [(together,)] = fetch(source, database, select([call("count", column(f"c{width - 1}"))], records))
    is_stray = alone - together > is_closed
    return replace(found, stray=is_stray, spanning=many_span or not is_stray, two_ways=is_stray and is_closed)


def split(line: Node, layout: Layout) -> Node:
    """The cells of one line, whatever the other lines hold. A quote that it does not close is an ordinary character."""
    if not layout.quote:
        return sql("string_split($line, $edge)", line=line, edge=layout.delimiter)
    patterns = _Patterns(layout)
    return sql(
        r"""list_transform(regexp_extract_all($edge || $line, $cell, 1), lambda cell: CASE
                WHEN regexp_full_match(cell, $quoted) THEN regexp_replace(trim(cell)[2:-2], $escaped, '\1', 'g')
                ELSE cell END)""",
        line=line,
        edge=layout.delimiter,
        cell=f"{patterns.edge}((?:{patterns.quoted})?[^{patterns.start}]*)",
        quoted=patterns.quoted,
        escaped=f"{patterns.escape}([{patterns.quote}{patterns.escape}])",
    )


def ids_of_uneven(source: Source, database: Database, reading: Reading, paths: Node, person: int) -> list[str]:
    """Whose the lines of the wrong width are. Their cells have shifted, so the id is looked for from both ends."""
    layout, cells = reading.layout, column("cells")
    width = len(layout.headers[0]) + layout.trailing
    lines = select([named(split(column(LINE), layout), "cells")], csv_scans.lines(paths, reading.options))
    places = [person + 1] if not person else [-1] if person == width - 1 else [person + 1, person - width]
    ids = [call("trim", call("list_extract", cells, number(place))) for place in places]
    # A line that was cut short before its id is nobody's.
    uneven = sql("len(cells) <> $width AND len(cells) > $person", width=number(width), person=number(person))
    found = fetch(source, database, select(ids, lines, where=[uneven], distinct=True, limit=_SHOWN))
    sides = [sorted(set(filter(None, side))) for side in zip(*found)]
    if any(each.name == reading.person and each.type == "BIGINT" for each in reading.columns):
        sides = [side for side in sides if any(re.search("[0-9]", each) for each in side)]
    return min(sides, key=len, default=[])


def _cell(line: str, layout: Layout, position: int) -> str:
    with suppress(csv.Error, TypeError):
        [cells, *_] = csv.reader([line.strip()], delimiter=layout.delimiter, quotechar=layout.quote or None)
        return "".join(cells[position:][:1]).strip()
    return "".join(line.split(layout.delimiter)[position:][:1]).strip()


class _Patterns:
    def __init__(self, layout: Layout) -> None:
        self.quote, self.escape, self.edge, self.start = quote, escape, edge, start = [
            "".join(f"\\x{{{ord(sign):x}}}" for sign in each)
            for each in (layout.quote or '"', layout.escape or '"', layout.delimiter, layout.delimiter[0])
        ]
        inside = f"(?:[^{quote}]|{quote}{quote})*" if escape == quote else f"(?:[^{quote}{escape}]|{escape}(?s:.))*"
        self.quoted = f" ?{quote}{inside}{quote} *"
        strict = f"(?:{self.quoted}|[^{quote}{start}]*)"
        # DuckDB takes a quote in the middle of a cell for an ordinary character.
        cell = f"(?:{self.quoted}| ?|(?: ?[^ {quote}{start}\\n]|  )[^{start}\\n]*)"
        self.regular = f"{strict}(?:{edge}{strict})*"  # a line that stands alone
        self.lenient = f"{cell}(?:(?:{edge}|\\n){cell})*"  # lines whose quotes are all closed
        self.opening = f"(?:^|{edge}) ?{quote}"
        self.closing = f"^(?:{inside}[^{quote}{start} ])?{quote}(?:$|{edge})"
