"""Over a file's guessed types, the domain alone decides the type of a key or an estimate."""

import pytest

from tests.sql.databases import open_database

COUNT = "PRIVATE_COUNT(1e9, groups_per_person := 1)"
DECADES, YEARS = "lower := 0, upper := 20, step := 10", "lower := 0, upper := 29"


@pytest.fixture(scope="module", params=["", "99,77.5,7.5,Unsure\n"], ids=["all whole", "one odd row"])
def answer(request, tmp_path_factory):
    """Runs a query after some domains are declared. The odd row is beyond each of them."""
    path = tmp_path_factory.mktemp("guessed") / "t.csv"
    rows = "".join(f"{i},{i},{1 + i % 3},{'Yes' if i % 3 else 'No'}\n" for i in range(30))
    path.write_text(f"person,age,rooms,smoker\n{rows}{request.param}")
    with open_database("empty") as con:
        con.execute(f"CALL declare_private('{path}', privacy_unit := 'person')").fetchall()

        def run(query, **domains):
            for column, domain in domains.items():
                con.execute(f"CALL declare_domain('{path}.{column}', {domain})").fetchall()
            return repr(con.execute(f"WITH t AS (FROM '{path}' WHERE person < 99) {query}").fetchall())

        yield run


@pytest.mark.parametrize(
    ("key", "where", "domains", "rows"),
    [
        ("age", "true", {"age": DECADES}, [(0, 10), (10, 10), (20, 10)]),
        ("age // 20", "true", {"age": DECADES}, [(0, 20), (1, 10)]),
        ("age // 10", "age // 10 > 1", {"age": YEARS}, [(2, 10)]),
        ("age % 2", "true", {"age": YEARS}, [(0, 15), (1, 15)]),
        ("age", "age >= 28", {"age": YEARS}, [(28, 1), (29, 1)]),
        ("age", "age < 1", {"age": "lower := 0, upper := 29, step := 0.5"}, [(0.0, 1), (0.5, 0)]),
        ("rooms", "rooms > 1", {"rooms": "[1, 2, 3]"}, [(2, 10), (3, 10)]),
        ("rooms", "true", {"rooms": "[1, 1.5]"}, [(1.0, 10), (1.5, 0)]),
        ("smoker", "true", {"smoker": "['Yes', 'No']"}, [("No", 10), ("Yes", 20)]),
        ("smoker", "smoker = 'yes'", {"smoker": "['Yes', 'No']"}, [("Yes", 20)]),
    ],
)
def test_keys(answer, key, where, domains, rows):
    assert answer(f"SELECT {key}, {COUNT} FROM t WHERE {where} GROUP BY ALL", **domains) == repr(rows)


def test_a_key_that_a_subquery_computes(answer):
    query = f"SELECT capped, {COUNT} FROM (SELECT least(age, 1) AS capped FROM t) GROUP BY ALL"
    assert answer(query, age=YEARS) == repr([(0, 1), (1, 29)])


@pytest.mark.parametrize(
    ("call", "value"),
    [
        ("PRIVATE_MODE(rooms, 1e9, domain := [2, 5])", 2),
        (f"PRIVATE_MEDIAN(age, 1e9, {DECADES})", 10),
        (f"PRIVATE_MEDIAN(age, 1e9, {YEARS})", 14.0),
        ("PRIVATE_QUANTILE(rooms, [1, 0], 1e9, domain := [1, 2, 3])", [3, 1]),
        ("PRIVATE_SYNTHESIZE(rooms, 1e9, k := 3, lower := 0, upper := 5, step := 1)", [1, 2, 3]),
        ("round(PRIVATE_AVG(rooms, 1e9, domain := [1, 2, 3]), 3)", 2.0),
        ("PRIVATE_MODE(smoker, 1e9, domain := ['yes', 'no'])", "yes"),
    ],
)
def test_estimates(answer, call, value):
    assert answer(f"SELECT {call} FROM t") == repr([(value,)])
