"""Settle how a source is read. This is a declaration's work, so it may read private rows, and stop to ask."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from duckprivate.errors import PrivacyError
from duckprivate.readings import csv_files, json_files, loading, options, partitions, tables
from duckprivate.readings.columns import ask_about_misfits, settled_columns
from duckprivate.readings.holder import Holder
from duckprivate.readings.misfits import LINES, Misfits, misfits
from duckprivate.readings.reading import Column, Reading
from duckprivate.readings.rows import Rows
from duckprivate.readings.sources import rows_of
from duckprivate.readings.votes import Votes
from duckprivate.sql.database import Database
from duckprivate.sql.fields import is_number
from duckprivate.sql.refusals import refuse, spelled
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import fold


def settle_files(reading: Reading, database: Database, keys: Sequence[str], holder: Holder) -> Reading | None:
    source = holder.source
    given = options.given(source)
    is_tabular = reading.format in ("csv", "json", "parquet")
    reading = replace(reading, options=given, partitions=partitions.keys_of(source.files, given) if is_tabular else ())
    if reading.format == "csv":
        reading = csv_files.begin(reading, database, keys, holder)
    elif reading.format == "json":
        reading = json_files.begin(reading, database, holder)
    elif not is_tabular or (not reading.partitions and given.keys() <= {"can_have_nan"}):
        return None
    rows = rows_of(source, reading, database)
    labels = list(rows.cells) if reading.format != "parquet" else [rows.find(key) for key in reading.partitions]
    stated = options.stated_types(given, labels)
    if unknown := [label for label in stated if not rows.find(label)]:
        advice = f"Its columns are: {', '.join(map(spelled, rows.cells))}."
        raise refuse(f"{source.name} has no column called {spelled(unknown[0])} to give a type to.", None, advice)
    reading, votes = _typed(reading, rows, {each: stated.get(fold(each)) for each in labels}, keys, holder)
    if reading.format == "csv":
        reading = replace(reading, layout=replace(reading.layout, totals=_may_have_totals(reading, votes)))
    if reading.format == "json":
        usual = {label for label, each in votes.items() if each.voters > 0.9 * each.everyone}
        reading = replace(reading, columns=tuple(replace(each, usual=each.name in usual) for each in reading.columns))
    return _counted(reading, rows_of(source, reading, database), holder)


def settle_table(
    reading: Reading,
    database: Database,
    keys: Sequence[str],
    loaded_from: Mapping[Source, frozenset[str]],
    holder: Holder,
) -> Reading | None:
    source = holder.source
    rows = tables.rows(source, reading, database)
    stored, labels = rows.stored, tables.guessed_labels(source, rows.stored, loaded_from)
    reading = replace(reading, from_file=any(each.kind == "file" for each in loaded_from))
    for file in (each for each in loaded_from if each.format == "csv" and not holder.anyway):
        _check_load(rows, file, loaded_from[file], reading, keys, holder)
    if not reading.private:
        # Its types show nothing private, so they stay. Only its text is cleaned, as that of the file would be.
        columns = tuple(Column(label, "VARCHAR") for label in labels if stored[label] == "VARCHAR")
        return replace(reading, columns=columns) if columns and reading.from_file else None
    if source.kind == "object":
        reading = replace(reading, names=tuple(stored))
    elif not labels:
        return None
    rows = tables.rows(source, reading, database, labels)
    stated = tables.stated_at_load(stored, loaded_from)
    reading, votes = _typed(reading, rows, {each: stated.get(fold(each)) for each in labels}, keys, holder)
    columns = tuple(
        tables.as_stored(each, rows.type_of(each.name), votes[each.name], reading) for each in reading.columns
    )
    return _counted(replace(reading, columns=columns), rows, holder)


def _typed(
    reading: Reading, rows: Rows, types: Mapping[str, str | None], keys: Sequence[str], holder: Holder
) -> tuple[Reading, dict[str, Votes]]:
    reading = replace(reading, person=rows.find(reading.person) if reading.person else "")
    columns, votes = settled_columns(rows, types, reading, keys, holder) if types else ([], {})
    return replace(reading, columns=tuple(columns)), votes


def _may_have_totals(reading: Reading, votes: Mapping[str, Votes]) -> bool:
    """Not where Total is an ordinary value of the first column."""
    first, *others = reading.columns
    has_numbers = any(is_number(each.type) for each in others)
    is_overruled = reading.anyway and not reading.private
    return has_numbers and votes[first.name].holders["total"] < 2 and not is_overruled


def _counted(reading: Reading, rows: Rows, holder: Holder) -> Reading:
    """Stop where too much does not fit, and note the rest."""
    found = misfits(rows, reading.columns, reading.person)
    if lines := found.get(LINES):
        _ask_about_lines(reading, lines, holder)
    columns = []
    for each in reading.columns:
        cells = found.get(each.name)
        if cells and not reading.private and not each.stated:
            # The sample missed them.
            each, cells = Column(each.name, "VARCHAR"), None
        elif cells and (cells.share > 0.1 or not reading.private):
            problem = f"{cells.count:,} of the {cells.among:,} values of {spelled(each.name)} do not fit {_kind(each)}."
            ask_about_misfits(reading, holder, each.name, problem)
            each, cells = (each, cells) if each.stated else (Column(each.name, "VARCHAR"), None)
        columns.append(each)
        if cells:
            holder.notes.append(
                f"cells of {spelled(each.name)} that do not fit {each.type_name}, and are NULL: {cells.count:,}"
            )
    reading = replace(reading, columns=tuple(columns))
    if described := _described(reading, rows):
        holder.notes.insert(0, f"{holder.source.name} is read {described}")
    return reading


def _ask_about_lines(reading: Reading, lines: Misfits, holder: Holder) -> None:
    is_many = lines.count > 1 and 10 * lines.count > lines.among
    if not reading.private or (lines.people > 1 and lines.share > 0.1) or (is_many and lines.people != 1):
        if reading.format == "csv":
            cause = "have more or fewer cells than the header, or are a line of totals"
            advice, choices = "Repair them. If short lines only lack their last cells:", [{"null_padding": True}]
            if "null_padding" in reading.options:
                advice, choices = "Repair them, or leave them out:", []
        else:
            cause, advice, choices = "are malformed, or are no JSON object", "Repair them, or leave them out:", []
        holder.ask(f"{lines.count:,} of the {lines.among:,} lines {cause}.", advice, *choices)
    holder.notes.append(f"lines that do not fit, and count for nobody: {lines.count:,}")


def _check_load(
    table: Rows, file: Source, compared: frozenset[str], reading: Reading, keys: Sequence[str], holder: Holder
) -> None:
    loading.ask_about_one_column(table, holder, file)
    # The file is read as its own declaration would read it, with the doubts kept and not asked.
    quiet, settled = Holder(file, holder.again, anyway=True), None
    with suppress(PrivacyError):
        settled = settle_files(Reading("csv", reading.private, reading.person), table.database, keys, quiet)
    if settled:
        loading.ask_about_load(table, holder, file, rows_of(file, settled, table.database), settled, quiet.doubts)
        loading.ask_about_comparisons(table, holder, file, settled, compared)


def _kind(each: Column) -> str:
    details = {
        "a decimal comma": each.decimal == "," and each.type != "BIGINT",
        f"without {each.unit}": each.unit,
        {"dmy": "day first", "mdy": "month first", "serial": "as serial numbers"}.get(each.order, "with month names"): (
            each.order != "ymd" and "%" not in each.order
        ),
        each.order: "%" in each.order,
    }
    shown = ", ".join(detail for detail, holds in details.items() if holds)
    return f"{each.type_name} ({shown})" if shown else each.type_name


def _described(reading: Reading, rows: Rows) -> str:
    """Of a table, only the columns that are not read as they are stored."""
    is_file = reading.format in ("csv", "json")
    changed = [each for each in reading.columns if is_file or each.type != rows.type_of(each.name)]
    columns = ", ".join(f"{spelled(each.name)} {_kind(each)}" for each in changed)
    if reading.format != "csv":
        return columns and f"with {columns}"
    layout = reading.layout
    details = {
        "below a title": layout.skip,
        "without its row of units": layout.units_skip,
        "with no header": not layout.has_header,
    }
    shown = "".join(f", {detail}" for detail, holds in details.items() if holds)
    return f"as CSV split at {layout.delimiter!r}{shown}, with {columns}"
