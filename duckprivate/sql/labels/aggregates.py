"""Aggregates and windows over one person's rows.

None may throw, and none may depend on the order in which rows arrive: other people's rows decide
the query plan, and so that order.
"""

from collections.abc import Sequence

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.sql import allowed, scratch
from duckprivate.sql.dialect import written
from duckprivate.sql.fields import (
    decimal_digits,
    exactly,
    fields_in,
    is_float,
    is_number,
    is_whole_double,
    plain_type,
    type_of,
)
from duckprivate.sql.guard import Guard
from duckprivate.sql.labels.context import Context
from duckprivate.sql.labels.lookalikes import has_lookalikes, one_form, tie_breakers
from duckprivate.sql.labels.people import identifying
from duckprivate.sql.labels.relation import Relation
from duckprivate.sql.refusals import refuse
from duckprivate.sql.trees import (
    Node,
    all_of,
    binary,
    call,
    called,
    case,
    cast,
    changed,
    double,
    not_null,
    ordered,
    tagged,
    try_cast,
)
from duckprivate.sql.widening import summable

# A window adds its rows up in a tree whose shape depends on other partitions, so it must add exactly.
_EXACT = "DECIMAL(30, 12)"
# These give one of several equal values.
_PICKING = allowed.INTERPOLATING | {"min", "max", "quantile_disc"}


def guarded_aggregate(context: Context, node: Node) -> Node:
    guard = context.guard
    if not guard.active:
        return node
    if isinstance(node, exp.Filter):
        condition = exp.Where(this=guard.condition(node.expression.this))
        return changed(node, this=guarded_aggregate(context, node.this), expression=condition)
    function = called(node)
    names = allowed.AGGREGATES | allowed.MOMENTS if context.trusted else allowed.AGGREGATES
    if function not in names:
        raise _not_allowed(node, names)
    arguments, order, distinct = _unpack(node)
    if function in allowed.MOMENTS:
        return changed(node, expressions=[_moderate(guard, node, each, distinct) for each in arguments])
    _require_constants(node, arguments[2 if function.startswith("arg") or function.endswith("_by") else 1 :])
    values = [_first_argument(guard, node, arguments[0], "DOUBLE"), *map(guard.value, arguments[1:])]
    order = [changed(key, this=guard.value(key.this)) for key in order]
    if function in _PICKING or (distinct and function != "count"):
        values[0] = one_form(context, values[0], node if distinct or function not in ("min", "max") else None)
    if function in ("min", "max") and not is_float(type_of(values[0])) and has_lookalikes(context, values[0]):
        node, order = changed(node, this="any_value"), [exp.Ordered(this=values[0], desc=function == "max")]
    varying = [value for value in values if not isinstance(value, exp.Star) and fields_in(value)]
    if called(node) in allowed.ORDER_DEPENDENT:
        order += varying if distinct else tie_breakers(context, varying)
    elif function in allowed.SUMS and is_float(type_of(values[0])):
        order += varying
    if distinct:
        values = [exp.Distinct(expressions=values)]
    if sorted_by := ordered(order):
        values[-1] = changed(sorted_by, this=values[-1])
    return changed(node, expressions=values)


def _moderate(guard: Guard, node: Node, argument: Node, distinct: bool) -> Node:
    """A variance throws unless it is finite, so NaN and values near infinity are skipped."""
    require_number(argument, node)
    value = guard.cast(argument, "DOUBLE")
    value = case(binary(exp.LT, call("abs", value), double(1e60)), value)
    return exp.Distinct(expressions=[value]) if distinct else value


def guarded_window(context: Context, relation: Relation, node: Node) -> Node:
    guard = context.guard
    partition = list(node.args.get("partition_by") or ())
    if relation.people and not (extra := identifying(partition, relation.person)):
        raise refuse(
            "this window looks at several people's rows.",
            node,
            "One person would change the values of everyone else's rows. To compare rows with everyone's mean or\n"
            "quantile, release that first in a CTE, and join to it. To compare each person's own rows:",
            f"OVER (PARTITION BY {relation.person.shown} ...)",
        )
    like = node
    if guard.active:
        keys = [*map(guard.value, partition), *(extra if relation.people else ())]
        node = changed(node, this=_window_function(context, node.this), partition_by=keys)
        node = changed(node, order=ordered(_window_order(context, relation, node)))
    if is_whole_double(like):
        node = cast(node, "DOUBLE")
    return tagged(node, type=type_of(node), private=True, like=like)


def _window_function(context: Context, node: Node) -> Node:
    guard = context.guard
    if isinstance(node, exp.Filter):
        condition = exp.Where(this=guard.condition(node.expression.this))
        return changed(node, this=_window_function(context, node.this), expression=condition)
    function = called(node)
    arguments, order, distinct = _unpack(node) if node.expressions else ([], [], False)
    if function not in allowed.WINDOWS or order:
        raise _not_allowed(node, allowed.WINDOWS)
    for size in arguments[:1] if function == "ntile" else arguments[1:2]:
        if not (type(size) is exp.Literal and size.is_int and 0 < int(size.name) < 2**31):
            raise _not_constant(size)
    values = list(arguments)
    if arguments:
        skips_nulls = isinstance(arguments[0], exp.IgnoreNulls)
        value = _first_argument(guard, node, arguments[0].this if skips_nulls else arguments[0], _EXACT)
        value = one_form(context, value, node) if function in _PICKING else value
        values[0] = exp.IgnoreNulls(this=value) if skips_nulls else value
        values[2:] = [guard.cast(default, type_of(value)) for default in arguments[2:]]
    return changed(node, expressions=[exp.Distinct(expressions=values)] if distinct else values)


def _window_order(context: Context, relation: Relation, node: Node) -> list[Node]:
    order, frame = node.args.get("order"), node.args.get("spec")
    keys = [changed(key, this=context.guard.value(key.this)) for key in (order.expressions if order else ())]
    kind = str(frame.args.get("kind")).upper() if frame else "RANGE"
    bounds = [frame.args.get(end) for end in ("start", "end")] if frame else []
    offsets = [bound for bound in bounds if isinstance(bound, exp.Expr)]
    for offset in offsets:
        size, type_name = (None, "") if fields_in(offset) else scratch.evaluate(offset)
        if not size or "-" in size or not (type_name == "INTERVAL" or (is_number(type_name) and float(size) < 2**31)):
            raise _not_constant(offset)
    function = called(node.this.this if isinstance(node.this, exp.Filter) else node.this)
    if kind == "ROWS" or function in allowed.BY_POSITION:
        if offsets and kind != "ROWS":
            raise refuse("this frame leaves ties in any order.", node, "Use a ROWS frame with this function.")
        return [*keys, *tie_breakers(context, [field.node for field in relation.fields])]
    if offsets and kind == "RANGE" and keys:
        # DuckDB adds the offsets to each row's key, outside any TRY.
        ends = [binary(sign, keys[0].this, offset) for offset in offsets for sign in (exp.Add, exp.Sub)]
        in_range = all_of([not_null(call("try", end)) for end in ends])
        keys[0] = changed(keys[0], this=case(in_range, keys[0].this))
    return keys


def _first_argument(guard: Guard, node: Node, argument: Node, wide: str) -> Node:
    function = called(node)
    if isinstance(argument, exp.Star):
        return argument
    if function in allowed.ON_CONDITIONS:
        return guard.cast(argument, "BOOLEAN")
    if function == "string_agg":
        return guard.cast(argument, "VARCHAR") if is_whole_double(argument) else guard.value(argument)
    if function not in allowed.SUMS and function not in allowed.INTERPOLATING:
        return guard.value(argument)
    type_name = require_number(argument, node)
    if function in allowed.INTERPOLATING:
        return guard.cast(argument, "DOUBLE")
    if is_whole_double(argument) and wide == _EXACT:
        # Straight from a DOUBLE, a large whole number would gain a fraction.
        whole = guard.cast(exactly(argument, "BIGINT"), wide)
        return call("coalesce", whole, guard.cast(argument, wide))
    plain = plain_type(argument)
    is_vast = (decimal_digits(plain) or (0, 0))[0] > 28 or "HUGEINT" in plain
    if is_float(type_name) or (is_vast and wide == "DOUBLE"):
        return guard.cast(argument, wide)
    return guard.tried(summable(guard.meant(argument)))


def require_number(argument: Node, at_fault: Node) -> str:
    type_name = type_of(argument)
    if not is_number(type_name) and type_name != "BOOLEAN":
        raise refuse(
            f"a number is needed here, but this is {type_name}.",
            at_fault,
            *_as_number(argument, type_name),
        )
    return type_name


def _as_number(value: Node, type_name: str) -> tuple[str, ...]:
    if type_name == "INTERVAL":
        return "Measure it in seconds. In its place, write:", written(call("epoch", value))
    if type_name not in ("VARCHAR", "JSON"):
        return ("Compute a number from it, such as its year or its length.",)
    advice = "Clean text such as '1,200' first, as with replace. To leave out what is no number, write in its place:"
    return advice, written(try_cast(value, "DOUBLE"))


def _unpack(node: Node) -> tuple[list[Node], list[Node], bool]:
    """The arguments of an aggregate, its ORDER BY, and whether it is DISTINCT."""
    arguments, order = list(node.expressions), []
    if not arguments:
        raise refuse(f"{called(node)} needs an argument.", node, "Say what to aggregate.")
    if isinstance(arguments[-1], exp.Order):
        arguments[-1], order = arguments[-1].this, arguments[-1].expressions
    if isinstance(arguments[0], exp.Distinct):
        return [*arguments[0].expressions, *arguments[1:]], order, True
    return arguments, order, False


def _require_constants(node: Node, arguments: Sequence[Node]) -> None:
    for argument in arguments:
        if type(argument) is not exp.Literal or (
            called(node).startswith("arg") or called(node).endswith(("min", "max", "_by"))
        ):
            raise _not_constant(argument)


def _not_constant(argument: Node) -> PrivacyError:
    return refuse(
        "this argument is not allowed on private rows.",
        argument,
        "A bad value would fail the query only if some person has rows. Write a small positive literal.",
    )


def _not_allowed(node: Node, names: frozenset[str]) -> PrivacyError:
    return refuse(
        f"{called(node) or 'this'} is not allowed on private rows.",
        node,
        f"If it failed on one person's rows, the error would reveal them. Use one of: {', '.join(sorted(names))}.",
    )
