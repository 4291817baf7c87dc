"""Reports a running command's output to the user: its first lines, then the newest now and then, and its end."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

_FIRST_LINES = 10
_NEWEST_LINES = 4
_SECONDS_BETWEEN_UPDATES = 2
_LINE_CHARACTERS = 200
_UNFINISHED_LINE_BYTES = 4_000


@dataclass(frozen=True)
class CommandPrinted:
    lines: tuple[str, ...]
    skipped: int = 0
    """How many lines before these were left out."""


@dataclass(frozen=True)
class CommandExited:
    code: int


CommandEvent = CommandPrinted | CommandExited
Watcher = Callable[[CommandEvent], None]


class LiveOutput:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._room = _FIRST_LINES
        self._unfinished = b""
        self._newest: list[bytes] = []
        self._waiting = 0
        self._next_update: asyncio.TimerHandle | None = None

    def add(self, data: bytes) -> None:
        *lines, rest = (self._unfinished + data).split(b"\n")
        self._unfinished = rest[-_UNFINISHED_LINE_BYTES:]
        first, later = lines[: self._room], lines[self._room :]
        if first:
            self._room -= len(first)
            self._watcher(CommandPrinted(tuple(map(_readable, first))))
        if later:
            self._newest = (self._newest + later)[-_NEWEST_LINES:]
            self._waiting += len(later)
            loop = asyncio.get_running_loop()
            self._next_update = self._next_update or loop.call_later(_SECONDS_BETWEEN_UPDATES, self._show_newest)

    def close(self) -> None:
        if self._unfinished:
            self.add(b"\n")
        if self._next_update:
            self._next_update.cancel()
            self._show_newest()

    def _show_newest(self) -> None:
        self._watcher(CommandPrinted(tuple(map(_readable, self._newest)), self._waiting - len(self._newest)))
        self._newest, self._waiting, self._next_update = [], 0, None


def _readable(line: bytes) -> str:
    """Decode and shorten a line. Of a progress bar that redraws its line, only the last state is kept."""
    text = line.rstrip().rpartition(b"\r")[2].decode(errors="replace")
    return text if len(text) <= _LINE_CHARACTERS else text[: _LINE_CHARACTERS - 1] + "…"
