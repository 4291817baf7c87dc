"""The second stage of a search: the signals that say how well each candidate bears on the query. Pure functions."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np

from ..base.words import terms
from ..importance import closeness, importance_of
from ..method import Floats, Vectors
from ..records import ASSISTANT, USER
from ..store.rows import Row, Words
from .candidates import Pool
from .query import Query

_BM25_SATURATION = 1.2
_LENGTH_DISCOUNT = 0.3  # BM25's b: how much a memory's length counts against its shared words
# What spreads from one memory to those around it is its meaning, and this much of its words.
_WORDS_SHARE = 0.5
# How much of that carries over.
_FROM_QUESTION, _FROM_PREVIOUS, _FROM_NEXT, _FROM_TWO_AWAY = 1.0, 1 / 3, 1 / 2, 1 / 6
# Only what a neighbour has beyond this share of a memory's own relevance counts, or long runs on one topic win.
_OWN_SHARE = 0.3
_SPREAD_OF_UNRELATED = 0.06
_SHORT_QUESTION = 80
# "We use pytest" is a lasting fact too, so a little of it stays: enough to put this project's word on the matter first.
_IF_LASTING = 0.3
_SAME_MATTER = 0.5


def signals_of(pool: Pool, query: Query) -> dict[str, Floats]:
    """Return each signal's value for every candidate. docs/method.md says what they mean."""
    rows, asked = pool.found.rows, query.reading
    meaning = centred_cosine(pool.vectors, query.vector, pool.mean)
    held = Words.of([row.terms for row in rows])
    words = bm25(pool, held)
    fit = meaning + _WORDS_SHARE * words
    is_wanted = np.array([row.speaker in query.speakers for row in rows])
    lasting = np.array([row.lasting for row in rows])
    signals: dict[str, Any] = {
        "meaning": meaning,
        "rank": standing_among(meaning, pool.imagined),
        "words": np.sqrt(words),
        "identifier": (np.sign(held.counts(list(pool.rarity))) * list(pool.rarity.values())).max(axis=1, initial=0),
        "neighbours": from_neighbours(pool, fit) * (1 - asked.advice),
        "session": best_of_session(rows, fit) - fit,
        # The fewer that are from the period, the more it tells.
        "time": pool.in_period * np.log((len(rows) + pool.imagined + 1) / (pool.in_period.sum() + 1)),
        "speaker": is_wanted,
        # A long question tells things too.
        "question": [row.question_share * min(_SHORT_QUESTION / row.characters, 1) for row in rows],
        "steering": [row.steering for row in rows],
        "told": np.array([row.speaker == USER for row in rows]) * asked.past * (1 - asked.you_said),
        "own_words": is_wanted * asked.advice,
        "own_fact": lasting * asked.advice,
        "breadth": -meaning * asked.many,
        "importance": importance_of(pool.found, pool.registry),
        "project": from_elsewhere(rows, query) if query.project else 0,
        "goal": 0 if query.goal is None else centred_cosine(pool.vectors, query.goal, pool.mean),
        "task": closeness(rows, query.place) if query.place else 0,
    }
    return {name: np.broadcast_to(values, len(rows)).astype(np.float64) for name, values in signals.items()}


def needs_of(signals: Mapping[str, Floats], cosine: Floats, query: Query) -> dict[str, float]:
    """Return the signals that say whether a request needs a memory at all."""
    asked = query.reading
    return {
        "base": 1,
        "past": asked.past,
        "advice": asked.advice,
        "impersonal": asked.impersonal,
        "idle": asked.steering,
        # Not the centred cosine: where most memories are on one topic, centring takes that topic out too.
        "match": float(np.maximum(cosine, signals["goal"]).max()),
        "names": float(signals["identifier"].max()),
    }


def centred_cosine(vectors: Vectors, query: Vectors, mean: Vectors) -> Floats:
    """Cosine once the mean is taken out of both sides. A generic memory is near everything only before that."""
    vectors, query = vectors - mean, query - mean
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) * np.linalg.norm(query)
    return (vectors @ query / np.maximum(lengths, 1e-9)).astype(np.float64)


def standing_among(meaning: Floats, imagined: int) -> Floats:
    """Return 0 for the last by meaning, and log n for the first of n. Unlike a cosine, it is the same for any model."""
    place = len(meaning) + 1 - np.searchsorted(np.sort(meaning), meaning, "right")
    return np.log((len(meaning) + imagined + 1) / (place + imagined / (1 + np.exp(meaning / _SPREAD_OF_UNRELATED))))


def bm25(pool: Pool, held: Words) -> Floats:
    """Return the score as a share of the query's total IDF, so that a long query's stray word counts for little."""
    counts, idf = held.counts(list(pool.idf)), np.array(list(pool.idf.values()))
    damping = _BM25_SATURATION * (1 - _LENGTH_DISCOUNT + _LENGTH_DISCOUNT * held.lengths / pool.average_terms)
    return (idf * counts * (_BM25_SATURATION + 1) / (counts + damping[:, None])).sum(axis=1) / (idf.sum() or 1)


def from_neighbours(pool: Pool, relevance: Floats) -> Floats:
    """An answer rarely repeats the words of its question, so relevance spreads along the conversation."""
    rows, own = pool.found.rows, relevance.tolist()
    position = {row.id: index for index, row in enumerate(rows)}
    # One slot for each direction, as a memory that was repeated has several successors.
    gains = [[0.0] * 4 for _ in rows]

    def spread(source: int, target: int, slot: int, share: float) -> None:
        gains[target][slot] = max(gains[target][slot], share * (own[source] - _OWN_SHARE * max(own[target], 0)))

    for index, row in enumerate(rows):
        if (before := position.get(row.previous or 0)) is None or not (bond := _bond(rows[before], row)):
            continue
        asked = rows[before].question_share > 0 and rows[before].speaker != row.speaker
        spread(before, index, 0, bond * (_FROM_QUESTION if asked else _FROM_PREVIOUS))
        spread(index, before, 1, bond * _FROM_NEXT)
        if (earlier := position.get(rows[before].previous or 0)) is not None:
            spread(earlier, index, 2, bond * _FROM_TWO_AWAY)
            spread(index, earlier, 3, bond * _FROM_TWO_AWAY)
    return np.array([sum(each) for each in gains])


def _bond(earlier: Row, later: Row) -> float:
    """Two notes in a row by the user are separate. A person's run of chat messages, or of passages, is not."""
    if earlier.speaker != later.speaker:
        return 1
    return 0.5 if later.origin or (later.speaker != USER and later.session) else 0


def best_of_session(rows: list[Row], relevance: Floats) -> Floats:
    best: defaultdict[object, float] = defaultdict(float)
    for row, value in zip(rows, relevance.tolist(), strict=True):
        best[row.session or row.id] = max(best[row.session or row.id], value)
    return np.array([best[row.session or row.id] for row in rows])


def from_elsewhere(rows: list[Row], query: Query) -> Floats:
    """What people say of themselves belongs everywhere, and a query that names a project is about that one."""
    others = {row.project for row in rows if row.project and row.project != query.project}
    unnamed = {
        each for each in others if not (name := set(terms(PurePath(each).name))) or not name <= query.terms.keys()
    }
    return np.array(
        [row.project in unnamed and (_IF_LASTING if row.lasting > 0.5 else 1) for row in rows], dtype=np.float64
    )


def lift_above_restatements(pool: Pool, score: Floats) -> Floats:
    """What the user said outranks the assistant's reply about it."""
    rows, lift = pool.found.rows, np.zeros(len(score))
    position = {row.id: index for index, row in enumerate(rows)}
    for index, row in enumerate(rows):
        if row.speaker == ASSISTANT and (said := position.get(row.previous or 0)) is not None:
            stated = rows[said].speaker == USER and rows[said].question_share < 0.5
            if stated and pool.plain[said] @ pool.plain[index] > _SAME_MATTER:
                lift[said] = max(lift[said], score[index] - score[said] + 0.01)
    return lift
