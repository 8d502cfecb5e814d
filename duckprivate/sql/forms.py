"""The values that an expression can take by its form alone: a condition, a CASE, or a part of a date."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from duckprivate.sql import witnesses
from duckprivate.sql.dates import CLOCK, part_of
from duckprivate.sql.declared import Buckets
from duckprivate.sql.dialect import written
from duckprivate.sql.domain import Domain
from duckprivate.sql.fields import Field, Values, field_of, type_of
from duckprivate.sql.trees import (
    Node,
    binary,
    call,
    cast,
    changed,
    column,
    conjuncts,
    named,
    number,
    select,
    text,
    unique,
)

# The conditions that lead to each branch grow with the square of their number.
_MOST_BRANCHES = 32


@dataclass(frozen=True)
class Branch:
    result: Node
    path: tuple[Node, ...]  # conditions that hold on every row that takes it


def known_field(
    node: Node, type_name: str, query: Callable[[str], Node], null: bool, kind: str = "form", shown: Node | None = None
) -> Node:
    """The public column for the values of `node`. Equal expressions share one, so they vary together."""
    values = Values(type_name, query, f"the values of {written(shown or node)} are known from its form")
    return Field(f"{kind}_{abs(hash(node))}{'_or_null' * null}", type_name, soft=True, known=lambda: values).node


def branches_of(node: Node) -> list[Branch] | None:
    """The branches of a CASE, or the two of a condition."""
    if isinstance(node, exp.Case):
        tests = [binary(exp.EQ, node.this, each.this) if node.this else each.this for each in node.args["ifs"]]
        missed = [[_not_true(part) for part in _disjuncts(test)] for test in tests]
        branches = [
            Branch(each.args["true"], (*conjuncts(test), *(c for earlier in missed[:index] for c in earlier)))
            if len(tests) <= _MOST_BRANCHES
            else Branch(each.args["true"], ())
            for index, (each, test) in enumerate(zip(node.args["ifs"], tests))
        ]
        return [*branches, Branch(node.args.get("default") or exp.Null(), tuple(c for each in missed for c in each))]
    if isinstance(node, exp.PropertyEQ | exp.Slice | exp.If) or type_of(node) != "BOOLEAN":
        return None
    failed = tuple(exp.Not(this=part) for part in _disjuncts(node))
    return [Branch(exp.false(), failed), Branch(exp.true(), tuple(conjuncts(node)))]


def can_be_taken(branch: Branch, domain: Domain, null: bool) -> Iterator[Node]:
    """Public conditions that hold if a row can take the branch. `domain` has the path among its conditions.

    A stated result counts for any value, even NULL or one beyond a declared domain: that is what ELSE is for.
    NULL as a result counts only for the values that would be keys themselves, unless `null` asks for it.
    """
    is_stated = null or not isinstance(branch.result, exp.Null)
    for subject in unique(each for each in map(witnesses.subject_of, branch.path) if each):
        field, part = field_of(subject), part_of(subject)
        values = field.values if field and not is_stated else None
        if part and part[0] in CLOCK and type_of(subject) != "VARCHAR":
            rows = witnesses.among(subject, _clock(*part, "witness"), "BIGINT", domain, "witness", is_stated)
        elif isinstance(values, Buckets) and values.snap:
            rows = witnesses.on_grid(subject, values.grid, domain, "witness")
        elif values and not values.snap:
            rows = witnesses.among(subject, values.query("witness"), values.type, domain, "witness")
        elif witnesses.can_decide(subject):
            rows = witnesses.of_any_value(subject, domain, "witness", is_stated)
        else:
            continue
        yield exp.Exists(this=rows)


def date_part(node: Node, part: str, argument: Node, domain: Domain, null: bool) -> Node:
    """The public counterpart of a part that repeats. All the parts of one date read the same calendar."""
    if part in CLOCK:
        bare = call(part, argument)

        def clock(label: str) -> Node:
            return witnesses.among(bare, _clock(part, argument, label), "BIGINT", domain, label, null)

        field = known_field(bare, "BIGINT", clock, null)
        return call("lpad", cast(field, "VARCHAR"), number(2), text("0")) if type_of(node) == "VARCHAR" else field

    def days(label: str) -> Node:
        if not witnesses.conditions_on(argument, domain):
            # A plain date is much quicker to make than a zoned time.
            return witnesses.of_any_value(cast(argument, "DATE"), Domain(domain.database), label, null, days=True)
        passing = witnesses.of_any_value(argument, domain, label, null, days=True)
        return select([named(cast(column(label), "DATE"), label)], passing)

    day = known_field(argument, "DATE", days, null, "days", shown=node)
    return changed(node, expressions=[day if each is argument else each for each in node.expressions])


def _clock(part: str, argument: Node, label: str) -> Node:
    count = 1 if type_of(argument) == "DATE" else CLOCK[part]
    return select([named(call("unnest", call("range", number(count))), label)])


def _disjuncts(condition: Node) -> Sequence[Node]:
    if isinstance(condition, exp.Or):
        return [*_disjuncts(condition.this), *_disjuncts(condition.expression)]
    return [condition]


def _not_true(condition: Node) -> Node:
    return exp.Not(
        this=call("coalesce", cast(condition, "BOOLEAN") if type_of(condition) != "BOOLEAN" else condition, exp.false())
    )
