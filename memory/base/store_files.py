"""The files that make up a store, and the copies of it that can lie around."""

import os
import re
import secrets
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_DRAFT = r"\.[0-9a-f]{8}\.tmp"
_ABANDONED_AFTER_SECONDS = 600


def beside(path: Path, suffix: str) -> Path:
    """Return the path with a suffix added, after following symbolic links, as SQLite names its own files."""
    real = path.resolve()
    return real.with_name(real.name + suffix)


def is_part_of(store: Path, path: Path) -> bool:
    """Tell whether the path is the store's file, under any name, or one that SQLite keeps beside it."""
    parts = [beside(store, suffix) for suffix in ("", "-wal", "-shm", "-journal")]
    return path.resolve() in parts or (path.exists() and store.exists() and path.samefile(store))


def is_read_only(store: Path) -> bool:
    """Tell whether the store can be read but not written. A write needs the folder too, for the log."""
    return os.access(store, os.R_OK) and not (os.access(store, os.W_OK) and os.access(store.resolve().parent, os.W_OK))


def kept_copies(store: Path) -> list[Path]:
    """Return the copies that a restore, a failed upgrade or a killed backup left. Forgetting does not reach them."""
    name = re.escape(store.resolve().name)
    kept = _matching(store, rf"{name}\.(format-\d+|replaced-[\d-]+)|\..+{_DRAFT}")
    drafts = [pointer.resolve() for pointer in _pointers(store)]
    return sorted({each for each in kept + drafts if os.access(each, os.F_OK)})


def draft_of(target: Path) -> Path:
    return beside(target, "").with_name(f".{target.resolve().name}.{secrets.token_hex(4)}.tmp")


@contextmanager
def appearing(target: Path, store: Path | None = None) -> Generator[BinaryIO]:
    """Yield a private file that takes the target's place when it is whole and on disk.

    On Linux it has no name until then, so a kill leaves nothing. Elsewhere a link beside `store` tells where it is.
    """
    target, draft = target.resolve(), draft_of(target)
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _sweep(target, store)
    pointer = store and beside(store, f".draft-{secrets.token_hex(4)}")
    unnamed = _unnamed(target.parent)
    try:
        with open(unnamed or draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            if not unnamed:
                _point(pointer, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed:
                _point(pointer, draft)
                # Python asks for linkat(), which can follow this link, only if it is given a descriptor.
                os.link(f"/proc/self/fd/{unnamed}", draft, src_dir_fd=unnamed)
        draft.replace(target)
        sync(target.parent)
    finally:
        for leftover in filter(None, (draft, pointer)):
            with suppress(OSError):
                leftover.unlink()


def sync(folder: Path) -> None:
    """Make a folder's changed names outlast a power cut, where the system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _unnamed(folder: Path) -> int | None:
    if (flag := getattr(os, "O_TMPFILE", None)) and Path("/proc/self/fd").is_dir():
        with suppress(OSError):  # not every file system has them
            return os.open(folder, flag | os.O_WRONLY, 0o600)
    return None


def _point(pointer: Path | None, draft: Path) -> None:
    if pointer:
        with suppress(OSError):  # a read-only store can still be copied
            pointer.symlink_to(draft)


def _pointers(store: Path) -> list[Path]:
    return _matching(store, rf"{re.escape(store.resolve().name)}\.draft-[0-9a-f]{{8}}")


def _sweep(target: Path, store: Path | None) -> None:
    """Remove the drafts that earlier attempts left. A fresh one may be another process's, and stays."""
    drafts = _matching(target, rf"\.{re.escape(target.name)}{_DRAFT}(-journal)?")
    for each in drafts + (_pointers(store) if store else []):
        with suppress(OSError):
            leads_somewhere = each.is_symlink() and each.exists()
            if not leads_somewhere and time.time() - each.lstat().st_mtime > _ABANDONED_AFTER_SECONDS:
                each.unlink()


def _matching(neighbour: Path, pattern: str) -> list[Path]:
    try:
        return [each for each in neighbour.resolve().parent.iterdir() if re.fullmatch(pattern, each.name)]
    except OSError:
        return []
