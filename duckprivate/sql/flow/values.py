"""What is known of a query's values and sources: which value equals which column, and which rows have been merged.

A value is an expression over atoms, each of which stands for a column of a source or for something opaque.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

from sqlglot import exp

from duckprivate.policy.history import CLEANED, ONCE, SAME, Columns, Given, Link, Use
from duckprivate.sql.trees import Node, called, column, fold, holds, outermost, replace, tag

_VOLATILE = frozenset("random uuid uuidv4 uuidv7 gen_random_uuid".split())
_CLEANING = frozenset("lower upper lcase ucase trim ltrim rtrim nfc_normalize".split())
_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.Ordered)
_TYPED = re.compile(r"-?\d|(?:true|false|yes|no|[tfyn])$", re.IGNORECASE)
_LARGEST_TERM = 200


@dataclass
class Occurrence:
    """One place where a source is read. A term is an expression over the source's columns."""

    item: Node
    grain: frozenset[Node] | None = None  # the terms on which the rows that bear on one row agree; None for one row
    grouped: bool = False
    repeats: int = ONCE
    leads: bool = False
    summed: bool = False
    compared: set[str] = field(default_factory=set)

    def fixes(self, term: Node) -> bool:
        """Whether the rows that bear on one row agree on this term."""
        return self.grain is None or term in self.grain or all(column(each) in self.grain for each in columns_in(term))


class Values:
    def __init__(self) -> None:
        self._numbers = count()
        self._terms: dict[Node, dict[int, Node]] = {}  # of each value: for each use, the term that it equals
        self.occurrences: list[Occurrence] = []  # a use is an index into these
        self.links: list[Link] = []
        self._numberings: dict[Node, bool] = {}  # atoms that number the rows, and whether by a stated order
        self.decided_by_numbers: set[bool] = set()  # the same of those that go into a condition, a key or an aggregate

    def uses(self, result: Sequence[tuple[str, Node]]) -> list[Use]:
        """For a result with these names and values."""
        terms = [(fold(label), self.terms(value)) for label, value in result]
        uses = []
        for index, each in enumerate(self.occurrences):
            own = [(label, found[index]) for label, found in terms if index in found]
            gives = tuple(Given(label, columns_in(term), _form(term), each.fixes(term)) for label, term in own)
            plain = [term for term in each.grain or () if _form(term) in (SAME, CLEANED)]
            by = None if each.grain is None else columns_in(exp.Tuple(expressions=plain))
            grouped = each.grouped and len(plain) == len(each.grain or ())
            uses.append(
                Use(
                    tag(each.item, "source").key,
                    gives,
                    by,
                    grouped,
                    each.repeats,
                    each.leads,
                    compared=tuple(sorted(each.compared)),
                    summed=each.summed,
                )
            )
        return uses

    def terms(self, value: Node) -> dict[int, Node]:
        """For each use whose columns alone give a value, the term that does."""
        atoms = list(outermost(value, _is_atom))
        known = [self._terms.get(each, {}) for each in atoms]
        terms = {}
        if not _is_atom(value) and atoms and not holds(value, lambda node: called(node) in _VOLATILE):
            for index in set(known[0]).intersection(*known):
                term = replace(value, {atom: found[index] for atom, found in zip(atoms, known)}.get)
                if sum(1 for _ in term.walk()) <= _LARGEST_TERM:
                    terms[index] = term
        if called(value) == "coalesce" and len(value.expressions) == 2 and self._are_linked(*value.expressions):
            terms |= {index: term for each in value.expressions for index, term in self.terms(each).items()}
        return self._terms.get(value, {}) | terms

    def numbering(self, *values: Node) -> bool | None:
        """Whether a number of rows in these values follows a stated order. None if they hold no such number."""
        found = (self._numberings.get(atom) for value in values for atom in outermost(value, _is_atom))
        return max((each for each in found if each is not None), default=None)

    def _atom(self, terms: Mapping[int, Node] | None = None, numbering: bool | None = None) -> Node:
        atom = column(f"value {next(self._numbers)}")
        atom.meta["bound"] = True
        self._terms[atom] = dict(terms or {})
        self._numberings.update({} if numbering is None else {atom: numbering})
        return atom

    def _coarsen(self, uses: Iterable[int], keys: Sequence[Node], grouped: bool = False, picks: bool = False) -> None:
        """From here on, each row rests on all the rows that have its keys. It may just be one that it `picks`."""
        terms = [self.terms(key) for key in keys]
        for index in uses:
            each = self.occurrences[index]
            kept = [found[index] for found in terms if index in found and each.fixes(found[index])]
            each.grain, each.summed = frozenset(kept), each.summed or not picks
            each.grouped = len(kept) == len(keys) if grouped else each.grouped
            each.repeats = ONCE if grouped and each.grouped else each.repeats

    def _repeat(self, uses: Iterable[int], how: int) -> None:
        for index in uses:
            self.occurrences[index].repeats = max(self.occurrences[index].repeats, how)

    def _compare(self, values: Iterable[Node]) -> None:
        for index, term in (pair for value in values for pair in self.terms(value).items()):
            if _form(term) == SAME:
                self.occurrences[index].compared.add(term.name)

    def _note_comparisons(self, expression: Node) -> None:
        """As text, 9 comes after 10, and 'Yes' is not 'yes'. Only text equals 'n/a', and none is above 30."""
        for node in expression.walk():
            parts = list(node.iter_expressions())
            is_equality = isinstance(node, exp.EQ | exp.NEQ | exp.In)
            is_typed = is_equality and any(each.is_string and _TYPED.match(each.name) for each in parts)
            is_ordering = isinstance(node, _ORDERINGS) and not any(each.is_number for each in parts)
            if is_typed or is_ordering or called(node) in ("least", "greatest"):
                self._compare(parts)

    def _fixed(self, value: Node) -> list[tuple[int, str]]:
        """The columns that a value equals, but for cleaning, on all of their rows that bear on a row."""
        terms = self.terms(value).items()
        plain = [(index, term) for index, term in terms if _form(term) in (SAME, CLEANED)]
        return [(index, columns_in(term)[0]) for index, term in plain if self.occurrences[index].fixes(term)]

    def _are_linked(self, value: Node, other: Node) -> bool:
        pairs = {(link[:2], link[2:4]) for link in self.links}
        return any({(a, b), (b, a)} & pairs for a in self._fixed(value) for b in self._fixed(other))

    def _equate(self, conditions: Iterable[Node], filtered: Iterable[int], kept: Iterable[int] | None = None) -> None:
        """Conditions that filter the `filtered` uses. Rows of the others, or just of `kept`, stay if they meet none."""
        own, preserved = set(filtered), None if kept is None else set(kept)
        for condition in (each for each in conditions if isinstance(each, exp.EQ | exp.NullSafeEQ)):
            sides = condition.this, condition.expression
            for one, other in (sides, sides[::-1]):
                for ours, theirs in ((a, b) for a in self._fixed(one) for b in self._fixed(other) if b[0] in own):
                    if ours[0] not in own and (preserved is None or ours[0] in preserved):
                        self.links.append(Link(*ours, *theirs, "outer"))
                    elif ours[0] in own and ours[0] < theirs[0] and preserved is None:
                        self.links.append(Link(*ours, *theirs, "inner"))
            terms = [self.terms(each) for each in sides]
            if preserved is None and all(each.keys() <= own for each in terms):
                self._terms[sides[0]], self._terms[sides[1]] = terms[1] | terms[0], terms[0] | terms[1]


def columns_in(term: Node) -> Columns:
    return tuple(sorted({each.name for each in term.find_all(exp.Column)}))


def _form(term: Node) -> str:
    if type(term) is exp.Column:
        return SAME
    if isinstance(term, exp.Cast) or (called(term) in _CLEANING and len(term.expressions) == 1):
        inner = term.this if isinstance(term, exp.Cast) else term.expressions[0]
        if _form(inner) in (SAME, CLEANED):
            return CLEANED
    shape = replace(term, lambda node: exp.Null() if type(node) is exp.Column else None)
    return hashlib.sha256(repr(shape).encode()).hexdigest()[:8]


def _is_atom(node: Node) -> bool:
    return type(node) is exp.Column
