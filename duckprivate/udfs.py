"""`register()`: UDFs and macros, for tools that own their connection."""

import os
import re
import secrets
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from duckprivate import errors
from duckprivate.embedded import Embedded
from duckprivate.embedded_macros import macros
from duckprivate.engines.python import PythonEngine
from duckprivate.home import Home
from duckprivate.reports import REPORTS
from duckprivate.sql.database import Database
from duckprivate.sql.function_names import functions_called

_OURS = re.compile(r"private_query|privacy_", re.IGNORECASE)
_REFUSAL = re.compile(
    r"Invalid Input Error: (PrivacyError|BudgetExceeded|LedgerError|InternalError): (.*?)(?:\n\nLINE \d+: .*)?",
    re.DOTALL,
)


def register(connection: duckdb.DuckDBPyConnection, ledger: str | os.PathLike[str] | None = None) -> None:
    """Give a DuckDB connection `private_query`, the declarations and the `privacy_*` functions.

    `ledger` is where the declarations and the budget live. By default it is `<database>.privacy`.
    """
    if not isinstance(connection, duckdb.DuckDBPyConnection):
        raise errors.PrivacyError(
            "register takes a connection from duckdb.connect().\n\nOne from duckprivate.connect() does not need it."
        )
    install(connection, Home(PythonEngine(connection, keeps_result=True), ledger))


def install(connection: duckdb.DuckDBPyConnection, home: Home) -> bool:
    """False inside a transaction, since its rollback would undo this."""
    # UDFs belong to the whole database but die with their connection, so each connection names its own.
    token = secrets.token_hex(6)
    bind_as, execute_as = f"duckprivate_bind_{token}", f"duckprivate_execute_{token}"
    # The database holds the UDFs, so a strong reference would keep it open for ever.
    owner = weakref.proxy(connection)
    embedded = Embedded(lambda: PythonEngine(owner.cursor()), home, execute_as)
    varchar = duckdb.sqltype("VARCHAR")
    connection.create_function(bind_as, embedded.bind, [varchar], varchar)
    connection.create_function(execute_as, embedded.execute, [varchar], varchar, side_effects=True)
    engine = PythonEngine(connection, keeps_result=True)
    engine.rows(macros(bind_as))
    return not Database(engine, home.name).in_transaction()


def is_mentioned(sql: str) -> bool:
    """Whether a statement that goes to DuckDB needs `install`."""
    return bool(_OURS.search(sql) and functions_called(sql) & {"private_query", *REPORTS})


@contextmanager
def refusals() -> Iterator[None]:
    """Raise a refusal that has come up through DuckDB as what it was."""
    try:
        yield
    except duckdb.InvalidInputException as error:
        if found := _REFUSAL.fullmatch(str(error)):
            raise getattr(errors, found[1])(found[2]) from None
        raise
