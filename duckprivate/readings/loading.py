"""What DuckDB lost, or had to guess, when it loaded a table from a file. No reading of the table can mend that."""

import re
from collections.abc import Mapping
from contextlib import suppress

from duckprivate.errors import PrivacyError
from duckprivate.readings.cells import sql
from duckprivate.readings.holder import Holder
from duckprivate.readings.reading import Column, Reading
from duckprivate.readings.rows import Rows
from duckprivate.sql.database import Database
from duckprivate.sql.refusals import quoted, spelled
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import fold, select


def ask_about_one_column(table: Rows, holder: Holder, file: Source) -> None:
    [first, *others] = table.cells
    if not others and re.search(r"[,;\t|]", first):
        _ask(holder, file, "DuckDB loaded the whole of each line as one column, as it does if one line is uneven.")


def ask_about_load(
    table: Rows, holder: Holder, file: Source, contents: Rows, reading: Reading, doubts: Mapping[str, str]
) -> None:
    """`contents` and `reading` are the file's, as its own declaration would have them, and `doubts` its questions."""
    try:
        guessed = {fold(label): kind for label, kind in table.database.columns(file)}
    except PrivacyError:
        # Then it was loaded with options of the user's, which we do not know.
        return
    stored = {fold(label): table.type_of(label) for label in table.cells}
    ours = {fold(label) for label in contents.cells}
    if stored.keys() & (guessed.keys() - ours) and len(ours - guessed.keys()) > len(ours) / 2:
        _ask(holder, file, "DuckDB took another line for the header, as it does after a title or an uneven line.")
    for each in reading.columns:
        kind = guessed.get(fold(each.name))
        if kind is None or kind != stored.get(fold(each.name)) or kind == "VARCHAR":
            continue
        if each.name in doubts:
            _ask(holder, file, f"DuckDB had to guess as it loaded the table: {doubts[each.name]}")
        elif kind == "BIGINT" and each.type == "DOUBLE" and _has_fraction(contents, each):
            problem = f"DuckDB rounded the fractions of {spelled(each.name)}, since its first rows are whole."
            _ask(holder, file, problem, "sample_size := -1")


def ask_about_comparisons(
    database: Database, holder: Holder, file: Source, reading: Reading, compared: frozenset[str]
) -> None:
    """One odd cell makes a column text, and then changes how everyone's cells are ordered and compared."""
    with suppress(PrivacyError):
        compared &= {fold(label) for label, kind in database.columns(file) if kind in ("VARCHAR", "JSON")}
    for each in reading.columns:
        if fold(each.name) in compared and each.type != "VARCHAR":
            problem = (
                f"{spelled(each.name)} was ordered or compared as text, and most of its cells are {each.type_name}."
            )
            stated = f"{quoted(each.name)}: {quoted(each.type_name)}"
            is_csv = file.format == "csv"
            _ask(
                holder,
                file,
                problem,
                f"types := {{{stated}}}, nullstr := ..." if is_csv else f"columns := {{{stated}, ...}}",
            )


def _has_fraction(contents: Rows, each: Column) -> bool:
    where = [*contents.kept, *contents.fits, sql("$x <> trunc($x)", x=contents.value(each))]
    return bool(contents.fetch(select([sql("1")], contents.item, where=where, limit=1)))


def _ask(holder: Holder, file: Source, problem: str, option: str = "...") -> None:
    reader = f"read_{file.format}({quoted(file.name)}, {option})"
    holder.ask(problem, f"Declare the file itself, or load the table again from {reader}.\nIf the table is right:")
