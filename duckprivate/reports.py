"""The table functions that show the ledger."""

import math
from collections.abc import Callable
from fractions import Fraction

from duckprivate.declare_sources import person_of
from duckprivate.policy.declarations import Private
from duckprivate.policy.ledger import Ledger
from duckprivate.sql.rows import Rows

_OVERRULED = ", declared with anyway := true"


def privacy_budget(ledger: Ledger) -> Rows:
    balance = ledger.balance()
    columns = [
        *((label, "DOUBLE") for label in ("total", "spent", "remaining", "delta")),
        ("ledger", "VARCHAR"),
    ]
    return Rows.of(columns, [(balance.total, balance.spent_eps, balance.remaining, balance.delta, ledger.path)])


def privacy_ledger(ledger: Ledger) -> Rows:
    columns = [
        ("released_at", "TIMESTAMP"),
        ("eps", "DOUBLE"),
        *((label, "VARCHAR") for label in ("mechanism", "statement", "parameters", "user", "kind", "function")),
        ("rho", "DOUBLE"),
        ("trusted", "BOOLEAN"),
        ("release_id", "VARCHAR"),
    ]
    rows = [
        (
            *(
                each.released_at.replace(tzinfo=None),
                _double(each.eps),
                each.mechanism,
                each.statement,
                each.parameters,
            ),
            *(each.user, each.kind, each.function, _double(each.rho), each.trusted, each.release_id),
        )
        for each in ledger.entries()
    ]
    return Rows.of(columns, rows)


def privacy_policy(ledger: Ledger) -> Rows:
    policy = ledger.policy()
    rows: list[tuple[str | None, ...]] = [
        (each.name, "private", each.unit, person_of(each) + _OVERRULED * each.anyway)
        if isinstance(each, Private)
        else (
            each.name,
            "released" if each.released else "public",
            None,
            f"fingerprint {each.fingerprint[-16:]}{_OVERRULED * each.anyway}",
        )
        for each in policy.sources.values()
    ]
    rows += [(each.name, "domain", each.column, each.values) for each in policy.domains.values()]
    return Rows.of([(label, "VARCHAR") for label in ("source", "kind", "column", "detail")], rows)


def _double(amount: Fraction) -> float:
    return float(amount) if amount < 1e308 else math.inf


REPORTS: dict[str, Callable[[Ledger], Rows]] = {
    each.__name__: each for each in (privacy_budget, privacy_ledger, privacy_policy)
}
