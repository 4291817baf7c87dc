"""How much a memory is worth keeping at hand, and the registry of the keywords that matter to this user."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import takewhile
from operator import eq

import numpy as np

from .base.words import words
from .method import Floats
from .records import HIGH
from .store.keywords import Dynamic, KeywordTable
from .store.rows import Row, Rows, Words
from .understand.reader import Reading

_PERSONAL, PLAIN, _LOW = 0.6, 0.3, 0.1

# Each activation closes this share of the distance between the base value and 1.
_RAISED_BY_USE = 0.01
_RECENCY_SECONDS = 24 * 3_600

CORE_WEIGHT = 2.0

_START, _GAIN, _FADE = 1.0, 0.1, 0.998
_LIGHTEST = 0.3
# Turns without a use, after which a word that was used once is rare, and any word is stale.
_RARE_AFTER, _STALE_AFTER = 200, 2_000
_MOST_KEYWORDS = 5_000


def base_importance(readings: Sequence[Reading]) -> float:
    """Return the base value of a person's text, from its reading as a whole and then those of its sentences."""
    if any(max(each.rule, each.safety, each.open) > 0.5 for each in readings):
        return HIGH
    if any(each.fact > 0.5 for each in readings):
        return _PERSONAL
    return _LOW if readings[0].steering > 0.5 else PLAIN


def importance_of(found: Rows, registry: Mapping[str, float]) -> Floats:
    """0.7 * base + 0.3 * sigmoid(sum of registry weight * keyword score)"""
    base = (
        1 - (1 - np.array([row.importance for row in found.rows])) * (1 - _RAISED_BY_USE) ** found.strengths.activations
    )
    keywords = Words.of([row.keywords for row in found.rows])
    scored = keywords.values(registry, 0) / (keywords.places + 2)  # stored best first, they score 1/2, 1/3 and so on
    return 0.7 * base + 0.3 / (1 + np.exp(-np.bincount(keywords.rows, scored, len(found.rows))))


def closeness(rows: Sequence[Row], place: str) -> Floats:
    """Return for each memory 1 at the current goal, 1/2 one step away in the task's tree, and 0 outside the task."""
    here = place.split("/")

    def of(there: list[str]) -> float:
        shared = len(list(takewhile(bool, map(eq, here, there))))
        return 1 / (1 + len(here) + len(there) - 2 * shared) if shared else 0

    return np.array([of(row.place.split("/")) if row.place else 0.0 for row in rows])


def goal_relevance(rows: Sequence[Row], cosine_to_goal: Floats | None, place: str | None, now: datetime) -> Floats:
    """Return how much each memory bears on the open goal. With no goal open, recency stands in."""
    if cosine_to_goal is None:
        ages = np.array([(now - datetime.fromisoformat(row.at)).total_seconds() for row in rows])
        return np.exp(-np.maximum(ages, 0) / _RECENCY_SECONDS)
    similarity = np.maximum(cosine_to_goal, 0)
    return (similarity + closeness(rows, place)) / 2 if place else similarity


def retention(cosine: Floats, importance: Floats, goal_relevance: Floats) -> Floats:
    return 0.5 * (cosine + 1) / 2 + 0.3 * importance + 0.2 * goal_relevance


def _faded(entry: Dynamic, turn: int) -> float:
    return entry.weight * _FADE ** (turn - entry.turn)


def normalised(weight: float) -> float:
    """Scale a keyword's weight so that 1 stays 1, and no amount of use reaches a core keyword's weight."""
    return CORE_WEIGHT * weight / (1 + weight)


def weights_of(entries: Mapping[str, Dynamic], turn: int) -> dict[str, float]:
    return {word: normalised(_faded(entry, turn)) for word, entry in entries.items()}


def after_uses(known: Mapping[str, Dynamic], uses: Counter[str], turn: int) -> dict[str, Dynamic]:
    """Return the new entries of the words that were used."""
    return {
        word: Dynamic(_faded(known[word], turn) + _GAIN * count, known[word].uses + count, turn)
        if word in known
        else Dynamic(_START + _GAIN * (count - 1), count, turn)
        for word, count in uses.items()
    }


def to_prune(entries: Mapping[str, Dynamic], turn: int) -> set[str]:
    weights = {word: _faded(entry, turn) for word, entry in entries.items()}
    pruned = {
        word
        for word, entry in entries.items()
        if weights[word] < _LIGHTEST or turn - entry.turn > (_RARE_AFTER if entry.uses == 1 else _STALE_AFTER)
    }
    return pruned.union(sorted(entries.keys() - pruned, key=lambda word: (-weights[word], word))[_MOST_KEYWORDS:])


def core_weights(core_keywords: Iterable[str]) -> dict[str, float]:
    return {word: CORE_WEIGHT for phrase in core_keywords for word in words(phrase)}


class Registry:
    """The keywords' weights as of the last upkeep. They are read from the store again only after the next."""

    def __init__(self, table: KeywordTable, core_keywords: Iterable[str]) -> None:
        self._table = table
        self._core = core_weights(core_keywords)
        self._loaded: tuple[Collection[object], Mapping[str, float]] = ([], self._core)

    def weights(self) -> Mapping[str, float]:
        if (versions := self._table.versions()) != self._loaded[0]:
            weights: dict[str, float] = {}
            for scope, turn, _ in versions:
                weights |= weights_of(self._table.of_scope(scope), turn)  # a scope's own come last, and win
            self._loaded = versions, weights | self._core
        return self._loaded[1]
