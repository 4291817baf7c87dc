"""The one number that decides: the chance that a memory helps with a request.

It is the chance that the request needs a memory at all, times this memory's share of the evidence. Each is a weighted
sum of evidence.py's signals. `camer bench tune` fits the weights, and relevance.json has those that are shipped.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ..method import Floats
from ..records import ASSISTANT, MACHINE_SPEAKERS
from ..settings import MemorySettings
from ..understand.reader import Reading
from .candidates import Pool
from .evidence import lift_above_restatements, needs_of, signals_of
from .query import Query

SHIPPED = Path(__file__).with_name("relevance.json")

UNFITTED = {"importance": 1.0, "goal": 5.0, "task": 3.0, "project": -5.0}
"""No labelled set has core keywords, tasks or projects, so these weights are set by hand."""

_RIVALS = 20  # Several memories can help, so many that fit alike do not take all of each other's chance.
_SEVERAL_FACTS = 0.25  # A question about the past often takes several facts, so the best leaves more to the rest.
_HIGHEST_SCORE = 500  # more would overflow
_TOKENS_OF_A_LABEL, _CHARACTERS_OF_A_TOKEN = 10, 4
_IF_SENSITIVE = 20  # To send a private trouble in vain costs more than its tokens.
_MAY_BE_SENSITIVE = 0.25
_SAME_TOPIC = 0.4  # a plain cosine. Where most memories are on one topic, centring takes that topic out too.
_IF_MISREAD = 0.04  # The reader misses some requests, so the best match gets this much need if it is a fact of yours.
_BEARS_ON, _MANY_WORDS, _BARE_QUESTION, _MAY_LAST = 0.25, 0.6, 0.6, 0.3

IRRELEVANT = "not relevant enough"
UNRELATED = "about something else"
SENSITIVE = "sensitive, and not clearly what the question is about"


@dataclass(frozen=True)
class Evidence:
    cosine: Floats
    signals: dict[str, Floats]
    needs: dict[str, float]
    """The signals of the request as a whole."""
    shares: dict[str, Floats]
    """What each signal adds to a memory's score."""
    score: Floats
    need: float
    """The chance that the request needs a memory."""
    elsewhere: float
    """The evidence that a small store's imagined memories have."""
    least_need: Floats

    @property
    def chance(self) -> Floats:
        odds = np.exp(np.minimum(self.score, _HIGHEST_SCORE))
        share = odds / (np.sort(odds)[-_RIVALS:].sum() + self.elsewhere)
        return np.maximum(self.need, self.least_need) * share ** (1 - _SEVERAL_FACTS * self.needs["past"])


def weights_for(model: str, settings: MemorySettings) -> dict[str, float]:
    """Return the weights that were fitted for this embedder or else for the default one, with the user's own."""
    fitted = _shipped().get(model) or next(iter(_shipped().values()))
    return UNFITTED | fitted | {str(name): weight for name, weight in settings.relevance.items()}


def weigh(pool: Pool, query: Query, weights: Mapping[str, float]) -> Evidence:
    signals = signals_of(pool, query)
    shares = {name: weights[name] * values for name, values in signals.items()}
    score = np.sum(list(shares.values()), axis=0)
    if ASSISTANT not in query.speakers:
        shares["restated"] = lift_above_restatements(pool, score)
        score = score + shares["restated"]
    cosine = (pool.plain @ query.plain(query.vector)).astype(np.float64)
    needs = needs_of(signals, cosine, query)
    need = (1 + np.tanh(sum(weights[name] * value for name, value in needs.items()) / 2)) / 2
    elsewhere = pool.imagined * np.exp(
        weights["speaker"] + weights["told"] * query.reading.past + weights["own_words"] * query.reading.advice
    )
    is_fact = np.array([row.lasting > 0.5 for row in pool.found.rows])
    least = _IF_MISREAD * (is_fact & (score == score.max()) & (signals["words"] > 0)) * (1 - query.reading.steering)
    return Evidence(cosine, signals, needs, shares, score, need, elsewhere, least)


def rough_tokens(pool: Pool) -> Floats:
    return _TOKENS_OF_A_LABEL + np.array([row.characters for row in pool.found.rows]) / _CHARACTERS_OF_A_TOKEN


def not_worth_sending(pool: Pool, asked: Reading, evidence: Evidence, settings: MemorySettings) -> dict[int, str]:
    """Return the memories whose chance is not worth their tokens, by position, each with the reason."""
    if not settings.min_chance:
        return {}
    rows, signals = pool.found.rows, evidence.signals
    is_sensitive = np.array([row.sensitive > _MAY_BE_SENSITIVE for row in rows])
    cost = rough_tokens(pool) * np.where(is_sensitive, _IF_SENSITIVE, 1)
    nearness = np.max([signals[name] for name in ("meaning", "goal", "neighbours")], axis=0)
    bears_on = (nearness > _BEARS_ON) | np.any([signals[name] > 0 for name in ("time", "identifier", "task")], axis=0)
    bears_on |= evidence.cosine > _SAME_TOPIC
    # What a person stated needs less, and a fact of theirs or an item of a list may be like the request in nothing.
    is_stated = np.array([row.speaker not in MACHINE_SPEAKERS for row in rows]) & (signals["question"] < _BARE_QUESTION)
    is_own = np.array([row.lasting > _MAY_LAST for row in rows]) | (asked.many > 0.5 and asked.agenda < 0.5)
    may_help = is_stated & (is_own | (nearness > _BEARS_ON / 3) | (signals["words"] > _MANY_WORDS * 2 / 3))
    may_go = bears_on | (~is_sensitive & (may_help | (signals["words"] > _MANY_WORDS)))
    is_unlikely = evidence.chance < settings.min_chance * cost / 100
    reasons = np.select([is_unlikely, ~may_go & is_sensitive, ~may_go], [IRRELEVANT, SENSITIVE, UNRELATED], "")
    return {place: why for place, why in enumerate(reasons.tolist()) if why}


@cache
def _shipped() -> dict[str, dict[str, float]]:
    return json.loads(SHIPPED.read_text("utf-8"))["weights"]
