"""The rows of ordinary people, and the odd rows of one newcomer."""

import random
from dataclasses import dataclass
from datetime import date

TYPES = {
    "person": "BIGINT",
    "visit": "BIGINT",
    "code": "VARCHAR",
    "amount": "BIGINT",
    "paid": "DOUBLE",
    "smoker": "VARCHAR",
    "day": "DATE",
    "year": "BIGINT",
}
CODES = ["flu", "flu", "cold", "gout"]
PEOPLE = 60  # so many that one person is no tie, and no tenth of a column
NEWCOMER = 99


class Raw(str):
    """A cell of a CSV file that is written with no quotes, whatever it holds."""


@dataclass(frozen=True)
class Oddity:
    """`cells` has the choices for what is odd in a row. Only a source with the trait `needs` can hold them."""

    needs: str
    cells: list[dict]
    is_mild: bool = False  # DuckDB's own guess of each column's kind survives it


def _any_of(column: str, *values) -> list[dict]:
    return [{column: value} for value in values]


ODDITIES = {
    "nothing odd": Oddity("any", [{}], True),
    "a missing value": Oddity("any", [{each: None} for each in ("amount", "amount", "code", "smoker", "day")], True),
    "an outlier": Oddity("any", [*_any_of("amount", 10**12, -5, 2**63 - 1), {"paid": 1e300}], True),
    "another spelling": Oddity("any", _any_of("code", "FLU", " flu ", "Flu", "flu\u0301", ""), True),
    "a fraction": Oddity("guessed", _any_of("amount", 19.5, 95.25), True),
    "a word among numbers": Oddity("untyped", [*_any_of("amount", "n/a", "unknown", "1 200", "$5"), {"paid": "free"}]),
    "a huge number": Oddity("text", _any_of("amount", 2**64, 10**40, 1e300)),
    "a third answer": Oddity("any", _any_of("smoker", "unsure", "1")),
    "another kind of date": Oddity("text", _any_of("day", "03/07/2026", "2026-02-30", "2026-01-15 09:30:00", "soon")),
    "another kind of id": Oddity("text", _any_of("person", "A99", "099", 99.5)),
    "a stray comma": Oddity("csv", [{"code": Raw("flu,cold")}, {"code": Raw("a;b\tc,d")}, {"amount": Raw("1,200")}]),
    "a quoted cell": Oddity("csv", _any_of("code", "flu, cold; gout", 'the "flu"', "flu\ncold")),
    "a stray quote": Oddity("csv", _any_of("code", Raw('5" cut'), Raw("'flu'"), Raw('"flu'))),
    "a new key": Oddity("json", [{"remark": "hello"}, {"remark": {"a": [1]}}], True),
    "another kind of JSON value": Oddity("json", [*_any_of("code", 404, ["flu"], {"a": 1}), {"amount": True}]),
    "a new partition": Oddity("partitioned", _any_of("year", 2019, 2031), True),
    "an odd partition": Oddity("hive", _any_of("year", "unknown", 2025.5, None, "2019-01-01")),
}


def ordinary_rows(chance: random.Random, people: range, most: int) -> list[dict]:
    rows = [_row(chance, person, place) for person in people for place in range(chance.randint(1, most))]
    chance.shuffle(rows)
    return rows


def newcomer_rows(chance: random.Random, odd: dict, count: int) -> list[dict]:
    """The first row has a code that nobody else has, and each has an amount above everyone else's."""
    rows = [_row(chance, NEWCOMER, place) | {"amount": chance.randint(60, 95)} for place in range(count)]
    rows[0]["code"] = "rare"
    is_everywhere = "person" in odd or chance.random() < 0.5
    return [row | odd if is_everywhere or row is rows[-1] else row for row in rows]


def items_of(rows: list[dict]) -> list[dict]:
    """Rows that name a visit and no person."""
    visits = sorted({row["visit"] for row in rows})
    return [{"visit": visit, "product": ["tea", "jam"][n]} for visit in visits for n in range(1 + visit % 2)]


def _row(chance: random.Random, person: int, place: int) -> dict:
    return {
        "person": person,
        "visit": 1000 * person + place,
        "code": chance.choice(CODES),
        "amount": chance.choice([8, 9, 21, *range(23, 50)]),  # as text, these are in another order
        "paid": chance.choice([0.5, 2.25, 7.75, 10.5]),
        "smoker": chance.choice(["yes", "no"]),
        "day": date(2026, chance.randint(1, 3), chance.randint(1, 28)),
        "year": chance.choice([2025, 2026]),
    }
