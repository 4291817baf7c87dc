"""Reads one source into the store. A broken record is reported, and the good ones are kept."""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

from ..core import Core
from ..records import Turn
from ..text.cleaning import MAX_CHARACTERS
from ..text.masking import mask
from ..text.passages import passages
from ..write.history import HistoryWriter
from . import chats
from .chats import Broken, Skipped
from .json_stream import Item, is_undecoded, json_items
from .own_format import is_header
from .report import Report
from .restore import restore
from .sources import UNREADABLE_ZIP, Source

_NOTE_BYTES = 700


def import_source(
    core: Core, source: Source, report: Report, advance: Callable[[int], None], *, even_forgotten: bool = False
) -> None:
    writer = HistoryWriter(core, report, undated=source.modified, even_forgotten=even_forgotten)
    try:
        with source.text(advance) as file:
            if source.is_note:
                _note(file, source, writer, report, core.settings.passage_bytes or _NOTE_BYTES)
            elif (first := next(items := json_items(file), None)) is None:
                report.skipped["empty file"] += 1
            elif is_header(first.value):
                restore(core, first, items, source.name, report, even_forgotten=even_forgotten)
            else:
                _chats(chain([first], items), source, writer, report)
    except UNREADABLE_ZIP as error:
        report.fault(source.name, f"the zip is damaged ({error})")
    except UnicodeError:
        report.fault(source.name, "it is cut off, or not UTF-8 text")
    writer.flush()


def _note(file: IO[str], source: Source, writer: HistoryWriter, report: Report, passage_bytes: int) -> None:
    """Each passage is a turn of its own, so an edited note adds only what changed."""
    text = file.read()
    if is_undecoded(text) or "\0" in text:
        report.fault(source.name, "it is not UTF-8 text. Save it as that, and import it again")
        return
    masked = mask(text)  # first, or a long key would be cut in two
    report.masked += masked != text
    for passage in passages(masked.strip(), passage_bytes):
        writer.add(Turn(passage.strip(), "document", session=Path(source.name).name, source=source.name))
    if not text.strip():
        report.skipped["empty file"] += 1


def _chats(items: Iterator[Item], source: Source, writer: HistoryWriter, report: Report) -> None:
    for number, item in enumerate(items, 1):
        place = f"{source.name}, line {item.line}" + (f", record {number}" if number > item.line else "")
        for entry in [Broken(item.fault)] if item.fault else chats.entries(item.value, Path(source.name).name, number):
            match entry:
                case Skipped(reason):
                    report.skipped[reason] += 1
                case Broken(reason):
                    report.fault(place, reason)
                case Turn(text=text) if len(text) > MAX_CHARACTERS:
                    report.fault(place, f"a message is over the limit of {MAX_CHARACTERS:,} characters")
                case Turn():
                    writer.add(entry)
