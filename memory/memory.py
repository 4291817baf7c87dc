"""The library's front door."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Self

import numpy as np

from . import method
from .embedding import Embedder, embedder_for
from .keywords import KeywordChain
from .records import Hit, Recall, Record
from .settings import MemorySettings, from_preset
from .store import Store
from .store.memories import Draft
from .text import admit

_BATCH = 256


class Memory:
    """One user's memories, seen from one scope. It is synchronous, and threads may share it."""

    def __init__(self, store: Store, settings: MemorySettings, embedder: Embedder) -> None:
        """Internal: programs call `open`."""
        self._store = store
        self._settings = settings
        self._embedder = embedder
        self._keywords = KeywordChain(self._embedder, settings)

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
        chosen = from_preset(preset, settings)
        embedder = embedder or embedder_for(chosen)
        return cls(Store.open(location, user, scope, embedder.name), chosen, embedder)

    def add(
        self,
        text: str,
        speaker: str = "user",
        at: datetime | None = None,
        session: str | None = None,
        ref: str | None = None,
    ) -> list[int]:
        return self.add_many([{"text": text, "speaker": speaker, "at": at, "session": session, "ref": ref}])

    def add_many(self, turns: Iterable[Mapping[str, Any]]) -> list[int]:
        drafts = [
            Draft(
                text,
                turn.get("speaker") or "user",
                at if (at := turn.get("at") or datetime.now().astimezone()).tzinfo else at.astimezone(),
                turn.get("session"),
                turn.get("ref"),
                turn.get("turn"),
                hashlib.blake2b(f"{turn.get('speaker')}\0{text}".encode(), digest_size=16).digest(),
            )
            for turn in turns
            if (text := admit(turn["text"]).strip())
        ]
        if not drafts:
            return []
        texts = [draft.text for draft in drafts]
        vectors = self._embedder.embed(texts)
        return self._store.memories.add(
            drafts, vectors, self._keywords.extract(texts, vectors), self._embedder.name, self._settings.gamma
        )

    def recall(self, query: str, *, learn: bool = True, recent: Sequence[str] = (), goal: str | None = None) -> Recall:
        query = admit(query)
        vectors = self._embedder.embed([query])
        keywords = set(self._keywords.extract([query], vectors)[0])
        table, settings = self._store.memories, self._settings
        with self._store.database.read():
            found = table.rows(table.nearest(vectors[0], None))
            cosine = (table.vectors(found.ids) @ vectors[0]).astype(np.float64) if found.rows else np.zeros(0)
        gate = method.hybrid_gate(
            cosine, method.jaccard((row.keywords.split() for row in found.rows), keywords), settings.alpha
        )
        active = gate > settings.tau
        turn = found.clock + 1
        new = method.reinforce(found.strengths, turn, settings)
        after = found.strengths.updated(active, new)
        weight = after.at(turn)
        if learn:
            table.advance(found.ids[active], lambda old, turn: method.reinforce(old, turn, settings))
        hits = [
            Hit(
                found.record(i, turn, after), "weighted", float(weight[i] * cosine[i]), float(cosine[i]), float(gate[i])
            )
            for i in method.rank(weight, cosine)[: settings.top_k]
        ]
        return Recall(hits, found.ids[active].tolist())

    def search(self, query: str, k: int = 10) -> list[Hit]:
        vector = self._embedder.embed([admit(query)])[0]
        table = self._store.memories
        with self._store.database.read():
            found = table.rows(table.nearest(vector, k))
            cosine = table.vectors(found.ids) @ vector if found.rows else np.zeros(0)
        return [Hit(found.record(i), "deep", float(cosine[i]), float(cosine[i])) for i in np.argsort(-cosine)]

    def get(self, id: int) -> Record | None:
        """None if there is no such memory for this user and scope."""
        return next(iter(self._store.memories.records([id])), None)

    def forget(self, id: int) -> bool:
        """Whether there was such a memory."""
        return self._store.memories.remove([id]) > 0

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
