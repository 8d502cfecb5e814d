"""Whose rows each source holds. This is the one judgement of that, from the declarations and the steps that we saw.

`tracing` goes backwards, to find the undeclared sources that hold people. This then goes forwards, and gives each
version of a source an `Owner`, or None if it holds nothing private.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from duckprivate.policy.declarations import Policy, Private
from duckprivate.policy.history import PREVIEW, UNSEEN, Step, Version, ancestry, version_of
from duckprivate.policy.keys import Overlapping, matches, patterns_of, table_of
from duckprivate.policy.owners.making import Making
from duckprivate.policy.owners.owner import Fault, Owner
from duckprivate.policy.owners.tracing import Tracing

__all__ = ["Fault", "Owners"]


class Owners:
    def __init__(self, policy: Policy) -> None:
        self._history = policy.history
        self._traced = Tracing(policy)
        self._private, self._is_public = self._traced.private, self._traced.is_public
        self._files = Overlapping({each.source: each for each in self._traced.columns if patterns_of(each.source)})
        self._owners: dict[Version, Owner | None] = {}
        self._from_public: dict[Version, bool] = {}
        self._sources: dict[tuple[str, ...], list[Version]] = {}

    def version(self, key: str) -> Version:
        return version_of(key, self._history)

    def of(self, version: Version) -> Owner | None:
        # Oldest first. A glob over written files has the negative of the newest one's number.
        new = ancestry([version], self._owners.__contains__)
        for each in sorted(new, key=lambda each: (abs(each.number), each.number < 0)):
            self._from_public[each] = self._was_made_from_public(each)
            self._owners[each] = self._judged(each)
        return self._owners[version]

    def inherited(self, key: str, name: str) -> Private | None:
        """The declaration that a table needs no statement for."""
        owner = self.of(self.version(key))
        if not owner or not owner.declared or not owner.known or owner.fault:
            return None
        if owner.unit:
            return Private(key, name, owner.unit)
        for columns, each in owner.ids.items():
            if each.is_declared and each.kind in self._traced.vias:
                return Private(key, name, via=replace(self._traced.vias[each.kind], column=columns[0]))
        return Private(key, name, one_row_per_person=True) if owner.single else None

    def fault(self, key: str) -> Fault | None:
        return owner.fault if (owner := self.of(self.version(key))) else None

    def numbered(self, key: str) -> frozenset[str]:
        return owner.numbered if (owner := self.of(self.version(key))) else frozenset()

    def unique_column(self, key: str) -> str | None:
        """For a source that is declared to have one row for each person: a column by which that can be checked."""
        version = self.version(key)
        owner = self._derived(version) if self.of(version) else None
        return owner.unit if owner and not owner.single else None

    def private_origin(self, keys: Sequence[str]) -> str | None:
        """What private thing any of these was made from, in words."""
        versions = ancestry(map(self.version, keys))
        if any(each.source == PREVIEW for each in versions):
            return "a preview, which is not private"
        for owner in filter(None, map(self.of, reversed(versions))):
            return (
                f"the private source {owner.origin}"
                if owner.declared
                else f"the same rows as the private {owner.origin}"
            )
        return None

    def shared(self, keys: Sequence[str], own: str) -> list[tuple[Version, str]]:
        """What went into both these and a private source and is not public, `own` aside, with that source's name."""
        ours = [each for each in self.sources_of(keys, own) if each.source not in (own, UNSEEN)]
        found = []
        for key, declaration in self._private.items() if ours else ():
            theirs = self.sources_of([key])
            files = Overlapping({each.source: each for each in theirs if not each.step})
            common = set(theirs).intersection(ours)
            found += [
                (each, declaration.name)
                for each in ours
                if each in common or (not each.step and files.find(each.source))
            ]
        return found

    def sources_of(self, keys: Sequence[str], but: str = "") -> list[Version]:
        """These and what they were made from, without going through what is public, `but` for one source."""
        if (asked := (but, *keys)) not in self._sources:
            versions = map(self.version, keys)
            self._sources[asked] = ancestry(versions, lambda each: each.source != but and self._is_public(each))
        return self._sources[asked]

    def is_from_public(self, version: Version) -> bool:
        """Whether we saw that it was made from constants, public sources and releases alone."""
        self.of(version)
        return self._from_public[version] and not version.is_empty

    def _is_clean(self, version: Version) -> bool:
        return self._is_public(version) or (self._from_public[version] and not version.is_empty)

    def _was_made_from_public(self, version: Version) -> bool:
        step = version.step
        if (
            not step
            or not (step.understood or step.sql)
            or (version.earlier and not self._from_public[version.earlier])
        ):
            return False
        return step.empty or all(self._is_clean(each) for key, each in version.inputs.items() if key not in step.views)

    def _judged(self, version: Version) -> Owner | None:
        derived, traced = self._derived(version), self._traced.columns.get(version, {})
        declaration = self._private.get(version.source)
        # A name that meant a DataFrame with other columns meant other data.
        if not declaration or (version.is_frame and version.step != self._history[version.source].step):
            if derived and not derived.known and traced:
                return Owner.holding(derived.origin, traced)
            return derived or self._undeclared(version)
        kind, columns = self._traced.id_of(declaration)
        own = Owner.holding(declaration.name, {kind: columns, **traced})
        if not derived or not version.step:
            return replace(
                own, declared=True, fault=derived.fault if derived and derived.fault and derived.fault.certain else None
            )
        fault = derived.against(kind, traced.get(kind, columns), version.step)
        fault = None if fault and declaration.anyway and not fault.certain else fault
        return replace(
            own,
            ids={**derived.ids, **own.ids},
            declared=True,
            fault=fault,
            loads=derived.loads,
            numbered=derived.numbered,
        )

    def _undeclared(self, version: Version) -> Owner | None:
        """It holds people if a private source came from it, or if it is such files under another name."""
        others = [
            each
            for each in self._files.find(version.source)
            if not table_of(each.source) or not table_of(version.source)
        ]
        declared = [each for each in others if each.source in self._private]
        for each in (*declared, *([version] if version in self._traced.columns else others)):
            is_part = each in declared and all(matches(path, each.source) for path in patterns_of(version.source))
            return replace(Owner.holding(self._traced.origins[each], self._traced.columns[each]), declared=is_part)
        return None

    def _derived(self, version: Version) -> Owner | None:
        """What its making shows."""
        step, earlier = version.step, version.earlier
        if not step:
            parts = [owner for each in version.inputs.values() if (owner := self._owners[each])]
            return reduce(Owner.stacked, parts) if parts else None
        made = self._made(version, step)
        if not earlier:
            return made
        before = None if earlier.is_empty else self._owners[earlier]
        if made and before:
            # Rows of a declared source, or of the same file again, may be those of people who are there already.
            is_new = not made.declared and not before.loads & made.loads
            return replace(before.stacked(made), single=before.single and made.single and is_new)
        if made:
            return replace(made, declared=made.declared and (self._is_public(earlier) or self._from_public[earlier]))
        is_accounted = all(self._is_clean(version.inputs[use.source]) for use in step.uses)
        return replace(before, declared=before.declared and is_accounted) if before else None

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
        unknown = [index for index, each in enumerate(inputs) if index not in private and not self._is_clean(each)]
        owner = Making(step, private, self._traced.columns.get(version, {})).owner(unknown)
        return replace(owner, declared=not unknown and all(each.declared for each in private.values()))
