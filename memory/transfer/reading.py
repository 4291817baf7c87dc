"""One open source, and where what is read from it goes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import IO

from ..core import Core
from ..write.history import HistoryWriter
from .json_stream import Item, json_items
from .report import Report
from .sources import Source


@dataclass
class Reading:
    core: Core
    source: Source
    file: IO[str]
    writer: HistoryWriter
    report: Report
    even_forgotten: bool

    def __post_init__(self) -> None:
        self._rest = json_items(self.file)

    @cached_property
    def first(self) -> Item | None:
        """Asking for it starts to read the file as JSON."""
        return next(self._rest, None)

    def items(self) -> Iterator[Item]:
        return chain([self.first] if self.first else [], self._rest)
