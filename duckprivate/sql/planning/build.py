"""Plan one SELECT that holds private functions."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from duckprivate.errors import InternalError, PrivacyError
from duckprivate.sql.guard import Guard
from duckprivate.sql.labels.clauses import group_keys, rows_of
from duckprivate.sql.labels.context import Context
from duckprivate.sql.labels.nested import bind, with_subqueries
from duckprivate.sql.labels.relation import Relation
from duckprivate.sql.labels.select import label, with_named_windows
from duckprivate.sql.planning.block import Block, Data
from duckprivate.sql.planning.calls import Call, read_call
from duckprivate.sql.planning.cells import stage_groups
from duckprivate.sql.planning.plan import Draw, Plan, Selection
from duckprivate.sql.planning.rest import Rest, private_calls
from duckprivate.sql.planning.selection import (
    is_aggregated,
    is_determined,
    plan_selection,
    plan_total,
    plan_winner_score,
)
from duckprivate.sql.planning.values import plan_values
from duckprivate.sql.public import check_syntax, require_declared
from duckprivate.sql.refusals import refuse
from duckprivate.sql.resolve import Resolver, is_public, scans
from duckprivate.sql.trees import Node, select, tag, unique


def read_calls(query: Node) -> list[Call]:
    calls = [read_call(use) for use in private_calls(query)]
    if len({each.trusted for each in calls if each.function != "private_winner_score"}) > 1:
        raise refuse(
            "trusted and enforced calls stand in one SELECT.",
            calls[-1].use,
            "Give each its own SELECT, and join the results.",
        )
    return calls


def plan_release(query: Node, resolver: Resolver) -> Plan:
    query = with_named_windows(query)
    calls = read_calls(query)
    context = _context(query, resolver, trusted=any(each.trusted for each in calls))
    relation, scope = rows_of(context, query, None)
    columns = scope.expand_stars(query.expressions)
    bound_keys = group_keys(context, query, columns, scope)
    bound = [bind(context, value, scope) for each in calls for value in each.data.values()]
    relation, values = with_subqueries(context, relation, [*bound_keys, *bound])
    relation = replace(relation, sources=tuple(context.sources))
    if relation.private and not context.trusted and len(relation.people) != 1:
        raise InternalError("the rows of this release have no one person. This is a bug in duckprivate.")
    keys, remaining = unique(values[: len(bound_keys)]), iter(values[len(bound_keys) :])
    data = [{argument: next(remaining) for argument in each.data} for each in calls]
    # A key that holds a subquery is now a field, and the SELECT list must find it under its own text.
    computed = {tag(key, "key_as_written"): value for key, value in zip(bound_keys, values) if key != value}
    rest = Rest(query, scope, [each.use for each in calls], keys, computed)
    chooses_keys = any(_chooses_keys(each, relation, keys) for each in data)
    groups = stage_groups(context, relation, [key for key in keys if not chooses_keys or rest.shows(key)])
    after = rest.over_released(groups)
    return Plan(groups, _draws(Block(context, relation, scope, tuple(keys), groups), calls, data), after)


def labelled(item: Node, resolver: Resolver) -> Relation | None:
    """The guarded rows of one private source, as a release would read them. None if a release would be refused."""
    query = select([exp.Star()], item)
    with suppress(PrivacyError):
        check_syntax(query)
        context = _context(query, resolver, trusted=False)
        relation = label(context, query, None)
        if relation.people and relation.keys is None:
            relation, values = context.extend(relation, [each.value for each in relation.outputs])
            outputs = tuple(replace(each, value=value) for each, value in zip(relation.outputs, values))
            resolver.database.check(relation.query([relation.person.node]), item)
            return replace(relation, outputs=outputs, sources=tuple(context.sources))
    return None


def _context(query: Node, resolver: Resolver, trusted: bool) -> Context:
    if not trusted:
        require_declared(scans(query))
    collated = resolver.database.catalog.has_collations or query.find(exp.Collate) is not None
    return Context(resolver, Guard(active=not is_public(query)), trusted, label, collated)


def _chooses_keys(data: Data, relation: Relation, keys: Sequence[Node]) -> bool:
    """Whether the call takes its candidates from GROUP BY, whose other keys are then the groups."""
    if "utility" not in data or not is_aggregated(data, relation):
        return False
    return "candidate" not in data or is_determined(data["candidate"], keys)


def _draws(whole: Block, calls: Sequence[Call], data: Sequence[Data]) -> tuple[Draw, ...]:
    draws: dict[int, Draw] = {}
    for index, (source, values) in enumerate(zip(calls, data)):
        block = whole.filtered(values)
        if source.selects:
            draws[index] = plan_selection(block, source, values)
        elif source.function in ("private_count", "private_sum"):
            draws[index] = plan_total(block, source, values)
        elif source.function != "private_winner_score":
            draws[index] = plan_values(block, source, values["x"])
    selections = [draw for draw in draws.values() if isinstance(draw, Selection)]
    return tuple(draws.get(index) or plan_winner_score(source, selections) for index, source in enumerate(calls))
