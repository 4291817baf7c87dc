"""The paper's experiment on our reconstruction: which memories stay strong, what is recalled, and at what cost."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from ...memory import Embedder
from ...memory.base.tokens import count_tokens
from ...memory.method import Floats
from ...memory.settings import from_preset
from ..plots import Panel
from .answerer import Answerer
from .baselines import TOP_K, Baseline, Preset, memory_r1
from .baselines.history import WINDOW, RollingSummary, Window
from .baselines.mem0 import Mem0
from .baselines.vectors import ExpireSpan, Oblivion, SuperLocalMemory, VectorSearch, train_spans
from .scratch import scratch_folder, scratch_memory
from .simulation import Simulation, Topics, load_topics, similarities

PUBLISHED = {"gap": 0.039, "gap_cosine_only": 0.024, "tokens": 39_000, "full_tokens": 231_000, "saving": 0.832}
SLOW = ("mem0", "rolling summary")
"""These run on one order of the queries."""

Maker = Callable[[ExitStack], Baseline]


@dataclass
class Run:
    figures: dict[str, float | None]
    weights: list[list[float]] = field(default_factory=list[list[float]])
    """By turn, the mean of each topic."""


def run(baseline: Baseline, order: Sequence[int], *, traced: bool = False) -> Run:
    topics, tokens_in = load_topics(), cache(count_tokens)
    for text in topics.memories:
        baseline.add(text)
    history = sum(map(tokens_in, topics.memories))
    sent = full = 0
    precise: list[float] = []
    found: list[bool] = []
    astray: list[bool] = []
    trace: list[list[float]] = []
    for query in order:
        text, need = topics.queries[query], int(topics.needs[query])
        recalled, on_topic = baseline.recall(text), topics.topic_of == topics.topic_of[need]
        history += tokens_in(text)
        sent, full = sent + tokens_in(text) + sum(map(tokens_in, recalled.texts)), full + history
        if recalled.memories is not None:
            # A method that ranks nothing is judged on all that it sends.
            judged = list(recalled.memories if isinstance(baseline, Window) else recalled.memories[:TOP_K])
            precise.append(on_topic[judged].sum() / max(len(judged), TOP_K))
            found.append(need in recalled.memories)
        astray += (~on_topic[list(recalled.activated or ())]).tolist()
        if traced and (weights := baseline.weights()) is not None:
            trace.append(_by_topic(weights, topics))
    final = None if (weights := baseline.weights()) is None else _by_topic(weights, topics)
    figures = {
        "gap": final and final[0] - final[-1],
        "control": final and final[-1],
        **{
            name: float(np.mean(values)) if values else None
            for name, values in (("false_activations", astray), ("precision", precise), ("found", found))
        },
        "tokens": sent,
        "saving": 1 - sent / full,
    }
    if isinstance(baseline, Simulation):
        figures["long_term"] = int(baseline.strengths.long_term.sum())
    return Run(figures, trace)  # pyright: ignore[reportArgumentType]


def methods(embedder: Embedder, default: Embedder, answerer: Answerer | None, *, with_mem0: bool) -> dict[str, Maker]:
    """Return the makers by name. All have the paper's `embedder`, but for the default preset, which has its own."""
    spans, policies = _trained_on_other_topics(embedder)
    makers: dict[str, Maker] = {
        "paper": lambda stack: Preset(stack.enter_context(scratch_memory(embedder, "paper"))),
        "adaptive": lambda stack: Preset(stack.enter_context(scratch_memory(default))),
        "no memory": lambda _: Window(0),
        "full history": lambda _: Window(None),
        "sliding window": lambda _: Window(WINDOW),
        "vector search": lambda _: VectorSearch(embedder),
        "oblivion": lambda _: Oblivion(embedder),
        "superlocalmemory": lambda _: SuperLocalMemory(embedder),
        "expire-span": lambda _: ExpireSpan(embedder, spans),
        "memory-r1": lambda _: memory_r1.MemoryR1(embedder, policies),
    }
    if with_mem0:
        complete = answerer.complete if answerer else None
        makers["mem0"] = lambda stack: stack.enter_context(
            closing(Mem0(stack.enter_context(scratch_folder()), embedder, complete))
        )
    if answerer:
        makers["rolling summary"] = lambda _: RollingSummary(answerer.complete)
    return makers


def ablations(embedder: Embedder) -> Iterator[tuple[str, Maker]]:
    known = similarities(load_topics(), embedder, from_preset("paper", {"engine": "tuned"}))

    def make(settings: dict[str, Any], _: ExitStack, *, by_weight: bool = True) -> Baseline:
        return Simulation(known, from_preset("paper", settings), by_weight=by_weight)

    for gate, decay, migration in product(("hybrid", "cosine"), ("fixed", "learned"), ("on", "off")):
        settings = {
            "alpha": 0.6 if gate == "hybrid" else 1,
            "decay": decay,
            "migration_step": 0.02 if migration == "on" else 0,
        }
        yield f"{gate}, {decay}, migration {migration}", partial(make, settings)
    yield "keywords only", partial(make, {"alpha": 0})
    yield "ranked by cos", partial(make, {}, by_weight=False)


def over_orders(
    make: Maker, orders: int, turns: int = 100, *, traced: bool = False
) -> tuple[dict[str, Any], list[list[float]]]:
    """Run a method on several orders of the queries. Return each figure's mean and spread, and one run's weights."""
    runs: list[Run] = []
    for seed in range(orders):
        with ExitStack() as stack:
            runs.append(run(make(stack), load_topics().order(seed, turns), traced=traced and not seed))
    values = {name: [value for each in runs if (value := each.figures[name]) is not None] for name in runs[0].figures}
    return {
        name: {"mean": float(np.mean(each)), "sd": float(np.std(each))} if each else None
        for name, each in values.items()
    }, runs[0].weights


def panels(traces: dict[str, list[list[float]]]) -> list[Panel]:
    topics = load_topics()
    counts = Counter[int](topics.topic_of[topics.needs].tolist())
    labels = [f"{name} ({counts[index]})" for index, name in enumerate(topics.names)]
    return [
        Panel(
            name,
            "turn",
            "mean weight of a topic (its queries)",
            range(1, len(trace) + 1),
            dict(zip(labels, np.transpose(trace).tolist(), strict=True)),
        )
        for name, trace in traces.items()
    ]


def _by_topic(weights: Floats, topics: Topics) -> list[float]:
    return (np.bincount(topics.topic_of, weights) / np.bincount(topics.topic_of)).tolist()


def _trained_on_other_topics(embedder: Embedder) -> tuple[Callable[[str], Floats], Callable[[str], Floats]]:
    """Return Expire-Span's and Memory-R1's parameters by text: learned on odd topics for even ones, and the reverse."""
    topics = load_topics()

    @cache
    def trained(fold: int) -> tuple[Floats, Floats]:
        own: list[int] = np.flatnonzero(topics.topic_of % 2 == fold).tolist()
        memories = embedder.embed([topics.memories[index] for index in own])
        asked = {query: own.index(need) for query, need in enumerate(topics.needs.tolist()) if need in own}
        runs = [
            [(turn, asked[query]) for turn, query in enumerate(topics.order(seed), 1) if query in asked]
            for seed in range(1_000, 1_020)
        ]
        queries = embedder.embed([topics.queries[query] for query in asked])
        return train_spans(memories, runs), memory_r1.train(memories, queries, list(asked.values()))

    def for_text(text: str) -> tuple[Floats, Floats]:
        return trained(1 - int(topics.topic_of[topics.memories.index(text)]) % 2)

    return lambda text: for_text(text)[0], lambda text: for_text(text)[1]
