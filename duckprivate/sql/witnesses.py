"""Which values of a private expression can pass some conditions, from the text of the query alone.

A comparison with constants changes its answer only at those constants, and one of a date's parts only
at midnight. So a few values, the witnesses, stand for all the others: each constant, its two
neighbours, and the days around it. Conditions of any other form are taken to pass. That can leave a
key that no row has, and never drops one that a row could have.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace as altered

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.sql.allowed import COMPARISONS
from duckprivate.sql.dates import day_argument, has_days, part_of
from duckprivate.sql.domain import Domain
from duckprivate.sql.fields import Field, decimal_digits, field_of, fields_in, is_float, is_number, type_of
from duckprivate.sql.grid import DAY, Grid, is_time
from duckprivate.sql.guard import Guard
from duckprivate.sql.letters import over_tidy_values
from duckprivate.sql.trees import (
    Node,
    binary,
    call,
    called,
    cast,
    column,
    double,
    named,
    not_null,
    number,
    replace,
    select,
    text,
    try_cast,
    union_all,
    unique,
)

_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)
_MICROSECONDS = {"TIMESTAMP_S": 1_000_000, "TIMESTAMP_MS": 1_000}
_YEARS = 40  # hold every kind of calendar year, also across a century


def subject_of(condition: Node) -> Node | None:
    """The one expression that a condition tests, if there is only one."""
    subjects = unique(subject for subject, _ in _tests(condition))
    return subjects[0] if len(subjects) == 1 else None


def conditions_on(subject: Node, domain: Domain) -> list[Node]:
    """Those that witnesses can decide."""
    return [each for each in domain.conditions if subject_of(each) == subject]


def among(subject: Node, values: Node, type_name: str, domain: Domain, label: str, null: bool = False) -> Node:
    """Of the `values` that a query lists under `label`, and of NULL if asked, those that pass the conditions."""
    rows = union_all([values, select([cast(exp.Null(), type_name)])]) if null else values
    own = field_of(subject)
    witness = altered(own, id=label, type=type_name) if own else Field(label, type_name)
    if type_name == "VARCHAR" and domain.database.catalog.has_collations:
        return rows
    tests = (replace(each, lambda node: witness.node if node == subject else None) for each in domain.conditions)
    passes = [test for each in tests if fields_in(each) == [witness] and (test := guarded(each, domain))]
    return select([witness.node], rows, where=passes) if passes else rows


def guarded(condition: Node, domain: Domain) -> Node | None:
    """The condition as it runs on a row, or None if it holds more than a row's functions."""
    try:
        return _guard(domain).condition(over_tidy_values(condition))
    except PrivacyError:
        return None


def value(expression: Node, domain: Domain) -> Node:
    """The expression as it runs on a row."""
    try:
        return _guard(domain).value(expression)
    except PrivacyError:
        return call("try", expression)


def of_any_value(subject: Node, domain: Domain, label: str, null: bool = False, days: bool = False) -> Node:
    """The witnesses that pass, among all the values of the subject's type. With `days`, there are some on each day."""
    type_name, conditions = type_of(subject), conditions_on(subject, domain)
    anchors = [*_anchors(conditions), text(_any_value(type_name))]
    queries = [_around(anchors, type_name, label)]
    if days or any(map(_reads_days, conditions)):
        queries.append(_calendar(anchors, type_name, label))
    values = select([column(label)], union_all(queries), where=[not_null(column(label))])
    return among(subject, values, type_name, altered(domain, conditions=tuple(conditions)), label, null)


def on_grid(subject: Node, grid: Grid, domain: Domain, label: str, null: bool = False) -> Node:
    """The witnesses that pass, among the values in a grid's buckets. Some stand in each bucket and on each day."""
    type_name, conditions = witness_type(subject, grid), conditions_on(subject, domain)
    queries = [grid.points(label), *(days.points(label) for days in [days_of(grid)] if days)]
    queries += [_around(anchors, type_name, label) for anchors in [_anchors(conditions)] if anchors]
    value = cast(column(label), type_name)
    inside = grid.buckets.covers(grid.buckets.position(Field(label, type_name).node))
    values = select([column(label)], select([named(value, label)], union_all(queries)), where=[inside])
    return among(subject, values, type_name, altered(domain, conditions=tuple(conditions)), label, null)


def witness_type(subject: Node, grid: Grid) -> str:
    """One that holds both the subject's values and the points."""
    return type_of(subject) if is_float(type_of(subject)) else grid.type


def days_of(grid: Grid) -> Grid | None:
    """The midnights that the buckets of a grid touch."""
    if not has_days(grid.type) or grid.buckets.end is None:
        return None
    # A day more on each side allows for the time zone.
    first, last = grid.lower // DAY - 1, grid.buckets.end // DAY + 1
    return Grid(grid.type, first * DAY, last * DAY, DAY, last - first + 1, is_local="ZONE" in grid.type)


def _guard(domain: Domain) -> Guard:
    guard = Guard(active=True)
    guard.public.start(domain.database, domain.conditions)
    return guard


def _tests(node: Node) -> Iterator[tuple[Node, list[Node]]]:
    """Each expression whose value a condition depends on, with the constants that it is compared to."""
    if not fields_in(node):
        return
    operands = list(node.iter_expressions())
    varying = [each for each in operands if fields_in(each)]
    is_logic = isinstance(node, exp.And | exp.Or | exp.Not | exp.Paren | exp.Is)
    if is_logic or (called(node) == "coalesce" and type_of(node) == "BOOLEAN"):
        for operand in operands:
            yield from _tests(operand)
    elif type(node) in (*COMPARISONS, exp.Between, exp.In) and len(varying) == 1 and _is_decidable(node, varying[0]):
        constants = [each for each in operands if each is not varying[0]]
        subject = day_argument(varying[0]) or varying[0]
        if subject is not varying[0] and (part := part_of(varying[0])):
            years = constants if part[0] == "year" else []
            constants = [call("make_date", try_cast(each, "INTEGER"), number(1), number(1)) for each in years]
        yield subject, constants
    else:
        yield day_argument(node) or node, []


def _is_decidable(comparison: Node, operand: Node) -> bool:
    if comparison.args.get("field") or comparison.args.get("query") or comparison.find(exp.Query):
        return False
    type_name = type_of(operand)
    if type_name == "VARCHAR" and not day_argument(operand):
        others = (each for each in comparison.iter_expressions() if each is not operand)
        return type(comparison) in _EQUALITIES and all(each.is_string for each in others)
    return can_decide(operand)


def can_decide(subject: Node) -> bool:
    type_name = type_of(subject)
    return is_number(type_name) or is_time(type_name) or type_name in ("BOOLEAN", "VARCHAR")


def _anchors(conditions: Sequence[Node]) -> list[Node]:
    return unique(each for condition in conditions for _, constants in _tests(condition) for each in constants)


def _reads_days(condition: Node) -> bool:
    return any(day_argument(node) for node in condition.walk())


def _any_value(type_name: str) -> str:
    return "2000-01-01" if has_days(type_name) else "00:00:00" if is_time(type_name) else "0"


def _typed(anchors: Sequence[Node], type_name: str, label: str) -> Node:
    items = exp.Array(expressions=[call("try", try_cast(each, type_name)) for each in anchors])
    return select([named(call("unnest", items), label)])


def _around(anchors: Sequence[Node], type_name: str, label: str) -> Node:
    """Each anchor and its neighbours in this type. Some may be NULL."""
    value = column(label)
    if type_name == "BOOLEAN":
        others: list[Node] = [exp.Not(this=value)]
    elif type_name == "VARCHAR":
        others = [call("concat", value, text("~"))]
    else:
        others = [binary(kind, value, _nudge(value, type_name)) for kind in (exp.Sub, exp.Add)]
    items = exp.Array(expressions=[value, *(call("try", cast(each, type_name)) for each in others)])
    return select([named(call("unnest", items), label)], _typed(anchors, type_name, label))


def _nudge(value: Node, type_name: str) -> Node:
    if is_float(type_name):
        share = 2.0**-22 if type_name == "FLOAT" else 2.0**-48
        return call("greatest", binary(exp.Mul, call("abs", value), double(share)), double(1e-37))
    if digits := decimal_digits(type_name):
        return cast(text(f"1e-{digits[1]}"), f"DECIMAL({min(digits[1] + 1, 38)}, {digits[1]})")
    if is_number(type_name) or type_name == "DATE":
        return number(1)
    return call("to_microseconds", number(_MICROSECONDS.get(type_name, 1)))


def _calendar(anchors: Sequence[Node], type_name: str, label: str) -> Node:
    """Each midnight of the years around the anchors."""
    years = call("unnest", call("range", number(-_YEARS), number(_YEARS + 1)))
    year = binary(exp.Add, call("year", column(label)), years)
    distinct = select([column(label)], select([named(year, label)], _typed(anchors, type_name, label)), distinct=True)
    first = call("try", call("make_date", column(label), number(1), number(1)))
    days = select([named(first, label), named(call("unnest", call("range", number(366))), "days")], distinct)
    day = binary(exp.Add, column(label), cast(column("days"), "INTEGER"))
    return select([named(call("try", cast(day, type_name)), label)], days)
