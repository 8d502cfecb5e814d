"""A source beside its declaration, and the SQL that reads it as that declaration settled."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from sqlglot import exp

from duckprivate import readings
from duckprivate.errors import PrivacyError
from duckprivate.policy.declarations import Policy, Private, Public, Reading
from duckprivate.policy.history import EMPTIED, SAME
from duckprivate.policy.keys import is_file, patterns_of, regex_for
from duckprivate.policy.owners import Fault
from duckprivate.readings.reading import Owners
from duckprivate.sql.database import Database
from duckprivate.sql.fields import is_float
from duckprivate.sql.files import is_within
from duckprivate.sql.loads import compared_in, loaded_from, typed_by_user
from duckprivate.sql.refusals import quoted, refuse, spelled
from duckprivate.sql.sources import Source, without_enums
from duckprivate.sql.trees import Node, call, cast, column, fold, named, select, subquery


@dataclass(frozen=True)
class Scan:
    """What a release knows of one use of a source."""

    source: Source
    declaration: Public | Private | None
    only: str | None = None  # a regular expression, if just some of the declared files are meant
    person: Node | None = None  # beneath a declared view: the id, over the source's columns
    fault: Fault | None = None  # in how it was made


def declared(source: Source, policy: Policy, database: Database) -> Scan:
    """A table that was made one person at a time from private rows needs no declaration of its own."""
    scan = (
        _declared_files(source, policy, database)
        if source.kind == "file"
        else Scan(source, policy.sources.get(source.key))
    )
    if isinstance(scan.declaration, Public):
        return scan
    inherited = policy.owners.inherited(source.key, source.name) if source.kind == "table" else None
    return replace(scan, declaration=scan.declaration or inherited, fault=policy.owners.fault(scan.source.key))


def _declared_files(source: Source, policy: Policy, database: Database) -> Scan:
    """Files have the declaration that names them all, however either is spelled."""
    if len(set(source.files)) < len(source.files):
        advice = "Its people would count twice. Name each file once."
        raise refuse(f"{source.name} names a file twice.", None, advice)
    if source.key in policy.sources:
        return Scan(source, policy.sources[source.key])
    # Whether a partition exists can rest on one person, so one that does not is empty, and no error.
    if source.files or any("=" in each for each in patterns_of(source.key)):
        for key in sorted(filter(is_file, policy.sources), key=lambda key: isinstance(policy.sources[key], Public)):
            if is_within(source, key):
                whole = database.catalog.files.under(key, source)
                return Scan(whole, policy.sources[key], regex_for(patterns_of(source.key)))
    return Scan(source, None)


def read(scan: Scan, policy: Policy, database: Database, follows: bool) -> tuple[readings.Read, str | None]:
    """The FROM item, and the reading that it follows."""
    source = scan.source
    reading = _reading(scan, policy, database) if follows else None
    result = readings.read(source, reading, database, scan.only) if reading or scan.only else readings.Read(source.scan)
    if source.format in ("csv", "json", "parquet"):
        return result, reading
    columns = database.columns_of(result.item)
    casts = [named(cast(column(each), plain), each) for each, kind in columns if (plain := without_enums(kind)) != kind]
    if source.kind == "object":
        # TRY keeps filters from being handed to Arrow or Polars, whose statistics and rules for NaN differ.
        casts += [named(call("try", column(each)), each) for each, kind in columns if is_float(kind)]
    item = subquery(select([exp.Star(replace=casts)], result.item)) if casts else result.item
    return readings.Read(item, result.guessed, result.any_case), reading


def settle(
    scan: Scan, policy: Policy, database: Database, anyway: bool, owners: Owners | None = None
) -> tuple[Reading | None, Sequence[str]]:
    """Decide how a declared source is read. None if its types were not guessed."""
    source, declaration = scan.source, scan.declaration
    loads, compared = loaded_from(source, policy, database), compared_in(source, policy, database)
    if source.kind not in ("file", "object") and not (loads or compared):
        return None, ()
    keys = _keys(scan, policy)
    person = keys[0] if _own_ids(scan, policy) else None
    settled = readings.settle(
        source,
        database,
        private=isinstance(declaration, Private),
        person=person,
        keys=keys,
        loaded_from=loads,
        compared=compared,
        typed=typed_by_user(policy.owners.version(source.key)),
        owners=owners if declaration and declaration.source == source.key else None,
        anyway=anyway,
        again=partial(_again, scan),
    )
    return Reading(source.key, settled.reading, _shape(source, policy, database)), settled.notes


def _again(scan: Scan, reader: str | None) -> str:
    """The declaration as it should be run instead: with this reader, or else with `anyway`."""
    assert scan.declaration
    if reader and scan.declaration.source != scan.source.key:
        return f"-- In the view {scan.declaration.name}, read the file as {reader}"
    return declaring(scan.declaration, reader, anyway=not reader)


def declaring(declaration: Public | Private, source: str | None = None, anyway: bool = False) -> str:
    """The statement that makes a declaration."""
    source = source or declaration.name
    arguments = [f"$${source}$$" if "'" in source and "$" not in source else quoted(source)]
    if isinstance(declaration, Private):
        if via := declaration.via:
            parent = f"{via.parent_name}.{spelled(via.parent_column)}"
            arguments.append(f"via := {quoted(f'{spelled(via.column)} = {parent}')}")
        else:
            unit = declaration.unit
            arguments.append(f"privacy_unit := {quoted(unit)}" if unit else "one_row_per_person := true")
    kind = "private" if isinstance(declaration, Private) else "public"
    return f"CALL declare_{kind}({', '.join(arguments + ['anyway := true'] * anyway)});"


def _reading(scan: Scan, policy: Policy, database: Database) -> str | None:
    """What no declaration has settled is settled at its first use: a table that inherits its person, for one."""
    key = scan.source.key
    if (
        scan.declaration
        and scan.declaration.source not in policy.sources
        and compared_in(scan.source, policy, database)
    ):
        # Whatever the cells are, since one odd cell would otherwise decide whether a release runs.
        raise _needs_declaration(scan.declaration)
    known = next((each for each in database.learned if isinstance(each, Reading) and each.source == key), None)
    known = known or policy.readings.get(key)
    if known and known.columns != _shape(scan.source, policy, database):
        known = None
    if not known and scan.declaration:
        known = _settled_unasked(scan, policy, database)
        database.learned += [known] if known else []
    return known.text if known else None


def _settled_unasked(scan: Scan, policy: Policy, database: Database) -> Reading | None:
    """A source that was declared goes on serving. One that only inherits, and is in doubt, needs a declaration."""
    assert scan.declaration
    if scan.declaration.source in policy.sources:
        return settle(scan, policy, database, anyway=True)[0]
    with suppress(PrivacyError):
        return settle(scan, policy, database, anyway=False)[0]
    raise _needs_declaration(scan.declaration)


def _needs_declaration(declaration: Public | Private) -> PrivacyError:
    problem = f"{declaration.name} was made from types that were guessed from private rows, and needs a declaration."
    return refuse(problem, None, "Its declaration will say if anything is in doubt:", declaring(declaration))


def _shape(source: Source, policy: Policy, database: Database) -> tuple[str, ...]:
    """What a table's reading rests on: its columns, and which of them the user's own SQL has given their types."""
    if source.kind != "table":
        return ()
    computed: set[str] = set()
    for step in (each.step for each in policy.owners.version(source.key).and_before() if each.step):
        if step.mode == "makes" or step.digest:
            computed.update(each.output for use in step.uses for each in use.gives if each.form != SAME)
        if step.mode == "makes" and step.digest != EMPTIED:
            break
    return tuple(label + "()" * (fold(label) in computed) for label, _ in database.columns(source))


def _own_ids(scan: Scan, policy: Policy) -> list[str]:
    """The columns that say whose a row is."""
    own = scan.declaration
    if not isinstance(own, Private):
        return []
    if own.source == scan.source.key:
        return [each for each in (own.unit, own.via.column if own.via else None) if each]
    owner = policy.owners.of(policy.owners.version(scan.source.key))
    return list(next(iter(owner.ids), ())) if owner else []


def _keys(scan: Scan, policy: Policy) -> list[str]:
    """The columns that name people or lead to them, the person's own first."""
    vias = (each.via for each in policy.sources.values() if isinstance(each, Private))
    parents = (via.parent_column for via in vias if via and via.parent == scan.source.key)
    return list(dict.fromkeys([*_own_ids(scan, policy), *parents]))
