"""Small seeded databases, as SQL, with or without one person.

A neighbour is built from nothing, not by DELETE: DuckDB plans with statistics that a DELETE leaves as they were.
"""

import random
from dataclasses import dataclass

# The columns of every private table: a type, ordinary values, and awkward ones.
PAYLOAD = {
    "code": ("VARCHAR", "'a'|'a'|'b'|'c'|'A'", "NULL|''|'B'|'á'|'zz'|'a '|'1'|'01'"),
    "place": ("INTEGER", "1|1|2|3", "NULL|0|99|-2147483648"),
    "n": ("INTEGER", "0|1|2|3|5|8", "NULL|-1|-7|1000|2147483647|-2147483648"),
    "big": ("BIGINT", "1|2|10", "NULL|9223372036854775807|9223372036854775807|-9223372036854775808|9007199254740993"),
    "x": ("DOUBLE", "0.0|'-0.0'|0.1|0.5|1|2.5|-1.5|7", "NULL|'nan'|'inf'|'-inf'|1.7e308|-1.7e308|5e-324|1e19"),
    "amount": ("DECIMAL(38, 2)", "0.25|1|3.01|4", f"NULL|-2.5|{'9' * 36}.99|{'9' * 36}.99|-{'9' * 36}.99"),
    "note": ("VARCHAR", "'1'|'2'|'01'|' 1'|'secret'|'secret'", "NULL|''|'nan'|'1e400'|'2026-02-30'|'%\\'|'('|'😀'"),
    "day": (
        "DATE",
        "'2026-01-01'|'2026-01-03'|'2026-02-14'",
        "NULL|'infinity'|'-infinity'|'5877641-06-25'|'0001-01-01'",
    ),
    "ts": ("TIMESTAMP", "'2026-01-01 09:30'|'2026-01-02 17:00'", "NULL|'infinity'|'294246-12-31 23:59'|'1969-12-31'"),
    "flag": ("BOOLEAN", "true|true|false", "NULL"),
    "tags": ("VARCHAR[]", "['a']|['a', 'b']|['c', 'c', 'c']", "NULL|[]|[NULL]|['zz', 'A', 'a', 'a', 'b']"),
}

# How each private table finds its person, and the columns that it has besides the payload.
PRIVATE = {
    "visits": ("privacy_unit := 'pid'", ["pid"]),
    "orders": ("privacy_unit := 'pid'", ["pid", "order_id"]),
    "lines": ("via := 'order_id = @orders.order_id'", ["order_id", "line_id"]),
    "parts": ("via := 'line_id = @lines.line_id'", ["line_id"]),
    "survey": ("one_row_per_person := true", []),
}

_DOMAINS = {
    "code": ["'kinds.code'", "['a', 'b', 'c']", "['a', 'A', 'zz', 'a', NULL]"],
    "place": ["'regions.id'", "[1, 2, 3]", "lower := 1, upper := 3, step := 1"],
    "n": ["lower := 0, upper := 8, step := 1", "lower := -1, upper := 6, step := 2", "[0, 2, 1000]"],
    "x": ["lower := -2, upper := 3, step := 0.5", "[0, 0.5, 7]", "'prices.level'"],
    "day": [
        "lower := '2026-01-01', upper := '2026-01-05', step := INTERVAL 1 DAY",
        "lower := '2025-12-01', upper := '2026-03-01', step := INTERVAL 1 MONTH",
    ],
    "ts": ["lower := '2026-01-01', upper := '2026-01-03', step := INTERVAL 8 HOUR"],
}

_VIEWS = """CREATE VIEW recent AS SELECT * FROM @visits WHERE year(day) >= 2026 OR try(CAST(note AS INTEGER) > 0);
CREATE VIEW listed AS SELECT * FROM kinds WHERE rank < 5;
CREATE VIEW seen AS SELECT DISTINCT code, code AS name, code AS family, 1 AS rank, 1.0 AS weight FROM @visits;
CREATE MACRO twice(v) AS v + v;
CREATE MACRO busiest() AS (SELECT max(n) FROM @visits);
CREATE MACRO at_least(v) AS TABLE SELECT * FROM @orders WHERE n >= v;
"""

_CROWD = f"'a', 1, 2147483647, {2**63 - 1}, 1.7e308, {'9' * 36}.99, '1', '2026-01-01', '2026-01-01 09:30', true, ['a']"
_PEOPLE = 12
OUTLIER, HEAVY = 0, 1  # one has values that nobody else has, and the other many rows


@dataclass(frozen=True)
class World:
    """`@` stands before each private table's name in `views` and `declarations`; `named` fills it in."""

    public: str  # creates and fills the public tables
    columns: dict[str, str]  # of each private table, as in CREATE TABLE
    rows: dict[str, list[tuple[int | None, str]]]  # each row's person, if any, and its VALUES
    crowd: str  # gives HEAVY a million more rows, in a few worlds
    views: str
    declarations: str
    leavers: tuple[int, ...]  # the people whose removal is tried

    def tables(self, without=None) -> str:
        """SQL that creates and fills every table."""
        script = [self.public]
        for table, columns in self.columns.items():
            script.append(f"CREATE TABLE {table} ({columns});")
            rows = [row for person, row in self.rows[table] if person is None or person != without]
            # The order of rows is no part of the data, but it does number the people of the survey.
            if rows := rows if without is None or table == "survey" else rows[::-1]:
                script.append(f"INSERT INTO {table} VALUES\n  " + ",\n  ".join(rows) + ";")
        return "\n".join([*script, self.crowd if without != HEAVY else ""])

    @property
    def policy(self) -> str:
        """The views, macros and declarations, for tables that DuckDB holds."""
        return named(self.views + self.declarations)


def named(sql: str, prefix: str = "") -> str:
    """`prefix` is where the private tables live, such as 'spark.'."""
    return sql.replace("@", prefix)


def make_world(seed: int, collations: bool = True) -> World:
    """Without `collations`, there are no time zones either."""
    chance = random.Random(f"world {seed}")
    collation = chance.choice(["", "", "", " COLLATE nocase", " COLLATE noaccent.nocase"]) * collations
    unit = chance.choice(["INTEGER", "BIGINT", "VARCHAR", "DOUBLE", "VARCHAR" + " COLLATE nocase" * collations])
    types = {"pid": unit, "order_id": "INTEGER", "line_id": "BIGINT"}
    payload = [f"{name} {kind}{collation * (name == 'code')}" for name, (kind, _, _) in PAYLOAD.items()]
    if collations and seed % 5 == 4:
        payload[payload.index("ts TIMESTAMP")] += "TZ"
    columns = {
        name: ", ".join([f"{key} {types[key]}" for key in keys] + payload) for name, (_, keys) in PRIVATE.items()
    }
    is_crowded = seed % 100 == 99
    people = 1 if seed % 20 == 7 else _PEOPLE
    crowd = f"INSERT INTO visits SELECT {_spelled(chance, HEAVY, unit)}, {_CROWD} FROM range(1000000);"
    return World(
        _public(chance, collation * chance.randrange(2)),
        columns,
        _private(chance, people, unit),
        crowd * is_crowded,
        _VIEWS,
        _declarations(chance),
        (OUTLIER, HEAVY, chance.randrange(2, people)) if people > 1 else (OUTLIER,),
    )


def _public(chance, collation) -> str:
    kinds = ["('a', 'ant', 'small', 1, 0.5)", "('b', 'bee', 'small', 2, 2)", "('c', 'cow', 'large', 3, 1)"]
    odd = ["('a', 'ape', 'large', 4, -1)", "('A', 'Ant', NULL, 5, 'nan')", "(NULL, 'nil', 'small', 0, 1e308)"]
    kinds += ["('zz', 'rare', 'large', 6, 3)", *chance.sample(odd, chance.choice([0, 0, 1, 3]))]
    regions = ["(1, 'north', 'cold')", "(2, 'south', 'warm')", "(3, 'east', 'warm')", "(99, 'far', NULL)"]
    regions += chance.choice([[], [], ["(1, 'pole', 'cold')"]])
    return f"""CREATE TABLE kinds (code VARCHAR{collation}, name VARCHAR, family VARCHAR, rank INTEGER, weight DOUBLE);
INSERT INTO kinds VALUES {", ".join(kinds)};
CREATE TABLE regions (id INTEGER, region VARCHAR, climate VARCHAR);
INSERT INTO regions VALUES {", ".join(regions)};
CREATE TABLE prices (price DECIMAL(4, 2), level DOUBLE);
INSERT INTO prices VALUES (0.25, 0), (1, 0.5), (3.01, 1), (3.5, 2.5), (5, 1e19);"""


def _private(chance, people, unit) -> dict:
    rows = {table: [] for table in PRIVATE}
    usual = chance.choice([0, 0, 0.1, 0.3])

    def add(table, person, *keys):
        values = [*map(str, keys), _payload(chance, 0.6 if person == OUTLIER else usual)]
        rows[table].append((person, f"({', '.join(values)})"))
        return len(rows[table])

    for person in [None, *range(people)]:
        most = {HEAVY: 9, OUTLIER: 6}.get(person, 3)
        for _ in range(chance.randint(most // 2, most)):
            add("visits", person, _spelled(chance, person, unit))
        for _ in range(chance.randint(most // 4, most // 2 + 1)):
            order = add("orders", person, _spelled(chance, person, unit), len(rows["orders"]) + 1)
            for _ in range(chance.randint(most // 4, 2)):
                line = add("lines", person, order, len(rows["lines"]) + 1)
                for _ in range(chance.randint(most // 4, 2)):
                    add("parts", person, line)
    add("lines", None, -1, -1)
    add("parts", None, "NULL")
    for table in rows.values():
        chance.shuffle(table)
    for person in reversed(range(people)):
        add("survey", person)
    return rows


def _spelled(chance, person, unit) -> str:
    """One of the values that name a person."""
    if person is None:
        return "NULL"
    if unit == "DOUBLE":
        return chance.choice({HEAVY: ["'0.0'", "'-0.0'"], OUTLIER: ["'nan'"]}.get(person, [f"'{person}'"]))
    if "nocase" in unit:
        return f"'{chance.choice('pP')}{person}'"
    return f"'{'0' * (person % 3)}{person // 3}'" if unit == "VARCHAR" else str(person)


def _payload(chance, awkward) -> str:
    values = (
        chance.choice((odd if chance.random() < awkward else usual).split("|")) for _, usual, odd in PAYLOAD.values()
    )
    return ", ".join(
        f"{value}::{kind}" if value[0] in "'[" and kind != "VARCHAR" else f"({value})::{kind}"
        for value, (kind, _, _) in zip(values, PAYLOAD.values())
    )


def _declarations(chance) -> str:
    """The people are so few, and their ids so awkward, that the declarations would stop to ask."""
    calls = [f"declare_public('{table}', anyway := true)" for table in ("kinds", "regions", "prices")]
    calls += [f"declare_private('@{table}', {how}, anyway := true)" for table, (how, _) in PRIVATE.items()]
    for column, forms in _DOMAINS.items():
        form = chance.choice(forms)
        calls += [f"declare_domain('@{table}.{column}', {form})" for table in ("visits", "orders", "survey")]
    return "\n".join(f"CALL {call};" for call in calls)
