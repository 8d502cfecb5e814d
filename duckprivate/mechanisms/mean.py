"""The mean, as a choice among public points.

Privacy. A point at position p has utility -|total - people * p|. Adding a person whose own mean is
m, between 0 and the last position, moves that by at most |m - p|, so by at most the last position.
This is the exponential mechanism at that sensitivity: eps-differentially private, and
eps-bounded-range. The number of people stays private.

NULL is a candidate too, with the utility of a point that is two thirds of the range from everyone's
mean. A person moves that by less than the last position, so the proof stands: see `abstain`.
"""

from fractions import Fraction

import numpy as np

from duckprivate.mechanisms.abstain import FAR, null_penalties
from duckprivate.mechanisms.groups import Indices, Integers, integer_type
from duckprivate.mechanisms.rings import Peak, draw
from duckprivate.mechanisms.sampler import noise_scale


def mean(totals: Integers, people: Indices, size: int, unit: int, eps: Fraction, last: int | None = None) -> Indices:
    """One of two or more grid points for each group, which spends `eps`, or NULL.

    Point i has position i * unit, but the final point has `last` if that is given, for a shorter
    final step. `totals` sums the people's own means, each an integer from 0 to the final position.
    """
    end = (size - 1) * unit if last is None else last
    worst = int(people.max(initial=1)) * end
    dtype = integer_type(2 * max(worst, size * unit))
    totals, people = totals.astype(dtype), people.astype(dtype)
    everyone, divisors = np.arange(len(people)), np.maximum(people, 1)

    def miss(groups: Indices, points: Indices) -> Integers:
        return np.asarray(np.abs(totals[groups] - people[groups] * np.minimum(points.astype(dtype) * unit, end)))

    def last_point_up_to(sums: Integers) -> Indices:
        """The last point with people * position <= sums, or -1. `sums` has a column for each group."""
        positions = np.clip(np.where(people > 0, sums // divisors, (sums >= 0).astype(dtype) * (end + 1) - 1), -1, end)
        return np.where(positions == end, size - 1, positions.astype(dtype) // unit).astype(np.int64)

    nearest = last_point_up_to(totals)
    best = np.minimum(miss(everyone, nearest), miss(everyone, np.minimum(nearest + 1, size - 1)))

    def within(distances: Integers) -> tuple[Indices, Indices]:
        reach = best + distances[:, np.newaxis]
        return last_point_up_to(totals - reach - 1).T + 1, last_point_up_to(totals + reach).T

    def shortfall(groups: Indices, points: Indices) -> Integers:
        return np.asarray(miss(groups, points) - best[groups])

    first = np.zeros(len(people), np.int64)
    peak = Peak(first, first + (size - 1), worst, shortfall, within, null_penalties(people * end, end, FAR) - best)
    return draw(peak, noise_scale(eps, Fraction(end), monotonic=False))
