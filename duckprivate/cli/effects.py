"""What a statement would change outside its database, so that `check` can redirect it or leave it out."""

import re
from collections.abc import Iterator, Mapping, Sequence

from duckprivate.cli.script import Statement
from duckprivate.dispatch import kind_of
from duckprivate.reports import REPORTS
from duckprivate.sql.tokens import Token, tokens

_LEAVE_DATABASE_ALONE = frozenset("SET RESET PRAGMA USE LOAD ATTACH DETACH".split())
_KNOWN = _LEAVE_DATABASE_ALONE | set(
    """CREATE DROP ALTER COMMENT INSERT UPDATE DELETE MERGE TRUNCATE WITH COPY EXPORT IMPORT BEGIN START COMMIT END
    ROLLBACK ABORT PREPARE EXECUTE DEALLOCATE CHECKPOINT VACUUM ANALYZE""".split()
)
_WRITES = re.compile(r"\b(?:insert|update|delete|merge|truncate|copy|analy[sz]e|nextval|setval)\b", re.IGNORECASE)

# Settings that make DuckDB write files of its own, or that would keep it from the copies.
_UNSAFE_SETTING = re.compile(r"\blog|_log|profil|temp_directory|secret_directory|allowed_|external_access", re.I)
_UNSAFE_WORDS = re.compile(r"^UPDATE EXTENSIONS|^(?:DROP|CREATE .*PERSISTENT) .*SECRET |ENABLE_(?:LOGG|PROFIL)ING\W+\(")


class NotRehearsed(Exception):
    """The statement cannot be tried without changing something."""


def changes_database(statement: Statement) -> bool:
    if statement.word in _LEAVE_DATABASE_ALONE or statement.is_declaration:
        return False
    return bool(_WRITES.search(statement.sql)) or not (statement.is_query or statement.word == "WITH")


def files_written(statement: Statement, parameters: Mapping[str, object]) -> list[str]:
    found = tokens(statement.sql)
    _require_known(statement, found)
    if statement.word == "ATTACH":
        return _attached(found, parameters)
    if statement.word == "EXPORT":
        return [_path(found[4 if found[3:] and found[3].word == "TO" else 2 :], parameters)]
    return [_path(target, parameters) for target in _copy_targets(found)]


def _require_known(statement: Statement, found: Sequence[Token]) -> None:
    words = " ".join(token.word for token in found if token.kind != "string_const") + " "
    if statement.word in ("SET", "RESET", "PRAGMA") and "VARIABLE" not in words.split()[1:2]:
        is_procedure = statement.word == "PRAGMA" and "=" not in words.split()[2:3]
        if is_procedure or _UNSAFE_SETTING.search(words):
            raise NotRehearsed("it could write outside the database")
    is_ours = kind_of(statement.sql) == "command" or statement.functions & {"private_query", *REPORTS}
    if not (statement.word in _KNOWN or statement.is_query or is_ours) or _UNSAFE_WORDS.search(words):
        raise NotRehearsed("it could write outside the database")


def _copy_targets(found: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """What follows each COPY ... TO, wherever it stands: a CTE, PREPARE and EXPLAIN ANALYZE can hold one."""
    depth, open_copies = 0, set()
    for index, token in enumerate(found):
        if token.word == "COPY":
            open_copies.add(depth)
        elif token.word == "TO" and depth in open_copies:
            yield found[index + 1 :]
        if token.word in ("TO", "FROM", ")"):
            open_copies.discard(depth)
        depth += (token.text == "(") - (token.text == ")")


def _attached(found: Sequence[Token], parameters: Mapping[str, object]) -> list[str]:
    rest = found[1:]
    while rest[0].word in ("OR", "REPLACE", "IF", "NOT", "EXISTS", "DATABASE"):
        rest = rest[1:]
    options = " ".join(token.word for token in rest[1:])
    if re.search(r"[(,] READ_ONLY (?:TRUE )?[,)]", options):
        return []
    path = _path(rest, parameters)
    if re.search(r"[(,] TYPE (?!'?(?:DUCKDB|SQLITE))", options) or re.match(r"\w\w+:", path):
        raise NotRehearsed("only a local file can be copied; add (READ_ONLY) to check against the real one")
    return [] if not path or path.startswith(":memory:") else [path]


def _path(found: Sequence[Token], parameters: Mapping[str, object]) -> str:
    """The path that these tokens start with."""
    first, *rest = found
    path: object = first.value if first.kind == "string_const" else None
    if first.text == "$":
        path = parameters.get(rest.pop(0).text.lower())
    if not isinstance(path, str) or (rest and not (rest[0].text in "()" or rest[0].text.isalpha())):
        raise NotRehearsed("its path is neither one string nor one named parameter")
    return path
