"""Replace each name by what it stands for.

Views, macros and CTEs are written out. Each table is left tagged with its `source` and its
`declaration`, and runs as a fully qualified name. Each SELECT with a private function is lifted
out into `releases`, and a reference tagged `release` stays behind, so that it is drawn only once.
"""

import os
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from dataclasses import replace as altered
from difflib import get_close_matches
from functools import cache
from typing import TYPE_CHECKING

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.policy.declarations import Policy, Private, Public
from duckprivate.policy.keys import is_file, patterns_of
from duckprivate.sql import limits
from duckprivate.sql.catalog import Place
from duckprivate.sql.database import Database
from duckprivate.sql.depth import too_deep
from duckprivate.sql.files import is_reader, paths_in, reader_for, refuse_options
from duckprivate.sql.flow import people_beneath
from duckprivate.sql.macros import expand
from duckprivate.sql.parse import parse
from duckprivate.sql.refusals import misplaced, refuse
from duckprivate.sql.scans import Scan, declared, read
from duckprivate.sql.signatures import is_private_call
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import (
    Node,
    called,
    changed,
    fold,
    holds,
    name,
    rebuild,
    replace,
    select,
    subquery,
    table_alias,
    tag,
    tagged,
)

if TYPE_CHECKING:
    from duckprivate.sql.people_checks import Unique

GENERATORS = frozenset({"range", "generate_series", "unnest"})


@dataclass(frozen=True)
class Scope:
    ctes: Mapping[str, Callable[[], Node]] = field(default_factory=dict)
    within: Place | None = None
    inside: str = ""  # what a release cannot stand in, if we are in one


class Resolver:
    """Unless it `reads`, a source is as DuckDB has it, and no reading is looked up or settled."""

    most_nodes = limits.EXPANDED_NODES

    def __init__(self, database: Database, policy: Policy, reads: bool = True) -> None:
        self.database = database
        self.policy = policy
        self.releases: list[exp.Select] = []
        self.sources: set[Source] = set()  # all that were met so far
        self.readings: dict[Source, str] = {}  # of the private sources met so far
        self.unique: dict[tuple[str, str], Unique] = {}  # by source and column
        self._reads = reads
        self._nodes = 0

    def resolve(self, tree: Node) -> Node:
        return self._visit(tree, Scope(), 0)

    def named(self, text: str) -> Node:
        """What `FROM text` reads. A name or a path needs no quotes where it is not ambiguous."""
        item = from_item(text)
        if item is None or not (called(item.this) or self.database.catalog.find(_parts(item))):
            item = exp.Table(this=name(text))
        return self._visit(item, Scope(inside="a declaration"), 0)

    def item(self, source: Source) -> Node:
        return self._source(source, exp.Table(this=name(source.name)), 0)

    def stored(self, key: str, text: str) -> Node:
        """A source that a declaration refers to, even if its name has since come to mean another."""
        source = self.database.catalog.with_key(key)
        if source:
            return self.item(source)
        item = from_item(text)
        if is_file(key) and (reader := item.this if item and called(item.this) else reader_for(text)):
            files = self.database.catalog.files
            return self.resolve(files.under(key, files.source(patterns_of(key), reader)).scan)
        return self.named(text)

    def _visit(self, node: Node, scope: Scope, depth: int) -> Node:
        self.spend(1)
        if depth > limits.TREE_DEPTH:
            raise too_deep()
        if ctes := node.args.get("with_"):
            node, scope = changed(node, with_=None), self._with(ctes, scope, depth)
        if isinstance(node, exp.Table):
            return self._table(node, scope, depth)
        if called(node) and not is_private_call(node):
            return self._function(node, scope, depth)
        node = self._children(node, scope, depth)
        if isinstance(node, exp.Select) and any(holds(part, is_private_call) for part in node.iter_expressions()):
            return self._lift(node, scope)
        return node

    def _children(self, node: Node, scope: Scope, depth: int) -> Node:
        return rebuild(node, lambda child: self._visit(child, scope, depth + 1))

    def spend(self, nodes: int) -> None:
        self._nodes += nodes
        if self._nodes > self.most_nodes:
            raise PrivacyError(
                f"with its views, macros and CTEs written out, the statement has more than "
                f"{self.most_nodes:,} parts.\n\nStore an inner step or a long list in a table."
            )

    def _lift(self, release: exp.Select, scope: Scope) -> Node:
        if scope.inside:
            raise misplaced(release, scope.inside)
        self.releases.append(release)
        return tagged(exp.Select(), release=len(self.releases) - 1, written=release)

    def _with(self, ctes: exp.With, scope: Scope, depth: int) -> Scope:
        for cte in ctes.expressions:
            body = self._cte(cte, bool(ctes.args.get("recursive")), scope, depth)
            scope = altered(scope, ctes={**scope.ctes, fold(cte.alias): body})
        return scope

    def _cte(self, cte: exp.CTE, recursive: bool, scope: Scope, depth: int) -> Callable[[], Node]:
        """Resolved once, when it is first read."""
        columns = cte.alias_column_names

        @cache
        def resolved() -> tuple[Node, int]:
            before = self._nodes
            if recursive and any(fold(table.name) == fold(cte.alias) for table in cte.this.find_all(exp.Table)):
                body = self._recursive(cte, scope, depth)
            else:
                body = self._visit(cte.this, scope, depth + 1)
            size, self._nodes = self._nodes - before, before
            return subquery(body, cte.alias, columns), size

        def read() -> Node:
            item, size = resolved()
            self.spend(size)
            return item

        return read

    def _recursive(self, cte: exp.CTE, scope: Scope, depth: int) -> Node:
        # Under its own name, a reference where DuckDB allows no recursion would reach a real table.
        own = f"recursive_{secrets.token_hex(6)}"
        itself = tagged(exp.Table(this=name(own), alias=table_alias(cte.alias)), recursive=True)
        inner = Scope({**scope.ctes, fold(cte.alias): lambda: itself}, scope.within, "a recursive query")
        body = self._visit(cte.this, inner, depth + 1)
        renamed = changed(cte, this=body, alias=table_alias(own, cte.alias_column_names))
        query = changed(select([exp.Star()], itself), with_=exp.With(expressions=[renamed], recursive=True))
        return tagged(query, written=exp.With(expressions=[cte], recursive=True))

    def _function(self, use: Node, scope: Scope, depth: int) -> Node:
        qualifier = tag(use, "qualifier") or ()
        if expansion := self._macro(use, qualifier, scope, is_table=False):
            return tagged(self._visit(expansion, scope, depth + 1), written=use)
        if [fold(part) for part in qualifier] not in ([], ["main"], ["system"], ["system", "main"]):
            subject = exp.Column(**dict(zip(("this", "table", "db"), map(name, reversed(qualifier)))))
            method = exp.Anonymous(this=called(use), expressions=[subject, *use.expressions])
            return self._function(method, scope, depth)
        return self._children(use, scope, depth)

    def _macro(self, use: Node, qualifier: tuple[str, ...], scope: Scope, is_table: bool) -> Node | None:
        catalog = self.database.catalog
        usual = not qualifier and scope.within in (None, catalog.default)
        overloads = catalog.macros.find(called(use), list(catalog.places(qualifier, scope.within)), is_table, usual)
        return expand(use, overloads) if overloads else None

    def _table(self, table: exp.Table, scope: Scope, depth: int) -> Node:
        bare = exp.Table(this=table.this, db=table.args.get("db"), catalog=table.args.get("catalog"))
        if called(table.this):
            item = self._table_function(bare, scope, depth)
        elif not table.db and (cte := scope.ctes.get(fold(table.name))):
            item = cte()
        else:
            item = self._source(self._find(bare, scope), bare, depth)
        extras = self._children(changed(table, this=None, db=None, catalog=None, alias=None), scope, depth)
        kept = {key: value for key, value in extras.args.items() if value}
        result = changed(item, **kept, alias=_merged_alias(table, item))
        return tagged(result, written=table)

    def _table_function(self, table: exp.Table, scope: Scope, depth: int) -> Node:
        function = called(table.this)
        if function in ("private_query", "privacy_preview", "query", "query_table"):
            raise refuse(
                f"{function} cannot stand inside a release.",
                table,
                "What it returns is not known to be public. Write the query itself here.",
            )
        if body := self._macro(table.this, tuple(_parts(table)[:-1]), scope, is_table=True):
            return subquery(self._visit(body, scope, depth + 1), function)
        use = self._children(table.this, scope, depth)
        if is_reader(function):
            return self._source(self._files(use), exp.Table(this=use), depth)
        if function in GENERATORS:
            return tagged(exp.Table(this=use), generator=True)
        raise refuse(
            f"{function} is not known to be public.",
            table,
            "A table function can describe private data. If its rows are public, store and declare them:",
            f"CREATE TABLE stored AS FROM {function}(...);",
            "CALL declare_public('stored');",
        )

    def _files(self, reader: Node) -> Source:
        if not (paths := paths_in(reader)):
            advice = "A declaration names files, so a release must too:"
            raise refuse("the files to read are not constants.", reader, advice, f"{called(reader)}('data/*.parquet')")
        refuse_options(reader)
        return self.database.catalog.files.source(paths, reader)

    def _find(self, table: exp.Table, scope: Scope) -> Source:
        catalog = self.database.catalog
        if source := catalog.find(_parts(table), scope.within):
            return source
        similar = get_close_matches(table.name, catalog.names(), n=1)
        advice = f"Did you mean {similar[0]}?" if similar else "Create it, or check the name."
        raise refuse(f"there is no table, view or file called {'.'.join(_parts(table))}.", table, advice)

    def _source(self, source: Source, table: exp.Table, depth: int) -> Node:
        scan = declared(source, self.policy, self.database)
        if source.kind == "view":
            view = self._view(source, table.name, scan.declaration, depth)
            if not (isinstance(scan.declaration, Private) and is_public(view)):
                return tagged(view, view=source, declaration=scan.declaration)
        # A private view over constants or public tables is where the private data begins.
        return self._item(scan, table)

    def _item(self, scan: Scan, table: exp.Table) -> Node:
        source = scan.source
        is_path = source.kind == "file" and not called(table.this)
        alias = os.path.basename(source.name).split(".")[0] if is_path else called(table.this) or table.name
        item = self._scanned(tagged(changed(table, alias=table_alias(alias)), written=table), scan)
        return changed(item, alias=None) if source.kind == "table" and tag(item, "runs_as") is source.scan else item

    def _scanned(self, item: Node, scan: Scan) -> Node:
        result, reading = read(scan, self.policy, self.database, self._reads)
        self.sources.add(scan.source)
        if reading and isinstance(scan.declaration, Private):
            self.readings[scan.source] = reading
        facts = {"source": scan.source, "declaration": scan.declaration, "scan": scan, "reading": reading}
        return tagged(item, **facts, read=result, runs_as=result.item)

    def _view(self, view: Source, alias: str, declaration: Public | Private | None, depth: int) -> Node:
        create = None
        # The parser's message is not shown: the definition of a Python relation can hold its rows.
        with suppress(PrivacyError):
            create = parse(view.definition)
        if not isinstance(create, exp.Create) or not create.expression:
            advice = "Use the tables beneath it, or store its rows in a table."
            raise refuse(f"the view {view.name} cannot be checked.", None, advice)
        target = create.this
        columns = [item.name for item in target.expressions] if isinstance(target, exp.Schema) else []
        body = self._visit(create.expression, Scope(within=view.place, inside="a view"), depth + 1)
        item = subquery(body, alias, columns)
        return self._covered(item, declaration) if declaration else item

    def _covered(self, view: Node, declaration: Public | Private) -> Node:
        """A view's declaration speaks for the undeclared sources beneath it.

        Where the view takes the rows of one such source one by one, each row is a person until the view has named its
        own. Otherwise a source's person is what the view's id is made from.
        """
        private = [tag(each, "scan") for each in scans(view) if not isinstance(tag(each, "declaration"), Public)]
        is_alone = len({each.source for each in private}) == 1 and not private[0].declaration
        people: dict[int, Node] = {}
        if isinstance(declaration, Private) and declaration.unit:
            people, is_row_wise = people_beneath(view, declaration.unit, self._names)
            people = {} if is_alone and is_row_wise else people

        def cover(node: Node) -> Node | None:
            scan: Scan | None = tag(node, "scan")
            if not scan or isinstance(scan.declaration, Public):
                return None
            person, node = people.get(id(node)), rebuild(node, lambda child: replace(child, cover))
            if scan.declaration:
                # An id that is computed from the declared one, such as a cleaned form, takes its place.
                unit = scan.declaration.unit if scan.declaration.source == scan.source.key else None
                is_own = person and unit and {each.name for each in person.find_all(exp.Column)} == {fold(unit)}
                return tagged(node, scan=altered(scan, person=person)) if is_own else node
            if isinstance(declaration, Public):
                return self._scanned(node, Scan(scan.source, declaration))
            fault = scan.fault if scan.fault and (scan.fault.certain or not declaration.anyway) else None
            if person:
                return self._scanned(node, Scan(scan.source, declaration, person=person, fault=fault))
            row_wise = Private(declaration.source, declaration.name, one_row_per_person=True)
            return self._scanned(node, Scan(scan.source, row_wise, fault=fault)) if is_alone else node

        return replace(view, cover)

    def _names(self, item: Node) -> list[str]:
        return [label for label, _ in self.database.columns_of(tag(item, "runs_as"))]


def scans(tree: Node) -> Iterator[Node]:
    """The tables, files and objects that a resolved tree reads."""
    return (node for node in tree.walk() if tag(node, "source"))


def is_public(tree: Node) -> bool:
    return all(isinstance(tag(item, "declaration"), Public) for item in scans(tree))


def source_of(item: Node) -> Source | None:
    source: Source | None = tag(item, "source") or tag(item, "view")
    return source


def from_item(text: str) -> exp.Table | None:
    """`text` as one name or reader call, if it is one."""
    if reader_for(text):
        return None
    try:
        query = parse(f"FROM {text}")
    except PrivacyError:
        return None
    item = query.args["from_"].this if query.args.get("from_") else None
    simple = isinstance(item, exp.Table) and not item.alias and query == select([exp.Star()], item)
    return item if simple else None


def _parts(table: exp.Table) -> list[str]:
    return [part.name for part in table.parts]


def _merged_alias(table: exp.Table, item: Node) -> exp.TableAlias | None:
    """The names given where an item is used go over those that it came with."""
    given = table.alias_column_names
    alias = table.alias or item.alias
    return table_alias(alias, [*given, *item.alias_column_names[len(given) :]]) if alias else None
