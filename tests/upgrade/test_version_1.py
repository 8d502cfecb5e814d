"""A ledger of format 1 opens whole, and goes on serving releases with no new declaration."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

import duckprivate
from tests.sql.runner import refusal
from tests.upgrade.clinic import JOB, SESSION, TABLES, WINNER, write_files

LEDGER = "clinic.duckdb.privacy"
MARK = """CREATE SCHEMA _duckprivate;
    CREATE TABLE _duckprivate.ledger AS SELECT 'b6b2a49e77b8a74a1fde6fcdb4557e81' AS id"""


@pytest.fixture
def con(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files()
    duckdb.connect("clinic.duckdb").execute(f"{TABLES} CREATE TABLE best AS SELECT 'flu' AS code; {MARK}").close()
    shutil.copyfile(Path(__file__).with_name("version_1.sqlite"), LEDGER)
    with duckprivate.connect("clinic.duckdb") as connection:
        yield connection


def stored(query):
    with closing(sqlite3.connect(LEDGER)) as ledger:
        return ledger.execute(query).fetchall()


def test_it_opens_whole_and_reading_leaves_it_as_it_was(con):
    assert con.execute("SELECT total, spent FROM privacy_budget()").fetchall() == [(1e6, 100.01)]
    assert con.execute("SELECT count(*) FROM privacy_policy()").fetchall() == [(13,)]
    assert con.execute("SELECT kind FROM privacy_ledger()").fetchall() == [("budget",), ("release",), ("release",)]
    assert con.execute(JOB).fetchall() == [(13,)]
    assert stored("PRAGMA user_version") == [(1,)]


def test_every_declaration_goes_on_serving(con):
    records = stored("SELECT * FROM records")
    releases = {
        WINNER.format("conditions", "diagnoses"): "flu",
        WINNER.format("best", "renamed"): "flu",
        WINNER.format("'conditions.csv'", "'visits.csv'"): "flu",
        WINNER.format("read_parquet('lists')", "'lake/*/*.parquet'"): "flu",
        "SELECT PRIVATE_MODE(code, 100) FROM diagnoses": "flu",
        "SELECT PRIVATE_MEDIAN(age, 100) FROM 'visits.csv'": 44,
        "SELECT PRIVATE_COUNT(100) FROM lab": 100,
        "SELECT PRIVATE_COUNT(100) FROM southern s JOIN diagnoses d ON d.region = s.id": 100,
    }
    for _ in range(2):
        answers = [con.execute(query).fetchall()[0][0] for query in releases]
        assert answers == [pytest.approx(each, abs=1) if each == 44 else each for each in releases.values()]
    assert con.execute("SELECT spent FROM privacy_budget()").fetchall() == [(1700.01,)]
    assert stored("PRAGMA user_version") == [(2,)]
    assert stored("SELECT * FROM records")[: len(records)] == records


@pytest.mark.parametrize("used_before", [False, True])
def test_its_fingerprints_still_notice_a_change(con, used_before):
    queries = [WINNER.format(each, "diagnoses") for each in ("conditions", "'conditions.csv'")]
    for query in queries * used_before:
        con.execute(query)
    con._plain.execute("INSERT INTO conditions VALUES ('mumps')").fetchall()
    Path("conditions.csv").write_text("code\nflu\n")
    assert all("has changed" in refusal(con, query) for query in queries)


def test_its_lineage_still_holds(con):
    assert "made from the private source" in refusal(con, "CALL declare_public('seen')")


def test_its_set_up_script_runs_again(con):
    script = SESSION.replace("CREATE TABLE best", "CREATE OR REPLACE TABLE best")
    # No day in the file is above 12, and only a declaration asks about that.
    script = script.replace(
        "'visits.csv', privacy_unit", "$$read_csv('visits.csv', dateformat := '%d/%m/%Y')$$, privacy_unit"
    )
    assert con.execute(script).fetchall() == [(13,)]


def test_a_new_step_over_an_old_table_is_judged(con):
    declare = "CALL declare_private('t', privacy_unit := 'patient')"
    con.execute(f"CREATE TABLE t AS SELECT patient, max(age) FROM staging GROUP BY patient; {declare}")
    con.execute("CREATE OR REPLACE TABLE t AS SELECT patient, age > avg(age) OVER () FROM staging")
    assert "mixes the rows" in refusal(con, declare)
