"""DuckDB's dialect without translation: every function keeps the name and arguments it was given."""

from collections.abc import Callable, Container
from typing import ClassVar

from sqlglot import ErrorLevel, exp, parser
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.errors import UnsupportedError
from sqlglot.generator import Generator
from sqlglot.generators.duckdb import DuckDBGenerator
from sqlglot.parsers.duckdb import DuckDBParser
from sqlglot.tokenizer_core import TokenType

from duckprivate.errors import PrivacyError
from duckprivate.sql.trees import Node, TypeName, called, changed, is_word, rebuild, tag

if parser.__file__.endswith((".so", ".pyd")):
    raise ImportError("duckprivate extends sqlglot, whose compiled build does not allow that: pip uninstall sqlglotc")

# Spelled like functions, but part of the grammar: no macro can take their place.
KEYWORD_FUNCTIONS = frozenset({"coalesce", "try", "array", "columns", "unpack", "grouping", "grouping_id"})

_OWN_SYNTAX = ("CAST", "TRY_CAST", "EXTRACT", "SUBSTRING", "TRIM", "POSITION")


class _Parser(DuckDBParser):
    FUNCTIONS: ClassVar = {}
    EXTRACT_FUNCTIONS: ClassVar = {}
    FUNCTION_PARSERS: ClassVar = {name: DuckDBParser.FUNCTION_PARSERS[name] for name in _OWN_SYNTAX}
    NO_PAREN_FUNCTION_PARSERS: ClassVar = {
        name: DuckDBParser.NO_PAREN_FUNCTION_PARSERS[name] for name in ("ANY", "CASE", "MAP", "@")
    }

    # In DuckDB, `~a + b` is `~(a + b)`.
    UNARY_PARSERS: ClassVar = {
        **DuckDBParser.UNARY_PARSERS,
        TokenType.TILDE: lambda self: self.expression(exp.BitwiseNot(this=self._parse_term())),
    }

    def _warn_unsupported(self) -> None:
        """What sqlglot cannot parse is refused, or is DuckDB's alone. Neither needs a line in the log."""

    def _parse_lambda(self, alias: bool = False) -> Node | None:
        """DuckDB stores the lambdas of a view in brackets."""
        start = self._index
        if self._match(TokenType.L_PAREN) and self._match_text_seq("LAMBDA", advance=False):
            function = super()._parse_lambda(alias)
            if function and self._match(TokenType.R_PAREN):
                return function
        self._retreat(start)
        return super()._parse_lambda(alias)

    def _parse_comprehension(self, this: Node | None) -> exp.Comprehension | None:
        """Its value and its condition become lambdas. sqlglot would take only a column for the list."""
        start = self._index
        variables = self._parse_csv(self._parse_id_var)
        if not this or not 0 < len(variables) < 3 or not self._match(TokenType.IN):
            self._retreat(start - 1)
            return None
        items = self._parse_disjunction()
        condition = self._parse_disjunction() if self._match_text_seq("IF") else None
        this, condition = (
            body and exp.Lambda(this=self._replace_lambda(body, variables), expressions=[*variables], colon=True)
            for body in (this, condition)
        )
        return exp.Comprehension(this=this, iterator=items, condition=condition)

    def _parse_placeholder(self) -> Node | None:
        token = self._curr
        placeholder = super()._parse_placeholder()
        return placeholder and placeholder.update_positions(token)


def _cast(generator: Generator, node: exp.Cast) -> str:
    keyword = "TRY_CAST" if isinstance(node, exp.TryCast) else "CAST"
    return f"{keyword}({generator.sql(node, 'this')} AS {generator.sql(node, 'to')})"


# For any dialect: a cast and its type are written just as they are.
PLAIN_CASTS: dict[type[Node], Callable[..., str]] = {
    exp.Cast: _cast,
    exp.TryCast: _cast,
    TypeName: lambda _, node: node.this,
}


class _Generator(DuckDBGenerator):
    TRANSFORMS: ClassVar = {
        # That for SELECT only translates other dialects, and searches each query to do it.
        **{kind: rule for kind, rule in DuckDBGenerator.TRANSFORMS.items() if kind is not exp.Select},
        **PLAIN_CASTS,
    }

    def anonymous_sql(self, expression: exp.Anonymous) -> str:
        function = called(expression)
        spelled = function if is_word(function) else self.sql(exp.Identifier(this=function, quoted=True))
        prefix = "system.main." if tag(expression, "qualified") else ""
        return f"{prefix}{spelled}({self.format_args(*expression.expressions)})"

    def ignorenulls_sql(self, expression: exp.IgnoreNulls) -> str:
        return f"{self.sql(expression, 'this')} IGNORE NULLS"


class Verbatim(DuckDB):
    class Tokenizer(DuckDB.Tokenizer):
        COMMANDS: ClassVar[set[TokenType]] = set()

    Parser = _Parser
    Generator = _Generator

    def to_json_path(self, path: Node | None) -> Node | None:
        return path


DIALECT = Verbatim()

_PLAIN = frozenset({exp.Identifier, exp.Literal, exp.TableAlias, TypeName})
_COMPOUND = (exp.Binary, exp.Unary, exp.Between, exp.In, exp.Interval)
_NOT_AN_OPERATOR = (exp.PropertyEQ, exp.Kwarg, exp.Paren, exp.Escape)


def render(node: Node, unshadowed: Container[tuple[str, bool]] | None = None, *, pretty: bool = False) -> str:
    """The SQL to run. Calls are qualified, except those known to be `unshadowed`: by name, and whether in FROM.

    Left bare, they give their columns the names that DuckDB would.
    """

    def finish(part: Node, in_from: bool = False) -> Node:
        if type(part) in _PLAIN or (type(part) is exp.Column and type(part.this) is exp.Identifier):
            return part
        if (stand_in := tag(part, "runs_as")) is not None:
            part = changed(stand_in, alias=part.args.get("alias"), joins=part.args.get("joins"))
        copy = _bracketed(rebuild(part, in_table if type(part) is exp.Table else finish))
        if unshadowed is not None and (function := called(copy)) and function not in KEYWORD_FUNCTIONS:
            copy.meta["qualified"] = (function, in_from) not in unshadowed
        return copy

    def in_table(part: Node) -> Node:
        return finish(part, in_from=True)

    try:
        return _generate(finish(node), ErrorLevel.IMMEDIATE, pretty)
    except UnsupportedError as error:
        raise PrivacyError(f"this SQL is not supported in a release.\n\n{error}") from None


def written(node: Node) -> str:
    """The SQL as its author wrote it, for messages."""

    def restore(part: Node) -> Node:
        original = tag(part, "written")
        return restore(original) if original else _bracketed(rebuild(part, restore))

    return _generate(restore(node), ErrorLevel.IGNORE, pretty=False).strip()


def _generate(node: Node, unsupported: ErrorLevel, pretty: bool) -> str:
    generator = DIALECT.generator(unsupported_level=unsupported, comments=False, pretty=pretty)
    return generator.generate(node, copy=False)


def _bracketed(node: Node) -> Node:
    """Bracket the operands of a fresh copy, so that DuckDB reads the very tree that was checked."""
    if isinstance(node, exp.Dot | exp.Interval | exp.Bracket) and not isinstance(
        node.this, exp.Literal if isinstance(node, exp.Interval) else exp.Anonymous
    ):
        node.set("this", exp.Paren(this=node.this))
    elif isinstance(node, _COMPOUND) and not isinstance(node, _NOT_AN_OPERATOR):
        for key in ("this", "expression", "low", "high", "field"):
            operand = node.args.get(key)
            if isinstance(operand, _COMPOUND) and not _binds_tighter(operand, node, key):
                node.set(key, exp.Paren(this=operand))
    return node


def _binds_tighter(operand: Node, parent: Node, key: str) -> bool:
    """Only the cases that nobody doubts, to keep messages and EXPLAIN readable."""
    if isinstance(operand, exp.Paren) or (isinstance(operand, exp.Neg) and operand.is_number):
        return not isinstance(parent, exp.Neg)
    if isinstance(parent, exp.Connector):
        return not isinstance(operand, exp.Connector) or type(operand) is type(parent)
    return key == "this" and type(operand) is type(parent) and isinstance(parent, exp.Add | exp.Mul | exp.DPipe)
