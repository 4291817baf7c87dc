"""Stores that a benchmark throws away."""

import secrets
import tempfile
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...memory import Embedder, Memory
from ...memory.core import Core
from ...memory.settings import from_preset


@contextmanager
def scratch_folder() -> Generator[Path]:
    with tempfile.TemporaryDirectory(prefix="camer-bench-") as folder:
        yield Path(folder)


@contextmanager
def scratch_memory(
    embedder: Embedder, preset: str = "adaptive", settings: Mapping[str, Any] | None = None, database: str | None = None
) -> Generator[Memory]:
    """In a `database`, it is a made-up user's, whose text is erased at the end."""
    if database:
        with Core.open(
            database, f"bench-{secrets.token_hex(6)}", None, from_preset(preset, settings), embedder
        ) as core:
            try:
                yield Memory(core)
            finally:
                core.store.erasure.erase(core.store.copies.of_everything())
        return
    with (
        scratch_folder() as folder,
        Memory.open(folder / "memory.db", settings=from_preset(preset, settings), embedder=embedder) as memory,
    ):
        yield memory
