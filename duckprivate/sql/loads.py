"""The files and DataFrames from whose guessed types a table got its own."""

from sqlglot import exp

from duckprivate.policy.declarations import Policy, Public
from duckprivate.policy.history import SAME, Use, Version
from duckprivate.policy.keys import patterns_of, shown
from duckprivate.sql.database import Database
from duckprivate.sql.parse import parse
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import changed, name

_MOST = 8


def loaded_from(source: Source, policy: Policy, database: Database) -> dict[Source, frozenset[str]]:
    """The latest of them, each with its columns that a step on the way ordered or compared."""
    found: dict[Source, frozenset[str]] = {}
    seen: set[tuple[Version, frozenset[str]]] = set()
    waiting = [(policy.owners.version(source.key), frozenset[str]())] if source.kind == "table" else []
    while waiting and len(found) < _MOST:
        version, compared = waiting.pop()
        if not version.step or (version, compared) in seen:
            continue
        seen.add((version, compared))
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
            else:
                waiting.append((version.inputs[use.source], columns))
    return found


def _source(use: Use, database: Database) -> Source:
    if use.reader == "object":
        return Source(use.source, shown(use.source), "object", exp.Table(this=name(use.source)))
    reader = parse(use.reader)
    reader = changed(reader, expressions=[exp.Null(), *reader.expressions])
    return database.catalog.files.source(patterns_of(use.source), reader)
