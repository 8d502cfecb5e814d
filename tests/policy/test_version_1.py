"""A ledger written in format 1, with every kind of record. It must stay readable, so never rewrite it."""

import shutil
from fractions import Fraction
from pathlib import Path

import pytest

from duckprivate.policy.accounting import Balance, Budget, Cost
from duckprivate.policy.declarations import Domain, Private, Public, Via
from duckprivate.policy.ledger import Ledger
from tests.policy.spending import spend, spent


@pytest.fixture
def ledger(path):
    return Ledger(shutil.copyfile(Path(__file__).with_name("version_1.sqlite"), path))


def test_the_policy(ledger):
    sources = [
        Public("conditions", "Conditions", "f1"),
        Public("winners", "winners", "f2", released=True),
        Private("visits", "visits", unit="patient"),
        Private("survey", "survey.csv", one_row_per_person=True),
        Private("tests", "tests", via=Via("visit", "visits", "Visits", "id")),
    ]
    assert ledger.id == "798027d6b43572241a62e86fb3374942"
    policy = ledger.policy()
    assert policy.sources == {declaration.source: declaration for declaration in sources}
    assert policy.domains == {("visits", "code"): Domain("visits", "visits", "code", "['a', 'b']")}
    assert {key: set(each.inputs) for key, each in policy.history.items()} == {"recent": {"visits", "conditions"}}


def test_the_history(ledger):
    assert ledger.balance() == Balance(Budget(Fraction(3), Fraction("1e-6")), Cost(Fraction(1), Fraction("0.07125")))
    assert [(entry.kind, str(entry.eps), entry.trusted, entry.release_id) for entry in ledger.entries()] == [
        ("budget", "0", False, None),
        ("budget", "0", False, None),
        ("release", "3/10", True, None),
        ("release", "1/5", False, "answered"),
        ("release", "1/10", False, "killed"),
        ("release", "2/5", False, "failed"),
        ("preview (not private)", "0", False, None),
    ]


def test_retries_carry_on(ledger):
    assert spend(ledger, "0.2", release_id="answered", query="q") == "flu"
    assert spend(ledger, "0.1", release_id="killed", query="q") is None
    assert spent(ledger) == 1
    spend(ledger, "0.4", release_id="failed", query="q")
    assert spent(ledger) == Fraction("1.4")
