"""CSV files: DuckDB splits them as the declaration settled, and a line of another width counts for nobody."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sqlglot import exp

from duckprivate.readings import csv_scans, options, partitions
from duckprivate.readings.cells import is_missing, sql
from duckprivate.readings.csv_layout import find_layout
from duckprivate.readings.csv_lines import Lines, ids_of_uneven, inspect_lines, split
from duckprivate.readings.holder import Holder, no_longer_true
from duckprivate.readings.reading import Reading
from duckprivate.readings.rows import Rows, any_of, count_people, remembered
from duckprivate.readings.spellings import TOTALS
from duckprivate.readings.votes import is_quorum
from duckprivate.sql.database import Database
from duckprivate.sql.dialect import render
from duckprivate.sql.fields import is_number, is_temporal
from duckprivate.sql.refusals import refuse
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import (
    Node,
    all_of,
    call,
    case,
    column,
    fold,
    listed,
    named,
    not_null,
    number,
    select,
    subquery,
    text,
    union_all,
)

Header = tuple[str, ...]

_TELLING = 8
_TWO_WAYS = "two quotes enclose what looks like whole rows"
_STRAY_QUOTE = "a quote is never closed, so it swallows the lines after it"


def begin(reading: Reading, database: Database, keys: Sequence[str], holder: Holder) -> Reading:
    """Settle the layout."""
    source = holder.source
    layout = find_layout(database, reading, keys, holder)
    reading = replace(reading, layout=layout)
    headers = {
        _folded(header): header for header in reversed([*layout.headers, *_headers(source, database, reading).values()])
    }
    first = headers.pop(_folded(layout.headers[0]))
    others = sorted(headers.values())
    is_union = options.flag(reading.options, "union_by_name")
    for other in others:
        shared = set(_folded(other)) & set(_folded(first)) - {""}
        if not shared or (not is_union and sorted(_folded(other)) != sorted(_folded(first))):
            choices = [{"union_by_name": True}] if shared else []
            problem = "the files have different headers."
            if choices:
                raise holder.stop(problem, "Match their columns by name:", *choices)
            raise refuse(
                f"in {source.name}, {problem}",
                None,
                "Give each the same title lines and header, or declare them apart.",
            )
    reading = replace(reading, layout=replace(layout, headers=(first, *others)))
    names = _names(reading, first)
    person = next((label for label in names.values() if fold(label) == fold(reading.person)), reading.person)
    reading = replace(reading, person=person)
    lines = _lines(source, database, reading)
    if is_quorum(count_people(lines.unread_ids, reading, database), lines.count) or (
        lines.unread and not reading.private
    ):
        advice = (
            "They would count for nobody. Save the file as CSV UTF-8, as `iconv -f cp1252 -t utf-8` does.\n"
            "DuckDB can also read Latin-1, but then one curly quote or euro sign makes the whole file unreadable:"
        )
        holder.ask(f"{lines.unread:,} of the lines are not UTF-8, or are too long.", advice, {"encoding": "latin-1"})
    elif lines.unread:
        holder.notes.append(f"lines that are not UTF-8 or are too long, and count for nobody: {lines.unread:,}")
    if lines.two_ways:
        advice = "Say whether quotes enclose cells, or are ordinary characters:"
        holder.ask(f"{_TWO_WAYS}.", advice, {"quote": '"'}, {"quote": ""})
    elif lines.stray and lines.spanning:
        holder.ask(f"{_STRAY_QUOTE}.", "Repair that line. To lose the lines that it swallows:")
    elif lines.stray and not reading.private:
        holder.ask(f"{_STRAY_QUOTE}.", "Repair it, or say that quotes are ordinary characters:", {"quote": ""})
    elif lines.stray:
        holder.notes.append("a quote is not closed on its line, and is read as an ordinary character")
    _tell_reader(source, database, lines)
    return reading


def require_true(source: Source, reading: Reading, database: Database) -> None:
    known = set(map(_folded, reading.layout.headers))
    if any(_folded(header) not in known for header in _headers(source, database, reading).values()):
        raise no_longer_true(source, "it has another header, or another delimiter")
    lines = _lines(source, database, reading)
    if not reading.anyway and 20 * lines.unread > lines.count and count_people(lines.unread_ids, reading, database) > 2:
        raise no_longer_true(source, "many of its lines are not UTF-8")
    if not reading.anyway and lines.two_ways:
        raise no_longer_true(source, _TWO_WAYS)
    if not reading.anyway and lines.stray and lines.spanning:
        raise no_longer_true(source, _STRAY_QUOTE)
    _tell_reader(source, database, lines)


def ids_of_misfits(source: Source, reading: Reading, database: Database, paths: Node) -> list[str]:
    person = _place_of_person(reading)
    return [] if person is None else ids_of_uneven(source, database, reading, paths, person)


def rows(source: Source, reading: Reading, database: Database, paths: Node, is_release: bool) -> Rows:
    settings = partitions.settings(reading, source) | _quoting(source, database, reading, is_release)
    first, *others = reading.layout.headers
    if not others:
        return _rows(source, reading, database, paths, first, settings)
    groups: dict[Header, list[str]] = defaultdict(list)
    found = _headers(source, database, reading)
    for path in [paths.name] if paths.name in found else found:
        groups[_folded(found[path])].append(path)
    parts = [
        _rows(source, reading, database, listed(groups[_folded(each)], "VARCHAR"), each, settings)
        for each in reading.layout.headers
        if groups[_folded(each)]
    ]
    if not parts:
        raise no_longer_true(source, "it has another header, or another delimiter")
    return _stacked(parts, [label for each in reading.layout.headers for label in _names(reading, each).values()])


def _rows(
    source: Source, reading: Reading, database: Database, paths: Node, header: Header, settings: dict[str, Any]
) -> Rows:
    layout, given, names = reading.layout, reading.options, _names(reading, header)
    needed, width = len(names), max(len(header), len(names)) + layout.trailing
    settings = settings | {"skip": layout.units_skip or layout.skip, "header": layout.has_header}
    by_line = settings.pop("by_line", None)
    scan = csv_scans.records(paths, given, layout, width + 1, **settings)
    raw = [column(f"c{position}") for position in range(width + 1)]
    folders = partitions.values(reading, source)
    if by_line is not None:
        scan = _split_by_line(scan, raw, reading, folders, exp.convert(by_line))
        folders = {key: column(key) for key in folders}
    cells = {label: _unless_null(raw[position], reading) for position, label in names.items()}
    kept = [_has_a_value(reading, names, raw)]
    if layout.has_header and needed > 1:
        # Files that were joined end to end repeat their header.
        kept.append(
            any_of([sql("$x IS DISTINCT FROM $label", x=x, label=label) for x, label in zip(raw[:3], header[:needed])])
        )
    fits = [
        sql("$x IS NULL", x=raw[width]),
        *(sql("coalesce(trim($x), '') = ''", x=each) for each in raw[needed:width]),
    ]
    if not options.flag(given, "null_padding"):
        fits.append(not_null(raw[needed - 1]))
    if layout.totals:
        fits.append(sql("NOT coalesce($total, false)", total=_is_total(reading, names, raw)))
    return Rows(source, database, scan, partitions.with_partitions(cells, reading, folders), {}, kept, fits)


def _split_by_line(scan: Node, raw: Sequence[Node], reading: Reading, folders: dict[str, Node], by_line: Node) -> Node:
    """Where `by_line` holds, the scan has each whole line in its first column. If not, DuckDB drops all this."""
    paths = {"filename": column("filename")} | folders
    parts = named(case(by_line, split(raw[0], reading.layout)), "_duckprivate_cells")
    lines = select([*raw, *(named(value, key) for key, value in paths.items()), parts], scan)
    cells = [
        case(by_line, call("list_extract", column(parts.alias), number(at + 1)), each) for at, each in enumerate(raw)
    ]
    return subquery(select([*(named(cell, each.name) for cell, each in zip(cells, raw)), *map(column, paths)], lines))


def _has_a_value(reading: Reading, names: dict[int, str], raw: Sequence[Node]) -> Node:
    """False for a blank line, and for a row of units, which has no number in any column that holds numbers or dates."""
    in_digits = {each.name for each in reading.columns if is_number(each.type) or is_temporal(each.type)}
    # A line with no person counts for nobody in any case, so a few columns are enough to tell.
    places = sorted(names, key=lambda at: names[at] != reading.person)[: _TELLING if reading.person else None]
    digits = [at for at in places if names[at] in in_digits and len(names) > 1]
    tests = [
        sql(r"regexp_matches($x, '^\PL*\pN|\pN\pN')" if at in digits else "trim($x) <> ''", x=raw[at]) for at in places
    ]
    if digits and reading.private and not reading.person:
        # A person who answered nothing still has marks such as NA, where a row of units has units or dashes.
        marked = any_of([sql("trim($x, ' -') <> ''", x=raw[at]) for at in digits[:_TELLING]])
        tests.append(all_of([marked, *(is_missing(raw[at]) for at in digits[:_TELLING])]))
    template = "CASE WHEN $x >= '0' AND $x < $end THEN true ELSE $any END"
    return sql(template, x=raw[places[0]], end=":" if places[0] in digits else "~", any=any_of(tests))


def _is_total(reading: Reading, names: dict[int, str], raw: Sequence[Node]) -> Node:
    worded = {each.name for each in reading.columns if not is_number(each.type)}
    blank = [sql("trim($x) = ''", x=raw[position]) for position, label in names.items() if position and label in worded]
    label = sql("list_contains($labels, trim($x))", labels=listed(TOTALS, "VARCHAR"), x=raw[0])
    # Most first cells start with a digit, which is the quickest to test.
    may_be = sql("CASE WHEN $x < '0' OR $x >= 'G' THEN contains($x, 'otal') OR contains($x, 'OTAL') END", x=raw[0])
    return case(may_be, all_of([label, *blank[:20]]))


def _unless_null(cell: Node, reading: Reading) -> Node:
    marks = options.stated(reading.options, "nullstr")
    if marks is None:
        return cell
    marks = listed([marks] if isinstance(marks, str) else marks, "VARCHAR")
    return sql("CASE WHEN NOT list_contains($marks, trim($x)) THEN $x END", marks=marks, x=cell)


def _stacked(parts: Sequence[Rows], labels: Sequence[str]) -> Rows:
    """Files whose columns differ, or come in another order, are matched by name."""
    spellings = {fold(label): label for label in reversed([*labels, *parts[0].cells])}
    labels = list(dict.fromkeys(spellings[fold(label)] for label in [*labels, *parts[0].cells]))
    queries = []
    for part in parts:
        cells = [part.cells.get(part.find(label), sql("CAST(NULL AS VARCHAR)")) for label in labels]
        items = [named(cell, f"c{index}") for index, cell in enumerate(cells)]
        more = [named(all_of(part.fits), "fits"), named(column("filename"), "filename")]
        queries.append(select([*items, *more], part.item, where=part.kept))
    cells_by_label = {label: column(f"c{index}") for index, label in enumerate(labels)}
    return replace(parts[0], item=subquery(union_all(queries)), cells=cells_by_label, kept=(), fits=[column("fits")])


def _names(reading: Reading, header: Header) -> dict[int, str]:
    given = reading.options
    stated = tuple(options.stated(given, "columns") or options.stated(given, "names", ()))
    written = (*stated, *(() if "columns" in given else header[len(stated) :]))
    return csv_scans.column_names(written, reading.layout.has_header, options.flag(given, "normalize_names"))


def _folded(header: Header) -> Header:
    return tuple(each.lower() for each in header)


def _headers(source: Source, database: Database, reading: Reading) -> dict[str, Header]:
    """Of each file that has a line."""
    layout, given = reading.layout, reading.options
    if not layout.has_header:
        return {}
    width = max(map(len, layout.headers))

    def header(path: str, width: int) -> list[Header]:
        found = csv_scans.first_records(source, database, path, given, layout, 2 * width + 1, 1)
        return header(path, 2 * width) if found and len(found[0]) > 2 * width else found

    facts = (layout.delimiter, layout.quote, layout.skip, str(given))
    found = {path: remembered(("header", *facts), [path], partial(header, path, width)) for path in source.files}
    return {path: records[0] for path, records in found.items() if records}


def _place_of_person(reading: Reading) -> int | None:
    names = _names(reading, reading.layout.headers[0])
    return next((position for position, label in names.items() if label == reading.person), None)


def _lines(source: Source, database: Database, reading: Reading) -> Lines:
    layout, person = reading.layout, _place_of_person(reading)
    facts = ("lines", layout.delimiter, layout.quote, layout.escape, layout.headers[0], person, str(reading.options))
    return remembered(facts, source.files, partial(inspect_lines, source, database, reading, person))


def _quoting(source: Source, database: Database, reading: Reading, is_release: bool) -> dict[str, Any]:
    """Some settings follow the file's quotes, so that no line changes how another is read.

    A file in which no cell spans lines is read in parallel, and one with a stray quote is split line by line.
    A release learns this from variables that are set just before its charge, so that EXPLAIN reads no row.
    """
    layout = reading.layout
    if not layout.quote:
        return {"parallel": True}
    if not is_release:
        return _settings_for(_lines(source, database, reading))
    usual = {
        "parallel": False,
        "by_line": False,
        "delim": layout.delimiter,
        "quote": layout.quote,
        "escape": layout.escape,
    }
    return {
        label: call("coalesce", call("getvariable", text(_variable(source, label))), exp.convert(default))
        for label, default in usual.items()
    }


def _settings_for(lines: Lines) -> dict[str, Any]:
    if lines.spanning:
        return {}
    whole_lines = {"by_line": True, "delim": csv_scans.NO_DELIMITER, "quote": "", "escape": ""}
    return {"parallel": True} | (whole_lines if lines.stray else {})


def _tell_reader(source: Source, database: Database, lines: Lines) -> None:
    for label, value in _settings_for(lines).items():
        database.engine.rows(f"SET VARIABLE {_variable(source, label)} = {render(exp.convert(value))}")
        database.undoings.append(f"RESET VARIABLE {_variable(source, label)}")


def _variable(source: Source, label: str) -> str:
    return f"_duckprivate_{label}_{hashlib.sha256(source.key.encode(errors='replace')).hexdigest()[:12]}"
