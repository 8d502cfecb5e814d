"""Refuse a constant that nearly matches a value of a column's declared domain.

A constant that is far from all of them is accepted: a domain can leave a value out on purpose.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest

from duckprivate.sql import scratch
from duckprivate.sql.dialect import written
from duckprivate.sql.fields import field_of, fields_in, type_of
from duckprivate.sql.letters import is_any_case
from duckprivate.sql.public_values import VALUE, PublicValues, equated
from duckprivate.sql.refusals import quoted, refuse
from duckprivate.sql.trees import Node, not_null, select

_MOST_VALUES = 100_000  # a larger domain is not searched
_MOST_COMPARISONS = 1_000_000  # of a list of constants with a domain
_SHORTEST = 5  # letters: shorter words that differ in one are usually different words


def check_spelling(node: Node, public: PublicValues) -> None:
    sides = equated(node)
    columns = [(each, field) for each in sides if (field := field_of(each)) and field.declared]
    constants = [value for each in sides if columns and not fields_in(each) for value in _texts(each)]
    if len(columns) != 1 or not constants or not (query := public.of_text(columns[0][1])):
        return
    distinct = select([VALUE], query, where=[not_null(VALUE)], order=[VALUE], distinct=True, limit=_MOST_VALUES + 1)
    values = [value for (value,) in public.rows(distinct)]
    if not 0 < len(values) <= _MOST_VALUES:
        return
    operand = columns[0][0]
    matched = _in_any_case if is_any_case(operand) else str
    known = set(map(matched, values))
    for constant in [each for each in constants if matched(each) not in known][: _MOST_COMPARISONS // len(values)]:
        if (near := _meant(constant, values)) is not None:
            raise refuse(
                f"{quoted(constant)} is not among the declared values of {written(operand)}, but {quoted(near)} is.",
                node,
                f"It would probably match no row. If rows do hold it, compare CAST({written(operand)} AS VARCHAR).\n"
                "Otherwise write in its place:",
                quoted(near),
            )


def _texts(constant: Node) -> list[str]:
    if constant.is_string:
        return [constant.name]
    if type_of(constant) not in ("VARCHAR", "VARCHAR[]"):
        return []
    [value] = scratch.first_row(select([constant]), constant)
    return [each for each in (value if isinstance(value, list) else [value]) if each is not None]


def _meant(constant: str, values: Sequence[str]) -> str | None:
    bare = _bare(constant)
    near = [each for each in values if _bare(each) == bare]
    if near:
        return near[0]
    near = [each for each in values if _is_slip(bare, _bare(each))]
    # Among codes that differ in one letter, such as 'type a' and 'type b', a third is no misspelling.
    return near[0] if near and not any(_is_slip(_bare(each), _bare(near[0])) for each in values) else None


def _in_any_case(value: str) -> str:
    return unicodedata.normalize("NFC", value.replace("\N{NO-BREAK SPACE}", " ").strip().rstrip(".")).upper().casefold()


@lru_cache(maxsize=_MOST_VALUES)
def _bare(value: str) -> str:
    """Without letter case, accents, spaces and underscores."""
    return re.sub(r"[\s_\u0300-\u036f]", "", unicodedata.normalize("NFD", value.casefold()))


def _is_slip(typed: str, word: str) -> bool:
    """Whether one letter is missing, extra or wrong, or two are swapped. A different digit is no slip."""
    if len(word) < _SHORTEST or abs(len(typed) - len(word)) > 1 or typed == word:
        return False
    start = next(at for at, (ours, theirs) in enumerate(zip_longest(typed, word)) if ours != theirs)
    a, b = typed[start:], word[start:]
    is_close = a[1:] in (b, b[1:]) or a == b[1:] or a == b[1:2] + b[:1] + b[2:]
    return is_close and re.findall(r"\d", typed) == re.findall(r"\d", word)
