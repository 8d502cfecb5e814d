"""Give one step of arithmetic a type that holds its result, whatever values its operands' types allow.

Each rewritten step is tagged with its `Span`, so that a sum of small numbers stays in a small type. Past 38 digits
there is no exact type. Such a step is `unbounded`, and whatever orders it or makes a float of it falls back on DOUBLEs.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

from sqlglot import exp

from duckprivate.sql.fields import (
    Field,
    decimal_digits,
    fields_in,
    is_float,
    is_integer,
    operands,
    type_of,
    with_operands,
)
from duckprivate.sql.trees import (
    Node,
    binary,
    call,
    called,
    case,
    cast,
    changed,
    number,
    tag,
    tagged,
    text,
    try_cast,
)

_BITS = {"TINYINT": 8, "SMALLINT": 16, "INTEGER": 32, "BIGINT": 64, "HUGEINT": 128}
_STEPS: dict[type[Node] | str, str] = {
    **dict.fromkeys((exp.Add, "add"), "+"),
    **dict.fromkeys((exp.Sub, "subtract", exp.Neg), "-"),
    **dict.fromkeys((exp.Mul, "multiply", "lcm"), "*"),
    **dict.fromkeys((exp.IntDiv, "divide"), "//"),
    exp.Mod: "%",
    exp.BitwiseLeftShift: "<<",
    "abs": "abs",
    "round": "round",
}
_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NEQ, exp.Between)
# These give a BIGINT that is never beyond 32 bits.
_SMALL = frozenset(
    """year isoyear quarter month week weekofyear day dayofmonth dayofweek weekday isodow dayofyear minute second
    decade century length len strlen char_length array_length strpos instr""".split()
)
_FLOAT_DIGITS = 15  # before the point: a strict cast of a float keeps at least so many
_SUMMED_DIGITS = 28  # ten billion values of this size add up within 38 digits


@dataclass(frozen=True)
class Span:
    """The type of a value, and the least and the greatest that it can be."""

    type: str
    low: Fraction
    high: Fraction
    unbounded: bool = False  # it, or a step within it, can overflow all the same

    @property
    def size(self) -> Fraction:
        return max(-self.low, self.high)

    def fits(self, type_name: str) -> bool:
        room = _room(type_name)
        return room is not None and room.low <= self.low and self.high <= room.high


def widened(node: Node) -> Node:
    """The step, whose operands are widened already. It is returned as it is if it is no arithmetic."""
    if type(node) is exp.Cast and type(node.to) is exp.DataType:
        node = _wide_cast(node)
    step = _STEPS.get(called(node) or type(node))
    if step and (exact := _exact(node, step)):
        return exact
    values = operands(node)
    if any(map(is_unbounded, values)) and (isinstance(node, _ORDERINGS) or is_float(type_of(node))):
        nearly = [rough(each) if is_unbounded(each) else each for each in values]
        return call("coalesce", node, with_operands(node, nearly))
    return node


def is_exact_number(value: Node) -> bool:
    return _span(value) is not None


def is_unbounded(value: Node) -> bool:
    return bool((span := tag(value, "span")) and span.unbounded)


def rough(value: Node) -> Node:
    """A widened number as a DOUBLE, computed in DOUBLEs from the first step that could overflow."""
    is_linear = _STEPS.get(called(value) or type(value)) in ("+", "-", "*", "abs") and called(value) != "lcm"
    if is_unbounded(value) and type(value) is exp.Cast:
        return rough(value.this)
    if not (is_unbounded(value) and is_linear):
        return try_cast(value, "DOUBLE")
    return tagged(with_operands(value, [rough(each) for each in operands(value)]), span=None)


def summable(value: Node) -> Node:
    """A widened exact number, held below 10^28 of its last place so that no sum of it can overflow."""
    span = _span(value)
    scale = _scale(span.type) if span else 0
    if not span or span.size <= 10 ** (_SUMMED_DIGITS - scale):
        return value
    held = f"DECIMAL({max(_SUMMED_DIGITS, scale)},{scale})"
    top = f"{'9' * (_SUMMED_DIGITS - scale) or 0}.{'9' * scale}"
    is_below, is_above = (binary(kind, rough(value), number(0)) for kind in (exp.LT, exp.GT))
    end = case(is_below, cast(text(f"-{top}"), held), case(is_above, cast(text(top), held)))
    result = call("coalesce", try_cast(value, held), end)
    if not is_integer(span.type):
        return result
    # Most values take the first way, which is much the quicker.
    return call("coalesce", cast(try_cast(value, "BIGINT"), "HUGEINT"), cast(result, "HUGEINT"))


def _exact(node: Node, step: str) -> Node | None:
    """None unless the step is from integers and decimals to one of them."""
    values = node.expressions or [each for each in (node.this, node.args.get("expression")) if each]
    spans = [span for each in values if (span := _span(each))]
    if len(spans) < len(values) or not _room(result := _result_type(node)):
        return None
    low, high = _ends(step, spans, result)
    needed = Span(result, low, high, any(each.unbounded for each in spans))
    # A shift throws on a negative number, and on more places than its type has bits.
    if step == "<<" and not (spans[0].low >= 0 and needed.fits(result)):
        power = changed(node, this=cast(number(1), "BIGINT" if spans[1].high < 62 else "HUGEINT"))
        span = Span(_result_type(power), Fraction(1), Fraction(2 ** min(max(int(spans[1].high), 0), 126)))
        return widened(binary(exp.Mul, node.this, tagged(power, span=span)))
    if not needed.fits(result):
        # Widen a decimal if there is one, or else the first operand that is no constant.
        position = max(range(len(values)), key=lambda at: (not is_integer(spans[at].type), bool(fields_in(values[at]))))
        position = 0 if step == "round" else position
        both = replace(needed, low=min(low, *(each.low for each in spans)), high=max(high, *(e.high for e in spans)))
        for index, span in enumerate(spans):
            wide = _wider(both, result if is_integer(result) else span.type)
            if (index == position or span.type == "UHUGEINT") and wide != span.type:
                values = [*values[:index], _as(values[index], span, wide), *values[index + 1 :]]
        sides = dict(zip(("this", "expression"), values))
        node = changed(node, expressions=values) if called(node) else changed(node, **sides)
        result = _result_type(node)
    if not (room := _room(result)):
        return node
    unbounded = needed.unbounded or not needed.fits(result)
    return tagged(node, span=Span(result, max(low, room.low), min(high, room.high), unbounded))


def _ends(step: str, spans: list[Span], result: str) -> tuple[Fraction, Fraction]:
    a, b = spans[0], spans[-1]
    if step == "+":
        return (a.low + b.low, a.high + b.high) if spans[1:] else (a.low, a.high)
    if step == "-":
        return (a.low - b.high, a.high - b.low) if spans[1:] else (-a.high, -a.low)
    if step == "*":
        products = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
        return min(products), max(products)
    if step == "<<":
        power = 2 ** min(max(int(b.high), 0), 127)
        return min(a.low * power, a.low), max(a.high * power, a.high)
    if step == "//" and b.low > 0:
        return min(a.low / b.low, Fraction(0)), max(a.high / b.low, Fraction(0))
    if step == "round":
        # Only rounding to tens or more can reach a further digit that the result's type lacks.
        room = _room(result) or a
        return (2 * a.low, 2 * a.high) if spans[1:] and b.low < 0 else (room.low, room.high)
    if step == "%":
        return max(-b.size, min(a.low, Fraction(0))), min(b.size, max(a.high, Fraction(0)))
    return Fraction(0) if step == "abs" or min(a.low, b.low) >= 0 else -a.size, a.size


def _wide_cast(node: Node) -> Node:
    """A strict cast to a type that is too small for some values still rounds, but keeps their size."""
    target, source = _result_type(node), _span(node.this)
    if not (room := _room(target)):
        return node
    if source:
        if not source.fits(target):
            node = cast(node.this, _wider(source, target))
        unit = Fraction(1, 10 ** _scale(target))
        low, high = math.floor(source.low / unit) * unit, math.ceil(source.high / unit) * unit
        return tagged(node, span=Span(_result_type(node), low, high))
    if is_float(type_of(node.this)) and room.size < 10**_FLOAT_DIGITS:
        digits = min(max(_FLOAT_DIGITS + _scale(target), 18), 37)
        return cast(node.this, "BIGINT" if is_integer(target) else f"DECIMAL({digits},{_scale(target)})")
    return node


def _wider(span: Span, like: str) -> str:
    """The smallest quick type with the scale of `like` that holds the span, or else the widest."""
    if is_integer(like):
        if like == "UHUGEINT" and span.low >= 0:
            return like
        return next((each for each in ("INTEGER", "BIGINT") if span.fits(each)), "HUGEINT")
    return f"DECIMAL(38,{_scale(like)})"


def _as(value: Node, span: Span, type_name: str) -> Node:
    unbounded = span.unbounded or not span.fits(type_name)
    return tagged(cast(value, type_name), span=replace(span, type=type_name, unbounded=unbounded))


def _result_type(node: Node) -> str:
    """Asked of the step alone, so that a long formula does not take quadratic time."""
    stand_ins = [
        Field(f"operand {index}", span.type).node if (span := tag(each, "span")) else each
        for index, each in enumerate(operands(node))
    ]
    return type_of(with_operands(node, stand_ins))


def _span(value: Node) -> Span | None:
    """None unless it is an integer, a decimal or a boolean."""
    if known := tag(value, "span"):
        assert isinstance(known, Span)
        return known
    type_name = type_of(value)
    if type_name == "BOOLEAN":
        return Span(type_name, Fraction(0), Fraction(1))
    if not (room := _room(type_name)):
        return None
    if value.is_number:
        return Span(type_name, Fraction(value.to_py()), Fraction(value.to_py()))
    return Span(type_name, Fraction(-(2**31)), Fraction(2**31)) if called(value) in _SMALL else room


def _room(type_name: str) -> Span | None:
    if digits := decimal_digits(type_name):
        top = Fraction(10 ** digits[0] - 1, 10 ** digits[1])
        return Span(type_name, -top, top)
    if not is_integer(type_name):
        return None
    count = 2 ** _BITS[type_name.removeprefix("U")]
    low = 0 if type_name.startswith("U") else -count // 2
    return Span(type_name, Fraction(low), Fraction(low + count - 1))


def _scale(type_name: str) -> int:
    return (decimal_digits(type_name) or (0, 0))[1]
