"""How a source whose types are guessed is read: settled at its declaration, and kept.

DuckDB guesses a layout and types from the rows, so one person's row could decide how everyone's are read. Here the
declaration takes what most people's cells have. A release then reads each cell as text, and converts it on its own.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from duckprivate.readings import partitions
from duckprivate.readings.checks import require_fit
from duckprivate.readings.holder import Holder
from duckprivate.readings.reading import Owners, Reading, loads
from duckprivate.readings.restating import require_same_options
from duckprivate.readings.settling import check_comparisons, settle_files, settle_table
from duckprivate.readings.sources import rows_of
from duckprivate.sql.database import Database
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, named, select, subquery


@dataclass(frozen=True)
class Settled:
    reading: str | None  # None if nothing about the source was guessed
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Read:
    item: Node
    guessed: frozenset[str] = frozenset()  # the columns whose type was guessed from private rows
    any_case: frozenset[str] = frozenset()  # the text columns of a private file, or of a table loaded from one


def settle(
    source: Source,
    database: Database,
    *,
    private: bool,
    person: str | None,
    keys: Sequence[str],
    loaded_from: Sequence[Source],
    compared: Mapping[Source, frozenset[str]],
    anyway: bool,
    again: Callable[[str | None], str],
    typed: frozenset[str],
    owners: Owners | None,
) -> Settled:
    """`keys` are the columns that name people or lead to them. `again` writes the declaration with another source.

    `typed` are the columns of a loaded table that the user has cast, and `compared` those that its steps compared.
    """
    holder = Holder(source, again, anyway)
    draft = Reading(source.format or source.kind, private, person or "", anyway=anyway, owners=owners)
    if not anyway:
        check_comparisons(draft, database, keys, compared, holder)
    reading = None
    if (loaded_from and (private or source.kind != "file")) or (private and source.kind == "object"):
        reading = settle_table(draft, database, keys, loaded_from, typed, holder)
    if source.kind == "file" and not reading:
        reading = settle_files(draft, database, keys, holder)
    return Settled(reading.dumps() if reading else None, holder.notes)


def header(source: Source, database: Database) -> list[str]:
    """The columns that a declaration would find in a CSV or JSON file."""
    draft = Reading(source.format, True, "", anyway=True)
    reading = settle_files(draft, database, (), Holder(source, str, True))
    return [each.name for each in reading.columns] if reading else []


def read(source: Source, reading: str | None, database: Database, only: str | None = None) -> Read:
    """A FROM item with the settled types. It reads no row. `only` is a pattern for the paths of the files to keep."""
    if reading is None:
        return Read(
            subquery(select([exp.Star()], source.scan, where=partitions.within(only, None))) if only else source.scan
        )
    settled = loads(reading)
    require_same_options(source, settled)
    rows = rows_of(source, settled, database, is_release=True)
    columns = {label: each for each in settled.columns if (label := rows.find(each.name))}
    values = {
        label: rows.value(each)
        for label, each in columns.items()
        if settled.from_file or each.type != "VARCHAR" or each.whole
    }
    values = {label: rows.text(label) for label in columns} | values
    items = [named(values.get(label, cell), label) for label, cell in rows.cells.items()]
    item = subquery(select(items, rows.item, where=[*partitions.within(only, settled), *rows.kept, *rows.fits]))
    if not settled.private:
        return Read(item)
    guessed = frozenset(label for label, each in columns.items() if not each.stated)
    any_case = frozenset(label for label, each in columns.items() if settled.from_file and each.type == "VARCHAR")
    return Read(item, guessed, any_case)


def require_true(source: Source, reading: str, database: Database, owners: Owners | None = None) -> None:
    """Refuse if the source has changed so that its reading no longer fits. A release calls this before its charge."""
    require_fit(source, replace(loads(reading), owners=owners), database)
