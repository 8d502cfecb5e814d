"""Store the domain, and join the rows to it.

A cell is one combination of all the keys. Cells are numbered in order of group and candidate.
Everything that a release returns is read from these tables, never from a private row.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.sql import limits
from duckprivate.sql.allowed import COMPARISONS
from duckprivate.sql.dialect import written
from duckprivate.sql.domain import Domain, Part, too_many
from duckprivate.sql.fields import (
    PERSON,
    Field,
    exactly,
    field_of,
    fields_in,
    ids,
    is_number,
    is_temporal,
    plain_type,
    type_of,
)
from duckprivate.sql.keys import Key, is_too_fine, key_for
from duckprivate.sql.labels.context import Context
from duckprivate.sql.labels.grouping import substituted
from duckprivate.sql.labels.joins import are_distinct
from duckprivate.sql.labels.relation import Relation
from duckprivate.sql.letters import matching
from duckprivate.sql.refusals import quoted, refuse, spelled
from duckprivate.sql.trees import (
    Node,
    binary,
    call,
    column,
    conjuncts,
    join,
    named,
    not_null,
    number,
    select,
    subquery,
    tag,
    try_cast,
    window,
)

CELL, GROUP, CANDIDATE, RANK = (column(label) for label in ("cell", "group", "candidate", "rank"))


@dataclass(frozen=True)
class Cells:
    """`table` has the columns `cell`, `group`, one for each key, and any others that were asked for."""

    table: Node | None  # None if there are no keys, and so one cell
    size: int
    keys: Mapping[Node, Key]
    columns: Mapping[Node, Field]
    reasons: tuple[str, ...] = ()

    def reading(self, expression: Node) -> Node | None:
        """The expression over the table's columns, if the keys determine it."""
        rewritten = substituted(expression, {key: field.node for key, field in self.columns.items()})
        known = {field.id for field in self.columns.values()}
        return rewritten if all(field.id in known for field in fields_in(rewritten)) else None


def public_keys(expressions: Sequence[Node], relation: Relation, role: str) -> dict[Node, Key]:
    keys = {each: key_for(each, relation.domain) for each in expressions}
    if private := [each for each, key in keys.items() if not key]:
        raise private_keys(private, relation, role)
    return {each: key for each, key in keys.items() if key}


def stage_groups(context: Context, relation: Relation, expressions: Sequence[Node]) -> Cells:
    if not expressions:
        return Cells(None, 1, {}, {})
    groups, values = _values(context, relation, public_keys(expressions, relation, "groups"))
    index = index_by([field.node for field in groups.columns.values()])
    table, size = context.database.stage(select([named(index, "cell"), named(index, "group"), exp.Star()], values))
    if size > limits.GROUPS:
        raise PrivacyError(
            f"the release has {size:,} groups, and the limit is {limits.GROUPS:,}.\n\nGroup by fewer or coarser keys."
        )
    return replace(groups, table=table, size=size)


def stage_cells(
    context: Context,
    relation: Relation,
    groups: Cells,
    keys: Mapping[Node, Key],
    candidate: Node,
    public: Mapping[str, Node],
    ranked: bool,
) -> Cells:
    """`public` are more values to compute for each cell. If `ranked`, equal candidates share a `rank`."""
    cells, values = _values(context, relation, {**groups.keys, **keys})
    items = [field.node for field in cells.columns.values()]
    own = Part(ids(cells.columns.values()), lambda _: subquery(values))
    domain = context.guard.public.noted(Domain(context.database, (own,)))
    chosen = _as_plain(context, _over_keys(cells, candidate), domain)
    group = GROUP if groups.table else number(0)
    order = [GROUP] * bool(groups.table) + [chosen] * ranked
    items += [named(index_by([*order, *items]), "cell"), named(group, "group"), named(chosen, "candidate")]
    items += [named(window(call("dense_rank"), order=order), "rank")] * ranked
    items += [named(context.guard.value(_over_keys(cells, value)), label) for label, value in public.items()]
    same = [binary(exp.NullSafeEQ, cells.columns[key].node, field.node) for key, field in groups.columns.items()]
    table, size = context.database.stage(select(items, values, [join(groups.table, same)] if groups.table else []))
    if size > limits.CANDIDATES:
        raise too_many(f"{size:,}")
    return replace(cells, table=table, size=size)


@dataclass(frozen=True)
class Matched:
    """The rows of a release, each beside every cell that it matches. Shares are clipped after this."""

    relation: Relation
    cells: Cells
    on: tuple[Node, ...]
    one_row_each: bool  # no person has two rows, or a row in two cells
    members: Node | None = None  # a stored table of each person's groups, to keep them to those

    def rows(self, where: Sequence[Node] = (), cells: Node | None = None) -> Relation:
        """`cells` stands in for the table, to score only some of them."""
        relation, table = self.relation, cells or self.cells.table
        if not table:
            table = subquery(select([named(number(0), "cell"), named(number(0), "group")]))
        people = [not_null(person.field.node) for person in relation.people]
        joins = [*relation.joins, join(table, self.on)]
        if self.members:
            own = [binary(exp.EQ, relation.person.node, column("member")), binary(exp.EQ, GROUP, column("of_group"))]
            joins.append(join(self.members, own))
        return replace(relation, joins=tuple(joins), filters=(*relation.filters, *people, *where))


def match_rows(context: Context, relation: Relation, cells: Cells) -> Matched:
    guard, on, is_single = context.guard, [], relation.one_row_each and not context.collated
    for expression, key in cells.keys.items():
        assert cells.table
        cell = cells.columns[expression].node
        value, other = matching(key.value, cell, guard.public, key.public, select([cell], cells.table))
        on.append(guard.compared(binary(_equality(key, relation), guard.meant(value), other)))
        is_single &= isinstance(on[-1], COMPARISONS) and _stay_apart(context, cells.table, cell, on[-1].expression)
    return Matched(relation, cells, tuple(on), is_single)


def _stay_apart(context: Context, table: Node, cell: Node, compared: Node) -> bool:
    """Whether a key's values still differ in the type and letter case in which rows are compared with them."""
    return compared == cell or are_distinct(context, select([cell], table, distinct=True), [compared])


def _equality(key: Key, relation: Relation) -> type[exp.Binary]:
    """Where no value is NULL, plain equality means the same, and DuckDB can then join by a perfect hash."""
    field = field_of(key.public)
    values = field.values if field and field.id not in relation.domain.fields else None
    return exp.EQ if values and values.never_null else exp.NullSafeEQ


def _values(context: Context, relation: Relation, keys: Mapping[Node, Key]) -> tuple[Cells, Node]:
    public = {each: _as_plain(context, key.public, relation.domain) for each, key in keys.items()}
    columns = {each: context.new_field("key", type_of(value)) for each, value in public.items()}
    values = relation.domain.values({columns[each].id: value for each, value in public.items()})
    reasons = relation.domain.reasons(fields_in(*(key.public for key in keys.values())))
    return Cells(None, 0, keys, columns, tuple(reasons)), values


def _as_plain(context: Context, public: Node, domain: Domain) -> Node:
    """A key has the type that plain SQL would give it, unless one of its public values needs the wider one."""
    value, plain = context.guard.value(public), plain_type(public)
    if plain == type_of(value) or not is_number(plain):
        return value
    own = column("value")
    changes = [not_null(own), exp.Is(this=call("try", exactly(own, plain)), expression=exp.Null())]
    misfits = select([number(1)], domain.values({"value": value}), where=changes, limit=1)
    return value if context.database.public_rows(misfits) else try_cast(value, plain)


def index_by(order: Sequence[Node]) -> Node:
    return call("subtract", window(call("row_number"), order=order), number(1))


def _over_keys(cells: Cells, expression: Node) -> Node:
    if (value := cells.reading(expression)) is None:
        raise refuse(
            "this is neither a key nor inside an aggregate.",
            expression,
            "A candidate, and a factor or offset of a utility, must be public. If this is, add it to GROUP BY.",
        )
    return value


def private_keys(expressions: Sequence[Node], relation: Relation, role: str) -> PrivacyError:
    fields = [field for field in fields_in(*expressions) if not key_for(field.node, relation.domain)]
    for each in (each for each in expressions if is_too_fine(each, relation.domain)):
        advice = "Rows between two of its points would count for nothing. Declare the domain with a smaller step."
        return refuse("this key is finer than the column's declared grid.", each, advice, clause="GROUP BY")
    if any(PERSON in field.identifies for field in fields):
        advice = f"Naming one would reveal them. Make the {role} something that people have or do."
        return refuse(f"the {role} are the people themselves.", expressions[0], advice, clause="GROUP BY")
    origin = next((f"the private table {field.source.name}" for field in fields if field.source), "private data")
    return refuse(
        f"the {role} depend on private data.",
        expressions[0],
        f"{written(expressions[0])} comes from {origin}, so a rare value could reveal one person.\n"
        f"Take the {role} from a public table:",
        *(fix for field in fields for fix in _fixes(field, relation)),
        clause="GROUP BY",
    )


def _fixes(field: Field, relation: Relation) -> list[str]:
    if not field.source:
        return ["-- Join a public table of the possible values, and group by its column."]
    own = quoted(f"{field.source.name}.{spelled(field.column)}")
    conditions = [each for step in relation.joins for each in conjuncts(step.args.get("on"))] + list(relation.filters)
    for pair in (fields_in(each) for each in conditions if _equates_columns(each)):
        for other in pair if field.id in {each.id for each in pair} else ():
            if other.source and relation.domain.is_public(other.node):
                theirs = f"{other.source.name}.{spelled(other.column)}"
                return [f"CALL declare_domain({own}, {quoted(theirs)});", f"-- or group by {theirs}"]
    return [
        f"CALL declare_domain({own}, 'public_table.column');",
        f"-- or: CALL declare_domain({own}, {example_domain(field.type).removeprefix('domain := ')});",
    ]


def _equates_columns(condition: Node) -> bool:
    """Whether a guarded condition compares two columns themselves, and not values that are computed from them."""
    original = tag(condition, "written") or condition
    return isinstance(original, exp.EQ) and all(map(field_of, original.iter_expressions()))


def example_domain(type_name: str) -> str:
    if is_temporal(type_name):
        return "lower := '2026-01-01', upper := '2026-12-31', step := INTERVAL 1 DAY"
    return "lower := 0, upper := 100, step := 1" if is_number(type_name) else "domain := ['a', 'b']"
