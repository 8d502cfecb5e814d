"""The rows of a source before they have their types, and the queries that a declaration runs on them."""

import os
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import duckdb
from sqlglot import exp

from duckprivate.engines import Engine
from duckprivate.errors import PrivacyError
from duckprivate.readings.cells import as_text, sql, value
from duckprivate.readings.reading import KEY, OWNER, Column, Owners, Reading
from duckprivate.sql.database import Database
from duckprivate.sql.refusals import refuse
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, call, column, fold, listed, named, select, subquery, text
from duckprivate.sql.trees import cast as cast_to

T = TypeVar("T")

NO_ARRAY = "it is not one JSON array"

_TICK = 0.05  # seconds
_MOST_FACTS = 100_000
_facts: dict[Hashable, Any] = {}

# By a phrase of DuckDB's, whose own words can quote a row.
_CAUSES = {
    "top-level JSON array": NO_ARRAY,
    "JSON": "its JSON is malformed",
    "encod": "it is not in the encoding that was given",
    "No files found": "no file has that name",
    "Hive partition mismatch": "its folders are not all partitioned alike",
    "chema mismatch": "its parts have different columns",
    "GZIP": "it is not compressed as its name says",
}


@dataclass(frozen=True)
class Rows:
    source: Source
    database: Database
    item: Node
    cells: Mapping[str, Node]  # by column
    stored: Mapping[str, str] = field(default_factory=dict)  # the type of each cell that is not VARCHAR
    kept: Sequence[Node] = ()  # conditions that leave out what is no data, such as blank lines
    fits: Sequence[Node] = ()  # conditions without which a line counts for nobody
    owners: Owners | None = None

    def find(self, label: str | None) -> str:
        """A column's name as the source spells it, or '' if it has no such column."""
        return self._spellings.get(fold(label or ""), "")

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {fold(each): each for each in self.cells}

    def type_of(self, label: str) -> str:
        return self.stored.get(label, "VARCHAR")

    def text(self, label: str) -> Node:
        return as_text(self.cells[label], self.type_of(label))

    def value(self, column: Column) -> Node:
        label = self.find(column.name)
        return value(column, self.cells[label], self.type_of(label))

    def person(self, label: str) -> Node:
        """Enough to tell people apart before the column has a type."""
        own = sql("nullif(trim($x), '')", x=self.text(label))
        return _owner(own, self.owners) if self.owners else own

    def fetch(self, query: Node) -> list[tuple[Any, ...]]:
        if self.owners:
            # The parent may be a DataFrame or a temporary table, which no other connection sees.
            return self.database.private_rows(query)
        return fetch(self.source, self.database, query)


def _owner(key: Node, owners: Owners) -> Node:
    """A key that the parent lacks is nobody's, and stands for itself."""
    typed = value(Column("", owners.key_type, is_key=True), key)
    where = [sql("$theirs = $own", theirs=column(KEY), own=typed)]
    return call("coalesce", subquery(select([call("min", column(OWNER))], owners.query, where=where)), key)


def owners_through(parent: Node, key: str, key_type: str, person: str, further: Owners | None) -> Owners:
    """`person` is the parent's column that names people, or that leads on to the `further` owners."""
    own = select([named(column(key), KEY), named(cast_to(column(person), "VARCHAR"), "_duckprivate_id")], parent)
    who = _owner(column("_duckprivate_id"), further) if further else column("_duckprivate_id")
    return Owners(select([column(KEY), named(call("concat", text("of "), who), OWNER)], own), key_type)


def count_people(ids: Sequence[str], reading: Reading, database: Database) -> int:
    """`ids` are distinct cells of the person's column."""
    if not reading.owners or len(ids) < 2:
        return len(ids)
    keys = select([named(call("unnest", listed(ids, "VARCHAR")), "id")])
    people = sql("count(DISTINCT $who)", who=_owner(column("id"), reading.owners))
    return int(database.private_rows(select([people], keys))[0][0])


def fetch(source: Source, database: Database, query: Node) -> list[tuple[Any, ...]]:
    with reading_from(source, database) as engine:
        return engine.rows(database.sql(query))


@contextmanager
def reading_from(source: Source, database: Database) -> Iterator[Engine]:
    """A file is read on another connection, where a failure cannot abort the user's transaction."""
    try:
        if source.kind == "file":
            with closing(database.engine.cursor()) as cursor:
                yield cursor
        else:
            yield database.engine
    except (duckdb.InterruptException, duckdb.OutOfMemoryException, PrivacyError):
        raise
    except duckdb.Error as error:
        if str(error).startswith(("Binder Error", "Permission Error", "IO Error: Cannot open")):
            raise refuse(f"DuckDB cannot read {source.name}.", None, str(error).splitlines()[0]) from None
        cause = next((cause for phrase, cause in _CAUSES.items() if phrase in str(error)), "it is malformed")
        advice = "To see the line at fault, which may be private, read it in an ordinary query. Then repair it."
        raise refuse(f"DuckDB cannot read {source.name}: {cause}.", None, advice) from None


def any_of(conditions: Sequence[Node]) -> Node:
    """As a balanced tree, since a file can have thousands of columns."""
    if len(conditions) < 2:
        return conditions[0] if conditions else exp.false()
    middle = len(conditions) // 2
    return exp.Or(this=any_of(conditions[:middle]), expression=any_of(conditions[middle:]))


def remembered(what: Hashable, paths: Sequence[str], find: Callable[[], T]) -> T:
    """A fact about files, which is found again only once they have changed. Remote ones may have, at any time."""
    try:
        statuses = [os.stat(path) for path in paths]
    except OSError:
        return find()
    # A file's clock ticks coarsely, so one that was written just now can change again with no sign of it.
    if any(time.time() - each.st_ctime < _TICK for each in statuses):
        return find()
    stamps = tuple((each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in statuses)
    key = what, tuple(paths), stamps
    if key not in _facts:
        if len(_facts) >= _MOST_FACTS:
            _facts.clear()
        _facts[key] = fact = find()
        return fact
    return cast(T, _facts[key])
