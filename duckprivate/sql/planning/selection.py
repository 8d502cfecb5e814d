"""Plan the functions that choose among candidates, and the totals beside them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from sqlglot import exp

from duckprivate.sql import limits
from duckprivate.sql.dialect import written
from duckprivate.sql.fields import fields_in
from duckprivate.sql.keys import Key
from duckprivate.sql.labels.filters import aggregates_in
from duckprivate.sql.labels.grouping import substituted
from duckprivate.sql.labels.relation import Relation
from duckprivate.sql.labels.select import refuse_regrouping
from duckprivate.sql.planning.block import Block, Data
from duckprivate.sql.planning.calls import Call, is_mean, mean_needs_bounds
from duckprivate.sql.planning.cells import CANDIDATE, Matched, match_rows, public_keys, stage_cells
from duckprivate.sql.planning.plan import (
    BestMean,
    Clipped,
    Decoding,
    Selection,
    Total,
    Unclipped,
    WinnerScore,
)
from duckprivate.sql.planning.shares import best_mean, clipped, public_values
from duckprivate.sql.planning.unclipped import plan_unclipped, stand_in
from duckprivate.sql.planning.utility import PEOPLE, Term, read_utility, summand, without_filter
from duckprivate.sql.refusals import refuse
from duckprivate.sql.trees import Node, call, column, fold, name, tag, unique

ITEM = column("item")
# Eight billion shares of this size add up to a BIGINT. The number of people must not decide a sum's type.
_LARGEST_BIGINT_SHARE = 2**30


def is_aggregated(data: Data, relation: Relation) -> bool:
    """Whether each GROUP BY group is a candidate, as opposed to each input row."""
    return relation.keys is None and bool(aggregates_in(data["utility"]))


def is_determined(expression: Node, keys: Sequence[Node]) -> bool:
    return not fields_in(substituted(expression, dict.fromkeys(keys, exp.Null())))


def plan_selection(block: Block, source: Call, data: Data) -> Selection:
    relation, utility = block.relation, data["utility"]
    if aggregates_in(source.arguments["utility"]):
        refuse_regrouping(relation, source.use)
    is_clipped = relation.private and not source.trusted
    if (is_clipped or source.of_mean) and not aggregates_in(utility):
        raise refuse(
            "the utility is no aggregate of the private rows.",
            utility,
            "A single row's value is one person's secret, so the row with the best one cannot be released.\n"
            "To choose by each candidate's total, GROUP BY the candidate, and write in its place:",
            f"sum({written(utility)})",
        )
    if is_clipped and not source.of_mean and is_mean(without_filter(utility)[0]):
        raise mean_needs_bounds(utility, source.function)
    chosen = _chosen(block, source, data)
    if source.of_mean and not relation.private:
        relation = block.people(source)
    terms = read_utility(utility) if is_clipped and not source.of_mean else None
    keys = public_keys(_cell_keys(block, data, list(chosen.values())), relation, "candidates")
    public = public_values(terms) if terms else stand_in(source, utility) if relation.private else {}
    rows, ranked = candidate_rows(block, relation, keys, chosen, public)
    scores: Clipped | BestMean | Unclipped
    if source.of_mean:
        scores = best_mean(block.context, source, utility, rows)
    elif terms:
        scores = clipped(block.context, source, terms, source.arguments.positive("sensitivity"), rows, source.monotonic)
    else:
        scores = plan_unclipped(block.context, source, utility, rows)
    return selection(block, source, rows, scores, ranked)


def plan_mode(block: Block, source: Call, value: Node, key: Key) -> Selection:
    rows, ranked = candidate_rows(block, block.people(source), {value: key}, {"value": value}, {})
    scores = clipped(block.context, source, PEOPLE, Fraction(1), rows, monotonic=True)
    return replace(selection(block, source, rows, scores, ranked), mechanism="permute_and_flip", monotonic=True)


def selection(
    block: Block, source: Call, rows: Matched, scores: Clipped | BestMean | Unclipped, ranked: bool
) -> Selection:
    is_list = source.function == "private_top_k"
    k = min(source.arguments.whole("k"), max(rows.cells.size, 1)) if is_list else 1
    require_small(source, k * block.groups.size)
    is_complete = block.groups.table and all(
        rows.relation.domain.is_public(key.value) for key in rows.cells.keys.values()
    )
    return Selection(
        source,
        block.split(source),
        rows,
        Decoding(CANDIDATE, table=rows.cells.table, is_list=is_list),
        scores,
        source.mechanism,
        source.monotonic,
        sign=-1 if source.function == "private_argmin" else 1,
        k=k,
        ranked=ranked,
        by_group=match_rows(block.context, rows.relation, block.groups) if is_complete else None,
    )


def require_small(source: Call, values: int) -> None:
    if values > limits.RESULT_VALUES:
        raise refuse(f"the result could hold over {limits.RESULT_VALUES:,} values.", source.use, "Ask for fewer.")


def candidate_rows(
    block: Block,
    relation: Relation,
    keys: Mapping[Node, Key],
    chosen: Mapping[str, Node],
    public: Mapping[str, Node],
) -> tuple[Matched, bool]:
    """The rows beside their cells, and whether several cells can be one candidate."""
    members = [exp.PropertyEQ(this=name(label), expression=value) for label, value in chosen.items()]
    candidate = exp.Struct(expressions=members) if len(members) > 1 else members[0].expression
    ranked = not all(key in chosen.values() or key in block.groups.keys for key in keys)
    cells = stage_cells(block.context, relation, block.groups, keys, candidate, public, ranked)
    return match_rows(block.context, relation, cells), ranked


def _chosen(block: Block, source: Call, data: Data) -> dict[str, Node]:
    """The columns of the candidate, by name."""
    groups = list(block.groups.keys)
    if "candidate" in data:
        columns = [] if is_determined(data["candidate"], groups) else [("candidate", data["candidate"])]
    elif is_aggregated(data, block.relation):
        columns = [(_label(key), key) for key in block.keys if key not in groups]
    else:
        used = [block.scope.own(each) for each in source.arguments["utility"].find_all(exp.Column)]
        outputs = [each for each in block.scope.outputs if not each.merged and each.value not in (*used, *groups)]
        is_scores = block.relation.keys is not None
        columns = [
            (each.name, each.value)
            for each in outputs
            if (not aggregates_in(each.value) if is_scores else block.relation.domain.is_public(each.value))
        ]
    if not columns or any(aggregates_in(value) for _, value in columns):
        raise refuse(
            "there is nothing to choose from.",
            source.use,
            "Keys that the SELECT list shows split the result into groups, and the others are the candidates.\n"
            "Group by the candidate and leave it out of the SELECT list, or name a public candidate first:",
            f"SELECT {source.function.upper()}(candidate, utility, ...) FROM ...",
        )
    chosen: dict[str, Node] = {}
    for label, value in columns:
        if value not in chosen.values():
            chosen[f"{label}_{len(chosen)}" if fold(label) in map(fold, chosen) else label] = value
    return chosen


def _label(key: Node) -> str:
    original = tag(key, "written") or key
    return str(original.name) if isinstance(original, exp.Column) else written(original)


def _cell_keys(block: Block, data: Data, chosen: Sequence[Node]) -> list[Node]:
    if block.relation.keys is not None:
        return unique(block.relation.keys)
    keys = list(block.keys) if is_aggregated(data, block.relation) else []
    return unique([*keys, *(each for each in chosen if not (keys and is_determined(each, keys)))])


def plan_total(block: Block, source: Call, data: Data) -> Total:
    rows = match_rows(block.context, block.people(source), block.groups)
    if source.function == "private_count":
        scores, type_name = (
            clipped(block.context, source, PEOPLE, Fraction(1), rows, monotonic=False),
            "BIGINT",
        )
    else:
        term = Term((summand(call("sum", data["x"])),))
        scores = clipped(block.context, source, term, source.arguments.positive("sensitivity"), rows, monotonic=False)
        is_whole = term.summands[0].whole and scores.per_unit == 1 and scores.sensitivity.denominator == 1
        type_name = "DOUBLE" if not is_whole else "BIGINT" if scores.sensitivity <= _LARGEST_BIGINT_SHARE else "HUGEINT"
    return Total(source, block.split(source), rows, Decoding(ITEM, type_name), scores)


def plan_winner_score(source: Call, selections: Sequence[Selection]) -> WinnerScore:
    winners = [each for each in selections if each.call.function in ("private_argmax", "private_argmin")]
    if len(winners) != 1:
        raise refuse(
            f"PRIVATE_WINNER_SCORE needs one PRIVATE_ARGMAX or PRIVATE_ARGMIN beside it, not {len(winners)}.",
            source.use,
            "Write it as:",
            "SELECT PRIVATE_ARGMAX(count(*), 0.5, 1), PRIVATE_WINNER_SCORE(0.5) FROM ...",
        )
    [winner] = winners
    return WinnerScore(source, winner.split, winner.rows, Decoding(ITEM, "DOUBLE"), winner)
