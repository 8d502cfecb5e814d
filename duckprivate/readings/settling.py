"""Settle how a source is read. This is a declaration's work, so it may read private rows, and stop to ask."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from duckprivate.errors import PrivacyError
from duckprivate.readings import csv_files, json_files, loading, options, partitions, tables
from duckprivate.readings.cells import sql
from duckprivate.readings.columns import ask_about_misfits, settled_columns
from duckprivate.readings.holder import Holder
from duckprivate.readings.misfits import LINES, Misfits, misfits
from duckprivate.readings.reading import SOURCE, Column, Reading
from duckprivate.readings.rows import Rows
from duckprivate.readings.sources import people_with_misfit_lines, rows_of
from duckprivate.readings.votes import Votes
from duckprivate.sql.database import Database
from duckprivate.sql.fields import is_number
from duckprivate.sql.refusals import refuse, spelled
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import fold, select


def settle_files(reading: Reading, database: Database, keys: Sequence[str], holder: Holder) -> Reading | None:
    source, reading = holder.source, _with_options(reading, holder.source)
    given = reading.options
    if reading.format in ("csv", "json") or reading.partitions:
        reading = replace(reading, declaration=holder.again(SOURCE))
    if reading.format == "csv":
        reading = csv_files.begin(reading, database, keys, holder)
    elif reading.format == "json":
        reading = json_files.begin(reading, database, holder)
    elif reading.format != "parquet" or (not reading.partitions and given.keys() <= {"can_have_nan"}):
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


def _with_options(reading: Reading, source: Source) -> Reading:
    given, is_tabular = options.given(source), source.format in ("csv", "json", "parquet")
    return replace(reading, options=given, partitions=partitions.keys_of(source.files, given) if is_tabular else ())


def settle_table(
    reading: Reading,
    database: Database,
    keys: Sequence[str],
    loaded_from: Sequence[Source],
    typed: frozenset[str],
    holder: Holder,
) -> Reading | None:
    """Also of a Parquet file that was written from guessed types."""
    source = holder.source
    if source.kind == "file":
        reading = replace(_with_options(reading, source), format="table")
    rows = rows_of(source, reading, database)
    stored, labels = rows.stored, tables.guessed_labels(source, rows.stored, loaded_from)
    if source.kind == "file" and not labels:
        return None
    reading = replace(reading, from_file=any(each.kind == "file" for each in loaded_from))
    in_files: dict[str, Column] = {}
    for file in (each for each in loaded_from if each.format == "csv"):
        if not holder.anyway or tables.ZONED in stored.values():
            columns = _check_load(rows, file, reading, keys, holder)
            in_files |= {fold(each.name): each for each in columns}
    if not reading.private:
        # Its types show nothing private, so they stay. Only its text is cleaned, as that of the file would be.
        columns = tuple(Column(label, "VARCHAR") for label in labels if stored[label] == "VARCHAR")
        return replace(reading, columns=columns) if columns and reading.from_file else None
    if source.kind == "object":
        reading = replace(reading, names=tuple(stored))
    # One time with a zone makes DuckDB load them all with one. Only the file shows that most have none.
    local = [
        Column(label, in_files[fold(label)].type)
        for label, kind in stored.items()
        if kind == tables.ZONED and fold(label) in in_files and in_files[fold(label)].type in ("DATE", "TIMESTAMP")
    ]
    if not (labels or local or reading.names):
        return None
    labels = list(dict.fromkeys([*labels, *map(rows.find, reading.partitions)]))
    rows = tables.with_json(rows, reading, labels)
    # Ids are read as they are everywhere else, so that they still join.
    cast = {fold(label): kind for label, kind in rows.stored.items() if fold(label) in typed - set(map(fold, keys))}
    stated = {label: kind for label, kind in cast.items() if kind != "JSON"} | tables.stated_at_load(
        stored, loaded_from
    )
    reading, votes = _typed(reading, rows, {each: stated.get(fold(each)) for each in labels}, keys, holder)
    whole = {label for label, each in votes.items() if cast.get(fold(label)) == "VARCHAR" and each.share("whole") > 0.9}
    settled = [
        tables.as_stored(replace(each, whole=each.name in whole), rows.type_of(each.name), votes[each.name], reading)
        for each in reading.columns
    ]
    settled += [each for each in local if fold(each.name) not in stated]
    return _counted(replace(reading, columns=tuple(settled)), rows, holder)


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
        _ask_about_lines(reading, rows, lines, holder)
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


def _ask_about_lines(reading: Reading, rows: Rows, lines: Misfits, holder: Holder) -> None:
    is_many = lines.share > 0.1 or 10 * lines.count > lines.among
    if is_many and reading.person:
        who = sql("count(DISTINCT $who)", who=rows.person(reading.person))
        [(others,)] = rows.fetch(select([who], rows.item, where=[*rows.kept, *rows.fits]))
        is_many = not others or people_with_misfit_lines(rows.source, reading, rows.database) > max(others / 10, 1)
    if not reading.private or (is_many and lines.count > 1):
        if reading.format == "csv":
            cause = "have more or fewer cells than the header, or are a line of totals"
            advice, choices = "Repair them. If short lines only lack their last cells:", [{"null_padding": True}]
            if "null_padding" in reading.options:
                advice, choices = "Repair them, or leave them out:", []
        else:
            cause, advice, choices = "are malformed, or are no JSON object", "Repair them, or leave them out:", []
        holder.ask(f"{lines.count:,} of the {lines.among:,} lines {cause}.", advice, *choices)
    holder.notes.append(f"lines that do not fit, and count for nobody: {lines.count:,}")


def check_comparisons(
    reading: Reading, database: Database, keys: Sequence[str], compared: Mapping[Source, frozenset[str]], holder: Holder
) -> None:
    for file in (each for each in compared if each.sniffed):
        if settled := _as_declared(file, reading, database, keys, Holder(file, holder.again, anyway=True)):
            loading.ask_about_comparisons(database, holder, file, settled, compared[file])


def _check_load(table: Rows, file: Source, reading: Reading, keys: Sequence[str], holder: Holder) -> Sequence[Column]:
    """Gives the file's own columns, if it is still there."""
    loading.ask_about_one_column(table, holder, file)
    quiet = Holder(file, holder.again, anyway=True)
    if settled := _as_declared(file, reading, table.database, keys, quiet):
        loading.ask_about_load(table, holder, file, rows_of(file, settled, table.database), settled, quiet.doubts)
    return settled.columns if settled else ()


def _as_declared(
    file: Source, table: Reading, database: Database, keys: Sequence[str], quiet: Holder
) -> Reading | None:
    """The reading that the file's own declaration would give. `quiet` keeps its doubts, and does not ask."""
    with suppress(PrivacyError):
        return settle_files(Reading(file.format, table.private, table.person), database, keys, quiet)
    return None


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
