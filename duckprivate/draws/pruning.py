"""Score exactly only the candidates that can still win.

Each candidate's noise is fixed first. One whose cheap upper bound, plus its noise, is below an exact
score plus that one's noise would lose with its exact score too. So the winner is the very one that
scoring everyone would give, and only the running time depends on the data.
"""

from fractions import Fraction

import numpy as np

from duckprivate.draws.fetch import Array, backstop, by_cell
from duckprivate.draws.members import is_worth_two_scans
from duckprivate.draws.scores import Scores, from_sums
from duckprivate.mechanisms.sampler import Noise, noise_scale
from duckprivate.sql.database import Database
from duckprivate.sql.planning import shortcuts
from duckprivate.sql.planning.plan import Clipped, Selection
from duckprivate.sql.planning.threshold import find_threshold

# The first round takes the likeliest candidates up to this share of the work, so that it is often the last.
# Grouping that many rows costs about a fifth of another scan.
_FIRST_SHARE = 0.01
# Past this share, leaving the others out saves less than it costs.
_MOST_SHARE = 0.8


def measure_contenders(draw: Selection, noise: Noise, starts: Array, database: Database) -> Scores | None:
    """Scores that are exact for all who can win, and upper bounds for the rest. None if that cannot help."""
    scoring, size = draw.scores, draw.rows.cells.size
    if not isinstance(scoring, Clipped) or not shortcuts.can_bound(draw, scoring) or size == 0:
        return None
    if not is_worth_two_scans(draw, database) or find_threshold(draw, scoring):
        return None
    scale = noise_scale(draw.eps, scoring.sensitivity, draw.monotonic, draw.k)
    with backstop(draw):
        # The bounds count all of a person's groups, so they would then rule out little.
        if draw.rows.members and database.public_rows(shortcuts.keeps_few_rows(draw.rows.members))[0][0]:
            return None
        sums, rows = by_cell(shortcuts.bounds(draw, scoring), 2, size, database)
        exact = rows == 0
        scores = from_sums(draw, scoring, [sums], database)
        wanted = _likeliest(scores.values, rows, noise, starts, float(min(scale, Fraction(10**300))), draw.k) & ~exact
        # That was only a guess. No bound may stand for a score until the exact test has ruled its candidate out.
        while wanted.any() or (wanted := noise.can_win(scores.values, exact, starts, scale, draw.k)).any():
            if rows[wanted].sum() > _MOST_SHARE * rows.sum():
                wanted, cells = np.ones(size, bool), None
            else:
                cells = shortcuts.some_cells(draw, np.flatnonzero(wanted).tolist())
            query = shortcuts.scores_of(draw, scoring, cells)
            sums = np.where(wanted, by_cell(query, 1, size, database)[0], sums)
            exact |= wanted
            scores = from_sums(draw, scoring, [sums], database)
            wanted = np.zeros(size, bool)
    return scores


def _likeliest(bounds: Array, rows: Array, noise: Noise, starts: Array, scale: float, k: int) -> Array:
    """The best k of each group by noisy bound, and then as many more as are cheap."""
    groups = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    order = np.argsort(-(bounds.astype(np.float64) + scale * noise.approximate()))
    order = order[np.argsort(groups[order], kind="stable")] if len(starts) > 2 else order
    place = np.arange(len(order)) - starts[groups]
    work = np.cumsum(rows[order])
    before = np.concatenate([[0], work])[starts]
    wanted = np.zeros(len(order), bool)
    wanted[order] = (place < k) | (work - before[groups] <= _FIRST_SHARE * np.diff(before)[groups])
    return wanted
