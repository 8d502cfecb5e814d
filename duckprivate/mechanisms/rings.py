"""The exponential mechanism on a long ordered domain whose utility has a single peak.

A point's shortfall is how far its utility lies below the best. The points whose shortfall is at
most d form an interval, so a few nested intervals cut the domain into rings. A point is proposed as
if it had the least shortfall that its ring allows, and kept with the probability that makes up the
difference. What is kept has probability proportional to exp(-shortfall / scale), exactly, wherever
the rings were cut. NULL is proposed and kept in the same way, as a ring of its own.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from duckprivate.mechanisms import entropy
from duckprivate.mechanisms.abstain import COPIES, NULL
from duckprivate.mechanisms.discrete_laplace import geometric
from duckprivate.mechanisms.groups import Indices, Integers, integer_type, starts_of
from duckprivate.mechanisms.sampler import select


@dataclass(frozen=True)
class Peak:
    """Each group's integer utility over the points from `first` to `last`, both included."""

    first: Indices
    last: Indices
    # No shortfall is larger.
    worst: int
    # (groups, one point for each) -> their shortfalls.
    shortfall: Callable[[Indices, Indices], Integers]
    # Distances -> the first and last point whose shortfall is at most each, as (groups, distances).
    # They may lie beyond `first` and `last`.
    within: Callable[[Integers], tuple[Indices, Indices]]
    # NULL's shortfall in each group, if it is a candidate. It is below 0 where NULL is the best.
    null: Integers | None = None


def draw(peak: Peak, scale: Fraction) -> Indices:
    """One point for each group, or NULL."""
    # Wider rings would mean fewer of them but more rejections.
    width = math.ceil(2 * scale)
    firsts, lasts = _nested_intervals(peak, width)
    lengths = np.diff(lasts - firsts + 1, axis=1, prepend=0)
    count = lengths.shape[1]
    floors = _multiples(width, count)
    # A ring's least shortfall is its level times `width`. The column after the rings is NULL.
    null = np.zeros_like(peak.first) if peak.null is None else peak.null
    null = null.astype(np.result_type(null, integer_type(width)))
    levels = np.column_stack((np.broadcast_to(np.arange(count), lengths.shape), null // width))
    copies = np.column_stack((lengths, lengths.sum(axis=1) * (0 if peak.null is None else COPIES)))
    drawn = np.empty(len(peak.first), np.int64)
    pending = np.arange(len(drawn))
    while len(pending):
        proposed = _propose(levels[pending], copies[pending], scale / width)
        nulls, groups, rings = pending[proposed == count], pending[proposed < count], proposed[proposed < count]
        # A ring is the two ends of its interval, the left one and then the right.
        offsets = entropy.below_each(lengths[groups, rings])
        left_lengths = np.where(rings > 0, firsts[groups, rings - 1] - firsts[groups, rings], 0)
        from_right = lasts[groups, rings] - (offsets - left_lengths)
        points = np.where(offsets < left_lengths, firsts[groups, rings] + offsets, from_right)
        drawn[groups], drawn[nulls] = points, NULL
        excess = np.concatenate((peak.shortfall(groups, points) - floors[rings], null[nulls] % width))
        pending = np.concatenate((groups, nulls))[geometric(len(pending), scale) < excess]
    return drawn


def _multiples(width: int, count: int) -> Integers:
    return np.array([width * ring for ring in range(count)], integer_type(width * (count - 1)))


def _nested_intervals(peak: Peak, width: int) -> tuple[Indices, Indices]:
    """Column j holds the points with a shortfall below (j + 1) * width; the last one holds all."""
    first, last = peak.first[:, np.newaxis], peak.last[:, np.newaxis]

    def intervals(count: int) -> tuple[Indices, Indices]:
        firsts, lasts = peak.within(_multiples(width, min(count, peak.worst // width) + 1)[1:] - 1)
        return np.hstack((np.maximum(firsts, first), first)), np.hstack((np.minimum(lasts, last), last))

    # Enough rings that the outermost is proposed less often than the innermost, in every group.
    firsts, lasts = intervals(1)
    ratio = ((last - first + 1) / (lasts - firsts + 1)).max(initial=1)
    return intervals(int(math.log(ratio) / 2) + 2)


def _propose(levels: Integers, copies: Indices, scale: Fraction) -> Indices:
    """For each row, a column with probability proportional to its copies times exp(-level / scale)."""
    present = copies > 0
    starts = starts_of(present.sum(axis=1))
    winners = select(-levels[present], starts, scale, "exponential", multiplicity=copies[present])
    return present.nonzero()[1][winners[:, 0]]
