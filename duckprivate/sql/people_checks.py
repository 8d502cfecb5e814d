"""Read a private source to see that its ids and keys do what its declaration says."""

from dataclasses import dataclass

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.policy.declarations import Private
from duckprivate.policy.keys import is_file
from duckprivate.sql.database import Database
from duckprivate.sql.labels.relation import Relation
from duckprivate.sql.refusals import quoted, refuse, spelled
from duckprivate.sql.scans import declaring
from duckprivate.sql.trees import Node, call, case, column, named, not_null, number, select, text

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


def cleaned(value: Node, on_spark: bool) -> Node:
    """Text without padding, full stops, letter case or Unicode form; NULL if it is blank. Spark has no normal form."""
    bare = call("trim", value) if on_spark else call("trim", call("nfc_normalize", value), text(" \t\r\n\u00a0."))
    return call("nullif", call("lower", bare), text(""))


def check_ids(relation: Relation, declaration: Private, database: Database, on_spark: bool) -> None:
    """Stop if ids are often missing, or if one person seems to go by several."""
    assert declaration.unit
    rows, unit = relation.query([named(relation.person.node, "id")]), spelled(declaration.unit)
    count = call("count", number(1))
    if relation.person.field.type == "VARCHAR":
        own, size = cleaned(_ID, on_spark), column("size")
        rows = select([_ID, named(count, "size")], rows, group=[_ID])
        counts = [call("sum", size), call("sum", case(not_null(own), size)), call("count", own)]
        counts.append(call("count", exp.Distinct(expressions=[own])))
    else:
        counts = [count, call("count", _ID)]
    total, with_id, *spellings = (int(each or 0) for each in database.private_rows(select(counts, rows))[0])
    missing = total - with_id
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
            f"some values of {unit} in {declaration.name} differ only in case, padding, a full stop or Unicode form.",
            None,
            "One person would count as several, and get less privacy than the budget says. Spell the ids alike:",
            f"CREATE VIEW cleaned AS SELECT * REPLACE (lower(trim(nfc_normalize({unit}), ' .')) AS {unit})",
            f"    FROM {_from(declaration)};",
            f"CALL declare_private('cleaned', privacy_unit := {quoted(declaration.unit)});",
            f"-- or, if they are different people: {declaring(declaration, anyway=True)}",
        )


def _from(declaration: Private) -> str:
    is_path = is_file(declaration.source) and not declaration.name.endswith(")")
    return quoted(declaration.name) if is_path else declaration.name
