"""SQL as DuckDB's own tokenizer sees it, which never fails."""

from dataclasses import dataclass
from itertools import pairwise

import duckdb

from duckprivate.sql import scratch


@dataclass(frozen=True)
class Token:
    start: int
    text: str
    kind: str  # keyword, identifier, operator, string_const or numeric_const

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def word(self) -> str:
        return self.text.upper()

    @property
    def value(self) -> str | None:
        """The text that a string or a quoted name stands for."""
        quote = self.text[:1]
        if quote in ("'", '"'):
            return self.text[1:-1].replace(quote * 2, quote)
        if self.kind == "string_const":
            return str(scratch.connection().execute(f"SELECT {self.text}").fetchall()[0][0])
        return None


def tokens(sql: str) -> list[Token]:
    """Without the comments, except one that is never closed: it must not swallow statements unnoticed."""
    data = sql.encode()
    # Such a comment swallows this last word too, and so comes last.
    found = [(min(position, len(data)), kind.name) for position, kind in duckdb.tokenize(f"{sql}\nend")]
    result, start = [], len(data[: found[0][0]].decode()) if found else 0
    for (position, kind), (following, next_kind) in pairwise([*found, (len(data), "")]):
        text = data[position:following].decode()
        if text.strip() and (kind != "comment" or not next_kind):
            result.append(Token(start, text.rstrip(), kind))
        start += len(text)
    return result
