"""Our reconstruction of CAMeR-Bench, and the paper's method run over it on plain arrays, with no store."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ...memory import Embedder, method
from ...memory.method import Floats, Ints, Strengths
from ...memory.settings import MemorySettings
from ...memory.understand.keywords import KeywordChain
from ...memory.understand.reader import Reader
from .baselines import Recalled
from .filler import read_data

Similarities = dict[str, tuple[Floats, Floats]]


@dataclass(frozen=True)
class Topics:
    """The reconstruction: memories in topics, and queries that each need one of them."""

    names: list[str]
    """From the busiest to the control."""
    memories: list[str]
    topic_of: Ints
    queries: list[str]
    needs: Ints

    def order(self, seed: int, turns: int = 100) -> list[int]:
        """Return the index of each turn's query. The queries are shuffled anew for each round of them."""
        random, count = np.random.default_rng(seed), len(self.queries)
        return np.concatenate([random.permutation(count) for _ in range(-(-turns // count))])[:turns].tolist()


@cache
def load_topics() -> Topics:
    data = read_data("retention.yaml")
    memories: list[str] = []
    queries: list[tuple[str, int]] = []
    for topic in data.values():
        queries += [(text, len(memories) + int(number) - 1) for text, number in topic["queries"]]
        memories += topic["memories"]
    topic_of = np.repeat(np.arange(len(data)), [len(topic["memories"]) for topic in data.values()])
    return Topics(
        list(data), memories, topic_of, [text for text, _ in queries], np.array([need for _, need in queries])
    )


def similarities(topics: Topics, embedder: Embedder, settings: MemorySettings) -> Similarities:
    """Return each query's cosine and keyword overlap with every memory."""
    chain = KeywordChain(embedder, settings, Reader(embedder).plain)
    memories, queries = embedder.embed(topics.memories), embedder.embed(topics.queries)
    keywords = chain.extract(topics.memories, memories)
    return {
        text: ((memories @ vector).astype(np.float64), method.jaccard(keywords, set(own)))
        for text, vector, own in zip(topics.queries, queries, chain.extract(topics.queries, queries), strict=True)
    }


class Simulation:
    """Runs the product's own functions for the paper's method, on plain arrays."""

    def __init__(self, known: Similarities, settings: MemorySettings, *, by_weight: bool = True) -> None:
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
