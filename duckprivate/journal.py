"""The steps that we have seen and that are not in the ledger yet."""

from collections.abc import Sequence

from duckprivate.policy.declarations import Change, Policy
from duckprivate.policy.history import Step
from duckprivate.policy.ledger import Ledger

_SHAPES = 10_000


class Journal:
    """Callers hold their `Home`'s lock."""

    def __init__(self) -> None:
        self.noted: set[str] = set()  # the shapes of statements that would add nothing
        self._waiting: list[Change] = []
        self._uncommitted: dict[int, list[Change]] = {}  # by transaction
        self._latest: tuple[Policy, list[Change], Policy] | None = None

    @property
    def has_uncommitted(self) -> bool:
        return bool(self._uncommitted)

    @property
    def is_worth_a_ledger(self) -> bool:
        """Tables of constants alone are no reason to make one."""
        return any(isinstance(each, Step) and (each.sql or not each.understood) for each in self._waiting)

    def add(self, transaction: int | None, steps: Sequence[Change]) -> None:
        if len(self.noted) > _SHAPES or any(
            isinstance(each, Step) and (each.mode == "makes" or each.digest) for each in steps
        ):
            self.noted.clear()
        (self._waiting if transaction is None else self._uncommitted.setdefault(transaction, [])).extend(steps)

    def take(self, transaction: int | None) -> list[Change]:
        """The steps of a transaction that is ending."""
        return [] if transaction is None else self._uncommitted.pop(transaction, [])

    def over(self, policy: Policy, transaction: int | None) -> Policy:
        """The policy as one transaction sees it."""
        steps = [*self._waiting, *(self._uncommitted.get(transaction, ()) if transaction is not None else ())]
        if not steps:
            return policy
        base, applied, result = self._latest or (policy, [], policy)
        if base is not policy or applied != steps[: len(applied)]:
            applied, result = [], policy
        self._latest = policy, steps, result.after(steps[len(applied) :])
        return self._latest[2]

    def write_to(self, ledger: Ledger) -> None:
        while self._waiting:
            ledger.record(self._waiting[0])
            del self._waiting[0]
