"""Which functions a statement calls, by DuckDB's own tokens, and what to say of a misspelt one of ours."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import pairwise

import duckdb

from duckprivate.errors import PrivacyError
from duckprivate.sql import scratch
from duckprivate.sql.dialect import DIALECT
from duckprivate.sql.refusals import refuse
from duckprivate.sql.signatures import FUNCTIONS, SIGNATURES
from duckprivate.sql.tokens import Token, tokens
from duckprivate.sql.trees import fold

_LIKE_OURS = re.compile(r"private_|privacy_|declare")
_MISSING = re.compile(r"Catalog Error: \w+ Function with name \"?(private_\w*)\"? does not exist", re.IGNORECASE)


def functions_called(sql: str) -> set[str]:
    """The names that stand before a bracket, outside strings and comments.

    A name like one of ours is left out where it names a table, an alias or anything else but a function.
    """
    found, called = tokens(sql), set()
    for index, (token, bracket) in enumerate(pairwise(found)):
        if bracket.text != "(" or not _is_name(token) or (function := fold(token.value or token.text)) in called:
            continue
        before = found[index - 1].word if index else ""
        if not _LIKE_OURS.search(function) or _is_call(sql, before, bracket, found[index + 1 :]):
            called.add(function)
    return called


def _is_name(token: Token) -> bool:
    return token.kind == "identifier" or (
        token.kind == "keyword" and token.word not in DIALECT.tokenizer_class.KEYWORDS
    )


def _is_call(sql: str, before: str, bracket: Token, rest: list[Token]) -> bool:
    """True unless DuckDB's grammar takes the statement as it is, and refuses it with a call's arguments here."""
    if before in ("SELECT", "CALL", "(", "EXECUTE"):
        return before != "EXECUTE"
    depth = 0
    for token in rest:
        depth += (token.text == "(") - (token.text == ")")
        if not depth:
            return _parses(f"{sql[: bracket.end]}1 + 1, probe := 1{sql[token.start :]}") or not _parses(sql)
    return True


def _parses(sql: str) -> bool:
    try:
        scratch.statements(sql)
    except duckdb.Error:
        return False
    return True


def is_unknown(function: str) -> bool:
    """Whether a name that no macro has can only be meant for one of our private functions."""
    return function.startswith("private_") and function not in FUNCTIONS and function != "private_query"


def require_known(sql: str) -> None:
    """For a query that should be a release and is none."""
    for function in filter(is_unknown, sorted(functions_called(sql))):
        raise unknown_function(function)


def unknown_function(function: str) -> PrivacyError:
    similar = get_close_matches(
        function.removeprefix("private_"), [each.removeprefix("private_") for each in SIGNATURES]
    )
    guess = f"Did you mean PRIVATE_{similar[0].upper()}? " if similar else ""
    usages = (signature.usage(each) for each, signature in SIGNATURES.items())
    return refuse(f"there is no function {function.upper()}.", None, f"{guess}The private functions are:", *usages)


@contextmanager
def naming_ours() -> Iterator[None]:
    """Around a statement that goes to DuckDB, which alone knows whether the user has a macro of that name."""
    try:
        yield
    except duckdb.CatalogException as error:
        if (found := _MISSING.match(str(error))) and is_unknown(fold(found[1])):
            raise unknown_function(fold(found[1])) from None
        raise
