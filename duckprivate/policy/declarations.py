"""What the user has said about each source.

A `source` is a canonical key, as `keys` describes. A `name` is the text that the user typed.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, assert_never

from duckprivate.policy.history import Step, Version, after, with_views

if TYPE_CHECKING:
    from duckprivate.policy.owners import Owners


@dataclass(frozen=True)
class Public:
    """A source that owes nothing to private data, or is the stored output of a release."""

    source: str
    name: str
    fingerprint: str
    released: bool = False
    anyway: bool = False  # the user overruled a stop


@dataclass(frozen=True)
class Via:
    """The person of a row is the person of the parent's row where `parent_column` equals `column`."""

    column: str
    parent: str
    parent_name: str
    parent_column: str


@dataclass(frozen=True)
class Private:
    """A source about people, and the way to tell whose each row is."""

    source: str
    name: str
    unit: str | None = None
    one_row_per_person: bool = False
    via: Via | None = None
    anyway: bool = False  # the user overruled a stop


@dataclass(frozen=True)
class Domain:
    """The possible values of a column. `column` is in lower case, and `values` is opaque here."""

    source: str
    name: str
    column: str
    values: str


@dataclass(frozen=True)
class Reading:
    """How a source with guessed types is read. `text` is opaque here, and None if there is nothing to settle.

    A table's reading holds for as long as it has these `columns`.
    """

    source: str
    text: str | None
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Undeclared:
    """The end of a source's declaration, its reading and its domains. Its history is a fact, and stays."""

    source: str


Declaration = Public | Private | Domain | Reading
Change = Declaration | Undeclared | Step


@dataclass(frozen=True)
class Policy:
    """The declarations and the history at one moment. `domains` is keyed by source and column."""

    sources: Mapping[str, Public | Private] = field(default_factory=lambda: MappingProxyType({}))
    domains: Mapping[tuple[str, str], Domain] = field(default_factory=lambda: MappingProxyType({}))
    readings: Mapping[str, Reading] = field(default_factory=lambda: MappingProxyType({}))
    history: Mapping[str, Version] = field(default_factory=lambda: MappingProxyType({}))
    declared_at: Mapping[str, Version] = field(default_factory=lambda: MappingProxyType({}))  # of private sources
    steps: int = 0

    @cached_property
    def owners(self) -> "Owners":
        from duckprivate.policy.owners import Owners  # it reads these declarations

        return Owners(self)

    def after(self, changes: Iterable[Change]) -> "Policy":
        """Apply changes in order. If they come to nothing, the result is this very object."""
        sources, domains, readings = dict(self.sources), dict(self.domains), dict(self.readings)
        history, declared_at, steps = dict(self.history), dict(self.declared_at), self.steps
        for change in changes:
            match change:
                case Public() | Private():
                    sources[change.source] = change
                    if isinstance(change, Private):
                        declared_at[change.source] = history.get(change.source) or Version(change.source)
                case Domain():
                    domains[change.source, change.column] = change
                case Reading():
                    readings[change.source] = change
                case Undeclared():
                    sources.pop(change.source, None)
                    readings.pop(change.source, None)
                    domains = {key: each for key, each in domains.items() if each.source != change.source}
                case Step():
                    if version := after(change, history, steps + 1):
                        steps = with_views(version, history, steps + 1)
                case _:
                    assert_never(change)
        is_same = (sources, domains, readings) == (self.sources, self.domains, self.readings)
        if is_same and (declared_at, steps) == (self.declared_at, self.steps):
            return self
        return Policy(
            MappingProxyType(sources),
            MappingProxyType(domains),
            MappingProxyType(readings),
            MappingProxyType(history),
            MappingProxyType(declared_at),
            steps,
        )
