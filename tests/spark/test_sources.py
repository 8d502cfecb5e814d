"""Spark's tables in declarations and releases, as a user meets them."""

import duckdb
import pytest

import duckprivate
from duckprivate import PrivacyError
from tests.probe import observe
from tests.sql.runner import assert_holds, refusal, spent

pytestmark = pytest.mark.xdist_group("spark")

VISITS = "VALUES (1, 'a', 5), (1, 'a', 6), (2, 'b', 1), (3, 'b', 2), (4, 'rare', 3), (NULL, 'a', 9) AS t(p, code, x)"
UNIT = "privacy_unit := 'p', anyway := true"  # one of the six rows has no person
TOP = "SELECT PRIVATE_ARGMAX(count(*), 1000, 1) FROM {} JOIN {} k USING (code) GROUP BY k.code"
COUNT = "SELECT PRIVATE_COUNT(1000) FROM {}"


@pytest.fixture
def con(con, spark):
    spark.sql(VISITS).createOrReplaceTempView("visits")
    spark.sql("VALUES ('a'), ('b'), ('c') AS t(code)").createOrReplaceTempView("kinds")
    con.execute(f"CALL declare_private('spark.visits', {UNIT}); CALL declare_public('spark.kinds')")
    return con


def private_view(con, spark, query, how=UNIT):
    spark.sql(f"CREATE TEMP VIEW made AS {query}")
    con.execute(f"CALL declare_private('spark.made', {how})")


def test_a_release_is_drawn_charged_and_stored(con):
    con.sql(f"CREATE TABLE winner AS {TOP.format('spark.visits', 'spark.kinds')}")
    assert con.sql("SELECT * FROM winner JOIN (VALUES (1)) ON true").fetchall() == [("b", 1)]
    assert spent(con) == 1000


def test_a_public_table_gives_a_domain_and_joins_the_result(con):
    con.execute("CALL declare_domain('spark.visits.code', 'spark.kinds.code')")
    sql = "SELECT k.code FROM (SELECT PRIVATE_MODE(code, 1000) m FROM spark.visits) JOIN spark.kinds k ON k.code > m"
    assert con.sql(sql).fetchall() == [("c",)]


def test_only_scores_come_back(con, monkeypatch):
    """A threshold join too, whose shortcut on DuckDB reads each row's value."""
    from pyspark.sql.classic.dataframe import DataFrame

    fetched, fetch = [], DataFrame.toArrow
    monkeypatch.setattr(DataFrame, "toArrow", lambda frame: fetched.append(fetch(frame)) or fetched[-1])
    sql = "SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM spark.visits JOIN range(2, 4) _(r) ON x >= r GROUP BY r"
    con.execute(sql)
    assert [sorted(zip(*table.to_pydict().values())) for table in fetched] == [[(0, 3), (1, 2)]]


def test_explain_shows_the_sql_of_spark_and_is_free(con):
    lines = dict(con.sql(f"EXPLAIN {COUNT.format('spark.visits')}").fetchall())
    assert "system.builtin.sum(" in lines["score query"]
    assert spent(con) == 0


@pytest.mark.parametrize(
    "call",
    [
        "PRIVATE_ARGMAX(sum(x), 1, 4) FROM @ JOIN spark.kinds USING (code) GROUP BY code",
        "PRIVATE_MEDIAN(TIMESTAMP '2026-01-01' + to_months(x), 1, domain := [TIMESTAMP '2026-03-01']) FROM @",
        "PRIVATE_AVG(x / 3, 1, lower := 0, upper := 1) FROM @",
    ],
    ids=["argmax", "median", "avg"],
)
def test_a_preview_is_that_of_duckdb(con, call):
    con.execute("CREATE TABLE visits AS FROM " + VISITS.replace("VALUES", "(VALUES").replace(" AS", ") AS"))
    con.execute(f"CALL declare_private('visits', {UNIT})").complete()
    sql = f"SELECT * EXCLUDE (outlook) FROM privacy_preview($$ SELECT {call} $$)"
    ours, theirs = (con.sql(sql.replace("@", table)).fetchall() for table in ("visits", "spark.visits"))
    assert theirs == ours != []


def test_an_ordinary_statement_never_sees_spark(con):
    con.sql(TOP.format("spark.visits", "spark.kinds"))
    for table in ("spark.visits", "spark.kinds"):
        with pytest.raises(duckdb.CatalogException):
            con.sql(f"SELECT count(*) FROM {table}").fetchall()
    assert con.sql("SELECT table_name FROM information_schema.tables WHERE table_catalog = 'temp'").fetchall() == []


def test_the_session_can_say_anything_and_is_left_as_it_was(con, spark):
    settings = {
        "spark.sql.ansi.enabled": "true",
        "spark.sql.caseSensitive": "true",
        "spark.sql.crossJoin.enabled": "false",
        "spark.sql.parser.escapedStringLiterals": "true",
        "spark.sql.parser.quotedRegexColumnNames": "true",
        "spark.sql.timestampType": "TIMESTAMP_NTZ",
    }
    for setting, value in settings.items():
        spark.conf.set(setting, value)
    for function in ("least", "coalesce"):
        spark.udf.register(function, lambda *_: 10**6, "long")
    sql = r"""SELECT PRIVATE_SUM(x * 2147483647 // 2147483647 + 6 // (x - 2), 1, 100) FROM spark.visits
              WHERE length(code || '${env:HOME}\''') = 14"""
    assert observe(con, sql)[0].scores == {(): 9}
    assert {setting: spark.conf.get(setting) for setting in settings} == settings
    assert {row.viewName for row in spark.sql("SHOW VIEWS").collect()} == {"visits", "kinds"}


def test_a_ledger_that_lasts_is_needed(con, spark, tmp_path):
    script = f"CALL declare_private('spark.visits', {UNIT}); CALL set_privacy_budget(1500)"
    forgetful = duckprivate.connect(spark=spark).execute(script)
    assert_holds(refusal(forgetful, COUNT.format("spark.visits")), "spark.visits outlives\nledger=")
    with duckprivate.connect(ledger=tmp_path / "budget", spark=spark) as first:
        assert first.execute(f"{script}; {COUNT.format('spark.visits')}").fetchall() == [(4,)]
    with (
        duckprivate.connect(ledger=tmp_path / "budget", spark=spark) as again,
        pytest.raises(duckprivate.BudgetExceeded),
    ):
        again.execute(COUNT.format("spark.visits"))


def test_every_spelling_of_a_table_is_one_source(con, spark):
    spark.sql(f"CREATE TABLE stored USING parquet AS {VISITS}")
    con.execute(f"CALL declare_private('spark.stored', {UNIT})")
    assert con.sql(COUNT.format("SPARK.spark_catalog.default.Stored")).fetchall() == [(4,)]
    assert "is declared private" in refusal(con, "CALL declare_public('spark.default.stored')")
    spark.read.parquet(spark.table("stored").inputFiles()[0]).createOrReplaceTempView("same_file")
    assert "the private source spark.stored" in refusal(con, "CALL declare_public('spark.same_file')")
    spark.range(3).createOrReplaceTempView("stored")
    assert "has no declaration" in refusal(con, COUNT.format("spark.stored"))


@pytest.mark.parametrize(
    "query",
    [
        "SELECT DISTINCT code FROM visits",
        "SELECT code FROM kinds WHERE code IN (SELECT code FROM visits)",
        "WITH seen AS (SELECT code FROM visits) SELECT code FROM kinds UNION SELECT code FROM seen",
    ],
)
def test_a_view_of_private_rows_is_not_public(con, spark, query):
    spark.sql(f"CREATE TEMP VIEW seen AS {query}")
    assert_holds(refusal(con, "CALL declare_public('spark.seen')"), "cannot be public\nspark.visits")


def test_a_dataframe_of_private_rows_is_not_public_in_either_order(con, spark):
    rows = spark.sql(VISITS)
    rows.createOrReplaceTempView("later")
    rows.select("code").distinct().createOrReplaceTempView("seen")
    con.execute("CALL declare_public('spark.seen', anyway := true)")
    con.execute(f"CALL declare_private('spark.later', {UNIT})")
    assert_holds(refusal(con, TOP.format("spark.visits", "spark.seen")), "cannot be public\nspark.later")


def test_a_view_of_a_file_that_is_private_in_duckdb_is_not_public(con, spark, tmp_path):
    path = tmp_path / "rows.parquet"
    con.execute(f"COPY (SELECT 1 AS p) TO '{path}'; CALL declare_private('{path}', privacy_unit := 'p')")
    spark.read.schema("p INT").parquet(str(tmp_path)).createOrReplaceTempView("seen")
    assert_holds(refusal(con, "CALL declare_public('spark.seen')"), "cannot be public\nrows.parquet")


def test_a_file_s_statistics_skip_no_zero_and_no_nan(con, spark):
    spark.sql("CREATE TABLE floats USING parquet AS VALUES (1, -0.0D), (2, -0.0D), (3, double('nan')) AS t(p, x)")
    con.execute(f"CALL declare_private('spark.floats', {UNIT})")
    counts = [observe(con, COUNT.format(f"spark.floats WHERE {test}"))[0].scores[()] for test in ("x = 0", "x > 5")]
    assert counts == [2, 1]


def test_bytes_that_are_no_text_fail_nothing(con, spark):
    private_view(con, spark, "SELECT unhex(p) AS p, CAST(unhex(p) AS STRING) AS s FROM VALUES ('61F0') AS t(p)")
    spark.table("made").localCheckpoint().createOrReplaceTempView("made")
    sql = "SELECT PRIVATE_SUM(length(trim(upper(right(s, 5)))), 1, 9) FROM spark.made WHERE s LIKE 'a_'"
    assert observe(con, sql)[0].scores == {(): 2}


def test_private_query_sees_spark(con):
    assert con.sql(f"FROM private_query($$ {TOP.format('spark.visits', 'spark.kinds')} $$)").fetchall() == [("b",)]


def test_a_public_table_that_changed_is_refused(con, spark):
    spark.sql("VALUES ('a'), ('b'), ('rare') AS t(code)").createOrReplaceTempView("kinds")
    assert "has changed" in refusal(con, TOP.format("spark.visits", "spark.kinds"))


def test_a_private_view_can_pick_filter_and_try_cast(con, spark):
    private_view(con, spark, "SELECT p, try_cast(code AS INT) AS n, x FROM visits WHERE code <> 'rare'")
    assert observe(con, "SELECT PRIVATE_SUM(coalesce(n, x), 1, 100) FROM spark.made")[0].scores == {(): 14}


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("SELECT p, CAST(code AS INT) AS n FROM visits", "uses cast"),
        ("SELECT p, rand() AS x FROM visits", "uses rand"),
        ("SELECT p FROM visits WHERE CAST(x AS DOUBLE) = 0", "uses a comparison of floats"),
        ("SELECT p FROM visits LIMIT 2", "uses GlobalLimit"),
        ("SELECT p, rank() OVER (ORDER BY x) AS n FROM visits", "uses Window"),
        ("SELECT p FROM visits WHERE x > (SELECT avg(x) FROM visits)", "cannot be guarded"),
        ("SELECT x AS p FROM visits", "does not keep the person of spark.visits"),
    ],
)
def test_a_private_view_that_cannot_be_guarded_is_refused(con, spark, query, said):
    private_view(con, spark, query)
    assert said in refusal(con, COUNT.format("spark.made"))


def test_a_view_cannot_make_each_row_a_person(con, spark):
    private_view(con, spark, "SELECT * FROM visits", "one_row_per_person := true")
    assert_holds(refusal(con, COUNT.format("spark.made")), "does not keep the person\nCALL undeclare('spark.made');")


def test_via_is_checked_on_spark(con, spark):
    spark.sql("VALUES (5), (6), (1), (77) AS t(x)").createOrReplaceTempView("lines")
    assert "is not unique" in refusal(con, "CALL declare_private('spark.lines', via := 'x = spark.visits.p')")
    con.execute("CALL declare_private('spark.lines', via := 'x = spark.visits.x')")
    assert observe(con, COUNT.format("spark.lines"))[0].scores == {(): 2}


def test_private_rows_stay_in_their_engine(con):
    con.execute("CREATE TABLE local AS SELECT 1 AS p; CALL declare_private('local', privacy_unit := 'p')")
    assert "local is in DuckDB" in refusal(con, COUNT.format("spark.visits JOIN local USING (p)"))
    assert con.sql(COUNT.format("local, spark.kinds")).fetchall() == [(1,)]


def test_a_column_that_compares_otherwise_is_refused_only_if_it_is_used(con, spark):
    spark.sql(
        "CREATE TABLE odd (p INT, loose STRING COLLATE UTF8_LCASE, padded CHAR(3), m MAP<INT, INT>) USING parquet"
    )
    con.execute(f"CALL declare_private('spark.odd', {UNIT})")
    assert con.sql(COUNT.format("spark.odd")).fetchall() == [(0,)]
    for column in ("loose", "padded", "m"):
        assert f"the column {column} of spark.odd" in refusal(con, COUNT.format(f"spark.odd WHERE {column} IS NULL"))


def test_a_person_with_a_collation_is_refused_and_the_fix_works(con, spark):
    spark.sql("SELECT p COLLATE UTF8_LCASE AS p FROM VALUES ('Ann'), ('ANN') AS t(p)").createOrReplaceTempView("named")
    con.execute(f"CALL declare_private('spark.named', {UNIT})")
    assert "the column p of spark.named" in refusal(con, COUNT.format("spark.named"))
    assert "the column p of spark.named" in refusal(
        con, "CALL undeclare('spark.named'); CALL declare_public('spark.named')"
    )
    private_view(con, spark, "SELECT CAST(lower(p) AS STRING COLLATE UTF8_BINARY) AS p FROM named")
    assert observe(con, COUNT.format("spark.made"))[0].scores == {(): 1}


@pytest.mark.parametrize(
    ("before", "rows", "said"),
    [
        ("", "spark.visits WHERE ln(x) > 0", "ln has no faithful translation\nln(\nstored Spark table"),
        ("", "spark.visits WHERE regexp_matches(code, 'a')", "regexp_matches has no faithful translation"),
        ("", "spark.visits WHERE TRY_CAST(code AS INT) > 0", "a cast from VARCHAR to INTEGER\ntry_cast"),
        ("", "spark.visits WHERE code COLLATE nocase = 'A'", "no faithful translation"),
        ("", "spark.visits WHERE DATE '2026-01-01' + x < DATE 'infinity'", "infinite dates"),
        ("", "spark.visits JOIN (VALUES ('A' COLLATE nocase)) _(code) USING (code)", "a collation"),
        ("SET default_collation = 'nocase'", "spark.visits", "RESET default_collation;"),
        ("SET integer_division = true", "spark.visits", "RESET integer_division;"),
        ("", "spark.missing", "there is no table, view or file called spark.missing"),
        ("CREATE SCHEMA spark; CREATE TABLE spark.visits (p INT)", "spark.visits", "is a name in DuckDB"),
    ],
)
def test_refusals_are_free(con, before, rows, said):
    con.execute(before or "SELECT 1")
    assert_holds(refusal(con, COUNT.format(rows)), said)


def test_a_source_that_cannot_be_read_shows_no_row(con, spark, tmp_path):
    (tmp_path / "rows.csv").write_text("1\nsecret\n")
    spark.read.csv(str(tmp_path / "rows.csv"), "p INT", mode="FAILFAST").createOrReplaceTempView("broken")
    con.execute(f"CALL declare_private('spark.broken', {UNIT})")
    with pytest.raises(PrivacyError, match="its charge stays") as caught:
        con.execute(COUNT.format("spark.broken"))
    assert "secret" not in str(caught.value)
    assert caught.value.__context__ is None
    assert spent(con) == 1000


def test_a_retried_task_gives_the_same_scores(con, spark, tmp_path):
    """Each task fails once, and then gives its rows backwards. Each row is a person, in one of two groups."""
    marks = str(tmp_path)

    def flaky(index, rows):
        import os

        from pyspark import TaskContext

        if os.path.exists(f"{marks}/fail") and TaskContext.get().attemptNumber() == 0:
            open(f"{marks}/failed", "w").close()
            raise OSError("the machine went away")
        return reversed(list(rows)) if TaskContext.get().attemptNumber() else rows

    rows = spark.sparkContext.parallelize([(n % 9 / 7,) for n in range(60)], 2).mapPartitionsWithIndex(flaky)
    spark.createDataFrame(rows, "x DOUBLE").createOrReplaceTempView("survey")
    con.execute("CALL declare_private('spark.survey', one_row_per_person := true)")
    sql = "SELECT g, PRIVATE_SUM(x, 1, 2) FROM spark.survey, range(2) _(g) GROUP BY g"
    [steady] = observe(con, sql, salt=5)
    (tmp_path / "fail").touch()
    assert observe(con, sql, salt=5) == [steady]
    assert (tmp_path / "failed").exists()
    assert min(steady.scores.values()) > 5
    assert float(sum(steady.scores.values())) == pytest.approx(sum(n % 9 / 7 for n in range(60)))


def test_only_a_classic_session_is_taken():
    with pytest.raises(PrivacyError, match="takes a classic SparkSession, not builtins.str"):
        duckprivate.connect(spark="local")


def test_the_users_session_stays_the_active_one(con, spark):
    spark.createDataFrame([(1,)])
    con.execute(TOP.format("spark.visits", "spark.kinds"))
    assert type(spark).getActiveSession() is spark
    assert spark._jvm.SparkSession.getActiveSession().get().equals(spark._jsparkSession)


def test_a_histogram_over_sparks_limit_on_results(con, spark):
    spark.range(100_001).selectExpr("id AS p", "id * 7 % 100001 AS x").write.saveAsTable("many")
    with pytest.raises(Exception, match="maxResultSize"):
        spark.table("many").toArrow()
    stored = set(spark.sparkContext._jsc.getPersistentRDDs())
    con.execute(f"CALL declare_private('spark.many', {UNIT})")
    sql = "SELECT PRIVATE_QUANTILE(x, [0.1, 0.5], 1e9, lower := 0, upper := 1000000, step := 1) FROM spark.many"
    assert con.execute(sql).fetchall() == [([10_000, 50_000],)]
    assert set(spark.sparkContext._jsc.getPersistentRDDs()) <= stored


def test_declarations_check_sparks_rows(con, spark):
    spark.sql("VALUES ('A'), ('b'), ('rare') AS t(code)").createOrReplaceTempView("cut")
    assert "has just the values of spark.visits.code" in refusal(con, "CALL declare_public('spark.cut')")
    spark.sql("VALUES ('ann'), ('Ann') AS t(p)").createOrReplaceTempView("logins")
    assert "differ only in" in refusal(con, "CALL declare_private('spark.logins', privacy_unit := 'p')")
