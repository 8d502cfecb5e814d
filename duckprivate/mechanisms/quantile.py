"""Quantiles, by the exponential mechanism and recursive splitting.

One quantile. A point's utility is -max(below - t, t - at_or_below, 0), where n is the total weight
and t is q * n less a tiny constant (plus it, for q = 0). The constant breaks ties as SQL's
quantile_disc does. Adding weight w anywhere moves a utility by at most max(q, 1 - q) * w, and a
person adds at most `unit`. So the draw is eps-differentially private, and eps-bounded-range.

NULL is a candidate too, with the utility of a point beyond the nearer end of the data: about
-min(q, 1 - q) * n. Adding w moves that by at most w / 2, so the proof stands: see `abstain`.

A list. The middle quantile is drawn first. It splits the data and the domain in two, and the others
are sought in their own half, with q rescaled. A split often falls on a value that many people
share, and both halves need their part of that weight. So each point is first cut into equal slices,
with everyone's weight spread evenly over them, and the draws choose among slices.

Given the earlier levels, the parts of one level are disjoint and public. A person with weight w_j in
part j changes the log-probability of its draw within a range of (eps / depth) * w_j / unit, and the
w_j sum to at most `unit`. So a whole level is (eps / depth)-bounded-range, and the list is
eps-differentially private and costs rho = eps^2 / (8 * depth) in zCDP. NULL stands in the first
draw alone, with the utility that the most extreme q of the first two levels gives it, and makes the
whole list NULL.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from duckprivate.mechanisms.abstain import COPIES, NULL, null_penalties
from duckprivate.mechanisms.groups import Indices, Integers, integer_type, search, spread, starts_of
from duckprivate.mechanisms.histogram import Histogram
from duckprivate.mechanisms.rings import Peak, draw
from duckprivate.mechanisms.sampler import noise_scale

# A split can misplace one slice of a tie: a millionth of it, unless the grid is too long for that.
SLICES = 1 << 20

# Ties are broken by one part in this many of a person.
_TIE_PARTS = 1 << 15

# A point beyond the data is as good a minimum as any, so NULL would win however many people there were.
_LEAST_SHARE = Fraction(1, 20)


def depth(count: int) -> int:
    """The number of levels that a list of `count` quantiles takes, each with an equal part of eps."""
    return count.bit_length()


def null_share(qs: Sequence[Fraction]) -> Fraction:
    """What each person takes from NULL's utility. Deeper levels are left out, or NULL would hide useful long lists."""
    middle = len(qs) // 2
    early = [part[len(part) // 2] for part in (qs[:middle], qs, qs[middle + 1 :]) if part]
    return max(min(early[0], 1 - early[-1]), _LEAST_SHARE)


def quantiles(histogram: Histogram, size: int, qs: Sequence[Fraction], eps: Fraction) -> Indices:
    """For each group, which spends `eps`, a sorted row of points or a row of NULL. `qs` is sorted and distinct."""
    slices = 1 if len(qs) == 1 else min(SLICES, ((1 << 63) - 1) // (COPIES * size))
    ranks = _Ranks(histogram, size, slices)
    zeros = np.zeros(histogram.groups, np.int64)
    start = _Split(Fraction(0), zeros, zeros.astype(ranks.dtype))
    end = _Split(Fraction(1), zeros + (size * slices - 1), ranks.totals)
    drawn = np.column_stack(_between(ranks, start, end, qs, eps / depth(len(qs)), null_share(qs)))
    return np.where((drawn == NULL).any(axis=1, keepdims=True), NULL, drawn // slices)


class _Ranks:
    """The cumulative weight over slices, and its inverse. Each slice of a point has that point's weight."""

    def __init__(self, histogram: Histogram, size: int, slices: int) -> None:
        self.slices, self.size, self.unit = slices, size, histogram.unit * slices
        self.starts, self.points, self.weights = histogram.starts, histogram.points, histogram.weights
        if len(self.points) == 0:
            # Something to index, which belongs to no group.
            self.points = self.weights = np.zeros(1, np.int64)
        # The running sum may wrap across groups, but differences within one group are still exact.
        running = starts_of(self.weights)
        before = running[self.starts]
        self.reached = running[1:]
        if before[:-1].any():
            self.reached -= spread(before[:-1], self.starts)
        self.largest = max(int(np.diff(before).max(initial=0)), 1) * slices
        self.dtype = integer_type(self.largest)
        self.totals = np.diff(before).astype(self.dtype) * slices

    def around(self, groups: Indices, chosen: Indices) -> tuple[Integers, Integers]:
        """The weight below each chosen slice, and the weight at or below it."""
        points, passed = np.divmod(chosen, self.slices)
        first = self.starts[groups]
        entries = search(self.points, first, self.starts[groups + 1], points) - 1
        found = entries >= first
        reached = (self.reached[entries] * found).astype(self.dtype)
        own = (self.weights[entries] * (found & (self.points[entries] == points))).astype(self.dtype)
        below = (reached - own) * self.slices + own * passed
        return below, below + own

    def holding(self, ranks: Integers) -> Indices:
        """The last slice with at most `ranks` below it, or 0. There is a row of ranks for each group."""
        first, end = self.starts[:-1, np.newaxis], self.starts[1:, np.newaxis]
        clipped = np.clip(ranks, 0, self.largest).astype(self.dtype)
        entries = search(self.reached, first, end, (clipped // self.slices).astype(np.int64))
        held: Indices = self.points.take(entries, mode="clip") * self.slices
        if self.slices > 1:
            own = self.weights.take(entries, mode="clip")
            below = (self.reached.take(entries, mode="clip") - own).astype(self.dtype) * self.slices
            held += np.clip((clipped - below) // np.maximum(own, 1), 0, self.slices).astype(np.int64)
        return np.where(ranks < 0, 0, np.where(entries < end, held, self.size * self.slices))


@dataclass(frozen=True)
class _Split:
    """A quantile, the slice drawn for it in each group, and the weight below that slice."""

    q: Fraction
    chosen: Indices
    below: Integers


def _between(
    ranks: _Ranks, start: _Split, end: _Split, qs: Sequence[Fraction], eps: Fraction, share: Fraction | None = None
) -> list[Indices]:
    """The slices for `qs`, from the weight between two splits alone. With a `share`, the middle one can be NULL."""
    if not qs:
        return []
    middle = len(qs) // 2
    chosen = _draw_quantile(ranks, start, end, (qs[middle] - start.q) / (end.q - start.q), eps, share)
    if len(qs) == 1:
        return [chosen]
    # After a NULL the other draws are thrown away, so any split will do.
    at = np.maximum(chosen, start.chosen)
    split = _Split(qs[middle], at, ranks.around(np.arange(len(at)), at)[0])
    left = _between(ranks, start, split, qs[:middle], eps)
    return [*left, chosen, *_between(ranks, split, end, qs[middle + 1 :], eps)]


def _draw_quantile(
    ranks: _Ranks, start: _Split, end: _Split, q: Fraction, eps: Fraction, share: Fraction | None
) -> Indices:
    # Utilities are multiplied by `times`, to make them integers.
    times = q.denominator * _TIE_PARTS // math.gcd(q.denominator * ranks.unit, _TIE_PARTS)
    person, worst = ranks.unit * times, ranks.largest * times
    dtype = integer_type(2 * max(worst, person))
    base, top = start.below.astype(dtype) * times, end.below.astype(dtype) * times
    wanted = base + (top - base) // q.denominator * q.numerator + (-1 if q else 1) * (person // _TIE_PARTS)
    # A target beyond this part's weight takes the same from every slice's utility, so shortfalls are
    # measured from the nearest target within it. The last slice's own weight belongs to the next part;
    # `around` counts it as at or below, but target - at_or_below is at most 0 there with it or without.
    targets = np.minimum(np.maximum(wanted, base), top)
    null = None if share is None else null_penalties(top - base, person, share) - np.abs(wanted - targets)

    def shortfall(groups: Indices, chosen: Indices) -> Integers:
        below, at_or_below = (weight.astype(dtype) * times for weight in ranks.around(groups, chosen))
        return np.asarray(np.maximum(np.maximum(below - targets[groups], targets[groups] - at_or_below), 0))

    def within(distances: Integers) -> tuple[Indices, Indices]:
        column = targets[:, np.newaxis]
        lowest, highest = (column - distances - 1) // times, (column + distances) // times
        return ranks.holding(lowest), ranks.holding(highest)

    peak = Peak(start.chosen, end.chosen, worst, shortfall, within, null)
    return draw(peak, noise_scale(eps, max(q, 1 - q) * person, monotonic=False))
