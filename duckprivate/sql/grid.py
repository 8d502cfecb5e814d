"""A grid of numbers, dates or times, by arithmetic alone: its size costs nothing."""

from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from duckprivate.sql import limits, scratch
from duckprivate.sql.domain import too_many
from duckprivate.sql.fields import is_float, is_integer, is_temporal, type_of
from duckprivate.sql.trees import (
    Node,
    binary,
    call,
    case,
    cast,
    clamp,
    column,
    double,
    named,
    number,
    select,
    table_alias,
    text,
    try_cast,
)

DAY = 86_400_000_000


@dataclass(frozen=True)
class Grid:
    """Positions are whole numbers: a number times 10^digits, or a time in microseconds.

    A value belongs to the nearest point, or in a grid of `buckets` to the last point at or before it.
    """

    type: str
    lower: int
    upper: int
    step: int
    size: int
    digits: int = 0
    months: int = 0  # the step, if it is in months
    is_local: bool = False  # positions are on the wall clock, where every day has 24 hours
    end: int | None = None  # of the last bucket, if the points are the starts of buckets

    def after(self, steps: int) -> int:
        """The position that many whole steps from `lower`."""
        if not self.months:
            return self.lower + steps * self.step
        return int(scratch.first_row(select([self._after(number(steps))]))[0])

    @cached_property
    def ends_on_a_step(self) -> bool:
        return self.after(self.size - 1) == self.upper

    @cached_property
    def buckets(self) -> "Grid":
        """Each bucket is a whole step wide, and the last is the one that `upper` falls in."""
        size = self.size - (not self.ends_on_a_step)
        return replace(self, upper=self.after(size - 1), size=size, end=self.after(size))

    def thinned(self, most: int) -> "Grid":
        """The same ends, with only every tenth, hundredth or later point: about `most` of them at most."""
        step = self.step * 10 ** len(str(self.size // most))
        return replace(self, step=step, size=-((self.lower - self.upper) // step) + 1)

    def position(self, value: Node) -> Node:
        """As a DOUBLE, which is NULL for NULL."""
        position = position_of(cast(value, "TIMESTAMP") if self.is_local else value, self.type)
        if self.end is None:
            return binary(exp.Mul, position, double(10.0**self.digits)) if self.digits else position
        if self.digits:
            # In binary 0.29 is a little under 29 / 100, yet it starts that bucket. So lift it by its rounding error.
            error = 2.0**-51 + 2.0**-24 * (type_of(value) == "FLOAT")
            up, down = (double(10.0**self.digits * (1 + sign * error)) for sign in (1, -1))
            factor = up if self.lower >= 0 else case(binary(exp.LT, position, double(0.0)), down, up)
            position = binary(exp.Mul, position, factor)
        # Taking a negative `lower` from a fraction could round it up into the next bucket.
        return call("floor", position) if self.lower < 0 and not is_time(self.type) else position

    def position_at(self, index: Node) -> Node:
        if self.ends_on_a_step:
            return self._after(index)
        return case(binary(exp.GTE, index, number(self.size - 1)), _big(self.upper), self._after(index))

    def point(self, index: Node) -> Node:
        return self.value_at(self.position_at(cast(index, "BIGINT")))

    def index(self, position: Node) -> Node:
        """Of the point that a position belongs to. The position is neither NULL nor NaN."""
        lowest, highest = double(self.lower), double(self.upper)
        inside = clamp(position, lowest, highest)
        if not position.find(exp.Anonymous):
            # Twice as fast, where the position is cheap to repeat.
            not_above = case(binary(exp.GT, position, highest), highest, position)
            inside = case(binary(exp.LT, position, lowest), lowest, not_above)
        steps = binary(exp.Div, binary(exp.Sub, inside, lowest), double(self.step))
        whole, rounded = (cast(call("floor", each), "BIGINT") for each in (steps, binary(exp.Add, steps, double(0.5))))
        if self.end is not None:
            # Months stray from their average length by days, so the rounded count is right or one too high.
            is_early = binary(exp.LT, inside, self._after(rounded))
            return binary(exp.Sub, rounded, cast(is_early, "BIGINT")) if self.months else whole
        if self.ends_on_a_step and not self.months:
            return rounded
        below = call("least", whole, number(max(self.size - 2, 0)))
        above = binary(exp.Add, below, number(1))
        ends = binary(exp.Add, self.position_at(below), self.position_at(above))
        return case(binary(exp.GTE, binary(exp.Mul, inside, number(2)), ends), above, below)

    def snap(self, value: Node) -> Node:
        """The start of the value's bucket, or NULL if it is in none."""
        position = self.position(value)
        return case(self.covers(position), self.point(self.index(position)))

    def covers(self, position: Node) -> Node:
        """Whether a position is in one of the buckets."""
        assert self.end is not None
        low, high = double(self.lower), double(self.end)
        return binary(exp.And, binary(exp.GTE, position, low), binary(exp.LT, position, high))

    def holds_every(self, type_name: str) -> bool:
        """Whether every value of this type between the ends is a point."""
        unit = DAY if type_name == "DATE" else 1 if is_integer(type_name) else None
        return type_name == self.type and self.step == unit

    def points(self, label: str) -> Node:
        if self.size > limits.CANDIDATES:
            raise too_many(f"{self.size:,}")
        indices = exp.Table(this=call("range", number(self.size)), alias=table_alias("points", ["i"]))
        return select([named(self.point(column("i")), label)], indices)

    def gaps(self, type_name: str) -> Node:
        """Some pairs of neighbouring points, each with a value of this type between them, off any round fraction."""
        count = max(self.size - 2, 1)
        first, spread = (
            call("range", number(0), number(end), number(every))
            for end, every in [(min(count, 1_000), 1), (count, count // 997 + 1)]
        )
        indices = select([named(call("unnest", call("list_concat", first, spread)), "i")])
        below, above = self.point(column("i")), self.point(binary(exp.Add, column("i"), number(1)))
        offset = 0.618034 * min(self.step, self.upper - self.lower)
        if is_time(self.type):
            between = self.value_at(binary(exp.Add, self.position_at(column("i")), _big(int(offset))))
        else:
            between = try_cast(binary(exp.Add, below, double(offset / 10**self.digits)), type_name)
        return select([named(below, "below"), named(between, "between"), named(above, "above")], indices)

    def value_at(self, position: Node) -> Node:
        whole = cast(position, "BIGINT")
        if self.type == "TIME":
            return binary(exp.Add, cast(text("00:00:00"), "TIME"), call("to_microseconds", whole))
        if self.type == "INTERVAL":
            days, rest = (binary(kind, whole, number(DAY)) for kind in (exp.IntDiv, exp.Mod))
            return binary(
                exp.Add, call("to_days", cast(days, "INTEGER")), call("to_microseconds", cast(rest, "BIGINT"))
            )
        if is_temporal(self.type):
            function = "make_timestamptz" if "ZONE" in self.type and not self.is_local else "make_timestamp"
            return cast(call(function, whole), self.type)
        if self.digits and is_float(self.type):
            position = binary(exp.Div, cast(position, "DOUBLE"), double(10.0**self.digits))
        elif self.digits:
            unit = cast(text(f"0.{'0' * (self.digits - 1)}1"), f"DECIMAL({self.digits + 1}, {self.digits})")
            position = binary(exp.Mul, cast(position, "DECIMAL(19, 0)"), unit)
        return cast(position, self.type)

    def _after(self, steps: Node) -> Node:
        if not self.months:
            return binary(exp.Add, number(self.lower), binary(exp.Mul, steps, _big(self.step)))
        months = call("to_months", cast(binary(exp.Mul, steps, number(self.months)), "INTEGER"))
        return call("epoch_us", binary(exp.Add, call("make_timestamp", _big(self.lower)), months))


def is_time(type_name: str) -> bool:
    """A date, a time or an interval: what is measured in microseconds."""
    return is_temporal(type_name) or type_name == "INTERVAL"


def position_of(value: Node, type_name: str) -> Node:
    return cast(call("epoch_us", value) if is_time(type_name) else value, "DOUBLE")


def _big(value: int) -> Node:
    return cast(number(value), "BIGINT")
