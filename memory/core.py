"""The parts that every operation on a memory works with. It is internal: programs use `Memory`."""

import os
from typing import Self

from .settings import MemorySettings
from .store import Store
from .store.database import Caller
from .understand.embedder import Embedder, embedder_for
from .understand.keywords import KeywordChain
from .upkeep.registry import Registry


class Core:
    def __init__(self, store: Store, settings: MemorySettings, embedder: Embedder) -> None:
        self.store = store
        self.settings = settings
        self.embedder = embedder
        self.keywords = KeywordChain(embedder, settings)
        self.registry = Registry(store.keywords, settings.core_keywords)

    @classmethod
    def open(
        cls,
        location: str | os.PathLike[str],
        user: str,
        scope: str | None,
        settings: MemorySettings,
        embedder: Embedder | None = None,
        *,
        embeds: bool = True,
    ) -> Self:
        """Work that embeds nothing can be done whichever model made the store."""
        embedder = embedder or embedder_for(settings)
        return cls(Store.open(location, user, scope, embedder.name if embeds else None), settings, embedder)

    def view(self, scope: str | None, user: str | None = None, caller: Caller | None = None) -> "Core":
        """The same store and models, from another scope, as another user or for another caller."""
        other = Core(self.store.view(scope, user, caller), self.settings, self.embedder)
        other.keywords = self.keywords
        return other

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()
