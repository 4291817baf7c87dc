"""The embedder and keyword chain that an open store uses, which follow the store to another embedding model."""

from collections.abc import Callable
from functools import wraps
from typing import NamedTuple, ParamSpec, TypeVar

from ..base.errors import OtherEmbeddingModel
from ..settings import MemorySettings
from .embedder import Embedder, embedder_for
from .keywords import KeywordChain
from .reader import Reader
from .reader_training import fit_once

P = ParamSpec("P")
T = TypeVar("T")


class Encoder(NamedTuple):
    """One piece of work keeps to one encoder, since vectors of two models cannot be compared."""

    embedder: Embedder
    keywords: KeywordChain
    reader: Reader


class Encoders:
    def __init__(self, settings: MemorySettings, embedder: Embedder | None = None, *, may_export: bool = True) -> None:
        """Start with the settings' model. A program's own `embedder` is never exchanged for another."""
        self._settings, self._may_export, self._follows = settings, may_export, embedder is None
        self.latest = self._encoder(embedder or embedder_for(settings, may_export=may_export))

    def of(self, model: str | None) -> Encoder:
        """Return the encoder for a store whose vectors are this model's. A new store has no model yet."""
        encoder = self.latest
        if self._follows and model not in (None, encoder.embedder.name):
            moved = self._settings.model_copy(update={"embedding_model": model})
            self.latest = encoder = self._encoder(embedder_for(moved, may_export=self._may_export))
        return encoder

    def _encoder(self, embedder: Embedder) -> Encoder:
        reader = Reader(embedder, fit_once if self._may_export else None, only_skims=not self._settings.filters)
        return Encoder(embedder, KeywordChain(embedder, self._settings, reader.plain), reader)


def again_if_moved(work: Callable[P, T]) -> Callable[P, T]:
    """Repeat work that embeds and then uses the store, if the store moved to another model in between."""

    @wraps(work)
    def repeating(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return work(*args, **kwargs)
        except OtherEmbeddingModel:
            return work(*args, **kwargs)

    return repeating
