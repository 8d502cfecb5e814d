"""Joins. Per-person rows stay so when joined with public rows, or with the same person's."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from duckprivate.sql.allowed import COMPARISONS
from duckprivate.sql.fields import Field, fields_in, ids, type_of
from duckprivate.sql.labels.context import Context
from duckprivate.sql.labels.filters import (
    matched_keys,
    on_domain,
    refuse_filter_on_scores,
    refuse_picking_unmatched,
    running,
)
from duckprivate.sql.labels.lookalikes import spelled_out, tie_breakers
from duckprivate.sql.labels.people import links, match, merged, owner, require_one, unmatched
from duckprivate.sql.labels.relation import Person, Relation
from duckprivate.sql.refusals import refuse
from duckprivate.sql.trees import Node, binary, call, changed, join, number, select, tagged, window


def joined(
    context: Context,
    left: Relation,
    right: Relation,
    on: Sequence[Node],
    side: str,
    at_fault: Node,
    asof: bool = False,
) -> Relation:
    """`side` is '', 'LEFT', 'RIGHT' or 'FULL'. The outputs are those of `left`, then those of `right`."""
    if side == "RIGHT":
        swapped = joined(context, right, left, on, "LEFT", at_fault)
        split = len(right.outputs)
        return replace(swapped, outputs=swapped.outputs[split:] + swapped.outputs[:split])
    for condition in on:
        refuse_filter_on_scores(condition)
        refuse_picking_unmatched(left, condition)
    if left.keys is not None or right.keys is not None:
        return _with_scores(context, left, right, on, side, at_fault)
    if asof and right.people and not (left.people and links(on)):
        raise refuse(
            "an ASOF join takes the nearest of many people's rows.",
            at_fault,
            "One person's row would then push out another's. Match on the person too.",
        )
    if side:
        right = _as_fields(context, right)
        left = _as_fields(context, left) if side == "FULL" else left
    result = _rows(context, left, right, on, side, at_fault, asof)
    public = on_domain(context, on, result.domain)
    if not side:
        return replace(result, domain=result.domain.where(public, on))
    public = _firm(public)
    exact = len(public) == len(on) and not (asof or right.private or (side == "FULL" and left.private))
    return replace(result, domain=left.domain.outer(right.domain, public, full=side == "FULL", exact=exact))


def _firm(predicates: Sequence[Node]) -> list[Node]:
    """Those that say nothing of a private column's declared or known values."""
    return [each for each in predicates if not any(field.soft for field in fields_in(each))]


def _rows(
    context: Context,
    left: Relation,
    right: Relation,
    on: Sequence[Node],
    side: str,
    at_fault: Node,
    asof: bool = False,
) -> Relation:
    """A public row that matches no private row belongs to nobody and counts 0, so it is not kept."""
    keeps_left = bool(side) and bool(left.people or not right.people)
    keeps_right = side == "FULL" and bool(right.people or not left.people)
    if keeps_right and not keeps_left:
        swapped = _rows(context, right, left, on, "LEFT", at_fault)
        return replace(swapped, outputs=left.outputs + right.outputs, optional=swapped.optional | ids(right.fields))
    if keeps_left or (asof and right.people):
        people, proofs = _outer_people(left, right, on, keeps_right, at_fault)
    else:
        people, proofs = match(left.people + right.people, links(on), at_fault)
    left, exact = spelled_out(context, left, _read_laterally(right, left))
    if exact:
        right = replace(right, filters=(*right.filters, *exact)).enclosed()
    if keeps_right or asof:
        left, right = left.enclosed(), right.enclosed()
    right = right.enclosed() if right.joins else right
    conditions = [*running(context, on, proofs), *right.filters]
    if asof and context.guard.active:
        right = _without_ties(context, right, conditions, proofs, at_fault)
    step = join(right.first, conditions, "FULL" if keeps_right else "LEFT" if keeps_left else None)
    result = replace(
        left,
        joins=(*left.joins, changed(step, method="ASOF") if asof else step),
        fields=left.fields + right.fields,
        outputs=left.outputs + right.outputs,
        domain=left.domain.times(right.domain),
        private=left.private or right.private,
        people=people,
        one_row_each=_stays_single(context, left, right, on)
        or (_stays_single(context, right, left, on) and not _read_laterally(right, left)),
        optional=left.optional | right.optional | (ids(right.fields) if side and not keeps_left else frozenset()),
    )
    return _either_person(context, result, left, right) if keeps_right and left.people else result


def _outer_people(
    left: Relation, right: Relation, on: Sequence[Node], full: bool, at_fault: Node
) -> tuple[tuple[Person, ...], list[Node]]:
    """ON does not filter the preserved side, so it can only tie the right side to it."""
    if not right.people:
        return left.people, []
    require_one(right, at_fault)
    if full:
        require_one(left, at_fault)
    for link in links(on):
        for ours, theirs in ((link.left, link.right), (link.right, link.left)):
            if (person := owner(left.people, ours)) and owner(right.people, theirs):
                both = merged(person, right.person, at_fault, is_filtered=not full)
                return tuple(both if each is person else each for each in left.people), [link.proof]
    raise unmatched(left.people + right.people, at_fault)


def _either_person(context: Context, result: Relation, left: Relation, right: Relation) -> Relation:
    either = call("coalesce", left.person.field.node, right.person.field.node)
    result, [node] = context.extend(result, [tagged(either, type=left.person.field.type, private=True)])
    [field] = fields_in(node)
    return replace(result, people=(replace(result.person, field=field, aliases=result.person.aliases | {field.id}),))


def _as_fields(context: Context, relation: Relation) -> Relation:
    """An outer join makes fields NULL, so expressions must be computed before it."""
    relation, values = context.extend(relation, [output.value for output in relation.outputs])
    return replace(relation, outputs=tuple(replace(each, value=value) for each, value in zip(relation.outputs, values)))


def _read_laterally(right: Relation, left: Relation) -> list[Field]:
    """If a FROM item reads the rows before it: those fields, and any of the queries around it."""
    read = fields_in(right.first, *right.joins, *right.filters)
    if not ids(read) & ids(left.fields):
        return []
    newest = max(field.number for field in left.fields)
    return [field for field in read if field.number <= newest]


def _without_ties(
    context: Context, right: Relation, conditions: Sequence[Node], proofs: Sequence[Node], at_fault: Node
) -> Relation:
    """Of rows that are equally near, an ASOF join takes whichever its plan meets. So only one is left."""
    own, keys = ids(right.fields), []
    for condition in conditions:
        sides = [each for each in condition.iter_expressions() if ids(fields_in(each)) & own]
        is_split = isinstance(condition, COMPARISONS) and len(sides) == 1 and ids(fields_in(*sides)) <= own
        if not is_split or (context.collated and type_of(sides[0]) == "VARCHAR" and condition not in proofs):
            advice = "Which row is nearest would not be certain. Compare a value of each side, with no collation."
            raise refuse("this condition cannot stand in an ASOF join.", at_fault, advice)
        keys += sides
    place = window(call("row_number"), keys, tie_breakers(context, [field.node for field in right.fields]))
    return right.over(right.query([exp.Star()], qualify=binary(exp.EQ, place, number(1))), right.fields)


def _stays_single(context: Context, rows: Relation, public: Relation, on: Sequence[Node]) -> bool:
    """Whether each of `rows` meets at most one public row, which the public side alone can show."""
    if not rows.one_row_each or public.private or context.collated or public.joins or public.filters:
        return False
    if not isinstance(public.first, exp.Table):
        return False
    own, keys = ids(public.fields), []
    for condition in (context.guard.condition(each) for each in on if isinstance(each, exp.EQ)):
        # The public side as it is compared: in another type or letter case, two of its values can be equal.
        sides = [each for each in condition.iter_expressions() if ids(fields_in(each)) & own]
        if isinstance(condition, exp.EQ) and len(sides) == 1 and ids(fields_in(*sides)) <= own:
            keys += sides
    return bool(keys) and are_distinct(context, public.first, keys)


def are_distinct(context: Context, table: Node, keys: Sequence[Node]) -> bool:
    """Whether no two rows of a public table have the same keys."""
    repeated = exp.Having(this=binary(exp.GT, call("count", number(1)), number(1)))
    return not context.database.public_rows(changed(select([number(1)], table, group=keys, limit=1), having=repeated))


def _with_scores(
    context: Context, left: Relation, right: Relation, on: Sequence[Node], side: str, at_fault: Node
) -> Relation:
    """Scores joined to public rows are scores for each of those rows."""
    scores, public = (left, right) if left.keys is not None else (right, left)
    if public.private or side == "FULL":
        raise refuse(
            "aggregates over several people are joined to other private data.",
            at_fault,
            "One person would then change what others add to a score. Aggregate once, with FILTER for each part:",
            "count(*) FILTER (WHERE year = 2026) - count(*) FILTER (WHERE year = 2025)",
        )
    public = _as_fields(context, public)
    fields = fields_in(*(output.value for output in public.outputs), *on)
    fields = [field for field in public.fields if field.id in ids(fields)]
    # Two equal public rows would count each private row twice.
    public = public.over(changed(public.query([field.node for field in fields]), distinct=exp.Distinct()), fields)
    left, right = (scores, public) if scores is left else (public, scores)
    result = _rows(context, left, right, on, side, at_fault)
    keys = (*(scores.keys or ()), *(field.node for field in fields))
    result = replace(result, keys=keys, scored=scores.scored | ids(fields))
    predicates = on_domain(context, on, result.domain)
    if side and scores is left:
        predicates = _firm(predicates)
        exact = len(predicates) == len(on)
        return replace(result, domain=left.domain.outer(right.domain, predicates, full=False, exact=exact))
    if not side:
        result = replace(result, domain=result.domain.where(predicates))
    return matched_keys(result, on)
