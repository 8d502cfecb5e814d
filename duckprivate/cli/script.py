"""Read scripts into statements that know their file and line."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path

import duckdb

from duckprivate.cli.failures import Failure, as_failure
from duckprivate.declare import DECLARATIONS
from duckprivate.dispatch import kind_of
from duckprivate.sql import scratch
from duckprivate.sql.function_names import functions_called
from duckprivate.sql.statement import leading_word
from duckprivate.sql.tokens import tokens

_QUERY_WORDS = frozenset("SELECT FROM VALUES TABLE PIVOT UNPIVOT DESCRIBE SHOW SUMMARIZE EXPLAIN".split())
_EXCERPT = re.compile(r"^LINE (\d+)(: .*\n)( *)(?=\^)", re.MULTILINE)


@dataclass(frozen=True)
class Statement:
    sql: str
    file: str  # '' for what was typed at the prompt
    line: int

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.file else ""

    @cached_property
    def word(self) -> str:
        return "SELECT" if self.sql.startswith("(") else leading_word(self.sql)[0]

    @cached_property
    def functions(self) -> set[str]:
        """The functions that it calls, if it may call one of ours."""
        return functions_called(self.sql) if re.search("priva|declare", self.sql, re.IGNORECASE) else set()

    @property
    def is_declaration(self) -> bool:
        return bool(self.functions & DECLARATIONS.keys())

    @property
    def is_release(self) -> bool:
        return "private_query" in self.functions or kind_of(self.sql) == "release"

    @property
    def is_paid(self) -> bool:
        return self.is_release and self.word not in ("EXPLAIN", "DESCRIBE")

    @property
    def is_query(self) -> bool:
        if self.word == "WITH":
            return all(each.type == duckdb.StatementType.SELECT for each in self._parsed)
        return self.word in _QUERY_WORDS and not self.is_declaration

    @cached_property
    def _parsed(self) -> list[duckdb.Statement]:
        """Raises DuckDB's syntax errors."""
        return scratch.connection().extract_statements(self.sql)

    @property
    def parameter_names(self) -> frozenset[str]:
        return frozenset(name.lower() for each in self._parsed for name in each.named_parameters)

    def parameters(self, given: Mapping[str, object]) -> dict[str, object] | None:
        """Those of the script's parameters that this statement uses."""
        for name in sorted(self.parameter_names - given.keys()):
            raise Failure(f"the parameter ${name} has no value.\nGive it one: --param {name}=VALUE", place=self.place)
        return {name: given[name] for name in sorted(self.parameter_names)} or None

    @contextmanager
    def located(self) -> Iterator[None]:
        """Give an error this statement's place, or the line that DuckDB points at."""
        try:
            yield
        except (Exception, KeyboardInterrupt) as error:
            failure = as_failure(error)
            if failure.place:
                raise failure from None
            message, line = _renumbered(failure.message, self.line)
            raise Failure(message, failure.code, Statement("", self.file, line).place) from None


def _renumbered(message: str, first_line: int) -> tuple[str, int]:
    """DuckDB counts lines from the start of the statement."""
    found = _EXCERPT.search(message)
    if not found:
        return message, first_line
    line = first_line + int(found[1]) - 1
    indent = found[3] + " " * (len(str(line)) - len(found[1]))
    return f"{message[: found.start()]}LINE {line}{found[2]}{indent}{message[found.end() :]}", line


def read_scripts(files: Sequence[str], commands: Sequence[str]) -> list[Statement]:
    if not files and not commands and sys.stdin and sys.stdin.isatty():
        raise Failure(
            "there is no SQL to read.\nName a file, pipe a script in, or use -c. For a prompt: duckprivate shell"
        )
    texts = [("<stdin>" if file == "-" else file, read_text(file)) for file in files or ["-"] * (not commands)]
    texts += [("<command>", command) for command in commands]
    return [statement for file, text in texts for statement in split(text, file)]


def read_text(file: str) -> str:
    if file == "-" and sys.stdin is None:
        raise Failure("standard input is closed.")
    try:
        data = sys.stdin.buffer.read() if file == "-" else Path(os.path.expanduser(file)).read_bytes()
        return data.decode("utf-8-sig")
    except OSError as error:
        raise Failure(f"cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        advice = "Save the script as UTF-8. If this is a database, name it with --db."
        raise Failure(f"this is not UTF-8 text.\n{advice}", place=f"{file}:{line}") from None


def split(text: str, file: str = "", line: int = 1) -> Iterator[Statement]:
    """By DuckDB's tokens and not its parser, so that one syntax error does not hide the next."""
    counted = 0
    for is_semicolon, run in groupby(tokens(text), lambda token: token.text == ";"):
        if not is_semicolon:
            found = list(run)
            line, counted = line + text.count("\n", counted, found[0].start), found[0].start
            yield Statement(text[found[0].start : found[-1].end], file, line)


def is_complete(text: str) -> bool:
    """Whether nothing follows the last semicolon."""
    return all(token.text == ";" for token in tokens(text)[-1:])
