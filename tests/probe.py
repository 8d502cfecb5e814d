"""Look inside a release: run it as a user would, and watch what each draw hands to its mechanism."""

import random
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import pairwise
from types import SimpleNamespace
from unittest.mock import patch

from duckprivate import PrivacyError, budgets, draws, release
from duckprivate.draws import members, scores, selection, values
from duckprivate.draws.stand_ins import stand_ins
from duckprivate.policy.ledger import Charge, Ledger
from duckprivate.sql.planning import cells
from duckprivate.sql.planning.plan import Draw, OfValues, Selection, Total, WinnerScore
from duckprivate.sql.planning.released import Outcome
from duckprivate.sql.rows import Rows
from duckprivate.sql.trees import cast, select
from tests.entropy import replaced

_ZERO, _ONE = Fraction(0), Fraction(1)


@dataclass(frozen=True)
class Observed:
    """One draw. Values of the database are text, as DuckDB writes them, so -0.0 and 0.0 differ.

    `kind` says what `steps[group]` holds:

    | kind      | `steps[group]`                              | `sensitivity`            |
    |-----------|---------------------------------------------|--------------------------|
    | selection | a score for each of `domain[group]`         | of each score            |
    | total     | [the total]                                 | of the total             |
    | histogram | {index of a point: its weight}              | the weight of one person |
    | means     | [the sum of people's means, their number]   | the highest mean         |
    """

    kind: str
    groups: list[tuple]  # the keys of each group, in order
    domain: list  # each group's candidates, in order; for histograms and means, the points or [the Grid]
    steps: list
    sensitivity: Fraction  # in steps
    per_unit: Fraction  # steps to one unit of utility; negative for PRIVATE_ARGMIN
    origin: Fraction  # the utility of no steps
    draw: Draw = field(compare=False, repr=False)
    outcome: Outcome | None = field(default=None, compare=False, repr=False)  # what the mechanism drew
    is_pruned: bool = False  # `steps` has only upper bounds for the candidates that could not win

    @property
    def utilities(self) -> list[list[Fraction]]:
        """The scores of a selection or a total, in the units and with the sign that the query wrote."""
        return [[self.origin + Fraction(each) / self.per_unit for each in group] for group in self.steps]

    @property
    def scores(self) -> dict:
        """Each candidate's utility, or each total. With groups, a key starts with the group's keys."""
        if self.kind == "total":
            return {keys: total for keys, [total] in zip(self.groups, self.utilities)}
        return {
            (*keys, candidate) if keys else candidate: utility
            for keys, domain, utilities in zip(self.groups, self.domain, self.utilities)
            for candidate, utility in zip(domain, utilities)
        }


@dataclass(frozen=True)
class Inspection:
    draws: list[Observed]
    result: Rows  # of the whole statement: its columns with their types, and the `repr` of each value
    charges: list[Charge]
    outcomes: list[list[Outcome]]  # what `result` was made from, for each release in the statement
    shortcuts: frozenset[str]  # those that `watch` saw taken


class FailedAfterCharge(AssertionError):
    """A release was paid for, and then gave no answer."""


def observe(con, sql, salt=0, parameters=None) -> list[Observed]:
    """Each draw of a release, in order. Nothing is charged. `salt` fixes the groups that each person counts in.

    PRIVATE_WINNER_SCORE shows the scores of its selection. A release that reads an earlier one is
    planned as if that one had given its first candidate.
    """
    return inspect(con, sql, salt, parameters).draws


def inspect(con, sql, salt=0, parameters=None) -> Inspection:
    """As `observe`, with the rows of the query had each draw given its first candidate, its first point, or 0."""
    with _Watcher(salt, lambda plan, database, _: stand_ins(plan, database)) as watcher:
        watcher.leave_no_trace()
        watcher.replace(selection, "measure_contenders", lambda *_: None)
        return watcher.run(con, sql, parameters)


def watch(con, sql, salt, shortcuts: bool, outcomes: Sequence[list[Outcome]] = ()) -> Inspection:
    """Pay for a release and draw it, with every shortcut that applies however few the rows, or with none.

    `salt` fixes the noise too. With the `outcomes` of another run, the rest of the statement gets those
    in place of what was drawn, so that the results of the two can be compared.
    """
    given = iter(outcomes)
    with _Watcher(salt, lambda _plan, _database, drawn: next(given, drawn)) as watcher:
        watcher.take_shortcuts() if shortcuts else watcher.take_no_shortcuts()
        try:
            return watcher.run(con, sql)
        except PrivacyError as error:
            if watcher.charges:
                raise FailedAfterCharge(str(error)) from error
            raise


class _Watcher(ExitStack):
    """Stands between a release and its mechanisms until the `with` block ends.

    `passed_on(plan, database, drawn)` gives the outcomes that the rest of the statement gets.
    """

    def __init__(self, salt: int, passed_on) -> None:
        super().__init__()
        self.charges: list[Charge] = []
        self._salt, self._passed_on, self._noise = salt, passed_on, random.Random()
        self._draws, self._outcomes, self._taken, self._handed, self._pruned = [], [], set(), {}, set()

    def run(self, con, sql, parameters=None) -> Inspection:
        self.enter_context(replaced(self._noise.randbytes))
        self.replace(draws, "entropy", SimpleNamespace(below=self._start_draw))
        self.after(Ledger, "charge", lambda _, _ledger, charges, *_rest: self.charges.extend(charges))
        self.after(selection, "candidates", lambda found, draw, units, *_: self._handed.update({draw: (found, units)}))
        for owner, name in (selection, "_noisy"), (values, "from_histogram"), (values, "from_means"):
            self.after(owner, name, lambda _, draw, *handed: self._handed.update({draw: handed}))
        draw_all = release.draw_all
        self.replace(release, "draw_all", lambda plan, database: self._drawn(plan, database, draw_all))
        con.execute(sql, parameters)
        columns = [(name, str(kind)) for name, kind, *_ in con.description]
        result = Rows(columns, [tuple(map(repr, row)) for row in con.fetchall()])
        return Inspection(self._draws, result, self.charges, self._outcomes, frozenset(self._taken))

    def replace(self, owner, name: str, value) -> None:
        self.enter_context(patch.object(owner, name, value))

    def after(self, owner, name: str, note) -> None:
        """Call `note(result, *arguments)` after each call of a function."""
        function = getattr(owner, name)

        def watched(*arguments, **options):
            result = function(*arguments, **options)
            note(result, *arguments)
            return result

        self.replace(owner, name, watched)

    def leave_no_trace(self) -> None:
        """Need no budget, and write no table, file or stored answer."""
        read = release.read_statement
        only_query = {"action": "run", "writer": None, "release_id": None}
        self.replace(release, "read_statement", lambda *given: replace(read(*given), **only_query))
        self.replace(Ledger, "charge", lambda *_: None)
        self.replace(budgets, "require_lasting", lambda *_: None)

    def take_shortcuts(self) -> None:
        def note(name: str, is_taken) -> None:
            self._taken.update([name] if is_taken else [])

        def note_pruning(found, draw, *_) -> None:
            note("pruning", found)
            self._pruned.update([id(draw.call)] if found else [])

        self.replace(members, "FEWEST_ROWS", 0)
        self.after(selection, "measure_contenders", note_pruning)
        self.after(scores, "by_threshold", lambda sums, *_: note("threshold join", sums))
        self.after(values, "histogram_by_join", lambda query, *_: note("histogram by join", query))
        self.after(draws, "with_members", lambda draw, *_: note("stored members", draw.rows.members))
        self.after(cells, "Matched", lambda rows, *_: note("one row each", rows.one_row_each))

    def take_no_shortcuts(self) -> None:
        matched = cells.Matched
        self.replace(members, "FEWEST_ROWS", float("inf"))
        self.replace(scores, "by_threshold", lambda *_: None)
        self.replace(cells, "Matched", lambda *given: replace(matched(*given), one_row_each=False))

    def _start_draw(self, _limit: int) -> int:
        """A draw first asks for its salt. Its noise then starts afresh, whatever earlier draws used up."""
        self._noise.seed(self._salt)
        return self._salt

    def _drawn(self, plan, database, draw_all) -> list[Outcome]:
        assert self.charges or all(each.split.free for each in plan.draws), "private rows were read before the charge"
        self._handed.clear()
        drawn = draw_all(plan, database)
        keys = [each.node for each in plan.groups.columns.values()]
        groups = _as_text(keys, plan.groups.table, database) if plan.groups.table else [()]
        # A draw with stored members is a copy of the plan's, with the same call.
        handed = {id(draw.call): each for draw, each in self._handed.items()}
        for draw, outcome in zip(plan.draws, drawn, strict=True):
            scored = draw.of if isinstance(draw, WinnerScore) else draw
            seen = _observed(scored, groups, handed.get(id(scored.call)), database)
            self._draws.append(replace(seen, draw=draw, outcome=outcome, is_pruned=id(scored.call) in self._pruned))
        self._outcomes.append(self._passed_on(plan, database, drawn))
        return self._outcomes[-1]


def _observed(draw: Draw, groups, handed, database) -> Observed:
    if isinstance(draw, OfValues):
        return _of_values(draw, groups, handed, database)
    if not groups:
        return Observed("total" if isinstance(draw, Total) else "selection", [], [], [], _ONE, _ONE, _ZERO, draw)
    units = handed[-1].sensitivity, handed[-1].per_unit, handed[-1].origin
    if not isinstance(draw, Selection):
        return Observed("total", groups, [], [[each] for each in handed[1].tolist()], *units, draw)
    found = handed[0]
    labels = [label for (label,) in _as_text([cells.CANDIDATE], draw.rows.cells.table, database)]
    labels = labels if found.cells is None else [labels[cell] for cell in found.cells]
    domain, steps = (_split(each, found.starts) for each in (labels, found.scores.tolist()))
    return Observed("selection", groups, domain, steps, *units, draw)


def _of_values(draw: OfValues, groups, handed, database) -> Observed:
    axis = draw.axis
    points = [axis.grid] if axis.grid else [label for (label,) in _as_text([cells.CANDIDATE], axis.table, database)]
    if not groups or not axis.size:
        return Observed("histogram", groups, points, [{} for _ in groups], _ONE, _ONE, _ZERO, draw)
    if draw.means:
        steps = [list(pair) for pair in zip(handed[0].tolist(), handed[1].tolist())]
        return Observed("means", groups, points, steps, Fraction(draw.means.highest), _ONE, _ZERO, draw)
    histogram = handed[0]
    pairs = list(zip(histogram.points.tolist(), histogram.weights.tolist()))
    steps, unit = [dict(group) for group in _split(pairs, histogram.starts)], Fraction(histogram.unit)
    return Observed("histogram", groups, points, steps, unit, unit, _ZERO, draw)


def _as_text(columns, table, database) -> list[tuple]:
    return database.public_rows(select([cast(each, "VARCHAR") for each in columns], table, order=[cells.CELL]))


def _split(items, starts) -> list[list]:
    return [items[start:end] for start, end in pairwise(starts)]
