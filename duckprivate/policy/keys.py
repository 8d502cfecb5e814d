"""The keys by which declarations and lineage know a source, and when two keys can reach the same rows.

| Source                          | Key                                                          |
|---------------------------------|--------------------------------------------------------------|
| A table of the ledger's database | `schema.table`                                              |
| A table of an attached database | `"/its/file".schema.table`                                   |
| Files                           | `file:` and their absolute paths or globs, joined by NUL     |
| One part of a file, as a sheet  | The same, and last an item that starts with `#`              |
"""

import itertools
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Generic, TypeVar

T = TypeVar("T")

_FILE = "file:"
_ATTACHED = re.compile(r'"((?:\./|/|[A-Za-z]:[/\\]|\\\\)(?:[^"]|"")*)"(\..+\..+)', re.DOTALL)
_WILDCARD = re.compile(r"\*|\?|\[[^\]]+\]")

IGNORES_CASE = sys.platform in ("win32", "darwin")


def file_key(patterns: Iterable[str], part: str = "") -> str:
    return _FILE + "\0".join([*sorted(patterns), *([f"#{part}"] if part else [])])


def is_file(key: str) -> bool:
    return key.startswith(_FILE)


def patterns_of(key: str) -> list[str]:
    """The paths and globs of some files, or the file of an attached table."""
    if is_file(key):
        return [each for each in key.removeprefix(_FILE).split("\0") if not each.startswith("#")]
    return [found[1].replace('""', '"')] if (found := _ATTACHED.fullmatch(key)) else []


def part_of(key: str) -> str:
    return key.partition("\0#")[2]


def table_of(key: str) -> str:
    """The key that an attached table has in its own database's ledger."""
    return found[2][1:] if (found := _ATTACHED.fullmatch(key)) else ""


def shown(key: str) -> str:
    return ", ".join(patterns_of(key)) if is_file(key) else key.removeprefix("temp.").removeprefix("main.")


def relative(key: str, folder: str) -> str:
    """The key as a ledger in `folder` stores it, so that the folder can move."""
    start = folder.rstrip("/") + "/"
    return _with_paths(key, lambda path: "./" + path[len(start) :] if path.startswith(start) else path)


def absolute(key: str, folder: str) -> str:
    return _with_paths(key, lambda path: folder.rstrip("/") + path[1:] if path.startswith("./") else path)


def _with_paths(key: str, change: Callable[[str], str]) -> str:
    if is_file(key):
        return file_key(map(change, patterns_of(key)), part_of(key))
    if table := table_of(key):
        return '"{}".{}'.format(change(patterns_of(key)[0]).replace('"', '""'), table)
    return key


def overlap(key: str, other: str) -> bool:
    """Whether two keys name the same source, or can name one file."""
    if key == other or not (is_file(key) or is_file(other)):
        return key == other
    return any(_meet(a, b) for a in patterns_of(key) for b in patterns_of(other))


def matches(path: str, key: str) -> bool:
    """Whether a real file is one of those that a key names."""
    return _compiled(regex_for(patterns_of(key))).fullmatch(path) is not None


def regex_for(patterns: Sequence[str]) -> str:
    """For Python and for DuckDB. A folder stands for what is in it, and `a[1].csv` is also a file's own name."""
    forms = []
    for pattern in patterns:
        *folders, last = pattern.split("/")
        inside = "".join("(?:[^/]+/)*" if each == "**" else f"{_segment(each)}/" for each in folders)
        forms.append(inside + (".+" if last == "**" else _segment(last)))
        forms.append(f"{_escaped(pattern)}(?:/.+)?")
    return f"{'(?i)' * IGNORES_CASE}(?:{'|'.join(forms)})"


def is_glob(pattern: str) -> bool:
    return _WILDCARD.search(pattern) is not None


def portable(path: str) -> str:
    """With forward slashes, which DuckDB takes on Windows too."""
    return path.replace(os.sep, "/")


def _segment(glob: str) -> str:
    parts = re.split(f"({_WILDCARD.pattern})", glob)
    return "".join(_wildcard(each) if index % 2 else _escaped(each) for index, each in enumerate(parts))


def _wildcard(sign: str) -> str:
    if sign in "*?":
        return "[^/]*" if sign == "*" else "[^/]"
    members = sign[1:-1].removeprefix("!")
    return f"[{'^' * sign.startswith('[!')}{_escaped(members)}]"


def _escaped(text: str) -> str:
    """`re.escape` also escapes spaces and dashes, the first of which DuckDB's regular expressions do not take."""
    return re.sub(r"[\\.^$*+?()\[\]{}|]", lambda sign: f"\\{sign[0]}", text)


@lru_cache(maxsize=1024)
def _compiled(regex: str) -> re.Pattern[str]:
    return re.compile(regex, re.DOTALL)


def _meet(pattern: str, other: str) -> bool:
    """It errs towards yes."""
    pattern, other = _cased(pattern), _cased(other)
    if pattern == other or pattern.startswith(f"{other}/") or other.startswith(f"{pattern}/"):
        return True
    return (is_glob(pattern) or is_glob(other)) and _paths_meet(pattern.split("/"), other.split("/"))


def _paths_meet(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    while ours and theirs and "**" not in (ours[0], theirs[0]):
        if not _names_meet(ours[0], theirs[0]):
            return False
        ours, theirs = ours[1:], theirs[1:]
    if ours and theirs:
        return _names_meet(ours[-1], theirs[-1])
    return not ours and not theirs


def _names_meet(name: str, other: str) -> bool:
    if not is_glob(name) or not is_glob(other):
        glob, plain = (name, other) if is_glob(name) else (other, name)
        return glob == plain or _compiled(_segment(glob)).fullmatch(plain) is not None
    (start, *_, end), (their_start, *_, their_end) = _WILDCARD.split(name), _WILDCARD.split(other)
    same_start = start.startswith(their_start) or their_start.startswith(start)
    return same_start and (end.endswith(their_end) or their_end.endswith(end))


class Overlapping(Generic[T]):
    """Look up what stands under the keys that overlap a key, without trying each of thousands of files."""

    def __init__(self, entries: Mapping[str, T]) -> None:
        self._entries = entries
        self._plain: dict[str, list[str]] = {}
        self._globs: list[str] = []
        for key in entries:
            for pattern in patterns_of(key):
                (self._globs if is_glob(pattern) else self._plain.setdefault(_cased(pattern), [])).append(key)

    def find(self, key: str) -> list[T]:
        keys = [key] if key in self._entries else []
        for pattern in patterns_of(key):
            folders = itertools.accumulate(_cased(pattern).split("/"), lambda path, name: f"{path}/{name}")
            near = self._plain.values() if is_glob(pattern) else (self._plain.get(each, ()) for each in folders)
            keys += (other for others in (self._globs, *near) for other in others if overlap(key, other))
        return [self._entries[each] for each in dict.fromkeys(keys)]


def _cased(path: str) -> str:
    return path.lower() if IGNORES_CASE else path
