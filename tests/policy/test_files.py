import errno
import os
import random
import resource
import shutil
import sqlite3
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path, PureWindowsPath

import pytest

from duckprivate.errors import LedgerError
from duckprivate.policy import storage
from duckprivate.policy.accounting import Balance
from duckprivate.policy.declarations import Policy, Private, Public
from duckprivate.policy.ledger import Ledger
from tests.policy.children import exit_code, start
from tests.policy.spending import funded, run_sqlite, spend, spent, tamper

NOBODY = 65534


@pytest.fixture
def ledger(path):
    """Records: 1 created, 2 budget, 3 public, 4 private, then charges of 0.25 and 0.5."""
    ledger = funded(path)
    ledger.declare(Public("t", "t", "abc"))
    ledger.declare(Private("t", "t", unit="person"))
    spend(ledger, "0.25")
    spend(ledger, "0.5")
    return ledger


def test_a_missing_file_is_empty_and_stays_missing(path):
    ledger = Ledger(path)
    assert (ledger.id, ledger.policy(), ledger.balance(), ledger.entries()) == (None, Policy(), Balance(), [])
    assert ledger.stored_answer("job", "q") is None
    assert not ledger.undeclare("t")
    ledger.undeclare("t")
    spend(ledger)
    ledger.copy_in_memory().note("note", "scratch")
    assert list(path.parent.iterdir()) == []
    assert ledger.create() == ledger.id == Ledger(path).create()


def test_the_one_file_is_the_whole_ledger(ledger, path):
    assert list(path.parent.iterdir()) == [path]
    assert spent(Ledger(shutil.copy(path, path.with_name("copy")))) == 0.75


@pytest.mark.parametrize("name", ["a b?mode=ro#%41", "données'\";", "file:x"])
def test_awkward_relative_names(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ledger = funded(name)
    monkeypatch.chdir(tmp_path.parent)
    spend(ledger, "1")
    assert os.listdir(tmp_path) == [name]


def test_creation_through_a_symbolic_link(path):
    path.symlink_to("real")
    spend(funded(path), "1")
    assert spent(Ledger(path.with_name("real"))) == 1


def test_creation_without_hard_links(path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    spend(funded(path), "1")
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", [".", "absent/ledger"])
def test_a_path_that_cannot_be_a_file(name, tmp_path):
    with pytest.raises(LedgerError, match="not a file in an existing folder"):
        funded(tmp_path / name)


def test_an_orphaned_journal_is_not_played_into_a_new_ledger(path):
    Path(f"{path}-journal").write_bytes(b"pages of a ledger that was moved")
    with pytest.raises(LedgerError, match="journal of an interrupted write"):
        funded(path)


def test_deletion_is_noticed_until_a_new_start(ledger, path):
    old_id = ledger.id
    path.unlink()
    assert ledger.id is None
    for use in (ledger.policy, ledger.create, lambda: ledger.note("note", ""), lambda: spend(ledger, "0.1")):
        with pytest.raises(LedgerError, match="(?s)deleted or moved.*start_new_privacy_ledger"):
            use()
    assert not path.exists()
    assert old_id != ledger.start_new() == ledger.id
    assert (ledger.policy(), ledger.balance()) == (Policy(), Balance())


def test_a_ledger_that_is_put_back_carries_on(ledger, path):
    away = path.rename(path.with_name("away"))
    assert ledger.id is None
    away.rename(path)
    assert spent(ledger) == 0.75


@pytest.mark.parametrize("put", [os.replace, shutil.copyfile])
def test_replacement_is_noticed(put, ledger, path):
    other_id = funded(path.with_name("other")).id
    put(path.with_name("other"), path)
    assert ledger.id == other_id
    with pytest.raises(LedgerError, match="replaced by another ledger"):
        spend(ledger, "0.1")


def test_an_earlier_copy_is_noticed(ledger, path):
    backup = path.read_bytes()
    spend(ledger, "0.25")
    path.write_bytes(backup)
    with pytest.raises(LedgerError, match="earlier copy"):
        spend(ledger, "0.25")


@pytest.mark.parametrize("kept", [0, 1, 50, 100, 4096, 8192, -4096, -1])
def test_a_truncated_file(kept, ledger, path):
    content = path.read_bytes()[:kept]
    path.write_bytes(content)
    for use in (ledger.policy, Ledger(path).create, lambda: funded(path), lambda: spend(ledger, "0.1")):
        with pytest.raises(LedgerError, match="is damaged"):
            use()
    assert path.read_bytes() == content


def test_files_that_are_not_ledgers(path):
    run_sqlite(path, "CREATE TABLE records (x)")
    with pytest.raises(LedgerError, match="not a ledger"):
        funded(path)
    path.write_text("a,b\n" * 1000)
    with pytest.raises(LedgerError, match="not a ledger"):
        funded(path)


@pytest.mark.parametrize(
    ("pragma", "message"),
    [("user_version = 3", "version 3.*\nUpgrade"), ("journal_mode = WAL", "journal_mode = DELETE")],
)
def test_another_format(pragma, message, ledger, path):
    run_sqlite(path, f"PRAGMA {pragma}")
    for use in (Ledger(path).policy, lambda: spend(ledger, "0.1")):
        with pytest.raises(LedgerError, match=message):
            use()


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE records SET body = ''",
        "DELETE FROM records",
        "REPLACE INTO records SELECT * FROM records WHERE number = 5",
    ],
)
def test_append_only(statement, ledger, path):
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        run_sqlite(path, statement)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE records SET balance = replace(balance, '3/4', '1/4')",
        "UPDATE records SET balance = x'00' WHERE number = 6",
        "UPDATE records SET kind = 'privbte' WHERE number = 4",
        *(f"DELETE FROM records WHERE number = {number}" for number in (1, 4, 5, 6)),
        "DELETE FROM records",
    ],
)
def test_damaged_records(statement, ledger, path):
    tamper(path, statement)
    with pytest.raises(LedgerError, match="is damaged"):
        spend(Ledger(path), "0.1")


def test_a_damaged_earlier_amount_lowers_nothing(ledger, path):
    tamper(path, "UPDATE records SET body = replace(body, '1/4', '0') WHERE number = 5")
    assert spent(Ledger(path)) == 0.75
    with pytest.raises(LedgerError, match="record 5 does not match its checksum"):
        Ledger(path).entries()


def test_a_flipped_bit_is_refused_or_changes_nothing(ledger, path):
    def read(ledger):
        return ledger.policy(), ledger.balance(), ledger.stored_answer("job", ""), ledger.entries()

    spend(ledger, "0.125", release_id="job")
    ledger.store_answer("job", "a")
    truth, content, generator = read(ledger), path.read_bytes(), random.Random(0)
    in_use = [position for position, byte in enumerate(content) if byte]
    refused = 0
    for position in [*range(100), *generator.sample(in_use, 900)]:
        damaged = bytearray(content)
        damaged[position] ^= 1 << generator.randrange(8)
        path.write_bytes(damaged)
        try:
            assert read(Ledger(path)) == truth
        except LedgerError:
            refused += 1
    assert refused > 500


@pytest.mark.parametrize(("file_mode", "folder_mode"), [(0o444, 0o777), (0o666, 0o555)])
def test_read_only(file_mode, folder_mode):
    def child():
        # Modes do not bind root.
        if os.geteuid() == 0:
            os.setuid(NOBODY)
        assert spent(funded(path)) == 0.5
        with pytest.raises(LedgerError, match="read-only"):
            spend(Ledger(path), "0.1")

    # Not tmp_path, whose parents only their owner may enter.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ledger")
        spend(funded(path), "0.5")
        path.chmod(file_mode)
        path.parent.chmod(folder_mode)
        assert exit_code(start(child)) == 0


def test_a_full_disk(ledger, monkeypatch):
    connect = sqlite3.connect

    def connect_with_no_room(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")
        return connection

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", connect_with_no_room)
        with pytest.raises(LedgerError, match="disk is full"):
            spend(ledger, *["0.001"] * 100)
    assert spent(ledger) == 0.75


@pytest.mark.parametrize("room", [0, 5000, 20_000])
def test_writes_that_the_system_cuts_short(room, ledger, path):
    def child():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        with pytest.raises(LedgerError, match="is not full"):
            spend(ledger, *["0.001"] * 100)

    assert exit_code(start(child)) == 0
    spend(ledger, "0.25")
    assert spent(ledger) == 1


def test_a_creation_that_is_cut_short_leaves_nothing(path):
    def child():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
        with pytest.raises(LedgerError, match="is not full"):
            funded(path)

    assert exit_code(start(child)) == 0
    assert list(path.parent.iterdir()) == []


def test_a_lock_that_is_never_released(ledger, path, monkeypatch):
    monkeypatch.setattr(storage, "BUSY_SECONDS", 0.01)
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(LedgerError, match="locked by another process"):
            spend(ledger, "0.1")


def test_the_work_of_a_release_does_not_grow_with_history(path, monkeypatch):
    connect, steps = sqlite3.connect, []

    def connect_and_count(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: steps.append(None), 1)
        return connection

    def steps_of_a_release(name):
        ledger.policy()
        steps.clear()
        spend(ledger, "1", release_id=name)
        ledger.store_answer(name, "a")
        ledger.policy()
        return len(steps)

    monkeypatch.setattr(sqlite3, "connect", connect_and_count)
    ledger = funded(path, "inf")
    early = steps_of_a_release("early")
    spend(ledger, *["1"] * 1000)
    assert steps_of_a_release("late") < early + 100


@pytest.mark.parametrize(
    ("name", "uri"),
    [
        (r"C:\data #1\a?.privacy", "file:///C:/data%20%231/a%3F.privacy"),
        (r"\\server\share\a.privacy", "file:////server/share/a.privacy"),
        (r"\\?\C:\a.privacy", "file:///C:/a.privacy"),
        (r"\\?\UNC\server\share\a.privacy", "file:////server/share/a.privacy"),
    ],
)
def test_the_uri_of_a_windows_path(name, uri):
    assert storage.file_uri(PureWindowsPath(name)) == uri


def test_sqlite_takes_the_uri_of_a_share(tmp_path):
    """Here two slashes are the root, so the share is a real folder."""
    funded(tmp_path / "50% #1?.privacy")
    share = PureWindowsPath(f"/{tmp_path}/50% #1?.privacy")
    with closing(sqlite3.connect(f"{storage.file_uri(share)}?mode=rw", uri=True)) as connection:
        assert connection.execute("SELECT count(*) FROM records").fetchall() == [(2,)]


def test_creation_where_sqlite_cannot_serialize(path, monkeypatch):
    class Without(sqlite3.Connection):
        serialize = deserialize = property()

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Without))
    spend(funded(path), "0.25")
    assert spent(Ledger(path)) == 0.25
    assert os.listdir(path.parent) == [path.name]
