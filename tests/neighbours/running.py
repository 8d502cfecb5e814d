"""Run cases on DuckDB, and count what became of them."""

from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field

import duckdb

import duckprivate
from tests.neighbours.cases import Case, generate
from tests.neighbours.check import Broken, Look, NotComparable, check
from tests.neighbours.pipelines import questions
from tests.neighbours.pipelines.building import OnPipelines
from tests.neighbours.pipelines.steps import Pipeline
from tests.neighbours.worlds import HEAVY
from tests.probe import Inspection, inspect

# In a large database, one person can tip any of the planner's choices. In a small one, settings stand in for that.
_OTHER_PLAN = """SET disabled_optimizers = 'statistics_propagation, build_side_probe_side, join_order, deliminator';
SET asof_loop_join_threshold = 0;"""


def connect(tables: str, policy: str):
    plain = duckdb.connect(config={"threads": 1})
    try:
        plain.execute(tables).fetchall()
        con = duckprivate.connect(plain, ledger=":memory:")
        con.execute(f"CALL set_privacy_budget('inf'); {policy}")
    except duckdb.Error as error:
        # Or else a world that cannot be built would pass as a refusal.
        raise RuntimeError(f"the set-up failed: {error}") from error
    return con


class OnDuckDB:
    """A `Look` that keeps a connection to the latest world and to each of its neighbours."""

    def __init__(self) -> None:
        self._world = None
        self._connections = {}

    def __call__(self, case: Case, without: int | None, how=inspect) -> Inspection:
        return how(self.connection(case.world, without), case.query, salt=case.seed)

    def connection(self, world, without=None):
        if world != self._world:
            self.close()
            self._world = world
        if without not in self._connections:
            self._connections[without] = connect(world.tables(without) + _OTHER_PLAN * (without == HEAVY), world.policy)
        return self._connections[without]

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()


@dataclass
class Tally:
    counts: Counter = field(default_factory=Counter)
    refusals: Counter = field(default_factory=Counter)  # of cases that were meant to be safe, by first line
    apart: Counter = field(default_factory=Counter)  # cases whose sides differ by design, by the reason
    features: Counter = field(default_factory=Counter)  # cases, by what their pipeline has in it
    accepted_features: Counter = field(default_factory=Counter)
    accepted_forms: set = field(default_factory=set)
    failures: list[str] = field(default_factory=list)

    def add(self, case: Case, look: Look) -> None:
        is_pipeline = isinstance(case.world, Pipeline)
        kind, features = "safe" if case.is_safe else "unsafe", case.world.features if is_pipeline else ()
        self.counts.update(["cases", kind])
        self.features.update(features)
        try:
            verdict = look.check(case) if is_pipeline else check(case, look)
        except NotComparable as reason:
            self.apart[str(reason)] += 1
            return
        except Broken as error:
            which = f"Pipeline seed {case.seed}" if is_pipeline else f"Query seed {case.seed} without {case.leaver}"
            self.failures.append(f"-- {which}: {error}\n{case.query};")
            return
        if verdict.refusal is None:
            self.counts.update({f"{kind} accepted": 1, "with scores": verdict.has_scores, "moved": verdict.has_moved})
            self.counts.update(verdict.shortcuts)
            self.accepted_features.update(features)
            self.accepted_forms |= case.forms
        elif case.is_safe:
            self.refusals[verdict.refusal.splitlines()[0]] += 1

    def include(self, other: "Tally") -> None:
        for name, own in vars(self).items():
            (own.extend if isinstance(own, list) else own.update)(getattr(other, name))


def run_queries(seeds: Iterable[int]) -> Tally:
    return _run(map(generate, seeds), OnDuckDB())


def run_pipelines(seeds: Iterable[int]) -> Tally:
    return _run(map(questions.generate, seeds), OnPipelines())


def _run(cases: Iterable[Case], look) -> Tally:
    tally = Tally()
    with closing(look):
        for case in cases:
            tally.add(case, look)
    return tally
