"""Other ways to remember, and camer's own, behind one interface. Each class states what it simplifies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ....memory import Memory
from ....memory.method import Floats

TOP_K = 5


@dataclass(frozen=True)
class Recalled:
    texts: Sequence[str] = ()
    """What goes into the prompt."""
    memories: Sequence[int] | None = ()
    """Which those are, by the order in which they were added. None where the texts are a mixture."""
    activated: Sequence[int] | None = None


class Baseline(Protocol):
    def add(self, text: str) -> None: ...

    def recall(self, query: str) -> Recalled:
        """Recall for a query, which counts as one turn."""
        ...

    def weights(self) -> Floats | None:
        """Return the weight of every memory, or None if the method has no weights."""
        return None


def best(scores: Floats) -> list[int]:
    """Return the indexes of the `TOP_K` highest scores above 0."""
    return [int(index) for index in np.argsort(-scores, kind="stable")[:TOP_K] if scores[index] > 0]


class Preset(Baseline):
    """camer itself, through its public API."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._order: dict[int, int] = {}
        self._added = 0

    def add(self, text: str) -> None:
        self._order |= dict.fromkeys(self._memory.add(text), self._added)
        self._added += 1

    def recall(self, query: str) -> Recalled:
        recall = self._memory.recall(query)
        records = [hit.record for hit in recall.hits]
        return Recalled(
            [each.text for each in records],
            [self._order[each.id] for each in records],
            [self._order[each] for each in recall.activated],
        )

    def weights(self) -> Floats:
        return np.array([record.weight for record in self._memory])
