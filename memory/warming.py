"""Loads ahead what every recall and write needs, for a process that will be forked."""

from contextlib import suppress

from .base.errors import CamerError
from .base.tokens import count_tokens
from .memory import Memory
from .settings import MemorySettings
from .store import Store
from .understand import embedder
from .understand.encoders import Encoders

_MADE_UP = ("Always use tabs in app/main.py.", "The ferry leaves next Friday at 9.", "Wann fährt die Fähre morgen?")


def model_in_use(settings: MemorySettings) -> str:
    """Return the embedding model that this process has used, or else would. Empty if that runs on torch."""
    return "" if settings.engine == "reference" else embedder.last_asked_for() or settings.wanted_model


def warm_up(model: str) -> None:
    """Remember and recall made-up sentences in a throwaway store. It starts no thread, and downloads nothing."""
    count_tokens(_MADE_UP[0])
    embedder.keep_to_one_core()
    settings = MemorySettings(embedding_model=model or None)
    if model and not embedder.needs_torch(embedder.embedder_for(settings, may_export=False)):
        with suppress(CamerError), Memory(Store.scratch(), settings, Encoders(settings, may_export=False)) as memory:
            for text in _MADE_UP:
                memory.add(text)
                memory.recall(text)
