"""Which public sources need the test of content, and the stop when one fails it."""

from collections.abc import Sequence
from contextlib import suppress

from sqlglot import exp

from duckprivate.errors import PrivacyError
from duckprivate.lineage.content import Column, columns_of, copied
from duckprivate.policy.declarations import Private, Public
from duckprivate.sql.fingerprints import glance
from duckprivate.sql.planning.build import labelled
from duckprivate.sql.public import keys_read
from duckprivate.sql.refusals import quoted, refuse, spelled
from duckprivate.sql.resolve import Resolver, scans
from duckprivate.sql.scans import declaring
from duckprivate.sql.trees import Node, named, select, tag


def check_public(public: Public, resolver: Resolver) -> None:
    """Against every private source."""
    _test([public], [each for each in resolver.policy.sources.values() if isinstance(each, Private)], resolver)


def check_against(private: Private, resolver: Resolver) -> None:
    """Every public source, since one that was declared earlier may have been cut from this one."""
    public = [each for each in resolver.policy.sources.values() if isinstance(each, Public)]
    _test(public, [private], resolver, f"-- and then again: {declaring(private)}")


def _test(public: Sequence[Public], private: Sequence[Private], resolver: Resolver, *then: str) -> None:
    unseen = {
        each: _public_columns(each, resolver) for each in public if private and not (each.anyway or each.released)
    }
    for theirs in private if any(unseen.values()) else ():
        columns = _private_columns(theirs, resolver)
        for ours, values in unseen.items():
            if found := copied(values, columns, resolver.database):
                raise refuse(
                    f"{ours.name} cannot be public: its column {spelled(found[0])} has just the values of "
                    f"{theirs.name}.{spelled(found[1])}, and one person alone has some of them.",
                    None,
                    "It looks like a list that was cut from the private rows, in which a rare value reveals a person.\n"
                    "Make it from a public list of all the possible values. If it is one:",
                    declaring(ours, anyway=True),
                    *([f"-- or, if it is not public: CALL undeclare({quoted(ours.name)});", *then] if then else []),
                )


def _stored(declaration: Public | Private, resolver: Resolver) -> Node | None:
    """None if it has been dropped since it was declared."""
    with suppress(PrivacyError):
        item = resolver.stored(declaration.source, declaration.name)
        resolver.database.describe(item)
        return item
    return None


def _public_columns(declaration: Public, resolver: Resolver) -> list[Column]:
    item = _stored(declaration, resolver)
    if not item or _was_seen_made(item, declaration, resolver):
        return []
    labels = [label for label, _ in resolver.database.describe(item)]
    return columns_of(select([exp.Star()], item), labels, resolver.database, private=False, on_spark=False)


def _was_seen_made(item: Node, declaration: Public, resolver: Resolver) -> bool:
    """From constants, public sources and releases, none of which went into a private source while undeclared."""
    policy, owners = resolver.policy, resolver.policy.owners
    for source in (tag(each, "source") for each in scans(item)):
        if source.key != declaration.source and isinstance(policy.sources.get(source.key), Public):
            continue
        version = owners.version(source.key)
        if not version.step or not owners.is_from_public(version):
            return False
        has_digest = version.step.content is not None or source.kind == "file"
        if has_digest and version.step.content != glance(source.key, source.scan, resolver.database.engine):
            return False
    return not owners.shared(keys_read(item), declaration.source)


def _private_columns(declaration: Private, resolver: Resolver) -> list[Column]:
    """There are none where no release could read it."""
    item = _stored(declaration, resolver)
    relation = labelled(item, resolver) if item else None
    if not relation:
        return []
    values = [named(each.value, f"c{index}") for index, each in enumerate(relation.outputs)]
    rows = relation.query([*values, named(relation.person.field.node, "person")])
    on_spark = any(each.kind == "remote" for each in relation.sources)
    return columns_of(rows, [each.name for each in relation.outputs], resolver.database, True, on_spark)
