"""Which embedding model a store is opened with, and the move to the default that an older store can make."""

import os
import sys
from dataclasses import dataclass
from functools import cache

from ..settings import DOWNLOAD_MEGABYTES, MINILM, MemorySettings
from ..store import Store, indexes
from ..store.database import Database
from ..store.memories import MemoryTable
from ..understand.encoders import Encoders


@dataclass(frozen=True)
class Move:
    """A move from MiniLM, which earlier releases gave every store, to the default embedding model."""

    model: str
    megabytes: int | None
    memories: int
    """How many are still to be embedded, of all users."""
    has_other_users: bool
    is_declined: bool


def possible_move(database: Database, memories: MemoryTable) -> Move | None:
    default = MemorySettings().wanted_model
    if default == MINILM or memories.embedding_model() != MINILM:
        return None
    left, is_declined = indexes.count_unstaged(database, default), indexes.is_model_chosen(database)
    return Move(default, DOWNLOAD_MEGABYTES.get(default), left, memories.has_other_users(), is_declined)


def open_with_its_model(
    location: str | os.PathLike[str],
    user: str,
    scope: str | None,
    settings: MemorySettings,
    *,
    embeds: bool = True,
    may_export: bool = True,
) -> tuple[Store, Encoders]:
    """Open a store with the model that made it, unless the settings insist on another. A new one gets the settings'."""
    wanted = settings.wanted_model
    store = Store.open(location, user, scope, wanted if embeds else None, insists=settings.insists_on_model)
    try:
        model = store.memories.embedding_model() or wanted
        if embeds and settings.embedding_model and model != wanted:
            _tell_once(location, model)
        return store, Encoders(settings.with_model(model), may_export=may_export)
    except BaseException:
        store.close()
        raise


@cache
def _tell_once(_store: object, model: str) -> None:
    print(f"This store has moved to the embedding model {model}, which is used in place of {MINILM}.", file=sys.stderr)
