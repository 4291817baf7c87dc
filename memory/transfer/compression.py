"""Codex compresses its older transcripts."""

from pathlib import Path
from typing import IO

import zstandard

DAMAGED_ZSTD = zstandard.ZstdError


def is_compressed(path: Path) -> bool:
    return path.name.lower().endswith(".jsonl.zst")


def opened(path: Path) -> IO[bytes]:
    file = path.open("rb")
    return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True) if is_compressed(path) else file
