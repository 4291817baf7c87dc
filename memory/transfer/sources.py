"""Finds out what a path holds, and opens each file of it as text."""

import io
import sys
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import IO, Any

from ..errors import InputError
from .json_stream import text_of

LARGEST_FILE = 20 * 10**9
LARGEST_NOTE = 200 * 10**6
UNREADABLE_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)

_NOTES = (".md", ".markdown", ".txt", ".text")
_CONVERSATIONS = "conversations*.json"
_KINDS = "a ChatGPT or Claude export, JSON or JSON Lines of messages, Markdown or text notes, or camer's own export"
_SIGNATURES = {
    b"%PDF": "a PDF",
    b"SQLite format": "an SQLite database",
    b"\x1f\x8b": "gzip data",
    b"\x89PNG": "an image",
    b"\xff\xd8": "an image",
}


@dataclass(frozen=True)
class Source:
    name: str
    size: int
    open: Callable[[], IO[bytes]]
    is_note: bool = False
    modified: datetime | None = None

    def text(self, advance: Callable[[int], None]) -> IO[str]:
        counted: Any = _Counted(self.open(), advance)
        return text_of(counted)


def sources(path: Path, stack: ExitStack, skipped: Counter[str]) -> list[Source]:
    """Refuses at once what is of another kind, or too large."""
    if str(path) == "-":
        return [Source("stdin", 0, lambda: sys.stdin.buffer)]
    try:
        found = _in_folder(path, skipped) if path.is_dir() else _in_file(path, stack)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    for each in found:
        if each.size > (limit := LARGEST_NOTE if each.is_note else LARGEST_FILE):
            raise InputError(f"{each.name} is over the limit of {limit // 10**6:,} MB, unpacked. Split it.")
    return found


def _in_folder(folder: Path, skipped: Counter[str]) -> list[Source]:
    if exported := sorted(folder.glob(_CONVERSATIONS)):
        return [_file(each, is_note=False) for each in exported]
    visible = (each for each in folder.rglob("*") if not any(part[0] == "." for part in each.relative_to(folder).parts))
    files = sorted(each for each in visible if each.is_file())
    if not (notes := [each for each in files if each.suffix.lower() in _NOTES]):
        raise InputError(f"{folder} has no conversations.json, and no Markdown or text notes.")
    skipped += Counter({"file in the folder that is not a note": len(files) - len(notes)})
    return [_file(each, is_note=True) for each in notes]


def _in_file(path: Path, stack: ExitStack) -> list[Source]:
    if not path.stat().st_size and not path.is_file():  # a pipe can be read only once
        return [_file(path, is_note=False)]
    with path.open("rb") as file:
        start = file.read(4_096)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")) or path.suffix.lower() == ".zip":
        return _in_zip(path, stack)
    text = text_of(io.BytesIO(start[: len(start) // 4 * 4] if len(start) == 4_096 else start)).read(1_000)
    kind = next((name for signature, name in _SIGNATURES.items() if start.startswith(signature)), None)
    if kind or "\0" in text:
        raise InputError(f"{path} is {kind or 'a binary file'}. Import takes {_KINDS}.")
    is_note, is_json = path.suffix.lower() in _NOTES, text.lstrip().startswith(("{", "["))
    if not (is_note or is_json or path.suffix.lower() in (".json", ".jsonl", ".ndjson")):
        raise InputError(f"{path} is a file of another kind. Import takes {_KINDS} (.md or .txt for notes).")
    return [_file(path, is_note=is_note and not text.lstrip().startswith(('{"', '[{"')))]


def _in_zip(path: Path, stack: ExitStack) -> list[Source]:
    try:
        archive = stack.enter_context(zipfile.ZipFile(path))
    except UNREADABLE_ZIP:
        raise InputError(f"{path} is a truncated or damaged zip, or none at all. Download it again.") from None
    members = [each for each in archive.infolist() if fnmatch(each.filename.rpartition("/")[2].lower(), _CONVERSATIONS)]
    if not members:
        raise InputError(f"{path} is a zip with no conversations.json. Unpack it, and import the files that you want.")
    if any(each.flag_bits & 1 for each in members):
        raise InputError(f"{path} is encrypted. Unpack it, and import its conversations.json.")
    if sum(each.file_size for each in members) > LARGEST_FILE:
        raise InputError(f"{path} is over the limit of {LARGEST_FILE // 10**6:,} MB, unpacked. Split it.")
    return [Source(f"{path}/{each.filename}", each.file_size, partial(archive.open, each)) for each in members]


def _file(path: Path, *, is_note: bool) -> Source:
    status = path.stat()
    modified = datetime.fromtimestamp(status.st_mtime).astimezone()
    return Source(str(path.absolute() if is_note else path), status.st_size, lambda: path.open("rb"), is_note, modified)


class _Counted(io.RawIOBase):
    def __init__(self, file: IO[bytes], advance: Callable[[int], None]) -> None:
        self._file = file
        self._advance = advance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._advance(len(data))
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()
