"""One open source, and where what is read from it goes."""

import io
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Protocol

from ..base.errors import CamerError
from ..base.text import MAX_CHARACTERS
from ..records import Via
from ..store.keywords import KeywordTable
from ..store.memories import MemoryTable, Revisions
from ..store.projects import Projects
from ..store.standing import StandingTable
from ..store.transcript import MediaTable
from ..store.transfer import Moving
from ..understand.clients.transcript import Fields
from ..write.agent_sessions import AgentSessions
from ..write.history import History, HistoryWriter, Report
from .chats import Broken, Entry, Once, Skipped
from .json_stream import Item, json_items, opening_of
from .source import Source


class FolderSettings(Protocol):
    """What the user's settings say about the folders in which coding agents worked."""

    has_pauses: bool
    named: list[Path]
    """The folders that have a setting."""

    @property
    def scope_of(self) -> Callable[[Path], str | None]: ...
    def is_paused(self, folder: Path) -> bool: ...


@dataclass(frozen=True)
class Target(History):
    """Where an import goes. Beyond turns, camer's own export and agents' sessions bring states and projects."""

    memories: MemoryTable
    revisions: Revisions
    standing: StandingTable
    keywords: KeywordTable
    projects: Projects
    moving: Moving
    media: MediaTable
    agents: AgentSessions


@dataclass
class Reading:
    target: Target
    source: Source
    file: io.TextIOWrapper
    writer: HistoryWriter
    report: Report
    even_forgotten: bool
    folders: FolderSettings | None = None
    project: str | None = None
    via: Via | None = None
    """With `project`, for the documents of a coding agent."""

    def __post_init__(self) -> None:
        self._rest = json_items(self.file)

    @cached_property
    def _opening(self) -> list[Item]:
        """The first use of this starts to read the file as JSON."""
        return opening_of(self._rest)

    @property
    def first(self) -> Item | None:
        return next(iter(self._opening), None)

    @cached_property
    def head(self) -> Fields:
        """The first sound record's values, to tell the format by."""
        return Fields.if_any(self._opening and self._opening[-1].value)

    def items(self) -> Iterator[Item]:
        return chain(self._opening, self._rest)

    def place(self, item: Item, number: int) -> str:
        return f"{self.source.name}, line {item.line}" + (f", record {number}" if number > item.line else "")

    def records(self) -> Iterator[tuple[str, Fields]]:
        """Yield each sound record with its place, and report the broken ones."""
        for number, item in enumerate(self.items(), 1):
            if fault := item.fault_as_record:
                self.report.fault(self.place(item, number), fault)
            else:
                yield self.place(item, number), Fields(item.value)

    @contextmanager
    def faults_at(self, place: str) -> Generator[None]:
        """Reports a record's fault, so that the next one is still read."""
        try:
            yield
        except CamerError:
            raise
        except ValueError as error:
            self.report.fault(place, str(error))

    def take(self, place: str, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if isinstance(entry, Skipped):
                self.report.skipped[entry.reason] += 1
            elif isinstance(entry, Broken):
                self.report.fault(place, entry.reason)
            elif len((turn := entry.turn if isinstance(entry, Once) else entry).text) > MAX_CHARACTERS:
                self.report.fault(
                    place, f"{turn.source or 'a message'} is over the limit of {MAX_CHARACTERS:,} characters"
                )
            elif text := turn.text.replace("\r\n", "\n").strip():
                self.writer.add(replace(turn, text=text), once=isinstance(entry, Once))
            else:
                self.report.skipped["empty message"] += 1
