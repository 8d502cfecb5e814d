"""Row-wise filters: they keep the label, and narrow the domain where they mention nothing else."""

from collections.abc import Sequence
from dataclasses import replace as altered

from sqlglot import exp

from duckprivate.sql import scratch
from duckprivate.sql.arithmetic import adapted
from duckprivate.sql.domain import Domain
from duckprivate.sql.fields import field_of, fields_in, ids
from duckprivate.sql.keys import public_predicate
from duckprivate.sql.labels.context import Context
from duckprivate.sql.labels.people import links, match
from duckprivate.sql.labels.relation import Relation
from duckprivate.sql.letters import over_tidy_values
from duckprivate.sql.refusals import refuse
from duckprivate.sql.trees import Node, call, called, cast, holds, replace, select, unique


def is_aggregate(node: Node) -> bool:
    return isinstance(node, exp.Filter | exp.WithinGroup) or called(node) in scratch.aggregate_names()


def aggregates_in(node: Node) -> list[Node]:
    """The outermost aggregates. The function of a window is not one, though its arguments can hold some."""
    if isinstance(node, exp.Query):
        return []
    if isinstance(node, exp.Window):
        function = node.this.this if isinstance(node.this, exp.Filter | exp.IgnoreNulls) else node.this
        parts = [
            *function.iter_expressions(),
            *(each for each in node.iter_expressions() if each is not node.this),
        ]
    elif is_aggregate(node):
        return [node]
    else:
        parts = list(node.iter_expressions())
    return [found for part in parts for found in aggregates_in(part)]


def restrict(context: Context, relation: Relation, conditions: Sequence[Node]) -> Relation:
    if not conditions:
        return relation
    for condition in conditions:
        refuse_filter_on_scores(condition)
        refuse_picking_unmatched(relation, condition)
    people, proofs = match(relation.people, links(conditions), conditions[0])
    relation = altered(
        relation,
        people=people,
        filters=(*relation.filters, *running(context, conditions, proofs)),
        domain=relation.domain.where(on_domain(context, conditions, relation.domain), conditions),
    )
    return matched_keys(relation, conditions)


def running(context: Context, conditions: Sequence[Node], proofs: Sequence[Node]) -> list[Node]:
    return unique([*map(context.guard.condition, conditions), *proofs])


def on_domain(context: Context, conditions: Sequence[Node], domain: Domain) -> list[Node]:
    public = (public_predicate(condition, domain) for condition in conditions)
    return [context.guard.condition(over_tidy_values(each)) for each in public if each]


def matched_keys(relation: Relation, conditions: Sequence[Node]) -> Relation:
    """A key of some scores that must equal a column of the public rows joined to them is that column."""
    for condition in (each for each in conditions if isinstance(each, exp.EQ | exp.NullSafeEQ)):
        for key, other in ((condition.this, condition.expression), (condition.expression, condition.this)):
            keys = relation.keys or ()
            rest = tuple(each for each in keys if each != key)
            is_joined = fields_in(other) and ids(fields_in(other)) <= relation.scored
            if key in keys and is_joined and not ids(fields_in(key)) & relation.scored:
                outputs = [altered(each, value=other) if each.value == key else each for each in relation.outputs]
                relation = altered(relation, keys=rest, outputs=tuple(outputs))
    return relation


def refuse_filter_on_scores(condition: Node) -> None:
    if aggregates_in(condition):
        raise refuse(
            "a filter on an aggregate of private data would remove candidates.",
            condition,
            "Whether a candidate is there at all would then reveal one person. For the highest count or sum, leave\n"
            "the filter out: a weak candidate rarely wins. For the best mean of enough people, give min_people.\n"
            "To filter a result, compare a released value, such as PRIVATE_COUNT(eps) for the number of people.",
        )


def refuse_picking_unmatched(relation: Relation, condition: Node) -> None:
    if not ids(fields_in(condition)) & relation.optional or not holds(condition, _can_hide_null):
        return

    def as_null(node: Node) -> Node | None:
        field = field_of(node)
        return cast(exp.Null(), field.type) if field and field.id in relation.optional else None

    unmatched = replace(adapted(condition), as_null)
    if fields_in(unmatched) or scratch.first_row(select([call("try", cast(unmatched, "BOOLEAN"))]), condition)[0]:
        raise refuse(
            "this condition picks out public rows that no private row matched.",
            condition,
            "One person can make such a row vanish, and it belongs to nobody, so it would count 0.\n"
            "If it is meant for the private rows alone, move it into ON. Which public rows nobody has cannot be\n"
            "released, but PRIVATE_ARGMIN finds the candidate with the fewest people.",
        )


def _can_hide_null(node: Node) -> bool:
    hiding = exp.Is | exp.NullSafeEQ | exp.NullSafeNEQ | exp.Case
    return isinstance(node, hiding) or called(node) in ("coalesce", "concat", "least", "greatest")
