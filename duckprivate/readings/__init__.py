"""How a source whose types are guessed is read: settled at its declaration, and kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from duckprivate.sql.database import Database
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node


@dataclass(frozen=True)
class Settled:
    reading: str | None
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Read:
    item: Node
    guessed: frozenset[str] = frozenset()
    any_case: frozenset[str] = frozenset()


def settle(
    source: Source,
    database: Database,
    *,
    private: bool,
    person: str | None,
    keys: Sequence[str],
    loaded_from: Sequence[Source],
    anyway: bool,
    again: Callable[[str | None], str],
) -> Settled:
    return Settled(None)


def read(source: Source, reading: str | None, database: Database, only: str | None = None) -> Read:
    return Read(source.scan)


def require_true(source: Source, reading: str, database: Database) -> None:
    pass
