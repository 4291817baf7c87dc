"""Reads one source into the store. A broken record is reported, and the good ones are kept."""

import json
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from pathlib import Path

from ..base.errors import StoreError
from ..base.git import Checkout
from ..profile import rules
from ..records import Record
from ..write.history import HistoryWriter, Report
from . import chats, formats, shared_project
from .chats import Broken
from .export import Contents, Export, as_markdown, is_earlier_export, json_lines, markdown_lines
from .formats.notes import records_of
from .own_format import FULL, Header, as_json
from .reading import FolderSettings, Reading, Target
from .source import DAMAGED_ZSTD, UNREADABLE_ZIP, Source


class Transfer:
    """Brings a history in, and takes the memories out."""

    def __init__(self, target: Target, contents: Contents, read_again: Callable[[], None]) -> None:
        self._target, self._contents, self._read_again = target, contents, read_again
        self.mark, self.counts_by_scope = contents.moving.mark, contents.moving.counts

    def import_source(
        self,
        source: Source,
        report: Report,
        advance: Callable[[int], None],
        *,
        even_forgotten: bool = False,
        folders: FolderSettings | None = None,
    ) -> None:
        known = self._target.standing.last_id()
        try:
            _read(self._target, source, report, advance, even_forgotten, folders)
        finally:
            self._read_again()  # the memories of an export come unread
            with suppress(StoreError):  # the fault that stopped the import is the one to report
                report.rules += [rule for rule in self._rules_since(known) if rule not in report.rules]

    def records_of_notes(self, sources: Sequence[str]) -> list[Record]:
        return records_of(self._target, sources)

    def export(self, asked: Export) -> Generator[str]:
        with self._contents.memories.reading():
            yield from (markdown_lines if asked.markdown else json_lines)(self._contents, asked)

    def export_project(self, asked: Export, checkout: Checkout, left_out: Counter[str]) -> tuple[list[str], int]:
        """Return the lines of the caller's project for someone else, and how many memories they hold."""
        author, mark = shared_project.require_a_name(asked.author or ""), self.mark() if asked.marked else None
        with self._contents.memories.reading():
            lines = list(shared_project.lines_for_others(self._contents, checkout, author, left_out))
        header = Header(
            camer_export=FULL, clock=0, memories=len(lines), author=author, project=checkout.shared_alias, store=mark
        )
        written = (
            as_markdown(lines, mark) if asked.markdown else (json.dumps(as_json(each)) for each in (header, *lines))
        )
        return list(written), len(lines)

    def is_earlier_export(self, path: Path) -> bool:
        return is_earlier_export(self._contents, path)

    def _rules_since(self, known: int) -> list[str]:
        standing = self._target.standing
        if standing.last_id() <= known or not self._target.intake.settings.filters:
            return []
        new = sorted((each.id, each.text) for each in rules.in_force_where_given(standing) if each.id > known)
        return list(dict.fromkeys(text for _, text in new))


def _read(
    target: Target,
    source: Source,
    report: Report,
    advance: Callable[[int], None],
    even_forgotten: bool,
    folders: FolderSettings | None,
) -> None:
    writer = HistoryWriter(target, report, undated=source.modified, even_forgotten=even_forgotten)
    try:
        with source.text(advance) as file:
            reading = Reading(target, source, file, writer, report, even_forgotten, folders)
            read = next((read for recognises, read in formats.FILES if recognises(reading)), _chats)
            read(reading)
    except UNREADABLE_ZIP as error:
        report.fault(source.name, f"the zip is damaged ({error})")
    except DAMAGED_ZSTD as error:
        report.fault(source.name, f"it is damaged ({error})")
    except (PermissionError, FileNotFoundError) as error:
        report.fault(source.name, f"it cannot be read ({error.strerror})")
    except UnicodeError:
        report.fault(source.name, "it is cut off, or not UTF-8 text")
    writer.flush()


def _chats(reading: Reading) -> None:
    name, report = reading.source.name, reading.report
    if reading.first is None:
        report.skipped["empty file"] += 1
    for number, item in enumerate(reading.items(), 1):
        found = (
            [Broken(item.fault)]
            if item.fault
            else chats.entries(item.value, formats.CONVERSATIONS, Path(name).name, number)
        )
        reading.take(reading.place(item, number), found)
