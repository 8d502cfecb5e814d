"""The SQL that gives a cell its settled type. It looks at that cell alone, and gives NULL where it does not fit.

Each expression tries the usual spelling first, which is fast, and does its cleaning only if that fails.
"""

import re
from functools import cache

from sqlglot import exp

from duckprivate.readings import spellings
from duckprivate.readings.reading import LIST, STRUCT, Column
from duckprivate.sql.fields import is_float, is_integer, is_number
from duckprivate.sql.parse import parse
from duckprivate.sql.trees import Node, call, case, cast, listed, name, replace, text, try_cast

_PAD = f"[{spellings.PADDING}]"
_NO_BREAK = "\xa0\u202f"
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %I:%M%p", " %I:%M:%S%p")
_DAYS = {
    "ymd": ["%Y %m %d"],
    "dmy": ["%d %m %Y"],
    "mdy": ["%m %d %Y"],
    "dBy": ["%d %b %Y", "%d %B %Y"],
    "Bdy": ["%b %d %Y", "%B %d %Y"],
}


def sql(template: str, **parts: Node | str) -> Node:
    """An expression, with a node or a string for each `$name`."""

    def fill(node: Node) -> Node | None:
        part = parts[node.name] if isinstance(node, exp.Placeholder) else None
        return text(part) if isinstance(part, str) else part

    return replace(_parsed(template), fill)


@cache
def _parsed(template: str) -> Node:
    expression: Node = parse(f"SELECT {template}").expressions[0]
    return expression


def value(column: Column, cell: Node, stored: str = "VARCHAR", depth: int = 0) -> Node:
    """`stored` is the type in which the source holds the cell."""
    if column.type in (STRUCT, LIST):
        return _nested(column, cell if stored == "JSON" else try_cast(cell, "JSON"), depth)
    if is_number(stored) and column.type in ("DOUBLE", "BIGINT"):
        return _converted(cell, stored, column.type)
    if stored == column.type != "VARCHAR":
        return cell
    if _is_moment(stored) and _is_moment(column.type):
        return try_cast(cell, column.type)
    cell = as_text(cell, stored)
    if column.type == "VARCHAR":
        return cleaned(sql(r"regexp_replace($x, '^(-?[0-9]+)\.0$', '\1')", x=cell) if column.whole else cell)
    if is_number(column.type):
        return _number(column, cell)
    if _is_moment(column.type):
        return call("try", call("coalesce", usual(column, cell), try_cast(_moment(column, cell), column.type)))
    if column.type == "TIME":
        template = "coalesce(TRY_CAST(try_strptime($x, $formats) AS TIME), TRY_CAST($x AS TIME))"
        formats = listed([each.strip() for each in _CLOCKS if "%p" in each], "VARCHAR")
        return call("try", sql(template, x=trimmed(cell), formats=formats))
    return call("try", call("coalesce", try_cast(cell, column.type), try_cast(trimmed(cell), column.type)))


def as_text(cell: Node, stored: str) -> Node:
    if stored == "JSON":
        return call("json_extract_string", cell, text("$"))
    return cell if stored == "VARCHAR" else cast(cell, "VARCHAR")


def trimmed(cell: Node) -> Node:
    return sql(r"regexp_replace($x, $cell, '\1\2')", x=cell, cell=f'(?s)^(?:{_PAD}+"(.*)"|{_PAD}*(.*?)){_PAD}*$')


def cleaned(cell: Node) -> Node:
    """Text in NFC, without padding or no-break spaces, and in ASCII if it is only ASCII typed at full width."""
    narrow = "CASE WHEN regexp_full_match($x, $ascii) THEN translate($x, $wide, $narrow) ELSE $x END"
    every = f"[ -~！-～{spellings.PADDING}]*"
    slow = trimmed(sql(narrow, x=cell, ascii=every, wide=spellings.WIDE, narrow=spellings.NARROW))
    slow = call("translate", slow, text(_NO_BREAK), text(" " * len(_NO_BREAK)))
    return sql(
        """CASE WHEN strlen($x) = length($x) AND $x >= '!' AND $x[-1] >= '!' THEN $x
                WHEN regexp_full_match($x, $bare) THEN nfc_normalize($x)
                WHEN NOT regexp_full_match($x, $blank) THEN nfc_normalize($slow) END""",
        x=cell,
        bare=f"(?s)[^{spellings.PADDING}！-～](?:[^！-～{_NO_BREAK}]*[^{spellings.PADDING}！-～])?",
        blank=f"{_PAD}*",
        slow=slow,
    )


def is_missing(cell: Node) -> Node:
    marks = listed(["", *spellings.MISSING], "VARCHAR")
    return sql("coalesce(list_contains($marks, lower($x)), true)", marks=marks, x=trimmed(cell))


def _converted(cell: Node, stored: str, type_name: str) -> Node:
    if is_integer(stored):
        return try_cast(cell, type_name)
    # TRY also keeps filters from being handed to Arrow or Polars, whose statistics and rules for NaN differ.
    cell = call("try", cast(cell, "DOUBLE"))
    if type_name == "DOUBLE":
        return sql("CASE WHEN NOT isnan($x) THEN $x END", x=cell)
    return sql("CASE WHEN $x = trunc($x) AND abs($x) < 9007199254740992 THEN TRY_CAST($x AS BIGINT) END", x=cell)


def usual(column: Column, cell: Node) -> Node:
    """The value of a text cell that is spelled in the usual way, and NULL for any other."""
    typed = try_cast(cell, column.type)
    if is_integer(column.type):
        # A cast would round 19.5, and 1.23457E+15 is an id that was rounded.
        template = """CASE WHEN CAST($typed AS VARCHAR) = $x THEN $typed
                           WHEN strlen($x) < 11 AND $typed = TRY_CAST($x AS DOUBLE) THEN $typed END"""
        return sql(template, x=cell, typed=typed)
    if is_number(column.type):
        if column.decimal != ".":
            pointed = sql("replace($x, ',', '.')", x=cell) if column.decimal else cell
            typed = try_cast(case(sql("NOT contains($x, '.')", x=cell), pointed), column.type)
        # NaN marks a missing value.
        return case(sql("NOT isnan($x)", x=typed), typed) if is_float(column.type) else typed
    if _is_moment(column.type) and column.order == "ymd":
        # A cast would take 26 for the year 26, and PM for a time zone.
        is_iso = "strlen($x) = 10 OR (strlen($x) = 19 AND $x LIKE '%:__')"
        return sql(f"CASE WHEN ({is_iso}) AND $typed >= DATE '1000-01-01' THEN $typed END", x=cell, typed=typed)
    if _is_moment(column.type) and column.order in ("dmy", "mdy"):
        forms = [_DAYS[column.order][0].replace(" ", sign) + clock for clock in _CLOCKS[:3] for sign in "/.-"]
        parsed = try_cast(call("try_strptime", cell, listed(forms, "VARCHAR")), column.type)
        return sql("CASE WHEN $parsed >= DATE '1000-01-01' THEN $parsed END", parsed=parsed)
    return typed if column.type == "BOOLEAN" else cast(exp.Null(), column.type)


def _is_moment(type_name: str) -> bool:
    return re.fullmatch(r"DATE|TIMESTAMP[\w ]*", type_name) is not None


def _number(column: Column, cell: Node) -> Node:
    spelled = _respelled(column, cell)
    forms = [spelled]
    if is_integer(column.type):
        forms = [
            sql(r"regexp_extract($x, '^([-+]?[0-9]+)(?:\.0*)?$', 1)", x=spelled),
            sql(r"regexp_extract(CAST(TRY_CAST($x AS DOUBLE) AS VARCHAR), '^(-?[0-9]{1,11})\.0$', 1)", x=spelled),
        ]
    others = [_numbered(column, cell)] if column.is_key else []
    # Outside a CASE, DuckDB would work out a repeated part for every row.
    slow = case(sql("$x <> ''", x=cell), call("coalesce", *(try_cast(each, column.type) for each in forms), *others))
    return call("coalesce", usual(column, cell), slow)


def _numbered(column: Column, cell: Node) -> Node:
    """An id such as A17 among numbers is still a person's. Its hash is a number that no real id is likely to be."""
    no_ids = {each.lower() for each in (*spellings.MISSING, *spellings.TOTALS, column.name)}
    return sql(
        r"""CASE WHEN regexp_full_match($x, '\S*[\pL\pN]\S*') AND TRY_CAST($x AS DOUBLE) IS NULL
                AND NOT list_contains($no_ids, $x) THEN -4611686018427387904 - CAST(md5_number_lower($x) // 4 AS BIGINT)
            END""",
        x=call("lower", call("nfc_normalize", trimmed(cell))),
        no_ids=listed(sorted(no_ids), "VARCHAR"),
    )


def _respelled(column: Column, cell: Node) -> Node:
    """A number as DuckDB spells it, or text that is no number."""
    cell = sql("translate($x, $old, $new)", x=trimmed(cell), old=spellings.TYPOGRAPHIC, new=spellings.TYPED)
    if column.unit:
        cell = sql("regexp_replace($x, $unit, '')", x=cell, unit=f" ?\\Q{column.unit}\\E ?")
    if column.decimal:
        return _with_point(cell, column.decimal)
    cell = sql("regexp_replace($x, $either, '')", x=cell, either=f"^{spellings.EITHER_MARK}$")
    is_point = sql("regexp_full_match($x, $number)", x=cell, number=spellings.NUMBER["."])
    return case(is_point, _with_point(cell, "."), _with_point(cell, ","))


def _with_point(cell: Node, decimal: str) -> Node:
    return sql(
        r"regexp_replace(translate(regexp_extract($x, $number), $marks, '.'), '^\((.*)\)$|^(.*)-$', '-\1\2')",
        x=cell,
        number=f"^(?:{spellings.NUMBER[decimal]})$",
        marks=".,' " if decimal == "." else ",.' ",
    )


def _moment(column: Column, cell: Node) -> Node:
    if column.order == "serial":
        days = _number(Column("", "DOUBLE", column.decimal), cell)
        return sql("TIMESTAMP '1899-12-30' + to_seconds(round($days * 86400))", days=days)
    if "%" in column.order:
        template = "coalesce(try_strptime($x, $format), try_strptime($trimmed, $format))"
        return sql(template, x=cell, trimmed=trimmed(cell), format=column.order)
    formats = [day + clock for day in _DAYS[column.order] for clock in _CLOCKS]
    # %Y would take 26 for the year 26.
    with_year = sql("regexp_extract($x, $year)", x=trimmed(cell), year=r"^[0-9]{4}\b.*|^.*\b[0-9]{4}(?:[ T,].*)?$")
    spaced = sql(r"trim(regexp_replace($x, $parts, '\1 \2 \3 '))", x=with_year, parts=spellings.DATE_PARTS)
    iso: Node = try_cast(cell, column.type)
    if column.type == "TIMESTAMP" and not column.stated:
        # Among local times, one with an offset is put in the session's zone. A cast would drop the offset.
        has_zone = sql("regexp_matches($x, $zoned)", x=cell, zoned=spellings.ZONED)
        iso = case(has_zone, try_cast(try_cast(cell, "TIMESTAMPTZ"), column.type), iso)
    return sql(
        "CASE WHEN regexp_full_match($x, $iso) THEN $cast WHEN $x <> '' THEN $parsed END",
        x=cell,
        iso=f"[ \t]*{spellings.ISO_DATE}[ \t]*",
        cast=iso,
        parsed=try_cast(call("try_strptime", spaced, listed(formats, "VARCHAR")), column.type),
    )


def member(parent: Node, key: str) -> Node:
    return call("json_extract", parent, text("/" + key.replace("~", "~0").replace("/", "~1")))


def _nested(column: Column, cell: Node, depth: int) -> Node:
    if column.type == STRUCT:
        packed = [
            exp.PropertyEQ(this=name(each.name), expression=value(each, member(cell, each.name), "JSON", depth))
            for each in column.members
        ]
        return case(sql("json_type($x) = 'OBJECT'", x=cell), call("struct_pack", *packed))
    item = name(f"_item_{depth}")
    each = exp.Lambda(this=value(column.members[0], item, "JSON", depth + 1), expressions=[item], colon=True)
    items = call("list_transform", call("json_extract", cell, text("$[*]")), each)
    return case(sql("json_type($x) = 'ARRAY'", x=cell), items)
