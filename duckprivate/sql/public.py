"""Prove that a resolved query is public: known syntax and functions, over unchanged public sources."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.policy.declarations import Policy, Private, Public
from duckprivate.policy.keys import shown
from duckprivate.policy.owners import Fault
from duckprivate.sql import scratch
from duckprivate.sql.allowed import EXPRESSION_NODES
from duckprivate.sql.database import Database
from duckprivate.sql.dialect import KEYWORD_FUNCTIONS
from duckprivate.sql.files import is_reader
from duckprivate.sql.fingerprints import fingerprint, has_fingerprint, is_of_format_1
from duckprivate.sql.refusals import quoted, refuse
from duckprivate.sql.resolve import scans, source_of
from duckprivate.sql.scans import declaring
from duckprivate.sql.signatures import is_private_call
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import (
    Node,
    called,
    changed,
    is_word,
    tag,
)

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
    for item in missing.values():
        refuse_fault(tag(item, "source"), tag(item, "scan").fault, None)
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


def refuse_fault(source: Source, fault: Fault | None, declaration: Public | Private | None) -> None:
    """A source that was made in a way that does not keep people apart."""
    if not fault:
        return
    problem = f"{source.name} cannot be read as private: a step in its making {fault.cause}."
    quote = f"    {fault.step.sql}\n\n" if fault.step.sql else ""
    if fault.unit and fault.certain:
        raise refuse(
            problem, None, f"{quote}Declare it by that column:", declaring(Private(source.key, source.name, fault.unit))
        )
    if fault.certain:
        advice = (
            "One person could then count as several, or change other people's rows. Make it afresh from each\n"
            "person's own rows and public values, such as the output of a release, and keep the person's column.\n"
            "If it is meant as a list of candidates, take them from a public source."
        )
        raise refuse(problem, None, quote + advice)
    advice = "Keep the person's column, and match rows on it. If each row does owe all to one person, say so:"
    stated = (
        declaration
        if isinstance(declaration, Private)
        else Private(source.key, source.name, fault.unit or "person_column")
    )
    raise refuse(problem, None, quote + advice, declaring(stated, anyway=True))


def verify_public_sources(tree: Node, database: Database, policy: Policy) -> None:
    """Check again each declaration of something public that the tree relies on."""
    for source, item in {source_of(each): changed(each, joins=None) for each in tree.walk() if source_of(each)}.items():
        declaration = tag(item, "declaration")
        if source and isinstance(declaration, Public) and declaration.source == source.key:
            refuse_if_made_from_private(item, policy)
            require_unchanged(source, declaration, database)
            if is_of_format_1(declaration.fingerprint):
                declaration = replace(declaration, fingerprint=fingerprint(source, database))
                database.learned.append(declaration)
            if any(tag(each, "source").kind == "file" for each in scans(item)):
                database.unsteady[source] = declaration


def require_unchanged(source: Source, declaration: Public, database: Database) -> None:
    if not has_fingerprint(source, declaration.fingerprint, database):
        since = "released" if declaration.released else "declared public"
        raise refuse(
            f"{source.name} has changed since it was {since}.",
            exp.Table(this=exp.to_identifier(declaration.name)),
            "A change could come from private data. If it is still public, say so again:",
            f"CALL declare_public({quoted(declaration.name)});",
        )


def keys_read(item: Node) -> list[str]:
    return list({source.key: None for node in item.walk() if (source := source_of(node))})


def refuse_if_made_from_private(item: Node, policy: Policy, draft: Public | None = None) -> None:
    own, keys = source_of(item), keys_read(item)
    assert own
    advice = "Which values occur in private data is itself private: a rare one reveals a person.\n"
    if origin := policy.owners.private_origin(keys):
        advice += "Make it from a public list of the possible values, or from the output of a release."
        raise refuse(f"{own.name} cannot be public: it was made from {origin}.", item, advice)
    shared = (policy.after([draft]) if draft else policy).owners.shared(keys, own.key)
    for source, private in ((shown(each.source), name) for each, name in shared if each.is_outside):
        raise refuse(
            f"{own.name} cannot be public: it was made from {source}, and so was the private {private}.",
            item,
            f"{advice}If {source} owes nothing to people, say so first:",
            f"CALL declare_public({quoted(source)});",
        )
