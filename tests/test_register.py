"""`register()` and `private_query`, on a plain connection and on ours."""

import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import duckdb
import pandas as pd
import pytest

import duckprivate
from duckprivate.dispatch import COMMANDS
from duckprivate.reports import REPORTS
from duckprivate.sql.signatures import FUNCTIONS
from tests.entropy import seeded

# Item i has as many people as its score.
SET_UP = """
CREATE TABLE items AS FROM (VALUES ('a', 0), ('b', 1), ('c', 2), ('d', 100)) AS t(item, score);
CREATE TABLE votes AS SELECT row_number() OVER () AS person, item, 7 AS stars FROM items, range(score);
CALL declare_public('items');
CALL declare_private('votes', privacy_unit := 'person');
CALL set_privacy_budget(100000);
"""
BY_ITEM = "FROM items JOIN votes USING (item) GROUP BY items.item"
BEST = f"SELECT PRIVATE_ARGMAX(count(*), 100, 1) AS winner {BY_ITEM}"
WORST = f"SELECT PRIVATE_ARGMIN(count(*), 100, 1) AS winner {BY_ITEM}"
# Two draws of this are equal about once in four million.
NOISY = "SELECT PRIVATE_SUM(stars, 1, 1000000) AS total FROM votes"

GRID = "lower := 0, upper := 10, step := 1"
CALLS = {
    "private_argmax": (BEST, [("d",)]),
    "private_arg_max": (BEST.replace("ARGMAX", "ARG_MAX"), [("d",)]),
    "private_argmin": (WORST, [("a",)]),
    "private_arg_min": (WORST.replace("ARGMIN", "ARG_MIN"), [("a",)]),
    "private_top_k": (f"SELECT PRIVATE_TOP_K(count(*), 2, 200, 1) {BY_ITEM}", [(["d", "c"],)]),
    "private_winner_score": (
        f"SELECT PRIVATE_ARGMAX(count(*), 100, 1), PRIVATE_WINNER_SCORE(100) {BY_ITEM}",
        [("d", 100)],
    ),
    "private_count": ("SELECT PRIVATE_COUNT(100) FROM votes", [(103,)]),
    "private_sum": ("SELECT round(PRIVATE_SUM(stars, 1000, 7)) FROM votes", [(721,)]),
    "private_mode": ("SELECT PRIVATE_MODE(item, 100, domain := ['a', 'c', 'd']) FROM votes", [("d",)]),
    "private_median": (f"SELECT PRIVATE_MEDIAN(stars, 100, {GRID}) FROM votes", [(7,)]),
    "private_quantile": (f"SELECT PRIVATE_QUANTILE(stars, [0.25, 0.75], 100, {GRID}) FROM votes", [([7, 7],)]),
    "private_avg": (f"SELECT PRIVATE_AVG(stars, 100, {GRID}) FROM votes", [(7,)]),
    "private_synthesize": (f"SELECT PRIVATE_SYNTHESIZE(stars, 10, k := 3, {GRID}) FROM votes", [([7, 7, 7],)]),
}


def wrapped(query):
    return f"private_query($q$ {query} $q$)"


def rows(con, sql, parameters=None):
    return con.execute(sql, parameters).fetchall()


def released(con, query):
    return rows(con, f"FROM {wrapped(query)}")


def spent(con):
    return rows(con, "SELECT spent FROM privacy_budget()")[0][0]


def registered(*arguments, ledger=None, **options):
    con = duckdb.connect(*arguments, **options)
    duckprivate.register(con, ledger)
    return con


@pytest.fixture(autouse=True)
def entropy():
    with seeded(0):
        yield


@pytest.fixture
def ours():
    with duckprivate.connect() as con:
        con.execute(SET_UP).fetchall()
        yield con


@pytest.fixture
def plain():
    with registered() as con:
        duckprivate.connect(con).execute(SET_UP).fetchall()
        yield con


@pytest.fixture(params=["plain", "ours"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def path(tmp_path):
    with registered(tmp_path / "votes.duckdb") as con:
        rows(con, SET_UP)
    return tmp_path / "votes.duckdb"


def test_clear_winners(either):
    assert released(either, BEST) == [("d",)]
    assert released(either, WORST) == [("a",)]
    assert spent(either) == 200


def test_clear_winners_unwrapped_and_on_arrays(ours):
    assert rows(ours, BEST) + rows(ours, WORST) == [("d",), ("a",)]
    assert [duckprivate.argmax([sign * each for each in (0, 1, 2, 100)], 100, 1) for sign in (1, -1)] == [3, 0]


@pytest.mark.parametrize("function", sorted(FUNCTIONS))
def test_every_function_works_wrapped_and_says_so_bare(plain, function):
    query, expected = CALLS[function]
    assert released(plain, query) == expected
    with pytest.raises(duckdb.Error, match=r"(?s)must be wrapped.*FROM private_query\(\$\$"):
        rows(plain, query)
    assert "accuracy" in dict(released(plain, f"EXPLAIN {query}"))


@pytest.mark.parametrize(
    "query",
    [
        "SELECT PRIVATE_ARGMAX() FROM votes",
        "SELECT PRIVATE_ARGMAX(item, count(*), 1, 1) FROM votes WHERE false GROUP BY item",
        "SELECT PRIVATE_ARGMAX(sum(stars), eps := 1, sensitivity := 7, monotonic := true) FROM votes GROUP BY item",
        "SELECT PRIVATE_ARGMAX(avg(stars), 1, lower := 0, upper := 9, min_people := 5) FROM votes GROUP BY item",
        "CREATE TABLE t AS SELECT private_argmax(count(DISTINCT person), 1, 1) FROM votes GROUP BY item",
    ],
)
def test_a_bare_call_says_to_wrap_whatever_its_arguments(plain, query):
    with pytest.raises(duckdb.Error, match="PRIVATE_ARGMAX must be wrapped"):
        rows(plain, query)


def test_every_command_and_report_is_there(plain):
    macros = {name for (name,) in rows(plain, "SELECT function_name FROM duckdb_functions() WHERE NOT internal")}
    assert macros >= {*COMMANDS, *REPORTS}


def test_declarations_mean_what_they_mean_on_our_connection():
    script = f"""{SET_UP}
        CREATE TABLE "it's" AS SELECT person AS voter, DATE '2026-01-01' AS day, 1.5 AS x, item FROM votes;
        CREATE TABLE survey AS SELECT 1 AS answer;
        CALL declare_private('"it''s"', via := 'voter = votes.person');
        CALL declare_private('survey', one_row_per_person := true);
        CALL declare_domain('votes.item', 'items.item');
        CALL declare_domain('"it''s".item', ['d', 'x, ''y"', 'NULL', ' ']);
        CALL declare_domain('"it''s".x', lower := 0, upper := 2, step := 0.25);
        CALL declare_domain('"it''s".day', lower := DATE '2025-12-30', upper := DATE '2026-01-03',
                            step := INTERVAL 1 DAY);
        CALL undeclare('survey');
        CALL set_privacy_budget('inf');
        CALL set_privacy_budget(1000.1, delta := 1e-6);
    """
    questions = [
        'SELECT source, kind, "column" FROM privacy_policy() ORDER BY ALL',
        "SELECT total, delta FROM privacy_budget()",
        *(f"""FROM {wrapped(f'''SELECT {key}, PRIVATE_COUNT(100, groups_per_person := 1) FROM "it's" GROUP BY 1''')}"""
          for key in ("item", "x", "day")),
    ]  # fmt: skip
    answers = []
    for con in (registered(), duckprivate.connect()):
        rows(con, script)
        answers.append([rows(con, question) for question in questions])
    assert answers[0] == answers[1]
    assert [len(answer) for answer in answers[0]] == [7, 1, 4, 9, 5]


def test_a_preview_is_free(plain):
    found = rows(plain, "SELECT privacy, eps, clipped FROM privacy_preview(?, eps := [0.5, 1])", [BEST])
    assert found == [("NOT PRIVATE", 0.5, "d"), ("NOT PRIVATE", 1, "d")]
    assert spent(plain) == 0


@pytest.mark.parametrize(
    "shape",
    [
        "WITH r AS NOT MATERIALIZED (FROM {0}) FROM r UNION ALL FROM r",
        "SELECT (SELECT total + i - i FROM {0}) FROM range(5000) AS t(i)",
        "SELECT nullif((FROM {0}), 0.5) FROM range(2)",
        "WITH RECURSIVE r(i, x) AS (SELECT 0, (FROM {0}) UNION ALL SELECT i + 1, total FROM r, {0} WHERE i < 3) "
        "SELECT x FROM r",
        "SELECT total FROM range(300000), {0}",
    ],
)
def test_one_statement_gets_one_draw(plain, shape):
    [(count, spread)] = rows(plain, f"SELECT count(*), max(x) - min(x) FROM ({shape.format(wrapped(NOISY))}) AS t(x)")
    assert count > 1
    assert spread < 1e-6
    assert spent(plain) == 1


def test_two_queries_in_one_statement_are_two_releases(plain):
    assert rows(plain, f"FROM {wrapped(BEST)}, {wrapped(WORST)}") == [("d", "a")]
    assert spent(plain) == 200


def test_each_execution_is_a_release_of_its_own(plain):
    relation = plain.sql(f"FROM {wrapped(NOISY)}")
    rows(plain, f"PREPARE again AS FROM {wrapped(NOISY)}")
    assert spent(plain) == 0
    plain.begin()
    answers = [relation.fetchall() for _ in range(2)]
    answers += [rows(plain, "EXECUTE again") for _ in range(2)]
    answers += [rows(plain, "FROM private_query(?)", [NOISY]) for _ in range(2)]
    plain.rollback()
    assert len({answer[0] for answer in answers}) == spent(plain) == 6


def test_executemany_draws_for_each_row(plain):
    rows(plain, "CREATE TABLE totals (run INT, total DOUBLE)")
    plain.executemany(f"INSERT INTO totals SELECT ?, total FROM {wrapped(NOISY)}", [[1], [2], [3]])
    assert rows(plain, "SELECT count(DISTINCT total) FROM totals") == [(3,)]
    assert spent(plain) == 3


def test_a_relation_cannot_become_a_view_that_draws_on_each_read(plain):
    with pytest.raises(duckdb.Error, match="cannot stand in a view"):
        plain.sql(f"FROM {wrapped(NOISY)}").create_view("totals")


def test_a_relation_of_our_connection_holds_one_draw(ours):
    relation = ours.sql(f"FROM {wrapped(NOISY)}")
    assert relation.fetchall() == relation.fetchall()
    assert spent(ours) == 1


def test_a_release_id_replays_after_its_table_is_gone(plain):
    query = NOISY.replace("1000000", "1000000, release_id := 'job'")
    first = released(plain, query)
    rows(plain, "DROP TABLE votes")
    assert released(plain, query) == first
    assert spent(plain) == 1


def test_looking_at_the_outer_query_is_free_and_shows_no_private_count(either):
    def plan():
        return rows(either, f"EXPLAIN FROM {wrapped(BEST)}")

    before = plan(), either.sql(f"/* a plan */ EXPLAIN FROM {wrapped(BEST)}").fetchall()
    rows(either, "INSERT INTO votes SELECT 1000 + i, 'a', 1 FROM range(777) AS t(i)")
    assert (plan(), plan()) == before
    assert rows(either, f"DESCRIBE FROM {wrapped(BEST)}")[0][:2] == ("winner", "VARCHAR")
    assert spent(either) == 0


def test_an_explained_declaration_changes_nothing(plain):
    rows(plain, "EXPLAIN CALL set_privacy_budget(1)")
    assert rows(plain, "SELECT total FROM privacy_budget()") == [(100000,)]


@pytest.mark.parametrize(
    ("change", "people"),
    [
        ("DELETE FROM votes WHERE person > 3", 3),
        ("DELETE FROM votes WHERE person = 999", 103),
        ("TRUNCATE votes", 0),
        ("INSERT INTO votes VALUES (200, 'it''s \\ \"é', 9)", 104),
        ("UPDATE votes SET stars = NULL WHERE person <= 3", 100),
        ("DELETE FROM votes WHERE person = 1; INSERT INTO votes VALUES (1, 'b', 0)", 102),
    ],
)
def test_a_release_reads_the_open_transactions_rows_and_stored_macros(either, change, people):
    rows(either, "CREATE MACRO is_liked(x) AS x > 5; CREATE VIEW ballots AS FROM votes")
    rows(either, f"BEGIN; {change}")
    query = "SELECT PRIVATE_COUNT(100) FROM {0} WHERE is_liked({0}.stars)"
    assert released(either, query.format("votes")) == [(people,)]
    assert either.sql(f"/**/ FROM /**/ {wrapped(query.format('votes'))} /**/ explain").fetchall() == [(people,)]
    rows(either, f"CREATE TABLE stored AS FROM {wrapped(query.format('ballots'))}")
    assert rows(either, "FROM stored") == [(people,)]
    either.rollback()
    assert released(either, query.format("votes")) == [(103,)]


@pytest.mark.parametrize("change", ["DELETE FROM votes WHERE person < 9", "UPDATE votes SET stars = 0"])
def test_a_release_keeps_to_the_snapshot_of_the_open_transaction(path, change):
    with registered(path) as con:
        rows(con, "BEGIN; FROM votes")
        rows(con.cursor(), change)
        assert released(con, "SELECT PRIVATE_COUNT(100) FROM votes WHERE stars = 7") == [(103,)]


def test_unchanged_blocks_of_a_long_table_join_the_changed_ones(plain):
    rows(plain, "INSERT INTO votes SELECT 1000 + i, 'a', 1 FROM range(30000) t(i)")
    rows(plain, "BEGIN; DELETE FROM votes WHERE person BETWEEN 5000 AND 21999; INSERT INTO votes VALUES (-1, 'a', 1)")
    assert released(plain, "SELECT PRIVATE_COUNT(100) FROM votes WHERE stars = 1") == [(13001,)]


def test_uncommitted_rows_keep_their_values_and_their_collation(plain):
    items = ", ".join(f"{value} AS c{index}" for index, value in enumerate(VALUES[:-1]))
    same = " AND ".join(f"c{index} IS NOT DISTINCT FROM {value}" for index, value in enumerate(VALUES[:-2]))
    rows(plain, f"CREATE TABLE odd AS SELECT 'a' COLLATE nocase AS rowid, {items}")
    rows(plain, "CALL declare_private('odd', privacy_unit := 'c4')")
    rows(plain, f"BEGIN; DELETE FROM odd; INSERT INTO odd SELECT 'B', {items}")
    assert released(plain, f"SELECT PRIVATE_COUNT(100) FROM odd WHERE odd.rowid = 'b' AND {same}") == [(1,)]


def test_an_uncommitted_change_to_a_public_table_is_refused(plain):
    rows(plain, "BEGIN; INSERT INTO items VALUES ('e', 0)")
    with pytest.raises(duckdb.Error, match="has changed"):
        released(plain, BEST)


def test_explain_and_describe_inside_are_free(plain, ours):
    assert released(plain, f"EXPLAIN {BEST}")[:4] == rows(ours, f"EXPLAIN {BEST}")[:4]
    assert released(plain, f"DESCRIBE {BEST}") == rows(ours, f"DESCRIBE {BEST}")
    assert spent(plain) == 0


VALUES = [
    "12345678901234567890.123::DECIMAL(38, 3)",
    "170141183460469231731687303715884105727::HUGEINT",
    "0.1::DOUBLE + 0.2::DOUBLE",
    "'-inf'::FLOAT",
    "DATE '2026-02-28'",
    "TIMESTAMPTZ '2026-02-28 01:02:03.456789+05'",
    "INTERVAL '1 month 2 seconds'",
    r"'\x00\xFF'::BLOB",
    "'a''b\"c\\ é\n'",
    "''",
    "'NULL'",
    "NULL::DATE",
    "NULL",
    "[]::INT[]",
    "['a, b', NULL, 'NULL', ' [', '''', '\\', '']",
    "{'a b': [1.50, NULL], 'it''s': {'d': DATE '2026-01-01', 't': '}: '}}",
    "MAP {'=': 1}",
    "(1, 'a')",
]


def test_types_and_names_survive(plain):
    items = ", ".join(f'{value} AS "{index} ""; é{{0}}"' for index, value in enumerate(VALUES))
    ours, expected = (
        plain.sql(f"SELECT * EXCLUDE n FROM {source}")
        for source in (wrapped(f"SELECT {items}, PRIVATE_COUNT(1) AS n FROM votes"), f"(SELECT {items}, 0 AS n)")
    )
    assert (ours.columns, ours.types) == (expected.columns, expected.types)
    assert ours.fetchall() == expected.fetchall()


def test_rows_keep_their_order_and_may_be_none(plain):
    query = (
        "SELECT i, PRIVATE_COUNT(1, groups_per_person := 1) FROM range(5000) t(i) JOIN votes ON i = person GROUP BY i"
    )
    assert [row[0] for row in released(plain, f"{query} ORDER BY i DESC")] == list(reversed(range(5000)))
    assert released(plain, f"{query} HAVING i < 0") == []


def test_a_release_can_be_stored_and_then_declared_public(either):
    rows(either, f"CREATE TABLE stored AS FROM {wrapped(BEST)}")
    rows(either, "CALL declare_public('stored')")
    assert released(either, "SELECT PRIVATE_COUNT(100) FROM votes JOIN stored ON item = winner") == [(100,)]
    assert spent(either) == 200


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("CREATE TEMP TABLE Votes AS FROM votes LIMIT 1", "votes is temporary"),
        ("CREATE TEMP VIEW items AS SELECT 'a' AS item", "items is temporary"),
        ("BEGIN; CREATE OR REPLACE TABLE votes AS FROM votes LIMIT 1", "transaction that is still open"),
        ("BEGIN; DROP TABLE votes", "transaction that is still open"),
        ("BEGIN; ALTER TABLE votes ADD COLUMN extra INT", "transaction that is still open"),
        ("CREATE TEMP MACRO abs(x) AS 7", "the macro abs is temporary"),
        ("CREATE MACRO abs(x) AS x; BEGIN; CREATE OR REPLACE MACRO abs(x) AS 7", "the macro abs is temporary, or was"),
    ],
)
def test_a_name_that_means_something_else_to_the_caller_is_refused(plain, change, reason):
    rows(plain, "CREATE VIEW ballots AS FROM votes")
    rows(plain, change)
    with pytest.raises(duckdb.Error, match=reason):
        released(plain, BEST.replace("votes", "ballots").replace("count(*)", "abs(count(*))"))
    assert spent(duckprivate.connect(plain.cursor())) == 0


def test_a_data_frame_is_refused_whether_or_not_it_shadows(plain):
    for name, reason in (("frame", "no DataFrame"), ("votes", "votes is temporary")):
        plain.register(name, pd.DataFrame({"person": [1], "item": ["a"]}))
        with pytest.raises(duckdb.Error, match=reason):
            released(plain, BEST.replace("votes", name))
    assert released(plain, BEST.replace("votes", "memory.main.votes")) == [("d",)]


def test_a_declaration_does_not_fall_on_the_table_behind_a_temporary_one(plain):
    rows(plain, "CREATE TABLE secrets AS SELECT 1 AS x; CREATE TEMP TABLE secrets AS SELECT 2 AS x")
    with pytest.raises(duckdb.Error, match="secrets is temporary"):
        rows(plain, "CALL declare_public('secrets')")
    assert rows(plain, "FROM privacy_policy() WHERE source = 'secrets'") == []


@pytest.mark.parametrize("move", ["USE other", "SET search_path = 'other,main'", "SET schema = 'other'"])
def test_names_follow_the_callers_search_path(either, move):
    rows(either, f"CREATE SCHEMA other; CREATE TABLE other.votes AS FROM range(5) t(person); {move}")
    with pytest.raises(duckdb.Error, match="declare_private"):
        released(either, "SELECT PRIVATE_COUNT(100) FROM votes")
    rows(either, "CALL declare_private('votes', privacy_unit := 'person')")
    assert released(either, "SELECT PRIVATE_COUNT(100) FROM votes") == [(5,)]


def test_the_callers_settings_hold(plain):
    rows(plain, "SET SESSION TimeZone = 'Asia/Tokyo'; SET SESSION integer_division = true")
    query = "SELECT hour(TIMESTAMPTZ '2026-01-01 00:00:00+00'), 7 / 2, PRIVATE_COUNT(100) FROM votes"
    assert released(plain, query) == [(9, 3, 103)]


REFUSALS = [
    (f"FROM {wrapped('SELECT * FROM votes')}", "takes one query with a PRIVATE_"),
    (f"FROM {wrapped(f'{BEST}; FROM votes')}", "takes one query"),
    (f"FROM {wrapped('CALL set_privacy_budget(1)')}", "takes one query"),
    ("FROM private_query(NULL)", "takes one query"),
    ("FROM private_query()", "takes one query"),
    (f"FROM {wrapped('SELECT PRIVATE_COUNT(1) FROM')}", "syntax error"),
    (f"FROM {wrapped(f'CREATE TABLE t AS {BEST}')}", "cannot write"),
    (f"FROM {wrapped(f'EXPLAIN ANALYZE {BEST}')}", "exact row counts"),
    (f"FROM {wrapped('SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM votes GROUP BY item')}", "depend on private data"),
    (f"/* kept */ CREATE OR REPLACE TEMP VIEW v AS FROM {wrapped(BEST)}", "cannot stand in a view"),
    ("CALL declare_private('items')", "exactly one way"),
    ("CALL declare_public()", "was given no source"),
    ("CALL set_privacy_budget(1, delta := NULL)", "finite number"),
    ("FROM privacy_budget(1)", "takes no arguments"),
]


def test_refusals_are_readable_and_free(either):
    kind = duckdb.Error if isinstance(either, duckdb.DuckDBPyConnection) else duckprivate.PrivacyError
    for statement, reason in REFUSALS:
        with pytest.raises(kind, match=reason) as refusal:
            rows(either, statement)
        assert not any(noise in str(refusal.value) for noise in ("Traceback", "duckprivate_", "InternalError"))
    assert rows(either, "SELECT total, spent FROM privacy_budget()") == [(100000, 0)]


@pytest.mark.parametrize("method", ["execute", "sql"])
@pytest.mark.parametrize("start", ["", "CREATE TABLE t AS "])
def test_a_spent_budget_keeps_its_class_on_our_connection(ours, method, start):
    with pytest.raises(duckprivate.BudgetExceeded, match="^the privacy budget does not cover"):
        getattr(ours, method)(f"{start}FROM {wrapped('SELECT PRIVATE_COUNT(1e6) FROM votes')}")


def test_our_connection_installs_again_after_a_rollback(ours):
    for _ in range(2):
        ours.begin()
        assert released(ours, BEST) == [("d",)]
        ours.rollback()
    assert spent(ours) == 200


def test_cursors_share_the_budget_and_outlive_each_other(ours):
    def release(_):
        with closing(ours.cursor()) as cursor:
            return released(cursor, BEST)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(release, range(4))) == [[("d",)]] * 4
    gc.collect()
    assert release(None) == [("d",)]
    assert spent(ours) == 500


def test_registrations_on_one_database_share_the_budget(plain):
    with plain.cursor() as other:
        other.begin()
        duckprivate.register(other)
        duckprivate.register(plain)
        released(other, BEST)
    released(plain, BEST)
    assert spent(plain) == 200


def test_a_read_only_database_is_charged(path):
    with registered(path, read_only=True) as con:
        assert released(con, BEST) == [("d",)]
    with duckprivate.connect(path, read_only=True) as con:
        assert spent(con) == 100


def test_the_ledger_can_be_elsewhere(path, tmp_path):
    moved = path.with_suffix(".duckdb.privacy").rename(tmp_path / "moved")
    with registered(path) as con, pytest.raises(duckdb.Error, match="LedgerError: this database's ledger is not at"):
        released(con, BEST)
    with registered(path, ledger=moved) as con:
        assert released(con, BEST) == [("d",)]
    with registered(path) as con:
        rows(con, "CALL start_new_privacy_ledger()")
        assert rows(con, "FROM privacy_policy()") == []


def test_a_forgotten_connection_lets_go_of_its_file(path):
    con = registered(path)
    released(con, BEST)
    del con
    subprocess.run([sys.executable, "-c", "import duckdb, sys; duckdb.connect(sys.argv[1])", path], check=True)


def test_register_wants_a_plain_connection(ours):
    with pytest.raises(duckprivate.PrivacyError, match="duckdb.connect"):
        duckprivate.register(ours)
