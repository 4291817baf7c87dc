"""Stores that a benchmark throws away."""

import secrets
import tempfile
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...memory import Embedder, Memory
from ...memory.settings import from_preset
from ...memory.store import Store


@contextmanager
def scratch_folder() -> Generator[Path]:
    with tempfile.TemporaryDirectory(prefix="camer-bench-") as folder:
        yield Path(folder)


@contextmanager
def scratch_memory(
    embedder: Embedder, preset: str = "adaptive", settings: Mapping[str, Any] | None = None, database: str | None = None
) -> Generator[Memory]:
    """Open an empty memory that is thrown away. In a `database` it is a made-up user's, who is erased at the end."""
    if database:
        with Store.open(database, f"bench-{secrets.token_hex(6)}", None, embedder.name) as store:
            try:
                yield Memory(store, from_preset(preset, settings), embedder)
            finally:
                store.erasure.erase(store.copies.of_everything())
        return
    with (
        scratch_folder() as folder,
        Memory.open(folder / "memory.db", settings=from_preset(preset, settings), embedder=embedder) as memory,
    ):
        yield memory
