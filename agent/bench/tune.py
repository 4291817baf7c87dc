"""Fits the chance that a memory helps to labelled histories, and checks the fit on a part that it never saw."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...memory import Embedder, InputError
from ...memory.method import Floats
from ...memory.recall.relevance import UNFITTED
from ...memory.understand.reader_training import rebuild
from .datasets import History, Question
from .embedding_cache import default_embedder, minilm
from .filler import read_data
from .recall import confidence_interval, found_share, is_kept_aside, same_words
from .scratch import scratch_memory

_LEAST_QUESTIONS = 6
# The files together would count for much more than so many questions each, and the largest for nearly all.
_QUESTIONS_OF_A_FILE = 60
# How many requests of each kind that need no memory are put to a history, and what one counts for. In daily use they
# far outnumber the labelled questions. That a history is silent on a question is hard to tell, and counts for little.
_NEED_NOTHING = {"unrelated": (15, 16), "steering": (4, 16), "unanswerable": (6, 0.05)}
_PROMPT, _NAMING_SOMETHING, _ASKING_SOMETHING = 16, 1.5, 0.2
_MISREAD = 0.04
_SHRINKAGE, _LOOSENESS = 0.02, 30


@dataclass(frozen=True)
class _Example:
    signals: Mapping[str, Floats]
    needs: Mapping[str, float]
    evidence: Floats | None
    """Each candidate's share of the question's evidence. None if the request needs no memory."""
    weight: float


def split(histories: Sequence[History]) -> tuple[list[History], list[History]]:
    """Split off two parts in five to check the fit on: whole histories if there are several, or else requests."""
    if len(histories) > 2:
        fitted = [each for at, each in enumerate(histories) if not is_kept_aside(at)]
        return fitted, [each for at, each in enumerate(histories) if is_kept_aside(at)]

    def part(history: History, aside: bool) -> History:
        lists = {name: getattr(history, name) for name in ("questions", "steering", "prompts")}
        kept = {
            name: [each for at, each in enumerate(own) if is_kept_aside(at) == aside] for name, own in lists.items()
        }
        return replace(history, **kept)

    return [part(each, False) for each in histories], [part(each, True) for each in histories]


def tune(
    files: Sequence[Sequence[History]], own: Mapping[str, Any], embedder: Embedder, advance: Callable[[int], None]
) -> dict[str, Any]:
    """Fit to the histories of each file. It advances twice for each history."""
    if sum(len(history.questions) for each in files for history in each) < _LEAST_QUESTIONS:
        raise InputError(
            f"Tuning needs at least {_LEAST_QUESTIONS} questions with evidence, and many more to mean much."
        )
    parts = list(map(split, files))
    examples: list[_Example] = []
    for fitted, _ in parts:
        weight = (_QUESTIONS_OF_A_FILE / max(sum(len(each.questions) for each in fitted), 1)) ** 0.5
        for history in fitted:
            examples += _examples(history, weight, own, embedder)
            advance(1)
    weights = _fit_shares([each for each in examples if each.evidence is not None]) | _fit_need(examples)
    weights = {name: round(value, 2) for name, value in weights.items()}

    def scores(histories: Sequence[History]) -> tuple[list[float], list[float]]:
        before, after = (_found(histories, {**own, **more}, embedder) for more in ({}, {"relevance": weights}))
        advance(len(histories))
        return before, after

    def means(before: Sequence[float], after: Sequence[float]) -> dict[str, float]:
        return {"questions": len(before), "current": float(np.mean(before)), "tuned": float(np.mean(after))}

    searched, aside = (scores([history for part in parts for history in part[index]]) for index in (0, 1))
    return {
        "searched": means(*searched),
        "kept_aside": means(*aside),
        "gain_interval": confidence_interval(np.subtract(aside[1], aside[0]).tolist()),
        "settings": {"relevance": weights},
    }


def train_reader() -> list[Path]:
    """Rebuild the reader's weights for the two embedding models that camer ships them for."""
    return rebuild([default_embedder(), minilm()])


def _found(histories: Sequence[History], settings: Mapping[str, Any], embedder: Embedder) -> list[float]:
    shares: list[float] = []
    for history in histories:
        with scratch_memory(embedder, settings=settings) as memory:
            memory.add_many(history.turns)
            asked = same_words(history).questions
            shares += [found_share(memory.recall(each.text, learn=False, at=each.at).hits, each) for each in asked]
    return shares


def _examples(history: History, weight: float, own: Mapping[str, Any], embedder: Embedder) -> Iterator[_Example]:
    requests, sample = read_data("requests.yaml"), random.Random(len(history.turns)).sample
    idle = [(text, worth) for kind, (count, worth) in _NEED_NOTHING.items() for text in sample(requests[kind], count)]
    idle += [(text, _PROMPT) for text in (*history.steering, *history.prompts)]
    asked = [(each, weight) for each in same_words(history).questions]
    with scratch_memory(embedder, settings=own) as memory:
        memory.add_many(history.turns)
        refs = {record.id: record.ref for record in memory}
        for question, worth in (*asked, *((Question(text, "", frozenset()), worth) for text, worth in idle)):
            if not (found := memory.scored(question.text, question.at)):
                continue
            signals, needs = found.evidence.signals, found.evidence.needs
            if not question.evidence:
                # Prompts have no labels. Most need nothing, but one that asks or names something of the past may well.
                is_prompt, asks = question.text in history.prompts, needs["past"] + needs["advice"] > 0.3
                doubted = _ASKING_SOMETHING if asks else _NAMING_SOMETHING if needs["names"] else worth
                yield _Example(signals, needs, None, doubted if is_prompt else worth)
                continue
            held = [refs[row.id] for row in found.pool.found.rows]
            shares = np.array([1 / held.count(ref) if ref in question.evidence else 0 for ref in held])
            if shares.any():
                yield _Example(signals, needs, shares / shares.sum(), worth)


def _fit_shares(examples: Sequence[_Example]) -> dict[str, float]:
    """Fit the memories' signals so that the evidence of each question gets as large a share as it can."""
    import scipy.optimize

    if not examples:
        raise InputError(
            "No question's evidence is among the memories that a search looks at, so nothing can be fitted."
        )
    names = [name for name in examples[0].signals if name not in UNFITTED]
    signals = np.vstack([np.column_stack([each.signals[name] for name in names]) for each in examples])
    fixed = np.concatenate([sum(UNFITTED[name] * each.signals[name] for name in UNFITTED) for each in examples])  # pyright: ignore
    wanted = np.concatenate([each.weight * each.evidence for each in examples if each.evidence is not None]) @ signals
    sizes, worth = [len(each.signals[names[0]]) for each in examples], np.array([each.weight for each in examples])
    starts = np.cumsum([0, *sizes[:-1]])

    def loss_and_slope(weights: Floats) -> tuple[float, Floats]:
        odds = np.exp(signals @ weights + fixed)
        totals = np.add.reduceat(odds, starts)
        loss = worth @ np.log(totals) - wanted @ weights + _SHRINKAGE * weights @ weights
        return float(loss), (odds * np.repeat(worth / totals, sizes)) @ signals - wanted + 2 * _SHRINKAGE * weights

    optimizer: Any = scipy.optimize
    best = optimizer.minimize(loss_and_slope, np.zeros(len(names)), jac=True, method="L-BFGS-B")
    # A signal that these histories never show keeps the weight that it has.
    return {
        name: weight
        for name, weight, seen in zip(names, best.x.tolist(), np.count_nonzero(signals, axis=0).tolist(), strict=True)
        if seen
    }


def _fit_need(examples: Sequence[_Example]) -> dict[str, float]:
    from sklearn.linear_model import LogisticRegression

    # The reader misses some questions. A close match must then be enough.
    unread = [
        replace(each, needs={**each.needs, "past": 0, "advice": 0}, weight=_MISREAD * each.weight)
        for each in examples
        if each.evidence is not None
    ]
    names, examples = list(examples[0].needs), [*examples, *unread]
    needs = np.array([[each.needs[name] for name in names] for each in examples])
    model: Any = LogisticRegression(C=_LOOSENESS, fit_intercept=False, max_iter=1_000)
    model.fit(needs, [each.evidence is not None for each in examples], [each.weight for each in examples])
    fitted = zip(names, model.coef_[0].tolist(), np.count_nonzero(needs, axis=0).tolist(), strict=True)
    return {name: weight for name, weight, seen in fitted if seen}
