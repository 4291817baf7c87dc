"""Copies a database's pages: from a file that must not change, and to one that may have no name."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO

from ...base.errors import StoreError
from .files import beside, draft_of

_ATTEMPTS = 5
_CHUNK = 16 << 20


def load(path: Path, into: sqlite3.Connection) -> None:
    """With what its log holds. It writes nothing to the file or beside it, which even `mode=ro` alone would."""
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
    """SQLite opens files only by name, so it writes to one that loses its name while it is still empty."""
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
