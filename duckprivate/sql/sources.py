"""What a name in FROM stands for."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from sqlglot.tokenizer_core import TokenType

from duckprivate.sql.parse import tokenize
from duckprivate.sql.trees import Node, fold

Kind = Literal["table", "view", "object", "file", "remote"]  # remote: another engine reads its private rows

_ENUM = re.compile(r"ENUM\((?:'(?:[^']|'')*'|[, ])*\)")


@dataclass(frozen=True)
class Source:
    """A table, a view, a registered Python object or some files."""

    key: str  # what declarations and lineage know it by
    name: str  # as the user would write it
    kind: Kind
    scan: Node = field(compare=False)  # reaches this source whatever else has its name
    definition: str = ""  # the CREATE statement of a table or view
    place: tuple[str, str] = ("", "")  # its catalog and schema
    foreign: bool = False  # it outlives the main database: a file, or in an attached one
    size: int | None = field(default=None, compare=False, repr=False)  # a table's rows, roughly: it is private
    native: bool = False  # a table that DuckDB itself stores, with row ids and snapshots
    format: str = ""  # of files: csv, json, parquet, or the name of another reader
    listing: Callable[[], tuple[str, ...]] = field(default=tuple, compare=False, repr=False)

    @property
    def files(self) -> tuple[str, ...]:
        """The files that DuckDB would open."""
        return self.listing()

    @property
    def sniffed(self) -> bool:
        return self.format in ("csv", "json")

    @property
    def rereadable(self) -> bool:
        """Whether a second scan is cheap, and sure to see the same rows."""
        return self.native or self.format == "parquet"


def without_enums(type_name: str) -> str:
    """An ENUM type lists values, which private rows may have supplied, so a release reads it as text."""
    return _ENUM.sub("VARCHAR", type_name)


def collations(source: Source) -> dict[str, str]:
    """The collation of each column of a table that has one. DuckDB shows them only in the definition."""
    if source.kind != "table" or "COLLATE" not in source.definition:
        return {}
    found: dict[str, str] = {}
    tokens, depth, column = tokenize(source.definition), 0, ""
    for index, (token, following) in enumerate(pairwise(tokens)):
        depth += (token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN)
        if depth == 1 and token.token_type in (TokenType.L_PAREN, TokenType.COMMA):
            column = fold(following.text)
        elif depth == 1 and token.token_type == TokenType.COLLATE:
            words = [following.text]
            while tokens[index + 2 * len(words)].token_type == TokenType.DOT:
                words.append(tokens[index + 2 * len(words) + 1].text)
            found[column] = ".".join(words).lower()
    return found
