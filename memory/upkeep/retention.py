"""How much a memory is worth keeping at hand. Pure functions."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import takewhile
from operator import eq

import numpy as np

from ..method import Floats
from ..records import ASSISTANT, QUOTED_SPEAKERS
from ..store.rows import Row, Rows, Words
from ..understand import speech

HIGH, _PERSONAL, MIDDLE, _PLAIN, _LOW = 0.9, 0.6, 0.5, 0.3, 0.1

_INSISTS = re.compile(
    r"\b(?:remember (?:that|this|to|my|i)|^remember|don['’]?t (?:ever|forget)|keep in mind|note that|important:"
    r"|from now on|always|never|must|mustn['’]t|cannot|can['’]t (?:eat|have|use)|allergic|not allowed)\b",
    re.I,
)
# Each activation closes this share of the distance between the base value and 1.
_RAISED_BY_USE = 0.01
_RECENCY_SECONDS = 24 * 3_600


def base_importance(text: str, speaker: str) -> float:
    if speaker in QUOTED_SPEAKERS:
        return _PLAIN
    if speech.is_small_talk(text):
        return _LOW
    if speaker == ASSISTANT:
        return _PLAIN
    if any(_INSISTS.search(sentence.strip()) for sentence in speech.statements(text)):
        return HIGH
    return _PERSONAL if speech.is_personal(text) else _PLAIN


def importance(found: Rows, registry: Mapping[str, float]) -> Floats:
    """0.7 * base + 0.3 * sigmoid(sum of registry weight * keyword score)"""
    base = (
        1 - (1 - np.array([row.importance for row in found.rows])) * (1 - _RAISED_BY_USE) ** found.strengths.activations
    )
    keywords = Words.of([row.keywords for row in found.rows])
    scored = keywords.values(registry, 0) / (keywords.places + 2)  # stored best first, they score 1/2, 1/3 and so on
    return 0.7 * base + 0.3 / (1 + np.exp(-np.bincount(keywords.rows, scored, len(found.rows))))


def closeness(rows: Sequence[Row], place: str) -> Floats:
    """1 at the current goal, 1/2 one step away in the task's tree, and 0 outside the task."""
    here = place.split("/")

    def of(there: list[str]) -> float:
        shared = len(list(takewhile(bool, map(eq, here, there))))
        return 1 / (1 + len(here) + len(there) - 2 * shared) if shared else 0

    return np.array([of(row.place.split("/")) if row.place else 0.0 for row in rows])


def goal_relevance(rows: Sequence[Row], cosine_to_goal: Floats | None, place: str | None, now: datetime) -> Floats:
    """With no goal open, recency stands in."""
    if cosine_to_goal is None:
        ages = np.array([(now - datetime.fromisoformat(row.at)).total_seconds() for row in rows])
        return np.exp(-np.maximum(ages, 0) / _RECENCY_SECONDS)
    similarity = np.maximum(cosine_to_goal, 0)
    return (similarity + closeness(rows, place)) / 2 if place else similarity


def retention(cosine: Floats, importance: Floats, goal_relevance: Floats) -> Floats:
    return 0.5 * (cosine + 1) / 2 + 0.3 * importance + 0.2 * goal_relevance
