"""A declaration reads its source, and stops where the promise would not hold."""

import os
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import duckprivate
from duckprivate import PrivacyError
from duckprivate.policy import keys
from duckprivate.sql import fingerprints
from duckprivate.sql.catalog import Catalog
from tests.sql.runner import refusal, shown_sql

ROWS = """SELECT i AS person, if(i = 0, 'rare', ['flu', 'cold'][1 + i % 2]) AS code,
    if(i = 1, 7, 2025 + i // 100) AS year, DATE '2026-01-01' + (i > 0)::INT AS day,
    [if(i = 2, 'x', 'y')] AS tags, if(i = 3, NULL, 'a') AS mark FROM range(200) t(i)"""
PRIVATE = "CALL declare_private('d', privacy_unit := 'person')"
LOAD = f"CREATE TABLE d AS FROM 'raw.parquet'; {PRIVATE};"
CODES = "CREATE TABLE codes AS SELECT DISTINCT code FROM"
PUBLIC = "CALL declare_public('codes')"
OVERRULED = "CALL declare_public('codes', anyway := true)"
LAKE = "COPY (FROM 'raw.parquet') TO 'lake' (FORMAT parquet, PARTITION_BY year)"


def elsewhere(sql, path=":memory:"):
    with duckdb.connect(path) as plain:
        plain.execute(sql).fetchall()


def count(con, source):
    return con.execute(f"SELECT PRIVATE_COUNT(1e9) FROM {source}").fetchall()[0][0]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    monkeypatch.chdir(tmp_path / "site")
    elsewhere(f"COPY ({ROWS}) TO 'raw.parquet'")


@pytest.fixture
def con():
    with duckprivate.connect(ledger=":memory:") as connection:
        yield connection.execute("CALL set_privacy_budget('inf')")


# What we saw


@pytest.mark.parametrize(
    "script",
    [
        f"""CREATE TABLE a AS FROM 'raw.parquet'; CREATE TABLE b AS FROM a; CREATE TABLE d AS FROM b;
            {CODES} a WHERE year > 9""",
        f"CREATE TABLE a AS {ROWS}; CREATE TABLE d AS FROM a; {CODES} a; DROP TABLE a",
        f"CREATE TABLE d AS FROM 'raw.parquet' JOIN (SELECT 'flu' AS code) USING (code); {CODES} './raw.parquet'",
        f"CREATE VIEW d AS FROM 'raw.parquet'; {CODES} read_parquet('r' || 'aw.parquet')",
        f"CREATE TABLE d AS FROM 'raw.parquet'; SET VARIABLE f = 'raw.parquet'; {CODES} read_parquet(getvariable('f'))",
        f"CREATE TABLE d AS FROM 'raw.parquet'; SET file_search_path = '../site'; {CODES} 'r?w.parquet'",
        f"CREATE TABLE d AS FROM 'raw.parquet'; {CODES} 'file://{{here}}/raw.parquet'",
        f"{LAKE}; CREATE TABLE d AS FROM read_parquet('lake'); {CODES} 'lake/year=2025/*.parquet'",
        f"CREATE TABLE d AS FROM 'raw.parquet'; {CODES} 'raw.parquet'; CREATE OR REPLACE TABLE d AS {ROWS}",
        f"CREATE TABLE d AS FROM 'raw.parquet' LIMIT 0; COPY d FROM 'raw.parquet'; {CODES} 'raw.parquet'",
        f"ATTACH 'z.duckdb'; CREATE TABLE z.t AS {ROWS}; CREATE TABLE d AS FROM z.t; DETACH z; {CODES} 'z.duckdb'",
        f"CREATE TABLE d AS {ROWS}; ATTACH ':memory:' AS z; COPY FROM DATABASE memory TO z; {CODES} z.d",
        f"CREATE TABLE d AS {ROWS}; /* a comment */ CREATE TABLE codes AS FROM (SUMMARIZE d)",
        f"{LAKE}; CREATE TABLE d AS FROM 'raw.parquet'; CREATE TABLE codes AS FROM glob('lake/*/*')",
        "CREATE TABLE d AS FROM 'raw.parquet'; CREATE TABLE codes AS FROM parquet_metadata('raw.parquet')",
        f"CREATE TABLE d AS {ROWS}; SET VARIABLE t = 'd'; {CODES} query_table(getvariable('t')) WHERE year > 9",
        f"""CREATE TABLE d AS {ROWS}; CREATE SCHEMA s; CREATE TYPE s.e AS ENUM (SELECT code FROM d);
            CREATE TABLE codes AS SELECT unnest(enum_range(NULL::s.e)) AS code""",
        f"""CREATE TABLE d AS {ROWS}; SET VARIABLE v = (SELECT max(code) FROM d);
            CREATE TABLE codes(n INT, code TEXT DEFAULT getvariable('v')); INSERT INTO codes (n) VALUES (1)""",
        f"CREATE TABLE d AS {ROWS}; {CODES} d; PREPARE never AS DELETE FROM codes",
    ],
)
def test_what_shares_its_rows_with_a_private_source_cannot_be_public(con, script):
    con.execute(f"{script.replace('{here}', os.getcwd())}; {PRIVATE}")
    assert "cannot be public" in refusal(con, OVERRULED)


def test_a_shared_source_must_be_declared_public_first(con):
    elsewhere("COPY (SELECT unnest(['flu', 'cold', 'gout']) AS code) TO 'all.csv'")
    con.execute(f"CREATE TABLE d AS FROM 'raw.parquet' JOIN 'all.csv' USING (code); {CODES} 'all.csv'; {PRIVATE}")
    con.execute(shown_sql(refusal(con, OVERRULED)))
    con.execute(PUBLIC)
    assert count(con, "codes JOIN d USING (code)") == 199


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE codes AS SELECT unnest(['flu', 'cold', 'rare']) AS code",
        "CREATE TABLE codes(code VARCHAR); INSERT INTO codes VALUES ('flu'), ('cold'), ('rare')",
        "COPY (SELECT unnest(['flu', 'cold', 'rare']) AS code) TO 'c.csv'; CREATE TABLE codes AS FROM 'c.csv'",
        """CREATE TABLE codes(code VARCHAR); INSERT INTO codes SELECT unnest(PRIVATE_TOP_K(count(*), 3, 1, 1))
            FROM (VALUES ('flu'), ('cold'), ('rare')) c(code) JOIN d USING (code) GROUP BY c.code""",
    ],
)
def test_what_was_made_from_constants_or_a_release_needs_no_test(con, script):
    con.execute(f"{LOAD} {script}; {PUBLIC}")
    assert count(con, "codes JOIN d USING (code)") == 200


def test_a_name_that_comes_to_mean_another_dataframe(con):
    frame = con.sql("FROM 'raw.parquet'").df()
    con.execute(f"CREATE TABLE d AS FROM frame; {PRIVATE}")
    frame = pd.DataFrame({"code": ["flu", "gout"]})  # noqa: F841
    con.execute(f"CREATE TABLE codes AS FROM frame; {PUBLIC}")
    assert count(con, "codes JOIN d USING (code)") == 99


def test_the_ledger_keeps_no_inserted_value_and_nothing_twice():
    con = duckprivate.connect("site.duckdb").execute(f"{LOAD} INSERT INTO d (code) VALUES ('secret from home')")
    script = "UPDATE d SET code = 'secret {0}' WHERE person = {0}; CREATE OR REPLACE TABLE e AS FROM 'raw.parquet'"
    con.execute(script.format(0)).execute(script.format(1))
    before = Path("site.duckdb.privacy").read_bytes()
    for number in range(5):
        con.execute(script.format(number))
    assert Path("site.duckdb.privacy").read_bytes() == before
    assert b"secret" not in before


# What we did not see


@pytest.mark.parametrize("public_first", [False, True])
@pytest.mark.parametrize(
    "values",
    ["code", "upper(code) || ' '", "year", "year::VARCHAR", "day::TIMESTAMP", "unnest(tags)", "mark", "person"],
)
def test_a_list_that_was_cut_from_the_private_rows(con, values, public_first):
    con.register("codes", duckdb.sql(f"SELECT DISTINCT 1 AS n, {values} AS v FROM 'raw.parquet'").df())
    message = refusal(con, f"{PUBLIC}; {LOAD}" if public_first else f"{LOAD} {PUBLIC}")
    assert "its column v has just the values of d." in message
    con.execute(f"{shown_sql(message)}\n; {PRIVATE}")
    assert count(con, "d") == 200
    assert "anyway" in con.execute("SELECT detail FROM privacy_policy() WHERE source = 'codes'").fetchall()[0][0]


@pytest.mark.parametrize(
    "fill",
    [
        lambda con, seen: con.executemany("INSERT INTO codes VALUES (?)", seen.fetchall()),
        lambda con, seen: con.execute("INSERT INTO codes VALUES ('flu')").append("codes", seen.df()),
        lambda con, seen: seen.insert_into("codes"),
        lambda con, seen: con.execute(
            "CREATE OR REPLACE TABLE codes AS SELECT unnest(?) AS code", [["flu", "cold", "rare"]]
        ),
        lambda con, seen: con.execute("CREATE OR REPLACE TABLE codes AS SELECT 'flu' AS code")._plain.execute(
            "CREATE OR REPLACE TABLE codes AS SELECT DISTINCT code FROM d"
        ),
    ],
)
def test_a_table_that_was_filled_out_of_sight(con, fill):
    con.execute(f"{LOAD} CREATE TABLE codes(code VARCHAR)")
    fill(con, con.sql("SELECT DISTINCT code FROM d"))
    assert "has just the values" in refusal(con, PUBLIC)


@pytest.mark.parametrize("codes", [["flu", "cold"], ["flu", "cold", "rare", "gout"], ["cold", "rare"]])
def test_another_list_passes(con, codes):
    con.register("codes", pd.DataFrame({"code": codes})).execute(f"{LOAD} {PUBLIC}")
    assert count(con, "codes JOIN d USING (code)") > 0


def test_the_same_list_passes_where_no_value_is_one_persons(con):
    con.execute(f"CREATE TABLE d AS FROM 'raw.parquet' WHERE person > 0; {PRIVATE}")
    con.register("codes", pd.DataFrame({"code": ["flu", "cold"]})).execute(PUBLIC)
    assert count(con, "codes JOIN d USING (code)") == 199


# People


@pytest.mark.parametrize("other", ["'U1'", "' u1'", "'u1' || chr(9)", "'e' || chr(769)"])
def test_one_person_under_two_spellings(con, other):
    con.execute(f"CREATE TABLE d AS SELECT unnest(['u1', 'é', {other}]) AS person")
    message = refusal(con, PRIVATE)
    if "chr(9)" not in other:
        con.execute(message[message.index("    CREATE VIEW") :])
        assert count(con, "cleaned") == 2
    assert "differ only in" in message


@pytest.mark.parametrize("missing", ["NULL", "''", "' '"])
def test_ids_that_are_often_missing(con, missing):
    con.execute(f"CREATE TABLE d AS SELECT if(i < 10, {missing}, i::VARCHAR) AS person FROM range(100) t(i); {PRIVATE}")
    con.execute(f"INSERT INTO d VALUES ({missing})")
    assert "11 of the 101 rows" in refusal(con, PRIVATE)


@pytest.mark.parametrize("parent", ["TABLE orders", "VIEW orders"])
def test_a_via_key_is_checked_by_each_release(con, parent):
    con.execute(f"""CREATE TABLE o AS SELECT i AS id, i AS person FROM range(9) t(i);
        CREATE TABLE items AS SELECT 7 AS id; CREATE {parent} AS FROM o;
        CALL declare_private('orders', privacy_unit := 'person');
        CALL declare_private('items', via := 'id = orders.id')""")
    assert count(con, "items") == 1
    con.begin().execute(f"INSERT INTO {'o' if 'VIEW' in parent else 'orders'} VALUES (7, 99)")
    assert "orders.id is not unique" in refusal(con, "SELECT PRIVATE_COUNT(1) FROM items")
    assert con.execute("EXPLAIN SELECT PRIVATE_COUNT(1) FROM items").fetchall()
    assert count(con.rollback(), "items") == 1


@pytest.mark.parametrize(("constraint", "checks"), [("PRIMARY KEY (id)", 0), ("UNIQUE (id, person)", 1)])
def test_only_a_constraint_on_the_key_alone_vouches_for_it(con, monkeypatch, constraint, checks):
    con.execute(f"""CREATE TABLE orders(id INT, person INT, {constraint}); CREATE TABLE items AS SELECT 7 AS id;
        CALL declare_private('orders', privacy_unit := 'person');
        CALL declare_private('items', via := 'id = orders.id')""")
    seen = []
    monkeypatch.setattr("duckprivate.sql.people_checks.Unique.require", lambda *arguments: seen.append(arguments))
    assert (count(con, "items"), len(seen)) == (0, checks)


# Files


@pytest.mark.parametrize(
    ("spelling", "people"),
    [
        ("read_parquet('lake')", 200),
        ("'lake/**/*.parquet'", 200),
        ("read_parquet('la' || 'ke/*/*')", 200),
        ("'file://{here}/lake/*/*.parquet'", 200),
        ("'link/*/*.parquet'", 200),
        ("'lake/year=2026/*.parquet'", 100),
        ("'lake/year=1999/*.parquet'", 0),
    ],
)
def test_files_have_their_declaration_however_they_are_named(con, spelling, people):
    elsewhere(LAKE)
    os.symlink("lake", "link")
    con.execute("CALL declare_private('lake/*/*.parquet', privacy_unit := 'person')")
    assert count(con, spelling.format(here=os.getcwd())) == people


def test_files_beyond_a_declaration_or_named_twice(con):
    elsewhere(LAKE)
    con.execute("CALL declare_private('raw.parquet', one_row_per_person := true)")
    assert "no declaration" in refusal(con, "SELECT PRIVATE_COUNT(1) FROM '**/*.parquet'")
    assert "no declaration" in refusal(con, "SELECT PRIVATE_COUNT(1) FROM read_blob('raw.parquet')")
    assert "twice" in refusal(con, "SELECT PRIVATE_COUNT(1) FROM read_parquet(['raw.parquet', 'r*.parquet'])")
    assert "shares files" in refusal(con, "CALL declare_private('*.parquet', privacy_unit := 'person')")


def test_each_table_of_a_database_file_is_a_source_of_its_own(con):
    elsewhere(f"CREATE TABLE d AS {ROWS}; CREATE TABLE codes AS SELECT 'flu' AS code", "z.duckdb")
    con.execute("CALL declare_public($$read_duckdb('z.duckdb', table_name := 'codes')$$)")
    assert "no declaration" in refusal(con, "SELECT PRIVATE_COUNT(1) FROM read_duckdb('z.duckdb', table_name := 'd')")


TOP = "SELECT PRIVATE_ARGMAX(count(*), 1e9, 1) FROM {} c JOIN d USING (code) GROUP BY c.code"


@pytest.mark.parametrize(
    "change",
    [
        lambda: os.rename("list/code=flu", "list/code=rare"),
        lambda: shutil.copytree("list/code=flu", "list/code=rare"),
        lambda: elsewhere("COPY (SELECT 2 AS n) TO 'list/code=flu/data_0.parquet'"),
    ],
)
def test_a_public_folder_that_changes(con, change):
    elsewhere("COPY (SELECT 'flu' AS code, 1 AS n) TO 'list' (FORMAT parquet, PARTITION_BY code)")
    con.execute(f"{LOAD} CALL declare_public($$read_parquet('list')$$)")
    assert con.execute(TOP.format("read_parquet('list')")).fetchall() == [("flu",)]
    change()
    assert "has changed" in refusal(con, TOP.format("read_parquet('list')"))


def test_a_public_file_that_changes_during_a_release(con, monkeypatch):
    Path("c.csv").write_text("code\nflu\n")
    con.execute(f"{LOAD} CALL declare_public('c.csv')")
    plan = duckprivate.sql.planning.prepare.plan_release

    def after_a_change(*arguments):
        Path("c.csv").write_text("code\nrare\n")
        return plan(*arguments)

    monkeypatch.setattr("duckprivate.sql.planning.prepare.plan_release", after_a_change)
    with pytest.raises(PrivacyError, match="has changed"):
        con.execute(TOP.format("'c.csv'"))


def test_a_fingerprint_outlasts_a_change_in_duckdbs_hash(con, monkeypatch):
    con.execute(
        f"{LOAD} CREATE TABLE codes AS SELECT 'flu' AS code, now() AS made; {PUBLIC}; SET TimeZone = 'Asia/Tokyo'"
    )
    quick = fingerprints._quick
    monkeypatch.setattr(fingerprints, "_quick", lambda values: fingerprints.call("hash", quick(values)))
    assert con.execute(TOP.format("codes")).fetchall() == [("flu",)]
    con.execute("UPDATE codes SET code = 'rare'")
    assert "has changed" in refusal(con, TOP.format("codes"))


def test_paths_on_systems_that_ignore_letter_case(monkeypatch):
    pair = "file:C:/Data/lake/**/*.csv", "file:c:/data/LAKE/2026/a.CSV"
    assert not keys.overlap(*pair)
    monkeypatch.setattr(keys, "IGNORES_CASE", True)
    assert keys.overlap(*pair)
    assert keys.matches("c:/data/LAKE/2026/a.CSV", pair[0])
    assert keys.absolute(keys.relative('"//host/share/z.db".main.t', "//host/share"), "D:/") == '"D:/z.db".main.t'


class Listing:
    """An engine that lists one table of an attached server, as DuckDB's Postgres extension does."""

    hidden = frozenset()

    def __init__(self, path):
        self._rows = [
            ("table", "pg", "public", "t", "CREATE TABLE t(a INT);", None),
            ("database", "pg", path, "postgres", None, None),
            ("settings", "memory", "main", "", "", None),
        ]

    def rows(self, _):
        return self._rows


@pytest.mark.parametrize("path", ["dbname=x user=u password={} host=h", "postgresql://u:{}@h/x"])
def test_a_servers_table_has_no_row_ids_and_its_password_is_not_kept(path):
    first, second = (
        Catalog(Listing(path.format(each)), "memory", []).find(["pg", "public", "t"]) for each in ("one", "two")
    )
    assert first.key == second.key
    assert "dbname" not in first.key and "one" not in first.key
    assert first.foreign and not first.native


# Budgets

SPEND = """CALL declare_private('{0}', privacy_unit := 'person'); CALL set_privacy_budget(1);
    SELECT PRIVATE_COUNT(1) FROM {0}"""


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE a AS FROM 'raw.parquet'; CREATE TEMP TABLE d AS SELECT person FROM a GROUP BY ALL; DROP TABLE a",
        "CREATE TABLE d AS FROM 'raw.parquet' LIMIT 0; COPY d FROM 'raw.parquet'",
        "CREATE TABLE d(person INT); INSERT INTO d SELECT person FROM read_parquet('*.parquet')",
        "ATTACH 'z.duckdb'; CREATE TABLE d AS FROM z.d; DETACH z",
        "ATTACH 'z.duckdb'; COPY FROM DATABASE z TO memory",
        "IMPORT DATABASE 'dump'",
    ],
)
def test_rows_that_were_loaded_into_memory_need_a_ledger_that_lasts(script):
    elsewhere("CREATE TABLE d AS FROM 'raw.parquet'; EXPORT DATABASE 'dump'", "z.duckdb")
    with pytest.raises(PrivacyError, match="outlives this in-memory database"), duckprivate.connect() as con:
        con.execute(f"{script}; {SPEND.format('d')}")
    assert duckprivate.connect(ledger="kept").execute(f"{script}; {SPEND.format('d')}").fetchall()


def test_a_public_file_needs_no_ledger():
    con = duckprivate.connect().execute(f"""COPY (SELECT 'flu' AS code) TO 'c.csv'; CALL declare_public('c.csv');
        CREATE TABLE d AS FROM range(9) t(person), 'c.csv'; {SPEND.format("d")}""")
    assert len(con.fetchall()) == 1


@pytest.mark.parametrize("ledger", [None, "apart"])
def test_a_database_with_a_ledger_is_not_spent_from_another(ledger):
    with duckprivate.connect("clinic.duckdb", ledger=ledger) as own:
        own.execute(f"{LOAD} {CODES} d; CREATE TABLE list AS SELECT 'flu' AS code; {SPEND.format('d')}")
    con = duckprivate.connect("scratch.duckdb").execute(
        "ATTACH 'clinic.duckdb' (READ_ONLY); CREATE TABLE d AS FROM clinic.d"
    )
    for source in ("clinic.d", "d"):
        assert "a ledger of its own" in refusal(con, SPEND.format(source))
    assert "cannot be public" in refusal(con, "CALL declare_public('clinic.codes', anyway := true)")
    if not ledger:
        assert con.execute("CALL declare_public('clinic.list')").fetchall() == [("clinic.main.list is public",)]
        con.execute("DETACH clinic; CREATE VIEW v AS FROM read_duckdb('clinic.duckdb', table_name := 'd')")
        assert "a ledger of its own" in refusal(con, SPEND.format("v"))


def test_declarations_and_lineage_move_with_their_folder(monkeypatch):
    elsewhere("CREATE TABLE t AS FROM range(9) t(person)", "z.duckdb")
    Path("c.csv").write_text("code\nflu\n")
    duckprivate.connect("site.duckdb").execute(f"""
        {LAKE}; {CODES} 'raw.parquet'; ATTACH 'z.duckdb'; CREATE TABLE items AS SELECT 5 AS id;
        CALL set_privacy_budget('inf'); CALL declare_public('c.csv');
        CALL declare_private('z.t', privacy_unit := 'person');
        CALL declare_private('raw.parquet', privacy_unit := 'person'); CALL declare_domain('raw.parquet.code', ['flu']);
        CALL declare_private('items', via := 'id = raw.parquet.person')""").close()
    monkeypatch.chdir("..")
    os.rename("site", "moved")
    con = duckprivate.connect("moved/site.duckdb").execute("ATTACH 'moved/z.duckdb'")
    sources = ("z.t", "items", "'moved/c.csv' JOIN 'moved/raw.parquet' USING (code)")
    assert [count(con, each) for each in sources] == [9, 1, 99]
    assert con.execute("SELECT PRIVATE_MODE(code, 1) FROM 'moved/raw.parquet'").fetchall() == [("flu",)]
    assert "cannot be public" in refusal(con, OVERRULED)


def test_a_view_over_a_file_is_never_bound_by_a_fresh_guess(con):
    Path("v.csv").write_text("".join(["who,paid\n", *(f"{i},{i % 50}\n" for i in range(100))]))
    con.execute(
        """CREATE VIEW d AS SELECT who AS person, sum(paid) AS paid FROM 'v.csv' WHERE paid >= 25 GROUP BY who"""
    )
    con.execute(PRIVATE)
    with open("v.csv", "a") as file:
        file.write("100,n/a\n" + "100,a;b\tc,d\n" * 5)
    assert count(con, "d") == 50


@pytest.mark.parametrize(
    ("step", "is_swayed"),
    [
        ("SELECT person, max(paid) AS x FROM staging GROUP BY person", True),
        ("FROM staging WHERE smoker = 'yes'", True),
        ("FROM staging QUALIFY row_number() OVER (PARTITION BY person ORDER BY paid) = 1", True),
        ("SELECT person, max(TRY_CAST(paid AS INT)) AS x FROM staging WHERE paid <> 'n/a' GROUP BY person", False),
        ("FROM staging ORDER BY paid", False),
    ],
)
def test_a_step_that_one_odd_cell_has_swayed(con, step, is_swayed):
    rows = (f"{i // 2},{9 + i % 2},Yes\n" for i in range(200))
    Path("v.csv").write_text("".join(["person,paid,smoker\n", *rows, "0,n/a,Unsure\n"]))
    con.execute(f"""CALL declare_private('v.csv', privacy_unit := 'person');
        CREATE TABLE staging AS FROM 'v.csv'; CREATE TABLE d AS {step}""")
    if is_swayed:
        assert "compared as text" in refusal(con, shown_sql(refusal(con, "SELECT PRIVATE_COUNT(1) FROM d")))
    else:
        assert count(con, "d") == 100


@pytest.mark.parametrize(
    "script",
    [
        f"CREATE TABLE z.d AS FROM 'raw.parquet'; {SPEND.format('z.d')}",
        f"{LOAD} {SPEND.format('d')}; CREATE TABLE z.d AS FROM d",
    ],
)
def test_an_attached_database_takes_the_ledger_of_its_people(script):
    duckprivate.connect("site.duckdb").execute(f"ATTACH 'z.duckdb'; {script}").close()
    with duckprivate.connect("z.duckdb") as con, pytest.raises(duckprivate.LedgerError, match="ledger is not at"):
        con.execute(SPEND.format("d"))
