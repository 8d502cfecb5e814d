"""What we saw being written: a step for each statement, and the versions of each source that the steps make.

A step is a fact about its SQL alone. What it means for people is judged later, in `owners`, since the
declarations can come before it or after.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

from duckprivate.policy.keys import is_file, overlap

T = TypeVar("T")

UNSEEN = "?"  # stands for values whose origin we cannot see, such as parameters
PREVIEW = "privacy_preview()"
EMPTIED = "emptied"  # the digest of a step that takes a table's rows away and leaves its types
FRAME = "columns "  # starts the digest of a step that stands for a DataFrame

SAME, CLEANED = "", "~"  # the forms of a column as it is, and after a cast, a trim or a change of case
ONCE, JOINED, UNNESTED = range(3)  # how often one row of a source can appear in the result

Columns = tuple[str, ...]  # folded and sorted

_RECENT = 16


class Given(NamedTuple):
    """A column of the result that is a function of one source's `columns`."""

    output: str
    columns: Columns
    form: str  # SAME, CLEANED, or a digest of the function
    local: bool  # all of that source's rows that bear on a row of the result have that row's value


class Use(NamedTuple):
    """One place where a step reads a source."""

    source: str
    gives: tuple[Given, ...] = ()
    by: Columns | None = None  # the rows that bear on a row of the result agree on these; None if there is just one
    grouped: bool = False  # there is one row for each value of `by`
    repeats: int = ONCE
    leads: bool = False  # it is first in its FROM
    reader: str = ""  # the call that reads a file, without its path, or 'object' for a DataFrame
    compared: Columns = ()  # columns that are ordered or compared in a way that would differ if they were text
    summed: bool = False  # rows that agree on `by` are merged or ranked, and it is not just that one of them is kept
    stamp: str = ""  # tells one content of a file from another

    def pulled(self, columns: Columns) -> Columns:
        """The source's columns that give these of the result, or none."""
        givens = [each for each in self.gives if each.output in columns]
        return tuple(sorted({name for each in givens for name in each.columns})) if len(givens) == len(columns) else ()


class Link(NamedTuple):
    """The rows of two uses meet only where these columns are equal."""

    use: int
    column: str
    other: int
    other_column: str
    kind: Literal["inner", "outer", "upsert"]  # after an outer link, the rows of `use` stay if they meet none


@dataclass(frozen=True)
class Step:
    source: str  # what is written
    mode: Literal["makes", "adds", "changes"]  # a step that changes a table has that table among its uses
    sql: str = ""  # kept only if it reads something
    uses: tuple[Use, ...] = ()
    links: tuple[Link, ...] = ()
    numbered: tuple[tuple[str, bool], ...] = ()  # columns that number the rows ('' for a condition), and if by an order
    mentions: tuple[str, ...] = ()  # what else it names
    views: tuple[str, ...] = ()  # those through which it reached its uses
    understood: bool = True  # if not, all that it reads is among its mentions
    live: bool = False  # it defines a view, which reads its sources as they are now
    empty: bool = False  # it leaves no rows
    digest: str = ""  # tells one statement of constants from another
    content: str | None = None  # a digest of what it left, if that was made from public values alone

    @property
    def named(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*(each.source for each in self.uses), *self.mentions, *self.views)))


@dataclass(frozen=True)
class Version:
    """A source at one moment. With no step we did not see it made, and its inputs are files written under its name."""

    source: str
    number: int = 0
    step: Step | None = field(default=None, compare=False, repr=False)
    inputs: Mapping[str, "Version"] = field(default_factory=dict, compare=False, repr=False)
    before: "Version | None" = field(default=None, compare=False, repr=False)  # the same source, before the step

    @property
    def earlier(self) -> "Version | None":
        """The rows that the step added to."""
        return self.before if self.step and self.step.mode == "adds" else None

    @property
    def is_empty(self) -> bool:
        """Any rows that it has were put there unseen."""
        return self.step is not None and self.step.empty

    @property
    def is_frame(self) -> bool:
        return self.step is not None and self.step.digest.startswith(FRAME)

    @property
    def is_outside(self) -> bool:
        """A file, a DataFrame, or a table that we did not see made."""
        return self.is_frame or not (self.step or self.inputs or self.source == UNSEEN)

    @property
    def parents(self) -> list["Version"]:
        return [*self.inputs.values(), *filter(None, [self.earlier])]

    def and_before(self) -> Iterator["Version"]:
        version: Version | None = self
        while version:
            yield version
            version = version.before


def spread(found: Mapping[int, T], links: Sequence[Link], of_column: Callable[[str], T]) -> dict[int, T]:
    """A column of each of some uses, with the columns of the other uses that links make equal to it."""
    result = dict(found)
    for link in (*links, *reversed(links)):
        for (one, own), (other, theirs) in ((link[:2], link[2:4]), (link[2:4], link[:2])):
            if result.get(one) == of_column(own):
                result.setdefault(other, of_column(theirs))
    return result


def version_of(key: str, history: Mapping[str, Version]) -> Version:
    written = (each for each in history.values() if overlap(each.source, key)) if is_file(key) else ()
    others = {each.source: each for each in written}
    if others.keys() <= {key}:
        return history.get(key) or Version(key)
    return Version(key, -max(each.number for each in others.values()), inputs=others)


def after(step: Step, history: Mapping[str, Version], number: int) -> Version | None:
    """The version that a step makes, or None if it only does again what has been done."""
    before = history.get(step.source) or Version(step.source)
    inputs = {key: version_of(key, history) for key in step.named}
    if not step.understood and not step.sql:
        # Format 1 lists ancestors at every distance, and only the nearest are inputs.
        distant = {key for each in inputs.values() for key in each.inputs}
        inputs = {key: each for key, each in inputs.items() if key not in distant}
    version = Version(step.source, number, step, inputs, before)
    return None if _is_repeat(version) else version


def with_views(changed: Version, history: dict[str, Version], number: int) -> int:
    """Enter a new version, and one for each view that reads it. Gives the last number that is used."""
    history[changed.source], waiting, seen = changed, [changed.source], {changed.source}
    while waiting:
        key = waiting.pop(0)
        for view in [each.step for each in history.values() if each.step and each.step.live]:
            reads = key in view.named or (is_file(key) and any(map(is_file, view.named)))
            if reads and view.source not in seen and (version := after(view, history, number + 1)):
                history[view.source], number = version, number + 1
                waiting.append(view.source)
                seen.add(view.source)
    return number


def _is_repeat(version: Version) -> bool:
    """Adding the same rows is recorded twice, since that gives each person a second row."""
    assert version.step and version.before
    times, mode = 0, version.step.mode
    for _, earlier in zip(range(1 if mode == "makes" else _RECENT), version.before.and_before()):
        others = (key for key in version.inputs if mode != "changes" or key != version.source)
        times += earlier.step == version.step and all(earlier.inputs[key] == version.inputs[key] for key in others)
        if not earlier.step or earlier.step.mode == "makes":
            break
    return times > (mode != "makes" and bool(version.step.uses))


def ancestry(versions: Iterable[Version], stop: Callable[[Version], bool] = lambda _: False) -> list[Version]:
    """These, and all that they were made from, but for those that `stop` picks and what lies behind them."""
    found: dict[Version, None] = {}
    waiting = list(versions)
    while waiting:
        version = waiting.pop()
        if version not in found and not stop(version):
            found[version] = None
            waiting += version.parents
    return list(found)
