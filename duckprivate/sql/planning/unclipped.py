"""Scores that are public or trusted, and so are used as they are. No private row decides whether they can be had."""

from collections.abc import Mapping

from sqlglot import exp

from duckprivate.sql.fields import decimal_digits, is_integer, type_of
from duckprivate.sql.labels.aggregates import guarded_aggregate, require_number
from duckprivate.sql.labels.context import Context
from duckprivate.sql.labels.filters import aggregates_in
from duckprivate.sql.labels.grouping import substituted
from duckprivate.sql.planning.calls import Call, with_option
from duckprivate.sql.planning.cells import CELL, Matched
from duckprivate.sql.planning.plan import Unclipped
from duckprivate.sql.planning.utility import without_filter
from duckprivate.sql.refusals import refuse
from duckprivate.sql.trees import (
    Node,
    call,
    called,
    cast,
    named,
    not_null,
    number,
    select,
    tag,
    tagged,
    unique,
)

STAND_IN = "stand-in"  # the column of the cells that has the score of a candidate with no rows
_ADDING = frozenset({"count", "count_if", "countif", "sum"})


def stand_in(source: Call, utility: Node) -> Mapping[str, Node]:
    """The public score that takes the place of a missing one, unless `missing_score` gives it.

    A failure would show that the score is missing, and so would a candidate that can no longer win.
    """
    if "missing_score" in source.arguments or not source.trusted:
        return {}
    aggregates = aggregates_in(utility)
    if aggregates and all(map(_adds_up, aggregates)):
        zeros = {each: cast(number(0), type_of(each)) for each in aggregates}
        return {STAND_IN: cast(substituted(utility, zeros), "DOUBLE")}
    if (source.function == "private_argmin") != isinstance(utility, exp.Neg):
        raise refuse(
            "a candidate that has no score would count 0, and could win by it.",
            source.use,
            "Failing, or leaving it out, could reveal why it has none. Give the worst score that there can be:",
            with_option(source.use, f"missing_score := {1 if source.function == 'private_argmin' else -1}e9"),
        )
    return {STAND_IN: cast(number(0), "DOUBLE")}


def plan_unclipped(context: Context, source: Call, utility: Node, rows: Matched) -> Unclipped:
    """Each aggregate becomes a field, since TRY cannot hold one. `unclipped` computes those first."""
    missing = source.arguments.number("missing_score") if "missing_score" in source.arguments else None
    values = {key: field.node for key, field in rows.cells.columns.items()}
    aggregates = {}
    for each in unique(aggregates_in(utility)):
        running = guarded_aggregate(context, each)
        if _adds_up(each) and missing is None and source.trusted:
            running = call("coalesce", running, number(0))
        field = context.field_for("aggregate", each, type_of(running))
        values[each], aggregates[field.id] = field.node, running
    over_fields = substituted(utility, values) if aggregates else utility
    require_number(over_fields, utility)
    own_type = type_of(context.guard.value(over_fields))
    is_whole = is_integer(own_type) and own_type != "UHUGEINT"
    type_name = "HUGEINT" if is_whole else own_type if decimal_digits(own_type) else "DOUBLE"
    score = tagged(context.guard.cast(over_fields, type_name), aggregates=aggregates)
    return Unclipped(score, type_name, bool(aggregates), source.arguments.positive("sensitivity"), missing)


def unclipped(rows: Matched, of: Unclipped, sign: int) -> Node:
    """`cell`, its best score with nothing enforced, and 1 if it has one."""
    if not of.aggregated:
        best = call("max" if sign > 0 else "min", of.score)
        return rows.rows().query([CELL, best, cast(not_null(best), "BIGINT")], [CELL])
    keys = [CELL, *(field.node for field in rows.cells.columns.values())]
    aggregates = [named(each, label) for label, each in tag(of.score, "aggregates").items()]
    return select([CELL, of.score, cast(not_null(of.score), "BIGINT")], rows.rows().query([*keys, *aggregates], keys))


def _adds_up(aggregate: Node) -> bool:
    return called(without_filter(aggregate)[0]) in _ADDING
