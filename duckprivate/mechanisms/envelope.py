"""Draw a radius r with probability proportional to count(r) * exp(-r / scale), exactly.

Counting paths is slow, so it is done at few radii. The count never falls, so each known count bounds
all those before it, and together they form a step envelope for rejection sampling. Floats decide only
where to add steps, which affects the running time and not the law. NULL is one more step, whose mass is
known exactly, so it is always kept.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate

import numpy as np

from duckprivate.mechanisms import entropy
from duckprivate.mechanisms.abstain import COPIES
from duckprivate.mechanisms.discrete_laplace import geometric
from duckprivate.mechanisms.paths import Paths
from duckprivate.mechanisms.uniform import Ball, Uniform, ball, precision

# A rejected trial and a new step each cost one count; this balances the two.
_ACCEPTANCE = 0.1


@dataclass(frozen=True)
class _Step:
    """The radii from `first` to `last`, measured from the least radius. The final step has no `last`."""

    first: int
    last: int | None
    # The counts just before `first`, and at `last`.
    before: int
    count: int
    # Estimates: the logarithm of the envelope's mass here, and the part of it that would be kept.
    log_mass: float
    kept: float


def draw_ball(paths: Paths, scale: Fraction, null: Fraction) -> tuple[int, int] | None:
    """A radius with that law, and a uniform rank below its count. None is NULL, whose distance is `null`."""
    envelope = _Envelope(paths, scale, null - paths.least_radius)
    while True:
        envelope.tighten()
        if (step := envelope.propose()) is None:
            return None
        offset = int(geometric(1, scale)[0])
        # A geometric draw modulo a length is a geometric draw cut off at that length.
        offset = step.first + (offset if step.last is None else offset % (step.last - step.first + 1))
        rank = entropy.below(step.count)
        if rank < step.before or rank < envelope.cut(offset):
            return paths.least_radius + offset, rank


class _Envelope:
    def __init__(self, paths: Paths, scale: Fraction, null: Fraction) -> None:
        self.paths, self.scale, self.null = paths, scale, null
        self.steps = [self._step(0, None, 0, paths.total)]
        self.cut(0)

    def cut(self, offset: int) -> int:
        """The count at this radius, where a step now ends."""
        index = bisect_left(self.steps, offset + 1, key=lambda step: step.first) - 1
        old = self.steps[index]
        if offset == old.last:
            return old.count
        count = self.paths.count(self.paths.least_radius + offset)
        self.steps[index : index + 1] = [
            self._step(old.first, offset, old.before, count),
            self._step(offset + 1, old.last, count, old.count),
        ]
        return count

    @np.errstate(under="ignore")
    def tighten(self) -> None:
        """Cut the most wasteful step until a trial has a fair chance."""
        while True:
            null = math.log(COPIES * self.paths.total) - self._in_scales(self.null), 1.0
            log_masses, kept = np.array([*((step.log_mass, step.kept) for step in self.steps), null]).T
            masses = np.exp(log_masses - log_masses.max())
            if masses @ kept >= _ACCEPTANCE * masses.sum():
                return
            step = self.steps[int((masses * (1 - kept)).argmax())]
            if step.last is None:
                # Narrow bands are cheap to count, so the open end is approached by doubling.
                self.cut(2 * step.first + max(self.paths.weight, int(self.scale)))
            else:
                self.cut((step.first + step.last) // 2)

    def propose(self) -> _Step | None:
        """A step or None for NULL, with probability proportional to the envelope's mass on it."""
        number = Uniform(entropy.random_bits(64))
        while True:
            with precision(number.bits):
                null = COPIES * self.paths.total * ball(-self.null / self.scale).exp()
                sums = list(accumulate([*map(self._mass, self.steps), null]))
                low, high = (sums[-1] * (number.prefix + end) / (1 << number.bits) for end in (0, 1))
                passed: int = sum(edge < low for edge in sums[:-1])
                if passed + sum(edge > high for edge in sums[:-1]) == len(sums) - 1:
                    return [*self.steps, None][passed]
            number.refine()

    def _mass(self, step: _Step) -> Ball:
        onwards = step.count * ball(-step.first / self.scale).exp()
        if step.last is None:
            return onwards
        return -onwards * ball((step.first - step.last - 1) / self.scale).expm1()

    def _step(self, first: int, last: int | None, before: int, count: int) -> _Step:
        log_mass = math.log(count) - self._in_scales(first)
        if last is None:
            return _Step(first, last, before, count, log_mass, before / count)
        length = self._in_scales(last - first + 1)
        log_mass += math.log(-math.expm1(-length))
        if first == last:
            return _Step(first, last, before, count, log_mass, 1.0)
        # As if the count grew at a steady rate across the step.
        growth = math.log(count) - math.log(before)
        kept = math.exp(-min(growth, length)) * _mean_decay(abs(length - growth)) / _mean_decay(length)
        return _Step(first, last, before, count, log_mass, kept)

    def _in_scales(self, distance: int | Fraction) -> float:
        return max(float(min(distance / self.scale, Fraction(10**100))), 1e-100)


def _mean_decay(rate: float) -> float:
    """The mean of exp(-rate * x) for x from 0 to 1."""
    return -math.expm1(-rate) / rate if rate else 1.0
