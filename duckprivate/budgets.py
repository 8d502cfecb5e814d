"""Keep people's budget from starting again because their rows were loaded, copied or attached somewhere else."""

import os
from collections.abc import Iterable, Iterator, Sequence

from duckprivate.errors import LedgerError
from duckprivate.home import Home
from duckprivate.policy.declarations import Policy, Private, Public
from duckprivate.policy.keys import is_file, part_of, patterns_of, shown, table_of
from duckprivate.policy.ledger import Ledger
from duckprivate.sql.database import Database
from duckprivate.sql.refusals import quoted, refuse
from duckprivate.sql.sources import Source


def require_lasting(private: Iterable[Source], policy: Policy, home: Home) -> None:
    for source in private if home.is_fleeting else ():
        outside = [key for key in _holders(source, policy) if is_file(key) or table_of(key)]
        if source.foreign or outside:
            what = source.name if source.foreign else f"{shown(outside[0])}, from which {source.name} was made,"
            raise refuse(
                f"{what} outlives this in-memory database, and its budget would not.",
                None,
                "Each run would start with a fresh budget. Open a database file, or say where the ledger lives:",
                "duckprivate.connect(ledger='budget.privacy')   # or --ledger; ':memory:' if you mean it",
            )


def require_one_ledger(private: Iterable[Source], policy: Policy, database: Database, home: Home) -> None:
    for source in private:
        for _, path, ledger in _other_databases(_holders(source, policy), database, home):
            if not ledger or ledger.id != home.ledger.id:
                raise refuse(
                    f"{source.name} holds rows of the database {path}, which has a ledger of its own.",
                    None,
                    "With two ledgers, its people would bear two budgets. Open that database, and attach this one:",
                    f"duckprivate.connect({path!r})   # or --db",
                )


def claim_attached(private: Iterable[Source], policy: Policy, database: Database, home: Home) -> None:
    """An attached database whose people are spent from this ledger belongs to it from then on."""
    keys = (key for source in private for key in _holders(source, policy) if table_of(key))
    for path in dict.fromkeys(patterns_of(key)[0] for key in keys):
        home.claim(database, path)


def require_public_at_home(source: Source, keys: Sequence[str], policy: Policy, database: Database, home: Home) -> None:
    """What comes from a database with a ledger of its own is public only if it is so there."""
    made_from = [each.source for each in policy.owners.sources_of(keys, but=source.key)]
    for key, path, ledger in _other_databases(made_from, database, home):
        theirs, table = ledger.policy() if ledger else None, table_of(key)
        if theirs and table and not theirs.owners.private_origin([table]):
            is_public = isinstance(theirs.sources.get(table), Public) or theirs.owners.is_from_public(
                theirs.owners.version(table)
            )
        else:
            is_public = False
        if not is_public and (not theirs or any(isinstance(each, Private) for each in theirs.sources.values())):
            raise refuse(
                f"{source.name} cannot be public: it comes from {path}, whose own ledger does not say that it is.",
                None,
                "If it owes nothing to people, say so in that database. Then attach it, and name the table:",
                f"CALL declare_public({quoted(shown(table) or 'table')});",
            )


def _holders(source: Source, policy: Policy) -> list[str]:
    """The source, and those that its people came from."""
    return [source.key, *(each.source for each in policy.owners.sources_of([source.key]) if policy.owners.of(each))]


def _other_databases(keys: Iterable[str], database: Database, home: Home) -> Iterator[tuple[str, str, Ledger | None]]:
    """Each key that lies in a database with a ledger, the database's file, and the ledger if it can be found."""
    for key in dict.fromkeys(keys):
        for path in patterns_of(key) if table_of(key) or part_of(key).startswith("read_duckdb") else ():
            ledger, mark = Ledger(f"{path}.privacy"), home.mark_of(database, path)
            try:
                is_used = os.path.exists(ledger.path) and bool(ledger.balance().budget or ledger.policy().sources)
            except LedgerError:
                yield key, path, None
                continue
            if is_used or mark not in (None, home.ledger.id):
                yield key, path, ledger if is_used and mark in (None, ledger.id) else None
