"""A connection made through DuckDB's C API, as an engine."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from ctypes import addressof, byref, c_char_p, c_uint64, c_void_p
from typing import Any

import duckdb
import pyarrow as pa

from duckprivate.extension.api import Api, Result, owned

_ARROW_STRUCT = c_uint64 * 10  # room for an ArrowSchema or an ArrowArray


class CApiEngine:
    """It borrows one of the `idle` connections, since an extension can open them only as it loads."""

    hidden: frozenset[tuple[str, str, str]] = frozenset()

    def __init__(self, api: Api, idle: list[c_void_p], stops_on_ctrl_c: bool = False) -> None:
        self._api = api
        self._idle = idle
        self.redirect: Callable[[str], str] = str
        try:
            self._connection = idle.pop()
        except IndexError:
            raise duckdb.ConnectionException("the extension has no connection left. Start the shell again.") from None
        self._is_watched = stops_on_ctrl_c and api.ctrl_c.watch(api.interrupt, self._connection)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return [row for batch in self.batches(sql) for row in zip(*(each.to_pylist() for each in batch.columns))]

    def run(self, sql: str) -> None:
        self.rows(sql)

    def batches(self, sql: str) -> Iterator[pa.RecordBatch]:
        api, result = self._api, Result()
        self._stop_if_asked()
        try:
            if api.query(self._connection, _encoded(self.redirect(sql)), byref(result)):
                raise _error(api.result_error(byref(result)))
            with owned(api.result_get_arrow_options(byref(result)), api.destroy_arrow_options) as options:
                schema = self._schema(result, options)
                while chunk := api.fetch_chunk(result):
                    array = _ARROW_STRUCT()
                    with owned(chunk, api.destroy_data_chunk):
                        self._check(api.data_chunk_to_arrow(options, chunk, array))
                    yield pa.RecordBatch._import_from_c(addressof(array), schema)
            # A failure part of the way through looks like the end of the rows.
            if message := api.result_error(byref(result)):
                raise _error(message)
        except duckdb.Error:
            self._stop_if_asked()
            raise
        finally:
            api.destroy_result(byref(result))

    def describe(self, sql: str) -> list[tuple[str, str]]:
        # Though DuckDB calls this setting global, it acts on this connection's open transaction alone.
        self.rows("SET current_transaction_invalidation_policy = 'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE'")
        return [(row[0], row[1]) for row in self.rows(f"DESCRIBE {sql}")]

    def adopt(self, name: str) -> None:
        return None

    def cursor(self) -> "CApiEngine":
        return CApiEngine(self._api, self._idle)

    def close(self) -> None:
        if self._is_watched:
            self._api.ctrl_c.unwatch()
            self._is_watched = False
        for statement in ("ROLLBACK", "RESET search_path"):
            with suppress(duckdb.Error):
                self.rows(statement)
        self._idle.append(self._connection)

    def _stop_if_asked(self) -> None:
        """Once for each Ctrl-C, so that the cleaning up can run."""
        if self._is_watched and self._api.ctrl_c.pressed[0]:
            self._api.ctrl_c.pressed[0] = 0
            raise duckdb.InterruptException("Interrupted!") from None

    def _schema(self, result: Result, options: c_void_p) -> pa.Schema:
        api, schema = self._api, _ARROW_STRUCT()
        count = api.column_count(byref(result))
        names = (c_char_p * count)(*(api.column_name(byref(result), index) for index in range(count)))
        with ExitStack() as stack:
            handles = (api.column_logical_type(byref(result), index) for index in range(count))
            types = [stack.enter_context(owned(handle, api.destroy_logical_type)) for handle in handles]
            self._check(api.to_arrow_schema(options, (c_void_p * count)(*types), names, count, schema))
        return pa.Schema._import_from_c(addressof(schema))

    def _check(self, failure: int | None) -> None:
        if failure:
            with owned(failure, self._api.destroy_error_data):
                raise _error(self._api.error_data_message(failure))


def _encoded(sql: str) -> bytes:
    if "\0" in sql:
        raise duckdb.Error("SQL cannot hold a NUL character.")
    return sql.encode()


def _error(message: bytes) -> duckdb.Error:
    return duckdb.Error(message.decode(errors="replace"))
