"""One thing to import, and how it is opened: a file, a compressed transcript, or a member of an export's zip."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO, Any, Literal

import zstandard

from ..base.errors import InputError
from .json_stream import text_of

LARGEST_FILE = 20 * 10**9
LARGEST_NOTE = 200 * 10**6

Kind = Literal["json", "note", "database", "folder", "empty folder", "no transcripts"]

DAMAGED_ZSTD = zstandard.ZstdError

UNREADABLE_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)


@dataclass(frozen=True)
class Source:
    name: str
    size: int = 0
    open: Callable[[], IO[bytes]] = io.BytesIO
    kind: Kind = "json"
    modified: datetime | None = None
    is_incidental: bool = False
    """It only lay in a folder of notes, so it is no fault if it cannot be read."""
    agent: str = ""
    """The coding agent whose notes on a project these are."""

    @property
    def is_folder(self) -> bool:
        return self.kind in ("folder", "empty folder")

    def text(self, advance: Callable[[int], None]) -> io.TextIOWrapper:
        counted: Any = _Counted(self.open(), advance)
        return text_of(counted)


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


def is_compressed(path: Path) -> bool:
    return path.name.lower().endswith(".jsonl.zst")


def opened(path: Path) -> IO[bytes]:
    file = path.open("rb")
    return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True) if is_compressed(path) else file


def _named(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|[/\\])(?:{pattern})$", re.I)


CONVERSATIONS = _named(r"conversations[^/]*\.json")
COMPANIONS = _named(r"(?:memories|projects)(?:/[^/.][^/]*)?\.json")
# Takeout translates the names of folders and files, but not the product's.
GEMINI = _named(r"[^/]*gemini[^/]*/[^/.][^/]*\.json")
OTHERS = _named(r"(?:manifest-|chat-export|all-chats-export)[^/]*\.json")
PARTS = _named(r"(?:conversations|memories|projects)[^/]*\.zip")
GEMINI_AS_HTML = "Gemini's activity as HTML. In Google Takeout, choose JSON as the format of My Activity."

_GEMINI_PAGE = _named(r"[^/]*gemini[^/]*/[^/]*\.html")
_ANY_ZIP = _named(r"[^/.][^/]*\.zip")
_MOST_INNER_ZIPS = 100


def is_exported(name: str) -> bool:
    return any(each.search(name) for each in (CONVERSATIONS, COMPANIONS, GEMINI, OTHERS))


def in_zip(path: Path, stack: ExitStack) -> list[Source]:
    """Return the export's files in a zip. An inner zip is read in place, so no copy of a history is left on disk."""
    archive = _opened(path, str(path), stack)
    found = list(_members(archive, str(path)))
    inner = [each for each in archive.infolist() if (PARTS if found else _ANY_ZIP).search(each.filename)]
    inner = [each for each in inner if PARTS.search(each.filename)] or inner
    if len(inner) > _MOST_INNER_ZIPS:
        raise InputError(f"{path} holds over {_MOST_INNER_ZIPS} zips. Unpack it, and import the ones that you want.")
    _require_within_limit(path, sum(each.file_size for each in inner))
    for each in inner:
        name = f"{path}/{each.filename}"
        _require_unlocked(each, str(path))
        try:
            file = stack.enter_context(archive.open(each))
        except UNREADABLE_ZIP:
            raise _damaged(name) from None
        found += _members(_opened(file, name, stack), name)
    _require_within_limit(path, sum(each.size for each in found))
    if found:
        return found
    if any(map(_GEMINI_PAGE.search, archive.namelist())):
        raise InputError(f"{path} holds {GEMINI_AS_HTML}")
    looked = ", also in the zips that it holds, which are opened one level deep" if inner else ""
    raise InputError(f"{path} is a zip with no conversations.json{looked}. Unpack it, and import the files you want.")


def _opened(file: Path | IO[bytes], name: str, stack: ExitStack) -> zipfile.ZipFile:
    try:
        return stack.enter_context(zipfile.ZipFile(file))
    except UNREADABLE_ZIP:
        raise _damaged(name) from None


def _members(archive: zipfile.ZipFile, name: str) -> Iterator[Source]:
    for each in archive.infolist():
        if is_exported(each.filename):
            _require_unlocked(each, name)
            yield Source(f"{name}/{each.filename}", each.file_size, partial(archive.open, each))


def _damaged(name: str) -> InputError:
    return InputError(f"{name} is a truncated or damaged zip, or none at all. Download it again.")


def _require_unlocked(member: zipfile.ZipInfo, name: str) -> None:
    if member.flag_bits & 1:
        raise InputError(f"{name} is encrypted. Unpack it, and import its {Path(member.filename).name}.")


def _require_within_limit(path: Path, size: int) -> None:
    if size > LARGEST_FILE:
        raise InputError(f"{path} is over the limit of {LARGEST_FILE // 10**6:,} MB, unpacked. Split it.")
