"""Other ways to remember, and camer's own, behind one interface. Each class states what it simplifies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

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
        """One turn."""
        ...

    def weights(self) -> Floats | None:
        """Of every memory, where the method has such a thing."""
        ...


def best(scores: Floats) -> list[int]:
    return [int(index) for index in np.argsort(-scores, kind="stable")[:TOP_K] if scores[index] > 0]
