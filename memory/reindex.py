"""Moves a store to another embedding model. Until the last step, the old vectors are the ones in use."""

from collections.abc import Callable

from .embedding import Embedder
from .store import indexes
from .store.database import Database


def reindex(database: Database, embedder: Embedder, advance: Callable[[int], None]) -> None:
    """A rerun goes on from where an interrupted one stopped."""
    embedder.embed(["ready"])  # an empty store must not move to a model that cannot be loaded
    while not indexes.adopt_staged(database, embedder.name):  # other processes may still be adding
        for page in indexes.unstaged(database, embedder.name):
            ids, texts = zip(*page, strict=True)
            indexes.stage(database, embedder.name, ids, embedder.embed(texts))
            advance(len(page))
