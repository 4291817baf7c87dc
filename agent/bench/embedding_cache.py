"""Lets every method of a benchmark, and later runs, share one pass of the embedding model."""

import hashlib
import sqlite3
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...memory import Embedder, InputError, MemorySettings, embedder_for
from ...memory.method import Vectors
from ...memory.settings import MINILM

_MOST_TEXTS = 200_000


def minilm() -> Embedder:
    """Return the paper's embedding model, on the quicker engine."""
    return embedder_for(MemorySettings(embedding_model=MINILM))


def default_embedder() -> Embedder:
    return embedder_for(MemorySettings())


class CachedEmbedder:
    def __init__(self, embedder: Embedder, file: Path | None = None) -> None:
        """Wrap an embedder. `file` keeps hashes and vectors for later runs, and no text."""
        self.name = embedder.name
        self._embedder, self._path = embedder, file
        self._known: dict[str, Vectors] = {}
        try:
            self._file = file and sqlite3.connect(file, timeout=60)
            if self._file:
                # SQLite takes a file of one byte for an empty database.
                others = self._file.execute("SELECT 1 FROM sqlite_schema WHERE tbl_name != 'embedded'").fetchall()
                if others or (file and file.stat().st_size == 1):
                    self._file.close()
                    raise InputError(f"{file} is no cache of embeddings, so it is left alone. Name another file.")
                self._file.execute("PRAGMA synchronous = OFF")
                self._file.execute("CREATE TABLE IF NOT EXISTS embedded (hash BLOB PRIMARY KEY, vector BLOB NOT NULL)")
        except sqlite3.Error as error:
            raise InputError(f"Cannot keep embeddings in {file}: {error}. Name another file.") from error

    def embed(self, texts: Sequence[str]) -> Vectors:
        if len(self._known) > _MOST_TEXTS:
            self._known.clear()
        if new := [text for text in dict.fromkeys(texts) if text not in self._known and not self._read(text)]:
            self._known.update(zip(new, self._embedder.embed(new), strict=True))
            if self._file:
                with self._file:
                    rows = [(self._hash(text), self._known[text].tobytes()) for text in new]
                    self._file.executemany("INSERT OR IGNORE INTO embedded VALUES (?, ?)", rows)
        return np.array([self._known[text] for text in texts])

    def of_the_paper(self) -> "CachedEmbedder":
        """Return the paper's embedding model, with the same file."""
        return self if self.name == MINILM else CachedEmbedder(minilm(), self._path)

    def _read(self, text: str) -> bool:
        sql = "SELECT vector FROM embedded WHERE hash = ?"
        if row := self._file and self._file.execute(sql, (self._hash(text),)).fetchone():
            self._known[text] = np.frombuffer(row[0], np.float32)
        return bool(row)

    def _hash(self, text: str) -> bytes:
        return hashlib.blake2b(f"{self.name}\0{text}".encode(errors="replace"), digest_size=16).digest()
