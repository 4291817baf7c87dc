"""The CAMeR method (Lai, arXiv 2607.20458) as pure functions over arrays."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import learned_decay
from .settings import MemorySettings

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Strengths:
    """Each memory's weight as of the turn that last changed it. Decay since then is computed on read."""

    weight: Floats
    gamma: Floats
    turn: Ints
    activations: Ints
    long_term: Flags
    born: Ints

    def at(self, turn: int) -> Floats:
        return self.weight * self.gamma ** (turn - self.turn)

    def updated(self, where: Flags, new: "Strengths") -> "Strengths":
        pairs = zip(vars(new).values(), vars(self).values(), strict=True)
        columns: list[Any] = [np.where(where, after, before) for after, before in pairs]
        return Strengths(*columns)


def jaccard(keywords: Iterable[Iterable[str]], query_keywords: Set[str]) -> Floats:
    overlaps = [len(query_keywords & own) / (len(query_keywords | own) or 1) for own in map(set, keywords)]
    return np.array(overlaps, dtype=np.float64)


def hybrid_gate(cosine: Floats, keyword_overlap: Floats, alpha: float) -> Floats:
    """The activation score. A memory is activated when this exceeds tau."""
    return alpha * cosine + (1 - alpha) * keyword_overlap


def strongest(activated: Flags, score: Floats, most: int) -> Flags:
    """The best `most` of the activated memories, or all of them if that is 0."""
    kept = activated.copy()
    if most:
        kept[np.argsort(np.where(activated, -score, np.inf), kind="stable")[most:]] = False
    return kept


def reinforce(old: Strengths, turn: int, settings: MemorySettings) -> Strengths:
    """The weight rule and long-term migration, for memories activated on `turn`."""
    # The weight is settled at the old rate before migration changes it.
    weight = np.clip(old.at(turn) + settings.reinforcement, 0, 1)
    activations = old.activations + 1
    accumulator = np.round(activations * settings.migration_step, 9)
    long_term = old.long_term | (accumulator >= 1)
    gamma = np.where(long_term, settings.gamma_long, settings.gamma)
    if settings.decay == "learned":
        gamma = learned_decay.adjusted(
            gamma, learned_decay.inputs(weight, activations, turn - old.born, turn - old.turn)
        )
    return Strengths(weight, gamma, np.full_like(old.turn, turn), activations, long_term, old.born)


def rank(weight: Floats, cosine: Floats) -> Ints:
    """Positions in falling order of w * cos. Retrieval takes the first k."""
    return np.argsort(-(weight * cosine), kind="stable")
