"""What is known of the people in one version of a source."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from duckprivate.policy.history import Columns, Step

PERSON = "person"
ROW: Columns = ()  # in place of columns: each row is a person

_LOADS = 400


@dataclass(frozen=True)
class Id:
    """Columns whose values tell people apart: equal values of one kind mean one person."""

    kind: str  # PERSON, or the key that a `via` leads to
    is_declared: bool = True  # it is a declared column, passed on unchanged


@dataclass(frozen=True)
class Fault:
    """Why a source cannot be read as it is declared. One that is not `certain` rests on a guess."""

    cause: str
    step: Step
    certain: bool
    unit: str | None = None  # the column to declare instead


@dataclass(frozen=True)
class Owner:
    origin: str  # the name of a private source that the rows come from, or that came from them
    ids: Mapping[Columns, Id] = field(default_factory=dict)
    single: bool = False  # no person has two rows
    declared: bool = False  # all that went into it was declared, or is public
    known: bool = True  # if not, a ledger of format 1 says what it was made from, and not how
    fault: Fault | None = None
    loads: frozenset[tuple[str, str]] = frozenset()  # the files that its latest rows were read from, with their stamps
    numbered: frozenset[str] = frozenset()  # columns that count the rows, and so can only serve as ids

    @property
    def unit(self) -> str | None:
        return next(
            (columns[0] for columns, each in self.ids.items() if each == Id(PERSON) and len(columns) == 1), None
        )

    @classmethod
    def holding(cls, origin: str, columns: Mapping[str, Columns]) -> "Owner":
        """With these columns for each kind of id. One that is of two kinds is the person's."""
        ids = {each: Id(kind) for kind, each in sorted(columns.items(), key=lambda pair: pair[0] == PERSON) if each}
        return cls(origin, ids, single=columns.get(PERSON) == ROW)

    def stacked(self, other: "Owner") -> "Owner":
        """Of the rows of both."""
        ids = {
            columns: Id(each.kind, each.is_declared and other.ids[columns].is_declared)
            for columns, each in self.ids.items()
            if columns in other.ids and other.ids[columns].kind == each.kind
        }
        fault = max(filter(None, (self.fault, other.fault)), key=lambda each: each.certain, default=None)
        declared, known = self.declared and other.declared, self.known and other.known
        loads = other.loads | (self.loads if len(self.loads) < _LOADS else frozenset())
        return Owner(self.origin, ids, False, declared, known, fault, loads, self.numbered | other.numbered)

    def against(self, kind: str, columns: Columns, step: Step) -> Fault | None:
        """What speaks against declaring that these columns say whose a row is."""
        if self.fault or not self.known:
            return self.fault
        if columns == ROW:
            # With a column for the person, each release can check it.
            return None if self.single or self.unit else Fault("may give a person several rows", step, certain=False)
        found = self.ids.get(columns)
        if (found and found.kind == kind) or (self.single and not self.unit):
            return None
        if self.unit:
            return Fault(f"makes {self.unit} the person", step, self.declared and kind == PERSON, self.unit)
        return Fault("does not pass the person on", step, certain=False)
