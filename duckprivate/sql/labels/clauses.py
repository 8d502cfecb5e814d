"""FROM, WHERE and GROUP BY: what a release and a subquery beneath it have in common."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from sqlglot import exp

from duckprivate.sql.fields import PERSON, field_of, fields_in
from duckprivate.sql.labels.context import Context
from duckprivate.sql.labels.filters import aggregates_in, restrict
from duckprivate.sql.labels.joins import joined
from duckprivate.sql.labels.nested import bind, filtered, is_waiting, stands_alone
from duckprivate.sql.labels.people import refuse_numbered, require_one
from duckprivate.sql.labels.relation import Output, Person, Relation
from duckprivate.sql.labels.scan import declared_view, private_rows, public_rows
from duckprivate.sql.labels.scope import Scope
from duckprivate.sql.refusals import refuse, spelled
from duckprivate.sql.resolve import is_public
from duckprivate.sql.signatures import is_private_call
from duckprivate.sql.trees import (
    Node,
    binary,
    call,
    called,
    changed,
    conjuncts,
    fold,
    holds,
    named,
    number,
    select,
    subquery,
    tag,
    tagged,
)


def rows_of(context: Context, query: Node, outer: Scope | None) -> tuple[Relation, Scope]:
    """The rows after FROM and WHERE, and the names that the other clauses can use."""
    source = query.args.get("from_")
    first = source.this if source else subquery(select([named(number(1), "_")]))
    relation = _joins(context, first, query.args.get("joins") or (), outer)
    aliases = {fold(item.alias): item.this for item in query.expressions if isinstance(item, exp.Alias)}
    conditions = [
        bind(context, each, Scope(relation.outputs, outer, aliases)) for each in conjuncts(query.args.get("where"))
    ]
    relation = filtered(context, relation, conditions)
    require_one(relation, query.args["joins"][-1] if query.args.get("joins") else first)
    return relation, Scope(relation.outputs, outer, aliases)


def group_keys(context: Context, query: Node, columns: Sequence[tuple[str, Node]], scope: Scope) -> list[Node]:
    group = query.args.get("group")
    if not group:
        return []
    if group.args.get("all"):
        values = [_key(context, value, value, scope) for _, value in columns if not holds(value, is_private_call)]
        return [each for each in values if fields_in(each) and not aggregates_in(each) and not holds(each, _is_window)]
    keys = []
    for key in (
        part
        for each in group.iter_expressions()
        for part in (each.expressions if isinstance(each, exp.Tuple) else [each])
    ):
        if isinstance(key, exp.Rollup | exp.Cube | exp.GroupingSets):
            advice = "A person would count in several of its groups at once. Make one release for each level."
            raise refuse("ROLLUP, CUBE and GROUPING SETS are not allowed in a release.", key, advice)
        key = by_position(key, columns)
        is_alias = isinstance(key, exp.Column) and not key.table and not scope.own(key)
        keys.append(_key(context, key, scope.aliases.get(fold(key.name), key) if is_alias else key, scope))
        if aggregates_in(keys[-1]) or holds(keys[-1], is_private_call):
            advice = "Group by public keys. An aggregate can only stand in a utility."
            raise refuse("an aggregate cannot be grouped by.", keys[-1], advice, clause="GROUP BY")
    return keys


def _key(context: Context, key: Node, meaning: Node, scope: Scope) -> Node:
    return tagged(bind(context, key, scope), key_as_written=meaning)


def by_position(key: Node, columns: Sequence[tuple[str, Node]]) -> Node:
    if not (type(key) is exp.Literal and key.is_int):
        return key
    if not 1 <= int(key.name) <= len(columns):
        raise refuse(f"there is no column number {key.name}.", key, f"The SELECT list has {len(columns)}.")
    return columns[int(key.name) - 1][1]


def _is_window(node: Node) -> bool:
    return isinstance(node, exp.Window)


def _joins(context: Context, first: Node, joins: Sequence[Node], outer: Scope | None) -> Relation:
    relation = _item(context, first, outer)
    after_comma = False
    for step in (*(first.args.get("joins") or ()), *joins):
        side, kind, method = (step.text(key).upper() for key in ("side", "kind", "method"))
        if method == "POSITIONAL" or kind not in ("", "INNER", "OUTER", "CROSS", "SEMI", "ANTI"):
            advice = "It pairs rows by their order, so one person would shift everyone else's. Join on a key."
            raise refuse("this kind of join is not allowed in a release.", step, advice)
        if side in ("RIGHT", "FULL") and (after_comma or method == "ASOF" or kind in ("SEMI", "ANTI")):
            raise refuse("this join is not supported in a release.", step, "Write it as a LEFT JOIN.")
        after_comma |= not (side or kind or method or step.args.get("on") or step.args.get("using"))
        relation = _join(context, relation, step, outer)
    return relation


def _join(context: Context, left: Relation, step: Node, outer: Scope | None) -> Relation:
    side, kind, method = (step.text(key).upper() for key in ("side", "kind", "method"))
    start = context.made + 1
    right = _item(context, step.this, outer if side in ("RIGHT", "FULL") else Scope(left.outputs, outer))
    shared = _shared_names(step, left, right)
    pairs = [(_named(left, each, step), _named(right, each, step)) for each in shared]
    on = [binary(exp.EQ, left.outputs[ours].value, right.outputs[theirs].value) for ours, theirs in pairs]
    for each in on:
        refuse_numbered(each)
    if method == "ASOF" and on:
        on[-1] = binary(exp.GTE, on[-1].this, on[-1].expression)
    scope = Scope(left.outputs + right.outputs, outer)
    on += [bind(context, each, scope) for each in conjuncts(step.args.get("on")) if each != exp.true()]
    nested = [each for each in on if holds(each, is_waiting)]
    if nested and (side or method == "ASOF" or kind in ("SEMI", "ANTI")):
        raise refuse(
            "a subquery cannot stand in this ON.",
            nested[0],
            "Move it into a subquery in FROM, or into WHERE.",
        )
    if kind in ("SEMI", "ANTI"):
        return _semi_join(context, left, right, on, step, start)
    plain = [each for each in on if each not in nested]
    result = filtered(context, joined(context, left, right, plain, side, step, method == "ASOF"), nested)
    return _merge_using(result, [(ours, len(left.outputs) + theirs) for ours, theirs in pairs], side)


def _semi_join(
    context: Context, left: Relation, right: Relation, on: Sequence[Node], step: Node, start: int
) -> Relation:
    rows = restrict(context, right, on)
    if rows.people:
        raise refuse(
            f"this {step.text('kind').upper()} JOIN with private rows is not matched on the person.",
            step,
            "One person would decide which other rows or candidates are kept. Use a plain JOIN, which keeps\n"
            "every candidate, or join on the person.",
        )
    exists = exp.Exists(this=rows.query([number(1)]))
    exists = tagged(exists, type="BOOLEAN", own_fields=range(start, context.made + 1), private=rows.private)
    return filtered(context, left, [exp.Not(this=exists) if step.text("kind").upper() == "ANTI" else exists])


def _shared_names(step: Node, left: Relation, right: Relation) -> list[str]:
    if step.text("method").upper() != "NATURAL":
        return [fold(each.name) for each in step.args.get("using") or ()]
    ours, theirs = ([fold(each.name) for each in side.outputs if not each.merged] for side in (left, right))
    if shared := [each for each in ours if each in theirs]:
        return shared
    raise refuse("the two sides have no column in common.", step, "Say what to join ON.")


def _named(relation: Relation, label: str, step: Node) -> int:
    found = [index for index, each in enumerate(relation.outputs) if fold(each.name) == label and not each.merged]
    if len(found) != 1:
        raise refuse(f"each side of the join needs exactly one column called {label}.", step, "Say what to join ON.")
    return found[0]


def _merge_using(relation: Relation, pairs: Sequence[tuple[int, int]], side: str) -> Relation:
    """The bare name of a USING column. Where both sides are equal, it means the public one."""
    outputs: list[list[Output]] = [[each] for each in relation.outputs]
    for ours, theirs in pairs:
        left, right = relation.outputs[ours], relation.outputs[theirs]
        if side == "FULL":
            value = _either(relation, left.value, right.value)
        else:
            prefers_right = (
                not side and relation.domain.is_public(right.value) and not relation.domain.is_public(left.value)
            )
            value = right.value if side == "RIGHT" or prefers_right else left.value
        outputs[ours] = [Output("", left.name, value), replace(left, merged=True)]
        outputs[theirs] = [replace(right, merged=True)]
    return replace(relation, outputs=tuple(each for group in outputs for each in group))


def _either(relation: Relation, left: Node, right: Node) -> Node:
    fields = [field_of(left), field_of(right)]
    if relation.people and all(each and each.id in relation.person.aliases for each in fields) and fields[0]:
        return replace(relation.person.field, identifies=fields[0].identifies).node
    return call("coalesce", left, right)


def _item(context: Context, item: Node, outer: Scope | None) -> Relation:
    for clause in ("pivots", "when"):
        if item.args.get(clause):
            advice = "It mixes or picks among many people's rows. Use WHERE and GROUP BY."
            raise refuse("this clause is not allowed in a release.", item, advice)
    inner = item.this if isinstance(item, exp.Subquery) else None
    if (
        inner
        and not item.alias
        and (isinstance(inner, exp.Table) or (inner.args.get("joins") and not isinstance(inner, exp.Select)))
    ):
        return _joins(context, inner, (), outer)
    relation = _unnamed_item(context, changed(item, joins=None), outer)
    table = fold(item.alias or (called(item.this) or item.name if isinstance(item, exp.Table) else ""))
    labels = [*item.alias_column_names, *(each.name for each in relation.outputs[len(item.alias_column_names) :])]
    outputs = [Output(table, label, each.value) for label, each in zip(_told_apart(labels), relation.outputs)]
    return replace(relation, outputs=tuple(outputs), people=tuple(_as_shown(each, outputs) for each in relation.people))


def _told_apart(labels: Sequence[str]) -> list[str]:
    """As DuckDB names a subquery's columns: a second `code` becomes `code_1`."""
    taken: dict[str, str] = {}
    for label in labels:
        names = (f"{label}_{suffix}" if suffix else label for suffix in count())
        free = next(each for each in names if fold(each) not in taken)
        taken[fold(free)] = free
    return list(taken.values())


def _as_shown(person: Person, outputs: Sequence[Output]) -> Person:
    """With the name that this query has for a column that finds the person."""
    naming = [(field, each) for each in outputs if (field := field_of(each.value)) and field.identifies]
    for _, output in sorted(naming, key=lambda pair: PERSON not in pair[0].identifies):
        return replace(person, alias=".".join(spelled(part) for part in (output.table, output.name) if part))
    return person


def _unnamed_item(context: Context, item: Node, outer: Scope | None) -> Relation:
    if is_public(item) and (outer is None or tag(item, "source") or stands_alone(context, item)):
        return public_rows(context, item)
    if tag(item, "source"):
        return private_rows(context, item)
    if tag(item, "generator") and called(item.this) == "unnest" and not item.args.get("ordinality"):
        return context.label(context, select([named(item.this, "unnest")]), outer)
    if not isinstance(item, exp.Subquery):
        raise refuse(
            "this depends on other rows, or on private data.",
            item,
            "How many rows it gives could then reveal a person. Give it constants.",
        )
    if not tag(item, "view"):
        return context.label(context, item.this, outer)
    return declared_view(context, item)
