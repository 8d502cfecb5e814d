"""Inputs of the kinds that broke other systems. Those about the query alone are in sql/known_faults.sql."""

import multiprocessing
from fractions import Fraction

import pytest

import duckprivate
from tests.entropy import replaced, seeded
from tests.sql.databases import open_database
from tests.sql.runner import refusal, spent
from tests.statistics import assert_law, assert_share

DRAWS = 10_000
VOTE = "SELECT PRIVATE_ARGMAX(count(*), {}, {}) FROM letters JOIN votes USING (letter) GROUP BY letter"


@pytest.fixture
def con():
    with open_database("letters") as con:
        yield con


@pytest.fixture(scope="module")
def unchanged():
    with open_database("letters") as con:
        yield con


def winners(con, scores, options=""):
    """Many draws among public scores, by position."""
    rows = ", ".join(f"({position}, {score})" for position, score in enumerate(scores))
    query = (
        f"SELECT g, PRIVATE_ARGMAX(c, u, 1, 1{options}) FROM range({DRAWS}) _(g), (VALUES {rows}) t(c, u) GROUP BY g"
    )
    with seeded(1):
        return [winner for _, winner in con.execute(query).fetchall()]


@pytest.mark.parametrize(
    ("options", "chance"),
    [("", 0.7311), (", mechanism := 'permute_and_flip'", 0.8161), (", monotonic := true", 0.8808)],
)
def test_the_better_of_two_scores(unchanged, options, chance):
    assert_share(winners(unchanged, [0, 2], options), chance)


@pytest.mark.parametrize(
    "scores", [(-1490, -1492), ("1e15", "1e15 - 2"), (2**63 - 1, 2**63 - 3), (2**127 - 1, 2**127 - 3)], ids=str
)
def test_only_the_gap_between_scores_matters(unchanged, scores):
    assert_law(winners(unchanged, scores), [0.7311, 0.2689])


def test_a_huge_offset_does_not_swallow_a_private_count(con):
    con.execute(f"INSERT INTO votes SELECT i, 'a', i // 2 FROM range({2 * DRAWS}) _(i)")
    with seeded(1):
        drawn = con.execute(f"""
            SELECT g, PRIVATE_ARGMAX(count(*) + {2**63 - 3}, 1, 1, groups_per_person := 1)
            FROM letters JOIN votes USING (letter) JOIN range({DRAWS}) _(g) ON x = g GROUP BY g, letter
        """).fetchall()
    assert_law([letter for _, letter in drawn], {"a": 0.7311, "b": 0.2689})


def test_equal_huge_scores_are_uniform(unchanged):
    assert_law(winners(unchanged, ["1e300"] * 10), [0.1] * 10)


@pytest.mark.parametrize("mechanism", ["exponential", "permute_and_flip", "laplace"])
def test_a_candidate_fifty_scales_behind_can_win(con, mechanism):
    """The first 64 bits of both uniforms come in one request. That is not enough for b to win, so it needs more."""
    con.execute("INSERT INTO votes SELECT i, 'a', 0 FROM range(100) _(i)")
    query = VOTE.format(1, f"1, mechanism := '{mechanism}'")
    assert con.execute(query).fetchall() == [("a",)]
    with replaced(lambda size: b"\x80" * 8 + b"\xff" * 8 if size == 16 else b"\xff" * size):
        assert con.execute(query).fetchall() == [("b",)]


def random_answers(con):
    """A uniform draw from a huge grid, and the group that each of 60 people was counted in."""
    con.execute("SELECT setseed(0.5)").fetchall()
    [(point,)] = con.execute("SELECT PRIVATE_MODE(x, 1e-9, lower := 0, upper := 1e12, step := 1) FROM votes").fetchall()
    con.execute("SELECT setseed(0.5)").fetchall()
    counts = con.execute("""
        SELECT i, letter, PRIVATE_COUNT(1e9, groups_per_person := 1)
        FROM votes JOIN letters USING (letter) JOIN range(60) _(i) ON x = i GROUP BY ALL
    """).fetchall()
    return point, tuple(counts)


@pytest.fixture
def undecided(con):
    con.execute("INSERT INTO votes SELECT i, letter, i FROM range(60) _(i), letters")
    return con


def test_setseed_does_not_repeat_an_answer(undecided):
    points, groups = zip(*(random_answers(undecided) for _ in range(5)))
    assert len(set(points)) == len(set(groups)) == 5


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_forked_process_does_not_repeat_an_answer(undecided):
    context = multiprocessing.get_context("fork")
    answers, queue = [random_answers(undecided)], context.Queue()
    for _ in range(2):
        child = context.Process(target=lambda: queue.put(random_answers(undecided)), daemon=True)
        child.start()
        answers.append(queue.get(timeout=60))
        child.join()
    points, groups = zip(*answers, random_answers(undecided))
    assert len(set(points)) == len(set(groups)) == 4


BAD_NUMBERS = {
    "NULL": "must be a finite number",
    "0": "must be above zero",
    "-1": "must be above zero",
    "'nan'::DOUBLE": "must be a finite number",
    "'inf'::DOUBLE": "must be a finite number",
    "1e999": "must be a finite number",
    "x": "must be a constant",
    "(SELECT max(x) FROM votes)": "must be a constant",
}


@pytest.mark.parametrize("value", BAD_NUMBERS)
def test_bad_eps_or_sensitivity(unchanged, value):
    assert f"eps {BAD_NUMBERS[value]}" in refusal(unchanged, VOTE.format(value, 1))
    assert f"sensitivity {BAD_NUMBERS[value]}" in refusal(unchanged, VOTE.format(1, value))


@pytest.mark.parametrize("value", [None, 0, -1.0, float("nan"), float("inf"), "1", True, [1]], ids=repr)
def test_bad_eps_or_sensitivity_as_a_parameter(unchanged, value):
    assert refusal(unchanged, VOTE.format("?", 1), [value]).startswith("eps must be")
    assert refusal(unchanged, VOTE.format(1, "$s"), {"s": value}).startswith("sensitivity must be")


@pytest.mark.parametrize(
    "query",
    [
        "letters JOIN votes USING (letter) JOIN range({}) _(g) ON x = g",
        "letters CROSS JOIN range({}) _(g) LEFT JOIN votes v ON v.letter = letters.letter AND x = g WHERE person >= 0",
    ],
    ids=["inner join", "left join with WHERE"],
)
def test_a_candidate_with_no_rows_can_win(con, query):
    con.execute(f"INSERT INTO votes SELECT i, 'a', i FROM range({DRAWS}) _(i)")
    call = "PRIVATE_ARGMAX(count(*), 1, 1, groups_per_person := 1)"
    with seeded(1):
        drawn = con.execute(f"SELECT g, {call} FROM {query.format(DRAWS)} GROUP BY g, letters.letter").fetchall()
    assert_share([letter == "b" for _, letter in drawn], 0.3775)


def test_a_budget_is_spent_to_its_last_digit(con):
    con.execute("CALL set_privacy_budget(0.3)")
    for _ in range(3):
        con.execute(VOTE.format(0.1, 1))
    with pytest.raises(duckprivate.BudgetExceeded):
        con.execute(VOTE.format(1e-300, 1))
    assert spent(con) == Fraction(3, 10)


def test_a_hundred_draws_with_delta(con):
    con.execute("CALL set_privacy_budget(3, delta := 1e-6)")
    calls = ", ".join(["PRIVATE_ARGMAX(count(*), 0.1, 1)"] * 50)
    for _ in range(2):
        con.execute(f"SELECT {calls} FROM letters JOIN votes USING (letter) GROUP BY letter")
    assert con._home.ledger.balance().spent.rho == Fraction(1, 8)


def test_only_a_release_over_public_data_needs_no_budget():
    with duckprivate.connect() as con:
        con.execute("CREATE TABLE votes AS SELECT 1 AS person; CALL declare_private('votes', privacy_unit := 'person')")
        assert "CALL set_privacy_budget(" in refusal(con, "SELECT PRIVATE_COUNT(1) FROM votes")
        assert con.execute("SELECT PRIVATE_ARGMAX(i, i, 1000, 1) FROM range(3) _(i)").fetchall() == [(2,)]
