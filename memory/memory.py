"""The one door into the memory."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, Self, cast

from .backlog import Backlog, DeferringLedger, Spool
from .base.errors import InputError, StoreUnavailable
from .base.git import Checkout
from .base.text import admit
from .core import Core
from .forget.forgetting import Forgetting
from .recall.query import Situation
from .recall.retrieval import Retriever
from .records import USER, Hits, Mode, Recall, Record, Turn, Via
from .settings import MemorySettings, from_program
from .store.database import Caller
from .transcript.transcript import Transcript
from .understand.boilerplate import without_boilerplate
from .understand.dates import Limit, span_of
from .understand.embedder import Embedder
from .upkeep.maintenance import Maintenance
from .write import intake, pins
from .write.editor import Editor

_BATCH = 256
_TURN_KEYS = ("speaker", "at", "session", "ref", "source")


class Memory:
    """One user's memories, seen from one scope. It is synchronous, and threads may share it."""

    def __init__(self, core: Core, mode: Mode = "save", spool: Spool | None = None) -> None:
        """Internal: programs call `open`. These attributes, and `view`, are for camer's own use and may change."""
        self._core, self._store = core, core.store
        self.project = core.store.owner.project
        self.in_view = core.store.in_view
        self.retriever = Retriever(core, mode)
        self.transcript = Transcript(core, mode)
        self.editor = Editor(core)
        self.forgetting = Forgetting(core.store)
        self.maintenance = Maintenance(core)
        self._spool = spool or Spool(core)
        self.backlog = Backlog(core, self._spool)
        self.ledger = DeferringLedger(core, self.backlog)
        self.variables, self.tasks = core.store.variables, self.transcript.tasks

    def view(self, scope: str | None, user: str | None = None, mode: Mode = "save") -> "Memory":
        """The same open store, from another scope, as another user, or with less saved."""
        return Memory(self._core.view(scope, user), mode, self._spool)

    def through(
        self, via: Via, checkout: Checkout | None = None, mode: Mode = "save", *, code_only: bool = False
    ) -> "Memory":
        """The same memory through another door, in the project of `checkout`."""
        projects, in_repository = self._store.projects, bool(checkout and checkout.is_repository)
        project = checkout and projects.name_of(checkout, learn=mode == "save")
        via = replace(via, reach="chats") if via.reach == "project" and not in_repository else via
        caller = Caller(project, via, code_only, projects.row_of(project) if project and in_repository else None)
        return Memory(self._core.view(self._store.owner.scope, caller=caller), mode, self._spool)

    @classmethod
    def open(
        cls,
        location: str | os.PathLike[str],
        user: str = "default",
        scope: str | None = None,
        preset: str = "adaptive",
        *,
        settings: Mapping[str, Any] | MemorySettings | None = None,
        embedder: Embedder | None = None,
    ) -> Self:
        """Open the store at `location`, or create it. `settings` overrides single values of the preset."""
        return cls(Core.open(location, user, scope, from_program(preset, settings), embedder))

    def add(
        self,
        text: str,
        speaker: str = "user",
        at: datetime | None = None,
        session: str | None = None,
        ref: str | None = None,
    ) -> list[int]:
        """Several ids for a long text, none for a text not worth keeping, and the old id for a repeat."""
        return self.add_many([{"text": text, "speaker": speaker, "at": at, "session": session, "ref": ref}])

    def add_many(self, turns: Iterable[Mapping[str, Any]]) -> list[int]:
        """Each turn has `add`'s arguments as keys, and may have a `source`. They are stored in order, in batches."""
        ids: list[int] = []
        waiting = iter(turns)
        while batch := [_turn(turn) for turn in islice(waiting, _BATCH)]:
            ids += intake.add(self._core, map(_in_own_words, batch) if self._core.settings.filters else batch)
            self.maintenance.tidy_if_due()
        return ids

    def recall(
        self,
        query: str,
        *,
        learn: bool = True,
        recent: Sequence[str] = (),
        goal: str | None = None,
        at: datetime | None = None,
    ) -> Recall:
        """One turn: gate, update, select.

        `recent` has the texts that are in the prompt already, oldest first. `goal` is the task that the query is
        part of. `at` is what "yesterday" counts from.
        """
        recent = [recent] if isinstance(recent, str) else list(recent or ())
        return self.retriever.recall(query, Situation(recent, goal, at=at), learn=learn)

    def search(
        self,
        query: str = "",
        k: int = 10,
        *,
        since: Limit = None,
        until: Limit = None,
        offset: int = 0,
        at: datetime | None = None,
        with_later: bool = False,
    ) -> Hits:
        """The best evidence first, however faded. With no query, all of a period, in order. It changes nothing.

        `since` and `until` limit when it was said: a date, a datetime, or text such as "2025-03" or "last week".
        A day or a period counts whole. The list's `next_offset` is set if there is more.
        `with_later` puts later statements on a hit's matter just before it.
        """
        if k < 0:
            raise InputError(f"k cannot be {k}: it is the most hits to return.")
        if offset < 0:
            raise InputError(f"offset cannot be {offset}: it is how many hits to skip.")
        span = span_of(since, until, at)
        found = self.retriever.search(query, k + 1, at, with_later=with_later, span=span, offset=offset)
        page = Hits(found[:k])
        page.next_offset = offset + k if len(found) > k else None
        return page

    def pin(self, id: int) -> bool:
        """Send it with every prompt. False if there is no such memory. Raises if the pinned lane is full."""
        return pins.pin(self._core, id)

    def unpin(self, id: int) -> bool:
        """Whether there is such a memory."""
        if found := self.get(id):
            self._store.memories.set_pinned(id, False)
        return found is not None

    def get(self, id: int) -> Record | None:
        """None if there is no such memory for this user and scope."""
        return next(iter(self._store.memories.records([id])), None)

    def echoes(self, id: int) -> list[Record]:
        """Where the assistant or a tool repeated it, outside its own exchange."""
        return self.forgetting.of_memories([found]).echoes if (found := self.get(id)) else []

    def forget(self, id: int, *, echoes: bool = False) -> bool:
        """Remove it, and the exchange that it came from. Returns whether there was such a memory.

        The store's file is rewritten once for a batch of calls: soon after the last, and at the latest on close.
        """
        if found := self.get(id):
            self.forgetting.carry_out_in_batch(self.forgetting.of_memories([found], echoes=echoes))
        return found is not None

    def __len__(self) -> int:
        return self._store.memories.count()

    def __iter__(self) -> Iterator[Record]:
        """In the order in which they were first stored."""
        ids = self._store.memories.ids()
        for start in range(0, len(ids), _BATCH):
            yield from self._store.memories.records(ids[start : start + _BATCH])

    def close(self) -> None:
        self._spool.close()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_memory(
    location: str, user: str, scope: str | None, settings: MemorySettings, *, embeds: bool, backlog: Path | None = None
) -> Memory:
    """Open a store for a command, and write what an outage has left in the `backlog` folder."""
    core = Core.open(location, user, scope, settings, embeds=embeds)
    memory = Memory(core, spool=Spool(core, location, backlog))
    with suppress(StoreUnavailable):  # the command's own first call reports it
        memory.backlog.catch_up()
    return memory


def _turn(turn: Mapping[str, Any]) -> Turn:
    if "text" not in turn:
        raise InputError(f"A turn has no 'text'. Its keys are: {', '.join(map(str, turn)) or 'none'}.")
    return Turn(turn["text"], **{key: turn[key] for key in _TURN_KEYS if key in turn})


def _in_own_words(turn: Turn) -> Turn:
    """A value of the wrong type is left for the intake to report."""
    match cast(tuple[object, object], (turn.text, turn.speaker or USER)):
        case str(text), str(speaker) if speaker.strip().lower() == USER:
            return replace(turn, text=without_boilerplate(admit(text)))
        case _:
            return turn
