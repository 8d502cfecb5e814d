"""Whatever FROM takes can be declared and read: the same rows give the same scores from anywhere."""

import re

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import duckprivate
from tests.probe import observe
from tests.sql.cases import load_cases
from tests.sql.databases import open_database
from tests.sql.runner import refusal, shown_sql

FRUITS = {"fruit": ["fig", "kiwi", "plum"]}
ORDERS = {"person": [1, 1, 1, 2, 3, None, 4, 4, 5, 5], "fruit": [*["fig"] * 3, "kiwi", "kiwi", "plum", *["lime"] * 4]}
SCORES = {"fig": 1, "kiwi": 2, "plum": 0}
BEST = "SELECT PRIVATE_ARGMAX(count(*), 1000, 1) FROM {} f JOIN {} o ON o.fruit = f.fruit GROUP BY f.fruit"

# How to store the table `rows` under the name {0}; what to declare; and what FROM then takes.
STORED = {
    "table": ("CREATE TABLE {0} AS FROM rows", "{0}", "{0}"),
    "another case": ("CREATE TABLE {0} AS FROM rows", "MEMORY.Main.{0}", "{0}"),
    "temp table": ("CREATE TEMP TABLE {0} AS FROM rows", "{0}", "temp.{0}"),
    "schema": ("CREATE SCHEMA {0}_home; CREATE TABLE {0}_home.t AS FROM rows", "{0}_home.t", "memory.{0}_home.t"),
    "attached database": ("ATTACH '{0}.db' AS {0}_db; CREATE TABLE {0}_db.t AS FROM rows", "{0}_db.t", "{0}_db.main.t"),
    "view of a declared table": ("CREATE TABLE {0} AS FROM rows; CREATE VIEW {0}_view AS FROM {0}", "{0}", "{0}_view"),
    "declared view": ("CREATE TABLE {0} AS FROM rows; CREATE VIEW {0}_view AS FROM {0}", "{0}_view", "{0}_view"),
    "table macro": (
        "CREATE TABLE {0} AS FROM rows; CREATE MACRO {0}_but(f) AS TABLE FROM {0} WHERE fruit <> f",
        "{0}",
        "{0}_but('pear')",
    ),
    "Parquet": ("COPY rows TO '{0}.parquet'", "{0}.parquet", "'{0}.parquet'"),
    "Parquet reader": ("COPY rows TO '{0}.parquet'", "{0}.parquet", "read_parquet('./{0}.parquet')"),
    "Parquet glob": (
        "COPY (FROM rows WHERE fruit < 'k') TO '{0}_1.parquet'; COPY (FROM rows WHERE fruit > 'k') TO '{0}_2.parquet'",
        "{0}_*.parquet",
        "'{0}_*.parquet'",
    ),
    "partitions": (
        "COPY (SELECT *, 0 AS spare FROM rows) TO '{0}' (FORMAT parquet, PARTITION_BY fruit)",
        "{0}/**/*.parquet",
        "'{0}/**/*.parquet'",
    ),
    "list of files": (
        "COPY (FROM rows WHERE fruit < 'k') TO '{0}_1.csv'; COPY (FROM rows WHERE fruit > 'k') TO '{0}_2.csv'",
        "read_csv(['{0}_1.csv', '{0}_2.csv'])",
        "read_csv(['{0}_2.csv', '{0}_1.csv'], header = true)",
    ),
    "CSV": ("COPY rows TO '{0}.csv'", "{0}.csv", "'{0}.csv'"),
    "compressed CSV": (
        "COPY rows TO '{0}.csv.gz' (DELIMITER ';')",
        "{0}.csv.gz",
        "read_csv('{0}.csv.gz', delim := ';')",
    ),
    "JSON": ("COPY rows TO '{0}.json'", "{0}.json", "'{0}.json'"),
    "declared view of a file": (
        "COPY rows TO '{0}.parquet'; CREATE VIEW {0} AS FROM '{0}.parquet'",
        "{0}",
        "{0}",
    ),
    "view of a declared file": ("COPY rows TO '{0}.csv'; CREATE VIEW {0} AS FROM '{0}.csv'", "{0}.csv", "{0}"),
}

FRAMES = {
    "pandas": pd.DataFrame,
    "pandas categorical": lambda columns: pd.DataFrame(columns).astype({"fruit": "category"}),
    "Polars": pl.DataFrame,
    "Polars categorical": lambda columns: pl.DataFrame(columns).cast({"fruit": pl.Categorical}),
    "lazy Polars": pl.LazyFrame,
    "Arrow": pa.table,
}


@pytest.fixture
def con(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open_database("empty") as con:
        yield con


def store(con, kind, name, columns):
    """On a connection that notes no lineage, as another program would."""
    script, declared, read = (each.format(name) for each in STORED[kind])
    con._plain.from_arrow(pa.table(columns)).to_table("rows")
    con._plain.execute(f"{script}; DROP TABLE rows").fetchall()
    return declared, read


def declare(con, public, private):
    con.execute("CALL declare_public(?)", [public]).fetchall()
    con.execute("CALL declare_private(?, privacy_unit := 'person')", [private]).fetchall()


def assert_answers(con, query):
    assert [draw.scores for draw in observe(con, query)] == [SCORES]
    assert con.execute(query).fetchall() == [("kiwi",)]


@pytest.mark.parametrize("kind", STORED)
def test_stored_source(con, kind):
    (public, fruits), (private, orders) = store(con, kind, "fruits", FRUITS), store(con, kind, "orders", ORDERS)
    query = BEST.format(fruits, orders)
    assert "no declaration" in refusal(con, query)
    declare(con, public, private)
    assert_answers(con, query)
    con.execute("CALL undeclare(?)", [private]).fetchall()
    assert "no declaration" in refusal(con, query)


@pytest.mark.parametrize("kind", ["table", "temp table", "attached database", "Parquet glob", "CSV", "declared view"])
def test_each_row_can_be_a_person(con, kind):
    private, orders = store(con, kind, "orders", ORDERS)
    con.execute("CALL declare_private(?, one_row_per_person := true)", [private]).fetchall()
    [draw] = observe(con, f"SELECT PRIVATE_MODE(fruit, 1, domain := ['fig', 'kiwi', 'plum']) FROM {orders}")
    assert draw.scores == {"fig": 3, "kiwi": 2, "plum": 1}


@pytest.mark.parametrize("kind", FRAMES)
def test_registered_frame(con, kind):
    con.register("fruits", FRAMES[kind](FRUITS))
    con.register("orders", FRAMES[kind](ORDERS))
    declare(con, "fruits", "orders")
    assert_answers(con, BEST.format("fruits", "orders"))
    con.register("fruits", FRAMES[kind]({"fruit": ["lime"]}))
    assert "has changed" in refusal(con, BEST.format("fruits", "orders"))


@pytest.mark.parametrize("kind", FRAMES)
def test_frame_in_a_variable(con, kind):
    fruits, orders = FRAMES[kind](FRUITS), FRAMES[kind](ORDERS)  # noqa: F841
    con.execute("CALL declare_public('fruits'); CALL declare_private('orders', privacy_unit := 'person')").fetchall()
    assert con.execute(BEST.format("fruits", "orders")).fetchall() == [("kiwi",)]


@pytest.mark.parametrize("kind", ["pandas categorical", "Polars categorical"])
def test_the_categories_of_a_frame_are_no_domain(con, kind):
    con.register("orders", FRAMES[kind](ORDERS))
    con.execute("CALL declare_private('orders', privacy_unit := 'person')").fetchall()
    query = "SELECT PRIVATE_ARGMAX(count(*), 1000, 1) FROM orders GROUP BY fruit"
    assert "the candidates depend on private data" in refusal(con, query)
    con.execute("CALL declare_domain('orders.fruit', ['fig', 'kiwi', 'plum'])").fetchall()
    assert_answers(con, query)
    assert con.sql(query).types == ["VARCHAR"]


def test_a_stream_that_can_be_read_only_once_gives_no_wrong_answer(con):
    con.register("fruits", pa.table(FRUITS))
    con.register("orders", pa.table(ORDERS).to_reader())
    assert "is a stream" in refusal(con, "CALL declare_private('orders', privacy_unit := 'person')")
    con.execute("CREATE TABLE stored AS FROM orders")
    declare(con, "fruits", "stored")
    assert con.execute(BEST.format("fruits", "stored")).fetchall() == [("kiwi",)]


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("table", "UPDATE fruits SET fruit = 'pear' WHERE fruit = 'plum'"),
        ("table", "INSERT INTO fruits FROM fruits"),
        ("table", "ALTER TABLE fruits ADD COLUMN price INTEGER"),
        ("declared view", "DELETE FROM fruits WHERE fruit = 'plum'"),
        ("declared view", "CREATE OR REPLACE VIEW fruits_view AS FROM fruits LIMIT 2"),
        ("CSV", "COPY (SELECT 'kiwi' AS fruit) TO 'fruits.csv'"),
        ("Parquet glob", "COPY (SELECT 'pear' AS fruit) TO 'fruits_3.parquet'"),
    ],
)
def test_a_changed_public_source_is_refused_until_it_is_declared_again(con, kind, change):
    (public, fruits), (private, orders) = store(con, kind, "fruits", FRUITS), store(con, kind, "orders", ORDERS)
    declare(con, public, private)
    con.execute(BEST.format(fruits, orders)).fetchall()
    con._plain.execute(change).fetchall()
    message = refusal(con, BEST.format(fruits, orders))
    assert "has changed since it was declared public" in message
    con.execute(shown_sql(message)).fetchall()
    assert con.execute(BEST.format(fruits, orders)).fetchall() == [("kiwi",)]


def test_a_file_of_a_private_glob_cannot_be_public(con):
    private, _ = store(con, "Parquet glob", "orders", ORDERS)
    con.execute("CALL declare_private(?, privacy_unit := 'person')", [private]).fetchall()
    assert "private" in refusal(con, "CALL declare_public('orders_1.parquet')")


def test_a_declaration_follows_the_table_and_not_its_bare_name(con):
    (public, _), (private, _) = store(con, "table", "fruits", FRUITS), store(con, "table", "orders", ORDERS)
    declare(con, public, private)
    con.execute("CREATE SCHEMA other; CREATE TABLE other.fruits AS SELECT 'lime' AS fruit; USE other").fetchall()
    assert "no declaration" in refusal(con, BEST.format("fruits", "orders"))
    assert_answers(con, BEST.format("main.fruits", "main.orders"))


@pytest.mark.parametrize("kind", ["Parquet", "attached database", "view of a declared file"])
def test_a_private_source_that_outlives_the_database_needs_a_ledger(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with duckprivate.connect() as con:
        private, orders = store(con, kind, "orders", ORDERS)
        con.execute("CALL set_privacy_budget(1); CALL declare_private(?, privacy_unit := 'person')", [private])
        assert "ledger=" in refusal(con, f"SELECT PRIVATE_COUNT(1) FROM {orders}")


def test_a_read_only_database_releases(tmp_path):
    with duckdb.connect(tmp_path / "shop.db") as plain:
        plain.from_arrow(pa.table(FRUITS)).to_table("fruits")
        plain.from_arrow(pa.table(ORDERS)).to_table("orders")
    with duckprivate.connect(tmp_path / "shop.db", read_only=True) as con:
        declare(con, "fruits", "orders")
        con.execute("CALL set_privacy_budget(1000)")
        assert_answers(con, BEST.format("fruits", "orders"))


SUMS = {
    case.title: found.groups()
    for case in load_cases("rows")
    if case.only_reads
    and (found := re.fullmatch(r"(?s)SELECT sum\((.*?)\)\nFROM (.*)", case.steps[0].expected.get("twin", "")))
}


@pytest.fixture(scope="module")
def clinic():
    with open_database("clinic") as con:
        yield con


@pytest.mark.parametrize("title", SUMS)
def test_a_query_means_the_same_in_a_view_or_macro(clinic, title):
    """DuckDB stores each in a spelling of its own."""
    query = "SELECT {} AS value FROM {}".format(*SUMS[title])
    clinic.execute(f"CREATE OR REPLACE VIEW v AS {query}; CREATE OR REPLACE MACRO m() AS TABLE {query}").fetchall()
    released = clinic.execute("SELECT PRIVATE_SUM(value, 1e12, 1e6) FROM (FROM v UNION ALL FROM m())").fetchall()
    assert released == clinic.execute("SELECT 2 * sum(value) FROM v").fetchall()
