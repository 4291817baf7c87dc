"""One thing to import: a file, a member of a zip, or a folder to look over for deleted notes."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import IO, Any, Literal

from .json_stream import text_of

LARGEST_FILE = 20 * 10**9
LARGEST_NOTE = 200 * 10**6

Kind = Literal["json", "note", "database", "folder", "empty folder"]


@dataclass(frozen=True)
class Source:
    name: str
    size: int = 0
    open: Callable[[], IO[bytes]] = io.BytesIO
    kind: Kind = "json"
    modified: datetime | None = None
    is_incidental: bool = False
    """It only lay in a folder of notes, so it is no fault if it cannot be read."""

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
