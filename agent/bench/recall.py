"""Scores recall on labelled histories, through the public `Memory` API."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from ...memory import Embedder, Hit, InputError, Memory
from ...memory.base.tokens import count_tokens
from ...memory.base.validation import suggest
from ...memory.base.words import words
from ...memory.records import ASSISTANT
from ...prompts import phrase
from ..prompt.memories import render_hits
from .answerer import Answerer
from .baselines.search import KINDS, PlainSearch
from .datasets import History, Question, read_histories
from .embedding_cache import CachedEmbedder
from .filler import Chatter, read_data
from .scratch import scratch_memory

_K = 10
_SESSIONS, _HITS_FOR_SESSIONS = 5, 60
_RESAMPLES = 2_000

Find = Callable[[Question], Sequence[Hit]]


@dataclass(frozen=True)
class Method:
    preset: str = "adaptive"
    """Or one of the plain searches."""
    settings: Mapping[str, Any] = field(default_factory=dict[str, Any])
    only_search: bool = False
    """Replaying a history takes most of the time, and tells nothing more about one signal."""
    database: str | None = None


_SIGNALS = ("meaning", "rank", "words", "identifier", "neighbours", "speaker", "session", "time", "question")

METHODS = {
    "adaptive": Method(),
    "paper": Method("paper"),
    **{kind: Method(kind) for kind in KINDS},
    "retention": Method(settings={"ranking": "retention"}),
}
ABLATIONS = {
    **{f"no {name}": Method(settings={"relevance": {name: 0}}, only_search=True) for name in _SIGNALS},
    "no centring": Method(settings={"centring": 0}, only_search=True),
    "no weighted lane": Method(settings={"top_k": 0}),
    "weighted lane from all": Method(settings={"weighted_among": 0}),
    "weighted lane from the best ten": Method(settings={"weighted_among": 10}),
    "no later statements": Method(settings={"same_matter": 0}),
    "mostly archived": Method(settings={"active_limit": 50}),
}


@dataclass
class Scored:
    """The scores of one question under one method."""

    question: Question
    is_kept_aside: bool
    search: float
    all_sessions: float | None = None
    in_prompt: float | None = None
    tokens: int | None = None
    answer_f1: float | None = None


@dataclass
class Tally:
    """Collects one method's scores over many histories."""

    method: Method
    embedder: Embedder
    answerer: Answerer | None = None
    scored: list[Scored] = field(default_factory=list[Scored])
    impersonal: list[int] = field(default_factory=list[int])
    tokens_for: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    tiers: Counter[str] = field(default_factory=Counter[str])

    def add(self, history: History, *, aside: bool = False) -> None:
        method, history = self.method, same_words(history)
        if method.preset in KINDS:
            plain = PlainSearch(method.preset, history.turns, self.embedder)
            scored = self._searched(history, lambda each, k: plain.search(each.text, k), aside)
            self._recalled(history, scored, lambda each: plain.recall(each.text))
            return
        with ExitStack() as stack:

            def empty() -> Memory:
                return stack.enter_context(
                    scratch_memory(self.embedder, method.preset, method.settings, method.database)
                )

            (memory := empty()).add_many(history.turns)
            scored = self._searched(history, lambda each, k: memory.search(each.text, k=k, at=each.at), aside)
            if not method.only_search:
                if history.is_one_chat:
                    replay(memory := empty(), history)
                self._recalled(history, scored, lambda each: memory.recall(each.text, learn=False, at=each.at).hits)
                self.tiers.update(record.tier for record in memory)

    def _searched(
        self, history: History, search: Callable[[Question, int], Sequence[Hit]], aside: bool
    ) -> list[Scored]:
        scored = [Scored(each, aside, found_share(search(each, _K), each)) for each in history.questions]
        for each in () if history.is_one_chat else scored:
            wanted = {turn["session"] for turn in history.turns if turn["ref"] in each.question.evidence}
            found = list(dict.fromkeys(hit.record.session for hit in search(each.question, _HITS_FOR_SESSIONS)))
            each.all_sessions = wanted <= set(found[:_SESSIONS])
        self.scored += scored
        return scored

    def _recalled(self, history: History, scored: Sequence[Scored], recall: Find) -> None:
        for each in scored:
            hits = recall(each.question)
            each.in_prompt, each.tokens = found_share(hits, each.question), sum(map(count_tokens, render_hits(hits)))
            each.answer_f1 = _answer_f1(self.answerer, hits, each.question)

        def beside_the_profile(request: str) -> list[Hit]:
            return [hit for hit in recall(Question(request, "", frozenset())) if hit.lane != "standing"]

        if len(scored) > 1:  # else they would take many times as long as the questions
            self.impersonal += [len(beside_the_profile(text)) for text in read_data("requests.yaml")["impersonal"]]
        for name in ("steering", "prompts"):
            sent = map(beside_the_profile, getattr(history, name))
            self.tokens_for[name] += [sum(map(count_tokens, render_hits(hits))) for hits in sent]

    def summary(self) -> dict[str, Any]:
        kinds = sorted({each.question.kind for each in self.scored})
        summary = _means(self.scored)
        summary["kinds"] = {
            kind: _means([each for each in self.scored if each.question.kind == kind]) for kind in kinds
        }
        if aside := [each for each in self.scored if each.is_kept_aside]:
            summary["kept_aside"] = _means(aside)
        summary |= {f"{name}_tokens": float(np.mean(each)) for name, each in self.tokens_for.items() if each}
        if self.tiers:
            summary["long_term_share"] = self.tiers["long"] / self.tiers.total()
        return summary | ({"impersonal": float(np.mean(self.impersonal))} if self.impersonal else {})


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


def score_file(
    file: Path,
    limit: int | None,
    methods: Mapping[str, Method],
    embedder: CachedEmbedder,
    advance: Callable[[int], None],
    answerer: Answerer | None = None,
    among: int = 0,
) -> dict[str, Any]:
    """Score each method on a file. Two histories in five, on which no default is tuned, are also reported apart."""
    tallies = {
        name: Tally(method, embedder.of_the_paper() if method.preset == "paper" else embedder, answerer)
        for name, method in methods.items()
    }
    for index, history in enumerate(read_histories(file, limit)):
        history = hidden_among(history, among) if among else history
        for tally in tallies.values():
            tally.add(history, aside=is_kept_aside(index))
            advance(1)
    return {name: tally.summary() for name, tally in tallies.items()}


def is_kept_aside(place: int) -> bool:
    return place % 5 in (1, 4)


def same_words(history: History) -> History:
    """Point each question at the first turn that has its evidence's very words, since a repeat is the same memory."""
    first: dict[object, str] = {}
    refs = {turn["ref"]: first.setdefault((turn["speaker"], turn["text"]), turn["ref"]) for turn in history.turns}
    asked = [replace(each, evidence=frozenset(refs[ref] for ref in each.evidence)) for each in history.questions]
    return replace(history, questions=asked)


def replay(memory: Memory, history: History) -> None:
    """Store a history as a chat does: each of a person's turns is a query before it is a memory."""
    for turn in history.turns:
        if (turn["speaker"] or "").lower() != ASSISTANT:
            memory.recall(turn["text"], at=turn["at"])
        memory.add_many([turn])


def found_share(hits: Sequence[Hit], question: Question) -> float:
    """Return the share of the evidence that was found. For a question of kind `identifier`, any of it is enough."""
    found = len(question.evidence & {hit.record.ref for hit in hits})
    return min(found, 1) if question.kind == "identifier" else found / len(question.evidence)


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
    for name in ("search", "all_sessions", "in_prompt", "tokens", "answer_f1"):
        if values := [value for each in scored if (value := getattr(each, name)) is not None]:
            means[name] = float(np.mean(values))
            means |= {f"{name}_interval": confidence_interval(values)} if name in ("search", "in_prompt") else {}
    return means


def confidence_interval(values: Iterable[float]) -> list[float]:
    """Return the 95% interval of the mean, by a seeded bootstrap over the questions."""
    levels, counts = np.unique(list(values), return_counts=True)
    resampled = np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), _RESAMPLES)
    return np.percentile(resampled @ levels / counts.sum(), [2.5, 97.5]).tolist()


def hidden_among(history: History, others: int) -> History:
    """Add `others` generated turns to a history: an equal share after each session, with that session's date."""
    sessions = [list(turns) for _, turns in groupby(history.turns, key=lambda turn: turn["session"])]
    chatter, turns = Chatter(), list[dict[str, Any]]()
    for index, session in enumerate(sessions):
        share = others * (index + 1) // len(sessions) - others * index // len(sessions)
        turns += [*session, *(session[-1] | each | {"ref": None} for each in chatter.turns(share))]
    return replace(history, turns=turns, is_one_chat=False)
