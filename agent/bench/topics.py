"""Our reconstruction of CAMeR-Bench: memories in topics, and queries that each need one of them."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ...memory.method import Ints
from ..settings.yaml_file import read_yaml
from .filler import DATA


@dataclass(frozen=True)
class Topics:
    names: list[str]
    """From the busiest to the control."""
    memories: list[str]
    topic_of: Ints
    queries: list[str]
    needs: Ints

    def order(self, seed: int, turns: int = 100) -> list[int]:
        """The queries, shuffled anew for each round of them."""
        random, count = np.random.default_rng(seed), len(self.queries)
        return np.concatenate([random.permutation(count) for _ in range(-(-turns // count))])[:turns].tolist()


@cache
def load_topics() -> Topics:
    data = read_yaml(DATA / "retention.yaml").data
    memories: list[str] = []
    queries: list[tuple[str, int]] = []
    for topic in data.values():
        queries += [(text, len(memories) + int(number) - 1) for text, number in topic["queries"]]
        memories += topic["memories"]
    topic_of = np.repeat(np.arange(len(data)), [len(topic["memories"]) for topic in data.values()])
    return Topics(
        list(data), memories, topic_of, [text for text, _ in queries], np.array([need for _, need in queries])
    )
