"""Bind a database to its ledger, so that losing the ledger cannot reset the budget."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from threading import Lock

import duckdb

from duckprivate.engines import Engine
from duckprivate.errors import LedgerError
from duckprivate.journal import Journal
from duckprivate.policy.declarations import Change, Policy
from duckprivate.policy.ledger import Ledger
from duckprivate.sql.database import Database
from duckprivate.sql.dialect import render
from duckprivate.sql.trees import name, text

# The ledgers of in-memory databases that can be opened more than once, by id.
_IN_MEMORY: dict[str, Ledger] = {}

_DATABASES = """SELECT database_name, path, readonly, system.main.current_database()
                FROM system.main.duckdb_databases()"""
_MARKS = """SELECT database_name FROM system.main.duckdb_tables()
            WHERE schema_name = '_duckprivate' AND table_name = 'ledger'"""


class Home:
    """The database that a connection starts in, and its ledger. Cursors share one.

    `exclusive` says that no other `Home` can ever reach this database.
    """

    def __init__(self, engine: Engine, ledger: str | os.PathLike[str] | None = None, exclusive: bool = False) -> None:
        self.name, self.path, self._read_only, _ = next(row for row in engine.rows(_DATABASES) if row[0] == row[3])
        self._chosen = ledger is not None
        self.rehearsal = False
        # What a statement of ours sees. `duckprivate.spark` puts its own here.
        self.database: Callable[[Engine], Database] = partial(Database, home=self.name)
        self._lock = Lock()
        self._verified: str | None = None
        self.journal = Journal()
        if ledger is None and not self.path and not exclusive:
            self.ledger = self._shared_ledger(engine)
        else:
            self.ledger = Ledger(ledger if ledger is not None else f"{self.path}.privacy" if self.path else ":memory:")

    def verified(self, engine: Engine, create: bool = False) -> Ledger:
        """The ledger, once it is known to be this database's own."""
        with self._lock:
            if self._verified is None or self._verified != self.ledger.id:
                self._verify(engine, create)
            if self.ledger.id or self.journal.is_worth_a_ledger:
                self.journal.write_to(self.ledger)
        return self.ledger

    def rehearse(self) -> None:
        """From now on nothing is drawn, and the ledger is a scratch copy that passes for the real one."""
        real, self.rehearsal = self.ledger, True
        self.ledger = real.copy_in_memory()
        self.ledger.path, self.ledger.in_memory = real.path, real.in_memory

    def start_new_ledger(self, engine: Engine) -> None:
        with self._lock:
            self._record(engine, self.ledger.start_new())

    @property
    def is_fleeting(self) -> bool:
        """Whether the ledger ends with the process, and nobody said that it should."""
        return self.ledger.in_memory and not self._chosen

    def policy(self, database: Database) -> Policy:
        """The declarations, and the history as this statement's transaction sees it."""
        return self._with_journal(self.verified(database.engine).policy(), database)

    def lasting_policy(self, database: Database | None = None) -> Policy:
        """For an ordinary statement, which a broken ledger must not stop."""
        try:
            return self._with_journal(self.ledger.policy(), database)
        except LedgerError:
            return self._with_journal(Policy(), database)

    def note(self, engine: Engine, transaction: int | None, steps: Sequence[Change]) -> None:
        """Steps that have run. What a broken ledger misses is written before it is next used."""
        with self._lock:
            self.journal.add(transaction, steps)
        if steps and transaction is None:
            with suppress(LedgerError):
                self.verified(engine)

    @contextmanager
    def committing(self, engine: Engine) -> Iterator[None]:
        steps = []
        # A transaction that has failed answers no query, and its COMMIT rolls back.
        with suppress(duckdb.Error):
            transaction = Database(engine, self.name).transaction if self.journal.has_uncommitted else None
            with self._lock:
                steps = self.journal.take(transaction)
        yield
        self.note(engine, None, steps)

    def mark_of(self, database: Database, path: str) -> str | None:
        """The id of the ledger that an attached database has recorded."""
        attached = database.catalog.attached_from(path)
        return self._recorded(database.engine, attached) if attached else None

    def claim(self, database: Database, path: str) -> None:
        """Record our ledger in an attached database that has none, if it can be written."""
        attached = database.catalog.attached_from(path)
        if (
            attached
            and not self.ledger.in_memory
            and not self.rehearsal
            and not self._recorded(database.engine, attached)
        ):
            with suppress(LedgerError):
                self._write(database.engine, self.ledger.create(), attached)

    def _with_journal(self, policy: Policy, database: Database | None) -> Policy:
        transaction = database.transaction if database and self.journal.has_uncommitted else None
        with self._lock:
            return self.journal.over(policy, transaction)

    def _verify(self, engine: Engine, create: bool) -> None:
        recorded = self._recorded(engine, self.name)
        if recorded and recorded != self.ledger.id:
            raise LedgerError(
                f"this database's ledger is not at {self.ledger.path}.\n\n"
                "Without it, what has been spent is unknown. Restore the file, or say where it is with ledger=.\n"
                "To give up the record and start from nothing, on purpose:\n"
                "    CALL start_new_privacy_ledger();"
            )
        if not recorded and (create or self.ledger.balance().budget):
            self._record(engine, self.ledger.create())
        elif recorded:
            self._verified = recorded

    def _shared_ledger(self, engine: Engine) -> Ledger:
        if recorded := self._recorded(engine, self.name):
            return _IN_MEMORY.get(recorded) or Ledger(":memory:")
        ledger = self.ledger = Ledger(":memory:")
        _IN_MEMORY[ledger.create()] = ledger
        self._write(engine, ledger.create(), self.name)
        return ledger

    def _recorded(self, engine: Engine, catalog: str) -> str | None:
        with closing(engine.cursor()) as cursor:
            if (catalog,) not in cursor.rows(_MARKS):
                return None
            rows = cursor.rows(f"SELECT id FROM {render(name(catalog))}._duckprivate.ledger")
        return rows[0][0] if rows else None

    def _record(self, engine: Engine, ledger_id: str) -> None:
        """A ledger in memory ends with the process, so no database is bound to it."""
        if not self._read_only and not self.ledger.in_memory:
            self._write(engine, ledger_id, self.name)
        self._verified = ledger_id

    def _write(self, engine: Engine, ledger_id: str, catalog: str) -> None:
        """On a connection of its own, so that the user's rollback cannot undo it."""
        schema = f"{render(name(catalog))}._duckprivate"
        try:
            with closing(engine.cursor()) as cursor:
                cursor.rows(
                    f"CREATE SCHEMA IF NOT EXISTS {schema}; "
                    f"CREATE OR REPLACE TABLE {schema}.ledger AS SELECT {render(text(ledger_id))} AS id"
                )
        except duckdb.Error as error:
            raise LedgerError(f"the ledger's id cannot be recorded in the database.\n\n{error}") from None
