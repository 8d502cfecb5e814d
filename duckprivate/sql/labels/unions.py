"""Set operations. Stacking per-person rows keeps them so; comparing them needs the person in each row."""

from dataclasses import replace

from sqlglot import exp

from duckprivate.sql.domain import union
from duckprivate.sql.fields import Field, field_of, fields_in, ids, type_of
from duckprivate.sql.keys import key_for
from duckprivate.sql.labels.context import Context
from duckprivate.sql.labels.lookalikes import one_form
from duckprivate.sql.labels.people import merged
from duckprivate.sql.labels.relation import Output, Relation
from duckprivate.sql.refusals import refuse
from duckprivate.sql.trees import Node, call, fold, named, subquery


def combined(context: Context, node: Node, left: Relation, right: Relation) -> Relation:
    _require_alike(node, left, right)
    columns = _aligned(node, left, right)
    person = merged(left.person, right.person, node) if left.people else None
    owner = context.new_field("person", person.field.type) if person else None
    fields = [_field(context, label, values, owner) for label, values in columns]
    compares = bool(node.args.get("distinct")) or not isinstance(node, exp.Union)
    if owner and compares and not any(f.identifies for f in fields):
        raise refuse(
            "this compares different people's rows.",
            node,
            "One person's row would remove another's. To compare each person's own rows, select the person on both\n"
            "sides." + " To keep every row, use UNION ALL." * isinstance(node, exp.Union),
        )
    queries, branches = [], []
    for index, side in enumerate((left, right)):
        values = {field.id: context.guard.cast(each[index], field.type) for field, (_, each) in zip(fields, columns)}
        items = [named(one_form(context, each, node) if compares else each, label) for label, each in values.items()]
        queries.append(side.query([*items, *([named(side.person.field.node, owner.id)] if owner else [])]))
        keys = [(field, each[index], key_for(each[index], side.domain)) for field, (_, each) in zip(fields, columns)]
        public = {f.id: context.guard.cast(key.public, f.type) for f, value, key in keys if key and key.value == value}
        branches.append((side.domain, public))
    soft = {label for _, public in branches for label, value in public.items() if any(f.soft for f in fields_in(value))}
    fields = [replace(field, soft=field.id in soft or bool(field.known)) for field in fields]
    rows = type(node)(this=queries[0], expression=queries[1], distinct=node.args.get("distinct"))
    return Relation(
        subquery(rows),
        (*fields, *([owner] if owner else [])),
        tuple(Output("", field.column, field.node) for field in fields),
        context.guard.public.noted(union(branches)),
        private=left.private or right.private,
        people=(replace(person, field=owner, aliases=ids([owner])),) if person and owner else (),
    )


def _require_alike(node: Node, left: Relation, right: Relation) -> None:
    if left.keys is not None or right.keys is not None:
        raise refuse(
            "aggregates over several people cannot be stacked or compared.",
            node,
            "Stack the rows with UNION ALL first, with a column that tells the sides apart, and aggregate once by it.",
        )
    if bool(left.people) != bool(right.people):
        raise refuse(
            "public rows and private rows are stacked or compared.",
            node,
            "The result would mix rows that belong to nobody with rows that reveal someone. Use a JOIN.",
        )


def _aligned(node: Node, left: Relation, right: Relation) -> list[tuple[str, list[Node]]]:
    if node.args.get("by_name"):
        first, second = ({fold(each.name): each.value for each in side.outputs} for side in (left, right))
        labels = {fold(each.name): each.name for each in (*left.outputs, *right.outputs)}
        return [(label, [first.get(key, exp.Null()), second.get(key, exp.Null())]) for key, label in labels.items()]
    if len(left.outputs) != len(right.outputs):
        raise refuse("the two sides have different numbers of columns.", node, "Select the same columns on both.")
    return [(ours.name, [ours.value, theirs.value]) for ours, theirs in zip(left.outputs, right.outputs)]


def _field(context: Context, label: str, values: list[Node], person: Field | None) -> Field:
    type_name = _stacked_type([context.guard.meant(each) for each in values])
    # Only a stand-in for the column, from which its field learns how it is read.
    typed = [each for each in values if type_name != "VARCHAR" or type_of(each) == "VARCHAR"]
    either = call("coalesce", *typed)
    left, right = map(field_of, values)
    if not (left and right and left.type == right.type):
        return context.field_for(label, either, type_name, column=label)
    identifies = left.identifies & right.identifies if person else frozenset()
    same = {"known": left.known, "declared": left.declared} if left.declared and left.declared == right.declared else {}
    return context.field_for(
        label, either, type_name, column=label, identifies=identifies, person=person, source=left.source, **same
    )


def _stacked_type(values: list[Node]) -> str:
    types = list(dict.fromkeys(type_of(each) for each in values if not isinstance(each, exp.Null))) or ["INTEGER"]
    return "VARCHAR" if "VARCHAR" in types else types[0] if len(types) == 1 else type_of(call("coalesce", *values))
