"""NULL as one more candidate of the exponential mechanism, for when there are too few people to say.

NULL has the utility -share * (n - 1/8) with n in people, as a point beyond the data has, and it is
counted COPIES times for each other candidate. With nobody all those tie at 0, so NULL is drawn more
than 99 times in 100. The eighth of a person makes that certain as eps grows, and leaves NULL behind
the best candidate as soon as there is one person.

Privacy. The number of copies is public, and a person of weight w moves NULL's utility by share * w.
Each mechanism picks a `share` that is at most its sensitivity. It is then still the exponential
mechanism at that sensitivity, over a longer public list of candidates: its eps and its bounded
range are as they were. Where utilities are integers NULL's is rounded, and still moves by at most
the sensitivity times w, since that is an integer.
"""

import math
from fractions import Fraction

import numpy as np

from duckprivate.mechanisms.groups import Integers, integer_type

NULL = -1  # in place of a point
COPIES = 100

# The share for a utility whose best is never worse than half the sensitivity for each person.
FAR = Fraction(2, 3)


def null_penalty(weight: int, unit: int, share: Fraction) -> Fraction:
    """Minus NULL's utility, where one person has the weight `unit`."""
    return share * (weight - Fraction(unit, 8))


def null_penalties(weights: Integers, unit: int, share: Fraction) -> Integers:
    """`null_penalty` for each group, rounded down."""
    most = max(int(weights.max(initial=0)), unit)
    wide = weights.astype(integer_type(8 * most * max(share.numerator, share.denominator)))
    return np.asarray((8 * wide - unit) * share.numerator // (8 * share.denominator))


def people_needed(log_candidates: float, scale: Fraction, share: Fraction, miss: Fraction | int, beta: float) -> int:
    """A number of people with whom NULL has a chance of at most `beta`, whatever their values.

    `scale` is in people, and each person takes at most `miss` from the best candidate's utility.
    """
    lead = scale * Fraction(log_candidates + math.log(COPIES / beta))
    return math.floor((lead + share / 8) / (share - miss)) + 1
