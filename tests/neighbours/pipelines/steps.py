"""A seeded pipeline: the steps from a source to the relation that its queries read."""

import random
import re
from dataclasses import dataclass, field

from duckprivate.sql.refusals import quoted
from tests.neighbours.pipelines import grammar
from tests.neighbours.pipelines.people import ODDITIES, PEOPLE, TYPES, items_of, newcomer_rows, ordinary_rows
from tests.neighbours.pipelines.sources import FRAMES, TRAITS, Source, Spelling

_FORMS = [*TRAITS, "csv", "csv", "csv", "json lines", "table"]
_SPELLINGS = [
    *[Spelling()] * 4,
    Spelling(";", ",", "%d.%m.%Y", "\r\n"),
    Spelling("\t", dates="%m/%d/%Y"),
    Spelling(title="Visits in spring"),
]
_LOOKUPS = """CREATE TABLE weights AS
    FROM (VALUES ('flu', 1.5), ('cold', 2), ('gout', 3), ('rare', 4), ('pox', 5)) v(code, weight);
CALL declare_public('weights')"""
_ROSTER = "CREATE TABLE roster AS FROM range(120) r(id); CALL declare_public('roster')"
_DANGERS = ["mixing"] * 4 + ["mixing change"] * 2 + ["misnaming"] + ["private list"] * 3 + ["unseen list"]
_SPELLED_IDS = ["u99", "U99", "u99 "]


@dataclass(frozen=True)
class Step:
    """`kind` is 'sql', 'python', 'reopen', or 'put', whose `text` says whether the 'first' rows come or 'all'."""

    kind: str
    text: str = ""


@dataclass(frozen=True)
class Relation:
    name: str  # as a declaration names it
    person: str  # its column, as a declaration names it
    kind: str  # 'source', 'view', 'table' or 'file'
    scan: str  # as FROM names it
    reload: str = ""  # makes it again


@dataclass(eq=False)
class Pipeline:
    """`steps` are the same with the newcomer and without. Only the rows that they put in the sources differ."""

    seed: int
    sources: list[Source] = field(default_factory=list)  # of visits, and perhaps of their items
    first: list[dict] = field(default_factory=list)
    later: list[dict] = field(default_factory=list)  # of ordinary people who come after the declarations
    newcomer: list[dict] = field(default_factory=list)
    arrivals: tuple[str, ...] = ("before", "after")  # when the newcomer's rows may come, as to the declarations
    place: int = 0  # of the newcomer's rows among the others
    steps: list[Step] = field(default_factory=list)
    features: set[str] = field(default_factory=set)
    last: Relation | None = None
    parent: str = ""  # the relation through which items find their person, as FROM names it
    codes: str = ""  # the list of candidates, as FROM names it
    with_domain: str = ""  # the relation whose codes have that list as their domain, if any
    is_safe: bool = True  # nothing in it is meant to be refused
    may_stop: bool = False  # the newcomer gives a declaration cause to stop and ask, or makes it untrue

    def rows(self, with_later: bool, with_newcomer: bool) -> list[list[dict]]:
        """What each source holds."""
        rows = self.first + self.later * with_later
        rows[self.place : self.place] = self.newcomer * with_newcomer
        return [rows, items_of(rows)][: len(self.sources)]


def make_pipeline(seed: int) -> Pipeline:
    return _Builder(seed).build()


class _Builder:
    def __init__(self, seed: int) -> None:
        self.chance = chance = random.Random(f"pipeline {seed}")
        self.made = Pipeline(seed)
        self.danger = chance.choice(_DANGERS) if chance.random() < 0.3 else None
        self.is_one_row_each = chance.random() < {None: 0.12, "misnaming": 0.3}.get(self.danger, 0)
        self.has_totals = not self.danger and not self.is_one_row_each and chance.random() < 0.1
        self.has_items = not self.danger and not self.is_one_row_each and not self.has_totals and chance.random() < 0.2
        self.has_text_ids = not self.has_totals and chance.random() < 0.25
        self.kinds = self._kinds()
        self.chain: list[Relation] = []

    def build(self) -> Pipeline:
        made, chance = self.made, self.chance
        made.is_safe = not self.danger and not self.has_totals
        self._note(self.danger and f"unsafe: {self.danger}", self.is_one_row_each and "one row per person")
        self._source()
        self._sql(_LOOKUPS, *[_ROSTER] * self.has_totals)
        made.steps.append(Step("put", "first"))
        declarations = self._stages()
        if self.has_text_ids and len(made.newcomer) > 1 and chance.random() < 0.3:
            self._misspell_id()
        is_list_early = self.danger != "unseen list" and chance.random() < 0.5
        domain = self._list() if is_list_early else []
        self._sql(*declarations, *domain)
        made.steps.append(Step("put", "all"))
        self._reload()
        self._change()
        if not is_list_early:
            self._sql(*self._list())
        if all(each.form not in FRAMES for each in made.sources) and not self.danger and chance.random() < 0.1:
            made.steps.append(Step("reopen"))
            self._note("a reopened database")
        return made

    def _kinds(self) -> list[str]:
        """Whether each relation after the source is a view, a table or a file."""
        chance, is_mixed = self.chance, self.danger in ("mixing", "misnaming")
        kinds = [chance.choice(["view"] * 5 + ["table"] * 4 + ["file"]) for _ in range(chance.choice([0, 1, 1, 2, 3]))]
        kinds += [chance.choice(["table", "table", "view", "file"])] * is_mixed
        kinds += ["table"] * (self.danger == "mixing change" or (self.danger == "misnaming" and chance.random() < 0.3))
        return [*kinds[:1], "view"] if self.has_totals else kinds

    def _source(self) -> None:
        made, chance = self.made, self.chance
        form, person = chance.choice(_FORMS), chance.choice(["person", "person", "Customer ID"])
        # The unsafe steps do sums on the amounts, so DuckDB must take those for numbers.
        names = [
            name for name, odd in ODDITIES.items() if odd.needs in TRAITS[form] and (odd.is_mild or not self.danger)
        ]
        name = chance.choices(names, [1 if ODDITIES[each].needs == "any" else 2 for each in names])[0]
        most = 1 if self.is_one_row_each else 3
        count = 1 if self.is_one_row_each else chance.choice([1, 3, 9, 9, 20, 2000])

        def named(rows: list[dict]) -> list[dict]:
            rows = [row | {"person": f"u{row['person']}"} for row in rows] if self.has_text_ids else rows
            return [{person if key == "person" else key: value for key, value in row.items()} for row in rows]

        made.first = named(ordinary_rows(chance, range(1, PEOPLE + 1), most))
        made.later = named(ordinary_rows(chance, range(PEOPLE + 1, PEOPLE + 5), most))
        made.newcomer = named(newcomer_rows(chance, chance.choice(ODDITIES[name].cells), count))
        made.place = chance.choice([0, 0, 30, 1000])
        spelling = chance.choice(_SPELLINGS) if form == "csv" else Spelling()
        types = {person: "VARCHAR" if self.has_text_ids else "BIGINT"} | dict(list(TYPES.items())[1:])
        source = Source("visits", form, types, spelling)
        made.sources.append(source)
        # A statement that stores rows is DuckDB's own, and a broken line makes DuckDB guess other columns.
        is_stored = bool(set(self.kinds) - {"view"}) and "text" in TRAITS[form]
        is_typed = is_stored and (ODDITIES[name].needs == "csv" or spelling != Spelling() or chance.random() < 0.15)
        self.chain.append(Relation(source.name, person, "source", source.typed_scan if is_typed else source.scan))
        self._note(f"source: {form}", f"odd: {name}", count > 1000 and "odd: thousands of rows")

    def _stages(self) -> list[str]:
        """Make each relation from the one before. Gives the declarations that were left until all are made."""
        chance, last = self.chance, len(self.kinds)
        declared = {0} if self.danger == "misnaming" else {chance.choice([0, last, last, chance.randint(0, last)])}
        if self.has_totals and chance.random() < 0.8:
            declared = {last}
        declared |= {last} if self.danger == "misnaming" or chance.random() < 0.25 else set()
        declared |= {n for n, kind in enumerate(self.kinds, 1) if kind == "file" and n > min(declared)}
        wrong = max(last - chance.randrange(2), 1) if self.danger in ("mixing", "misnaming") else None
        waiting, is_prompt = [], chance.random() < 0.5
        for index in range(last + 1):
            if index:
                self._stage(index, self._forms(index, wrong), self.kinds[index - 1])
            if index in declared:
                (self._sql if is_prompt else waiting.append)(self._declaration(self.chain[-1]))
        self.made.last = self.chain[-1]
        self.declared = [self.chain[index] for index in sorted(declared)]
        self._note(declared == {last} and set(self.kinds) == {"view"} and "a declared view of undeclared rows")
        self._note(last not in declared and self.kinds[-1] == "table" and "an inherited person")
        if self.has_items:
            waiting.append(self._items())
        return waiting

    def _misspell_id(self) -> None:
        """Only a declaration can notice this, so the rows must be there before it, and their ids not hashed."""
        made, person = self.made, self.chain[0].person
        if not any("md5" in step.text for step in made.steps):
            made.newcomer = [row | {person: _SPELLED_IDS[n % 3]} for n, row in enumerate(made.newcomer)]
            made.may_stop, made.arrivals = True, ("before",)
            self._note("odd: an id in several spellings")

    def _forms(self, index: int, wrong: int | None) -> dict[str, list[str]]:
        if index == wrong and self.is_one_row_each:
            return grammar.REPEATING
        if index == wrong:
            return grammar.MIXING if self.danger == "mixing" else grammar.MISNAMING
        if self.has_totals:
            return grammar.TOTALS if index == len(self.kinds) else grammar.ROW_BY_ROW
        if self.is_one_row_each:
            return grammar.ROW_BY_ROW
        forms = [grammar.ROW_BY_ROW, grammar.ROW_BY_ROW, grammar.RENAMING, grammar.RENAMING, grammar.PERSON_BY_PERSON]
        return self.chance.choice(forms + [grammar.REPEATING] * (not self.has_items))

    def _stage(self, index: int, forms: dict[str, list[str]], kind: str) -> None:
        before, name = self.chain[-1], f"stage{index}"
        *first, query = _statements(self._filled(forms, before))
        if kind == "file":
            name += ".parquet"
            make = reload = f"COPY ({query}) TO '{name}'"
        elif kind == "view":
            make, reload = f"CREATE VIEW {name} AS {query}", ""
        else:
            make = f"CREATE TABLE {name} AS {query}"
            reload = self.chance.choice(
                [
                    f"CREATE OR REPLACE TABLE {name} AS {query}",
                    f"DROP TABLE {name}; {make}",
                    f"BEGIN; DELETE FROM {name}; INSERT INTO {name} SELECT #columns FROM ({query}); COMMIT",
                    f"CREATE TABLE fresh AS {query}; DROP TABLE {name}; ALTER TABLE fresh RENAME TO {name}",
                ]
            )
        person = "customer" if forms in (grammar.RENAMING, grammar.TOTALS) else before.person
        columns = ", ".join(f'"{each}"' for each in [person, *list(TYPES)[1:]])
        reload = reload.replace(f"{name} SELECT #columns", f"{name} BY NAME SELECT {columns}")
        self._sql(*first, make)
        scan = quoted(name) if kind == "file" else name
        self.chain.append(Relation(name, person, kind, scan, ";".join([*first, reload])))
        self._note(f"stage: a {kind}")

    def _declaration(self, relation: Relation) -> str:
        is_by_row = self.is_one_row_each or (
            self.danger == "misnaming" and relation.kind != "source" and self.chance.random() < 0.3
        )
        how = "one_row_per_person := true" if is_by_row else f"privacy_unit := {quoted(relation.person)}"
        return f"CALL declare_private({quoted(relation.name)}, {how})"

    def _items(self) -> str:
        form = self.chance.choice(["csv", "json lines", "parquet", "pandas", "table"])
        items = Source("items", form, {"visit": "BIGINT", "product": "VARCHAR"})
        self.made.sources.append(items)
        self._note("a via key")
        if self.chance.random() < 0.15:
            for row, other in zip(self.made.newcomer, self.made.first[:9]):
                row["visit"] = other["visit"]
            self.made.may_stop = True
            self._note("odd: another person's key")
        parent = self.declared[-1]
        self.made.parent = parent.scan
        return f"CALL declare_private({quoted(items.name)}, via := 'visit = {parent.name}.visit')"

    def _reload(self) -> None:
        if reloads := [each.reload for each in self.chain if each.reload]:
            self._sql(*reloads)
            self._note("a reload")
        if self.chance.random() < 0.15:
            self._sql(*map(self._declaration, self.declared))
            self._note("a second declaration")

    def _change(self) -> None:
        is_table = [each.kind == "table" for each in self.chain]
        is_table[0] = self.made.sources[0].form == "table"
        tables = [each for each, wanted in zip(self.chain, is_table) if wanted]
        if self.danger == "mixing change":
            self._sql(self._filled(grammar.MIXING_CHANGES, tables[-1]))
            if self.chance.random() < 0.3:
                self._sql("BEGIN", f"DELETE FROM {tables[-1].name}", "ROLLBACK")
                self._note("a clearing that is rolled back")
        elif self.danger == "misnaming" and is_table[-1] and self.chance.random() < 0.3:
            self._sql(self._filled(grammar.MISNAMING_CHANGES, tables[-1]))
        elif tables and self.chance.random() < 0.6:
            forms = grammar.CHANGES
            if self.is_one_row_each:
                forms = {name: [each for each in forms[name] if "{p}" not in each] for name in ("UPDATE", "DELETE")}
            self._sql(self._filled(forms, tables[-1]))

    def _list(self) -> list[str]:
        """Make the list of candidates and declare it public. Gives the declaration of a domain from it, if any."""
        if self.danger == "unseen list":
            name, code = self.chance.choice(grammar.UNSEEN_LISTS)
            self.made.steps.append(Step("python", _fill(code, self.declared[-1])))
            self.made.may_stop = True
        else:
            name, script = self.chance.choice(
                grammar.PRIVATE_LISTS if self.danger == "private list" else grammar.PUBLIC_LISTS
            )
            self._sql(_fill(script, self.chance.choice(self.chain)))
        self.made.codes = quoted(name) if re.search(r"\.(csv|json|parquet)", name) else name
        self._sql(f"CALL declare_public({quoted(name)})")
        if self.chance.random() < 0.6:
            return []
        self.made.with_domain = (
            self.declared[-1].scan if self.declared[-1].kind != "source" else self.made.sources[0].scan
        )
        self._note("a declared domain")
        return [f"CALL declare_domain('{self.declared[-1].name}.code', '{name}.code')"]

    def _filled(self, forms: dict[str, list[str]], relation: Relation) -> str:
        name = self.chance.choice(list(forms))
        self._note(f"step: {name}")
        return _fill(self.chance.choice(forms[name]), relation)

    def _sql(self, *scripts: str) -> None:
        self.made.steps += [Step("sql", each.strip()) for script in scripts for each in _statements(script) if each]

    def _note(self, *features) -> None:
        self.made.features |= set(filter(None, features))


def _fill(template: str, relation: Relation) -> str:
    def columns(found: re.Match) -> str:
        rest = [f"{found[3]} AS {name}" if name == found[2] else f"t.{name}" for name in list(TYPES)[1:]]
        return ", ".join([*[f"t.{person}"] * (found[1] == "all"), *rest])

    person = f'"{relation.person}"'
    listed = re.sub(r"\{(all|rest)(?: (\w+)=([^}]*))?\}", columns, template.replace("{p}", person))
    return listed.replace("{rows}", relation.scan)


def _statements(script: str) -> list[str]:
    """A `;` in quotes is a file's delimiter."""
    return re.split(r";(?!')", script)
