"""Puts a backup in a store's place, and finds in it what the store has since forgotten.

Killed at any point, a restore leaves the old store or the new one.
"""

import shutil
import sqlite3
import sys
from collections.abc import Generator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from itertools import count, groupby
from pathlib import Path
from typing import Any

from ...base.errors import StoreError
from ...base.store_files import appearing, beside, is_read_only, sync
from ...understand.needle import is_commonplace
from ..columns import LABELS, label_queries
from ..database import Caller, Database, Owner
from ..erasure import Selection, as_said
from ..transcript import TURNS
from .database import SqliteDatabase, primary_code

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
        """Put the database in the store's place. Return where the old store is kept, if there was one."""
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
        """Copy the old store aside byte for byte, since a damaged one cannot be copied in any other way."""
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
    """Lock the store against every other program. One that is in use is refused."""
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
    """Take the exclusive lock, which even an idle connection blocks in WAL mode. Return False if damaged."""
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
    """Raise if a process still uses the store, even though its file was deleted or emptied under it."""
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


class Forgotten:
    """What the old store has forgotten: that which has a hash there, unless it was kept or said again."""

    def __init__(self, old: sqlite3.Connection, digests: set[bytes], users: list[tuple[int, str, bytes]]) -> None:
        self._old, self._digests = old, digests
        self.users = {name: Owner(user, salt, Caller()) for user, name, salt in users}

    @classmethod
    def read(cls, old: sqlite3.Connection) -> "Forgotten | None":
        """Read the old store's hashes and users. Return None if it is too damaged."""
        try:
            digests = {digest for (digest,) in old.execute("SELECT digest FROM forgotten")}
            return cls(old, digests, old.execute("SELECT id, name, salt FROM users").fetchall())
        except sqlite3.Error:
            return None

    def carry_over(self, backup: Database) -> None:
        """Copy the hashes into the backup, with the users and salts that they mean nothing without."""
        with backup.write(everyone=True) as db:
            users = [(name, owner.salt) for name, owner in self.users.items()]
            db.executemany("INSERT INTO users (name, salt) VALUES ($1, $2) ON CONFLICT DO NOTHING", users)
            sql = "INSERT INTO forgotten VALUES ($1) ON CONFLICT DO NOTHING"
            db.executemany(sql, [(digest,) for digest in self._digests])
            sql = """INSERT INTO former_salts (user_id, salt) SELECT id, $2 FROM users WHERE name = $1 AND salt != $2
                     ON CONFLICT DO NOTHING"""
            former = self._readable("SELECT name, former_salts.salt FROM former_salts JOIN users ON id = user_id")
            db.executemany(sql, users + former)

    def matches(self, backup: Database, name: str, user: int) -> Selection:
        """Return what the backup holds of all that the user has forgotten. `user` is their id in the backup."""
        found, owner = Selection(), self.users[name]
        if not self._digests:
            return found
        with backup.read() as db:
            sql = "SELECT id, speaker, text, scope, fingerprint FROM memories WHERE user_id = $1"
            held = "SELECT 1 FROM memories WHERE user_id = ? AND scope = ? AND fingerprint = ?"
            for memory, speaker, text, *key in db.execute(sql, (user,)).fetchall():
                if owner.digest(speaker, text) in self._digests and not self._holds(held, owner.user, *key):
                    found.memories.add(memory)
            sql = f"""SELECT exchange_id, name, role, text, at FROM {TURNS}
                      WHERE user_id = $1 AND role != 'tool' ORDER BY exchange_id"""
            for (exchange, session), turns in groupby(db.execute(sql, (user,)).fetchall(), lambda row: row[:2]):
                if self._was_erased(owner, session, [row[2:] for row in turns]):
                    found.exchanges.add(exchange)

            def missing(*queries: str) -> set[Any]:
                """Return the user's rows that the backup has and the store has not. `{}` stands for the user's id."""
                rows = {row for sql in queries for row in db.execute(sql.format(user)).fetchall()}
                return rows.difference(*(self._readable(sql.format(owner.user)) for sql in queries))

            def is_hashed(kind: str, row: tuple[str, ...]) -> bool:
                return owner.digest(*as_said(kind, row)) in self._digests

            labels = missing(*label_queries("user_id = {}", *LABELS))
            found.labels = {each for each in labels if is_hashed("label", each)}
            saved = missing("SELECT scope, script, name, value FROM variables WHERE user_id = {}")
            found.variables = {each[:3] for each in saved if is_hashed("variable", each)}
            # Earlier releases kept no hash of a typed line, so once anything was forgotten its absence must do.
            typed = missing("SELECT text FROM inputs WHERE user_id = {}")
            gone = {each[0] for each in typed if found.memories or found.exchanges or is_hashed("input", each)}
            lines = db.execute("SELECT id, text FROM inputs WHERE user_id = $1", (user,)).fetchall()
            found.inputs = {line for line, text in lines if text in gone}
        return found

    def identities(self, name: str) -> list[str]:
        return [uid for (uid,) in self._readable(f"SELECT uid FROM erased WHERE user_id = {self.users[name].user}")]

    def _was_erased(self, owner: Owner, session: str, turns: list[Any]) -> bool:
        # Small talk leaves no digest, but its session does.
        telling = [(role, text) for role, text, _ in turns if not is_commonplace(text)]
        if not all(owner.digest(*each) in self._digests for each in telling or [("session", session)]):
            return False
        sql = "SELECT 1 FROM turns WHERE digest = ? AND at = ?"
        held = [self._holds(sql, owner.digest(role, text), at) for role, text, at in turns]
        return not all(held) if telling else all(each is False for each in held)

    def _holds(self, sql: str, *parameters: object) -> bool | None:
        """Tell whether the query finds a row in the old store. Return None where that is damaged."""
        try:
            return bool(self._old.execute(sql, parameters).fetchall())
        except sqlite3.Error:
            return None

    def _readable(self, sql: str) -> list[Any]:
        """Return the old store's rows, or none where it is damaged or too old to have the table."""
        try:
            return self._old.execute(sql).fetchall()
        except sqlite3.Error:
            return []
