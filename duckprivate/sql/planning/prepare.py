"""Check a whole statement, and plan each release in it, before anything is charged."""

from collections.abc import Sequence
from dataclasses import dataclass

import duckdb
from sqlglot import exp

from duckprivate import readings
from duckprivate.policy.declarations import Policy
from duckprivate.policy.ledger import Charge
from duckprivate.sql.collations import refuse_hidden_collations
from duckprivate.sql.database import Database
from duckprivate.sql.planning.build import plan_release, read_calls
from duckprivate.sql.planning.cost import charge_for
from duckprivate.sql.planning.emit import score_query
from duckprivate.sql.planning.plan import Plan
from duckprivate.sql.planning.released import Outcome, released_query
from duckprivate.sql.planning.rest import require_public
from duckprivate.sql.public import check_syntax, require_declared, require_unchanged, verify_public_sources
from duckprivate.sql.refusals import refuse, rejected
from duckprivate.sql.resolve import Resolver, scans
from duckprivate.sql.signatures import is_private_call
from duckprivate.sql.sources import Source
from duckprivate.sql.statement import Statement
from duckprivate.sql.trees import Node, replace, tag
from duckprivate.sql.via_owners import owners_of


@dataclass(frozen=True)
class Prepared:
    """`plans` are made as if every earlier release had given NULL, which is enough to check and to charge."""

    resolver: Resolver
    query: Node
    plans: Sequence[Plan]

    def reads_earlier(self, index: int) -> bool:
        return any(tag(node, "release") is not None for node in self.resolver.releases[index].walk())

    def plan(self, index: int, released: Sequence[Node]) -> Plan:
        """The plan of one release, given the queries of those before it."""
        if not self.reads_earlier(index):
            return self.plans[index]
        return plan_release(with_released(self.resolver.releases[index], released), self.resolver)

    def require_true(self) -> None:
        """Refuse if a declaration has stopped being true. This reads private rows, so EXPLAIN does not."""
        for source, reading in self.resolver.readings.items():
            declaration = self.resolver.policy.sources.get(source.key)
            owners = owners_of(declaration, Resolver(self.resolver.database, self.resolver.policy))
            readings.require_true(source, reading, self.resolver.database, owners)
        for unique in self.resolver.unique.values():
            unique.require(self.resolver.database)

    def require_steady(self) -> None:
        """After the draws: a public file that changed while they ran may have given private candidates."""
        database = self.resolver.database
        database.catalog.files.forget()
        for source, declaration in database.unsteady.items():
            require_unchanged(source, declaration, database)

    @property
    def charges(self) -> list[Charge]:
        return [
            charge_for(draw, groups_known=not self.reads_earlier(index))
            for index, plan in enumerate(self.plans)
            for draw in plan.draws
            if not draw.split.free
        ]

    @property
    def private_sources(self) -> list[Source]:
        return [source for plan in self.plans for draw in plan.draws for source in draw.rows.relation.sources]

    @property
    def undrawn(self) -> Node:
        """The query with NULL for every released value."""
        return with_released(self.query, [undrawn(plan) for plan in self.plans])


def prepare(statement: Statement, database: Database, policy: Policy) -> Prepared:
    resolver = Resolver(database, policy)
    query = resolver.resolve(statement.query)
    for use in filter(is_private_call, query.walk()):
        raise refuse(
            "a private function stands outside a SELECT.",
            use,
            "Write it as: SELECT PRIVATE_...(...) FROM ...",
        )
    trees = [*resolver.releases, query]
    for tree in trees:
        check_syntax(tree)
    enforced = [each for each in resolver.releases if not any(call.trusted for call in read_calls(each))]
    require_declared(item for tree in (*enforced, query) for item in scans(tree))
    require_public(query)
    verify_public_sources(exp.Tuple(expressions=trees), database, policy)
    plans: list[Plan] = []
    for release in resolver.releases:
        plans.append(plan_release(with_released(release, [undrawn(plan) for plan in plans]), resolver))
        for draw in plans[-1].draws:
            database.check(score_query(draw), draw.call.use)
    for source in resolver.sources:
        refuse_hidden_collations(source, database)
    prepared = Prepared(resolver, query, plans)
    _bind(statement, prepared.undrawn, database)
    return prepared


def _bind(statement: Statement, query: Node, database: Database) -> None:
    """Let DuckDB find its own objections to the rest of the statement, while they are still free."""
    sql = database.sql(statement.around(query))
    try:
        database.engine.describe(f"EXPLAIN {sql}" if statement.writer else sql)
    except duckdb.Error as error:
        raise rejected(error) from None


def undrawn(plan: Plan) -> Node:
    return released_query(plan, [Outcome()] * len(plan.draws))


def with_released(tree: Node, released: Sequence[Node]) -> Node:
    def rule(node: Node) -> Node | None:
        index: int | None = tag(node, "release")
        return None if index is None else released[index]

    return replace(tree, rule) if released else tree
