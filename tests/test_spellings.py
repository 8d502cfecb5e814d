"""Names like ours, comprehensions and macros with defaults mean what they mean to DuckDB."""

import duckdb
import pytest

import duckprivate
from duckprivate import PrivacyError
from tests.clinic import TABLES, set_up, spent


@pytest.fixture
def con():
    with set_up(duckprivate.connect(), budget="'inf'") as connection:
        yield connection


@pytest.mark.parametrize("name", ["private_mode", '"Private_Count"', "private_query", "declare_public"])
def test_a_name_of_ours_can_name_other_things(con, name):
    plain = duckdb.connect().execute(TABLES)
    for sql in (
        "CREATE TABLE IF NOT EXISTS main.{0} /* ( */ (id INT PRIMARY KEY)",
        "INSERT INTO {0}(id) VALUES (1)",
        "INSERT INTO {0} (SELECT 2)",
        "INSERT INTO {0} AS {0} (id) VALUES (3)",
        "CREATE INDEX by_id ON {0}(id)",
        "CREATE TABLE child (id INT REFERENCES {0}(id))",
        "SELECT a FROM {0} AS {0}(a) ORDER BY a",
        "SELECT a FROM range(2) {0}(a)",
        "WITH one AS (SELECT 1), {0}(a) AS (FROM one) FROM {0}",
        "CREATE TEMP VIEW {0}(a) AS SELECT 5",
        "PREPARE {0} AS SELECT $1",
        "EXECUTE {0}(7)",
    ):
        assert con.execute(sql.format(name)).fetchall() == plain.execute(sql.format(name)).fetchall()


def test_a_release_can_use_such_names(con):
    con.execute("""CREATE TABLE private_count(n BIGINT);
        INSERT INTO private_count(n) WITH private_sum(a, b) AS (FROM diagnoses)
            SELECT PRIVATE_COUNT(100) FROM private_sum AS private_mode(person)""")
    assert con.execute("FROM private_count").fetchall() == [(40,)]
    assert spent(con) == 100


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1, private_count(100) FROM diagnoses private_count(a)",
        "SELECT 1 + main.private_count /* /* */ */ (100) FROM diagnoses",
        "SELECT e'\\'', \"PRIVATE_COUNT\"(100) FROM diagnoses",
        "SELECT 1 FROM diagnoses a JOIN diagnoses b ON private_count(100) > 0",
        "CREATE VIEW v AS SELECT 1, private_count(100) FROM diagnoses",
        "CREATE MACRO m() AS private_count(100)",
        "UPDATE diagnoses SET patient_id = private_count(100)",
    ],
)
def test_a_real_call_never_reaches_a_macro_of_that_name(con, sql):
    con.execute("CREATE MACRO private_count(eps) AS 12345")
    try:
        rows = con.execute(sql).fetchall()
    except PrivacyError:
        assert spent(con) == 0
    else:
        assert rows[0][-1] in (40, 41)
        assert spent(con) == 100


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT PRIVATE_MEDAIN(patient_id, 1) FROM diagnoses",
        "CREATE TABLE t AS SELECT private_medain(DISTINCT patient_id, eps := 1) FROM diagnoses; SELECT 1",
        "SELECT PRIVATE_COUNT(1), PRIVATE_MEDAIN(patient_id, 1) FROM diagnoses",
        "FROM private_query($$ SELECT PRIVATE_MEDAIN(patient_id, 1) FROM diagnoses $$)",
        "FROM privacy_preview($$ SELECT PRIVATE_MEDAIN(patient_id, 1) FROM diagnoses $$)",
    ],
)
def test_an_unknown_private_function_lists_ours(con, sql):
    for run in (con.execute, con.sql):
        with pytest.raises(PrivacyError, match=r"(?s)PRIVATE_MEDAIN.*Did you mean PRIVATE_MEDIAN.*PRIVATE_TOP_K"):
            run(sql)


def test_the_users_own_private_macro_works(con):
    con.execute("CREATE MACRO private_patient(id) AS id < 10")
    for count in ("count(*)", "PRIVATE_COUNT(100)"):
        assert con.execute(f"SELECT {count} FROM diagnoses WHERE private_patient(patient_id)").fetchall() == [(10,)]


def agrees(con, value):
    """The private sum of `value` is the plain one, written out and through a view."""
    con.execute(f"CREATE OR REPLACE VIEW valued AS SELECT patient_id, {value} AS x FROM diagnoses")
    plain = con.execute("SELECT sum(x) FROM valued").fetchall()
    assert plain[0][0]
    for x, rows in ((value, "diagnoses"), ("x", "valued")):
        assert con.execute(f"SELECT round(PRIVATE_SUM({x}, 1e9, 1000)) FROM {rows}").fetchall() == plain


@pytest.mark.parametrize(
    "items",
    [
        "[v * 2 FOR v IN [patient_id, 3]]",
        "[v FOR v IN [patient_id, 3, NULL] IF v > 20 OR v = 3]",
        "[v * i FOR v, i IN [patient_id, 3, 30] IF v > 20]",
        "[i FOR v, i IN [patient_id, 3]]",
        "[length(code) FOR code IN string_split(code, 'u') || ['abc'] IF code <> '']",
        "[len([w FOR w IN [1, 20, 30] IF w > v]) FOR v IN [x + 1 FOR x IN [patient_id]]]",
        "[v.a FOR v IN [{'a': patient_id}]]",
    ],
)
def test_a_comprehension(con, items):
    agrees(con, f"list_sum({items})")


@pytest.mark.parametrize(
    "use",
    [
        "scaled(patient_id)",
        "scaled(patient_id, 3)",
        "scaled(patient_id, note := 'x')",
        "shifted()",
        "shifted(1, 2, 3)",
        "halved(patient_id)",
    ],
)
def test_a_macro_with_defaults(con, use):
    con.execute("""CREATE MACRO scaled(x, "The factor" INT := -2, note := 'a, b := (''c')
                       AS x * "The factor" + len(note);
                   CREATE MACRO shifted(l := [1, 2]) AS list_sum(l), (a, b, c) AS a + b * c;
                   CREATE MACRO halved(x, two := 1::DOUBLE + 1) AS x // two""")
    agrees(con, use)


def test_a_table_macro_with_defaults(con):
    con.execute("CREATE MACRO cases(wanted := 'flu') AS TABLE FROM diagnoses WHERE code = wanted")
    assert con.execute("SELECT PRIVATE_COUNT(100) FROM cases()").fetchall() == [(20,)]


def test_a_prefix_operator_binds_as_in_duckdb():
    con = duckprivate.connect().execute("""CREATE TABLE d AS FROM range(9) t(n); CALL set_privacy_budget('inf');
        CALL declare_private('d', one_row_per_person := true)""")
    plain = con.execute("SELECT sum(~n + 1) FROM d").fetchall()
    assert con.execute("SELECT PRIVATE_SUM(~n + 1, 1e9, 99) FROM d").fetchall() == plain == [(-54,)]


def test_only_syntax_that_calls_a_function_can_reach_a_macro(con):
    count = "SELECT PRIVATE_COUNT(1e6) FROM diagnoses WHERE "
    con.execute("""CREATE MACRO "-"(x) AS 42; CREATE MACRO contains(a, b) AS true; CALL set_privacy_budget('inf')""")
    assert con.execute(count + "patient_id > -1 AND patient_id > -0.5 AND code IN ('flu')").fetchall() == [(20,)]
    for condition in ("-patient_id < 0", "'l' IN code"):
        with pytest.raises(PrivacyError, match="has taken the name of a built-in"):
            con.execute(count + condition)
