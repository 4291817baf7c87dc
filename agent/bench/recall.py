"""Scores recall on labelled histories, through the public `Memory` API."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ...memory import Embedder, Hit, InputError, Memory
from ...memory.models.embedder import embedder_for
from ...memory.records import ASSISTANT
from ...memory.settings import MemorySettings
from ...memory.text.tokens import count_tokens
from ...memory.text.words import words
from ...memory.validation import suggest
from ...prompts import phrase
from ..prompt.memories import render_memories
from .answerer import Answerer
from .datasets import History, Question, read_histories
from .embedding_cache import CachedEmbedder
from .scratch import scratch_memory

_K = 10
_RESAMPLES = 2_000


@dataclass(frozen=True)
class Method:
    preset: str = "adaptive"
    settings: Mapping[str, Any] = field(default_factory=dict[str, Any])
    only_search: bool = False
    """Replaying a history takes most of the time, and tells nothing more about one signal."""
    database: str | None = None


_SIGNALS = ("lexical", "neighbour", "speaker", "session", "time", "statement", "importance")
_ONE_SIGNAL = {f"{name}_weight": 0 for name in _SIGNALS} | {"centring": 0, "top_k": 0, "min_relevance": 0}
_PLAIN = _ONE_SIGNAL | {"filters": False, "reranker": None, "same_matter": 0, "max_linked": 0}

METHODS = {
    "adaptive": Method(),
    "paper": Method("paper"),
    "cosine": Method(settings=_PLAIN),
    "bm25": Method(settings=_PLAIN | {"meaning_weight": 0, "lexical_weight": 1, "length_discount": 0.75}),
    "retention": Method(settings={"ranking": "retention"}),
}
ABLATIONS = {
    **{f"no {name}": Method(settings={f"{name}_weight": 0}, only_search=True) for name in ("meaning", *_SIGNALS)},
    "no centring": Method(settings={"centring": 0}, only_search=True),
    "weighted lane from all": Method(settings={"weighted_among": 0}),
    "no later statements": Method(settings={"same_matter": 0}),
    "mostly archived": Method(settings={"active_limit": 50}),
}


@dataclass(frozen=True)
class Scored:
    """One question, under one method."""

    question: Question
    search: float
    in_prompt: float | None = None
    tokens: int | None = None
    answer_f1: float | None = None


@dataclass
class Tally:
    scored: list[Scored] = field(default_factory=list[Scored])
    memories: int = 0
    long_term: int = 0

    def add(self, history: History, method: Method, embedder: Embedder, answerer: Answerer | None) -> None:
        with scratch_memory(embedder, method.preset, method.settings, method.database) as memory:
            memory.add_many(history.turns)
            searched = [found_share(memory.search(each.text, k=_K, at=each.at), each) for each in history.questions]
        if method.only_search:
            self.scored += map(Scored, history.questions, searched)
            return
        with scratch_memory(embedder, method.preset, method.settings, method.database) as memory:
            replay(memory, history)
            for question, search in zip(history.questions, searched, strict=True):
                hits = memory.recall(question.text, learn=False, at=question.at).hits
                tokens = count_tokens(render_memories([hit.record for hit in hits]))
                self.scored.append(
                    Scored(question, search, found_share(hits, question), tokens, _answer_f1(answerer, hits, question))
                )
            self.memories += len(memory)
            self.long_term += sum(record.tier == "long" for record in memory)

    def summary(self) -> dict[str, Any]:
        kinds = sorted({each.question.kind for each in self.scored})
        by_kind = {kind: _means([each for each in self.scored if each.question.kind == kind]) for kind in kinds}
        share = {"long_term_share": self.long_term / self.memories} if self.memories else {}
        return _means(self.scored) | share | {"kinds": by_kind}


def choose_methods(
    names: Sequence[str], ablations: bool, own_settings: Mapping[str, Any], database: str | None
) -> dict[str, Method]:
    known = METHODS | ABLATIONS
    for name in names:
        if name not in known:
            raise InputError(f"Unknown method '{name}'.{suggest(name, known)}")
    names = [*(names or METHODS), *(ABLATIONS if ablations else ())]
    settings = {name: {**({} if name == "paper" else own_settings), **known[name].settings} for name in names}
    return {name: replace(known[name], settings=settings[name], database=database) for name in names}


def count_histories(file: Path, limit: int | None) -> int:
    return sum(1 for _ in islice(read_histories(file), limit))


def score_file(
    file: Path,
    limit: int | None,
    methods: Mapping[str, Method],
    settings: MemorySettings,
    advance: Callable[[int], None],
    answerer: Answerer | None = None,
) -> dict[str, Any]:
    embedder = CachedEmbedder(embedder_for(settings))
    tallies = {name: Tally() for name in methods}
    for history in islice(read_histories(file), limit):
        for name, method in methods.items():
            tallies[name].add(history, method, embedder, answerer)
            advance(1)
    return {name: tally.summary() for name, tally in tallies.items()}


def replay(memory: Memory, history: History) -> None:
    """As a chat does it: each of a person's turns is a query before it is a memory."""
    for turn in history.turns:
        if (turn["speaker"] or "").lower() != ASSISTANT:
            memory.recall(turn["text"], at=turn["at"])
        memory.add_many([turn])


def found_share(hits: Sequence[Hit], question: Question) -> float:
    return len(question.evidence & {hit.record.ref for hit in hits[:_K]}) / len(question.evidence)


def token_f1(answer: str, expected: str) -> float:
    given, wanted = (
        Counter(word for word in words(text) if word not in ("a", "an", "the")) for text in (answer, expected)
    )
    return 2 * (given & wanted).total() / ((given + wanted).total() or 1)


def _answer_f1(answerer: Answerer | None, hits: Sequence[Hit], question: Question) -> float | None:
    if not (answerer and question.answer):
        return None
    records = sorted((hit.record for hit in hits), key=lambda record: (record.at, record.id))
    memories = [f"{record.at.date()} {record.speaker}: {record.text}" for record in records]
    return token_f1(answerer.answer(memories, phrase("answer_briefly", question=question.text)), question.answer)


def _means(scored: Sequence[Scored]) -> dict[str, Any]:
    means: dict[str, Any] = {"questions": len(scored)}
    for name in ("search", "in_prompt", "tokens", "answer_f1"):
        if values := [value for each in scored if (value := getattr(each, name)) is not None]:
            means[name] = float(np.mean(values))
            means |= {f"{name}_interval": confidence_interval(values)} if name in ("search", "in_prompt") else {}
    return means


def confidence_interval(values: Iterable[float]) -> list[float]:
    """95%, for the mean, by a seeded bootstrap over the questions."""
    levels, counts = np.unique(list(values), return_counts=True)
    resampled = np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), _RESAMPLES)
    return np.percentile(resampled @ levels / counts.sum(), [2.5, 97.5]).tolist()
