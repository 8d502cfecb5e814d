"""Preview the calls that have scores: selections, their winner's score, and totals."""

import math
from dataclasses import dataclass, replace
from decimal import Context, Decimal
from fractions import Fraction
from itertools import pairwise

import numpy as np

from duckprivate.draws.fetch import Array, backstop, by_cell
from duckprivate.draws.scores import Scores, measure
from duckprivate.draws.selection import candidates, group_starts
from duckprivate.mechanisms.accuracy import laplace_accuracy
from duckprivate.mechanisms.bounds import centred_gaps
from duckprivate.mechanisms.sampler import noise_scale
from duckprivate.preview.answers import (
    SALT,
    Answers,
    Outlook,
    decoded,
    in_all_groups,
    measurable,
    outcome_of,
    unbounded,
)
from duckprivate.preview.chance import chance_of_best
from duckprivate.sql.database import Database
from duckprivate.sql.planning.cells import CELL
from duckprivate.sql.planning.plan import BestMean, Clipped, Draw, Plan, Selection, Total, WinnerScore
from duckprivate.sql.planning.released import Outcome
from duckprivate.sql.trees import call


@dataclass(frozen=True)
class Ranking:
    """One group's candidates, best first."""

    cells: Array
    steps: Array


def of_scores(plan: Plan, draw: Draw, database: Database) -> Answers:
    scored = measurable(draw.of if isinstance(draw, WinnerScore) else draw)
    assert isinstance(scored, Selection | Total)
    before, after = _unclipped(scored, database), measure(scored, database, SALT)
    if isinstance(scored, Total):
        return _numbers(draw, before, before.values.tolist(), after, after.values.tolist())
    rankings = [_rankings(scored, each, database) for each in (before, after)]
    if isinstance(draw, WinnerScore):
        best = [[group.steps.item(0) if len(group.steps) else None for group in each] for each in rankings]
        return _numbers(draw, before, best[0], after, best[1])
    winners = [outcome_of([group.cells[: scored.k].tolist() for group in each]) for each in rankings]

    def outlook(group: int, at: Draw) -> Outlook:
        return contest(rankings[1][group].steps, after, replace(scored, call=at.call))

    return Answers(
        decoded(plan, draw, winners[0], database), decoded(plan, draw, winners[1], database), winners[1], outlook
    )


def _unclipped(draw: Selection | Total, database: Database) -> Scores:
    """The scores that plain SQL would give the same candidates."""
    scoring = draw.scores
    if isinstance(scoring, Clipped):
        terms = {term: unbounded(each) for term, each in scoring.terms.items()}
        draw = replace(draw, scores=replace(scoring, terms=terms))
    if not isinstance(scoring, BestMean):
        return measure(in_all_groups(draw), database, SALT)
    assert isinstance(draw, Selection)
    query = draw.rows.rows().query([CELL, *(call(each, scoring.means.position) for each in ("avg", "count"))], [CELL])
    with backstop(draw):
        means, rows = by_cell(query, 2, draw.rows.cells.size, database)
    per_unit = draw.sign * scoring.means.highest / (scoring.upper - scoring.lower)
    return Scores(draw.sign * means, Fraction(0), per_unit, scoring.lower, absent=rows == 0)


def _rankings(draw: Selection, scores: Scores, database: Database) -> list[Ranking]:
    found = candidates(draw, scores, group_starts(draw, database), database)
    cells = np.arange(len(found.scores)) if found.cells is None else found.cells
    orders = [start + best_first(found.scores[start:end]) for start, end in pairwise(found.starts)]
    return [Ranking(cells[order], found.scores[order]) for order in orders]


def best_first(steps: Array) -> Array:
    """Equal scores keep the order of their candidates."""
    return np.asarray(len(steps) - 1 - np.argsort(steps[::-1], kind="stable")[::-1])


def contest(steps: Array, scores: Scores, draw: Selection) -> Outlook:
    scale = noise_scale(draw.eps, scores.sensitivity, draw.monotonic, draw.k)
    k = min(draw.k, len(steps))
    if not k:
        return Outlook()
    chance = chance_of_best(in_scales(steps, scale, k), k, draw.mechanism)
    return Outlook(chance, standing(steps[k - 1 : k + 1].tolist(), scores, scale))


@np.errstate(all="ignore")
def in_scales(steps: Array, scale: Fraction, k: int) -> Array:
    return centred_gaps(steps, np.array([0, len(steps)]), scale, k)


def standing(steps: list[int | float], scores: Scores, scale: Fraction) -> str:
    """The last winner's score and the first loser's, if there is one."""
    shown = " against ".join(_figure(_utility(each, scores)) for each in steps)
    return f"score {shown}, with noise of scale {_figure(scale / abs(scores.per_unit), 4)}"


def _numbers(
    draw: Draw, before: Scores, unclipped: list[int | None], after: Scores, clipped: list[int | None]
) -> Answers:
    values = [None if each is None else _utility(each, after) for each in clipped]
    known = {group: value for group, value in enumerate(values) if value is not None}
    is_whole = draw.decoding.item_type != "DOUBLE"
    outcome = Outcome(list(known), [int(each) if is_whole else float(_figure(each)) for each in known.values()])

    def outlook(group: int, at: Draw) -> Outlook:
        steps = laplace_accuracy(after.sensitivity / at.eps)
        if group not in known or math.isinf(steps):
            return Outlook()
        error = Fraction(int(steps) if is_whole else steps) / abs(after.per_unit)
        return Outlook(None, f"95% of draws within {_figure(error, 4)} of it")

    return Answers(
        [None if each is None else _figure(_utility(each, before)) for each in unclipped],
        [None if each is None else _figure(each) for each in values],
        outcome,
        outlook,
    )


def _utility(steps: int | float, scores: Scores) -> Fraction:
    return scores.origin + Fraction(steps) / scores.per_unit


def _figure(value: Fraction, digits: int = 10) -> str:
    """Whole numbers in full. Others are rounded, which hides that they were counted in steps."""
    if value.denominator == 1 and abs(value) < 10**20:
        return str(value)
    rounded = Context(prec=digits).divide(Decimal(value.numerator), Decimal(value.denominator)).normalize()
    return format(rounded, "f" if abs(rounded.adjusted()) < 20 else "e")
