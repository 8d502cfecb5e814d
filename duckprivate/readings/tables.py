"""DataFrames, and tables that were loaded from files: their types were guessed before we saw them.

One odd cell can make such a column text, or DOUBLE. So its type is settled afresh from its values.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from duckprivate.readings import options, partitions, spellings
from duckprivate.readings.cells import sql
from duckprivate.readings.holder import no_longer_true
from duckprivate.readings.reading import Column, Reading
from duckprivate.readings.rows import Rows, any_of, fetch
from duckprivate.readings.votes import Votes
from duckprivate.sql.database import Database
from duckprivate.sql.fields import decimal_digits, is_integer, is_number, is_temporal
from duckprivate.sql.sources import Source, collations, without_enums
from duckprivate.sql.trees import call, column, fold, number, select, try_cast

# All that DuckDB's readers ever guess. A column of another type was given it by the user.
_GUESSABLE = frozenset("VARCHAR BIGINT HUGEINT UBIGINT BIGNUM DOUBLE BOOLEAN DATE TIME TIMESTAMP JSON UUID".split())
_CHOSEN = re.compile(r"\b(?:FLOAT|DECIMAL|U?TINYINT|U?SMALLINT|U?INTEGER|INTERVAL|ENUM|ZONE)\b")  # in a nested type
ZONED = "TIMESTAMP WITH TIME ZONE"
_SAMPLE = "pandas_analyze_sample"
_EVERY_ROW = 10**15


def rows(source: Source, reading: Reading, database: Database) -> Rows:
    if is_pandas(source):
        _analyze(source, database)
    # Not through the database's cache, which can hold the types that DuckDB took from a sample.
    stored = dict(database.describe(source.scan, source.scan))
    if reading.names and sorted(map(fold, stored)) != sorted(map(fold, reading.names)):
        raise no_longer_true(source, "it has other columns, so its rows may no longer be the people that they were")
    return with_json(Rows(source, database, source.scan, {label: column(label) for label in stored}, stored), reading)


def with_json(rows: Rows, reading: Reading, labels: Sequence[str] = ()) -> Rows:
    """The members of a nested column are settled as those of JSON are. `labels` are about to be settled."""
    settled = {fold(each) for each in (*labels, *(each.name for each in reading.columns))}
    nested = [label for label, kind in rows.stored.items() if fold(label) in settled and _is_nested(kind)]
    cells = {label: call("to_json", rows.cells[label]) for label in nested}
    return replace(rows, cells={**rows.cells, **cells}, stored={**rows.stored, **dict.fromkeys(nested, "JSON")})


def guessed_labels(source: Source, stored: Mapping[str, str], loaded_from: Collection[Source]) -> list[str]:
    """The columns whose types may have been guessed."""
    is_frame = source.kind == "object" or any(each.kind == "object" for each in loaded_from)
    text_files = [each for each in loaded_from if each.format in ("csv", "json")]
    keys = {fold(key) for each in loaded_from if each.kind == "file" for key in partitions.keys_named(each)}
    collated = collations(source)

    def is_guessed(label: str, kind: str) -> bool:
        if not (is_frame or text_files or fold(label) in keys) or fold(label) in collated:
            return False
        if _is_nested(kind):
            is_json = any(each.format == "json" for each in text_files)
            return is_json or is_pandas(source) or (is_frame and not _CHOSEN.search(kind))
        if kind == "UUID" and not is_pandas(source):
            return any(each.format == "json" for each in text_files)
        if is_frame and (is_integer(kind) or kind.startswith(("TIMESTAMP_", "ENUM", '"NULL"'))):
            return True
        return kind in _GUESSABLE or (
            is_pandas(source) and (kind in (ZONED, "INTERVAL") or decimal_digits(kind) is not None)
        )

    return [label for label, kind in stored.items() if is_guessed(label, kind)]


def stated_at_load(stored: Mapping[str, str], loaded_from: Collection[Source]) -> dict[str, str]:
    """The types that the user gave the reader, and that the table still has. By folded name."""
    kept = {(fold(label), kind) for label, kind in stored.items()}
    given = (options.given(each) for each in loaded_from if each.kind == "file")
    return {
        label: kind
        for each in given
        for label, kind in options.stated_types(each, list(stored)).items()
        if (label, kind) in kept
    }


def as_stored(each: Column, stored: str, votes: Votes, reading: Reading) -> Column:
    """Where a column's stored type says more than its values, which may all be missing."""
    is_text = without_enums(stored) in ("VARCHAR", "JSON", "UUID", '"NULL"')
    if each.stated or each.type != "VARCHAR" or votes.holders["too long"] or is_text:
        return each
    if reading.format == "table" and votes.voters < 2 <= votes.everyone:
        # DuckDB loads an empty column as text, so one person's cell must not make it anything else.
        return each
    if each.name == reading.person and is_integer(stored):
        return replace(each, type="BIGINT")
    return replace(each, type="DOUBLE" if is_number(stored) else "TIMESTAMP" if "TIMESTAMP_" in stored else stored)


def _is_nested(kind: str) -> bool:
    return (kind.startswith("STRUCT") or kind.endswith("[]")) and "MAP(" not in kind and "BLOB" not in kind


def is_pandas(source: Source) -> bool:
    return source.kind == "object" and "pandas_scan" in source.definition


def _analyze(source: Source, database: Database) -> None:
    """From its usual sample of an object column, DuckDB would round a later fraction, and fail on a later word.

    So for this statement it looks at every row. Where it would still fail, as on a number among booleans, it looks
    at none, which makes every object column text.
    """
    setting = "system.main.current_setting"
    [(before, is_locked)] = database.engine.rows(f"SELECT {setting}('{_SAMPLE}'), {setting}('lock_configuration')")
    if is_locked or int(before) == 0:
        return
    if int(before) != _EVERY_ROW:
        database.undoings.append(f"SET {_SAMPLE} = {before}")

    def types(sample: int) -> list[tuple[str, str]]:
        database.engine.rows(f"SET {_SAMPLE} = {sample}")
        return database.describe(source.scan, source.scan)

    objects = set(types(_EVERY_ROW)) - set(types(0))
    unfit = [
        sql("$x IS NOT NULL AND $typed IS NULL", x=column(label), typed=try_cast(column(label), kind))
        for label, kind in sorted(objects)
        if is_number(kind) or is_temporal(kind) or kind in ("BOOLEAN", "INTERVAL")
    ]
    zoned = (column(label) for label, kind in sorted(objects) if kind == ZONED)
    unfit += [sql("NOT regexp_matches($x, $zone)", x=each, zone=spellings.ZONED) for each in zoned]
    if not unfit or not fetch(source, database, select([number(1)], source.scan, where=[any_of(unfit)], limit=1)):
        database.engine.rows(f"SET {_SAMPLE} = {_EVERY_ROW}")
