"""Synthetic data by the mechanism of Wasserman and Zhou, drawn exactly.

Privacy. Among all multisets z of k points, z has probability proportional to
exp(-eps * n * KS(x, z) / 2), with n in people. At each point n * KS is |X - n * Z / k|, with X and Z
cumulative. A person adds some w <= 1 to n and between 0 and w to X, so moves it by at most 1. This is
the exponential mechanism at sensitivity 1: eps-differentially private and eps-bounded-range, with n private.
NULL is a candidate too, as if at a distance of 2/3. A person moves its utility by less than 1, so the
proof stands: see `abstain`.

The draw. The weight exp(-distance / scale) is proportional to the sum of exp(-r / scale) over all
radii r that reach z. So a radius drawn in proportion to that term times the number of paths within
it, and then a uniform path within it, give each z its weight.
"""

import math
from bisect import bisect_right
from fractions import Fraction

import numpy as np

from duckprivate.errors import PrivacyError
from duckprivate.mechanisms import entropy
from duckprivate.mechanisms.abstain import COPIES, FAR, NULL, null_penalty
from duckprivate.mechanisms.envelope import draw_ball
from duckprivate.mechanisms.groups import Indices
from duckprivate.mechanisms.histogram import Histogram
from duckprivate.mechanisms.paths import Paths
from duckprivate.mechanisms.sampler import noise_scale, select

LONGEST_SECONDS = 60.0


def synthesize(histogram: Histogram, size: int, k: int, eps: Fraction) -> Indices:
    """For each group, which spends `eps`, a sorted row of k points or a row of NULL. Call `check_cost` first."""
    scale = noise_scale(eps, Fraction(k * histogram.unit), monotonic=False)
    drawn = np.full((histogram.groups, k), NULL, np.int64)
    for group in range(histogram.groups):
        entries = slice(histogram.starts[group], histogram.starts[group + 1])
        weights = np.zeros(size, np.int64)
        weights[histogram.points[entries]] = histogram.weights[entries]
        null = k * null_penalty(int(weights.sum()), histogram.unit, FAR)
        if weights.any():
            paths = Paths(weights, k)
            if ball := draw_ball(paths, scale, null):
                drawn[group] = paths.path(*ball)
        elif not _null_beats_ties(-null / scale):
            drawn[group] = _any_multiset(size, k)
    return drawn


def _null_beats_ties(lead: Fraction) -> bool:
    """Whether NULL is drawn, when its utility is `lead` noise scales above that of every multiset."""
    scores, copies = np.array([0, 1]), np.array([1, COPIES])
    return bool(select(scores, np.array([0, 2]), 1 / lead, "exponential", multiplicity=copies).item())


def _any_multiset(size: int, k: int) -> Indices:
    """A uniform multiset: k distinct slots of size + k - 1, each less its rank. Without data, all tie."""
    slots: set[int] = set()
    for top in range(size - 1, size + k - 1):
        slot = entropy.below(top + 1)
        slots.add(top if slot in slots else slot)
    return np.asarray(sorted(slots) - np.arange(k))


def check_cost(size: int, k: int, groups: int) -> None:
    """Refuse, from public numbers alone, what the worst data could keep busy for minutes."""
    if _worst_seconds(size, k, groups) <= LONGEST_SECONDS:
        return
    largest = _largest_k(size, k, groups)
    remedies = [f"k := {largest} or less"] if largest else []
    remedies += ["a coarser grid (a larger step :=)"] + ["fewer groups"] * (groups > 1)
    each = f" for each of {groups:,} groups" if groups > 1 else ""
    raise PrivacyError(
        f"drawing {k:,} synthetic values from a grid of {size:,} points{each} could take minutes or more.\n\n"
        f"Use {', or '.join(remedies)}."
    )


def choose_k(noisy_people: int, eps: Fraction, size: int, groups: int) -> int:
    """2 * sqrt(eps * people), lowered until `check_cost` passes, and at least 1."""
    wanted = math.isqrt(int(4 * eps * max(noisy_people, 0)))
    return max(_largest_k(size, wanted, groups), 1)


def _largest_k(size: int, most: int, groups: int) -> int:
    """The largest affordable k up to `most`, or 0."""
    options = range(1, min(most, 1 << 40) + 1)
    return bisect_right(options, LONGEST_SECONDS, key=lambda k: _worst_seconds(size, k, groups))


def _worst_seconds(size: int, k: int, groups: int) -> float:
    """A model of the slowest draws, with constants measured on one core of a server."""
    size, k, groups = (min(number, 1 << 60) for number in (size, k, groups))
    shorter, longer = sorted((size, k))
    bits = shorter * math.log2(math.e * (1 + longer / shorter))
    counts = 10 + 2 * math.sqrt(shorter)
    one_count = 5e-5 + size * (3e-7 + k * (1e-8 + bits * 1e-11))
    # Each value is also charged a flat price, which keeps k within memory on a short grid.
    return groups * (counts * one_count + k * 1e-5)
