"""Search and recall, from the query to the hits."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from .. import method
from ..core import Core
from ..method import Flags, Floats, Ints, Strengths
from ..models.reranker import rerank
from ..records import Hit, Mode, Recall, Record
from ..store.lexicon import Totals
from ..store.memories import require_embedder
from ..store.rows import Row
from ..text import speech
from ..text.cleaning import admit
from ..text.periods import ALWAYS, Span
from ..upkeep import retention
from .candidates import Pool, gather
from .evidence import Evidence, centred_cosine, weigh
from .lanes import IRRELEVANT, Contender, Lanes
from .noise import surplus
from .query import Query, Situation, read_query
from .related import Related
from .relevance import relevant
from .standing import standing_hits

# The lanes choose among this many times as many memories as they take.
_CONTENDERS = 4
_MOST_IN_VIEW = 60
_FOR_LENGTH, _FOR_ANOTHER_PASSAGE = 0.1, 0.3


@dataclass(frozen=True)
class _Search:
    query: Query
    pool: Pool
    evidence: Evidence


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
            return [Hit(records[memory], "deep", 0.0, 0.0) for memory in within[offset:k] if memory in records]
        if (found := _search(core, text, Situation(at=at), least=k, within=within)) is None:
            return []
        rows = found.pool.found
        score = _ranking(core, found, rows.strengths.at(rows.clock))
        hits = list(_hits(core, found, _best_first(found, score)[:k], score).values())
        related = _related(core, found, {hit.record.id: hit for hit in hits})
        later = related.later(hits) if with_later else {hit.record.id: related.successors(hit) for hit in hits}
        ordered: dict[int, Hit] = {}
        for hit in hits:
            for each in (*reversed(later[hit.record.id]), hit):
                ordered.setdefault(each.record.id, replace(each, score=hit.score))
        return list(ordered.values())[offset:k]

    def recall(self, text: str, situation: Situation, *, learn: bool) -> Recall:
        if self._mode == "no-memory":
            return Recall([], [])
        core, settings, recent, text = self._core, self._core.settings, situation.recent, admit(text).strip()
        idle = settings.filters and speech.is_small_talk(text) and not (recent and speech.could_be_an_answer(text))
        found = None if idle else _search(core, text, situation, settings.candidates + _in_view(situation))
        pins = [Hit(record, "pinned", 1.0, 0.0) for record in core.store.memories.pinned()]
        pins += standing_hits(core, found and found.query, situation)
        result = (
            Recall(pins, []) if found is None else _select(core, found, pins, found.pool.found.clock + 1, situation)
        )
        if learn and self._mode == "save":
            core.store.memories.advance(result.activated, lambda old, now: method.reinforce(old, now, settings))
        return result


def _search(
    core: Core, text: str, situation: Situation, least: int = 0, within: Collection[int] | None = None
) -> _Search | None:
    lexicon = core.store.lexicon
    if not text or (totals := lexicon.totals()) is None:
        return None
    query = read_query(core, text, totals.speakers, situation)
    with core.store.database.read():
        # Another process may have written, or even reindexed, while the model ran.
        require_embedder(core.store.database, core.embedder.name)
        current: Totals | None = lexicon.totals()
        pool = current and gather(core, query, current, least, within)
    if not pool or not pool.found.rows:
        return None
    evidence = weigh(pool, query, core.settings)
    return _Search(query, pool, rerank(core, query, pool, evidence) if core.settings.reranker else evidence)


def _related(core: Core, found: _Search, scored: Mapping[int, Hit]) -> Related:
    return Related(core, found.pool, found.query.vector, scored)


def _select(core: Core, found: _Search, fixed: list[Hit], turn: int, situation: Situation) -> Recall:
    settings, rows, evidence = core.settings, found.pool.found, found.evidence
    keywords = set(core.keywords.extract([found.query.text], found.query.own_vector[None])[0])
    gate, activated = _gate(core, found, keywords)
    strengths = rows.strengths.updated(activated, method.reinforce(rows.strengths, turn, settings))
    weight = strengths.at(turn)

    score = _ranking(core, found, weight)
    objections = dict.fromkeys(
        np.flatnonzero(~relevant(found.pool, found.query, evidence, settings)).tolist(), IRRELEVANT
    )
    if settings.filters:
        objections |= surplus(rows.rows, score, evidence.cosine, frozenset(found.query.terms))
    order = _best_first(found, _priority(rows.rows, score) if settings.filters else score).tolist()
    fit = [index for index in order if index not in objections]
    may_weigh = np.array(
        [
            index
            for index in fit[: settings.weighted_among or None]
            if activated[index] or not rows.rows[index].archived
        ],
        dtype=np.int64,
    )
    by_weight = may_weigh[method.rank(weight[may_weigh], evidence.cosine[may_weigh])].tolist()
    spares = len(fixed) + _in_view(situation)
    wanted = {
        *fit[: settings.max_memories + spares],
        *by_weight[: _CONTENDERS * settings.top_k + spares],
        *order[:_CONTENDERS],
    }
    hits = {
        index: replace(
            hit,
            record=_as_of(hit.record, strengths, index, float(weight[index])),
            gate=float(gate[index]),
            shared_keywords=tuple(word for word in hit.record.keywords if word in keywords),
        )
        for index, hit in _hits(core, found, (index for index in order if index in wanted), score).items()
    }
    scored, weighable = {hit.record.id: hit for hit in hits.values()}, set(by_weight)
    fixed = [
        replace(scored[hit.record.id], record=hit.record, lane=hit.lane, note=hit.note)
        if hit.record.id in scored
        else hit
        for hit in fixed
    ]
    whole = {
        hit.record.id
        for hit in fixed
        if hit.record.id not in scored or hit.record.text == scored[hit.record.id].record.text
    }
    contenders = [
        Contender(
            hit,
            found.pool.vectors[index],
            rows.rows[index].origin or hit.record.id,
            objections.get(index),
            float(weight[index] * hit.cosine) if index in weighable else None,
        )
        for index, hit in hits.items()
        if hit.record.id not in whole
    ]
    chosen, left_out = Lanes(fixed, _related(core, found, scored), found.query.text, situation, settings).fill(
        contenders
    )
    return Recall(chosen, rows.ids[activated].tolist(), left_out)


def _in_view(situation: Situation) -> int:
    """About how many of the best memories may turn out to be in the prompt already."""
    return min(2 * len(situation.recent), _MOST_IN_VIEW)


def _priority(rows: Sequence[Row], score: Floats) -> Floats:
    """For the same tokens, several short memories and several turns beat one long text."""
    priority, passages = score - _FOR_LENGTH * np.log([row.terms.count("\t") + 5 for row in rows]), Counter[int]()
    for index in np.argsort(-priority, kind="stable").tolist():
        priority[index] -= _FOR_ANOTHER_PASSAGE * passages[text := rows[index].origin or rows[index].id]
        passages[text] += 1
    return priority


def _gate(core: Core, found: _Search, keywords: set[str]) -> tuple[Floats, Flags]:
    """The paper's gate, and which memories pass both it and the same gate without what is generic."""
    pool, query, settings = found.pool, found.query, core.settings
    overlap = method.jaccard((row.keywords.split() for row in pool.found.rows), keywords)
    gate = method.hybrid_gate((pool.vectors @ query.own_vector).astype(np.float64), overlap, settings.alpha)
    specific = method.hybrid_gate(centred_cosine(pool.vectors, query.own_vector, pool.mean), overlap, settings.alpha)
    tau = settings.tau + settings.archive_margin * np.array([row.archived for row in pool.found.rows])
    activated = (gate > tau) & (specific > min(settings.tau, settings.tau_centred))
    if settings.filters and speech.is_small_talk(query.text):
        activated[:] = False
    return gate, method.strongest(activated, specific, settings.max_activations)


def _ranking(core: Core, found: _Search, weight: Floats) -> Floats:
    pool, query = found.pool, found.query
    match core.settings.ranking:
        case "evidence":
            return found.evidence.score
        case "weight":
            return weight * found.evidence.cosine
        case "retention":
            to_goal = None if query.goal is None else (pool.vectors @ query.goal).astype(np.float64)
            relevance = retention.goal_relevance(pool.found.rows, to_goal, query.place, query.now)
            return retention.retention(
                found.evidence.cosine, retention.importance(pool.found, pool.registry), relevance
            )


def _best_first(found: _Search, score: Floats) -> Ints:
    """The later of two equals comes first."""
    return np.lexsort((-found.pool.found.ids, -score))


def _hits(core: Core, found: _Search, positions: Iterable[int], score: Floats) -> dict[int, Hit]:
    """By position in the pool, in the order given. A memory forgotten meanwhile is left out."""
    ids = {int(found.pool.found.ids[index]): int(index) for index in positions}
    records = {record.id: record for record in core.store.memories.records(ids)}
    signals = found.evidence.signals if core.settings.ranking == "evidence" else {}
    return {
        index: Hit(
            records[memory],
            "deep",
            float(score[index]),
            float(found.evidence.cosine[index]),
            signals={name: value for name, values in signals.items() if (value := float(values[index]))},
        )
        for memory, index in ids.items()
        if memory in records
    }


def _as_of(record: Record, strengths: Strengths, index: int, weight: float) -> Record:
    tier = "long" if strengths.long_term[index] else "short"
    return replace(record, weight=weight, activations=int(strengths.activations[index]), tier=tier)
