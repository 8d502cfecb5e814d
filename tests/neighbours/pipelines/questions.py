"""A seeded case: one query over a pipeline."""

import random
import re
from fractions import Fraction
from functools import lru_cache

from tests.neighbours.cases import Case, Stated
from tests.neighbours.grammar import forms_of
from tests.neighbours.pipelines.people import NEWCOMER
from tests.neighbours.pipelines.steps import make_pipeline

CASES_PER_PIPELINE = 20  # seeds that follow one another share a pipeline, and so its connections

_FORMS = {
    "number": """
        t.amount | t.amount | t.amount | t.amount | t.paid | t.amount // 7 | t.amount * t.paid | t.amount % 10
        t.year - 2000 | length(t.amount::VARCHAR) | coalesce(t.amount, 0) | day(t.day)
    """,
    "test": """
        t.amount > 30 | t.amount > 30 | t.amount < 45 | t.paid >= 2.25 | t.smoker = 'yes' | t.code LIKE 'f%'
        t.code = 'flu' | t.year = 2026 | t.day < '2026-02-10' | t.amount IS NOT NULL | t.amount // 2 = 15
    """,
    "where": "| | WHERE {test}",
    "key": "month(t.day) | (t.amount > 35) | (t.smoker = 'yes') | CASE WHEN t.paid > 5 THEN 'dear' ELSE 'cheap' END",
    "range": "lower := 0, upper := 100 | lower := 0, upper := 100, step := 1 | lower := 0, upper := 50, step := 0.5",
    "total": "count(*) | count(*) | count(DISTINCT {person}) | sum({number}) | count_if({test})",
    "prices": "range(10, 101, 10) p(price) | (SELECT range::DOUBLE AS price FROM range(10, 101, 10)) p",
    "coded": "{codes} c JOIN {rows} t USING (code) | {rows} t JOIN {codes} c ON c.code = t.code",
    "single": """
        PRIVATE_COUNT(1#) | PRIVATE_SUM({number}, 1, {s}#) | PRIVATE_SUM({number}, 1, {s}#)
        PRIVATE_MEDIAN({number}, 1, {range}#) | PRIVATE_AVG({number}, 1, {range}#)
        PRIVATE_MEDIAN(t.day, 1, lower := '2026-01-01', upper := '2026-12-31'#)
        PRIVATE_MODE(t.code, 1, domain := ['flu', 'cold', 'rare']#) | PRIVATE_MODE(t.year, 1, domain := [2025, 2026]#)
    """,
    "any": """
        SELECT {single} FROM {rows} t {where} | SELECT {single} FROM {rows} t {where} | SELECT {single} FROM {rows} t
        SELECT {key}, {single} FROM {rows} t GROUP BY 1 | {of_codes} | {of_codes} | {of_prices}
        SELECT PRIVATE_ARGMAX({total}, 1, {s}) FROM {rows} t {where} GROUP BY {key}
    """,
    "of_codes": """
        SELECT PRIVATE_ARGMAX({total}, 1, {s}) FROM {coded} {where} GROUP BY c.code
        SELECT PRIVATE_TOP_K({total}, 2, 1, {s}) FROM {coded} GROUP BY c.code
        SELECT c.code, {single} FROM {coded} GROUP BY 1
        SELECT c.code, PRIVATE_ARGMAX({total}, 1, {s}#) FROM {coded} GROUP BY 1, {key}
    """,
    "of_prices": """
        SELECT PRIVATE_ARGMAX(price * count(*), 1, {s}) FROM {prices} JOIN {rows} t ON t.amount >= price GROUP BY price
        SELECT PRIVATE_ARGMAX(count(*), 1, {s}) FROM {rows} t JOIN {prices} ON t.amount < price {where} GROUP BY price
    """,
    "of_domain": """
        SELECT code, PRIVATE_COUNT(1#) FROM {with_domain} GROUP BY 1 | SELECT PRIVATE_MODE(code, 1) FROM {with_domain}
    """,
    "of_items": """
        SELECT PRIVATE_COUNT(1) FROM {items} | SELECT PRIVATE_MODE(product, 1, domain := ['tea', 'jam']) FROM {items}
        SELECT PRIVATE_SUM(length(product), 1, {s}) FROM {items}
        SELECT {single} FROM {items} i JOIN {parent} t USING (visit) WHERE i.product = 'jam'
    """,
    "of_totals": """
        SELECT PRIVATE_ARGMAX(code, amount, 1, {s}) FROM {rows} | SELECT PRIVATE_ARGMAX(amount, 1, {s}) FROM {rows}
        SELECT PRIVATE_TOP_K(code, amount, 2, 1, {s}) FROM {rows} | SELECT PRIVATE_SUM(amount, 1, {s}) FROM {rows}
    """,
}
FORMS = {name: forms_of(text) for name, text in _FORMS.items()}

_pipeline = lru_cache(maxsize=2)(make_pipeline)


def generate(seed: int) -> Case:
    """Seeds that follow one another ask the same query, for each time at which the newcomer may arrive."""
    pipeline = _pipeline(seed // CASES_PER_PIPELINE)
    question, turn = divmod(seed, len(pipeline.arrivals))
    chance = random.Random(f"question {question}")
    last, features, used = pipeline.last, pipeline.features, set()
    sensitivity, limit = chance.choice(["1", "1", "2", "100", "2.5"]), chance.choice([1, 1, 2])
    rows = chance.choice([last.scan, *pipeline.sources[0].other_scans * (last.kind == "source")])
    given = {"rows": rows, "person": f't."{last.person}"', "codes": pipeline.codes, "s": sensitivity}
    given |= {"items": pipeline.sources[-1].scan, "parent": pipeline.parent, "with_domain": pipeline.with_domain}

    def fill(found: re.Match) -> str:
        if found[1] in given:
            return given[found[1]]
        form = chance.choice(FORMS[found[1]])
        used.add((found[1], form))
        return re.sub(r"\{(\w+)\}", fill, form)

    if "step: totals by public keys" in features:
        kinds = ["{of_totals}"]
    elif features & {"unsafe: private list", "unsafe: unseen list"}:
        kinds = ["{of_codes}"] + ["{of_domain}"] * bool(pipeline.with_domain)
    else:
        kinds = (
            ["{any}"] * 4 + ["{of_items}"] * 3 * bool(pipeline.parent) + ["{of_domain}"] * bool(pipeline.with_domain)
        )
    query = re.sub(r"\{(\w+)\}", fill, chance.choice(kinds)).strip()
    limit = limit if "GROUP BY 1" in query else None
    query = query.replace("#", f", groups_per_person := {limit}" if limit else "")
    is_clipped = re.search("PRIVATE_(SUM|ARGMAX|TOP_K)", query)
    stated = Stated(Fraction(sensitivity) if is_clipped else Fraction(1) if "_COUNT" in query else None, limit or 1)
    side = "whole" if turn == chance.randrange(len(pipeline.arrivals)) else None
    return Case(seed, pipeline, query, (stated,), NEWCOMER, pipeline.is_safe, frozenset(used), side)
