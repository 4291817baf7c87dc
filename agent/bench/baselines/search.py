"""What a competent engineer would build: BM25, cosine, and the two fused by rank, over camer's own passages.

The words of each passage include its speaker and date, and its vector includes the speaker's name, if that is a
person's. The best fill the same budget, rendered as camer's memories are.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from ....memory import Embedder, Hit, Record
from ....memory.base.text import passages
from ....memory.base.words import terms
from ....memory.method import Floats, Ints
from ....memory.recall.budget import Budget
from ....memory.records import MACHINE_SPEAKERS, USER
from ....memory.settings import MemorySettings

KINDS = ("fused", "cosine", "bm25")

_K1, _B = 1.2, 0.75
_RANK_OFFSET = 60
_LOOKED_AT = 100


class PlainSearch:
    def __init__(self, kind: str, turns: Sequence[Mapping[str, Any]], embedder: Embedder) -> None:
        self._kind = kind
        self._embedder = embedder
        self._settings, now = MemorySettings(max_memories=_LOOKED_AT), datetime.now().astimezone()
        split = (
            (turn, text) for turn in turns for text in passages(turn["text"].strip(), self._settings.passage_bytes)
        )
        self._records = [
            Record(
                id, text, turn["speaker"] or USER, turn["at"] or now, turn["session"], turn["ref"], (), 1, 0, "short"
            )
            for id, (turn, text) in enumerate(split, 1)
        ]
        named = [
            each.text if each.speaker in (USER, *MACHINE_SPEAKERS) else f"{each.speaker}: {each.text}"
            for each in self._records
        ]
        self._vectors = embedder.embed(named if kind != "bm25" else [""])
        indexed = [terms(f"{each.speaker} {each.at.day} {each.at:%B %Y} {each.text}") for each in self._records]
        lengths = np.array(list(map(len, indexed)))
        self._damping = _K1 * (1 - _B + _B * lengths / lengths.mean())
        self._postings: defaultdict[str, dict[int, int]] = defaultdict(dict)
        for index, own in enumerate(indexed):
            for term, count in Counter(own).items():
                self._postings[term][index] = count

    def search(self, query: str, k: int) -> list[Hit]:
        scores = {"cosine": self._cosine, "bm25": self._bm25, "fused": self._fused}[self._kind](query)
        best: list[int] = list(_best_first(scores)[:k])
        return [Hit(self._records[index], "deep", float(scores[index]), 0) for index in best]

    def recall(self, query: str) -> list[Hit]:
        budget = Budget((), self._settings)
        for hit in self.search(query, _LOOKED_AT):
            budget.take([hit])
        return list(budget.chosen.values())

    def _cosine(self, query: str) -> Floats:
        return (self._vectors @ self._embedder.embed([query])[0]).astype(np.float64)

    def _bm25(self, query: str) -> Floats:
        scores = np.zeros(len(self._records))
        for term in self._postings.keys() & terms(query):
            found, counts = np.array(list(self._postings[term].items())).T
            idf = np.log1p((len(scores) - len(found) + 0.5) / (len(found) + 0.5))
            scores[found] += idf * counts * (_K1 + 1) / (counts + self._damping[found])
        return scores

    def _fused(self, query: str) -> Floats:
        words, meaning = self._bm25(query), self._cosine(query)
        return (words > 0) * _by_rank(words) + _by_rank(meaning)


def _by_rank(scores: Floats) -> Floats:
    return 1 / (_RANK_OFFSET + 1 + np.argsort(_best_first(scores)))


def _best_first(scores: Floats) -> Ints:
    return np.argsort(-scores, kind="stable")
