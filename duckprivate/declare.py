"""The declarations. Each takes its call, and gives one row that says what it did."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.home import Home
from duckprivate.policy.accounting import Budget
from duckprivate.policy.declarations import Declaration, Domain, Policy, Private, Public, Reading, Via
from duckprivate.policy.ledger import Ledger
from duckprivate.sql import scratch
from duckprivate.sql.constants import Arguments, split
from duckprivate.sql.database import Database
from duckprivate.sql.declared import OPTIONS, Declared, column_in, find_column
from duckprivate.sql.dialect import render
from duckprivate.sql.public import check_syntax, fingerprint, refuse_if_made_from_private
from duckprivate.sql.refusals import quoted, refuse, spelled
from duckprivate.sql.resolve import Resolver, scans, source_of
from duckprivate.sql.rows import Rows
from duckprivate.sql.scans import Scan, settle
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, call, column, fold, select, tag


def declare_public(use: Node, database: Database, home: Home) -> Rows:
    arguments = Arguments(use, ["source"], ["anyway"], "CALL declare_public('table')")
    policy = home.policy(database)
    _, source = _named(arguments.text("source"), Resolver(database, Policy()))
    if isinstance(policy.sources.get(source.key), Private):
        fix = f"CALL undeclare({quoted(source.name)});"
        raise refuse(f"{source.name} is declared private.", use, "If that was a mistake, first:", fix)
    item, _ = _named(arguments.text("source"), Resolver(database, Policy()))
    check_syntax(item)
    refuse_if_made_from_private(item, policy)
    declaration = Public(source.key, source.name, fingerprint(item, database), anyway=arguments.flag("anyway"))
    settled, notes = _settled(item, declaration, policy, database)
    _keep([declaration, *settled], database, home)
    return _done(f"{source.name} is public", *notes)


def _settled(
    item: Node, declaration: Public | Private, policy: Policy, database: Database
) -> tuple[list[Reading], list[str]]:
    """How the source is read, or the undeclared sources beneath a view."""
    settled, notes = [], list[str]()
    for source in dict.fromkeys(tag(each, "source") for each in scans(item)):
        if source.key == declaration.source or source.key not in policy.sources:
            unit = declaration.unit if isinstance(declaration, Private) and source.key != declaration.source else None
            has_unit = unit and fold(unit) in (fold(each) for each, _ in database.columns(source))
            scan = Scan(source, declaration, person=column(unit) if unit and has_unit else None)
            reading, said = settle(scan, policy, database, declaration.anyway)
            settled += [reading] if reading else []
            notes += said
    return settled, notes


def declare_private(use: Node, database: Database, home: Home) -> Rows:
    usage = "CALL declare_private('table', privacy_unit := 'person_column')"
    arguments = Arguments(use, ["source"], ("privacy_unit", "one_row_per_person", "via", "anyway"), usage)
    policy = home.policy(database)
    item, source = _named(arguments.text("source"), Resolver(database, Policy()))
    one_row = arguments.flag("one_row_per_person")
    if ("privacy_unit" in arguments) + ("via" in arguments) + one_row != 1:
        raise refuse(
            "say in exactly one way who the person is.",
            use,
            "A wrong guess would protect rows, and not people. Write one of:",
            f"CALL declare_private({quoted(source.name)}, privacy_unit := 'person_column');",
            f"CALL declare_private({quoted(source.name)}, one_row_per_person := true);",
            f"CALL declare_private({quoted(source.name)}, via := 'key_column = parent.key_column');",
        )
    unit = arguments.text("privacy_unit") if "privacy_unit" in arguments else None
    draft = Private(source.key, source.name, unit, one_row, anyway=arguments.flag("anyway"))
    if "via" in arguments:
        draft = replace(draft, via=Via(arguments.text("via").split("=")[0].strip().rpartition(".")[2], "", "", ""))
    settled, notes = _settled(item, draft, policy, database)
    resolver = Resolver(database, policy.after([draft, *settled]))
    item = resolver.named(arguments.text("source"))
    unit = _unit(item, arguments, resolver) if unit else None
    via = _via(item, source, arguments, resolver) if "via" in arguments else None
    declaration = replace(draft, unit=unit, via=via)
    _keep([declaration, *settled], database, home)
    if source.kind == "view":
        beneath = frozenset(tag(each, "source").key for each in scans(item)) - {source.key}
        home.replace_lineage(database, source.key, beneath)
    return _done(f"{source.name} is private: {person_of(declaration)}", *notes)


def declare_domain(use: Node, database: Database, home: Home) -> Rows:
    usage = "CALL declare_domain('table.column', 'public_table.column'), or ['a', 'b'], or lower := 0, upper := 9"
    arguments = Arguments(use, ["column", "domain"][: max(len(split(use)[0]), 1)], OPTIONS, usage)
    resolver = _resolver(database, home)
    item, name, type_name = find_column(arguments.text("column"), resolver)
    source = _source(item, arguments.text("column"))
    declared = Declared(arguments, resolver)
    if not declared.grid(type_name):
        values = declared.values(type_name, name in getattr(tag(item, "read"), "guessed", ())).query("value")
        database.public_rows(select([call("count", column("value"))], values), arguments["domain"])
    _ledger(database, home).declare(Domain(source.key, source.name, fold(name), render(declared.as_sql)))
    return _done(f"{source.name}.{spelled(name)} has a domain")


def undeclare(use: Node, database: Database, home: Home) -> Rows:
    text = Arguments(use, ["source"], (), "CALL undeclare('table')").text("source")
    resolver = _resolver(database, home)
    policy = resolver.policy
    try:
        keys = {_named(text, resolver)[1].key}
    except PrivacyError:
        # It may have been dropped since it was declared.
        keys = {
            each.source
            for each in (*policy.sources.values(), *policy.domains.values())
            if fold(each.name) == fold(text)
        }
    forgotten = [key for key in keys if home.ledger.undeclare(key)]
    return _done(f"{text} is undeclared" if forgotten else f"{text} had no declaration")


def set_privacy_budget(use: Node, database: Database, home: Home) -> Rows:
    arguments = Arguments(use, ["eps"], ["delta"], "CALL set_privacy_budget(eps [, delta := 1e-6])")
    is_infinite = fold(scratch.evaluate(arguments.constant("eps"))[0] or "") in ("inf", "infinity")
    delta = arguments.number("delta") if "delta" in arguments else Fraction(0)
    budget = Budget(None if is_infinite else arguments.number("eps"), delta)
    _ledger(database, home).set_budget(budget)
    return _done(f"the budget is {home.ledger.balance().total:g}, and {home.ledger.balance().remaining:g} is left")


def start_new_privacy_ledger(use: Node, database: Database, home: Home) -> Rows:
    Arguments(use, (), (), "CALL start_new_privacy_ledger()")
    home.start_new_ledger(database.engine)
    return _done(f"the ledger is {home.ledger.path}")


def person_of(declaration: Private) -> str:
    if via := declaration.via:
        return f"the person is found by {spelled(via.column)} = {via.parent_name}.{spelled(via.parent_column)}"
    return f"the person is {spelled(declaration.unit)}" if declaration.unit else "each row is a person"


def _unit(item: Node, arguments: Arguments, resolver: Resolver) -> str:
    unit, type_name = column_in(item, arguments.text("privacy_unit"), resolver)
    if type_name.endswith("]") or type_name.startswith(("STRUCT", "MAP", "UNION", "VARIANT")):
        advice = "A row belongs to one person. Name a column of numbers or text."
        raise refuse(f"a {type_name} cannot name a person.", arguments["privacy_unit"], advice)
    return unit


def _via(item: Node, source: Source, arguments: Arguments, resolver: Resolver) -> Via:
    sides = re.fullmatch(r'\s*((?:"[^"]*"|[^="])+?)\s*=\s*(.+?)\s*', arguments.text("via"), re.DOTALL)
    if not sides:
        raise refuse(
            "via must be one equality.",
            arguments["via"],
            "Write it as:",
            "via := 'key_column = parent.key_column'",
        )
    own, _ = column_in(item, sides[1].removeprefix(f"{source.name}."), resolver)
    parent, key, _ = find_column(sides[2], resolver)
    parent_source = _source(parent, sides[2])
    ancestor = resolver.policy.sources.get(parent_source.key)
    while isinstance(ancestor, Private) and ancestor.via and ancestor.source != source.key:
        ancestor = resolver.policy.sources.get(ancestor.via.parent)
    if not isinstance(ancestor, Private) or not ancestor.unit or ancestor.source == source.key:
        raise refuse(
            f"{parent_source.name} does not lead to a privacy unit.",
            arguments["via"],
            "Declare the parent first, and do not go round in a circle:",
            f"CALL declare_private({quoted(parent_source.name)}, privacy_unit := 'person_column');",
        )
    counts = [call("count", each) for each in (column(key), exp.Distinct(expressions=[column(key)]))]
    [(rows, distinct)] = resolver.database.public_rows(select(counts, parent), parent)
    if rows != distinct:
        advice = "A row could then belong to several people. Name a column that is unique there."
        raise refuse(f"{parent_source.name}.{spelled(key)} is not unique.", arguments["via"], advice)
    return Via(own, parent_source.key, parent_source.name, key)


def _resolver(database: Database, home: Home) -> Resolver:
    return Resolver(database, home.policy(database))


def _keep(declarations: Sequence[Declaration], database: Database, home: Home) -> None:
    for each in declarations:
        _ledger(database, home).declare(each)


def _ledger(database: Database, home: Home) -> Ledger:
    return home.verified(database.engine, create=True)


def _named(text: str, resolver: Resolver) -> tuple[Node, Source]:
    item = resolver.named(text)
    return item, _source(item, text)


def _source(item: Node, text: str) -> Source:
    if source := source_of(item):
        return source
    raise refuse(f"{text} cannot be declared.", item, "Declare a table, a view, a DataFrame or a file.")


def _done(message: str, *notes: str) -> Rows:
    return Rows([("declaration", "VARCHAR")], [["\n".join([message, *notes])]])


Command = Callable[[Node, Database, Home], Rows]

DECLARATIONS: dict[str, Command] = {
    each.__name__: each
    for each in (
        declare_public,
        declare_private,
        declare_domain,
        undeclare,
        set_privacy_budget,
        start_new_privacy_ledger,
    )
}
