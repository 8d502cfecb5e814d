"""Make sure that no row can fail a query: what would throw on a row gives NULL instead.

A NULL drops the row without a word, so `mistakes` first refuses the steps that are likely to throw, and `arithmetic`
rewrites those that need not.
"""

import re
from collections.abc import Sequence

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.sql import scratch
from duckprivate.sql.allowed import COMPARISONS, CONSTANT_ARGUMENTS, EXPRESSION_NODES, ROW_FUNCTIONS
from duckprivate.sql.arithmetic import adapted, as_text
from duckprivate.sql.dialect import written
from duckprivate.sql.fields import field_of, fields_in, is_float, is_temporal, on_nulls, type_of
from duckprivate.sql.lambdas import fields_as_parameters, parameters_as_fields
from duckprivate.sql.letters import in_any_case
from duckprivate.sql.mistakes import check_meaning, refuse_reading_as
from duckprivate.sql.public_values import PublicValues
from duckprivate.sql.refusals import refuse
from duckprivate.sql.trees import Node, TypeName, call, called, cast, changed, rebuild, select, tagged, text, try_cast
from duckprivate.sql.widening import is_unbounded, rough

_SIDES = ("this", "expression")
_LEAVES = frozenset({exp.Literal, exp.Null, exp.Boolean, exp.Identifier, exp.Var, exp.Column, exp.DataType, TypeName})
_NOT_VALUES = frozenset({exp.If, exp.PropertyEQ, exp.Slice, exp.Lambda, exp.Collate})
_SAMPLES = {"INTERVAL": "1 day", **dict.fromkeys(("TIME", "TIME_NS", "TIME WITH TIME ZONE"), "12:00:00")}


class Guard:
    """`active` is off for a release of public data alone, whose errors are safe to show."""

    def __init__(self, active: bool) -> None:
        self.active = active
        self.public = PublicValues()

    def value(self, expression: Node) -> Node:
        """The expression as it runs. Its type can be wider than `type_of(expression)`."""
        return self.tried(self.meant(expression))

    def cast(self, expression: Node, type_name: str) -> Node:
        """The value as another type: a coercion that DuckDB added would stand outside TRY."""
        if self.active and type_of(expression) != type_name:
            refuse_reading_as(expression, type_name, self.public)
        value = self.meant(expression)
        return self._converted(as_text(expression, value) if type_name == "VARCHAR" else value, type_name)

    def condition(self, expression: Node) -> Node:
        if not isinstance(expression, COMPARISONS):
            return self.cast(expression, "BOOLEAN")
        return self.compared(self.meant(expression))

    def sides(self, left: Node, right: Node) -> tuple[Node, Node]:
        """Two values in one type, ready to be tested for equality."""
        equal = self.meant(exp.EQ(this=left, expression=right))
        common = common_type(equal.this, equal.expression) or type_of(equal.expression)
        return self._converted(equal.this, common), self._converted(equal.expression, common)

    def meant(self, expression: Node) -> Node:
        """The first half of `value`: refuse what is not allowed or is a mistake, and make the rest give its answer."""
        if not self.active or _is_plain(expression):
            return expression
        for node in expression.walk():
            _check_allowed(node)
        typed = parameters_as_fields(expression)
        check_meaning(typed, self.public)
        return tagged(fields_as_parameters(adapted(in_any_case(typed, self.public))), written=expression)

    def tried(self, expression: Node) -> Node:
        """The second half of `value`, for an expression that is `meant` already."""
        if not self.active or _is_plain(expression):
            return expression
        _check_constants_in(expression)
        return _tried(expression)

    def compared(self, condition: Node) -> Node:
        """A condition that is `meant` already, guarded side by side, which keeps hash joins and skips row groups."""
        if self.active and isinstance(condition, COMPARISONS):
            _check_constants_in(condition)
            if common := common_type(condition.this, condition.expression):
                return changed(condition, **{key: self._side(condition.args[key], common) for key in _SIDES})
        return self._converted(condition, "BOOLEAN")

    def _side(self, operand: Node, type_name: str) -> Node:
        if isinstance(operand, exp.Literal):
            return operand if type_of(operand) == type_name else try_cast(operand, type_name)
        return self._converted(operand, type_name)

    def _converted(self, value: Node, type_name: str) -> Node:
        if type_of(value) == type_name:
            return self.tried(value)
        if not fields_in(value) or not self.active:
            # A bad constant is the user's mistake, not a row's: `tried` reports it.
            return self.tried(cast(value, type_name))
        exact = try_cast(self.tried(value), type_name)
        if is_float(type_name) and is_unbounded(value):
            return call("coalesce", exact, self._converted(rough(value), type_name))
        return exact


def _is_plain(expression: Node) -> bool:
    return bool(field_of(expression)) or isinstance(expression, exp.Literal | exp.Null | exp.Boolean)


def _check_constants_in(expression: Node) -> None:
    """A mistake in a constant would turn every row into NULL, so it is raised here, on no data."""
    for node in expression.walk():
        if called(node) in CONSTANT_ARGUMENTS:
            _check_constants(node, CONSTANT_ARGUMENTS[called(node)])
    if not (type(expression) in COMPARISONS and _same_fields(expression.this, expression.expression)):
        scratch.first_row(on_nulls(lambda value: [cast(value, "VARCHAR")], expression), expression)


def _tried(node: Node) -> Node:
    """TRY around each step that can throw, and not just around the whole.

    DuckDB skips the parts of a condition that a column's minimum and maximum settle. Under one TRY, a single
    outlier would decide whether a failing part runs, and so the value on everyone else's rows.
    """
    if field_of(node) or node.is_number or type(node) in _LEAVES:
        return node
    if called(node) == "try" and len(node.expressions) == 1:
        return _tried(node.expressions[0])
    if isinstance(node, exp.Connector | exp.Not):
        return rebuild(node, _tried_condition)
    if type(node) is exp.Cast and not re.search(r"[\[<]|STRUCT|MAP|UNION", written(node.to), re.IGNORECASE):
        # The same value, a hundred times sooner: TRY catches an exception for each bad row.
        node = exp.TryCast(**node.args)
    node = rebuild(_coerced(node), _tried_argument)
    is_null_test = type(node) is exp.Is and type(node.expression) is exp.Null
    return node if is_null_test or type(node) in _NOT_VALUES else call("try", node)


def _tried_argument(node: Node) -> Node:
    """While it plans, DuckDB computes with a column's minimum and maximum, and can fail on them. This hides them."""
    return call("try", node) if field_of(node) else _tried(node)


def _tried_condition(node: Node) -> Node:
    return _tried(node if isinstance(node, exp.Predicate | exp.Connector | exp.Not) else try_cast(node, "BOOLEAN"))


def _coerced(node: Node) -> Node:
    """BETWEEN and IN are several comparisons, any of which can be skipped along with its coercion."""
    if type(node) not in (exp.Between, exp.In) or node.args.get("field") or node.args.get("query"):
        return node
    varying = [each for each in node.iter_expressions() if fields_in(each)]
    if len(varying) < 2 or len({type_of(each) for each in varying}) == 1:
        return node
    typed = [each for each in node.iter_expressions() if type_of(each) != "VARCHAR"]
    common = type_of(call("coalesce", *typed))
    return rebuild(node, lambda each: try_cast(each, common) if fields_in(each) else each)


def _same_fields(left: Node, right: Node) -> bool:
    return bool(field_of(left) and field_of(right)) and type_of(left) == type_of(right)


def common_type(left: Node, right: Node) -> str | None:
    """The type in which DuckDB compares two values, where we know it."""
    types = type_of(left), type_of(right)
    if types[0] == types[1]:
        return types[0]
    if "VARCHAR" in types:
        return types[types[0] == "VARCHAR"]
    try:
        return type_of(call("coalesce", left, right))
    except PrivacyError:
        return None


def _check_allowed(node: Node) -> None:
    function = called(node)
    if type(node) not in EXPRESSION_NODES or (function and function not in ROW_FUNCTIONS):
        raise refuse(
            f"{function or 'this'} is not allowed on private rows.",
            node,
            "If it failed on one person's row, the error would reveal that person. Use a more common\n"
            "function, or apply this one to public data in a subquery of its own.",
        )


def _check_constants(use: Node, positions: Sequence[int]) -> None:
    arguments = use.expressions
    for argument in (arguments[index] for index in positions if index < len(arguments)):
        if fields_in(argument) or any(type(part) is exp.Identifier for part in argument.walk()):
            raise refuse(
                f"this argument of {called(use)} must be a constant.",
                argument,
                "A bad value in one person's row would fail the query and reveal them. Write a literal.",
            )
    samples = [_sample(argument) if fields_in(argument) else argument for argument in arguments]
    scratch.first_row(select([cast(call("try", changed(use, expressions=samples)), "VARCHAR")]), use)


def _sample(argument: Node) -> Node:
    type_name = type_of(argument)
    if size := re.search(r"\[(\d*)\]$", type_name):
        return try_cast(exp.Array(expressions=[exp.Null()] * int(size[1] or 0)), type_name)
    value = _SAMPLES.get(type_name) or ("2000-01-02 12:00:00" if is_temporal(type_name) else "1")
    return try_cast(text(value), type_name)
