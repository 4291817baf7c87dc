"""The first stage of a search: a pool of memories worth scoring, at a cost that does not grow with history."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..importance import Registry
from ..method import Flags, Floats, Ints, Vectors
from ..settings import MemorySettings
from ..store.indexes import Dates, Lexicon, Totals, VectorSearch
from ..store.memories import MemoryTable
from ..store.rows import Rows
from ..understand.reader import unit
from .query import Query
from .redundancy import notice_pattern

# The mean of a few memories is not what is generic, so it counts as if this many blank ones were among them.
_BLANK_MEMORIES = 30
_USUAL_SIZE = 300
_NEIGHBOURHOODS = 20
_WIDER_CIRCLE = 400
_GOAL_WEIGHT = 0.5  # in a task, the whole goal counts half as much as the subtask in hand
_MAY_BE_PERSONAL = 0.1
_AWAY_FROM_NOTICES = 0.7


@dataclass(frozen=True)
class Index:
    """The ways to find memories: by id, meaning, words and date, with what is known of their importance."""

    memories: MemoryTable
    vectors: VectorSearch
    lexicon: Lexicon
    dates: Dates
    registry: Registry


@dataclass(frozen=True)
class Pool:
    found: Rows
    vectors: Vectors
    plain: Vectors
    """Without what the embedder puts into every vector, so that their cosines mean the same for any model."""
    in_period: Flags
    mean: Vectors
    """What all of this user's memories have in common."""
    idf: dict[str, float]
    """For each of the query's terms, scaled by its weight in the query."""
    average_terms: float
    circle: list[int]
    """The ids of a wider circle around the query, in which to look for later statements."""
    registry: Mapping[str, float]
    rarity: dict[str, float]
    """For each of the query's identifiers that a memory has: 1 if only one has it, and less if more do."""
    imagined: int
    """How many unrelated memories a small store is thought to have too, so that its best is not good by default."""


class KnownVectors:
    """The vectors that one recall has read, since each read from a distant server costs a round trip."""

    def __init__(self, search: VectorSearch, pool: Pool) -> None:
        self._search, self._mean = search, pool.mean
        self._known: dict[int, Vectors] = dict(zip(pool.found.ids.tolist(), pool.vectors, strict=True))

    def of(self, ids: Sequence[int]) -> Vectors:
        if new := sorted(set(ids) - self._known.keys()):
            self._known.update(zip(new, self._search.of(np.array(new)), strict=True))
        return np.array([self._known[each] for each in ids])

    def centred(self, ids: Sequence[int]) -> Vectors:
        """Return them as unit vectors, without what all memories share."""
        return unit(self.of(ids) - self._mean)


def gather(
    index: Index,
    settings: MemorySettings,
    query: Query,
    totals: Totals,
    least: int = 0,
    within: Collection[int] | None = None,
) -> Pool | None:
    """Return the memories worth scoring, `least` of them if there are as many. Call it inside one read of the store."""
    nearest, nearest_of = index.vectors.nearest, index.vectors.nearest_of
    blank = _BLANK_MEMORIES * query.origin
    mean = (settings.centring * (totals.vector_sum + blank) / (totals.memories + _BLANK_MEMORIES)).astype(np.float32)
    frequencies = index.lexicon.frequencies([*query.terms, *query.identifiers])
    idf = _idf(query, frequencies, totals.memories)
    rarity = {each: 1 / math.sqrt(frequencies[each]) for each in query.identifiers if frequencies[each]}
    limit = max(settings.candidates, least) if settings.candidates else None
    direction = query.vector - mean
    if query.goal is not None:
        direction += np.float32(_GOAL_WEIGHT) * (query.goal - mean)

    circle = nearest(direction, limit and max(limit, _WIDER_CIRCLE), within)
    ids = set(nearest_of(direction, limit, circle))
    if limit:
        lexical = index.lexicon.matching(idf, limit // 2)
        named = index.lexicon.matching(rarity, limit // 4) if rarity else []
        dated = index.dates.within(query.said_in, query.about)
        timely = nearest(direction, limit // 2, dated) if dated else []
        ids.update(lexical, named, timely)
        stated = sorted(index.memories.statements(dated))  # a period summed up needs some from all over it
        ids.update(stated[:: -(-len(stated) // (2 * limit)) or 1])
        if query.reading.past + query.reading.advice > _MAY_BE_PERSONAL:
            # Long replies have many passages each, and would leave no place for what people said.
            said = {each: states for each, who, states in index.memories.by_people(circle) if who in query.speakers}
            for among in (list(said), [memory for memory, states in said.items() if states]):
                ids.update(nearest_of(direction, limit, among) if among else ())
        best = nearest_of(direction, _NEIGHBOURHOODS, ids)
        beside = index.memories.neighbours({*best, *lexical[: _NEIGHBOURHOODS // 2], *timely[:5]})
        ids.update(beside, index.memories.neighbours(beside))

    found = index.memories.rows(ids if within is None else ids.intersection(within))
    if not found.rows:
        return None
    if limit and settings.filters and len(notices := _commonest_notice(found)) > limit // 3:
        # They have taken the places of all else, so look again, away from what they share.
        shared = (index.vectors.of(notices) - mean).mean(axis=0)
        aside = direction - np.float32(_AWAY_FROM_NOTICES * (direction @ shared) / (shared @ shared or 1)) * shared
        found = index.memories.rows({*found.ids.tolist(), *nearest(aside, limit, within)})
    in_period = np.isin(found.ids, list(index.dates.within(query.said_in, query.about, found.ids)))
    average_terms, vectors = totals.terms / totals.memories or 1, index.vectors.of(found.ids)
    plain, registry = query.plain(vectors), index.registry.weights()
    imagined = max(_USUAL_SIZE - totals.memories, 0)
    return Pool(found, vectors, plain, in_period, mean, idf, average_terms, circle, registry, rarity, imagined)


def _commonest_notice(found: Rows) -> Ints:
    patterns = [notice_pattern(row) for row in found.rows]
    commonest = Counter(filter(None, patterns)).most_common(1)
    return found.ids[[place for place, pattern in enumerate(patterns) if commonest and pattern == commonest[0][0]]]


def _idf(query: Query, frequencies: Counter[str], memories: int) -> dict[str, float]:
    counts: Floats = np.array([frequencies[term] for term in query.terms], dtype=np.float64)
    idf = np.log1p((memories - counts + 0.5) / (counts + 0.5))
    return {term: weight * value for (term, weight), value in zip(query.terms.items(), idf.tolist(), strict=True)}
