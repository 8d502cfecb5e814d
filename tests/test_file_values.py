"""A file's numbers are DOUBLEs and its text can be in capitals. It must answer as a clean, typed table does."""

import pytest

import duckprivate

TOWNS = "('Bern', 20), ('Malmö', 21), ('Straße', 22), ('Άργος', 23)"


def connect():
    con = duckprivate.connect(ledger=":memory:", config={"threads": 1})
    con.execute("CALL set_privacy_budget('inf')").fetchall()
    return con


@pytest.fixture(scope="module")
def con(tmp_path_factory):
    """`clean` is a table, and `saved` a view of a CSV file with the same rows, half of them in capitals."""
    path = tmp_path_factory.mktemp("files") / "saved.csv"
    towns = ["Bern", "Malmö", "Straße", "Άργος"]
    rows = [(i // 2, 20 + i % 13, i % 5 - 2, towns[i % 4]) for i in range(40)]
    lines = [f"{p},{n},{k},{town.upper() if p % 4 < 2 else town}" for p, n, k, town in rows]
    path.write_text("\n".join(["p,n,k,town", *lines]), encoding="utf-8")
    with connect() as con:
        con.execute(f"""
            CREATE TABLE clean (p BIGINT, n BIGINT, k BIGINT, town VARCHAR);
            INSERT INTO clean VALUES {", ".join(map(repr, rows))};
            CREATE TABLE towns AS FROM (VALUES {TOWNS}) t(town, m);
            CREATE VIEW saved AS FROM '{path}';
            CALL declare_public('towns');
            CALL declare_private('clean', privacy_unit := 'p');
            CALL declare_private('{path}', privacy_unit := 'p');
        """).fetchall()
        for source in ("clean", path):
            con.execute(f"""CALL declare_domain('{source}.town', 'towns.town');
                CALL declare_domain('{source}.n', [20, 21, 22, 30, 31])""").fetchall()
        yield con


@pytest.mark.parametrize(
    "value",
    [
        "n // 10 + k // 2 + n % 7 + k % 2",
        "try(n // k) + try(n % k)",
        "n / 2 // 3",
        "n * 2654435761 * 100000001 % 97",
        "day(make_date(2000 + n, 1, n - 19)) + day(DATE '2026-01-01' + n::INT + to_days(k))",
        "length(substring('abcdefghij', k + 3, n // 10)) + [5, 6, 7][k + 2]",
        "(n & 3) + (n << 2) + (~n) + hash(k) % 10",
        "length(n::VARCHAR || k // 3) + length(concat(k, n / 2)) + length(array_to_string([n, k], ','))",
        "list_sum(list_transform([n, k], lambda v: v // 2 + v * 3 % 5))",
        "(n IN (SELECT m FROM towns))::INT",
        "(town = 'Bern')::INT + 2 * (town <> 'Malmö')::INT + 4 * (town IN ('Straße', 'Άργος'))::INT",
        "(town IN ['Straße'])::INT + 2 * (left(town, 2) = 'Be')::INT + 4 * (nullif(town, 'Malmö') IS NULL)::INT",
        "CASE town WHEN 'Bern' THEN 1 WHEN 'Malmö' THEN 5 END",
        "(town IN (SELECT town FROM towns WHERE m < 22))::INT",
        "(SELECT m FROM towns t WHERE t.town = x.town)",
    ],
)
def test_a_value_of_a_row(con, value):
    assert_same_total(con, value, "{0} x")


@pytest.mark.parametrize(
    "rows",
    [
        "(SELECT p, sum(n) + max(k) + count(DISTINCT n) + length(string_agg(n, ',')) AS m FROM {0} GROUP BY p)",
        "(SELECT p, sum(n * 123456789) OVER (PARTITION BY p) % 1000 AS m FROM {0})",
        "(SELECT p, unnest([n, k]) AS m FROM {0})",
        "(SELECT p, (SELECT max(n) FROM {0} y WHERE y.p = x.p) AS m FROM {0} x)",
        "(SELECT p, n AS m FROM {0} UNION ALL SELECT p, k FROM {0})",
        "{0} JOIN towns ON n = m",
        "towns LEFT JOIN {0} USING (town)",
        "(SELECT p, arg_max(town, n) AS town FROM {0} GROUP BY p) JOIN towns USING (town)",
        "(SELECT p, first_value(town) OVER (PARTITION BY p ORDER BY n) AS town FROM {0}) JOIN towns USING (town)",
        "(SELECT p, town FROM {0} UNION ALL SELECT p, town FROM {0}) JOIN towns USING (town)",
        "towns t, LATERAL (SELECT p FROM {0} x WHERE x.town = t.town)",
    ],
)
def test_through_a_query(con, rows):
    assert_same_total(con, "m // 4", rows)


def assert_same_total(con, value, rows):
    [(expected,)] = con.execute(f"SELECT sum({value}) FROM {rows.format('clean')}").fetchall()
    [(found,)] = con.execute(f"SELECT PRIVATE_SUM({value}, 1e18, 1e6) FROM {rows.format('saved')}").fetchall()
    assert found == pytest.approx(float(expected))


@pytest.mark.parametrize("key", ["town", "coalesce(town, 'none')", "n // 10 * 10", "n || ' years'"])
def test_a_key(con, key):
    query = f"SELECT {key}, PRIVATE_COUNT(1e12, groups_per_person := 9) FROM {{}} WHERE town <> 'Bern' GROUP BY 1"
    clean, saved = (con.sql(query.format(source)) for source in ("clean", "saved"))
    assert (saved.fetchall(), saved.types) == (clean.fetchall(), clean.types)


def with_file(tmp_path, cells):
    """Each cell is a person's."""
    (tmp_path / "t.csv").write_text("\n".join(["id,x", *(f"{i},{x}" for i, x in enumerate(cells))]), encoding="utf-8")
    con = connect()
    con.execute(f"""CALL declare_private('{tmp_path}/t.csv', one_row_per_person := true);
        CREATE VIEW t AS FROM '{tmp_path}/t.csv'""").fetchall()
    return con


def test_a_fraction_is_not_rounded_away(tmp_path):
    with with_file(tmp_path, [2, 2, 27.5]) as con:
        values = ["x", "x % 10", "x // 10", "length(x || '')", "[5, 6, 7][x // 10 + 1]", "x & 63"]
        totals = ", ".join(f"round(PRIVATE_SUM({each}, 1e15, 100), 3)" for each in values)
        assert con.execute(f"SELECT {totals} FROM t").fetchall() == [(31.5, 11.5, 2, 6, 17, 4)]


@pytest.mark.parametrize(
    ("candidates", "counts"),
    [
        (["a", "b"], [3, 2]),
        (["A", "a", "b"], [1, 2, 2]),
        (["a.", "b"], [3, 2]),
        (["a", "a."], [2, 0]),
        ([" e\N{COMBINING ACUTE ACCENT} "], [1]),
    ],
)
def test_case_counts_only_between_candidates_that_differ_in_it(tmp_path, candidates, counts):
    with with_file(tmp_path, ["a", "a", "A", "b", "B", "É"]) as con:
        joined = f"SELECT PRIVATE_COUNT(1e12) FROM t JOIN unnest({candidates}) c(x) USING (x) GROUP BY c.x"
        assert [n for (n,) in con.execute(joined).fetchall()] == counts
        con.execute(f"CALL declare_domain('{tmp_path}/t.csv.x', {candidates})").fetchall()
        assert [n for (n,) in con.execute("SELECT PRIVATE_COUNT(1e12) FROM t GROUP BY x").fetchall()] == counts
        first = f"SELECT PRIVATE_COUNT(1e12) FROM t WHERE x = '{candidates[0]}' GROUP BY x"
        assert con.execute(first).fetchall() == [(counts[0],)]


def test_constants_that_differ_only_in_case_are_told_apart(tmp_path):
    with with_file(tmp_path, ["a", "a", "A", "b", "B"]) as con:
        counts = ", ".join(f"PRIVATE_COUNT(1e12) FILTER (x = '{each}')" for each in "aAb")
        assert con.execute(f"SELECT {counts} FROM t").fetchall() == [(2, 1, 2)]


def test_a_row_that_matches_two_spellings_is_still_clipped(tmp_path):
    """No column holds both spellings, so the public side seems to have each key once."""
    with with_file(tmp_path, ["ab"]) as con:
        query = """SELECT PRIVATE_SUM(1, 1e12, 1) FROM t JOIN (VALUES ('a', 'b'), ('AB', '')) c(l, r) ON x = l || r"""
        assert con.execute(query).fetchall() == [(1,)]
