"""Chooses what goes into the prompt beside the pins and rules: the paper's top k, then the best that it missed."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..method import Vectors
from ..records import Hit, Record
from ..settings import MemorySettings
from ..text.speech import question_share, statements
from . import near_copies
from .budget import Budget, tokens_in_prompt
from .query import Situation
from .related import Related

IRRELEVANT = "not relevant enough"

_PASSAGES_OF_ONE_TEXT = 3
_LEFT_OUT_SHOWN = 5
# Weight alone may spend this share of the budget, so that a few long passages cannot crowd out the evidence.
_WEIGHTS_SHARE = 0.2
# Memories are compared until they would fill this share of the budget. The spares are for when one is too long.
_WITH_SPARES = 1.25


@dataclass(frozen=True)
class Contender:
    hit: Hit
    vector: Vectors
    origin: int
    """The first passage of the text that it is part of."""
    objection: str | None
    weighted_score: float | None
    """w * cos, if it may be in the weighted lane."""

    @property
    def id(self) -> int:
        return self.hit.record.id


class Lanes:
    def __init__(
        self, fixed: Sequence[Hit], related: Related, message: str, situation: Situation, settings: MemorySettings
    ) -> None:
        self._fixed = fixed
        self._related = related
        self._settings = settings
        self._budget = Budget(fixed, settings)
        self._message = message
        self._turns = situation.turns_in_view
        shown = (*situation.recent, *situation.also_in_view)
        self._shown, self._shown_whole = "\0".join(shown), {text.strip() for text in shown}
        self._objections: dict[int, str] = {}

    def fill(self, contenders: Sequence[Contender]) -> tuple[list[Hit], list[Hit]]:
        """Returns the prompt's memories, and the best that were left out. `contenders` come best evidence first."""
        settings, budget, objections = self._settings, self._budget, self._objections
        for each in contenders:
            if why := each.objection or (settings.filters and self._already_there(each.hit.record)):
                objections[each.id] = why
        deep = [each for each in contenders if each.id not in objections]
        by_weight = sorted(
            (each for each in deep if each.weighted_score is not None), key=lambda each: -(each.weighted_score or 0)
        )
        weighted = by_weight[: settings.top_k]
        if settings.filters:
            weighted, deep = self._distinct(deep, by_weight)
        deep = deep if settings.max_memories else []

        pins = [hit for hit in self._fixed if hit.lane == "pinned"]
        later = self._related.later([*pins, *{each.id: each.hit for each in (*weighted, *deep)}.values()])
        for pin in pins:
            budget.take(self._unheard(later[pin.record.id]))
        reserved = budget.tokens * (1 - _WEIGHTS_SHARE) if deep and settings.max_tokens else -math.inf
        for each in weighted:
            self._admit(each.hit, later, budget.tokens - reserved if math.isfinite(reserved) else math.inf)
        for each in deep:
            self._admit(each.hit, later)
        if budget.chosen and settings.max_linked and not budget.is_spent:
            self._follow_links(next((each.hit for each in deep if each.id in budget.chosen), None))

        chosen = dict(budget.chosen)
        left_out = [each for each in contenders if each.id not in chosen][:_LEFT_OUT_SHOWN]
        top = [each for each in by_weight if each.id in chosen][: settings.top_k]
        lane = [replace(chosen.pop(each.id), lane="weighted", score=each.weighted_score) for each in top]
        rank = {each.id: index for index, each in enumerate(contenders)}
        rest = sorted(chosen.values(), key=lambda hit: rank.get(hit.record.id, len(rank)))
        return [*self._fixed, *lane, *rest], [
            replace(each.hit, note=objections.get(each.id, "no room was left for it")) for each in left_out
        ]

    def _admit(self, hit: Hit, later: Mapping[int, list[Hit]], most_tokens: float = math.inf) -> None:
        if why := self._budget.take([hit, *self._unheard(later[hit.record.id])], most_tokens):
            self._objections[hit.record.id] = why

    def _follow_links(self, best: Hit | None) -> None:
        """Only to a statement that the prompt does not have in any form."""
        told = [hit.record.text for hit in self._budget.chosen.values()]
        fresh: list[Hit] = []
        for hit in self._unheard(self._related.linked(best)) if best else ():
            record, why = hit.record, self._objections.get(hit.record.id)
            if (
                len(fresh) < self._settings.max_linked
                and why in (None, IRRELEVANT)
                and record.id not in self._budget.chosen
            ):
                if statements(record.text) and not any(near_copies.is_within(record.text, text) for text in told):
                    fresh.append(hit)
                    told.append(record.text)
        later = self._related.later(fresh) if fresh else {}
        for hit in fresh:
            self._admit(hit, later)

    def _unheard(self, hits: Iterable[Hit]) -> list[Hit]:
        return [hit for hit in hits if not self._already_there(hit.record)]

    def _already_there(self, record: Record) -> str | None:
        text = record.text
        # A word or two turns up in any text by chance.
        if record.turn in self._turns or text in (self._shown if len(text) > 20 else self._shown_whole):
            return "already in the recent exchanges"
        return "the same question as this one" if text == self._message and question_share(text) == 1 else None

    def _distinct(
        self, contenders: Sequence[Contender], by_weight: Sequence[Contender]
    ) -> tuple[list[Contender], list[Contender]]:
        """Enough for each lane. A near-copy gives its place to the memory that says it better."""
        if not contenders:
            return [], []
        vectors, position = (
            np.array([each.vector for each in contenders]),
            {each.id: index for index, each in enumerate(contenders)},
        )
        close, objections = vectors @ vectors.T > near_copies.WORTH_COMPARING, self._objections
        heirs: dict[int, Contender] = {}

        def heir(each: Contender) -> Contender:
            if each.id not in heirs:
                rivals = (contenders[other] for other in np.flatnonzero(close[position[each.id]]).tolist())
                alive = (other for other in rivals if other is not each and other.id not in objections)
                better = next(
                    (other for other in alive if near_copies.adds_nothing(each.hit.record, other.hit.record)), None
                )
                if better:
                    objections[each.id] = f"a near-copy of memory {better.id}"
                heirs[each.id] = heir(better) if better else each
            found = heirs[each.id]
            return found if found is each else heir(found)

        kept: dict[int, Contender] = {}
        passages: Counter[int] = Counter()
        left = self._budget.tokens * _WITH_SPARES
        for each in contenders:
            if left < 0 or len(kept) > self._budget.places * _WITH_SPARES + self._settings.top_k:
                break
            if (each := heir(each)).id in kept:
                continue
            if passages[each.origin] == _PASSAGES_OF_ONE_TEXT:
                objections[each.id] = "enough of the same text is there"
            else:
                passages[each.origin] += 1
                kept[each.id], left = each, left - tokens_in_prompt(each.hit.record)
        weighted: dict[int, Contender] = {}
        for each in by_weight:
            if (
                len(weighted) < self._settings.top_k
                and (each := heir(each)).id not in objections
                and (each.id in kept or not passages[each.origin])
            ):
                weighted.setdefault(each.origin, each)
        return list(weighted.values()), list(kept.values())
