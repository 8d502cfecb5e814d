"""Label a source, or a query with nothing private beneath it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sqlglot import exp

from duckprivate.policy.declarations import Private, Via
from duckprivate.readings import Read
from duckprivate.sql import limits
from duckprivate.sql.declared import Declared
from duckprivate.sql.dialect import written
from duckprivate.sql.domain import Domain, Part, too_many
from duckprivate.sql.fields import PERSON, Field, Values, field_of, ids
from duckprivate.sql.labels.context import Context
from duckprivate.sql.labels.people import NUMBERED
from duckprivate.sql.labels.relation import Output, Person, Relation
from duckprivate.sql.people_checks import Unique
from duckprivate.sql.public import refuse_fault
from duckprivate.sql.refusals import quoted, refuse, spelled
from duckprivate.sql.resolve import scans, source_of
from duckprivate.sql.scans import Scan, declaring
from duckprivate.sql.sources import Source, collations
from duckprivate.sql.trees import (
    Node,
    binary,
    call,
    changed,
    column,
    fold,
    join,
    named,
    select,
    table_alias,
    tag,
    tagged,
    try_cast,
    unique,
    window,
)
from duckprivate.sql.trees import replace as rewritten


def public_rows(context: Context, item: Node) -> Relation:
    """All but a plain table is computed first, and stored.

    So its errors, its LIMITs and its rounding can owe nothing to the plan of a private query.
    """
    source: Source | None = tag(item, "source")
    item = changed(item, joins=None)
    if source and source.kind != "file" and not tag(item, "reading"):
        relation = _scan(context, item, source)
    else:
        fields = [
            context.new_field(each, kind, source=source, column=each)
            for each, kind in context.database.describe(item, item)
        ]
        items = changed(item, alias=table_alias("public", [field.id for field in fields]))
        table, size = context.database.stage(select([exp.Star()], items, limit=limits.CANDIDATES + 1), item)
        if size > limits.CANDIDATES:
            raise too_many(f"over {limits.CANDIDATES:,}")
        relation = Relation(table, tuple(fields), _outputs(fields), Domain(context.database))
    names = dict.fromkeys(tag(each, "source").name for each in scans(item))
    why = tuple(f"{each} is declared public, and is unchanged" for each in names) or ("constants or released values",)
    first = tagged(relation.first, public_fields=ids(relation.fields))
    part = Part(ids(relation.fields), lambda _: first, why)
    return replace(relation, first=first, domain=context.guard.public.noted(Domain(context.database, (part,))))


def private_rows(context: Context, item: Node, hops: int = 0) -> Relation:
    source: Source = tag(item, "source")
    relation = replace(_scan(context, changed(item, joins=None), source), private=True)
    context.sources.append(source)
    relation = _with_domains(context, relation, source)
    if context.trusted:
        return relation
    scan: Scan = tag(item, "scan")
    assert isinstance(scan.declaration, Private)
    refuse_fault(source, scan.fault, scan.declaration)
    if scan.person is None:
        return _owned(context, relation, scan.declaration, source, hops)
    return _with_keys(context, _by_term(context, relation, scan.person, source), source)


def declared_view(context: Context, item: Node, hops: int = 0) -> Relation:
    """A view is labelled like any subquery, and then its own declarations apply."""
    view: Source = tag(item, "view")
    declaration = tag(item, "declaration")
    relation = context.label(context, item.this, None)
    labels = [*item.alias_column_names, *(each.name for each in relation.outputs[len(item.alias_column_names) :])]
    if not any(tag(each, "reading") for each in scans(item)):
        # DuckDB's own names for unnamed columns. Over a guessed source, binding the view would guess afresh.
        labels = [label for label, _ in context.database.columns(view)]
    relation = replace(
        relation, outputs=tuple(replace(each, name=label) for each, label in zip(relation.outputs, labels))
    )
    is_private = isinstance(declaration, Private)
    has_domains = any(key == view.key for key, _ in context.resolver.policy.domains)
    if is_private and relation.keys is not None and not context.trusted:
        raise refuse(
            f"the view {view.name} adds up the rows of several people.",
            item,
            "Its rows then belong to nobody. Group by the column that names the person in the table beneath it,\n"
            "or declare that table and not the view:",
            f"CALL undeclare({quoted(view.name)});",
        )
    if is_private and not context.trusted:
        refuse_fault(view, context.resolver.policy.owners.fault(view.key), declaration)
    if relation.keys is not None or not (is_private or has_domains):
        return relation
    relation, values = context.extend(relation, [output.value for output in relation.outputs])
    columns = [
        replace(_field(value), source=view, column=output.name) for value, output in zip(values, relation.outputs)
    ]
    relation = _with_domains(context, replace(relation, outputs=_outputs(columns)), view)
    if not is_private or context.trusted:
        return relation
    if declaration.one_row_per_person:
        if relation.person.is_row:
            _require_one_row(context, relation, declaration, view)
        return relation
    if relation.person.is_row and relation.person.name == _row_name(declaration):
        return _owned(context, replace(relation, one_row_each=False), declaration, view, hops)
    if declaration.unit and PERSON not in _find(relation, declaration.unit, view).identifies:
        raise refuse(
            f"{declaration.unit} is not the person in the view {view.name}.",
            item,
            f"The view's rows belong to {relation.person.name}. Declare the tables beneath it, and not the view.",
        )
    return _with_keys(context, relation, view)


def numbered(context: Context, relation: Relation, name: str, row_id: Node | None = None) -> Relation:
    """Make each row a person of its own."""
    field = context.new_field("person", "BIGINT")
    rows = relation.query([exp.Star(), named(row_id or window(call("row_number")), field.id)])
    person = Person(field, ids([field]), name, is_row=True)
    relation = relation.over(rows, [*relation.fields, field])
    return replace(relation, first=tagged(relation.first, numbered=field.id), people=(person,), one_row_each=True)


def _scan(context: Context, item: Node, source: Source) -> Relation:
    read: Read = tag(item, "read")
    enums = (
        {each for each, kind in context.database.columns(source) if kind.startswith("ENUM")}
        if not source.format
        else ()
    )
    fields = [
        context.new_field(
            each,
            kind,
            source=source,
            column=each,
            was_enum=each in enums,
            guessed=each in read.guessed,
            any_case=each in read.any_case,
        )
        for each, kind in context.database.columns_of(read.item)
    ]
    rows = changed(item, alias=table_alias(f"rows_{context.made}", [field.id for field in fields]))
    return Relation(rows, tuple(fields), _outputs(fields), Domain(context.database))


def _owned(context: Context, relation: Relation, declaration: Private, source: Source, hops: int) -> Relation:
    if declaration.via:
        relation = _through_parent(context, relation, declaration.via, source, hops)
    elif declaration.unit:
        relation = _by_term(context, relation, column(declaration.unit), source)
    else:
        _require_one_row(context, relation, declaration, source)
        is_stored = source.native and tag(relation.first, "runs_as") is source.scan
        row_id = column("rowid", relation.first.alias) if is_stored else None
        return numbered(context, relation, _row_name(declaration), row_id)
    return _with_keys(context, relation, source)


def _by_term(context: Context, relation: Relation, term: Node, source: Source) -> Relation:
    """The person is a column of the source, or an expression of its columns that a view computes."""
    value = rewritten(term, lambda each: _find(relation, each.name, source).node if type(each) is exp.Column else None)
    relation, [node] = context.extend(relation, [value])
    unit = _field(node)
    is_numbered = fold(unit.column) in context.resolver.policy.owners.numbered(source.key)
    marked = replace(unit, identifies=frozenset({PERSON, *[f"{NUMBERED}{source.key}"] * is_numbered}))
    if node != value:
        context.computed[value] = marked.node
    collation = collations(source).get(fold(unit.column), context.database.catalog.default_collation)
    name = f"{source.name}.{spelled(unit.column)}" if unit.column else f"{written(term)} of {source.name}"
    person = Person(unit, ids([unit]), name, collation if unit.type == "VARCHAR" else "")
    return replace(_changed_field(relation, marked), people=(person,))


def _require_one_row(context: Context, relation: Relation, declaration: Private, source: Source) -> None:
    """If we saw where its person's column came from, that column shows whether each row is another person."""
    unit = context.resolver.policy.owners.unique_column(source.key) if declaration.source == source.key else None
    for output in (each for each in relation.outputs if fold(each.name) == unit):
        refusal = refuse(
            f"{source.name} has several rows for one {spelled(output.name)}, which names the person.",
            None,
            "One person would count as several. Declare it as:",
            declaring(Private(source.key, source.name, output.name)),
        )
        context.resolver.unique[source.key, fold(output.name)] = Unique.of(relation, output.value, refusal)


def _through_parent(context: Context, child: Relation, via: Via, source: Source, hops: int) -> Relation:
    item = context.resolver.stored(via.parent, via.parent_name)
    declaration = tag(item, "declaration")
    if not isinstance(declaration, Private) or declaration.one_row_per_person or hops > limits.BRACKET_DEPTH:
        raise refuse(
            f"the person of {source.name} is found through {via.parent_name}, which does not name one.",
            None,
            "Declare how to find the person there, without going round in a circle:",
            f"CALL declare_private({quoted(via.parent_name)}, privacy_unit := 'person_column');",
        )
    parent = (declared_view if tag(item, "view") else private_rows)(context, item, hops + 1)
    parent_source = source_of(item)
    assert parent_source
    own, theirs = _find(child, via.column, source), _find(parent, via.parent_column, parent_source)
    if tag(item, "reading") or not context.database.catalog.is_unique(parent_source, via.parent_column):
        advice = "A row could then belong to several people. Remove the duplicates, or name a column that is unique."
        refusal = refuse(f"{via.parent_name}.{spelled(via.parent_column)} is not unique.", None, advice)
        context.resolver.unique[via.parent, fold(via.parent_column)] = Unique.of(parent, theirs.node, refusal)
    rows = replace(child, joins=(*child.joins, join(parent.enclosed().first, _same_key(context, own, theirs))))
    # Equal keys mean one person because a join on them also compares the people, whatever the data holds.
    own = replace(own, identifies=frozenset({_key_name(via)}), person=parent.person.field)
    if PERSON in theirs.identifies and own.type == theirs.type:
        own = replace(own, identifies=own.identifies | {PERSON})
    rows = replace(rows, fields=child.fields + parent.fields)
    return replace(_changed_field(rows, own), people=parent.people)


def _same_key(context: Context, own: Field, theirs: Field) -> list[Node]:
    """The parent's key is unique in its own type and collation, so it is compared in those as well."""
    key: Node = own.node if own.type == theirs.type else try_cast(own.node, theirs.type)
    if theirs.type == "VARCHAR" and context.collated:
        key = call("decode", call("encode", key))
    equal = context.guard.compared(binary(exp.EQ, own.node, theirs.node))
    return unique([equal, binary(exp.EQ, key, theirs.node)])


def _with_keys(context: Context, relation: Relation, source: Source) -> Relation:
    """Mark the columns through which other tables find their person."""
    for declaration in context.resolver.policy.sources.values():
        if isinstance(declaration, Private) and (via := declaration.via) and via.parent == source.key:
            for key in (_field(each.value) for each in relation.outputs if fold(each.name) == fold(via.parent_column)):
                marked = replace(key, identifies=key.identifies | {_key_name(via)}, person=relation.person.field)
                relation = _changed_field(relation, marked)
    return relation


def _with_domains(context: Context, relation: Relation, source: Source) -> Relation:
    for output in relation.outputs:
        field = _field(output.value)
        domain = context.resolver.policy.domains.get((source.key, fold(output.name)))
        if domain and field.id not in relation.domain.fields:
            known = partial(_declared_values, context, domain.values, field.type, field.guessed)
            relation = _changed_field(relation, replace(field, soft=True, known=known, declared=domain.values))
    return relation


def _declared_values(context: Context, sql: str, type_name: str, guessed: bool) -> Values:
    return Declared.stored(sql, context.resolver).values(type_name, guessed)


def _find(relation: Relation, wanted: str, source: Source) -> Field:
    for output in relation.outputs:
        if fold(output.name) == fold(wanted):
            return _field(output.value)
    raise refuse(
        f"{source.name} no longer has the column {wanted}, which finds its person.",
        None,
        "See its columns with DESCRIBE, and declare it again:",
        f"CALL declare_private({quoted(source.name)}, privacy_unit := 'person_column');",
    )


def _changed_field(relation: Relation, field: Field) -> Relation:
    outputs = [replace(each, value=field.node) if each.value == field.node else each for each in relation.outputs]
    return replace(relation, outputs=tuple(outputs))


def _outputs(fields: Sequence[Field]) -> tuple[Output, ...]:
    return tuple(Output("", field.column, field.node) for field in fields)


def _field(value: Node) -> Field:
    field = field_of(value)
    assert field
    return field


def _key_name(via: Via) -> str:
    return f"{via.parent}.{fold(via.parent_column)}"


def _row_name(declaration: Private) -> str:
    return f"each row of {declaration.name}"
