"""A query's pool of memories with their evidence, and the hits that are made of it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from ..core import Core
from ..method import Floats, Ints
from ..records import Hit
from ..store.memories import require_embedder
from ..upkeep import retention
from .candidates import Pool, gather
from .evidence import Evidence, weigh
from .query import Query, Situation, read_query
from .related import Related
from .reranker import rerank


@dataclass(frozen=True)
class Scored:
    core: Core
    query: Query
    pool: Pool
    evidence: Evidence

    def ranking(self, weight: Floats) -> Floats:
        pool, query, cosine = self.pool, self.query, self.evidence.cosine
        match self.core.settings.ranking:
            case "evidence":
                return self.evidence.score
            case "weight":
                return weight * cosine
            case "retention":
                to_goal = None if query.goal is None else (pool.vectors @ query.goal).astype(np.float64)
                relevance = retention.goal_relevance(pool.found.rows, to_goal, query.place, query.now)
                return retention.retention(cosine, retention.importance(pool.found, pool.registry), relevance)

    def best_first(self, score: Floats) -> Ints:
        """The later of two equals comes first."""
        return np.lexsort((-self.pool.found.ids, -score))

    def hits(self, positions: Iterable[int], score: Floats) -> dict[int, Hit]:
        """By position in the pool, in the order given. A memory forgotten meanwhile is left out."""
        ids = {self.pool.found.rows[index].id: int(index) for index in positions}
        records = {record.id: record for record in self.core.store.memories.records(ids)}
        shown = self.evidence.signals if self.core.settings.ranking == "evidence" else {}
        signals = {name: values.astype(np.float64).tolist() for name, values in shown.items()}
        return {
            index: Hit(
                records[memory],
                "deep",
                float(score[index]),
                float(self.evidence.cosine[index]),
                signals={name: values[index] for name, values in signals.items() if values[index]},
            )
            for memory, index in ids.items()
            if memory in records
        }

    def related(self, hits: Iterable[Hit]) -> Related:
        return Related(self.core, self.pool, self.query.vector, {hit.record.id: hit for hit in hits})


def score(
    core: Core, text: str, situation: Situation, least: int, within: Collection[int] | None = None
) -> Scored | None:
    """None if there is nothing to score."""
    lexicon = core.store.lexicon
    if not text or (totals := lexicon.totals()) is None:
        return None
    query = read_query(core, text, totals.speakers, situation)
    with core.store.database.read():
        # Another process may have written, or even reindexed, while the model ran.
        require_embedder(core.store.database, core.embedder.name)
        pool = (current := lexicon.totals()) and gather(core, query, current, least, within)
    if not pool or not pool.found.rows:
        return None
    evidence = weigh(pool, query, core.settings)
    return Scored(core, query, pool, rerank(core, query, pool, evidence) if core.settings.reranker else evidence)
