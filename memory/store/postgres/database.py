"""A PostgreSQL database with pgvector, which processes on several machines can share."""

import logging
import re
import threading
import time
import zlib
from collections.abc import Generator, Iterable, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import psycopg
from psycopg import RawCursor
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import DeadlockDetected, SerializationFailure
from psycopg.sql import quote
from psycopg.types.numeric import NumericBinaryLoader
from psycopg_pool import ConnectionPool, PoolTimeout

from ...errors import StoreError, StoreUnavailable, first_line
from ...locations import without_password
from ..database import OVERTAKEN, Connection, Cursor, Owner, VectorIndex
from .schema import DIALECT, EVERYONE, enter_schema, migrate
from .vectors import PostgresVectors

_POOL_SIZE = 10
_BUSY_SECONDS = 30
_NOTICING_AN_OUTAGE = {"connect_timeout": 5, "tcp_user_timeout": 15_000, "keepalives_idle": 5, "keepalives_interval": 5}


@dataclass(frozen=True)
class PostgresDatabase:
    dialect = DIALECT

    _name: str
    _options: dict[str, Any] = field(repr=False)
    _pool: ConnectionPool[Any]
    _held: threading.local
    _writers: WeakValueDictionary[str, Any] = field(default_factory=WeakValueDictionary[str, Any])
    _user: str = ""

    @classmethod
    def open(cls, url: str) -> "PostgresDatabase":
        name, options = without_password(url), _options(url)
        with _explained(name), psycopg.connect(**options) as connection:
            migrate(connection, name)
        logging.getLogger("psycopg").setLevel(logging.CRITICAL)
        # A short reconnect_timeout keeps the pool from backing off for minutes after an outage.
        pool = ConnectionPool[Any](
            kwargs=options, min_size=1, max_size=_POOL_SIZE, configure=_configure, reconnect_timeout=1, open=True
        )
        return cls(name, options, pool, threading.local())

    def for_user(self, name: str) -> "PostgresDatabase":
        return replace(self, _user=name)

    def read(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN ISOLATION LEVEL REPEATABLE READ")

    @contextmanager
    def write(self, *, everyone: bool = False) -> Generator[Connection]:
        locking = _locking(None if everyone else self._user)
        if held := getattr(self._held, "transaction", None):
            with _explained(self._name):
                held.lock(locking)
                yield held
            return
        # One user's writers queue here, and not in the pool.
        with self._writers.setdefault(self._user, threading.RLock()), self._transaction(f"BEGIN; {locking}") as db:
            db.locks.add(locking)
            yield db

    def vectors(self, owner: Owner) -> VectorIndex:
        return PostgresVectors(owner)

    def faults(self) -> list[str]:
        """The server keeps its own files and constraints sound."""
        return []

    def scrub(self, *, thorough: bool) -> str | None:
        """Dead rows, the write-ahead log and backups are the administrator's to clear."""
        return None

    def back_up(self, target: Path) -> None:
        raise StoreError("camer copies only a store that is a file. For PostgreSQL, use: pg_dump --schema camer")

    def kept_copies(self) -> list[Path]:
        return []

    def size(self) -> int:
        with self.read() as db:
            sql = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE schemaname = 'camer'"
            return db.execute(sql).fetchone()[0]

    def close(self) -> None:
        self._pool.close()

    @contextmanager
    def _transaction(self, begin: str) -> Generator["_Transaction"]:
        with _explained(self._name):
            if held := getattr(self._held, "transaction", None):
                yield held
                return
            connection = self._begun(begin)
            try:
                self._held.transaction = _Transaction(connection)
                yield self._held.transaction
                connection.commit()
            finally:
                self._held.transaction = None
                with suppress(psycopg.Error):
                    connection.rollback()
                self._pool.putconn(connection)

    def _begun(self, begin: str) -> Any:
        """A connection that died while it was idle fails here, before anything is lost, and the next is tried."""
        deadline = time.monotonic() + _BUSY_SECONDS
        while time.monotonic() < deadline:
            try:
                connection = self._pool.getconn(timeout=0.5)
            except PoolTimeout:
                psycopg.connect(**self._options).close()  # raises the reason, if the pool is not merely busy
                continue
            try:
                connection.execute(begin, prepare=False)
                return connection
            except BaseException as error:
                connection.close()
                self._pool.putconn(connection)
                if not isinstance(error, psycopg.OperationalError):
                    raise
        raise StoreUnavailable(f"{self._name} has been busy for {_BUSY_SECONDS} s. Try again.")


class _Transaction:
    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self.locks: set[str] = set()

    def lock(self, locking: str) -> None:
        if locking not in self.locks:
            with self._connection.transaction():  # a savepoint, so that a refusal does not undo what came before
                self._connection.execute(locking, prepare=False)
            self.locks.add(locking)

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> Cursor:
        return self._connection.execute(sql, parameters, binary=True)

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]], /) -> Cursor:
        cursor = self._connection.cursor()
        if listed := list(rows):
            cursor.executemany(sql, listed)
        return cursor


class _WholeNumbers(NumericBinaryLoader):
    """A sum of integers comes back as `numeric`."""

    def load(self, data: Any) -> Any:
        return int(super().load(data))


def _locking(user: str | None) -> str:
    """What a writer runs first, for one user or for everyone.

    A lock does not refresh the snapshot of a read. So each writer also rewrites its user's row, or the format's
    while there is none, and the server refuses that to a snapshot from before the last writer's commit.
    """
    locks, users, newcomer = f"pg_advisory_xact_lock({EVERYONE})", "true", "true"
    if user is not None:
        key = zlib.crc32(user.encode()) >> 1
        locks = f"pg_advisory_xact_lock_shared({EVERYONE}), pg_advisory_xact_lock({EVERYONE}, {key})"
        users = f"name = {quote(user)}"
        newcomer = f"NOT EXISTS (SELECT 1 FROM users WHERE {users})"
    # The timeout frees the lock of a machine that died.
    return f"""SET LOCAL idle_in_transaction_session_timeout = '60s'; SELECT {locks};
               UPDATE users SET clock = clock WHERE {users};
               UPDATE meta SET value = value WHERE key = 'format' AND {newcomer}"""


def _configure(connection: Any) -> None:
    connection.adapters.register_loader("numeric", _WholeNumbers)
    enter_schema(connection)
    connection.execute("SET jit = off")  # compiling takes longer than any of these queries
    connection.execute(f"SET lock_timeout = '{_BUSY_SECONDS}s'")


def _options(url: str) -> dict[str, Any]:
    """libpq's own errors would quote the URL, or a part of a password that it took for the host."""
    with suppress(psycopg.Error):
        if "@" not in url.partition("?")[0] or re.fullmatch(r"\w+://[^@/?]*@[^@]*", url):
            return {**_NOTICING_AN_OUTAGE, **conninfo_to_dict(url), "autocommit": True, "cursor_factory": RawCursor}
    raise StoreError(
        f"{without_password(url)} is not a valid URL. In a password, write @ as %40, / as %2F and % as %25."
    )


@contextmanager
def _explained(name: str) -> Generator[None]:
    try:
        yield
    except (SerializationFailure, DeadlockDetected):
        raise StoreError(f"{name} {OVERTAKEN}") from None
    except psycopg.OperationalError as error:
        raise StoreUnavailable(f"Cannot reach {name}: {first_line(error)}.\nCheck the server and the URL.") from None
    except psycopg.Error as error:
        raise StoreError(f"{name} failed: {first_line(error)}.") from None
