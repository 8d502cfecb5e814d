"""Where a ledger lives, a file or memory, and the transactions on it.

A file uses SQLite's rollback journal, so between writes the one file is the whole ledger. It is opened
afresh for each transaction, so a file that was moved or replaced is never read through a stale handle or
page cache, and no open file is carried across a fork, which SQLite forbids.
"""

import os
import re
import secrets
import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from io import FileIO
from pathlib import Path, PurePath
from urllib.parse import quote

from duckprivate.errors import LedgerError
from duckprivate.policy.failures import explained
from duckprivate.policy.records import APPLICATION_ID, FORMAT_VERSION, Damaged, Log, new_database

MEMORY = ":memory:"
BUSY_SECONDS = 30.0

# One lock for all ledgers, because closing any descriptor of a file drops every POSIX lock that the
# process holds on it. A fork waits for it, so that no child starts in the middle of a transaction.
LOCK = threading.RLock()
if sys.platform != "win32":
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)

# Equal stamps mean that nothing was written in between. A missing file has the stamp None.
Stamp = tuple[object, ...] | None

_HEADER_BYTES = 100


class MemoryStorage:
    """A ledger that ends with its process. Callers hold `LOCK`."""

    path = MEMORY

    def __init__(self, original: Log | None = None) -> None:
        self._connection = new_database()
        if original is not None:
            original.copy_to(self._connection)
        self._process = os.getpid()

    @property
    def forked(self) -> bool:
        """Whether this is a child's copy, whose charges the parent would never see."""
        return os.getpid() != self._process

    def create(self) -> None:
        """It has existed from the start."""

    def stamp(self) -> Stamp:
        with explained(self.path):
            return (self._connection.total_changes,)

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[tuple[Log, Stamp]]:
        with explained(self.path), _transaction(self._connection, write=write):
            yield Log(self._connection), self.stamp()

    def close(self) -> None:
        self._connection.close()


class FileStorage:
    """A ledger in a SQLite file, which may not exist yet. Callers hold `LOCK`."""

    forked = False

    def __init__(self, path: str) -> None:
        self.path = os.path.abspath(path)
        self._uri = file_uri(Path(self.path)) + "?mode=rw"

    def create(self) -> None:
        """Make the file unless it exists. Of several racing processes, one wins."""
        with explained(self.path):
            target = os.path.realpath(self.path)
            # In this order: a journal that belongs to a racing creator comes after its file.
            has_journal = os.path.exists(f"{target}-journal")
            if os.path.exists(target):
                return
            if has_journal:
                raise LedgerError(
                    f"the privacy ledger {self.path} is missing, but the journal of an interrupted write is "
                    f"still there, and would corrupt a new one.\nPut the ledger back, or move "
                    f"{target}-journal to where it went. If the ledger is lost, delete the journal."
                )
            _publish(target)

    def stamp(self) -> Stamp:
        with explained(self.path), suppress(FileNotFoundError), FileIO(self.path) as file:
            return _stamp(file)
        return None

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[tuple[Log, Stamp]]:
        """A write is on the disk when the block ends."""
        # `file` outlives the connection, because closing it would drop SQLite's locks.
        with explained(self.path), FileIO(self.path) as file, closing(self._connect()) as connection:
            if write:
                # FULL does not sync the folder after deleting the journal, which is the act of committing:
                # a power cut could bring the journal back and undo the charge. macOS needs fullfsync.
                connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
            with _transaction(connection, write=write):
                self._check_format(connection, file)
                yield Log(connection), _stamp(file)
            if not os.path.samestat(os.fstat(file.fileno()), os.stat(self.path)):
                raise Damaged("another file took its place while it was in use")

    def close(self) -> None:
        """Nothing is held between transactions."""

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._uri, uri=True, isolation_level=None, timeout=BUSY_SECONDS)

    def _check_format(self, connection: sqlite3.Connection, file: FileIO) -> None:
        application, version, journal, pages, page_size = (
            connection.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version", "journal_mode", "page_count", "page_size")
        )
        if application != APPLICATION_ID or version < 1:
            raise Damaged("it has no ledger's header")
        if version > FORMAT_VERSION:
            raise LedgerError(
                f"the privacy ledger {self.path} has format version {version}, which is newer than this "
                f"duckprivate reads ({FORMAT_VERSION}).\nUpgrade duckprivate."
            )
        if journal == "wal":
            # In that mode a write leaves the file's header as it was, so stamps would miss it.
            raise LedgerError(
                f"the privacy ledger {self.path} was switched to write-ahead logging.\n\n"
                "Open it with sqlite3 and run: PRAGMA journal_mode = DELETE;"
            )
        # SQLite would read the rest of a partly missing last page as zeros.
        if os.fstat(file.fileno()).st_size < pages * page_size:
            raise Damaged("it is truncated")


def file_uri(path: PurePath) -> str:
    """SQLite takes no host, so a Windows share stays in the path, as in file:////server/share."""
    text = path.as_posix()
    if path.drive:
        text = re.sub(r"^//\?/(UNC/)?", lambda found: "//" if found[1] else "", text, flags=re.IGNORECASE)
    return f"file://{'' if text.startswith('/') else '/'}{quote(os.fsencode(text), safe='/:')}"


@contextmanager
def _transaction(connection: sqlite3.Connection, *, write: bool) -> Iterator[None]:
    try:
        # IMMEDIATE takes the write lock before the balance is read, so no one can spend in between.
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield
        connection.commit()
    finally:
        connection.rollback()


def _stamp(file: FileIO) -> Stamp:
    """The header counts SQLite's commits. The file's status shows what other programs did to it."""
    status = os.fstat(file.fileno())
    file.seek(0)
    return (file.read(_HEADER_BYTES), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _publish(path: str) -> None:
    """Make a blank ledger appear at `path` whole, unless something is there already."""
    draft = f"{path}-new-{secrets.token_hex(4)}"
    try:
        _write_new(b"", draft)  # The system names the cause of a failure better than SQLite does.
        with closing(new_database()) as blank, closing(sqlite3.connect(draft)) as file:
            file.executescript("PRAGMA journal_mode = OFF; PRAGMA fullfsync = ON")
            blank.backup(file)
        with suppress(FileExistsError):
            _link(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
    _sync_folder(os.path.dirname(path))


def _link(draft: str, path: str) -> None:
    try:
        # Unlike a rename, a link never overwrites a ledger that a racing process has begun to spend from.
        os.link(draft, path)
    except OSError:
        # Some file systems have no hard links. There a crash can leave half a file, which is then refused.
        _write_new(Path(draft).read_bytes(), path)


def _write_new(content: bytes, path: str) -> None:
    with open(path, "xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _sync_folder(path: str) -> None:
    # As in SQLite, a failure is ignored: Windows and some file systems cannot sync a folder.
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
