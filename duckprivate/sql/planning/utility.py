"""Take a utility apart into terms, in each of which one person's share can be clipped.

Each wrapper moves by at most the largest move of its parts, so the whole utility moves by at most
the sensitivity.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.sql.fields import PERSON, decimal_digits, field_of, is_float, is_integer, type_of
from duckprivate.sql.labels.aggregates import require_number
from duckprivate.sql.labels.filters import aggregates_in, is_aggregate
from duckprivate.sql.refusals import refuse
from duckprivate.sql.trees import Node, binary, called, cast, conjuncts, not_null, number, tagged


@dataclass(frozen=True)
class Summand:
    """A public factor times an aggregate of the rows that meet the conditions."""

    kind: Literal["rows", "people", "distinct", "sum"]
    argument: Node | None = None
    conditions: tuple[Node, ...] = ()
    factor: Node | None = None
    whole: bool = True


@dataclass(frozen=True, eq=False)
class Term:
    summands: tuple[Summand, ...]
    offset: Node | None = None


@dataclass(frozen=True, eq=False)
class Wrapped:
    function: Literal["negate", "abs", "least", "greatest", "add"]
    parts: tuple["Utility", ...]


Utility = Term | Wrapped

PEOPLE = Term((Summand("people"),))


def terms(utility: Utility, sign: int = 1) -> Iterator[tuple[Term, int]]:
    """Each term, with 1 if the utility rises with it, -1 if it falls, and 0 if it can do either."""
    if isinstance(utility, Term):
        yield utility, sign
    else:
        for part in utility.parts:
            yield from terms(part, sign * {"negate": -1, "abs": 0}.get(utility.function, 1))


def read_utility(node: Node) -> Utility:
    if term := _term(node):
        return term
    if isinstance(node, exp.Neg):
        return Wrapped("negate", (read_utility(node.this),))
    if called(node) == "abs" and len(node.expressions) == 1:
        return Wrapped("abs", (read_utility(node.expressions[0]),))
    if called(node) in ("least", "greatest"):
        return Wrapped("least" if called(node) == "least" else "greatest", tuple(map(read_utility, node.expressions)))
    if isinstance(node, exp.Add | exp.Sub) and not (aggregates_in(node.this) and aggregates_in(node.expression)):
        right = exp.Neg(this=node.expression) if isinstance(node, exp.Sub) else node.expression
        return Wrapped("add", (read_utility(node.this), read_utility(right)))
    if inner := _unwrapped(node):
        return read_utility(inner)
    raise _unenforceable(node)


def _term(node: Node) -> Term | None:
    if not aggregates_in(node):
        require_number(node, node)
        return Term((), node)
    if is_aggregate(node):
        return Term((summand(node),))
    if isinstance(node, exp.Neg):
        return _scaled(_term(node.this), exp.Mul, number(-1))
    if isinstance(node, exp.Add | exp.Sub):
        left = _term(node.this)
        right = _term(exp.Neg(this=node.expression) if isinstance(node, exp.Sub) else node.expression)
        if not (left and right):
            return None
        both = left.offset and right.offset and binary(exp.Add, left.offset, right.offset)
        return Term(left.summands + right.summands, both or left.offset or right.offset)
    if isinstance(node, exp.Mul | exp.Div) and not aggregates_in(node.expression):
        return _scaled(_term(node.this), type(node), node.expression)
    if isinstance(node, exp.Mul) and not aggregates_in(node.this):
        return _scaled(_term(node.expression), exp.Mul, node.this)
    inner = _unwrapped(node)
    return _term(inner) if inner else None


def _scaled(term: Term | None, operator: type[exp.Binary], by: Node) -> Term | None:
    if not term:
        return None
    whole = is_integer(require_number(by, by)) and operator is exp.Mul
    summands = [
        replace(
            each,
            factor=tagged(
                binary(operator, each.factor or number(1), cast(by, "DOUBLE")),
                written=binary(operator, each.factor, by) if each.factor else by,
            ),
            whole=each.whole and whole,
        )
        for each in term.summands
    ]
    return Term(tuple(summands), term.offset and binary(operator, term.offset, by))


def _unwrapped(node: Node) -> Node | None:
    """What `coalesce(x, 0)` or a widening cast holds: neither changes a score."""
    if called(node) == "coalesce" and len(node.expressions) == 2:
        value, default = node.expressions
        return value if type(default) is exp.Literal and default.is_number and not float(default.name) else None
    if isinstance(node, exp.Cast):
        before, after = type_of(node.this), type_of(node)
        scales = [0 if is_integer(each) else (decimal_digits(each) or (0, None))[1] for each in (before, after)]
        if is_float(after) or (scales[0] is not None and scales[1] is not None and scales[0] <= scales[1]):
            return node.this  # type: ignore[no-any-return]
    return None


def without_filter(node: Node) -> tuple[Node, tuple[Node, ...]]:
    return (node.this, tuple(conjuncts(node.expression))) if isinstance(node, exp.Filter) else (node, ())


def summand(node: Node) -> Summand:
    aggregate, conditions = without_filter(node)
    function = called(aggregate)
    if function not in ("count", "count_if", "countif", "sum") or len(aggregate.expressions) != 1:
        raise _unenforceable(node)
    [argument] = aggregate.expressions
    if isinstance(argument, exp.Order) or aggregates_in(argument) or argument.find(exp.Window):
        raise _unenforceable(node)
    if isinstance(argument, exp.Distinct):
        return _distinct(node, function, argument, conditions)
    if function == "sum":
        type_name = require_number(argument, node)
        return Summand("sum", argument, conditions, whole=is_integer(type_name) or type_name == "BOOLEAN")
    if function != "count":
        return Summand("rows", conditions=(*conditions, argument))
    return Summand(
        "rows", conditions=conditions if isinstance(argument, exp.Star) else (*conditions, not_null(argument))
    )


def _distinct(node: Node, function: str, distinct: Node, conditions: tuple[Node, ...]) -> Summand:
    value = distinct.expressions[0]
    if (
        isinstance(value, exp.Case)
        and not value.this
        and len(value.args["ifs"]) == 1
        and value.args.get("default") in (None, exp.Null())
    ):
        value, conditions = value.args["ifs"][0].args["true"], (*conditions, value.args["ifs"][0].this)
    field = field_of(value)
    if function != "count" or len(distinct.expressions) != 1 or not (field and field.identifies):
        raise refuse(
            "DISTINCT is over something other than the person.",
            node,
            "A value that several people share is no one person's share. If each belongs to one person, count\n"
            "them in a subquery that is grouped by the person too, and take the sum of those counts.",
        )
    if PERSON in field.identifies:
        return Summand("people", conditions=(*conditions, not_null(value)))
    return Summand("distinct", value, conditions)


def _unenforceable(node: Node) -> PrivacyError:
    return refuse(
        "the sensitivity of this utility cannot be enforced.",
        node,
        "One person could move it by more than the sensitivity. A utility adds up count, count_if and sum,\n"
        "each times a public factor, and may wrap that in -, abs, least or greatest. For example:",
        "price * count(*) - 10",
        "-abs(count(*) FILTER (WHERE a) - count(*) FILTER (WHERE b))",
        "avg(x), eps, lower := 0, upper := 1, min_people := 100     -- for a rate; a mean needs its own range",
    )
