"""The work that is done in batches, after a reply: it updates the registry and archives. It deletes no memory."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from .. import importance
from ..base.text import shorten
from ..base.words import words
from ..method import Vectors
from ..records import MACHINE_SPEAKERS, USER
from ..settings import MemorySettings
from ..store.indexes import VectorSearch
from ..store.keywords import KeywordTable
from ..store.memories import MemoryTable, Revisions
from ..store.tasks import Tasks
from ..store.transcript import TranscriptTable
from ..understand.encoders import Encoders

_LAST_MEMORIES = 10
_ALL = 2**62
_ARCHIVE_SHARE = 0.2  # archived at once, so that the ranking is not done again for each new memory

LONG_FROM, SUMMARY_CHARACTERS = 300, 200

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")


@dataclass
class Tidied:
    archived: list[int] = field(default_factory=list[int])
    summarised: int = 0
    keywords_added: int = 0
    keywords_pruned: int = 0


@dataclass(frozen=True)
class Goal:
    """The unfinished task, whose memories are the last to be archived."""

    vector: Vectors
    place: str


class Tidier:
    def __init__(
        self,
        memories: MemoryTable,
        revisions: Revisions,
        keywords: KeywordTable,
        vectors: VectorSearch,
        open_goal: Callable[[], Goal | None],
        settings: MemorySettings,
    ) -> None:
        self._memories, self._revisions, self._keywords, self._vectors = memories, revisions, keywords, vectors
        self._open_goal, self._settings = open_goal, settings

    def tidy_if_due(self) -> None:
        batch = self._settings.upkeep_every
        if batch and len(self._keywords.used_since(self._keywords.progress().counted, batch)) == batch:
            self.tidy()

    def tidy(self, *, dry_run: bool = False) -> Tidied:
        tidied = Tidied()
        tidied.archived = self._to_archive(self._update_registry(tidied, dry_run))
        archived = self._memories.records(tidied.archived)
        long = [each for each in archived if len(each.text) > LONG_FROM and not each.summary]
        tidied.summarised = len(long)
        if tidied.archived and not dry_run:
            summaries = {record.id: summarise(record.text, record.keywords) for record in long}
            with self._revisions.writing():
                self._revisions.archive(tidied.archived)
                for memory, summary in summaries.items():
                    self._revisions.update(memory, summary=summary)
        return tidied

    def _update_registry(self, tidied: Tidied, dry_run: bool) -> dict[str, float]:
        """Count the keywords that people have used since the last time. Returns the weights as they then stand."""
        table = self._keywords
        with table.writing():
            counted, turn = table.progress().counted, self._memories.clock()
            known, said = table.of_scope(table.owner.scope), table.used_since(counted, _ALL)
            uses = Counter(
                word for _, speaker, keywords in said if speaker not in MACHINE_SPEAKERS for word in keywords.split()
            )
            changed = importance.after_uses(known, uses, turn)
            entries = known | changed
            pruned = importance.to_prune(entries, turn)
            changed = {word: entry for word, entry in changed.items() if word not in pruned}
            if not dry_run:
                table.save(changed, pruned, said[-1][0] if said else counted, turn)
        tidied.keywords_added, tidied.keywords_pruned = len(changed.keys() - known), len(pruned.intersection(known))
        weights = importance.weights_of({word: entries[word] for word in entries.keys() - pruned}, turn)
        return weights | importance.core_weights(self._settings.core_keywords)

    def _to_archive(self, weights: dict[str, float]) -> list[int]:
        """Past the limit on active memories, return the share of them with the lowest retention score."""
        settings = self._settings
        if not settings.active_limit or len(self._revisions.active()) <= settings.active_limit:
            return []
        goal = self._open_goal()
        with self._memories.reading():
            found = self._memories.rows(self._revisions.active())
            vectors, pins = self._vectors.stored(found.ids), [record.id for record in self._memories.pinned()]
        focus = goal.vector if goal else vectors[-_LAST_MEMORIES:].sum(axis=0)
        cosine = (vectors @ focus / (np.linalg.norm(focus) or 1)).astype(np.float64)
        now = datetime.now().astimezone()
        relevance = importance.goal_relevance(found.rows, cosine if goal else None, goal and goal.place, now)
        retention = importance.retention(cosine, importance.importance_of(found, weights), relevance)
        ranked = found.ids[np.argsort(retention, kind="stable")]
        # After a large import, one share would not bring it under the limit.
        staying = int(min(len(ranked), settings.active_limit) * (1 - _ARCHIVE_SHARE))
        return ranked[~np.isin(ranked, pins)][: len(ranked) - staying].tolist()


def open_goal(tasks: Tasks, transcript: TranscriptTable, memories: MemoryTable, encoders: Encoders) -> Goal | None:
    task = tasks.latest_open(None)
    exchange = task and transcript.around(task.turn)
    if not (task and exchange):
        return None
    return Goal(encoders.of(memories.embedding_model()).embedder.embed([exchange.text_of(USER)])[0], str(task.id))


def summarise(text: str, keywords: Sequence[str]) -> str:
    """Return a short stand-in for a long text: the sentences that hold most of its keywords, in their order."""
    sentences = [each for each in _SENTENCE_END.split(text) if each.strip()]
    worth = {word: 1 / rank for rank, word in enumerate(keywords, 2)}
    scores = [sum(worth.get(word, 0) for word in set(words(each))) for each in sentences]
    chosen: list[int] = []
    left = SUMMARY_CHARACTERS
    for index in sorted(range(len(sentences)), key=lambda index: -scores[index]):
        if not chosen or (scores[index] and len(sentences[index]) < left):
            chosen.append(index)
            left -= len(sentences[index]) + 1
    return shorten(" ".join(sentences[index] for index in sorted(chosen)), SUMMARY_CHARACTERS)
