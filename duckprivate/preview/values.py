"""Preview the calls over one column's values. Their spread is found by trial draws of the real mechanism."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import numpy as np

from duckprivate.draws.fetch import Array
from duckprivate.draws.scores import Scores
from duckprivate.draws.values import from_histogram, from_means, measure_histogram, measure_means
from duckprivate.mechanisms.histogram import Histogram
from duckprivate.mechanisms.sampler import noise_scale
from duckprivate.preview.answers import SALT, Answers, Outlook, decoded, in_all_groups, measurable, outcome_of
from duckprivate.preview.chance import chance_of_best
from duckprivate.preview.scores import best_first, in_scales, standing
from duckprivate.sql.database import Database
from duckprivate.sql.planning.cells import CELL
from duckprivate.sql.planning.plan import Draw, OfValues, Plan
from duckprivate.sql.planning.released import Outcome
from duckprivate.sql.trees import Node, call, cast, double, listed

_QUARTILES = (Fraction(1, 4), Fraction(1, 2), Fraction(3, 4))
_NO_NOISE = Fraction(10**30)
_POINTS_AT_ONCE = 2_000_000


def of_values(plan: Plan, draw: OfValues, database: Database) -> Answers:
    draw = measurable(draw)
    if draw.axis.size == 0:
        return Answers([None] * draw.groups, [None] * draw.groups, Outcome(), lambda *_: Outlook())
    if draw.means:
        return _mean(plan, draw, database)
    groups = _histograms(draw, database)
    if draw.call.function == "private_mode":
        return _mode(plan, draw, groups, database)
    quantiles = draw.quantiles or _QUARTILES
    outcome = outcome_of([_points_at(each, quantiles) for each in groups])
    wanted = listed([float(q) for q in quantiles], "DOUBLE") if draw.decoding.is_list else double(float(quantiles[0]))

    def outlook(group: int, at: Draw) -> Outlook:
        assert isinstance(at, OfValues)
        if not draw.quantiles:
            return _synthesis(groups[group], at)
        batch = _POINTS_AT_ONCE // (len(groups[group].points) + len(quantiles)) + 1
        return _spread(plan, at, lambda copies: from_histogram(at, _repeated(groups[group], copies)), batch, database)

    unclipped = _plain(draw, call("quantile_disc", draw.value, wanted), database)
    return Answers(unclipped, decoded(plan, draw, outcome, database), outcome, outlook)


def _histograms(draw: OfValues, database: Database) -> list[Histogram]:
    whole = measure_histogram(draw, database, SALT)
    return [
        Histogram(np.array([0, end - start]), whole.points[start:end], whole.weights[start:end], whole.unit)
        for start, end in pairwise(whole.starts)
    ]


def _plain(draw: OfValues, aggregate: Node, database: Database) -> list[str | None]:
    """DuckDB's own aggregate of each group's rows."""
    found = dict(database.public_rows(draw.rows.rows(draw.counted).query([CELL, cast(aggregate, "VARCHAR")], [CELL])))
    return [found.get(group) for group in range(draw.groups)]


def _points_at(histogram: Histogram, quantiles: Sequence[Fraction]) -> list[int]:
    reached = np.cumsum(histogram.weights)
    ranks = [-(-int(reached[-1]) * q // 1) for q in quantiles] if len(reached) else []
    return [int(histogram.points[reached.searchsorted(rank)]) for rank in ranks]


def _repeated(histogram: Histogram, copies: int) -> Histogram:
    points, weights = np.tile(histogram.points, copies), np.tile(histogram.weights, copies)
    return Histogram(np.arange(copies + 1) * len(histogram.points), points, weights, histogram.unit)


def _spread(plan: Plan, draw: OfValues, trial: Callable[[int], Outcome], batch: int, database: Database) -> Outlook:
    """`trial` draws for some copies of one group, at most `batch` at a time."""
    trials = 1_000 if draw.groups <= 100 else 200
    items = [item for done in range(0, trials, batch) for item in trial(min(batch, trials - done)).items]
    drawn = np.reshape(items, (-1, len(draw.quantiles) or 1))
    nulls = 1 - len(drawn) / trials
    if nulls > 0.95:
        return Outlook(None, "too few people: nearly all draws are NULL")
    ends = np.quantile(drawn, [0.025, 0.975], axis=0, method="inverted_cdf")
    alone = replace(plan, groups=replace(plan.groups, table=None, columns={}))
    low, high = (decoded(alone, draw, outcome_of([end]), database)[0] for end in ends.tolist())
    share = f"{nulls:.0%} of draws are NULL, and 95% of the others run" if nulls > 0.005 else "95% of draws"
    return Outlook(None, f"{share} from {low} to {high}")


def _mean(plan: Plan, draw: OfValues, database: Database) -> Answers:
    totals, people = measure_means(draw, database, SALT)
    outcome = from_means(replace(draw, call=replace(draw.call, eps=_NO_NOISE)), totals, people)

    def outlook(group: int, at: Draw) -> Outlook:
        def trial(copies: int) -> Outcome:
            assert isinstance(at, OfValues)
            return from_means(at, totals[[group] * copies], people[[group] * copies])

        return _spread(plan, draw, trial, _POINTS_AT_ONCE, database)

    unclipped = _plain(draw, call("avg", draw.value), database)
    return Answers(unclipped, decoded(plan, draw, outcome, database), outcome, outlook)


def _mode(plan: Plan, draw: OfValues, groups: Sequence[Histogram], database: Database) -> Answers:
    before, after = (
        outcome_of([each.points[best_first(each.weights)[:1]].tolist() for each in histograms])
        for histograms in (_histograms(in_all_groups(draw), database), groups)
    )

    def outlook(group: int, at: Draw) -> Outlook:
        weights = groups[group].weights
        if not len(weights):
            return Outlook()
        # The last entry stands for all the points that nobody has.
        steps, copies = np.append(weights[best_first(weights)], 0), np.ones(len(weights) + 1)
        copies[-1] = draw.axis.size - len(weights)
        scale = noise_scale(at.eps, Fraction(1), monotonic=True)
        chance = chance_of_best(in_scales(steps, scale, 1), 1, "permute_and_flip", copies)
        return Outlook(chance, standing(steps[:2].tolist(), Scores(steps, Fraction(1), Fraction(1)), scale))

    return Answers(decoded(plan, draw, before, database), decoded(plan, draw, after, database), after, outlook)


def _synthesis(histogram: Histogram, draw: OfValues) -> Outlook:
    if not len(histogram.points):
        return Outlook()
    drawn = np.asarray(from_histogram(draw, histogram).items)
    if not len(drawn):
        return Outlook(None, "quartiles shown; too few people: one draw was NULL")
    real: Array = np.bincount(histogram.points, histogram.weights, draw.axis.size) / histogram.weights.sum()
    distance = np.abs(np.cumsum(real - np.bincount(drawn, minlength=draw.axis.size) / len(drawn))).max()
    return Outlook(None, f"quartiles shown; one draw of {len(drawn)} values had KS distance {distance:.2g}")
