"""Seeded samples of the long runs in `python -m tests.spark`."""

import random
from contextlib import closing
from dataclasses import replace
from fractions import Fraction

import pytest

from duckprivate.spark.translate import expressions
from duckprivate.sql.signatures import FUNCTIONS
from tests.neighbours.cases import Stated, generate
from tests.neighbours.check import Broken, check
from tests.neighbours.worlds import HEAVY
from tests.spark.running import OnSpark, check_neighbours, compare_generated, compare_sql_tests
from tests.spark.twins import Tally, Twin
from tests.sql.cases import load_cases

pytestmark = pytest.mark.xdist_group("spark")


def sample_of_sql_tests():
    """Two cases for each function, and some more, from the small databases."""
    chance = random.Random(0)
    cases = [case for case in load_cases() if case.database == "clinic" and case.only_reads and case.steps[0].accepted]
    chosen = chance.sample(cases, 8)
    for function in sorted(FUNCTIONS):
        using = [case for case in cases if f"{function}(" in case.steps[0].statement.lower()]
        chosen += chance.sample(using, min(len(using), 2))
    return chosen


def test_sql_tests_have_identical_scores_for_every_function(spark):
    tally = compare_sql_tests(spark, sample_of_sql_tests())
    assert not tally.failures, "\n\n".join(tally.failures)
    assert tally.functions >= FUNCTIONS - {"private_arg_max", "private_arg_min"}  # which are other names


def test_generated_releases_have_identical_scores(spark):
    tally = compare_generated(spark, range(200), enough=6)
    assert not tally.failures, "\n\n".join(tally.failures)
    assert tally.counts["accepted"] == 6


def test_one_person_moves_no_score_too_far(spark):
    tally = check_neighbours(spark, range(100, 300), enough=3)
    assert not tally.failures, "\n\n".join(tally.failures)
    assert tally.counts["moved"] == 3


def test_both_checks_catch_a_translation_that_does_not_clip(spark, monkeypatch):
    monkeypatch.setitem(expressions.RULES, "least", lambda translator, node: translator.value(node.expressions[0]))
    query = "SELECT PRIVATE_ARGMAX(count(*), 1, 1) FROM visits JOIN kinds k USING (code) GROUP BY k.name"
    case = replace(generate(0, collations=False), query=query, stated=(Stated(Fraction(1), 1),), leaver=HEAVY)
    with closing(OnSpark(spark)) as look:
        Twin(look.connection(case.world), spark).compare(query, tally := Tally(), "no upper bound")
        assert tally.failures
        with pytest.raises(Broken, match="at sensitivity 1 went from"):
            check(case, look)
