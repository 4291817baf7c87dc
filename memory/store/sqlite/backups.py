"""Copies a database's pages, writes backups, and makes sure that a new backup replaces only an earlier one."""

import os
import sqlite3
import zlib
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO

from ...base.errors import StoreError
from ...base.store_files import beside, draft_of
from ..database import Connection, first_salt

APPLICATION_ID = int.from_bytes(b"CAMR")

# Whatever is said, stored or paid for adds a row to one of these.
_GROWING = ("mentions", "turns", "ledger")
# The header's schema cookie, which may hold any number: https://sqlite.org/fileformat.html#schema_cookie
_SEAL_OFFSET = 40

_ATTEMPTS = 5
_CHUNK = 16 << 20


def write_sealed(store: sqlite3.Connection, file: BinaryIO, near: Path) -> None:
    """Write a backup with a checksum of its last rows, which no longer fits once the file is used as a store."""
    store.execute("BEGIN")  # the pages and the checksum are of one moment
    try:
        checksum = _checksum(_last_rows(store))
        dump(store, file, near)
    finally:
        store.rollback()
    file.seek(_SEAL_OFFSET)
    file.write(checksum.to_bytes(4))


def is_closed_store(path: Path) -> bool:
    """Tell whether the file is empty, or a camer store that no one has open."""
    if not path.is_file() or beside(path, "-wal").exists():
        return False
    with path.open("rb") as file:
        header = file.read(72)
    return not header or int.from_bytes(header[68:]) == APPLICATION_ID


def why_not_replaceable(path: Path, store: Connection) -> str | None:
    """Return why a backup must not replace the file, or None if it is empty or an earlier backup of this store."""
    if not is_closed_store(path):
        return "is no earlier backup"
    if not path.stat().st_size:
        return None
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as other:
            salt, last = first_salt(other), _last_rows(other)
            (sealed,) = other.execute("PRAGMA schema_version").fetchone()
    except sqlite3.Error:
        return "is too damaged to tell whose backup it is"
    if salt != first_salt(store):
        return "is another store, or a backup of another"
    # The seal vouches for a backup that is newer than the store, as after a restore. Older releases wrote none.
    if sealed == _checksum(last) or all(_has_had(store, *row) for row in last):
        return None
    return "is a copy of this store that holds things which this one does not"


def _last_rows(db: Connection) -> list[tuple[str, int, object]]:
    found = ((table, db.execute(f"SELECT id, at FROM {table} ORDER BY id DESC LIMIT 1")) for table in _GROWING)
    return [(table, row, at) for table, rows in found for row, at in rows.fetchall()]


def _checksum(rows: object) -> int:
    return zlib.crc32(repr(rows).encode()) >> 2  # SQLite reads it as signed, and counts up from it


def _has_had(store: Connection, table: str, row: int, at: object) -> bool:
    if held := store.execute(f"SELECT at FROM {table} WHERE id = $1", (row,)).fetchone():
        return held[0] == at
    forgotten_since = "SELECT 1 FROM sqlite_sequence WHERE name = $1 AND seq >= $2"
    return store.execute(forgotten_since, (table, row)).fetchone() is not None


def load(path: Path, into: sqlite3.Connection) -> None:
    """Copy a database with its log into a connection. Nothing is written beside it, which `mode=ro` alone would."""
    for _ in range(_ATTEMPTS):
        before = _state(path)
        logged, indexed = beside(path, "-wal").exists(), beside(path, "-shm").exists()
        locks = logged and indexed
        unlocked = f"vfs={'win32' if os.name == 'nt' else 'unix'}-none" if logged else "immutable=1"
        uri = f"{path.resolve().as_uri()}?mode=ro&{'readonly_shm=1' if locks else unlocked}"
        try:
            with closing(sqlite3.connect(uri, uri=True)) as source:
                if logged and not indexed:
                    source.execute("PRAGMA locking_mode = EXCLUSIVE")  # keeps the log's index in memory
                source.execute("PRAGMA schema_version")  # fails on a lock, where `backup` would wait for ever
                source.backup(into)
        except sqlite3.Error:
            if _state(path) == before:
                raise
        else:
            if locks or _state(path) == before:  # without locks, a writer may have come in between
                return
    raise StoreError(f"{path} kept changing while it was read. Try again.")


def dump(source: sqlite3.Connection, file: BinaryIO, near: Path) -> None:
    """Write a database's pages to an open file. SQLite needs a name, so they pass through an unlinked scratch file."""
    scratch = draft_of(near)
    try:
        scratch.touch(0o600, exist_ok=False)
        with scratch.open("r+b", buffering=0) as pages:
            with closing(sqlite3.connect(scratch)) as copy:
                copy.execute("PRAGMA journal_mode = OFF")
                copy.execute("PRAGMA synchronous = OFF")
                with suppress(PermissionError):  # Windows
                    scratch.unlink()
                source.backup(copy)
            # From the end, giving back space on the way, so that the disk needs room for one copy only.
            for start in reversed(range(0, pages.seek(0, os.SEEK_END), _CHUNK)):
                pages.seek(start)
                chunk = pages.readall()
                pages.truncate(start)
                file.seek(start)
                file.write(chunk)
        file.flush()
    finally:
        with suppress(OSError):
            scratch.unlink()


def _state(path: Path) -> tuple[object, ...]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size, beside(path, "-wal").exists(), beside(path, "-shm").exists()
