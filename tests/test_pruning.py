"""The shortcuts change nothing: pruning gives the winners of the full scores, and a histogram the scores of a join."""

import random
import re
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest

import duckprivate
from duckprivate.draws import members, scores, selection, threshold, values
from duckprivate.mechanisms.sampler import Noise
from duckprivate.sql.planning import shortcuts
from duckprivate.sql.trees import call, cast, number
from tests.entropy import seeded
from tests.neighbours.cases import generate
from tests.neighbours.check import attempt
from tests.neighbours.running import OnDuckDB
from tests.probe import observe

pytestmark = pytest.mark.xdist_group("pruning")

# Skewed, so that few candidates can win. Code 0 has the most rows and few people, so its bound misleads.
SHOP = """
CREATE TABLE kinds AS SELECT i AS code, 'kind ' || i AS name, 1 + i % 3 AS weight FROM range(40) t(i);
CREATE TABLE regions AS SELECT i AS region FROM range(3) t(i);
CREATE TABLE sales AS
    SELECT CASE WHEN code = 0 THEN i % 4 ELSE hash(i, 1) % 300 END::INTEGER AS pid, code,
           (hash(i, 2) % 4)::INTEGER AS region, (hash(i, 3) % 9)::INTEGER - 3 AS n,
           [0.5, 2.25, -1, 40, 'nan'::DOUBLE, 'inf'::DOUBLE, NULL][1 + (hash(i, 4) % 7)::INTEGER] AS x
    FROM (SELECT i, floor(42 * pow(hash(i) % 1000 / 1000, 3))::BIGINT AS code FROM range(3000) t(i));
CALL declare_public('kinds');
CALL declare_public('regions');
CALL declare_private('sales', privacy_unit := 'pid');
CALL declare_domain('sales.code', 'kinds.code');
CALL set_privacy_budget('inf');
"""


def shop_release(seed: int) -> str:
    pick = random.Random(seed).choice
    total = pick(["count(*)", "count(DISTINCT pid)", "sum(n)", "sum(x)", "count_if(n > 0)", "count(*) - sum(n)"])
    utility = pick(
        [total, total, f"k.weight * ({total})", f"({total}) / 3 - coalesce(k.code, 0)", f"least({total}, 90) + 1"]
    )
    function, utility = pick([("ARGMAX", utility)] * 2 + [("ARGMIN", f"-({utility})"), ("TOP_K", f"{utility}, 3")])
    options = f", mechanism := '{pick(['exponential', 'permute_and_flip', 'laplace'])}'"
    options += pick(["", ", monotonic := true"]) * ("- sum" not in total)
    limit = pick([0, 0, 1, 2])
    options += f", groups_per_person := {limit}" * bool(limit)
    calls = f"PRIVATE_{function}({utility}, {pick([0.1, 0.5, 2, 20])}, {pick([1, 1, 2, 2.5])}{options})"
    calls += pick(["", ", PRIVATE_WINNER_SCORE(1)"]) * (function != "TOP_K")
    keys = "k.code, k.weight" if "k." in utility else pick(["k.name", "s.code"])
    rows = f"sales s {pick(['JOIN', 'LEFT JOIN'])} kinds k ON k.code = s.code"
    if limit:
        return f"SELECT r.region, {calls} FROM {rows} JOIN regions r USING (region) GROUP BY r.region, {keys}"
    return f"SELECT {calls} FROM {rows} {pick(['', 'WHERE n <> 2'])} GROUP BY {keys}"


@pytest.fixture(scope="module")
def shop():
    with duckprivate.connect(config={"threads": 1}) as con:
        con.execute(SHOP)
        yield con


class Race:
    """Runs a release with and without pruning, and counts how often pruning ran and left candidates unscored."""

    def __init__(self, monkeypatch):
        self.monkeypatch, self.pruned, self.cut = monkeypatch, 0, 0
        measure_contenders = selection.measure_contenders

        def watched(draw, noise, starts, database):
            found = measure_contenders(draw, noise, starts, database)
            if found:
                self.pruned += 1
                self.cut += bool((found.values != scores.measure(draw, database, 0).values).any())
            return found

        monkeypatch.setattr(selection, "measure_contenders", watched)

    def agrees(self, con, query, seed) -> bool:
        answers = []
        for fewest_rows in (0, float("inf")):
            self.monkeypatch.setattr(members, "FEWEST_ROWS", fewest_rows)
            with seeded(seed):
                answers.append(repr(con.execute(query).fetchall()))
        return answers[0] == answers[1]


def test_pruning_gives_the_same_winners(shop, monkeypatch):
    race = Race(monkeypatch)
    assert [shop_release(seed) for seed in range(50) if not race.agrees(shop, shop_release(seed), seed)] == []
    assert race.pruned >= 40
    assert race.cut >= 20


def test_pruning_when_the_likeliest_candidate_has_no_rows(shop, monkeypatch):
    """Beside so large an offset, all bounds look alike as floats. The last candidate's is far above its score."""
    query = f"""SELECT PRIVATE_ARGMAX(count(*) + {2**100}, 1, 1)
        FROM sales JOIN range(2) r(i) ON i = least(code + 1, 1) WHERE pid = 0 GROUP BY i"""
    race = Race(monkeypatch)
    assert all(race.agrees(shop, query, seed) for seed in range(8))
    assert race.pruned == 8


def accepted_cases(seeds, wanted):
    """Cases of the neighbour test whose query is `wanted` and accepted, each with its connection and its scores."""
    with closing(OnDuckDB()) as look:
        for case in map(generate, seeds):
            if case.is_safe and wanted(case.query):
                seen = attempt(lambda: look(case, None))  # noqa: B023
                if not isinstance(seen, str):
                    yield case, look.connection(case.world), seen.draws


def test_pruning_gives_the_same_winners_on_awkward_cases(monkeypatch):
    race, differing = Race(monkeypatch), []
    for case, con, _ in accepted_cases(range(60), lambda query: "ARG" in query or "TOP_K" in query):
        con.execute("CALL set_privacy_budget('inf')")
        differing += [case.query] * (not race.agrees(con, case.query, case.seed))
    assert differing == []
    assert race.pruned >= 8


def second_scans(seeds, monkeypatch):
    """For each case that scans large inputs twice, its query, the shortcuts taken, and whether the scores agree."""
    taken = set()

    def watch(owner, name):
        given = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *parts: (query := given(*parts)) and (taken.add(name) or query))

    watch(shortcuts, "chosen_groups")
    watch(values, "histogram_by_join")
    for case, con, plain in accepted_cases(seeds, re.compile("groups_per_person := [12]|MEDIAN|QUANTILE|SYNTH").search):
        with monkeypatch.context() as patch:
            patch.setattr(members, "FEWEST_ROWS", 0)
            taken.clear()
            is_same = observe(con, case.query, case.seed) == plain
        yield case.query, frozenset(taken), is_same


def test_a_second_scan_gives_the_scores_of_a_window(monkeypatch):
    results = list(second_scans(range(100, 200), monkeypatch))
    assert [query for query, _, is_same in results if not is_same] == []
    counts = Counter(name for _, taken, _ in results for name in taken)
    assert counts["chosen_groups"] >= 10
    assert counts["histogram_by_join"] >= 3


def test_other_groups_for_the_same_salt_are_caught(monkeypatch):
    chosen_groups = shortcuts.chosen_groups
    monkeypatch.setattr(shortcuts, "chosen_groups", lambda draw, salt: chosen_groups(draw, salt + 1))
    assert not all(is_same for *_, is_same in second_scans(range(100, 200), monkeypatch))


def _too_low(contribution, highest, bound=shortcuts._bound):
    return call("least", cast(bound(contribution, highest), "HUGEINT"), number(10 * highest))


def _ignores_noise(noise, scored, exact, starts, scale, k, can_win=Noise.can_win):
    return can_win(noise, scored, exact, starts, scale / 10**6, k)


@pytest.mark.parametrize(
    ("owner", "name", "mutant"),
    [
        (shortcuts, "_bound", _too_low),
        (Noise, "can_win", _ignores_noise),
    ],
    ids=["a bound that is too low", "contenders found without their noise"],
)
def test_wrong_pruning_is_caught(shop, monkeypatch, owner, name, mutant):
    monkeypatch.setattr(owner, name, mutant)
    race = Race(monkeypatch)
    assert not all(race.agrees(shop, shop_release(seed), seed) for seed in range(50))


_NINES = "9" * 36
AMOUNTS = {
    "INTEGER": ["0", "1", "2", "3", "-5", "2147483647"],
    "BIGINT": ["0", "1", "9007199254740992", "9007199254740993", "9223372036854775807", "-9223372036854775808"],
    "UBIGINT": ["0", "1", "9223372036854775808", "18446744073709551614", "18446744073709551615"],
    "HUGEINT": ["0", "1", "-3", str(2**127 - 1), str(2**127 - 2), str(-(2**127))],
    "FLOAT": ["0.1", "1", "3.01", "-0.0", "0", "nan", "inf"],
    "DOUBLE": ["0.1", "1", "3.01", "-0.0", "0", "nan", "inf", "-inf", "1.7e308"],
    "DECIMAL(4, 2)": ["0.1", "1", "3.01", "3", "-2.5"],
    "DECIMAL(38, 2)": ["0.1", "1", "3.01", f"{_NINES}.99", f"{_NINES}.98", f"-{_NINES}.99"],
}


def auction(seed: int) -> tuple[str, str]:
    """Tables of bids and prices, and a release that counts the bids that reach each price."""
    chance = random.Random(seed)
    pick = chance.choice
    bid_type = pick(list(AMOUNTS))
    price_type = pick([bid_type] * 3 + ["INTEGER", "DOUBLE", "DECIMAL(4, 2)"])

    def amounts(type_name, count):
        return [f"{pick([*map(repr, AMOUNTS[type_name]), 'NULL'])}::{type_name}" for _ in range(count)]

    people = ["NULL", 0, 0, 0, 0, 1, 1, 2, 3, 4, 5]
    bids = ", ".join(f"({pick(people)}::INTEGER, {each}, {pick([0, 1, 1])})" for each in amounts(bid_type, 25))
    prices = [f"({each}, {index}, {pick([0.5, 1, 3, -2, 0])})" for index, each in enumerate(amounts(price_type, 7))]
    is_row = chance.random() < 0.25
    script = f"""
        CREATE OR REPLACE TABLE bids AS FROM (VALUES {bids}) t(pid, bid, valid);
        CREATE OR REPLACE TABLE prices AS FROM (VALUES {", ".join(prices)}) t(price, id, margin);
        CALL declare_public('prices');
        CALL declare_private('bids', {"one_row_per_person := true" if is_row else "privacy_unit := 'pid'"},
            anyway := true);"""
    reaches = pick(["bid {} price", "price {} bid", "bid {} price", "-bid {} price"]).format(
        pick([">=", ">", "<=", "<"])
    )
    rows, counted = pick(
        [
            (f"bids JOIN prices ON {reaches}", "true"),
            (f"prices JOIN bids ON {reaches} AND valid = 1", "id <> 2"),
            (f"prices LEFT JOIN bids ON {reaches}", "valid = 1"),
            (f"prices, (FROM bids WHERE valid = 1) WHERE {reaches} AND id > 0", "true"),
            ("bids, prices", reaches),
        ]
    )
    total = f"count({pick(['*', '*', 'bid', '*' if is_row else 'DISTINCT pid'])}) FILTER ({counted})"
    utility = pick([total, f"margin * {total}", f"price * {total}", f"-abs({total} - 3)", f"{total} / 7 + id"])
    options = f"{pick([1, 2, 3, 2.5, 0.3, 100])}{', monotonic := true' * (utility == total and chance.random() < 0.5)}"
    keys = pick(["id, price, margin", "price, margin", "price"]) if utility == total else "id, price, margin"
    if chance.random() < 0.15:
        return (
            script,
            f"SELECT id, PRIVATE_COUNT(1, groups_per_person := 7) FROM bids JOIN prices ON {reaches} GROUP BY id",
        )
    return script, f"SELECT PRIVATE_{pick(['ARGMAX', 'ARGMIN'])}({utility}, 1, {options}) FROM {rows} GROUP BY {keys}"


def threshold_results(seeds, monkeypatch):
    """For each auction that went by histogram, its release and whether the scores are those of the join."""
    used = []

    def watched(draw, database):
        sums = threshold.by_threshold(draw, database)
        used.append(sums is not None)
        return sums

    with duckprivate.connect(config={"threads": 1}) as con:
        for script, query in map(auction, seeds):
            con.execute(script)
            monkeypatch.setattr(scores, "by_threshold", watched)
            by_histogram = observe(con, query)
            monkeypatch.setattr(scores, "by_threshold", lambda draw, database: None)
            if used[-1]:
                yield script + query, by_histogram == observe(con, query)


def test_a_histogram_gives_the_scores_of_the_join(monkeypatch):
    results = dict(threshold_results(range(60), monkeypatch))
    assert [release for release, is_same in results.items() if not is_same] == []
    assert len(results) >= 40


@pytest.mark.parametrize(
    "mutate",
    [
        lambda found: replace(found, equal_passes=not found.equal_passes),
        lambda found: replace(found, term=replace(found.term, highest=2 * found.term.highest)),
    ],
    ids=["ties on the wrong side", "shares clipped too late"],
)
def test_a_wrong_histogram_is_caught(monkeypatch, mutate):
    find = threshold.find_threshold
    monkeypatch.setattr(threshold, "find_threshold", lambda *given: (found := find(*given)) and mutate(found))
    assert not all(is_same for _, is_same in threshold_results(range(60), monkeypatch))


def test_a_histogram_with_the_lowest_factor():
    with duckprivate.connect() as con:
        con.execute(f"""CREATE TABLE prices AS FROM (VALUES ('{-(2**63)}'::BIGINT), (1)) t(price);
            CREATE TABLE bids AS SELECT i AS pid, 5::BIGINT AS bid FROM range(3) t(i);
            CALL declare_public('prices'); CALL declare_private('bids', privacy_unit := 'pid')""")
        query = "SELECT PRIVATE_ARGMAX(price * count(*), 1, 2) FROM bids JOIN prices ON bid >= price GROUP BY price"
        [draw] = observe(con, query)
    assert draw.utilities == [[-6, 3]]
