"""Rewrite an expression so that it gives the right number on every row.

A step that throws on a private row gives NULL, so an overflow would silently drop the row: `widening` prevents that.
A number whose type was guessed is always a DOUBLE: the rules here make it behave as the whole number that it may be.
The rewriting depends on types alone, never on a row.
"""

from sqlglot import exp

from duckprivate.sql.fields import (
    Field,
    exactly,
    field_of,
    is_integer,
    is_whole_double,
    operands,
    plain_type,
    type_of,
    with_integer_arguments,
    with_operands,
)
from duckprivate.sql.trees import (
    Node,
    all_of,
    binary,
    call,
    called,
    case,
    cast,
    name,
    not_null,
    number,
    replace,
    try_cast,
)
from duckprivate.sql.widening import is_exact_number, widened

_JOIN_TEXT = frozenset({"concat", "concat_ws", "array_to_string"})
# Their result depends on how many bits their argument has.
_READ_BITS = frozenset({"hash", "hex", "to_hex", "bit_count"})


def adapted(expression: Node) -> Node:
    """The expression as it must run. Its type can be wider than `type_of(expression)`."""
    return _adapted(expression, widens=True)[0]


def as_text(original: Node, value: Node) -> Node:
    """`value` is `original`, adapted, and is about to become text. A whole number is '20', and not '20.0'."""
    if type_of(original) == "DOUBLE[]" and is_integer(plain_type(original).removesuffix("[]")):
        item = name("whole item")
        return call("list_transform", value, exp.Lambda(this=_whole_text(item), expressions=[item], colon=True))
    return _whole_text(value) if is_whole_double(original) else value


def _whole_text(value: Node) -> Node:
    return call("coalesce", cast(exactly(value, "BIGINT"), "VARCHAR"), cast(value, "VARCHAR"))


def _adapted(original: Node, widens: bool) -> tuple[Node, bool]:
    """The new node, and whether any type within it differs from plain SQL's."""
    if field := field_of(original):
        return original, field.type != field.plain_type
    before = operands(original)
    # Within TRY, the query has asked for NULL in place of an overflow.
    results = [_adapted(each, widens and called(original) != "try") for each in before]
    node = with_operands(original, [value for value, _ in results])
    if differs := any(flag for _, flag in results):
        node = _as_on_plain_types(original, node, before)
    result = widened(node) if widens and before else node
    return result, differs or result is not node


def _in_integers(original: Node, otherwise: Node) -> Node:
    """A product can pass 2^53, where a DOUBLE loses the digits of its remainder. Rows of whole numbers keep them."""
    doubles = [each for each in original.walk() if field_of(each) and is_whole_double(each)]
    integers = {each: Field(f"{each.name} whole", "BIGINT").node for each in doubles}
    if not integers or not is_integer(type_of(replace(original, integers.get))):
        return otherwise
    back = {integer: try_cast(double, "BIGINT") for double, integer in integers.items()}
    exact = replace(adapted(replace(original, integers.get)), back.get)
    is_whole = all_of([binary(exp.NullSafeEQ, double, back[integer]) for double, integer in integers.items()])
    return case(is_whole, try_cast(exact, "DOUBLE"), otherwise)


def _as_on_plain_types(original: Node, node: Node, before: list[Node]) -> Node:
    function = called(node)
    if (type(node) in (exp.IntDiv, exp.Mod) or function in ("divide", "mod")) and is_whole_double(original):
        dividend, divisor = node.expressions or (node.this, node.expression)
        divisor = call("nullif", divisor, number(0))
        if type(node) is exp.Mod or function == "mod":
            remainder = binary(exp.Mod, dividend, divisor)
            return _in_integers(original, remainder) if original.find(exp.Mul) else remainder
        return call("trunc", binary(exp.Div, dividend, divisor))
    if function in _JOIN_TEXT or (isinstance(node, exp.Cast | exp.DPipe) and type_of(original) == "VARCHAR"):
        return with_operands(node, [as_text(*pair) for pair in zip(before, operands(node))])
    # These take a number of any width, and asking DuckDB at each step of a long formula would be slow.
    is_exact = type(node) in (exp.Add, exp.Sub, exp.Mul) and all(map(is_exact_number, (node.this, node.expression)))
    if is_exact or isinstance(node, exp.Connector | exp.Predicate):
        return node
    node = with_integer_arguments(node, before)
    if (function in _READ_BITS or type(node) is exp.BitwiseNot) and len(before) == 1:
        [value], plain = operands(node), plain_type(before[0])
        if is_integer(plain) and plain != type_of(value):
            narrow = exactly(value, plain)
            return case(not_null(narrow), with_operands(node, [narrow]), node)
    return node
