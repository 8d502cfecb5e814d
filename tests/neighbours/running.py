"""Run cases on DuckDB, and count what became of them."""

from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field

import duckdb

import duckprivate
from tests.neighbours.cases import Case, generate
from tests.neighbours.check import Broken, Look, check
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
    accepted_forms: set = field(default_factory=set)
    failures: list[str] = field(default_factory=list)

    def add(self, case: Case, look: Look) -> None:
        kind = "safe" if case.is_safe else "unsafe"
        self.counts.update(["cases", kind])
        try:
            verdict = check(case, look)
        except Broken as error:
            self.failures.append(f"-- Seed {case.seed}, without person {case.leaver}: {error}\n{case.query};")
            return
        if verdict.refusal is None:
            self.counts.update({f"{kind} accepted": 1, "with scores": verdict.has_scores, "moved": verdict.has_moved})
            self.counts.update(verdict.shortcuts)
            self.accepted_forms |= case.forms
        elif case.is_safe:
            self.refusals[verdict.refusal.splitlines()[0]] += 1


def run(seeds: Iterable[int], look: Look) -> Tally:
    tally = Tally()
    for seed in seeds:
        tally.add(generate(seed), look)
    return tally


def run_on_duckdb(seeds: Iterable[int]) -> Tally:
    with closing(OnDuckDB()) as look:
        return run(seeds, look)
