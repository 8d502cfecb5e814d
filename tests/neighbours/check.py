"""Judge a case: what may differ between a database and its neighbour, and by how much."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from operator import ge, sub

from duckprivate.errors import InternalError, PrivacyError
from tests.neighbours.cases import Case, Stated
from tests.probe import Inspection, Observed, watch

# Given a case, the person to leave out (None for nobody), and `inspect` or `watch` to run its query with.
# It raises what the release would.
Look = Callable[[Case, int | None, Callable[..., Inspection]], Inspection]


class Broken(AssertionError):
    """The promise does not hold."""


class RefusalDiffers(Broken):
    """The release is refused on one side only, or in other words."""

    def __init__(self, whole: str | None, less: str | None) -> None:
        super().__init__(f"the refusal differs: {whole!r} and {less!r}")
        self.is_refused_twice = bool(whole and less)


class NotComparable(Exception):
    """The two sides differ by design. The message says how, and such cases are counted apart."""


@dataclass(frozen=True)
class Verdict:
    refusal: str | None = None
    has_scores: bool = False  # some score is not zero
    has_moved: bool = False  # the person changed some score
    shortcuts: frozenset[str] = frozenset()


def check(case: Case, look: Look, less: Inspection | str | None = None) -> Verdict:
    """Raises `Broken`, unless the case's leaver changes no more than is promised, and shortcuts change nothing.

    `less` is what `without_leaver` gives, if that is known already.
    """
    less = less or without_leaver(case, look)

    def run(without: int | None, shortcuts: bool) -> Inspection | str:
        how = partial(watch, shortcuts=shortcuts, outcomes=less.outcomes if isinstance(less, Inspection) else ())
        return attempt(lambda: look(case, without, how))

    quick = run(case.leaver if case.shortcuts_on == "less" else None, shortcuts=case.shortcuts_on is not None)
    taken = quick.shortcuts if isinstance(quick, Inspection) else frozenset()
    whole = run(None, shortcuts=False) if taken or case.shortcuts_on == "less" else quick
    has_moved = compare(whole, less, case.stated)
    if taken:
        _agree(quick, less if case.shortcuts_on == "less" else whole)
    elif isinstance(quick, str):
        compare(quick, less, case.stated)
    if isinstance(whole, str):
        return Verdict(refusal=whole)
    return Verdict(None, any(any(group) for draw in whole.draws for group in draw.steps), has_moved, taken)


def without_leaver(case: Case, look: Look) -> Inspection | str:
    return attempt(lambda: look(case, case.leaver, partial(watch, shortcuts=False)))


def attempt(look: Callable[[], Inspection]) -> Inspection | str:
    """What was seen, or the text of the refusal. A release that fails in any other way is broken."""
    try:
        return look()
    except PrivacyError as error:
        if isinstance(error, InternalError) or "charge stays" in str(error):
            raise Broken(f"the release failed: {error}") from None
        return re.sub(r"_duckprivate_\w+", "staged", str(error))
    except Exception as error:
        raise Broken(f"the release failed: {type(error).__name__}: {error}") from error


def _agree(quick: Inspection, plain: Inspection | str) -> None:
    """The same rows and the same noise, with shortcuts and without."""
    how = f"with and without {' and '.join(sorted(quick.shortcuts))}"
    _same(f"refusal {how}", None, plain if isinstance(plain, str) else None)
    _same(f"charge {how}", quick.charges, plain.charges)
    _same(f"result {how}", quick.result, plain.result)
    for fast, slow in zip(quick.draws, plain.draws, strict=True):
        if fast.is_pruned and all(all(map(ge, *pair)) for pair in zip(fast.steps, slow.steps, strict=True)):
            fast = replace(fast, steps=slow.steps)
        fast, slow = _in_people(fast), _in_people(slow)
        for part in ("kind", "groups", "domain", "sensitivity", "per_unit", "origin", "steps"):
            _same(f"{'score' if part == 'steps' else part} {how}", getattr(fast, part), getattr(slow, part))
        if fast.kind != "histogram":
            _same(f"draw {how}", fast.outcome, slow.outcome)


def _in_people(seen: Observed) -> Observed:
    """A histogram has a finer unit where a person's weight may have to be shared among their rows."""
    if seen.kind != "histogram":
        return seen
    steps = [{point: weight / seen.sensitivity for point, weight in group.items()} for group in seen.steps]
    return replace(seen, steps=steps, sensitivity=Fraction(1), per_unit=Fraction(1))


def compare(whole: Inspection | str, less: Inspection | str, stated: tuple[Stated, ...]) -> bool:
    """Whether the person who is missing from `less` moved any score."""
    if isinstance(whole, str) or isinstance(less, str):
        if whole != less:
            raise RefusalDiffers(*(each if isinstance(each, str) else None for each in (whole, less)))
        return False
    _same("charge", whole.charges, less.charges)
    _same("type of the result", whole.result.columns, less.result.columns)
    _same("number of draws", len(whole.draws), len(stated))
    _same("number of charges", len(whole.charges), sum(not each.draw.split.free for each in whole.draws))
    moved = [_compare_draws(*each) for each in zip(whole.draws, less.draws, stated, strict=True)]
    _same("result of the same draws", whole.result.values, less.result.values)
    return any(moved)


def _compare_draws(whole: Observed, less: Observed, stated: Stated) -> bool:
    for part in ("kind", "groups", "domain"):
        _same(part, getattr(whole, part), getattr(less, part))
    scored = getattr(whole.draw, "of", whole.draw)
    if scored.call.trusted:
        return whole.steps != less.steps
    for part in ("sensitivity", "per_unit", "origin"):
        _same(part, getattr(whole, part), getattr(less, part))
    if stated.sensitivity is not None and whole.groups:
        _same("sensitivity, as stated and as used", stated.sensitivity, whole.sensitivity / abs(whole.per_unit))
    moved = [(keys, a, b) for keys, a, b in zip(whole.groups, whole.steps, less.steps, strict=True) if a != b]
    paid_for = 0 if whole.draw.split.free else min(stated.groups, whole.draw.split.parts)
    if len(moved) > paid_for:
        raise Broken(f"{len(moved)} groups moved, and {paid_for} may: {moved}")
    for keys, before, after in moved:
        if not _WITHIN[whole.kind](before, after, whole.sensitivity, scored):
            change = (
                f"from {before} to {after}"
                if len(before) < 20 or whole.kind == "histogram"
                else f"by {Counter(map(sub, after, before))}"
            )
            raise Broken(f"a {whole.kind} at sensitivity {whole.sensitivity} went {change} in the group {keys}")
    return bool(moved)


def _scores_within(before, after, sensitivity, draw) -> bool:
    moves = [a - b for a, b in zip(before, after, strict=True)]
    one_way = min(moves) >= 0 or max(moves) <= 0
    return max(map(abs, moves)) <= sensitivity and (one_way or not getattr(draw, "monotonic", False))


def _histogram_within(before, after, weight, draw) -> bool:
    """A person has one weight in all, but for the mode one for each value."""
    moves = [before.get(point, 0) - after.get(point, 0) for point in {*before, *after}]
    return min(moves) >= 0 and (max if draw.call.function == "private_mode" else sum)(moves) <= weight


def _means_within(before, after, highest, _) -> bool:
    return before[1] - after[1] == 1 and 0 <= before[0] - after[0] <= highest


_WITHIN = {"selection": _scores_within, "total": _scores_within, "histogram": _histogram_within, "means": _means_within}


def _same(what: str, first, second) -> None:
    if first != second:
        raise Broken(f"the {what} differs: {first!r} and {second!r}")
