"""Vector search, alone and with three kinds of decay by time. Time is counted in turns."""

from collections.abc import Callable, Sequence

import numpy as np

from ....memory import Embedder
from ....memory.method import Floats, Vectors
from . import Baseline, Recalled, best

# Expire-Span's constants.
_LONGEST, _RAMP = 128, 16
_PRICE_OF_A_TURN = 0.005
_STEPS, _RATE = 400, 0.5


class VectorSearch(Baseline):
    """The top 5 by cosine. A subclass gives the weights that scale it."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._texts: list[str] = []
        self._vectors: list[Vectors] = []
        self._turn = 0
        self._touched: Floats = np.zeros(0)
        self._uses: Floats = np.zeros(0)

    def add(self, text: str) -> None:
        self._texts.append(text)
        self._vectors.append(self._embedder.embed([text])[0])
        self._touched, self._uses = np.append(self._touched, self._turn), np.append(self._uses, 0)

    def recall(self, query: str) -> Recalled:
        self._turn += 1
        if not self._texts:
            return Recalled()
        cosine = (np.array(self._vectors) @ self._embedder.embed([query])[0]).astype(np.float64)
        activated = self._reinforce(cosine)
        weights = self.weights()
        found = best(cosine if weights is None else weights * cosine)
        return Recalled([self._texts[index] for index in found], found, activated)

    def _reinforce(self, cosine: Floats) -> list[int] | None:
        return None


class Oblivion(VectorSearch):
    """Oblivion's rule, exp(-lambda * dt), where a match sets dt back to 0.

    Simplified: a match is a cosine above 0.5, lambda is our choice, and nothing else of that system is here.
    """

    _LAMBDA, _MATCH = 0.05, 0.5

    def weights(self) -> Floats:
        return np.exp(-self._LAMBDA * (self._turn - self._touched))

    def _reinforce(self, cosine: Floats) -> list[int]:
        self._touched[cosine > self._MATCH] = self._turn
        return np.flatnonzero(cosine > self._MATCH).tolist()


class SuperLocalMemory(VectorSearch):
    """SuperLocalMemory's forgetting curve, exp(-t / S), where t is the age and the strength S grows with use.

    Simplified: S = 20 * (1 + ln(1 + times retrieved)) is our choice, and retrieval is by cosine alone.
    """

    _STRENGTH = 20

    def weights(self) -> Floats:
        return np.exp(-(self._turn - self._touched) / (self._STRENGTH * (1 + np.log1p(self._uses))))

    def _reinforce(self, cosine: Floats) -> list[int]:
        self._uses[used := best(self.weights() * cosine)] += 1
        return used


class ExpireSpan(VectorSearch):
    """Expire-Span (Sukhbaatar et al., 2021): each memory gets a learned lifetime, and then a short ramp down to 0.

    Simplified: the span comes from the sentence's embedding, not a transformer's hidden state. It is rewarded for
    outliving the queries that need the memory, and pays for its length, in place of a language model's loss.
    """

    def __init__(self, embedder: Embedder, parameters_for: Callable[[str], Floats]) -> None:
        super().__init__(embedder)
        self._parameters_for = parameters_for
        self._spans: list[float] = []

    def add(self, text: str) -> None:
        super().add(text)
        self._spans.append(float(span(self._parameters_for(text), self._vectors[-1])))

    def weights(self) -> Floats:
        return np.clip(1 + (np.array(self._spans) - (self._turn - self._touched)) / _RAMP, 0, 1)


def span(parameters: Floats, vectors: Vectors) -> Floats:
    return _LONGEST / (1 + np.exp(-(vectors @ parameters[1:] + parameters[0])))


def train_spans(vectors: Vectors, needs: Sequence[Sequence[tuple[int, int]]]) -> Floats:
    """Learn Expire-Span's parameters. `needs` has, for each run, the turn and the memory of every query."""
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
