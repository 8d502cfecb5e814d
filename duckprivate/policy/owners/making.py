"""Judge one step over private rows."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from duckprivate.policy.history import CLEANED, JOINED, ONCE, SAME, UNNESTED, Columns, Step, Use
from duckprivate.policy.owners.owner import PERSON, Fault, Id, Owner


class Making:
    """A step keeps people apart if all the rows that bear on each row are one person's."""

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
        # Without knowing an input's person, all that is sure to mix people is to take all its rows together.
        is_sure = is_known or any(use.by == () and not self._is_linked(index) for index, use in self._uses.items())
        faults += [replace(each, certain=each.certain and is_sure) for each in self._mixing(ids)]
        faults += self._numbering()
        if any(self._step.uses[index].by == () and not self._is_linked(index) for index in unknown):
            faults.append(Fault("uses all the rows of a source that is not declared public", self._step, False))
        fault = max(faults, key=lambda each: each.certain, default=None)
        if fault and not fault.certain:
            units = (
                each.output
                for n, use in self._uses.items()
                for each in use.gives
                if each.columns == (self._private[n].unit or fault.unit,)
            )
            fault = replace(fault, unit=next(units, None))
        loads = frozenset((use.source, use.stamp) for use in self._uses.values() if use.stamp)
        return Owner(
            owners[0].origin,
            ids,
            self._is_single(),
            known=is_known,
            fault=fault,
            loads=loads,
            numbered=self._numbered(),
        )

    def _numbered(self) -> frozenset[str]:
        """The columns that hold such a number, from this step or an earlier one."""
        passed = (
            given.output
            for index, use in self._uses.items()
            for given in use.gives
            if self._private[index].numbered.intersection(given.columns)
        )
        return frozenset((*passed, *(label for label, _ in self._step.numbered)))

    def _id(self, columns: Columns) -> Id | None:
        """What these columns of the result identify, if every private row that bears on a row has their person."""
        anchors, forms = dict[int, Id](), set[tuple[str, ...]]()
        is_declared = columns in self._traced.values()
        for index, use in self._uses.items():
            givens, owner = [each for each in use.gives if each.output in columns], self._private[index]
            found = owner.ids.get(use.pulled(columns))
            if not found and is_declared and owner.single and use.by is None and use.pulled(columns):
                found = Id(next(kind for kind, each in self._traced.items() if each == columns), is_declared=False)
            is_same = all(each.form == SAME for each in givens)
            if found and (is_same or is_declared) and (all(each.local for each in givens) or self._is_apart(index)):
                anchors[index] = Id(found.kind, found.is_declared and is_same)
                forms.add(tuple(SAME if each.form == CLEANED else each.form for each in givens))
        kinds = {each.kind for each in anchors.values()}
        if len(kinds) != 1 or len(forms) != 1 or self._reached(anchors) != self._uses.keys():
            return None
        return Id(kinds.pop(), all(each.is_declared for each in anchors.values()))

    def _is_linked(self, index: int) -> bool:
        return any(index in (link.use, link.other) for link in self._step.links)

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
        owners = self._private.values()
        # Rows that are matched, or that stand for their duplicates, by such a key as an order's number may well
        # be one person's.
        is_matched = self._step.links and all(
            self._is_apart(index) or (self._is_linked(index) and not use.grouped) for index, use in self._uses.items()
        )
        shows_people = all(each.declared and each.unit for each in owners) and self._step.mode != "changes"
        if is_matched and not shows_people and not any(each.declared and each.single for each in owners):
            yield Fault("matches rows on something other than the person", self._step, certain=False)
        elif any(
            use.by and not use.summed and self._reached([n]) == self._uses.keys() for n, use in self._uses.items()
        ):
            yield Fault("keeps one row for each key, and that key is not the person", self._step, certain=False)
        else:
            yield Fault("mixes the rows of several people", self._step, certain=True)

    def _numbering(self) -> Iterator[Fault]:
        for label, is_ordered in self._step.numbered:
            if (label,) not in self._traced.values():
                cause = f"makes {label} count other people's rows" if label else "goes by the numbers of rows"
                yield Fault(cause, self._step, certain=is_ordered)

    def _is_single(self) -> bool:
        anchors = self._anchors()
        sources = {self._uses[index].source for index in anchors}
        if len(anchors) > 1 and (
            len(sources) < len(anchors) or any(self._private[index].declared for index in anchors)
        ):
            return False
        return bool(anchors) and all(self._stays_single(self._uses[index], self._private[index]) for index in anchors)

    def _stays_single(self, use: Use, owner: Owner) -> bool:
        """Where only the result is declared, its joins are taken to be look-ups, and its own id has the last word."""
        is_one_each = owner.single if use.by is None else use.grouped and owner.ids.get(use.by, Id("")).kind == PERSON
        return is_one_each and use.repeats <= (
            ONCE if owner.declared else UNNESTED if self._traced.get(PERSON) else JOINED
        )
