"""The queries that read private rows. They are the second half of the privacy argument.

Each has one shape: join the rows to the public cells, reduce them to one bounded integer for each
cell and person, and add those up. Their results go to the sampler and nowhere else.
"""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from duckprivate.sql import limits
from duckprivate.sql.labels.relation import Relation
from duckprivate.sql.planning.cells import CELL, GROUP
from duckprivate.sql.planning.plan import (
    BestMean,
    Clipped,
    ClippedTerm,
    Contribution,
    Draw,
    Means,
    OfValues,
    Selection,
    Total,
    WinnerScore,
)
from duckprivate.sql.planning.unclipped import unclipped
from duckprivate.sql.trees import (
    Node,
    added,
    binary,
    call,
    cast,
    changed,
    clamp,
    column,
    join,
    named,
    not_null,
    number,
    select,
    subquery,
    tagged,
    text,
    try_cast,
    window,
)

# The weight of one person. Most numbers of rows divide it, so that they share it out exactly.
PERSON_WEIGHT = 720_720 * 2_048

PERSON, POINT = column("person"), column("point")
_ONE = number(1)
_GROUP_BITS = 2 ** limits.GROUPS.bit_length() - 1


def score_query(draw: Draw, salt: int = 0) -> Node:
    """The one query that gives all that a draw needs from the private rows."""
    salt = salt if draw.split.limit else 0
    if salt not in draw.queries:
        draw.queries[salt] = _score_query(draw, salt)
    return draw.queries[salt]


def _score_query(draw: Draw, salt: int) -> Node:
    if isinstance(draw, WinnerScore):
        return score_query(draw.of, salt)
    if isinstance(draw, OfValues):
        return means(draw, draw.means, draw.counted, salt) if draw.means else histogram(draw, salt)
    assert isinstance(draw, Selection | Total)
    if isinstance(draw.scores, Clipped):
        return scores(draw, draw.scores.private_terms, draw.rows.rows(), salt)
    if isinstance(draw.scores, BestMean):
        return means(draw, draw.scores.means, (), salt)
    assert isinstance(draw, Selection)
    return unclipped(draw.rows, draw.scores, draw.sign)


def scores(draw: Draw, terms: Sequence[ClippedTerm], rows: Relation, salt: int | None) -> Node:
    """`cell`, then the score of each term. With a `salt`, people are limited to their groups here."""
    if draw.rows.one_row_each:
        totals = [call("sum", _clipped(term, [each.steps for each in term.contributions])) for term in terms]
        return rows.query([CELL, *totals], [CELL])
    shares = [named(share_of(term), f"share {index}") for index, term in enumerate(terms)]
    totals = [call("sum", column(share.alias)) for share in shares]
    return select([CELL, *totals], per_person(draw, rows, shares, salt), group=[CELL])


def share_of(term: ClippedTerm) -> Node:
    """An aggregate of one person's rows in one cell."""
    return _clipped(term, [_of_person(each) for each in term.contributions])


def mean_of(of: Means) -> Node:
    """An aggregate of one person's rows in one cell. The sum has 128 bits, which are slow to divide."""
    total, rows = call("sum", of.position), call("nullif", call("count", of.position), number(0))
    wide = cast(binary(exp.IntDiv, total, rows), "BIGINT")
    return call("coalesce", binary(exp.IntDiv, try_cast(total, "BIGINT"), rows), wide)


def _of_person(contribution: Contribution) -> Node:
    if contribution.key:
        distinct = call("count", exp.Distinct(expressions=[contribution.if_counted(contribution.key)]))
        return binary(exp.Mul, cast(distinct, "HUGEINT"), call("max", contribution.steps))
    if contribution.kind == "people" and contribution.constant is not None and not contribution.conditions:
        return contribution.steps
    if contribution.kind == "rows" and contribution.constant == 1:
        return call("count", contribution.steps)
    return call("max" if contribution.kind == "people" else "sum", contribution.steps)


def _clipped(term: ClippedTerm, parts: Sequence[Node]) -> Node:
    parts = [call("coalesce", each, number(0)) for each in parts]
    share = parts[0] if len(parts) == 1 else added([cast(each, "HUGEINT") for each in parts])
    return cast(clamp(share, number(term.lowest), number(term.highest)), "BIGINT")


def per_person(draw: Draw, rows: Relation, items: Sequence[Node], salt: int | None, point: Node | None = None) -> Node:
    """One row for each cell, person and `point`, in the groups where that person counts."""
    is_limited = salt is not None and needs_limit(draw)
    keys = [named(CELL, "cell"), named(rows.person.node, "person"), *[named(GROUP, "group")] * is_limited]
    keys += [named(point, "point")] if point else []
    query = rows.query([*keys, *items], [key.this for key in keys])
    return _in_own_groups(draw, query, salt) if is_limited and salt is not None else query


def needs_limit(draw: Draw) -> bool:
    return bool(draw.split.limit) and not draw.rows.one_row_each and draw.rows.members is None


def _in_own_groups(draw: Draw, query: Node, salt: int) -> Node:
    """The rows of a query of `person` and `group`, in the groups where that person counts."""
    if not draw.split.limit or not needs_limit(draw):
        return query
    first = priority(PERSON, GROUP, salt, draw.rows.relation.person.is_row)
    # Another engine makes a priority of its own from the tag.
    place = window(call("dense_rank"), [PERSON], [tagged(first, priority=(PERSON, GROUP, salt)), GROUP])
    return select([exp.Star()], query, qualify=binary(exp.LTE, place, number(draw.split.limit)))


def priority(person: Node, group: Node, salt: int, is_row: bool) -> Node:
    """A person counts in the groups where this is least. The salt is secret, and fresh for each draw.

    For any salt it depends on that person alone, so privacy asks nothing of the hash. A row's number
    does depend on other rows, so there the hash is one that cannot be told from chance.
    """
    if is_row:
        return call("md5_number", call("concat_ws", text(" "), text(str(salt)), person, group))
    unsigned = cast(group, "UBIGINT")
    mixed = call("hash", call("xor", call("hash", person), call("hash", call("xor", unsigned, _word(salt)))))
    return binary(exp.BitwiseOr, binary(exp.BitwiseAnd, mixed, _word(~_GROUP_BITS)), unsigned)


def group_with(least_priority: Node) -> Node:
    """A priority ends in the number of its group, since `min` is much faster than `arg_min`."""
    return cast(binary(exp.BitwiseAnd, least_priority, _word(_GROUP_BITS)), "BIGINT")


def _word(bits: int) -> Node:
    return cast(number(bits % 2**64), "UBIGINT")


def means(draw: Draw, of: Means, counted: Sequence[Node], salt: int) -> Node:
    """`cell`, the sum of its people's clamped means, and the number of those people."""
    rows, mean = draw.rows.rows(counted), column("mean")
    if draw.rows.one_row_each:
        people: Node = rows.query([CELL, named(of.position, "mean")])
    else:
        people = per_person(draw, rows, [named(mean_of(of), "mean")], salt)
    total = call("sum", cast(clamp(mean, number(0), number(of.highest)), "BIGINT"))
    return select([CELL, total, call("count", _ONE)], people, where=[not_null(mean)], group=[CELL])


def person_weight(draw: OfValues) -> int:
    return 1 if draw.rows.one_row_each or draw.call.function == "private_mode" else PERSON_WEIGHT


def histogram(draw: OfValues, salt: int) -> Node:
    """`cell`, `point` and its weight, in order."""
    rows, point = _located(draw)
    keys, count = [CELL, POINT], call("count", _ONE)
    if draw.rows.one_row_each:
        return select([*keys, count], rows.query([CELL, named(point, "point")]), group=keys, order=keys)
    if person_weight(draw) == 1:
        return select([*keys, count], per_person(draw, rows, [], salt, point), group=keys, order=keys)
    weight = binary(exp.IntDiv, number(PERSON_WEIGHT), window(count, [CELL, PERSON]))
    weighed = select([*keys, named(weight, "weight")], _in_own_groups(draw, people_and_points(draw), salt))
    return select([*keys, call("sum", column("weight"))], weighed, group=keys, order=keys)


def people_and_points(draw: OfValues) -> Node:
    rows, point = _located(draw)
    return rows.query([CELL, GROUP, named(rows.person.node, "person"), named(point, "point")])


def _located(draw: OfValues) -> tuple[Relation, Node]:
    """The rows that have a value, and the index of the point that it belongs to."""
    rows = draw.rows.rows(draw.counted)
    if draw.axis.grid:
        return rows, draw.axis.grid.index(draw.position)
    edges = subquery(select([named(CELL, "nearest"), column("edge")], draw.axis.table))
    step = changed(join(edges, [binary(exp.GTE, draw.position, column("edge"))]), method="ASOF")
    return replace(rows, joins=(*rows.joins, step)), column("nearest")
