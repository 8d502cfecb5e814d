"""The neighbour test as CI runs it, and the faults that it is known to catch."""

from contextlib import closing
from dataclasses import replace

import pytest
from sqlglot import exp

from duckprivate.sql.domain import Domain, Part
from duckprivate.sql.fields import ids
from duckprivate.sql.guard import Guard
from duckprivate.sql.labels import clauses
from duckprivate.sql.planning import block, build, emit
from duckprivate.sql.trees import call, cast, number, subquery
from tests.neighbours.cases import CASES_PER_WORLD, generate
from tests.neighbours.running import OnDuckDB, Tally, run_queries

pytestmark = pytest.mark.xdist_group("neighbours")


def first_seeds(world: int, count: int) -> range:
    return range(world * CASES_PER_WORLD, world * CASES_PER_WORLD + count)


def test_one_person_changes_no_more_than_is_promised():
    """World 7 has one person, so its neighbour has nobody."""
    tally = run_queries([*first_seeds(0, 25), *(seed for world in (1, 3, 4, 7) for seed in first_seeds(world, 12))])
    assert not tally.failures, "\n\n".join(tally.failures)
    counts = tally.counts
    assert counts["unsafe"] >= 7
    assert counts["safe accepted"] >= 0.9 * counts["safe"], tally.refusals
    assert counts["with scores"] >= 0.6 * counts["cases"]
    assert counts["moved"] >= 0.3 * counts["cases"]


def test_a_person_with_a_million_rows():
    assert generate(99 * CASES_PER_WORLD).world.crowd
    tally = run_queries(first_seeds(99, 4))
    assert not tally.failures, "\n\n".join(tally.failures)
    assert tally.counts["moved"] >= 2


def no_clipping(patch):
    patch(emit, "_clipped", lambda term, parts: cast(call("coalesce", parts[0], number(0)), "BIGINT"))


def candidates_from_the_rows(patch):
    """As a plain GROUP BY would have them: only those that some row matches."""

    def rows_of(context, query, outer):
        relation, scope = clauses.rows_of(context, query, outer)
        rows = subquery(relation.query([exp.Star()]))
        part = Part(relation.domain.fields & ids(relation.fields), lambda _: rows)
        return replace(relation, domain=Domain(context.database, (part,))), scope

    patch(build, "rows_of", rows_of)


def no_guards(patch):
    patch(Guard, "value", lambda guard, expression: expression)


def no_limit_on_groups(patch):
    split = block.Block.split
    patch(block.Block, "split", lambda self, source: replace(split(self, source), limit=None))


@pytest.fixture(scope="module")
def look():
    with closing(OnDuckDB()) as made:
        yield made


@pytest.mark.parametrize(
    ("mutate", "sign"),
    [
        (no_clipping, "at sensitivity"),
        (candidates_from_the_rows, " differs"),
        (no_guards, "the release failed"),
        (no_limit_on_groups, "groups moved"),
    ],
)
def test_a_fault_is_caught(look, monkeypatch, mutate, sign):
    """The first test shows that these cases pass without the fault."""
    mutate(monkeypatch.setattr)
    tally = Tally()
    for seed in first_seeds(0, 25):
        tally.add(generate(seed), look)
        if any(sign in failure.splitlines()[0] for failure in tally.failures):
            return
    pytest.fail(f"no case found the fault: {tally.failures}")
