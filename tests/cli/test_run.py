import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from duckprivate.cli import run
from duckprivate.cli.output import OutputFile
from tests.cli.scripts import COMMAND, FOUR_SCORES, spent
from tests.clinic import winner


def test_four_scores_with_no_declaration_in_the_output(cli):
    result = cli("run", "--format", "csv", stdin=FOUR_SCORES)
    assert (result.code, result.out, result.err) == (0, "most,least\nz,w\n", "")


def test_a_box_follows_the_declarations(cli):
    lines = cli("run", "-c", FOUR_SCORES).out.splitlines()
    assert lines[:2] == ["names is public", "votes is private: the person is voter"]
    assert lines[-2] == "│ z       │ w       │"


def test_files_then_commands_share_one_connection(cli):
    Path("a.sql").write_bytes("\ufeff-- é;\r\nCREATE TABLE t AS SELECT 'a;é' AS x; /* ; */".encode())
    result = cli("run", "a.sql", "-", "-c", "FROM t", "--format", "csv", stdin="INSERT INTO t VALUES ($$;$$) -- end")
    assert result.out == 'x\n"a;é"\n";"\n'


def test_returning_is_shown_and_counts_are_not(cli):
    script = (
        'CREATE TABLE t (x INT); INSERT INTO t VALUES (7); DELETE FROM t RETURNING x AS "Count"; SELECT 1 AS "Count"'
    )
    assert cli("run", "--format", "csv", "-c", script).out == "Count\n7\n\nCount\n1\n"


@pytest.mark.parametrize(
    ("sql", "code", "message"),
    [
        ("FROM nowhere", 1, "Catalog Error"),
        ("SELECT CAST(code AS INT) FROM conditions", 1, "Conversion Error"),
        ("FROM statement", 1, "Catalog Error"),
        ("SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM diagnoses GROUP BY code", 3, "PrivacyError: the candidates"),
        (winner(eps=251), 4, "BudgetExceeded"),
        (f"FROM private_query($$ {winner(eps=251)} $$)", 4, "BudgetExceeded"),
    ],
)
def test_each_kind_of_error_has_its_exit_code_and_stops_the_script(clinic, sql, code, message):
    Path("job.sql").write_text(f"SELECT 1 AS one;\n\n-- comment\n{sql};\n{winner()};")
    result = clinic("run", "job.sql", "--format", "csv")
    assert (result.code, result.out, spent()) == (code, "one\n1\n", 0)
    assert result.err.startswith(f"job.sql:4: {message}")


def test_a_syntax_error_is_found_before_any_charge_and_at_its_own_line(clinic):
    Path("job.sql").write_text(winner() + ";" + "\n" * 9 + "SELECT 1,\nFROM FROM;")
    result = clinic("run", "job.sql")
    assert (result.code, spent()) == (1, 0)
    first, *_, excerpt, carets = result.err.splitlines()
    assert first.startswith("job.sql:12: Parser Error")
    assert excerpt.startswith("LINE 12: FROM FROM")
    assert carets.index("^") == excerpt.rindex("FROM")


@pytest.mark.parametrize("script", ["SELECT 1; /* open\nSELECT 2;", "SELECT 'open; SELECT 2;", "SELECT 1;\0SELECT 2;"])
def test_what_is_never_closed_swallows_nothing(cli, script):
    result = cli("run", stdin=script)
    assert (result.code, result.out) == (1, "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.sql"], "cannot read missing.sql: No such file"),
        (["~nobody-at-all/job.sql"], "No such file"),
        (["."], "cannot read .: Is a directory"),
        (["latin.sql"], "latin.sql:2: this is not UTF-8"),
        (["-c", "SELECT '\udce9'"], "not UTF-8"),
        (["-c", "SELECT 1", "--db", "latin.sql"], "cannot open latin.sql"),
        (["-c", "SELECT 1", "--db", "no/folder.duckdb"], "cannot open no/folder.duckdb"),
        (["-c", "SELECT 1", "--db", ""], "path is empty"),
        (["-c", "SELECT $a"], "<command>:1: the parameter $a has no value"),
        (["-c", "SELECT 1", "-p", "a=1"], "no statement uses the parameter $a"),
        (["-c", "SELECT $a", "-p", "a"], "not of the form NAME=VALUE"),
        (["-c", "SELECT $a", "-p", "a=1", "--text", "A=2"], "given twice"),
    ],
)
def test_bad_input(cli, arguments, message):
    Path("latin.sql").write_bytes("SELECT\n'é'".encode("latin-1"))
    result = cli("run", *arguments)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_a_bug_shows_no_traceback_and_no_value(cli, monkeypatch):
    monkeypatch.setattr(run, "execute", lambda *_: int("secret"))
    result = cli("run", "-c", "SELECT 1")
    assert result.code == 70
    assert "ValueError" in result.err
    assert "secret" not in result.err


def test_parameters_are_typed_only_where_no_text_is_lost(cli):
    given = {
        "5": "INTEGER",
        "-3": "INTEGER",
        "1.10": "DECIMAL(3,2)",
        "1e-6": "DOUBLE",
        "true": "BOOLEAN",
        **dict.fromkeys(["007", "+49", "12E3", "1_0", "nan", "NULL", "", "9" * 25, "a=b", "'); --", "٣"], "VARCHAR"),
    }
    rows = ", ".join(f"(typeof($p{n}), $p{n}::VARCHAR)" for n in range(len(given)))
    arguments = [f"--param=p{n}={value}" for n, value in enumerate(given)]
    result = cli("run", "--format", "json", "-c", f"FROM (VALUES {rows}) t(type, value)", *arguments)
    expected = [{"type": kind, "value": "1e-06" if value == "1e-6" else value} for value, kind in given.items()]
    assert json.loads(result.out) == expected


def test_each_statement_takes_its_own_parameters(clinic):
    script = f"CALL set_privacy_budget($total); {winner('$EPS', options=', release_id := $id')}; SELECT ? AS first"
    arguments = ["-p", "total=500", "-p", "eps=300.5", "--text", "id=2026", "-p", "1=x"]
    assert clinic("run", "--format", "csv", "-c", script, *arguments).out == "code\nflu\n\nfirst\nx\n"
    assert spent() == 300.5


def test_a_private_file_needs_a_lasting_ledger(cli):
    Path("visits.csv").write_text("visitor\n1\n2\n")
    script = """CALL declare_private('visits.csv', privacy_unit := 'visitor'); CALL set_privacy_budget(1);
                SELECT PRIVATE_COUNT(0.6) FROM 'visits.csv'"""
    assert cli("run", "-c", script).code == 3
    assert [cli("run", "-c", script, "--ledger", "kept.privacy").code for _ in range(2)] == [0, 4]


def test_a_read_only_database_is_still_charged(clinic):
    result = clinic("run", "--read-only", "-c", f"{winner()}; DROP TABLE conditions")
    assert (result.code, spent()) == (1, 100)
    assert "read-only" in result.err


def test_an_open_transaction_is_not_dropped_in_silence(clinic):
    assert "rolled back" in clinic("run", "-c", "BEGIN; CREATE TABLE t (x INT)").err


@pytest.mark.parametrize("name", ["top.csv", "top.JSON", "it's.parquet"])
def test_the_last_query_goes_to_the_file_and_earlier_ones_are_printed(clinic, name):
    Path(name).write_text("an earlier run's")
    os.chmod(name, 0o600)
    script = f"SELECT 1 AS one; {winner()}; CALL set_privacy_budget(300)"
    assert clinic("run", "--format", "csv", "-o", name, "-c", script).out == "one\n1\n"
    assert duckdb.connect().execute("SELECT code FROM query_table(?)", [f'"{name}"']).fetchall() == [("flu",)]
    assert os.stat(name).st_mode & 0o777 == 0o600
    assert set(os.listdir()) == {name, "clinic.duckdb", "clinic.duckdb.privacy"}


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("no/folder.csv", "No such file"),
        ("top.xlsx", "does not end in"),
        ("", "does not end in"),
        ("folder.csv", "not a file"),
        ("database.csv", "this command reads it"),
        ("ledger.csv", "this command reads it"),
        ("source.csv", "overwrite the declared source"),
        ("x" * 300 + ".csv", "too long"),
    ],
)
def test_a_bad_output_path_is_found_before_any_charge(clinic, name, reason):
    os.mkdir("folder.csv")
    os.symlink("clinic.duckdb", "database.csv")
    os.symlink("clinic.duckdb.privacy", "ledger.csv")
    Path("source.csv").write_text("code\nflu\n")
    result = clinic("run", "-o", name, "-c", f"CALL declare_public('source.csv'); {winner()}; {winner()}")
    assert (result.code, spent(), Path("source.csv").read_text()) == (2, 0, "code\nflu\n")
    assert reason in result.err


def test_an_output_file_needs_a_query(clinic):
    result = clinic("run", "-o", "top.csv", "-c", f"CREATE TABLE top AS {winner()}")
    assert (result.code, spent()) == (2, 0)


def test_an_answer_that_cannot_be_saved_is_printed_and_the_old_file_stays(clinic, monkeypatch):
    def fill_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(OutputFile, "_fill", fill_disk)
    Path("top.csv").write_text("old")
    result = clinic("run", "-o", "top.csv", "--format", "csv", "-c", winner())
    assert (result.code, result.out, Path("top.csv").read_text()) == (5, "code\nflu\n", "old")
    assert "No space left" in result.err
    assert not list(Path().glob(".duckprivate-*"))


def test_an_answer_that_nobody_reads_goes_to_standard_error(clinic):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = ["run", "--db", "clinic.duckdb", "--format", "csv", "-c", winner()]
    done = subprocess.run([*COMMAND, *arguments], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == 5
    assert done.stderr.endswith("code\nflu\n<command>:1: cannot write to standard output: Broken pipe.\n")


KILLED_BEFORE_PRINTING = """
import os, signal, sys
from duckprivate.cli import main, output

def die(printer, rows, statement):
    print(rows.fetchall()[0][0], flush=True)
    os.kill(os.getpid(), signal.SIGKILL)

output.Printer.show = die
main(sys.argv[1:])
"""


def test_a_job_killed_after_its_draw_gives_the_same_answer_for_one_charge(clinic):
    # Two draws would agree about once in a billion.
    Path("job.sql").write_text(
        "SELECT PRIVATE_MODE(patient_id, 0.001, lower := 0, upper := 1e9, step := 1, release_id := 'job') AS m "
        "FROM diagnoses"
    )
    arguments = ["run", "--db", "clinic.duckdb", "job.sql"]
    killed = subprocess.run([sys.executable, "-c", KILLED_BEFORE_PRINTING, *arguments], capture_output=True, text=True)
    assert killed.returncode == -signal.SIGKILL
    assert clinic("run", "job.sql", "--format", "csv").out == f"m\n{killed.stdout}"
    assert spent() == 0.001


def test_a_file_of_private_rows_cannot_be_declared_public(clinic):
    assert clinic("run", "-o", "seen.csv", "-c", "SELECT DISTINCT code FROM diagnoses; -- All of them.").code == 0
    assert "cannot be public" in clinic("run", "-c", "CALL declare_public('seen.csv')").err
