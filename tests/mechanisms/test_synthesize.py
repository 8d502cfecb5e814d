import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from duckprivate.errors import PrivacyError
from duckprivate.mechanisms import envelope
from duckprivate.mechanisms.accuracy import synthesis_design
from duckprivate.mechanisms.paths import Paths
from duckprivate.mechanisms.synthesize import check_cost, choose_k, synthesize
from tests.mechanisms.reference import assert_bounded_range, histogram_of, multiset_distances, outcomes, synthesis_law
from tests.statistics import assert_law


def assert_synthesis_law(row, k, eps, unit=1):
    drawn = synthesize(histogram_of([row] * 3000, unit), len(row), k, eps)
    assert_law(outcomes(drawn), synthesis_law(row, k, eps, unit))


def median_error(people, k, draws):
    values = np.random.default_rng(people).beta(2, 5, people)
    row = np.bincount(np.round(values * 999).astype(int), minlength=1000)
    drawn = synthesize(histogram_of([row] * draws), 1000, k, Fraction(1))
    shares = [points.searchsorted(np.arange(1000), "right") / k for points in drawn]
    return np.median(np.abs(shares - row.cumsum() / people).max(axis=1))


@pytest.mark.parametrize("row", [[3, 0, 1, 2], [0, 0, 5, 0], [1, 1], [7], [2**61, 1, 2**60]])
@pytest.mark.parametrize("k", [1, 4])
def test_ranks_name_each_path_in_a_band_once(row, k):
    distances, paths = multiset_distances(row, k), Paths(np.array(row), k)
    assert paths.least_radius == k * min(distances.values())
    for radius in {int(k * distance) + shift for distance in distances.values() for shift in (-1, 0)}:
        listed = [tuple(paths.path(radius, rank)) for rank in range(paths.count(radius))]
        assert sorted(listed) == [path for path, distance in distances.items() if k * distance <= radius]


@pytest.mark.parametrize(
    ("row", "k", "eps", "unit"),
    [
        ([18, 0, 12], 3, Fraction(1), 1),
        ([1, 4, 2], 2, Fraction(4), 1),
        ([2**59, 3 * 2**59 + 5, 7], 2, Fraction(5), 2**59),
        ([0, 0, 0], 2, Fraction(1), 1),
        ([0, 1, 0], 1, Fraction(12), 1),
    ],
)
def test_law(row, k, eps, unit):
    assert_synthesis_law(row, k, eps, unit)


def test_skipping_the_rejection_step_is_caught(monkeypatch):
    monkeypatch.setattr(envelope._Envelope, "tighten", lambda self: None)
    monkeypatch.setattr(Paths, "count", lambda self, radius: self.total)
    monkeypatch.setattr(envelope, "geometric", lambda count, scale: [10**9])
    with pytest.raises(AssertionError, match="came up"):
        assert_synthesis_law([18, 0, 12], 3, Fraction(1))


def test_null_keeps_the_price():
    for row, added in itertools.product([[0, 0, 0], [2, 0, 0], [2, 18, 6]], [[2, 0, 0], [1, 0, 1], [0, 0, 2]]):
        neighbour = [weight + more for weight, more in zip(row, added)]
        assert_bounded_range(*(synthesis_law(data, 2, 3, 2) for data in (row, neighbour)), 3)


def test_the_error_beats_the_papers_rate():
    assert median_error(10_000, synthesis_design(10_000, 1).k, 5) <= 0.02
    sizes = (1000, 10_000, 100_000, 1_000_000)
    errors = [median_error(people, choose_k(people, Fraction(1), 1000, 1), 5) for people in sizes]
    assert (np.diff(np.log10(errors)) <= -1 / 3).all()


@pytest.mark.parametrize("eps", [Fraction(1, 10**400), Fraction(1), Fraction(10**400)], ids=range(3))
@pytest.mark.parametrize("row", [[0] * 50, [0, 1] + [0] * 48, [0] * 49 + [10**6], [10**6] * 50, [3]], ids=range(5))
@pytest.mark.parametrize("k", [1, 300])
def test_any_data_gives_k_sorted_grid_points_or_null(row, k, eps):
    drawn = synthesize(histogram_of([row]), len(row), k, eps)
    assert drawn.shape == (1, k)
    assert (drawn == -1).all() or (np.diff(drawn, prepend=0, append=len(row) - 1) >= 0).all()


def test_a_huge_eps_returns_the_data():
    assert synthesize(histogram_of([[2, 0, 1, 3]]), 4, 6, Fraction(10**9)).tolist() == [[0, 0, 2, 3, 3, 3]]
    assert synthesize(histogram_of([[0, 1], [0, 0]]), 2, 1, Fraction(10**9)).tolist() == [[1], [-1]]


@pytest.mark.parametrize(
    ("size", "k", "groups", "remedy"),
    [
        (1000, 10**6, 1, r"k := \d+ or less"),
        (1000, 10**400, 1, r"k := \d+ or less"),
        (10**9, 1, 1, "Use a coarser grid"),
        (1000, 100, 10**5, "fewer groups"),
    ],
    ids=range(4),
)
def test_slow_requests_are_refused(size, k, groups, remedy):
    with pytest.raises(PrivacyError, match=remedy):
        check_cost(size, k, groups)


def test_choose_k():
    assert [choose_k(people, Fraction(1), 1001, 1) for people in (-5, 0, 10_000, 10**6)] == [1, 1, 200, 2000]
    capped = choose_k(10**12, Fraction(1), 1000, 10)
    assert capped < 2 * math.isqrt(10**12)
    check_cost(1000, capped, 10)
    with pytest.raises(PrivacyError, match=f"k := {capped} or less"):
        check_cost(1000, capped + 1, 10)
