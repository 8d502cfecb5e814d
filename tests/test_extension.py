"""The extension, in DuckDB's own shell.

Nothing can seed the shell, so each eps makes a wrong answer rarer than one in a million.
"""

import json
import os
import subprocess
import sys
import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pexpect
import pytest

import duckprivate
from duckprivate.extension import init_file
from duckprivate.policy.ledger import Ledger
from tests.test_register import BEST, CALLS, NOISY, SET_UP, VALUES, WORST, rows, spent, wrapped

pytestmark = pytest.mark.xdist_group("extension")

DUCKDB = Path(sys.executable).with_name("duckdb")
AWKWARD = 'it\'s "é" $x; '


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache") / AWKWARD))
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def database(tmp_path):
    with duckprivate.connect(tmp_path / "votes.duckdb") as con:
        rows(con, SET_UP)
    return tmp_path / "votes.duckdb"


def shell(script, *arguments, init=None, **variables):
    """The rows of all its statements as lists, its errors, and its exit status."""
    command = [DUCKDB, "-unsigned", "-init", init or init_file(), "-jsonlines", *arguments]
    done = subprocess.run(command, input=script, capture_output=True, encoding="utf-8", env={**os.environ, **variables})
    assert "Traceback" not in done.stderr
    return [list(json.loads(line).values()) for line in done.stdout.splitlines() if line], done.stderr, done.returncode


def spent_in(database, ledger=None):
    with duckprivate.connect(database, ledger=ledger) as con:
        return spent(con)


def test_it_declares_releases_is_refused_and_exits_cleanly(tmp_path):
    script = f"""{SET_UP}
        FROM {wrapped(BEST)};
        FROM {wrapped("SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM votes GROUP BY item")};
        FROM {wrapped("SELECT PRIVATE_COUNT(1e6) FROM votes")};
        {BEST};
        CREATE TABLE worst AS FROM {wrapped(WORST)};
        FROM worst;
        SELECT spent FROM privacy_budget();
    """
    found, errors, status = shell(script, tmp_path / "new.duckdb")
    assert found[-3:] == [["d"], ["a"], [200]]
    for refusal in ("PrivacyError: the candidates depend", "BudgetExceeded: ", "PRIVATE_ARGMAX must be wrapped"):
        assert refusal in errors
    assert status == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new.duckdb", "new.duckdb.privacy"]
    assert spent_in(tmp_path / "new.duckdb") == 200


def test_every_function_on_a_read_only_database(database):
    script = "".join(f"FROM {wrapped(query)};\n" for query, _ in CALLS.values())
    found, _, status = shell(script, "-readonly", database)
    assert status == 0
    assert found == [list(row) for _, [row] in CALLS.values()]


def test_types_and_names_survive(database):
    items = ", ".join(f'{value} AS "{index} ""; é"' for index, value in enumerate(VALUES))
    script = f"""
        SELECT * EXCLUDE n FROM {wrapped(f"SELECT {items}, PRIVATE_COUNT(1) AS n FROM votes")};
        SELECT {items};
    """
    (released, expected), _, _ = shell(script, database)
    assert released == expected


def test_one_draw_for_each_execution_and_none_for_a_look(database):
    many = "SELECT i, PRIVATE_COUNT(1, groups_per_person := 1) FROM range(9000) t(i), votes WHERE i = person GROUP BY i"
    script = f"""
        WITH r AS NOT MATERIALIZED (FROM {wrapped(NOISY)}) FROM r UNION ALL FROM r;
        PREPARE again AS FROM {wrapped(NOISY)};
        BEGIN; EXECUTE again; EXECUTE again; ROLLBACK;
        SELECT count(DISTINCT i) FROM {wrapped(many)};
        SELECT explain_value FROM {wrapped(f"EXPLAIN {BEST}")} WHERE explain_key = 'person';
        SELECT clipped FROM privacy_preview($$ {BEST} $$);
        .once {os.devnull}
        EXPLAIN FROM {wrapped(BEST)};
    """.replace("        .once", ".once")
    found, _, status = shell(script, database)
    assert status == 0
    assert found[0] == found[1] != found[2] != found[3]
    assert found[4:] == [[9000], ["votes.person"], ["d"]]
    assert spent_in(database) == 4


def test_names_mean_what_they_mean_in_the_shell(database):
    count = f"FROM {wrapped('SELECT PRIVATE_COUNT(100) FROM votes')};"
    script = f"""
        ATTACH ':memory:' AS other; CREATE TABLE other.votes AS FROM votes LIMIT 5; USE other;
        CALL declare_private('votes', privacy_unit := 'person');
        {count}
        USE votes; DETACH other;
        {count}
        CREATE TEMP TABLE votes AS SELECT 1 AS person;
        {count}
    """
    found, errors, _ = shell(script, database)
    assert found[1:] == [[5], [103]]
    assert "votes is temporary" in errors


def test_open_lets_go_of_the_first_database(database, tmp_path):
    script = "\n".join(
        [
            f"CREATE TABLE best AS FROM {wrapped(BEST)};",
            ".open :memory:",
            f".shell cp {database} {tmp_path / 'copy.duckdb'}",
            f".open {database}",
            f".read {tmp_path / 'init.sql'}",
            f"INSERT INTO best FROM {wrapped(WORST)};",
            "FROM best;",
            ".exit 3",
        ]
    )
    (tmp_path / "init.sql").symlink_to(init_file())
    found, _, status = shell(script, database)
    assert (found, status) == ([["d"], ["a"]], 3)
    assert shell("FROM best;", tmp_path / "copy.duckdb")[0] == [["d"]]
    assert not list(tmp_path.glob("*.wal"))
    assert spent_in(database) == 200


def test_a_chosen_ledger_with_an_awkward_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    init = init_file(Path(AWKWARD))
    monkeypatch.chdir(tmp_path.parent)
    found, _, _ = shell(f"{SET_UP} FROM {wrapped(BEST)};", init=init, LC_ALL="C")
    assert found[-1] == ["d"]
    assert spent_in(":memory:", tmp_path / AWKWARD) == 100


def test_in_a_terminal(database):
    arguments = ["-unsigned", "-init", str(init_file()), "-csv", str(database)]
    with pexpect.spawn(str(DUCKDB), arguments, env={**os.environ, "TERM": "dumb"}, timeout=60) as terminal:
        terminal.sendline(f"SELECT 'won by ' || winner AS result FROM {wrapped(BEST)};")
        terminal.expect("won by d")
        terminal.sendline(".quit")
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0
    assert spent_in(database) == 100


def test_ctrl_c_stops_a_release_and_the_shell_goes_on(database):
    endless = "CREATE VIEW endless AS SELECT i % 9 AS person FROM range(1000000000000) t(i)"
    with duckprivate.connect(database) as con:
        rows(con, f"{endless.replace('1000000000000', '9')}; CALL declare_private('endless', privacy_unit := 'person')")
        rows(con, endless.replace("CREATE", "CREATE OR REPLACE"))
    arguments = ["-unsigned", "-init", str(init_file()), "-csv", str(database)]
    with pexpect.spawn(str(DUCKDB), arguments, env={**os.environ, "TERM": "dumb"}, timeout=30) as terminal:
        terminal.sendline(f"FROM {wrapped('SELECT PRIVATE_COUNT(1) FROM endless')};")
        with closing(Ledger(f"{database}.privacy")) as ledger:
            assert any(time.sleep(0.05) or ledger.balance().spent.eps for _ in range(600))
        terminal.sendintr()
        terminal.expect(r"\^C.* D ")  # the prompt
        terminal.sendline(f"SELECT 'won by ' || winner AS result FROM {wrapped(BEST)};")
        terminal.expect("won by d")
        terminal.sendline(".quit")
        terminal.expect(pexpect.EOF)
    assert spent_in(database) == 101


def broken(module, folder):
    (folder / f"{module}.py").write_text("raise ImportError('broken on purpose')")
    return {"PYTHONPATH": str(folder)}


def test_an_error_in_python_is_a_sql_error_and_start_up_imports_nothing_heavy(tmp_path):
    for module in ("duckdb", "numpy", "pyarrow", "sqlglot"):
        variables = broken(module, tmp_path)
    found, errors, status = shell("SELECT 1;\nFROM privacy_budget();\nSELECT 2;", **variables)
    assert (found, status) == ([[1], [2]], 1)
    assert "ImportError: broken on purpose" in errors


def test_a_broken_installation_is_reported_as_it_loads(tmp_path):
    _, errors, status = shell("SELECT 1;", **broken("duckprivate", tmp_path))
    assert "duckprivate cannot start: broken on purpose" in errors
    assert status == 1


def test_a_damaged_ledger_is_a_sql_error(database):
    Path(f"{database}.privacy").write_bytes(b"not a ledger" * 100)
    found, errors, status = shell(f"FROM {wrapped(BEST)};\nSELECT 1;", database)
    assert (found, status) == ([[1]], 1)
    assert "LedgerError" in errors


def test_it_is_built_once_also_by_several_at_once(empty_cache, monkeypatch):
    with ThreadPoolExecutor(3) as pool:
        [init] = set(pool.map(init_file, [None] * 3))
    assert sorted(path.suffix for path in init.parent.iterdir()) == [".duckdb_extension", ".sql"]
    assert shell("SELECT 1;", init=init)[0] == [[1]]
    monkeypatch.setenv("CC", "false")
    assert init_file() == init
    assert init_file(Path("elsewhere")) != init


@pytest.mark.parametrize("changed", ["executable", "version"])
def test_another_python_gets_another_build(changed, monkeypatch):
    before = init_file()
    monkeypatch.setattr(sys, changed, "another")
    assert init_file().parent != before.parent


@pytest.mark.parametrize(("compiler", "reason"), [("no-such-cc", "no C compiler"), ("false", "could not build")])
def test_a_missing_compiler_is_named(empty_cache, monkeypatch, compiler, reason):
    monkeypatch.setenv("CC", compiler)
    with pytest.raises(duckprivate.PrivacyError, match=reason):
        init_file()
    assert not [path for path in empty_cache.rglob("*") if path.is_file()]


def test_a_missing_libpython_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sysconfig.get_config_vars(), "LIBDIR", str(tmp_path))
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path))
    with pytest.raises(duckprivate.PrivacyError, match="no shared library"):
        init_file()


def test_a_cache_that_cannot_be_written_is_named(empty_cache):
    empty_cache.write_text("a file")
    with pytest.raises(duckprivate.PrivacyError, match="XDG_CACHE_HOME"):
        init_file()


def test_a_release_reads_the_open_transactions_rows(database):
    count = f"FROM {wrapped('SELECT PRIVATE_COUNT(100) FROM votes WHERE stars = 7')};"
    script = f"BEGIN; UPDATE votes SET stars = 0 WHERE person > 3; {count} {count} ROLLBACK; {count}"
    assert shell(script, "-bail", database)[::2] == ([[3], [3], [103]], 0)
