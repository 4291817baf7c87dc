"""Lets every method of a benchmark share one pass of the embedding model."""

from collections.abc import Sequence

import numpy as np

from ...memory import Embedder
from ...memory.method import Vectors

_MOST_TEXTS = 200_000


class CachedEmbedder:
    def __init__(self, embedder: Embedder) -> None:
        self.name = embedder.name
        self._embedder = embedder
        self._known: dict[str, Vectors] = {}

    def embed(self, texts: Sequence[str]) -> Vectors:
        if len(self._known) > _MOST_TEXTS:
            self._known.clear()
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            self._known.update(zip(new, self._embedder.embed(new), strict=True))
        return np.array([self._known[text] for text in texts])
