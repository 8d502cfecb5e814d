"""The functions that read a part of a date or a time, under all their spellings."""

import re
from typing import cast as assume

from sqlglot import exp

from duckprivate.sql.fields import is_temporal, type_of
from duckprivate.sql.trees import Node, called

CLOCK = {"hour": 24, "minute": 60, "second": 60}

# Parts that depend on the day alone, and take all their values again within a few years.
_CYCLIC = frozenset(
    "day dayofmonth dayofyear doy dayofweek dow weekday isodow week weekofyear month quarter dayname monthname".split()
)
_CYCLIC_FORMAT = re.compile(r"([^%]|%-?[dmj]|%[aAbBwuUWV])+")
_CLOCK_FORMATS = {"%H": "hour", "%M": "minute", "%S": "second"}
_WHOLE_DAYS = frozenset({"day", "week", "month", "quarter", "year"})


def has_days(type_name: str) -> bool:
    return is_temporal(type_name) and type_name != "TIME"


def part_of(node: Node) -> tuple[str, Node] | None:
    """The part that a function reads, and the date or time that it reads it from. A cyclic format counts as `day`."""
    part, arguments = called(node), node.expressions
    if part in ("date_part", "datepart") and len(arguments) == 2 and arguments[0].is_string:
        part, arguments = _unit(arguments[0]), arguments[1:]
    elif part == "strftime" and len(arguments) == 2 and any(each.is_string for each in arguments):
        pattern, value = arguments if arguments[0].is_string else arguments[::-1]
        part = "day" if _CYCLIC_FORMAT.fullmatch(pattern.name) else _CLOCK_FORMATS.get(pattern.name, "")
        arguments = [value]
    if len(arguments) != 1 or not (part in CLOCK or part in _CYCLIC or part == "year"):
        return None
    type_name = type_of(arguments[0])
    return (part, arguments[0]) if has_days(type_name) or (type_name == "TIME" and part in CLOCK) else None


def day_argument(node: Node) -> Node | None:
    """The date or timestamp beneath an expression that changes only at midnight."""
    if found := part_of(node):
        return None if found[0] in CLOCK else found[1]
    if called(node) in ("date_trunc", "datetrunc") and len(node.expressions) == 2:
        unit, value = node.expressions
        return value if unit.is_string and _unit(unit) in _WHOLE_DAYS and has_days(type_of(value)) else None
    if isinstance(node, exp.Cast) and type_of(node) == "DATE" and has_days(type_of(node.this)):
        return assume(Node, node.this)
    return None


def _unit(literal: Node) -> str:
    return literal.name.lower().removesuffix("s")
