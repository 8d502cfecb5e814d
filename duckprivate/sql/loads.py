"""The files and DataFrames from whose guessed types a table or a Parquet file got its own."""

from collections.abc import Iterator
from itertools import islice

from sqlglot import exp

from duckprivate.policy.declarations import Policy, Public
from duckprivate.policy.history import CLEANED, EMPTIED, SAME, Use, Version
from duckprivate.policy.keys import is_file, patterns_of, shown
from duckprivate.readings import options
from duckprivate.sql.database import Database
from duckprivate.sql.files import reader_for
from duckprivate.sql.parse import parse
from duckprivate.sql.sources import Source
from duckprivate.sql.trees import called, changed, name

_MOST = 8
_STEPS = 100  # that are followed back to find a cast


def loaded_from(source: Source, policy: Policy, database: Database) -> list[Source]:
    """The latest of them. Rows that are added take the types that the table has, so their sources do not count."""
    origins = (origin for origin, _ in _origins(source, policy, database, with_added=False))
    return list(dict.fromkeys(islice(origins, _MOST)))


def compared_in(source: Source, policy: Policy, database: Database) -> dict[Source, frozenset[str]]:
    """The columns with guessed types that a step on the way ordered or compared, by their file or DataFrame."""
    found: dict[Source, frozenset[str]] = {}
    for origin, columns in _origins(source, policy, database, with_added=True):
        if columns and (origin.sniffed or origin.kind == "object"):
            stated = options.stated_types(options.given(origin), sorted(columns)) if origin.sniffed else {}
            found[origin] = found.get(origin, frozenset()) | columns.difference(stated)
    return {origin: columns for origin, columns in found.items() if columns}


def _origins(
    source: Source, policy: Policy, database: Database, with_added: bool
) -> Iterator[tuple[Source, frozenset[str]]]:
    seen: set[tuple[Version, frozenset[str]]] = set()
    waiting = [(policy.owners.version(source.key), frozenset[str]())] if _keeps_types(source) else []
    while waiting:
        version, compared = waiting.pop()
        if (version, compared) in seen:
            continue
        seen.add((version, compared))
        if not (step := version.step):
            # A glob stands for the files that were written under it.
            waiting += [(each, compared) for each in version.inputs.values()]
            continue
        if version.earlier:
            waiting.append((version.earlier, compared))
            if not with_added:
                continue
        elif step.digest == EMPTIED and version.before and not with_added:
            waiting.append((version.before, compared))
        for use in step.uses or (_shaping(version) if step.empty else ()):
            own = (each.columns[0] for each in use.gives if each.output in compared and each.form == SAME)
            columns = frozenset((*use.compared, *own))
            if not use.leads and isinstance(policy.sources.get(use.source), Public):
                continue
            if origin := _source(use, database) if use.reader else None:
                yield origin, columns
            if not origin or _keeps_types(origin):
                waiting.append((version.inputs[use.source], columns))


def _shaping(version: Version) -> Iterator[Use]:
    """A step with LIMIT 0 takes no row from what it names, but it takes the types."""
    for key, each in version.inputs.items():
        reader = reader_for(patterns_of(key)[0]) if is_file(key) else None
        yield Use(key, reader=f"{called(reader)}()" if reader else "object" * each.is_frame)


def typed_by_user(version: Version, steps: int = _STEPS) -> frozenset[str]:
    """The columns that a cast, a trim or a change of case has given a type that owes nothing to a guess.

    What another function gives can have the guessed type, as with CASE or max.
    """
    while version.before and version.step and (version.earlier or version.step.digest == EMPTIED):
        version = version.before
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
