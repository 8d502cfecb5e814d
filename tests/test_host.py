"""duckprivate leaves the program around it as it found it."""

import decimal
import gc
import signal
import sys
import threading
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import duckdb
import flint
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pytest

import duckprivate
from duckprivate import PrivacyError
from duckprivate.mechanisms.uniform import precision
from duckprivate.sql import limits
from tests.clinic import TABLES, set_up, spent, winner

COUNT = "SELECT PRIVATE_COUNT(100) FROM diagnoses"
EVERY_KIND = f"""{winner()}; EXPLAIN {winner()}; FROM private_query($$ {COUNT} $$);
    FROM privacy_preview($$ {winner()} $$);
    SELECT PRIVATE_MEDIAN(patient_id, 100, lower := 0, upper := 50), PRIVATE_SUM(patient_id / 3, 1, 20),
           PRIVATE_AVG(patient_id, 100, lower := 0, upper := 50), PRIVATE_MODE(code, 100, domain := ['flu', 'gout']),
           PRIVATE_SYNTHESIZE(patient_id, 1, k := 3, lower := 0, upper := 50, step := 1) FROM diagnoses"""


@pytest.fixture
def con():
    with set_up(duckprivate.connect(), budget=10_000) as connection:
        yield connection


@pytest.mark.parametrize(
    "script",
    [
        EVERY_KIND,
        "CREATE TABLE copy AS FROM diagnoses; SELECT PRIVATE_COUNT(1) FROM copy",
        "SELECT PRIVATE_COUNT(1) FROM nowhere",
        "SELECT PRIVATE_MODE(code, 1) FROM diagnoses",
        "SELECT PRIVATE_COUNT(1e9) FROM diagnoses",
        "COPY diagnoses TO 'd.csv'; CALL declare_private('d.csv', privacy_unit := 'patient_id');"
        "SELECT PRIVATE_COUNT(1) FROM 'd.csv'",
    ],
    ids=["releases", "write", "mistake", "refusal", "overspend", "file"],
)
def test_a_dropped_connection_closes_at_once(script, tmp_path, monkeypatch):
    """Left to the garbage collector, it would keep its file locked, and hang a forked child that collects it."""
    monkeypatch.chdir(tmp_path)

    def use_and_drop():
        plain = duckdb.connect("clinic.duckdb")
        with suppress(PrivacyError):
            set_up(duckprivate.connect(plain), budget=10_000).execute(script).fetchall()
        return weakref.ref(plain)

    gc.disable()
    try:
        assert use_and_drop()() is None
    finally:
        gc.enable()


ACTIONS = {
    "commit": lambda con: con.commit(),
    "a write": lambda con: con.sql("CREATE TABLE copy AS FROM conditions"),
    "a script": lambda con: con.sql("CREATE TABLE copy AS FROM conditions; INSERT INTO copy FROM conditions"),
    "a query with a word of ours": lambda con: con.sql("SELECT 'create', 'private_count(' FROM conditions"),
    "COMMIT": lambda con: con.sql("COMMIT"),
    "a syntax error": lambda con: con.execute("CREATE TABEL copy AS FROM conditions"),
    "register": lambda con: con.register("frame", pa.table({"a": [1]}).to_reader()),
}


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("before", ["", "BEGIN; CREATE TABLE a AS FROM conditions; ROLLBACK;", "BEGIN;"])
def test_unread_rows_last_as_long_as_they_do_in_duckdb(action, before):
    def outcome(con, pending):
        con.execute(before + pending)
        try:
            ACTIONS[action](con)
        except duckdb.Error as error:
            return type(error), con.fetchall()
        return None, con.fetchall()

    for pending in ("FROM conditions", "INSERT INTO conditions VALUES ('cold') RETURNING code"):
        ours, plain = duckprivate.connect().execute(TABLES), duckdb.connect().execute(TABLES)
        assert outcome(ours, pending) == outcome(plain, pending)


@pytest.mark.parametrize("begin", [lambda con: con.begin(), lambda con: con.execute("START TRANSACTION")])
def test_a_commit_over_unread_rows_still_records_what_a_table_was_made_from(con, begin):
    con.execute("CREATE TABLE codes AS SELECT DISTINCT code FROM diagnoses")
    begin(con).execute("CREATE OR REPLACE TABLE codes AS FROM conditions; FROM range(9)").commit()
    assert con.execute("CALL declare_public('codes')").execute(winner(candidates="codes")).fetchall() == [("flu",)]


def test_a_paid_answer_outlasts_other_work(con):
    con.execute(winner())
    assert con.commit().sql(COUNT).fetchall() == [(40,)]
    con.sql("CALL set_privacy_budget(500)")
    assert con.sql("SELECT spent FROM privacy_budget()").fetchall() == [(200,)]
    assert not con.in_transaction()
    assert con.fetchall() == [("flu",)]


@pytest.mark.parametrize("way_in", [duckprivate.connect, duckprivate.register])
def test_a_way_in_keeps_unread_rows(way_in):
    plain = duckdb.connect().execute("CALL range(2)")
    way_in(plain)
    assert plain.fetchall() == [(0,), (1,)]


def test_every_method_that_chains_gives_our_connection(con):
    frame = pd.DataFrame({"code": ["cold"]})
    chain = con.begin().append("conditions", frame).rollback().begin().commit().checkpoint()
    chain = chain.register("frame", frame).unregister("frame").executemany("SELECT ?", [[1]])
    chain.abort()
    chain = chain.create_function("twice", lambda x: 2 * x, ["BIGINT"], "BIGINT").remove_function("twice")
    assert chain is con
    assert chain.duplicate().execute(winner()).fetchall() == [("flu",)]


def operators(size):
    return f"{COUNT} WHERE " + " OR ".join(f"patient_id = {each}" for each in range(size))


def steps(size):
    chain = "".join(f", t{step + 1} AS (FROM t{step} WHERE patient_id >= 0)" for step in range(size))
    return f"WITH t0 AS (FROM diagnoses){chain} SELECT PRIVATE_COUNT(100) FROM t{size}"


DEEP = [
    operators(limits.TREE_DEPTH - 10),
    f"{COUNT} WHERE {'abs(' * 63}patient_id{')' * 63} >= 0",
    f"{COUNT} WHERE {'CASE WHEN true THEN ' * 60}true{' END' * 60}",
    steps(60),
    f"FROM private_query($$ {operators(300)} $$)",
]


def test_an_ordinary_statement_never_touches_the_recursion_limit(con, monkeypatch):
    monkeypatch.setattr(sys, "setrecursionlimit", lambda _: pytest.fail("the limit was set"))
    con.execute(EVERY_KIND)


def test_deep_statements_run_in_threads_and_put_the_recursion_limit_back(con):
    def answer(sql):
        with con.cursor() as cursor:
            return cursor.execute(sql).fetchall()

    usual = sys.getrecursionlimit()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(answer, DEEP)) == [[(40,)]] * len(DEEP)
    assert sys.getrecursionlimit() == usual


@pytest.mark.parametrize("sql", [operators(limits.TREE_DEPTH + 1), f"{COUNT} WHERE {'NOT ' * 900}true"], ids="ab")
def test_a_deeper_statement_is_refused_and_puts_it_back(con, sql):
    usual = sys.getrecursionlimit()
    with pytest.raises(PrivacyError, match="nested too deeply|depth"):
        con.execute(sql)
    assert (sys.getrecursionlimit(), spent(con)) == (usual, 0)


def test_a_release_runs_from_deep_in_the_hosts_own_recursion(con):
    def descend(frames):
        return descend(frames - 1) if frames else con.execute(operators(40)).fetchall()

    assert descend(sys.getrecursionlimit() - 150) == [(40,)]


def test_threads_leave_flints_precision_as_it_was():
    usual, inside, entered = flint.ctx.prec, threading.Event(), threading.Event()

    def second():
        inside.wait()
        with precision(500):
            entered.set()
            first_done.wait(1)

    first_done, thread = threading.Event(), threading.Thread(target=second)
    thread.start()
    with precision(100):
        inside.set()
        entered.wait(0.1)
        assert flint.ctx.prec == 164
    first_done.set()
    thread.join()
    assert flint.ctx.prec == usual


def test_releases_neither_change_nor_depend_on_the_state_of_the_process(con):
    def state():
        settings = con.execute("SELECT name, value FROM duckdb_settings() ORDER BY ALL").fetchall()
        objects = con.execute("SHOW ALL TABLES").fetchall()
        numbers = np.geterr(), np.random.get_state()[1].tobytes(), decimal.getcontext().prec, flint.ctx.prec
        return settings, objects, numbers, list(warnings.filters), signal.getsignal(signal.SIGINT)

    con.execute(EVERY_KIND)  # whatever the libraries do as they are imported
    with np.errstate(all="raise"), decimal.localcontext(prec=2, traps=[decimal.Inexact]), warnings.catch_warnings():
        warnings.simplefilter("error")
        before = state()
        con.execute(EVERY_KIND)
        with suppress(PrivacyError):
            con.execute(winner(1e9))
        assert state() == before


ROWS = pa.table({"patient_id": [1, 2, 3]})


class Exporter:
    """A stream that DuckDB would read a second time, and find empty."""

    def __init__(self):
        self.schema, self._reader = ROWS.schema, ROWS.to_reader()

    def __arrow_c_stream__(self, requested_schema=None):
        return self._reader.__arrow_c_stream__()


STREAMS = {
    "reader": ROWS.to_reader,
    "capsule": ROWS.__arrow_c_stream__,
    "scanner": lambda: pyarrow.dataset.Scanner.from_batches(iter(ROWS.to_batches()), schema=ROWS.schema),
    "exporter": Exporter,
}


@pytest.mark.parametrize("kind", STREAMS)
@pytest.mark.parametrize("way", ["variable", "register"])
def test_a_stream_is_refused_unread_and_the_fix_runs(con, kind, way):
    visits = ROWS
    con.execute("CALL declare_private('visits', privacy_unit := 'patient_id')")
    visits = STREAMS[kind]()
    if way == "register":
        con.register("visits", visits)
    for sql in (
        "CALL declare_private('visits', privacy_unit := 'patient_id')",
        "SELECT PRIVATE_COUNT(100) FROM visits",
    ):
        with pytest.raises(PrivacyError, match="visits is a stream") as refusal:
            con.execute(sql)
    assert spent(con) == 0
    con.execute(str(refusal.value).splitlines()[-1])
    con.execute("CALL declare_private('stored', privacy_unit := 'patient_id')")
    assert con.execute("SELECT PRIVATE_COUNT(100) FROM stored").fetchall() == [(3,)]


def test_a_dataset_is_no_stream_and_can_take_the_place_of_one(con):
    con.register("visits", ROWS.to_reader()).register("visits", pyarrow.dataset.dataset(ROWS))
    con.execute("CALL declare_private('visits', privacy_unit := 'patient_id')")
    for _ in range(2):
        assert con.execute("SELECT PRIVATE_COUNT(100) FROM visits").fetchall() == [(3,)]
