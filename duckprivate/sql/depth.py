"""Room on Python's stack for a deeply nested statement.

sqlglot and our own passes recurse, and a statement at the limits needs some thousands of frames. Python has
one recursion limit for all threads, and a high one turns the host program's runaway recursion into a crash.
So an ordinary statement leaves the limit alone, and a deep one raises it only until that statement ends.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Lock
from traceback import walk_stack

from duckprivate.errors import PrivacyError
from duckprivate.sql import limits

_EXTRA_FRAMES = 12_000
_FRAMES_FOR_A_LEVEL = 20  # well over what any pass takes for one level of a tree
_FRAMES_FOR_THE_REST = 200  # for the levels that planning puts around the user's own


class _Limit:
    """The first statement that needs more room raises the limit, and the last one puts it back."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._holders = 0
        self._usual = 0

    def usual(self) -> int:
        with self._lock:
            return self._usual if self._holders else sys.getrecursionlimit()

    def hold(self) -> None:
        with self._lock:
            if not self._holders:
                self._usual = sys.getrecursionlimit()
                sys.setrecursionlimit(self._usual + _EXTRA_FRAMES)
            self._holders += 1

    def let_go(self) -> None:
        with self._lock:
            self._holders -= 1
            # A limit that the host program has set in the meantime stays.
            if not self._holders and sys.getrecursionlimit() == self._usual + _EXTRA_FRAMES:
                sys.setrecursionlimit(self._usual)


@dataclass
class _Room:
    levels: int  # how many more fit under the usual limit
    is_raised: bool = False


_LIMIT = _Limit()
_ROOM: ContextVar[_Room | None] = ContextVar("room", default=None)


@contextmanager
def room_to_nest() -> Iterator[None]:
    """Around all the work on one statement."""
    if _ROOM.get():
        yield
        return
    free = _LIMIT.usual() - sum(1 for _ in walk_stack(sys._getframe())) - _FRAMES_FOR_THE_REST
    room = _Room(free // _FRAMES_FOR_A_LEVEL)
    outer = _ROOM.set(room)
    try:
        yield
    except RecursionError:
        raise too_deep() from None
    finally:
        _ROOM.reset(outer)
        if room.is_raised:
            _LIMIT.let_go()


def nest(levels: int, *, lasting: bool = False) -> None:
    """Make room for a tree of this depth. `lasting` says that later trees may be put inside it, as views are."""
    room = _ROOM.get()
    if room and not room.is_raised:
        if levels > room.levels:
            _LIMIT.hold()
            room.is_raised = True
        elif lasting:
            room.levels -= levels


def too_deep() -> PrivacyError:
    return PrivacyError(
        f"the statement is nested too deeply: the limits are {limits.BRACKET_DEPTH} brackets and "
        f"{limits.TREE_DEPTH} levels of operators, views and macros.\n\n"
        "Write a long chain of OR as IN (...), or store an inner step in a table."
    )
