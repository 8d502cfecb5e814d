"""Tell our statements from DuckDB's, and split a release into its query and what is done with it."""

import os
import re
from dataclasses import dataclass
from typing import Literal

import duckdb
from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.policy.declarations import Policy, Private
from duckprivate.sql import scratch
from duckprivate.sql.constants import Arguments, split
from duckprivate.sql.database import Database
from duckprivate.sql.dialect import written
from duckprivate.sql.function_names import require_known
from duckprivate.sql.parameters import Parameters, bind_parameters
from duckprivate.sql.parse import parse
from duckprivate.sql.public import check_syntax
from duckprivate.sql.refusals import misplaced, refuse, rejected
from duckprivate.sql.signatures import is_private_call
from duckprivate.sql.trees import Node, changed, select, subquery

STORES_A_QUERY = r"CREATE\s+(?:OR\s+REPLACE\s+)?(?:TEMP\w*\s+)?(?:RECURSIVE\s+)?(?:VIEW|MACRO|FUNCTION)\b"


@dataclass(frozen=True)
class Statement:
    action: Literal["run", "explain", "describe"]
    query: Node
    writer: Node | None  # the CREATE TABLE, INSERT or COPY around the query
    release_id: str | None

    @property
    def identity(self) -> str:
        """What a `release_id` is bound to: the query with its parameters, however it is laid out."""
        return written(self.query) if self.release_id else ""

    def around(self, query: Node) -> Node:
        if isinstance(self.writer, exp.Copy):
            return changed(self.writer, this=subquery(query))
        return changed(self.writer, expression=query) if self.writer else query


def leading_word(sql: str) -> tuple[str, str]:
    """A statement's first word in upper case, and what follows it."""
    found = re.match(r"(?:\s|--[^\n]*|/\*.*?\*/)*([A-Za-z]*)", sql, re.DOTALL)
    assert found
    return found[1].upper(), sql[found.end() :]


def read_statement(sql: str, parameters: Parameters) -> Statement:
    word, rest = leading_word(sql)
    if word == "EXPLAIN" and re.match(r"\s*(\([^)]*)?\bANALY[SZ]E\b", rest, re.IGNORECASE):
        raise PrivacyError(
            "EXPLAIN ANALYZE cannot be used on a release.\n\n"
            "It prints exact row counts of private data. Use EXPLAIN, which is free."
        )
    if word == "PREPARE":
        advice = "Each EXECUTE would have to be checked and charged. Run the query itself, with bound parameters."
        raise refuse("a release cannot stand in this kind of statement.", None, advice)
    if word not in ("EXPLAIN", "DESCRIBE"):
        rest = sql
    tree = parse(rest)
    # sqlglot accepts much that DuckDB does not, and could take it to mean something else.
    try:
        scratch.statements(rest)
    except duckdb.Error as error:
        raise rejected(error) from None
    if not any(map(is_private_call, tree.walk())):
        require_known(rest)
    query, writer = _split(bind_parameters(tree, parameters))
    action: Literal["run", "explain", "describe"] = (
        "explain" if word == "EXPLAIN" else "describe" if word == "DESCRIBE" else "run"
    )
    return Statement(action, query, writer, _release_id(query))


def _split(tree: Node) -> tuple[Node, Node | None]:
    if isinstance(tree, exp.Query):
        return tree, None
    if isinstance(tree, exp.Create) and tree.kind != "TABLE":
        raise misplaced(tree.expression or tree, "a view or a macro")
    query = tree.this if isinstance(tree, exp.Copy) else tree.expression
    if not isinstance(tree, exp.Create | exp.Insert | exp.Copy) or not isinstance(query, exp.Query | exp.Values):
        raise refuse(
            "a release cannot stand in this kind of statement.",
            tree,
            "It can be a SELECT, or the query of CREATE TABLE AS, INSERT or COPY. Store it in a table first.",
        )
    writer = changed(tree, with_=None, **{"this" if isinstance(tree, exp.Copy) else "expression": None})
    for part in writer.walk():
        if isinstance(part, exp.Query) or (isinstance(part, exp.Returning) and writer.args.get("conflict")):
            raise refuse("this clause could show data other than the release.", part, "Use a separate statement.")
        if isinstance(part, exp.Anonymous):
            check_syntax(part)
    if isinstance(query, exp.Values) or tree.args.get("with_"):
        query = changed(select([exp.Star()], query), with_=tree.args.get("with_"))
    return query, writer


def _release_id(query: Node) -> str | None:
    given = [
        Arguments(changed(use, expressions=[value]), ["release_id"], (), "release_id := 'name'").text("release_id")
        for use in query.walk()
        if is_private_call(use)
        for label, value in split(use)[1]
        if label == "release_id"
    ]
    if len(set(given)) > 1:
        raise PrivacyError(
            "the statement has more than one release_id.\n\nIts answer is stored as a whole. Give it one name."
        )
    return given[0] if given else None


def target_parts(writer: Node) -> list[str]:
    table = writer.this.this if isinstance(writer.this, exp.Schema) else writer.this
    return [part.name for part in table.parts]


def created_key(writer: Node, database: Database) -> str:
    temporary = writer.find(exp.TemporaryProperty) is not None
    return database.catalog.key_for_new(target_parts(writer), temporary)


def has_work(statement: Statement, database: Database, policy: Policy) -> bool:
    """Refuse a write that is sure to fail, before it is paid for. False if it would do nothing."""
    writer = statement.writer
    if isinstance(writer, exp.Create) and database.catalog.with_key(created_key(writer, database)):
        if writer.args.get("exists"):
            return False
        if not writer.args.get("replace"):
            raise refuse("the table exists already.", writer.this, "Use CREATE OR REPLACE TABLE, or another name.")
    if isinstance(writer, exp.Insert):
        target = database.catalog.find(target_parts(writer))
        if target and isinstance(policy.sources.get(target.key), Private):
            advice = "Its private rows could make the INSERT fail. Store the release in a table of its own."
            raise refuse(f"a release is inserted into the private table {target.name}.", writer.this, advice)
    if isinstance(writer, exp.Copy):
        path = writer.args["files"][0]
        folder = os.path.dirname(os.path.expanduser(path.name)) or "."
        if "://" not in path.name and not os.access(folder, os.W_OK | os.X_OK):
            raise refuse("the folder does not exist, or cannot be written.", path, "Create it first.")
    return True
