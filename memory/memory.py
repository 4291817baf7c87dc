"""The one door into the memory."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from .backlog import Backlog, DeferringLedger, Destination, Spool
from .base.errors import InputError, StoreUnavailable
from .base.git import Checkout
from .base.text import admit
from .forget.forgetting import Forgetting
from .forget.notes import ForgottenNotes
from .importance import Registry
from .profile.profile import Profile
from .profile.sending import Sender
from .recall.candidates import Index
from .recall.catalog import Catalog
from .recall.query import Situation
from .recall.retrieval import Retriever
from .records import USER, Hits, Mode, Recall, Record, Turn, Via
from .settings import MemorySettings, from_program
from .store import Store
from .store.database import Caller, Owner
from .store.ledger import Ledger
from .transcript.held import Guard
from .transcript.resent import ResentHistory
from .transcript.sent import Sent
from .transcript.transcript import Log, Transcript
from .understand.boilerplate import without_boilerplate
from .understand.dates import Limit, span_of
from .understand.embedder import Embedder, needs_torch
from .understand.encoders import Encoders
from .upkeep.moving import open_with_its_model
from .upkeep.review import Reviewer
from .upkeep.tidying import Tidier, open_goal
from .upkeep.upkeep import Upkeep
from .write.agent_sessions import AgentSessions
from .write.editor import Editor
from .write.exchanges import remember_pending
from .write.history import History
from .write.intake import Intake
from .write.rereading import read_again

if TYPE_CHECKING:
    from .transfer.export import Contents
    from .transfer.importer import Transfer
    from .transfer.reading import Target
    from .transfer.sync.replica import Replica

_BATCH = 256
_TURN_KEYS = ("speaker", "at", "session", "ref", "source")


class Memory:
    """One user's memories, seen from one scope. It is synchronous, and threads may share it."""

    def __init__(
        self,
        store: Store,
        settings: MemorySettings,
        embedder: Embedder | Encoders,
        mode: Mode = "save",
        spool: Spool | None = None,
    ) -> None:
        """Give each part the tables that it needs. Programs call `open`: these attributes are camer's own."""
        self._store, self._settings, self._mode = store, settings, mode
        self._encoders = encoders = embedder if isinstance(embedder, Encoders) else Encoders(settings, embedder)
        self._spool = spool or Spool(self._destination)
        self.project = store.owner.project
        memories, scratch = store.memories, None if mode == "save" else Store.scratch()

        sender = Sender(store.standing, memories, settings)
        self.profile = Profile(store.standing, memories, sender, is_on=settings.filters)
        self.transcript = Transcript(
            Log(store.transcript, store.media, store.writer),
            scratch and Log(scratch.transcript, scratch.media, scratch.writer),
            store.titles,
            store.inputs,
            Guard(memories, store.in_view, store.forgotten),
            reads=mode != "no-memory",
        )
        self.resent = ResentHistory(store.transcript, store.forgotten, self.transcript)
        self.sent = Sent(store.additions, store.in_view, memories, store.transcript)
        self.tasks, self.variables = (scratch or store).tasks, store.variables
        self.backlog = Backlog(store.owner.caller, self._spool)
        self.ledger: Ledger = DeferringLedger(store.database, store.owner, self.backlog)

        registry = Registry(store.keywords, settings.core_keywords)
        index = Index(memories, store.vectors, store.lexicon, store.dates, registry)
        self._retriever = Retriever(index, sender, encoders, settings)
        self.scored = self._retriever.scored
        self.catalog = Catalog(memories, store.listing, store.lexicon, settings)

        goal = partial(open_goal, store.tasks, store.transcript, memories, encoders)
        tidier = Tidier(memories, store.revisions, store.keywords, store.vectors, goal, settings)
        self._intake = Intake(memories, store.writer, store.standing, encoders, settings)
        self.read_again = partial(read_again, self._intake, store.vectors)
        self._history = History(self._intake, store.transcript, store.forgotten, store.notes, self._tidy_in)
        self.agents = AgentSessions(
            self._intake, store.transcript, store.agent_turns, store.forgotten, store.standing, self._tidy_in
        )
        self.editor = Editor(self._intake, store.revisions, self.profile, tidier.tidy_if_due)
        reviewer = Reviewer(
            memories, store.revisions, store.keywords, self._retriever.search, self.editor.supersede, settings.keywords
        )
        self.upkeep = Upkeep(store.database, memories, tidier, reviewer, encoders)

        notes = ForgottenNotes(store.notes, store.forgotten)
        self.forgetting = Forgetting(
            store.copies, store.erasure, memories, store.lexicon, store.standing, notes, store.database
        )

    @cached_property
    def transfer(self) -> "Transfer":
        """Imports and exports. Their many readers are loaded only when they are needed."""
        from .transfer.importer import Transfer

        return Transfer(*self._ends, self.read_again)

    @cached_property
    def replica(self) -> "Replica":
        """This store's side of one sync."""
        from .transfer.sync.replica import Replica

        store = self._store
        return Replica(
            *self._ends, store.sync, store.vectors, store.ledger, (store.copies, store.erasure, self.forgetting)
        )

    @property
    def _ends(self) -> "tuple[Target, Contents]":
        from .transfer.export import Contents
        from .transfer.reading import Target

        store, history = self._store, (self._intake, self._store.transcript, self._store.forgotten, self._store.notes)
        shared = store.memories, store.revisions, store.standing, store.keywords, store.projects, store.moving
        return Target(*history, self._tidy_in, *shared, store.media, self.agents), Contents(*shared, store.forgotten)

    def is_paused(self, checkout: Checkout) -> bool:
        """Tell whether the user has paused this repository, on this machine or on one that they sync with."""
        return bool(checkout.shared_alias) and self._store.projects.is_paused([checkout.shared_alias or ""])

    def set_paused(self, checkout: Checkout, is_paused: bool) -> None:
        self._store.projects.set_paused([checkout.shared_alias] if checkout.shared_alias else [], is_paused)

    @property
    def embedder(self) -> Embedder:
        return self._encoders.latest.embedder

    @property
    def uses_transformers(self) -> bool:
        return bool(self._settings.reranker) or needs_torch(self.embedder)

    def view(self, scope: str | None, user: str | None = None, mode: Mode = "save") -> "Memory":
        """Return the same open memory from another scope, as another user, or with less saved."""
        caller = self._store.owner.caller
        return self._for(replace(caller, scope=scope or "", user=user or caller.user), mode)

    def through(
        self, via: Via, checkout: Checkout | None = None, mode: Mode = "save", *, code_only: bool = False
    ) -> "Memory":
        """Return the same open memory through another door, in the project of `checkout`."""
        projects, in_repository = self._store.projects, bool(checkout and checkout.is_repository)
        project = checkout and projects.name_of(checkout, learn=mode == "save")
        via = replace(via, reach="chats") if via.reach == "project" and not in_repository else via
        repository = projects.row_of(project) if project and in_repository else None
        caller = replace(self._store.owner.caller, project=project, via=via, code_only=code_only, repository=repository)
        return self._for(caller, mode, self._store.owner)

    def _for(self, caller: Caller, mode: Mode = "save", known: Owner | None = None) -> "Memory":
        store = Store(self._store.database, caller, known)
        return Memory(store, self._settings, self._encoders, mode, self._spool)

    def _destination(self, caller: Caller) -> Destination:
        other = self._for(caller)
        return Destination(other._store.ledger, other.tasks, other.transcript, other.remember_pending)

    def _tidy_in(self, scope: str) -> None:
        (self if scope == self._store.owner.scope else self.view(scope)).upkeep.tidy_if_due()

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
        chosen = from_program(preset, settings)
        if embedder:
            memory = cls(Store.open(location, user, scope, embedder.name), chosen, embedder)
        else:
            store, encoders = open_with_its_model(location, user, scope, chosen)
            memory = cls(store, chosen, encoders)
        memory.read_again()
        return memory

    @classmethod
    def open_for_command(
        cls,
        location: str,
        user: str,
        scope: str | None,
        settings: MemorySettings,
        *,
        embeds: bool,
        may_export: bool,
        backlog: Path | None,
    ) -> Self:
        """Open a store, and write what an outage has left in the `backlog` folder.

        Work that `embeds` nothing can be done whichever model made the store.
        """
        store, encoders = open_with_its_model(location, user, scope, settings, embeds=embeds, may_export=may_export)
        memory = cls(store, settings, encoders)
        memory._spool.keep_in(backlog, location)
        with suppress(StoreUnavailable):  # the command's own first call reports it
            memory.backlog.catch_up()
        if embeds:
            memory.read_again(briefly=not may_export)
        return memory

    def add(
        self,
        text: str,
        speaker: str = "user",
        at: datetime | None = None,
        session: str | None = None,
        ref: str | None = None,
    ) -> list[int]:
        """Store a text. Returns several ids if it is long, none if it says nothing, and the old id for a repeat."""
        return self.add_many([{"text": text, "speaker": speaker, "at": at, "session": session, "ref": ref}])

    def add_many(self, turns: Iterable[Mapping[str, Any]]) -> list[int]:
        """Each turn has `add`'s arguments as keys, and may have a `source`. They are stored in order, in batches."""
        ids: list[int] = []
        waiting = iter(turns)
        while batch := [_turn(turn) for turn in islice(waiting, _BATCH)]:
            ids += self._intake.add(map(_in_own_words, batch) if self._settings.filters else batch)
            self.upkeep.tidy_if_due()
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
        """Choose the memories for a prompt. With `learn` it is one turn of the method, and reinforces them.

        `recent` has the texts that are in the prompt already, oldest first. `goal` is the task that the query is
        part of. `at` is what "yesterday" counts from.
        """
        recent = [recent] if isinstance(recent, str) else list(recent or ())
        return self.recall_in(Situation(recent, goal, at=at), query, learn=learn)

    def recall_in(self, situation: Situation, query: str, *, learn: bool) -> Recall:
        """Recall for a cycle, which knows more of what surrounds the query."""
        if self._mode == "no-memory":
            return Recall([], [])
        return self._retriever.recall(query, situation, learn=learn and self._mode == "save")

    def remember(self, turns: Iterable[Turn]) -> list[int]:
        """Store memories that an open exchange gives. They go when it is taken back."""
        masked = (replace(turn, text=self.transcript.without_echoes(turn.text)) for turn in turns)
        return self._intake.add(masked) if self.transcript.saves else []

    def remember_pending(self, *, but: int = 0, open_for: timedelta = timedelta.max) -> list[str]:
        """Write the memories that the transcript's exchanges still owe. Returns a line for each that failed."""
        return remember_pending(self._intake, self._store.transcript, but, open_for) if self.transcript.saves else []

    def absorb(self, turns: Iterable[Turn]) -> None:
        """Store the turns of another program's history that are new, unless the user had them forgotten."""
        self._history.absorb(turns)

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
        """Find memories, best first, however faded. With no query, list a period in order. It changes nothing.

        `since` and `until` limit when it was said: a date, a datetime, or text such as "2025-03" or "last week".
        A day or a period counts whole. The list's `next_offset` is set if there is more.
        `with_later` puts later statements on a hit's matter just before it.
        """
        if k < 0:
            raise InputError(f"k cannot be {k}: it is the most hits to return.")
        if offset < 0:
            raise InputError(f"offset cannot be {offset}: it is how many hits to skip.")
        span = span_of(since, until, at)
        found = self._retriever.search(query, k + 1, at, with_later=with_later, span=span, offset=offset)
        page = Hits(found[:k])
        page.next_offset = offset + k if len(found) > k else None
        return page

    def pin(self, id: int) -> bool:
        """Send it with every prompt. False if there is no such memory. Raises if the pinned lane is full."""
        if found := self.get(id):
            self.editor.pin([found])
        return found is not None

    def unpin(self, id: int) -> bool:
        """Make a pin an ordinary memory again. Returns whether there is such a memory."""
        if found := self.get(id):
            self._store.memories.set_pinned(id, False)
        return found is not None

    def get(self, id: int) -> Record | None:
        """Return a memory, or None if this user and scope have no such memory."""
        return self._store.memories.get(id)

    def echoes(self, id: int) -> list[Record]:
        """Return the memories in which the assistant or a tool repeated this one, outside its own exchange."""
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
        """Yield the memories in the order in which they were first stored."""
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
