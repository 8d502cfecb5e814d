"""A table keeps its people apart, or does not, by the SQL that made it: whatever the order of the declarations."""

import pandas as pd
import pytest

import duckprivate
from duckprivate import PrivacyError
from tests.sql.runner import refusal, shown_sql

TABLES = """
    CREATE TABLE raw AS SELECT i AS id, i % 20 AS person, i % 3 AS region, i % 7 AS x, [i, i] AS tags
        FROM range(100) t(i);
    CREATE TABLE people AS SELECT i AS person, i % 3 AS region, 30 + i AS age FROM range(20) t(i);
    CREATE TABLE items AS SELECT i % 100 AS raw_id, i AS n FROM range(300) t(i);
    CREATE TABLE regions AS SELECT i AS region, 'r' || i AS name FROM range(3) t(i);
"""
DECLARATIONS = """
    CALL declare_public('regions');
    CALL declare_private('raw', privacy_unit := 'person');
    CALL declare_private('people', privacy_unit := 'person');
    CALL declare_private('items', via := 'raw_id = raw.id');
"""
COUNT = "SELECT PRIVATE_COUNT(1e9) FROM t"
DECLARE = "CALL declare_private('t', privacy_unit := 'person'{})"
ANYWAY = DECLARE.format(", anyway := true")
COPY = "CREATE TABLE t AS FROM raw;"


def made(sql):
    return sql if ";" in sql else f"CREATE TABLE t AS {sql}"


@pytest.fixture
def con(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with duckprivate.connect(ledger=":memory:") as connection:
        yield connection.execute(f"{TABLES} CALL set_privacy_budget('inf')")


PER_PERSON = [
    "FROM raw",
    'SELECT person AS "Customer ID", x FROM raw ORDER BY x',
    "SELECT person, sum(x), format('{}', max(x)), random() FROM raw GROUP BY ALL",
    "SELECT DISTINCT person, region FROM raw",
    "SELECT DISTINCT ON (person) * FROM raw ORDER BY x",
    "FROM raw QUALIFY row_number() OVER (PARTITION BY person, region ORDER BY x) = 1",
    "SELECT *, x - avg(x) OVER w AS gap FROM raw WINDOW w AS (PARTITION BY person)",
    "FROM raw JOIN regions USING (region)",
    "FROM regions LEFT JOIN raw USING (region)",
    "SELECT r.*, p.age FROM raw r JOIN people p ON p.person = r.person",
    "SELECT p.person, count(r.x) FROM people p LEFT JOIN raw r ON p.person = r.person GROUP BY 1",
    "SELECT person, x, age FROM raw FULL JOIN people USING (person)",
    "FROM people p WHERE EXISTS (FROM raw r WHERE r.person = p.person AND x >= 0)",
    "FROM people WHERE person IN (SELECT person FROM raw)",
    "FROM people SEMI JOIN raw USING (person)",
    "SELECT *, (SELECT max(x) FROM raw r WHERE r.person = p.person) AS top FROM people p",
    "FROM raw WHERE region <= (SELECT max(region) FROM regions)",
    "SELECT person, x FROM raw UNION SELECT person, age FROM people",
    "WITH sums AS (SELECT person, sum(x) AS s FROM raw GROUP BY person) FROM people JOIN sums USING (person)",
    "SELECT person, unnest(tags) AS tag FROM raw",
    "SELECT person, tag FROM raw, unnest(tags) u(tag)",
    "SELECT r.person, i.n FROM items i JOIN raw r ON i.raw_id = r.id",
    "SELECT r.person, i.n FROM items i LEFT JOIN raw r ON i.raw_id = r.id",
    "SELECT raw_id, sum(n) FROM items GROUP BY raw_id",
    "SELECT id, any_value(person) AS person, sum(n) FROM raw JOIN items ON raw_id = id GROUP BY id",
    "PIVOT raw ON region USING sum(x) GROUP BY person",
    "UNPIVOT raw ON region, x INTO NAME k VALUE v",
    "SELECT person, max(COLUMNS('x|region')) FROM raw GROUP BY person",
    "FROM raw USING SAMPLE 100% (bernoulli)",
    "WITH c0 AS (FROM raw), "
    + ", ".join(f"c{n + 1} AS (SELECT person, if(x > 1, x - 1, x) AS x FROM c{n})" for n in range(30))
    + " FROM c30",
    "SELECT person, region, sum(x) FROM raw GROUP BY GROUPING SETS ((person), (person, region))",
    "CREATE VIEW v AS SELECT person AS who FROM raw; CREATE TABLE t AS FROM v",
    "CREATE MACRO twice(v) AS 2 * v; CREATE TABLE t AS SELECT person, twice(x) FROM raw",
    "CREATE TABLE a AS FROM raw; CREATE TABLE b AS FROM a; DROP TABLE a; ALTER TABLE b RENAME TO t",
    "CREATE TABLE t(x INT, who INT); INSERT INTO t SELECT x, person FROM raw; INSERT INTO t (who) VALUES (1)",
    "CREATE TABLE t AS FROM raw LIMIT 0; INSERT INTO t BY NAME SELECT x, person FROM raw",
    f"{COPY} UPDATE t SET x = 0 WHERE x > 3; DELETE FROM t WHERE id = 0; ALTER TABLE t RENAME person TO who",
    f"{COPY} UPDATE t SET x = p.age FROM people p WHERE p.person = t.person",
    f"{COPY} DELETE FROM t WHERE person NOT IN (SELECT person FROM people)",
    f"{COPY} MERGE INTO t USING raw s ON t.id = s.id WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT",
    f"{COPY} DELETE FROM t WHERE rowid NOT IN (SELECT min(rowid) FROM t GROUP BY person, x)",
    f"{COPY} BEGIN; UPDATE t SET x = (SELECT avg(x) FROM raw); ROLLBACK",
    "CREATE TABLE t AS SELECT avg(x) FROM raw; CREATE OR REPLACE TABLE t AS FROM raw",
    "CREATE TABLE t AS FROM raw LIMIT 5; DELETE FROM t; INSERT INTO t FROM raw",
    "COPY raw TO 'out.parquet'; CREATE TABLE t AS FROM 'out.parquet'",
]


@pytest.mark.parametrize("declared_first", [True, False])
@pytest.mark.parametrize("sql", PER_PERSON)
def test_a_table_made_one_person_at_a_time_inherits_the_person(con, sql, declared_first):
    con.execute(f"{DECLARATIONS} {made(sql)}" if declared_first else f"{made(sql)}; {DECLARATIONS}")
    assert con.execute(COUNT).fetchall() == [(20,)]
    assert "cannot be public" in refusal(con, "CALL declare_public('t', anyway := true)")


MIXING = [
    "SELECT person, x > (SELECT avg(x) FROM raw) AS high FROM raw",
    "SELECT person, x - avg(x) OVER () AS gap FROM raw",
    "SELECT person, ntile(4) OVER (ORDER BY x) AS quartile FROM raw",
    "SELECT person, row_number() OVER (ORDER BY x) AS place FROM raw",
    "SELECT person, lag(x) OVER (PARTITION BY region ORDER BY id) AS previous FROM raw",
    "SELECT max(person) AS person, count(*) AS n FROM raw GROUP BY region",
    "FROM raw ORDER BY x LIMIT 50",
    "FROM raw USING SAMPLE 50 ROWS",
    "FROM raw QUALIFY rank() OVER (PARTITION BY region ORDER BY x) = 1",
    "FROM raw WHERE x IN (SELECT x FROM raw GROUP BY x HAVING count(*) > 14)",
    "FROM raw JOIN (SELECT region, avg(x) AS mean FROM raw GROUP BY region) USING (region)",
    "SELECT a.person, b.x FROM raw a, raw b",
    "SELECT a.person, b.x FROM raw a POSITIONAL JOIN raw b",
    "SELECT person, sum(x) FROM raw GROUP BY ROLLUP (person)",
    "SELECT person, x FROM raw UNION ALL SELECT 0, sum(x) FROM raw",
    "CREATE TABLE m AS SELECT avg(x) AS mean FROM raw; CREATE TABLE t AS FROM raw, m; DROP TABLE m",
    "CREATE TABLE a AS FROM raw LIMIT 50; CREATE TABLE b AS FROM a; ALTER TABLE b RENAME TO t",
    "CREATE VIEW v AS SELECT person, x / sum(x) OVER () AS part FROM raw; CREATE TABLE t AS FROM v",
    "CREATE MACRO usual() AS (SELECT avg(x) FROM raw); CREATE TABLE t AS FROM raw WHERE x > usual()",
    "SET VARIABLE m = (SELECT avg(x) FROM raw); CREATE TABLE t AS FROM raw WHERE x > getvariable('m')",
    f"{COPY} UPDATE t SET x = (SELECT avg(x) FROM t) WHERE x = 0",
    f"{COPY} DELETE FROM t WHERE x > (SELECT quantile_cont(x, 0.9) FROM t)",
    f"{COPY} UPDATE t SET x = m FROM (SELECT region, max(x) AS m FROM t GROUP BY 1) a WHERE a.region = t.region",
    "FROM (SELECT *, row_number() OVER (ORDER BY x) AS place FROM raw) WHERE place < 50",
    f"{COPY} PREPARE more AS INSERT INTO t FROM raw LIMIT 5; TRUNCATE t; EXECUTE more",
    f"{COPY} SET VARIABLE m = (SELECT avg(x) FROM raw); ALTER TABLE t ADD COLUMN m DOUBLE DEFAULT getvariable('m')",
    """CREATE TYPE top AS ENUM (SELECT x::TEXT FROM raw ORDER BY x LIMIT 1);
        CREATE TABLE t AS FROM raw WHERE TRY_CAST(x::TEXT AS top) IS NOT NULL""",
    f"{COPY} INSERT INTO t FROM raw ORDER BY x LIMIT 5",
    f"{COPY} BEGIN; UPDATE t SET x = (SELECT avg(x) FROM raw); COMMIT",
    "COPY (FROM raw LIMIT 50) TO 'out.parquet'; CREATE TABLE t AS FROM 'out*.parquet'",
]


@pytest.mark.parametrize("declarations", [DECLARATIONS, ""])
@pytest.mark.parametrize("sql", MIXING)
def test_a_table_that_mixes_people_is_refused_whatever_is_declared(con, sql, declarations):
    con.execute(f"{declarations} {made(sql)}")
    assert "cannot be read as private" in refusal(con, ANYWAY)
    assert ("cannot be read as private" if declarations else "no declaration") in refusal(con, COUNT)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT a.person, b.age FROM raw a JOIN people b USING (region)",
        "SELECT a.person, b.x FROM raw a JOIN raw b ON a.person = b.person + 1",
        "FROM people p WHERE EXISTS (FROM raw b LEFT JOIN raw a ON a.person = b.person AND a.person = p.person)",
        "SELECT b.person, count(*) OVER (PARTITION BY a.person) FROM raw b LEFT JOIN people a USING (person)",
        "SELECT region AS person, x FROM raw UNION ALL SELECT person, x FROM raw",
        "SELECT id AS person, person AS who FROM raw",
    ],
)
def test_a_step_that_does_not_keep_the_declared_person(con, sql):
    con.execute(f"{DECLARATIONS} {made(sql)}")
    assert "cannot be read as private" in refusal(con, DECLARE.format(""))


def test_a_change_after_the_declaration_stops_releases_and_is_quoted(con):
    step = "UPDATE raw SET x = (SELECT avg(x) FROM raw)"
    con.execute(f"{DECLARATIONS} {step}")
    assert step in refusal(con, "SELECT PRIVATE_COUNT(1) FROM raw")
    assert step in refusal(con, "SELECT PRIVATE_COUNT(1) FROM items")
    assert con.execute("SELECT spent FROM privacy_budget()").fetchall() == [(0,)]


def test_an_update_of_the_inherited_person_ends_the_inheritance(con):
    con.execute(f"{DECLARATIONS} CREATE TABLE t AS SELECT person, region, x FROM raw")
    con.execute("UPDATE t SET x = 1").execute("UPDATE t SET person = region")
    assert "no declaration" in refusal(con, COUNT)


def test_a_statement_that_fails_leaves_no_mark(con):
    con.execute(f"{DECLARATIONS} {COPY}")
    with pytest.raises(Exception, match="stop"):
        con.execute("UPDATE t SET x = (SELECT avg(x) FROM raw) WHERE error('stop')")
    assert con.execute(COUNT).fetchall() == [(20,)]


@pytest.mark.parametrize(
    "sql",
    [
        "FROM query('FROM raw')",
        "SELECT DISTINCT ON (tags) * FROM raw",
        "FROM raw QUALIFY row_number() OVER (PARTITION BY tags ORDER BY x) = 1",
        "SELECT tags, any_value(person) AS person FROM raw GROUP BY tags",
        f"{COPY} DELETE FROM t WHERE rowid NOT IN (SELECT min(rowid) FROM t GROUP BY tags)",
        f"{COPY} DELETE FROM t WHERE rowid % 7 = 0",
        "CREATE SEQUENCE s; CREATE TABLE t AS SELECT nextval('s') AS n, person FROM raw",
        """CREATE TYPE e AS ENUM (SELECT x::VARCHAR FROM raw);
            CREATE TABLE t AS SELECT person, enum_code(x::TEXT::e) FROM raw""",
        f"{COPY} MERGE INTO t USING raw s USING (tags) WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT",
        "COPY raw TO 'r.parquet'; CREATE TABLE t AS FROM read_parquet('r.parquet', file_row_number := true)",
        """CREATE TABLE t(person INT); CREATE TABLE log(n INT);
            CREATE TRIGGER fill AFTER INSERT ON log FOR EACH STATEMENT INSERT INTO t SELECT person FROM raw;
            TRUNCATE t; INSERT INTO log VALUES (1)""",
        "SELECT row_number() OVER () AS line, person FROM raw",
        f"{COPY} DELETE FROM t WHERE tags IN (SELECT tags FROM raw WHERE id < 5)",
    ],
)
def test_a_doubt_stops_the_declaration_and_can_be_overruled(con, sql):
    con.execute(f"{DECLARATIONS} {made(sql)}")
    con.execute(shown_sql(refusal(con, DECLARE.format(""))))
    assert con.execute(COUNT).fetchall() == [(20,)]
    assert "anyway" in con.execute("SELECT detail FROM privacy_policy() WHERE source = 't'").fetchall()[0][0]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT md5(person::VARCHAR) AS person, x FROM raw",
        "SELECT person::INT AS person, sum(x) FROM raw GROUP BY 1",
        "SELECT dense_rank() OVER (ORDER BY person) AS person, x FROM raw",
        "WITH n AS (SELECT 'p' || dense_rank() OVER (ORDER BY person) AS person, x FROM raw) FROM n",
        """CREATE TABLE t(person INT PRIMARY KEY, n INT);
            INSERT INTO t SELECT person, count(*) FROM raw GROUP BY 1
            ON CONFLICT (person) DO UPDATE SET n = n + excluded.n""",
        "SELECT p.person, r.x FROM raw r JOIN people p ON p.person::VARCHAR = r.person::VARCHAR",
        "CREATE TABLE t AS SELECT person::VARCHAR AS person FROM raw; UPDATE t SET person = lower(trim(person))",
        "CREATE TABLE t AS SELECT person AS who FROM raw; CREATE OR REPLACE TABLE t AS SELECT who AS person FROM t",
    ],
)
@pytest.mark.parametrize("declarations", [DECLARATIONS, ""])
def test_an_id_can_be_computed(con, sql, declarations):
    con.execute(f"{declarations} {made(sql)}; {DECLARE.format('')}")
    assert con.execute(COUNT).fetchall() == [(20,)]


def test_undeclared_sources_can_be_joined_and_split(con):
    con.execute(f"""
        CREATE TABLE wide AS FROM raw JOIN regions USING (region) JOIN items ON raw_id = id;
        CREATE TABLE t AS SELECT DISTINCT id, person FROM wide;
        CREATE TABLE lines AS SELECT id, n FROM wide;
        {DECLARE.format("")}; CALL declare_private('lines', via := 'id = t.id'); CALL declare_public('regions')""")
    assert con.execute("SELECT PRIVATE_COUNT(1e9) FROM lines").fetchall() == [(20,)]
    assert "cannot be public" in refusal(con, "CALL declare_public('wide')")


def test_nothing_is_inherited_beside_an_undeclared_source(con):
    con.execute(DECLARATIONS).register("other", pd.DataFrame({"region": [0, 1, 2], "rate": [1, 2, 3]}))
    con.execute("CREATE TABLE t AS FROM raw JOIN other USING (region)")
    assert "no declaration" in refusal(con, COUNT)


ONE_ROW = "CALL declare_private('t', one_row_per_person := true)"


@pytest.mark.parametrize(
    ("sql", "is_accepted"),
    [
        ("FROM raw", False),
        ("SELECT x FROM raw", False),
        ("SELECT count(*) FROM raw GROUP BY person, region", False),
        ("SELECT count(*) FROM raw GROUP BY person", True),
        ("SELECT DISTINCT ON (person) * FROM raw", True),
        ("FROM people", True),
    ],
)
def test_one_row_for_each_person_is_checked(con, sql, is_accepted):
    con.execute(f"{DECLARATIONS} {made(sql)}")
    if is_accepted:
        assert con.execute(f"{ONE_ROW}; {COUNT}").fetchall() == [(20,)]
    else:
        with pytest.raises(PrivacyError, match="several rows"):
            con.execute(ONE_ROW)


def test_one_row_for_each_person_can_stop_being_true(con):
    con.execute(f"{DECLARATIONS} CREATE TABLE t AS FROM people; {ONE_ROW}; INSERT INTO t FROM people")
    con.execute(shown_sql(refusal(con, COUNT)))
    assert con.execute(COUNT).fetchall() == [(20,)]


@pytest.mark.parametrize(
    ("sql", "people"),
    [
        ("SELECT age FROM people WHERE age < 40", 10),
        ("FROM people UNION ALL FROM people", None),
        ("FROM people, range(3)", None),
        ("SELECT unnest([1, 2]) FROM people", None),
        ("CREATE TABLE t AS FROM people; INSERT INTO t FROM people", None),
        ("SELECT region, count(*) FROM people GROUP BY region", None),
    ],
)
def test_the_rows_of_a_survey_are_people_until_they_are_repeated(con, sql, people):
    con.execute(f"CALL declare_private('people', one_row_per_person := true); {made(sql)}")
    if people:
        assert con.execute(COUNT).fetchall() == [(people,)]
    else:
        assert refusal(con, COUNT) and "cannot be read as private" in refusal(con, ONE_ROW)


@pytest.mark.parametrize(
    "view",
    [
        "SELECT person AS who, x FROM raw",
        "SELECT 'p' || person AS who, x FROM raw",
        "SELECT person AS who, sum(x) AS x FROM raw GROUP BY person",
        "SELECT 'p' || person AS who, sum(x) AS x FROM raw GROUP BY 1",
        "SELECT person AS who, x FROM raw UNION ALL SELECT person, 0 FROM people",
        "SELECT p.person AS who, x FROM people p LEFT JOIN raw r ON r.person = p.person",
        "SELECT DISTINCT person AS who, id, x FROM raw",
    ],
)
def test_a_view_says_who_the_people_beneath_it_are(con, view):
    con.execute(f"CREATE VIEW t AS {view}; CALL declare_private('t', privacy_unit := 'who')")
    [(plain,)] = con.execute("SELECT sum(least(s, 12)) FROM (SELECT sum(x) AS s FROM t GROUP BY who)").fetchall()
    assert con.execute("SELECT PRIVATE_COUNT(1e9), PRIVATE_SUM(x, 1e9, 12) FROM t").fetchall() == [(20, plain)]
    assert "cannot be public" in refusal(con, "CALL declare_public('raw')")


def test_a_renamed_person_is_clipped_in_a_threshold_join(con):
    con.execute("""CREATE TABLE b AS SELECT least(i, 50) AS "Who", if(i < 50, 2, 9) AS bid FROM range(500) t(i);
        CREATE VIEW t AS SELECT "Who" AS person, bid FROM b; CALL declare_private('t', privacy_unit := 'person')""")
    query = """SELECT PRIVATE_ARGMAX(count(*), 1e9, 1), PRIVATE_WINNER_SCORE(1e9)
               FROM (VALUES (1), (5)) p(price) JOIN t ON bid >= price GROUP BY price"""
    assert con.execute(query).fetchall() == [(1, 51)]


def test_a_view_that_adds_people_up_is_refused(con):
    con.execute("""CALL declare_public('regions'); CREATE VIEW t AS
        SELECT g.name, count(*) AS n FROM raw JOIN regions g USING (region) GROUP BY g.name""")
    with pytest.raises(PrivacyError, match="several people"):
        con.execute("CALL declare_private('t', privacy_unit := 'name'); SELECT PRIVATE_ARGMAX(name, n, 1, 1) FROM t")


def test_two_views_cannot_give_one_table_two_kinds_of_person(con):
    con.execute(f"CREATE VIEW t AS FROM raw; CREATE VIEW u AS FROM raw; {DECLARE.format('')}")
    assert "several rows" in refusal(con, "CALL declare_private('u', one_row_per_person := true)")


def test_a_declared_view_follows_the_tables_beneath_it(con):
    con.execute("""CREATE VIEW v AS FROM raw; CALL declare_private('v', privacy_unit := 'person');
        DELETE FROM raw r WHERE EXISTS (FROM raw s WHERE s.person = r.person AND s.id = 0);
        CREATE OR REPLACE TABLE raw AS FROM people; CREATE TABLE t AS FROM v""")
    assert con.execute(COUNT).fetchall() == [(20,)]
    assert "cannot be public" in refusal(con, "CALL declare_public('people')")
    con.execute("DELETE FROM raw WHERE age < (SELECT avg(age) FROM raw); CREATE OR REPLACE TABLE t AS FROM v")
    assert "mixes the rows" in refusal(con, COUNT)


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE t RENAME person TO old; ALTER TABLE t RENAME id TO person",
        "CREATE OR REPLACE TABLE t AS SELECT person AS old, id AS person FROM t",
    ],
)
def test_another_column_under_the_declared_name_is_not_the_person(con, change):
    con.execute(f"{COPY} {DECLARE.format('')}; {change}")
    con.execute(shown_sql(refusal(con, COUNT)))
    assert con.execute(COUNT).fetchall() == [(20,)]


def test_an_id_that_numbers_the_rows_can_only_tell_people_apart(con):
    numbered = "SELECT dense_rank() OVER (ORDER BY person) AS person FROM raw"
    con.execute(f"""CREATE TABLE t AS {numbered}; CREATE TABLE u AS {numbered} WHERE person > 0; {DECLARE.format("")};
        CALL declare_private('u', privacy_unit := 'person'); CREATE TABLE copied AS FROM t""")
    for rows in ("t WHERE person % 2 = 0", "copied WHERE person < 5", "t JOIN u USING (person)"):
        assert "numbering the rows" in refusal(con, f"SELECT PRIVATE_COUNT(1) FROM {rows}")
    assert con.execute(f"{COUNT} a JOIN (FROM t GROUP BY ALL) b USING (person)").fetchall() == [(20,)]


@pytest.mark.parametrize("is_new", [True, False])
def test_a_file_of_people_that_is_loaded_twice(con, is_new):
    pd.DataFrame({"age": range(20)}).to_parquet("day.parquet")
    con.execute(f"CREATE TABLE t AS FROM 'day.parquet'; {ONE_ROW}")
    if is_new:
        pd.DataFrame({"age": range(30)}).to_parquet("day.parquet")
        assert con.execute(f"INSERT INTO t FROM 'day.parquet'; {COUNT}").fetchall() == [(50,)]
    else:
        assert "several rows" in refusal(con.execute("INSERT INTO t FROM 'day.parquet'"), COUNT)


def test_a_person_inside_a_struct_and_files_listed_in_a_variable(con):
    con.execute(f"""COPY (SELECT {{'person': person, 'x': x}} AS s FROM range(20) r(person), range(2) q(x))
        TO 'a.parquet';
        SET VARIABLE files = (SELECT list(file) FROM glob('*.parquet'));
        CREATE TABLE t AS SELECT unnest(s) FROM read_parquet(getvariable('files')); {DECLARE.format("")}""")
    assert con.execute(COUNT).fetchall() == [(20,)]


def test_an_upsert_on_the_tables_own_key(con):
    merge = "MERGE INTO t USING raw s ON t.id = s.id WHEN MATCHED THEN UPDATE SET x = s.x WHEN NOT MATCHED THEN INSERT"
    con.execute(f"""CREATE TABLE t(id INT PRIMARY KEY, person INT, region INT, x INT, tags INT[]);
        {merge}; {DECLARE.format("")}; {merge}""")
    assert con.execute(COUNT).fetchall() == [(20,)]


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE t SET person = x",
        "ALTER TABLE t ALTER person TYPE BIGINT USING x",
        "CREATE OR REPLACE TABLE t AS SELECT x AS person FROM t",
        """SET VARIABLE m = (SELECT avg(x) FROM t); PREPARE q AS INSERT INTO t FROM t WHERE x > $1;
            EXECUTE q(getvariable('m'))""",
    ],
)
def test_a_change_in_doubt_stops_releases(con, change):
    con.execute(f"{COPY} {DECLARE.format('')}; {change}")
    assert "cannot be read as private" in refusal(con, COUNT)


def test_a_declaration_inside_a_transaction_is_about_what_that_made(con):
    con.execute(f"""CREATE TABLE t AS SELECT person AS who FROM raw;
        BEGIN; CREATE OR REPLACE TABLE t AS SELECT who AS person FROM t; {DECLARE.format("")}""")
    assert con.execute(COUNT).fetchall() == con.commit().execute(COUNT).fetchall() == [(20,)]
