"""What a declaration settles about a source. The ledger keeps it as JSON, which holds no cell of a row."""

import json
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from duckprivate.sql.refusals import spelled
from duckprivate.sql.trees import Node

STRUCT, LIST = "STRUCT", "LIST"
SOURCE = "the reader's call"
KEY, OWNER = "_duckprivate_key", "_duckprivate_owner"


@dataclass(frozen=True)
class Column:
    """A column, or a member or the items of a nested one."""

    name: str
    type: str  # a DuckDB type, or STRUCT or LIST
    decimal: str = "."  # the decimal mark, or '' if nothing has settled it
    unit: str = ""  # a sign or word beside the numbers, which is dropped
    order: str = "ymd"  # of a date's parts: ymd, dmy, mdy, dBy or Bdy with B a month's name, serial, or a format
    members: tuple["Column", ...] = ()  # a LIST has one
    is_key: bool = False  # of whole numbers: an id that is a word gets a number of its own
    stated: bool = False  # the type is the user's, and no guess
    whole: bool = False  # text that was cast from whole numbers, which one fraction would make end in .0
    usual: bool = False  # a JSON key that most people have

    @property
    def type_name(self) -> str:
        if self.type == LIST:
            return f"{self.members[0].type_name}[]"
        return self.type

    @property
    def full_type(self) -> str:
        """As it is written in SQL, with the members of a STRUCT."""
        if self.type == STRUCT:
            return f"STRUCT({', '.join(f'{spelled(each.name)} {each.full_type}' for each in self.members)})"
        return f"{self.members[0].full_type}[]" if self.type == LIST else self.type


@dataclass(frozen=True)
class Layout:
    """Where the cells of a CSV file are."""

    delimiter: str = ","
    quote: str = '"'
    escape: str = '"'
    skip: int = 0  # DuckDB's skip, to reach the header
    units_skip: int = 0  # to reach a row of units below a public file's header
    has_header: bool = True
    headers: tuple[tuple[str, ...], ...] = ()  # each one that the files have; blank names if there is no header
    trailing: bool = False  # lines may end in one more delimiter than the header
    totals: bool = False  # a line that is labelled Total counts for nobody


class Owners(NamedTuple):
    """Whose each key of a `via` is, since one person can have any number of keys."""

    query: Node  # with the columns KEY and OWNER
    key_type: str


@dataclass(frozen=True)
class Reading:
    format: str  # csv, json, table, object, or the name of another reader
    private: bool
    person: str = ""  # the column that tells people apart, to count them
    columns: tuple[Column, ...] = ()
    options: dict[str, str] = field(default_factory=dict)  # the reader's, as SQL
    layout: Layout = Layout()
    json_format: str = ""  # DuckDB's name for how the records are separated
    records: bool = True  # the JSON values are objects, whose keys are the columns
    partitions: tuple[str, ...] = ()
    names: tuple[str, ...] = ()  # all the columns of a DataFrame
    from_file: bool = True  # its text is a file's, so padding, Unicode form and letter case mean nothing
    anyway: bool = False
    declaration: str = ""  # the statement that declares a file, with SOURCE in the place of its reader
    owners: Owners | None = None  # if `person` is a key that leads to people; the ledger does not keep this

    def dumps(self) -> str:
        return json.dumps(_without_defaults(replace(self, owners=None)), sort_keys=True, separators=(",", ":"))


@lru_cache(maxsize=256)
def loads(text: str) -> Reading:
    stored = json.loads(text)
    layout = stored.get("layout", {})
    layout["headers"] = tuple(map(tuple, layout.get("headers", ())))
    stored |= {key: tuple(stored.get(key, ())) for key in ("partitions", "names")}
    return Reading(**stored | {"layout": Layout(**layout), "columns": _columns(stored.get("columns", ()))})


def _columns(stored: Any) -> tuple[Column, ...]:
    return tuple(Column(**each | {"members": _columns(each.get("members", ()))}) for each in stored)


def _without_defaults(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_without_defaults(each) for each in value]
    if not is_dataclass(value):
        return value
    held = ((each, getattr(value, each.name)) for each in fields(value))
    return {each.name: _without_defaults(part) for each, part in held if part != each.default}
