"""Note how each table is made, so that `policy.owners` can tell whose rows it holds."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

from duckprivate.engines import Engine
from duckprivate.errors import LedgerError
from duckprivate.home import Home
from duckprivate.lineage.screen import shape_of
from duckprivate.lineage.writes import Write
from duckprivate.policy.declarations import Private, Public
from duckprivate.policy.history import Step
from duckprivate.policy.keys import is_file, patterns_of, table_of
from duckprivate.sql.database import Database
from duckprivate.sql.fingerprints import glance
from duckprivate.sql.parameters import Parameters
from duckprivate.sql.trees import Node


@contextmanager
def noting_write(sql: str, parameters: Parameters, engine: Engine, home: Home) -> Iterator[None]:
    """The statement runs inside this. Nothing is asked of its connection afterwards, which would close its result."""
    shape = shape_of(sql.lower())
    if shape == "" or shape in home.journal.noted:
        yield
        return
    database = Database(engine, home.name)
    write = Write(sql, shape, parameters, database, home)
    try:
        steps = write.steps()
    finally:
        database.clean_up()
    transaction = database.transaction if steps else None
    yield
    if transaction is None and write.made and steps and steps[-1].mode == "makes":
        steps[-1] = _with_content(steps[-1], write.made, database, home)
    home.note(engine, transaction, steps)
    home.journal.noted.update([shape] if shape else [])
    for step in (each for each in steps if table_of(each.source) and each.uses):
        _claim_copy(step, database, home)
    if write.renamed:
        _carry_released(write.renamed, steps[-1].source, home)


def _with_content(step: Step, made: Node, database: Database, home: Home) -> Step:
    """So that a change that we do not see can later be told."""
    sources = home.lasting_policy().sources
    if not is_file(step.source) and not all(isinstance(sources.get(key), Public) for key in step.named):
        return step
    with closing(database.engine.cursor()) as cursor:
        return replace(step, content=glance(step.source, made, cursor))


def _claim_copy(step: Step, database: Database, home: Home) -> None:
    """Declared people who are copied into an attached database take their ledger with them."""
    owners = home.lasting_policy(database).owners
    if (owner := owners.of(owners.version(step.source))) and owner.declared:
        home.claim(database, patterns_of(step.source)[0])


def _carry_released(old: str, new: str, home: Home) -> None:
    """The output of a release stays public under a new name. Its fingerprint tells if the rename is rolled back."""
    with suppress(LedgerError):
        sources = home.ledger.policy().sources
        if isinstance(mark := sources.get(old), Public) and mark.released and not isinstance(sources.get(new), Private):
            home.ledger.declare(replace(mark, source=new, name=new.removeprefix("main.")))
            home.ledger.undeclare(old)
