"""Find what a statement of DuckDB's writes, and from what."""

import os
import re
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import duckdb
from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.home import Home
from duckprivate.lineage import queries, words
from duckprivate.lineage.mentions import Mentions, variable_key
from duckprivate.lineage.steps import Mode, Naming, as_view, describe
from duckprivate.policy.declarations import Private
from duckprivate.policy.history import EMPTIED, ONCE, UNSEEN, Link, Step
from duckprivate.sql import scratch
from duckprivate.sql.database import Database
from duckprivate.sql.files import reader_for
from duckprivate.sql.parameters import Parameters, bind_parameters
from duckprivate.sql.parse import parse
from duckprivate.sql.sources import Source
from duckprivate.sql.statement import created_key, leading_word, target_parts
from duckprivate.sql.trees import Node, call, changed, fold, name, select

_WRAPPED = re.compile(r"^\s*(?:explain\s*(?:analy[sz]e|\([^)]*analy[sz]e[^)]*\)))", re.IGNORECASE)
# sqlglot reads a PIVOT only in brackets.
_PIVOT = re.compile(r"^(\s*create\b[^'(]*?\bas)\s+((?:un)?pivot\b.*?)[;\s]*$", re.IGNORECASE | re.DOTALL)
_FOLDER = re.compile(r"[^']*'((?:[^']|'')*)'")
_MANY_FILES = ("partition_by", "per_thread_output", "file_size_bytes", "row_groups_per_file")
_PREPARED = "SELECT name, statement FROM system.main.duckdb_prepared_statements()"
_TRIGGERS = "SELECT sql FROM system.main.duckdb_triggers()"
_STAR = exp.Star()


class Write:
    """`shape` stands for a statement of constants, whose values may be private and have no place in the ledger."""

    def __init__(self, sql: str, shape: str | None, parameters: Parameters, database: Database, home: Home) -> None:
        word, rest = leading_word(sql)
        sql = word + rest
        self._sql = shape if shape and shape.startswith("insert") else _WRAPPED.sub("", sql, count=1)
        self._shape, self._parameters, self._database, self._home = shape, parameters, database, home
        self._mentions = Mentions(database)
        self.made: Node | None = None  # a new table or file, as another connection can read it
        self.renamed: str | None = None  # the key that a table had

    def steps(self) -> list[Step]:
        steps = self._found()
        remade = {each.source for each in steps if each.mode == "makes"}
        triggers = self._database.engine.rows(_TRIGGERS) if remade else ()
        return [*steps, *(step for (sql,) in triggers for step in self._triggered(sql) if step.source in remade)]

    def _found(self) -> list[Step]:
        word, rest = leading_word(self._sql)
        if word == "EXECUTE":
            prepared = dict(self._database.engine.rows(_PREPARED))
            called = re.match(r'\s*(?:"([^"]+)"|(\w+))', rest)
            sql = next(
                (sql for label, sql in prepared.items() if called and fold(label) == fold(called[1] or called[2])), ""
            )
            self._sql = sql
            with suppress(PrivacyError):
                self._mentions.in_tree(parse(f"SELECT {rest[called.end() :] if called else ''}"))
            if self._mentions.sources or self._mentions.others:
                return self._by_words()
            word, rest = leading_word(sql)
        if word in ("", "EXPLAIN", "PREPARE"):
            return []
        if word == "CREATE" and re.match(r"(?i)\s+(?:or\s+replace\s+)?(?:temp\w*\s+)?trigger\b", rest):
            return self._triggered(self._sql)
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
            inner = [step for cte in tree.find_all(exp.CTE) for step in self._within(cte.this, tree)]
            return inner if isinstance(tree, exp.Query) else [*inner, *_RULES[type(tree)](self, tree)]
        except Exception:
            # No shape of tree may stop a statement of DuckDB's own. This way, all that it names counts as mixed in.
            return [] if self._shape or word in ("ALTER", "DROP", "TRUNCATE") else self._by_words()

    def _triggered(self, trigger: str) -> list[Step]:
        """We do not see a trigger run, so what it writes counts as written now."""
        body = re.split(r"(?i)\bfor\s+each\s+\w+", trigger, maxsplit=1)[-1]
        if not (target := words.target_of(re.sub(r"(?i)^\s*delete\s+from", "UPDATE", body), self._database.catalog)):
            return []
        self._mentions = Mentions(self._database)
        self._mentions.in_words(trigger)
        policy = self._home.lasting_policy(self._database)
        return describe(target.key, "adds", trigger, self._mentions, _unknown, self._database, policy)

    def _within(self, part: Node, whole: Node) -> list[Step]:
        """A write inside a CTE."""
        if isinstance(part, exp.Copy) and not part.args.get("kind"):
            key = self._database.catalog.files.written_to(part.args["files"][0].name)
        elif type(part) in _RULES and (target := self._target(part)):
            key = target.key
        else:
            return []
        return self._describe(key, "adds", [whole], _unknown)

    def _describe(
        self, target: str, mode: Mode, read: Sequence[Node], query: Callable[[], Node], naming: Naming = list
    ) -> list[Step]:
        for each in read:
            self._mentions.in_tree(each)
        policy = self._home.lasting_policy(self._database)
        return describe(target, mode, self._shape or self._sql, self._mentions, query, self._database, policy, naming)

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
            if tree.expression:
                return self._by_words()
            # Its types and defaults can hold private values.
            for each in tree.find_all(exp.ColumnDef):
                self._mentions.in_tree(each)
            named = tuple(key for key in self._mentions.others if key != UNSEEN)
            return [Step(key, "makes", mentions=named, empty=True)]
        if tree.args["kind"] == "TABLE":
            self.made = catalog.table_for_new(target_parts(tree), tree.find(exp.TemporaryProperty) is not None)
        given = [each.name for each in tree.this.expressions] if isinstance(tree.this, exp.Schema) else []
        query = _with_ctes(tree, tree.expression)
        steps = self._describe(key, "makes", [query], lambda: query, lambda own: [*given, *own[len(given) :]])
        return as_view(steps) if tree.args["kind"] == "VIEW" else steps

    def _insert(self, tree: Node) -> list[Step]:
        if not (target := self._target(tree)):
            return []
        query, conflict = _with_ctes(tree, tree.expression or select([exp.Null()])), tree.args.get("conflict")

        read = [query, *filter(None, [conflict])]
        assigned = [each.expression for each in conflict.expressions] if conflict else []
        reads_old_row = any(each.table != "excluded" for value in assigned for each in value.find_all(exp.Column))
        keys = [each.this.name for each in conflict.args.get("conflict_keys") or ()] if conflict else []
        if (reads_old_row and not keys) or (conflict and conflict.find(exp.Query)):
            return self._describe(target.key, "adds", read, _unknown)
        if reads_old_row:
            labels = [] if tree.args.get("by_name") else self._listed(tree.this, target)
            query = queries.upserted(query, labels, target.scan, keys)
            return self._describe(target.key, "adds", [query], lambda: query)
        naming = list if tree.args.get("by_name") else partial(self._by_position, tree.this, target)
        return self._describe(target.key, "adds", read, lambda: query, naming)

    def _by_position(self, listed: Node, target: Source, own: Sequence[str]) -> list[str]:
        labels = self._listed(listed, target)
        return labels if len(labels) == len(own) else []

    def _listed(self, listed: Node, target: Source) -> list[str]:
        return [each.name for each in listed.expressions] if isinstance(listed, exp.Schema) else self._columns(target)

    def _update(self, tree: Node) -> list[Step]:
        if not (target := self._target(tree)):
            return []
        if isinstance(tree, exp.Delete) and not (tree.args.get("where") or tree.args.get("using")):
            return [Step(target.key, "makes", empty=True, digest=EMPTIED)]

        def rows() -> Node:
            return _with_ctes(tree, queries.updated(tree, self._columns(target)))

        return _in_place(self._describe(target.key, "changes", [tree], rows))

    def _merge(self, tree: Node) -> list[Step]:
        if not (target := self._target(tree)):
            return []

        def rows() -> Node:
            incoming = _with_ctes(tree, select([_STAR], tree.args["using"]))
            labels = [label for label, _ in self._database.describe(incoming)]
            return _with_ctes(tree, queries.merged(tree, self._columns(target), labels))

        *frames, step = _in_place(self._describe(target.key, "changes", [tree], rows))
        is_key = partial(self._database.catalog.is_unique, target)
        links = tuple(_as_upsert(each, step) if is_key(each.column) else each for each in step.links)
        return [*frames, replace(step, links=links)]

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
        digest = "" if isinstance(tree, exp.Drop) else EMPTIED
        return [Step(each.key, "makes", empty=True, digest=digest) for each in found if each.key in history]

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
                if target := words.target_of(statement, self._database.catalog):
                    steps.append(Step(target.key, "makes", mentions=(source,), understood=False))
        return steps

    def _copied(self, origin: str, destination: str) -> list[Step]:
        catalog, steps = self._database.catalog, []
        tables = [each for each in catalog.sources() if each.kind == "table" and fold(each.place[0]) == fold(origin)]
        for source in tables:
            self._mentions = Mentions(self._database)
            key, query = catalog.key((destination, source.place[1]), source.scan.name), select([_STAR], source.scan)
            steps += self._describe(key, "makes", [query], partial(changed, query))
        return steps

    def _by_words(self) -> list[Step]:
        target = words.target_of(self._sql, self._database.catalog)
        if not target or not target.has_query:
            return [Step(target.key, "makes", empty=True)] if target and target.is_new else []
        self._mentions.in_words(self._sql)
        self._mentions.others[UNSEEN] = None
        return self._describe(target.key, "makes" if target.is_new else "adds", [], _unknown)


def _unknown() -> Node:
    raise PrivacyError("the statement cannot be followed.")


def _as_upsert(link: Link, step: Step) -> Link:
    """A MERGE on the table's own unique key puts each record in the place of its earlier form."""
    uses = step.uses[link.use], step.uses[link.other]
    is_own = all(each.by is None for each in uses) and step.source in (each.source for each in uses)
    return link._replace(kind="upsert") if is_own and link.column == link.other_column else link


def _with_ctes(statement: Node, query: Node) -> Node:
    ctes = statement.args.get("with_")
    return changed(select([_STAR], query), with_=ctes) if ctes else query


def _in_place(steps: list[Step]) -> list[Step]:
    """A row is changed once, however many rows it meets."""
    *frames, step = steps
    return [*frames, replace(step, uses=tuple(use._replace(repeats=ONCE) for use in step.uses))]


_RULES: dict[type[Node], Callable[[Write, Node], list[Step]]] = {
    exp.Create: Write._create,
    exp.Insert: Write._insert,
    exp.Update: Write._update,
    exp.Delete: Write._update,
    exp.Merge: Write._merge,
    exp.Alter: Write._alter,
    exp.Drop: Write._emptied,
    exp.TruncateTable: Write._emptied,
    exp.Copy: Write._copy,
    exp.Set: Write._set,
}
