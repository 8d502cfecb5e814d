"""privacy_preview, against figures worked out by hand."""

import math
import re

import pytest
from pytest import approx

import duckprivate
from duckprivate import PrivacyError
from tests.entropy import seeded
from tests.statistics import assert_share

# Person 1 has five rows of a. Persons 2, 3 and 4 have one of b, and 4 has two more in the south.
# Person 5 has two rows of a code that is not public, and one row belongs to nobody.
SET_UP = """
CREATE TABLE codes AS FROM (VALUES ('a'), ('b'), ('c')) t(code);
CREATE TABLE visits AS
SELECT person, code, region, cost, [code, 'x'] AS tags
FROM (VALUES (1, 'a', 'north', 100, 5), (2, 'b', 'north', 10, 1), (3, 'b', 'north', 20, 1), (4, 'b', 'north', 30, 1),
             (4, 'c', 'south', 30, 2), (5, 'z', 'north', NULL, 2), (NULL, 'a', 'north', 0, 1))
    t(person, code, region, cost, times), range(times);
CALL declare_public('codes');
CALL declare_private('visits', privacy_unit := 'person');
CALL declare_domain('visits.region', ['north', 'south']);
"""
BY_CODE = "FROM codes c JOIN visits v USING (code) GROUP BY c.code"
MOST_ROWS = f"SELECT PRIVATE_ARGMAX(count(*), 1, 1) {BY_CODE}"


@pytest.fixture
def con():
    with duckprivate.connect() as con, seeded(0):
        yield con.execute(SET_UP)


def preview(con, release, columns, more=""):
    return con.execute(f"SELECT {columns} FROM privacy_preview($$ {release} $${more})").fetchall()


def public(scores, options=""):
    rows = f"SELECT unnest(list) AS s, generate_subscripts(list, 1) AS i FROM (SELECT {scores} AS list)"
    return f"SELECT PRIVATE_ARGMAX(i, s, 1, 1{options}) FROM ({rows})"


def chance(value):
    return approx(value, rel=0.005)


def test_the_whole_row(con):
    cursor = con.execute(f"FROM privacy_preview($$ {MOST_ROWS}; $$)")
    assert dict(zip([column[0] for column in cursor.description], *cursor.fetchall())) == {
        "privacy": "NOT PRIVATE",
        "call": "private_argmax(count(*), 1, 1)",
        "group": None,
        "eps": 1,
        "unclipped": "a",
        "clipped": "b",
        "chance": chance(math.exp(1.5) / (math.exp(1.5) + 2 * math.exp(0.5))),
        "outlook": "score 3 against 1, with noise of scale 2",
        "people": 4,
        "rows": 10,
        "people_clipped": 2,
        "rows_clipped": 7,
        "people_over_group_limit": 0,
        "rows_over_group_limit": 0,
        "people_outside_domain": 1,
        "rows_outside_domain": 2,
        "rows_without_person": 1,
    }


def test_it_needs_no_budget_and_is_noted_in_the_ledger(con):
    preview(con, MOST_ROWS, "*")
    assert con.execute("SELECT kind, eps, statement FROM privacy_ledger()").fetchall() == [
        ("preview, not private", 0, MOST_ROWS)
    ]
    con.execute("CALL set_privacy_budget(1)")
    preview(con, MOST_ROWS.replace("1, 1", "1, 1, release_id := 'job'"), "*")
    assert con.execute("SELECT spent FROM privacy_budget()").fetchall() == [(0,)]


def test_it_writes_nothing(con):
    assert preview(con, f"CREATE TABLE winner AS {MOST_ROWS}", "clipped") == [("b",)]
    assert con.execute("SHOW TABLES").fetchall() == [("codes",), ("visits",)]


def test_each_eps_has_a_row(con):
    assert preview(con, public([0, 2]), "eps, chance", ", eps := [0.1, 1]") == [(0.1, 0.525), (1, 0.731)]
    assert preview(con, public([0, 2]), "eps, chance", ", eps := 2") == [(2, 0.881)]


@pytest.mark.parametrize(
    ("scores", "options", "expected"),
    [
        ([0, 2], "", 1 / (1 + math.exp(-1))),
        ([0, 2], ", mechanism := 'permute_and_flip'", 1 - math.exp(-1) / 2),
        ([0, 2], ", mechanism := 'laplace'", 1 - 3 * math.exp(-1) / 4),
        ([0, 2], ", monotonic := true", 1 / (1 + math.exp(-2))),
        ([0, 3, 10, 10.5, 2], "", math.exp(5.25) / sum(math.exp(u / 2) for u in (0, 3, 10, 10.5, 2))),
        ([2**63 - 3, 2**63 - 1], "", 1 / (1 + math.exp(-1))),
        ([-1e300, 1e300], "", 1),
        ([7], "", 1),
        ("repeat([1], 5000)", ", mechanism := 'permute_and_flip'", 1 / 5000),
        ("repeat([1], 5000)", ", mechanism := 'laplace'", 1 / 5000),
    ],
)
def test_the_chance_of_the_winner(con, scores, options, expected):
    assert preview(con, public(scores, options), "chance, people") == [(chance(expected), None)]


def test_the_chance_of_a_list_is_that_of_its_order(con):
    release = f"SELECT PRIVATE_TOP_K(count(*), 2, 4, 5) {BY_CODE}"
    a, b, c = (math.exp(rows / 5) for rows in (5, 3, 2))
    assert preview(con, release, "clipped, chance, outlook") == [
        ("[a, b]", chance(a / (a + b + c) * b / (b + c)), "score 3 against 2, with noise of scale 5")
    ]


@pytest.mark.parametrize("mechanism", ["permute_and_flip", "laplace"])
def test_the_chance_of_a_list_agrees_with_the_sampler(con, mechanism):
    scores = [3, 6, 0, 5]
    release = public(scores, f", mechanism := '{mechanism}'").replace("ARGMAX(i, s, 1", "TOP_K(i, s, 3, 3")
    [(best, share)] = preview(con, release, "clipped, chance")
    assert best == "[2, 4, 1]"
    drawn = duckprivate.top_k([scores] * 50_000, 3, 3, 1, mechanism)
    assert_share((drawn == [1, 3, 0]).all(axis=1), share)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("PRIVATE_ARGMAX(count(*), 1, 5)", ("a", "a", 0, 0)),
        ("PRIVATE_ARGMAX(count(*), 1, 2)", ("a", "b", 1, 5)),
        ("PRIVATE_ARGMAX(count(DISTINCT person), 1, 1)", ("b", "b", 0, 0)),
        ("PRIVATE_ARGMIN(count(*), 1, 1)", ("c", "a", 2, 7)),
        ("PRIVATE_ARGMAX(sum(cost), 1, 25.5)", ("a", "b", 2, 8)),
        ("PRIVATE_ARGMAX(sum(25 - cost), 1, 1000, monotonic := true)", ("b", "b", 2, 8)),
        ("PRIVATE_ARGMAX(-abs(count(*) - 5), 1, 1)", ("a", "b", 2, 7)),
        ("PRIVATE_ARGMAX(avg(cost), 1, lower := 0, upper := 50, min_people := 3)", ("a", "b", 1, 5)),
        ("PRIVATE_ARGMIN(avg(cost), 1, lower := 25, upper := 200, min_people := 1)", ("b", "b", 2, 2)),
        ("PRIVATE_TOP_K(count(*), 9, 1, 1)", ("[a, b, c]", "[b, a, c]", 2, 7)),
    ],
)
def test_clipping(con, call, expected):
    assert preview(con, f"SELECT {call} {BY_CODE}", "unclipped, clipped, people_clipped, rows_clipped") == [expected]


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("FROM visits v JOIN codes c USING (code) GROUP BY c.code", (10, 1, 2)),
        ("FROM codes c LEFT JOIN visits v USING (code) GROUP BY c.code", (10, 1, 2)),
        ("FROM codes c, visits v WHERE c.code = v.code GROUP BY c.code", (10, 1, 2)),
        ("FROM codes c JOIN visits v USING (code) WHERE c.code != 'b' GROUP BY c.code", (7, 4, 5)),
        ("FROM codes c JOIN visits v USING (code) WHERE v.cost < 50 GROUP BY c.code", (5, 0, 0)),
        ("FROM codes c JOIN visits v ON upper(c.code) = v.code GROUP BY c.code", (0, 5, 12)),
        ("FROM visits v LEFT JOIN codes c USING (code) GROUP BY c.code", (12, 0, 0)),
        ("FROM visits v, unnest(v.tags) t(tag) JOIN codes c ON c.code = tag GROUP BY c.code", (10, 5, 14)),
        ("FROM visits v JOIN visits w USING (person) JOIN codes c ON c.code = w.code GROUP BY c.code", (36, 1, 4)),
        ("FROM visits JOIN (VALUES (25), (99)) p(price) ON cost >= price GROUP BY price", (13, 3, 4)),
        ("FROM visits GROUP BY region", (12, 0, 0)),
    ],
)
def test_the_domain(con, rest, expected):
    columns = "rows, people_outside_domain, rows_outside_domain"
    assert preview(con, f"SELECT PRIVATE_ARGMAX(count(*), 1, 1) {rest}", columns) == [expected]


def test_a_declared_domain_and_the_subquery_form(con):
    con.execute("CALL declare_domain('visits.code', ['b', 'c'])")
    release = "SELECT PRIVATE_ARGMAX(n, 1, 1) FROM (SELECT code, count(*) AS n FROM visits GROUP BY code)"
    assert preview(con, release, "clipped, rows, people_outside_domain, rows_outside_domain") == [("b", 5, 2, 7)]


def test_the_limit_on_groups(con):
    release = "SELECT region, PRIVATE_ARGMAX(count(*), 2, 5, groups_per_person := {}) " + BY_CODE + ", region"
    columns = '"group", unclipped, people, rows, people_over_group_limit, rows_over_group_limit, outlook'
    assert preview(con, release.format(2), columns) == [
        ("north", "a", 4, 8, 0, 0, "score 5 against 3, with noise of scale 10"),
        ("south", "c", 1, 2, 0, 0, "score 2 against 0, with noise of scale 10"),
    ]
    kept_in_north = [
        ("north", "a", 4, 8, 0, 0, "score 5 against 3, with noise of scale 5"),
        ("south", "c", 1, 2, 1, 2, "score 0 against 0, with noise of scale 5"),
    ]
    kept_in_south = [
        ("north", "a", 4, 8, 1, 1, "score 5 against 2, with noise of scale 5"),
        ("south", "c", 1, 2, 0, 0, "score 2 against 0, with noise of scale 5"),
    ]
    assert preview(con, release.format(1), columns) in (kept_in_north, kept_in_south)


def test_totals(con):
    release = "SELECT PRIVATE_COUNT(1), PRIVATE_SUM(cost, 1, 50), PRIVATE_SUM(cost / 8, 0.5, 10) FROM visits"
    assert preview(con, release, "unclipped, clipped, outlook, people_clipped, rows_clipped") == [
        ("5", "5", "95% of draws within 3 of it", 0, 0),
        ("620", "130", "95% of draws within 150 of it", 2, 8),
        ("77.5", "23.75", "95% of draws within 59.91 of it", 2, 8),
    ]


def test_the_winners_score(con):
    release = f"SELECT PRIVATE_ARGMAX(count(*), 1, 1), PRIVATE_WINNER_SCORE(0.5) {BY_CODE}"
    assert preview(con, release, "eps, unclipped, clipped, people_clipped") == [(1, "a", "b", 2), (0.5, "5", "3", 2)]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        # Rows: 10, 20, three of 30 and five of 100. People: 10, 20, 30 and 100. Person 5 has only NULL.
        ("PRIVATE_MEDIAN(cost, 1, lower := 0, upper := 50)", ("30", "20", 1, 5, 1, 2)),
        ("PRIVATE_MEDIAN(cost, 1, domain := [15, 22, 40])", ("30", "22", 2, 6, 1, 2)),
        (
            "PRIVATE_QUANTILE(cost, [0, 0.7, 1], 1, lower := 0, upper := 50)",
            ("[10, 100, 100]", "[10, 30, 50]", 1, 5, 1, 2),
        ),
        ("PRIVATE_AVG(cost, 1, lower := 0, upper := 60, step := 1)", ("62.0", "30", 1, 5, 1, 2)),
        ("PRIVATE_MODE(cost, 1, lower := 15, upper := 50)", ("20", "20", 0, 0, 3, 8)),
        ("PRIVATE_MODE(code, 1, domain := ['a', 'b'])", ("b", "b", 0, 0, 2, 4)),
        ("PRIVATE_SYNTHESIZE(cost, 1, lower := 0, upper := 50)", ("[30, 30, 100]", "[10, 20, 30]", 1, 5, 1, 2)),
        (
            "PRIVATE_MEDIAN(DATE '2026-01-01' + cost, 1, lower := '2026-01-01', upper := '2026-12-31')",
            ("2026-01-31", "2026-01-21", 0, 0, 1, 2),
        ),
    ],
)
def test_functions_of_values(con, call, expected):
    columns = "unclipped, clipped, people_clipped, rows_clipped, people_outside_domain, rows_outside_domain"
    assert preview(con, f"SELECT {call} FROM visits", columns) == [expected]


def test_the_points_that_nobody_has_can_beat_the_mode(con):
    release = "SELECT PRIVATE_MODE(7, 1, lower := 0, upper := 999) FROM visits"
    # Permute-and-flip: the mode wins if all that come before it fail a coin of probability exp(-5).
    expected = sum((1 - math.exp(-5)) ** before for before in range(1000)) / 1000
    assert preview(con, release, "clipped, chance") == [("7", chance(expected))]


def test_the_spread_of_trial_draws(con):
    con.execute("CREATE TABLE even AS FROM range(1001) t(x); CALL declare_private('even', one_row_per_person := true)")
    grid = "lower := 0, upper := 1000, step := 1"
    release = f"SELECT PRIVATE_MEDIAN(x, 0.1, {grid}), PRIVATE_AVG(x, 0.1, {grid}) FROM even"
    # The two laws are Laplace, of scales 10 and 20, and 95% of one lies within three scales.
    for (words,), scale in zip(preview(con, release, "outlook"), (10, 20), strict=True):
        ends = re.fullmatch(r"95% of draws from (\d+) to (\d+)", words).groups()
        assert list(map(int, ends)) == approx([500 - 3 * scale, 500 + 3 * scale], abs=0.7 * scale)
    # However large eps is, four values cannot be closer than 1/8 to an even spread.
    [(words,)] = preview(con, "SELECT PRIVATE_SYNTHESIZE(x, 100, k := 4, " + grid + ") FROM even", "outlook")
    assert re.fullmatch(r"quartiles shown; one draw of 4 values had KS distance 0\.1[23]", words)


@pytest.mark.parametrize("function", ["MEDIAN", "AVG", "MODE", "SYNTHESIZE"])
def test_a_group_without_rows_has_no_answer(con, function):
    call = f"PRIVATE_{function}(cost, 1, lower := 0, upper := 50, groups_per_person := 2)"
    release = f"SELECT region, {call} FROM visits WHERE person = 2 GROUP BY region"
    rows = preview(con, release, '"group", unclipped IS NULL, clipped IS NULL, people')
    assert rows == [("north", False, False, 1), ("south", True, True, 0)]


def test_no_candidates_and_no_groups(con):
    rest = "FROM codes c JOIN visits USING (code) WHERE c.code = 'q' GROUP BY c.code"
    release = f"SELECT PRIVATE_ARGMAX(count(*), 1, 1), PRIVATE_WINNER_SCORE(1) {rest}"
    assert preview(con, release, "clipped, chance, rows_outside_domain") == [(None, None, 12)] * 2
    assert preview(con, f"SELECT c.code, PRIVATE_COUNT(1, groups_per_person := 1) {rest}", "*") == []


def test_a_later_release_follows_the_clipped_answer(con):
    release = f"""WITH best(code) AS ({MOST_ROWS})
                  SELECT PRIVATE_SUM(cost, 1, 100) FROM best JOIN visits USING (code)"""
    assert preview(con, release, "clipped") == [("b",), ("60",)]


def test_trusted_scores(con):
    con.execute("CREATE TABLE scores AS FROM (VALUES ('a', 0.5), ('b', 0.75)) t(code, score)")
    release = """SELECT PRIVATE_ARGMAX(c.code, score, 1, 0.125, trust_sensitivity := true{})
                 FROM codes c JOIN scores USING (code)"""
    assert preview(con, release.format(", missing_score := -99"), "clipped, chance, people") == [("b", 0.731, None)]
    assert preview(con, release.format(""), "clipped") == [("b",)]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("FROM privacy_preview()", "no query"),
        ("FROM privacy_preview(1)", "must be text"),
        ("FROM privacy_preview('SELECT 1')", "has no private function"),
        (f"FROM privacy_preview($$ {MOST_ROWS} $$, eps := [1, 0])", "above zero"),
        (f"FROM privacy_preview($$ {MOST_ROWS} $$, eps := [])", "finite number"),
        (f"FROM privacy_preview($$ {MOST_ROWS} $$, eps := 'much')", "finite number"),
        (f"FROM privacy_preview($$ {MOST_ROWS}; {MOST_ROWS} $$)", "one statement"),
        ("FROM privacy_preview($$ SELECT PRIVATE_MODE(code, 1) FROM visits $$)", "possible values are not known"),
        (
            "FROM privacy_preview($$ SELECT i, PRIVATE_COUNT(1) FROM range(10001) t(i) GROUP BY i $$)",
            "at most 10,000 groups",
        ),
        (
            f"SELECT PRIVATE_ARGMAX(clipped, chance, 1, 1) FROM privacy_preview($$ {MOST_ROWS} $$)",
            "cannot stand inside a release",
        ),
        (f"CREATE TABLE seen AS FROM privacy_preview($$ {MOST_ROWS} $$); CALL declare_public('seen')", "a preview"),
        (f"CREATE VIEW seen AS FROM privacy_preview($$ {MOST_ROWS} $$); CALL declare_public('seen')", "preview"),
    ],
)
def test_refusals(con, sql, message):
    with pytest.raises(PrivacyError, match=message):
        con.execute(sql)
