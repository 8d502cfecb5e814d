"""A database and its ledger, through SQL: no charge is lost, and no result is shown without one."""

import random
import resource
import shutil
import signal
import sqlite3
from contextlib import closing, suppress
from functools import cache

import duckdb
import pytest

import duckprivate
from duckprivate import BudgetExceeded, LedgerError, PrivacyError
from duckprivate.policy.ledger import Ledger
from tests.clinic import TABLES, set_up, spent, winner
from tests.policy.children import exit_code, race, shown_before_a_kill, start


@pytest.fixture
def path(tmp_path):
    with set_up(duckprivate.connect(tmp_path / "clinic.duckdb")) as con:
        con.execute(winner())
    return tmp_path / "clinic.duckdb"


@pytest.fixture
def ledger(path):
    return path.with_suffix(".duckdb.privacy")


@pytest.mark.parametrize("read_only", [False, True])
def test_the_spend_outlives_the_connection(path, read_only):
    with duckprivate.connect(path, read_only=read_only) as con:
        assert con.execute(winner()).fetchall() == [("flu",)]
    assert spent(duckprivate.connect(path)) == 200


def test_plain_use_leaves_no_ledger(tmp_path):
    duckprivate.connect(tmp_path / "plain.duckdb").execute(TABLES).close()
    assert [each.name for each in tmp_path.iterdir()] == ["plain.duckdb"]


def test_a_database_and_its_ledger_move_together(path, ledger, tmp_path):
    shutil.copy(path, tmp_path / "moved.duckdb")
    shutil.copy(ledger, tmp_path / "elsewhere")
    con = duckprivate.connect(tmp_path / "moved.duckdb", ledger=tmp_path / "elsewhere")
    assert con.execute(winner()).fetchall() == [("flu",)]
    assert spent(con) == 200


def test_a_link_to_the_database_finds_the_same_ledger(path, tmp_path):
    (tmp_path / "link.duckdb").symlink_to(path)
    assert spent(duckprivate.connect(tmp_path / "link.duckdb")) == 100


def newer(ledger):
    with closing(sqlite3.connect(ledger)) as connection:
        connection.execute("PRAGMA user_version = 3")


def another(ledger):
    ledger.unlink()
    set_up(duckprivate.connect(ledger=ledger)).close()


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda ledger: ledger.unlink(), "ledger is not at"),
        (another, "ledger is not at"),
        (lambda ledger: ledger.write_bytes(b"not a ledger" * 1000), "damaged|not a ledger"),
        (lambda ledger: ledger.write_bytes(ledger.read_bytes()[:5000]), "damaged"),
        (newer, "newer"),
    ],
)
def test_no_release_without_a_sound_ledger(path, ledger, damage, message, read_only):
    damage(ledger)
    con = duckprivate.connect(path, read_only=read_only)
    for sql in (winner(), "CALL set_privacy_budget(5000)"):
        with pytest.raises(LedgerError, match=message):
            con.execute(sql)
    assert con.execute("CREATE TEMP TABLE copy AS FROM diagnoses").fetchall() == [(40,)]


def test_another_ledger_cannot_be_chosen(path):
    with pytest.raises(LedgerError, match="ledger is not at"):
        duckprivate.connect(path, ledger=":memory:").execute("CALL set_privacy_budget(1)")


def test_a_new_ledger_on_purpose(path, ledger):
    ledger.unlink()
    con = duckprivate.connect(path).execute("CALL start_new_privacy_ledger()")
    with pytest.raises(PrivacyError, match="no declaration"):
        con.execute(winner())
    assert spent(con) == 0


def test_a_rollback_does_not_unbind_the_ledger(tmp_path):
    path = tmp_path / "clinic.duckdb"
    duckprivate.connect(path).execute("BEGIN; CALL set_privacy_budget(1); ROLLBACK").close()
    (tmp_path / "clinic.duckdb.privacy").unlink()
    with pytest.raises(LedgerError, match="start_new_privacy_ledger"):
        duckprivate.connect(path).execute("CALL set_privacy_budget(1)")


def test_a_full_disk_means_no_release(path, ledger):
    def child():
        con = duckprivate.connect(path, read_only=True)
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        with pytest.raises(LedgerError):
            con.execute(winner())

    assert exit_code(start(child)) == 0
    assert spent(duckprivate.connect(path)) == 100


@pytest.mark.parametrize("source", ["'{folder}/rows.parquet'", "other.diagnoses"])
def test_a_source_that_outlives_the_database_needs_a_ledger(tmp_path, source):
    source = source.format(folder=tmp_path)
    duckdb.connect(tmp_path / "other.duckdb").execute(f"{TABLES} COPY diagnoses TO '{tmp_path}/rows.parquet'").close()

    def release(**options):
        with set_up(duckprivate.connect(**options)) as con:
            con.execute(f"ATTACH '{tmp_path}/other.duckdb' (READ_ONLY)")
            con.execute("CALL declare_private(?, privacy_unit := 'patient_id')", [source])
            return con.execute(winner(rows=source)).fetchall(), spent(con)

    with pytest.raises(PrivacyError, match="outlives this in-memory database"):
        release()
    assert release(ledger=":memory:") == release(ledger=tmp_path / "kept") == ([("flu",)], 100)
    assert release(ledger=tmp_path / "kept") == ([("flu",)], 200)


def test_a_retry_replays_its_answer(path):
    job = winner(options=", release_id := 'job'")
    with duckprivate.connect(path) as con:
        con.execute(f"{job}; UPDATE diagnoses SET code = 'gout'; CALL set_privacy_budget(200)")
    con = duckprivate.connect(path)
    assert con.execute(f"-- Again.\n{job}").fetchall() == [("flu",)]
    with pytest.raises(PrivacyError, match="another query"):
        con.execute(winner(1, options=", release_id := 'job'"))
    assert spent(con) == 200


def test_eight_processes_never_overspend(path):
    def spend(_):
        con, answers = duckprivate.connect(path, read_only=True), 0
        with suppress(BudgetExceeded):
            while True:
                answers += len(con.execute(winner(20)).fetchall())
        return answers

    assert sum(map(int, race(spend))) == 45


def test_two_hundred_kills_show_nothing_uncharged(path, ledger):
    duckprivate.connect(path).execute("CALL set_privacy_budget('inf')").close()
    moments, total, unseen = random.Random(0), 100, 0
    connection = cache(
        lambda: duckprivate.connect(path, read_only=True, config={"threads": 1}).execute("EXPLAIN " + winner())
    )
    # What a process works out only once is then ready in each child.
    set_up(duckprivate.connect()).execute(winner()).close()
    for _ in range(200):
        shown = shown_before_a_kill(
            lambda: connection().execute(winner(1)).fetchall(), moments.uniform(0, 0.06), first=connection
        )
        before, total = total, Ledger(ledger).balance().spent_eps
        assert total - before in (shown, shown + 1)
        unseen += total - before - shown
    assert unseen > 0, "no kill fell between a charge and its answer"
