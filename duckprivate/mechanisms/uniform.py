"""Uniform numbers between 0 and 1 whose bits are drawn only when a decision needs them."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from threading import RLock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from duckprivate.mechanisms import entropy
from duckprivate.mechanisms.groups import Floats

# A python-flint `arb`: an interval that is sure to hold the true real number.
Ball = Any

# The relative error allowed to a short float64 calculation. Each step, `log` and `expm1` included,
# errs by a few parts in 2^53, so this leaves a factor of thousands to spare.
SLACK = 2.0**-36

_ENDS = np.array([[0.0], [2.0**-52]])
_DROPPED_BITS = np.uint64(12)

# python-flint has one precision for the whole process, so our threads take turns with it, and a fork waits.
_PRECISION = RLock()
if sys.platform != "win32":
    os.register_at_fork(
        before=_PRECISION.acquire, after_in_parent=_PRECISION.release, after_in_child=_PRECISION.release
    )


def float_ends(words: NDArray[np.uint64]) -> Floats:
    """Two rows: exact floats below and above each uniform that starts with these 64 bits."""
    return np.asarray((words >> _DROPPED_BITS).view(np.int64) * 2.0**-52 + _ENDS)


def ball(value: Fraction) -> Ball:
    import flint

    return flint.arb(flint.fmpq(value.numerator, value.denominator))


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """A context in which balls are much tighter than a uniform known to `bits` bits.

    A ball holds its number at any precision, so a host program that sets its own meanwhile does no harm.
    """
    import flint

    with _PRECISION:
        usual, flint.ctx.prec = flint.ctx.prec, bits + 64
        try:
            yield
        finally:
            if flint.ctx.prec == bits + 64:
                flint.ctx.prec = usual


@dataclass
class Uniform:
    """A uniform number, so far known to lie between `prefix` and `prefix + 1`, over 2^`bits`."""

    prefix: int
    bits: int = 64

    def refine(self) -> None:
        self.prefix = self.prefix << 64 | entropy.random_bits(64)
        self.bits += 64

    def log_ends(self) -> tuple[Ball, Ball]:
        """The logarithms of both ends. That of 0 is indeterminate, so no comparison with it holds."""
        whole = 1 << self.bits
        return ball(Fraction(self.prefix, whole)).log(), ball(Fraction(self.prefix + 1, whole)).log()
