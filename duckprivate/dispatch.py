"""Send each statement its own way: a release, a declaration, or DuckDB untouched."""

import re
from collections.abc import Callable, Container
from contextlib import nullcontext
from typing import Literal, TypeVar

from sqlglot import exp

from duckprivate.declare import DECLARATIONS, Command
from duckprivate.engines import Engine
from duckprivate.home import Home
from duckprivate.lineage import noting_write
from duckprivate.lineage.screen import may_write
from duckprivate.preview import privacy_preview
from duckprivate.release import release
from duckprivate.sql.dialect import render
from duckprivate.sql.function_names import functions_called
from duckprivate.sql.parameters import Parameters, bind_parameters
from duckprivate.sql.parse import parse
from duckprivate.sql.refusals import refuse
from duckprivate.sql.signatures import FUNCTIONS
from duckprivate.sql.statement import leading_word
from duckprivate.sql.trees import Node, called, changed, replace, subquery

T = TypeVar("T")
Kind = Literal["release", "command", "write", "commit", "plain"]

COMMANDS: dict[str, Command] = {**DECLARATIONS, "privacy_preview": privacy_preview}

_OURS = re.compile(r'(?:private_|privacy_|declare)\w*"?\s*[(/-]')
_COMMITS = re.compile(r"commit\b|end\s*(?:;|$|transaction|work)")
_WRITING = frozenset(
    "CREATE INSERT UPDATE DELETE MERGE COPY ALTER DROP TRUNCATE SET WITH EXECUTE EXPLAIN EXPORT IMPORT".split()
)


def may_concern_us(script: str, noted: Container[str] = ()) -> bool:
    """False only if DuckDB can have the whole script at once. This runs on every statement, so it is quick."""
    lowered = script.lower()
    return bool(_OURS.search(lowered) or _COMMITS.search(lowered) or may_write(lowered, noted))


def kind_of(statement: str) -> Kind:
    functions = functions_called(statement) if _OURS.search(statement.lower()) else set()
    if functions & FUNCTIONS:
        return "release"
    if functions & COMMANDS.keys():
        return "command"
    word = leading_word(statement)[0]
    if word in ("COMMIT", "END"):
        return "commit"
    return "write" if word in _WRITING and may_write(statement.lower()) else "plain"


def run_statement(
    statement: str,
    parameters: Parameters,
    engine: Engine,
    home: Home,
    deliver: Callable[[str], T],
    pass_on: Callable[[], T],
) -> T:
    """`deliver` runs SQL of ours to its end. `pass_on` gives DuckDB the statement as it was written."""
    kind = kind_of(statement)
    if kind == "release":
        return release(statement, parameters, engine, home, deliver)
    if kind == "plain":
        return pass_on()
    if kind == "commit":
        with home.committing(engine):
            return pass_on()
    is_write = leading_word(statement)[0] in _WRITING
    with noting_write(statement, parameters, engine, home) if is_write else nullcontext():
        return _command(statement, parameters, engine, home, deliver) if kind == "command" else pass_on()


def _command(statement: str, parameters: Parameters, engine: Engine, home: Home, deliver: Callable[[str], T]) -> T:
    word, rest = leading_word(statement)
    if word == "EXPLAIN":
        raise refuse("only a release or an ordinary query can be explained.", None, "Run the statement itself.")
    tree = bind_parameters(parse(f"FROM {rest}" if word == "CALL" else statement), parameters)
    if isinstance(tree, exp.Create) and tree.kind != "TABLE":
        advice = "It would run once, now, and its rows would then look like constants. Run it on its own."
        raise refuse("a declaration or a preview cannot stand in a view or a macro.", tree.expression, advice)
    database = home.database(engine)

    def run(node: Node) -> Node | None:
        if isinstance(node, exp.Table) and called(node.this) in COMMANDS:
            rows = COMMANDS[called(node.this)](node.this, database, home)
            return changed(subquery(rows.query()), alias=node.args.get("alias"), joins=node.args.get("joins"))
        if called(node) in COMMANDS:
            raise refuse(f"{called(node)} is a statement of its own.", node, f"Write it as: CALL {called(node)}(...);")
        return None

    with database.snapshot():
        return deliver(render(replace(tree, run)))
