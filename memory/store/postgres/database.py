"""A PostgreSQL database with pgvector, which processes on several machines can share."""

import logging
import selectors
import threading
import time
import zlib
from collections.abc import Generator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from weakref import WeakValueDictionary

import psycopg
from psycopg import RawCursor
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import (
    ConnectionTimeout,
    DeadlockDetected,
    InsufficientPrivilege,
    ProgramLimitExceeded,
    SerializationFailure,
)
from psycopg.sql import quote
from psycopg.types.numeric import NumericBinaryLoader
from psycopg_pool import ConnectionPool, PoolTimeout

from ...base.errors import StoreError, StoreUnavailable, first_line
from ...base.locations import without_password
from ..database import OVERTAKEN, Connection, Owner, VectorIndex
from .schema import DIALECT, ENTER_SCHEMA, EVERYONE, bring_up_to_date, sampled_columns
from .transaction import Transaction
from .vectors import PostgresVectors

_POOL_SIZE = 10
_BUSY_SECONDS = 30
_NOTICING_AN_OUTAGE = {"connect_timeout": 5, "tcp_user_timeout": 15_000, "keepalives_idle": 5, "keepalives_interval": 5}

_FIRST_CHECK_AFTER = 2.0
_SECONDS_TO_ANSWER = 5.0


@dataclass
class _Silence:
    """The time at which a thread last gave up on the server."""

    at: float = float("-inf")


@dataclass(frozen=True)
class PostgresDatabase:
    dialect = DIALECT

    _name: str
    _options: dict[str, Any] = field(repr=False)
    _pool: ConnectionPool[Any]
    _held: threading.local
    _writers: WeakValueDictionary[str, Any] = field(default_factory=WeakValueDictionary[str, Any])
    _silence: _Silence = field(default_factory=_Silence)
    _user: str = ""

    @classmethod
    def open(cls, url: str) -> "PostgresDatabase":
        name, options = without_password(url), _options(url)
        with _explained(name), ExitStack() as on_failure:
            first = on_failure.enter_context(WatchedConnection.connect(**options))
            bring_up_to_date(first, name)
            on_failure.pop_all()
        unused = [first]

        class Pooled(WatchedConnection):
            @classmethod
            def connect(cls, conninfo: str = "", **options: Any) -> Any:
                return unused.pop() if unused else super().connect(conninfo, **options)  # that saves a login

        logging.getLogger("psycopg").setLevel(logging.CRITICAL)
        # A short reconnect_timeout keeps the pool from backing off for minutes after an outage.
        pool = ConnectionPool[Any](
            connection_class=Pooled,
            kwargs=options,
            min_size=1,
            max_size=_POOL_SIZE,
            configure=_configure,
            reconnect_timeout=1,
            open=True,
        )
        return cls(name, options, pool, threading.local())

    def for_user(self, name: str) -> "PostgresDatabase":
        return replace(self, _user=name)

    def read(self, *, once: bool = False) -> AbstractContextManager[Connection]:
        return self._transaction([] if once else ["BEGIN ISOLATION LEVEL REPEATABLE READ"])

    @contextmanager
    def write(self, *, everyone: bool = False) -> Generator[Connection]:
        locking = _locking(None if everyone else self._user)
        if held := getattr(self._held, "transaction", None):
            with _explained(self._name):
                held.lock(locking)
                yield held
            return
        # One user's writers queue here, and not in the pool.
        queue, queued_at = self._writers.setdefault(self._user, threading.RLock()), time.monotonic()
        with queue, self._transaction(["BEGIN", *locking], queued_at) as db:
            db.locks.add(locking)
            yield db

    def vectors(self, owner: Owner) -> VectorIndex:
        return PostgresVectors(owner)

    def faults(self) -> list[str]:
        """Return no faults, as the server checks its own files. Raise if its statistics sample text."""
        with self.read() as db:
            if sampled := sampled_columns(db):
                raise StoreError(
                    f"{self._name} keeps samples of {'.'.join(sampled[0][:2])} in pg_stats, where forgetting does not "
                    "reach.\nRun camer doctor once as the role that owns the tables, with no view on that column."
                )
        return []

    def scrub(self, *, thorough: bool) -> str | None:
        """Do nothing: dead rows, the write-ahead log and backups are the administrator's to clear."""
        return None

    def scrub_soon(self) -> None:
        """As with `scrub`, there is nothing here for camer to clear."""

    def back_up(self, target: Path) -> None:
        raise StoreError("camer copies only a store that is a file. For PostgreSQL, use: pg_dump --schema camer")

    def kept_copies(self) -> list[Path]:
        return []

    def size(self) -> int:
        with self.read() as db:
            sql = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE schemaname = 'camer'"
            return db.execute(sql).fetchone()[0]

    def close(self) -> None:
        self._pool.close(timeout=0.5)  # its workers may be waiting for a server that is frozen

    @contextmanager
    def _transaction(self, begin: list[str], queued_at: float = float("inf")) -> Generator[Transaction]:
        with _explained(self._name):
            if held := getattr(self._held, "transaction", None):
                yield held
                return
            if queued_at < self._silence.at:  # or a queue of writers would each wait out the timeout in turn
                raise ConnectionTimeout("the server has stopped answering")
            connection = None
            try:
                connection = self._live_connection()
                self._held.transaction = transaction = Transaction(connection, begin)
                yield transaction
                transaction.commit()
            except ConnectionTimeout:
                self._silence.at = time.monotonic()
                raise
            finally:
                self._held.transaction = None
                if connection:
                    with suppress(psycopg.Error):
                        connection.rollback()
                    self._pool.putconn(connection)

    def _live_connection(self) -> Any:
        """Return a connection. A server says nothing unasked but that it is closing one, so such a one is dropped."""
        deadline = time.monotonic() + _BUSY_SECONDS
        while time.monotonic() < deadline:
            try:
                connection = self._pool.getconn(timeout=0.5)
            except PoolTimeout:
                psycopg.connect(**self._options).close()  # raises the reason, if the pool is not merely busy
                continue
            with selectors.DefaultSelector() as selector:
                selector.register(connection.fileno(), selectors.EVENT_READ)
                if not selector.select(0):
                    return connection
            connection.close()
            self._pool.putconn(connection)
        raise StoreUnavailable(f"{self._name} has been busy for {_BUSY_SECONDS} s. Try again.")


class _WholeNumbers(NumericBinaryLoader):
    """Reads `numeric`, which is the type of a sum of integers, as an int."""

    def load(self, data: Any) -> Any:
        return int(super().load(data))


def _locking(user: str | None) -> tuple[str, ...]:
    """Return the SQL that takes the write lock, for one user or for everyone.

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
    return (
        "SET LOCAL idle_in_transaction_session_timeout = '60s'",
        f"SELECT {locks}",
        f"UPDATE users SET clock = clock WHERE {users}",
        f"UPDATE meta SET value = value WHERE key = 'format' AND {newcomer}",
    )


def _configure(connection: Any) -> None:
    connection.adapters.register_loader("numeric", _WholeNumbers)
    # Compiling takes longer than any of these queries.
    connection.execute(f"{ENTER_SCHEMA}; SET jit = off; SET lock_timeout = '{_BUSY_SECONDS}s'")


def _options(url: str) -> dict[str, Any]:
    """Return the arguments to connect with. libpq's own error for a bad URL would quote it, password and all."""
    fixed = {"autocommit": True, "cursor_factory": RawCursor, "client_encoding": "UTF8"}
    with suppress(psycopg.Error, UnicodeError):
        return {**_NOTICING_AN_OUTAGE, **conninfo_to_dict(url), **fixed}
    raise StoreError(
        "The store is not a valid URL.\nCheck the names after its ?. In a password, write % as %25 and a space as %20."
    )


@contextmanager
def _explained(name: str) -> Generator[None]:
    try:
        yield
    except (SerializationFailure, DeadlockDetected):
        raise StoreError(f"{name} {OVERTAKEN}") from None
    except ProgramLimitExceeded as error:  # an OperationalError, though no later try can work
        raise StoreError(f"{name} failed: {first_line(error)}.") from None
    except psycopg.OperationalError as error:
        raise StoreUnavailable(f"Cannot reach {name}: {first_line(error)}.\nCheck the server and the URL.") from None
    except InsufficientPrivilege as error:
        raise StoreError(
            f"{name} refused camer's role: {first_line(error)}.\n"
            "The role must own the database, or the schema camer and its tables. See docs/postgres.md."
        ) from None
    except psycopg.Error as error:
        raise StoreError(f"{name} failed: {first_line(error)}.") from None


class WatchedConnection(psycopg.Connection[Any]):
    """A connection that gives up on a server which has stopped answering.

    A frozen server's kernel still acknowledges every packet, so TCP's timeouts never fire, and the server's own cannot.
    A fixed limit would cut off an upgrade or a wait for a lock. So after a silence, a second connection checks.
    """

    _options: dict[str, Any]
    _is_a_check = False

    @classmethod
    def connect(cls, conninfo: str = "", **options: Any) -> Self:
        connection = super().connect(conninfo, **options)
        connection._options = options
        return connection

    def wait(self, gen: Any, *arguments: Any, **keywords: Any) -> Any:
        """psycopg waits here for every answer of the server's."""
        return super().wait(self._watched(gen), *arguments, **keywords)

    def _watched(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Pass psycopg's steps through. Each is resumed with what the socket is ready for, or now and then with 0."""
        first_check = _SECONDS_TO_ANSWER if self._is_a_check else _FIRST_CHECK_AFTER
        heard, next_check, is_stuck = time.monotonic(), first_check, False
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    heard, next_check, is_stuck = time.monotonic(), first_check, False
                elif is_stuck:  # only now, as the answer may have come during the check
                    self.pgconn.finish()
                    raise ConnectionTimeout("the server has stopped answering")
                elif (silence := time.monotonic() - heard) > next_check:
                    is_stuck = self._is_a_check or not self._is_being_served(silence)
                    next_check = time.monotonic() - heard + _SECONDS_TO_ANSWER
                wanted = steps.send(ready)
        except StopIteration as end:
            return end.value

    def _is_being_served(self, silence: float) -> bool:
        """Tell whether the server answers, and this connection's process has taken up what it was sent."""
        sql = """SELECT 1 FROM pg_stat_activity
                 WHERE pid = $1 AND state LIKE 'idle%' AND state_change < now() - make_interval(secs => $2)"""
        try:
            with self.connect(**self._options) as check:
                check._is_a_check = True
                is_idle = check.execute(sql, (self.pgconn.backend_pid, _SECONDS_TO_ANSWER)).fetchone()
                return not is_idle or silence < _SECONDS_TO_ANSWER
        except psycopg.Error as error:
            return not isinstance(error, ConnectionTimeout)  # a refusal, such as "too many clients", is an answer
