"""The user's database for the length of one statement: one snapshot, and our temporary tables."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count
from typing import Any

import duckdb
import pyarrow as pa
from sqlglot import exp

from duckprivate.engines import Engine
from duckprivate.errors import PrivacyError
from duckprivate.policy.declarations import Declaration, Public
from duckprivate.sql.catalog import Catalog
from duckprivate.sql.dialect import render
from duckprivate.sql.files import unreadable
from duckprivate.sql.refusals import refuse, rejected
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, name, select, tagged


class Database:
    def __init__(self, engine: Engine, home: str) -> None:
        self.engine = engine
        self._home = home
        self._prefix = f"_duckprivate_{secrets.token_hex(4)}"
        self._numbers = count()
        self._columns: dict[Node, list[tuple[str, str]]] = {}
        self._rendered: dict[int, tuple[Node, str]] = {}
        self._adopted: list[str] = []
        self.undoings: list[str] = []  # statements that put back the settings that this one has changed
        self.unsteady: dict[Source, Public] = {}  # public files have no snapshot, so they are checked again
        self.learned: list[Declaration] = []  # what was settled on the way, for the ledger to keep
        self.staged: list[tuple[str, Node]] = []

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.engine, self._home, self._adopted)

    def forget_catalog(self) -> None:
        """After the statement has created a table."""
        vars(self).pop("catalog", None)
        self._columns.clear()

    def sql(self, tree: Node) -> str:
        """By the tree's identity, since trees that are equal can differ in their tags."""
        if id(tree) not in self._rendered:
            self._rendered[id(tree)] = tree, self.catalog.macros.render(tree)
        return self._rendered[id(tree)][1]

    def columns(self, source: Source) -> list[tuple[str, str]]:
        """As DuckDB has them, before any reading."""
        return self.columns_of(source.scan)

    def columns_of(self, item: Node) -> list[tuple[str, str]]:
        if item not in self._columns:
            self._columns[item] = self.describe(item, item if isinstance(item, exp.Table) else None)
        return self._columns[item]

    def describe(self, query: Node, at_fault: Node | None = None) -> list[tuple[str, str]]:
        try:
            return self.engine.describe(self.sql(query if type(query) is exp.Select else select([exp.Star()], query)))
        except duckdb.Error as error:
            raise unreadable(error, at_fault) or rejected(error, at_fault) from None

    def check(self, query: Node, at_fault: Node) -> None:
        """Find the objections to a score query while they are still free."""
        self.describe(query, at_fault)

    def shown(self, query: Node) -> str:
        """A score query as it would run."""
        return render(query, pretty=True)

    def public_rows(self, query: Node, at_fault: Node | None = None) -> list[tuple[Any, ...]]:
        """Run a statement that reads nothing private, so that its errors are safe to show."""
        try:
            return self.engine.rows(self.sql(query))
        except duckdb.Error as error:
            raise unreadable(error, at_fault) or rejected(error, at_fault) from None

    def private_rows(self, query: Node) -> list[tuple[Any, ...]]:
        """Run a check of private rows. DuckDB's own errors could quote one."""
        with suppress(PrivacyError):
            return self.public_rows(query)
        advice = "Its message is withheld, since it could quote a private row. Read the source in an ordinary query."
        raise refuse("the engine cannot read a private source.", None, advice)

    def batches(self, query: Node) -> Iterator[pa.RecordBatch]:
        return (batch for batch in self.engine.batches(self.sql(query)) if batch.num_rows)

    def stage(self, query: Node, at_fault: Node | None = None) -> tuple[exp.Table, int]:
        """Store a query's rows in a temporary table, and count them."""
        table_name = f"{self._prefix}_{next(self._numbers)}"
        table = exp.Table(this=name(table_name), db=name("main"), catalog=name("temp"))
        temporary = exp.Properties(expressions=[exp.TemporaryProperty()])
        create = exp.Create(this=table, kind="TABLE", expression=query, properties=temporary)
        self.staged.append((table_name, query))
        [(rows,)] = self.public_rows(create, at_fault)
        return tagged(table, staged=True), rows

    @cached_property
    def transaction(self) -> int | None:
        """The number of the user's open transaction."""
        first, second = (self.engine.rows("SELECT system.main.txid_current()")[0][0] for _ in range(2))
        return int(first) if first == second else None

    def in_transaction(self) -> bool:
        return self.transaction is not None

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Names, fingerprints and scores all come from one transaction: the user's, or else our own."""
        own = not self.in_transaction()
        if own:
            self.engine.run("BEGIN")
        try:
            yield
        except BaseException:
            with suppress(duckdb.Error):
                self.clean_up(before=["ROLLBACK"] if own else [])
            raise
        self.clean_up(after=["COMMIT"] if own else [])

    def clean_up(self, before: Sequence[str] = (), after: Sequence[str] = ()) -> None:
        drops = [f"DROP TABLE IF EXISTS temp.main.{table}" for table, _ in self.staged]
        drops += [f"DROP VIEW IF EXISTS temp.main.{view}" for view in self._adopted]
        if statements := [*before, *drops, *self.undoings, *after]:
            self.engine.run("; ".join(statements))
