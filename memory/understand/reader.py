"""Says what kind of sentence a text is, in any language. reader_training.py makes its weights from labelled sentences.

It reads in two steps. A linear model weighs the sentence's runs of letters and words, which needs no embedder. A small
network then corrects that with the sentence's embedding, and so has one set of weights for each embedding model.
"""

import hashlib
import re
import threading
import unicodedata
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from ..base import offline
from ..method import Ints, Vectors
from ..settings import MINILM
from .embedder import Embedder

DATA = Path(__file__).with_name("data")
WORD_WEIGHTS = DATA / "reader-words.npz"
BUCKETS = 1 << 16
LOGIT_STEP = 0.1
"""The unit in which weights and log-odds are shipped, as 8-bit integers."""

VERSION = 2
"""What was read with a lower number is read again, once. Raise it by two for new weights, terms or dates."""
SKIMMED = VERSION - 1
"""The version of what was read by its letters alone."""

_LONGEST_READ = 600
_LONGEST_RUN = 5
_WORD = re.compile(r"\w+|[^\w\s]")
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_REMEMBERED = 256

Arrays = Mapping[str, Any]
Fit = Callable[[Embedder, Path], None]


class Reading(NamedTuple):
    """The chance that a sentence is each of these. data/sentences.tsv defines them, and several may hold at once."""

    rule: float = 0
    convention: float = 0
    fact: float = 0
    private: float = 0
    safety: float = 0
    sensitive: float = 0
    open: float = 0
    withdrawal: float = 0
    past: float = 0
    about_me: float = 0
    resuming: float = 0
    agenda: float = 0
    many: float = 0
    you_said: float = 0
    advice: float = 0
    impersonal: float = 0
    follow_up: float = 0
    steering: float = 0
    courtesy: float = 0
    handover: float = 0
    preface: float = 0

    @property
    def lasts(self) -> float:
        """The chance that it states something that is meant to last."""
        return max(self.rule, self.fact, self.open, self.withdrawal)

    @property
    def asks(self) -> float:
        return min(self.past + self.advice + self.impersonal, 1)


@lru_cache(maxsize=4_096)
def skim(sentence: str) -> Reading:
    """Read a sentence by its letters alone. That is less sure than `Reader.read`, and takes a hundredth of the time."""
    return Reading(*_chances(_word_logits(sentence)).tolist())


class Reader:
    def __init__(self, embedder: Embedder, fit: Fit | None = None, *, only_skims: bool = False) -> None:
        """`fit` writes the weights for an embedder that camer ships none for. While there are none, this only skims."""
        self._embedder, self._fit, self._only_skims = embedder, None if only_skims else fit, only_skims
        self._loaded: list[Arrays | None] = []
        self._recent: dict[str, Reading] = {}
        self._topics: dict[str, Vectors] = {}
        self._lock = threading.Lock()

    @property
    def version(self) -> int:
        return SKIMMED if self._only_skims or self._network() is None else VERSION

    @property
    def origin(self) -> Vectors | np.float32:
        """The part that this model puts into every vector. Without it, two unrelated texts have a cosine near 0.

        The paper's thresholds are for MiniLM, where that holds as it is.
        """
        network = None if self._embedder.name == MINILM else self._network()
        return np.float32(0) if network is None else network["mean"]

    def plain(self, vectors: Vectors) -> Vectors:
        """Return unit vectors without that part."""
        return unit(vectors - origin) if (origin := self.origin).any() else vectors

    def read(self, sentence: str) -> Reading:
        return self.read_all([sentence])[0]

    def read_all(self, sentences: Sequence[str], vectors: Mapping[str, Vectors] | None = None) -> list[Reading]:
        """Read many sentences at once. `vectors` has the embeddings that the caller has made already."""
        if self._only_skims or not sentences or (network := self._network()) is None:
            return list(map(skim, sentences))
        found = {each: reading for each in sentences if (reading := self._recent.get(each))}
        if new := [each for each in dict.fromkeys(sentences) if each not in found]:
            known = dict(vectors or {})
            if unknown := [each for each in new if each not in known]:
                known.update(zip(unknown, self._embedder.embed(unknown), strict=True))
            self._topics = dict([*self._topics.items(), *((each, known[each]) for each in new)][-_REMEMBERED:])
            logits = np.array([_word_logits(each) for each in new])
            inputs = network_inputs(new, np.array([known[each] for each in new]), logits, network["mean"])
            hidden = np.maximum(inputs @ network["hidden"] + network["hidden_bias"], 0)
            chances = _chances(hidden @ network["output"] + network["output_bias"]).tolist()
            found.update(zip(new, map(Reading._make, chances), strict=True))
            # A message is read for its recall, for its notices and for its memories.
            self._recent = dict([*self._recent.items(), *found.items()][-_REMEMBERED:])
        return [found[each] for each in sentences]

    def topic_cosines(self, sentence: str, others: Sequence[str], kind: Literal["rule", "fact"]) -> list[float]:
        """Return how near in topic a sentence is to each of some rules or facts, apart from their being of one kind."""
        mean = 0 if (network := self._network()) is None else network[f"{kind}_mean"]
        vectors = unit(self._embedded([sentence, *others]) - mean)
        return (vectors[1:] @ vectors[0]).tolist()

    def topic_of(self, sentence: str) -> Vectors:
        return self.plain(self._embedded([sentence]))[0]

    def _embedded(self, texts: Sequence[str]) -> Vectors:
        known = self._topics
        if new := [each for each in dict.fromkeys(texts) if each not in known]:
            known = known | dict(zip(new, self._embedder.embed(new), strict=True))
            self._topics = dict(list(known.items())[-_REMEMBERED:])
        return np.array([known[each] for each in texts])

    def _network(self) -> Arrays | None:
        with self._lock:
            if not self._loaded:
                self._loaded.append(_network_for(self._embedder, self._fit))
            return self._loaded[0]


def shipped_network(model: str) -> Path:
    return DATA / f"reader-{re.sub(r'[^A-Za-z0-9.-]+', '_', model)[-80:]}.npz"


def _network_for(embedder: Embedder, fit: Fit | None) -> Arrays | None:
    if (file := shipped_network(embedder.name)).is_file():
        return _arrays(file)
    name = hashlib.sha256(ascii((embedder.name, str(_arrays(WORD_WEIGHTS)["digest"]))).encode()).hexdigest()[:16]
    file = offline.copies_folder() / f"reader-{name}.npz"
    if fit and not file.is_file():
        fit(embedder, file)
    return _arrays(file) if file.is_file() else None


@cache
def _arrays(file: Path) -> Arrays:
    with np.load(file, allow_pickle=False) as stored:
        return {name: each.astype(np.float32) if each.dtype == np.float16 else each for name, each in stored.items()}


def features_of(sentence: str) -> Ints:
    """Return the buckets of a sentence's runs of up to five characters, of its words, and of their pairs."""
    plain = unicodedata.normalize("NFKC", sentence[:_LONGEST_READ]).casefold().replace("’", "'")
    plain = " ".join(plain.split()).rstrip(".。")
    characters = np.frombuffer(f"\2{plain}\3".encode("utf-32-le", "replace"), np.uint32).astype(np.uint64)
    hashes: list[Any] = []
    runs = np.zeros(len(characters) + 1, np.uint64)
    for length in range(min(_LONGEST_RUN, len(characters))):
        runs = (runs[:-1] + characters[length:]) * _MIXER
        hashes.append(runs >> np.uint64(40))
    words = ["^", *_WORD.findall(plain), "$"]
    phrases = (*words, *map(" ".join, pairwise(words)))
    hashes.append(np.array([zlib.crc32(each.encode(errors="replace")) for each in phrases], np.uint64))
    return np.unique(np.concatenate(hashes) % np.uint64(BUCKETS)).astype(np.int64)


def network_inputs(sentences: Sequence[str], vectors: Vectors, word_logits: Vectors, mean: Vectors) -> Vectors:
    """Return each sentence's centred embedding, its reading by letters and its length, on like scales."""
    lengths = np.log([len(each[:_LONGEST_READ].encode(errors="replace")) + 1 for each in sentences])
    return np.column_stack([5 * unit(vectors - mean), word_logits / 4, lengths - 4]).astype(np.float32)


def _word_logits(sentence: str) -> Vectors:
    model, features = _arrays(WORD_WEIGHTS), features_of(sentence)
    return unit(model["rarity"][features]) @ model["weights"][features] * np.float32(LOGIT_STEP) + model["bias"]


def unit(vectors: Vectors) -> Vectors:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def _chances(logits: Vectors) -> Vectors:
    return (1 / (1 + np.exp(-np.clip(logits, -30, 30)))).astype(np.float32)
