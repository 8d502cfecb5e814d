"""EXPLAIN: a release in plain words. It is free, and reads no private row."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain

from duckprivate.mechanisms.abstain import FAR, people_needed
from duckprivate.mechanisms.accuracy import accuracy, eps_for_accuracy, laplace_accuracy
from duckprivate.mechanisms.quantile import SLICES, depth, null_share
from duckprivate.mechanisms.sampler import Mechanism, noise_scale
from duckprivate.policy.accounting import Balance, Cost
from duckprivate.sql.database import Database
from duckprivate.sql.dialect import render, written
from duckprivate.sql.planning.cells import CELL, GROUP, Cells
from duckprivate.sql.planning.cost import COUNT_SHARE, mechanism_of
from duckprivate.sql.planning.emit import score_query
from duckprivate.sql.planning.plan import BestMean, Clipped, Draw, OfValues, Selection, Total, WinnerScore
from duckprivate.sql.planning.prepare import Prepared
from duckprivate.sql.rows import Rows
from duckprivate.sql.trees import call, column, named, select

BETA = 0.05
_SURE = f"with probability {1 - BETA:.0%}"

Line = tuple[str, str]


def explain(prepared: Prepared, database: Database, balance: Balance) -> Rows:
    lines: list[Line] = []
    for index, plan in enumerate(prepared.plans):
        for draw in plan.draws:
            lines.append(("release", written(draw.call.use)))
            if prepared.reads_earlier(index):
                lines.append(
                    (
                        "adaptive",
                        "its sizes are known only once the earlier release is drawn",
                    )
                )
            lines += [("groups", _cells(plan.groups, "groups"))] * bool(plan.groups.table)
            lines += _draw(draw, database)
            lines.append(("score query", database.shown(score_query(draw))))
    lines += [("public table", f"{table} = {render(query, pretty=True)}") for table, query in database.staged]
    lines.append(("budget", _budget(balance, sum((charge.cost for charge in prepared.charges), Cost()))))
    return Rows([("explain_key", "VARCHAR"), ("explain_value", "VARCHAR")], lines)


def _draw(draw: Draw, database: Database) -> Iterator[Line]:
    if isinstance(draw, Selection):
        yield (
            "domain",
            _cells(draw.rows.cells, "candidates" if draw.groups == 1 else "candidates in all groups"),
        )
    elif isinstance(draw, OfValues):
        yield "domain", f"{draw.axis.size:,} points; public because: {'; '.join(draw.axis.why)}"
    yield "person", _person(draw)
    yield "clipping", _clipping(draw)
    yield from _accuracy(draw, database)
    eps = f"eps {_figure(draw.call.eps)}" + (f", or {_figure(draw.eps)} for each group" if draw.split.parts > 1 else "")
    yield "cost", "nothing: only public data is read" if draw.split.free else eps


def _cells(cells: Cells, what: str) -> str:
    return (
        f"{cells.size:,} {what}, by {', '.join(map(written, cells.keys))}; public because: {'; '.join(cells.reasons)}"
    )


def _person(draw: Draw) -> str:
    if draw.call.trusted or draw.split.free:
        return "unknown: the sensitivity is trusted" if draw.call.trusted else "none: the data is public"
    limit = draw.split.limit
    return draw.rows.relation.person.name + (
        f", who counts in at most {limit} of the groups, picked at random" if limit else ""
    )


def _clipping(draw: Draw) -> str:
    scored = draw.of if isinstance(draw, WinnerScore) else draw
    if isinstance(scored, OfValues):
        if scored.call.function == "private_mode":
            return "a person counts once for each point"
        return "values are clamped to the domain, and each person has one unit of weight, split over their rows"
    assert isinstance(scored, Selection | Total)
    scores = scored.scores
    if isinstance(scores, BestMean):
        ends = f"[{_figure(scores.lower)}, {_figure(scores.upper)}]"
        return f"each person's mean is clamped to {ends}, and the worst value pads up to {scores.min_people} people"
    if not isinstance(scores, Clipped):
        is_zero = scored.call.trusted and scores.missing is None
        return "nothing is clipped" + ", and a missing score counts 0" * is_zero
    ranges = [
        f"[{_figure(term.lowest / scores.per_unit)}, {_figure(term.highest / scores.per_unit)}]"
        for term in scores.private_terms
    ]
    return f"each person's share of each score is clipped to {' and '.join(ranges)}"


def _sensitivity(draw: Selection | Total) -> Fraction:
    scores = draw.scores
    if isinstance(scores, BestMean):
        return (scores.upper - scores.lower) / scores.min_people
    return scores.sensitivity / scores.per_unit if isinstance(scores, Clipped) else scores.sensitivity


def _accuracy(draw: Draw, database: Database) -> Iterator[Line]:
    if isinstance(draw, Selection):
        sizes = select([named(call("count", CELL), "size")], draw.rows.cells.table, group=[GROUP])
        size = database.public_rows(select([call("max", column("size"))], sizes))[0][0] or 1
        what = "each winner's clipped score is within {} of the best" + " left" * (draw.k > 1)
        return _of_selection(draw, what, size, _sensitivity(draw), draw.mechanism, draw.monotonic, draw.k)
    if isinstance(draw, OfValues):
        return chain(_of_values(draw), _of_null(draw))
    assert isinstance(draw, Total | WinnerScore)
    scale = _sensitivity(draw.of if isinstance(draw, WinnerScore) else draw) / draw.eps
    lines = [
        ("mechanism", f"discrete Laplace noise of scale {_figure(scale)}"),
        (
            "accuracy",
            f"{_SURE}, each value is within {_figure(laplace_accuracy(scale, BETA))} of the clipped one",
        ),
    ]
    return iter(lines)


def _of_values(draw: OfValues) -> Iterator[Line]:
    size, function = max(draw.axis.size, 1), draw.call.function
    if function == "private_mode":
        what = "the winner has at most {} fewer people than the mode"
        return _of_selection(draw, what, size, Fraction(1), "permute_and_flip", monotonic=True)
    if function == "private_avg":
        what = "the result is NULL or its error is at most a step + {} × (upper - lower) / people"
        # Chances fall geometrically on each side of the mean, so the number of points does not matter.
        return _of_selection(draw, what, 2, Fraction(1))
    if function == "private_synthesize":
        return _of_synthesis(draw, size)
    distinct = set(draw.quantiles)
    if len(distinct) == 1:
        what = "the result is NULL or its rank is within {} people of the quantile's"
        return _of_selection(draw, what, size, max(draw.quantiles[0], 1 - draw.quantiles[0]))
    levels = depth(len(distinct))
    # Each level draws with a part of eps, among slices of the points, and its error carries down.
    what = f"the list is NULL or each rank is within {{}} people of its quantile's, after {levels} levels of splitting"
    return _of_selection(draw, what, size * SLICES * len(distinct), Fraction(levels), spread=levels)


def _of_null(draw: OfValues) -> Iterator[Line]:
    size = max(draw.axis.size, 1)
    if qs := sorted(set(draw.quantiles)):
        middle = qs[len(qs) // 2]
        scale = noise_scale(draw.eps / depth(len(qs)), max(middle, 1 - middle), monotonic=False)
        people = people_needed(math.log(size * (SLICES if len(qs) > 1 else 1)), scale, null_share(qs), 0, BETA)
    elif draw.means and draw.axis.grid:
        grid = draw.axis.grid
        miss = min(Fraction(grid.step, grid.upper - grid.lower), Fraction(1)) / 2
        people = people_needed(math.log(size), 2 / draw.eps, FAR, miss, BETA)
    elif draw.k:
        people = people_needed(_log_multisets(size, draw.k), 2 / draw.eps, FAR, Fraction(1, 2 * draw.k), BETA)
    else:
        yield from [("too few people", "the result is NULL")] * (draw.call.function == "private_synthesize")
        return
    yield "too few people", f"the result is NULL; {_SURE}, {_figure(people)} people are enough, and often fewer"


def _log_multisets(size: int, k: int) -> float:
    return math.lgamma(size + k) - math.lgamma(size) - math.lgamma(k + 1)


def _of_synthesis(draw: OfValues, size: int) -> Iterator[Line]:
    eps = draw.eps if draw.k else draw.eps * (1 - COUNT_SHARE)
    yield "mechanism", f"exponential, of scale {_figure(2 / eps)}, over all multisets of k points"
    if draw.k:
        log_count = _log_multisets(size, draw.k)
        bound = f"{_figure(1 / (2 * draw.k))} + {_figure(float(2 / eps) * (log_count - math.log(BETA)))} / people"
    else:
        yield "size", f"{float(COUNT_SHARE):.0%} of eps buys a noisy count n, and k = 2 × sqrt(eps × n)"
        bound = f"1 / 2k + {_figure(2 / eps)} × (ln(multisets) + {-math.log(BETA):.1f}) / people"
    yield (
        "accuracy",
        f"{_SURE}, the list is NULL or its Kolmogorov-Smirnov distance is at most {bound}; it is typically far less",
    )


def _of_selection(
    draw: Draw,
    what: str,
    size: int,
    sensitivity: Fraction,
    mechanism: Mechanism = "exponential",
    monotonic: bool = False,
    k: int = 1,
    spread: int = 1,
) -> Iterator[Line]:
    scale = noise_scale(draw.eps, sensitivity, monotonic, k)
    yield (
        "mechanism",
        f"{mechanism_of(draw)}{', monotonic' * monotonic}, with noise of scale {_figure(scale)}",
    )
    error = spread * accuracy(size, draw.eps, sensitivity, BETA, mechanism, monotonic, k)
    yield "accuracy", f"{_SURE}, {what.format(_figure(error))}"
    if 1e-300 < error < 1e300:
        errors = [10.0 ** (math.floor(math.log10(error)) + power) for power in (1, 0, -1)]
        needed = (eps_for_accuracy(size, each / spread, sensitivity, BETA, mechanism, monotonic, k) for each in errors)
        pairs = [f"{_figure(each)} needs eps {_figure(eps * draw.split.parts)}" for each, eps in zip(errors, needed)]
        yield "other errors", "; ".join(pairs)


def _budget(balance: Balance, cost: Cost) -> str:
    if not cost.eps:
        return "not needed"
    if balance.budget is None:
        return "none is set, so the release would be refused: CALL set_privacy_budget(...)"
    after = balance.after(cost)
    if not after.fits:
        return f"{_figure(balance.remaining)} is left, which is too little: the release would be refused"
    return f"{_figure(balance.remaining)} is left now, and {_figure(after.remaining)} would be left after it"


def _figure(value: Fraction | float) -> str:
    return f"{float(max(min(value, 1e308), -1e308)):.4g}" if value != math.inf else "inf"
