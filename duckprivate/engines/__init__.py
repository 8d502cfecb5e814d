"""An engine runs SQL and returns rows or Arrow. It knows nothing of privacy."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

import pyarrow as pa


class Engine(Protocol):
    """One connection. Every failure is a `duckdb.Error`."""

    hidden: frozenset[tuple[str, str, str]]
    """What the caller has and this connection has not: folded catalog, schema and name. A macro's name ends in ()."""

    redirect: Callable[[str], str]
    """All SQL goes through this first. By default it changes nothing."""

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """Run statements to their end, and give the last one's rows: text, integers and booleans."""

    def run(self, sql: str) -> None:
        """Run statements that give no rows, such as BEGIN."""

    def batches(self, sql: str) -> Iterator[pa.RecordBatch]:
        """Run a query and stream its result."""

    def describe(self, sql: str) -> list[tuple[str, str]]:
        """The names and types of a query's columns. It is not run, and a failure aborts no transaction."""

    def adopt(self, name: str) -> str | None:
        """Make the caller's DataFrame of this name a temporary view, and give the view's name."""

    def cursor(self) -> "Engine":
        """Another connection to the same database."""

    def close(self) -> None: ...
