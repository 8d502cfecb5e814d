"""GROUP BY and DISTINCT. With the person among the keys the rows stay per-person; without, they are scores."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace as altered

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.sql.fields import Field, field_of, fields_in, ids, type_of
from duckprivate.sql.labels.aggregates import guarded_aggregate
from duckprivate.sql.labels.context import Context
from duckprivate.sql.labels.lookalikes import representative
from duckprivate.sql.labels.people import identifying
from duckprivate.sql.labels.relation import Relation
from duckprivate.sql.refusals import refuse
from duckprivate.sql.trees import Node, called, named, rebuild, replace, tagged, unique

_ONE_OF_THE_VALUES = frozenset("min max first last any_value arbitrary mode arg_min arg_max min_by max_by".split())


def stays_per_person(relation: Relation, keys: Sequence[Node]) -> bool:
    return not relation.people or bool(identifying(keys, relation.person))


def grouped(
    context: Context, relation: Relation, keys: Sequence[Node], aggregates: Sequence[Node]
) -> tuple[Relation, Callable[[Node], Node]]:
    """The grouped rows, and a function that rewrites an expression to read them."""
    keys, aggregates = unique(keys), unique(aggregates)
    before = ids(relation.fields)
    relation, key_nodes = context.extend(relation, keys)
    kept = fields_in(*key_nodes, *(identifying(keys, relation.person) if relation.people else ()))
    running = [guarded_aggregate(context, each) for each in aggregates]
    results = [_result(context, *pair) for pair in zip(aggregates, running)]
    shown = [representative(context, field.node) for field in kept]
    items = [named(each, field.id) for each, field in zip([*shown, *running], [*kept, *results])]
    query = relation.query(items, [field.node for field in kept])
    only_person = bool(relation.people) and ids(kept) == {relation.person.field.id}
    relation = altered(relation.over(query, [*kept, *results]), one_row_each=relation.one_row_each or only_person)
    values = dict(zip([*keys, *aggregates], [*key_nodes, *(field.node for field in results)]))

    def over_groups(expression: Node) -> Node:
        rewritten = substituted(expression, values)
        for field in fields_in(rewritten):
            if field.id in before and field.id not in ids(kept):
                raise not_grouped(expression)
        return rewritten

    return relation, over_groups


def _result(context: Context, aggregate: Node, running: Node) -> Field:
    """An aggregate that gives one of a column's values has that column's domain."""
    function = aggregate.this if isinstance(aggregate, exp.Filter) else aggregate
    first = function.expressions[0] if called(function) in _ONE_OF_THE_VALUES and function.expressions else None
    origin = first and field_of(first.this if isinstance(first, exp.Order) else first)
    if not origin:
        return context.field_for("aggregate", aggregate, type_of(running))
    facts = {each: getattr(origin, each) for each in ("source", "column", "known", "declared", "was_enum")}
    return context.field_for("aggregate", origin.node, origin.type, soft=bool(origin.known), **facts)


def substituted(expression: Node, values: Mapping[Node, Node]) -> Node:
    def rule(node: Node) -> Node | None:
        if isinstance(node, exp.Window):
            # The window's own function is no aggregate, even where one with the same text is.
            return rebuild(node, lambda part: inside(part) if part is node.this else replace(part, rule))
        return tagged(values[node], written=node) if node in values else None

    def inside(function: Node) -> Node:
        is_filter = isinstance(function, exp.Filter)
        return rebuild(
            function,
            lambda part: inside(part) if is_filter and part is function.this else replace(part, rule),
        )

    return replace(expression, rule)


def not_grouped(expression: Node) -> PrivacyError:
    return refuse(
        "this is neither grouped by nor inside an aggregate.",
        expression,
        "Add it to GROUP BY, or aggregate it.",
    )
