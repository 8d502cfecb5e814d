"""Find what a statement writes from its words alone, where sqlglot cannot parse it."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot.tokenizer_core import Token, TokenType

from duckprivate.errors import PrivacyError
from duckprivate.lineage.mentions import type_key, variable_key
from duckprivate.sql.catalog import Catalog
from duckprivate.sql.parse import tokenize

_BEFORE_TARGET = ("TABLE", "INTO", "UPDATE", "TYPE", "VARIABLE", "COPY")
_NO_ROWS = frozenset({"MACRO", "FUNCTION", "VIEW", "INDEX"})
_QUERIES = frozenset({"SELECT", "FROM", "VALUES", "PIVOT", "UNPIVOT"})


@dataclass(frozen=True)
class Target:
    key: str
    is_new: bool
    has_query: bool


def target_of(sql: str, catalog: Catalog) -> Target | None:
    """It is the name after the first TABLE, INTO, TYPE or the like."""
    try:
        tokens = tokenize(sql)
    except PrivacyError:
        return None
    words = [token.text.upper() for token in tokens]
    start = next((index for index, word in enumerate(words) if word in _BEFORE_TARGET), None)
    if start is None or _NO_ROWS & set(words[:start]):
        return None
    may_exist = words[start + 1 : start + 2] == ["IF"]
    if not (parts := _name(tokens[start + 1 + 3 * may_exist :])):
        return None
    if words[start] in ("TYPE", "VARIABLE"):
        key = (type_key if words[start] == "TYPE" else variable_key)(parts[-1])
    elif words[0] != "CREATE" and (source := catalog.find(parts)):
        key = source.key
    else:
        key = catalog.key_for_new(parts, temporary=bool({"TEMP", "TEMPORARY"} & set(words[:start])))
    return Target(key, words[0] in ("CREATE", "SET") and not may_exist, bool(_QUERIES.intersection(words)))


def _name(tokens: Sequence[Token]) -> list[str]:
    parts = [token.text for token in tokens[:1] if token.token_type != TokenType.L_PAREN]
    while len(tokens) > 2 * len(parts) > 0 and tokens[2 * len(parts) - 1].token_type == TokenType.DOT:
        parts.append(tokens[2 * len(parts)].text)
    return parts
