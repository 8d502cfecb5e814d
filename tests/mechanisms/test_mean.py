import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from duckprivate.mechanisms.mean import mean
from tests.mechanisms.reference import assert_bounded_range, mean_law, outcomes
from tests.statistics import assert_law

TIMES = 10_000


def assert_mean_law(draw, positions, eps):
    last = positions[-1]
    groups = [(0, 0), (last // 3, 1), (0, 4), (5 * last, 5), (5 * last + 1, 9), (19 * last - 1, 20)]
    totals, people = zip(*groups * TIMES)
    drawn = draw(np.array(totals, object), np.array(people))
    for index, (total, count) in enumerate(groups):
        assert_law(outcomes(drawn[index :: len(groups)]), mean_law(total, count, positions, eps, math.floor))


@pytest.mark.parametrize("eps", [Fraction(1, 2), Fraction(7)])
@pytest.mark.parametrize(("unit", "last"), [(1, None), (10, 41), (10**30, None)])
def test_law_on_a_grid(unit, last, eps):
    positions = [point * unit for point in range(5)] + [last or 5 * unit]
    assert_mean_law(lambda totals, people: mean(totals, people, 6, unit, eps, last), positions, eps)


def test_null_keeps_the_price():
    for (total, people), own in itertools.product([(0, 0), (0, 1), (7, 1), (20, 9)], [0, 3, 7]):
        laws = (mean_law(total + own * added, people + added, range(8), 3, math.floor) for added in (0, 1))
        assert_bounded_range(*laws, 3)


def test_half_the_sensitivity_is_caught():
    with pytest.raises(AssertionError, match="came up"):
        assert_mean_law(lambda *sums: mean(*sums, 6, 1, Fraction(2)), range(6), Fraction(1))


def test_the_error_on_a_huge_grid_falls_as_one_over_the_people():
    size, unit = 10**15, 1_500_000_000
    for count in (100, 10_000, 1_000_000):
        totals = np.full(400, count * (size // 3) * unit, object)
        errors = abs(mean(totals, np.full(400, count), size, unit, Fraction(1)) / size - 1 / 3)
        assert np.median(errors) * count == pytest.approx(2 * np.log(2), rel=0.4)


def test_extremes():
    totals, people = np.array([29, 0]), np.array([1, 0])
    assert mean(totals, people, 9, 10, Fraction(10**400)).tolist() == [3, -1]
    assert mean(totals, people, 9, 10, Fraction(1, 10**400)).max() < 9
    assert mean(np.array([500]), people[:1], 2, 1000, Fraction(10**9)).item() in (0, 1)
    assert mean(totals[:0], people[:0], 9, 10, Fraction(1)).shape == (0,)
