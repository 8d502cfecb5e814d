"""The options of a reader's call."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sqlglot import exp

from duckprivate.sql import scratch
from duckprivate.sql.dialect import render
from duckprivate.sql.parse import parse
from duckprivate.sql.refusals import quoted
from duckprivate.sql.sources import Source, without_enums
from duckprivate.sql.trees import Node, call, called, cast, fold, select, text

_SYNONYMS = {
    **dict.fromkeys(("sep", "separator", "delimiter"), "delim"),
    **dict.fromkeys(("dtypes", "column_types"), "types"),
    "null": "nullstr",
    "date_format": "dateformat",
    "timestamp_format": "timestampformat",
    "column_names": "names",
    "maximum_line_size": "max_line_size",
}
# What a reading applies itself, and what only steers DuckDB's guesses or its errors.
_OURS = frozenset(
    """delim quote escape skip header names columns types all_varchar nullstr null_padding normalize_names dateformat
    timestampformat decimal_separator thousands format records array filename union_by_name hive_partitioning hive_types
    hive_types_autocast auto_detect auto_type_candidates sample_size files_to_sniff maximum_sample_files maximum_depth
    field_appearance_threshold map_inference_threshold convert_strings_to_integers allow_quoted_nulls force_not_null
    new_line parallel strict_mode ignore_errors store_rejects file_row_number""".split()
)


def given(source: Source) -> dict[str, str]:
    """Each option as SQL, under one name."""
    found = {}
    for option in source.scan.this.expressions[1:]:
        if isinstance(option, exp.Binary):
            label = fold(option.this.name)
            found[_SYNONYMS.get(label, label)] = render(option.expression)
    if "ndjson" in called(source.scan.this):
        found.setdefault("format", "'newline_delimited'")
    return found


def stated(options: Mapping[str, str], option: str, default: Any = None) -> Any:
    return _evaluated(options[option]) if option in options else default


def flag(options: Mapping[str, str], option: str, default: bool = False) -> bool:
    return str(stated(options, option, default)).lower() in ("true", "t", "1", "yes")


def stated_types(options: Mapping[str, str], names: list[str]) -> dict[str, str]:
    """By folded name, each as DuckDB spells it."""
    types = stated(options, "columns") or stated(options, "types", {})
    found = dict.fromkeys(names, "VARCHAR") if flag(options, "all_varchar") else {}
    found |= (dict(zip(names, types)) if isinstance(types, list) else types) | stated(options, "hive_types", {})
    return {fold(label): _type_named(kind) for label, kind in found.items()}


def reader(function: str, paths: Node, options: Mapping[str, str], **ours: Any) -> Node:
    """A FROM item. `options` are SQL, and `ours` are nodes or Python values."""
    values = {label: _node(each) for label, each in options.items()} | {
        key: _literal(each) for key, each in ours.items()
    }
    named = [exp.PropertyEQ(this=exp.to_identifier(label), expression=each) for label, each in values.items()]
    return exp.Table(this=call(function, paths, *named))


def passed_on(options: Mapping[str, str]) -> dict[str, str]:
    """Those that DuckDB's reader of CSV or JSON is given as they are, so that it objects to one that is misspelled."""
    return {label: each for label, each in options.items() if label not in _OURS}


def paths_of(source: Source) -> Node:
    paths: Node = source.scan.this.expressions[0]
    return paths


def rewritten(source: Source, base: Mapping[str, str], **more: Any) -> str:
    """The source as the user would write it with these options, as SQL, and more."""
    options = {label: each for label, each in base.items() if label != "can_have_nan"}
    for label, each in more.items():
        earlier = stated(options, label)
        options[label] = render(_literal(earlier | each if isinstance(earlier, dict) else each))
    paths = paths_of(source)
    single = paths.is_string or len(paths.expressions) == 1
    parts = [quoted(source.name) if single else render(paths), *(f"{key} := {each}" for key, each in options.items())]
    return f"{called(source.scan.this)}({', '.join(parts)})"


def _literal(value: Any) -> Node:
    if isinstance(value, Node):
        return value
    if isinstance(value, dict):
        return exp.Struct(expressions=[exp.PropertyEQ(this=text(k), expression=_literal(v)) for k, v in value.items()])
    if isinstance(value, list | tuple):
        return exp.Array(expressions=[_literal(each) for each in value])
    return exp.convert(value)


@lru_cache(maxsize=256)
def _node(sql: str) -> Node:
    expression: Node = parse(f"SELECT {sql}").expressions[0]
    return expression


def _evaluated(sql: str) -> Any:
    [value] = scratch.first_row(select([cast(call("to_json", _node(sql)), "VARCHAR")]), _node(sql))
    return None if value is None else json.loads(value)


def _type_named(spelling: str) -> str:
    kind = _node(f"CAST(NULL AS {spelling})")
    return without_enums(scratch.evaluate(kind)[1])
