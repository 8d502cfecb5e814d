"""Give each column the type and the spelling that most people's cells have, or stop and ask."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from duckprivate.readings import options, tables
from duckprivate.readings.holder import Holder
from duckprivate.readings.reading import LIST, STRUCT, Column, Reading
from duckprivate.readings.rows import Rows
from duckprivate.readings.spellings import CURRENCIES
from duckprivate.readings.votes import Votes, is_quorum, poll
from duckprivate.sql.fields import is_number
from duckprivate.sql.refusals import spelled
from duckprivate.sql.trees import number, select

_MOST_MEMBERS = 200  # past which an object's keys are data, and not names
_SAMPLING_ERROR = 0.04
_OF_TIME = re.compile(
    r"(?i)(?<![a-z])(?:date|datum|datetime|timestamp|dob)(?![a-z])|(?:\b|_)(?:day|time|at|on|seen|born|since|created|start|end)$"
)
_WORDS = {
    "number": "numbers",
    "date": "dates",
    "time": "times",
    "boolean": "yes or no",
    "object": "objects",
    "array": "lists",
}
_FORMATS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y"}


def settled_columns(
    rows: Rows, types: Mapping[str, str | None], reading: Reading, keys: Sequence[str], holder: Holder
) -> tuple[list[Column], dict[str, Votes]]:
    """`types` has each column to settle, with its type if that is stated. `keys` lead to people, so they stay exact."""
    given = ("dateformat", "timestampformat")
    formats = {each: form for each in given if "%" in (form := options.stated(reading.options, each, ""))}
    votes = poll(rows, list(types), reading.person, formats)
    untyped = [each for each in types if not types[each]]
    if reading.format == "csv" and untyped and not votes[untyped[0]].everyone:
        _ask_about_no_rows(rows, holder)
    chooser = _Chooser(reading, holder, rows, formats, [leaf for each in votes.values() for leaf in _within(each)])
    exact = {rows.find(key) for key in keys}

    def chosen_by(chooser: _Chooser) -> list[Column]:
        return [chooser.column(each, votes[each], types[each], each in exact) for each in types]

    columns = chosen_by(chooser)
    if reading.format == "json" and reading.private and reading.records:
        quiet = Holder(holder.source, holder.again, anyway=True)
        _ask_about_quotes(reading, holder, columns, chosen_by(replace(chooser, holder=quiet, unquotes=True)))
    return columns, votes


def _ask_about_no_rows(rows: Rows, holder: Holder) -> None:
    """Where there are lines, but none that counts, the cause is another one and has its own message."""
    if not rows.fetch(select([number(1)], rows.item, where=rows.kept, limit=1)):
        advice = "Check that its export did not fail. If rows will come later, state all its types, or read it as text:"
        holder.ask("there is a header but no row, so nothing shows the types of the columns.", advice)


def _ask_about_quotes(reading: Reading, holder: Holder, texts: Sequence[Column], numbers: Sequence[Column]) -> None:
    """In JSON, "250.00" can be a price or a code, and as a number it would lose its spelling."""
    if label := next((each.name for each, other in zip(texts, numbers) if each != other), None):
        choices = [{"columns": json_types(reading, each)} for each in (numbers, texts)]
        holder.ask(f"{spelled(label)} has numbers in quotes.", "Say whether they are numbers or text:", *choices)


def json_types(reading: Reading, columns: Sequence[Column]) -> dict[str, str]:
    """JSON's reader takes the types of all its columns or of none."""
    return {each.name: each.full_type for each in columns if each.name not in reading.partitions}


def choice_of_type(reading: Reading, label: str, type_name: str) -> list[dict[str, Any]]:
    """The reader's option that states a column's type, if it has one."""
    if label in reading.partitions:
        return [{"hive_types": {label: type_name}}]
    has_list = "columns" in reading.options or isinstance(options.stated(reading.options, "types"), list)
    return [{"types": {label: type_name}}] if reading.format == "csv" and not has_list else []


def ask_about_misfits(reading: Reading, holder: Holder, label: str, problem: str) -> None:
    choices = choice_of_type(reading, label, "VARCHAR")
    holder.ask(problem, "They would be read as NULL. Repair them, or read the column as text:", *choices)


@dataclass(frozen=True)
class _Chooser:
    reading: Reading
    holder: Holder
    rows: Rows
    formats: Mapping[str, str]
    all_votes: Sequence[Votes]
    unquotes: bool = False  # whether JSON's amounts in quotes are numbers

    def column(
        self, label: str, votes: Votes, stated: str | None = None, is_key: bool = False, path: str = ""
    ) -> Column:
        """`path` names a member of a nested column."""
        shown = path or spelled(label)
        if votes.several("garbled") and self.reading.from_file:
            advice = "It was once opened in the wrong encoding. Export it again as UTF-8, or take it as it is:"
            self.holder.ask(f"{shown} has garbled accents, so its values equal no key as it is typed.", advice)
        if stated:
            return replace(self._stated(Column(label, stated), votes, shown), stated=True)
        is_duration = votes.several("duration") and votes.share("duration") > 0.5
        if not self.reading.from_file and (is_duration or self.rows.type_of(label) == "INTERVAL"):
            return Column(label, "INTERVAL")
        kind = self._kind(label, votes, shown, is_key)
        if kind == "number":
            return self._number(label, votes, shown, is_key)
        if kind == "date":
            return self._date(Column(label, self._date_type(label, votes)), votes, shown)
        if kind in self.formats:
            return Column(label, "DATE" if kind == "dateformat" else "TIMESTAMP", order=self.formats[kind])
        if kind == "array" and votes.items:
            return Column(label, LIST, members=(self.column("", votes.items, path=f"{shown}[]"),))
        if kind == "object" and 0 < len(votes.members) <= _MOST_MEMBERS:
            members = [self.column(key, each, path=f"{shown}.{spelled(key)}") for key, each in votes.members.items()]
            return Column(label, STRUCT, members=tuple(members))
        return Column(
            label, {"boolean": "BOOLEAN", "time": "TIME", "array": "JSON", "object": "JSON"}.get(kind, "VARCHAR")
        )

    def _kind(self, label: str, votes: Votes, shown: str, is_key: bool) -> str:
        kinds = ["number", "object", "array"] if is_key else [*self.formats, *_WORDS]
        shares = {each: self._share(each, votes, is_key) for each in kinds}
        kind = max(kinds, key=shares.__getitem__)
        share, error = shares[kind], _SAMPLING_ERROR * votes.is_sample
        if not is_quorum(votes.voters, votes.everyone) or share < 0.5 - error:
            return "text"
        if not self.reading.private:
            # No person can decide anything here, and a candidate must not turn into NULL.
            return kind if share == 1 else "text"
        if share <= 0.5 + error:
            problem = f"half the people have {_WORDS.get(kind, 'dates')} in {shown}, and half do not."
        elif share < 0.9 and not is_key and (shown != spelled(label) or not votes.is_sample):
            # For a column of which this is only a sample, the count of its misfits decides.
            problem = (
                f"{shown} holds {_WORDS.get(kind, 'dates')}, but over a tenth of the people have something else there."
            )
        else:
            return kind
        ask_about_misfits(self.reading, self.holder, label, problem)
        return "text"

    def _share(self, kind: str, votes: Votes, is_key: bool) -> float:
        share = votes.share(kind)
        if kind == "boolean":
            if self.reading.format not in ("csv", "table") or not self.reading.from_file:
                return votes.share("true or false")
            is_answer = votes.share("yes or no") > 0.5 and votes.several("none")
            if is_answer or (1 - share) * votes.voters >= max(0.2 * votes.voters, 3):
                # A third answer that is this common is one more word, and no misfit.
                return 0
            # F can be female and NO can be Norway.
            has_both = votes.several("truth") and votes.several("falsehood")
            if share < 0.9 and (not has_both or votes.holders["t or f"]):
                return votes.share("true or false")
            # DuckDB loads a column of F as BOOLEAN too, unless one person has another word.
            return share if has_both or self.reading.format == "table" else votes.share("true or false", "yes or no")
        if kind == "number" and self._is_quoted(votes) and not is_key:
            return share if self.unquotes and share >= 0.9 and self._is_quantity(votes) else 0
        if kind in ("number", "date", "time") and not self.reading.from_file:
            return min(share, votes.share("plain"))
        return share

    def _is_quoted(self, votes: Votes) -> bool:
        return self.reading.format == "json" and votes.share("string") > 0.5

    def _is_quantity(self, votes: Votes) -> bool:
        """Whether JSON's digits in quotes look like amounts. Whole ones do if the file quotes all its numbers."""
        if votes.twins or _unit(votes) not in ("", *CURRENCIES):
            return False
        usual = [each for each in self.all_votes if each.share("number") > 0.5 and 2 * each.voters > each.everyone]
        quotes_all = all(map(self._is_quoted, usual)) and any(each.share("whole") < 0.5 for each in usual)
        return quotes_all or votes.share("whole") < 0.5

    def _stated(self, column: Column, votes: Votes, shown: str) -> Column:
        if is_number(column.type):
            return replace(column, decimal=self._decimal(column.name, votes, shown), unit=_unit(votes))
        if column.type != "DATE" and not column.type.startswith("TIMESTAMP"):
            return column
        option = "dateformat" if column.type == "DATE" else "timestampformat"
        if option in self.formats and votes.share(option) >= votes.share("date") / 2:
            return replace(column, order=self.formats[option])
        if votes.share("number") > 0.5:
            return replace(column, order="serial", decimal=self._decimal(column.name, votes, shown))
        return self._date(column, votes, shown)

    def _number(self, label: str, votes: Votes, shown: str, is_key: bool) -> Column:
        text, is_whole = Column(label, "VARCHAR"), votes.share("whole") > 0.5
        if is_key and votes.share("rounded") > 0.5:
            advice = "Export them again as text. If they are exact:"
            self.holder.ask(f"the long numbers in {shown} seem to be rounded, so several people can be one.", advice)
            return Column(label, "DOUBLE")

        def has(kind: str) -> bool:
            return is_quorum(votes.holders[kind], votes.everyone if self.reading.private else 0)

        unit = _unit(votes)
        if has("leading zero") or (is_whole and has("too long")) or (is_key and (unit or not is_whole)):
            return Column(label, "DOUBLE") if is_number(self.rows.type_of(label)) and not is_whole else text
        if unit not in CURRENCIES and votes.share(f"unit {unit}") > 0.5:
            choices = [each for kind in ("DOUBLE", "VARCHAR") for each in choice_of_type(self.reading, label, kind)]
            if choices:
                advice = "Say whether to read the numbers without it, or to keep the text:"
                self.holder.ask(f"the numbers in {shown} have a unit beside them.", advice, *choices)
            return text
        if 4 * votes.twins > votes.voters and self.reading.format == "csv":
            choices = [each for kind in ("VARCHAR", "DOUBLE") for each in choice_of_type(self.reading, label, kind)]
            problem = f"{shown} has values that differ only in their final zeros, as the versions 3.1 and 3.10 do."
            self.holder.ask(problem, "Say whether they are codes or numbers:", *choices)
            return text
        if votes.voters and votes.share("serial") > 0.9 and _OF_TIME.search(label) and self.reading.format == "csv":
            kinds = ("DATE" if is_whole else "TIMESTAMP", "DOUBLE")
            choices = [each for kind in kinds for each in choice_of_type(self.reading, label, kind)]
            problem = f"{shown} seems to hold dates as a spreadsheet's serial numbers."
            self.holder.ask(problem, "Say whether they are dates or numbers:", *choices)
        decimal = self._decimal(label, votes, shown)
        if self.reading.private:
            is_exact = is_key or (is_whole and has("long"))
        else:
            is_exact = votes.share("whole") == 1 and (decimal == "." or not has("either mark, a comma"))
        return Column(
            label, "BIGINT" if is_exact else "DOUBLE", decimal, unit if unit in CURRENCIES else "", is_key=is_key
        )

    def _decimal(self, label: str, votes: Votes, shown: str) -> str:
        """1.200 and 1,200 can be read in two ways, so they follow the cells that can be read in one."""
        given = self.reading.options
        if "decimal_separator" in given or "thousands" in given:
            other = "," if options.stated(given, "thousands") == "." else "."
            return str(options.stated(given, "decimal_separator", other))
        delimiter = self.reading.layout.delimiter
        if is_number(self.rows.type_of(label)) or not self.reading.from_file:
            return "."
        if delimiter == ",":
            # Among commas, a few cells such as 1,2 are more likely lists than fractions.
            is_usual = votes.share("decimal comma") > max(
                votes.share("decimal point"), 0.5 * (self.reading.format == "csv")
            )
            return "," if is_usual and votes.several("decimal comma") else "."
        if mark := self._settled(votes, {"decimal point": ".", "decimal comma": ","}):
            return mark
        doubtful = ["either mark, a comma", *(["either mark, a point"] if delimiter == ";" else [])]
        if votes.several(*doubtful):
            problem = f"nothing shows whether the mark in the numbers of {shown} is for decimals or for thousands."
            self.holder.ask(
                problem,
                "Say which is the decimal mark:",
                *({"decimal_separator": each} for each in ",."),
                ambiguous=label,
            )
            return "."
        return "" if delimiter == ";" else "."

    def _date_type(self, label: str, votes: Votes) -> str:
        is_pandas = tables.is_pandas(self.rows.source)
        if votes.share("zone") > 0.5:
            return tables.ZONED
        if is_pandas and self.rows.type_of(label).startswith("TIMESTAMP"):
            return "TIMESTAMP"
        # One time among the dates makes DuckDB, Arrow and Polars load them all with a clock.
        timed = "time of day" if self.reading.format in ("table", "object") and not is_pandas else "clock"
        return "TIMESTAMP" if votes.several(timed) or (votes.holders[timed] and not self.reading.private) else "DATE"

    def _date(self, column: Column, votes: Votes, shown: str) -> Column:
        numeric = votes.share("dmy", "mdy", "either order", "day or month first")
        order = max(("ymd", "dBy", "Bdy", "short year"), key=votes.share)
        option = "dateformat" if column.type == "DATE" else "timestampformat"
        advice = "Give the format in which they are written, such as:"
        if numeric > votes.share(order):
            stated = next((form for form in self.formats.values() if "%d" in form and "%m" in form), "")
            order = self._settled(votes, {"dmy": "dmy", "mdy": "mdy"})
            if stated:
                order = "dmy" if stated.index("%d") < stated.index("%m") else "mdy"
            if not order and votes.holders["either order"]:
                problem = f"nothing shows whether the dates in {shown} have the day or the month first."
                self._ask_for_format(column.name, problem, advice, [{"dateformat": form} for form in _FORMATS.values()])
            return replace(column, order=order or max(_FORMATS, key=votes.share))
        if order == "short year":
            shapes = sorted(kind for kind in votes.shares if kind.startswith("shape "))
            shape = max(shapes, key=votes.share).removeprefix("shape ")
            option = "timestampformat" if ":" in shape else "dateformat"
            orders = [("%d", "")] if "%b" in shape.lower() else [("%d", "%m"), ("%m", "%d")]
            choices = [{option: shape.format(*each)} for each in orders]
            self._ask_for_format(
                column.name, f"the dates in {shown} have two-digit years, so their order is not known.", advice, choices
            )
            return Column(column.name, "VARCHAR")
        return replace(column, order=order)

    def _ask_for_format(self, label: str, problem: str, advice: str, choices: list[dict[str, Any]]) -> None:
        if self.reading.format not in ("csv", "json"):
            advice, choices = "Convert them with strptime when you load them, or take the day to be first:", []
        self.holder.ask(problem, advice, *choices, ambiguous=label)

    def _settled(self, votes: Votes, spellings: Mapping[str, str]) -> str:
        """The spelling that the column shows, or else the whole source. One private person settles nothing."""
        for voters in ([votes], self.all_votes):
            (fewer, _), (more, spelling) = sorted(
                (max(each.holders[kind] for each in voters), spelling) for kind, spelling in spellings.items()
            )
            if is_quorum(more - fewer, votes.everyone if self.reading.private else 0):
                return spelling
        return ""


def _within(votes: Votes) -> Iterator[Votes]:
    yield votes
    for each in (*votes.members.values(), *([votes.items] if votes.items else [])):
        yield from _within(each)


def _unit(votes: Votes) -> str:
    units = sorted(kind for kind in votes.holders if kind.startswith("unit ") and votes.several(kind))
    return max(units, key=votes.share).removeprefix("unit ") if units else ""
