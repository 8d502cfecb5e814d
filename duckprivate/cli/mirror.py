"""Scratch copies of the files that a script writes, and a connection that takes them for the real ones.

Only DuckDB ever sees a copy's path. Declarations, which go by path, see the real one.
"""

import glob
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

import duckdb

from duckprivate.cli.failures import Exit, Failure
from duckprivate.sql.files import file_named
from duckprivate.sql.refusals import quoted, spelled
from duckprivate.sql.tokens import Token, tokens


class Mirror:
    """A folder in which each copy lies under its real path."""

    def __init__(self, folder: str) -> None:
        self._root = os.path.join(os.path.realpath(folder), "mirror")
        self._written: set[str] = set()

    def add(self, path: str) -> str:
        """From now on `path` means a copy. Gives the copy's path."""
        copy = self._copy_of(path)
        real = self.real(copy)
        if copy not in self._written:
            folder = os.path.dirname(real)
            if "://" not in path and not os.path.isdir(folder) and not os.path.isdir(os.path.dirname(copy)):
                raise Failure(f"cannot write to {path}: its folder does not exist.", Exit.SQL_ERROR)
            try:
                os.makedirs(os.path.dirname(copy), exist_ok=True)
                for suffix in ("", ".wal"):
                    if os.path.isfile(real + suffix) and not os.path.exists(copy + suffix):
                        shutil.copyfile(real + suffix, copy + suffix)
            except OSError as error:
                advice = "Set TMPDIR to a folder with room for it."
                raise Failure(f"cannot make a scratch copy of {path}: {error.strerror}.\n{advice}") from None
            self._written.add(copy)
        return copy

    def redirected(self, text: str) -> str:
        """The copy that `text` names, or else `text`. A glob that matches copies sees only those."""
        if not text or "\0" in text or not self._written:
            return text
        copy = self._copy_of(text)
        is_path = "/" in text or os.sep in text or file_named(text)
        if copy in self._written or (is_path and any(map(os.path.isfile, glob.iglob(copy, recursive=True)))):
            return copy
        return text

    def real(self, text: str) -> str:
        return without_root(text, Path(self._root))

    def in_sql(self, sql: str) -> str:
        parts, done = [], 0
        for token in tokens(sql) if self._written else ():
            if (value := _path_in(token)) and (copy := self.redirected(value)) != value:
                parts += [sql[done : token.start], quoted(copy) if token.kind == "string_const" else spelled(copy)]
                done = token.end
        return "".join([*parts, sql[done:]])

    def _copy_of(self, path: str) -> str:
        return str(under_root(Path(os.path.realpath(os.path.expanduser(local_path(path)))), Path(self._root)))


def local_path(path: str) -> str:
    """The path in a file URL, as DuckDB reads one. Any other path is left as it is."""
    return re.sub(r"^file:(?://localhost|//)?(?:/(?=[A-Za-z]:[/\\])|(?=/))", "", path)


def under_root(real: PurePath, root: PurePath) -> PurePath:
    """On Windows the first folder stands for the drive: C, or UNC and then the server and the share."""
    drive = re.sub(r"^\\\\\?\\", "", real.drive)
    return root.joinpath(re.sub(r"^\\\\", r"UNC\\", drive).removesuffix(":"), *real.parts[1:])


def without_root(text: str, root: PurePath) -> str:
    """`text` with each path of a copy turned back into the real one. On Windows either slash can stand in it."""
    if not root.drive:
        return text.replace(str(root), "")
    start = r"[/\\]".join(map(re.escape, str(root).split("\\")))
    return re.sub(
        rf"{start}([/\\])(UNC|[A-Za-z])\b", lambda found: found[1] if found[2] == "UNC" else f"{found[2]}:", text
    )


def _path_in(token: Token) -> str | None:
    value = token.value
    return value if value and (token.kind == "string_const" or file_named(value)) else None


class Redirected:
    """A DuckDB connection whose statements reach the copies, and whose rows name the real files."""

    def __init__(self, plain: duckdb.DuckDBPyConnection, mirror: Mirror) -> None:
        self._plain = plain
        self._mirror = mirror

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self._plain, attribute)

    def cursor(self) -> "Redirected":
        return Redirected(self._plain.cursor(), self._mirror)

    def execute(self, sql: str, parameters: Mapping[str, object] | None = None) -> "_Rows":
        return _Rows(self._plain.execute(self._mirror.in_sql(sql), self._redirected(parameters)), self._mirror)

    def sql(self, sql: str, *, alias: str = "", params: Mapping[str, object] | None = None) -> "_Rows | None":
        relation = self._plain.sql(self._mirror.in_sql(sql), alias=alias, params=self._redirected(params))
        return None if relation is None else _Rows(relation, self._mirror)

    def _redirected(self, parameters: Mapping[str, object] | None) -> Mapping[str, object] | None:
        return parameters and {
            name: self._mirror.redirected(value) if isinstance(value, str) else value
            for name, value in parameters.items()
        }


class _Rows:
    """A result or a relation, whose text names the real files."""

    def __init__(self, result: Any, mirror: Mirror) -> None:
        self._result = result
        self._mirror = mirror

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self._result, attribute)

    def fetchall(self) -> list[tuple[object, ...]]:
        rows = self._result.fetchall()
        return [tuple(self._mirror.real(value) if isinstance(value, str) else value for value in row) for row in rows]
