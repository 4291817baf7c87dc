"""Builds stores and ledgers of any size from seeded data. No two memories have the same text."""

import random
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from ....memory import Embedder, Memory, Via
from ....memory.base.usage import Account, Rates, Usage
from ....memory.base.words import content_words
from ....memory.method import Vectors
from ....memory.records import Turn
from ....memory.settings import MemorySettings
from ....memory.store import Store
from ....memory.store.rows import Traits
from ....memory.understand.keywords import WordVectors, candidates
from ....memory.understand.reader import VERSION
from ....memory.write import intake
from ..embedding_cache import default_embedder
from ..filler import Chatter

_YEAR = 365 * 86_400
_CALLS_OF_A_SESSION = 20
_MODELS = {"small": Rates(0.15, 0.075, 0.6), "large": Rates(2.5, 1.25, 10), "local": None}
_REAL_VECTORS_UP_TO = 10_000
_ADDED_AS_USUAL, _BULK = 10_000, 20_000


class _WordSums:
    """Synthetic vectors: the sum of the real ones for a text's words. They cluster as real ones do, at little cost."""

    def __init__(self) -> None:
        self.name = default_embedder().name
        self._words = WordVectors(default_embedder())

    def embed(self, texts: Sequence[str]) -> Vectors:
        split = [content_words(text) or [text] for text in texts]
        self._words.of([word for each in split for word in each])
        sums = np.array([self._words.of(each).sum(axis=0) for each in split])
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def store_of(folder: Path, memories: int) -> Path:
    """Return the path of a store with this many memories. One that an earlier run left in `folder` is used again."""
    path, draft = folder / f"{memories}.db", folder / ".camer-bench-draft.db"
    if not (path.exists() and _model_of(path) == default_embedder().name):
        draft.unlink(missing_ok=True)
        embedder = default_embedder() if memories <= _REAL_VECTORS_UP_TO else _WordSums()
        with Store.open(draft) as store:
            memory, chatter = Memory(store, MemorySettings(), embedder), Chatter()
            while (missing := memories - len(memory)) > 0:
                if missing > _ADDED_AS_USUAL:
                    _add_in_bulk(store, embedder, chatter.turns(min(missing - _ADDED_AS_USUAL, _BULK)))
                else:
                    memory.add_many(chatter.turns(missing))
        draft.replace(path)
    return path


def _model_of(path: Path) -> str | None:
    with Store.open(path) as store:
        return store.memories.embedding_model()


def _add_in_bulk(store: Store, embedder: Embedder, turns: Iterable[dict[str, str]]) -> None:
    """Add turns quickly: archived at once, with their first words as keywords, and no check for secrets or rules."""
    now = datetime.now().astimezone()
    drafts = [
        intake.draft_of(
            Turn(each["text"], each["speaker"], now, each["session"], via=Via()), each["text"], None, continues=False
        )
        for each in turns
    ]
    drafts = [replace(each, traits=Traits(reader=VERSION, private=False)) for each in drafts]
    texts = [draft.text for draft in drafts]
    settings = MemorySettings()
    keywords = [candidates(text)[: settings.keywords] for text in texts]
    with store.database.write():
        store.revisions.archive(
            store.writer.add(drafts, list(embedder.embed(texts)), keywords, embedder.name, settings.gamma)
        )


def ledger_of(folder: Path, calls: int) -> Path:
    """Return the path of a store with a year of calls, in three scopes and to three models. It may be reused."""
    path, draft = folder / f"ledger-{calls}.db", folder / ".camer-bench-draft.db"
    if path.exists():
        return path
    draft.unlink(missing_ok=True)
    chance, now = random.Random(0), time.time()
    with Store.open(draft) as store, store.database.write():
        ledgers = [store.view(scope).ledger for scope in (None, "work", "home")]
        for first in range(0, calls, _CALLS_OF_A_SESSION):
            ledger, (model, rates) = chance.choice(ledgers), chance.choice(list(_MODELS.items()))
            for call in range(first, min(first + _CALLS_OF_A_SESSION, calls)):
                usage = _usage(chance, rates, history=140 * (call - first))
                at = now - _YEAR * (1 - call / calls)
                ledger.record(Account(f"chat-{first}"), model, "complete", usage, rates, at)
    return draft.rename(path)


def _usage(chance: random.Random, rates: Rates | None, history: int) -> Usage:
    fixed, recalled, reply = 1_000, chance.randrange(1_500), chance.randrange(400)
    return Usage(
        unpriced_calls=int(rates is None),
        priced_usd=rates.cost(fixed + recalled, 0, reply) if rates else Usage().priced_usd,
        prompt_tokens=fixed + recalled,
        completion_tokens=reply,
        instruction_tokens=fixed,
        memory_tokens=recalled,
        full_context_tokens=50_000 + history,
        windowed_context_tokens=32_000,
        session_context_tokens=fixed + history,
    )
