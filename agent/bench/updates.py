"""Does a later statement reach the prompt whenever the earlier one does?"""

from collections.abc import Callable, Mapping
from typing import Any

from ...memory import Embedder
from ..settings.yaml_file import read_yaml
from .filler import DATA, filler
from .scratch import scratch_memory

_TURNS_APART = 300


def pairs() -> list[tuple[str, str, str, str]]:
    """The kind, the earlier statement, the later one and the question."""
    return [(kind, *pair) for kind, listed in read_yaml(DATA / "updates.yaml").data.items() for pair in listed]


def score(settings: Mapping[str, Any], embedder: Embedder, advance: Callable[[int], None]) -> dict[str, Any]:
    """One history holds all the pairs, so each is also a distraction for the others."""
    listed, chatter = pairs(), filler(2 * _TURNS_APART)
    history = [
        *(pair[1] for pair in listed),
        *chatter[:_TURNS_APART],
        *(pair[2] for pair in listed),
        *chatter[_TURNS_APART:],
    ]
    results: dict[str, Any] = {kind: {"pairs": 0, "earlier": 0, "both": 0, "missed": []} for kind, *_ in listed}
    with (
        scratch_memory(embedder, settings=settings) as memory,
    ):
        for text in history:
            memory.recall(text)
            memory.add(text)
            advance(1)
        for kind, earlier, later, question in listed:
            recalled = {hit.record.text for hit in memory.recall(question, learn=False).hits}
            results[kind]["pairs"] += 1
            results[kind]["earlier"] += earlier in recalled
            results[kind]["both"] += {earlier, later} <= recalled
            results[kind]["missed"] += [later] * (earlier in recalled and later not in recalled)
    return results
