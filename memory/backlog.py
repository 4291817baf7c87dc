"""Keeps what a model call leaves to be written while the database is down, and writes it when that is back.

An entry waits in a file, since a command may end first. Whichever camer process of this machine next reaches the
database writes it. Two may try, and a commit that got no answer may have worked, so each checks that it is due.
"""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache, partial
from pathlib import Path
from secrets import token_hex
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from .base.errors import CamerError, StoreError, StoreUnavailable
from .base.locations import without_password
from .base.secrets import without_echoes
from .base.text import storable
from .base.usage import Account, Outcome, Rates, Usage
from .records import Status
from .store.database import Caller, Database, Owner
from .store.ledger import Ledger
from .store.tasks import Tasks
from .transcript.held import Held, Trace
from .transcript.transcript import Transcript

_SECONDS_BETWEEN_TRIES = 1.0


@dataclass(frozen=True)
class Destination:
    """Where the entries of one user and scope are written."""

    ledger: Ledger
    tasks: Tasks
    transcript: Transcript
    remember_pending: Callable[[], object]


@dataclass(frozen=True)
class Booking:
    account: Account
    model: str
    outcome: Outcome
    usage: Usage
    rates: Rates | None
    at: float
    kind: Literal["booking"] = "booking"

    def write(self, to: Destination) -> None:
        if not to.ledger.has_call(self.account.session, self.model, self.at):
            to.ledger.record(self.account, self.model, self.outcome, self.usage, self.rates, self.at)


@dataclass(frozen=True)
class Release:
    """The end of a call's claim on the monthly budget."""

    call: str
    kind: Literal["release"] = "release"

    def write(self, to: Destination) -> None:
        to.ledger.release(self.call, time.time())


@dataclass(frozen=True)
class Closing:
    """The end of an exchange, with its answer."""

    session: str
    exchange: int
    status: Status
    answer: str
    to_remember: bool
    is_resent: bool
    has_message: bool
    tokens: int = 0
    trace: Trace = field(default_factory=Trace)
    kind: Literal["closing"] = "closing"

    def apply(self, transcript: Transcript, held: Held, secrets: Collection[str] = ()) -> bool:
        """Close the exchange. Returns whether the answer was left out for repeating something forgotten."""
        close = transcript.close_again if self.is_resent else transcript.close
        with held.screening(self.answer) as kept:
            if is_gone := bool(self.answer and self.has_message and not transcript.has(self.exchange)):
                held.keep_out(self.answer)  # its message was forgotten meanwhile
            close(self.exchange, self.status, without_echoes(kept, secrets), self.tokens, to_remember=self.to_remember)
        return kept != self.answer and not is_gone

    def for_later(self, transcript: Transcript, held: Held, secrets: Collection[str]) -> "Closing":
        """Return a copy that is fit for a file: masked as the store would, with what screening will need."""
        answer = storable(transcript.without_echoes(without_echoes(self.answer, secrets)))
        return replace(self, answer=answer, trace=held.trace(answer))

    def write(self, to: Destination) -> None:
        found = to.transcript.get(self.exchange)
        # After a restore, the id may be another session's.
        if not found or (found.session == self.session and found.status not in ("answered", self.status)):
            (held := to.transcript.held_for(self.trace.message)).take_up(self.trace)
            self.apply(to.transcript, held)


@dataclass(frozen=True)
class TaskDone:
    task: int
    turn: int
    kind: Literal["task"] = "task"

    def write(self, to: Destination) -> None:
        to.tasks.mark_done(self.task, self.turn)


Change = Booking | Release | Closing | TaskDone


@dataclass(frozen=True)
class _Entry:
    user: str
    scope: str
    project: str | None
    change: Change


@cache
def _entries() -> TypeAdapter[_Entry]:
    return TypeAdapter(_Entry)


class Spool:
    """The entries that wait for one database, whichever user's they are."""

    def __init__(self, destination: Callable[[Caller], Destination]) -> None:
        self._destination = destination
        self._folder: Path | None = None
        self._unsaved: dict[str, _Entry] = {}
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._added, self._is_retrying = 0, False
        self.is_down = False

    def keep_in(self, folder: Path | None, location: str) -> None:
        """Keep the entries for this database in files. Without a folder, they wait in this process alone."""
        self._folder = folder and folder / hashlib.sha256(without_password(location).encode()).hexdigest()[:16]

    def add(self, entry: _Entry) -> bool:
        """Keep the entry, and retry in the background. Returns whether it would outlive this process."""
        name = f"{time.time_ns():020}-{token_hex(4)}.json"
        if not (is_saved := self._save(name, entry)):
            self._unsaved[name] = entry
        with self._lock:
            self._added, self.is_down = self._added + 1, True
            if not self._is_retrying:
                self._is_retrying = True
                threading.Thread(target=self._retry, daemon=True).start()
        return is_saved

    def files(self) -> list[Path]:
        with suppress(OSError):
            return sorted(self._folder.glob("*.json")) if self._folder else []
        return []

    def catch_up(self) -> None:
        """Write the entries, oldest first. Raises if the database is still down. One that it refuses stays."""
        added, answered = self._added, list[Destination]()
        for name in sorted([*self._unsaved, *(path.name for path in self.files())]):
            try:
                entry = self._unsaved.get(name) or _entries().validate_json(self._path(name).read_bytes())
                to = self._destination(Caller(entry.user, entry.scope, entry.project))
                with to.ledger.writing():
                    entry.change.write(to)
                if not self._unsaved.pop(name, None):
                    self._path(name).unlink()
                answered += [to] * isinstance(entry.change, Closing)
            except StoreUnavailable:
                raise
            except (StoreError, OSError, ValidationError):
                continue  # another process has taken the file or is writing it, or else `camer doctor` names it
        with self._lock:
            self.is_down &= added != self._added
        for to in answered:
            with suppress(CamerError):  # the transcript has it, and the next message tries again
                to.remember_pending()

    def close(self) -> None:
        self._closed.set()
        if self._unsaved:
            with suppress(StoreUnavailable):
                self.catch_up()

    def _path(self, name: str) -> Path:
        if self._folder is None:
            raise FileNotFoundError(name)
        return self._folder / name

    def _save(self, name: str, entry: _Entry) -> bool:
        with suppress(OSError):
            (path := self._path(name)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                    file.write(_entries().dump_json(entry))
                    file.flush()
                    os.fsync(file.fileno())
                return True
            except OSError:
                path.unlink(missing_ok=True)
        return False

    def _retry(self) -> None:
        while not self._closed.wait(_SECONDS_BETWEEN_TRIES):
            with suppress(StoreUnavailable):
                self.catch_up()
            with self._lock:
                if not self.is_down:
                    self._is_retrying = False
                    return


class Backlog:
    """One caller's way to the spool."""

    def __init__(self, caller: Caller, spool: Spool) -> None:
        self._caller, self._spool = caller, spool
        self.catch_up, self.files = spool.catch_up, spool.files

    @property
    def is_down(self) -> bool:
        """Whether a write has found the database down, and no retry has got through since."""
        return self._spool.is_down

    def attempt(self, write: Callable[[], object]) -> bool:
        """Returns whether `write` got through. It is not tried in a known outage, where each try may take seconds."""
        with suppress(StoreUnavailable):
            if not self.is_down:
                write()
                return True
        return False

    def defer(self, change: Change) -> bool:
        """Keep a change for later. Returns whether it outlives this process."""
        return self._spool.add(_Entry(self._caller.user, self._caller.scope, self._caller.project, change))

    def mark_done_later(self, task: int, turn: int) -> None:
        self.defer(TaskDone(task, turn))


class DeferringLedger(Ledger):
    """A ledger that books later what it cannot book now, so that an outage does not fail a call that is paid for."""

    def __init__(self, database: Database, owner: Owner, backlog: Backlog) -> None:
        super().__init__(database, owner)
        self._backlog = backlog

    def record(
        self, account: Account, model: str, outcome: Outcome, usage: Usage, rates: Rates | None, at: float
    ) -> Decimal:
        book, plain = partial(super().record, account, model, outcome, usage, rates, at), list[Decimal]()
        if not self._backlog.attempt(lambda: plain.append(book())):
            self._backlog.defer(Booking(account, model, outcome, usage, rates, at))
        return plain[0] if plain else usage.priced_usd  # until it is booked, no saving is claimed

    def release(self, call: str, now: float) -> None:
        if not self._backlog.attempt(partial(super().release, call, now)):
            self._backlog.defer(Release(call))
