"""The prompt's tokens and places, as they are given out to memories."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date

from ..base.tokens import count_tokens
from ..records import MACHINE_SPEAKERS, Hit, Record
from ..settings import MemorySettings
from ..understand.speech import question_share

# What prompts/memories.jinja and its neighbours put around the memories. A test holds them to it.
_HEADING, _DATE_LINE, _MARK = 11, 7, 3
_SHORTEST_MEMORY = 12
_DAYS_NAMED, _MONTHS_NAMED = 10, 12


class Budget:
    def __init__(self, fixed: Sequence[Hit], settings: MemorySettings) -> None:
        """`fixed` are the pins and the standing lane, which are sent whatever else is."""
        self.places = settings.max_memories or settings.top_k
        self.chosen: dict[int, Hit] = {}
        self._fixed = {(hit.record.id, hit.record.text) for hit in fixed}
        self._days: set[date] = set()
        pins = [hit for hit in fixed if hit.lane == "pinned"]  # the profile has tokens of its own
        self.tokens = (settings.max_tokens or math.inf) - _HEADING * (1 + bool(pins)) - _MARK
        self._spend(pins, self._cost(pins))

    @property
    def is_spent(self) -> bool:
        return len(self.chosen) >= self.places or self.tokens < _SHORTEST_MEMORY

    def has_whole(self, record: Record) -> bool:
        """Whether the memory is sent whole anyway. The standing lane may have only a sentence of it."""
        return (record.id, record.text) in self._fixed

    def take(self, group: Iterable[Hit], most_tokens: float = math.inf) -> str | None:
        """Take a memory with its later statements, all or none. Returns the reason if they do not fit."""
        new = [hit for hit in group if hit.record.id not in self.chosen and not self.has_whole(hit.record)]
        if len(new) > (spare := self.places - len(self.chosen)):
            return "no room for it with its later statements" if spare else f"not among the best {self.places}"
        cost, room = self._cost(new), min(self.tokens, most_tokens)
        if cost > room and any(hit.record.summary for hit in new):
            cost = self._cost(new := list(map(_summarised, new)))
        if cost > room:
            return f"its {cost} tokens would pass the budget"
        self._spend(new, cost)
        self.chosen |= {hit.record.id: hit for hit in new}
        return None

    def _cost(self, hits: Sequence[Hit]) -> int:
        days = {hit.record.at.date() for hit in hits} - self._days
        return sum(tokens_in_prompt(hit.record) for hit in hits) + _DATE_LINE * len(days)

    def _spend(self, hits: Sequence[Hit], cost: int) -> None:
        self.tokens -= cost
        self._days.update(hit.record.at.date() for hit in hits if hit.lane != "pinned")


def tokens_in_prompt(record: Record) -> int:
    """Count the tokens of a memory's line in the prompt, with its labels."""
    speaker = record.speaker if record.speaker.isalnum() else _quoted(record.speaker)
    labels = (
        f"#{record.id} {speaker}",
        record.source and f" {_quoted(record.source[-120:])}",
        record.other_project and f" in project {_quoted(record.other_project)}",
        record.turn and f" (turn {record.turn})",
        record.question and f", asked {_quoted(record.question)}",
        also_said(record),
        no_longer(record),
        record.superseded_by and ", since replaced",
    )
    return count_tokens(f"{''.join(label for label in labels if label)}: {_quoted(record.text)}\n")


def also_said(record: Record) -> str:
    """Return the label for what a person stated on several days: the latest days, and earlier ones by month."""
    days = Counter(each.date().isoformat() for each in record.said)
    if len(days) < 2 or record.speaker in MACHINE_SPEAKERS or question_share(record.text) == 1:
        return ""
    named = list(days)[-_DAYS_NAMED:]
    months = Counter(day[:7] for day in days.elements() if day not in named)
    parts = [f"{count} in {month}" for month, count in months.items()][-_MONTHS_NAMED:]
    parts += [day if days[day] == 1 else f"{days[day]} on {day}" for day in named]
    return f", said {days.total()} times ({'..., ' * (len(months) > _MONTHS_NAMED)}{', '.join(parts)})"


def no_longer(record: Record) -> str:
    """Return the label for what the user has since dropped, withdrawn or done."""
    return "".join(
        f", {'' if part == record.text else f'of which {_quoted(part)} '}{'is done' if is_done else 'no longer holds'}"
        for part, is_done in dict.fromkeys(record.ended)
    )


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _summarised(hit: Hit) -> Hit:
    if not hit.record.summary:
        return hit
    return replace(hit, record=replace(hit.record, text=hit.record.summary), note="its summary stands in for it")
