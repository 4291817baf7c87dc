"""Chooses what goes into the prompt beside the pins and rules: the paper's top k, then the best that it missed."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from ..method import Vectors
from ..records import MACHINE_SPEAKERS, Hit, Record
from ..settings import MemorySettings
from ..understand.speech import question_share, statements
from .budget import Budget, also_said, tokens_in_prompt
from .query import Query, Situation
from .redundancy import WORTH_COMPARING, adds_nothing, is_within
from .related import Related
from .relevance import IRRELEVANT, UNRELATED

NO_ROOM = "no room was left for it"
_PASSAGES_OF_ONE_TEXT = 3
_LEFT_OUT_SHOWN = 5
# A memory whose chance is under this share of the best one's is not worth the tokens of later statements too.
_WORTH_UPDATING = 0.03
# With more memories than this, the prompt has what a link would bring.
_LINKS_BELOW = 10
# Weight alone may spend this share of the budget, so that a few long passages cannot crowd out the evidence.
_WEIGHTS_SHARE = 0.2
# Memories are compared until they would fill this share of the budget. The spares are for when one is too long.
_WITH_SPARES = 1.25
# Only so many hits bring their episodes, each with at least this chance, and together for this share of the budget.
_WITH_EPISODES, _WORTH_AN_EPISODE, _EPISODES_SHARE = 3, 0.05, 0.25
# They get the room that other evidence leaves. This share is kept for them if the request is clearly about one matter.
_KEPT_FOR_EPISODES, _STANDS_OUT = 0.07, 0.3


@dataclass(frozen=True)
class Contender:
    hit: Hit
    vector: Vectors
    origin: int
    """The first passage of the text that it is part of."""
    weighted_score: float | None
    """w * cos, if it may be in the weighted lane."""
    is_notice: bool

    @property
    def id(self) -> int:
        return self.hit.record.id


class Lanes:
    def __init__(
        self, fixed: Sequence[Hit], related: Related, query: Query, situation: Situation, settings: MemorySettings
    ) -> None:
        self._fixed = fixed
        self._related = related
        self._settings = settings
        self._budget = Budget(fixed, settings)
        self._message = query.text
        self._dates_matter = bool(query.said_in) or query.reading.past > 0.5
        self._asked = query.reading
        self._names_a_period = bool(query.said_in)
        self._turns, self._sent_before = situation.turns_in_view, situation.memories_in_view
        shown = (*situation.recent, *situation.also_in_view)
        self._shown, self._shown_whole = "\0".join(shown), {text.strip() for text in shown}
        self._objections: dict[int, str] = {}
        self._left_out_shown = None if situation.explains_all else _LEFT_OUT_SHOWN

    def fill(self, contenders: Sequence[Contender], unfit: Mapping[int, str]) -> tuple[list[Hit], list[Hit]]:
        """Returns the prompt's memories, and the best that were left out. `contenders` come best evidence first."""
        settings, budget, objections = self._settings, self._budget, self._objections
        scored = {each.id: each.hit for each in contenders}
        contenders = [each for each in contenders if not budget.has_whole(each.hit.record)]
        objections |= unfit
        if settings.filters:
            objections |= {each.id: why for each in contenders if (why := self._already_there(each.hit.record))}
        if settings.max_memories and (last_work := self._related.left_off()):
            self._bring(last_work)
            if not self._names_a_period:  # "where were we?" is about as near to one old memory as to any other
                weak = (
                    each.id
                    for each in contenders
                    if each.hit.score < _WORTH_AN_EPISODE or "words" not in each.hit.signals
                )
                objections |= {memory: UNRELATED for memory in weak if memory not in objections}
        deep = [each for each in contenders if each.id not in objections]
        by_weight = [each for each in deep if each.weighted_score is not None]
        by_weight.sort(key=lambda each: -(each.weighted_score or 0))
        weighted, deep = self._distinct(by_weight, deep) if settings.filters else (by_weight[: settings.top_k], deep)
        self._spend(weighted, deep if settings.max_memories else [])

        chosen = dict(budget.chosen)
        fixed = [_with_scores(hit, scored.get(hit.record.id, hit)) for hit in self._fixed]
        sent = {*chosen, *(hit.record.id for hit in fixed)}
        left_out = [each for each in contenders if each.id not in sent][: self._left_out_shown]
        top = [each for each in by_weight if each.id in chosen][: settings.top_k]
        lane = [replace(chosen.pop(each.id), lane="weighted") for each in top]
        rest = [*(chosen.pop(each.id) for each in contenders if each.id in chosen), *chosen.values()]
        return [*fixed, *lane, *rest], [replace(each.hit, note=objections.get(each.id, NO_ROOM)) for each in left_out]

    def _spend(self, weighted: Sequence[Contender], deep: Sequence[Contender]) -> None:
        budget, pins = self._budget, [hit for hit in self._fixed if hit.lane == "pinned"]
        # Every notice has later ones, and the latest has a place of its own.
        least = _WORTH_UPDATING * max((each.hit.score for each in (*weighted, *deep)), default=0)
        dated = {
            each.id: each.hit
            for each in (*weighted, *deep)
            if each.hit.record.superseded_by or (each.hit.score >= least and not each.is_notice)
        }
        later = self._related.later([*pins, *dated.values()])
        for pin in pins:
            budget.take(self._not_in_view(later[pin.record.id]))
        reserved = budget.tokens * (1 - _WEIGHTS_SHARE) if deep and self._settings.max_tokens else 0
        for each in weighted:
            self._admit(each.hit, later, budget.tokens - reserved)
        most = self._settings.max_tokens or math.inf
        likely = sorted((each.hit for each in deep), key=lambda hit: -hit.score)[:_WITH_EPISODES]
        likely = [hit for hit in likely if hit.score >= _WORTH_AN_EPISODE and self._settings.filters]
        is_clear = likely and self._asked.many <= 0.5 and (self._asked.past > 0.5 or likely[0].score > _STANDS_OUT)
        kept_free = _KEPT_FOR_EPISODES * self._settings.max_tokens if is_clear else 0
        for each in deep:
            self._admit(each.hit, later, budget.tokens - kept_free)
        if (sent := [hit for hit in likely if hit.record.id in budget.chosen]) and not budget.is_spent:
            told = [hit.record for hit in budget.chosen.values()]
            news = [
                hit for hit in self._related.sequels(sent) if not any(adds_nothing(hit.record, each) for each in told)
            ]
            self._bring(news, _EPISODES_SHARE * most)
        for each in deep if kept_free else ():
            if not budget.is_spent:
                self._admit(each.hit, later)
        best = next((each for each in deep if each.id in budget.chosen), None)
        if best and self._settings.max_linked and len(budget.chosen) < _LINKS_BELOW and not budget.is_spent:
            self._follow_links(best.hit)

    def _admit(self, hit: Hit, later: Mapping[int, list[Hit]], most_tokens: float = math.inf) -> None:
        if why := self._budget.take([hit, *self._not_in_view(later.get(hit.record.id, ()))], most_tokens):
            self._objections[hit.record.id] = why

    def _bring(self, hits: Sequence[Hit], most_tokens: float = math.inf) -> None:
        """Add memories that come for another reason than their own chance, in order, while the tokens last."""
        fresh = [hit for hit in self._not_in_view(hits) if hit.record.id not in self._budget.chosen]
        later = self._related.later(fresh) if fresh else {}
        reserved = self._budget.tokens - most_tokens if most_tokens < math.inf else 0
        for hit in fresh:
            self._admit(hit, later, self._budget.tokens - reserved)

    def _follow_links(self, best: Hit) -> None:
        """Add linked memories, if they state something that the prompt does not have in any form."""
        told = [hit.record.text for hit in self._budget.chosen.values()]
        fresh: list[Hit] = []
        for hit in self._not_in_view(self._related.linked(best)):
            text, memory = hit.record.text, hit.record.id
            is_barred = self._objections.get(memory) not in (None, IRRELEVANT, UNRELATED)
            if is_barred or len(fresh) == self._settings.max_linked:
                continue
            if (
                memory not in self._budget.chosen
                and statements(text)
                and not any(is_within(text, each) for each in told)
            ):
                fresh.append(hit)
                told.append(text)
        self._bring(fresh)

    def _not_in_view(self, hits: Iterable[Hit]) -> list[Hit]:
        return [hit for hit in hits if not self._already_there(hit.record)]

    def _already_there(self, record: Record) -> str | None:
        if record.id in self._sent_before:
            return "sent earlier in this session"
        if self._dates_matter and also_said(record):
            return None  # the prompt may have its words, but not the other days that it was said on
        text = record.text
        # A word or two turns up in any text by chance.
        if record.turn in self._turns or text in (self._shown if len(text) > 20 else self._shown_whole):
            return "already in the recent exchanges"
        return "the same question as this one" if text == self._message and question_share(text) == 1 else None

    def _distinct(
        self, by_weight: Sequence[Contender], deep: Sequence[Contender]
    ) -> tuple[list[Contender], list[Contender]]:
        """Return enough contenders for each lane, without near-copies or many passages of one text."""
        copies, objections, budget = (
            _Deduplicator(deep, self._objections, self._names_a_period),
            self._objections,
            self._budget,
        )
        kept: dict[int, Contender] = {}
        passages: Counter[int] = Counter()
        left = budget.tokens * _WITH_SPARES
        for each in map(copies.best_of, deep):
            if each.id not in kept and passages[each.origin] == _PASSAGES_OF_ONE_TEXT:
                objections[each.id] = "enough of the same text is there"
            elif each.id not in kept:
                passages[each.origin] += 1
                kept[each.id], left = each, left - tokens_in_prompt(each.hit.record)
            if left < 0 or len(kept) > (budget.places + self._settings.top_k) * _WITH_SPARES:
                break
        weighted: dict[int, Contender] = {}
        for each in map(copies.best_of, by_weight):
            if len(weighted) == self._settings.top_k:
                break
            if each.id in kept or not passages[each.origin]:
                weighted.setdefault(each.origin, each)
        return list(weighted.values()), list(kept.values())


class _Deduplicator:
    """Gives a near-copy's place to the memory that says it better. Only those that are asked for are compared."""

    def __init__(self, contenders: Sequence[Contender], objections: dict[int, str], by_day: bool) -> None:
        """With `by_day`, what a person said on another day is no copy, since the days are what is asked for."""
        self._by_day = by_day
        self._contenders = contenders
        self._objections = objections
        self._vectors = np.array([each.vector for each in contenders])
        self._better: dict[int, Contender | None] = {}

    def best_of(self, each: Contender) -> Contender:
        if each.id not in self._better:
            close = np.flatnonzero(self._vectors @ each.vector > WORTH_COMPARING).tolist()
            rivals = (self._contenders[index] for index in close)
            alive = (other for other in rivals if other is not each and other.id not in self._objections)
            if self._by_day and (record := each.hit.record).speaker not in MACHINE_SPEAKERS:
                alive = (other for other in alive if _days(other.hit.record) >= _days(record))
            better = next((other for other in alive if adds_nothing(each.hit.record, other.hit.record)), None)
            self._better[each.id] = better
            if better:
                self._objections[each.id] = f"a near-copy of memory {better.id}"
        return self.best_of(better) if (better := self._better[each.id]) else each


def _with_scores(hit: Hit, scored: Hit) -> Hit:
    return replace(scored, record=hit.record, lane=hit.lane, note=hit.note, is_settled=hit.is_settled)


def _days(record: Record) -> set[date]:
    return {each.date() for each in record.said}
