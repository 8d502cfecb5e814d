"""JSON files: the columns are the keys that more than one person has."""

import json
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace

from duckprivate.errors import PrivacyError
from duckprivate.readings import csv_scans, options, partitions
from duckprivate.readings.cells import member, sql
from duckprivate.readings.holder import Holder
from duckprivate.readings.reading import LIST, STRUCT, Column, Reading
from duckprivate.readings.rows import NO_ARRAY, Rows, any_of, fetch, remembered
from duckprivate.readings.votes import shared_keys
from duckprivate.sql.database import Database
from duckprivate.sql.refusals import refuse
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, call, column, count_rows, fold, named, not_null, select, window

_LINES = "newline_delimited"
_FIRST = 1_000
_LONGEST_LINE = 1 << 24
_WHOLE = "json"  # DuckDB's name for the one column of a file whose values are not objects


def begin(reading: Reading, database: Database, holder: Holder) -> Reading:
    """Settle how the records are separated, and their keys. Each column is JSON until it has its type."""
    source = holder.source
    reading = replace(reading, json_format=_separation(source, database, reading))
    values = _values(source, options.paths_of(source), reading)
    objects, count = _count_objects(source, database, values)
    if stated := options.stated(reading.options, "columns"):
        return replace(reading, columns=tuple(Column(label, "JSON") for label in stated))
    if not count:
        raise refuse(f"{source.name} has no JSON record.", None, "Check its name, and that its export did not fail.")
    if str(options.stated(reading.options, "records")).lower() == "false" or (
        2 * objects < count and not reading.person
    ):
        return replace(reading, records=False, columns=(Column(_WHOLE, "JSON"),))
    return replace(reading, columns=_keys(source, database, reading, values))


def rows(source: Source, reading: Reading, database: Database, paths: Node) -> Rows:
    folders = partitions.values(reading, source)
    if not reading.records:
        scan = _values(source, paths, reading)
        cells: dict[str, Node] = {_WHOLE: column(_WHOLE)}
        return Rows(
            source,
            database,
            scan,
            partitions.with_partitions(cells, reading, folders),
            {_WHOLE: "JSON"},
        )
    added = {fold(label) for label in partitions.with_partitions({}, reading, folders)}
    columns = [each for each in reading.columns if fold(each.name) not in added]
    if reading.private and not reading.person:
        # Only the record itself tells a person whose values are all null from a line that is malformed.
        cells = {each.name: member(column(_WHOLE), each.name) for each in columns}
        return Rows(
            source,
            database,
            _values(source, paths, reading),
            partitions.with_partitions(cells, reading, folders),
            dict.fromkeys(cells, "JSON"),
            fits=[sql("json_type(json) = 'OBJECT'")],
        )
    stored = {each.name: "JSON" if _is_nested(each) else "VARCHAR" for each in columns}
    scan = options.reader(
        "read_json",
        paths,
        options.passed_on(reading.options),
        columns=stored,
        format=reading.json_format,
        records=True,
        ignore_errors=True,
        **partitions.settings(reading, source),
    )
    cells = {label: column(label) for label in stored}
    # DuckDB gives a row of NULLs for a line that is malformed, or is no object.
    telling = sorted(stored, key=lambda label: fold(label) != fold(reading.person))
    fits = [any_of([not_null(cells[label]) for label in (telling[:4] if reading.person else telling)])]
    return Rows(
        source,
        database,
        scan,
        partitions.with_partitions(cells, reading, folders),
        stored,
        fits=fits,
    )


def require_true(source: Source, reading: Reading, database: Database) -> None:
    """Only a file with a record on each line can skip a malformed one. Any other must fail now, before the charge."""
    if reading.json_format != _LINES:
        query = count_rows(_values(source, options.paths_of(source), reading))
        remembered(("parses", reading.json_format), source.files, lambda: fetch(source, database, query))


def ids_of_misfits(source: Source, reading: Reading, database: Database, paths: Node) -> list[str]:
    """Whose the lines are that hold no record, as far as their text shows."""
    if reading.json_format != _LINES:
        return []
    line, pattern = column(csv_scans.LINE), f'"{re.escape(reading.person)}"\\s*:\\s*"?([^",}}\\s]+)'
    ids = sql("unnest(regexp_extract_all($line, $pattern, 1))", line=line, pattern=pattern)
    is_misfit = sql("try(json_type($line)) IS DISTINCT FROM 'OBJECT'", line=line)
    lines = csv_scans.lines(paths, {}, max_line_size=_LONGEST_LINE, parallel=False)
    return [
        each
        for (each,) in fetch(source, database, select([ids], lines, where=[is_misfit], distinct=True, limit=_FIRST))
    ]


def _is_nested(each: Column) -> bool:
    return each.type in (STRUCT, LIST, "JSON") or each.type.endswith("]") or each.type.startswith(("STRUCT", "MAP"))


def _values(source: Source, paths: Node, reading: Reading) -> Node:
    given, ours = options.passed_on(reading.options), partitions.settings(reading, source)
    given.pop("case_insensitive_keys", None)
    return options.reader(
        "read_json_objects",
        paths,
        given,
        format=reading.json_format,
        ignore_errors=reading.json_format == _LINES,
        **ours,
    )


def _separation(source: Source, database: Database, reading: Reading) -> str:
    stated = str(options.stated(reading.options, "format", "auto")).lower()
    if stated != "auto":
        return _LINES if stated == "nd" else stated

    def objects(json_format: str, limit: int | None = None) -> tuple[int, int]:
        values = _values(source, options.paths_of(source), replace(reading, json_format=json_format))
        return _count_objects(source, database, select([column(_WHOLE)], values, limit=limit))

    # A large array on one line is too long to be tried as a line.
    with suppress(PrivacyError):
        found, among = objects(_LINES, _FIRST)
        if 2 * found >= among:
            return _LINES
    try:
        objects("array")
        return "array"
    except PrivacyError as error:
        other = "unstructured" if NO_ARRAY in str(error) else "array"
    with suppress(PrivacyError):
        objects(other)
        return other
    # The malformed lines may all be at the start.
    with suppress(PrivacyError):
        found, among = objects(_LINES)
        if 2 * found > among:
            return _LINES
    return other


def _count_objects(source: Source, database: Database, values: Node) -> tuple[int, int]:
    counts = [sql("count(CASE WHEN json_type(json) = 'OBJECT' THEN 1 END)"), sql("count(1)")]
    [(objects, among)] = fetch(source, database, select(counts, values))
    return objects, among


def _keys(source: Source, database: Database, reading: Reading, values: Node) -> tuple[Column, ...]:
    """People are counted only up to what matters: one, or more."""
    who: Node = window(call("row_number"))
    if reading.person:
        spelled = _spelling(source, database, values, reading.person)
        who = sql("json_extract_string($member, '$')", member=member(column(_WHOLE), spelled))
        who = Rows(source, database, values, {"id": who}, owners=reading.owners).person("id")
    rows = Rows(source, database, values, {}, owners=reading.owners)
    listed = select([named(who, "who"), named(sql("json_keys(json)"), "keys")], values)
    ends = [sql("CAST(min(who) AS VARCHAR)"), sql("CAST(max(who) AS VARCHAR)"), sql("count(1)")]
    orders = rows.fetch(
        select(
            [sql("CAST(to_json(keys) AS VARCHAR)"), *ends],
            listed,
            where=[not_null(column("who"))],
            group=[column("keys")],
        ),
    )
    [(everyone,)] = rows.fetch(select([sql("count(1)")], select([column("who")], listed, distinct=True, limit=_FIRST)))
    people: dict[str, set[str]] = defaultdict(set)
    places: dict[str, Counter[int]] = defaultdict(Counter)
    for keys, lowest, highest, count in sorted(orders, key=str):
        for place, key in enumerate(json.loads(keys or "[]")):
            people[key] |= {lowest, highest}
            places[key][place] += 1 if lowest == highest else count
    found = {
        key: (each.most_common(1)[0][0], 1 if len(people[key]) == 1 else max(each.total(), 2))
        for key, each in places.items()
    }
    if reading.person and not orders:
        # No record has the person's key. The declaration will say so, and list the keys that there are.
        return _keys(source, database, replace(reading, person=""), values)
    if not (shared := shared_keys(found, everyone)):
        raise refuse(
            f"the records of {source.name} have no key in common.", None, "Declare a view that gives them columns."
        )
    return tuple(Column(key, "JSON") for key in shared)


def _spelling(source: Source, database: Database, values: Node, person: str) -> str:
    """The person's key as the file has it, since a declaration can name it in any letter case."""
    first = select([named(sql("unnest(json_keys(json))"), "key")], select([column(_WHOLE)], values, limit=_FIRST))
    found = fetch(source, database, select([column("key")], first, distinct=True))
    spellings = sorted({person, *(key for (key,) in found if fold(key) == fold(person))})
    if len(spellings) == 1:
        return person
    people = [sql("count(DISTINCT $id)", id=member(column(_WHOLE), each)) for each in spellings]
    [counts] = fetch(source, database, select(people, values))
    return str(max(zip(counts, spellings))[1])
