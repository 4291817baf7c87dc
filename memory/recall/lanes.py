"""Chooses what goes into the prompt: pins, then the paper's top k, then the best evidence that it missed."""

import math
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..method import Vectors
from ..records import Hit, Record
from ..settings import MemorySettings
from ..text.speech import question_share, statements
from ..text.tokens import count_tokens
from . import near_copies
from .query import Situation
from .related import Related

# The id, the date, the speaker and the quotes around a memory in the prompt.
_TOKENS_AROUND_A_MEMORY = 21
_PASSAGES_OF_ONE_TEXT = 3
_LEFT_OUT_SHOWN = 5
# Distinct memories beyond those that fit, for when one is too long. Comparing them all would take most of a recall.
_SPARES = 8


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
    related: Related,
    in_prompt: tuple[str, Situation],
    settings: MemorySettings,
) -> tuple[list[Hit], list[Hit]]:
    """Returns the prompt's memories, and the best that were left out.

    `contenders` come best evidence first. `by_weight` has w * cos for those that may be weighted, best first.
    `in_prompt` is the message, and what else the prompt holds.
    """
    objections = {each.id: "not relevant enough" for each in contenders if not each.relevant}
    standing = [each for each in contenders if each.relevant]
    if settings.filters:
        enough = _SPARES + max(settings.max_memories, settings.top_k) if settings.weighted_among else len(standing)
        objections |= {each.id: why for each in standing if (why := _already_there(each.hit.record, *in_prompt))}
        standing = _distinct([each for each in standing if each.id not in objections], objections, enough)
    queue = [each.hit for each in standing]
    if not settings.weighted_among:  # weight may then lift a memory over any evidence
        lifted = _top_k(by_weight, {each.id for each in standing}, settings)
        queue.sort(key=lambda hit: hit.record.id not in lifted)

    room = _Room(pins, queue, settings)

    def admit(hits: Sequence[Hit]) -> None:
        later = related.later(hits)
        for hit in hits:
            group = [hit, *(each for each in later[hit.record.id] if not _already_there(each.record, *in_prompt))]
            if why := room.take(group):
                objections[hit.record.id] = why

    for later in related.later(pins).values() if pins else ():
        room.take([each for each in later if not _already_there(each.record, *in_prompt)])
    for start in range(0, len(queue), room.most or 1):
        if room.spare:
            admit(queue[start : start + room.most])
    objections |= {hit.record.id: f"not among the best {room.most}" for hit in queue if hit.record.id not in objections}
    if room.spare and room.chosen and settings.max_linked:
        turned_away = objections.keys() - {each.id for each in contenders if not each.relevant}
        linked = [hit for hit in related.linked(next(iter(room.chosen.values()))) if hit.record.id not in turned_away]
        admit(_unheard(linked, room, in_prompt)[: settings.max_linked])

    left_out = [each for each in contenders if each.id not in room.chosen][:_LEFT_OUT_SHOWN]
    weighted = [
        replace(room.chosen.pop(memory), lane="weighted", score=by_weight[memory])
        for memory in _top_k(by_weight, room.chosen, settings)
    ]
    return [*pins, *weighted, *room.chosen.values()], [
        replace(each.hit, note=objections.get(each.id)) for each in left_out
    ]


def _top_k(by_weight: Mapping[int, float], among: Container[int], settings: MemorySettings) -> list[int]:
    return [memory for memory in by_weight if memory in among][: settings.top_k]


class _Room:
    """The prompt's places and tokens, as they are given out."""

    def __init__(self, pins: Sequence[Hit], queue: Sequence[Hit], settings: MemorySettings) -> None:
        self.most = settings.max_memories or settings.top_k
        self.chosen: dict[int, Hit] = {}
        self._queued = {hit.record.id: hit for hit in queue}
        self._tokens = (settings.max_tokens or math.inf) - sum(count_tokens(pin.record.text) for pin in pins)

    @property
    def spare(self) -> int:
        return self.most - len(self.chosen)

    def take(self, group: Sequence[Hit]) -> str | None:
        """A memory and its later statements, all or none. Returns why not."""
        new = [
            self._queued.get(hit.record.id, hit)
            for hit in group
            if hit.record.id not in self.chosen and not hit.record.pinned
        ]
        if len(new) > self.spare:
            return "no room for it with its later statements" if self.spare else f"not among the best {self.most}"
        for hits in (new, list(map(_summarised, new))):
            if (cost := sum(tokens_in_prompt(hit.record) for hit in hits)) <= self._tokens:
                self._tokens -= cost
                self.chosen |= {hit.record.id: hit for hit in hits}
                return None
        return f"its {sum(tokens_in_prompt(hit.record) for hit in new)} tokens would pass the budget"


def _summarised(hit: Hit) -> Hit:
    if not hit.record.summary:
        return hit
    return replace(hit, record=replace(hit.record, text=hit.record.summary), note="its summary stands in for it")


def _unheard(hits: Sequence[Hit], room: _Room, in_prompt: tuple[str, Situation]) -> list[Hit]:
    """A link is worth following only to a statement that the prompt does not have in any form."""
    told = [hit.record for hit in room.chosen.values()]
    fresh: list[Hit] = []
    for hit in hits:
        record = hit.record
        repeats = any(near_copies.is_within(record.text, other.text) for other in told)
        if statements(record.text) and not (repeats or record.pinned or _already_there(record, *in_prompt)):
            fresh.append(hit)
            told.append(record)
    return fresh


def tokens_in_prompt(record: Record) -> int:
    return _TOKENS_AROUND_A_MEMORY + count_tokens(record.text) + count_tokens(record.question or "")


def _already_there(record: Record, message: str, situation: Situation) -> str | None:
    text = record.text
    # A word or two turns up in any text by chance.
    shown = (*situation.recent, *situation.also_in_view)
    is_shown = any(text in said if len(text) > 20 else text == said.strip() for said in shown)
    if is_shown or record.turn in situation.turns_in_view:
        return "already in the recent exchanges"
    return "the same question as this one" if text == message and question_share(message) == 1 else None


def _distinct(contenders: Sequence[Contender], objections: dict[int, str], enough: int) -> list[Contender]:
    """A near-copy gives its place to the memory that says it better."""
    if not contenders:
        return []
    vectors = np.array([each.vector for each in contenders])
    close = vectors @ vectors.T > near_copies.WORTH_COMPARING
    kept: dict[int, Contender] = {}
    passages: Counter[int] = Counter()
    for index, each in enumerate(contenders):
        while len(kept) < enough and each.id not in kept and each.id not in objections:
            rivals = (other for other in np.flatnonzero(close[index]).tolist() if other != index)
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
    return other.id not in objections and near_copies.adds_nothing(copy.hit.record, other.hit.record)
