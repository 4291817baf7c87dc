"""Replaces files safely: only those that may go, and so that a reader or a crash sees the old content or the new."""

import os
import secrets
import shutil
from collections.abc import Callable, Generator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..memory import InputError


def require_replaceable(path: Path, is_earlier: Callable[[Path], bool], kind: str) -> None:
    """Raise unless the path is free, a stream, an empty file, or an earlier output of this `kind`."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file in it.")
    if not path.exists() or path.is_char_device() or path.is_fifo():
        return
    if not path.is_file() or (path.stat().st_size and not is_earlier(path)):
        raise InputError(f"{path} is no earlier {kind}, so it is left alone. Name another file, or delete that one.")


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path, mode: int = 0o666, *, keep_mode: bool = True) -> Generator[BinaryIO]:
    """Write a draft that takes the file's place at the end, through a symbolic link too. `mode` is a new file's."""
    if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".camer-{secrets.token_hex(6)}.tmp")
    try:
        draft.touch(mode, exist_ok=False)
        with draft.open("wb") as file:
            if keep_mode and path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
