"""Memories that come into a prompt for the sake of another: later statements, outcomes, and linked ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..base.words import terms
from ..method import Ints
from ..records import ASSISTANT, Hit, Record
from ..store.indexes import Lexicon
from ..store.memories import MemoryTable
from ..understand import speech
from ..understand.values import give_rival_values
from .candidates import Index, KnownVectors, Pool
from .episodes import Episodes, chore_reports, left_off
from .query import Query

_NEAREST = 4
_MOST_LATER = 2
# What is added to the centred cosine of two statements, before it is held against `same_matter`.
_MUTUAL, _RIVAL_VALUES = 0.1, 0.2
_EACH_NEARER, _SAME_SESSION = -0.05, -0.1
# Only the best needs no more than the threshold: a second mostly shares just the topic.
_SECOND_NEEDS = 0.1

_CANDIDATES = 12
# One shared keyword links two memories only if hardly any other has the word.
_RARE = 3


class _Near(NamedTuple):
    id: int
    closeness: float


@dataclass(frozen=True)
class Related:
    """Finds what should go along with the hits of one query."""

    index: Index
    same_matter: float
    pool: Pool
    query: Query
    scored: Mapping[int, Hit]

    @cached_property
    def _vectors(self) -> KnownVectors:
        return KnownVectors(self.index.vectors, self.pool)

    def later(self, hits: Sequence[Hit]) -> dict[int, list[Hit]]:
        """Return the later statements on each hit's matter, in order of date. They go wherever the hit goes."""
        among = np.union1d(self.pool.circle, [*self.pool.found.ids, *(hit.record.id for hit in hits)])
        with self.index.memories.reading():
            found = self._later_statements([hit.record for hit in hits], among)
            return {
                memory: [self._hit(each, f"a later statement on the matter of memory {memory}") for each in records]
                for memory, records in found.items()
            }

    def successors(self, hit: Hit) -> list[Hit]:
        with self.index.memories.reading():
            latest = self.index.memories.successors(hit.record)[-1:]
            return [self._hit(each, f"it superseded memory {hit.record.id}") for each in latest]

    def linked(self, hit: Hit) -> list[Hit]:
        with self.index.memories.reading():
            found = linked(self.index.memories, self.index.lexicon, hit.record)
            records = [each for each, _ in found]
            idle = {row.id for row in self.index.memories.rows(each.id for each in records).rows if row.steering > 0.5}
            idle |= chore_reports(self.index.memories, records)
            note = f"linked to memory {hit.record.id} by"
            return [self._hit(each, f"{note} {reason}") for each, reason in found if each.id not in idle]

    def sequels(self, hits: Sequence[Hit]) -> list[Hit]:
        """Return how the hits' episodes turned out, and the later episodes on their matters."""
        with self.index.memories.reading():
            episodes = Episodes(self.index.memories, self.index.vectors, self.index.lexicon, self._vectors)
            return [self._hit(each, note) for each, note in episodes.sequels([hit.record for hit in hits])]

    def left_off(self) -> list[Hit]:
        """Return the last work, if the query asks where things stood. Outside a project with any, that of all."""
        memories, chance = self.index.memories, self.query.reading.resuming
        if chance <= 0.5:
            return []
        hits = left_off(memories, self.query.project)
        if not hits and self.query.project and not memories.owner.caller.code_only:
            hits = left_off(memories, None)
        return [replace(hit, score=chance) for hit in hits]

    def _hit(self, record: Record, note: str) -> Hit:
        if record.id in self.scored:
            return replace(self.scored[record.id], note=note)
        plain = self.query.plain
        cosine = plain(self._vectors.of([record.id])[0]) @ plain(self.query.vector)
        return Hit(record, "deep", 0.0, float(cosine), note=note)

    def _later_statements(self, records: Sequence[Record], among: Ints) -> dict[int, list[Record]]:
        """`among` has the ids to look through, in order."""
        threshold, successors = self.same_matter, self.index.memories.successors
        anchors = [each for each in records if threshold and not each.is_quoted and speech.statements(each.text)]
        scored = self._scored(anchors, among) if anchors else {}
        found: dict[int, list[Record]] = {}
        for record in records:
            best = sorted(scored.get(record.id, ()), key=lambda pair: -pair[0])[:_MOST_LATER]
            same = [later for place, (score, later) in enumerate(best) if score >= threshold + place * _SECOND_NEEDS]
            current = [[each, *successors(each)][-1] for each in same]
            chosen = {each.id: each for each in (*successors(record)[-_MOST_LATER:], *current) if each.id != record.id}
            found[record.id] = sorted(chosen.values(), key=_when)
        return found

    def _scored(self, anchors: Sequence[Record], among: Ints) -> dict[int, list[tuple[float, Record]]]:
        """Return the statements that may follow each anchor, and how surely they are about its matter."""
        near = self._nearest_statements(anchors, among)
        known = {each.id: each for each in self.index.memories.records({each.id for close in near for each in close})}
        return {
            anchor.id: [
                (closeness + _bonus(anchor, known[memory]), known[memory])
                for memory, closeness in close
                if _may_follow(anchor, known[memory])
            ]
            for anchor, close in zip(anchors, near, strict=True)
        }

    def _nearest_statements(self, anchors: Sequence[Record], among: Ints) -> list[list[_Near]]:
        """Return the statements that are most like each anchor, of those that could still reach the threshold."""
        stated = np.array(sorted(self.index.memories.statements(among.tolist())), dtype=np.int64)
        if not len(stated):
            return [[] for _ in anchors]
        own = np.array([each.id for each in anchors])
        vectors = self._vectors.centred(stated.tolist())
        similarities = np.where(own[:, None] == stated, -1, self._vectors.centred(own.tolist()) @ vectors.T)
        nearest = np.argsort(-similarities, axis=1)[:, :_NEAREST]
        similarity = np.take_along_axis(similarities, nearest, axis=1)

        # It is mutual if, of all that was stored before the other statement, nothing is more like that than the anchor.
        others, position = np.unique(nearest, return_inverse=True)
        best_before = np.where(stated < stated[others, None], vectors[others] @ vectors.T, -1).max(axis=1)
        mutual = np.greater_equal(similarity, best_before[position.reshape(nearest.shape)] - 1e-4)
        closeness = np.array(similarity, dtype=np.float64)
        closeness += np.arange(nearest.shape[1], dtype=np.float64) * _EACH_NEARER
        closeness[mutual] += _MUTUAL
        least = self.same_matter - _RIVAL_VALUES
        return [
            [_Near(memory, value) for memory, value in zip(ids, values, strict=True) if value >= least]
            for ids, values in zip(stated[nearest].tolist(), closeness.tolist(), strict=True)
        ]


def _bonus(earlier: Record, later: Record) -> float:
    # Two turns of one conversation are alike for that reason alone.
    in_one_session = earlier.session is not None and earlier.session == later.session
    return _RIVAL_VALUES * give_rival_values(earlier.text, later.text) + _SAME_SESSION * in_one_session


def _may_follow(earlier: Record, later: Record) -> bool:
    if _when(later) <= _when(earlier):
        return False
    # A reply may repeat a fact that its user has changed since. Mostly they only went on talking.
    return (
        give_rival_values(earlier.text, later.text)
        if earlier.speaker == ASSISTANT
        else later.speaker == earlier.speaker
    )


def _when(record: Record) -> tuple[datetime, int]:
    return record.at, record.id


def linked(memories: MemoryTable, lexicon: Lexicon, record: Record) -> list[tuple[Record, str]]:
    """Return the memories that share keywords or a task with this one, closest first, each with the reason.

    Links follow from what is stored, so none can go stale.
    """
    found: dict[int, str] = {}
    for row in memories.rows([record.id]).rows:
        if row.place:
            found |= dict.fromkeys(reversed(memories.at_place(row.place, _CANDIDATES)), "the same task")
    wanted = {keyword: whole[0] for keyword in record.keywords if (whole := terms(keyword))}
    counts = lexicon.frequencies(list(wanted.values()))
    matching = lexicon.matching({term: 1 / count for term, count in counts.items() if count > 1}, _CANDIDATES)
    keywords = {row.id: row.keywords.split() for row in memories.rows(matching).rows}
    for memory in matching:
        shared = [keyword for keyword in wanted if keyword in keywords.get(memory, ())]
        if len(shared) > 1 or any(counts[wanted[keyword]] <= _RARE for keyword in shared):
            found.setdefault(memory, f"keywords: {', '.join(shared)}")
    found.pop(record.id, None)
    records = {each.id: each for each in memories.records(found)}
    return [(records[memory], reason) for memory, reason in found.items() if memory in records]
