"""All that a statement can reach, whether or not its rows can be followed.

This errs towards more: a name counts even where a CTE hides it.
"""

import re
from contextlib import suppress

import duckdb
from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.policy.history import PREVIEW, UNSEEN
from duckprivate.sql import scratch
from duckprivate.sql.catalog import Place
from duckprivate.sql.database import Database
from duckprivate.sql.dialect import KEYWORD_FUNCTIONS, render
from duckprivate.sql.files import is_reader, paths_in
from duckprivate.sql.flow import type_named
from duckprivate.sql.function_names import functions_called
from duckprivate.sql.parse import parse, tokenize
from duckprivate.sql.resolve import GENERATORS
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, call, called, cast, fold, select


def variable_key(label: str) -> str:
    return f"variable:{fold(label)}"


def type_key(label: str) -> str:
    """An ENUM can hold private values."""
    return f"state:{fold(label)}"


def files_read(reader: Node, database: Database) -> Source | None:
    """The paths may come from a variable, or from a macro."""
    paths = paths_in(reader) or _texts(reader, database)
    return database.catalog.files.source(paths, reader) if paths else None


def _texts(use: Node, database: Database) -> list[str]:
    """The value of a table function's first argument, which is a text or a list of them."""
    first = use.expressions[0] if use.expressions else exp.Null()
    with suppress(duckdb.Error):
        # Binding the call works its argument out, and cannot abort a transaction as running a query can.
        database.engine.describe(render(select([exp.Star()], exp.Table(this=use))))
        [(_, kind)] = database.engine.describe(render(select([first])))
        value = cast(call("unnest", first) if kind.endswith("]") else first, "VARCHAR")
        return [each for (each,) in database.engine.rows(render(select([value]))) if each]
    return []


class Mentions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._seen: set[str] = set()
        self.sources: dict[str, Source] = {}
        self.others: dict[str, None] = {}  # the keys of variables and types, PREVIEW and UNSEEN

    def in_tree(self, tree: Node, within: Place | None = None) -> None:
        for node in tree.walk():
            if isinstance(node, exp.Table) and not called(node.this):
                self._named([part.name for part in node.parts], within)
                if fold(node.db) in ("information_schema", "pg_catalog") or fold(node.name).startswith("duckdb_"):
                    self.others[UNSEEN] = None
            elif isinstance(node, exp.Table):
                self._table_function(node.this)
            elif isinstance(node, exp.Placeholder):
                self.others[UNSEEN if not node.name or node.name.isdigit() else variable_key(node.name)] = None
            elif isinstance(node, exp.DataType) and node.this == exp.DType.USERDEFINED:
                self.others[type_key(type_named(node))] = None
            elif called(node):
                self._function(node)

    def in_words(self, sql: str) -> None:
        with suppress(PrivacyError):
            for token in tokenize(sql):
                self._named([token.text], None, anywhere=True)
        for function in functions_called(sql):
            self._macro(function)

    def in_view(self, view: Source) -> None:
        self._in_text(view.definition, view.place)

    def _named(self, parts: list[str], within: Place | None, anywhere: bool = False) -> None:
        catalog = self._database.catalog
        for source in filter(None, [catalog.find(parts, within), *(catalog.all_called(parts[-1]) if anywhere else ())]):
            self.sources[source.key] = source
            if source.kind == "view":
                self.in_view(source)

    def _table_function(self, use: Node) -> None:
        function = called(use)
        if is_reader(function) and (source := files_read(use, self._database)):
            self.sources[source.key] = source
        elif function not in (*GENERATORS, "private_query"):
            # It can take the name of a table, or a query, as a word or as text.
            for computed in _texts(use, self._database) if function in ("query", "query_table") else ():
                self.in_words(computed)
            for each in use.find_all(exp.Identifier, exp.Literal):
                self.in_words(each.name)
                if each.is_string and re.search(r"[./*]", each.name):
                    files = self._database.catalog.files.source([each.name], call("read_csv", each))
                    self.sources.setdefault(files.key, files)
            if not self._database.catalog.macros.bodies(function):
                self.others[UNSEEN] = None

    def _function(self, use: Node) -> None:
        function = called(use)
        if function == "privacy_preview":
            self.others[PREVIEW] = None
        elif function == "getvariable":
            self.others.update(dict.fromkeys(variable_key(each.name) for each in use.find_all(exp.Literal)))
        elif function != "private_query" and not self._macro(function):
            is_known = function in scratch.builtin_names() or function in KEYWORD_FUNCTIONS
            self.others.update({} if is_known else {UNSEEN: None})

    def _macro(self, function: str) -> bool:
        bodies = self._database.catalog.macros.bodies(function)
        for body in bodies:
            self._in_text(body, None)
        return bool(bodies)

    def _in_text(self, sql: str, within: Place | None) -> None:
        if sql not in self._seen:
            self._seen.add(sql)
            tree = None
            with suppress(PrivacyError):
                tree = parse(sql)
            if tree is None or isinstance(tree, exp.Command):
                self.in_words(sql)
            else:
                self.in_tree(tree.expression if isinstance(tree, exp.Create) else tree, within)
