"""Tell from a statement's text, far sooner than by parsing it, that there is nothing new to note."""

import re
from collections.abc import Container

from duckprivate.sql import scratch

_NAME = r'(?:\w+|"[^"]+")(?:\.(?:\w+|"[^"]+"))*'
_WRITES = re.compile(r"(?:create|insert|update|delete|merge|copy|alter|variable|export|import|truncate|drop|execute)\b")
_ONE_TABLE = re.compile(rf"\s*(insert\s+(?:or\s+\w+\s+)?into|delete\s+from|update)\s+({_NAME})")
_READS = re.compile(r"\b(?:select|from|using|pivot|unpivot|table|\w*variable|enum_\w+|rowid)\b|;\s*\S")
_CALLS = re.compile(r'\b(\w+)"?\s*\(|"\s*\(')
_SYNTAX = frozenset("values in and or not where set conflict cast try_cast coalesce".split())
_TEXT = re.compile(r"'[^']*'")
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_NUMBER = re.compile(r"(?<![\w$])\d+(?:\.\d+)?")
# With one of these, a quote need not start or end a text.
_HIDES_QUOTES = re.compile(r"--|/\*|\$\w*\$|\be#")
_PARAMETER = re.compile(r"\?|\$\w")


def may_write(lowered: str, noted: Container[str] = ()) -> bool:
    """False for SQL that plainly writes nothing, or only constants in a way that has been `noted`."""
    if not _WRITES.search(lowered):
        return False
    shape = shape_of(lowered)
    return shape is None or (bool(shape) and shape not in noted)


def shape_of(lowered: str) -> str | None:
    """A short statement that stands for all those that write constants to one table in the same way.

    It is '' for the deletion of some rows, and None if the statement may read anything.
    """
    target = _ONE_TABLE.match(lowered)
    if not target or (_may_read(rest := lowered[target.end() :]) and _may_read(_without_texts(rest))):
        return None
    if target[1] == "update":
        return _NUMBER.sub("0", _TEXT.sub("''", lowered))
    if target[1].startswith("delete"):
        return "" if "where" in lowered else None
    return f"insert into {target[2]} values ({'?' if _PARAMETER.search(lowered) else 0})"


def _may_read(lowered: str) -> bool:
    calls = set(_CALLS.findall(lowered)) - _SYNTAX
    return bool(_READS.search(lowered)) or bool(calls and not calls <= scratch.builtin_names())


def _without_texts(lowered: str) -> str:
    bare = _QUOTED.sub(lambda found: "#" if found[0].startswith("'") else "name", lowered)
    return lowered if _HIDES_QUOTES.search(bare) else bare
