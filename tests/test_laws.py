"""Each function's law through SQL, against the design's formulas and brute-force enumeration.

One statement gives many independent draws: the same tiny input stands in each of many groups, with
people of its own. Every law is also run on a mechanism that spends 1.75 times its eps, which it must catch.
"""

import itertools
import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest

from duckprivate.draws import selection
from duckprivate.mechanisms import quantile
from duckprivate.sql.planning.plan import Draw
from tests.entropy import seeded
from tests.mechanisms.reference import mean_law, noisy_max_law, quantile_law, quantile_list_law, synthesis_law
from tests.probe import observe
from tests.sql.databases import open_database
from tests.sql.runner import spent
from tests.statistics import assert_law, assert_mean, assert_share, softmax

GROUPS = 6000


@pytest.fixture(autouse=True)
def _repeatable():
    with seeded(1):
        yield


@pytest.fixture(scope="module")
def con():
    with open_database("empty") as con:
        con.execute("""
            CREATE TABLE data (g INTEGER, person BIGINT, c INTEGER, x DOUBLE);
            CALL declare_private('data', privacy_unit := 'person');
        """).fetchall()
        yield con


def fill(con, rows, groups=GROUPS):
    """`rows` are (person, candidate, x)."""
    tiny = pa.table(list(zip(*rows)) or [[]] * 3, pa.schema({"p": pa.int64(), "c": pa.int64(), "x": pa.float64()}))
    con.register("tiny", tiny)
    con.execute(
        f"DELETE FROM data; INSERT INTO data SELECT g, 100 * g + p, c, x FROM range({groups}) _(g), tiny"
    ).fetchall()


def draws(con, calls, candidates=0, groups=GROUPS):
    """What `calls` give in each group."""
    source = f"range({groups}) groups(g) JOIN data USING (g)"
    if candidates:
        source += f" JOIN range({candidates}) candidates(c) USING (c)"
    rows = con.execute(f"SELECT g, {calls} FROM {source} GROUP BY g{', c' if candidates else ''}").fetchall()
    assert [row[0] for row in rows] == list(range(groups))
    values = [tuple(tuple(each) if isinstance(each, list) else each for each in row[1:]) for row in rows]
    return [each if len(each) > 1 else each[0] for each in values]


def top_k_law(scores, k, scale):
    """k draws of the exponential mechanism, each without the earlier winners."""
    weights = softmax(scores, scale)
    return {
        order: math.prod(weights[each] / (1 - sum(weights[j] for j in order[:i])) for i, each in enumerate(order))
        for order in itertools.permutations(range(len(scores)), k)
    }


def laplace_law(centre, scale):
    ratio = math.exp(-1 / scale)
    return {centre + offset: (1 - ratio) / (1 + ratio) * ratio ** abs(offset) for offset in range(-150, 151)}


def winner_and_score_law(scores, scale, score_scale):
    return {
        (winner, value): chance * density
        for winner, chance in enumerate(softmax(scores, scale))
        for value, density in laplace_law(scores[winner], score_scale).items()
    }


@dataclass(frozen=True)
class Law:
    calls: str
    rows: list
    law: dict | list
    candidates: int = 0
    groups: int = GROUPS

    def check(self, con):
        fill(con, self.rows, self.groups)
        calls = self.calls.replace("...", "groups_per_person := 1")
        assert_law(draws(con, calls, self.candidates, self.groups), self.law)


# Three people, two of them with several rows. Nobody has the candidate 3, or the value 3.
ROWS = [(1, 0, 0), (1, 0, 0), (1, 0, 0), (1, 1, 4), (2, 1, 1), (2, 2, 2), (3, 1, 1), (3, 1, None)]
PEOPLE = [1, 3, 1, 0]  # of each candidate
CLIPPED_ROWS = [2, 4, 1, 0]  # at most two of each person
WEIGHTS = [Fraction(3, 4), Fraction(3, 2), Fraction(1, 2), 0, Fraction(1, 4)]  # of the values 0 to 4
MEANS = [1, 1.5, 1]  # of each person
GRID = "lower := 0, upper := 4, step := 1, ..."
HALF = Fraction(1, 2)

FIVE_SCORES = [0, 3, 10, 10.5, 2]
FIVE_ROWS = [(p, c, min(score - p, 1)) for c, score in enumerate(FIVE_SCORES) for p in range(math.ceil(score))]


def whole_part_of_mean_law(eps):
    """A grid of 4,000 points stands in for the mean's own, which is finer still."""
    law = mean_law(sum(MEANS), 3, [(point + 0.5) / 1000 for point in range(4000)], eps)
    return {None: law[None], **{whole: sum(law[1000 * whole + i] for i in range(1000)) for whole in range(4)}}


def best_of_two(mechanism, wrong):
    """Counts 0 and 3 at a scale of 2."""
    call = f"PRIVATE_ARGMAX(count(*), 1, 1, mechanism := '{mechanism}', ...)"
    return Law(call, [(person, 1, 0) for person in range(3)], [wrong, 1 - wrong], 2)


LAWS = {
    "five scores": Law("PRIVATE_ARGMAX(sum(x), 1, 1, ...)", FIVE_ROWS, softmax(FIVE_SCORES, 2), 5),
    "best of two, exponential": best_of_two("exponential", 1 / (1 + math.exp(1.5))),
    "best of two, permute-and-flip": best_of_two("permute_and_flip", math.exp(-1.5) / 2),
    "best of two, Laplace": best_of_two("laplace", (2 + 1.5) * math.exp(-1.5) / 4),
    "argmax": Law("PRIVATE_ARGMAX(count(*), 2, 2, ...)", ROWS, softmax(CLIPPED_ROWS, 2), 4),
    "argmin": Law("PRIVATE_ARGMIN(count(*), 2, 2, ...)", ROWS, softmax([-each for each in CLIPPED_ROWS], 2), 4),
    "monotonic": Law(
        "PRIVATE_ARGMAX(count(DISTINCT person), 1, 1, monotonic := true, ...)", ROWS, softmax(PEOPLE, 1), 4
    ),
    "monotonic Laplace argmin": Law(
        "PRIVATE_ARGMIN(count(*), 1, 1, monotonic := true, mechanism := 'laplace', ...)",
        ROWS,
        noisy_max_law([-each for each in PEOPLE], 1, "laplace"),
        4,
    ),
    "wrapped, with an offset": Law(
        "PRIVATE_ARGMAX(c, c / 2 - abs(count(*) - 1.5), 6, 2, ...)", ROWS, softmax([-0.5, -2, 0.5, 0], 2 / 3), 4
    ),
    "equal candidates": Law("PRIVATE_ARGMAX(c % 2, count(*), 1, 1, ...)", ROWS, softmax([1, 3], 2), 4),
    "best mean": Law(
        "PRIVATE_ARGMAX(avg(x), 3, lower := 0, upper := 3, min_people := 2, ...)", ROWS, softmax([0, 5 / 3, 1, 0], 1), 4
    ),
    "worst mean": Law(
        "PRIVATE_ARGMIN(avg(x), 3, lower := 0, upper := 3, min_people := 2, ...)",
        ROWS,
        softmax([-1.5, -5 / 3, -2.5, -3], 1),
        4,
    ),
    "top two": Law("PRIVATE_TOP_K(count(*), 2, 3, 1, ...)", ROWS, top_k_law(PEOPLE, 2, 4 / 3), 4),
    "winner's score": Law(
        "PRIVATE_ARGMAX(count(*), 2, 2, ...), PRIVATE_WINNER_SCORE(1.5)",
        ROWS,
        winner_and_score_law(CLIPPED_ROWS, 2, 4 / 3),
        4,
    ),
    "count": Law("PRIVATE_COUNT(1, ...)", ROWS, laplace_law(3, 1)),
    "sum": Law("PRIVATE_SUM(x::INTEGER, 2, 3, ...)", ROWS, laplace_law(3 + 3 + 1, 1.5)),
    "sum of fractions": Law(
        "PRIVATE_SUM(x / 2, 2, 1.5, ...) < 3", ROWS, {True: math.exp(-2 / 3) / 2, False: 1 - math.exp(-2 / 3) / 2}
    ),
    "mode of a list": Law(
        "PRIVATE_MODE(c, 0.5, domain := [0, 1, 2, 3], ...)", ROWS, noisy_max_law(PEOPLE, 2, "permute_and_flip")
    ),
    "mode on a grid": Law(f"PRIVATE_MODE(x, 1, {GRID})", ROWS, noisy_max_law([1, 2, 1, 0, 1], 1, "permute_and_flip")),
    "median": Law(f"PRIVATE_MEDIAN(x, 4, {GRID})", ROWS, quantile_law(WEIGHTS, HALF, 4, 1)),
    "median of a list": Law(
        "PRIVATE_MEDIAN(x, 4, domain := [4, 3, 2, 1, 0], ...)", ROWS, quantile_law(WEIGHTS, HALF, 4, 1)
    ),
    "quantile": Law(f"PRIVATE_QUANTILE(x, 0.8, 16, {GRID})", ROWS, quantile_law(WEIGHTS, Fraction(4, 5), 16, 1)),
    "average": Law(f"PRIVATE_AVG(x, 6, {GRID})", ROWS, mean_law(sum(MEANS), 3, range(5), 6)),
    "average of a list": Law("floor(PRIVATE_AVG(x, 6, domain := [0, 1, 4], ...))", ROWS, whole_part_of_mean_law(6)),
    "synthesis": Law(
        f"list_sort(PRIVATE_SYNTHESIZE(x, 10, k := 2, {GRID}))", ROWS, synthesis_law(WEIGHTS, 2, 10), groups=1500
    ),
}


@pytest.mark.parametrize("name", LAWS)
def test_law(con, name):
    LAWS[name].check(con)


@pytest.mark.parametrize("name", LAWS)
def test_law_catches_too_little_noise(con, name, monkeypatch):
    eps = Draw.eps.fget
    monkeypatch.setattr(Draw, "eps", property(lambda draw: eps(draw) * Fraction(7, 4)))
    with pytest.raises(AssertionError, match="came up in"):
        LAWS[name].check(con)


@pytest.mark.parametrize(("name", "instead"), [("exponential", "permute_and_flip"), ("permute-and-flip", "laplace")])
def test_law_catches_another_kind_of_noise(con, name, instead, monkeypatch):
    select = selection.select
    monkeypatch.setattr(
        selection, "select", lambda scores, starts, scale, *_, **__: select(scores, starts, scale, instead)
    )
    with pytest.raises(AssertionError, match="came up in"):
        LAWS[f"best of two, {name}"].check(con)


def test_a_list_of_quantiles_splits_eps_by_its_depth(con, monkeypatch):
    # Few enough slices of each point for the reference to enumerate.
    monkeypatch.setattr(quantile, "SLICES", 2)
    fill(con, [(1, 0, 0), (2, 0, 1), (2, 0, 2), (3, 0, 1)])
    drawn = draws(con, "PRIVATE_QUANTILE(x, [0.25, 0.5, 0.75], 16, domain := [0, 1, 2], groups_per_person := 1)")
    assert_law(drawn, quantile_list_law([1, 3 * HALF, HALF], [HALF / 2, HALF, 3 * HALF / 2], 8, 1, slices=2))


def test_eps_is_divided_by_groups_per_person(con):
    fill(con, ROWS)
    assert_law(draws(con, "PRIVATE_ARGMAX(count(*), 3, 1, groups_per_person := 3)", 4), softmax(PEOPLE, 2))


@pytest.mark.parametrize(
    ("eps", "option"), [(1, ""), (GROUPS, ", trust_sensitivity := true")], ids=["public data", "trusted scores"]
)
def test_each_group_draws_with_the_whole_eps_only_on_public_data(con, eps, option):
    drawn = con.execute(f"""
        SELECT g, PRIVATE_ARGMAX(c, {FIVE_SCORES}[c + 1], {eps}, 1{option})
        FROM range({GROUPS}) _(g), range(5) t(c) GROUP BY g
    """).fetchall()
    assert_law([winner for _, winner in drawn], softmax(FIVE_SCORES, 2))


def test_a_person_counts_in_groups_that_are_picked_uniformly(con):
    """However many rows they have in each."""
    fill(con, [(1, 0, 0), (1, 0, 0), (1, 0, 0), (1, 1, 0), (1, 2, 0), (1, 9, 0)], groups=6000)
    picked = con.execute("""
        SELECT list(c ORDER BY c) FILTER (n = 1) FROM (
            SELECT g, c, PRIVATE_COUNT(1e9, groups_per_person := 2) AS n
            FROM data JOIN range(6000) _(g) USING (g) JOIN range(3) t(c) USING (c) GROUP BY g, c
        ) GROUP BY g
    """).fetchall()
    assert_law([tuple(each) for (each,) in picked], dict.fromkeys(itertools.combinations(range(3), 2), 1 / 3))


def test_the_noise_does_not_grow_with_a_persons_candidates(con):
    fill(con, [(1, c, 0) for c in range(20)] + [(2, 0, 0), (3, 0, 0)], groups=4000)
    drawn = draws(con, "PRIVATE_ARGMAX(count(DISTINCT person), 3, 1, groups_per_person := 1)", 20, groups=4000)
    assert_law(drawn, softmax([3] + [1] * 19, 2 / 3))


@pytest.mark.parametrize(("eps", "revenue", "too_dear"), [(0.5, 1.281, 0.374), (2, 1.495, 0.304), (10, 2.502, 0.060)])
def test_pumpkins(con, eps, revenue, too_dear):
    query = f"""
        SELECT g, PRIVATE_ARGMAX(price * count(*), {eps}, 5, groups_per_person := 1)
        FROM (SELECT cents * 0.01 AS price FROM range(1, 501) _(cents)) JOIN data ON x >= price
        JOIN range($groups) t(g) USING (g) GROUP BY g, price
    """
    fill(con, [(1, 0, 1), (2, 0, 1), (3, 0, 1), (4, 0, 3.01)], groups=1500)
    [seen] = observe(con, query, parameters={"groups": 1})
    revenues = np.array(seen.utilities[0], float)
    law = np.array(softmax(revenues, 2 * 5 / eps))
    assert seen.domain[0][revenues.argmax()] == "1.00"
    assert (round(law @ revenues, 3), round(law[301:].sum(), 3)) == (revenue, too_dear)

    drawn = np.array([int(100 * price) - 1 for _, price in con.execute(query, {"groups": 1500}).fetchall()])
    assert_mean(revenues[drawn], revenue, 0, 4)
    assert_share(drawn > 300, too_dear)
    assert_law(drawn // 50, law.reshape(10, 50).sum(axis=1))


ODD_DATA = {
    "empty": ([], [0] * 5),
    "all NULL": ([(1, None, None), (2, None, None)], [0] * 5),
    "constant": ([(1, 4, 4), (1, 4, 4), (2, 4, 4)], [0, 0, 0, 0, 2]),
}


@pytest.mark.parametrize("kind", ODD_DATA)
def test_odd_data_answers_like_any_other(con, kind):
    rows, weights = ODD_DATA[kind]
    laws = {
        f"PRIVATE_MODE(x, 1, {GRID})": noisy_max_law(weights, 1, "permute_and_flip"),
        f"PRIVATE_MEDIAN(x, 1, {GRID})": quantile_law(weights, HALF, 1, 1),
        f"PRIVATE_QUANTILE(x, 0.25, 1, {GRID})": quantile_law(weights, HALF / 2, 1, 1),
        f"PRIVATE_AVG(x, 1, {GRID})": mean_law(4 * sum(weights), sum(weights), range(5), 1),
        f"list_sort(PRIVATE_SYNTHESIZE(x, 1, k := 2, {GRID}))": synthesis_law(weights, 2, 1),
        "PRIVATE_COUNT(1, ...)": laplace_law(len({person for person, _, _ in rows}), 1),
        "PRIVATE_SUM(c, 1, 1, ...)": laplace_law(sum(weights), 1),
    }
    choices = {
        "PRIVATE_ARGMAX(sum(x), 1, 1, ...)": softmax(weights, 2),
        "PRIVATE_TOP_K(count(*), 2, 1, 1, ...)": top_k_law(weights, 2, 4),
        "PRIVATE_ARGMAX(avg(x), 1, lower := 0, upper := 4, min_people := 2, ...)": softmax(weights, 2),
    }
    fill(con, rows, groups=600)
    for expected, candidates in ((laws, 0), (choices, 5)):
        before = spent(con)
        drawn = draws(con, ", ".join(expected).replace("...", "groups_per_person := 1"), candidates, groups=600)
        assert spent(con) - before == len(expected)
        for values, law in zip(zip(*drawn), expected.values()):
            assert_law(values, law)


def test_the_error_of_the_average_falls_at_least_as_fast_as_that_of_sampling(con):
    sizes, groups, errors = [60, 400, 2500], 100, []
    for size in sizes:
        values = np.random.default_rng(size).beta(2, 5, (groups, size))
        con.register("sample", pa.table({"person": np.arange(values.size), "x": values.ravel()}))
        con.execute(f"DELETE FROM data; INSERT INTO data SELECT person // {size}, person, 0, x FROM sample").fetchall()
        drawn = np.array(draws(con, "PRIVATE_AVG(x, 1, lower := 0, upper := 1, groups_per_person := 1)", groups=groups))
        errors.append([np.abs(drawn - truth).mean() for truth in (2 / 7, values.mean(axis=1))])
    to_population, to_sample = np.polyfit(np.log(sizes), np.log(errors), 1)[0]
    assert to_population <= -0.5
    assert to_sample == pytest.approx(-1, abs=0.1)
