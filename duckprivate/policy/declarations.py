"""What the user has said about each source.

A `source` is a canonical key, which this package only compares. A `name` is the text that the user typed.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import assert_never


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
    """The end of a source's declaration, its reading and its domains. Its lineage is a fact, and stays."""

    source: str


@dataclass(frozen=True)
class Lineage:
    """The sources that one was made from. The keys are sorted."""

    source: str
    ancestors: tuple[str, ...]


Declaration = Public | Private | Domain | Reading
Change = Declaration | Undeclared | Lineage


@dataclass(frozen=True)
class Policy:
    """The declarations and lineage at one moment. `domains` is keyed by source and column."""

    sources: Mapping[str, Public | Private] = field(default_factory=lambda: MappingProxyType({}))
    domains: Mapping[tuple[str, str], Domain] = field(default_factory=lambda: MappingProxyType({}))
    ancestors: Mapping[str, frozenset[str]] = field(default_factory=lambda: MappingProxyType({}))
    readings: Mapping[str, Reading] = field(default_factory=lambda: MappingProxyType({}))

    def after(self, changes: Iterable[Change]) -> "Policy":
        """Apply changes in order. If they come to nothing, the result is this very object."""
        sources, domains, ancestors = dict(self.sources), dict(self.domains), dict(self.ancestors)
        readings = dict(self.readings)
        for change in changes:
            match change:
                case Public() | Private():
                    sources[change.source] = change
                case Domain():
                    domains[change.source, change.column] = change
                case Reading():
                    readings[change.source] = change
                case Undeclared():
                    readings.pop(change.source, None)
                    sources.pop(change.source, None)
                    domains = {key: each for key, each in domains.items() if each.source != change.source}
                case Lineage(ancestors=()):
                    ancestors.pop(change.source, None)
                case Lineage():
                    ancestors[change.source] = frozenset(change.ancestors)
                case _:
                    assert_never(change)
        if (sources, domains, ancestors, readings) == (self.sources, self.domains, self.ancestors, self.readings):
            return self
        return Policy(
            MappingProxyType(sources),
            MappingProxyType(domains),
            MappingProxyType(ancestors),
            MappingProxyType(readings),
        )
