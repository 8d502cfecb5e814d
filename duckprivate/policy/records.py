"""The ledger's format: one append-only table of numbered, checksummed records.

Each record carries the balance after it. So a charge reads the last record and not the history, and damage
to an earlier amount cannot lower what is spent.
"""

import hashlib
import json
import secrets
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction
from typing import Any

from duckprivate.policy.accounting import Balance, Budget, Cost

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"dprv")

# AUTOINCREMENT keeps the highest number in a second place, which shows when the last records are lost.
# REPLACE deletes without firing delete triggers, so it needs the insert trigger.
_SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE records (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    recorded_at TEXT NOT NULL,
    kind TEXT NOT NULL,
    release_id TEXT,
    body TEXT NOT NULL,
    balance TEXT NOT NULL,
    checksum TEXT NOT NULL
);
CREATE INDEX releases ON records (release_id) WHERE release_id IS NOT NULL;
CREATE TRIGGER no_update BEFORE UPDATE ON records
    BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER no_delete BEFORE DELETE ON records
    BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER no_replace BEFORE INSERT ON records WHEN NEW.number IN (SELECT number FROM records)
    BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
"""
_COLUMNS = "number, recorded_at, kind, release_id, body, balance, checksum"


class Damaged(Exception):
    """The content is not what was written. The storage adds which ledger, and the remedy."""


@dataclass(frozen=True)
class Record:
    """A row whose checksum holds."""

    number: int
    recorded_at: str
    kind: str
    release_id: str | None
    body_json: str
    balance_json: str

    @property
    def body(self) -> Any:
        return json.loads(self.body_json)

    @property
    def balance(self) -> Balance:
        fields = json.loads(self.balance_json)
        budget = fields["budget"] and Budget(
            None if fields["budget"]["eps"] is None else Fraction(fields["budget"]["eps"]),
            Fraction(fields["budget"]["delta"]),
        )
        return Balance(budget, read_cost(fields["spent"]))


class Log:
    """The records, within one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.head = self._read_head()

    def append(
        self,
        kind: str,
        body: Mapping[str, object],
        *,
        balance: Balance | None = None,
        release_id: str | None = None,
    ) -> None:
        """Add a record. The balance carries over unless a new one is given."""
        if self._connection.execute("PRAGMA user_version").fetchone()[0] < FORMAT_VERSION:
            # Earlier records stay as they are. From here on, an older duckprivate would miss what it must not.
            self._connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        balance_json = self.head.balance_json if balance is None else _to_json(balance)
        self.head = _insert(self._connection, self.head.number + 1, kind, release_id, body, balance_json)

    def select(self, condition: str, *parameters: object) -> Iterator[Record]:
        """The records that meet a condition, oldest first."""
        query = f"SELECT {_COLUMNS} FROM records WHERE {condition} ORDER BY number"
        return map(_verified, self._connection.execute(query, parameters).fetchall())

    def find(self, number: int) -> Record | None:
        return next(self.select("number = ?", number), None)

    def ledger_id(self) -> str:
        first = self.find(1)
        if first is None:
            raise Damaged("its first record is missing")
        return str(first.body["id"])

    def check_structure(self) -> None:
        """Look for damage that would hide a record from a query. This reads the whole file."""
        (verdict,) = self._connection.execute("PRAGMA integrity_check(1)").fetchone()
        if verdict != "ok":
            raise Damaged("it fails SQLite's integrity check")
        (count,) = self._connection.execute("SELECT count(*) FROM records").fetchone()
        if count != self.head.number:
            raise Damaged(f"it holds {count} of its {self.head.number} records")

    def copy_to(self, target: sqlite3.Connection) -> None:
        self._connection.backup(target)

    def _read_head(self) -> Record:
        newest = self._connection.execute("SELECT max(number) FROM records").fetchone()
        issued = self._connection.execute("SELECT seq FROM sqlite_sequence WHERE name = 'records'").fetchone()
        head = self.find(newest[0])
        if head is None or newest != issued:
            raise Damaged("its last record is missing")
        return head


def new_database() -> sqlite3.Connection:
    """A ledger in memory, with a fresh id and nothing else."""
    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    connection.executescript(_SCHEMA)
    _insert(connection, 1, "created", None, {"id": secrets.token_hex(16)}, _to_json(Balance()))
    return connection


def read_cost(fields: Mapping[str, str]) -> Cost:
    return Cost(Fraction(fields["eps"]), Fraction(fields["rho"]))


def _insert(
    connection: sqlite3.Connection, number: int, kind: str, release_id: str | None, body: object, balance: str
) -> Record:
    row = (number, datetime.now(UTC).isoformat(), kind, release_id, _to_json(body), balance)
    connection.execute(f"INSERT INTO records ({_COLUMNS}) VALUES (?,?,?,?,?,?,?)", (*row, _checksum(row)))
    return Record(*row)


def _verified(row: tuple[Any, ...]) -> Record:
    if _checksum(row[:-1]) != row[-1]:
        raise Damaged(f"record {row[0]} does not match its checksum")
    return Record(*row[:-1])


def _checksum(row: tuple[object, ...]) -> str:
    # Damage can turn a text into a BLOB, which JSON has no form for.
    return hashlib.sha256(json.dumps(row, default=repr).encode()).hexdigest()[:16]


def _to_json(value: object) -> str:
    """Fractions become text such as "3/10", and dataclasses become objects."""
    return json.dumps(value, default=lambda part: str(part) if isinstance(part, Fraction) else vars(part))
