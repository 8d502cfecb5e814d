"""Slow, plain versions of the mechanisms, which share no code with the real ones."""

import itertools
import math
from collections import defaultdict
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
from scipy import integrate, stats

from duckprivate.mechanisms.histogram import Histogram
from tests.statistics import softmax

NOISE = {"exponential": stats.gumbel_r, "permute_and_flip": stats.expon, "laplace": stats.laplace}


def winners(scores, starts, scale, mechanism, words, k=1, multiplicity=None):
    """Each group's best k, in 60-digit arithmetic, when the uniforms start with `words`."""
    noisy = [
        Fraction(score) / scale + _noise(mechanism, word, 1 if multiplicity is None else int(multiplicity[i]))
        for i, (score, word) in enumerate(zip(scores.tolist(), words.tolist()))
    ]
    rows = [sorted(range(a, b), key=noisy.__getitem__, reverse=True)[:k] for a, b in itertools.pairwise(starts)]
    width = max(map(len, rows))
    return [row + [-1] * (width - len(row)) for row in rows]


def _noise(mechanism, word, copies):
    with localcontext(prec=60):
        log = ((word + Decimal("0.5")) / 2**64).ln() / copies
        if mechanism == "exponential":
            return Fraction(-(-log).ln())
        uniform = log.exp()
        if mechanism == "permute_and_flip":
            return Fraction(-(1 - uniform).ln())
        return Fraction((2 * uniform).ln() if 2 * uniform < 1 else -(2 - 2 * uniform).ln())


def noisy_max_law(scores, scale, mechanism):
    """Each candidate's chance to win, by numerical integration."""
    noise, centres = NOISE[mechanism], np.array(scores) / scale
    grid = np.linspace(centres.max() - 20, centres.max() + 30, 50_001)
    cdfs = noise.cdf(grid - centres[:, np.newaxis])
    return [integrate.trapezoid(np.delete(cdfs, i, axis=0).prod(axis=0), cdfs[i]) for i in range(len(scores))]


def law_with_null(utilities, null_utility, scale):
    """The exponential mechanism over a mapping of utilities, and 100 copies of NULL for each. NULL is None."""
    *chances, null = softmax([*utilities.values(), null_utility], scale)
    chances.append(null * 100 * len(utilities))
    return {outcome: chance / sum(chances) for outcome, chance in zip([*utilities, None], chances)}


def quantile_utilities(weights, q, unit):
    target = q * sum(weights) + Fraction(unit, 2**15) * (-1 if q else 1)
    reached = itertools.accumulate(weights)
    return [-max(upto - own - target, target - upto, 0) for own, upto in zip(weights, reached)]


def quantile_law(weights, q, eps, unit, qs=None):
    """The exponential mechanism over the points of a dense histogram. `qs` are those that NULL speaks for."""
    share = max(min(min(each, 1 - each) for each in qs or [q]), Fraction(1, 20))
    utilities = dict(enumerate(quantile_utilities(weights, q, unit)))
    return law_with_null(utilities, -share * (sum(weights) - Fraction(unit, 8)), 2 * max(q, 1 - q) * unit / eps)


def quantile_list_law(weights, qs, eps_level, unit, slices):
    """Recursive splitting, with each half's data written out."""

    def split(part, offset, qs, is_first=False):
        if not qs:
            return {(): 1.0}
        middle, law = len(qs) // 2, defaultdict(float)
        q = qs[middle]
        if is_first:
            second_level = [half[len(half) // 2] for half in (qs[:middle], qs[middle + 1 :]) if half]
            *chances, law[None] = quantile_law(part, q, eps_level, unit, [q, *second_level]).values()
        else:
            chances = softmax(quantile_utilities(part, q, unit), 2 * max(q, 1 - q) * unit / eps_level)
        for at, chance in enumerate(chances):
            lefts = split([*part[:at], 0], offset, [other / q for other in qs[:middle]])
            rights = split(part[at:], offset + at, [(other - q) / (1 - q) for other in qs[middle + 1 :]])
            for left, right in itertools.product(lefts, rights):
                law[(*left, (offset + at) // slices, *right)] += chance * lefts[left] * rights[right]
        return law

    return split([Fraction(weight, slices) for weight in weights for _ in range(slices)], 0, qs, is_first=True)


def mean_law(total, people, positions, eps, rounded=Fraction):
    """Over the index of each position. `rounded` makes NULL's penalty an integer, where the range is a small one."""
    utilities = {index: -abs(total - people * position) for index, position in enumerate(positions)}
    penalty = rounded(Fraction(2, 3) * positions[-1] * (people - Fraction(1, 8)))
    return law_with_null(utilities, -penalty, 2 * Fraction(positions[-1]) / Fraction(eps))


def synthesis_law(weights, k, eps, unit=1):
    utilities = {multiset: -distance for multiset, distance in multiset_distances(weights, k).items()}
    return law_with_null(utilities, -Fraction(2, 3) * (sum(weights) - Fraction(unit, 8)), 2 * unit / Fraction(eps))


def outcomes(drawn):
    """A mechanism's points, or rows of points, as the laws above name them."""
    if drawn.ndim == 1:
        return [None if point == -1 else point for point in drawn.tolist()]
    return [None if set(row) == {-1} else tuple(row) for row in drawn.tolist()]


def assert_bounded_range(before, after, eps):
    """Two neighbours' laws differ by at most eps, and the loss varies over a range of at most eps."""
    losses = [math.log(before[outcome] / after[outcome]) for outcome in before]
    assert max(map(abs, losses)) <= eps + 1e-9
    assert max(losses) - min(losses) <= eps + 1e-9


def multiset_distances(weights, k):
    """n times the Kolmogorov-Smirnov distance from a dense histogram to each multiset of k points."""
    reached = list(itertools.accumulate(weights))
    return {
        multiset: max(
            abs(upto - Fraction(reached[-1] * sum(value <= point for value in multiset), k))
            for point, upto in enumerate(reached)
        )
        for multiset in itertools.combinations_with_replacement(range(len(weights)), k)
    }


def histogram_of(rows, unit=1):
    """The sparse form of dense rows of weights."""
    dense = np.array(rows, np.int64)
    starts = np.concatenate(([0], (dense > 0).sum(axis=1).cumsum()))
    return Histogram(starts, dense.nonzero()[1], dense[dense > 0], unit)
