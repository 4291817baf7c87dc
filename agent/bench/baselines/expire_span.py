"""Expire-Span (Sukhbaatar et al., 2021): each memory gets a learned lifetime, and then a short ramp down to 0.

Simplified: the span comes from the sentence's embedding, not a transformer's hidden state. It is rewarded for
outliving the queries that need the memory, and pays for its length, in place of a language model's loss.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ....memory import Embedder
from ....memory.method import Floats, Vectors
from .vectors import VectorSearch

_LONGEST, _RAMP = 128, 16
_PRICE_OF_A_TURN = 0.005
_STEPS, _RATE = 400, 0.5


def span(parameters: Floats, vectors: Vectors) -> Floats:
    return _LONGEST / (1 + np.exp(-(vectors @ parameters[1:] + parameters[0])))


def train(vectors: Vectors, needs: Sequence[Sequence[tuple[int, int]]]) -> Floats:
    """`needs` has, for each run, the turn and the memory of every query."""
    turns, memories = np.array([need for run in needs for need in run]).T
    features = np.column_stack([np.ones(len(vectors)), vectors])
    parameters = np.zeros(features.shape[1])
    for _ in range(_STEPS):
        spans = span(parameters, vectors)
        kept = 1 / (1 + np.exp(-(spans[memories] - turns) / _RAMP))  # the ramp, smoothed so that it has a slope
        gain = np.bincount(memories, kept * (1 - kept) / _RAMP, len(vectors)) / len(needs)
        slope = (gain - _PRICE_OF_A_TURN) * spans * (1 - spans / _LONGEST)
        parameters += _RATE * features.T @ slope / len(vectors)
    return parameters


class ExpireSpan(VectorSearch):
    def __init__(self, embedder: Embedder, parameters_for: Callable[[str], Floats]) -> None:
        super().__init__(embedder)
        self._parameters_for = parameters_for
        self._spans: list[float] = []

    def add(self, text: str) -> None:
        super().add(text)
        self._spans.append(float(span(self._parameters_for(text), self._vectors[-1])))

    def weights(self) -> Floats:
        return np.clip(1 + (np.array(self._spans) - (self._turn - self._touched)) / _RAMP, 0, 1)
