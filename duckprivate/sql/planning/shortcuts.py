"""Queries that give the same winners as the score query, with less work."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from duckprivate.sql.planning.cells import CELL, GROUP
from duckprivate.sql.planning.emit import (
    PERSON,
    PERSON_WEIGHT,
    POINT,
    group_with,
    needs_limit,
    people_and_points,
    person_weight,
    priority,
    scores,
)
from duckprivate.sql.planning.plan import Clipped, Contribution, Draw, OfValues, Selection
from duckprivate.sql.planning.utility import terms
from duckprivate.sql.trees import (
    Node,
    added,
    binary,
    call,
    cast,
    clamp,
    column,
    double,
    join,
    listed,
    named,
    number,
    select,
    subquery,
    window,
)

_PRIORITY = column("priority")
_FEW_CELLS = 50  # for a short list, a filter is quicker to plan than a join


def can_scan_twice(draw: Draw) -> bool:
    """Whether a second query is cheap, and would see the same people."""
    relation = draw.rows.relation
    # With one row each, the exact scores cost no more than any shortcut.
    if draw.split.free or draw.rows.one_row_each or not relation.people:
        return False
    numbered_afresh = draw.split.limit and relation.person.is_row
    return not numbered_afresh and all(each.rereadable for each in relation.sources)


def can_bound(draw: Selection, scoring: Clipped) -> bool:
    """Whether the score rises with one term, and some cells can be scored without the others."""
    rising = [direction * draw.sign for term, direction in terms(scoring.utility) if term.summands]
    return rising == [1] and (not draw.split.limit or draw.rows.members is not None)


def bounds(draw: Selection, scoring: Clipped) -> Node:
    """`cell`, an upper bound on its term, and its number of rows.

    A share is at most the sum of its rows' positive parts, each cut to the most that a share can be.
    Limiting people to some groups only takes rows away.
    """
    [term] = scoring.private_terms
    parts = [cast(_bound(each, term.highest), "HUGEINT") for each in term.contributions]
    total = added(parts)
    return replace(draw.rows, members=None).rows().query([CELL, total, call("count", number(1))], [CELL])


def _bound(contribution: Contribution, highest: int) -> Node:
    if contribution.constant is None:
        return call("sum", clamp(contribution.steps, number(0), number(highest)))
    rows = cast(call("count", contribution.steps), "HUGEINT")
    each = min(contribution.constant, highest)
    return rows if each == 1 else binary(exp.Mul, rows, number(each))


def chosen_groups(draw: Draw, salt: int) -> Node:
    """Each person, as `member`, beside each group that they count in and its `priority`."""
    assert draw.split.limit
    matched = (isinstance(draw, Selection) and draw.by_group) or draw.rows
    rows = matched.rows(draw.counted if isinstance(draw, OfValues) else ())
    person = rows.person.node
    if draw.split.limit == 1:
        least = call("min", priority(person, GROUP, salt, is_row=False))
        firsts = rows.query([named(person, "person"), named(least, "priority")], [person])
        return select([named(PERSON, "member"), named(group_with(_PRIORITY), "of_group"), _PRIORITY], firsts)
    own = priority(PERSON, GROUP, salt, is_row=False)
    kept = binary(exp.LTE, window(call("row_number"), [PERSON], [own]), number(draw.split.limit))
    pairs = rows.query([named(person, "person"), GROUP], [person, GROUP])
    return select([named(PERSON, "member"), named(GROUP, "of_group"), named(own, "priority")], pairs, qualify=kept)


def keeps_few_rows(members: Node) -> Node:
    """Whether people count in under about a quarter of their groups, as the least of many priorities is small."""
    return select([binary(exp.LT, call("avg", _PRIORITY), double(0.2 * 2**64))], members)


def histogram_by_join(draw: OfValues) -> Node | None:
    """The weights of `emit.histogram`, with a second scan in place of its window."""
    if person_weight(draw) == 1 or needs_limit(draw) or draw.rows.relation.person.is_row:
        return None
    values, count, keys = people_and_points(draw), call("count", number(1)), [CELL, POINT]
    counts = select(
        [named(CELL, "own_cell"), named(PERSON, "owner"), named(count, "rows")], values, group=[CELL, PERSON]
    )
    several = subquery(select([exp.Star()], counts, where=[binary(exp.GT, column("rows"), number(1))]))
    own = [binary(exp.EQ, CELL, column("own_cell")), binary(exp.EQ, PERSON, column("owner"))]
    weight = binary(exp.IntDiv, number(PERSON_WEIGHT), call("coalesce", column("rows"), number(1)))
    return select([*keys, call("sum", weight)], values, [join(several, own, "LEFT")], group=keys, order=keys)


def some_cells(draw: Selection, cells: Sequence[int]) -> Node:
    if len(cells) <= _FEW_CELLS:
        is_wanted = exp.In(this=CELL, expressions=[number(each) for each in cells])
        return subquery(select([exp.Star()], draw.rows.cells.table, where=[is_wanted]))
    wanted = subquery(select([named(call("unnest", listed(cells, "BIGINT")), "wanted")]))
    among = exp.Join(this=wanted, on=binary(exp.EQ, CELL, column("wanted")), kind="SEMI")
    return subquery(select([exp.Star()], draw.rows.cells.table, [among]))


def scores_of(draw: Selection, scoring: Clipped, cells: Node | None) -> Node:
    """The exact scores. `cells` comes from `some_cells`."""
    return scores(draw, scoring.private_terms, draw.rows.rows(cells=cells), salt=None)
