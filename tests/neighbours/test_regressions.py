"""Neighbours that once differed by more than was promised. Each has a hundred or so people, and then one more."""

import json
from contextlib import chdir, closing
from fractions import Fraction

import pyarrow as pa
import pytest
from pyarrow import parquet

import duckprivate
from duckprivate import PrivacyError
from tests.neighbours.cases import Stated
from tests.neighbours.check import attempt, compare
from tests.neighbours.running import connect
from tests.neighbours.worlds import OUTLIER, make_world
from tests.probe import inspect, observe

DECLARED = """CREATE TABLE IF NOT EXISTS w (pid INTEGER); CREATE TABLE k AS FROM (VALUES (97), (65)) t(r);
CALL declare_private('v', privacy_unit := 'pid'); CALL declare_private('w', privacy_unit := 'pid');
CALL declare_public('k');"""


def assert_private(tables, newcomer, rows, policy=DECLARED, then=""):
    """A count of people over `rows` is accepted, and the newcomer moves it by 1 at most."""
    seen = []
    for script in (f"{tables}; {newcomer}; {then}", f"{tables}; {then}"):
        with closing(connect(script, policy)) as con:
            seen.append(attempt(lambda: inspect(con, f"SELECT PRIVATE_COUNT(1) FROM {rows}")))
    assert not isinstance(seen[0], str), seen[0]
    compare(*seen, (Stated(Fraction(1), 1),))


@pytest.mark.parametrize(
    "condition",
    [
        "n < 100 OR s::INTEGER > 0",
        "NOT (n > 100 AND s::INTEGER > 0)",
        "m IS NOT NULL OR s::INTEGER > 0",
        "CASE WHEN s::INTEGER > 0 OR n < 100 THEN true END",
        "list_transform([s], lambda z: n < 100 OR z::INTEGER > 0)[1]",
    ],
)
def test_an_outlier_does_not_decide_which_part_of_a_condition_runs(condition):
    tables = "CREATE TABLE v AS SELECT i::INTEGER pid, i % 5 n, 1 m, 'secret' s FROM range(100) t(i)"
    assert_private(tables, "INSERT INTO v VALUES (1000, 5000, NULL, '1')", f"v WHERE try({condition})")


@pytest.mark.parametrize(
    "rows",
    [
        "v WHERE EXISTS (FROM k WHERE r < 1 / x)",
        "v WHERE EXISTS (FROM k WHERE r < 3 * date_part('day', span))",
        "v WHERE (SELECT count(*) FROM k WHERE r < 1 / x) > 0",
        "v SEMI JOIN k ON r < 1 / x",
        "v, LATERAL (SELECT count(*) n FROM k WHERE r < 1 / x) WHERE n > 0",
        "v, unnest([1 / x]) u(inverse) WHERE inverse > 0",
        "v WHERE EXISTS (FROM k, LATERAL (SELECT count(*) n FROM k j WHERE j.r + k.r < 1 / v.x) WHERE n > 0)",
    ],
)
def test_a_subquery_does_not_see_another_persons_equal_value(rows):
    assert_private(
        "CREATE TABLE v (pid INTEGER, x DOUBLE, span INTERVAL)",
        "INSERT INTO v VALUES (1000, '-0.0', '30 days')",
        rows,
        then="INSERT INTO v SELECT i, 0, '1 month' FROM range(100) t(i)",
    )


@pytest.mark.parametrize(
    "rows",
    [
        "(SELECT pid, c FROM v JOIN w USING (pid) GROUP BY ALL) WHERE regexp_matches(c, '^a')",
        "(SELECT DISTINCT pid, c FROM v JOIN w USING (pid)) WHERE ascii(c) = 97",
        "(SELECT pid, min(x) x FROM v JOIN w USING (pid) GROUP BY ALL) WHERE 1 / x > 0",
        "(SELECT pid, max(c) c FROM v JOIN w USING (pid) GROUP BY ALL) WHERE ascii(c) = 97",
        "(SELECT pid, first(c) c FROM v JOIN w USING (pid) GROUP BY ALL) WHERE ascii(c) = 97",
        "(FROM v JOIN w USING (pid) QUALIFY row_number() OVER (PARTITION BY pid) = 1) WHERE ascii(c) = 97",
    ],
)
def test_the_plan_does_not_pick_among_one_persons_equal_values(rows):
    """The newcomer has so many rows that the sides of the join change places."""
    tables = """
        CREATE TABLE v (pid INTEGER, c VARCHAR COLLATE nocase, x DOUBLE);
        INSERT INTO v SELECT i, ['a', 'A'][j], ['0.0', '-0.0'][j] FROM range(100) t(i), range(1, 3) u(j) ORDER BY j, i;
        CREATE TABLE w AS SELECT i::INTEGER pid FROM range(100) t(i)"""
    assert_private(tables, "INSERT INTO v SELECT 1000, 'b', 1 FROM range(5000)", rows)


def test_the_plan_does_not_break_the_ties_of_an_asof_join():
    assert_private(
        """CREATE TABLE v AS SELECT i::INTEGER pid, 1 n FROM range(60) t(i);
           CREATE TABLE w AS SELECT i::INTEGER pid, 0 n, j y FROM range(60) t(i), range(2) u(j) ORDER BY j, i""",
        "INSERT INTO v SELECT 1000, 1 FROM range(500); INSERT INTO w SELECT 1000, i, 0 FROM range(5000) t(i)",
        "v ASOF JOIN w ON v.pid = w.pid AND v.n >= w.n WHERE y = 1",
    )


@pytest.mark.parametrize(
    ("parent", "child", "others", "own"),
    [
        ("VARCHAR", "INTEGER", "repeat('0', i) || '1'", "'1'"),
        ("VARCHAR", "VARCHAR COLLATE nocase", "['Ab', 'aB', 'AB'][i]", "'ab'"),
        ("BIGINT", "DOUBLE", "(1::BIGINT << 60) + i", "1::BIGINT << 60"),
    ],
)
def test_a_row_has_one_parent_whatever_the_type_of_its_key(parent, child, others, own):
    assert_private(
        f"""CREATE TABLE orders (pid INTEGER, id {parent}); CREATE TABLE lines (id {child});
            INSERT INTO orders SELECT i, {others} FROM range(1, 4) t(i)""",
        f"INSERT INTO orders VALUES (0, {own}); INSERT INTO lines VALUES ({own})",
        "lines",
        "CALL declare_private('orders', privacy_unit := 'pid'); CALL declare_private('lines', via := 'id = orders.id')",
    )


@pytest.mark.parametrize(
    ("call", "keys"),
    [
        ("PRIVATE_ARGMAX(count(*), 1, 1, groups_per_person := 1)", "r, n > 0"),
        ("PRIVATE_MEDIAN(n, 1, lower := 0, upper := 5, groups_per_person := 1)", "r"),
    ],
)
def test_the_default_order_does_not_move_scores_between_groups(call, keys):
    tables = "CREATE TABLE v AS SELECT i::INTEGER pid, i % 5 n, if(i < 30, 65, 97) r FROM range(100) t(i)"
    query = f"SELECT k.r, {call} FROM v JOIN k ON k.r = v.r GROUP BY k.{keys}"
    with closing(connect(tables, DECLARED)) as con:
        usual = observe(con, query)
        con.execute("SET default_order = 'DESC'")
        assert observe(con, query) == usual


def test_a_file_in_a_subquery_needs_a_lasting_ledger(tmp_path):
    path = tmp_path / "people.parquet"
    with duckprivate.connect() as con:
        con.execute(f"""CREATE TABLE v AS SELECT 1 AS pid; COPY v TO '{path}'; CALL set_privacy_budget(1);
            CALL declare_private('v', privacy_unit := 'pid'); CALL declare_private('{path}', privacy_unit := 'pid')""")
        with pytest.raises(PrivacyError, match="outlives this in-memory database"):
            con.execute(f"SELECT PRIVATE_COUNT(1) FROM v WHERE pid IN (SELECT pid FROM '{path}')")


@pytest.mark.parametrize("condition", ["x > 5", "x < 5", "x <> 1"])
def test_parquet_statistics_that_leave_nan_out(tmp_path, condition):
    counts = []
    for newcomer in ([], [10.0]):
        values, path = [float("nan")] * 100 + [1.0] + newcomer, tmp_path / f"{len(newcomer)}.parquet"
        parquet.write_table(pa.table({"pid": range(len(values)), "x": values}), path)
        with closing(connect("SELECT 1", f"CALL declare_private('{path}', privacy_unit := 'pid')")) as con:
            counts.append(observe(con, f"SELECT PRIVATE_COUNT(1) FROM '{path}' WHERE {condition}")[0].scores[()])
    assert counts[0] > 0
    assert counts[1] - counts[0] in (0, 1)


@pytest.mark.parametrize("key", ["u.n < 100", "u.n IS NULL"])
def test_a_key_that_statistics_would_settle(key):
    """Once such a key is folded to a constant, some orders of the joins fail inside DuckDB."""
    query = f"""SELECT PRIVATE_MODE({key}, 1)
        FROM kinds c JOIN (visits t JOIN visits u ON t.pid = u.pid AND u.n >= t.n) ON c.code IS NOT DISTINCT FROM t.code
        JOIN regions r ON r.id = u.place"""
    world = make_world(53)
    whole, less = (connect(world.tables(without), world.policy) for without in (None, OUTLIER))
    with whole, less:
        seen = inspect(whole, query)
        compare(seen, inspect(less, query), (Stated(None, 1),))
    assert any(seen.draws[0].scores.values())


VISITS = ["person,amount", *(f"{person},{20 + person % 30}" for person in range(90))]
LOADED = "CREATE TABLE d AS FROM 'v.csv'; CALL declare_private('d', privacy_unit := 'person')"
VIEWED = """CREATE VIEW d AS SELECT person, amount FROM 'v.csv' WHERE amount > 21;
    CALL declare_private('d', privacy_unit := 'person')"""
COPIED = """COPY (FROM 'v.csv') TO 'd.parquet'; CALL declare_private('d.parquet', privacy_unit := 'person');
    CREATE VIEW d AS FROM 'd.parquet'"""


@pytest.mark.parametrize(
    ("script", "before", "after"),
    [
        (LOADED, [f"99,{10**40}"], []),
        (VIEWED, [], ["99,n/a"]),
        (VIEWED, [], ["99,a;b\tc,d"] * 9),
        (COPIED, ["99,n/a"], []),
        (COPIED, ["99,19.5"], []),
    ],
    ids=["a huge number", "a word beneath a view", "stray commas beneath a view", "a copied word", "a copied fraction"],
)
def test_odd_lines_do_not_reach_a_release_through_duckdbs_guess(tmp_path, script, before, after):
    """The newcomer's lines come `before` the script or `after` it."""
    seen = []
    for side, (early, late) in enumerate([(before, after), ([], [])]):
        (folder := tmp_path / str(side)).mkdir()
        with chdir(folder):
            (folder / "v.csv").write_text("\n".join([*VISITS, *early, ""]))
            with connect("SELECT 1", script) as con:
                (folder / "v.csv").write_text("\n".join([*VISITS, *early, *late, ""]))
                seen.append(inspect(con, "SELECT PRIVATE_SUM(amount, 1, 100) FROM d WHERE amount > 10"))
    compare(*seen, (Stated(Fraction(100), 1),))
    assert seen[1].draws[0].scores[()] > 2000


def test_an_odd_id_in_a_loaded_table_is_still_a_person(tmp_path):
    rows = [{"person": person} for person in [*range(60), *["099"] * 20]]
    (path := tmp_path / "v.json").write_text(json.dumps(rows))
    script = f"""CREATE TABLE d AS SELECT lower(trim(person::VARCHAR)) AS customer FROM '{path}';
        CALL declare_private('d', privacy_unit := 'customer')"""
    with connect("SELECT 1", script) as con:
        assert observe(con, "SELECT PRIVATE_COUNT(1) FROM d")[0].scores == {(): 61}


def test_one_persons_null_is_no_public_candidate():
    tables = "CREATE TABLE d AS SELECT i AS person, if(i = 0, NULL, ['a', 'b'][1 + i % 2]) AS code FROM range(99) t(i)"
    with connect(tables, "CALL declare_private('d', privacy_unit := 'person')") as con:
        con.register("codes", con.sql("SELECT DISTINCT code FROM d").df())
        with pytest.raises(PrivacyError, match="one person alone"):
            con.execute("CALL declare_public('codes')")


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize(
    "steps",
    [
        "CREATE TABLE d AS FROM #; DELETE FROM d; INSERT INTO d FROM #",
        "CREATE TABLE d AS SELECT person, max(amount) OVER (PARTITION BY person) AS amount FROM #",
        "CREATE TABLE d AS SELECT person, max(amount) AS amount FROM # GROUP BY person",
    ],
)
def test_a_word_does_not_sway_a_table_that_inherits_its_person(tmp_path, suffix, steps):
    """As text, 9 comes after 10. The release may be refused, if it is without the word too."""
    seen = []
    for side, newcomer in enumerate([[(99, "$5")], []]):
        (folder := tmp_path / str(side)).mkdir()
        rows = [(n // 2, 9 + n % 2) for n in range(180)] + newcomer
        as_csv = ["person,amount", *(f"{person},{amount}" for person, amount in rows)]
        as_json = [json.dumps({"person": person, "amount": amount}) for person, amount in rows]
        (folder / f"v.{suffix}").write_text("\n".join(as_csv if suffix == "csv" else as_json))
        script = f"CALL declare_private(#, privacy_unit := 'person'); {steps}".replace("#", f"'v.{suffix}'")
        with chdir(folder), connect("SELECT 1", script) as con:
            seen.append(attempt(lambda: inspect(con, "SELECT PRIVATE_SUM(amount, 1, 20) FROM d")))
    compare(*seen, (Stated(Fraction(20), 1),))
