"""Chooses what goes into the prompt: pins, then the paper's top k, then the best evidence that it missed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from . import copies
from .method import Vectors
from .records import Hit, Record
from .settings import MemorySettings
from .speech import question_share
from .tokens import count_tokens

# The date, the speaker and the quotes around a memory in the prompt.
_TOKENS_AROUND_A_MEMORY = 18
_PASSAGES_OF_ONE_TEXT = 3
_LEFT_OUT_SHOWN = 5


@dataclass(frozen=True)
class Contender:
    hit: Hit
    vector: Vectors
    origin: int
    """The first passage of the text that it is part of."""
    relevant: bool

    @property
    def id(self) -> int:
        return self.hit.record.id


def fill(
    pins: Sequence[Hit],
    contenders: Sequence[Contender],
    by_weight: Mapping[int, float],
    message: str,
    recent: Sequence[str],
    settings: MemorySettings,
) -> tuple[list[Hit], list[Hit]]:
    """Returns the prompt's memories, and the best that were left out.

    `contenders` come best evidence first. `by_weight` has w * cos for those that may be weighted, best first.
    """
    objections = {each.id: "not relevant enough" for each in contenders if not each.relevant}
    standing = [each for each in contenders if each.relevant]
    if settings.filters:
        standing = _distinct(_new_to_the_prompt(standing, message, recent, objections), objections)
    deep = {each.id: each.hit for each in standing}
    weighted = [memory for memory in by_weight if memory in deep][: settings.top_k]
    queue = [replace(deep.pop(memory), lane="weighted", score=by_weight[memory]) for memory in weighted]

    chosen: list[Hit] = []
    most = settings.max_memories or settings.top_k
    left = settings.max_tokens - sum(count_tokens(pin.record.text) for pin in pins)
    for hit in [*queue, *deep.values()]:
        if len(chosen) == most:
            objections[hit.record.id] = f"not among the best {most}"
        elif (cost := tokens_in_prompt(hit.record)) > left and settings.max_tokens:
            objections[hit.record.id] = f"its {cost} tokens would pass the budget"
        else:
            chosen.append(hit)
            left -= cost
    left_out = [each for each in contenders if each.id in objections][:_LEFT_OUT_SHOWN]
    return [*pins, *chosen], [replace(each.hit, note=objections[each.id]) for each in left_out]


def tokens_in_prompt(record: Record) -> int:
    return _TOKENS_AROUND_A_MEMORY + count_tokens(record.text) + count_tokens(record.question or "")


def _new_to_the_prompt(
    contenders: Sequence[Contender], message: str, recent: Sequence[str], objections: dict[int, str]
) -> list[Contender]:
    for each in contenders:
        text = each.hit.record.text
        # A word or two turns up in any text by chance.
        if any(text in said if len(text) > 20 else text == said.strip() for said in recent):
            objections[each.id] = "already in the recent exchanges"
        elif text == message and question_share(message) == 1:
            objections[each.id] = "the same question as this one"
    return [each for each in contenders if each.id not in objections]


def _distinct(contenders: Sequence[Contender], objections: dict[int, str]) -> list[Contender]:
    """A near-copy gives its place to the memory that says it better."""
    if not contenders:
        return []
    vectors = np.array([each.vector for each in contenders])
    close = vectors @ vectors.T > copies.WORTH_COMPARING
    kept: dict[int, Contender] = {}
    passages: Counter[int] = Counter()
    for index, each in enumerate(contenders):
        while each.id not in kept and each.id not in objections:
            rivals = (int(other) for other in np.flatnonzero(close[index]) if other != index)
            better = (other for other in rivals if _gives_way(each, contenders[other], objections))
            if (heir := next(better, None)) is not None:
                objections[each.id] = f"a near-copy of memory {contenders[heir].id}"
                index, each = heir, contenders[heir]
            elif passages[each.origin] == _PASSAGES_OF_ONE_TEXT:
                objections[each.id] = "enough of the same text is there"
            else:
                passages[each.origin] += 1
                kept[each.id] = each
    return list(kept.values())


def _gives_way(copy: Contender, other: Contender, objections: Mapping[int, str]) -> bool:
    return other.id not in objections and copies.adds_nothing(copy.hit.record, other.hit.record)
