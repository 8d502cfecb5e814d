"""The records that make up the policy: declarations, their ends, and lineage."""

from collections.abc import Iterator
from dataclasses import asdict

from duckprivate.policy.declarations import Change, Domain, Lineage, Private, Public, Reading, Undeclared, Via
from duckprivate.policy.records import Log, Record

_KINDS: dict[type[Change], str] = {
    Public: "public",
    Private: "private",
    Domain: "domain",
    Reading: "reading",
    Undeclared: "undeclared",
    Lineage: "lineage",
}
_TYPES = {kind: change_type for change_type, kind in _KINDS.items()}


def append_change(log: Log, change: Change) -> None:
    log.append(_KINDS[type(change)], asdict(change))


def read_changes(log: Log, after: int) -> Iterator[Change]:
    """The changes since record number `after`."""
    # The condition says what to skip, so that a declaration whose kind is damaged still meets its checksum.
    # Passing over it could bring back an older `declare_public` of a table that is now private.
    records = log.select("number > ? AND kind NOT IN ('entry', 'answered')", after)
    return (_change(record) for record in records if record.kind in _TYPES)


def _change(record: Record) -> Change:
    fields = record.body
    if fields.get("via"):
        fields["via"] = Via(**fields["via"])
    for listed in fields.keys() & {"ancestors", "columns"}:
        fields[listed] = tuple(fields[listed])
    return _TYPES[record.kind](**fields)
