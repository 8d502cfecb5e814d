"""Let `private_query` read the rows that its caller sees.

It runs on a cursor, which sees nothing uncommitted, and DuckDB tells a function nothing of its caller's
transaction. So the caller's own query sums up each table that the release reads, in blocks of rows. Where the cursor
gets another summary, the caller hands over those blocks, and the release reads a temporary copy of the table that
has them. A refusal would be simpler, but then one row, deleted or not, would decide it.
"""

import json
import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import duckdb

from duckprivate.engines import Engine
from duckprivate.errors import PrivacyError
from duckprivate.sql.dialect import render
from duckprivate.sql.refusals import quoted
from duckprivate.sql.trees import fold, name

_NAME = r'"(?:[^"]|"")*+"'
_STRING_OR_PATH = re.compile(rf"'[^']*'|({_NAME}(?:\.{_NAME})*)( AS )?")
_UPDATED = "SELECT DISTINCT column_name FROM system.main.pragma_storage_info({table}) WHERE has_updates"
_TABLES = "SELECT database_name, schema_name, table_name FROM system.main.duckdb_tables() WHERE NOT temporary"

# The table is left alone in three cases. While DuckDB only binds, no row is needed. The plan of an EXPLAIN would
# show the table's number of rows. And a table that the caller has dropped or altered cannot be summed up: the
# release is refused for that as it runs.
_UNLESS_NEEDLESS = """
(FROM system.main.query(CASE
    WHEN {only_looks} THEN 'SELECT NULL'
    WHEN system.main.regexp_matches(
        system.main.json_serialize_plan({columns}), '^."error":true,"error_type":"(catalog|binder)"') THEN 'SELECT NULL'
    ELSE {query} END))
"""

# The 1 is there since the hash of row id 0 alone is 0, which would leave no trace in a sum.
_SUMMARY = """
SELECT CAST(system.main.to_json(system.main.list(CAST(system.main.list_value(block, total) AS VARCHAR[]))) AS VARCHAR)
FROM (SELECT {block} AS block, system.main.sum(system.main.hash(1, {values})) AS total FROM {table} GROUP BY 1)
"""

# While no block has changed, the join reads no row.
_HANDED_OVER = """
WITH changed AS MATERIALIZED (
    SELECT unnest(CAST(CAST({execute}(system.main.to_json({{'compare': {summary_text}, 'summary': ({summary})}}))
                            AS JSON) AS BIGINT[])) AS block)
SELECT {{'table': {table_text}, 'block': {block_text}, 'changed': (SELECT system.main.list(block) FROM changed),
         'rows': (SELECT system.main.list(rows) FROM (
             SELECT CAST(system.main.to_json(system.main.list(cells)) AS VARCHAR) AS rows
             FROM (SELECT {block} AS block, system.main.list_value({cells}) AS cells FROM {table})
             JOIN changed USING (block) GROUP BY block))}}
"""


class CallersView:
    """Notes the full names in the SQL that an engine runs, and has it read a copy of each table that has one."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._named: set[str] = set()
        self._copies: dict[str, str] = {}
        engine.redirect = self._redirected

    def hand_overs(self, execute_as: str) -> list[str]:
        """For each table named so far, an expression for the caller's query, whose value `reading` takes."""
        listed = (".".join(render(name(part)) for part in row) for row in self._engine.rows(_TABLES))
        return [self._hand_over(table, execute_as) for table in listed if table in self._named]

    @contextmanager
    def reading(self, handed_over: Sequence[dict[str, Any] | None]) -> Iterator[None]:
        try:
            for each in handed_over:
                if each and each["changed"]:
                    self._copy(each["table"], each["block"], each["changed"], each["rows"] or [])
            yield
        finally:
            for copy in self._copies.values():
                self._engine.rows(f"DROP TABLE IF EXISTS {copy}")

    def _hand_over(self, table: str, execute_as: str) -> str:
        columns = [render(name(label)) for label, _ in self._engine.describe(f"FROM {table}")]
        block, values = self._blocks(table, columns)
        summary = _SUMMARY.format(table=table, block=block, values=values)
        parts = {"table": table, "block": block, "summary": summary}
        query = _HANDED_OVER.format(
            execute=execute_as,
            cells=", ".join(f"CAST({each} AS VARCHAR)" for each in columns),
            **parts,
            **{f"{label}_text": quoted(part) for label, part in parts.items()},
        )
        probe = f"SELECT {', '.join(columns)} FROM {table}"
        only_looks = caller_starts_with(r"explain\b|$")
        return _UNLESS_NEEDLESS.format(only_looks=only_looks, columns=quoted(probe), query=quoted(query))

    def _blocks(self, table: str, columns: Sequence[str]) -> tuple[str, str]:
        """The number of a row's block, and the values that show a change to the row.

        In DuckDB's own tables the row id shows inserts and deletes, so only columns with updates need reading.
        """
        with suppress(duckdb.Error):
            if '"rowid"' not in map(fold, columns):
                updated = self._engine.rows(_UPDATED.format(table=quoted(table)))
                return 'system.main.">>"(rowid, 13)', ", ".join(["rowid", *(render(name(each)) for (each,) in updated)])
        values = ", ".join(columns)
        return f'CAST(system.main.">>"(system.main.hash({values}), 54) AS BIGINT)', values

    def _copy(self, table: str, block: str, changed: list[int], blocks: list[str]) -> None:
        copy = f"temp.main._duckprivate_{secrets.token_hex(6)}"
        others = f"{block} NOT IN (SELECT unnest(CAST('{changed}' AS BIGINT[])))"
        self._engine.rows(f"CREATE TEMP TABLE {copy} AS FROM {table} WHERE {others}")
        self._copies[table] = copy
        width = len(self._engine.describe(f"FROM {copy}"))
        cells = ", ".join(f"system.main.list_extract(cells, {index + 1})" for index in range(width))
        with suppress(duckdb.Error):  # Its message could quote a row.
            for rows in blocks:
                source = f"SELECT unnest(CAST(CAST({quoted(rows)} AS JSON) AS VARCHAR[][])) AS cells"
                self._engine.rows(f"INSERT INTO {copy} SELECT {cells} FROM ({source})")
            return
        raise PrivacyError(f"the rows of {table} cannot be taken from your open transaction.\n\nCommit it first.")

    def _redirected(self, sql: str) -> str:
        def redirect(found: re.Match[str]) -> str:
            path, alias = found.groups()
            self._named.add(path)
            if path not in self._copies:
                return found[0]
            return self._copies[path] + (alias or f" AS {re.findall(_NAME, path)[-1]}")

        return _STRING_OR_PATH.sub(redirect, sql)


def caller_starts_with(pattern: str) -> str:
    """A condition on the caller's statement. While DuckDB only binds it is empty: `current_query` would fail then."""
    is_idle = "system.main.current_query_id() = 18446744073709551615"
    statement = f"CASE WHEN {is_idle} THEN '' ELSE system.main.current_query() END"
    comments = r"(\s|--.*\n|/\*([^*]|\*+[^*/])*\*+/)*"
    return f"system.main.regexp_matches({statement}, {quoted(f'(?i)^{comments}({pattern})')})"


def changed_blocks(comparison: dict[str, Any], engine: Engine) -> list[int]:
    """Those of which the cursor's summary is another than the caller's."""
    [(own,)] = engine.rows(comparison["compare"])
    ours, theirs = ({tuple(each) for each in json.loads(text or "null") or ()} for text in (own, comparison["summary"]))
    return sorted({int(block) for block, _ in ours ^ theirs})
