"""Build and rewrite sqlglot trees.

Trees are never changed in place, so they share nodes freely and `parent` means nothing.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, TypeVar

from sqlglot import exp

from duckprivate.sql.depth import nest

Node = exp.Expr
N = TypeVar("N", bound=Node)

_ASCII_LOWER = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz")


class TypeName(exp.Expression):
    """A type as DuckDB spells it. No parser makes one, so it is never a user's text."""

    _hash_raw_args = True


def fold(name: str) -> str:
    """A name as DuckDB compares it: only ASCII letters lose their case."""
    return name.translate(_ASCII_LOWER)


def changed(node: N, **args: Any) -> N:
    """A shallow copy of `node` with other arguments."""
    copy = type(node)(**(node.args | args))
    if node._meta:
        copy._meta = dict(node._meta)
    return copy


def tagged(node: N, **meta: Any) -> N:
    copy = changed(node)
    copy.meta.update(meta)
    return copy


def tag(node: Node, key: str) -> Any:
    return node._meta.get(key) if node._meta else None


def rebuild(node: N, visit: Callable[[Node], Node]) -> N:
    """A copy of `node` with `visit` applied to each child."""
    args: dict[str, Any] = {}
    for key, value in node.args.items():
        if type(value) is list:
            args[key] = [visit(item) if isinstance(item, Node) else item for item in value]
        elif value is not None and isinstance(value, Node):
            args[key] = visit(value)
    return changed(node, **args) if args or not node.is_primitive else node


def replace(node: Node, rule: Callable[[Node], Node | None]) -> Node:
    """Replace the outermost nodes for which `rule` gives a replacement."""
    replacement = rule(node)
    return rebuild(node, lambda child: replace(child, rule)) if replacement is None else replacement


def outermost(node: Node, test: Callable[[Node], bool]) -> Iterator[Node]:
    """The nodes that pass `test`, without looking inside them or inside a subquery."""
    if test(node):
        yield node
    elif not isinstance(node, exp.Query):
        for child in node.iter_expressions():
            yield from outermost(child, test)


def holds(node: Node, test: Callable[[Node], bool]) -> bool:
    return next(outermost(node, test), None) is not None


def unique(nodes: Iterable[Node]) -> list[Node]:
    return list(dict.fromkeys(nodes))


def name(text: str) -> exp.Identifier:
    return exp.Identifier(this=text, quoted=True)


def column(text: str, table: str | None = None) -> Node:
    return exp.Column(this=name(text), table=name(table) if table else None)


def named(value: Node, text: str) -> exp.Alias:
    return exp.Alias(this=value, alias=name(text))


def text(value: str) -> exp.Literal:
    return exp.Literal(this=value, is_string=True)


def number(value: int) -> Node:
    literal = exp.Literal(this=str(abs(value)), is_string=False)
    return exp.Neg(this=literal) if value < 0 else literal


def double(value: float) -> Node:
    return cast(text(repr(value)), "DOUBLE")


def cast(value: Node, type_name: str) -> Node:
    return exp.Cast(this=value, to=TypeName(this=type_name))


def try_cast(value: Node, type_name: str) -> exp.TryCast:
    return exp.TryCast(this=value, to=TypeName(this=type_name))


def listed(values: Sequence[str | int | float | None], type_name: str) -> Node:
    """A constant list as one literal, which DuckDB reads far faster than one for each item."""
    return cast(cast(text(json.dumps(values)), "JSON"), f"{type_name}[]")


def call(function: str, *arguments: Node) -> exp.Anonymous:
    return exp.Anonymous(this=function, expressions=list(arguments))


def called(node: Node) -> str:
    """The name of the function that `node` calls, or ''."""
    return str(node.args["this"]) if type(node) is exp.Anonymous else ""


def binary(kind: type[exp.Binary], left: Node, right: Node) -> Node:
    return kind(this=left, expression=right)


def _chained(kind: Callable[..., Node], parts: Sequence[Node], **args: Any) -> Node:
    nest(len(parts))
    return reduce(lambda a, b: kind(this=a, expression=b, **args), parts)


def added(values: Sequence[Node]) -> Node:
    return _chained(exp.Add, values)


def case(condition: Node, then: Node, otherwise: Node | None = None) -> Node:
    return exp.Case(ifs=[exp.If(this=condition, true=then)], default=otherwise)


def not_null(value: Node) -> Node:
    return exp.Not(this=exp.Is(this=value, expression=exp.Null()))


def clamp(value: Node, lowest: Node, highest: Node) -> Node:
    """NULL becomes `lowest` and NaN `highest`, so callers deal with both first."""
    return call("least", call("greatest", value, lowest), highest)


def window(function: Node, partition: Sequence[Node] = (), order: Sequence[Node] = ()) -> exp.Window:
    return exp.Window(this=function, partition_by=list(partition), order=ordered(order), over="OVER")


def ordered(keys: Sequence[Node]) -> exp.Order | None:
    """ASC is written out, since a setting can reverse the default."""
    keys = [key if isinstance(key, exp.Ordered) else exp.Ordered(this=key, desc=False) for key in keys]
    return exp.Order(expressions=keys) if keys else None


def conjuncts(condition: Node | None) -> list[Node]:
    if isinstance(condition, exp.Where | exp.Having | exp.Qualify):
        return conjuncts(condition.this)
    if isinstance(condition, exp.And):
        return conjuncts(condition.this) + conjuncts(condition.expression)
    return [] if condition is None else [condition]


def all_of(conditions: Sequence[Node]) -> Node:
    return _chained(exp.And, conditions) if conditions else exp.true()


def table_alias(alias: str, columns: Sequence[str] = ()) -> exp.TableAlias:
    return exp.TableAlias(this=name(alias), columns=[name(item) for item in columns])


def subquery(query: Node, alias: str | None = None, columns: Sequence[str] = ()) -> exp.Subquery:
    return exp.Subquery(this=query, alias=table_alias(alias, columns) if alias else None)


def join(item: Node, on: Sequence[Node] = (), side: str | None = None) -> exp.Join:
    return exp.Join(this=item, on=all_of(on), side=side)


def select(
    items: Sequence[Node],
    source: Node | None = None,
    joins: Sequence[Node] = (),
    *,
    where: Sequence[Node] = (),
    group: Sequence[Node] = (),
    qualify: Node | None = None,
    order: Sequence[Node] = (),
    distinct: bool = False,
    limit: int | None = None,
) -> exp.Select:
    if isinstance(source, exp.Select | exp.SetOperation):
        source = subquery(source)
    clauses = {
        "from_": source and exp.From(this=source),
        "joins": list(joins),
        "where": where and exp.Where(this=all_of(where)),
        "group": group and exp.Group(expressions=list(group)),
        "qualify": qualify and exp.Qualify(this=qualify),
        "order": ordered(order),
        "distinct": distinct and exp.Distinct(),
        "limit": limit is not None and exp.Limit(expression=number(limit)),
    }
    return exp.Select(expressions=list(items), **{key: clause for key, clause in clauses.items() if clause})


def union_all(queries: Sequence[Node]) -> Node:
    return _chained(exp.Union, queries, distinct=False)


def count_rows(source: Node) -> exp.Select:
    return select([call("count", number(1))], source)


def is_word(value: str) -> bool:
    return re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", value) is not None
