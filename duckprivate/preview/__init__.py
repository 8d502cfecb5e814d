"""`privacy_preview`: what a release would ask of the data. It is NOT private, and charges nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from duckprivate.errors import PrivacyError
from duckprivate.home import Home
from duckprivate.preview.answers import Answers, measurable
from duckprivate.preview.cuts import CUTS, cuts
from duckprivate.preview.scores import of_scores
from duckprivate.preview.values import of_values
from duckprivate.sql.constants import Arguments
from duckprivate.sql.database import Database
from duckprivate.sql.dialect import written
from duckprivate.sql.planning.cells import CELL
from duckprivate.sql.planning.plan import Draw, OfValues, Plan
from duckprivate.sql.planning.prepare import Prepared, prepare
from duckprivate.sql.planning.released import Outcome, released_query
from duckprivate.sql.refusals import refuse
from duckprivate.sql.rows import Rows
from duckprivate.sql.signatures import is_private_call
from duckprivate.sql.statement import read_statement
from duckprivate.sql.trees import Node, call, cast, select, text

GROUPS = 10_000

_USAGE = "FROM privacy_preview($$ SELECT PRIVATE_ARGMAX(...) ... $$ [, eps := [0.1, 1]])"
# A table that is too wide for the screen loses its middle, so what matters most is at the ends.
COLUMNS = [
    ("privacy", "VARCHAR"),
    ("group", "VARCHAR"),
    ("eps", "DOUBLE"),
    ("call", "VARCHAR"),
    *((label, "BIGINT") for label in CUTS),
    ("outlook", "VARCHAR"),
    ("unclipped", "VARCHAR"),
    ("clipped", "VARCHAR"),
    ("chance", "DOUBLE"),
]


def privacy_preview(use: Node, database: Database, home: Home) -> Rows:
    arguments = Arguments(use, ["query"], ["eps"], _USAGE)
    sql, eps = arguments.text("query"), _eps(arguments)
    statement = replace(read_statement(sql, None), writer=None)
    if not any(map(is_private_call, statement.query.walk())):
        raise arguments.wrong("the query to preview has no private function.", arguments["query"])
    prepared = prepare(statement, database, home.policy(database))
    prepared.require_true()
    home.verified(database.engine, create=True).note("preview, not private", sql.strip())
    return Rows.of(COLUMNS, list(_rows(prepared, eps, database)))


def _eps(arguments: Arguments) -> list[Fraction]:
    if "eps" not in arguments:
        return []
    values = arguments.numbers("eps") or [arguments.number("eps")]
    if min(values) <= 0:
        raise arguments.wrong("eps must be above zero.", arguments["eps"])
    return values


def _rows(prepared: Prepared, eps: Sequence[Fraction], database: Database) -> Iterator[tuple[object, ...]]:
    """A release that reads an earlier one is shown as if that one had given its clipped answer."""
    released: list[Node] = []
    for index in range(len(prepared.plans)):
        plan = prepared.plan(index, released)
        groups, outcomes = _group_names(plan, database), []
        for draw in plan.draws if groups else ():
            answers, cut = _answers(plan, draw, database), cuts(measurable(draw), database)
            outcomes.append(answers.outcome)
            for group, name in enumerate(groups):
                for each in eps or [draw.call.eps]:
                    chance, words = answers.outlook(group, replace(draw, call=replace(draw.call, eps=each)))
                    shown = words, answers.unclipped[group], answers.clipped[group], chance
                    yield "NOT PRIVATE", name, float(each), written(draw.call.use), *cut[group], *shown
        released.append(released_query(plan, outcomes or [Outcome()] * len(plan.draws)))


def _answers(plan: Plan, draw: Draw, database: Database) -> Answers:
    try:
        return of_values(plan, draw, database) if isinstance(draw, OfValues) else of_scores(plan, draw, database)
    except PrivacyError as error:
        raise PrivacyError(f"the release would fail: {error}") from None


def _group_names(plan: Plan, database: Database) -> list[str | None]:
    if plan.groups.size > GROUPS:
        problem = f"a preview shows at most {GROUPS:,} groups, and this release has {plan.groups.size:,}."
        raise refuse(problem, None, "Narrow the groups with WHERE.")
    if not plan.groups.table:
        return [None]
    keys = [call("coalesce", cast(each.node, "VARCHAR"), text("NULL")) for each in plan.groups.columns.values()]
    return [", ".join(row) for row in database.public_rows(select(keys, plan.groups.table, order=[CELL]))]
