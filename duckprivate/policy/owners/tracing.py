"""Go back from each private source to the columns that its person came from.

Those sources hold people too, whether or not they are declared. Where two declarations lead to one source, the first
says who its people are, and a named column goes before one row for each person.
"""

import string
from collections.abc import Iterator
from itertools import takewhile

from duckprivate.policy.declarations import Policy, Private, Public, Via
from duckprivate.policy.history import UNSEEN, Columns, Version, spread, version_of
from duckprivate.policy.owners.owner import PERSON, ROW

_RELOADS = 50  # how many of a private table's earlier loads still count as its ancestors
_FOLDED = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class Tracing:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self.private = {key: each for key, each in policy.sources.items() if isinstance(each, Private)}
        self.vias = {self._kind(each.via): each.via for each in self.private.values() if each.via}
        self.columns: dict[Version, dict[str, Columns]] = {}  # of each source that holds people: by kind of id
        self.origins: dict[Version, str] = {}  # the name of the declaration that led to it
        for declaration in sorted(self.private.values(), key=lambda each: each.one_row_per_person):
            current = version_of(declaration.source, policy.history)
            made = [each for each in current.and_before() if each.step and each.step.mode == "makes"]
            loads = [] if current.is_frame else [each.before for each in made[:_RELOADS] if each.before]
            for version in (*self._as_declared(current, declaration), current, *loads):
                self._trace(version, *self.id_of(declaration), declaration.name)
            if (via := declaration.via) and (kind := self._kind(via)) != PERSON:
                parent = version_of(via.parent, policy.history)
                self._trace(parent, kind, _folded(via.parent_column), via.parent_name, is_key=True)

    def id_of(self, declaration: Private) -> tuple[str, Columns]:
        """The kind of id that a declaration names, and its columns."""
        if declaration.via:
            return self._kind(declaration.via), _folded(declaration.via.column)
        return PERSON, _folded(declaration.unit) if declaration.unit else ROW

    def is_public(self, version: Version) -> bool:
        return isinstance(self._policy.sources.get(version.source), Public)

    def _as_declared(self, current: Version, declaration: Private) -> list[Version]:
        """The source as it was declared, if it has since been remade from itself: its person is the one it had then."""
        then = self._policy.declared_at.get(declaration.source)
        later = takewhile(lambda each: each != then, current.and_before())
        return [then] if then and any(then.source in each.inputs for each in later) else []

    def _kind(self, via: Via) -> str:
        """A key that is its parent's person, or leads on to it, is of that kind."""
        for _ in self.private:
            parent, key = self.private.get(via.parent), _folded(via.parent_column)
            if parent and parent.unit and _folded(parent.unit) == key:
                return PERSON
            if not (parent and parent.via and _folded(parent.via.column) == key):
                break
            via = parent.via
        return f"{via.parent}.{_folded(via.parent_column)[0]}"

    def _trace(self, start: Version, kind: str, columns: Columns, origin: str, is_key: bool = False) -> None:
        """Another private source has its own say on the person, but a parent's key tells people apart there too."""
        waiting = [(start, columns)]
        while waiting:
            version, columns = waiting.pop()
            is_declared = version.source in self.private and version.source != start.source and not is_key
            if is_declared or self.is_public(version) or version.source == UNSEEN:
                continue
            if kind not in self.columns.setdefault(version, {}):
                self.columns[version][kind] = columns
                self.origins.setdefault(version, origin)
                waiting += self._came_from(version, columns, guesses=not is_key)

    def _came_from(self, version: Version, columns: Columns, guesses: bool) -> Iterator[tuple[Version, Columns]]:
        step, inputs = version.step, version.inputs
        if not step:
            yield from ((each, columns) for each in inputs.values())
            return
        if version.earlier:
            yield version.earlier, columns
        if not step.understood and guesses:
            named = [each for key, each in inputs.items() if key not in step.views]
            yield from ((each, ROW) for each in named if step.sql or len(named) == 1)
        given = {index: pulled for index, use in enumerate(step.uses) if (pulled := use.pulled(columns))}
        found = spread(given, step.links, lambda column: (column,))
        if not found and guesses:
            # No column gives the person, so the people are the rows, or the groups, of the first source.
            uses = {n: use for n, use in enumerate(step.uses) if not self._is_from_public(inputs[use.source])}
            leading = {index: use for index, use in uses.items() if use.leads} or uses
            found = {index: use.by or ROW for index, use in leading.items()}
        yield from ((inputs[step.uses[index].source], pulled) for index, pulled in found.items())

    def _is_from_public(self, version: Version) -> bool:
        return self.is_public(version) or (bool(version.parents) and all(map(self.is_public, version.parents)))


def _folded(column: str) -> Columns:
    return (column.translate(_FOLDED),)
