"""Calls of DuckDB's CSV reader that guess nothing, read every cell as text, and fail on no line."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from sqlglot import exp

from duckprivate.readings import options
from duckprivate.readings.reading import Layout
from duckprivate.readings.rows import fetch
from duckprivate.readings.spellings import trimmed
from duckprivate.sql import scratch
from duckprivate.sql.database import Database
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, column, fold, select, text

LINE = "c0"

# With \n and no strict mode, DuckDB takes each of \n, \r\n and \r for a line's end, in any mix.
_FIXED = {
    "auto_detect": False,
    "strict_mode": False,
    "ignore_errors": True,
    "new_line": "\\n",
    "hive_partitioning": False,
}
_NEVER = "\x01\x02"
NO_DELIMITER = "\x02\x01"


def records(paths: Node, given: Mapping[str, str], layout: Layout, width: int, **ours: Any) -> Node:
    """Columns c0, c1 and so on. An empty cell is '', and a cell that its line lacks is NULL."""
    settings = {
        **_FIXED,
        "columns": {f"c{index}": "VARCHAR" for index in range(width)},
        "delim": layout.delimiter,
        "quote": layout.quote,
        "escape": layout.escape if layout.quote else "",
        "skip": layout.skip,
        "header": False,
        "null_padding": True,
        "nullstr": _NEVER,
        # In parallel, padding fails on a cell that spans lines.
        "parallel": False,
    }
    return options.reader("read_csv", paths, options.passed_on(given), **settings | ours)


def lines(paths: Node, given: Mapping[str, str], **ours: Any) -> Node:
    """Each line whole, in the column LINE, or NULL if it is empty."""
    whole = Layout(delimiter=NO_DELIMITER, quote="")
    return records(paths, given, whole, 1, **{"null_padding": False, "nullstr": "", "parallel": True} | ours)


def first_lines(source: Source, database: Database, path: str, given: Mapping[str, str], count: int) -> list[str]:
    query = select([column(LINE)], lines(text(path), given, parallel=False), limit=2 * count)
    return [line for (line,) in fetch(source, database, query) if line][:count]


def first_records(
    source: Source, database: Database, path: str, given: Mapping[str, str], layout: Layout, width: int, count: int
) -> list[tuple[str, ...]]:
    """Trimmed, and cut off after `width` cells."""
    found = fetch(source, database, select([exp.Star()], records(text(path), given, layout, width), limit=count))
    return [tuple(unicodedata.normalize("NFC", trimmed(cell)) for cell in row if cell is not None) for row in found]


def skip_to(
    source: Source, database: Database, path: str, given: Mapping[str, str], layout: Layout, record: Sequence[str]
) -> int | None:
    """The least `skip` after which a record comes first. What DuckDB counts as a line depends on the line ends."""
    for skip in range(layout.skip, layout.skip + 200):
        found = first_records(source, database, path, given, replace(layout, skip=skip), len(record) + 1, 1)
        if found == [tuple(record)]:
            return skip
        if not found:
            break
    return None


@lru_cache(maxsize=64)
def column_names(header: tuple[str, ...], has_header: bool, normalized: bool) -> dict[int, str]:
    """By position, as DuckDB names them. Blank names at the end belong to no column."""
    named = len(header) if not has_header else max((at + 1 for at, each in enumerate(header) if each), default=0)
    found: dict[int, str] = {}
    taken: set[str] = set()
    for position, written in enumerate(header[:named]):
        label = written or f"column{position:0{len(str(len(header) - 1))}}"
        label = first = _normalized(label) if normalized else label
        repeats = 0
        while fold(label) in taken:
            repeats += 1
            label = f"{first}_{repeats}"
        taken.add(fold(label))
        found[position] = label
    return found


def _normalized(label: str) -> str:
    bare = re.sub(r"[^\w ]", "", unicodedata.normalize("NFKD", label).lower(), flags=re.ASCII)
    joined = "_".join(bare.split()) or "_"
    return f"_{joined}" if joined[0].isdigit() or joined in _keywords() else joined


@lru_cache(maxsize=1)
def _keywords() -> frozenset[str]:
    query = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'column_name'"
    return frozenset(word for (word,) in scratch.connection().execute(query).fetchall())
