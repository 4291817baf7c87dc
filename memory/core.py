"""The parts that every operation on a memory works with. It is internal: programs use `Memory`."""

import os
from typing import Self

from .embedding import Embedder, embedder_for
from .keywords import KeywordChain
from .settings import MemorySettings
from .store import Store


class Core:
    def __init__(self, store: Store, settings: MemorySettings, embedder: Embedder) -> None:
        self.store = store
        self.settings = settings
        self.embedder = embedder
        self.keywords = KeywordChain(embedder, settings)

    @classmethod
    def open(
        cls,
        location: str | os.PathLike[str],
        user: str,
        scope: str | None,
        settings: MemorySettings,
        embedder: Embedder | None = None,
    ) -> Self:
        embedder = embedder or embedder_for(settings)
        return cls(Store.open(location, user, scope, embedder.name), settings, embedder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()
