import pytest

from duckprivate.policy.declarations import Domain, Private, Public, Via
from duckprivate.policy.history import Step, Use, ancestry
from duckprivate.policy.ledger import Ledger
from tests.policy.spending import funded, spend

PUBLIC = Public("main.t", "t", "abc")
PRIVATE = Private("main.t", "T", via=Via("order", "main.orders", "orders", "key"))
DOMAIN = Domain("main.t", "t", "code", "['a']")


def test_the_latest_declaration_wins_and_snapshots_stay(place):
    ledger = Ledger(place)
    ledger.declare(PUBLIC)
    earlier = ledger.policy()
    ledger.declare(PRIVATE)
    assert earlier.sources == {"main.t": PUBLIC}
    assert ledger.policy().sources == {"main.t": PRIVATE}
    with pytest.raises(TypeError):
        earlier.sources["main.t"] = PRIVATE


def test_repeats_write_nothing(path):
    def set_up():
        ledger = funded(path)
        ledger.declare(PRIVATE)
        ledger.declare(DOMAIN)
        ledger.record(Step("main.u", "makes", "SQL", (Use("main.t"), Use("main.s"))))
        return path.read_bytes()

    assert set_up() == set_up()


def test_the_policy_is_one_object_until_it_changes(path):
    ledger, other = funded(path), Ledger(path)
    ledger.declare(PUBLIC)
    policy = ledger.policy()
    spend(ledger, "0.1")
    spend(other, "0.1", release_id="job")
    assert ledger.policy() is policy
    other.declare(PRIVATE)
    assert ledger.policy().sources == {"main.t": PRIVATE}


def test_undeclare_forgets_domains_but_not_lineage(place):
    ledger, kept = Ledger(place), Domain("main.u", "u", "code", "['b']")
    for declaration in (PRIVATE, DOMAIN, kept):
        ledger.declare(declaration)
    ledger.record(Step("main.t", "makes", "SQL", (Use("main.s"),)))
    assert ledger.undeclare("main.t")
    assert not ledger.undeclare("main.t")
    policy = ledger.policy()
    assert (policy.sources, policy.domains) == ({}, {("main.u", "code"): kept})
    assert list(policy.history["main.t"].inputs) == ["main.s"]


def test_lineage_is_replaced(place):
    ledger = Ledger(place)
    ledger.record(Step("t", "makes", "SQL", (Use("a"),)))
    ledger.record(Step("t", "makes", "SQL", (Use("b"),)))
    assert [each.source for each in ancestry([ledger.policy().history["t"]])] == ["t", "b"]
    ledger.record(Step("t", "makes"))
    assert ledger.policy().history["t"].parents == []
