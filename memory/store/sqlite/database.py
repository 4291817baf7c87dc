"""One SQLite file in WAL mode, readable by its owner only."""

import sqlite3
import threading
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from hashlib import md5
from pathlib import Path
from typing import Any, BinaryIO
from weakref import WeakValueDictionary

from ...base.errors import CamerError, StoreError
from ...base.store_files import appearing, beside, is_part_of, is_read_only, kept_copies
from ..database import OVERTAKEN, Connection, Cursor, Dialect, Owner, VectorIndex
from ..migrations import MIGRATIONS
from .backups import APPLICATION_ID, dump, is_closed_store, load, why_not_replaceable, write_sealed
from .owed_rewrite import OwedRewrite
from .vectors import VectorCache, VisibleVectors, code_older

_BUSY_SECONDS = 30
_CACHE_KIB = 16 << 10  # the default 2 MB is less than the pages of two searches
_DETACHED_CACHE_KIB = 256 << 10

_READER_IN_THE_WAY = (
    "It is forgotten, but another program is reading the store, so old pages are still in its files.\n"
    "Close that program, and run: camer memory tidy"
)
_NOT_REWRITTEN = (
    "Stray bytes of the text may still be in the store's files, which could not be rewritten ({reason}). "
    "{remedy}, and run: camer memory forget --containing TEXT"
)

_ADVICE = {
    sqlite3.SQLITE_NOTADB: "is not a camer store. Choose another file with --store.",
    sqlite3.SQLITE_FULL: "cannot grow: the disk is full. Free some space; all that was stored before is safe.",
    sqlite3.SQLITE_IOERR: "cannot be written (disk I/O error). Check for a full disk; what was stored before is safe.",
    sqlite3.SQLITE_BUSY: f"has been locked by another program for {_BUSY_SECONDS} s. Close that one and try again.",
    sqlite3.SQLITE_CORRUPT: "is damaged. Put a backup back with camer restore, or choose another file with --store.",
    sqlite3.SQLITE_READONLY: "is read-only. Check the permissions of the file and its folder.",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check that it is a file, and that you may read and write it.",
}


class SqliteDatabase:
    dialect = Dialect(
        integer="INTEGER",
        real="REAL",
        text="TEXT",
        blob="BLOB",
        vector="BLOB",
        identity="INTEGER PRIMARY KEY",
        lasting_identity="INTEGER PRIMARY KEY AUTOINCREMENT",
        without_rowid=" WITHOUT ROWID",
        string_aggregate="group_concat",
        unindexed="+",
    )

    def __init__(self, path: Path | None, *, detached: bool = False) -> None:
        """Open or create the file. With no path, the database lives in this process's memory alone.

        Detached, it is a private copy of the file, and changes never reach that. A read-only store is read through
        such a copy, which can be upgraded and can take a new user.
        """
        self._path = path
        self._read_only = bool(path and not detached and is_read_only(path))
        self._file = None if detached or self._read_only else path
        self._lock = threading.RLock()
        self._writing = False
        self._owed = OwedRewrite(self, self._lock, self._scrub_thoroughly)
        self._caches = WeakValueDictionary[tuple[int, str], VectorCache]()
        if self._file:
            _create_privately(self._file)
        self._inode = self._file and self._file.stat().st_ino
        # The empty name is a temporary file that no kill can leave behind, used only once the cache is full.
        name = self._file.absolute() if self._file else "" if path else ":memory:"
        with self._explained():
            self._db = sqlite3.connect(name, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            with self._explained():
                if path and not self._file:
                    self._db.execute(f"PRAGMA cache_size = -{_DETACHED_CACHE_KIB}")
                    load(path, self._db)
                version = self._version()  # first, so that a file which is not ours is refused unchanged
                self.was_blank = version == 0
                self._set_up(version)
            if self._file:
                self._owed.adopt_if_overdue()
        except BaseException:
            self._db.close()
            raise

    def read(self, *, once: bool = False) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN")

    def write(self, *, everyone: bool = False) -> AbstractContextManager[Connection]:
        if self._read_only:
            raise StoreError(f"{self._path} {_ADVICE[sqlite3.SQLITE_READONLY]}")
        return self.write_in_passing()

    @contextmanager
    def write_in_passing(self) -> Generator[Connection]:
        """Open a write that reading depends on. In a read-only store it lasts only until that is closed."""
        with self._transaction("BEGIN IMMEDIATE") as db:
            if not self._writing:
                self._upgrade()
            yield db

    def for_user(self, name: str) -> "SqliteDatabase":
        return self

    def vectors(self, owner: Owner) -> VectorIndex:
        keys = ((owner.user, scope) for scope in sorted({"", owner.scope}))
        return VisibleVectors(owner, [self._caches.setdefault(key, VectorCache(*key)) for key in keys])

    def faults(self) -> list[str]:
        with self.read() as db:
            faults = [line for (line,) in db.execute("PRAGMA integrity_check").fetchall() if line != "ok"]
            orphaned = {table for table, *_ in db.execute("PRAGMA foreign_key_check").fetchall()}
        return faults + [f"{table} has rows that point to nothing" for table in sorted(orphaned)]

    def scrub(self, *, thorough: bool) -> str | None:
        if self._read_only:
            return f"{self._path} {_ADVICE[sqlite3.SQLITE_READONLY]}"
        with self._lock, self._explained():
            if not thorough:
                return self._empty_log(wait=0.2)
            try:
                undone = self._scrub_thoroughly(_BUSY_SECONDS)
            finally:
                self._owed.release()  # the caller tells the user what is left undone
            if undone == _READER_IN_THE_WAY:
                raise CamerError(undone)  # those pages hold the whole text, not stray bytes of it
            return undone

    def scrub_soon(self) -> None:
        if self._file:
            self._owed.incur()

    def _scrub_thoroughly(self, wait: float = 1) -> str | None:
        with self._explained(), self._owed.paying() as faults:
            self._empty_log(wait=0.2)  # which gives the rewrite room
            try:
                self._db.execute("VACUUM")
            except sqlite3.OperationalError as error:
                faults.append(_not_rewritten(error))
            faults += filter(None, [self._empty_log(wait=0.2 if faults else wait)])
        return _READER_IN_THE_WAY if _READER_IN_THE_WAY in faults else next(iter(faults), None)

    def rewrite(self) -> None:
        """Rewrite the file. secure_delete misses the copies that moving rows between pages left behind."""
        with self._lock, self._explained():
            self._db.execute("VACUUM")

    def back_up(self, target: Path) -> None:
        if self._path and is_part_of(self._path, target):
            raise StoreError(f"{target} is the store itself. Name another file for the copy.")
        with self.read() as db:
            if target.exists() and (reason := why_not_replaceable(target, db)):
                raise StoreError(f"{target} {reason}, so it is left alone. Name another file, or delete that one.")
        self._copy_to(target)

    def _copy_to(self, target: Path) -> None:
        try:
            with appearing(target, self._path) as file, self._lock:
                write_sealed(self._db, file, target)
        except (sqlite3.Error, OSError) as error:
            reason = getattr(error, "strerror", None) or error
            raise StoreError(f"Cannot write {target}: {reason}. The store is unchanged.") from error

    def dump(self, file: BinaryIO, near: Path) -> None:
        with self._lock:
            dump(self._db, file, near)

    def kept_copies(self) -> list[Path]:
        return kept_copies(self._path) if self._path else []

    def size(self) -> int:
        with self.read() as db:
            return db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]

    def close(self) -> None:
        with self._lock:
            self._owed.pay()
            self._owed.release()
            self._db.close()

    @contextmanager
    def _transaction(self, begin: str) -> Generator[Connection]:
        with self._lock, self._explained():
            if self._db.in_transaction:
                yield _Numbered(self._db)
                return
            try:
                self._db.execute(begin)
                self._writing = begin != "BEGIN"
                yield _Numbered(self._db)
                self._db.commit()
            finally:
                self._db.rollback()

    def _empty_log(self, wait: float) -> str | None:
        self._db.execute(f"PRAGMA busy_timeout = {wait * 1_000:.0f}")
        try:
            return _READER_IN_THE_WAY if self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] else None
        except sqlite3.OperationalError as error:
            return _not_rewritten(error)
        finally:
            self._db.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1_000}")

    def _upgrade(self) -> None:
        """Turn the open read into a write, by a statement that writes. SQLite refuses if the snapshot is stale."""
        try:
            self._db.execute("DELETE FROM meta WHERE false")
        except sqlite3.OperationalError as error:
            if primary_code(error) == sqlite3.SQLITE_BUSY:
                raise StoreError(f"{self._path} {OVERTAKEN}") from error
            raise
        self._writing = True

    @contextmanager
    def _explained(self) -> Generator[None]:
        try:
            yield
        except sqlite3.Error as error:
            advice = _ADVICE.get(primary_code(error), f"failed: {error}")
            raise StoreError(f"{self._path} {advice}") from error

    def _set_up(self, version: int) -> None:
        if self._file:
            # It may have waited for a restore's lock, and would now pair the old file with the new one's log.
            if self._file.stat().st_ino != self._inode:
                raise StoreError(f"{self._path} was restored from a backup just now. Try again.")
            if version == 0:
                self._file.chmod(0o600)
            self._enter_wal_mode()
        for pragma in (
            "foreign_keys = ON",
            "secure_delete = ON",
            "synchronous = NORMAL",
            f"cache_size = -{_CACHE_KIB}",
        ):
            self._db.execute(f"PRAGMA {pragma}")
        if version < len(MIGRATIONS):
            backup = beside(self._file, f".format-{version}") if version and self._file else None
            if backup:
                if backup.exists() and not is_closed_store(backup):
                    raise StoreError(f"{backup} is in the way of the copy that an upgrade makes. Move it elsewhere.")
                self._copy_to(backup)
            self._migrate(backup)
            if backup:
                backup.unlink(missing_ok=True)

    def _migrate(self, backup: Path | None) -> None:
        # Two functions of PostgreSQL's, for the migrations' SQL.
        self._db.create_function("md5", 1, _md5)
        self._db.create_function("encode", 2, _encode)
        with self.write_in_passing() as db:
            for migration in MIGRATIONS[self._version() :]:  # another process may have got here first
                for statement in _statements(self.dialect.fill(migration)):
                    db.execute(statement)
            for key in db.execute("SELECT DISTINCT user_id, scope FROM tallies").fetchall():
                code_older(db, key)
            if backup and (faults := self.faults()):
                raise StoreError(f"{self._path} could not be upgraded: {faults[0]}. It is unchanged, as is {backup}.")
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _version(self) -> int:
        with self.read() as db:
            (application,) = db.execute("PRAGMA application_id").fetchone()
            (version,) = db.execute("PRAGMA user_version").fetchone()
            (objects,) = db.execute("SELECT count(*) FROM sqlite_schema").fetchone()
        # SQLite takes a file of one byte for an empty database.
        blank = not (application or version or objects) and not (self._path and self._path.stat().st_size == 1)
        if application != APPLICATION_ID and not blank:
            raise StoreError(f"{self._path} {_ADVICE[sqlite3.SQLITE_NOTADB]}")
        if version > len(MIGRATIONS):
            raise StoreError(
                f"{self._path} is from a newer version of camer (format {version}, and this one reads up to "
                f"{len(MIGRATIONS)}). Upgrade camer to open it."
            )
        return version

    def _enter_wal_mode(self) -> None:
        # This one statement ignores the busy timeout when two processes run it at once.
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)


class _Numbered:
    """Binds $1, $2 and so on from a sequence. To SQLite they are names, which Python 3.14 binds only from a dict."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> Cursor:
        return self._connection.execute(sql, _by_name(parameters))

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]], /) -> Cursor:
        return self._connection.executemany(sql, map(_by_name, rows))


def _by_name(parameters: Sequence[Any]) -> dict[str, Any]:
    return {str(number): value for number, value in enumerate(parameters, 1)}


def _create_privately(path: Path) -> None:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise StoreError(f"Cannot create {path}: {error.strerror}. Choose another place with --store.") from error
    if not path.is_file():
        raise StoreError(f"{path} is not a file. Give --store a file's path, such as {path.parent / 'memory.db'}.")


def _not_rewritten(error: sqlite3.Error) -> str:
    busy = primary_code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
    remedy = "Close the program that is using it" if busy else "Free twice the store's size on the disk"
    return _NOT_REWRITTEN.format(reason=error, remedy=remedy)


def primary_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _statements(script: str) -> Iterator[str]:
    """Yield a script's statements. `executescript` would commit first, and a migration must be all or nothing."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""


def _md5(text: str) -> str:
    return md5(text.encode(), usedforsecurity=False).hexdigest()


def _encode(data: bytes, _hex: str) -> str:
    return data.hex()
