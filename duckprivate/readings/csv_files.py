"""CSV files: DuckDB splits them as the declaration settled, and a line of another width counts for nobody."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sqlglot import exp

from duckprivate.readings import csv_scans, options, partitions
from duckprivate.readings.cells import sql
from duckprivate.readings.csv_layout import find_layout
from duckprivate.readings.csv_lines import Lines, inspect_lines
from duckprivate.readings.holder import Holder, no_longer_true
from duckprivate.readings.reading import Reading
from duckprivate.readings.rows import Rows, any_of, remembered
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
    select,
    subquery,
    text,
    union_all,
)

Header = tuple[str, ...]

_TELLING = 8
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
    if is_quorum(lines.unread_people, lines.count) or (lines.unread and not reading.private):
        advice = "They would count for nobody. Save the file as CSV UTF-8, or name its encoding:"
        holder.ask(f"{lines.unread:,} of the lines are not UTF-8, or are too long.", advice, {"encoding": "latin-1"})
    elif lines.unread:
        holder.notes.append(f"lines that are not UTF-8 or are too long, and count for nobody: {lines.unread:,}")
    if lines.swallowed and (lines.quoted or not reading.private):
        if lines.quoted:
            holder.ask(f"{_STRAY_QUOTE}.", "Repair that line. To lose the lines that it swallows:")
        else:
            holder.ask(f"{_STRAY_QUOTE}.", "Repair it, or say that quotes are ordinary characters:", {"quote": ""})
    _tell_reader(source, database, lines)
    return reading


def require_true(source: Source, reading: Reading, database: Database) -> None:
    known = set(map(_folded, reading.layout.headers))
    if any(_folded(header) not in known for header in _headers(source, database, reading).values()):
        raise no_longer_true(source, "it has another header, or another delimiter")
    lines = _lines(source, database, reading)
    if not reading.anyway and lines.unread_people > 2 and 20 * lines.unread > lines.count:
        raise no_longer_true(source, "many of its lines are not UTF-8")
    if not reading.anyway and lines.swallowed and lines.quoted:
        raise no_longer_true(source, _STRAY_QUOTE)
    _tell_reader(source, database, lines)


def rows(source: Source, reading: Reading, database: Database, paths: Node, is_release: bool) -> Rows:
    settings = partitions.settings(reading) | _quoting(source, database, reading, is_release)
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
    scan = csv_scans.records(
        paths, given, layout, width + 1, skip=layout.units_skip or layout.skip, header=layout.has_header, **settings
    )
    raw = [column(f"c{position}") for position in range(width + 1)]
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
    return Rows(source, database, scan, partitions.with_partitions(cells, reading), {}, kept, fits)


def _has_a_value(reading: Reading, names: dict[int, str], raw: Sequence[Node]) -> Node:
    """False for a blank line, and for a row of units, which has no number in any column that holds numbers or dates."""
    in_digits = {each.name for each in reading.columns if is_number(each.type) or is_temporal(each.type)}
    # A line with no person counts for nobody in any case, so a few columns are enough to tell.
    places = sorted(names, key=lambda at: names[at] != reading.person)[: _TELLING if reading.person else None]
    digits = [at for at in places if names[at] in in_digits and len(names) > 1]
    tests = [
        sql(r"regexp_matches($x, '^\PL*\pN|\pN\pN')" if at in digits else "trim($x) <> ''", x=raw[at]) for at in places
    ]
    template = "CASE WHEN $x >= '0' AND $x < $end THEN true ELSE $any END"
    return sql(template, x=raw[places[0]], end=":" if places[0] in digits else "~", any=any_of(tests))


def _is_total(reading: Reading, names: dict[int, str], raw: Sequence[Node]) -> Node:
    worded = {each.name for each in reading.columns if not is_number(each.type)}
    blank = [sql("trim($x) = ''", x=raw[position]) for position, label in names.items() if position and label in worded]
    label = sql("list_contains($labels, trim($x))", labels=listed(TOTALS, "VARCHAR"), x=raw[0])
    return case(sql("contains($x, 'otal') OR contains($x, 'OTAL')", x=raw[0]), all_of([label, *blank[:20]]))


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


def _lines(source: Source, database: Database, reading: Reading) -> Lines:
    layout, names = reading.layout, _names(reading, reading.layout.headers[0])
    person = next((position for position, label in names.items() if label == reading.person), None)
    facts = ("lines", layout.delimiter, layout.quote, layout.escape, person, str(reading.options))
    return remembered(
        facts, source.files, partial(inspect_lines, source, database, reading, options.paths_of(source), person)
    )


def _quoting(source: Source, database: Database, reading: Reading, is_release: bool) -> dict[str, Any]:
    """Two settings follow the file's quotes, so that no line changes how another is read.

    A file in which no cell spans lines is read in parallel. One whose only quotes are stray is read without quoting.
    A release learns this from variables that are set just before its charge, so that EXPLAIN reads no row.
    """
    settings = {"parallel": False, "quote": reading.layout.quote, "escape": reading.layout.escape}
    if not reading.layout.quote:
        return {"parallel": True}
    if not is_release:
        return _settings_for(_lines(source, database, reading))
    return {
        label: call("coalesce", call("getvariable", text(_variable(source, label))), exp.convert(default))
        for label, default in settings.items()
    }


def _settings_for(lines: Lines) -> dict[str, Any]:
    if lines.swallowed and not lines.quoted:
        return {"parallel": True, "quote": "", "escape": ""}
    return {} if lines.spanning else {"parallel": True}


def _tell_reader(source: Source, database: Database, lines: Lines) -> None:
    for label, value in _settings_for(lines).items():
        database.engine.rows(f"SET VARIABLE {_variable(source, label)} = {render(exp.convert(value))}")
        database.undoings.append(f"RESET VARIABLE {_variable(source, label)}")


def _variable(source: Source, label: str) -> str:
    return f"_duckprivate_{label}_{hashlib.sha256(source.key.encode(errors='replace')).hexdigest()[:12]}"
