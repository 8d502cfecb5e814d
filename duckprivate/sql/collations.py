"""Find the collations that DuckDB does not show: it lists only those of a table's own columns."""

from collections.abc import Iterator

import duckdb
from sqlglot import exp

from duckprivate.sql.database import Database
from duckprivate.sql.refusals import refuse, spelled
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, binary, call, column, join, named, number, select, subquery, text

# For each of DuckDB's collations, one of these pairs is equal.
_ALIKE = (("a", "A"), ("e", "\u00e9"), ("\u00e9", "e\u0301"), ("a", "a\u0001"))


def refuse_hidden_collations(source: Source, database: Database) -> None:
    """They are found by comparing constants in the column's type, on no row."""
    is_file = source.format == "read_duckdb"
    for label, type_name in database.columns(source) if source.native or is_file else ():
        if "VARCHAR" not in type_name or (type_name == "VARCHAR" and not is_file):
            continue
        nulls = subquery(select([column(label)], source.scan, where=[exp.false()]))
        tests = [
            binary(exp.EQ, call("coalesce", leaf, text(one)), text(other))
            for leaf in _texts_in(column(label), duckdb.sqltype(type_name))
            for one, other in _ALIKE
        ]
        query = select(tests, select([named(number(1), "_duckprivate")]), [join(nulls, side="LEFT")])
        if tests and not database.catalog.default_collation and any(database.public_rows(query)[0]):
            raise refuse(
                f"the column {spelled(label)} of {source.name} holds text with a collation.",
                None,
                "One row could match several keys. Store that text in a table, as a column of its own, and read that.",
            )


def _texts_in(value: Node, of: duckdb.sqltypes.DuckDBPyType) -> Iterator[Node]:
    if of.id == "varchar":
        yield value
    elif of.id in ("struct", "union", "list", "array", "map"):
        for index, (label, child) in enumerate(of.children):
            if not isinstance(child, duckdb.sqltypes.DuckDBPyType) or (of.id == "union" and not index):
                continue
            if of.id in ("struct", "union"):
                yield from _texts_in(
                    call(f"{of.id}_extract", value, text(label) if label else number(index + 1)), child
                )
            else:
                items = call(f"map_{label}s", value) if of.id == "map" else value
                yield from _texts_in(call("list_extract", items, number(1)), child)
