"""The exact score of every cell, before any noise."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce

import numpy as np

from duckprivate.draws.fetch import Array, backstop, by_cell, in_steps, of_cells, widened
from duckprivate.draws.threshold import by_threshold
from duckprivate.errors import PrivacyError
from duckprivate.sql.database import Database
from duckprivate.sql.fields import decimal_digits
from duckprivate.sql.planning.emit import score_query
from duckprivate.sql.planning.plan import BestMean, Clipped, Selection, Total, Unclipped
from duckprivate.sql.planning.unclipped import STAND_IN
from duckprivate.sql.planning.utility import Term, Utility
from duckprivate.sql.trees import column


@dataclass(frozen=True)
class Scores:
    """`values[cell]` stands for the utility `origin + values[cell] / per_unit`. Higher is better."""

    values: Array
    sensitivity: Fraction  # the most that one person moves any of `values`
    per_unit: Fraction
    origin: Fraction = Fraction(0)
    absent: Array | None = None  # public candidates whose score is NULL


def measure(draw: Selection | Total, database: Database, salt: int) -> Scores:
    scoring, size = draw.scores, draw.rows.cells.size
    count = len(scoring.private_terms) if isinstance(scoring, Clipped) else 2
    with backstop(draw):
        arrays = by_threshold(draw, database) or by_cell(score_query(draw, salt), count, size, database)
    sign = draw.sign if isinstance(draw, Selection) else 1
    if isinstance(scoring, BestMean):
        return _best_mean(scoring, sign, *arrays)
    if isinstance(scoring, Unclipped):
        return _unclipped(draw, scoring, database, sign, *arrays)
    return from_sums(draw, scoring, arrays, database)


def from_sums(draw: Selection | Total, scoring: Clipped, sums: list[Array], database: Database) -> Scores:
    """Apply the offsets and wrappers to each private term's sum of shares."""
    remaining = iter(sums)
    values: dict[Term, Array] = {}
    for term, clipped in scoring.terms.items():
        parts = [next(remaining)] if clipped.contributions else []
        if clipped.offset:
            parts.append(in_steps(of_cells(draw, [column(clipped.offset)], database)[0], scoring.per_unit))
        values[term] = reduce(_add, parts)
    scores = _evaluate(scoring.utility, values)
    if isinstance(draw, Selection) and draw.sign < 0:
        return Scores(-widened(scores), scoring.sensitivity, -scoring.per_unit)
    return Scores(scores, scoring.sensitivity, scoring.per_unit)


def _evaluate(utility: Utility, values: Mapping[Term, Array]) -> Array:
    if isinstance(utility, Term):
        return values[utility]
    parts = [_evaluate(part, values) for part in utility.parts]
    if utility.function in ("negate", "abs"):
        return np.asarray((np.negative if utility.function == "negate" else np.abs)(widened(parts[0])))
    return reduce({"least": np.minimum, "greatest": np.maximum}.get(utility.function, _add), parts)


def _add(left: Array, right: Array) -> Array:
    return np.asarray(widened(left) + widened(right))


def _best_mean(scoring: BestMean, sign: int, totals: Array, people: Array) -> Scores:
    """`min_people` times the mean distance from the worst value, which the padding adds nothing to.

    Below `min_people` that is the plain total, which one person moves by at most the range. Above,
    one person moves the mean by at most the range over `min_people`. Rounding down keeps both.
    """
    highest, fewest = scoring.means.highest, scoring.min_people
    totals = totals.astype(object) if sign > 0 else people.astype(object) * highest - totals
    values = totals * fewest // np.maximum(people.astype(object), fewest)
    per_unit = sign * highest * fewest / (scoring.upper - scoring.lower)
    return Scores(values, Fraction(highest), per_unit, scoring.lower if sign > 0 else scoring.upper)


def _unclipped(
    draw: Selection | Total, scoring: Unclipped, database: Database, sign: int, values: Array, present: Array
) -> Scores:
    per_unit, trusted = Fraction(10) ** (decimal_digits(scoring.type) or (0, 0))[1], draw.call.trusted
    missing, is_float = present == 0, scoring.type == "DOUBLE"
    if is_float:
        values = values.astype(np.float64)
        missing |= ~np.isfinite(values) if trusted else np.isnan(values)
        if np.isinf(values[~missing]).any():
            raise PrivacyError("a public score is infinite.\n\nFilter it out, or clamp it with least and greatest.")
    if trusted and scoring.missing is None and not draw.rows.relation.private:
        if missing.any():
            raise PrivacyError(
                "a candidate's score is missing or not finite, and the charge stays.\n\n"
                "Filter that candidate out, or say with missing_score what stands in for its score."
            )
    elif trusted and scoring.missing is None:
        [stand_ins] = of_cells(draw, [column(STAND_IN)], database)
        stand_ins = np.where(np.isfinite(stand_ins), stand_ins, 0)
        values = np.where(missing, stand_ins if is_float else in_steps(stand_ins, per_unit), values)
    elif trusted and scoring.missing is not None:
        if not is_float:
            finer = (scoring.missing * per_unit).denominator
            values, per_unit = values.astype(object) * finer, per_unit * finer
        values[missing] = float(scoring.missing) if is_float else int(scoring.missing * per_unit)
    if sign < 0:
        values = -values if values.dtype.kind == "f" else -widened(values)
    absent = missing if missing.any() and not trusted else None
    return Scores(values, scoring.sensitivity * per_unit, sign * per_unit, absent=absent)
