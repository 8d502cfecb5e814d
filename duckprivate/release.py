"""The one path from a statement to its private result. Every way in runs it."""

from collections.abc import Callable
from typing import TypeVar

from sqlglot import exp

from duckprivate import budgets
from duckprivate.draws import draw_all
from duckprivate.draws.stand_ins import stand_ins
from duckprivate.engines import Engine
from duckprivate.home import Home
from duckprivate.lineage import noting_write
from duckprivate.policy.declarations import Private, Public
from duckprivate.policy.ledger import Ledger
from duckprivate.sql.database import Database
from duckprivate.sql.dialect import render
from duckprivate.sql.explain import explain
from duckprivate.sql.fingerprints import fingerprint
from duckprivate.sql.parameters import Parameters
from duckprivate.sql.planning.prepare import Prepared, prepare, with_released
from duckprivate.sql.planning.released import released_query
from duckprivate.sql.rows import Rows
from duckprivate.sql.statement import Statement, created_key, has_work, read_statement
from duckprivate.sql.trees import Node, select

T = TypeVar("T")


def release(sql: str, parameters: Parameters, engine: Engine, home: Home, deliver: Callable[[str], T]) -> T:
    """Check, charge and draw. `deliver` must run the SQL that it is given to its end, on `engine`."""
    statement = read_statement(sql, parameters)
    if not statement.writer or statement.action != "run":
        return _run(statement, sql, parameters, engine, home, deliver)
    # What it writes is public, like a constant.
    with noting_write(render(statement.around(select([exp.Null()]))), None, engine, home):
        return _run(statement, sql, parameters, engine, home, deliver)


def _run(
    statement: Statement, sql: str, parameters: Parameters, engine: Engine, home: Home, deliver: Callable[[str], T]
) -> T:
    ledger = home.verified(engine, create=statement.release_id is not None)
    database = home.database(engine)
    with database.snapshot():
        if statement.action != "run":
            return deliver(_looked_at(statement, database, home))
        if not has_work(statement, database, home.policy(database)):
            return deliver(database.sql(Rows([("Count", "BIGINT")], []).query()))
        result = _stored(statement, ledger)
        if result is None:
            prepared = _checked(statement, database, home)
            shown = None if parameters is None else repr(parameters)
            ledger.charge(prepared.charges, sql.strip(), shown, statement.release_id, statement.identity)
            result = _stored(statement, ledger) or _draw_and_store(statement, prepared, database, home)
        delivered = deliver(database.sql(statement.around(result)))
        if isinstance(statement.writer, exp.Create):
            _declare_released(created_key(statement.writer, database), database, home)
        return delivered


def _checked(statement: Statement, database: Database, home: Home) -> Prepared:
    policy = home.policy(database)
    prepared = prepare(statement, database, policy)
    budgets.require_lasting(prepared.private_sources, policy, home)
    budgets.require_one_ledger(prepared.private_sources, policy, database, home)
    prepared.require_true()
    budgets.claim_attached(prepared.private_sources, policy, database, home)
    for declaration in database.learned:
        home.ledger.declare(declaration)
    return prepared


def _draw(prepared: Prepared, database: Database, home: Home) -> Node:
    outcomes = stand_ins if home.rehearsal else draw_all
    released: list[Node] = []
    for index in range(len(prepared.plans)):
        plan = prepared.plan(index, released)
        released.append(released_query(plan, outcomes(plan, database)))
    prepared.require_steady()
    return with_released(prepared.query, released)


def _draw_and_store(statement: Statement, prepared: Prepared, database: Database, home: Home) -> Node:
    if statement.release_id is None:
        return _draw(prepared, database, home)
    try:
        answer = Rows.fetched(_draw(prepared, database, home), database)
    except Exception:
        home.ledger.store_failure(statement.release_id)
        raise
    return Rows.from_json(home.ledger.store_answer(statement.release_id, answer.to_json())).query()


def _stored(statement: Statement, ledger: Ledger) -> Node | None:
    answer = statement.release_id and ledger.stored_answer(statement.release_id, statement.identity)
    return Rows.from_json(answer).query() if answer else None


def _looked_at(statement: Statement, database: Database, home: Home) -> str:
    prepared = prepare(statement, database, home.policy(database))
    if statement.action == "describe":
        return f"DESCRIBE {database.sql(prepared.undrawn)}"
    return database.sql(explain(prepared, database, home.ledger.balance()).query())


def _declare_released(key: str, database: Database, home: Home) -> None:
    """The stored output of a release is public for as long as it is unchanged."""
    database.forget_catalog()
    ledger = home.verified(database.engine, create=True)
    source = database.catalog.with_key(key)
    if source and not isinstance(ledger.policy().sources.get(key), Private):
        ledger.declare(Public(key, source.name, fingerprint(source, database), released=True))
