"""Whole pipelines as CI runs them, and the faults that they are known to catch."""

import re
from contextlib import closing
from itertools import count, islice
from unittest.mock import ANY

import pytest

from duckprivate import readings
from duckprivate.sql import resolve
from duckprivate.sql.labels import scan
from duckprivate.sql.planning import threshold
from duckprivate.sql.trees import tag
from tests.neighbours.pipelines.building import OnPipelines
from tests.neighbours.pipelines.questions import CASES_PER_PIPELINE, generate
from tests.neighbours.running import Tally, run_pipelines

pytestmark = pytest.mark.xdist_group("pipelines")


def test_one_newcomer_changes_no_more_than_is_promised():
    tally = run_pipelines(pipeline * CASES_PER_PIPELINE + n for pipeline in range(10) for n in range(4))
    assert not tally.failures, "\n\n".join(tally.failures)
    counts = tally.counts
    assert counts["unsafe"] >= 4
    assert counts["safe accepted"] >= 0.8 * counts["safe"], (tally.refusals, tally.apart)
    assert counts["moved"] >= 0.4 * counts["cases"]
    assert counts["pruning"] and counts["threshold join"]


def one_row_each_outlives_a_renaming(patch):
    """The threshold join takes rows that were once numbered for people, although a view has named the person since."""
    patch(threshold, "tag", lambda item, key: ANY if key == "numbered" and tag(item, key) else tag(item, key))


def totals_forget_their_person(patch):
    """Each row beneath a view of totals is a person, whatever the view's declaration says."""
    patch(resolve, "people_beneath", lambda *_: ({}, True))
    patch(scan, "tag", lambda item, key: None if key == "declaration" and tag(item, "view") else tag(item, key))


def files_are_guessed_afresh(patch):
    patch(readings, "read", lambda source, *_: readings.Read(source.scan))
    patch(readings, "require_true", lambda *_: None)


def steps_may_mix_people(patch):
    patch(scan, "refuse_fault", lambda *_: None)


_RAW_VIEW = "a declared view of undeclared rows"


@pytest.mark.parametrize(
    ("mutate", "features", "query", "sign"),
    [
        (one_row_each_outlives_a_renaming, {_RAW_VIEW, "step: a renamed person"}, "price", "without threshold join"),
        (totals_forget_their_person, {_RAW_VIEW, "step: totals by public keys"}, r"MAX\(amount", "at sensitivity"),
        (files_are_guessed_afresh, {"source: csv", "odd: a word among numbers"}, "amount", "differs"),
        (steps_may_mix_people, {"unsafe: mixing change"}, "amount", "at sensitivity|groups moved"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_fault_is_caught(monkeypatch, mutate, features, query, sign):
    """Among the first cases that could show the fault, one fails with it and passes without."""
    with closing(OnPipelines()) as look:
        mutate(monkeypatch.setattr)
        for case in islice(cases_with(features, query), 30):
            (tally := Tally()).add(case, look)
            if any(re.search(sign, failure) for failure in tally.failures):
                break
        else:
            pytest.fail("no case found the fault")
    monkeypatch.undo()
    mended = run_pipelines([case.seed])
    assert not mended.failures and not mended.apart


def cases_with(features: set[str], query: str):
    """A few cases of each pipeline that has these features, whose queries match this pattern."""
    for first in count(step=CASES_PER_PIPELINE):
        if features <= generate(first).world.features:
            cases = map(generate, range(first, first + CASES_PER_PIPELINE, 2))
            yield from islice((each for each in cases if re.search(query, each.query)), 3)
