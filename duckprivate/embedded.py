"""Run our statements from inside a query of DuckDB's, on a connection that is not ours.

A table macro hands a request to `bind`, which checks it and writes a query with the right columns. That query
calls `execute`, which does the work on a cursor. DuckDB binds more often than it runs, and also under EXPLAIN,
so only `execute` may draw, charge or declare.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from threading import Lock
from typing import Any

import duckdb
from sqlglot import exp

from duckprivate import preview
from duckprivate.dispatch import COMMANDS, kind_of, run_statement
from duckprivate.embedded_macros import MACROS, NOT_GIVEN, PARAMETERS, SETTINGS, TABLES
from duckprivate.embedded_rows import CallersView, caller_starts_with, changed_blocks
from duckprivate.engines import Engine
from duckprivate.errors import InternalError, PrivacyError
from duckprivate.home import Home
from duckprivate.reports import REPORTS
from duckprivate.sql import scratch
from duckprivate.sql.depth import room_to_nest
from duckprivate.sql.dialect import render, written
from duckprivate.sql.function_names import require_known
from duckprivate.sql.planning.prepare import prepare
from duckprivate.sql.refusals import quoted, refuse
from duckprivate.sql.rows import Rows
from duckprivate.sql.signatures import FUNCTIONS
from duckprivate.sql.statement import STORES_A_QUERY, read_statement
from duckprivate.sql.trees import Node, call, cast, column, fold, named, number, text

Request = dict[str, Any]  # as `embedded_macros` writes it

_DECLARED = [("declaration", "VARCHAR")]
_EXPLAINED = [("explain_key", "VARCHAR"), ("explain_value", "VARCHAR")]
_UNSEEN = (
    "This statement runs on a connection of its own. It sees no temporary table, no DataFrame and no table\n"
    "whose creation is uncommitted. Store the rows in the database and commit, or use duckprivate.connect()."
)

_RESULT = """
SELECT {columns} FROM (
    SELECT unnest(CAST(CASE WHEN answer.refusal IS NULL THEN answer.rows
                            ELSE system.main.error(CAST(answer.refusal AS VARCHAR)) END AS VARCHAR[][])) AS cells
    FROM (SELECT CAST(CAST({execute}(system.main.to_json({{
        'request': {request},
        'connection': system.main.current_connection_id(),
        'query': system.main.current_query_id(),
        'tables': ({tables}),
        'macros': ({macros}),
        'rows': system.main.list_value({rows})
    }})) AS JSON) AS STRUCT(refusal VARCHAR, rows VARCHAR[][])) AS answer))
"""


class Embedded:
    """`cursor` opens another connection to the database. `execute_as` is the name of `execute` in SQL."""

    def __init__(self, cursor: Callable[[], Engine], home: Home, execute_as: str) -> None:
        self._cursor = cursor
        self._home = home
        self._execute_as = execute_as
        self._lock = Lock()
        self._latest: dict[int, tuple[int, dict[str, str]]] = {}  # each connection's last query, and its answers

    def bind(self, request: str) -> str:
        """The SQL that stands for the request. If it is refused, binding that SQL fails with the reason."""
        try:
            with room_to_nest():
                columns, rows = self._columns(json.loads(request))
        except Exception as error:
            return f"FROM system.main.query(system.main.error({render(text(_message(error)))}))"
        cells = (call("list_extract", column("cells"), number(index + 1)) for index in range(len(columns)))
        items = [named(cast(cell, type_name), label) for cell, (label, type_name) in zip(cells, columns)]
        result = _RESULT.format(
            columns=", ".join(render(item, ()) for item in items),
            execute=self._execute_as,
            request=render(text(request)),
            tables=TABLES,
            rows=", ".join(f"system.main.to_json({each})" for each in rows),
            macros="NULL" if json.loads(request)["function"] in REPORTS else MACROS,
        )
        return _unless_stored(result) if json.loads(request)["function"] == "private_query" else result

    def execute(self, message: str) -> str:
        """DuckDB may evaluate a call many times within one query. They all get the first answer."""
        caller = json.loads(message)
        with self._lock:
            if "compare" in caller:
                with closing(self._cursor()) as engine:
                    return json.dumps(changed_blocks(caller, engine))
            query, answers = self._latest.get(caller["connection"], (None, {}))
            if query != caller["query"]:
                answers = {}
                self._latest[caller["connection"]] = caller["query"], answers
            if caller["request"] not in answers:
                answers[caller["request"]] = self._answer(json.loads(caller["request"]), caller)
            return answers[caller["request"]]

    def _columns(self, request: Request) -> tuple[list[tuple[str, str]], list[str]]:
        """The result's columns, and the expressions by which the caller hands over its rows."""
        function = request["function"]
        if function in FUNCTIONS:
            raise refuse(
                f"on this connection, a query with {function.upper()} must be wrapped.",
                None,
                "DuckDB would run it without the checks that make it private. Write it as:",
                f"FROM private_query($$ SELECT {function.upper()}(...) FROM ... $$);",
            )
        if not PARAMETERS[function] and _given(request):
            raise PrivacyError(f"{function} takes no arguments.")
        if function in COMMANDS:
            return preview.COLUMNS if function == "privacy_preview" else _DECLARED, []
        with self._session(request) as engine:
            if function in REPORTS:
                return list(REPORTS[function](self._home.ledger).columns), []
            view = CallersView(engine)
            return _release_columns(_statement(request), engine, self._home), view.hand_overs(self._execute_as)

    def _answer(self, request: Request, caller: dict[str, Any]) -> str:
        try:
            with room_to_nest(), self._session(request) as engine:
                if report := REPORTS.get(request["function"]):
                    rows = report(self._home.verified(engine)).values
                else:
                    engine.hidden = _hidden(caller, engine)
                    deliver = partial(_as_text, engine)
                    with CallersView(engine).reading(caller["rows"]):
                        rows = run_statement(_statement(request), None, engine, self._home, deliver, _never)
        except Exception as error:
            return json.dumps({"refusal": _message(error), "rows": None})
        return json.dumps({"refusal": None, "rows": rows})

    @contextmanager
    def _session(self, request: Request) -> Iterator[Engine]:
        """A cursor that reads SQL as the caller's connection does."""
        with closing(self._cursor()) as engine:
            for setting, value in _value(SETTINGS, engine).items():
                if request["settings"][setting] != value:
                    engine.rows(f"SET SESSION {setting} = {render(text(request['settings'][setting]))}")
            yield engine


def _unless_stored(query: str) -> str:
    refusal = refuse(
        "a release cannot stand in a view or a macro.",
        None,
        "It would be drawn and charged again each time it is read. Store one draw instead:",
        "CREATE TABLE winner AS FROM private_query($$ SELECT ... $$);",
    )
    return (
        f"FROM system.main.query(CASE WHEN {caller_starts_with(STORES_A_QUERY)} "
        f"THEN system.main.error({quoted(_message(refusal))}) ELSE {quoted(query)} END)"
    )


def _given(request: Request) -> dict[str, list[Any]]:
    return {label: value for label, value in request["arguments"].items() if value[0] != NOT_GIVEN}


def _statement(request: Request) -> str:
    function, given = request["function"], _given(request)
    if function == "private_query":
        return _release(given.get("query", [None])[0] or "")
    first = PARAMETERS[function][:1]
    values = {label: _constant(*value) for label, value in given.items()}
    arguments = [
        value if label in first else exp.PropertyEQ(this=exp.to_identifier(label), expression=value)
        for label, value in values.items()
    ]
    return f"CALL {written(call(function, *arguments))}"


def _release(script: str) -> str:
    statements = scratch.statements(script)
    if len(statements) != 1 or kind_of(statements[0]) != "release":
        if len(statements) == 1:
            require_known(script)
        raise refuse(
            "private_query takes one query with a PRIVATE_* function.",
            None,
            "The result of anything else would not be private. Write it as:",
            "FROM private_query($$ SELECT PRIVATE_ARGMAX(...) FROM ... $$);",
        )
    return statements[0]


def _constant(value: str | None, type_name: str) -> Node:
    return text(value) if value is not None and type_name == "VARCHAR" else scratch.typed(value, type_name)


def _release_columns(sql: str, engine: Engine, home: Home) -> list[tuple[str, str]]:
    statement = read_statement(sql, None)
    if statement.writer:
        raise refuse(
            "private_query cannot write.",
            None,
            "It would write on a connection of its own, outside your transaction. Put the write around it:",
            "CREATE TABLE winner AS FROM private_query($$ SELECT ... $$);",
        )
    ledger = home.verified(engine)
    if statement.action == "explain":
        return _EXPLAINED
    if statement.action == "describe":
        return engine.describe("FROM (DESCRIBE SELECT 1)")
    if stored := statement.release_id and ledger.stored_answer(statement.release_id, statement.identity):
        return list(Rows.from_json(stored).columns)
    database = home.database(engine)
    with database.snapshot():
        return database.describe(prepare(statement, database, home.policy(database)).undrawn)


def _hidden(caller: dict[str, Any], engine: Engine) -> frozenset[tuple[str, str, str]]:
    """The names that mean one thing to the caller, and another or nothing to the cursor."""
    theirs = {tuple(entry) for entry in (*(caller["tables"] or ()), *(caller["macros"] or ()))}
    # Listing macros is slow, and the cursor has no temporary ones.
    has_stored_macros = any(catalog != "temp" for catalog, *_ in caller["macros"] or ())
    listings = (TABLES, MACROS) if has_stored_macros else (TABLES,)
    ours = {tuple(entry) for listing in listings for entry in _value(f"({listing})", engine) or ()}
    names = {(fold(catalog), fold(schema), fold(item)) for catalog, schema, item, *_ in theirs ^ ours}
    return frozenset(names - {("temp", "main", f"{function}()") for function in (*PARAMETERS, *FUNCTIONS)})


def _value(expression: str, engine: Engine) -> Any:
    [(value,)] = engine.rows(f"SELECT CAST(system.main.to_json({expression}) AS VARCHAR)")
    return json.loads(value or "null")


def _as_text(engine: Engine, sql: str) -> list[tuple[Any, ...]]:
    return engine.rows(f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ({sql})")


def _never() -> Any:
    raise InternalError("a statement that is not ours reached private_query.")


def _message(error: Exception) -> str:
    """DuckDB can raise only errors of its own, so the kind of ours goes in the text."""
    if isinstance(error, PrivacyError) and str(error).startswith("there is no table"):
        return f"PrivacyError: {error}\n{_UNSEEN}"
    if isinstance(error, PrivacyError):
        return f"{type(error).__name__}: {error}"
    if isinstance(error, duckdb.InterruptException):
        return str(error)
    if isinstance(error, duckdb.Error):
        return f"PrivacyError: {error}"
    return f"InternalError: duckprivate failed with {type(error).__name__}: {error}"
