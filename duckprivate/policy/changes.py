"""The records that make up the policy: declarations, their ends, and the steps that made each source.

`folder` is where the ledger lies. Files in it are stored relative to it, so that it can move with them.
"""

from collections.abc import Callable, Sequence
from dataclasses import MISSING, asdict, fields, replace
from functools import partial
from glob import glob
from typing import Any

from duckprivate.policy.declarations import Change, Domain, Private, Public, Reading, Undeclared, Via
from duckprivate.policy.history import Given, Link, Step, Use
from duckprivate.policy.keys import absolute, is_file, patterns_of, relative
from duckprivate.policy.records import Log, Record

_KINDS: dict[type[Change], str] = {
    Public: "public",
    Private: "private",
    Domain: "domain",
    Reading: "reading",
    Undeclared: "undeclared",
    Step: "step",
}
_TYPES = {kind: change_type for change_type, kind in _KINDS.items()}


def append_change(log: Log, change: Change, folder: str | None) -> None:
    body = asdict(_with_keys(change, partial(relative, folder=folder)) if folder else change)
    defaults = {each.name: each.default for each in fields(change)}
    log.append(_KINDS[type(change)], {key: value for key, value in body.items() if value != defaults.get(key, MISSING)})


def read_changes(log: Log, after: int, folder: str | None) -> list[Change]:
    """The changes since record number `after`."""
    # The condition says what to skip, so that a declaration whose kind is damaged still meets its checksum.
    # Passing over it could bring back an older `declare_public` of a table that is now private.
    records = log.select("number > ? AND kind NOT IN ('entry', 'answered')", after)
    changes = [_change(record) for record in records if record.kind in (*_TYPES, "lineage")]
    if not folder:
        return changes
    for old in _left_folders(changes, folder):
        changes = [_with_keys(each, partial(relative, folder=old)) for each in changes]
    return [_with_keys(each, partial(absolute, folder=folder)) for each in changes]


def _left_folders(changes: Sequence[Change], folder: str) -> set[str]:
    """Format 1 stores whole paths. A file that is gone from one, and lies beside the ledger, has moved with it."""
    left = set()
    for each in (each for each in changes if isinstance(each, Public | Private) and is_file(each.source)):
        path, name = patterns_of(each.source)[0], each.name.removeprefix("./")
        is_whole = path.endswith(f"/{name}") and not path.startswith("./") and "://" not in path
        if is_whole and not glob(path, recursive=True) and glob(name, root_dir=folder, recursive=True):
            left.add(path.removesuffix(name))
    return left


def _change(record: Record) -> Change:
    body = {key: _tuples(value) for key, value in record.body.items()}
    if record.kind == "lineage":
        # Format 1 says what a source was made from, and not how.
        return Step(body["source"], "makes", mentions=body["ancestors"], understood=False)
    if body.get("via"):
        body["via"] = Via(**body["via"])
    if record.kind == "step":
        uses = (Use(*each) for each in body.get("uses", ()))
        body["uses"] = tuple(use._replace(gives=tuple(Given(*each) for each in use.gives)) for use in uses)
        body["links"] = tuple(Link(*each) for each in body.get("links", ()))
    return _TYPES[record.kind](**body)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _with_keys(change: Change, convert: Callable[[str], str]) -> Change:
    if isinstance(change, Private) and change.via:
        change = replace(change, via=replace(change.via, parent=convert(change.via.parent)))
    if isinstance(change, Step):
        uses = tuple(each._replace(source=convert(each.source)) for each in change.uses)
        mentions, views = (tuple(map(convert, keys)) for keys in (change.mentions, change.views))
        change = replace(change, uses=uses, mentions=mentions, views=views)
    return replace(change, source=convert(change.source))
