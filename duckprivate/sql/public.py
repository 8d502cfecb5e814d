"""Prove that a resolved query is public: known syntax and functions, over unchanged public sources."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cache

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.policy.declarations import Policy, Private, Public
from duckprivate.sql import scratch
from duckprivate.sql.allowed import EXPRESSION_NODES
from duckprivate.sql.database import Database
from duckprivate.sql.dialect import KEYWORD_FUNCTIONS
from duckprivate.sql.files import is_reader, overlap
from duckprivate.sql.refusals import quoted, refuse
from duckprivate.sql.resolve import Resolver, source_of
from duckprivate.sql.signatures import is_private_call
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import (
    Node,
    call,
    called,
    cast,
    changed,
    column,
    is_word,
    number,
    select,
    table_alias,
    tag,
)

PREVIEW = "privacy_preview()"

_QUERY_NODES = frozenset(
    {
        *(
            exp.Select,
            exp.From,
            exp.Join,
            exp.Where,
            exp.Group,
            exp.Having,
            exp.Qualify,
            exp.Order,
            exp.Ordered,
        ),
        *(exp.Limit, exp.LimitOptions, exp.Offset, exp.Fetch, exp.Distinct, exp.Subquery, exp.Table),
        *(exp.TableAlias, exp.Union, exp.Except, exp.Intersect, exp.Values, exp.With, exp.CTE, exp.Star),
        *(exp.Alias, exp.Window, exp.WindowSpec, exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.Exists),
        *(exp.Any, exp.All, exp.Rollup, exp.Cube, exp.GroupingSets, exp.PositionalColumn, exp.Comprehension),
        *(exp.ToMap, exp.Escape, exp.Columns),
    }
)
_READS_STATE = ("current_", "enum_", "pg_", "json_serialize", "json_deserialize")
_DENIED = frozenset({"getvariable", "in_search_path", "txid_current", "get_block_size"})


@cache
def _public_functions() -> frozenset[str]:
    """Built-in functions that depend on nothing but their arguments and the clock."""
    known = scratch.builtins()
    denied = {each for each, _, stability, _ in known if stability == "VOLATILE" or each.startswith(_READS_STATE)}
    denied = (denied | _DENIED) - {"current_date", "current_localtimestamp", "error"}
    usable = {each for each, kind, *_ in known if kind in ("scalar", "aggregate", "window", "macro")}
    kept = {each for each in usable - denied if not scratch.calls_within(each) & denied}
    return frozenset(kept | KEYWORD_FUNCTIONS | {"unnest"})


def check_syntax(tree: Node) -> None:
    """Refuse what could bring in anything but the tables that the tree names."""
    for node in tree.walk():
        if isinstance(node, exp.TableSample):
            advice = "Which rows are kept depends on chance and on other people's rows. Use all the rows."
            raise refuse("a sample is not allowed in a release.", node, advice)
        if type(node) not in EXPRESSION_NODES and type(node) not in _QUERY_NODES:
            raise refuse(
                "this SQL is not allowed in a release.",
                node,
                "Only syntax that is known to be safe can stand in one. Say it with joins, filters and GROUP BY.",
            )
        if called(node) and called(node) not in _public_functions() and not _is_ours(node):
            raise _unknown_function(node)
        if isinstance(node, exp.DataType) and node.this in (exp.DType.ENUM, exp.DType.USERDEFINED):
            raise refuse(
                "this type is not a constant.",
                node,
                "Private rows can supply the values of an ENUM. Use a built-in type, such as VARCHAR.",
            )
        if isinstance(node, exp.Var) and not all(map(is_word, node.name.split("."))):
            raise refuse("this word is not allowed in a release.", node, "Write it without quotes.")


def _is_ours(use: Node) -> bool:
    return is_private_call(use) or is_reader(called(use))


def _unknown_function(node: Node) -> PrivacyError:
    if called(node) not in scratch.builtin_names():
        advice = "Check its spelling. The private functions are PRIVATE_ARGMAX, PRIVATE_TOP_K and their family."
        return refuse(f"there is no function called {called(node)}.", node, advice)
    return refuse(
        f"{called(node)} is not a constant.",
        node,
        "Its value can change, or come from private rows. Write the value itself, or bind a parameter.",
    )


def require_declared(items: Iterable[Node]) -> None:
    """One refusal for all the sources that have no declaration."""
    missing = {tag(item, "source").name: item for item in items if not tag(item, "declaration")}
    if not missing:
        return
    fixes = []
    for source in missing:
        fixes.append(f"CALL declare_public({quoted(source)});")
        fixes.append(f"-- or: CALL declare_private({quoted(source)}, privacy_unit := 'person_column');")
    raise refuse(
        f"{', '.join(missing)} {'has' if len(missing) == 1 else 'have'} no declaration.",
        next(iter(missing.values())),
        "Anything may be private until you say what it is. Declare as public only what owes nothing to people:",
        *fixes,
    )


def verify_public_sources(tree: Node, database: Database, policy: Policy) -> None:
    """Check again, in this snapshot, each declaration of something public that the tree relies on."""
    for source, item in {source_of(each): changed(each, joins=None) for each in tree.walk() if source_of(each)}.items():
        declaration = tag(item, "declaration")
        if source and isinstance(declaration, Public) and declaration.source == source.key:
            refuse_if_made_from_private(item, policy)
            if fingerprint(Resolver(database, Policy()).item(source), database) != declaration.fingerprint:
                since = "released" if declaration.released else "declared public"
                raise refuse(
                    f"{source.name} has changed since it was {since}.",
                    item,
                    "A change could come from private data. If it is still public, say so again:",
                    f"CALL declare_public({quoted(source.name)});",
                )


def refuse_if_made_from_private(item: Node, policy: Policy) -> None:
    own = source_of(item)
    assert own
    read = {source.key for node in item.walk() if (source := source_of(node))}
    ancestors = with_ancestors(read, policy.ancestors) - {own.key}
    if origin := _private_origin(own, ancestors, policy):
        raise refuse(
            f"{own.name} cannot be public: it was made from {origin}.",
            item,
            "Which values occur in private data is itself private: a rare one reveals a person.\n"
            "Make it from a public list of the possible values, or from the output of a release.",
        )


def with_ancestors(read: Iterable[str], lineage: Mapping[str, frozenset[str]]) -> frozenset[str]:
    """Sources, and all that they were made from. A glob reads each file that it can match."""
    read = frozenset(read)
    globs = [key for key in read if key.startswith("file:")]
    files = [key for key in (lineage if globs else ()) if any(overlap(key, each) for each in globs)]
    return read.union(*(lineage.get(key, ()) for key in (*read, *files)))


def _private_origin(own: Source, ancestors: frozenset[str], policy: Policy) -> str | None:
    if PREVIEW in ancestors:
        return "a preview, which is not private"
    for key, declaration in policy.sources.items():
        if not isinstance(declaration, Private) or key == own.key:
            continue
        if any(overlap(key, each) for each in (own.key, *ancestors)):
            return f"the private source {declaration.name}"
        # All that a private table holds is also in the one source that it was loaded from.
        parents = policy.ancestors.get(key, frozenset())
        if len(parents) == 1 and parents <= ancestors and not parents <= policy.sources.keys():
            return f"the same source as the private {declaration.name}, {min(parents).removeprefix('file:')}"
    return None


def fingerprint(item: Node, database: Database) -> str:
    """A digest of a source's content: its bytes if it is a file, and else its rows in any order."""
    source = source_of(item)
    assert source
    if source.kind == "file":
        item = exp.Table(this=call("read_blob", source.scan.this.expressions[0]))
        shape, digest = [], call("hash", call("md5", column("content")))
    else:
        shape = database.columns(source)
        columns = [f"c{index}" for index in range(len(shape))]
        item = changed(item, alias=table_alias("t", columns), joins=None)
        digest = call("hash", call("hash", *map(column, columns)))
    summary = select([call("count", number(1)), cast(call("sum", digest), "VARCHAR")], item)
    return hashlib.sha256(repr((shape, database.public_rows(summary, item))).encode()).hexdigest()
