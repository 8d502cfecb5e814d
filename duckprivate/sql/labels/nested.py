"""Expressions that are not row-wise. TRY cannot hold them, so each is computed into a field first."""

from collections.abc import Callable, Sequence
from dataclasses import replace as altered

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.sql import scratch
from duckprivate.sql.fields import fields_in, type_of
from duckprivate.sql.labels.aggregates import guarded_window
from duckprivate.sql.labels.context import Context
from duckprivate.sql.labels.filters import restrict
from duckprivate.sql.labels.joins import joined
from duckprivate.sql.labels.lookalikes import spelled_out, with_conditions, without_operand
from duckprivate.sql.labels.people import refuse_numbered, require_one
from duckprivate.sql.labels.relation import Relation
from duckprivate.sql.labels.scope import Scope
from duckprivate.sql.refusals import refuse
from duckprivate.sql.resolve import is_public
from duckprivate.sql.trees import (
    Node,
    binary,
    call,
    called,
    case,
    cast,
    changed,
    column,
    fold,
    holds,
    named,
    number,
    outermost,
    replace,
    select,
    subquery,
    tag,
    tagged,
    unique,
)


def bind(context: Context, expression: Node, scope: Scope) -> Node:
    """The expression over fields. A subquery is labelled, and waits for `with_subqueries`."""

    def rule(node: Node) -> Node | None:
        if tag(node, "bound"):
            return node
        if isinstance(node, exp.Column) and not isinstance(node.this, exp.Star):
            return _column(context, node, scope)
        if isinstance(node, exp.Any | exp.All):
            raise refuse("ANY and ALL are not allowed in a release.", node, "Write IN, EXISTS, min or max.")
        if isinstance(node, exp.Exists | exp.Query) or (isinstance(node, exp.In) and node.args.get("query")):
            return tagged(_subquery(context, node, scope), written=node)
        return None

    bound = replace(expression, rule)
    refuse_numbered(bound)
    return replace(bound, context.computed.get) if context.computed else bound


def _column(context: Context, reference: Node, scope: Scope) -> Node:
    if value := scope.own(reference):
        return value
    alias = "" if reference.args.get("table") else fold(reference.name)
    if alias in scope.aliases:
        value = bind(context, scope.aliases[alias], scope.without_alias(alias))
        context.resolver.spend(sum(1 for _ in value.walk()))
        return tagged(value, written=reference)
    if value := scope.outside(reference):
        return value
    raise scope.unknown(reference)


def is_waiting(node: Node) -> bool:
    return bool(tag(node, "own_fields") is not None or tag(node, "scores"))


def stands_alone(context: Context, query: Node) -> bool:
    """Whether a query is public, and uses no column of a query around it."""
    if not is_public(query):
        return False
    try:
        context.database.describe(query)
    except PrivacyError:
        return False
    return True


def _subquery(context: Context, node: Node, scope: Scope) -> Node:
    query = node.args["query"] if isinstance(node, exp.In) else node.this if isinstance(node, exp.Exists) else node
    if query is node and stands_alone(context, query):
        value = column("value")
        described = select([cast(value, "VARCHAR"), call("typeof", value)], select([named(_bracketed(query), "value")]))
        return scratch.typed(*context.database.public_rows(described, node)[0])
    operand = bind(context, node.this, scope) if isinstance(node, exp.In) else None
    start = context.made + 1
    rows = context.label(context, query, scope)
    values = [output.value for output in rows.outputs]
    if query is node and rows.keys == () and len(values) == 1:
        return tagged(exp.Null(), scores=altered(rows, outputs=()), value=values[0])
    operands = [] if operand is None else operand.expressions if isinstance(operand, exp.Tuple) else [operand]
    if not isinstance(node, exp.Exists) and len(values) != max(len(operands), 1):
        raise refuse("the subquery has the wrong number of columns.", node, f"It needs {max(len(operands), 1)}.")
    if operands and rows.people and rows.keys is None:
        rows, operands = (
            restrict(context, rows, [binary(exp.EQ, *pair) for pair in zip(operands, values)]),
            [],
        )
    if rows.people:
        raise _unmatched(node, rows)
    if operands:
        result = _membership(context, rows, operands, values)
    elif query is node:
        # More than one row would be an error that only some people cause.
        value = context.guard.value(values[0])
        alone = case(binary(exp.EQ, call("count", number(1)), number(1)), call("first", column("value")))
        result = tagged(
            subquery(select([alone], rows.query([named(value, "value")]))), type=type_of(value), like=values[0]
        )
    else:
        result = tagged(exp.Exists(this=rows.query([number(1)])), type="BOOLEAN")
    return tagged(result, own_fields=range(start, context.made + 1), private=rows.private)


def _bracketed(query: Node) -> Node:
    return query if isinstance(query, exp.Subquery) else subquery(query)


def _membership(context: Context, rows: Relation, operands: Sequence[Node], values: Sequence[Node]) -> Node:
    left, right = map(list, zip(*(context.guard.sides(*pair) for pair in zip(operands, values))))
    operand = left[0] if len(left) == 1 else exp.Tuple(expressions=left)
    return tagged(exp.In(this=operand, query=subquery(rows.query(right))), type="BOOLEAN")


def _unmatched(node: Node, rows: Relation) -> PrivacyError:
    if rows.keys is not None:
        return refuse(
            "an aggregate over several people stands inside a row's expression.",
            node,
            "One person would change every other person's rows. Use a constant, or release the value first,\n"
            "in a CTE with PRIVATE_AVG or PRIVATE_MEDIAN.",
        )
    return refuse(
        "this looks at private rows that are not matched on the person.",
        node,
        "One person would decide which other rows or candidates are kept. Use a plain JOIN, which keeps\n"
        f"every candidate, or match the subquery's {rows.people[0].shown} with the outer row's person.",
    )


def with_subqueries(context: Context, relation: Relation, expressions: Sequence[Node]) -> tuple[Relation, list[Node]]:
    def score(node: Node) -> Node | None:
        nonlocal relation
        if not (scores := tag(node, "scores")):
            return None
        if relation.private:
            raise _unmatched(node, scores)
        relation = joined(context, relation, scores, [], "", node)
        value: Node = tag(node, "value")
        return tagged(value, written=node)

    expressions = [replace(each, score) if holds(each, is_waiting) else each for each in expressions]
    nested = [node for each in expressions for node in outermost(each, is_waiting)]
    relation, exact = spelled_out(context, relation, fields_in(*map(without_operand, nested)))
    return _computed(
        context, relation, expressions, is_waiting, lambda _, node: with_conditions(node, exact) if exact else node
    )


def with_windows(context: Context, relation: Relation, expressions: Sequence[Node]) -> tuple[Relation, list[Node]]:
    def is_window(node: Node) -> bool:
        return isinstance(node, exp.Window)

    return _computed(
        context,
        relation,
        expressions,
        is_window,
        lambda rows, node: guarded_window(context, rows, node),
    )


def with_unnests(context: Context, relation: Relation, expressions: Sequence[Node]) -> tuple[Relation, list[Node]]:
    def guarded(_: Relation, node: Node) -> Node:
        if len(node.expressions) != 1 or not type_of(node.expressions[0]).endswith("]"):
            raise refuse("unnest takes one list here.", node, "Unnest one list at a time, and name a struct's members.")
        items = context.guard.value(node.expressions[0])
        listed, type_name = changed(node, expressions=[items]), type_of(items)
        return tagged(
            listed, type=type_name[: type_name.rindex("[")], like=node, private=not relation.domain.is_public(node)
        )

    result, values = _computed(context, relation, expressions, lambda node: called(node) == "unnest", guarded)
    return (relation if result is relation else altered(result, one_row_each=False)), values


def _computed(
    context: Context,
    relation: Relation,
    expressions: Sequence[Node],
    test: Callable[[Node], bool],
    guarded: Callable[[Relation, Node], Node],
) -> tuple[Relation, list[Node]]:
    found = unique(node for each in expressions for node in outermost(each, test))
    if not found:
        return relation, list(expressions)
    require_one(relation, found[0])
    relation, fields = context.extend(relation, [guarded(relation, node) for node in found])
    values = {node: tagged(field, written=node) for node, field in zip(found, fields)}
    return relation, [replace(each, values.get) for each in expressions]


def filtered(context: Context, relation: Relation, conditions: Sequence[Node]) -> Relation:
    """WHERE or HAVING. Plain conditions come first, since they may be what matches the people."""
    relation = restrict(context, relation, [each for each in conditions if not holds(each, is_waiting)])
    relation, nested = with_subqueries(context, relation, [each for each in conditions if holds(each, is_waiting)])
    return restrict(context, relation, nested)
