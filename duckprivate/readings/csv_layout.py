"""Find a CSV file's delimiter, quote and header. DuckDB's own guess can be moved by one line, and this one cannot.

DuckDB splits the first lines in each likely way, and the way that shows a header above lines of its width wins.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from duckprivate.readings import csv_scans, options
from duckprivate.readings.holder import Holder
from duckprivate.readings.reading import Layout, Reading
from duckprivate.readings.spellings import traits
from duckprivate.sql.database import Database
from duckprivate.sql.refusals import refuse
from duckprivate.sql.trees import fold

Record = tuple[str, ...]

_DELIMITERS = ",;\t|"
_LINES = 400
_TITLE_LINES = 50
_WIDEST = 5_000
_UNIT = re.compile(r"|[(\[].{0,20}[)\]]")


@dataclass(frozen=True)
class _Split:
    layout: Layout
    records: list[Record]
    header: int | None  # its place among the records
    width: int  # that most records have
    has_key: bool  # the header names a column that the declaration does

    @property
    def merit(self) -> tuple[float, ...]:
        below = self.records[self.header or 0 :]
        fitting = sum(len(each) == self.width for each in below) / max(len(self.records), 1)
        is_table = self.width > 1 and self.header is not None
        is_split = is_table and not any(sign in cell for cell in below[0] for sign in _DELIMITERS)
        return self.has_key, is_table, self.width > 1 and fitting > 0.5, is_split, round(fitting, 1), self.width


def find_layout(database: Database, reading: Reading, keys: Sequence[str], holder: Holder) -> Layout:
    source, given = holder.source, reading.options
    path, lines = next(
        (
            (each, found)
            for each in source.files
            if (found := csv_scans.first_lines(source, database, each, given, _LINES))
        ),
        ("", []),
    )
    _require_text(lines, holder)
    base = Layout(skip=options.stated(given, "skip", 0))
    splits = []
    for delimiter in _delimiters(given, lines):
        layout = _quoting(replace(base, delimiter=delimiter), given, lines, keys)
        width = min(max(line.count(delimiter) for line in lines) + 2, _WIDEST)
        records = csv_scans.first_records(source, database, path, given, layout, width, _LINES)
        splits.append(_split(layout, [each for each in records if any(each)], keys, "skip" in given))
    best = max(splits, key=lambda each: each.merit)
    if not best.records:
        raise holder.stop("there is no line to read.", "Skip fewer lines:", {"skip": 0})
    place = _header_place(best, given, holder)
    first = best.records[place or 0]
    skip = csv_scans.skip_to(source, database, path, given, best.layout, first)
    layout = replace(best.layout, skip=best.layout.skip if skip is None else skip, has_header=place is not None)
    if place is None:
        width = len(options.stated(given, "columns", ())) or best.width
        return replace(best.layout, has_header=False, headers=(("",) * width,))
    body = best.records[place + 1 :]
    # In a private file, this could be one person's odd row, so it is left out for its cells and not for its place.
    if not reading.private and _is_units(body):
        layout = replace(layout, units_skip=csv_scans.skip_to(source, database, path, given, layout, body[0]) or 0)
    trailing = 2 * sum(len(each) == len(first) + 1 and not each[-1] for each in body) > len(body)
    return replace(layout, headers=(first,), trailing=trailing)


def _require_text(lines: Sequence[str], holder: Holder) -> None:
    if lines and all("\0" in line for line in lines) and lines[0].count("\0") > len(lines[0]) / 4:
        raise holder.stop(
            "the text is not UTF-8.", "Save it as CSV UTF-8, or name its encoding:", {"encoding": "utf-16"}
        )
    if not lines:
        cause = "has no line of UTF-8 text" if holder.source.files else "matches no file"
        raise refuse(f"{holder.source.name} {cause}.", None, "Check its name, and that its export did not fail.")


def _delimiters(given: Mapping[str, str], lines: Sequence[str]) -> list[str]:
    if "delim" in given:
        return [options.stated(given, "delim").replace("\\t", "\t")]
    return [each for each in _DELIMITERS if each == "," or any(each in line for line in lines)]


def _quoting(layout: Layout, given: Mapping[str, str], lines: Sequence[str], keys: Sequence[str]) -> Layout:
    """Double quotes, doubled to escape them, unless several people's lines show otherwise."""
    edge, people = re.escape(layout.delimiter), _people(lines, layout.delimiter, keys)

    def count(pattern: str) -> int:
        return len({who for who, line in zip(people, lines) if re.search(pattern, line)})

    is_single = 2 * count(f"(?:^|{edge})'[^']*'(?:$|{edge})") > max(len(set(people)), 2) and count(f'(?:^|{edge})"') < 2
    quote = options.stated(given, "quote", "'" if is_single else '"')
    mark = re.escape(quote or '"')
    escaped = count(f"\\\\{mark}(?!$|{edge}|{mark})") > 1 + count(f"[^\\\\{edge}]{mark}{mark}")
    return replace(layout, quote=quote, escape=options.stated(given, "escape") or ("\\" if escaped else quote))


def _people(lines: Sequence[str], delimiter: str, keys: Sequence[str]) -> list[str]:
    """Roughly whose each line is, before its quotes are known."""
    cells = [[fold(cell.strip(" \"'")) for cell in line.split(delimiter)] for line in lines]
    places = (each.index(fold(key)) for key in keys[:1] for each in cells[:_TITLE_LINES] if fold(key) in each)
    place = next(places, None)
    return [str(index) if place is None else "".join(each[place : place + 1]) for index, each in enumerate(cells)]


def _split(layout: Layout, records: list[Record], keys: Sequence[str], is_skip_stated: bool) -> _Split:
    widths = Counter(map(len, records))
    width = max(widths, key=lambda each: (widths[each], each), default=0)
    places = range(min(len(records), 1 if is_skip_stated else _TITLE_LINES))
    wanted = {fold(key) for key in keys[:1]}
    if keyed := [place for place in places if wanted & set(map(fold, records[place]))]:
        place = next((each for each in keyed if len(records[each]) == width), keyed[0])
        return _Split(layout, records, place, len(records[place]), True)
    return _Split(layout, records, _likely_header(records, places, width), width, False)


def _likely_header(records: list[Record], places: range, width: int) -> int | None:
    """The first record that names each column in use, unless it looks like those below it."""
    body = [each for each in records if len(each) == width]
    used = [at for at in range(width) if 2 * sum(bool(each[at]) for each in body) > len(body)]
    typed = [at for at in used if 2 * sum(_is_value(each[at]) for each in body[1:] or body) >= max(len(body) - 1, 1)]
    titled = None
    for place in places:
        record = records[place]
        if not max(used, default=0) < len(record) <= width + 1 or len(record) < width - 1:
            continue
        if record[0].startswith(("# ", "```", "sep=")) or record[0].endswith(":"):
            continue
        is_data = any(map(_is_value, record)) and all(_is_value(record[at]) for at in typed)
        # An index column can go unnamed, but a title leaves more blank than that.
        if all(record[at] for at in used if at):
            return titled if is_data else place
        if 2 * sum(map(bool, record)) > width and not is_data and titled is None:
            titled = place
    return titled


def _is_value(cell: str) -> bool:
    return not traits(cell).isdisjoint(("number", "date", "time", "true or false"))


def _header_place(split: _Split, given: Mapping[str, str], holder: Holder) -> int | None:
    if "header" in given:
        return split.header or 0 if options.flag(given, "header") else None
    if given.keys() & {"names", "columns"}:
        return split.header if options.flag(given, "auto_detect", True) and _names_types(split, given) else None
    if split.header is None:
        names = [f"column{index}" for index in range(split.width)]
        advice = "Name its columns, or say that its first line does:"
        holder.ask("no line looks like a header.", advice, {"names": names, "header": False}, {"header": True})
    return split.header


def _names_types(split: _Split, given: Mapping[str, str]) -> bool:
    """Where the user names the columns, the first line is a header if it has those names, or words above values."""
    first, *body = split.records[split.header or 0 :]
    names = {fold(each) for each in options.stated(given, "columns") or options.stated(given, "names")}
    return bool(names & set(map(fold, first))) or not body or any(map(_is_value, body[0])) or "columns" not in given


def _is_units(body: Sequence[Record]) -> bool:
    """Whether the first record has only a unit above each column of values, and nothing above the others."""
    if len(body) < 2:
        return False
    first, below = body[0], [each for each in body[1:] if len(each) == len(body[0])]
    typed = [2 * sum(_is_value(each[at]) for each in below) > len(below) for at in range(len(first))]
    is_unit = [len(cell) < 16 and not re.search("[0-9]{2}", cell) and not _is_value(cell) for cell in first]
    fitting = (_UNIT.fullmatch(cell) or (is_typed and unit) for cell, is_typed, unit in zip(first, typed, is_unit))
    return len(first) > 1 and any(typed) and all(fitting)
