"""Stores of any size, made from seeded chatter."""

import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from ....memory import Embedder, Memory
from ....memory.method import Vectors
from ....memory.models.embedder import embedder_for
from ....memory.models.keywords import WordVectors
from ....memory.settings import MemorySettings
from ....memory.text.words import content_words
from ..chatter import Chatter

_REAL_VECTORS_UP_TO = 10_000
_BUILT_UP_TO = 100_000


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
    path, draft = folder / f"{memories}.db", folder / "draft.db"
    if not path.exists():
        draft.unlink(missing_ok=True)
        if memories > _BUILT_UP_TO:
            shutil.copy(store_of(folder, _BUILT_UP_TO), draft)
            _multiply(draft, memories // _BUILT_UP_TO)
        else:
            with Memory.open(draft, embedder=minilm() if memories <= _REAL_VECTORS_UP_TO else _WordSums()) as memory:
                chatter = Chatter()
                while (missing := memories - len(memory)) > 0:
                    memory.add_many(chatter.turns(missing))
        draft.rename(path)
    return path


def _multiply(path: Path, times: int) -> None:
    """Copies every row under new ids, with noise on its vector."""
    random = np.random.default_rng(0)

    def noisy(blob: bytes) -> bytes:
        vector = np.frombuffer(blob, "<f4") + random.normal(0, 0.02, len(blob) // 4)
        return (vector / np.linalg.norm(vector)).astype("<f4").tobytes()

    def multiplied(blob: bytes) -> bytes:
        return (np.frombuffer(blob, "<f8") * times).tobytes()

    with closing(sqlite3.connect(path)) as db, db:
        db.create_function("noisy", 1, noisy)
        db.create_function("multiplied", 1, multiplied)
        (last,) = db.execute("SELECT max(id) FROM memories").fetchone()
        for table in ("memories", "weights", "vectors", "postings", "dates"):
            key = "id" if table == "memories" else "memory_id"
            columns: list[str] = [name for _, name, *_ in db.execute(f"PRAGMA table_info({table})")]
            for shift in range(last, last * times, last):
                changed = {name: f"{name} + {shift}" for name in (key, "previous", "origin")}
                changed |= {"vector": "noisy(vector)", "fingerprint": "randomblob(16)", "archived": "1"}
                copied = ", ".join(changed.get(name, name) for name in columns)
                db.execute(f"INSERT INTO {table} SELECT {copied} FROM {table} WHERE {key} <= {last}")
        db.execute("UPDATE terms SET memories = memories * ?", (times,))
        db.execute(
            "UPDATE tallies SET memories = memories * ?1, terms = terms * ?1, vector_sum = multiplied(vector_sum)",
            (times,),
        )
