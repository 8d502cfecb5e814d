"""`declare_public` and `declare_private`. They are for the data's holder, so they may read private rows and stop."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from duckprivate import budgets
from duckprivate.home import Home
from duckprivate.lineage.mentions import Mentions
from duckprivate.lineage.steps import as_view, describe, of_frame
from duckprivate.lineage.unseen import check_against, check_public
from duckprivate.policy.declarations import Change, Policy, Private, Public, Undeclared, Via
from duckprivate.policy.history import UNSEEN, Step
from duckprivate.policy.keys import is_file, overlap, part_of
from duckprivate.sql.constants import Arguments
from duckprivate.sql.database import Database
from duckprivate.sql.declared import column_in, find_column
from duckprivate.sql.fingerprints import fingerprint, glance, has_fingerprint
from duckprivate.sql.people_checks import check_ids
from duckprivate.sql.planning.build import labelled
from duckprivate.sql.public import check_syntax, keys_read, refuse_fault, refuse_if_made_from_private
from duckprivate.sql.refusals import quoted, refuse, spelled
from duckprivate.sql.resolve import Resolver, scans, source_of
from duckprivate.sql.rows import Rows
from duckprivate.sql.scans import Scan, settle
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import Node, fold, name, select, tag, tagged
from duckprivate.sql.via_owners import owners_of


def declare_public(use: Node, database: Database, home: Home) -> Rows:
    arguments = Arguments(use, ["source"], ["anyway"], "CALL declare_public('table')")
    item, source = named_source(arguments.text("source"), Resolver(database, Policy()))
    changes: list[Change] = [of_frame(source, database)] if source.kind == "object" else []
    policy = home.policy(database).after(changes)
    known = policy.sources.get(source.key)
    if isinstance(known, Private):
        fix = f"CALL undeclare({quoted(source.name)});"
        raise refuse(f"{source.name} is declared private.", use, "If that was a mistake, first:", fix)
    check_syntax(item)
    declaration = Public(source.key, source.name, "", anyway=arguments.flag("anyway"))
    refuse_if_made_from_private(item, policy, draft=declaration)
    budgets.require_public_at_home(source, keys_read(item), policy, database, home)
    is_repeat = known is not None and has_fingerprint(source, known.fingerprint, database)
    if known and is_repeat and not known.released:
        declaration = replace(known, name=source.name, anyway=known.anyway or declaration.anyway)
    else:
        declaration = replace(declaration, fingerprint=fingerprint(source, database))
    notes = _settle(item, declaration, changes, policy, database)
    if not is_repeat:
        trial = policy.after(changes)
        check_public(declaration, Resolver(database, trial))
    return _kept(changes, f"{source.name} is public", notes, database, home)


def declare_private(use: Node, database: Database, home: Home) -> Rows:
    usage = "CALL declare_private('table', privacy_unit := 'person_column')"
    arguments = Arguments(use, ["source"], ("privacy_unit", "one_row_per_person", "via", "anyway"), usage)
    item, source = named_source(arguments.text("source"), Resolver(database, Policy()))
    policy = home.policy(database)
    declaration = _as_stated(arguments, source, Resolver(database, policy))
    changes: list[Change] = [*_making(source, database, policy)]
    notes = _settle(item, declaration, changes, policy, database)
    resolver = Resolver(database, policy.after(changes))
    declaration = _with_own_spelling(declaration, arguments, resolver.item(source), resolver)
    changes = [declaration if isinstance(each, Private) else each for each in changes]
    trial = policy.after(changes)
    _refuse_other_person(declaration, trial)
    refuse_fault(source, trial.owners.fault(source.key), declaration)
    budgets.require_one_ledger([source], trial, database, home)
    _check_people(source, declaration, Resolver(database, trial))
    if not declaration.anyway and policy.sources.get(source.key) != declaration:
        check_against(declaration, Resolver(database, trial))
    return _kept(changes, f"{source.name} is private: {person_of(declaration)}", notes, database, home)


def person_of(declaration: Private) -> str:
    if via := declaration.via:
        return f"the person is found by {spelled(via.column)} = {via.parent_name}.{spelled(via.parent_column)}"
    return f"the person is {spelled(declaration.unit)}" if declaration.unit else "each row is a person"


def named_source(text: str, resolver: Resolver) -> tuple[Node, Source]:
    item = resolver.named(text)
    if source := source_of(item):
        return item, source
    raise refuse(f"{text} cannot be declared.", item, "Declare a table, a view, a DataFrame or a file.")


def done(message: str) -> Rows:
    return Rows([("declaration", "VARCHAR")], [[message]])


def _kept(changes: Sequence[Change], message: str, notes: Sequence[str], database: Database, home: Home) -> Rows:
    ledger = home.verified(database.engine, create=True)
    home.note(database.engine, None, [each for each in changes if isinstance(each, Step)])
    # The declaration comes last, so that a crash leaves none without its reading.
    for change in reversed(changes):
        if not isinstance(change, Step | Undeclared):
            ledger.declare(change)
    if home.journal.has_uncommitted and database.transaction is not None:
        # The transaction's steps reach the ledger later, and the declaration is about what they made.
        home.note(database.engine, database.transaction, [each for each in changes if isinstance(each, Private)])
    return done("\n".join([message, *notes]))


def _making(source: Source, database: Database, policy: Policy) -> list[Step]:
    """A view is made from what it reads. A DataFrame, or a file that we wrote and another has replaced, is unseen."""
    step = policy.history[source.key].step if source.kind == "file" and source.key in policy.history else None
    if step and step.content and step.content != glance(source.key, source.scan, database.engine):
        return [Step(source.key, "makes", mentions=(UNSEEN,))]
    if source.kind != "view":
        return [of_frame(source, database)] if source.kind == "object" else []
    mentions, query = (
        Mentions(database),
        select([exp.Star()], exp.Table(this=tagged(name(source.name), stands_for=source))),
    )
    mentions.in_view(source)
    # The definition of a Python relation can hold its rows, so it is not kept.
    sql = f"the view {source.name}" if source.place[0] == "temp" else source.definition
    return as_view(describe(source.key, "makes", sql, mentions, lambda: query, database, policy))


def _settle(
    item: Node, declaration: Public | Private, changes: list[Change], policy: Policy, database: Database
) -> list[str]:
    """Add to `changes` the declaration, and how its source is read, or the undeclared sources beneath its view."""
    changes.append(declaration)
    trial, notes = policy.after(changes), list[str]()
    own = source_of(item)
    assert own
    if own.kind == "view":
        found = [tag(each, "scan") for each in scans(Resolver(database, trial, reads=False).item(own))]
    else:
        found = [Scan(own, declaration)]
    for scan in {
        each.source: each for each in found if each.declaration and each.declaration.source == own.key
    }.values():
        owners = owners_of(declaration, Resolver(database, trial))
        reading, said = settle(scan, trial, database, declaration.anyway, owners)
        changes += [reading] if reading else []
        notes += said
    return notes


def _as_stated(arguments: Arguments, source: Source, resolver: Resolver) -> Private:
    one_row = arguments.flag("one_row_per_person")
    if ("privacy_unit" in arguments) + ("via" in arguments) + one_row != 1:
        raise refuse(
            "say in exactly one way who the person is.",
            arguments.use,
            "A wrong guess would protect rows, and not people. Write one of:",
            f"CALL declare_private({quoted(source.name)}, privacy_unit := 'person_column');",
            f"CALL declare_private({quoted(source.name)}, one_row_per_person := true);",
            f"CALL declare_private({quoted(source.name)}, via := 'key_column = parent.key_column');",
        )
    unit = _unquoted(arguments.text("privacy_unit")) if "privacy_unit" in arguments else None
    via = _via(source, arguments, resolver) if "via" in arguments else None
    return Private(source.key, source.name, unit, one_row, via, arguments.flag("anyway"))


def _unquoted(label: str) -> str:
    return label[1:-1].replace('""', '"') if re.fullmatch(r'(?s)".+"', label) else label


def _via(source: Source, arguments: Arguments, resolver: Resolver) -> Via:
    sides = re.fullmatch(r'\s*((?:"[^"]*"|[^="])+?)\s*=\s*(.+?)\s*', arguments.text("via"), re.DOTALL)
    if not sides:
        fix = "via := 'key_column = parent.key_column'"
        raise refuse("via must be one equality.", arguments["via"], "Write it as:", fix)
    item, key, _ = find_column(sides[2], resolver)
    parent, sources = source_of(item), resolver.policy.sources
    ancestor = tag(item, "declaration")
    while isinstance(ancestor, Private) and ancestor.via and ancestor.source != source.key:
        ancestor = sources.get(ancestor.via.parent) or resolver.policy.owners.inherited(ancestor.via.parent, "")
    if not parent or not isinstance(ancestor, Private) or not ancestor.unit or ancestor.source == source.key:
        shown = parent.name if parent else sides[2]
        raise refuse(
            f"{shown} does not lead to a privacy unit.",
            arguments["via"],
            "Declare the parent first, and do not go round in a circle:",
            f"CALL declare_private({quoted(shown)}, privacy_unit := 'person_column');",
        )
    return Via(_unquoted(sides[1].removeprefix(f"{source.name}.")), parent.key, parent.name, key)


def _with_own_spelling(declaration: Private, arguments: Arguments, item: Node, resolver: Resolver) -> Private:
    """With the column's name as the source has it, once that can be read."""
    if via := declaration.via:
        return replace(declaration, via=replace(via, column=column_in(item, via.column, resolver)[0]))
    if not declaration.unit:
        return declaration
    unit, type_name = column_in(item, arguments.text("privacy_unit"), resolver)
    if type_name.endswith("]") or type_name.startswith(("STRUCT", "MAP", "UNION", "VARIANT")):
        advice = "A row belongs to one person. Name a column of numbers or text."
        raise refuse(f"a {type_name} cannot name a person.", arguments["privacy_unit"], advice)
    return replace(declaration, unit=unit)


def _refuse_other_person(declaration: Private, policy: Policy) -> None:
    def person(each: Private) -> object:
        return fold(each.unit or ""), each.one_row_per_person, each.via

    others = [each for each in policy.sources.values() if isinstance(each, Private) and not part_of(each.source)]
    for other in others if is_file(declaration.source) else ():
        if person(other) != person(declaration) and overlap(other.source, declaration.source):
            raise refuse(
                f"{declaration.name} shares files with {other.name}, where {person_of(other)}.",
                None,
                "A row can belong to only one person. Declare both alike, or first:",
                f"CALL undeclare({quoted(other.name)});",
            )


def _check_people(source: Source, declaration: Private, resolver: Resolver) -> None:
    relation = labelled(resolver.item(source), resolver)
    for unique in resolver.unique.values() if relation else ():
        unique.require(resolver.database)
    if relation and declaration.unit and not declaration.anyway:
        check_ids(relation, declaration, resolver.database, on_spark=source.kind == "remote")
