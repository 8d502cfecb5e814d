"""Find what DuckDB would find under a name.

No look-up here can fail, since a failure would abort the user's transaction, and none uses an
operator or a bare function name, since a macro could have taken its place.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from sqlglot import exp

from duckprivate.engines import Engine
from duckprivate.policy.keys import portable
from duckprivate.sql.files import Files, reader_for
from duckprivate.sql.macros import Macros
from duckprivate.sql.refusals import hidden, spelled
from duckprivate.sql.sources import Kind, Source
from duckprivate.sql.trees import fold, name

Place = tuple[str, str]

_LISTING = """
SELECT 'table', database_name, schema_name, table_name, sql, estimated_size FROM system.main.duckdb_tables()
UNION ALL SELECT 'view', database_name, schema_name, view_name, NULL, NULL
    FROM system.main.duckdb_views() WHERE NOT internal
UNION ALL SELECT 'database', database_name, path, type, NULL, NULL FROM system.main.duckdb_databases()
UNION ALL SELECT 'settings', system.main.current_database(), system.main.current_schema(),
    system.main.current_setting('search_path'), system.main.current_setting('default_collation'), NULL
UNION ALL SELECT 'files', system.main.current_setting('file_search_path'),
    system.main.current_setting('home_directory'), NULL, NULL, NULL
"""
# Apart, since DuckDB writes out all its own views before it filters them.
_VIEWS = "SELECT database_name, schema_name, view_name, sql FROM system.main.duckdb_views() WHERE NOT internal"
_CONSTRAINTS = """SELECT database_name, schema_name, table_name, constraint_type,
    CAST(CAST(constraint_column_names AS JSON) AS VARCHAR) FROM system.main.duckdb_constraints()"""
_SECRETS = re.compile(
    r"\w*(?:password|passwd|pwd|token)=(?:'(?:\\.|[^'])*'|[^\s&;]*)|(?<=\w):[^/@]*(?=@)", re.IGNORECASE
)
_PYTHON_OBJECT = re.compile(r"AS SELECT \* FROM (?:\w+_scan\(\) AS )?\"?__duckdb_source_\w+\"?(?: AS \w+)?;$")


class Catalog:
    """`home` is the database that the ledger belongs to. The views made for DataFrames go in `adopted`."""

    def __init__(self, engine: Engine, home: str, adopted: list[str]) -> None:
        self._engine = engine
        self._entries: dict[tuple[str, ...], tuple[Kind, str, str, str, str]] = {}
        self._paths: dict[str, str | None] = {}
        self._databases: list[str] = []
        self._types: dict[str, str] = {}
        self._objects: dict[str, Source | None] = {}
        self._adopted = adopted
        self._sizes: dict[tuple[str, str, str], int | None] = {}
        self.home = home
        for kind, first, second, third, fourth, size in engine.rows(_LISTING):
            if kind == "settings":
                self.default: Place = (first, second)
                self._search_path, self.default_collation = third, fourth
            elif kind == "database":
                self._paths[fold(first)], self._types[fold(first)] = second, third
                self._databases.append(first)
            elif kind == "files":
                self.files = Files(engine, first, second)
            else:
                self._entries[fold(first), fold(second), fold(third)] = (kind, first, second, third, fourth)
                self._sizes[first, second, third] = size

    @cached_property
    def macros(self) -> Macros:
        return Macros(self._engine)

    def find(self, parts: Sequence[str], within: Place | None = None) -> Source | None:
        """The source under a name. `within` is where the view that uses the name lives."""
        for catalog, schema in self.places(parts[:-1], within):
            full_name = fold(catalog), fold(schema), fold(parts[-1])
            if full_name in self._engine.hidden:
                raise hidden(spelled(parts[-1]))
            if entry := self._entries.get(full_name):
                return self._source(*entry)
        if reader := reader_for(".".join(parts)):
            return self.files.source([".".join(parts)], reader)
        return self._object(parts[0]) if len(parts) == 1 else None

    def places(self, qualifier: Sequence[str], within: Place | None = None) -> Iterator[Place]:
        """Where DuckDB looks for a name with this qualifier, in order."""
        searched = [("temp", "main"), *([within, (within[0], "main")] if within else []), *self._searched]
        if not qualifier:
            yield from searched
        elif len(qualifier) == 1:
            yield from ((catalog, qualifier[0]) for catalog, _ in searched)
            yield from (place for place in searched if fold(place[0]) == fold(qualifier[0]))
            yield qualifier[0], "main"
        elif len(qualifier) == 2:
            yield qualifier[0], qualifier[1]

    def key_for_new(self, parts: Sequence[str], temporary: bool) -> str:
        table = self.table_for_new(parts, temporary)
        return self.key((table.catalog, table.db), table.name)

    def table_for_new(self, parts: Sequence[str], temporary: bool) -> exp.Table:
        """The full name of a table that a statement is about to create."""
        *qualifier, table = parts
        if len(qualifier) == 1:
            is_catalog = fold(qualifier[0]) in self._paths
            qualifier = [qualifier[0], "main"] if is_catalog else [self.default[0], qualifier[0]]
        catalog, schema = (
            ("temp", "main") if temporary else (qualifier[0], qualifier[-1]) if qualifier else self.default
        )
        return exp.Table(this=name(table), db=name(schema), catalog=name(catalog))

    def attached_from(self, path: str) -> str | None:
        """The name under which a database file is attached."""
        own = (each for each in self._databases if self._types[fold(each)] == "duckdb")
        return next((each for each in own if self._location(fold(each)) == path), None)

    def is_unique(self, source: Source, column: str) -> bool:
        """Whether a constraint keeps a table from having one value twice in a column."""
        if not source.native or not re.search("PRIMARY KEY|UNIQUE", source.definition):
            return False
        wanted = (*source.place, source.scan.name)
        rows = (
            row for row in self._engine.rows(_CONSTRAINTS) if row[:3] == wanted and row[3] in ("PRIMARY KEY", "UNIQUE")
        )
        return any([fold(each) for each in json.loads(row[4])] == [fold(column)] for row in rows)

    def key(self, place: Place, table: str) -> str:
        """The home database goes unnamed and another goes by its file, so that no alias changes a key."""
        catalog = fold(place[0])
        owner = "" if catalog == fold(self.home) else self._location(catalog)
        return ".".join(spelled(part) for part in (owner, fold(place[1]), fold(table)) if part)

    def _location(self, catalog: str) -> str:
        path = self._paths.get(catalog)
        if not path or self._types[catalog] in ("duckdb", "sqlite"):
            return (path if "://" in path else portable(os.path.realpath(path))) if path else catalog
        # A server's path is its connection string, which has no place in a ledger.
        return f"{self._types[catalog]}:{hashlib.sha256(_SECRETS.sub('', path).encode()).hexdigest()[:16]}"

    def with_key(self, key: str) -> Source | None:
        for _, catalog, schema, table, _ in self._entries.values():
            if self.key((catalog, schema), table) == key:
                return self.find([catalog, schema, table])
        return None

    @property
    def has_collations(self) -> bool:
        """Whether any table, view or setting gives text another equality than that of its bytes."""
        definitions = (self._definition(*entry) for entry in self._entries.values())
        return bool(self.default_collation) or any("COLLATE" in (each or "") for each in definitions)

    def all_called(self, table: str) -> list[Source]:
        return [self._source(*entry) for key, entry in self._entries.items() if key[2] == fold(table)]

    def sources(self) -> list[Source]:
        return [self._source(*entry) for entry in self._entries.values()]

    def names(self) -> list[str]:
        return [table for *_, table, _ in self._entries.values()]

    @cached_property
    def _views(self) -> dict[tuple[str, str, str], str]:
        return {(catalog, schema, view): sql for catalog, schema, view, sql in self._engine.rows(_VIEWS)}

    @cached_property
    def _searched(self) -> list[Place]:
        places = []
        for entry in re.findall(r'(?:"[^"]*"|[^,])+', self._search_path):
            parts = [re.sub(r'^"|"$', "", part) for part in re.findall(r'(?:"[^"]*"|[^.])+', entry)]
            places.append((parts[0] if len(parts) > 1 else self.default[0], parts[-1]))
        return [*places, self.default, (self.default[0], "main")]

    def _definition(self, kind: Kind, catalog: str, schema: str, table: str, listed: str) -> str:
        return self._views[catalog, schema, table] if kind == "view" else listed

    def _source(self, kind: Kind, catalog: str, schema: str, table: str, definition: str) -> Source:
        definition = self._definition(kind, catalog, schema, table, definition)
        if kind == "view" and _PYTHON_OBJECT.search(definition):
            kind = "object"
        place = (catalog, schema)
        nearby = catalog in (self.default[0], "temp")
        shown = [table] if nearby and schema in (self.default[1], "main") else [catalog, schema, table][nearby:]
        scan = exp.Table(this=name(table), db=name(schema), catalog=name(catalog))
        foreign = fold(catalog) != fold(self.home) and self._paths.get(fold(catalog)) is not None
        key, size = self.key(place, table), self._sizes.get((catalog, schema, table))
        native = kind == "table" and self._types.get(fold(catalog)) == "duckdb"
        return Source(key, ".".join(map(spelled, shown)), kind, scan, definition, place, foreign, size, native)

    def _object(self, variable: str) -> Source | None:
        if variable not in self._objects:
            self._objects[variable] = None
            if view := self._engine.adopt(variable):
                self._adopted.append(view)
                vars(self).pop("_views", None)
                # A DuckDB relation is a view like any other, and a DataFrame is not.
                source = self._source("view", "temp", "main", view, "")
                self._objects[variable] = replace(source, key=self.key(source.place, variable), name=spelled(variable))
        return self._objects[variable]
