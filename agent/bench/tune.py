"""Searches the settings on a user's labelled histories, and checks the winner on a part that it never saw."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ...memory import Embedder, InputError
from ...memory.settings import from_preset
from .datasets import History
from .recall import confidence_interval, found_share, replay
from .scratch import scratch_memory

_RANGES = {
    "alpha": (0.3, 0.9),
    "tau": (0.15, 0.45),
    "gamma": (0.97, 0.999),
    "lexical_weight": (0.2, 1.4),
    "neighbour_weight": (0, 1),
    "speaker_weight": (0, 0.6),
    "session_weight": (0, 0.6),
    "time_weight": (0, 0.8),
    "statement_weight": (0, 0.3),
    "importance_weight": (0, 0.3),
}
_LEAST_QUESTIONS = 6


def split(histories: Sequence[History]) -> tuple[list[History], list[History]]:
    """Split off a third to check the winner on: whole histories if there are several, or else questions."""
    if sum(len(history.questions) for history in histories) < _LEAST_QUESTIONS:
        raise InputError(
            f"Tuning needs at least {_LEAST_QUESTIONS} questions with evidence, and many more to mean much."
        )
    shuffle = random.Random(0).sample
    if len(histories) > 2:
        shuffled = shuffle(histories, len(histories))
        return shuffled[round(len(shuffled) / 3) :], shuffled[: round(len(shuffled) / 3)]
    pairs = [(history.turns, shuffle(history.questions, len(history.questions))) for history in histories]
    return (
        [History(turns, questions[len(questions) // 3 :]) for turns, questions in pairs],
        [History(turns, questions[: len(questions) // 3]) for turns, questions in pairs],
    )


def tune(
    histories: Sequence[History],
    own: Mapping[str, Any],
    embedder: Embedder,
    trials: int,
    advance: Callable[[int], None],
) -> dict[str, Any]:
    from sklearn.model_selection import ParameterSampler

    def scores(part: Sequence[History], settings: Mapping[str, Any]) -> list[float]:
        shares: list[float] = []
        for history in part:
            with scratch_memory(embedder, settings={**own, **settings}) as memory:
                replay(memory, history)
                shares += [
                    found_share(memory.recall(each.text, learn=False, at=each.at).hits, each)
                    for each in history.questions
                ]
        advance(1)
        return shares

    searched, aside = split(histories)
    grid = {name: np.linspace(*ends, 13).round(3).tolist() for name, ends in _RANGES.items()}
    current = {name: getattr(from_preset("adaptive", own), name) for name in _RANGES}
    sampled: Any = ParameterSampler(grid, trials, random_state=0)
    candidates: list[dict[str, float]] = [current, *sampled]
    means = [float(np.mean(scores(searched, each))) for each in candidates]
    winner = candidates[int(np.argmax(means))]
    before, after = scores(aside, current), scores(aside, winner)
    return {
        "searched": {
            "questions": sum(len(each.questions) for each in searched),
            "current": means[0],
            "tuned": max(means),
        },
        "kept_aside": {"questions": len(before), "current": float(np.mean(before)), "tuned": float(np.mean(after))},
        "gain_interval": confidence_interval(np.subtract(after, before).tolist()),
        "settings": {name: winner[name] for name in _RANGES},
    }
