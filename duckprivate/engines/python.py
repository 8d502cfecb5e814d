"""A connection of DuckDB's Python client, as an engine."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, Self

import duckdb
import pyarrow as pa

from duckprivate.engines.streams import is_scannable, is_stream, read_once, source_ids
from duckprivate.sql.dialect import render
from duckprivate.sql.refusals import spelled
from duckprivate.sql.trees import name as identifier

_BATCH_ROWS = 1 << 18
_TEMPORARY_VIEWS = "SELECT view_name, sql FROM system.main.duckdb_views() WHERE temporary AND NOT internal"


class PythonEngine:
    """`variables` are the caller's. `streams` holds the source ids of the connection's one-shot streams.

    With `keeps_result`, rows that the user has not fetched yet stay readable, as they do through DuckDB's `sql()`.
    """

    hidden: frozenset[tuple[str, str, str]] = frozenset()

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        variables: Mapping[str, object] | None = None,
        streams: set[str] | None = None,
        keeps_result: bool = False,
    ) -> None:
        self.connection = connection
        self.redirect: Callable[[str], str] = str
        self._variables = variables or {}
        self._streams = set() if streams is None else streams
        self._keeps_result = keeps_result
        self._adopted: dict[str, str] = {}  # the variable behind each view

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Let go of what is the caller's. SQL trees refer to their engine, and can outlive their statement."""
        del self.connection, self._variables

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self._rows(self._checked(sql))

    def run(self, sql: str) -> None:
        if self._keeps_result:
            self.connection.sql(self._checked(sql))
        else:
            self.rows(sql)

    def batches(self, sql: str) -> Iterator[pa.RecordBatch]:
        sql = self._checked(sql)
        try:
            with self.connection.sql(sql).to_arrow_reader(_BATCH_ROWS) as reader:
                yield from reader
        except (OSError, pa.ArrowException) as error:
            raise duckdb.Error(str(error)) from None

    def describe(self, sql: str) -> list[tuple[str, str]]:
        relation = self.connection.sql(self._checked(sql))
        return list(zip(relation.columns, map(str, relation.types)))

    def adopt(self, name: str) -> str | None:
        value = self._variables.get(name)
        if not is_scannable(value):
            return None
        view = f"_duckprivate_{secrets.token_hex(6)}"
        self._adopted[view] = name
        self.register(view, value)
        return view

    def register(self, view: str, value: object) -> None:
        self.connection.register(view, value)
        if is_stream(value):
            definitions = (sql for each, sql in self._rows(_TEMPORARY_VIEWS) if each.lower() == view.lower())
            self._streams.update(*map(source_ids, definitions))
        vars(self).pop("_stream_views", None)

    def cursor(self) -> "PythonEngine":
        return PythonEngine(self.connection.cursor())

    def close(self) -> None:
        self.connection.close()

    def _rows(self, sql: str) -> list[tuple[Any, ...]]:
        if not self._keeps_result:
            return self.connection.execute(sql).fetchall()
        relation = self.connection.sql(sql)
        return [] if relation is None else relation.fetchall()

    @cached_property
    def _stream_views(self) -> list[str]:
        return [view for view, sql in self._rows(_TEMPORARY_VIEWS) if source_ids(sql) & self._streams]

    def _checked(self, sql: str) -> str:
        """Refuse to touch a stream. Our SQL names each source in full, and describes it before any charge."""
        for view in self._stream_views if self._streams and '"temp"."main".' in sql else ():
            if f'"temp"."main".{render(identifier(view))}' in sql:
                raise read_once(spelled(self._adopted.get(view, view)))
        return self.redirect(sql)
