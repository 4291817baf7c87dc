"""Markdown or plain text. Importing a note again is a sync."""

from pathlib import Path

from ...errors import InputError
from ...text.decoding import decoded
from .. import syncing
from ..reading import Reading


def recognises(reading: Reading) -> bool:
    return reading.source.kind == "note" or reading.source.is_folder


def read(reading: Reading) -> None:
    store, name, report = reading.core.store, reading.source.name, reading.report
    if reading.source.is_folder:
        deleted = syncing.deleted_under(store, name)
        if reading.source.kind == "empty folder" and not deleted:
            raise InputError(f"{name} has no conversations.json, and no Markdown or text notes.")
        report.deleted += [each for each in deleted if each not in report.deleted]
    elif (text := decoded(bytes(reading.file.buffer.read()))) is None:
        report.fault(name, "it is not text. Save it as UTF-8, and import it again")
    elif text.strip():
        syncing.sync(reading, text, name, Path(name).name)
    else:
        report.skipped["empty file"] += 1
        # With no text to take the old one's place, an emptied note is a deleted one.
        report.deleted += [name] if syncing.records_of(store, [name]) and name not in report.deleted else []
