"""Describe a write as a `Step`: what it reads, and how the rows of each source bear on its own."""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from sqlglot import exp

from duckprivate import readings
from duckprivate.errors import PrivacyError
from duckprivate.lineage.mentions import Mentions, files_read, type_key, variable_key
from duckprivate.policy.declarations import Policy, Private
from duckprivate.policy.history import CLEANED, FRAME, SAME, UNSEEN, Step, Use
from duckprivate.policy.keys import patterns_of
from duckprivate.sql.database import Database
from duckprivate.sql.dialect import render, written
from duckprivate.sql.flow import Flow
from duckprivate.sql.resolve import Resolver, Scope
from duckprivate.sql.scans import Scan
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, called, changed, fold, tag, tagged

Mode = Literal["makes", "adds", "changes"]
# The names that the written columns get, from those of the query. It may raise `PrivacyError`.
Naming = Callable[[Sequence[str]], Sequence[str]]

_LONGEST_QUOTE = 400


class _Follower(Resolver):
    """Writes views and macros out, and refuses nothing that it can take to act on one row at a time."""

    most_nodes = 50_000  # an ordinary statement should not wait for us

    def __init__(self, database: Database, policy: Policy, target: str) -> None:
        super().__init__(database, Policy())
        self._opaque = {key for key, each in policy.sources.items() if isinstance(each, Private)} - {target}

    def _function(self, use: Node, scope: Scope, depth: int) -> Node:
        if not self.database.catalog.macros.bodies(called(use)):
            return super()._function(use, scope, depth) if tag(use, "qualifier") else self._children(use, scope, depth)
        return super()._function(use, scope, depth)

    def _table_function(self, table: exp.Table, scope: Scope, depth: int) -> Node:
        if called(table.this) == "private_query":
            return tagged(exp.Table(this=table.this), generator=True)
        return super()._table_function(table, scope, depth)

    def _find(self, table: exp.Table, scope: Scope) -> Source:
        return tag(table.this, "stands_for") or super()._find(table, scope)

    def _files(self, reader: Node) -> Source:
        return files_read(reader, self.database) or super()._files(reader)

    def _source(self, source: Source, table: exp.Table, depth: int) -> Node:
        if source.kind == "view" and source.key not in self._opaque:
            return self._view(source, table.name, None, depth)
        return self._item(Scan(source, None), table)

    def _scanned(self, item: Node, scan: Scan) -> Node:
        return tagged(item, source=scan.source)


def describe(
    target: str,
    mode: Mode,
    sql: str,
    mentions: Mentions,
    query: Callable[[], Node],
    database: Database,
    policy: Policy,
    naming: Naming = list,
) -> list[Step]:
    """The step, after one for each DataFrame that it reads. `query` gives the written rows, or raises."""
    views = tuple(key for key, each in mentions.sources.items() if each.kind == "view" and key != target)
    named = [key for key in (*mentions.sources, *mentions.others) if key not in views]
    if not mentions.sources and not mentions.others.keys() - {UNSEEN}:
        digest = hashlib.sha256(sql.encode()).hexdigest()[:8] if mode == "makes" else ""
        return [Step(target, mode, mentions=tuple(named), digest=digest)]
    frames = [of_frame(each, database) for each in mentions.sources.values() if each.kind == "object"]
    quote = " ".join(sql.split())
    quote = quote if len(quote) <= _LONGEST_QUOTE else f"{quote[:_LONGEST_QUOTE]} ..."
    try:
        flow = Flow(
            _Follower(database, policy, target).resolve(query()), lambda each: _names(tag(each, "source"), database)
        )
        labels = naming([each.name for each in flow.outputs])
    except PrivacyError:
        return [*frames, Step(target, mode, quote, mentions=tuple(named), views=views, understood=False)]
    if not flow.aligned and labels != [each.name for each in flow.outputs]:
        labels = []
    result = [(label, each.value) for label, each in zip(labels, flow.outputs)]
    sources = [tag(each.item, "source") for each in flow.occurrences]
    uses = [use._replace(reader=_reader(each), stamp=_stamp(each)) for use, each in zip(flow.uses(result), sources)]
    # A variable is the same for every row, whatever it was made from, and so are the values of an ENUM.
    keys = [*map(variable_key, sorted(flow.variables)), *map(type_key, sorted(flow.tried_types))]
    variables = map(policy.history.get, keys)
    uses += [Use(each.source, by=(), summed=True) for each in variables if each and each.inputs]
    numbered = [(fold(label), order) for label, value in result if (order := flow.numbering(value)) is not None]
    if len(uses) == 1:
        # Forms only tell the functions of two uses apart, and a digest of one would hold its constants.
        gives = (each if each.form in (SAME, CLEANED) else each._replace(form="f") for each in uses[0].gives)
        uses = [uses[0]._replace(gives=tuple(gives))]
    used = {each.source for each in uses}
    step = Step(
        target,
        mode,
        quote,
        tuple(uses),
        tuple(dict.fromkeys(flow.links)),
        numbered=(*numbered, *(("", order) for order in sorted(flow.decided_by_numbers))),
        mentions=tuple(key for key in named if key not in used),
        views=tuple(key for key in views if key not in used),
        empty=flow.is_empty and mode == "makes",
    )
    return [*frames, step]


def as_view(steps: Sequence[Step]) -> list[Step]:
    *frames, step = steps
    return [*frames, replace(step, live=True, uses=tuple(use._replace(stamp="") for use in step.uses))]


def of_frame(source: Source, database: Database) -> Step:
    """A name that has come to mean a DataFrame with other columns stands for other data."""
    digest = hashlib.sha256(repr(_names(source, database)).encode()).hexdigest()[:8]
    return Step(source.key, "makes", mentions=(UNSEEN,), digest=FRAME + digest)


def _names(source: Source, database: Database) -> list[str]:
    if source.kind == "object":
        # By its bare name, which a stream is not refused under: its rows are not read.
        return [label for label, _ in database.engine.describe(f"FROM {render(source.scan.this)}")]
    try:
        return [label for label, _ in database.columns(source)]
    except PrivacyError:
        # One odd line stops DuckDB's guesses, but no release through a view.
        if source.format in ("csv", "json"):
            return readings.header(source, database)
        raise


def _stamp(source: Source) -> str:
    with suppress(OSError, ValueError):
        [path] = patterns_of(source.key) if source.kind == "file" else [""]
        status = os.stat(path)
        return f"{status.st_size} {status.st_mtime_ns}"
    return ""


def _reader(source: Source) -> str:
    if source.kind != "file":
        return "object" * (source.kind == "object")
    return written(changed(source.scan.this, expressions=source.scan.this.expressions[1:]))
