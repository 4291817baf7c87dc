"""The second stage of a search: how well each candidate bears on the query. Pure functions over the pool."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from ..base.words import terms
from ..importance import closeness, importance_of
from ..method import Flags, Floats, Vectors
from ..records import ASSISTANT, MACHINE_SPEAKERS, USER
from ..settings import MemorySettings
from ..store.rows import Row, Words
from ..understand.intent import Intent, has_many_answers
from .candidates import Pool
from .query import GOAL_WEIGHT, Query

_BM25_SATURATION = 1.2
_LENGTH_DISCOUNT = 0.3  # BM25's b: how much a memory's length counts against its shared words
# How much of a neighbour's relevance carries over, before `neighbour_weight`.
_FROM_QUESTION, _FROM_PREVIOUS, _FROM_NEXT, _FROM_TWO_AWAY = 1.0, 1 / 3, 1 / 2, 1 / 6
# Only what a neighbour has beyond this share of a memory's own relevance counts, or long runs on one topic win.
_OWN_SHARE = 0.3
_TYPICAL_TERMS = 12
_FROM_THE_TASK = 0.2
# "We use pytest" is personal too, so a little of it stays: enough to put this project's word on the matter first.
_OF_ANOTHER_PROJECT, _IF_PERSONAL = 0.5, 0.3
_SAME_MATTER = 0.5
_LAST_SAID, _HALVED_AFTER = 4, 12

# The centred cosine that makes any memory relevant, and one in which someone speaks of themselves.
_CLOSE = {Intent.IMPERSONAL: (0.5, 0.5), Intent.PERSONAL: (0.35, 0.25), Intent.ADVICE: (0.35, 0.17)}
_CLOSE_IF_LASTING = 0.08
# One word in common lifts the cosine. If that is still under this, the word has another sense there.
_CLOSE_WITH_ONE_WORD = 0.33
# Words alone do, if there are several, they are most of the query's, and the meaning is not far off.
_COVERAGE, _CLOSE_WITH_WORDS = 0.6, 0.25
# Meaning and words agree on the best memory of all.
_CLOSE_IF_BEST = 0.38
_MAY_ANSWER = 0.3
_GENERIC = 0.1
# How far a score may fall behind the best: for a question about the past, and beside a memory that is relevant.
_GAP_TO_BEST, _GAP_BESIDE_ANOTHER, _SUPPORT_BESIDE_ANOTHER = 1.6, 0.6, 0.5


@dataclass(frozen=True)
class Evidence:
    cosine: Floats
    signals: dict[str, Floats]
    score: Floats
    """The sum of the signals."""
    support: Floats
    """The part that depends on the query. It says whether a memory is relevant at all."""
    meaning: Floats
    """The centred cosine."""
    shared_terms: Floats
    coverage: Floats
    """The share of the query's IDF that those terms have."""


def score_candidates(pool: Pool, query: Query, settings: MemorySettings) -> Evidence:
    """Score each candidate against the query, as a sum of named signals."""
    rows = pool.found.rows
    closeness_of_meaning = centred_cosine(pool.vectors, query.vector, pool.mean)
    lexical, shared, coverage = bm25(pool)
    meaning, words = settings.meaning_weight * closeness_of_meaning, settings.lexical_weight * lexical
    relevance = meaning + words
    signals: dict[str, Any] = {
        "meaning": meaning,
        "words": words,
        "neighbours": settings.neighbour_weight * from_neighbours(pool, relevance),
        "time": settings.time_weight * pool.in_period,
        "session": settings.session_weight * best_of_session(rows, relevance),
        "speaker": settings.speaker_weight * np.array([row.speaker in query.speakers for row in rows]),
        "statement": settings.statement_weight * informativeness(rows),
        "importance": settings.importance_weight * importance_of(pool.found, pool.registry),
    }
    if query.goal is not None:
        signals["goal"] = GOAL_WEIGHT * centred_cosine(pool.vectors, query.goal, pool.mean)
    if query.place:
        signals["task"] = GOAL_WEIGHT * _FROM_THE_TASK * closeness(rows, query.place)
    if query.project and settings.filters:
        signals["project"] = -_OF_ANOTHER_PROJECT * from_elsewhere(rows, query)
    if pool.latest:
        signals["time"] = signals["time"] + _LAST_SAID * settings.time_weight * recency(pool)
    score = np.sum(list(signals.values()), axis=0)
    if settings.filters and ASSISTANT not in query.speakers:
        signals["restated"] = lift_above_restatements(pool, score)
        score = score + signals["restated"]
    cosine = (pool.vectors @ query.vector).astype(np.float64)
    support = np.maximum(meaning, settings.meaning_weight * cosine) + words
    support += signals["neighbours"] + signals["time"] + np.maximum(signals.get("goal", 0), 0)
    return Evidence(cosine, signals, score, support, closeness_of_meaning, shared, coverage)


def centred_cosine(vectors: Vectors, query: Vectors, mean: Vectors) -> Floats:
    """Cosine once the mean is taken out of both sides. A generic memory is near everything only before that."""
    vectors, query = vectors - mean, query - mean
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) * np.linalg.norm(query)
    return (vectors @ query / np.maximum(lengths, 1e-9)).astype(np.float64)


def bm25(pool: Pool) -> tuple[Floats, Floats, Floats]:
    """The score, how many terms are shared, and their IDF.

    The first and last are shares of the query's total IDF, so that one stray word of a long query counts for little.
    """
    terms = Words.of([row.terms for row in pool.found.rows])
    counts, idf = terms.counts(list(pool.idf)), np.array(list(pool.idf.values()))
    damping = _BM25_SATURATION * (1 - _LENGTH_DISCOUNT + _LENGTH_DISCOUNT * terms.lengths / pool.average_terms)
    scores = (idf * counts * (_BM25_SATURATION + 1) / (counts + damping[:, None])).sum(axis=1)
    has, total = np.sign(counts), idf.sum() or 1
    return scores / total, has.sum(axis=1), (has * idf).sum(axis=1) / total


def recency(pool: Pool) -> Floats:
    """Return 1 for what was said last, and less for what came before it."""
    place = {memory: 0.5 ** (index / _HALVED_AFTER) for index, memory in enumerate(pool.latest)}
    return np.array([place.get(row.id, 0.0) for row in pool.found.rows])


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
        [row.project in unnamed and (_IF_PERSONAL if row.personal else 1) for row in rows], dtype=np.float64
    )


def informativeness(rows: list[Row]) -> Floats:
    """What people state about themselves tells more than what they ask, and a sentence more than a word."""
    lengths = np.clip([row.terms.count("\t") + 1 for row in rows], 3, 30)
    return np.array([row.personal - row.question_share for row in rows]) + np.log(lengths / _TYPICAL_TERMS) / 2


def lift_above_restatements(pool: Pool, score: Floats) -> Floats:
    """What the user said outranks the assistant's reply about it."""
    rows, lift = pool.found.rows, np.zeros(len(score))
    position = {row.id: index for index, row in enumerate(rows)}
    for index, row in enumerate(rows):
        if row.speaker == ASSISTANT and (said := position.get(row.previous or 0)) is not None:
            stated = rows[said].speaker == USER and rows[said].question_share < 0.5
            if stated and pool.vectors[said] @ pool.vectors[index] > _SAME_MATTER:
                lift[said] = max(lift[said], score[index] - score[said] + 0.01)
    return lift


def relevant(pool: Pool, query: Query, evidence: Evidence, settings: MemorySettings) -> Flags:
    least, rows = settings.min_relevance, pool.found.rows
    support, behind = evidence.support, evidence.score.max() - evidence.score
    # Where most memories are on one topic, centring takes that topic out too.
    meaning = np.maximum(evidence.meaning, evidence.cosine - _GENERIC)
    if not least:
        return np.ones(len(rows), dtype=np.bool_)
    if query.goal is not None:
        return support >= least
    may_answer = max(meaning.max(), evidence.coverage.max() / 2) >= _MAY_ANSWER
    if query.intent >= Intent.PAST or (query.intent is Intent.OWN_FACT and may_answer):
        supported = support >= (np.where(pool.in_period, 0, 2 * least) if query.said_in else least / 2)
        if (
            has_many_answers(query.text) and not query.said_in
        ):  # the items of a list may resemble nothing in the question
            supported |= np.array([row.speaker not in MACHINE_SPEAKERS and row.question_share < 1 for row in rows])
        return supported & (behind <= _GAP_TO_BEST)
    close, close_if_own = _CLOSE[min(query.intent, Intent.ADVICE)]
    is_own = np.array([row.personal for row in rows], dtype=np.bool_)
    own_bar = np.where(evidence.shared_terms == 1, max(close_if_own, _CLOSE_WITH_ONE_WORD), close_if_own)
    has_the_words = (evidence.shared_terms >= min(2, len(pool.idf))) & (evidence.coverage >= _COVERAGE)
    strong = (meaning >= np.where(is_own, own_bar, close)) | (has_the_words & (meaning >= _CLOSE_WITH_WORDS))
    strong |= pool.lasting & (
        meaning >= (_CLOSE_IF_LASTING if query.intent >= Intent.ADVICE else 2 * _CLOSE_IF_LASTING)
    )
    strong |= (behind == 0) & (evidence.shared_terms >= 1) & (meaning >= _CLOSE_IF_BEST)
    if strong.any():  # the request is about something that the memory knows
        strong |= (behind <= _GAP_BESIDE_ANOTHER) & (support >= _SUPPORT_BESIDE_ANOTHER)
    return strong & (support >= least)
