"""The first stage of a search: a pool of memories worth scoring, at a cost that does not grow with history."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from ..core import Core
from ..method import Flags, Floats, Vectors
from ..store.lexicon import Totals
from ..store.rows import Rows
from .query import Query

# The mean of a few memories is not what is generic, so it counts as if this many blank ones were among them.
_BLANK_MEMORIES = 30
_NEIGHBOURHOODS = 20
_WIDER_CIRCLE = 400


@dataclass(frozen=True)
class Pool:
    found: Rows
    vectors: Vectors
    in_period: Flags
    mean: Vectors
    """What all of this user's memories have in common."""
    idf: dict[str, float]
    """For each of the query's terms, scaled by its weight in the query."""
    average_terms: float
    circle: list[int]
    """The ids of a wider circle around the query, in which to look for later statements."""
    registry: Mapping[str, float]


def gather(core: Core, query: Query, totals: Totals, least: int = 0, within: Collection[int] | None = None) -> Pool:
    """Call it inside one read of the store. `least` is how many results the caller wants."""
    store, settings = core.store, core.settings
    mean = (settings.centring * totals.vector_sum / (totals.memories + _BLANK_MEMORIES)).astype(np.float32)
    idf = _idf(query, store.lexicon.frequencies(list(query.terms)), totals.memories)
    limit = max(settings.candidates, least) if settings.candidates else None
    direction = query.vector - mean
    if query.goal is not None:
        direction += np.float32(settings.goal_weight) * (query.goal - mean)

    circle = store.nearest(direction, limit and max(limit, _WIDER_CIRCLE), within)
    ids = set(store.nearest(direction, limit, circle))
    if limit:
        lexical = store.lexicon.matching(idf, limit // 2) if settings.lexical_weight else []
        dated = store.dates.within(query.said_in, query.about)
        timely = store.nearest(direction, limit // 2, dated) if dated else []
        ids.update(lexical, timely)
        if settings.neighbour_weight:
            best = store.nearest(direction, _NEIGHBOURHOODS, ids)
            beside = store.memories.neighbours({*best, *lexical[: _NEIGHBOURHOODS // 2], *timely[:5]})
            ids.update(beside, store.memories.neighbours(beside))

    found = store.memories.rows(ids if within is None else ids.intersection(within))
    in_period = np.isin(found.ids, list(store.dates.within(query.said_in, query.about, found.ids)))
    average_terms = totals.terms / totals.memories or 1
    return Pool(found, store.vectors(found.ids), in_period, mean, idf, average_terms, circle, core.registry.weights())


def _idf(query: Query, frequencies: Counter[str], memories: int) -> dict[str, float]:
    counts: Floats = np.array([frequencies[term] for term in query.terms], dtype=np.float64)
    idf = np.log1p((memories - counts + 0.5) / (counts + 0.5))
    return {term: weight * value for (term, weight), value in zip(query.terms.items(), idf.tolist(), strict=True)}
