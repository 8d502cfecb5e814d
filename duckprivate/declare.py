"""The declarations. Each takes its call, and gives one row that says what it did."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction

from duckprivate.declare_sources import declare_private, declare_public, done, named_source
from duckprivate.errors import PrivacyError
from duckprivate.home import Home
from duckprivate.policy.accounting import Budget
from duckprivate.policy.declarations import Domain, Policy
from duckprivate.sql import scratch
from duckprivate.sql.constants import Arguments, split
from duckprivate.sql.database import Database
from duckprivate.sql.declared import OPTIONS, Declared, find_column
from duckprivate.sql.dialect import render
from duckprivate.sql.refusals import refuse, spelled
from duckprivate.sql.resolve import Resolver, source_of
from duckprivate.sql.rows import Rows
from duckprivate.sql.trees import Node, call, column, fold, select, tag


def declare_domain(use: Node, database: Database, home: Home) -> Rows:
    usage = "CALL declare_domain('table.column', 'public_table.column'), or ['a', 'b'], or lower := 0, upper := 9"
    arguments = Arguments(use, ["column", "domain"][: max(len(split(use)[0]), 1)], OPTIONS, usage)
    resolver = Resolver(database, home.policy(database))
    item, name, type_name = find_column(arguments.text("column"), resolver)
    if not (source := source_of(item)):
        raise refuse(
            f"{arguments.text('column')} cannot have a domain.", item, "Name a column of a table, a view or a file."
        )
    declared = Declared(arguments, resolver)
    if not declared.grid(type_name):
        values = declared.values(type_name, name in getattr(tag(item, "read"), "guessed", ())).query("value")
        database.public_rows(select([call("count", column("value"))], values), arguments["domain"])
    home.verified(database.engine, create=True).declare(
        Domain(source.key, source.name, fold(name), render(declared.as_sql))
    )
    return done(f"{source.name}.{spelled(name)} has a domain")


def undeclare(use: Node, database: Database, home: Home) -> Rows:
    text = Arguments(use, ["source"], (), "CALL undeclare('table')").text("source")
    policy = home.policy(database)
    keys = {
        each.source for each in (*policy.sources.values(), *policy.domains.values()) if fold(each.name) == fold(text)
    }
    # If it has been dropped since it was declared, it goes by its name alone.
    with suppress(PrivacyError):
        source = named_source(text, Resolver(database, Policy()))[1]
        keys = {source.key} if source.kind != "file" or source.key in policy.sources else keys | {source.key}
    forgotten = [key for key in keys if home.ledger.undeclare(key)]
    return done(f"{text} is undeclared" if forgotten else f"{text} had no declaration")


def set_privacy_budget(use: Node, database: Database, home: Home) -> Rows:
    arguments = Arguments(use, ["eps"], ["delta"], "CALL set_privacy_budget(eps [, delta := 1e-6])")
    is_infinite = fold(scratch.evaluate(arguments.constant("eps"))[0] or "") in ("inf", "infinity")
    delta = arguments.number("delta") if "delta" in arguments else Fraction(0)
    budget = Budget(None if is_infinite else arguments.number("eps"), delta)
    home.verified(database.engine, create=True).set_budget(budget)
    return done(f"the budget is {home.ledger.balance().total:g}, and {home.ledger.balance().remaining:g} is left")


def start_new_privacy_ledger(use: Node, database: Database, home: Home) -> Rows:
    Arguments(use, (), (), "CALL start_new_privacy_ledger()")
    home.start_new_ledger(database.engine)
    return done(f"the ledger is {home.ledger.path}")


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
