"""The possible values of a private column: a list, a public column or a grid.

`declare_domain` stores them, and a function takes them inline, as the same named arguments.
"""

import math
import re
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from functools import partial

from sqlglot import exp

from duckprivate.readings.restating import as_text, first_code
from duckprivate.sql import scratch
from duckprivate.sql.constants import Arguments
from duckprivate.sql.dialect import written
from duckprivate.sql.fields import Field, Values, decimal_digits, is_integer, is_number, read_otherwise
from duckprivate.sql.grid import Grid
from duckprivate.sql.grid_arguments import grid_for
from duckprivate.sql.parse import parse
from duckprivate.sql.public import check_syntax, require_declared, verify_public_sources
from duckprivate.sql.refusals import quoted, refuse
from duckprivate.sql.resolve import Resolver, is_public, scans
from duckprivate.sql.trees import Node, call, case, cast, column, fold, named, not_null, select, tag, text, try_cast

OPTIONS = ("domain", "lower", "upper", "step")
DEFAULT_POINTS = 1_000_000
_MOST_WORDS = 100_000


@dataclass(frozen=True, kw_only=True)
class Buckets(Values):
    """The values of a column whose domain is a grid."""

    grid: Grid  # as it was stated


@dataclass(frozen=True)
class Declared:
    arguments: Arguments
    resolver: Resolver
    field: Field | None = None  # whose values they are, if a function states them

    @classmethod
    def stored(cls, sql: str, resolver: Resolver) -> "Declared":
        return cls(Arguments(parse(sql), (), OPTIONS, sql), resolver)

    @classmethod
    def between(cls, lower: Node, upper: Node, resolver: Resolver) -> "Declared":
        return cls(
            Arguments(_as_call({"lower": lower, "upper": upper}), (), OPTIONS, "lower := 0, upper := 1"), resolver
        )

    @property
    def as_sql(self) -> Node:
        return _as_call(self.arguments.given)

    @property
    def ends(self) -> "Declared":
        """The same grid without its step."""
        given = {label: value for label, value in self.arguments.given.items() if label != "step"}
        ends = copy(self.arguments)
        ends.given = given
        return Declared(ends, self.resolver)

    @property
    def why(self) -> str:
        return f"you stated {', '.join(map(written, self.as_sql.expressions))[:200]}"

    def grid(self, type_name: str, points: int = DEFAULT_POINTS, guessed: bool = False) -> Grid | None:
        """A `guessed` number is a DOUBLE whatever the rows hold, so its points are whole if the stated ones are."""
        if "domain" not in self.arguments:
            type_name = "BIGINT" if guessed and is_number(type_name) and "step" in self.arguments else type_name
            return grid_for(self.arguments, type_name, self.resolver.database, points)
        if any(option in self.arguments for option in OPTIONS[1:]):
            raise self.arguments.wrong("a domain is a list or a grid, not both.", self.arguments.use)
        return None

    def values(self, type_name: str, guessed: bool = False) -> Values:
        """The values as candidates for a column of this type."""
        is_guessed_number = guessed and is_number(type_name)
        # Nobody wants a million groups from `lower := 0, upper := 120`.
        key_type = "BIGINT" if is_guessed_number and self._has_whole_ends() else type_name
        if grid := self.grid(key_type, guessed=guessed):
            snap = None if grid.holds_every(type_name) else grid.buckets.snap
            return Buckets(grid.type, grid.buckets.points, self.why, snap, never_null=True, grid=grid)
        query, own_type = self.listed()
        if guessed and own_type == "VARCHAR" and (is_guessed_number or type_name == "BOOLEAN"):
            self._refuse_codes(query, type_name)
        if guessed and type_name == "BOOLEAN" and own_type == "VARCHAR":
            return self._answers(query)
        if is_guessed_number:
            type_name = "BIGINT" if self._lists_whole_numbers(query, own_type) else "DOUBLE"
        elif type_name == "VARCHAR" and own_type != type_name:
            # As in a join, the text '01' is the number 1.
            return Values(
                own_type,
                lambda label: _typed(query, own_type, label),
                self.why,
                lambda x: try_cast(x, own_type),
            )
        elif is_number(own_type) and _places(own_type) > _places(type_name):
            type_name = own_type
        given = self.arguments["domain"]
        never_null = all(
            type(each) is exp.Literal for each in (given.expressions if type(given) is exp.Array else [given])
        )
        return Values(type_name, lambda label: _typed(query, type_name, label), self.why, never_null=never_null)

    def _refuse_codes(self, query: Node, type_name: str) -> None:
        """A stated value that the column's reading would lose, or merge with another."""
        words = select([column("value")], query, where=[not_null(column("value"))], limit=_MOST_WORDS)
        if not (code := first_code([each for (each,) in self.resolver.database.public_rows(words)], type_name)):
            return
        field = self.field or Field("", type_name)
        if "column" in self.arguments:
            item, label, _ = find_column(self.arguments.text("column"), self.resolver)
            source, reading = tag(item, "source"), tag(item, "reading")
            field = Field("", type_name, column=label, as_text=partial(as_text, source, reading, label))
        raise read_otherwise(field, f"which cannot tell {quoted(code)} from other values", self.arguments["domain"])

    def _has_whole_ends(self) -> bool:
        """Whether the ends are written as integers, with another between them."""
        ends = [scratch.evaluate(self.arguments.constant(end)) for end in ("lower", "upper") if end in self.arguments]
        whole = [int(value) for value, type_name in ends if value and is_integer(type_name)]
        return len(whole) == 2 and whole[1] - whole[0] > 1

    def _lists_whole_numbers(self, query: Node, own_type: str) -> bool:
        if own_type != "VARCHAR":
            return own_type in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER")
        is_whole = call("regexp_full_match", column("value"), text(r"[-+]?\d{1,18}"))
        return bool(self.resolver.database.public_rows(select([call("bool_and", is_whole)], query))[0][0])

    def _answers(self, query: Node) -> Values:
        """Words such as 'Yes' and 'No', for a file's column that is read as BOOLEAN. Keys keep the stated spelling."""
        truth = try_cast(column("value"), "BOOLEAN")
        words = dict(
            self.resolver.database.public_rows(select([truth, call("min", column("value"))], query, group=[truth]))
        )
        yes, no = (scratch.typed(words.get(each), "VARCHAR") for each in (True, False))
        stated = select([exp.Star()], query, where=[not_null(column("value"))])
        return Values(
            "VARCHAR",
            lambda label: _typed(stated, "VARCHAR", label),
            self.why,
            lambda x: case(x, yes, case(exp.Not(this=x), no)),
            never_null=True,
        )

    def listed(self) -> tuple[Node, str]:
        """A query of the values, in a column called `value`, and their type."""
        given = self.arguments.constant("domain")
        value, type_name = scratch.evaluate(given)
        if type_name == "VARCHAR" and value:
            return self._public_column(value)
        if not type_name.endswith("]") or value in (None, "[]"):
            raise self.arguments.wrong("a domain is a list of values, or the name of a public column.", given)
        return select([named(call("unnest", given), "value")]), type_name[: type_name.rindex("[")]

    def _public_column(self, text: str) -> tuple[Node, str]:
        item, column_name, type_name = find_column(text, self.resolver)
        require_declared(scans(item))
        if not is_public(item):
            raise refuse(
                f"the domain {text} is private.",
                self.arguments["domain"],
                "A rare value could reveal one person. Take the values from a public table, or list them.",
            )
        check_syntax(item)
        verify_public_sources(item, self.resolver.database, self.resolver.policy)
        value = column(column_name)
        return select([named(value, "value")], item, where=[not_null(value)]), type_name


def _as_call(given: Mapping[str, Node]) -> Node:
    pairs = [exp.PropertyEQ(this=exp.to_identifier(key), expression=given[key]) for key in OPTIONS if key in given]
    return call("domain", *pairs)


def find_column(text: str, resolver: Resolver) -> tuple[Node, str, str]:
    """The source, the name and the type of the column that `'table.column'` names."""
    table, wanted = split_column(text)
    item = resolver.named(table)
    return item, *column_in(item, wanted, resolver)


def split_column(text: str) -> tuple[str, str]:
    quoted = re.fullmatch(r'(.+)\."((?:[^"]|"")+)"', text, re.DOTALL)
    table, _, bare = text.rpartition(".")
    if not table:
        raise refuse(f"{text} is not the name of a column.", None, "Name it with its table: 'table.column'.")
    return (quoted[1], quoted[2].replace('""', '"')) if quoted else (table, bare)


def column_in(item: Node, wanted: str, resolver: Resolver) -> tuple[str, str]:
    columns = resolver.database.describe(item, item)
    for spelling in (wanted, wanted[1:-1].replace('""', '"')) if wanted.startswith('"') else (wanted,):
        for each, type_name in columns:
            if fold(each) == fold(spelling):
                return each, type_name
    raise refuse(
        f"there is no column called {wanted}.",
        item,
        f"Its columns are: {', '.join(each for each, _ in columns)}.\n"
        "If a file has another separator, tell the reader: delim := ';'.",
    )


def _places(type_name: str) -> float:
    """How many decimal places a type holds."""
    return 0 if is_integer(type_name) else (decimal_digits(type_name) or (0, math.inf))[1]


def _typed(query: Node, type_name: str, label: str) -> Node:
    return select([named(cast(column("value"), type_name), label)], query)
