"""Ranks a query's scored memories, and makes hits of them. relevance.py does the scoring."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .. import importance
from ..method import Floats, Ints
from ..records import Hit
from ..settings import MemorySettings
from .candidates import Index, Pool
from .query import Query
from .related import Related
from .relevance import Evidence


@dataclass(frozen=True)
class Scored:
    index: Index
    settings: MemorySettings
    query: Query
    pool: Pool
    evidence: Evidence

    def ranking(self, weight: Floats) -> Floats:
        pool, query, cosine = self.pool, self.query, self.evidence.cosine
        match self.settings.ranking:
            case "evidence":
                return self.evidence.chance
            case "weight":
                return weight * cosine
            case "retention":
                to_goal = None if query.goal is None else (pool.plain @ query.plain(query.goal)).astype(np.float64)
                relevance = importance.goal_relevance(pool.found.rows, to_goal, query.place, query.now)
                return importance.retention(cosine, importance.importance_of(pool.found, pool.registry), relevance)

    def best_first(self, score: Floats) -> Ints:
        """Return the pool's positions, best first. Of two equal memories, the later comes first."""
        return np.lexsort((-self.pool.found.ids, -score))

    def hits(self, positions: Iterable[int], score: Floats) -> dict[int, Hit]:
        """Return the hits at these positions of the pool, in order. A memory forgotten meanwhile is left out."""
        ids = {self.pool.found.rows[place].id: int(place) for place in positions}
        records = {record.id: record for record in self.index.memories.records(ids)}
        shown = self.evidence.shares if self.settings.ranking == "evidence" else {}
        signals = {name: values.astype(np.float64).tolist() for name, values in shown.items()}
        return {
            place: Hit(
                records[memory],
                "deep",
                float(score[place]),
                float(self.evidence.cosine[place]),
                signals={name: values[place] for name, values in signals.items() if values[place]},
            )
            for memory, place in ids.items()
            if memory in records
        }

    def related(self, hits: Iterable[Hit]) -> Related:
        return Related(
            self.index, self.settings.same_matter, self.pool, self.query, {hit.record.id: hit for hit in hits}
        )
