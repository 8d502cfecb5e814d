"""Where a query asks for another reading than the one that was settled, and the declaration that would give it."""

import re
from collections.abc import Sequence
from typing import Any

from duckprivate.readings import options
from duckprivate.readings.columns import choice_of_type, json_types
from duckprivate.readings.reading import SOURCE, Reading, loads
from duckprivate.readings.spellings import traits
from duckprivate.sql.fields import is_number
from duckprivate.sql.refusals import quoted, refuse, spelled
from duckprivate.sql.sources import Source

# The options that change what a row holds. The others steer DuckDB's guesses, its errors or its speed.
_MEANINGFUL = """nullstr types columns names all_varchar normalize_names dateformat timestampformat decimal_separator
    thousands delim quote escape skip header comment null_padding encoding hive_types""".split()
_AS_PRINTED = re.compile(r"0|-?[1-9][0-9]*|-?(?:0|[1-9][0-9]*)\.[0-9]*[1-9]")


def require_same_options(source: Source, reading: Reading) -> None:
    if not reading.declaration:
        return
    given, layout = options.given(source), reading.layout
    found = {"delim": layout.delimiter, "quote": layout.quote, "escape": layout.escape, "skip": layout.skip}
    found |= {"header": layout.has_header, "decimal_separator": _decimal_mark(reading), "encoding": "utf-8"}
    for option in (each for each in _MEANINGFUL if each in given):
        stated = options.stated(given, option)
        stated = stated.replace("\\t", "\t") if option == "delim" else stated
        if option in reading.options and options.stated(given, option) == options.stated(reading.options, option):
            continue
        if option == "delim" and [len(each) for each in layout.headers] == [1] and stated not in layout.headers[0][0]:
            # One column shows no delimiter.
            continue
        if option in reading.options or stated != found.get(option, False):
            raise refuse(
                f"{source.name} is read as its declaration settled, and that has no {option} := {given[option]}.",
                None,
                "A file has one reading in every release and view. Leave the option out, or declare the file with it:",
                _declaring(source, reading, given),
            )


def as_text(source: Source, reading: str | None, label: str) -> Sequence[str]:
    """Advice on how to have a column as text, and its SQL."""
    settled = loads(reading) if reading else None
    if settled and settled.declaration and (choices := _choices_of_text(settled, label)):
        advice = "Use it as that type, or have its cells as they are written:"
        return advice, _declaring(source, settled, {}, **choices[0])
    advice = "Use it as that type, or load it into a table whose types you state. For its value as text, write:"
    return advice, f"CAST({spelled(label)} AS VARCHAR)"


def _choices_of_text(settled: Reading, label: str) -> list[dict[str, Any]]:
    types = json_types(settled, settled.columns)
    if settled.format == "json" and settled.records and label in types:
        return [{"columns": types | {label: "VARCHAR"}}]
    return choice_of_type(settled, label, "VARCHAR")


def first_code(words: Sequence[str], type_name: str) -> str | None:
    """The first that a column of numbers or booleans would not give back, such as '3.10', '02134', '5+' or 'None'."""
    if is_number(type_name):
        return next((each for each in words if not _AS_PRINTED.fullmatch(each)), None)
    is_truth = (each in ("0", "1") or "boolean" in traits(each) for each in words)
    return next((each for each, fits in zip(words, is_truth) if not fits), None) if type_name == "BOOLEAN" else None


def _decimal_mark(reading: Reading) -> str:
    return "," if any(each.decimal == "," for each in reading.columns) else "."


def _declaring(source: Source, reading: Reading, given: dict[str, str], **more: Any) -> str:
    reader = options.rewritten(source, reading.options | given, **more)
    return reading.declaration.replace(f"$${SOURCE}$$", quoted(reader) if "$" in reader else f"$${reader}$$").replace(
        SOURCE, reader
    )
