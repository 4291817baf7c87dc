"""The paper's method on plain arrays, with no store. It runs the product's own functions."""

import numpy as np

from ...memory import Embedder, method
from ...memory.method import Floats, Strengths
from ...memory.settings import MemorySettings
from ...memory.understand.keywords import KeywordChain
from .baselines import Recalled
from .topics import Topics

Likeness = dict[str, tuple[Floats, Floats]]


def likeness(topics: Topics, embedder: Embedder, settings: MemorySettings) -> Likeness:
    """Each query's cosine and keyword overlap with every memory."""
    chain = KeywordChain(embedder, settings)
    memories, queries = embedder.embed(topics.memories), embedder.embed(topics.queries)
    keywords = chain.extract(topics.memories, memories)
    return {
        text: ((memories @ vector).astype(np.float64), method.jaccard(keywords, set(own)))
        for text, vector, own in zip(topics.queries, queries, chain.extract(topics.queries, queries), strict=True)
    }


class Simulation:
    def __init__(self, known: Likeness, settings: MemorySettings, *, by_weight: bool = True) -> None:
        self._known = known
        self._settings = settings
        self._by_weight = by_weight
        self._texts: list[str] = []
        self.turn = 0
        count = len(next(iter(known.values()))[0])
        zeros = np.zeros(count, dtype=np.int64)
        self.strengths = Strengths(np.ones(count), np.full(count, settings.gamma), zeros, zeros, zeros > 0, zeros)

    def add(self, text: str) -> None:
        self._texts.append(text)

    def recall(self, query: str) -> Recalled:
        cosine, overlap = self._known[query]
        self.turn += 1
        activated = method.hybrid_gate(cosine, overlap, self._settings.alpha) > self._settings.tau
        self.strengths = self.strengths.updated(activated, method.reinforce(self.strengths, self.turn, self._settings))
        weights = self.weights() if self._by_weight else np.ones_like(cosine)
        found: list[int] = method.rank(weights, cosine)[: self._settings.top_k].tolist()
        return Recalled([self._texts[index] for index in found], found, np.flatnonzero(activated).tolist())

    def weights(self) -> Floats:
        return self.strengths.at(self.turn)
