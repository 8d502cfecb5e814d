"""The SQL tests and the generated cases, on Spark."""

import re
from collections.abc import Iterable
from contextlib import closing
from functools import lru_cache
from itertools import groupby

import duckdb

from tests.neighbours.cases import CASES_PER_WORLD, generate
from tests.neighbours.running import OnDuckDB, connect
from tests.neighbours.running import Tally as Neighbours
from tests.probe import inspect
from tests.spark.twins import Tally, Twin
from tests.sql.cases import Case
from tests.sql.databases import open_database
from tests.sql.runner import shown_sql


def compare_sql_tests(spark, cases: Iterable[Case]) -> Tally:
    tally, shared = Tally(), {}
    for case in cases:
        if case.only_reads:
            twin = shared[case.database] = shared.get(case.database) or Twin(open_database(case.database), spark)
            for step in case.steps:
                twin.compare(step.statement, tally, str(case))
        else:
            with open_database(case.database) as con:
                _compare_steps(spark, con, case, tally)
    return tally


def _compare_steps(spark, con, case: Case, tally: Tally) -> None:
    message = ""
    for step in case.steps:
        for statement in [shown_sql(message)] if step.pasted else step.before:
            con.execute(statement).fetchall()
        if step.accepted and "private_" in step.statement.lower():
            Twin(con, spark).compare(step.statement, tally, str(case))
        try:
            con.execute(step.statement).fetchall()
        except duckdb.Error as error:
            message = str(error)


def compare_generated(spark, seeds: Iterable[int], enough: int | None = None) -> Tally:
    """Spark has no infinite dates, so these worlds have none."""
    tally = Tally()
    for _, batch in groupby(seeds, lambda seed: seed // CASES_PER_WORLD):
        cases = [generate(seed, collations=False) for seed in batch]
        tables = re.sub(r"'-?infinity'::(DATE|TIMESTAMP)", r"'1900-01-01'::\1", cases[0].world.tables())
        with connect(tables, cases[0].world.policy) as con:
            twin = Twin(con, spark)
            for case in cases:
                twin.compare(case.query, tally, f"seed {case.seed}", case.seed)
                if tally.counts["accepted"] == enough:
                    return tally
    return tally


def check_neighbours(spark, seeds: Iterable[int], enough: int | None = None) -> Neighbours:
    tally = Neighbours()
    with closing(OnSpark(spark)) as look:
        for seed in seeds:
            tally.add(generate(seed, collations=False), look)
            if tally.counts["moved"] == enough:
                break
    return tally


class OnSpark(OnDuckDB):
    """A `Look` whose private tables are Parquet files in Spark. An infinite date arrives as the last or first day."""

    def __init__(self, spark) -> None:
        super().__init__()
        self._twin = lru_cache(maxsize=4)(lambda con: Twin(con, spark))

    def __call__(self, case, without, _how=None):
        """Spark is slow, so each side is looked at once, with the shortcuts that it takes by default."""
        twin = self._twin(self.connection(case.world, without))
        twin.spark.conf.set("spark.sql.ansi.enabled", bool(case.seed % 2))
        found = inspect(twin.on_spark, twin.rewritten(case.query), salt=case.seed)
        assert all(each.kind == "remote" for seen in found.draws for each in seen.draw.rows.relation.sources)
        return found
