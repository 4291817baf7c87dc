"""Stores of any size, made from seeded chatter. No two memories have the same text."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np

from ....memory import Embedder, Memory
from ....memory.core import Core
from ....memory.method import Vectors
from ....memory.records import Turn
from ....memory.settings import MemorySettings
from ....memory.understand.embedder import embedder_for
from ....memory.understand.keywords import WordVectors, candidates
from ....memory.understand.words import content_words
from ....memory.write import intake
from ..chatter import Chatter

_REAL_VECTORS_UP_TO = 10_000
_ADDED_AS_USUAL, _BULK = 10_000, 20_000


def minilm() -> Embedder:
    return embedder_for(MemorySettings())


class _WordSums:
    """Synthetic vectors: the sum of MiniLM's for a text's words. They cluster as real ones do, at little cost."""

    def __init__(self) -> None:
        self.name = minilm().name
        self._words = WordVectors(minilm())

    def embed(self, texts: Sequence[str]) -> Vectors:
        split = [content_words(text) or [text] for text in texts]
        self._words.of([word for each in split for word in each])
        sums = np.array([self._words.of(each).sum(axis=0) for each in split])
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def store_of(folder: Path, memories: int) -> Path:
    """One that an earlier run left in `folder` is used again."""
    path, draft = folder / f"{memories}.db", folder / ".camer-bench-draft.db"
    if not path.exists():
        draft.unlink(missing_ok=True)
        embedder = minilm() if memories <= _REAL_VECTORS_UP_TO else _WordSums()
        with Core.open(draft, "default", None, MemorySettings(), embedder) as core:
            memory, chatter = Memory(core), Chatter()
            while (missing := memories - len(memory)) > 0:
                if missing > _ADDED_AS_USUAL:
                    _add_in_bulk(core, chatter.turns(min(missing - _ADDED_AS_USUAL, _BULK)))
                else:
                    memory.add_many(chatter.turns(missing))
        draft.rename(path)
    return path


def _add_in_bulk(core: Core, turns: Iterable[dict[str, str]]) -> None:
    """Archived at once, with their first words as keywords, and not looked through for secrets or rules."""
    now = datetime.now().astimezone()
    drafts = [
        intake.draft_of(Turn(each["text"], each["speaker"], now, each["session"]), each["text"], None, continues=False)
        for each in turns
    ]
    texts = [draft.text for draft in drafts]
    keywords = [candidates(text)[: core.settings.keywords] for text in texts]
    with core.store.database.write():
        core.store.revisions.archive(
            intake.store(core, intake.Batch(drafts, list(core.embedder.embed(texts)), keywords))
        )
