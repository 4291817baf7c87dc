"""Memory-R1 (Yan et al., 2025): a policy chooses to add, update, delete or skip, and learns from outcomes.

Simplified: the policy is linear in four features, where theirs is a language model. An update joins two texts, and
a delete puts the new one in the nearest one's place. The reward is the share of queries that find their memory, less
the tokens sent, in place of an answer's correctness.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ....memory import Embedder
from ....memory.method import Floats, Vectors
from . import TOP_K, Baseline, Recalled, best

ADD, UPDATE, DELETE, SKIP = range(4)

_FEATURES, _GROUP, _STEPS, _RATE = 4, 8, 60, 0.05
_PRICE_OF_A_MEMORY_SENT = 0.02


class _Bank:
    def __init__(self) -> None:
        self.entries: list[list[int]] = []
        self.vectors: list[Vectors] = []

    def observe(self, vector: Vectors) -> tuple[Floats, int]:
        """Return the features of a new memory, and the entry that is nearest to it."""
        if not self.entries:
            return np.array([1.0, 0, 0, 0]), -1
        cosine = np.array(self.vectors) @ vector
        nearest = int(cosine.argmax())
        return np.array([1, cosine[nearest], cosine.mean(), len(self.entries[nearest]) - 1]), nearest

    def apply(self, action: int, memory: int, vector: Vectors, nearest: int) -> None:
        if action == ADD or (nearest < 0 and action != SKIP):
            self.entries.append([memory])
            self.vectors.append(vector)
        elif action == UPDATE:
            joined = self.vectors[nearest] * np.float32(len(self.entries[nearest])) + vector
            self.entries[nearest].append(memory)
            self.vectors[nearest] = (joined / np.linalg.norm(joined)).astype(np.float32)
        elif action == DELETE:
            self.entries[nearest], self.vectors[nearest] = [memory], vector

    def search(self, query: Vectors) -> list[int]:
        scores = (np.array(self.vectors) @ query).astype(np.float64) if self.entries else np.zeros(0)
        return [memory for entry in best(scores) for memory in self.entries[entry]]


def train(memories: Vectors, queries: Vectors, needed: Sequence[int], seed: int = 0) -> Floats:
    """Learn the policy by group-relative gradients: a rollout is judged against its group's mean and spread."""
    random, policy = np.random.default_rng(seed), np.zeros((SKIP + 1, _FEATURES))
    for _ in range(_STEPS):
        order = random.permutation(len(memories))
        gradients, rewards = np.zeros((_GROUP, *policy.shape)), np.zeros(_GROUP)
        for rollout in range(_GROUP):
            bank = _Bank()
            for memory in order.tolist():
                features, nearest = bank.observe(memories[memory])
                odds = np.exp(policy @ features)
                action = int(random.choice(len(odds), p=odds / odds.sum()))
                gradients[rollout] += np.outer(np.eye(len(odds))[action] - odds / odds.sum(), features)
                bank.apply(action, memory, memories[memory], nearest)
            found = [bank.search(query) for query in queries]
            prices = (_PRICE_OF_A_MEMORY_SENT * max(len(each) - TOP_K, 0) for each in found)
            rewards[rollout] = np.mean(
                [(need in each) - price for need, each, price in zip(needed, found, prices, strict=True)]
            )
        policy += _RATE * np.tensordot((rewards - rewards.mean()) / (rewards.std() + 1e-6), gradients, 1) / _GROUP
    return policy


class MemoryR1(Baseline):
    def __init__(self, embedder: Embedder, policy_for: Callable[[str], Floats]) -> None:
        self._embedder = embedder
        self._policy_for = policy_for
        self._bank = _Bank()
        self._texts: list[str] = []

    def add(self, text: str) -> None:
        vector = self._embedder.embed([text])[0]
        features, nearest = self._bank.observe(vector)
        self._bank.apply(int((self._policy_for(text) @ features).argmax()), len(self._texts), vector, nearest)
        self._texts.append(text)

    def recall(self, query: str) -> Recalled:
        found = self._bank.search(self._embedder.embed([query])[0])
        return Recalled([self._texts[index] for index in found], found)
