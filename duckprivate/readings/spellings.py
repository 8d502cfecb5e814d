"""The ways in which people spell a value. The patterns mean the same to Python and to DuckDB."""

import re
from functools import lru_cache

_PADDING = "\0\t\n\x0b\x0c\r \x85\xa0\u1680\u202f\u205f\u2060\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200C)))
PADDING = r"\x00\t-\r \x85\xa0\x{1680}\x{202f}\x{205f}\x{2060}\x{3000}\x{feff}\x{2000}-\x{200b}"  # for DuckDB
MISSING = (
    *(
        "na",
        "n/a",
        "n.a.",
        "nan",
        "nat",
        "<na>",
        "null",
        "none",
        "nil",
        "missing",
        "\\n",
        "-",
        "--",
        "–",
        "—",
        ".",
        "?",
    ),
    *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
TOTALS = tuple(
    spell(label) + colon
    for label in ("Total", "Totals", "Grand total", "Subtotal")
    for spell in (str, str.title, str.upper, str.lower)
    for colon in ("", ":")
)
# The full-width forms of ASCII, and the typographic minus signs and spaces in numbers.
WIDE, NARROW = ("".join(map(chr, range(start, start + 94))) for start in (0xFF01, 0x21))
TYPOGRAPHIC, TYPED = WIDE + "−–’\xa0\u202f\u2009", NARROW + "--'   "
CURRENCIES = "$€£¥₹₩₽₺₪฿₫₴₦₱"


def _number(decimal: str, thousands: str) -> str:
    in_lakhs = f"[1-9][0-9]?(?:[{thousands}][0-9]{{2}})+[{thousands}][0-9]{{3}}"
    grouped = f"[1-9][0-9]{{0,2}}(?:[{thousands}' ][0-9]{{3}})+|{in_lakhs}"
    digits = f"(?:(?:[0-9]+|{grouped})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return f"[-+]?{digits}|\\({digits}\\)|{digits}-"


# By the decimal mark. Accountants put a negative number in brackets, or its sign last.
NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
EITHER_MARK = "[-+(]?[1-9][0-9]{0,2}[.,][0-9]{3}[-)]?"

_CLOCK = r"[0-9][0-9]?:[0-5][0-9](?::[0-5][0-9](?:\.[0-9]+)?)?"
_ZONE = r" ?(?:Z|UTC|[-+][0-9][0-9](?::?[0-9][0-9])?)"
ISO_DATE = f"[0-9]{{4}}-[0-9][0-9]?-[0-9][0-9]?(?:[ T]{_CLOCK}(?:{_ZONE})?)?"
ZONED = f"{_CLOCK}{_ZONE}"
DATE_PARTS = r"^([0-9]+|[A-Za-z]+)[-/., ]+([0-9]+|[A-Za-z]+)[-/., ]+([0-9]+)[T, ]*"

_TYPED = str.maketrans(TYPOGRAPHIC, TYPED)
_POINT, _COMMA, _EITHER_MARK = (re.compile(each) for each in (*NUMBER.values(), EITHER_MARK))
_PLAIN_NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)", re.IGNORECASE)
_UNIT = re.compile(f" ?([{CURRENCIES}]) ?|(?<=[0-9]) ?(%|°[CF]?|[kmc]?[gm]|kB|[MG]B|ms)$|(?<=[0-9]) ([A-Za-z]{{1,7}})$")
_DATE = re.compile(f"{DATE_PARTS}({_CLOCK}(?: ?[AaPp][Mm])?)?({_ZONE})?")
_TIME = re.compile(r"(?:[01]?[0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]+)?)?(?: ?[AaPp][Mm])?")
_DURATION = re.compile(r"-?[0-9]+ days?,? \+?[0-9:.]{7,}")  # as pandas prints one
_MONTHS = "january february march april may june july august september october november december".split()
_MONTH_NAMES = {*_MONTHS, *(month[:3] for month in _MONTHS)}
_TRUTHS = {
    **dict.fromkeys(("true", "false"), "true or false"),
    **dict.fromkeys(("yes", "no"), "yes or no"),
    **dict.fromkeys(("t", "f"), "t or f"),
}
# UTF-8 that was read as Windows-1252 and saved again, or bytes that were lost on the way.
_GARBLED = re.compile("[ÂÃ][\u00a1-\u00bf]|â€|\ufffd")
_SERIAL_DAYS = (20_000, 60_000)


def trimmed(cell: str) -> str:
    """DuckDB leaves the quotes on a cell that has more than one space before them."""
    bare = cell.strip(_PADDING)
    return bare[1:-1] if len(bare) > 1 and bare[0] == bare[-1] == '"' != cell[0] else bare


@lru_cache(maxsize=1 << 14)
def traits(cell: str) -> frozenset[str]:
    """What a cell could be. `plain` says that it is spelled as a program prints such a value."""
    cell = trimmed(cell)
    word = cell.lower()
    if not cell or word in MISSING:
        return frozenset({"missing", "none"} if word == "none" else {"missing"})
    if word in _TRUTHS:
        found = {"boolean", _TRUTHS[word], "truth" if word[0] in "ty" else "falsehood"}
        return frozenset(found | ({"plain"} if _TRUTHS[word] == "true or false" else set()))
    typed = cell if cell.isascii() else cell.translate(_TYPED)
    if _TIME.fullmatch(typed):
        return frozenset({"time"} if word[-1] == "m" else {"time", "plain"})
    if _DURATION.fullmatch(cell):
        return frozenset({"duration"})
    found = _of_number(typed) or _of_date(cell) or {"text"}
    return frozenset(
        found | ({"garbled"} if _GARBLED.search(cell) else set()) | ({"total"} if cell in TOTALS else set())
    )


def _of_number(cell: str) -> set[str]:
    found = {"number"}
    if _PLAIN_NUMBER.fullmatch(cell):
        found |= {"plain", *_of_plain_number(cell)}
    elif unit := _UNIT.search(cell):
        found.add(f"unit {unit[1] or unit[2] or unit[3]}")
        cell = cell[: unit.start()] + cell[unit.end() :]
    point, comma = bool(_POINT.fullmatch(cell)) or "plain" in found, bool(_COMMA.fullmatch(cell))
    if _EITHER_MARK.fullmatch(cell):
        found.add("either mark, a comma" if "," in cell else "either mark, a point")
    elif point != comma:
        found.add("decimal point" if point else "decimal comma")
    if "plain" not in found and "decimal comma" not in found and not re.search(r"\.0*[1-9]", cell):
        found.add("whole")
    return found if point or comma else set()


def _of_plain_number(cell: str) -> set[str]:
    size, digits = abs(float(cell)), cell.lstrip("+-").isdigit()
    tests = {
        "whole": digits or size.is_integer(),
        "leading zero": re.match(r"0[0-9]|\+[0-9]{7}", cell) and digits,
        "long": digits and size >= 1e15,
        "too long": digits and abs(int(cell[:30])) >= 2**63,
        # A DOUBLE keeps 15 digits, and a spreadsheet saves a long id with 6, as 1.23457E+15.
        "rounded": not digits and size >= 1e11 and (size >= 2**53 or float(f"{size:.5e}") == size),
        "serial": _SERIAL_DAYS[0] <= size < _SERIAL_DAYS[1],
    }
    return {trait for trait, holds in tests.items() if holds}


def _of_date(cell: str) -> set[str]:
    parts = _DATE.fullmatch(cell)
    if not parts:
        return set()
    first, second, third, clock, zone = parts.groups()
    is_iso = re.fullmatch(ISO_DATE, cell)
    if (zone and not is_iso) or (first.isdigit() and second.isdigit() and " " in cell[: parts.start(3)]):
        return set()
    if len(first) == 4 and _is_day(third, second):
        orders = {"ymd"}
    elif len(third) in (2, 4):
        either = (("dmy", first, second), ("mdy", second, first))
        orders = {order for order, day, month in either if _is_day(day, month)}
        either = (("dBy", first, second), ("Bdy", second, first))
        orders |= {order for order, day, month in either if _is_day(day, "1") and month.lower() in _MONTH_NAMES}
        # With points, 1.2.10 is more often a version than a date.
        if len(third) == 2 and (orders or _is_day(third, second)) and not re.match(r"[0-9]\.|[0-9]+\.[0-9]\.", cell):
            return {"date", "short year", f"shape {_shape(cell, parts)}"}
        orders = orders if len(third) == 4 else set()
    else:
        return set()
    if orders == {"dmy", "mdy"}:
        orders = {"either order"} if int(first) != int(second) else {"day or month first"}
    tests = {"plain": is_iso, "clock": clock, "time of day": clock and re.search("[1-9]", clock), "zone": zone}
    return {"date", *orders, *(trait for trait, holds in tests.items() if holds)} if orders else set()


def _shape(cell: str, parts: re.Match[str]) -> str:
    """The format of a date with a two-digit year, with {} for its day and for a month that is a number."""
    date = re.sub("[0-9]+", "{}", cell[: parts.start(3)]) + "%y"
    date = re.sub("(?<!%)[A-Za-z]{3,}", lambda month: "%b" if len(month[0]) == 3 else "%B", date)
    if not parts[4]:
        return date
    clock = re.sub("[AaPp][Mm]", "%p", parts[4])
    for field in ("%I" if "%p" in clock else "%H", "%M", "%S", "%f"):
        clock = re.sub("[0-9]+", field, clock, count=1)
    return date + cell[parts.end(3) : parts.start(4)] + clock


def _is_day(day: str, month: str) -> bool:
    return all(part.isdigit() and len(part) < 3 and 1 <= int(part) <= top for part, top in ((day, 31), (month, 12)))
