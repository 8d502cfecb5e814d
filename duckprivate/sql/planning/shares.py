"""Turn rows into whole steps, and fix the range that a person's share is clipped to.

Each row becomes an integer before anything is added, so no sum depends on the order of rows.
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

from sqlglot import exp

from duckprivate.sql.fields import is_integer, type_of
from duckprivate.sql.guard import Guard
from duckprivate.sql.labels.aggregates import require_number
from duckprivate.sql.labels.context import Context
from duckprivate.sql.labels.filters import aggregates_in, refuse_picking_unmatched
from duckprivate.sql.planning.calls import Call, is_mean
from duckprivate.sql.planning.cells import Matched
from duckprivate.sql.planning.plan import BestMean, Clipped, ClippedTerm, Contribution, Means
from duckprivate.sql.planning.utility import Summand, Term, Utility, terms, without_filter
from duckprivate.sql.refusals import refuse
from duckprivate.sql.trees import (
    Node,
    all_of,
    binary,
    call,
    case,
    cast,
    changed,
    column,
    double,
    not_null,
    number,
    select,
    try_cast,
)

STEPS = 2**40  # at least this many to the sensitivity, unless everything is whole
_LARGEST = 2**63 - 1
_SMALL = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "BOOLEAN")


def public_values(utility: Utility) -> dict[str, Node]:
    """The factors and offsets, by the names of their columns among the cells."""
    values: dict[str, Node] = {}
    for index, (term, _) in enumerate(terms(utility)):
        if term.offset:
            whole = is_integer(type_of(term.offset))
            values[f"offset {index}"] = cast(term.offset, "HUGEINT" if whole else "DOUBLE")
        for position, summand in enumerate(term.summands):
            if summand.factor:
                values[f"factor {index} {position}"] = summand.factor
    return values


def clipped(
    context: Context, source: Call, utility: Utility, sensitivity: Fraction, rows: Matched, monotonic: bool
) -> Clipped:
    per_unit = _steps_per_unit(source, utility, sensitivity)
    bound = math.floor(sensitivity * per_unit)
    result: dict[Term, ClippedTerm] = {}
    directions: set[int] = set()
    for index, (term, direction) in enumerate(terms(utility)):
        factors = [column(f"factor {index} {n}") if each.factor else None for n, each in enumerate(term.summands)]
        sign = _sign(context, rows, factors) if monotonic and factors else 0
        directions |= {sign * direction} if factors else set()
        offset = f"offset {index}" if term.offset else None
        if offset and term.offset:
            _require_finite(context, rows, column(offset), term.offset)
        contributions = [_contribution(context, rows, *pair, per_unit) for pair in zip(term.summands, factors)]
        result[term] = ClippedTerm(tuple(contributions), 0 if sign > 0 else -bound, 0 if sign < 0 else bound, offset)
    if monotonic and directions not in ({1}, {-1}):
        raise refuse(
            "this utility is not monotonic.",
            source.use,
            "With abs, or with terms or factors of both signs, one person can raise one score and lower\n"
            "another. Leave out monotonic := true.",
        )
    return Clipped(utility, result, per_unit, sensitivity * per_unit)


def _steps_per_unit(source: Call, utility: Utility, sensitivity: Fraction) -> Fraction:
    """A power of two, so that scaling a DOUBLE is exact."""
    every = [term for term, _ in terms(utility)]
    whole = all(each.whole for term in every for each in term.summands)
    whole &= all(is_integer(type_of(term.offset)) for term in every if term.offset)
    if whole and sensitivity.denominator == 1 and sensitivity <= 2**53:
        return Fraction(1)
    if sensitivity < Fraction(1, 10**250):
        raise refuse("the sensitivity is too small.", source.use, "Multiply it and the utility by one number.")
    steps = Fraction(2) ** (sensitivity.denominator.bit_length() - sensitivity.numerator.bit_length() + 1) * STEPS
    # A whole value stays exact in any column, for as long as a DOUBLE holds it.
    return max(steps, Fraction(1)) if sensitivity <= 2**53 else steps


def _contribution(
    context: Context, rows: Matched, summand: Summand, factor: Node | None, per_unit: Fraction
) -> Contribution:
    guard, argument, constant = context.guard, summand.argument, None
    scale = binary(exp.Mul, factor, double(float(per_unit))) if factor else double(float(per_unit))
    if summand.kind == "sum" and argument:
        is_exact = summand.whole and per_unit == 1 and not factor
        steps = (
            _as_bigint(guard, argument) if is_exact else in_steps(binary(exp.Mul, _as_double(guard, argument), scale))
        )
    elif factor:
        steps = in_steps(scale)
    else:
        constant = min(round(per_unit), _LARGEST)
        steps = cast(number(constant), "BIGINT")
    key = guard.value(argument) if summand.kind == "distinct" and argument else None
    return Contribution(summand.kind, steps, tuple(counted(context, rows, summand.conditions)), key, constant)


def _as_bigint(guard: Guard, value: Node) -> Node:
    """A whole number, which stops at the ends of a BIGINT. So its last step need not be done in 128 bits."""
    if type_of(guard.value(value)) in _SMALL:
        return guard.cast(value, "BIGINT")
    exact = guard.cast(value, "BIGINT")
    if type(value) in (exp.Add, exp.Sub, exp.Mul):
        left, right = map(guard.meant, (value.this, value.expression))
        if type_of(left) in _SMALL and type_of(right) in _SMALL:
            exact = guard.tried(changed(value, this=cast(left, "BIGINT"), expression=cast(right, "BIGINT")))
    return in_steps(_as_double(guard, value), exact)


def _as_double(guard: Guard, value: Node) -> Node:
    """A product that needs a wider type is several times quicker in DOUBLEs, and differs by far less than a step."""
    if type(value) is exp.Mul and type_of(guard.value(value)) != type_of(value):
        return binary(exp.Mul, guard.cast(value.this, "DOUBLE"), guard.cast(value.expression, "DOUBLE"))
    return guard.cast(value, "DOUBLE")


def counted(context: Context, rows: Matched, conditions: Sequence[Node]) -> list[Node]:
    for condition in conditions:
        refuse_picking_unmatched(rows.relation, condition)
    known = {not_null(person.field.node) for person in rows.relation.people}
    return [context.guard.condition(each) for each in conditions if each not in known]


def in_steps(value: Node, exact: Node | None = None) -> Node:
    """A DOUBLE as the nearest BIGINT. NaN becomes NULL, and what is too large stops at the end.

    `exact` is the same value as a BIGINT, or NULL if it is too large.
    """
    beyond = exp.Case(
        ifs=[
            exp.If(this=call("isnan", value), true=exp.Null()),
            exp.If(this=binary(exp.GT, value, number(0)), true=number(_LARGEST)),
            exp.If(this=binary(exp.LT, value, number(0)), true=number(-_LARGEST)),
        ]
    )
    return call("coalesce", *filter(None, [exact]), try_cast(value, "BIGINT"), beyond)


def _sign(context: Context, rows: Matched, factors: Sequence[Node | None]) -> int:
    """1 or -1 if no candidate has a factor of the other sign, and otherwise 0."""
    values = [factor or number(1) for factor in factors]
    ends = [call("bool_or", binary(kind, each, number(0))) for kind in (exp.GT, exp.LT) for each in values]
    [found] = context.database.public_rows(select(ends, rows.cells.table))
    positive, negative = any(found[: len(values)]), any(found[len(values) :])
    return 0 if positive and negative else -1 if negative else 1


def _require_finite(context: Context, rows: Matched, offset: Node, at_fault: Node) -> None:
    unusable = exp.Not(this=call("coalesce", call("isfinite", cast(offset, "DOUBLE")), exp.false()))
    if context.database.public_rows(select([number(1)], rows.cells.table, where=[unusable], limit=1)):
        raise refuse(
            "this public value is NULL, NaN or infinite for some candidate.",
            at_fault,
            "Its score would be undefined. Filter those candidates out in WHERE, or use coalesce.",
        )


def best_mean(context: Context, source: Call, utility: Node, rows: Matched) -> BestMean:
    aggregate, conditions = without_filter(utility.this if isinstance(utility, exp.Cast) else utility)
    arguments: Mapping[int, Node] = dict(enumerate(aggregate.expressions))
    if (
        not is_mean(aggregate)
        or len(arguments) != 1
        or isinstance(arguments[0], exp.Distinct | exp.Order)
        or aggregates_in(arguments[0])
    ):
        raise source.arguments.wrong("with lower and upper, the utility must be one avg(x).", utility)
    require_number(arguments[0], utility)
    lower, upper = source.arguments.number("lower"), source.arguments.number("upper")
    if not Fraction(1, 10**250) < upper - lower < 10**250:
        raise source.arguments.wrong("lower must be below upper.", source.use)
    above = binary(exp.Sub, _as_double(context.guard, arguments[0]), double(float(lower)))
    position = in_steps(binary(exp.Mul, above, double(float(STEPS / (upper - lower)))))
    if guarded := counted(context, rows, conditions):
        position = case(all_of(guarded), position)
    return BestMean(Means(position, STEPS), lower, upper, source.arguments.whole("min_people"))
