"""Read a private source to see that its ids and keys do what its declaration says."""

from dataclasses import dataclass

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.policy.declarations import Private
from duckprivate.sql.database import Database
from duckprivate.sql.labels.relation import Relation
from duckprivate.sql.refusals import quoted, refuse, spelled
from duckprivate.sql.scans import declaring
from duckprivate.sql.trees import Node, call, column, named, number, select, text

_ID = column("id")


@dataclass(frozen=True)
class Unique:
    """A column that must have no value twice. Each release checks that in its own snapshot."""

    rows: Node  # a query of that column alone, as `id`
    refusal: PrivacyError

    @classmethod
    def of(cls, relation: Relation, value: Node, refusal: PrivacyError) -> "Unique":
        return cls(relation.query([named(value, "id")]), refusal)

    def require(self, database: Database) -> None:
        counts = select([call("count", _ID), call("count", exp.Distinct(expressions=[_ID]))], self.rows)
        [(rows, distinct)] = database.private_rows(counts)
        if rows != distinct:
            raise self.refusal


def check_ids(relation: Relation, declaration: Private, database: Database, normalizes: bool) -> None:
    """Stop if ids are often missing, or if one person seems to go by several. Spark cannot normalize text."""
    assert declaration.unit
    person, unit = relation.person, spelled(declaration.unit)
    rows, is_text = relation.query([named(person.node, "id")]), person.field.type == "VARCHAR"
    bare = call("trim", call("nfc_normalize", _ID) if normalizes else _ID, text(" \t\r\n\u00a0"))
    cleaned = call("nullif", call("lower", bare), text("")) if is_text else _ID
    ids = select([_ID, named(call("count", number(1)), "n")], rows, group=[_ID]) if is_text else rows
    if is_text:
        own = exp.Case(ifs=[exp.If(this=exp.Not(this=exp.Is(this=cleaned, expression=exp.Null())), true=column("n"))])
        counts = [
            call("sum", column("n")),
            call("sum", own),
            call("count", cleaned),
            call("count", exp.Distinct(expressions=[cleaned])),
        ]
    else:
        counts = [call("count", number(1)), call("count", _ID)]
    [(total, with_id, *spellings)] = database.private_rows(select(counts, ids))
    total, missing = int(total or 0), int(total or 0) - int(with_id or 0)
    if 10 * missing > total:
        raise refuse(
            f"{missing:,} of the {total:,} rows of {declaration.name} have no {unit}.",
            None,
            "They belong to nobody, and would be missing from every answer. Name a column that all rows have.\n"
            "To leave those rows out on purpose:",
            declaring(declaration, anyway=True),
        )
    if spellings and spellings[0] != spellings[1]:
        raise refuse(
            f"some values of {unit} in {declaration.name} differ only in letter case, padding or Unicode form.",
            None,
            "One person would count as several, and get less privacy than the budget says. Spell the ids alike:",
            f"CREATE VIEW cleaned AS SELECT * REPLACE (lower(trim(nfc_normalize({unit}))) AS {unit})",
            f"    FROM {_from(declaration)};",
            f"CALL declare_private('cleaned', privacy_unit := {quoted(declaration.unit)});",
            f"-- or, if they are different people: {declaring(declaration, anyway=True)}",
        )


def _from(declaration: Private) -> str:
    is_path = declaration.source.startswith("file:") and not declaration.name.endswith(")")
    return quoted(declaration.name) if is_path else declaration.name
