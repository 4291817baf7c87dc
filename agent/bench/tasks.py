"""Scripts of several sessions, in which an early fact decides the last step."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...memory import Embedder
from ...memory.base.tokens import count_tokens
from .answerer import Answerer
from .baselines import Baseline, Preset
from .baselines.history import WINDOW, Window
from .baselines.vectors import VectorSearch
from .filler import filler, read_data
from .scratch import scratch_memory

# Unrelated turns between the fact and the step. The scripts take these in turn.
_GAPS = (6, 30, 60, 120)


@dataclass(frozen=True)
class Script:
    history: list[str]
    fact: str
    step: str
    right: list[str]


def scripts() -> list[Script]:
    found: list[Script] = []
    for index, each in enumerate(read_data("tasks.yaml")["scripts"]):
        opening, *between = filler(_GAPS[index % len(_GAPS)] + 1, seed=index)
        between.insert(len(between) // 2, each["alike"])
        found.append(Script([opening, each["fact"], *between], each["fact"], each["step"], each["right"]))
    return found


def score(
    embedder: Embedder, papers: Embedder, answerer: Answerer | None, limit: int | None, advance: Callable[[int], None]
) -> dict[str, Any]:
    makers: dict[str, Callable[[ExitStack], Baseline]] = {
        "adaptive": lambda stack: Preset(stack.enter_context(scratch_memory(embedder))),
        "paper": lambda stack: Preset(stack.enter_context(scratch_memory(papers, "paper"))),
        "sliding window": lambda _: Window(WINDOW, keeps_queries=False),
        "vector search": lambda _: VectorSearch(embedder),
        "full history": lambda _: Window(None, keeps_queries=False),
    }
    outcomes: dict[str, list[dict[str, float]]] = {name: [] for name in makers}
    for script in scripts()[:limit]:
        for name, make in makers.items():
            with ExitStack() as stack:
                outcomes[name].append(_outcome(script, make(stack), answerer))
        advance(1)
    return {name: _summary(each) for name, each in outcomes.items()}


def _outcome(script: Script, baseline: Baseline, answerer: Answerer | None) -> dict[str, float]:
    for text in script.history:
        baseline.recall(text)
        baseline.add(text)
    start = time.perf_counter()
    texts = sorted(baseline.recall(script.step).texts, key=script.history.index)
    outcome = {
        "milliseconds": (time.perf_counter() - start) * 1_000,
        "key_fact": float(script.fact in texts),
        "relevant_tokens": count_tokens(script.fact) * (script.fact in texts),
        "tokens": sum(map(count_tokens, texts)),
    }
    if answerer:
        answer = answerer.answer(texts, script.step).casefold()
        outcome["completed"] = any(word.casefold() in answer for word in script.right)
    return outcome


def _summary(outcomes: list[dict[str, float]]) -> dict[str, Any]:
    means = {name: float(np.mean([each[name] for each in outcomes])) for name in outcomes[0]}
    return {
        "scripts": len(outcomes),
        "key_fact": means["key_fact"],
        "relevant_share": means["relevant_tokens"] / (means["tokens"] or 1),
        "tokens": means["tokens"],
        "milliseconds": float(np.median([each["milliseconds"] for each in outcomes])),
        "completed": means.get("completed"),
    }
