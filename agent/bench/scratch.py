"""Stores that a benchmark throws away."""

import tempfile
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...memory import Embedder, Memory


@contextmanager
def scratch_folder() -> Generator[Path]:
    with tempfile.TemporaryDirectory(prefix="camer-bench-") as folder:
        yield Path(folder)


@contextmanager
def scratch_memory(
    embedder: Embedder, preset: str = "adaptive", settings: Mapping[str, Any] | None = None
) -> Generator[Memory]:
    with (
        scratch_folder() as folder,
        Memory.open(folder / "memory.db", preset=preset, settings=settings, embedder=embedder) as memory,
    ):
        yield memory
