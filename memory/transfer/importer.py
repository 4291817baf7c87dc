"""Reads one source into the store. A broken record is reported, and the good ones are kept."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..base.errors import StoreError
from ..core import Core
from ..profile.noticing import catch_up
from ..recall import rules
from ..write.history import HistoryWriter, Report
from . import chats, formats
from .chats import Broken
from .reading import FolderSettings, Reading
from .source import DAMAGED_ZSTD, UNREADABLE_ZIP, Source


def import_source(
    core: Core,
    source: Source,
    report: Report,
    advance: Callable[[int], None],
    *,
    even_forgotten: bool = False,
    folders: FolderSettings | None = None,
) -> None:
    catch_up(core.store)
    known = core.store.standing.last_id()
    try:
        _read(core, source, report, advance, even_forgotten, folders)
    finally:
        with suppress(StoreError):  # the fault that stopped the import is the one to report
            report.rules += [rule for rule in _rules_since(core, known) if rule not in report.rules]


def _rules_since(core: Core, known: int) -> list[str]:
    if core.store.standing.last_id() <= known:
        return []
    found: dict[int, str] = {}
    for scope in core.store.scopes() if core.settings.filters else ():
        given = rules.given(core.store.view(scope), None)
        for project in {each.project for each in given}:
            held = rules.in_force([each for each in given if each.project in ("", project)])
            found |= {each.id: each.text for each in held if each.id > known}
    return list(dict.fromkeys(found[each] for each in sorted(found)))


def _read(
    core: Core,
    source: Source,
    report: Report,
    advance: Callable[[int], None],
    even_forgotten: bool,
    folders: FolderSettings | None,
) -> None:
    writer = HistoryWriter(core, report, undated=source.modified, even_forgotten=even_forgotten)
    try:
        with source.text(advance) as file:
            reading = Reading(core, source, file, writer, report, even_forgotten, folders)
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
