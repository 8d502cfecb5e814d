"""The values that public columns can take together, from public sources and predicates alone.

This is the first half of the privacy argument: nothing that goes into a `Domain` reads a private
row, so no person can add or remove a candidate.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.sql import limits
from duckprivate.sql.database import Database
from duckprivate.sql.fields import Field, field_of, fields_in, ids
from duckprivate.sql.trees import Node, cast, column, count_rows, join, named, number, select, subquery, union_all


@dataclass(frozen=True)
class Part:
    """Columns whose values come together. `rows` gives a FROM item with at least those asked for."""

    fields: frozenset[str]
    rows: Callable[[Sequence[Field]], Node]
    why: tuple[str, ...] = ()


@dataclass(frozen=True)
class Domain:
    database: Database
    parts: tuple[Part, ...] = ()
    predicates: tuple[Node, ...] = ()
    conditions: tuple[Node, ...] = ()  # that every row passes, as written. They are analysed, and never run.

    @cached_property
    def fields(self) -> frozenset[str]:
        return _provided(self.parts)

    def is_public(self, expression: Node) -> bool:
        """Whether the expression's value on a row is itself public."""
        return all(field.id in self.fields and not field.soft for field in fields_in(expression))

    def where(self, predicates: Iterable[Node], conditions: Iterable[Node] = ()) -> "Domain":
        return Domain(self.database, self.parts, (*self.predicates, *predicates), (*self.conditions, *conditions))

    def times(self, other: "Domain") -> "Domain":
        return Domain(self.database, self.parts + other.parts, self.predicates, self.conditions).where(
            other.predicates, other.conditions
        )

    def rows(self, needed: Sequence[Field]) -> exp.Select:
        """A query of the distinct combinations of the `needed` fields."""
        return self._product([self._joined(parts, needed) for parts in self._components(needed)])

    def values(self, expressions: Mapping[str, Node]) -> exp.Select:
        """A query of the distinct combinations of some expressions, each under its name.

        Expressions that are independent are made distinct first and combined after, so two coarse keys
        over two long grids stay few.
        """
        needed = fields_in(*expressions.values())
        reads = {label: ids(fields_in(each)) for label, each in expressions.items()}
        components = self._components(needed)
        clusters = [[parts] for parts in components]
        for used in reads.values():
            tied = [each for each in clusters if any(_provided(parts) & used for parts in each)]
            clusters = [each for each in clusters if each not in tied] + [[p for each in tied for p in each]] * bool(
                tied
            )
        factors = []
        for cluster in clusters:
            provided = ids(needed) & frozenset().union(*map(_provided, cluster))
            own = {label: each for label, each in expressions.items() if reads[label] & provided}
            bare = {field.id for each in own.values() if (field := field_of(each))}
            rows = self._product([self._joined(parts, needed) for parts in cluster])
            factors.append(select([named(each, label) for label, each in own.items()], rows, distinct=bare != provided))
        if len(factors) == 1 and all(reads.values()):
            return factors[0]
        items = [named(column(label) if reads[label] else each, label) for label, each in expressions.items()]
        return select(items, self._product(factors))

    def reasons(self, needed: Sequence[Field]) -> list[str]:
        """Why the values of these fields are public, in words."""
        return list(dict.fromkeys(why for parts in self._components(needed) for part in parts for why in part.why))

    def extended(self, expressions: Mapping[str, Node]) -> "Domain":
        """With more fields, each a public expression of the present ones."""
        if not expressions:
            return self

        def rows(needed: Sequence[Field]) -> Node:
            return subquery(self.values({field.id: expressions.get(field.id, field.node) for field in needed}))

        why = self._why + tuple(each.values.why for each in fields_in(*expressions.values()) if each.values)
        return Domain(
            self.database, (Part(self.fields | expressions.keys(), rows, why),), self.predicates, self.conditions
        )

    def outer(self, right: "Domain", on: Sequence[Node], *, full: bool, exact: bool) -> "Domain":
        """This side is preserved, and so is `right` if `full`.

        Unless the join is `exact`, private rows decide what matches, so NULL is always a value.
        """

        def rows(needed: Sequence[Field]) -> Node:
            sides = [self, right] if full else [self]
            if not full and not ids(needed) & right.fields:
                return subquery(self.rows(needed))
            if exact:
                wanted = fields_in(*(field.node for field in needed), *on)
                first, second = (side.rows([f for f in wanted if f.id in side.fields]) for side in (self, right))
                joined = join(subquery(second), on, "FULL" if full else "LEFT")
                return subquery(select([exp.Star()], first, [joined]))
            matched = self.times(right).where(on).values({field.id: field.node for field in needed})
            return subquery(union_all([matched, *(side._padded(needed) for side in sides)]))

        return Domain(self.database, (Part(self.fields | right.fields, rows, self._why + right._why),))

    @property
    def _why(self) -> tuple[str, ...]:
        return tuple(why for part in self.parts for why in part.why)

    def _product(self, factors: Sequence[exp.Select]) -> exp.Select:
        if len(factors) < 2:
            return factors[0] if factors else select([number(1)])
        sizes = [self.database.public_rows(count_rows(factor))[0][0] for factor in factors]
        if math.prod(sizes) > limits.CANDIDATES:
            raise too_many(" × ".join(f"{size:,}" for size in sizes))
        first, *others = map(subquery, factors)
        return select([exp.Star()], first, [join(other) for other in others])

    def _padded(self, needed: Sequence[Field]) -> Node:
        return self.values({f.id: f.node if f.id in self.fields else cast(exp.Null(), f.type) for f in needed})

    def _applicable(self, needed: Sequence[Field]) -> list[Node]:
        """A predicate on a private column narrows its declared values, and has no say on any others."""
        wanted = ids(needed)
        return [
            predicate
            for predicate in self.predicates
            if all(field.id in wanted for field in fields_in(predicate) if field.soft)
        ]

    def _components(self, needed: Sequence[Field]) -> list[list[Part]]:
        """The parts that predicates tie to the needed fields, in groups that are independent."""
        own = [_own_values(field) for field in needed if field.id not in self.fields]
        components = [[part] for part in (*self.parts, *own)]
        for predicate in self._applicable(needed):
            used = ids(fields_in(predicate))
            tied = [parts for parts in components if any(part.fields & used for part in parts)]
            components = [parts for parts in components if parts not in tied]
            components.append([part for parts in tied for part in parts])
        return [parts for parts in components if any(part.fields & ids(needed) for part in parts)]

    def _joined(self, parts: Sequence[Part], needed: Sequence[Field]) -> exp.Select:
        provided = _provided(parts)
        predicates = [each for each in self._applicable(needed) if ids(fields_in(each)) & provided]
        selected = [field.node for field in needed if field.id in provided]
        used = fields_in(*selected, *predicates)
        first, *others = (part.rows([field for field in used if field.id in part.fields]) for part in parts)
        return select(selected, first, [join(other) for other in others], where=predicates, distinct=True)


def union(branches: Sequence[tuple[Domain, Mapping[str, Node]]]) -> Domain:
    """The fields that every branch gives a public expression for."""
    fields = frozenset.intersection(*(frozenset(expressions) for _, expressions in branches))

    def rows(needed: Sequence[Field]) -> Node:
        queries = [domain.values({f.id: expressions[f.id] for f in needed}) for domain, expressions in branches]
        return subquery(union_all(queries))

    why = tuple(
        reason for domain, expressions in branches for reason in domain.reasons(fields_in(*expressions.values()))
    )
    return Domain(branches[0][0].database, (Part(fields, rows, why),))


def too_many(size: str) -> PrivacyError:
    return PrivacyError(
        f"the domain is too large: {size} rows, and the limit is {limits.CANDIDATES:,}.\n\n"
        "Filter the public sources, use a coarser grid, or choose in two steps: a category, then within it."
    )


def _provided(parts: Iterable[Part]) -> frozenset[str]:
    return frozenset().union(*(part.fields for part in parts))


def _own_values(field: Field) -> Part:
    values = field.values
    assert values, f"{field.id} is not public"
    return Part(frozenset({field.id}), lambda _: subquery(values.query(field.id)), (values.why,))
