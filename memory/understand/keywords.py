"""A text's keywords, from the first extractor in the chain that finds any."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..base import offline
from ..base.words import content_words, words
from ..method import Vectors
from ..settings import MemorySettings
from .embedder import Embedder

# Each candidate costs an embedding, and the text's own vector covers only its start anyway.
_MOST_CANDIDATES = 500
_MOST_CACHED_WORDS = 30_000


def candidates(text: str) -> list[str]:
    return list(dict.fromkeys(content_words(text)))[:_MOST_CANDIDATES]


class WordVectors:
    """Embeds each word once."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._known: dict[str, Vectors] = {}
        self._lock = threading.Lock()

    def of(self, wanted: Sequence[str]) -> Vectors:
        with self._lock:
            if len(self._known) > _MOST_CACHED_WORDS:
                self._known.clear()
            if new := [word for word in dict.fromkeys(wanted) if word not in self._known]:
                self._known.update(zip(new, self._embedder.embed(new), strict=True))
            return np.array([self._known[word] for word in wanted], dtype=np.float32)


class KeywordChain:
    def __init__(self, embedder: Embedder, settings: MemorySettings, plain: Callable[[Vectors], Vectors]) -> None:
        """`plain` takes out what the embedder puts into every vector, or the most general words would be nearest."""
        self._word_vectors, self._plain = WordVectors(embedder), plain
        self._count = settings.keywords
        extractors: dict[str, Callable[[str, Vectors], list[str]]] = {
            "keybert": self._keybert if settings.engine == "reference" else self._nearest_words,
            "yake": self._yake,
            "tfidf": self._tfidf,
        }
        self._chain = [extractors[name] for name in settings.keyword_chain]

    def extract(self, texts: Sequence[str], vectors: Vectors) -> list[tuple[str, ...]]:
        if len(texts) > 1:  # one batch for all new words is much quicker than one for each text
            self._word_vectors.of(list({word for text in texts for word in candidates(text)}))
        return [
            tuple(next(filter(None, (extract(text, vector) for extract in self._chain)), ()))
            for text, vector in zip(texts, vectors, strict=True)
        ]

    def _nearest_words(self, text: str, vector: Vectors) -> list[str]:
        """Return the words whose vectors lie nearest the text's, which is KeyBERT's rule without its import."""
        if not (choices := candidates(text)):
            return []
        nearest = np.argsort(-(self._plain(self._word_vectors.of(choices)) @ self._plain(vector)), kind="stable")
        return [choices[index] for index in nearest[: self._count]]

    def _keybert(self, text: str, vector: Vectors) -> list[str]:
        if not (choices := candidates(text)):
            return []
        offline.keep_offline()
        from keybert import KeyBERT
        from keybert.backend import BaseEmbedder
        from sklearn.feature_extraction.text import CountVectorizer

        # With both embeddings supplied, a bare backend keeps KeyBERT from loading a model of its own.
        backend: Any = BaseEmbedder()
        keybert: Any = KeyBERT(backend)
        scored = keybert.extract_keywords(
            text,
            vectorizer=CountVectorizer(analyzer=candidates, vocabulary=choices),  # pyright: ignore[reportArgumentType]
            doc_embeddings=self._plain(vector).reshape(1, -1),
            word_embeddings=self._plain(self._word_vectors.of(choices)),
            top_n=self._count,
        )
        return [word for word, _ in scored]

    def _yake(self, text: str, _: Vectors) -> list[str]:
        import yake  # AGPL-3.0, so it is loaded only when a chain gets this far

        extractor: Any = yake.KeywordExtractor(n=1, top=self._count)
        scored = extractor.extract_keywords(" ".join(words(text)[:_MOST_CANDIDATES]))
        return [word for word, _ in scored]

    def _tfidf(self, text: str, _: Vectors) -> list[str]:
        """Return the most frequent words. It is the last resort, so stop words count."""
        if not words(text):
            return []
        from sklearn.feature_extraction.text import TfidfVectorizer

        vectorizer: Any = TfidfVectorizer(analyzer=words)  # pyright: ignore[reportArgumentType]
        scores = vectorizer.fit_transform([text]).toarray()[0]
        return vectorizer.get_feature_names_out()[np.argsort(-scores, kind="stable")[: self._count]].tolist()
