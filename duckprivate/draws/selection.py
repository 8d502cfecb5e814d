"""Draw winners, and add noise to totals."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from duckprivate.draws.fetch import Array, of_cells
from duckprivate.draws.pruning import measure_contenders
from duckprivate.draws.scores import Scores, measure
from duckprivate.mechanisms.discrete_laplace import discrete_laplace
from duckprivate.mechanisms.sampler import Noise, noise_scale, select
from duckprivate.sql.database import Database
from duckprivate.sql.planning.cells import GROUP, RANK
from duckprivate.sql.planning.plan import Selection, Total, WinnerScore
from duckprivate.sql.planning.released import Outcome

_LARGEST_INTEGERS = {"BIGINT": 2**63 - 1, "HUGEINT": 2**127 - 1}
_LARGEST_DOUBLE = Fraction(sys.float_info.max)


@dataclass(frozen=True)
class Candidates:
    """The best score of each candidate, group after group."""

    scores: Array
    starts: Array  # where each group begins
    cells: Array | None  # a cell of each, if they are not the same as the cells


@dataclass(frozen=True)
class Drawn:
    outcome: Outcome
    scores: Scores
    winning: Array  # the exact score of each item


def draw_selection(draw: Selection, database: Database, salt: int) -> Drawn:
    starts = group_starts(draw, database)
    noise = None if draw.ranked else Noise(draw.rows.cells.size, draw.mechanism)
    scores = (noise and measure_contenders(draw, noise, starts, database)) or measure(draw, database, salt)
    found = candidates(draw, scores, starts, database)
    scale = noise_scale(draw.eps, scores.sensitivity, draw.monotonic, draw.k)
    winners = select(
        found.scores,
        found.starts,
        scale,
        draw.mechanism,
        k=draw.k,
        noise=noise if found.cells is None else None,
    )
    groups, _ = np.nonzero(winners >= 0)
    chosen = winners[winners >= 0]
    cells = chosen if found.cells is None else found.cells[chosen]
    return Drawn(Outcome(groups.tolist(), cells.tolist()), scores, found.scores[chosen])


def group_starts(draw: Selection, database: Database) -> Array:
    if draw.groups == 1:
        return np.array([0, draw.rows.cells.size], np.int64)
    [groups] = of_cells(draw, [GROUP], database)
    return np.searchsorted(groups, np.arange(draw.groups + 1))


def candidates(draw: Selection, scores: Scores, starts: Array, database: Database) -> Candidates:
    """Equal candidates count once, with their best score, which one person moves no more than any score."""
    if not draw.ranked and scores.absent is None:
        return Candidates(scores.values, starts, None)
    cells = np.arange(len(scores.values)) if scores.absent is None else np.flatnonzero(~scores.absent)
    values = scores.values[cells]
    if draw.ranked and len(cells):
        [ranks] = of_cells(draw, [RANK], database)
        firsts = np.flatnonzero(np.diff(ranks[cells], prepend=-1))
        values, cells = np.maximum.reduceat(values, firsts), cells[firsts]
    return Candidates(values, np.searchsorted(cells, starts), cells)


def draw_total(draw: Total, database: Database, salt: int) -> Outcome:
    scores = measure(draw, database, salt)
    return _noisy(draw, range(len(scores.values)), scores.values, scores)


def draw_winner_score(draw: WinnerScore, winner: Drawn) -> Outcome:
    """Given the winners, which are public by now, these are counts like any other."""
    scores, values = winner.scores, winner.winning
    if values.dtype.kind == "f":
        # Rounding to steps can add one step to the difference between two neighbours.
        finer = 2**40 / scores.sensitivity
        values = np.array([math.floor(Fraction(value) * finer) for value in values.tolist()], dtype=object)
        scores = Scores(values, Fraction(2**40 + 1), scores.per_unit * finer)
    return _noisy(draw, winner.outcome.groups, values, scores)


def _noisy(draw: Total | WinnerScore, groups: Sequence[int], values: Array, scores: Scores) -> Outcome:
    noisy = values.astype(object) + discrete_laplace(len(values), scores.sensitivity / draw.eps).astype(object)
    if largest := _LARGEST_INTEGERS.get(draw.decoding.item_type):
        return Outcome(list(groups), np.clip(noisy, -largest, largest).tolist())
    ends = sorted((end - scores.origin) * scores.per_unit for end in (-_LARGEST_DOUBLE, _LARGEST_DOUBLE))
    noisy = np.clip(noisy, math.ceil(ends[0]), math.floor(ends[1]))
    numerator, denominator = scores.per_unit.as_integer_ratio()
    return Outcome(list(groups), (noisy * denominator / numerator + float(scores.origin)).tolist())
