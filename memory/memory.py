"""The library's front door."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, Self

from . import forgetting, intake, pins, retrieval
from .core import Core
from .embedding import Embedder
from .errors import InputError
from .lifecycle.upkeep import tidy_if_due
from .query import Situation
from .records import Hit, Recall, Record
from .settings import from_preset

_BATCH = 256
_TURN_KEYS = ("speaker", "at", "session", "ref", "source")


class Memory:
    """One user's memories, seen from one scope. It is synchronous, and threads may share it."""

    def __init__(self, core: Core) -> None:
        """Internal: programs call `open`."""
        self._core = core
        self._store = core.store

    @classmethod
    def open(
        cls,
        location: str | os.PathLike[str],
        user: str = "default",
        scope: str | None = None,
        preset: str = "adaptive",
        *,
        settings: Mapping[str, Any] | None = None,
        embedder: Embedder | None = None,
    ) -> Self:
        """Open the store at `location`, or create it. `settings` overrides single values of the preset."""
        return cls(Core.open(location, user, scope, from_preset(preset, settings), embedder))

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
        while batch := [_said(turn) for turn in islice(waiting, _BATCH)]:
            ids += intake.add(self._core, batch)
            tidy_if_due(self._core)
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
        return retrieval.recall(self._core, query, Situation(recent, goal, at=at), learn=learn)

    def search(self, query: str, k: int = 10, *, at: datetime | None = None) -> list[Hit]:
        """The best evidence first, however faded. It changes nothing."""
        if k < 0:
            raise InputError(f"k cannot be {k}: it is the most hits to return.")
        return retrieval.search(self._core, query, k, at)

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

    def forget(self, id: int) -> bool:
        """Remove it, and the exchange that it came from. Returns whether there was such a memory."""
        if found := self.get(id):
            forgetting.forget(self._store, self._store.erasure.of_memories([id]), thorough=False)
        return found is not None

    def __len__(self) -> int:
        return self._store.memories.count()

    def __iter__(self) -> Iterator[Record]:
        """In the order in which they were first stored."""
        ids = self._store.memories.ids()
        for start in range(0, len(ids), _BATCH):
            yield from self._store.memories.records(ids[start : start + _BATCH])

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _said(turn: Mapping[str, Any]) -> intake.Said:
    if "text" not in turn:
        raise InputError(f"A turn has no 'text'. Its keys are: {', '.join(map(str, turn)) or 'none'}.")
    return intake.Said(turn["text"], **{key: turn[key] for key in _TURN_KEYS if key in turn})
