"""Test a source whose making we did not see: has one of its columns just the distinct values of a private column?

Equal sets have the same least hash, so one cheap scan of each source rules out nearly every pair of columns.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from duckprivate.sql.database import Database
from duckprivate.sql.fields import is_number, is_temporal
from duckprivate.sql.trees import Node, binary, call, cast, column, named, not_null, number, select, try_cast

_VALUE, _PERSON = column("value"), column("person")
_FORMS = ("DOUBLE", "TIMESTAMP", "VARCHAR")


@dataclass(frozen=True)
class _Values:
    label: str
    form: str
    rows: Node  # a query of `value`, and of `person` if they are private
    least: str


class Columns:
    """`rows` is a query. For a private source, its last column is the person."""

    def __init__(self, rows: Node, labels: list[str], database: Database, private: bool) -> None:
        self._database = database
        described = database.describe(rows)
        self._person = column(described[-1][0]) if private else None
        found = [
            each for label, (own, kind) in zip(labels, described) for each in self._forms(label, column(own), kind)
        ]
        [least] = database.public_rows(select([_least(*each[2:]) for each in found] or [number(1)], rows, limit=1)) or [
            ()
        ]
        owner = [named(self._person, "person")] if self._person else []
        self._values = [
            _Values(
                label,
                form,
                select([named(_in_form(call("unnest", value) if is_list else value, form), "value"), *owner], rows),
                first,
            )
            for (label, form, value, is_list, _), first in zip(found, least)
            if first is not None
        ]

    def copied_from(self, private: "Columns") -> tuple[str, str] | None:
        """One of these columns, and a private one that has the same values, some of them for one person alone."""
        for theirs in private._values:
            for ours in (each for each in self._values if (each.form, each.least) == (theirs.form, theirs.least)):
                *summary, is_rare = private._summary(theirs)
                if is_rare and summary == list(self._summary(ours)):
                    return ours.label, theirs.label
        return None

    def _forms(self, label: str, value: Node, type_name: str) -> Iterator[tuple[str, str, Node, bool, str]]:
        """A public copy may have been saved in another type. Nothing is revealed by the two values of a BOOLEAN."""
        kind = type_name.removesuffix("[]")
        own = "DOUBLE" if is_number(kind) else "TIMESTAMP" if is_temporal(kind) and kind != "TIME" else "VARCHAR"
        for form in (
            () if kind == "BOOLEAN" else (own,) if self._person else _FORMS if own == "VARCHAR" else (own, "VARCHAR")
        ):
            yield label, form, value, kind != type_name, form

    def _summary(self, values: _Values) -> tuple[object, ...]:
        alone = [named(binary(exp.EQ, call("min", _PERSON), call("max", _PERSON)), "alone")] if self._person else []
        distinct = select([_VALUE, *alone], values.rows, where=[not_null(_VALUE)], group=[_VALUE])
        items = [call("count", number(1)), cast(call("sum", call("hash", _VALUE)), "VARCHAR")]
        return self._database.public_rows(select([*items, *[call("bool_or", column("alone"))] * len(alone)], distinct))[
            0
        ]


def _in_form(value: Node, form: str) -> Node:
    if form != "VARCHAR":
        return try_cast(value, form)
    return call("nullif", call("lower", call("nfc_normalize", call("trim", cast(value, form)))), exp.Literal.string(""))


def _least(value: Node, is_list: bool, form: str) -> Node:
    def hashed(item: Node) -> Node:
        # The hash of NULL is a number like any other.
        return call("nullif", call("hash", _in_form(item, form)), call("hash", cast(exp.Null(), form)))

    item = exp.to_identifier("item")
    each = exp.Lambda(this=hashed(item), expressions=[item], colon=True)
    least = (
        call("list_aggregate", call("list_transform", value, each), exp.Literal.string("min"))
        if is_list
        else hashed(value)
    )
    return cast(call("min", least), "VARCHAR")
