"""Puts another database in a store's place. Killed at any point, it leaves the old store or the new one."""

import shutil
import sqlite3
import sys
from collections.abc import Generator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from ...base.errors import StoreError
from .database import SqliteDatabase, primary_code
from .files import appearing, beside, is_read_only, sync

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_LOGS = ("-wal", "-journal")
_IN_USE_BYTE = 128  # of the -shm file, which every connection locks: https://sqlite.org/walformat.html


class Vacated:
    """A store that no one else has open. It may be damaged or missing."""

    def __init__(self, path: Path, db: sqlite3.Connection | None, held: ExitStack) -> None:
        self.db = db
        """None if SQLite can make nothing of the file."""
        self._path, self._held = path, held

    def replace_with(self, database: SqliteDatabase) -> Path | None:
        """Returns where the old store is kept, if there was one."""
        with appearing(self._path) as file:
            database.dump(file, self._path)
            kept = self._keep()
            _refuse_if_index_is_held(self._path)
            # Left in place, the old store's log would be played into the new one.
            for suffix in (*_LOGS, "-shm"):
                beside(self._path, suffix).unlink(missing_ok=True)
            sync(self._path.parent)
        return kept

    def _keep(self) -> Path | None:
        """Byte for byte, since a damaged store cannot be copied in any other way."""
        parts = [each for each in _LOGS if _size(beside(self._path, each))]
        if not (parts or _size(self._path)):
            return None
        stamp = f".replaced-{datetime.now().astimezone():%Y%m%d-%H%M%S}"
        names = (beside(self._path, stamp + (f"-{number}" if number > 1 else "")) for number in count(1))
        kept = next(name for name in names if not name.exists())
        for suffix in ("", *parts):
            with appearing(beside(kept, suffix)) as file, suppress(FileNotFoundError):
                # It stays open: closing any descriptor of a file drops all of this process's locks on it.
                shutil.copyfileobj(self._held.enter_context(beside(self._path, suffix).open("rb")), file)
        return kept


@contextmanager
def vacated(store: Path) -> Generator[Vacated]:
    """Refuses a store that is in use, and keeps others out until the end."""
    path = store.resolve()
    if path.exists() and not path.is_file():
        raise StoreError(f"{store} is not a file. Give --store a file's path, such as {store / 'memory.db'}.")
    if is_read_only(path):
        raise StoreError(f"{store} is read-only. Check the permissions of the file and its folder.")
    try:
        with ExitStack() as held:
            # SQLite would delete the log of an empty file.
            db = held.enter_context(closing(sqlite3.connect(path, 1, isolation_level=None))) if _size(path) else None
            readable = db and _lock(db, store)
            _refuse_if_index_is_held(path)
            yield Vacated(path, db if readable else None, held)
    except (sqlite3.Error, OSError) as error:
        reason = getattr(error, "strerror", None) or error
        raise StoreError(f"Cannot replace {store}: {reason}. It holds what it held before.") from error


def _lock(db: sqlite3.Connection, store: Path) -> bool:
    """In WAL mode even an idle connection holds a shared lock, which this one conflicts with. False if damaged."""
    try:
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        db.execute("PRAGMA writable_schema = ON")  # reads what it can of a file that is cut short
        db.execute("BEGIN EXCLUSIVE")
        db.execute("COMMIT")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # from here on, the file is whole without its log
    except sqlite3.Error as error:
        if primary_code(error) == sqlite3.SQLITE_BUSY:
            raise _in_use(store) from error
        if primary_code(error) not in _DAMAGE:
            raise
        return False
    return True


def _refuse_if_index_is_held(store: Path) -> None:
    """Finds a process whose store was deleted or emptied under it."""
    if sys.platform != "win32":
        import fcntl

        with suppress(FileNotFoundError), beside(store, "-shm").open("r+b") as index:
            try:
                fcntl.lockf(index, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _IN_USE_BYTE)
            except (BlockingIOError, PermissionError) as error:
                raise _in_use(store) from error


def _in_use(store: Path) -> StoreError:
    return StoreError(f"{store} is in use. Close every chat, server and other program that has it open, and try again.")


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
