"""What the rules for a private row may know of public data: the values of columns, and the query's own constants."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.sql.database import Database
from duckprivate.sql.domain import Domain
from duckprivate.sql.fields import Field, fields_in, ids
from duckprivate.sql.trees import Node, called, column, named, select

VALUE = column("value")
_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)
_LIST_TESTS = frozenset({"list_contains", "array_contains", "list_has", "array_has"})


class PublicValues:
    """Every query that comes from here is of one column, called `value`, and reads no private row."""

    def __init__(self) -> None:
        self._domains: dict[str, Domain] = {}
        self._answers: dict[Node, list[tuple[Any, ...]]] = {}

    def start(self, database: Database, releases: Sequence[Node]) -> None:
        self._database, self._releases = database, releases

    def noted(self, domain: Domain) -> Domain:
        """Each field is remembered with the first domain that has it, which no later filter has narrowed."""
        self._domains = dict.fromkeys(domain.fields, domain) | self._domains
        return domain

    def is_public(self, field: Field) -> bool:
        return field.id in self._domains and not field.soft

    def of_expression(self, expression: Node) -> Node | None:
        """The values of a guarded expression of the columns of one public source."""
        fields = fields_in(expression)
        domain = self._domains[fields[-1].id] if fields and all(map(self.is_public, fields)) else None
        return domain.values({"value": expression}) if domain and ids(fields) <= domain.fields else None

    def of_text(self, field: Field) -> Node | None:
        """The values of a public column of text, or those that a private one was declared to have."""
        if field.type != "VARCHAR":
            return None
        if field.id in self._domains:
            return self._domains[field.id].values({"value": field.node})
        # A domain that has stopped being public is an error only for a release that groups by it.
        with suppress(PrivacyError):
            if field.values and field.values.type == "VARCHAR":
                return select([named(VALUE, "value")], field.values.query("value"))
        return None

    def rows(self, query: Node) -> list[tuple[Any, ...]]:
        if query not in self._answers:
            self._answers[query] = self._database.public_rows(query)
        return self._answers[query]

    @cached_property
    def compared_texts(self) -> list[str]:
        """The constants that the statement tests for equality with anything."""
        sides = (side for tree in self._releases for node in tree.walk() for side in equated(node))
        constants = (side for side in sides if not side.find(exp.Column))
        return sorted({part.name for side in constants for part in side.walk() if part.is_string})


def equated(node: Node) -> list[Node]:
    """The values that a step tests for equality: its subject, and then the others. Any of them can be a list."""
    if isinstance(node, _EQUALITIES) and not node.args.get("query"):
        return [node.this, *(each for each in node.iter_expressions() if each is not node.this)]
    if isinstance(node, exp.Case) and node.this:
        return [node.this, *(branch.this for branch in node.args["ifs"])]
    if len(node.expressions) == 2 and (called(node) == "nullif" or called(node) in _LIST_TESTS):
        return list(node.expressions)
    return []
