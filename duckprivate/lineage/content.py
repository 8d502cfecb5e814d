"""Test a source whose making we did not see: has one of its columns just the distinct values of a private column?

Equal sets have the same least and greatest value, so one cheap scan of each source rules out nearly every pair.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from duckprivate.sql.database import Database
from duckprivate.sql.fields import is_number, is_temporal
from duckprivate.sql.people_checks import cleaned
from duckprivate.sql.trees import Node, binary, call, cast, column, count_rows, named, select, try_cast

_VALUE, _PERSON = column("value"), column("person")


@dataclass(frozen=True)
class Column:
    """One column's values, in a form in which a copy of another type would still be equal."""

    label: str
    ends: tuple[str, str | None, str | None]  # the form, and the least and greatest value
    rows: Node  # a query of `value`, and of `person` if they are private


def columns_of(rows: Node, labels: Sequence[str], database: Database, private: bool, on_spark: bool) -> list[Column]:
    """`rows` is a query with a column for each label, and then `person` if it is private."""
    owner = [_PERSON] * private
    scalars: list[tuple[str, str, Node]] = []
    scans = [(rows, scalars)]
    for label, (own, kind) in zip(labels, database.describe(rows)):
        if not kind.endswith("[]"):
            scalars += ((label, *each) for each in _forms(column(own), kind, private, on_spark))
        elif not on_spark:
            items = select([named(call("unnest", column(own)), "item"), *owner], rows)
            scans.append((items, [(label, *each) for each in _forms(column("item"), kind[:-2], private, on_spark)]))
    columns = []
    for source, found in (each for each in scans if each[1]):
        ends = [cast(call(end, value), "VARCHAR") for *_, value in found for end in ("min", "max")]
        [row] = database.private_rows(select(ends, source))
        for (label, form, value), least, greatest in zip(found, row[::2], row[1::2]):
            columns.append(Column(label, (form, least, greatest), select([named(value, "value"), *owner], source)))
    return [each for each in columns if each.ends[1] is not None]


def copied(public: Sequence[Column], private: Sequence[Column], database: Database) -> tuple[str, str] | None:
    """A public column and a private one that have the same values, some of them for one person alone."""
    pairs = ((ours, theirs) for theirs in private for ours in public if ours.ends == theirs.ends)
    return next(((ours.label, theirs.label) for ours, theirs in pairs if _is_copy(ours, theirs, database)), None)


def _is_copy(public: Column, private: Column, database: Database) -> bool:
    [(size,)] = database.public_rows(count_rows(select([_VALUE], public.rows, distinct=True)))
    [(their_size,)] = database.private_rows(count_rows(select([_VALUE], private.rows, group=[_VALUE])))
    if abs(size - their_size) > 1:
        return False
    as_text, alone = cast(_VALUE, "VARCHAR"), binary(exp.EQ, call("min", _PERSON), call("max", _PERSON))
    ours = {value for (value,) in database.public_rows(select([as_text], public.rows, group=[_VALUE]))}
    theirs = dict(database.private_rows(select([as_text, alone], private.rows, group=[_VALUE])))
    # A list is often cut without NULL. If NULL is in it, it can be the rare value.
    return ours - {None} == theirs.keys() - {None} and any(theirs.get(value) for value in ours)


def _forms(value: Node, type_name: str, private: bool, on_spark: bool) -> Iterator[tuple[str, Node]]:
    """A private column has one form. A public one has each that its values may have been saved from."""
    is_time = is_temporal(type_name) and type_name != "TIME"
    own = "DOUBLE" if is_number(type_name) else "TIMESTAMP" if is_time else "VARCHAR"
    if on_spark and own == "VARCHAR" != type_name:
        return
    for form in (own,) if private else ("DOUBLE", "TIMESTAMP", own) if own == "VARCHAR" else (own, "VARCHAR"):
        yield form, cleaned(cast(value, form), on_spark) if form == "VARCHAR" else try_cast(value, form)
