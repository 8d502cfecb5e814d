"""A seeded case: a world, a query over it, and the bounds that the query states."""

import random
import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from tests.neighbours.grammar import SAFE_FORMS, UNSAFE_FORMS
from tests.neighbours.worlds import HEAVY, OUTLIER, PAYLOAD, World, make_world, named

CASES_PER_WORLD = 100  # seeds that follow one another share a world, and so its connections

# Forms that are quick on a million rows. DuckDB takes microseconds over each error that TRY catches.
_OVER_A_CROWD = {
    "source": ["@visits", "@visits", "(SELECT DISTINCT * FROM @visits)", "(FROM @visits UNION ALL FROM @visits)"],
    "number": ["t.n", "t.big", "t.x", "t.amount"],
    "value": ["t.n", "t.big", "t.x", "t.amount"],
    "text": ["t.code"],
    "test": ["t.flag", "t.n > 0"],
    "condition": ["t.flag", "t.n > 0"],
}
_PLACEHOLDER = re.compile(r"\{(\w+)(?::(\w))?\}")


@dataclass(frozen=True)
class Stated:
    """What the text of one call promises. A `sensitivity` of None is one that the function fixes itself."""

    sensitivity: Fraction | None
    groups: int


@dataclass(frozen=True)
class Case:
    seed: int
    world: World
    query: str
    stated: tuple[Stated, ...]  # for each draw, in order
    leaver: int  # the person whom the neighbour lacks
    is_safe: bool  # no form in it is meant to be refused
    forms: frozenset[tuple[str, str]]
    shortcuts_on: str | None  # the side that is also run with shortcuts: 'whole', or 'less' for that without the leaver


_world = lru_cache(maxsize=2)(make_world)


def generate(seed: int, prefix: str = "", collations: bool = True) -> Case:
    """`prefix` goes before the name of each private table in the query."""
    world = _world(seed // CASES_PER_WORLD, collations)
    writer = Writer(random.Random(f"case {seed}"), shallow=bool(world.crowd))
    query = writer.statement()
    leaver = writer.chance.choice([*world.leavers[:2], *world.leavers])
    if "@survey" in query:
        # A row's number picks its groups, so only without the last row do all the others pick as before.
        leaver = OUTLIER
    elif world.crowd:
        leaver = HEAVY
    forms = frozenset(writer.used)
    side = "whole" if seed % 8 else "less"
    return Case(seed, world, named(query, prefix), tuple(writer.stated), leaver, writer.is_safe, forms, side)


class Writer:
    """A `shallow` query never matches `t` with more private rows: it has a million of them, or no `pid`."""

    def __init__(self, chance: random.Random, shallow: bool = False, careless: float = 0.2) -> None:
        self.chance = chance
        self.is_safe = True
        self.stated: list[Stated] = []
        self.used: set[tuple[str, str]] = set()
        self._is_careless = chance.random() < careless and not shallow
        self._sources = 0 if shallow else chance.choice([0, 1, 1, 2])  # how many may be more than a name
        self._shallow = shallow
        self._bound = {"person": ["t.pid"], "factor": ["2", "-0.5"], "offset": ["3"]}
        self._bound |= _OVER_A_CROWD if shallow else {}

    def text(self, template: str, depth: int = 0) -> str:
        def fill(found: re.Match) -> str:
            text = self.text(self._form(found[1], depth), depth + 1)
            return re.sub(r"\bt\.", f"{found[2]}.", text) if found[2] else text

        return _PLACEHOLDER.sub(fill, template)

    def _form(self, name: str, depth: int) -> str:
        if name in self._bound:
            return self.chance.choice(self._bound[name])
        forms = SAFE_FORMS[name]
        if self._is_careless and self.is_safe and name in UNSAFE_FORMS and self.chance.random() < 0.15:
            self.is_safe, forms = False, UNSAFE_FORMS[name]
        elif self._sources == 0 if name == "source" else name in ("number", "text", "test") and depth > self._depth():
            forms = [form for form in forms if "{" not in form]
        elif self._shallow:
            missing = ["{source}"] + ["{person}"] * (not self._bound["person"])
            forms = [form for form in forms if not any(each in form for each in missing)]
        form = self.chance.choice(forms)
        self._sources -= name == "source" and "{" in form and self._sources > 0
        self.used.add((name, form))
        return form

    def _depth(self) -> int:
        return self.chance.randint(1, 5)

    def statement(self) -> str:
        shape = self.chance.random()
        if shape < 0.05:
            return self._over_a_release()
        if shape < 0.08:
            return self._trusted()
        if shape > 0.8 and not self._shallow:
            return self._by_whole_row()
        query = self.release()
        if shape < 0.14:
            return f"WITH drawn AS ({query}) SELECT * FROM drawn, regions WHERE id < 3 ORDER BY ALL"
        return query

    def rows(self, kinds: str = "{kinds}") -> tuple[str, list[str]]:
        """FROM and WHERE, and the forms of key that they offer."""
        source = self.chance.choice(["{source}"] * 12 + ["@survey"] * 2 + ["@lines", "@parts"])
        person = {"{source}": "t.pid", "@lines": "t.order_id", "@parts": "t.line_id"}.get(source)
        self._bound["person"] = [person] if person else []
        self._shallow |= source != "{source}"
        source = self.text(source)
        keys = ["{known_key}", *["{declared_key}"] * 2 * (source in ("@visits", "@orders", "@survey", "recent"))]
        # Reduced to one row for each person, a column keeps its declared values.
        keys += ["t.code"] * 2 * bool(re.fullmatch(r"\(SELECT t.pid, [^@]* FROM @\w+ t GROUP BY [^@]*", source))
        clause = f"{source} t"
        if kinds != "{kinds}" or self.chance.random() < 0.65:
            sides = self.chance.sample([clause, self.text(f"{kinds} c")], 2)
            clause = self.text("{side}").join(f" {each} " for each in sides).strip() + self.text(" {to_kinds}")
            keys += ["{kinds_key}"] * 5
        if self.chance.random() < 0.3:
            clause += self.text(" {side} regions r {to_regions}")
            keys += ["{regions_key}"] * 4
        if self.chance.random() < 0.15:
            joins = ["JOIN prices p ON t.amount {reaches} p.price", "JOIN prices p ON p.level {reaches} t.x"]
            joins += ["CROSS JOIN prices p", "ASOF JOIN prices p ON t.x >= p.level"]
            joins += ["JOIN range(1, 5) p(price) ON {number} {reaches} p.price"]
            clause += " " + self.text(self.chance.choice(joins))
            keys += ["p.price"] * 8
        where = self.chance.choice(["", " WHERE {condition}"])
        where += " AND c.rank <> 2" * (bool(where) and "{kinds_key}" in keys and self.chance.random() < 0.3)
        return f"FROM {clause}{self.text(where)}", keys

    def release(self, kinds: str = "{kinds}") -> str:
        rows, forms = self.rows(kinds)
        keys = list(
            dict.fromkeys(self.text(self.chance.choice(forms)) for _ in range(self.chance.choice([1, 2, 2, 3])))
        )
        if self.chance.random() < 0.35:
            return self._of_values(rows, keys[:-1])
        split = self.chance.randrange(len(keys))
        return self.selection(rows, keys[:split], keys[split:])

    def selection(self, rows: str, groups: list[str], chosen: list[str]) -> str:
        numbers = [key for key in (*groups, *chosen) if key in ("p.price", "c.weight", "r.id", "c.rank % 2")]
        self._bound["factor"] += [f"({key})" for key in numbers] * 4
        self._bound["offset"] += [f"coalesce({key}, 0)" for key in numbers if key != "c.weight"] * 2
        limit, option = self._groups(groups)
        function, utility, arguments, sensitivity = self._choice()
        shape, keys = self.chance.random(), [*groups, *chosen]
        if shape < 0.25:
            columns = ", ".join(f"{key} AS k{index}" for index, key in enumerate(keys))
            rows = f"FROM (SELECT {columns}, {utility} AS score {rows} GROUP BY {', '.join(keys)}) s"
            rows += " LEFT JOIN regions z ON z.region = s.k0::VARCHAR" * (shape < 0.04)
            keys = groups = [f"k{index}" for index in range(len(groups))]
            utility = f"k{len(groups)}, score" if shape < 0.12 else "score"
        elif shape < 0.45:
            utility = f"{self.chance.choice([chosen[0], f'length(({chosen[0]})::VARCHAR)'])}, {utility}"
        calls = [f"{function}({utility}, {arguments}{option}){self.text('{filter}') * (shape >= 0.25)}"]
        self.stated.append(Stated(sensitivity, limit))
        if function != "PRIVATE_TOP_K" and self.chance.random() < 0.08:
            calls.append("PRIVATE_WINNER_SCORE(0.5)")
            self.stated.append(self.stated[-1])
        elif shape >= 0.25 and self.chance.random() < 0.1:
            calls.append(self._value_call(limit, option))
        return self._select(groups, calls, rows, keys)

    def _choice(self) -> tuple[str, str, str, Fraction]:
        """A function, its utility, its other arguments, and the sensitivity that they come to."""
        function = self.chance.choice(["ARGMAX"] * 4 + ["ARGMIN", "ARGMIN", "ARG_MAX", "ARG_MIN", "TOP_K", "TOP_K"])
        mechanism, style = self.text("{mechanism}"), self.chance.random()
        if style < 0.15 and function != "TOP_K":
            people = self.chance.choice([1, 3, 20])
            mean = self.text(self.chance.choice(["avg({value})", "avg({number}) FILTER ({test})"]))
            bounds = f"1, lower := -1, upper := 4, min_people := {people}{mechanism}"
            return f"PRIVATE_{function}", mean, bounds, Fraction(5, people)
        sensitivity = self._sensitivity()
        arguments = self.chance.choice([f"1, {sensitivity}", f"sensitivity := {sensitivity}, eps := 0.5"]) + mechanism
        arguments = "2, " * (function == "TOP_K") + arguments + ", monotonic := true" * (style > 0.75)
        utility = self.text(
            self.chance.choice(["{rising}", "{rising}", "-({rising})"]) if style > 0.75 else "{utility}"
        )
        return f"PRIVATE_{function}", utility, arguments, Fraction(sensitivity)

    def _sensitivity(self) -> str:
        return self.chance.choice(["1", "1", "1", "1", "2", "3", "0.3", "2.5", "1e-9", "1e18"])

    def _groups(self, groups: list[str]) -> tuple[int, str]:
        limit = self.chance.choice([1, 1, 2, 3]) if groups else 1
        return limit, f", groups_per_person := {limit}" * bool(groups)

    def _of_values(self, rows: str, groups: list[str]) -> str:
        limit, option = self._groups(groups)
        calls = [self._value_call(limit, option) for _ in range(self.chance.choice([1, 1, 1, 2]))]
        return self._select(groups, calls, rows, groups)

    def _value_call(self, limit: int, option: str) -> str:
        sensitivity = self._sensitivity()
        function, arguments, middle, stated = self.chance.choice(
            [
                ("COUNT", "#", "1", Fraction(1)),
                ("SUM", "{value}, #", f"1, {sensitivity}", Fraction(sensitivity)),
                ("MODE", "{category}", "1", None),
                ("MEDIAN", "{axis}", "1", None),
                ("QUANTILE", "{axis}", self.chance.choice(["0.9, 1", "[0.25, 0.5, 0.75], 1"]), None),
                ("AVG", "{axis}", "1", None),
                ("SYNTHESIZE", "{axis}", self.chance.choice(["1", "1, k := 5"]), None),
            ]
        )
        self.stated.append(Stated(stated, limit))
        return f"PRIVATE_{function}({self.text(arguments).replace('#', middle)}{option}){self.text('{filter}')}"

    def _select(self, groups: list[str], calls: list[str], rows: str, keys: list[str]) -> str:
        items = [f"{key} AS g{index}" for index, key in enumerate(groups)]
        items += [f"{call} AS out{index}" for index, call in enumerate(calls)]
        style = self.chance.randrange(5)
        shown = [[f"g{n}", str(n + 1), key, key, key][style] for n, key in enumerate(groups)]
        listed = "ALL" if style == 2 and keys == groups else ", ".join([*shown, *keys[len(groups) :]])
        select = f"SELECT {', '.join(items)}{self.text('{beside}')}"
        clauses = [select, rows]
        if style == 3 and " WHERE " not in rows:
            clauses.reverse()
        return " ".join([*clauses, f"GROUP BY {listed}" * bool(keys), self.text("{after}")]).strip()

    def _over_a_release(self) -> str:
        first = "SELECT PRIVATE_ARGMAX(count(*), 1, 2) AS family FROM @orders JOIN kinds USING (code) GROUP BY family"
        self.stated.append(Stated(Fraction(2), 1))
        within = ["(FROM kinds JOIN chosen USING (family))", "(FROM kinds WHERE family = (FROM chosen))"]
        return f"WITH chosen AS ({first}) {self.release(self.chance.choice(within))}"

    def _by_whole_row(self) -> str:
        """Each row counts for a hash of all that it holds, so that any change to another person's row shows."""
        self.stated.append(Stated(Fraction(1), 1))
        self._sources += 1
        row = ", ".join(f"({each})::VARCHAR" for each in [*(f"t.{name}" for name in PAYLOAD), "{value}", "{condition}"])
        return self.text(
            "SELECT PRIVATE_ARGMAX(count(*), 1, 1, monotonic := true) FROM {source} t"
            f" JOIN range(251) b(bucket) ON bucket = hash(encode(concat({row}))) % 251 GROUP BY bucket"
        )

    def _trusted(self) -> str:
        self.stated.append(Stated(Fraction(1), 1))
        missing = self.chance.choice(["", ", missing_score := 0"])
        return self.text(
            f"SELECT PRIVATE_ARGMAX(c.name, t.x, 1, 1, trust_sensitivity := true{missing})"
            " FROM {kinds} c {side} @visits t ON c.code = t.code WHERE {test}"
        )
