"""Whose rows each source holds. This is the one judgement of that, from the declarations and the steps that we saw.

It goes backwards first: from each private source to the columns that its person came from, since those sources hold
people too, declared or not. It then goes forwards, and gives each version of a source an `Owner`, or None if it holds
nothing private.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce

from duckprivate.policy.declarations import Policy, Private, Public, Via
from duckprivate.policy.history import (
    CLEANED,
    JOINED,
    ONCE,
    PREVIEW,
    SAME,
    UNSEEN,
    Columns,
    Step,
    Use,
    Version,
    ancestry,
    version_of,
)
from duckprivate.policy.keys import Overlapping, matches, patterns_of, table_of

PERSON = "person"
ROW: Columns = ()  # in place of columns: each row is a person

_RELOADS = 50  # how many of a private table's earlier loads still count as its ancestors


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


@dataclass(frozen=True)
class Owner:
    origin: str  # the name of a private source that the rows come from, or that came from them
    ids: Mapping[Columns, Id] = field(default_factory=dict)
    single: bool = False  # no person has two rows
    declared: bool = False  # all that went into it was declared, or is public
    known: bool = True  # if not, a ledger of format 1 says what it was made from, and not how
    fault: Fault | None = None

    @property
    def unit(self) -> str | None:
        return next(
            (columns[0] for columns, each in self.ids.items() if each == Id(PERSON) and len(columns) == 1), None
        )


class Owners:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._private = {key: each for key, each in policy.sources.items() if isinstance(each, Private)}
        self._vias = {self._kind(each.via): each.via for each in self._private.values() if each.via}
        self._traced: dict[Version, dict[str, Columns]] = {}
        self._origins: dict[Version, str] = {}
        self._owners: dict[Version, Owner | None] = {}
        self._clean: dict[Version, bool] = {}
        self._added: dict[Version, set[Version]] = {}
        for declaration in sorted(self._private.values(), key=lambda each: each.one_row_per_person):
            self._trace_declared(declaration)
        self._files = Overlapping[Version]({each.source: each for each in self._traced if not each.inputs})

    def version(self, key: str) -> Version:
        return version_of(key, self._policy.history)

    def of(self, version: Version) -> Owner | None:
        if version not in self._owners:
            for each in _oldest_first(ancestry([version], self._owners.__contains__)):
                self._clean[each] = self._is_clean(each)
                self._owners[each] = self._judged(each)
        return self._owners[version]

    def inherited(self, key: str, name: str) -> Private | None:
        """The declaration that a table needs no statement for."""
        owner = self.of(self.version(key)) if key in self._policy.history else None
        if not owner or not owner.declared or not owner.known or owner.fault:
            return None
        if owner.unit:
            return Private(key, name, owner.unit)
        for columns, each in owner.ids.items():
            if each.is_declared and each.kind in self._vias:
                return Private(key, name, via=replace(self._vias[each.kind], column=columns[0]))
        return Private(key, name, one_row_per_person=True) if owner.single else None

    def fault(self, key: str) -> Fault | None:
        owner = self.of(self.version(key))
        return owner.fault if owner else None

    def unique_column(self, key: str) -> str | None:
        """For a source that is declared to have one row for each person: a column by which that can be checked."""
        owner = self._derived(self.version(key)) if self.of(self.version(key)) else None
        return owner.unit if owner and not owner.single else None

    def private_origin(self, keys: Iterable[str]) -> str | None:
        """What private thing any of these was made from, in words."""
        versions = ancestry(map(self.version, keys))
        if any(each.source == PREVIEW for each in versions):
            return "a preview, which is not private"
        for version in reversed(versions):
            if owner := self.of(version):
                is_own = owner.declared or version.source in self._private
                return (
                    f"the private source {owner.origin}" if is_own else f"the same rows as the private {owner.origin}"
                )
        return None

    def shared_source(self, keys: Iterable[str], own_key: str) -> tuple[str, str] | None:
        """A source that is not public and went into both these and a private source, and the name of that."""
        own = [each for each in self.sources_of(keys, own_key) if _is_outside(each) and each.source != own_key]
        for key, declaration in self._private.items() if own else ():
            theirs = Overlapping({each.source: each for each in self.sources_of([key])})
            for version in own:
                if any(not each.step or each == version for each in theirs.find(version.source)):
                    return version.source, declaration.name
        return None

    def sources_of(self, keys: Iterable[str], but: str = "") -> list[Version]:
        """These and what they were made from, without going through what is public, `but` for one source."""
        return ancestry(map(self.version, keys), lambda each: each.source != but and self._is_public(each))

    def is_clean(self, version: Version) -> bool:
        """Whether we saw that it was made from constants, public sources and releases alone."""
        self.of(version)
        return self._is_public(version) or (self._clean[version] and not (version.step and version.step.empty))

    def was_seen_made(self, version: Version) -> bool:
        """As `is_clean`, whatever it is declared to be."""
        self.of(version)
        return self._clean[version] and not (version.step and version.step.empty)

    def _is_public(self, version: Version) -> bool:
        return isinstance(self._policy.sources.get(version.source), Public)

    def _is_from_public(self, version: Version) -> bool:
        """It is public, or was made from public sources alone."""
        return self._is_public(version) or (bool(version.parents) and all(map(self._is_public, version.parents)))

    def _is_clean(self, version: Version) -> bool:
        step = version.step
        if not step or (version.earlier and not self._clean[version.earlier]) or not (step.understood or step.sql):
            return False
        return all(self.is_clean(each) for key, each in version.inputs.items() if key not in step.views)

    def _kind(self, via: Via) -> str:
        """A key that is its parent's person, or leads on to it, is of that kind."""
        for _ in self._private:
            parent = self._private.get(via.parent)
            if parent and (parent.unit or "").lower() == via.parent_column.lower():
                return PERSON
            if not (parent and parent.via and parent.via.column.lower() == via.parent_column.lower()):
                break
            via = parent.via
        return f"{via.parent}.{_folded(via.parent_column)[0]}"

    def _named_by(self, declaration: Private) -> tuple[str, Columns]:
        if declaration.via:
            return self._kind(declaration.via), _folded(declaration.via.column)
        return PERSON, _folded(declaration.unit) if declaration.unit else ROW

    # Backwards

    def _trace_declared(self, declaration: Private) -> None:
        current = self.version(declaration.source)
        loads = [each.before for each in current.and_before() if each.step and each.step.mode == "makes"]
        for version in (current, *filter(None, () if _is_frame(current) else loads[:_RELOADS])):
            self._trace(version, *self._named_by(declaration), declaration, past_declared=False)
        for kind, via in self._vias.items():
            if via.parent == declaration.source and kind != PERSON:
                self._trace(current, kind, _folded(via.parent_column), declaration, past_declared=True)

    def _trace(self, start: Version, kind: str, columns: Columns, of: Private, past_declared: bool) -> None:
        waiting = [(start, columns)]
        while waiting:
            version, columns = waiting.pop()
            is_others = version.source in self._private and version.source != of.source and not past_declared
            if is_others or self._is_public(version) or version.source == UNSEEN:
                continue
            if kind not in self._traced.setdefault(version, {}):
                self._traced[version][kind] = columns
                self._origins.setdefault(version, of.name)
                waiting += [each for each in self._came_from(version, columns) if each[1] or not past_declared]

    def _came_from(self, version: Version, columns: Columns) -> Iterator[tuple[Version, Columns]]:
        step = version.step
        if not step or version.earlier:
            yield from ((each, columns) for each in ([version.earlier] if version.earlier else version.inputs.values()))
        if step and not step.understood:
            others = [each for key, each in version.inputs.items() if key not in step.views]
            yield from ((each, ROW) for each in others if step.sql or len(others) == 1)
        if not step or not step.uses:
            return
        found = {index: pulled for index, use in enumerate(step.uses) if (pulled := _pulled(use, columns))}
        for link in (*step.links, *reversed(step.links)):
            for (one, own), (other, theirs) in ((link[:2], link[2:4]), (link[2:4], link[:2])):
                if found.get(one) == (own,):
                    found.setdefault(other, (theirs,))
        if not found:
            open_uses = {
                n: use for n, use in enumerate(step.uses) if not self._is_from_public(version.inputs[use.source])
            }
            leading = {index: use for index, use in open_uses.items() if use.leads} or open_uses
            found = {index: use.by or ROW for index, use in leading.items()}
        yield from ((version.inputs[step.uses[index].source], pulled) for index, pulled in found.items())

    # Forwards

    def _judged(self, version: Version) -> Owner | None:
        derived, traced = self._derived(version), self._traced.get(version, {})
        declaration = self._private.get(version.source)
        if _is_frame(version) and version.step != self._policy.history[version.source].step:
            declaration = None
        if version.step and version.step.empty and not derived:
            return None
        if not declaration:
            return derived or (_holding(self._origins[version], traced) if traced else self._overlapping(version))
        kind, columns = self._named_by(declaration)
        own = _holding(declaration.name, {kind: columns, **traced})
        fault = derived and version.step and _contradiction(derived, kind, traced.get(kind, columns), version.step)
        ids = {**(derived.ids if derived else {}), **own.ids}
        if fault and (fault.certain or not declaration.anyway):
            return Owner(declaration.name, ids, declared=True, fault=fault)
        return replace(own, ids=ids, declared=True)

    def _overlapping(self, version: Version) -> Owner | None:
        """Files that hold people, under another name."""
        for other in self._files.find(version.source):
            if other.source != version.source and not (table_of(other.source) and table_of(version.source)):
                declaration = self._private.get(other.source)
                is_part = all(matches(each, other.source) for each in patterns_of(version.source))
                return replace(
                    _holding(self._origins[other], self._traced[other]), declared=bool(declaration) and is_part
                )
        return None

    def _derived(self, version: Version) -> Owner | None:
        """What its making shows."""
        step = version.step
        if not step:
            parts = [owner for each in version.inputs.values() if (owner := self._owners[each])]
            return replace(reduce(_stacked, parts), declared=False) if parts else None
        made = self._made(version, step)
        if not (earlier := version.earlier):
            return made
        before = self._owners[earlier]
        if made and before:
            return replace(_stacked(before, made), single=before.single and made.single and self._is_new(version))
        rest = [earlier] if made else [version.inputs[use.source] for use in step.uses]
        is_accounted = all(self._is_public(each) or self._clean[each] for each in rest)
        return (owner := made or before) and replace(owner, declared=owner.declared and is_accounted)

    def _is_new(self, version: Version) -> bool:
        """Whether the rows that a step adds are of other people than those before, as far as declarations tell."""
        assert version.step
        declared = {each for each in version.inputs.values() if (owner := self._owners[each]) and owner.declared}
        earlier = ancestry([version.earlier] if version.earlier and declared else [])
        return not any(each.source != version.source and self._owners[each] for each in earlier)

    def _made(self, version: Version, step: Step) -> Owner | None:
        """The owner of the rows that a step's query gives."""
        if not step.understood:
            parts = [owner for each in version.inputs.values() if (owner := self._owners[each])]
            if not parts or not step.sql:
                return Owner(parts[0].origin, known=False) if parts else None
            faults = [each.fault for each in parts if each.fault and each.fault.certain]
            return Owner(parts[0].origin, fault=[*faults, Fault("cannot be followed", step, certain=False)][0])
        inputs = [version.inputs[use.source] for use in step.uses]
        private = {index: owner for index, each in enumerate(inputs) if (owner := self._owners[each])}
        if not private:
            return None
        unknown = [index for index, each in enumerate(inputs) if index not in private and not self.is_clean(each)]
        owner = _Making(step, private, self._traced.get(version, {})).owner(unknown)
        return replace(owner, declared=not unknown and all(each.declared for each in private.values()))


class _Making:
    """One step over private rows. It keeps people apart if all the rows that bear on each row are one person's."""

    def __init__(self, step: Step, private: Mapping[int, Owner], traced: Mapping[str, Columns]) -> None:
        self._step, self._private, self._traced = step, private, traced
        self._uses = {index: step.uses[index] for index in private}

    def owner(self, unknown: Iterable[int]) -> Owner:
        """`unknown` are the uses of sources that are neither public nor known to hold people."""
        owners = list(self._private.values())
        outputs = dict.fromkeys((given.output,) for use in self._uses.values() for given in use.gives)
        named = [*outputs, *filter(None, self._traced.values())]
        ids = {columns: found for columns in named if (found := self._id(columns))}
        faults = [each.fault for each in owners if each.fault]
        is_known = all(each.known for each in owners)
        faults += [*self._mixing(ids), *self._numbering(ids)] if is_known else []
        linked = {index for link in self._step.links for index in (link.use, link.other)}
        if any(self._step.uses[index].by == () and index not in linked for index in unknown):
            faults.append(Fault("uses all the rows of a source that is not declared public", self._step, False))
        fault = max(faults, key=lambda each: each.certain, default=None)
        return Owner(owners[0].origin, ids, self._is_single(), known=is_known, fault=fault)

    def _id(self, columns: Columns) -> Id | None:
        """What these columns of the result identify, if every private row that bears on a row has their person."""
        anchors, forms = dict[int, Id](), set[tuple[str, ...]]()
        is_declared = columns in self._traced.values()
        for index, use in self._uses.items():
            givens, owner = [each for each in use.gives if each.output in columns], self._private[index]
            found = owner.ids.get(_pulled(use, columns))
            if not found and is_declared and owner.single and use.by is None and _pulled(use, columns):
                found = Id(next(kind for kind, each in self._traced.items() if each == columns), is_declared=False)
            is_same = all(each.form == SAME for each in givens)
            if found and (is_same or is_declared) and (all(each.local for each in givens) or self._is_apart(index)):
                anchors[index] = Id(found.kind, found.is_declared and is_same)
                forms.add(tuple(SAME if each.form == CLEANED else each.form for each in givens))
        kinds = {each.kind for each in anchors.values()}
        if len(kinds) != 1 or len(forms) != 1 or self._reached(anchors) != self._uses.keys():
            return None
        return Id(kinds.pop(), all(each.is_declared for each in anchors.values()))

    def _is_apart(self, index: int) -> bool:
        """Whether the rows of one use that bear on a row are one person's."""
        by = self._uses[index].by
        return by is None or any(set(columns) <= set(by) for columns in self._private[index].ids)

    def _reached(self, anchors: Iterable[int]) -> set[int]:
        """The uses that are tied to the anchors' person.

        An outer link can be followed backwards only from rows that are sure to be there, so those steps come first.
        """
        reached = set(anchors)
        links = [link for link in self._step.links if {link.use, link.other} <= self._uses.keys()]
        links = [link for link in links if link.kind == "upsert" or self._is_same_person(*link[:4])]
        for backwards in (True, False):
            for link in links * len(links):
                start, end = (link.other, link.use) if backwards else (link.use, link.other)
                if start in reached or (link.kind == "inner" and end in reached):
                    reached |= {start, end}
        return reached

    def _is_same_person(self, use: int, column: str, other: int, other_column: str) -> bool:
        ours, theirs = self._private[use].ids.get((column,)), self._private[other].ids.get((other_column,))
        return bool(ours and theirs and ours.kind == theirs.kind)

    def _anchors(self) -> list[int]:
        """For a result that does not show its person: uses from which all the others are reached."""
        apart = [index for index in self._uses if self._is_apart(index)]
        for anchors in (*([index] for index in apart), [index for index in apart if self._uses[index].leads]):
            if self._reached(anchors) == self._uses.keys():
                return anchors
        return []

    def _mixing(self, ids: Mapping[Columns, Id]) -> Iterator[Fault]:
        if ids or self._anchors():
            return
        # Rows that are matched on something like an order's number may well be one person's.
        is_unsure = self._step.mode == "changes" or not all(
            each.unit and each.declared for each in self._private.values()
        )
        linked = {index for link in self._step.links for index in (link.use, link.other)}
        is_matched = all(index in linked or self._is_apart(index) for index in self._uses)
        is_summed = any(use.grouped and not self._is_apart(index) for index, use in self._uses.items())
        is_matched = is_matched and not is_summed and (bool(linked) or self._step.mode == "changes")
        if is_unsure and is_matched and not any(each.single and each.declared for each in self._private.values()):
            yield Fault("matches rows on something other than the person", self._step, certain=False)
        else:
            yield Fault("mixes the rows of several people", self._step, certain=True)

    def _numbering(self, ids: Mapping[Columns, Id]) -> Iterator[Fault]:
        for label, is_ordered in self._step.numbered:
            if (label,) not in self._traced.values():
                yield Fault(f"makes {label} count other people's rows", self._step, certain=is_ordered)

    def _is_single(self) -> bool:
        anchors = self._anchors()
        if len(anchors) > 1 and any(self._private[index].declared for index in anchors):
            return False
        return bool(anchors) and all(self._stays_single(self._uses[index], self._private[index]) for index in anchors)

    @staticmethod
    def _stays_single(use: Use, owner: Owner) -> bool:
        """Where only the result is declared, its joins are taken to be look-ups."""
        is_one_each = owner.single if use.by is None else use.grouped and owner.ids.get(use.by, Id("")).kind == PERSON
        return is_one_each and use.repeats <= (ONCE if owner.declared else JOINED)


def _contradiction(derived: Owner, kind: str, columns: Columns, step: Step) -> Fault | None:
    """Between a declaration and what we saw."""
    if derived.fault or not derived.known:
        return derived.fault
    if columns == ROW:
        return None if derived.single or derived.unit else Fault("may give a person several rows", step, False)
    found = derived.ids.get(columns)
    if (found and found.kind == kind) or (derived.single and not derived.unit):
        return None
    if derived.unit:
        return Fault(f"makes {derived.unit} the person", step, certain=derived.declared and kind == PERSON)
    return Fault("does not pass the person on", step, certain=False)


def _is_outside(version: Version) -> bool:
    """A file, a DataFrame, or a table that we did not see made."""
    return _is_frame(version) or (not version.step and not version.inputs and version.source != UNSEEN)


def _is_frame(version: Version) -> bool:
    return version.step is not None and version.step.digest.startswith("columns ")


def _holding(origin: str, columns: Mapping[str, Columns]) -> Owner:
    ids = {each: Id(kind) for kind, each in sorted(columns.items(), key=lambda pair: pair[0] == PERSON) if each}
    return Owner(origin, ids, single=columns.get(PERSON) == ROW)


def _stacked(one: Owner, other: Owner) -> Owner:
    ids = {
        columns: Id(each.kind, each.is_declared and other.ids[columns].is_declared)
        for columns, each in one.ids.items()
        if columns in other.ids and other.ids[columns].kind == each.kind
    }
    fault = max(filter(None, (one.fault, other.fault)), key=lambda each: each.certain, default=None)
    return Owner(one.origin, ids, False, one.declared and other.declared, one.known and other.known, fault)


def _pulled(use: Use, columns: Columns) -> Columns:
    """The source's columns that give these of the result, or none."""
    givens = [each for each in use.gives if each.output in columns]
    return tuple(sorted({name for each in givens for name in each.columns})) if len(givens) == len(columns) else ()


def _folded(column: str) -> Columns:
    return ("".join(each.lower() if each.isascii() else each for each in column),)


def _oldest_first(versions: Iterable[Version]) -> list[Version]:
    """A glob over written files has the negative of its newest file's number."""
    return sorted(versions, key=lambda each: (abs(each.number), each.number < 0))
