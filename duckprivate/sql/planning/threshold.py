"""Recognise a count of the rows that reach each candidate's threshold, such as bids against prices.

The join would pair every row with every candidate. The same scores follow from the rows' values and
the thresholds apart, which `draws.threshold` puts together.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from duckprivate.sql.fields import fields_in, ids, is_float, is_number, type_of
from duckprivate.sql.labels.relation import Relation
from duckprivate.sql.planning.cells import CELL
from duckprivate.sql.planning.plan import Clipped, ClippedTerm, Selection, Total
from duckprivate.sql.trees import Node, call, cast, conjuncts, join, not_null, number, select, tag, window

# For `value OP threshold`: whether higher values pass, and whether an equal one does.
_COMPARISONS: dict[type[Node], tuple[bool, bool]] = {
    exp.GTE: (True, True),
    exp.GT: (True, False),
    exp.LTE: (False, True),
    exp.LT: (False, False),
}


@dataclass(frozen=True)
class Threshold:
    term: ClippedTerm
    thresholds: Node  # public: `cell`, its threshold, and what a row adds to it
    values: Node  # private: each row's value, and its place among its person's, the first to pass first
    higher_passes: bool
    equal_passes: bool


def find_threshold(draw: Selection | Total, scoring: Clipped) -> Threshold | None:
    relation, terms = draw.rows.relation, scoring.private_terms
    if len(terms) != 1 or len(terms[0].contributions) != 1 or draw.split.limit or not draw.rows.cells.table:
        return None
    if any(source.kind == "remote" for source in relation.sources):
        return None
    [contribution] = terms[0].contributions
    found = _public_item(relation, ids(fields_in(*(key.value for key in draw.rows.cells.keys.values()))))
    if not found or contribution.kind not in ("rows", "people"):
        return None
    item, public, others = found
    ons = [each for step in relation.joins for each in conjuncts(step.args["on"])]
    sides: dict[tuple[bool, bool], list[Node]] = defaultdict(list)
    for condition in (*ons, *relation.filters, *contribution.conditions):
        sides[_reads(condition, public)].append(condition)
    if len(sides[True, True]) != 1 or not (comparison := _comparison(sides[True, True][0], public)):
        return None
    value, threshold, higher_passes, equal_passes = comparison
    cells = join(draw.rows.cells.table, draw.rows.on)
    thresholds = select(
        [CELL, threshold, contribution.value], item, [cells], where=[*sides[True, False], not_null(threshold)]
    )
    person = relation.person.node
    where = [*sides[False, True], *sides[False, False], not_null(value), not_null(person)]
    items, group = [value, number(1)], []
    if contribution.kind == "people":
        items[0], group = call("max" if higher_passes else "min", value), [person]
    elif len(others) > 1 or tag(others[0], "numbered") != relation.person.field.id:
        items[1] = window(call("row_number"), [person], [exp.Ordered(this=value, desc=higher_passes)])
    values = select(items, others[0], [join(each) for each in others[1:]], where=where, group=group)
    return Threshold(terms[0], thresholds, values, higher_passes, equal_passes)


def _public_item(relation: Relation, keys: frozenset[str]) -> tuple[Node, frozenset[str], Sequence[Node]] | None:
    """The FROM item that gives all the keys, its fields, and the other items, if all joins are plain."""
    if any(step.args.get("side") or step.args.get("method") for step in relation.joins):
        return None
    items = [relation.first, *(step.this for step in relation.joins)]
    for item in items:
        public: frozenset[str] = tag(item, "public_fields") or frozenset()
        others = [each for each in items if each is not item]
        if keys and keys <= public and others and not ids(fields_in(*others)) & public:
            return item, public, others
    return None


def _reads(node: Node, public: frozenset[str]) -> tuple[bool, bool]:
    """Whether it reads the public item, and whether it reads any other."""
    read = ids(fields_in(node))
    return bool(read & public), bool(read - public)


def _comparison(condition: Node, public: frozenset[str]) -> tuple[Node, Node, bool, bool] | None:
    if type(condition) not in _COMPARISONS:
        return None
    higher_passes, equal_passes = _COMPARISONS[type(condition)]
    value, threshold = condition.this, condition.expression
    if _reads(value, public) == (True, False):
        value, threshold, higher_passes = threshold, value, not higher_passes
    type_name = type_of(value)
    is_split = (_reads(value, public), _reads(threshold, public)) == ((False, True), (True, False))
    if not is_split or type_name != type_of(threshold) or not is_number(type_name) or type_name == "UHUGEINT":
        return None
    wide = "DOUBLE" if is_float(type_name) else type_name if type_name.startswith("DECIMAL") else "HUGEINT"
    return cast(value, wide), cast(threshold, wide), higher_passes, equal_passes
