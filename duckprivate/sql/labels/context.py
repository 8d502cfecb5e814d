"""What the labelling of one release shares."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from duckprivate.readings.restating import as_text
from duckprivate.sql.database import Database
from duckprivate.sql.fields import Field, field_of, fields_in, plain_type, type_of
from duckprivate.sql.guard import Guard
from duckprivate.sql.keys import key_for, values_of
from duckprivate.sql.labels.relation import Relation
from duckprivate.sql.letters import is_any_case
from duckprivate.sql.resolve import Resolver
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, call, called, named, number, tag, tagged

if TYPE_CHECKING:
    from duckprivate.sql.labels.scope import Scope


@dataclass
class Context:
    resolver: Resolver
    guard: Guard
    trusted: bool
    label: Callable[["Context", Node, "Scope | None"], Relation]  # labels a query, for the rules that hold one
    collated: bool  # equality may be looser on one side of a join than on the other
    made: int = field(default=0, init=False)
    sources: list[Source] = field(default_factory=list, init=False)  # the private ones read so far
    computed: dict[Node, Node] = field(default_factory=dict, init=False)  # the field of each id that a view computes

    def __post_init__(self) -> None:
        self.guard.public.start(self.database, self.resolver.releases)

    @property
    def database(self) -> Database:
        return self.resolver.database

    def new_field(self, hint: str, type_name: str, **facts: Any) -> Field:
        self.made += 1
        if facts.get("guessed") and type_name != "VARCHAR" and (source := facts.get("source")):
            facts["as_text"] = partial(as_text, source, self.resolver.readings.get(source), facts["column"])
        return Field(f"{re.sub(r'[^a-z0-9]+', '_', hint.lower())[:24]}_{self.made}", type_name, self.made, **facts)

    def field_for(self, hint: str, expression: Node, type_name: str, **facts: Any) -> Field:
        """A field that holds the expression's value, and so is read by the same rules."""
        meaning = tag(expression, "like") or expression
        if called(meaning) == "unnest":
            meaning = call("list_extract", meaning.expressions[0], number(1))
        if tag(meaning, "own_fields") is None:
            plain = plain_type(meaning)
            guessed = any(each.guessed for each in fields_in(meaning))
            facts |= {"plain": plain * (guessed or plain != type_name), "guessed": guessed}
            facts["any_case"] = is_any_case(meaning)
        return self.new_field(hint, type_name, **facts)

    def define(
        self, relation: Relation, expressions: Sequence[Node], running: Sequence[Node]
    ) -> tuple[list[Field], list[Node], Relation]:
        """A new field for each expression, the SELECT items that run them, and a domain that has the public ones."""
        fields, public = [], {}
        for expression, runs in zip(expressions, running):
            key = key_for(expression, relation.domain)
            is_exact = key is not None and key.value == expression
            soft = key is not None and any(each.soft for each in fields_in(key.public))
            values = values_of(expression, relation.domain) if key and not is_exact else None
            facts = {"soft": soft, "known": (lambda values=values: values) if values else None}
            fields.append(self.field_for("value", expression, tag(expression, "type") or type_of(runs), **facts))
            if key and is_exact:
                public[fields[-1].id] = key.public if tag(expression, "type") else self.guard.value(key.public)
        items: list[Node] = [named(runs, each.id) for runs, each in zip(running, fields)]
        return fields, items, replace(relation, domain=self.guard.public.noted(relation.domain.extended(public)))

    def extend(self, relation: Relation, expressions: Sequence[Node]) -> tuple[Relation, list[Node]]:
        """Compute row-wise expressions into fields of their own. One tagged with its `type` is guarded already."""
        new = [each for each in expressions if not field_of(each)]
        if not new:
            return relation, list(expressions)
        running = [each if tag(each, "type") else self.guard.value(each) for each in new]
        fields, items, relation = self.define(relation, new, running)
        made = iter(fields)
        nodes = [each if field_of(each) else tagged(next(made).node, written=each) for each in expressions]
        return relation.over(relation.query([exp.Star(), *items]), [*relation.fields, *fields]), nodes
