"""The CAMeR memory: what keeps mattering is reinforced, and the rest fades but can still be found."""

from typing import TYPE_CHECKING

from .errors import CamerError, EmbeddingError, InputError, SettingsError, StoreError
from .records import Hit, Recall, Record

if TYPE_CHECKING:
    from .embedding import Embedder
    from .memory import Memory

__all__ = [
    "CamerError",
    "Embedder",
    "EmbeddingError",
    "Hit",
    "InputError",
    "Memory",
    "Recall",
    "Record",
    "SettingsError",
    "StoreError",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # These two bring in numpy, which a command that only reads the settings should not wait for.
        if name in ("Memory", "Embedder"):
            from . import memory

            return getattr(memory, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
