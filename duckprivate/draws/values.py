"""Draw a point of an ordered domain, or several: the mode, quantiles, the mean and synthetic data."""

from fractions import Fraction

import numpy as np

from duckprivate.draws.fetch import Array, backstop, by_cell, columns
from duckprivate.draws.members import is_worth_two_scans
from duckprivate.mechanisms.abstain import NULL
from duckprivate.mechanisms.discrete_laplace import discrete_laplace
from duckprivate.mechanisms.histogram import Histogram
from duckprivate.mechanisms.mean import mean
from duckprivate.mechanisms.mode import mode
from duckprivate.mechanisms.quantile import quantiles
from duckprivate.mechanisms.synthesize import choose_k, synthesize
from duckprivate.sql import limits
from duckprivate.sql.database import Database
from duckprivate.sql.planning.cost import COUNT_SHARE
from duckprivate.sql.planning.emit import person_weight, score_query
from duckprivate.sql.planning.plan import OfValues
from duckprivate.sql.planning.released import Outcome
from duckprivate.sql.planning.shortcuts import histogram_by_join


def draw_values(draw: OfValues, database: Database, salt: int) -> Outcome:
    if draw.axis.size == 0:
        return Outcome()
    if draw.means:
        totals, people = measure_means(draw, database, salt)
        return from_means(draw, totals, people)
    return from_histogram(draw, measure_histogram(draw, database, salt))


def from_histogram(draw: OfValues, histogram: Histogram) -> Outcome:
    size = draw.axis.size
    if draw.quantiles:
        distinct = sorted(set(draw.quantiles))
        return _outcome(quantiles(histogram, size, distinct, draw.eps)[:, [distinct.index(q) for q in draw.quantiles]])
    if draw.call.function == "private_mode":
        return _outcome(mode(histogram, size, draw.eps)[:, None])
    return _outcome(synthesize(histogram, size, draw.k, draw.eps)) if draw.k else _synthesize_some(draw, histogram)


def measure_histogram(draw: OfValues, database: Database, salt: int) -> Histogram:
    shortcut = histogram_by_join(draw) if is_worth_two_scans(draw, database) else None
    with backstop(draw):
        groups, points, weights = columns(shortcut or score_query(draw, salt), 3, database)
    starts = np.searchsorted(groups, np.arange(draw.groups + 1))
    return Histogram(starts, points.astype(np.int64), weights.astype(np.int64), person_weight(draw))


def measure_means(draw: OfValues, database: Database, salt: int) -> list[Array]:
    """For each group, the sum of its people's means and the number of those people."""
    with backstop(draw):
        return by_cell(score_query(draw, salt), 2, draw.groups, database)


def from_means(draw: OfValues, totals: Array, people: Array) -> Outcome:
    assert draw.means
    return _outcome(mean(totals, people, draw.axis.size, draw.unit, draw.eps, draw.means.highest)[:, None])


def _synthesize_some(draw: OfValues, histogram: Histogram) -> Outcome:
    """A noisy count of each group's people decides how many values it gets."""
    eps = draw.eps * (1 - COUNT_SHARE)
    groups: list[int] = []
    items: list[int | float] = []
    noise = discrete_laplace(histogram.groups, histogram.unit / (draw.eps * COUNT_SHARE))
    for group, (start, end) in enumerate(zip(histogram.starts, histogram.starts[1:])):
        own = Histogram(
            np.array([0, end - start]),
            histogram.points[start:end],
            histogram.weights[start:end],
            histogram.unit,
        )
        people = round(Fraction(int(own.weights.sum()) + int(noise[group]), histogram.unit))
        k = min(choose_k(people, eps, draw.axis.size, draw.groups), limits.RESULT_VALUES // draw.groups)
        points = _outcome(synthesize(own, draw.axis.size, k, eps)).items
        items += points
        groups += [group] * len(points)
    return Outcome(groups, items)


def _outcome(points: Array) -> Outcome:
    """From a row of points for each group. A group that drew NULL has no items."""
    drawn = points != NULL
    return Outcome(drawn.nonzero()[0].tolist(), points[drawn].tolist())
