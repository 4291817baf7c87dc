"""The memory's side of upkeep by a chat model: what the model is shown, and what its verdicts may change."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, TypeAdapter, ValidationError

from ..base.text import shorten, storable
from ..core import Core
from ..recall.retrieval import Retriever
from ..records import MACHINE_SPEAKERS, Record
from ..settings import Share
from ..understand.speech import statements
from ..understand.words import words
from ..write.supersession import supersede
from .summaries import LONG_FROM, SUMMARY_CHARACTERS

_BATCH = 20
_EARLIER = 3

Group = dict[Record, Sequence[Record]]
"""The memories for one call, each with the earlier ones that it may replace."""


class _Verdict(BaseModel):
    id: int
    keywords: list[str] | None = None
    importance: Share | None = None
    summary: str | None = None
    replaces: list[int] | None = None


@dataclass(frozen=True)
class Review:
    _core: Core
    chores: Collection[str]
    records: Sequence[Record]
    groups: Sequence[Group]
    long_from = LONG_FROM

    def apply(self, group: Group, answer: str) -> bool:
        """False if the answer cannot be read. A verdict counts only for what the model was shown and asked."""
        try:
            verdicts = TypeAdapter(list[_Verdict]).validate_json(answer[answer.find("[") : answer.rfind("]") + 1])
        except ValidationError:
            return False
        core, shown, update = self._core, {record.id: record for record in group}, self._core.store.revisions.update
        with core.store.database.write():
            for verdict in (each for each in verdicts if each.id in shown):
                own = set(words((record := shown[verdict.id]).text))
                keywords = list(dict.fromkeys(word for word in words(" ".join(verdict.keywords or ())) if word in own))
                if "keywords" in self.chores and keywords:
                    update(verdict.id, keywords="\t".join(keywords[: core.settings.keywords]))
                if "importance" in self.chores and verdict.importance is not None:
                    update(verdict.id, importance=verdict.importance)
                if "summaries" in self.chores and verdict.summary and len(record.text) > LONG_FROM:
                    update(verdict.id, summary=shorten(storable(verdict.summary), SUMMARY_CHARACTERS))
                for old in {each.id for each in group[record]}.intersection(verdict.replaces or ()):
                    supersede(core, old, verdict.id)
        return True

    def finish(self) -> None:
        self._core.store.keywords.mark_reviewed(self.records[-1].id)


def next_review(core: Core, chores: Collection[str], least: int) -> Review | None:
    """None, unless `least` memories are waiting."""
    store = core.store
    waiting = store.revisions.added_since(store.keywords.progress().reviewed, max(_BATCH, least))
    if len(waiting) < least or not (records := store.memories.records(waiting[:_BATCH])):
        return None
    # People's statements get a call of their own, so that no file's or tool's text has a say in what they replace.
    stated = (each for each in records if each.speaker not in MACHINE_SPEAKERS and "supersession" in chores)
    apart: Group = {each: _earlier(core, each) for each in stated}
    rest: Group = {each: () for each in records if each not in apart and set(chores) != {"supersession"}}
    return Review(core, chores, records, [group for group in (apart, rest) if group])


def _earlier(core: Core, record: Record) -> list[Record]:
    found = (hit.record for hit in Retriever(core).search(record.text, 10)) if statements(record.text) else ()
    older = (each for each in found if each.speaker == record.speaker and (each.at, each.id) < (record.at, record.id))
    return [each for each in older if statements(each.text) and not (each.pinned or each.superseded_by)][:_EARLIER]
