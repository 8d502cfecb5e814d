"""Read the arguments of a call: by position or by name, and as constants."""

import math
import re
from collections.abc import Collection, Sequence
from fractions import Fraction

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.sql import scratch
from duckprivate.sql.fields import is_number
from duckprivate.sql.public import check_syntax
from duckprivate.sql.refusals import refuse
from duckprivate.sql.trees import Node, call, called, cast, fold, select

_EXAMPLES = {
    **dict.fromkeys(("lower", "upper"), "lower := 0, upper := 100"),
    "step": "lower := 0, upper := 100, step := 1",
    **{flag: f"{flag} := true" for flag in ("monotonic", "trust_sensitivity", "one_row_per_person")},
    "groups_per_person": "groups_per_person := <the most groups that one person is in>",
    "missing_score": "missing_score := 0",
    "mechanism": "mechanism := 'exponential'",
    "domain": "domain := ['a', 'b']",
    "k": "k := 1000",
}


class Arguments:
    """The arguments of `use` by name. `usage` is the call as it should be written."""

    def __init__(self, use: Node, required: Sequence[str], options: Collection[str], usage: str) -> None:
        self.use = use
        self.usage = usage
        self.given: dict[str, Node] = {}
        positional, pairs = split(use)
        for label in (each for each, _ in pairs if each not in required and each not in options):
            listed = ", ".join([*required, *options]) or "none"
            raise refuse(f"{called(use)} has no option {label}.", use, f"The names that it takes are: {listed}.")
        unnamed = [each for each in required if each not in dict(pairs)]
        if len(positional) != len(unnamed):
            amount = "too many arguments" if len(positional) > len(unnamed) else f"no {unnamed[len(positional)]}"
            raise self.wrong(f"{called(use)} was given {amount}.", use)
        for label, value in [*zip(unnamed, positional), *pairs]:
            if label in self.given:
                raise self.wrong(f"{label} is given twice.", use)
            self.given[label] = value

    def __contains__(self, label: str) -> bool:
        return label in self.given

    def __getitem__(self, label: str) -> Node:
        return self.given[label]

    def wrong(self, problem: str, node: Node) -> PrivacyError:
        """A problem that starts with the name of an option shows that option."""
        option = problem.split()[0]
        is_shown = option not in _EXAMPLES or re.search(rf"\b{option}\b", self.usage)
        return refuse(problem, node, "Write it as:", self.usage if is_shown else _EXAMPLES[option])

    def constant(self, label: str) -> Node:
        node = self.given[label]
        if node.find(exp.Column, exp.Query, exp.Star):
            raise refuse(
                f"{label} must be a constant.",
                node,
                "A value from a column or a subquery could depend on private data. Write a literal, "
                "or bind a parameter.",
            )
        check_syntax(node)
        return node

    def text(self, label: str) -> str:
        value, type_name = scratch.evaluate(self.constant(label))
        if not value or type_name != "VARCHAR":
            raise self.wrong(f"{label} must be text, in single quotes.", self[label])
        return value

    def flag(self, label: str) -> bool:
        value, type_name = scratch.evaluate(self.constant(label)) if label in self else ("false", "BOOLEAN")
        if value is None or type_name != "BOOLEAN":
            raise self.wrong(f"{label} must be true or false.", self[label])
        return value == "true"

    def number(self, label: str) -> Fraction:
        node = self.constant(label)
        value, type_name = (
            (node.name, "DOUBLE") if type(node) is exp.Literal and node.is_number else scratch.evaluate(node)
        )
        return self._fraction(label, value if is_number(type_name) else None)

    def numbers(self, label: str) -> list[Fraction] | None:
        """The items, if the argument is a list."""
        node = self.constant(label)
        if not scratch.evaluate(node)[1].endswith("[]"):
            return None
        values, type_name = scratch.first_row(select([cast(node, "VARCHAR[]"), call("typeof", node)]), node)
        return [self._fraction(label, each if is_number(type_name[:-2]) else None) for each in values or [None]]

    def positive(self, label: str) -> Fraction:
        if (value := self.number(label)) <= 0:
            raise self.wrong(f"{label} must be above zero.", self[label])
        return value

    def whole(self, label: str) -> int:
        if (value := self.positive(label)).denominator != 1:
            raise self.wrong(f"{label} must be a whole number.", self[label])
        return int(value)

    def _fraction(self, label: str, value: str | None) -> Fraction:
        """Exactly the decimal that was written, within the range of a DOUBLE."""
        if value is None or not math.isfinite(float(value)):
            raise self.wrong(f"{label} must be a finite number.", self[label])
        return Fraction(value) if float(value) else Fraction(0)


def split(use: Node) -> tuple[list[Node], list[tuple[str, Node]]]:
    """The positional arguments of a call, and the named ones."""
    named = [each for each in use.expressions if isinstance(each, exp.PropertyEQ)]
    positional = [each for each in use.expressions if not isinstance(each, exp.PropertyEQ)]
    return positional, [(fold(each.this.name), each.expression) for each in named]
