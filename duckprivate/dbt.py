"""A dbt-duckdb plugin: models and hooks run as they would on `duckprivate.connect()`."""

from typing import Any, Self

import duckdb
from dbt.adapters.duckdb.plugins import BasePlugin
from sqlglot import exp

from duckprivate.connection import Connection, connect
from duckprivate.errors import PrivacyError
from duckprivate.sql import scratch
from duckprivate.sql.depth import room_to_nest
from duckprivate.sql.function_names import functions_called
from duckprivate.sql.parse import parse
from duckprivate.sql.refusals import refuse
from duckprivate.sql.signatures import FUNCTIONS
from duckprivate.sql.statement import leading_word
from duckprivate.sql.trees import Node, called

_DRAWING = FUNCTIONS | {"private_query"}
_EPHEMERAL = "__dbt__cte__"


class Plugin(BasePlugin):  # type: ignore[misc]
    """Its one option, `ledger`, is that of `connect()`."""

    def initialize(self, plugin_config: dict[str, Any]) -> None:
        if not hasattr(BasePlugin, "modify_cursor"):
            raise PrivacyError("this dbt-duckdb is too old for duckprivate.\n\n    pip install 'dbt-duckdb>=1.12'")
        self._ledger = plugin_config.get("ledger")

    def configure_connection(self, conn: duckdb.DuckDBPyConnection) -> None:
        self._home = connect(conn, ledger=self._ledger).home

    def modify_cursor(self, cursor: duckdb.DuckDBPyConnection) -> Connection:
        return _Cursor(cursor, self._home)


class _Cursor(Connection):
    def execute(self, query: Any, parameters: Any = None) -> Self:
        if "private_" in query.lower():
            for statement in scratch.statements(query):
                with room_to_nest():
                    _require_table(statement)
        return super().execute(query, parameters)


def _require_table(statement: str) -> None:
    """Each reader of a view or of an ephemeral model, tests included, would get and pay for a draw of its own."""
    if not functions_called(statement) & _DRAWING or leading_word(statement)[0] in ("DESCRIBE", "EXPLAIN", "CALL"):
        return
    tree = parse(statement)
    if isinstance(tree, exp.Create) and tree.kind != "TABLE":
        _refuse_draws(tree, "a view")
    for cte in tree.find_all(exp.CTE):
        if cte.alias.startswith(_EPHEMERAL):
            _refuse_draws(cte, f"the ephemeral model {cte.alias.removeprefix(_EPHEMERAL)}")


def _refuse_draws(tree: Node, place: str) -> None:
    for use in (node for node in tree.walk() if called(node) in _DRAWING):
        raise refuse(
            f"a release cannot stand in {place}.",
            use,
            "It would be drawn and charged again each time it is read. Store one draw, by starting the model with:",
            "{{ config(materialized='table') }}",
        )
