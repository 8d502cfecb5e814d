"""Find what a statement of DuckDB's writes, and note it once it has run."""

import os
import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import duckdb
from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from duckprivate.engines import Engine
from duckprivate.errors import LedgerError, PrivacyError
from duckprivate.home import Home
from duckprivate.lineage import queries
from duckprivate.lineage.mentions import Mentions, type_key, variable_key
from duckprivate.lineage.screen import shape_of
from duckprivate.lineage.steps import Mode, Naming, describe
from duckprivate.policy.declarations import Private, Public
from duckprivate.policy.history import UNSEEN, Step
from duckprivate.sql import scratch
from duckprivate.sql.database import Database
from duckprivate.sql.files import reader_for
from duckprivate.sql.fingerprints import glance
from duckprivate.sql.parameters import Parameters, bind_parameters
from duckprivate.sql.parse import parse, tokenize
from duckprivate.sql.sources import Source
from duckprivate.sql.statement import created_key, leading_word, target_parts
from duckprivate.sql.trees import Node, call, changed, fold, name, select

_WRAPPED = re.compile(r"^\s*(?:explain\s*(?:analy[sz]e|\([^)]*analy[sz]e[^)]*\))|prepare\s+\w+\s+as\b)", re.IGNORECASE)
# sqlglot reads a PIVOT only in brackets.
_PIVOT = re.compile(r"^(\s*create\b[^'(]*?\bas)\s+((?:un)?pivot\b.*?)[;\s]*$", re.IGNORECASE | re.DOTALL)
_FOLDER = re.compile(r"[^']*'((?:[^']|'')*)'")
_MANY_FILES = ("partition_by", "per_thread_output", "file_size_bytes", "row_groups_per_file")
_STAR = exp.Star()


@contextmanager
def noting_write(sql: str, parameters: Parameters, engine: Engine, home: Home) -> Iterator[None]:
    """The statement runs inside this. Nothing is asked of its connection afterwards, which would close its result."""
    shape = shape_of(sql.lower())
    if shape == "" or shape in home.journal.noted:
        yield
        return
    database = Database(engine, home.name)
    write = _Write(shape or _WRAPPED.sub("", sql, count=1), parameters, database, home)
    try:
        steps = write.steps()
    finally:
        database.clean_up()
    transaction = database.transaction if steps else None
    yield
    if transaction is None and write.made and steps:
        steps[-1] = _with_content(steps[-1], write.made, database, home)
    home.note(engine, transaction, steps)
    home.journal.noted.update([shape] if shape else [])
    if write.renamed:
        _carry_released(write.renamed, steps[-1].source, home)


def _with_content(step: Step, made: Node, database: Database, home: Home) -> Step:
    """So that a change that we do not see can later be told."""
    sources = home.lasting_policy().sources
    if not all(isinstance(sources.get(key), Public) for key in step.named):
        return step
    with closing(database.engine.cursor()) as cursor:
        return replace(step, content=glance(step.source, made, cursor))


def _carry_released(old: str, new: str, home: Home) -> None:
    """The output of a release stays public under a new name. Its fingerprint tells if the rename is rolled back."""
    with suppress(LedgerError):
        sources = home.ledger.policy().sources
        if isinstance(mark := sources.get(old), Public) and mark.released and not isinstance(sources.get(new), Private):
            home.ledger.declare(replace(mark, source=new, name=new.removeprefix("main.")))
            home.ledger.undeclare(old)


class _Write:
    def __init__(self, sql: str, parameters: Parameters, database: Database, home: Home) -> None:
        self._sql, self._parameters, self._database, self._home = sql, parameters, database, home
        self._mentions = Mentions(database)
        self.made: Node | None = None  # a new table or file, as another connection can read it
        self.renamed: str | None = None  # the key that a table had

    def steps(self) -> list[Step]:
        word, rest = leading_word(self._sql)
        if word in ("EXPORT", "IMPORT") and (folder := _FOLDER.match(rest)):
            return (self._exported if word == "EXPORT" else self._imported)(folder[1].replace("''", "'"))
        if word == "COPY" and (names := re.match(r'(?i)\s+FROM\s+DATABASE\s+"?(\w+)"?\s+TO\s+"?(\w+)', rest)):
            return self._copied(*names.groups())
        try:
            tree = parse(_PIVOT.sub(r"\1 FROM (\2\n)", self._sql))
            if self._parameters:
                self._mentions.others[UNSEEN] = None
                with suppress(PrivacyError):
                    tree = bind_parameters(tree, self._parameters)
            if not (rule := _RULES.get(type(tree))):
                raise PrivacyError("sqlglot does not know this statement.")
            return rule(self, tree)
        except Exception:
            # No shape of tree may stop a statement of DuckDB's own. This way, all that it names counts as mixed in.
            return self._by_words()

    def _describe(
        self, target: str, mode: Mode, read: Sequence[Node], query: Callable[[], Node], naming: Naming = list
    ) -> list[Step]:
        for each in read:
            self._mentions.in_tree(each)
        policy = self._home.lasting_policy(self._database)
        return describe(target, mode, self._sql, self._mentions, query, self._database, policy, naming)

    def _columns(self, source: Source) -> list[str]:
        return [label for label, _ in self._database.columns(source)]

    def _target(self, tree: Node) -> Source | None:
        return self._database.catalog.find(target_parts(tree))

    def _create(self, tree: Node) -> list[Step]:
        if tree.args["kind"] not in ("TABLE", "VIEW"):
            return self._by_words() if tree.args["kind"] == "TYPE" else []
        key, catalog = created_key(tree, self._database), self._database.catalog
        if tree.args.get("exists") and catalog.with_key(key):
            return []
        if tree.args["kind"] == "VIEW":
            # Other views are written out where they are read.
            policy = self._home.lasting_policy(self._database)
            if not isinstance(policy.sources.get(key), Private) and key not in policy.history:
                return []
        if not isinstance(tree.expression, exp.Query | exp.Values | exp.Pivot):
            return [Step(key, "makes", empty=True)] if not tree.expression else self._by_words()
        if tree.args["kind"] == "TABLE":
            self.made = catalog.table_for_new(target_parts(tree), tree.find(exp.TemporaryProperty) is not None)
        given = [each.name for each in tree.this.expressions] if isinstance(tree.this, exp.Schema) else []
        query = _with_ctes(tree, tree.expression)
        return self._describe(key, "makes", [query], lambda: query, lambda own: [*given, *own[len(given) :]])

    def _insert(self, tree: Node) -> list[Step]:
        if not (target := self._target(tree)):
            return []
        query, conflict = _with_ctes(tree, tree.expression or select([exp.Null()])), tree.args.get("conflict")

        def rows() -> Node:
            reads_old_row = (
                (
                    each.table != "excluded"
                    for pair in conflict.expressions
                    for each in pair.expression.find_all(exp.Column)
                )
                if conflict
                else ()
            )
            if conflict and (conflict.find(exp.Query) or any(reads_old_row)):
                raise PrivacyError("the new rows are combined with the old.")
            return query

        naming = list if tree.args.get("by_name") else partial(self._by_position, tree.this, target)
        return self._describe(target.key, "adds", [query, *filter(None, [conflict])], rows, naming)

    def _by_position(self, listed: Node, target: Source, own: Sequence[str]) -> list[str]:
        labels = [each.name for each in listed.expressions] if isinstance(listed, exp.Schema) else self._columns(target)
        return labels if len(labels) == len(own) else []

    def _update(self, tree: Node) -> list[Step]:
        if not (target := self._target(tree)):
            return []
        if isinstance(tree, exp.Delete) and not (tree.args.get("where") or tree.args.get("using")):
            return [Step(target.key, "makes", empty=True)]
        rows = lambda: _with_ctes(tree, queries.updated(tree, self._columns(target)))  # noqa: E731
        return _in_place(self._describe(target.key, "changes", [tree], rows))

    def _merge(self, tree: Node) -> list[Step]:
        if not (target := self._target(tree)):
            return []

        def rows() -> Node:
            incoming = _with_ctes(tree, select([_STAR], tree.args["using"]))
            labels = [label for label, _ in self._database.describe(incoming)]
            return _with_ctes(tree, queries.merged(tree, self._columns(target), labels))

        *frames, step = _in_place(self._describe(target.key, "changes", [tree], rows))
        if tree.find(exp.Insert):
            # An upsert puts a record in the place of its own earlier form.
            is_own = [use.by is None for use in step.uses]
            links = (
                each._replace(kind="upsert")
                if is_own[each.use]
                and is_own[each.other]
                and each.column == each.other_column
                and target.key in (step.uses[each.use].source, step.uses[each.other].source)
                else each
                for each in step.links
            )
            step = replace(step, links=tuple(links))
        return [*frames, step]

    def _alter(self, tree: Node) -> list[Step]:
        if tree.args["kind"] not in ("TABLE", "VIEW") or not (target := self._target(tree)):
            return []
        action = tree.args["actions"][0]
        if isinstance(action, exp.AlterRename) and not tree.args.get("options"):
            self.renamed, key = target.key, self._database.catalog.key(target.place, action.this.name)
            return self._describe(key, "makes", [tree.this], lambda: select([_STAR], tree.this))
        if not (query := queries.altered(tree, self._columns(target))):
            return []
        *frames, step = self._describe(target.key, "changes", [query], lambda: query)
        # To do it again is no repeat.
        return [*frames, replace(step, digest=secrets.token_hex(4))]

    def _emptied(self, tree: Node) -> list[Step]:
        """DROP and TRUNCATE."""
        tables = tree.expressions or (tree.args["tables"] if tree.args["kind"] in ("TABLE", "VIEW") else ())
        found = filter(None, (self._database.catalog.find([part.name for part in each.parts]) for each in tables))
        history = self._home.lasting_policy(self._database).history
        return [Step(each.key, "makes", empty=True) for each in found if each.key in history]

    def _copy(self, tree: Node) -> list[Step]:
        files, path = self._database.catalog.files, tree.args["files"][0]
        options = {fold(each.name): each.expression for each in tree.args.get("params") or ()}
        if tree.args.get("kind"):
            return self._loaded(tree, path, options)
        if not path.is_string:
            raise PrivacyError("the path is not a constant.")
        read = tree.this.this if isinstance(tree.this, exp.Schema) else tree.this
        listed: list[Node] = [exp.Column(this=each) for each in tree.this.expressions if read is not tree.this]
        query = read.this if isinstance(read, exp.Subquery) else select(listed or [_STAR], read)
        if not options.keys() & set(_MANY_FILES):
            self.made = path
            return self._describe(files.written_to(path.name), "makes", [query], lambda: query)
        mode: Mode = "makes" if "overwrite" in options or not os.path.exists(path.name) else "adds"
        return self._describe(files.folder(path.name), mode, [query], lambda: query)

    def _loaded(self, tree: Node, path: Node, options: dict[str, Node | None]) -> list[Step]:
        if not (target := self._target(tree)):
            return []
        stated = options.get("format")
        function = f"read_{fold(stated.name)}" if stated else (reader_for(path.name) or call("read_csv")).name
        kept = {"delimiter": "delim", "delim": "delim", "sep": "delim", "header": "header", "skip": "skip"}
        pairs = [
            exp.PropertyEQ(this=name(kept[key]), expression=options[key] or exp.true()) for key in kept.keys() & options
        ]
        query = select([_STAR], exp.Table(this=call(function, path, *sorted(pairs, key=str))))
        naming = list if function == "read_json" else partial(self._by_position, tree.this, target)
        *frames, step = self._describe(target.key, "adds", [query], lambda: query, naming)
        # Whatever its options, COPY takes one line at a time.
        return [*frames, step if step.understood else replace(step, sql="")]

    def _set(self, tree: Node) -> list[Step]:
        item = tree.expressions[0] if tree.expressions else exp.Null()
        if item.text("kind").upper() != "VARIABLE":
            return []
        query = select([item.this.expression])
        return self._describe(variable_key(item.this.this.name), "makes", [query], lambda: query)

    def _exported(self, folder: str) -> list[Step]:
        keys = tuple(each.key for each in self._database.catalog.sources())
        return [Step(self._database.catalog.files.folder(folder), "makes", mentions=keys, understood=False)]

    def _imported(self, folder: str) -> list[Step]:
        steps, source = [], self._database.catalog.files.folder(folder)
        with suppress(OSError, ValueError, duckdb.Error):
            for statement in scratch.statements(Path(folder, "load.sql").expanduser().read_text(encoding="utf-8")):
                key = self._database.catalog.key_for_new(_name_after(statement, 1), temporary=False)
                steps.append(Step(key, "makes", mentions=(source,), understood=False))
        return steps

    def _copied(self, origin: str, destination: str) -> list[Step]:
        catalog, steps = self._database.catalog, []
        for source in (
            each for each in catalog.sources() if each.kind == "table" and fold(each.place[0]) == fold(origin)
        ):
            self._mentions = Mentions(self._database)
            key, query = catalog.key((destination, source.place[1]), source.scan.name), select([_STAR], source.scan)
            steps += self._describe(key, "makes", [query], partial(changed, query))
        return steps

    def _by_words(self) -> list[Step]:
        """For a statement that sqlglot cannot parse: its target is the name after TABLE, INTO, TYPE or the like."""
        words = re.findall(r"\w+", self._sql[:200].upper())
        start = next(
            (n for n, word in enumerate(words) if word in ("TABLE", "INTO", "UPDATE", "TYPE", "VARIABLE")), None
        )
        is_macro = bool({"MACRO", "FUNCTION", "VIEW", "INDEX"} & set(words[:start]))
        if (
            start is None
            or is_macro
            or not (parts := _name_after(self._sql, start + 1 + 3 * (words[start + 1 : start + 2] == ["IF"])))
        ):
            return []
        catalog, is_new = self._database.catalog, words[0] in ("CREATE", "SET") and "IF" not in words[: start + 2]
        if words[start] in ("TYPE", "VARIABLE"):
            key = (type_key if words[start] == "TYPE" else variable_key)(parts[-1])
        else:
            source = None if words[0] == "CREATE" else catalog.find(parts)
            key = source.key if source else catalog.key_for_new(parts, bool({"TEMP", "TEMPORARY"} & set(words[:start])))
        self._mentions.in_words(self._sql)
        self._mentions.others[UNSEEN] = None
        if words[0] == "INSERT":
            self._mentions.sources.pop(key, None)
        return self._describe(key, "makes" if is_new else "adds", [], _unknown)


def _unknown() -> Node:
    raise PrivacyError("the statement cannot be parsed.")


def _name_after(sql: str, tokens_before: int) -> list[str]:
    try:
        rest = tokenize(sql[:1000] if len(sql) > 100_000 and "'" not in sql[:1000] else sql)[tokens_before:]
    except PrivacyError:
        return []
    parts = [token.text for token in rest[:1]]
    while len(rest) > 2 * len(parts) > 0 and rest[2 * len(parts) - 1].token_type == TokenType.DOT:
        parts.append(rest[2 * len(parts)].text)
    return parts


def _with_ctes(statement: Node, query: Node) -> Node:
    ctes = statement.args.get("with_")
    return changed(select([_STAR], query), with_=ctes) if ctes else query


def _in_place(steps: list[Step]) -> list[Step]:
    """A row is changed once, however many rows it meets."""
    *frames, step = steps
    return [*frames, replace(step, uses=tuple(use._replace(repeats=0) for use in step.uses))]


_RULES: dict[type[Node], Callable[[_Write, Node], list[Step]]] = {
    exp.Create: _Write._create,
    exp.Insert: _Write._insert,
    exp.Update: _Write._update,
    exp.Delete: _Write._update,
    exp.Merge: _Write._merge,
    exp.Alter: _Write._alter,
    exp.Drop: _Write._emptied,
    exp.TruncateTable: _Write._emptied,
    exp.Copy: _Write._copy,
    exp.Set: _Write._set,
    exp.Select: lambda *_: [],
    exp.Union: lambda *_: [],
}
