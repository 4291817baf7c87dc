"""camer itself, through its public API."""

import numpy as np

from ....memory import Memory
from ....memory.method import Floats
from . import Recalled


class Preset:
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
