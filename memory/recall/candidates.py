"""The first stage of a search: a pool of memories worth scoring, at a cost that does not grow with history."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from ..core import Core
from ..method import Flags, Floats, Ints, Vectors
from ..store.indexes import Totals
from ..store.rows import Rows
from ..understand.intent import Intent
from .noise import notice_pattern
from .query import GOAL_WEIGHT, Query

# The mean of a few memories is not what is generic, so it counts as if this many blank ones were among them.
_BLANK_MEMORIES = 30
_NEIGHBOURHOODS = 20
_WIDER_CIRCLE = 400
_AWAY_FROM_NOTICES = 0.7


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
    lasting: Flags
    """Which are a part of the profile, if the query is about the user's affairs."""
    latest: list[int]
    """What was said last, the latest first, if the query asks where things stood."""


def gather(core: Core, query: Query, totals: Totals, least: int = 0, within: Collection[int] | None = None) -> Pool:
    """Call it inside one read of the store. `least` is how many results the caller wants."""
    store, settings = core.store, core.settings
    mean = (settings.centring * totals.vector_sum / (totals.memories + _BLANK_MEMORIES)).astype(np.float32)
    idf = _idf(query, store.lexicon.frequencies(list(query.terms)), totals.memories)
    limit = max(settings.candidates, least) if settings.candidates else None
    direction = query.vector - mean
    if query.goal is not None:
        direction += np.float32(GOAL_WEIGHT) * (query.goal - mean)

    circle = store.nearest(direction, limit and max(limit, _WIDER_CIRCLE), within)
    ids = set(store.nearest(direction, limit, circle))
    latest = (
        store.dates.latest(limit or _WIDER_CIRCLE) if query.intent is Intent.RESUMING and settings.time_weight else []
    )
    if limit:
        lexical = store.lexicon.matching(idf, limit // 2) if settings.lexical_weight else []
        dated = store.dates.within(query.said_in, query.about)
        timely = store.nearest(direction, limit // 2, dated) if dated else []
        ids.update(lexical, timely)
        stated = sorted(store.memories.statements(dated))  # a period summed up needs some from all over it
        ids.update(stated[:: -(-len(stated) // (2 * limit)) or 1], latest)
        if query.intent >= Intent.ADVICE and settings.speaker_weight:
            # Long replies have many passages each, and would leave no place for what people said.
            said = {each: states for each, who, states in store.memories.by_people(circle) if who in query.speakers}
            for among in (list(said), [memory for memory, states in said.items() if states]):
                ids.update(store.nearest(direction, limit, among) if among else ())
        if settings.neighbour_weight:
            best = store.nearest(direction, _NEIGHBOURHOODS, ids)
            beside = store.memories.neighbours({*best, *lexical[: _NEIGHBOURHOODS // 2], *timely[:5]})
            ids.update(beside, store.memories.neighbours(beside))

    found = store.memories.rows(ids if within is None else ids.intersection(within))
    if limit and settings.filters and len(notices := _commonest_notice(found)) > limit // 3:
        # They have taken the places of all else, so look again, away from what they share.
        shared = (store.vectors(notices) - mean).mean(axis=0)
        aside = direction - np.float32(_AWAY_FROM_NOTICES * (direction @ shared) / (shared @ shared or 1)) * shared
        found = store.memories.rows({*found.ids.tolist(), *store.nearest(aside, limit, within)})
    in_period = np.isin(found.ids, list(store.dates.within(query.said_in, query.about, found.ids)))
    average_terms, vectors = totals.terms / totals.memories or 1, store.vectors(found.ids)
    marked = store.standing.of_memories(found.ids) if Intent.IMPERSONAL < query.intent < Intent.PAST else ()
    lasting = np.isin(found.ids, [memory for memory, *_ in marked])
    return Pool(found, vectors, in_period, mean, idf, average_terms, circle, core.registry.weights(), lasting, latest)


def _commonest_notice(found: Rows) -> Ints:
    patterns = [notice_pattern(row) for row in found.rows]
    commonest = Counter(filter(None, patterns)).most_common(1)
    return found.ids[[index for index, pattern in enumerate(patterns) if commonest and pattern == commonest[0][0]]]


def _idf(query: Query, frequencies: Counter[str], memories: int) -> dict[str, float]:
    counts: Floats = np.array([frequencies[term] for term in query.terms], dtype=np.float64)
    idf = np.log1p((memories - counts + 0.5) / (counts + 0.5))
    return {term: weight * value for (term, weight), value in zip(query.terms.items(), idf.tolist(), strict=True)}
