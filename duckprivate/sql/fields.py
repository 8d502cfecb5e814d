"""A column inside a release. Its `id` is unique in the statement, so no name can be captured."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.sql import scratch
from duckprivate.sql.refusals import refuse, spelled
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, binary, call, case, cast, column, named, rebuild, replace, select, tag, try_cast

PERSON = "person"

# Parts of an expression that hold values, and have none of their own.
_WRAPPERS = frozenset({exp.If, exp.PropertyEQ, exp.Slice, exp.Order, exp.Ordered, exp.Distinct, exp.Where, exp.Lambda})


@dataclass(frozen=True)
class Values:
    """The possible values of a private column, known from a declaration or from its form."""

    type: str
    query: Callable[[str], Node]  # the values, in a column of the given name
    why: str
    snap: Callable[[Node], Node] | None = None  # from a row's value to one of these, if they can differ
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
    guessed: bool = False  # its type was guessed from private rows, so a number is a DOUBLE even if all are whole
    any_case: bool = False  # text from a private file, which matches a public value in any letter case
    plain: str = ""  # of a computed field: the type that plain SQL would give it, if that is known to differ
    as_text: Callable[[], Sequence[str]] | None = None  # of a guessed column: how to have it as text, and the SQL

    @property
    def plain_type(self) -> str:
        """Its type before any widening, with a guessed number as the whole number that it may be."""
        return self.plain or (self.type.replace("DOUBLE", "BIGINT") if self.guessed else self.type)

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


def operands(node: Node) -> list[Node]:
    """The values that one step takes, less its constants."""
    if isinstance(node, exp.Query):
        return []
    parts = (operands(each) if type(each) in _WRAPPERS else [each] for each in node.iter_expressions())
    return [each for part in parts for each in part if _is_operand(each)]


def with_operands(node: Node, values: Sequence[Node]) -> Node:
    """The step with other values in the places of its `operands`."""
    remaining = iter(values)

    def visit(part: Node) -> Node:
        return rebuild(part, visit) if type(part) in _WRAPPERS else next(remaining) if _is_operand(part) else part

    return rebuild(node, visit) if values else node


def _is_operand(node: Node) -> bool:
    return any(map(field_of, node.walk()))


def type_of(expression: Node) -> str:
    """Before `arithmetic.adapted` widens it."""
    if field := field_of(expression):
        return field.type
    if expression.is_string:
        return "VARCHAR"
    try:
        return _bound_type(expression)
    except PrivacyError:
        _refuse_if_meant_as_text(expression)
        if all(field.type == field.plain_type and not field.plain for field in fields_in(expression)):
            raise
    return _bound_type(_bindable(expression), expression)


def read_otherwise(field: Field, problem: str, node: Node | None) -> PrivacyError:
    """The query takes a column for text, and its reading does not."""
    advice, *fixes = field.as_text() if field.as_text else ["Compare it with values of that type."]
    return refuse(f"{spelled(field.column or 'the column')} is read as {field.type}, {problem}.", node, advice, *fixes)


def _refuse_if_meant_as_text(expression: Node) -> None:
    values = operands(expression)
    for at, value in enumerate(values):
        if not (field := field_of(value)):
            _refuse_if_meant_as_text(value)
            continue
        on_text = with_operands(expression, [*values[:at], Field("text", "VARCHAR").node, *values[at + 1 :]])
        if field.as_text and not _binds(_bindable(expression)) and _binds(on_text):
            raise read_otherwise(field, "and this needs text", expression) from None


def plain_type(expression: Node) -> str:
    """The type that plain SQL would give it, if each guessed number were whole."""

    def as_plain(node: Node) -> Node | None:
        field = field_of(node)
        return Field(field.id, field.plain_type, plain=field.plain_type).node if field else None

    differs = any(field.type != field.plain_type for field in fields_in(expression))
    try:
        return type_of(replace(expression, as_plain) if differs else expression)
    except PrivacyError:
        return type_of(expression)


def is_whole_double(expression: Node) -> bool:
    """Whether it is a DOUBLE only because the type of a column was guessed, or a sum could overflow."""
    differs = any(field.type != field.plain_type for field in fields_in(expression))
    return differs and type_of(expression) == "DOUBLE" and is_integer(plain_type(expression))


def exactly(value: Node, type_name: str) -> Node:
    """A number as another type, or NULL if that would change it."""
    narrow = try_cast(value, type_name)
    return case(binary(exp.EQ, narrow, value), narrow)


def with_integer_arguments(node: Node, originals: Sequence[Node]) -> Node:
    """Narrow the operands that the step takes only as a smaller integer. `originals` are the operands as written."""
    if _binds(node):
        return node
    values = operands(node)
    whole = [at for at, each in enumerate(originals) if is_integer(plain_type(each))]
    for type_name in ("BIGINT", "INTEGER", "UBIGINT"):
        narrowed = [exactly(each, type_name) if at in whole else each for at, each in enumerate(values)]
        if _binds(with_operands(node, narrowed)):
            for at in whole:
                fewer = [*narrowed[:at], values[at], *narrowed[at + 1 :]]
                narrowed = fewer if _binds(with_operands(node, fewer)) else narrowed
            return with_operands(node, narrowed)
    return node


def _bindable(node: Node) -> Node:
    before = operands(node)
    return node if _binds(node) else with_integer_arguments(with_operands(node, [*map(_bindable, before)]), before)


def _binds(node: Node) -> bool:
    try:
        _bound_type(node)
    except PrivacyError:
        return False
    return True


def _bound_type(expression: Node, at_fault: Node | None = None) -> str:
    query = on_nulls(lambda value: [call("typeof", value)], expression)
    [type_name] = scratch.first_row(query, at_fault or expression)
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
