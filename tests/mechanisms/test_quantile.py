import itertools
from fractions import Fraction

import numpy as np
import pytest

from duckprivate.mechanisms import quantile, rings
from duckprivate.mechanisms.histogram import Histogram
from duckprivate.mechanisms.quantile import depth, quantiles
from tests.mechanisms.reference import assert_bounded_range, histogram_of, outcomes, quantile_law, quantile_list_law
from tests.statistics import assert_law

HALF = Fraction(1, 2)
QUARTILES = [Fraction(1, 4), HALF, Fraction(3, 4)]
ROWS = [[0, 3, 0, 0, 1, 2, 0], [0] * 7, [1, 1, 1, 1, 1, 1, 1], [0, 0, 0, 0, 0, 0, 4]]


def assert_quantile_law(q, eps, unit):
    rows = [[weight * unit for weight in row] for row in ROWS]
    drawn = quantiles(histogram_of(rows * 10_000, unit), 7, [q], eps)[:, 0]
    for index, row in enumerate(rows):
        assert_law(outcomes(drawn[index :: len(rows)]), quantile_law(row, q, eps, unit))


@pytest.mark.parametrize("eps", [Fraction(1, 5), Fraction(3), Fraction(40)])
@pytest.mark.parametrize(
    ("q", "unit"), [(HALF, 1), (Fraction(0), 1), (Fraction(1), 3), (Fraction("0.3333333333333333"), 2**59)]
)
def test_law(q, unit, eps):
    assert_quantile_law(q, eps, unit)


def test_skipping_the_rejection_step_is_caught(monkeypatch):
    monkeypatch.setattr(rings, "geometric", lambda count, scale: np.full(count, 10**9))
    with pytest.raises(AssertionError, match="came up"):
        assert_quantile_law(HALF, Fraction(3), 1)


def test_law_for_a_single_group():
    row = [0, 9, 0, 0, 3, 6, 0]
    drawn = [quantiles(histogram_of([row]), 7, [HALF], Fraction(3, 4)).item() for _ in range(2000)]
    assert_law(outcomes(np.array(drawn)), quantile_law(row, HALF, Fraction(3, 4), 1))


def test_a_null_of_the_wrong_weight_is_caught(monkeypatch):
    monkeypatch.setattr(rings, "COPIES", 60)
    with pytest.raises(AssertionError, match="came up"):
        assert_quantile_law(HALF, Fraction(3), 1)


@pytest.mark.parametrize("q", [Fraction(0), Fraction(1, 10), HALF, Fraction(1)])
def test_null_keeps_the_price(q):
    for row, added in itertools.product([[0, 0, 0], [2, 0, 0], [2, 18, 6]], [[2, 0, 0], [1, 0, 1], [0, 0, 2]]):
        neighbour = [weight + more for weight, more in zip(row, added)]
        assert_bounded_range(*(quantile_law(data, q, 3, 2) for data in (row, neighbour)), 3)


@pytest.mark.parametrize("unit", [1, 2**58])
@pytest.mark.parametrize("qs", [QUARTILES, [Fraction(0), Fraction(1, 5), Fraction(2, 3), Fraction(1)]])
def test_law_of_a_list(qs, unit, monkeypatch):
    monkeypatch.setattr(quantile, "SLICES", 3)
    # Enough people and eps that NULL is neither rare nor the rule.
    row, eps = [unit, 0, 9 * unit, 4 * unit], Fraction(4 if qs == QUARTILES else 30)
    drawn = quantiles(histogram_of([row] * 30_000, unit), 4, qs, eps)
    assert_law(outcomes(drawn), quantile_list_law(row, qs, eps / depth(len(qs)), unit, 3))


def test_a_person_on_both_sides_of_a_split_stays_within_eps():
    for row, added in itertools.product([[0, 0, 0], [2, 8, 2], [6, 0, 0]], [[1, 0, 1], [0, 2, 0], [0, 0, 2]]):
        neighbour = [weight + more for weight, more in zip(row, added)]
        before, after = (quantile_list_law(data, QUARTILES, HALF, 2, 2) for data in (row, neighbour))
        assert_bounded_range(before, after, 1)


@pytest.mark.parametrize("eps", [Fraction(10), Fraction(10**400)], ids=["10", "huge"])
@pytest.mark.parametrize("row", [[0, 0, 2000, 0], [500, 9000, 0, 500], [1500, 4000, 1000, 0, 2000, 1500]])
def test_heavy_ties_give_the_true_deciles(row, eps):
    deciles = [Fraction(tenth, 10) for tenth in range(1, 10)]
    true = [int(np.searchsorted(np.cumsum(row), q * sum(row))) for q in deciles]
    assert quantiles(histogram_of([row] * 20), len(row), deciles, eps).tolist() == [true] * 20
    assert quantiles(histogram_of([row]), len(row), [HALF], eps).item() == true[4]


@pytest.mark.parametrize("qs", [[HALF], QUARTILES])
def test_a_huge_grid_and_the_largest_weights(qs):
    points = np.arange(1024) * 10**11
    histogram = Histogram(np.arange(4) * 1024, np.tile(points, 3), np.full(3072, 2**52), 1_500_000_000)
    drawn = quantiles(histogram, 10**15, qs, Fraction(1))
    assert np.abs(drawn / 10**11 - [float(q) * 1024 for q in qs]).max() <= 1


@pytest.mark.parametrize("eps", [Fraction(1, 10**400), Fraction(1), Fraction(10**400)], ids=range(3))
@pytest.mark.parametrize("rows", [[[0, 0, 0]], [[0, 0, 0]] * 2, [[0, 1, 0]], [[4]], np.zeros((0, 3))])
def test_little_or_no_data_gives_sorted_grid_points_or_null(rows, eps):
    groups, size = np.shape(rows)
    drawn = quantiles(histogram_of(rows), size, QUARTILES, eps)
    assert drawn.shape == (groups, 3)
    drawn = drawn[(drawn != -1).any(axis=1)]
    assert (np.diff(drawn, prepend=0, append=size - 1) >= 0).all()


@pytest.mark.parametrize("unit", [1, 720_720 * 2_048])
@pytest.mark.parametrize("qs", [[Fraction(0)], [HALF], [Fraction(1)], QUARTILES, [Fraction(0), HALF, Fraction(1)]])
@pytest.mark.parametrize("values", [[], [5], [2, 7], [1, 3, 6, 8]], ids=len)
def test_a_huge_eps_gives_the_discrete_quantile_or_null(values, qs, unit):
    row = [unit * (point in values) for point in range(10)]
    true = [np.quantile(values, float(q), method="inverted_cdf") if values else -1 for q in qs]
    assert quantiles(histogram_of([row] * 30, unit), 10, qs, Fraction(10**9)).tolist() == [true] * 30


def test_a_long_list_is_not_null_where_it_is_useful():
    qs = [Fraction(place, 128) for place in range(1, 128)]
    assert quantiles(histogram_of([[1] * 1000] * 20), 1000, qs, Fraction(1)).min() >= 0


def test_depth():
    assert [depth(count) for count in (1, 2, 3, 4, 7, 8, 99)] == [1, 2, 2, 3, 3, 4, 7]
