"""What most people's cells look like. Each person has one vote in a column, which is split over their cells."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import duckdb
from sqlglot import exp

from duckprivate.readings.cells import is_missing, sql
from duckprivate.readings.rows import Rows
from duckprivate.readings.spellings import traits
from duckprivate.sql import scratch
from duckprivate.sql.refusals import rejected
from duckprivate.sql.trees import Node, call, cast, column, named, not_null, number, select, window

PEOPLE, ROWS_EACH = 2_000, 10
_ENOUGH = 100  # voters in a column; with fewer, the people who have a value there are sampled apart
_FEW = 10  # people, among whom one is no odd one out
_DEEPEST = 8
_FRACTION = re.compile(r"[0-9]+\.[0-9]+")

Cell = tuple[Any, Any]  # a person, and one of their values


@dataclass
class Votes:
    """`shares` add up the votes for each trait, and `holders` count the people with any cell that has it."""

    everyone: int  # with a value in this column or without
    is_sample: bool
    voters: int = 0
    shares: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    holders: Counter[str] = field(default_factory=Counter)
    members: dict[str, "Votes"] = field(default_factory=dict)
    items: "Votes | None" = None
    twins: int = 0  # people with a number such as 3.10, where several others have it as 3.1

    def share(self, *kinds: str) -> float:
        return round(sum(self.shares[kind] for kind in kinds) / max(self.voters, 1), 9)

    def several(self, *kinds: str) -> bool:
        """More than one odd person, and not next to nobody."""
        people = sum(self.holders[kind] for kind in kinds)
        return is_quorum(people, self.everyone) and people >= self.voters / 100


def is_quorum(people: int, everyone: int) -> bool:
    return people > 1 or (people == 1 and everyone < _FEW)


def poll(rows: Rows, labels: Sequence[str], person: str, formats: Mapping[str, str]) -> dict[str, Votes]:
    """A cell that one of the `formats` can parse has that format's name as a trait."""
    sample = _sample(rows, labels, person, [])
    everyone = len({row[0] for row in sample})
    found = {}
    for index, label in enumerate(labels, 1):
        is_json = rows.type_of(label) == "JSON"
        votes = _count([(row[0], row[index]) for row in sample], is_json, everyone, everyone >= PEOPLE, formats)
        if votes.is_sample and votes.voters < _ENOUGH:
            filled = [sql("$x <> '' AND NOT $missing", x=rows.text(label), missing=is_missing(rows.text(label)))]
            cells = _sample(rows, [label], person, filled)
            votes = _count(cells, is_json, everyone, len({row[0] for row in cells}) >= PEOPLE, formats)
        found[label] = votes
    return found


def _sample(rows: Rows, labels: Sequence[str], person: str, where: list[Node]) -> list[Any]:
    """Some rows of the people whose hashes are lowest, so that one more person displaces at most one."""
    cells = [named(cast(rows.cells[each], "VARCHAR"), f"c{index}") for index, each in enumerate(labels)]
    where = [*rows.kept, *rows.fits, *where]
    who, rank = column("who"), call("hash", column("who"))
    if not person:
        numbered = select([named(window(call("row_number")), "who"), *cells], rows.item, where=where)
        return rows.fetch(select([exp.Star()], numbered, order=[rank], limit=PEOPLE))
    people = select([named(rows.person(person), "who")], rows.item, where=where, distinct=True)
    ranks = select([named(rank, "rank")], people, where=[not_null(who)], order=[column("rank")], limit=PEOPLE)
    [(highest,)] = rows.fetch(
        select([cast(call("coalesce", call("max", column("rank")), number(0)), "VARCHAR")], ranks)
    )
    everyone = select([named(rows.person(person), "who"), *cells], rows.item, where=where)
    chosen = sql("who IS NOT NULL AND hash(who) <= CAST($highest AS UBIGINT)", highest=highest)
    place = window(call("row_number"), [who], [call("hash", who, *(column(each.alias) for each in cells))])
    first = sql("$place <= $most", place=place, most=number(ROWS_EACH))
    return rows.fetch(select([exp.Star()], everyone, where=[chosen], qualify=first))


def _count(cells: list[Cell], is_json: bool, everyone: int, is_sample: bool, formats: Mapping[str, str]) -> Votes:
    def tally(values: list[Cell], depth: int, everyone: int) -> Votes:
        votes = Votes(everyone, is_sample)
        parsed = _parsed({each for _, each in values if isinstance(each, str)}, formats)
        ballots: dict[Any, list[frozenset[str]]] = defaultdict(list)
        with_none = set()
        for who, each in values:
            kinds = _traits(each) | ({"string"} if is_json and type(each) is str else set())
            if "none" in kinds:
                with_none.add(who)
            if "missing" not in kinds:
                ballots[who].append(
                    kinds | parsed.get(each, frozenset()) if parsed and isinstance(each, str) else kinds
                )
        votes.voters, votes.holders["none"] = len(ballots), len(with_none)
        for ballot, people in Counter(map(tuple, ballots.values())).items():
            for kind, times in Counter(kind for kinds in ballot for kind in kinds).items():
                votes.shares[kind] += people * times / len(ballot)
                votes.holders[kind] += people
        votes.twins = _twins(values) if votes.holders["number"] else 0
        if depth < _DEEPEST and votes.holders["array"]:
            items = [(who, item) for who, each in values if isinstance(each, list) for item in each]
            if everyone == 1:
                # The file is one document, so its people are the items of a list.
                items = list(enumerate(item for _, item in items))
            votes.items = tally(items, depth + 1, len(items) if everyone == 1 else everyone)
        if depth < _DEEPEST and votes.holders["object"]:
            votes.members = {key: tally(held, depth + 1, everyone) for key, held in _members(values, everyone).items()}
        return votes

    filled = [(who, _decoded(each) if is_json else each) for who, each in cells if each is not None]
    return tally(filled, 0, everyone)


def _twins(values: Sequence[Cell]) -> int:
    people: dict[str, set[Any]] = defaultdict(set)
    for who, each in values:
        if isinstance(each, str) and _FRACTION.fullmatch(each):
            people[each].add(who)
    spellings: dict[str, list[set[Any]]] = defaultdict(list)
    for spelling in (each for each in people if len(people[each]) > 1):
        spellings[spelling.rstrip("0")].append(people[spelling])
    return len({who for each in spellings.values() if len(each) > 1 for holders in each for who in holders})


class _Number(str):
    """As JSON spells it, without quotes."""


def _decoded(document: str) -> Any:
    try:
        return json.loads(document, parse_int=_Number, parse_float=_Number, parse_constant=_Number)
    except (ValueError, RecursionError):
        return document


def _traits(value: Any) -> frozenset[str]:
    if isinstance(value, dict | list):
        return frozenset({"object" if isinstance(value, dict) else "array"})
    return traits(str(value))


def _members(values: Iterable[Cell], everyone: int) -> dict[str, list[Cell]]:
    held: dict[str, list[Cell]] = defaultdict(list)
    places: dict[str, dict[Any, int]] = defaultdict(dict)
    for who, each in values:
        for place, (key, member) in enumerate(each.items() if isinstance(each, dict) else ()):
            # DuckDB gives everyone's struct the members that anyone has, so a NULL one is no sign of a key.
            if member is not None:
                held[key].append((who, member))
                places[key][who] = min(place, places[key].get(who, place))
    usual = {key: (Counter(each.values()).most_common(1)[0][0], len(each)) for key, each in places.items()}
    return {key: held[key] for key in shared_keys(usual, everyone)}


def shared_keys(keys: Mapping[str, tuple[int, int]], everyone: int) -> list[str]:
    """The JSON keys that are more than one person's, from the usual place of each and the people who have it."""
    spellings: dict[str, str] = {}
    for key in sorted(keys, key=lambda key: (-keys[key][1], key)):
        if key and is_quorum(keys[key][1], everyone):
            spellings.setdefault(key.lower(), key)
    return sorted(spellings.values(), key=lambda key: (keys[key][0], -keys[key][1], key))


def _parsed(cells: set[str], formats: Mapping[str, str]) -> dict[str, frozenset[str]]:
    found: dict[str, frozenset[str]] = {}
    query = "SELECT cell FROM unnest($1::VARCHAR[]) t(cell) WHERE try_strptime(trim(cell), $2) IS NOT NULL"
    for trait, form in formats.items():
        try:
            matches = scratch.connection().execute(query, [list(cells), form]).fetchall()
        except duckdb.Error as error:
            raise rejected(error) from None
        for (cell,) in matches:
            found[cell] = found.get(cell, frozenset()) | {trait}
    return found
