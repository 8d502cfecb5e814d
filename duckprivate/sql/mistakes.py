"""Refuse what is safe to run on private rows, but would silently answer another question."""

import re
from collections.abc import Sequence
from itertools import islice

from sqlglot import exp

from duckprivate.readings.restating import first_code
from duckprivate.sql.allowed import COMPARISONS
from duckprivate.sql.arithmetic import adapted
from duckprivate.sql.dialect import written
from duckprivate.sql.fields import field_of, fields_in, is_number, read_otherwise, type_of
from duckprivate.sql.misspellings import check_spelling
from duckprivate.sql.public_values import VALUE, PublicValues, equated
from duckprivate.sql.refusals import quoted, refuse
from duckprivate.sql.trees import (
    Node,
    all_of,
    call,
    called,
    changed,
    not_null,
    number,
    replace,
    select,
    tag,
    tagged,
    try_cast,
)

_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_DECODING = frozenset({"unhex", "from_base64", "url_decode"})
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:$|[ T])")
_TEXT = re.compile(r"\b(?:VARCHAR|JSON)\b")


def check_meaning(node: Node, public: PublicValues, in_try: bool = False) -> None:
    if field_of(node) or not any(map(field_of, node.walk())):
        return
    if type(node) in _ORDERINGS:
        _check_order(node)
    check_spelling(node, public)
    _check_codes(node)
    if not in_try:
        _check_reading(node, public)
    for child in node.iter_expressions():
        check_meaning(child, public, in_try or called(node) == "try")


def refuse_reading_as(value: Node, type_name: str, public: PublicValues) -> None:
    """`value` is about to be converted, although the query has no TRY_CAST."""
    if _holds_text(value) and _reads_text(type_of(value), type_name):
        _refuse_strict(value, try_cast(value, type_name), value, f"as {type_name}", public)


def _check_order(node: Node) -> None:
    fields = [(each, field) for each in node.iter_expressions() if (field := field_of(each))]
    if any(field.was_enum for _, field in fields):
        advice = "Its order can come from private rows, so it is read as text. List the values: IN ('a', 'b')."
        raise refuse("an ENUM has no order in a release.", node, advice)
    has_date = any(each.is_string and _DATE.match(each.name) for each in node.iter_expressions())
    for operand in (each for each, field in fields if has_date and field.guessed and field.type == "VARCHAR"):
        raise refuse(
            f"{written(operand)} was read as text, and not as dates.",
            node,
            "As text, '31 Jan 2026' comes after '2026-07-01'. In its place, say how its dates are spelled:",
            f"try_strptime({written(operand)}, '%d %b %Y')",
        )


def _check_codes(node: Node) -> None:
    sides = equated(node)
    for field in (field for each in sides if (field := field_of(each)) and field.as_text):
        if code := first_code([each.name for each in sides if each.is_string], field.type):
            raise read_otherwise(field, f"which cannot tell {quoted(code)} from other values", node)


def _check_reading(node: Node, public: PublicValues) -> None:
    """A step that throws on text that it cannot read would give NULL, and the row would count for nothing."""
    function, first = called(node), node.expressions[0] if node.expressions else None
    if type(node) is exp.Cast and _holds_text(node.this) and _reads_text(type_of(node.this), type_of(node)):
        _refuse_strict(node.this, exp.TryCast(**node.args), node, f"as {written(node.to)}", public)
    elif function == "strptime" and first and _holds_text(first):
        _refuse_strict(first, changed(node, this="try_strptime"), node, "as a time", public)
    elif function in _DECODING and first and _holds_text(first):
        _refuse_strict(first, call("try", node), node, f"by {function}", public)
    elif function.startswith("json_") and function != "json_valid" and first and type_of(first) == "VARCHAR":
        refuse_reading_as(first, "JSON", public)
    elif isinstance(node, exp.Connector | exp.Not) or (type(node) is exp.Case and not node.this):
        is_case = type(node) is exp.Case
        for condition in [each.this for each in node.args["ifs"]] if is_case else node.iter_expressions():
            if not isinstance(condition, exp.Predicate | exp.Connector | exp.Not):
                refuse_reading_as(condition, "BOOLEAN", public)
    elif not node.args.get("field") and (sides := equated(node)) and (not function or function == "nullif"):
        _check_comparison(sides, public)
    elif isinstance(node, (*COMPARISONS, exp.Between)):
        _check_comparison(list(node.iter_expressions()), public)


def _check_comparison(sides: Sequence[Node], public: PublicValues) -> None:
    """DuckDB converts text to the type of whatever it is compared with."""
    texts = [each for each in sides if _holds_text(each) and type_of(each) == "VARCHAR"]
    others = (each for each in sides if not each.is_string and not isinstance(each, exp.Null))
    kinds = (kind for kind in map(type_of, others if texts else ()) if kind != "VARCHAR")
    for kind in islice(kinds, 1):
        for each in texts:
            # TRY_CAST('4.6' AS INTEGER) is 5, and 3000000000 is no INTEGER.
            refuse_reading_as(each, "DOUBLE" if is_number(kind) and "BIGINT" not in kind else kind, public)


def _holds_text(value: Node) -> bool:
    """Text that the query makes from numbers and dates, as strftime does, has the spelling that it asked for."""
    return any(_TEXT.search(field.type) for field in fields_in(value))


def _reads_text(source: str, target: str) -> bool:
    if source in ("VARCHAR", "JSON"):
        return target not in ("VARCHAR", source)
    return target not in ("VARCHAR", "JSON") and len(_TEXT.findall(target)) < len(_TEXT.findall(source))


def _refuse_strict(value: Node, lenient: Node, at_fault: Node, how: str, public: PublicValues) -> None:
    """Public text is refused only if some of it really cannot be read."""
    is_lost = all_of([not_null(value), exp.Is(this=lenient, expression=exp.Null())])
    if all(map(public.is_public, fields_in(value))):
        lost = public.of_expression(call("try", adapted(is_lost)))
        if lost is None or not public.rows(select([number(1)], lost, where=[VALUE], limit=1)):
            return
    value, lenient, at_fault = map(_named, (value, tagged(lenient, written=None), at_fault))
    raise refuse(
        f"{written(value)} is text, and some of it may not be readable {how}.",
        at_fault,
        "An error would reveal the row, so a value such as '1,200' or 'n/a' would silently count for nothing.\n"
        "Clean the text first, as with replace. To leave out what still cannot be read, write in its place:",
        written(lenient),
    )


def _named(node: Node) -> Node:
    """A column of USING was never written out, so it has no name to quote."""

    def rule(part: Node) -> Node | None:
        if tag(part, "written"):
            return part
        return tagged(part, written=exp.column(field.column or field.id)) if (field := field_of(part)) else None

    return replace(node, rule)
