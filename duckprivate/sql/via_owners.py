"""Whose each key of a `via` is, so that a reading counts people and not their keys."""

from contextlib import suppress

from duckprivate.errors import PrivacyError
from duckprivate.policy.declarations import Private, Public
from duckprivate.readings.reading import Owners
from duckprivate.readings.rows import owners_through
from duckprivate.sql import limits
from duckprivate.sql.declared import column_in
from duckprivate.sql.resolve import Resolver
from duckprivate.sql.trees import tag


def owners_of(declaration: Public | Private | None, resolver: Resolver, hops: int = 0) -> Owners | None:
    """None without a `via`, or with one that a release would refuse in any case."""
    if not isinstance(declaration, Private) or not (via := declaration.via) or hops > limits.BRACKET_DEPTH:
        return None
    with suppress(PrivacyError):
        item = resolver.stored(via.parent, via.parent_name)
        parent = tag(item, "declaration")
        if isinstance(parent, Private) and (person := parent.via.column if parent.via else parent.unit):
            key, key_type = column_in(item, via.parent_column, resolver)
            return owners_through(item, key, key_type, person, owners_of(parent, resolver, hops + 1))
    return None
