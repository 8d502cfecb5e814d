"""`connect()`: a DuckDB connection on which the private functions work as they are."""

import os
import re
import sys
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from types import FrameType, TracebackType
from typing import Any, Self, TypeVar

import duckdb

from duckprivate.dispatch import kind_of, may_concern_us, run_statement
from duckprivate.engines.python import PythonEngine
from duckprivate.errors import PrivacyError
from duckprivate.home import Home
from duckprivate.lineage import noting_write
from duckprivate.sql.depth import room_to_nest
from duckprivate.sql.function_names import functions_called, naming_ours
from duckprivate.sql.refusals import misplaced, quoted, rejected, spelled
from duckprivate.sql.statement import STORES_A_QUERY, leading_word
from duckprivate.udfs import install, is_mentioned, refusals

T = TypeVar("T")

_BEGINS_OR_ROLLS_BACK = re.compile(r"(?:begin|start|rollback|abort)\s*(?:$|[;/-]|transaction|work|read)")
# Whether a transaction is open after a statement that starts with this word.
_OPENS = {"BEGIN": True, "START": True, "COMMIT": False, "END": False, "ROLLBACK": False, "ABORT": False}
# DuckDB's methods that give back the connection, for chaining.
_CHAINED = frozenset("checkpoint create_function remove_function unregister".split())
_CALL = compile("__duckprivate_call()", "<duckprivate>", "eval")


def connect(
    database: "str | os.PathLike[str] | duckdb.DuckDBPyConnection" = ":memory:",
    read_only: bool = False,
    config: Mapping[str, Any] | None = None,
    *,
    ledger: str | os.PathLike[str] | None = None,
    spark: Any = None,
) -> "Connection":
    """Open a database as `duckdb.connect` does, or wrap an open connection.

    `ledger` is where the declarations and the budget live. By default it is `<database>.privacy`.
    With a `spark` session, its tables are named `spark.<table>` in declarations and releases.
    """
    if isinstance(database, duckdb.DuckDBPyConnection):
        return _wrap(database, ledger, spark, exclusive=False)
    plain = duckdb.connect(os.fspath(database), read_only, dict(config or {}))
    try:
        return _wrap(plain, ledger, spark, exclusive=database in (":memory:", ""))
    except BaseException:
        plain.close()
        raise


def _wrap(
    plain: duckdb.DuckDBPyConnection, ledger: str | os.PathLike[str] | None, spark: Any, exclusive: bool
) -> "Connection":
    home = Home(PythonEngine(plain, keeps_result=True), ledger, exclusive)
    if spark is not None:
        from duckprivate.spark import attach  # pyspark is optional

        attach(home, spark)
    return Connection(plain, home)


class Connection:
    """All that is not defined here is DuckDB's own."""

    def __init__(self, plain: duckdb.DuckDBPyConnection, home: Home) -> None:
        self._plain = plain
        self._home = home
        self._installed = False
        self._result: duckdb.DuckDBPyRelation | None = None
        self._streams: set[str] = set()
        self._has_begun = False  # for when DuckDB cannot be asked

    def __getattr__(self, attribute: str) -> Any:
        value = getattr(self._plain, attribute)
        if attribute in _CHAINED:
            return lambda *arguments, **options: value(*arguments, **options) and self
        if callable(value):
            vars(self)[attribute] = value
        return value

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    @property
    def home(self) -> Home:
        """For the other ways in: this database's ledger."""
        return self._home

    def cursor(self) -> "Connection":
        return Connection(self._plain.cursor(), self._home)

    def duplicate(self) -> "Connection":
        return self.cursor()

    def register(self, view_name: str, python_object: object) -> Self:
        self._engine().register(view_name, python_object)
        return self

    def append(self, table_name: str, *arguments: Any, **options: Any) -> Self:
        """Its rows come from outside, as parameters do."""
        insert = f"INSERT INTO {spelled(table_name)} VALUES (?)"
        with self._engine() as engine, noting_write(insert, None, engine, self._home):
            self._plain.append(table_name, *arguments, **options)
        return self

    def in_transaction(self) -> bool:
        return self._home.database(self._engine()).in_transaction()

    def begin(self) -> Self:
        self._plain.begin()
        self._has_begun = True
        return self

    def commit(self) -> Self:
        """Outside a transaction DuckDB does nothing and keeps unread rows, so no query of ours may drop them."""
        is_open, self._has_begun = self._has_begun, False
        # An unfinished result holds the connection, and a failed transaction answers no query.
        with suppress(duckdb.Error):
            is_open = is_open or self.in_transaction()
        if is_open:
            self._plain.abort()
            with self._home.committing(self._engine(keeps_result=False)):
                self._plain.commit()
        else:
            self._plain.commit()
        return self

    def rollback(self) -> Self:
        self._has_begun = False
        self._plain.rollback()
        return self

    def execute(self, query: Any, parameters: Any = None) -> Self:
        caller = sys._getframe(1)
        if not self._concerns_us(text := _text(query)):
            _as_caller(caller, self._plain.execute, query, parameters)
            return self
        result = self._run(
            text, parameters, caller, lambda sql: _as_caller(caller, self._plain.execute, sql, parameters)
        )
        if isinstance(result, duckdb.DuckDBPyRelation):
            self._result = result
            # CALL runs to its end, so an unread result does not keep the connection busy.
            self._plain.execute(f"CALL system.main.query({quoted(result.sql_query())})")
        return self

    def executemany(self, query: Any, parameters: Iterable[Any] | None = None) -> Self:
        caller, text = sys._getframe(1), _text(query)
        if may_concern_us(text) and (kind_of(text) in ("release", "command") or is_mentioned(text)):
            for each in parameters or ():
                _as_caller(caller, self.execute, text, each)
        else:
            self._run(text, None, caller, lambda sql: _as_caller(caller, self._plain.executemany, sql, parameters))
        return self

    def sql(self, query: Any, *, alias: str = "", params: Any = None) -> duckdb.DuckDBPyRelation:
        """As DuckDB's, but a release runs now, once: its relation holds that one draw."""
        caller = sys._getframe(1)

        def pass_on(sql: Any) -> Any:
            return _as_caller(caller, self._plain.sql, sql, alias=alias, params=params)

        if not self._concerns_us(text := _text(query)):
            return pass_on(query)  # type: ignore[no-any-return]
        relation: duckdb.DuckDBPyRelation = self._run(text, params, caller, pass_on, keeps_result=True)
        return relation.set_alias(alias) if alias and relation is not None else relation

    query = from_query = sql

    def note_export(self, query: str, parameters: Any, path: str) -> None:
        """Record that a query's rows are about to be written to a file by other means than COPY."""
        copy = f"COPY ({query}\n) TO {quoted(path)}"
        with room_to_nest(), self._engine() as engine, noting_write(copy, parameters, engine, self._home):
            pass

    def _concerns_us(self, script: str) -> bool:
        return may_concern_us(script, self._home.journal.noted) or bool(_BEGINS_OR_ROLLS_BACK.search(script.lower()))

    def _engine(self, variables: Mapping[str, object] | None = None, keeps_result: bool = True) -> PythonEngine:
        return PythonEngine(self._plain, variables, self._streams, keeps_result)

    def _run(
        self, script: str, parameters: Any, caller: FrameType, pass_on: Callable[[str], Any], keeps_result: bool = False
    ) -> Any:
        """As in DuckDB, the parameters and the result are those of the last statement.

        Also as in DuckDB, `execute` drops the unread rows of the one before, unless it has a syntax error.
        """
        *earlier, last = self._statements(script) or [script]
        if (
            earlier
            and parameters
            and any(each.named_parameters for each in self._plain.extract_statements(script)[:-1])
        ):
            raise PrivacyError("only the last statement of a script can have parameters.\n\nRun the others first.")
        if not keeps_result:
            self._plain.abort()
        finish = partial(self._once, caller, None) if keeps_result else partial(self._complete, caller)
        for statement in earlier:
            self._run_one(statement, None, caller, finish, keeps_result)
        return self._run_one(last, parameters, caller, pass_on, keeps_result)

    def _run_one(
        self, statement: str, parameters: Any, caller: FrameType, pass_on: Callable[[str], Any], keeps_result: bool
    ) -> Any:
        self._has_begun = _OPENS.get(leading_word(statement)[0], self._has_begun)
        if is_mentioned(statement) and kind_of(statement) != "release":
            is_stored = re.match(STORES_A_QUERY, " ".join(leading_word(statement)), re.IGNORECASE)
            if is_stored and "private_query" in functions_called(statement):
                raise misplaced(None, "a view or a macro")
            self._installed = self._installed or install(self._plain, self._home)
            pass_on = partial(self._once, caller, parameters)
        variables = ChainMap(caller.f_locals, caller.f_globals)
        with room_to_nest(), naming_ours(), self._engine(variables, keeps_result) as engine:
            return run_statement(statement, parameters, engine, self._home, self._deliver, lambda: pass_on(statement))

    def _once(self, caller: FrameType, parameters: Any, statement: str) -> duckdb.DuckDBPyRelation | None:
        """Run a statement that calls our UDFs now, so that it draws once and its refusals keep their class."""
        with refusals():
            relation = _as_caller(caller, self._plain.sql, statement, params=parameters)
            return relation if relation is None else relation.materialize()

    def _statements(self, script: str) -> list[str]:
        try:
            return [statement.query for statement in self._plain.extract_statements(script)]
        except duckdb.ParserException as error:
            if kind_of(script) in ("release", "command"):
                raise rejected(error) from None
            raise

    def _deliver(self, sql: str) -> duckdb.DuckDBPyRelation:
        return self._plain.sql(sql).materialize()

    def _complete(self, caller: FrameType, statement: str) -> Any:
        return _as_caller(caller, self._plain.execute, statement).complete()


def _text(query: Any) -> str:
    return query if isinstance(query, str) else str(getattr(query, "query", ""))


def _as_caller(caller: FrameType, method: Callable[..., T], *arguments: Any, **options: Any) -> T:
    """DuckDB finds a DataFrame among the variables of the frame that calls it, so lend it the user's."""
    own = caller.f_locals
    variables = {} if own is caller.f_globals else dict(own)
    variables["__duckprivate_call"] = partial(method, *arguments, **options)
    result: T = eval(_CALL, caller.f_globals, variables)
    return result
