"""Rewrites the file once for a batch of forgets: soon after the last of them, and at the latest on close."""

import atexit
import logging
import secrets
import threading
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress

from ...base.errors import CamerError, StoreError
from ..database import Database

_QUIET_SECONDS = 2.0
_LONGEST_BATCH_SECONDS = 60.0
_RETRY_SECONDS = 600.0


class OwedRewrite:
    """A rewrite that is still to be done. Its due time is in the store, so another process does it after a kill."""

    def __init__(self, database: Database, lock: threading.RLock, rewrite: Callable[[], str | None]) -> None:
        """`rewrite` runs inside `paying`, and returns what it left undone."""
        self._database, self._lock, self._rewrite = database, lock, rewrite
        self._timer: threading.Timer | None = None
        self._due = self._due_at_the_latest = 0.0

    def incur(self) -> None:
        """Note that a rewrite is owed, as part of the transaction that erases."""
        with self._database.write():
            self._record(_QUIET_SECONDS)
            self._schedule(_QUIET_SECONDS)

    def adopt_if_overdue(self) -> None:
        with self._lock:
            if (debt := self._recorded()) and float(debt.split()[0]) < time.time():
                self._schedule(_QUIET_SECONDS)

    def pay(self) -> None:
        """Rewrite the file now if this process owes that. No caller waits for the result, so a failure is logged."""
        with self._lock:
            try:
                undone = self._timer and self._rewrite()
            except CamerError as error:
                undone = str(error)
        if undone:
            logging.getLogger("camer").warning("%s", undone)

    @contextmanager
    def paying(self) -> Generator[list[str]]:
        """Wrap a rewrite. It is no longer owed afterwards, unless it raises or adds a fault to the list."""
        self._due = self._due_at_the_latest = time.monotonic() + _RETRY_SECONDS
        faults: list[str] = []
        debt = self._recorded()
        with suppress(StoreError):  # a disk that is too full for this is reported by the rewrite
            debt = debt and self._record(_RETRY_SECONDS)  # other processes leave it alone meanwhile
        yield faults
        if not faults:
            self.release()
            if debt:
                # By its value: what another process has forgotten since is still owed.
                with suppress(StoreError), self._database.write() as db:
                    db.execute("DELETE FROM meta WHERE key = 'rewrite_due' AND value = $1", (debt,))

    def release(self) -> None:
        """Leave whatever is still owed to a later process."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
            atexit.unregister(self.pay)

    def _schedule(self, seconds: float) -> None:
        now = time.monotonic()
        if not self._timer or self._due > now + seconds:  # a new batch, or one that was put off after a failure
            self.release()
            self._due_at_the_latest = now + _LONGEST_BATCH_SECONDS
            atexit.register(self.pay)  # for a program that never closes its memory
            self._wait(seconds)
        self._due = min(now + seconds, self._due_at_the_latest)

    def _wait(self, seconds: float) -> None:
        self._timer = threading.Timer(seconds, self._pay_if_due)
        self._timer.daemon = True
        self._timer.start()

    def _pay_if_due(self) -> None:
        with self._lock:
            if self._timer is threading.current_thread() and self._due <= time.monotonic():
                self.pay()
            if self._timer is threading.current_thread():
                self._wait(max(self._due - time.monotonic(), _QUIET_SECONDS / 10))

    def _record(self, seconds: float) -> str:
        debt = f"{time.time() + seconds} {secrets.token_hex(4)}"
        with self._database.write() as db:
            sql = "INSERT INTO meta VALUES ('rewrite_due', $1) ON CONFLICT (key) DO UPDATE SET value = $1"
            db.execute(sql, (debt,))
        return debt

    def _recorded(self) -> str | None:
        with self._database.read() as db:
            row = db.execute("SELECT value FROM meta WHERE key = 'rewrite_due'").fetchone()
        return row and row[0]
