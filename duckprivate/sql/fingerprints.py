"""Digests of a source's content, by which a change is noticed.

That of a table has two halves. The first is quick, and rests on DuckDB's `hash`, which can change between its
versions. Where that half differs, the second decides: it is made with MD5.
"""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress

import duckdb
from sqlglot import exp

from duckprivate.engines import Engine
from duckprivate.policy.declarations import Policy
from duckprivate.policy.keys import is_file, is_glob, patterns_of
from duckprivate.sql.database import Database
from duckprivate.sql.dialect import render
from duckprivate.sql.refusals import refuse
from duckprivate.sql.resolve import Resolver
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, binary, call, cast, changed, column, number, select, table_alias, text

_GLANCED_ROWS = 10_000
_GLANCED_BYTES = 1 << 20


def fingerprint(source: Source, database: Database) -> str:
    """Of its bytes and partition values if it is a file, and else of its rows in any order."""
    if source.kind == "file":
        return f"file:{_of_files(source, database)}"
    return ":".join(_of_rows(source, database, (_quick, _lasting)))


def has_fingerprint(source: Source, known: str, database: Database) -> bool:
    quick, _, lasting = known.partition(":")
    if source.kind == "file":
        return _of_files(source, database) == lasting if lasting else _of_files_in_format_1(source, database) == known
    return _of_rows(source, database, [_quick]) == [quick] or _of_rows(source, database, [_lasting]) == [lasting]


def is_of_format_1(known: str) -> bool:
    return ":" not in known


def glance(key: str, table: Node, engine: Engine) -> str | None:
    """A cheap digest of the start of a table or a file, or None if it cannot be read."""
    with suppress(duckdb.Error, OSError):
        if is_file(key):
            with open(patterns_of(key)[0], "rb") as file:
                return _sha256((os.fstat(file.fileno()).st_size, file.read(_GLANCED_BYTES)))[:16]
        start = f"SELECT * FROM {render(table)} LIMIT {_GLANCED_ROWS}"
        [(total,)] = engine.rows(f"SELECT CAST(system.main.sum(system.main.hash(_t)) AS VARCHAR) FROM ({start}) AS _t")
        return str(total)
    return None


def _of_rows(
    source: Source, database: Database, digests: Sequence[Callable[[Sequence[tuple[Node, str]]], Node]]
) -> list[str]:
    shape = database.columns(source)
    labels = [f"c{index}" for index in range(len(shape))]
    item = changed(Resolver(database, Policy()).item(source), alias=table_alias("t", labels), joins=None)
    values = [(column(label), kind) for label, (_, kind) in zip(labels, shape)]
    sums = [cast(call("sum", digest(values)), "VARCHAR") for digest in digests]
    [(rows, *totals)] = database.public_rows(select([call("count", number(1)), *sums], item), item)
    return [_sha256((shape, [(rows, total)])) for total in totals]


def _quick(values: Sequence[tuple[Node, str]]) -> Node:
    return call("hash", call("hash", *(value for value, _ in values)))


def _lasting(values: Sequence[tuple[Node, str]]) -> Node:
    parts: list[Node] = []
    for value, kind in values:
        written = cast(call("epoch_us", value) if kind == "TIMESTAMP WITH TIME ZONE" else value, "VARCHAR")
        parts += [call("strlen", written), text(":"), written, text(",")]
    return cast(binary(exp.BitwiseRightShift, call("md5_number", call("concat", *parts)), number(65)), "BIGINT")


def _of_files(source: Source, database: Database) -> str:
    if not source.files:
        raise refuse(f"there is no file at {source.name}.", None, "Check the path, and the folder that it starts from.")
    listed = exp.Array(expressions=[text(path) for path in source.files])
    query = select([column("filename"), call("md5", column("content"))], exp.Table(this=call("read_blob", listed)))
    # What the patterns spell out is in the key. The rest of each path holds its partition values.
    starts = [_fixed_part(pattern) for pattern in patterns_of(source.key)]
    rows = database.public_rows(query, source.scan)
    return _sha256(sorted((min((path.removeprefix(each) for each in starts), key=len), md5) for path, md5 in rows))


def _fixed_part(pattern: str) -> str:
    while is_glob(pattern):
        pattern = os.path.dirname(pattern)
    return pattern


def _of_files_in_format_1(source: Source, database: Database) -> str:
    item = exp.Table(this=call("read_blob", source.scan.this.expressions[0]))
    total = cast(call("sum", call("hash", call("md5", column("content")))), "VARCHAR")
    return _sha256(([], database.public_rows(select([call("count", number(1)), total], item), item)))


def _sha256(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
