"""The memory's side of upkeep by a chat model: what the model is shown, and what its verdicts may change."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, TypeAdapter, ValidationError

from ..base.text import shorten, storable
from ..base.words import words
from ..records import MACHINE_SPEAKERS, Hit, Record
from ..settings import Share
from ..store.keywords import KeywordTable
from ..store.memories import MemoryTable, Revisions
from ..understand.speech import statements
from .tidying import LONG_FROM, SUMMARY_CHARACTERS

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
    """One batch of memories, in the groups that the model is shown."""

    chores: Collection[str]
    records: Sequence[Record]
    groups: Sequence[Group]
    long_from = LONG_FROM


class Reviewer:
    def __init__(
        self,
        memories: MemoryTable,
        revisions: Revisions,
        progress: KeywordTable,
        search: Callable[[str, int], Sequence[Hit]],
        supersede: Callable[[int, int], bool],
        most_keywords: int,
    ) -> None:
        self._memories, self._revisions, self._progress = memories, revisions, progress
        self._search, self._supersede, self._most_keywords = search, supersede, most_keywords

    def next(self, chores: Collection[str], least: int) -> Review | None:
        """Return the next batch, if at least `least` memories are waiting."""
        waiting = self._revisions.added_since(self._progress.progress().reviewed, max(_BATCH, least))
        if len(waiting) < least or not (records := self._memories.records(waiting[:_BATCH])):
            return None
        # People's statements get a call of their own, so that no file's or tool's text has a say in what they replace.
        stated = (each for each in records if each.speaker not in MACHINE_SPEAKERS and "supersession" in chores)
        apart: Group = {each: self._replaceable_by(each) for each in stated}
        rest: Group = {each: () for each in records if each not in apart and set(chores) != {"supersession"}}
        return Review(chores, records, [group for group in (apart, rest) if group])

    def apply(self, review: Review, group: Group, answer: str) -> bool:
        """Carry out the model's answer, and return whether it could be read. Only what it was asked about counts."""
        try:
            verdicts = TypeAdapter(list[_Verdict]).validate_json(answer[answer.find("[") : answer.rfind("]") + 1])
        except ValidationError:
            return False
        shown, update = {record.id: record for record in group}, self._revisions.update
        with self._revisions.writing():
            for verdict in (each for each in verdicts if each.id in shown):
                own = set(words((record := shown[verdict.id]).text))
                keywords = list(dict.fromkeys(word for word in words(" ".join(verdict.keywords or ())) if word in own))
                if "keywords" in review.chores and keywords:
                    update(verdict.id, keywords="\t".join(keywords[: self._most_keywords]))
                if "importance" in review.chores and verdict.importance is not None:
                    update(verdict.id, importance=verdict.importance)
                if "summaries" in review.chores and verdict.summary and len(record.text) > LONG_FROM:
                    update(verdict.id, summary=shorten(storable(verdict.summary), SUMMARY_CHARACTERS))
                for old in {each.id for each in group[record]}.intersection(verdict.replaces or ()):
                    self._supersede(old, verdict.id)
        return True

    def finish(self, review: Review) -> None:
        self._progress.mark_reviewed(review.records[-1].id)

    def _replaceable_by(self, record: Record) -> list[Record]:
        found = (hit.record for hit in self._search(record.text, 10)) if statements(record.text) else ()
        older = (
            each for each in found if each.speaker == record.speaker and (each.at, each.id) < (record.at, record.id)
        )
        return [each for each in older if statements(each.text) and not (each.pinned or each.superseded_by)][:_EARLIER]
