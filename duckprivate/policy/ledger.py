"""The ledger: the declarations, the budget and every charge, shared by threads and processes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace

from duckprivate.errors import LedgerError
from duckprivate.policy.accounting import Balance, Budget, Cost
from duckprivate.policy.changes import append_change, read_changes
from duckprivate.policy.declarations import Change, Declaration, Policy, Undeclared
from duckprivate.policy.entries import Charge, Entry, append_charge, append_free_entry, read_entries
from duckprivate.policy.keys import portable
from duckprivate.policy.records import Log, Record, new_database
from duckprivate.policy.retries import Retry
from duckprivate.policy.storage import LOCK, MEMORY, FileStorage, MemoryStorage, Stamp

__all__ = ["Balance", "Charge", "Entry", "Ledger"]


@dataclass(frozen=True)
class _Seen:
    """The ledger as last read. The default is one whose file does not exist."""

    stamp: Stamp = None
    id: str | None = None
    head: Record | None = None
    policy: Policy = field(default_factory=Policy)


class _Lost(LedgerError):
    """What is at the path does not continue the ledger that was there."""

    found_id: str | None


class Ledger:
    """An append-only record. Opening creates nothing: a missing file reads as empty until the first write.

    Once it has seen its file, a Ledger refuses to go on if that is deleted, replaced or put back to an
    earlier state, since each would forget what was spent. `start_new` is the way to go on regardless.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        path = os.fspath(path)
        self.in_memory = path == MEMORY
        with LOCK:
            self._storage = MemoryStorage() if self.in_memory else FileStorage(path)
        self.path: str = self._storage.path
        self._folder = None if self.in_memory else portable(os.path.dirname(os.path.realpath(self.path)))
        self._seen = _Seen()
        # The last record known to be committed. After a write of ours it is ahead of `_seen`.
        self._newest: Record | None = None

    @property
    def id(self) -> str | None:
        """The random id of the ledger that is at the path now, or None if there is none."""
        try:
            return self._current().id
        except _Lost as lost:
            return lost.found_id

    def create(self) -> str:
        """Make sure that the ledger exists, and return its id."""
        if known := self._current().id:
            return known
        with self._transaction(create=True) as log:
            return log.ledger_id()

    def start_new(self) -> str:
        """Accept the loss of the ledger seen so far, and use what is at the path, or else a new one."""
        with LOCK:
            self._seen, self._newest = _Seen(), None
            return self.create()

    def close(self) -> None:
        with LOCK:
            self._storage.close()

    def copy_in_memory(self) -> "Ledger":
        """A scratch copy with the same id, for dry runs."""
        copy = Ledger(MEMORY)
        copy._folder = self._folder
        with self._transaction() as log:
            copy._storage = MemoryStorage(log)
        return copy

    def policy(self) -> Policy:
        """The same object for as long as the declarations and the history stay the same."""
        return self._current().policy

    def declare(self, declaration: Declaration) -> None:
        self._change(declaration)

    def undeclare(self, source: str) -> bool:
        """Forget a source's declaration and domains, and say whether it had any. Its history stays."""
        return self._change(Undeclared(source))

    def record(self, change: Change) -> None:
        self._change(change)

    def balance(self) -> Balance:
        head = self._current().head
        return head.balance if head else Balance()

    def set_budget(self, budget: Budget) -> None:
        if self.balance().budget == budget:
            return
        with self._transaction(write=True, create=True) as log:
            balance = log.head.balance
            if balance.budget != budget:
                append_free_entry(log, "budget", budget.statement, balance=replace(balance, budget=budget))

    def charge(
        self,
        charges: Sequence[Charge],
        statement: str,
        parameters: str | None,
        release_id: str | None = None,
        query: str = "",
    ) -> str | None:
        """Pay for all of a statement's calls, durably, or raise and pay for none.

        Returns None if the caller may now draw, or else the answer stored under `release_id`. A draw under
        a release_id must not be shown: show what `store_answer` returns.
        """
        if not charges and release_id is None:
            return None
        cost = sum((charge.cost for charge in charges), Cost())
        # Charges need a budget, so on a missing file they are refused, and must leave no file behind.
        with self._transaction(write=True, create=not charges) as log:
            self._refuse_forked_copy(log.head.balance.budget if charges else None)
            if release_id is not None:
                retry = Retry(log, release_id)
                answer = retry.answer_to(query)
                if answer is not None or retry.has_paid(cost):
                    return answer
                retry.mark_charged(query, cost)
            if charges:
                log.head.balance.require(cost)
            for charge in charges:
                append_charge(log, charge, statement, parameters, release_id)
        return None

    def stored_answer(self, release_id: str, query: str) -> str | None:
        with self._transaction() as log:
            return Retry(log, release_id).answer_to(query)

    def store_answer(self, release_id: str, answer: str) -> str:
        """Store an answer durably, unless another run was first. Returns the one that is stored."""
        with self._transaction(write=True) as log:
            return Retry(log, release_id).store_answer(answer)

    def store_failure(self, release_id: str) -> None:
        """Use up the id's charge on a failure that is about to be shown, so that the next run pays again."""
        with self._transaction(write=True) as log:
            Retry(log, release_id).store_failure()

    def note(self, kind: str, statement: str, parameters: str | None = None) -> None:
        """Add an entry that costs nothing."""
        with self._transaction(write=True, create=True) as log:
            append_free_entry(log, kind, statement, parameters)

    def entries(self) -> list[Entry]:
        """Charges, notes and changes of budget, oldest first."""
        with self._transaction() as log:
            return read_entries(log)

    def _change(self, change: Change) -> bool:
        # Looking first spares a no-op the write lock, and lets a set-up script run on a read-only ledger.
        if not _alters(self.policy(), change):
            return False
        with self._transaction(write=True, create=True) as log:
            if altered := _alters(self._seen.policy, change):
                append_change(log, change, self._folder)
        return altered

    def _current(self) -> _Seen:
        with LOCK:
            if self._storage.stamp() == self._seen.stamp:
                return self._seen
            with self._transaction():
                return self._seen

    @contextmanager
    def _transaction(self, *, write: bool = False, create: bool = False) -> Iterator[Log]:
        """The records, with `_seen` brought up to date. A missing file, unless created, is a blank log."""
        with LOCK:
            if self._storage.stamp() is None:
                if self._seen.id is not None:
                    raise self._lost("was deleted or moved", found_id=None)
                if not create:
                    with closing(new_database()) as blank:
                        yield Log(blank)
                    return
                self._storage.create()
            with self._storage.transaction(write=write) as (log, stamp):
                self._catch_up(log, stamp)
                yield log
            self._newest = log.head

    def _catch_up(self, log: Log, stamp: Stamp) -> None:
        seen = self._seen
        found_id = log.ledger_id()
        if self._newest is None:
            log.check_structure()
        elif found_id != seen.id:
            raise self._lost("was replaced by another ledger", found_id)
        elif log.find(self._newest.number) != self._newest:
            raise self._lost("was replaced by an earlier copy of itself", found_id)
        changes = read_changes(log, seen.head.number if seen.head else 0, self._folder)
        self._seen = _Seen(stamp, found_id, log.head, seen.policy.after(changes) if changes else seen.policy)
        self._newest = log.head

    def _lost(self, what_happened: str, found_id: str | None) -> _Lost:
        error = _Lost(
            f"the privacy ledger {self.path} {what_happened} while in use, so what was spent is unknown.\n"
            "Put it back. To give up that record and go on, run:\n    CALL start_new_privacy_ledger();"
        )
        error.found_id = found_id
        return error

    def _refuse_forked_copy(self, budget: Budget | None) -> None:
        if self._storage.forked and budget is not None and budget.eps is not None:
            raise LedgerError(
                "this in-memory privacy ledger was copied by a fork, so each process could spend the whole "
                "budget.\nKeep the ledger in a file, which processes share: connect with ledger=PATH."
            )


def _alters(policy: Policy, change: Change) -> bool:
    return policy.after([change]) is not policy
