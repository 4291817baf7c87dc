"""Measures whether weight puts first the matter that keeps coming up, among several that fit a question alike."""

import random
from collections.abc import Callable, Mapping
from typing import Any

from ...memory import Embedder
from .filler import filler, read_data
from .scratch import scratch_memory

_TURNS, _MENTIONS = 150, 6

METHODS: dict[str, dict[str, Any]] = {"with weight": {}, "without": {"top_k": 0}}


def score(
    settings: Mapping[str, Any], embedder: Embedder, trials: int, advance: Callable[[int], None]
) -> dict[str, dict[str, float]]:
    """Score recall with and without weight. The live matter comes up six times in 150 turns, two others once each."""
    data, results = read_data("matters.yaml"), {name: {"first": 0.0, "sent": 0.0} for name in METHODS}
    for trial in range(trials):
        choose, kind = random.Random(trial), data["kinds"][trial % len(data["kinds"])]
        facts = {
            matter: kind["fact"].format(matter=matter, number=choose.randint(2, 28))
            for matter in choose.sample(data["matters"], len(data["matters"]))
        }
        live, *others = choose.sample(list(facts), 3)
        mentioned = zip(choose.sample(data["mentions"], _MENTIONS + 2), [*[live] * _MENTIONS, *others], strict=True)
        turns = [*filler(_TURNS - _MENTIONS - 2), *(text.format(matter=matter) for text, matter in mentioned)]
        choose.shuffle(turns)
        for name, values in METHODS.items():
            with scratch_memory(embedder, settings={**settings, **values}) as memory:
                for text in (*facts.values(), *turns):
                    memory.recall(text)
                    memory.add(text)
                sent = [hit.record.text for hit in memory.recall(kind["question"]).hits if hit.lane != "standing"]
            results[name]["first"] += (sent[:1] == [facts[live]]) / trials
            results[name]["sent"] += (facts[live] in sent) / trials
        advance(1)
    return results
