"""A column inside a release. Its `id` is unique in the statement, so no name can be captured."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from duckprivate.sql import scratch
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, call, cast, column, named, replace, select, tag

PERSON = "person"


@dataclass(frozen=True)
class Values:
    """The possible values of a private column, known from a declaration or from its form."""

    type: str
    query: Callable[[str], Node]  # the values, in a column of the given name
    why: str
    snap: Callable[[Node], Node] | None = None  # from a row's value to one of these, if they can differ
    gaps: Callable[[], Node] | None = None  # of a grid: some points `below` and `above`, and a value `between`
    never_null: bool = False


@dataclass(frozen=True, eq=False)
class Field:
    id: str
    type: str
    number: int = -1  # in order of creation
    source: Source | None = None
    column: str = ""
    soft: bool = False  # a row's value need not be one of the domain's
    known: Callable[[], Values] | None = None  # read only when needed: a domain's source is checked then
    declared: str = ""  # the stored SQL of its domain
    identifies: frozenset[str] = frozenset()  # PERSON, or the key of a `via`: equal values mean one person
    person: "Field | None" = None  # whose row it is, if it identifies; None if it is the person itself
    was_enum: bool = False
    sniffed: bool = False  # text, because DuckDB could not read all of a file's column as another type
    guessed: bool = False  # its type was guessed from private rows, so a number is a DOUBLE even if all are whole
    any_case: bool = False  # text from a private file, which matches a public value in any letter case

    @cached_property
    def values(self) -> Values | None:
        return self.known() if self.known else None

    @property
    def node(self) -> Node:
        reference = column(self.id)
        reference.meta["field"] = self
        return reference


def field_of(node: Node) -> Field | None:
    field: Field | None = tag(node, "field")
    return field


def fields_in(*nodes: Node) -> list[Field]:
    """The fields that these expressions read, leaving out those of their own subqueries."""
    found: dict[str, Field] = {}
    for node in nodes:
        _collect(node, found)
    return list(found.values())


def _collect(node: Node, found: dict[str, Field]) -> None:
    if field := field_of(node):
        found[field.id] = field
    elif own := tag(node, "own_fields"):
        found.update((each.id, each) for each in fields_in(*node.iter_expressions()) if each.number not in own)
    else:
        for child in node.iter_expressions():
            _collect(child, found)


def ids(fields: Iterable[Field]) -> frozenset[str]:
    return frozenset(field.id for field in fields)


def on_nulls(values: Callable[[Node], list[Node]], expression: Node) -> Node:
    """A query of `values(expression)` over one row of NULLs that the optimizer cannot see through."""
    fields = fields_in(expression)
    names = {field.id: f"c{index}" for index, field in enumerate(fields)}
    renamed = replace(expression, lambda node: column(names[field.id]) if (field := field_of(node)) else None)
    nulls = [
        named(call("unnest", exp.Array(expressions=[cast(exp.Null(), each.type)])), names[each.id]) for each in fields
    ]
    return select(values(renamed), select(nulls) if nulls else None)


def type_of(expression: Node) -> str:
    if field := field_of(expression):
        return field.type
    if expression.is_string:
        return "VARCHAR"
    [type_name] = scratch.first_row(on_nulls(lambda value: [call("typeof", value)], expression), expression)
    return "INTEGER" if type_name == '"NULL"' else str(type_name)


def is_integer(type_name: str) -> bool:
    return re.fullmatch(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)", type_name) is not None


def is_float(type_name: str) -> bool:
    return type_name in ("FLOAT", "DOUBLE")


def decimal_digits(type_name: str) -> tuple[int, int] | None:
    """The precision and scale of a DECIMAL."""
    found = re.fullmatch(r"DECIMAL\((\d+), ?(\d+)\)", type_name)
    return (int(found[1]), int(found[2])) if found else None


def is_number(type_name: str) -> bool:
    return is_integer(type_name) or is_float(type_name) or decimal_digits(type_name) is not None


def is_temporal(type_name: str) -> bool:
    return type_name in ("DATE", "TIME") or (type_name.startswith("TIMESTAMP") and type_name[-1] != "]")
