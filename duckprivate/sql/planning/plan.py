"""What the checker hands to the draw. A plan holds no private value."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from duckprivate.mechanisms.sampler import Mechanism
from duckprivate.sql.grid import Grid
from duckprivate.sql.planning.calls import Call
from duckprivate.sql.planning.cells import Cells, Matched
from duckprivate.sql.planning.utility import Term, Utility
from duckprivate.sql.trees import Node, all_of, case


@dataclass(frozen=True)
class Split:
    """How a call's eps is shared among the groups."""

    groups: int
    parts: int  # each group draws with eps / parts
    limit: int | None  # the groups that a person may count in, if that has to be enforced
    free: bool  # nothing private is read


@dataclass(frozen=True)
class Contribution:
    """What one row adds to a summand, in steps: a BIGINT, or NULL for nothing."""

    kind: str
    value: Node
    conditions: tuple[Node, ...]
    key: Node | None = None  # what is counted once, for `distinct`
    constant: int | None = None  # `value`, if that is always the same

    @property
    def steps(self) -> Node:
        return self.if_counted(self.value)

    def if_counted(self, value: Node) -> Node:
        return case(all_of(self.conditions), value) if self.conditions else value


@dataclass(frozen=True)
class ClippedTerm:
    contributions: tuple[Contribution, ...]
    lowest: int
    highest: int
    offset: str | None  # the name of a column of the cells


@dataclass(frozen=True)
class Clipped:
    """Scores in whole steps, summed over people after each one's share is clipped."""

    utility: Utility
    terms: Mapping[Term, ClippedTerm]
    per_unit: Fraction  # steps
    sensitivity: Fraction  # in steps

    @property
    def private_terms(self) -> list[ClippedTerm]:
        return [term for term in self.terms.values() if term.contributions]


@dataclass(frozen=True)
class Means:
    """Each person's mean of `position`, which runs from 0 to `highest`."""

    position: Node
    highest: int


@dataclass(frozen=True)
class BestMean:
    means: Means
    lower: Fraction
    upper: Fraction
    min_people: int


@dataclass(frozen=True)
class Unclipped:
    """Scores that are public or trusted, and used as they are."""

    score: Node
    type: str
    aggregated: bool
    sensitivity: Fraction
    missing: Fraction | None


@dataclass(frozen=True)
class Decoding:
    """From what is drawn, in a column called `item`, to what is released."""

    value: Node
    item_type: str = "BIGINT"
    table: Node | None = None  # has the item in `cell`
    is_list: bool = False


@dataclass(frozen=True, eq=False)
class Draw:
    call: Call
    split: Split
    rows: Matched
    decoding: Decoding

    @cached_property
    def queries(self) -> dict[int, Node]:
        """The score query for each salt, so that the one that was checked need not be written again."""
        return {}

    @property
    def eps(self) -> Fraction:
        """Of each group."""
        return self.call.eps / self.split.parts

    @property
    def groups(self) -> int:
        return self.split.groups


@dataclass(frozen=True, eq=False)
class Selection(Draw):
    scores: Clipped | BestMean | Unclipped
    mechanism: Mechanism
    monotonic: bool
    sign: int
    k: int
    ranked: bool  # several cells can be one candidate
    by_group: Matched | None  # the same rows beside their groups alone, if every row is sure to have a cell


@dataclass(frozen=True, eq=False)
class WinnerScore(Draw):
    of: Selection


@dataclass(frozen=True, eq=False)
class Total(Draw):
    scores: Clipped


@dataclass(frozen=True)
class Axis:
    """Ordered points: a grid, or a table of `cell`, `candidate`, `position` and `edge`."""

    size: int
    grid: Grid | None
    table: Node | None
    why: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class OfValues(Draw):
    axis: Axis
    value: Node  # of a row
    position: Node  # of that value, as a DOUBLE
    counted: tuple[Node, ...]  # the conditions under which a row has a value
    quantiles: tuple[Fraction, ...] = ()
    k: int | None = None
    means: Means | None = None
    unit: int = 1  # of `means`, for each step of the grid


@dataclass(frozen=True)
class Plan:
    groups: Cells
    draws: tuple[Draw, ...]
    rest: Node  # the SELECT over the released table, less its FROM
