"""Read one statement into a tree in which each thing has one spelling."""

import re
from collections.abc import Callable, Sequence

from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from duckprivate.errors import PrivacyError
from duckprivate.sql import limits
from duckprivate.sql.depth import nest, room_to_nest, too_deep
from duckprivate.sql.dialect import DIALECT
from duckprivate.sql.signatures import FILTER, is_private_call
from duckprivate.sql.trees import Node, call, case, cast, changed, fold, name, rebuild, tagged, text

_SYNONYMS = {"ifnull": "coalesce", "position": "strpos", "list_apply": "list_transform"}
_OPENING = {TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE}
_CLOSING = {TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE}


def tokenize(sql: str) -> list[Token]:
    try:
        return DIALECT.tokenize(sql)
    except SqlglotError as error:
        raise PrivacyError(f"this SQL cannot be read.\n\n{error}") from None


def parse(sql: str) -> Node:
    if len(sql) > limits.STATEMENT_CHARACTERS:
        raise PrivacyError(
            f"the statement is longer than {limits.STATEMENT_CHARACTERS:,} characters.\n\n"
            "Put long lists of values in a public table."
        )
    tokens = tokenize(sql)
    _check_brackets(tokens)
    with room_to_nest():
        try:
            tree = _one_tree(tokens, sql)
        except RecursionError:
            nest(limits.TREE_DEPTH)
            tree = _one_tree(tokens, sql)
        nest(_levels(tree), lasting=True)
        return _tidy(tree, 0)


def _one_tree(tokens: list[Token], sql: str) -> Node:
    try:
        trees = [tree for tree in DIALECT.parser().parse(tokens, sql) if tree is not None]
    except ParseError as error:
        if str(error).startswith("Maximum recursion depth"):
            raise RecursionError from None
        reason = re.sub(r"\x1b\[\d+m", "", str(error))
        raise PrivacyError(f"this syntax is not supported in a release.\n\n{reason}") from None
    trees = [tree for tree in trees if not isinstance(tree, exp.Semicolon)]
    if len(trees) != 1:
        raise PrivacyError(f"expected one statement, but found {len(trees)}.\n\nRun them one at a time.")
    return trees[0]


def _levels(tree: Node) -> int:
    """How deep the tree can become, once each CTE stands inside its reader and each join inside the next."""
    heights: dict[int, int] = {}
    for node in reversed(list(tree.bfs())):
        ctes = heights[id(node.args["with_"])] if node.args.get("with_") else 0
        others = [heights[id(child)] for child in node.iter_expressions() if not isinstance(child, exp.With)]
        inner = sum(others) if isinstance(node, exp.With) else ctes + max(others, default=0)
        heights[id(node)] = 1 + inner + len(node.args.get("joins") or ())
    return heights[id(tree)]


def _check_brackets(tokens: Sequence[Token]) -> None:
    depth = 0
    for token in tokens:
        depth += (token.token_type in _OPENING) - (token.token_type in _CLOSING)
        if depth > limits.BRACKET_DEPTH:
            raise too_deep()


def _tidy(node: Node, depth: int, parameters: frozenset[str] = frozenset()) -> Node:
    """`parameters` are those of the lambdas around the node."""
    if depth > limits.TREE_DEPTH:
        raise too_deep()
    parameters |= _parameters(node)
    if type(node) is exp.Dot and type(node.expression) is exp.Anonymous and not _path(node.this):
        node = changed(node, this=_with_columns(node.this, parameters))
    node = rebuild(node, lambda child: _tidy(child, depth + 1, parameters))
    rule = _RULES.get(type(node))
    return rule(node) if rule else node


def _parameters(node: Node) -> frozenset[str]:
    return frozenset(fold(each.name) for each in node.expressions) if type(node) is exp.Lambda else frozenset()


def _with_columns(node: Node, parameters: frozenset[str]) -> Node:
    """In `lower(a).trim()`, sqlglot takes each column before the dot for a plain word."""
    parameters |= _parameters(node)
    if path := _path(node):
        parts = dict(zip(("this", "table", "db", "catalog"), map(name, reversed(path))))
        return node if fold(path[0]) in parameters or len(path) > 4 else exp.Column(**parts)
    if isinstance(node, exp.Query | exp.DataType):
        return node
    word = node.this if type(node) is exp.PropertyEQ else node.expression if type(node) is exp.Dot else None
    return rebuild(node, lambda child: child if child is word else _with_columns(child, parameters))


def _function(node: Node) -> Node:
    function = fold(node.name)
    if function == "count_star" or (function == "count" and not node.expressions):
        return call("count", exp.Star())
    if function == "row" and len(node.expressions) > 1:
        return exp.Tuple(expressions=node.expressions)
    if function == "date" and len(node.expressions) == 1:
        return cast(node.expressions[0], "DATE")
    if function == "if" and len(node.expressions) == 3:
        return case(*node.expressions)
    return changed(node, this=_SYNONYMS.get(function, function))


def _dot(node: Node) -> Node:
    """`a.f(x)` is a call in the schema a or on the column a, which only the catalog can tell."""
    function = node.expression
    if not isinstance(function, exp.Anonymous):
        return node
    if path := _path(node.this):
        return tagged(function, qualifier=path)
    return changed(function, expressions=[node.this, *function.expressions])


def _path(node: Node) -> tuple[str, ...]:
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier) and (head := _path(node.this)):
        return (*head, node.expression.name)
    if isinstance(node, exp.Column):
        return tuple(part.name for part in node.parts)
    return (node.name,) if isinstance(node, exp.Identifier) else ()


def _select(node: Node) -> Node:
    """After `FROM a JOIN b` with no SELECT before it, the joins hang on `a`."""
    source = node.args.get("from_")
    if not source or not source.this.args.get("joins"):
        return node
    joins = [*source.this.args["joins"], *(node.args.get("joins") or ())]
    return changed(node, from_=exp.From(this=changed(source.this, joins=None)), joins=joins)


def _equality(node: Node) -> Node:
    """DuckDB stores each IN of a view as = ANY."""
    among = node.expression.this if type(node.expression) is exp.Any else None
    if isinstance(among, exp.Query):
        return exp.In(this=node.this, query=among if isinstance(among, exp.Subquery) else exp.Subquery(this=among))
    return exp.In(this=node.this, expressions=among.expressions) if type(among) is exp.Array else node


def _type(node: Node) -> Node:
    """DuckDB stores the type JSON in quotes."""
    is_json = node.this == exp.DType.USERDEFINED and fold(node.text("kind")) == "json"
    return exp.DataType(this=exp.DType.JSON) if is_json else node


def _collate(node: Node) -> Node:
    return changed(node, expression=exp.Var(this=".".join(_path(node.expression)) or node.expression.name))


def _filter(node: Node) -> Node:
    if not is_private_call(node.this):
        return node
    condition = exp.PropertyEQ(this=name(FILTER), expression=node.expression.this)
    use: Node = changed(node.this, expressions=[*node.this.expressions, condition])
    return tagged(use, written=node)


def _unnest(node: Node) -> Node:
    function = call("unnest", *node.expressions)
    alias, ordinality = node.args.get("alias"), node.args.get("offset")
    if alias and isinstance(ordinality, exp.Identifier):
        # sqlglot takes the last name of the alias for the ordinality's.
        alias = changed(alias, columns=[*alias.columns, ordinality])
    return exp.Table(this=function, alias=alias, ordinality=bool(ordinality))


def _lateral(node: Node) -> Node:
    """DuckDB finds lateral references without the keyword."""
    item = exp.Table(this=node.this) if isinstance(node.this, exp.Anonymous) else node.this
    return changed(item, alias=node.args.get("alias") or item.args.get("alias"))


def _list(node: Node) -> Node:
    """`[f(x) FOR x IN items IF p(x)]` is `list_transform` over `list_filter`. The parser has made f and p lambdas."""
    if [type(each) for each in node.expressions] != [exp.Comprehension]:
        return node
    result, items, condition = (node.expressions[0].args.get(key) for key in ("this", "iterator", "condition"))
    if condition and len(result.expressions) > 1:
        # The second variable is the position before filtering, so both are worked out first.
        fields = (
            exp.PropertyEQ(this=name(label), expression=each.this) for label, each in zip("pf", (condition, result))
        )
        items = call("list_transform", items, changed(result, this=call("struct_pack", *fields)))
        condition, result = (
            exp.Lambda(this=call("struct_extract", name("pair"), text(label)), expressions=[name("pair")], colon=True)
            for label in "pf"
        )
    return call("list_transform", call("list_filter", items, condition) if condition else items, result)


def _trim(node: Node) -> Node:
    function = {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(node.args.get("position") or "", "trim")
    return _as_call(function, "this", "expression")(node)


def _as_call(function: str, *keys: str) -> Callable[[Node], Node]:
    return lambda node: call(function, *(node.args[key] for key in keys if node.args.get(key)))


_RULES: dict[type[Node], Callable[[Node], Node]] = {
    exp.Paren: lambda node: node.this,
    exp.Anonymous: _function,
    exp.Dot: _dot,
    exp.Array: _list,
    exp.Select: _select,
    exp.Collate: _collate,
    exp.DataType: _type,
    exp.EQ: _equality,
    exp.Filter: _filter,
    exp.Unnest: _unnest,
    exp.Lateral: _lateral,
    exp.Kwarg: lambda node: exp.PropertyEQ(this=name(node.this.name), expression=node.expression),
    exp.RawString: lambda node: text(node.this),
    exp.ByteString: lambda node: text(node.this),
    exp.Extract: lambda node: call("date_part", text(node.this.name.lower()), node.expression),
    exp.Trim: _trim,
    exp.Substring: _as_call("substring", "this", "start", "length"),
    exp.StrPosition: _as_call("strpos", "this", "substr"),
    exp.Pow: _as_call("pow", "this", "expression"),
    exp.Abs: _as_call("abs", "this"),
    exp.StartsWith: _as_call("starts_with", "this", "expression"),
    exp.RegexpLike: _as_call("regexp_matches", "this", "expression"),
    exp.RegexpFullMatch: _as_call("regexp_full_match", "this", "expression"),
    exp.ArrayOverlaps: _as_call("list_has_any", "this", "expression"),
    exp.JSONExtract: _as_call("json_extract", "this", "expression"),
    exp.JSONExtractScalar: _as_call("json_extract_string", "this", "expression"),
    exp.AtTimeZone: _as_call("timezone", "zone", "this"),
}
