"""Search and recall, from the query to the hits."""

from dataclasses import replace
from datetime import datetime

from .. import method
from ..base.text import admit
from ..core import Core
from ..records import Hit, Mode, Recall, Record
from ..understand import speech
from ..understand.boilerplate import without_boilerplate
from ..understand.dates import ALWAYS, Span
from .query import Situation
from .scoring import score
from .selection import likely_in_view, select
from .standing import standing_hits


class Retriever:
    def __init__(self, core: Core, mode: Mode = "save") -> None:
        self._core = core
        self._mode = mode

    def search(
        self,
        text: str,
        k: int,
        at: datetime | None = None,
        *,
        with_later: bool = False,
        span: Span = ALWAYS,
        offset: int = 0,
    ) -> list[Hit]:
        """What superseded a hit comes just before it. `with_later` does the same for later statements on its matter.

        With no text, it is what was said in `span`, in order.
        """
        core, text, k = self._core, admit(text).strip(), k + offset
        within = None if span == ALWAYS else core.store.dates.said_between(*span.moments())
        if not text and within:
            records = {record.id: record for record in core.store.memories.records(within[offset:k])}
            listed = (records[memory] for memory in within[offset:k] if memory in records)
            return [Hit(_as_said_in(span, record), "deep", 0.0, 0.0) for record in listed]
        if (found := score(core, text, Situation(at=at), k, within)) is None:
            return []
        ranking = found.ranking(found.pool.found.strengths.at(found.pool.found.clock))
        related = found.related(hits := list(found.hits(found.best_first(ranking)[:k], ranking).values()))
        later = related.later(hits) if with_later else {hit.record.id: related.successors(hit) for hit in hits}
        ordered: dict[int, Hit] = {}
        for hit in hits:
            for each in (*reversed(later[hit.record.id]), hit):
                ordered.setdefault(
                    each.record.id, replace(each, record=_as_said_in(span, each.record), score=hit.score)
                )
        return list(ordered.values())[offset:k]

    def recall(self, text: str, situation: Situation, *, learn: bool) -> Recall:
        if self._mode == "no-memory":
            return Recall([], [])
        core, settings, recent, text = self._core, self._core.settings, situation.recent, admit(text).strip()
        text = without_boilerplate(text) if settings.filters else text
        idle = settings.filters and speech.is_small_talk(text) and not (recent and speech.could_be_an_answer(text))
        found = None if idle else score(core, text, situation, settings.candidates + likely_in_view(situation))
        fixed = [Hit(record, "pinned", 1.0, 0.0) for record in core.store.memories.pinned()]
        fixed += standing_hits(core, found and found.query, situation)
        result = Recall(fixed, []) if found is None else select(found, fixed, situation)
        if learn and self._mode == "save":
            core.store.memories.advance(result.activated, lambda old, now: method.reinforce(old, now, settings))
        return result


def _as_said_in(span: Span, record: Record) -> Record:
    """Leave a repeated memory only the occasions that were asked for."""
    if span == ALWAYS or len(record.said) < 2:
        return record
    since, until = span.moments()
    said = tuple(at for at in record.said if (since or at) <= at and not (until and at >= until))
    return replace(record, at=said[-1], said=said) if said else record
