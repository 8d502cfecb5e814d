"""Count the lines and cells that do not fit a reading, and the people whose they are."""

from collections.abc import Sequence
from dataclasses import dataclass

from duckprivate.readings.cells import is_missing, sql, usual
from duckprivate.readings.reading import Column
from duckprivate.readings.rows import Rows
from duckprivate.sql.fields import is_integer, is_number
from duckprivate.sql.trees import Node, all_of, call, cast, column, named, not_null, select

LINES = ""  # stands for whole lines, where a column's name would
_MANY_COLUMNS = 8


@dataclass(frozen=True)
class Misfits:
    count: int
    among: int  # the cells that are not marks for a missing value
    people: int  # who have one
    share: float  # of the votes, with one for each person


def misfits(rows: Rows, columns: Sequence[Column], person: str, limit: int | None = None) -> dict[str, Misfits]:
    """For LINES and each column that has any. `limit` looks at the first rows only."""
    line = all_of(rows.fits)
    flags = {LINES: sql("NOT coalesce($fits, false)", fits=line)}
    for each in _doubtful(rows, columns, limit):
        template = """CASE WHEN $line THEN
            CASE WHEN $value IS NOT NULL THEN false WHEN $x <> '' AND NOT $missing THEN true END END"""
        cell = rows.text(each.name)
        flags[each.name] = sql(template, line=line, value=rows.value(each), x=cell, missing=is_missing(cell))
    if len(flags) == 1 and not rows.fits:
        return {}
    totals = _totals(rows, _flagged(rows, list(flags.values()), [], limit), len(flags))
    found = {label: total for label, total in zip(flags, totals) if total[0]}
    if not person or not found:
        return {label: Misfits(count, among, count, count / among) for label, (count, among) in found.items()}
    flagged = _flagged(rows, [flags[label] for label in found], [named(rows.person(person), "who")], limit)
    means = [named(call("avg", column(f"f{index}")), f"f{index}") for index in range(len(found))]
    people = select(means, flagged, where=[not_null(column("who"))], group=[column("who")])
    shares = [
        sql(template, f=column(f"f{index}"))
        for index in range(len(found))
        for template in ("count(CASE WHEN $f > 0 THEN 1 END)", "CAST(coalesce(avg($f), 0) AS VARCHAR)")
    ]
    [row] = rows.fetch(select(shares, people))
    return {
        label: Misfits(*total, row[2 * index], round(float(row[2 * index + 1]), 9))
        for index, (label, total) in enumerate(found.items())
    }


def _doubtful(rows: Rows, columns: Sequence[Column], limit: int | None) -> list[Column]:
    """The columns that may have a misfit. Most have only the usual spelling, which is far cheaper to test."""
    columns = [each for each in columns if _can_misfit(each, rows.type_of(each.name))]
    texts = [each for each in columns if rows.type_of(each.name) == "VARCHAR"]
    if len(texts) < _MANY_COLUMNS:
        return columns
    unusual = [
        sql("$x <> '' AND try($usual) IS NULL", x=rows.text(each.name), usual=usual(each, rows.text(each.name)))
        for each in texts
    ]
    totals = _totals(rows, _flagged(rows, unusual, [], limit), len(texts))
    clear = {each.name for each, (count, _) in zip(texts, totals) if not count}
    return [each for each in columns if each.name not in clear]


def _can_misfit(each: Column, stored: str) -> bool:
    is_safe = is_integer(stored) if each.type == "BIGINT" else each.type == "DOUBLE" and is_number(stored)
    return each.type not in ("VARCHAR", stored) and not is_safe


def _flagged(rows: Rows, flags: Sequence[Node], more: Sequence[Node], limit: int | None) -> Node:
    items = [named(cast(flag, "TINYINT"), f"f{index}") for index, flag in enumerate(flags)]
    return select([*items, *more], rows.item, where=rows.kept, limit=limit)


def _totals(rows: Rows, flagged: Node, width: int) -> list[tuple[int, int]]:
    templates = ("CAST(coalesce(sum($f), 0) AS BIGINT)", "count($f)")
    [row] = rows.fetch(
        select([sql(each, f=column(f"f{index}")) for index in range(width) for each in templates], flagged)
    )
    return list(zip(row[::2], row[1::2]))
