"""Measures whether a later statement reaches the prompt whenever the earlier one does."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ...memory import Embedder, Memory
from .filler import filler, read_data
from .scratch import scratch_memory

_TURNS_APART = 300


class Pair(NamedTuple):
    kind: str
    earlier: str
    later: str
    question: str


def histories() -> list[tuple[list[Pair], list[str]]]:
    """Return each file's pairs with one history that holds them all, so that each pair distracts from the others."""
    announced, everyday = (read_data(name) for name in ("updates.yaml", "everyday_updates.yaml"))
    plain = [Pair(kind, *pair) for kind, listed in announced.items() for pair in listed]
    halved = [
        Pair(f"everyday {kind}{', held out' * half}", *pair)
        for kind in announced
        for half in (0, 1)
        for pair in everyday[kind][half::2]
    ]
    return [(plain, _history(plain, [])), (halved, _history(halved, everyday["chatter"]))]


def _history(pairs: Sequence[Pair], related: Sequence[str]) -> list[str]:
    unrelated = filler(2 * _TURNS_APART)
    return [
        *(pair.earlier for pair in pairs),
        *related[::2],
        *unrelated[:_TURNS_APART],
        *(pair.later for pair in pairs),
        *related[1::2],
        *unrelated[_TURNS_APART:],
    ]


def score(settings: Mapping[str, Any], embedder: Embedder, advance: Callable[[int], None]) -> dict[str, Any]:
    results: dict[str, Any] = {}
    for pairs, history in histories():
        with scratch_memory(embedder, settings=settings) as memory:
            for text in history:
                memory.recall(text)
                memory.add(text)
                advance(1)
            results |= measure(memory, pairs)
    return results


def measure(memory: Memory, pairs: Sequence[Pair]) -> dict[str, Any]:
    """Count the pairs recalled, by kind. The earlier statement has `brought` its later one, or `strays`: any other."""
    results: dict[str, Any] = {}
    for kind, earlier, later, question in pairs:
        recalled = {hit.record.text for hit in memory.recall(question, learn=False).hits}
        brought = _brought_along(memory, earlier)
        row = results.setdefault(kind, {"pairs": 0, "earlier": 0, "both": 0, "brought": 0, "strays": 0, "missed": []})
        row["pairs"] += 1
        row["earlier"] += earlier in recalled
        row["both"] += {earlier, later} <= recalled
        row["brought"] += later in brought
        row["strays"] += len(brought - {later})
        row["missed"] += [later] * (earlier in recalled and later not in recalled)
    return results


def _brought_along(memory: Memory, statement: str) -> set[str]:
    """Return the later statements that a search for this one ranks just before it."""
    found = [hit.record.text for hit in memory.search(statement, 10, with_later=True)]
    return set(found[: found.index(statement)]) if statement in found else set()
