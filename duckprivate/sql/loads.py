"""The files and DataFrames from whose guessed types a table or a Parquet file got its own."""

from sqlglot import exp

from duckprivate.policy.declarations import Policy, Public
from duckprivate.policy.history import CLEANED, SAME, Use, Version
from duckprivate.policy.keys import patterns_of, shown
from duckprivate.sql.database import Database
from duckprivate.sql.parse import parse
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import changed, name

_MOST = 8
_STEPS = 100  # that are followed back to find a cast


def loaded_from(source: Source, policy: Policy, database: Database) -> dict[Source, frozenset[str]]:
    """The latest of them, each with its columns that a step on the way ordered or compared."""
    found: dict[Source, frozenset[str]] = {}
    seen: set[tuple[Version, frozenset[str]]] = set()
    waiting = [(policy.owners.version(source.key), frozenset[str]())] if _keeps_types(source) else []
    while waiting and len(found) < _MOST:
        version, compared = waiting.pop()
        if (version, compared) in seen:
            continue
        seen.add((version, compared))
        if not version.step:
            # A glob stands for the files that were written under it.
            waiting += [(each, compared) for each in version.inputs.values()]
            continue
        if version.earlier:
            # Rows that are added take the types that the table has.
            waiting.append((version.earlier, compared))
            continue
        for use in version.step.uses:
            own = (each.columns[0] for each in use.gives if each.output in compared and each.form == SAME)
            columns = frozenset((*use.compared, *own))
            if not use.leads and isinstance(policy.sources.get(use.source), Public):
                continue
            if use.reader:
                origin = _source(use, database)
                found[origin] = found.get(origin, frozenset()) | columns
            if not use.reader or _keeps_types(origin):
                waiting.append((version.inputs[use.source], columns))
    return found


def typed_by_user(version: Version, steps: int = _STEPS) -> frozenset[str]:
    """The columns that a cast, a trim or a change of case has given a type that owes nothing to a guess.

    What another function gives can have the guessed type, as with CASE or max.
    """
    while version.earlier:
        version = version.earlier
    found: dict[str, bool] = {}
    uses = version.step.uses if version.step and steps else ()
    for use in uses:
        before = version.inputs.get(use.source)
        typed = typed_by_user(before, steps // len(uses) - 1) if before and steps > len(uses) else frozenset()
        for each in use.gives:
            is_typed = each.form == CLEANED or (each.form == SAME and typed.issuperset(each.columns))
            found[each.output] = is_typed and found.get(each.output, True)
    return frozenset(label for label, is_typed in found.items() if is_typed)


def _keeps_types(source: Source) -> bool:
    return source.kind == "table" or source.format == "parquet"


def _source(use: Use, database: Database) -> Source:
    if use.reader == "object":
        return Source(use.source, shown(use.source), "object", exp.Table(this=name(use.source)))
    reader = parse(use.reader)
    reader = changed(reader, expressions=[exp.Null(), *reader.expressions])
    return database.catalog.files.source(patterns_of(use.source), reader)
