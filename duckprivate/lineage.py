"""Note what each table is made from, so that one made from private data cannot pass as public.

This errs towards more ancestors: a name counts even where a CTE hides it.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from duckprivate.engines import Engine
from duckprivate.errors import LedgerError, PrivacyError
from duckprivate.home import Home
from duckprivate.policy.declarations import Private, Public
from duckprivate.sql import scratch
from duckprivate.sql.catalog import Place
from duckprivate.sql.database import Database
from duckprivate.sql.files import is_reader
from duckprivate.sql.parameters import Parameters, bind_parameters
from duckprivate.sql.parse import parse, tokenize
from duckprivate.sql.public import PREVIEW, with_ancestors
from duckprivate.sql.sources import Source
from duckprivate.sql.statement import created_key, functions_called, leading_word, target_parts
from duckprivate.sql.trees import Node, call, called, fold

_WRITES = re.compile(r"(?:create|insert|update|delete|merge|copy|alter|variable|export)\b")
_TARGET = re.compile(r"\s*(?:insert\s+(?:or\s+\w+\s+)?into|delete\s+from)\s+[\w.]+")
_READS = re.compile(r"\b(?:create|select|from|using|copy|rename|pivot|unpivot|table|\w*variable|enum_\w+|export)\b")
_CALLS = re.compile(r'\b(\w+)"?\s*\(|"\s*\(')
_ANALYZED = re.compile(r"^\s*explain\s*(?:analy[sz]e|\([^)]*analy[sz]e[^)]*\))", re.IGNORECASE)
_EXPORT = re.compile(r"[^']*'([^']*)'")
_MANY_FILES = ("partition_by", "per_thread_output", "file_size_bytes", "row_groups_per_file")
_SYNTAX = frozenset("values in and or not where set conflict cast try_cast coalesce".split())


def may_pass_on_data(lowered: str) -> bool:
    """False for SQL that plainly writes nothing, or nothing but constants. It is far quicker than parsing."""
    if not _WRITES.search(lowered):
        return False
    start = target.end() if (target := _TARGET.match(lowered)) else 0
    if _READS.search(lowered, start):
        return True
    calls = set(_CALLS.findall(lowered, start)) - _SYNTAX
    return bool(calls) and not calls <= scratch.builtin_names()


@dataclass(frozen=True)
class Write:
    target: str
    ancestors: frozenset[str]
    replaces: bool  # nothing of the target's earlier content is left
    old_name: str | None = None  # the key of a table that is renamed


@contextmanager
def noting_write(sql: str, parameters: Parameters, engine: Engine, home: Home) -> Iterator[None]:
    """Add to the target's ancestors before the statement runs. Old ones go only once it has been replaced."""
    database = Database(engine, home.name)
    try:
        write = _find_write(sql, parameters, database, home)
    finally:
        database.clean_up()
    if write is None:
        yield
        return
    lineage = home.lineage(database)
    home.add_lineage(database, write.target, write.ancestors)
    for heir in (key for key, ancestors in lineage.items() if write.old_name in ancestors and key != write.target):
        home.add_lineage(database, heir, frozenset({write.target}))
    forgets = write.replaces and not lineage.get(write.target, frozenset()) <= write.ancestors
    if forgets:
        database.in_transaction()  # It is remembered. Asked later, it would close the statement's result.
    yield
    if forgets:
        home.replace_lineage(database, write.target, write.ancestors)
    if write.old_name:
        _carry_released(write.old_name, write.target, home)


def _carry_released(old: str, new: str, home: Home) -> None:
    """The output of a release stays public under a new name. Its fingerprint tells if the rename is rolled back."""
    with suppress(LedgerError):
        sources = home.ledger.policy().sources
        if isinstance(mark := sources.get(old), Public) and mark.released and not isinstance(sources.get(new), Private):
            home.ledger.declare(replace(mark, source=new, name=new.removeprefix("main.")))
            home.ledger.undeclare(old)


def _find_write(sql: str, parameters: Parameters, database: Database, home: Home) -> Write | None:
    """What a statement that is about to run will write, and from what."""
    reader, sql = _Reader(database), _ANALYZED.sub("", sql, count=1)
    if export := _EXPORT.match(leading_word(sql)[1]) if leading_word(sql)[0] == "EXPORT" else None:
        return Write(
            database.catalog.files.folder(export[1]), frozenset(each.key for each in database.catalog.sources()), False
        )
    try:
        tree = parse(sql)
        with suppress(PrivacyError):
            tree = bind_parameters(tree, parameters)
        target, replaces, reads = _write(tree, database)
        read = {key for each in reads for key in reader.in_tree(each)}
        old = _target(tree, database) if isinstance(tree, exp.Alter) and replaces else None
    except PrivacyError:
        target, replaces, read, old = _target_by_words(sql, database), False, set(reader.in_words(sql)), None
    if target is None:
        return None
    ancestors = with_ancestors(read, home.lineage(database)) - {target}
    if old and not _may_be_private(old.key, home):
        ancestors -= {old.key}
    return Write(target, ancestors, replaces, old.key if old else None)


def _may_be_private(key: str, home: Home) -> bool:
    try:
        return isinstance(home.ledger.policy().sources.get(key), Private)
    except LedgerError:
        return True


def _write(tree: Node, database: Database) -> tuple[str | None, bool, list[Node]]:
    """The key of the target, whether it is replaced, and the parts of the statement that read."""
    others = [each for each in tree.iter_expressions() if each is not tree.this]
    if isinstance(tree, exp.Create) and tree.kind in (
        "VIEW",
        "FUNCTION",
        "MACRO",
        "INDEX",
        "SCHEMA",
        "SEQUENCE",
    ):
        return None, False, []
    if isinstance(tree, exp.Create) and tree.kind == "TABLE":
        return created_key(tree, database), not tree.args.get("exists"), others
    if isinstance(tree, exp.Copy):
        paths = [each.name for each in tree.args["files"]]
        if not tree.args.get("kind"):
            is_folder = any(fold(each.name) in _MANY_FILES for each in tree.args.get("params") or ())
            files = database.catalog.files
            return files.folder(paths[0]) if is_folder else files.written_to(paths[0]), False, [tree.this]
        others = [call("read_csv", exp.Array(expressions=tree.args["files"]))]
    if isinstance(tree, exp.Alter) and (rename := tree.find(exp.AlterRename)) and (old := _target(tree, database)):
        return database.catalog.key(old.place, rename.this.name), True, [tree.this]
    if not isinstance(tree, exp.Insert | exp.Update | exp.Delete | exp.Merge | exp.Copy | exp.Alter):
        raise PrivacyError("sqlglot does not know this statement.")
    target = _target(tree, database)
    return target.key if target else None, False, others


def _target(tree: Node, database: Database) -> Source | None:
    return database.catalog.find(target_parts(tree)) if isinstance(tree.this, exp.Table | exp.Schema) else None


def _target_by_words(sql: str, database: Database) -> str | None:
    """For a statement that sqlglot cannot parse: the name after its first TABLE, INTO, TYPE or the like."""
    try:
        tokens = tokenize(sql)
    except PrivacyError:
        return None
    words = [token.text.upper() for token in tokens]
    start = next((n for n, word in enumerate(words) if word in ("TABLE", "INTO", "UPDATE", "TYPE", "VARIABLE")), None)
    if start is None:
        return None
    rest = tokens[start + (4 if words[start + 1 : start + 2] == ["IF"] else 1) :]
    parts = [token.text for token in rest[:1]]
    while len(rest) > 2 * len(parts) > 0 and rest[2 * len(parts) - 1].token_type == TokenType.DOT:
        parts.append(rest[2 * len(parts)].text)
    if not parts or words[start] in ("TYPE", "VARIABLE"):
        return _state(parts[-1]) if parts else None
    if words[0] != "CREATE" and (source := database.catalog.find(parts)):
        return source.key
    return database.catalog.key_for_new(parts, bool({"TEMP", "TEMPORARY"} & set(words[:start])))


def _state(label: str) -> str:
    """The key of a variable or a type, either of which can hold private values."""
    return f"state:{fold(label)}"


class _Reader:
    def __init__(self, database: Database) -> None:
        self._catalog = database.catalog
        self._seen: set[str] = set()

    def in_tree(self, tree: Node, within: Place | None = None) -> Iterator[str]:
        for node in tree.walk():
            if isinstance(node, exp.Table) and not called(node.this):
                yield from self._named([part.name for part in node.parts], within)
            elif (
                isinstance(node, exp.Table)
                and not is_reader(called(node.this))
                and called(node.this) != "private_query"
            ):
                # A table function can take the name of a table, or a query, as a word or as text.
                words = (each.name for each in node.this.find_all(exp.Identifier, exp.Literal))
                yield from (key for each in words for key in self.in_words(each))
            elif isinstance(node, exp.Placeholder):
                yield _state(node.name)
            elif isinstance(node, exp.DataType) and node.this == exp.DType.USERDEFINED:
                yield _state(node.text("kind"))
            elif called(node):
                yield from self._function(node)

    def in_words(self, sql: str) -> Iterator[str]:
        with suppress(PrivacyError):
            for token in tokenize(sql):
                yield from self._named([token.text], None, anywhere=True)
        for function in functions_called(sql):
            yield from self._function(call(function))

    def _named(self, parts: list[str], within: Place | None, anywhere: bool = False) -> Iterator[str]:
        found = [
            self._catalog.find(parts, within),
            *(self._catalog.all_called(parts[-1]) if anywhere else ()),
        ]
        for source in filter(None, found):
            yield source.key
            if source.kind == "view":
                yield from self._in_text(source.definition, source.place)

    def _function(self, use: Node) -> Iterator[str]:
        function = called(use)
        first = use.expressions[:1]
        texts = [each.name for argument in first for each in argument.find_all(exp.Literal) if each.is_string]
        if function == "privacy_preview":
            yield PREVIEW
        elif is_reader(function) and texts:
            yield self._catalog.files.source(texts, use).key
        elif function == "getvariable":
            yield from map(_state, texts)
        elif function in ("query", "query_table"):
            yield from (key for each in texts for key in self.in_words(each))
        elif function != "private_query":
            yield from (key for body in self._catalog.macros.bodies(function) for key in self._in_text(body, None))

    def _in_text(self, sql: str, within: Place | None) -> Iterator[str]:
        if sql not in self._seen:
            self._seen.add(sql)
            try:
                tree = parse(sql)
            except PrivacyError:
                tree = None
            yield from (
                self.in_words(sql) if tree is None or isinstance(tree, exp.Command) else self.in_tree(tree, within)
            )
