"""Search and recall, from the query to the hits."""

from collections.abc import Collection, Generator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from .. import method
from ..base.text import admit
from ..profile.sending import Asker, Sender
from ..records import Hit, Recall, Record
from ..settings import MemorySettings
from ..understand.boilerplate import without_boilerplate
from ..understand.dates import ALWAYS, Span
from ..understand.encoders import Encoder, Encoders, again_if_moved
from ..understand.reader import Reading
from .candidates import Index, gather
from .query import Situation, read_query
from .ranking import Scored
from .relevance import weigh, weights_for
from .reranker import rerank
from .selection import likely_in_view, select

_SURELY_STEERING = 0.9


class Retriever:
    def __init__(self, index: Index, profile: Sender, encoders: Encoders, settings: MemorySettings) -> None:
        self._index, self._memories, self._profile = index, index.memories, profile
        self._encoders, self._settings = encoders, settings

    @again_if_moved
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
        """Return the best `k` hits, or with no text, what was said in `span`, in order.

        What superseded a hit comes just before it. `with_later` does the same for later statements on its matter.
        """
        text, k = admit(text).strip(), k + offset
        within = None if span == ALWAYS else self._index.dates.said_between(*span.moments())
        if not text and within:
            records = {record.id: record for record in self._memories.records(within[offset:k])}
            listed = (records[memory] for memory in within[offset:k] if memory in records)
            return [Hit(_as_said_in(span, record), "deep", 0.0, 0.0) for record in listed]
        with self._encoder() as encoder:
            if (found := self._score(encoder, text, Situation(at=at), k, within, is_search=True)) is None:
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

    @again_if_moved
    def recall(self, text: str, situation: Situation, *, learn: bool) -> Recall:
        """Choose the memories for a prompt. With `learn` it counts as a turn: the clock and the weights move."""
        settings, text = self._settings, admit(text).strip()
        text = without_boilerplate(text) if settings.filters else text
        least = settings.candidates + likely_in_view(situation)
        with self._encoder() as encoder:
            found = self._score(encoder, text, situation, least)
            fixed = [Hit(record, "pinned", 1.0, 0.0) for record in self._memories.pinned()]
            # A session's start has no text, and wants to know what is open.
            request = found.query.reading if found else Reading(agenda=float(not text))
            project, today = (
                situation.project or self._memories.owner.project,
                (situation.at or datetime.now().astimezone()).date(),
            )
            asker = Asker(request, project, today, situation.session, situation.folds, situation.turns_in_view)
            fixed += self._profile.hits(asker, learn=learn)
            result = Recall(fixed, [])
            if found:
                [keywords] = encoder.keywords.extract([found.query.text], found.query.own_vector[None])
                result = select(found, set(keywords), fixed, situation)
        if learn:
            self._memories.advance(result.activated, lambda old, now: method.reinforce(old, now, settings))
        return result

    def scored(self, text: str, at: datetime | None = None) -> Scored | None:
        """Return a request's candidates with their signals, as `bench tune` fits to them."""
        with self._encoder() as encoder:
            return self._score(encoder, admit(text).strip(), Situation(at=at), self._settings.candidates)

    @contextmanager
    def _encoder(self) -> Generator[Encoder]:
        encoder = self._encoders.of(self._memories.embedding_model())
        try:
            yield encoder
        except ValueError:  # numpy's, if the store has just moved to vectors of another length
            self._index.vectors.require_embedder(encoder.embedder.name)
            raise

    def _score(
        self,
        encoder: Encoder,
        text: str,
        situation: Situation,
        least: int,
        within: Collection[int] | None = None,
        *,
        is_search: bool = False,
    ) -> Scored | None:
        """Read the query, gather candidates and weigh their evidence. None if there is nothing to score."""
        index, settings = self._index, self._settings
        if not text or (totals := index.lexicon.totals()) is None:
            return None
        query = read_query(text, situation, totals.speakers, self._memories.owner.project, encoder, settings)
        weights = weights_for(encoder.embedder.name, settings)
        if is_search:  # whatever its words, it asks for what was said, and that may be steering
            query, weights = replace(query, reading=Reading(past=1)), weights | {"steering": 0}
        elif query.reading.steering > _SURELY_STEERING:
            return None
        with self._memories.reading():
            # Another process may have written, or even reindexed, while the model ran.
            index.vectors.require_embedder(encoder.embedder.name)
            pool = (current := index.lexicon.totals()) and gather(index, settings, query, current, least, within)
        if not pool:
            return None
        evidence = weigh(pool, query, weights)
        evidence = replace(evidence, need=1) if is_search else evidence
        if settings.reranker:
            evidence = rerank(settings.reranker, self._memories, query, pool, evidence)
        return Scored(index, settings, query, pool, evidence)


def _as_said_in(span: Span, record: Record) -> Record:
    """Leave a repeated memory only the occasions that were asked for."""
    if span == ALWAYS or len(record.said) < 2:
        return record
    since, until = span.moments()
    said = tuple(at for at in record.said if (since or at) <= at and not (until and at >= until))
    return replace(record, at=said[-1], said=said) if said else record
