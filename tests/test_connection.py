"""connect() behaves like a DuckDB connection."""

import datetime
import decimal
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import duckprivate
from duckprivate import BudgetExceeded, PrivacyError
from tests.clinic import DECLARATIONS, TABLES, set_up, spent, winner

LOTTERY = "SELECT PRIVATE_MODE(patient_id, 1e-6, lower := 0, upper := 1000000000, step := 1) FROM diagnoses"


@pytest.fixture
def con():
    with set_up(duckprivate.connect()) as connection:
        yield connection


@pytest.mark.parametrize(
    "fetch",
    [
        lambda result: result.fetchall()[0][0],
        lambda result: result.fetchone()[0],
        lambda result: result.fetchmany(5)[0][0],
        lambda result: result.df()["code"][0],
        lambda result: result.fetchnumpy()["code"][0],
    ],
)
def test_each_fetch_method_of_execute(con, fetch):
    assert fetch(con.execute(winner())) == "flu"
    assert spent(con) == 100


def test_a_relation_converts_and_composes(con):
    relation = con.sql(winner(), alias="best")
    assert relation.to_arrow_table().to_pylist() == relation.pl().to_dicts() == [{"code": "flu"}]
    assert relation.project("upper(best.code)").fetchall() == [("FLU",)]
    assert spent(con) == 100


def test_a_relation_holds_one_draw(con):
    relation = con.sql(LOTTERY)
    [(value,)] = relation.fetchall()
    assert str(value) in str(relation)
    assert relation.fetchall() == [(value,)] != con.sql(LOTTERY).fetchall()
    assert spent(con) == 2e-6


def test_the_description_names_the_columns(con):
    assert [column[0] for column in con.execute(winner()).description] == ["code"]


@pytest.mark.parametrize(
    ("eps", "code", "parameters"),
    [
        ("?", "?", [100, "flu"]),
        ("$2", "$1", ["flu", 100.0]),
        ("$eps", "$code", {"eps": decimal.Decimal(100), "code": "flu"}),
    ],
)
def test_parameters(con, eps, code, parameters):
    sql = f"""SELECT PRIVATE_ARGMIN(count(*), {eps}, 1) FROM conditions c JOIN diagnoses d USING (code)
              WHERE c.code = {code} GROUP BY c.code"""
    assert con.execute(sql, parameters).fetchall() == con.sql(sql, params=parameters).fetchall() == [("flu",)]
    assert spent(con) == 200


@pytest.mark.parametrize(
    "value",
    ["it's'); DROP TABLE diagnoses; --", "\\'\n", 1.5, -3, None, True, datetime.date(2026, 1, 2), [1, 2], b"\0'"],
)
def test_a_parameter_keeps_its_value(con, value):
    assert con.execute("SELECT ?, PRIVATE_COUNT(100) FROM diagnoses", [value]).fetchall() == [(value, 40)]


def test_a_float_eps_is_read_from_its_decimal_text(con):
    con.execute("CALL set_privacy_budget(?)", [0.3])
    con.executemany("SELECT PRIVATE_COUNT(?) FROM diagnoses", [[0.1]] * 3)
    assert con.sql("SELECT remaining FROM privacy_budget()").fetchall() == [(0,)]


@pytest.mark.parametrize(("parameters", "message"), [([], "no value"), ([1, 2], "does not use"), ("1", "a list")])
def test_wrong_parameters_cost_nothing(con, parameters, message):
    with pytest.raises(PrivacyError, match=message):
        con.execute(winner("?"), parameters)
    assert spent(con) == 0


def test_a_script_runs_in_order_and_gives_its_last_result(con):
    script = f"CREATE TABLE best AS {winner()}; /* ; */ INSERT INTO best VALUES (';'); FROM best ORDER BY code"
    assert con.execute(script).fetchall() == [(";",), ("flu",)]


@pytest.mark.parametrize("sql", ["CALL set_privacy_budget(500)", f"CREATE TABLE best AS {winner()}"])
def test_an_unread_result_leaves_the_connection_free(con, sql):
    con.execute(sql)
    assert con.sql("SELECT 1").fetchall() == con.table("conditions").limit(1).count("*").fetchall() == [(1,)]


def test_a_script_stops_at_a_refusal(con):
    with pytest.raises(BudgetExceeded):
        con.execute(f"CREATE TABLE before(a INT); {winner(1001)}; CREATE TABLE after(a INT)")
    assert {name for (name,) in con.execute("SHOW TABLES").fetchall()} == {"before", "conditions", "diagnoses"}


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 'PRIVATE_ARGMAX(a, 1, 1)' AS private_argmax -- declare_public('x')",
        'SELECT count(*) AS "private_count(" FROM diagnoses',
        "PIVOT diagnoses ON code USING count(*) GROUP BY patient_id ORDER BY 1",
        "CREATE TABLE wide AS PIVOT diagnoses ON code USING count(*)",
        "SELECT current_query() AS   odd_spacing /* commit */",
    ],
)
def test_other_statements_reach_duckdb_as_they_are(con, sql):
    plain = duckdb.connect().execute(TABLES)
    assert con.execute(sql).fetchall() == plain.execute(sql).fetchall()


def test_duckdbs_own_errors_keep_their_class(con):
    with pytest.raises(duckdb.CatalogException):
        con.execute("CREATE TABLE copy AS FROM missing")
    with pytest.raises(duckdb.ParserException):
        con.execute("SELEC 1; CREATE TABLE t AS FROM conditions")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_the_callers_variables_are_tables(con, frame):
    visits = frame({"patient_id": [1, 2, 3], "code": ["gout", "gout", "flu"]})
    assert con.execute("SELECT count(*) FROM visits").fetchall() == [(len(visits),)]
    con.execute("CALL declare_private('visits', privacy_unit := 'patient_id')")
    assert con.sql(winner(rows="visits")).fetchall() == [("gout",)]


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_a_view_made_by_a_reader_method(tmp_path, kind):
    con = set_up(duckprivate.connect(ledger=":memory:"))
    con.execute(f"COPY diagnoses TO '{tmp_path}/rows.{kind}'")
    getattr(con, f"read_{kind}")(f"{tmp_path}/rows.{kind}").create_view("visits")
    con.execute("CALL declare_private('visits', privacy_unit := 'patient_id')")
    assert con.sql(winner(rows="visits")).fetchall() == [("flu",)]


def test_a_release_leaves_nothing_behind(con):
    before = con.execute("SHOW ALL TABLES").fetchall()
    con.execute(winner())
    with pytest.raises(BudgetExceeded):
        con.execute(winner(1001))
    assert con.execute("SHOW ALL TABLES").fetchall() == before


def test_a_release_sees_the_open_transaction_and_a_rollback_refunds_nothing(con):
    con.begin()
    con.execute("UPDATE diagnoses SET code = 'gout'")
    assert con.execute(winner()).fetchall() == [("gout",)]
    con.rollback()
    assert con.execute(winner()).fetchall() == [("flu",)]
    assert spent(con) == 200


@pytest.mark.parametrize("sql", [winner(0), winner(1001), winner(rows="missing"), winner(options=" + 'a'::DATE")])
def test_a_refusal_leaves_the_transaction_open(con, sql):
    con.execute("BEGIN; CREATE TABLE kept AS SELECT 1")
    with pytest.raises(PrivacyError):
        con.execute(sql)
    assert con.commit().execute("FROM kept").fetchall() == [(1,)]


def test_the_reports_survive_a_rollback(con):
    con.execute("BEGIN; FROM privacy_budget()")
    with pytest.raises(duckdb.Error):
        con.execute("SELECT error('stop')").fetchall()
    assert con.execute("ROLLBACK; SELECT total FROM privacy_budget()").fetchall() == [(1000,)]


def test_a_failure_shows_no_private_value_in_its_traceback(con, monkeypatch):
    utility = "sum(hour(timezone(d.code, TIMESTAMP '2026-01-01'))), 1, 1"
    monkeypatch.setattr("duckprivate.sql.guard.CONSTANT_ARGUMENTS", {})
    with pytest.raises(PrivacyError, match="its charge stays") as caught:
        con.execute(f"SELECT PRIVATE_ARGMAX({utility}) FROM diagnoses d, range(2) r(i) GROUP BY i")
    assert "asthma" not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None
    assert spent(con) == 1


def test_private_query_cannot_stand_in_a_view(con):
    with pytest.raises(PrivacyError, match="cannot stand in a view"):
        con.execute(f"CREATE OR REPLACE VIEW best AS FROM private_query($$ {winner()} $$)")


def test_cursors_share_one_budget(con):
    def spend(cursor):
        answers = 0
        with suppress(BudgetExceeded):
            while True:
                answers += cursor.execute(winner(50)).fetchall() == [("flu",)]
        return answers

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(spend, [con.cursor() for _ in range(4)])) == 20


def test_two_wrappers_of_one_database_share_one_budget():
    plain = duckdb.connect()
    first = set_up(duckprivate.connect(plain), budget=100)
    assert duckprivate.connect(plain.cursor()).execute(winner()).fetchall() == [("flu",)]
    with pytest.raises(BudgetExceeded):
        first.execute(winner())


def test_two_in_memory_databases_do_not(con):
    other = duckprivate.connect().execute(TABLES + DECLARATIONS)
    with pytest.raises(PrivacyError, match="set_privacy_budget"):
        other.execute(winner())


def test_a_release_does_not_import_pandas():
    script = f"""if True:
        import sys, duckprivate
        from tests.clinic import set_up
        print(set_up(duckprivate.connect()).execute({winner()!r}).fetchall(), "pandas" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stdout.strip() == b"[('flu',)] False"
