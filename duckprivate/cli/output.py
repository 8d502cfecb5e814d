"""Where results go: standard output, or a file that appears whole or not at all."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

import duckdb

from duckprivate.cli.failures import Exit, Failure
from duckprivate.cli.formats import format_called
from duckprivate.cli.script import Statement
from duckprivate.policy.keys import overlap
from duckprivate.policy.ledger import Ledger
from duckprivate.sql.files import file_named

_FILE_FORMATS = {".csv": "csv", ".json": "json", ".md": "markdown", ".parquet": "parquet"}


def write(text: Iterable[str]) -> None:
    require_standard_output()
    try:
        sys.stdout.writelines(text)
        sys.stdout.flush()
    except OSError as error:
        # Or else Python would try again as it exits, and print a traceback.
        with suppress(OSError), open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        raise Failure(f"cannot write to standard output: {error.strerror}.", Exit.OUTPUT) from None


def require_standard_output() -> None:
    if sys.stdout is None:
        raise Failure("standard output is closed.", Exit.OUTPUT)


class Printer:
    def __init__(self, form: str, spreadsheet: bool = False) -> None:
        self._form = form
        self._format = format_called(form, spreadsheet)
        self._separator = ""

    def show(self, rows: duckdb.DuckDBPyRelation, statement: Statement | None = None) -> None:
        if statement and statement.is_declaration:
            write(f"{message}\n" for message, *_ in rows.fetchall() if self._form == "box")
            return
        try:
            write(chain([self._separator], self._format(rows)))
        except Failure:
            if statement and statement.is_paid:
                sys.stderr.writelines(["This answer is paid for, so here it is:\n", *self._format(rows)])
            raise
        self._separator = "\n" if self._form in ("csv", "markdown") else ""


class OutputFile:
    """Making one finds what is wrong with the path, while that is still free."""

    def __init__(self, name: str, inputs: Iterable[str | None], spreadsheet: bool) -> None:
        self.name = name
        self.path = Path(os.path.realpath(os.path.expanduser(name)))
        self._format = _FILE_FORMATS.get(Path(name).suffix.lower())
        self._spreadsheet = spreadsheet
        self._draft = self.path.with_name(f".duckprivate-{secrets.token_hex(6)}") if self.path.name else self.path
        if self._format is None:
            raise self.unusable("its name does not end in .csv, .json, .md or .parquet")
        if any(each and os.path.realpath(os.path.expanduser(each)) == str(self.path) for each in inputs):
            raise self.unusable("this command reads it")
        try:
            if self.path.exists() and not (self.path.is_file() and os.access(self.path, os.W_OK)):
                raise self.unusable("it is read-only, or is not a file")
            self._draft.touch(exist_ok=False)
            self._draft.unlink()
        except OSError as error:
            raise self.unusable(error.strerror) from None

    def require_undeclared(self, ledger: Ledger) -> None:
        target = file_named(str(self.path))
        for key, declaration in ledger.policy().sources.items() if self.path.exists() else ():
            if target and overlap(target.key, key):
                raise self.unusable(f"that would overwrite the declared source {declaration.name}")

    def unusable(self, reason: str | None, code: Exit = Exit.USAGE) -> Failure:
        return Failure(f"cannot write to {self.name}: {reason}.", code)

    def save(self, rows: duckdb.DuckDBPyRelation, statement: Statement, fallback: Printer) -> None:
        try:
            self.write(rows)
        except (Failure, KeyboardInterrupt):
            if statement.is_paid:
                print("This answer is paid for, so it goes to standard output.", file=sys.stderr)
                fallback.show(rows, statement)
            raise

    def write(self, rows: duckdb.DuckDBPyRelation) -> None:
        try:
            self._draft.touch(exist_ok=False)
            if self.path.exists():
                shutil.copymode(self.path, self._draft)
            self._fill(rows)
            self._draft.replace(self.path)
        except (OSError, duckdb.Error) as error:
            raise self.unusable(getattr(error, "strerror", None) or str(error), Exit.OUTPUT) from None
        finally:
            with suppress(OSError):
                self._draft.unlink()

    def _fill(self, rows: duckdb.DuckDBPyRelation) -> None:
        assert self._format
        with self._draft.open("w", encoding="utf-8", newline="") as file:
            if self._format == "parquet":
                rows.to_parquet(str(self._draft), use_tmp_file=False)
            else:
                # Without the byte-order mark, Excel garbles accents.
                file.write("\ufeff" * (self._spreadsheet and self._format == "csv"))
                file.writelines(format_called(self._format, self._spreadsheet)(rows))
            file.flush()
            os.fsync(file.fileno())
