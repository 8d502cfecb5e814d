"""Read `lower`, `upper` and `step` as a grid."""

import math
from dataclasses import replace
from fractions import Fraction

from duckprivate.sql import limits, scratch
from duckprivate.sql.constants import Arguments
from duckprivate.sql.database import Database
from duckprivate.sql.fields import decimal_digits, is_float, is_number
from duckprivate.sql.grid import DAY, Grid, is_time
from duckprivate.sql.refusals import refuse
from duckprivate.sql.trees import call, cast, double, select, text, try_cast

_MONTH = 2_629_746_000_000  # on average
_LARGEST = 2**53  # positions are compared as DOUBLE
_MOST_DIGITS = 22

# A mean's grid is too fine to matter, and its size costs neither time nor accuracy.
MEAN_POINTS = 10**9


def grid_for(arguments: Arguments, type_name: str, database: Database, points: int) -> Grid:
    """The grid for values of this type. With no step it has about `points` points at most."""
    if "lower" not in arguments or "upper" not in arguments:
        raise arguments.wrong("lower and upper are both needed for a grid.", arguments.use)
    if is_time(type_name):
        grid = _times(arguments, type_name, database, points)
    elif is_number(type_name):
        grid = _numbers(arguments, type_name, points)
    else:
        raise refuse(
            f"a grid holds numbers, dates or times, but the column is {type_name}.",
            arguments.use,
            "If DuckDB read it from a file as text, tell the reader how its values are spelled\n"
            "(decimal_separator, thousands, dateformat, nullstr). Otherwise list the values: ['a', 'b'].",
        )
    if grid.size > limits.GRID_POINTS or (is_number(type_name) and max(-grid.lower, grid.upper) > _LARGEST):
        raise refuse(
            "the grid is too fine.",
            arguments.use,
            "Its points need more than 15 significant digits. Use a larger step, or closer ends.",
        )
    return grid


def _numbers(arguments: Arguments, type_name: str, points: int) -> Grid:
    lower, upper = arguments.number("lower"), arguments.number("upper")
    _require_order(arguments, lower, upper)
    digits_held = (decimal_digits(type_name) or (0, 0))[1]
    if "step" in arguments:
        step = arguments.positive("step")
    elif points == MEAN_POINTS:
        finest = max(max(-lower, upper) / 10**15, Fraction(1, 10**_MOST_DIGITS))
        step = _round_step(max((upper - lower) / points, finest))
        lower, upper = lower // step * step, math.ceil(upper / step) * step
    else:
        step = max(_round_step((upper - lower) / points), Fraction(not is_float(type_name), 10**digits_held))
    exact = (d for d in range(_MOST_DIGITS + 1) if all((x * 10**d).denominator == 1 for x in (lower, upper, step)))
    digits = next(exact, None)
    if digits is None:
        raise arguments.wrong(f"the grid is too fine: it needs more than {_MOST_DIGITS} decimal places.", arguments.use)
    if not is_float(type_name) and (digits > digits_held or not _fits(type_name, lower, upper)):
        type_name = "DOUBLE" if digits else "BIGINT"
    first, last, width = (int(each * 10**digits) for each in (lower, upper, step))
    return Grid(type_name, first, last, width, math.ceil((upper - lower) / step) + 1, digits)


def _fits(type_name: str, *ends: Fraction) -> bool:
    return all(scratch.evaluate(try_cast(double(float(end)), type_name))[0] is not None for end in ends)


def _round_step(smallest: Fraction) -> Fraction:
    return Fraction(10) ** math.ceil(math.log10(smallest.numerator) - math.log10(smallest.denominator) - 1e-9)


def _times(arguments: Arguments, type_name: str, database: Database, points: int) -> Grid:
    ends = [cast(arguments.constant(label), type_name) for label in ("lower", "upper")]
    is_zoned = "ZONE" in type_name
    on_clock = [cast(end, "TIMESTAMP") if is_zoned else end for end in ends]
    # The user's own connection reads the ends, since it has their time zone.
    [row] = database.public_rows(select([call("epoch_us", end) for end in (*ends, *on_clock)]), arguments.use)
    if None in row:
        raise arguments.wrong("lower and upper must be finite.", arguments.use)
    months, step = (
        _interval(arguments) if "step" in arguments else (0, _round_interval(type_name, (row[1] - row[0]) / points))
    )
    if type_name == "INTERVAL":
        months, step = 0, step + months * 30 * DAY  # as DuckDB compares intervals
    if months < 0 or step < 0 or bool(months) == bool(step) or (type_name == "DATE" and step % DAY):
        problem = "step must be above zero: whole months, or whole days for dates."
        raise refuse(problem, arguments["step"], "Write it as:", "step := INTERVAL 1 DAY")
    is_local = is_zoned and step % DAY == 0
    lower, upper = row[2:] if is_local else row[:2]
    _require_order(arguments, lower, upper)
    if not months:
        return Grid(type_name, lower, upper, step, size=-((lower - upper) // step) + 1, is_local=is_local)
    grid = Grid(type_name, lower, upper, months * _MONTH, 0, months=months, is_local=is_local)
    steps = round((upper - lower) / grid.step)
    return replace(grid, size=steps + 1 + (grid.after(steps) < upper))


def _interval(arguments: Arguments) -> tuple[int, int]:
    """Months and microseconds. A bare number is days."""
    step = arguments.constant("step")
    if is_number(scratch.evaluate(step)[1]):
        return 0, int(arguments.positive("step") * DAY)
    parts = [call("date_part", text(unit), cast(step, "INTERVAL")) for unit in ("year", "month", "epoch")]
    years, months, seconds = scratch.first_row(select(parts), step)
    if seconds is None:
        raise arguments.wrong("step must not be NULL.", step)
    if years or months:
        return 12 * years + months, round(seconds * 1e6) - int((years * 365.25 + months * 30) * DAY)
    return 0, round(seconds * 1e6)


def _round_interval(type_name: str, smallest: float) -> int:
    units = [DAY] if type_name == "DATE" else [10**6, 60 * 10**6, 3600 * 10**6, DAY]
    units = [1, 1_000, *units] if type_name == "INTERVAL" else units
    return next((unit for unit in units if unit >= smallest), math.ceil(smallest / DAY) * DAY)


def _require_order(arguments: Arguments, lower: Fraction | int, upper: Fraction | int) -> None:
    if lower >= upper:
        raise arguments.wrong("lower must be below upper.", arguments.use)
