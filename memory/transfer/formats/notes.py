"""Markdown, plain text or a PDF's text. Importing a note again is a sync."""

from pathlib import Path

from ...base.errors import InputError
from ...base.media import Unreadable, is_pdf, read_pdf
from ...base.text import clean, decoded
from .. import syncing
from ..reading import Reading


def recognises(reading: Reading) -> bool:
    return reading.source.kind == "note" or reading.source.is_folder


def read(reading: Reading) -> None:
    store, name, report = reading.core.store, reading.source.name, reading.report
    if reading.source.is_folder:
        deleted = syncing.deleted_under(store, name)
        if reading.source.kind == "empty folder" and not deleted:
            raise InputError(f"{name} has no conversations.json, and no Markdown or text notes, nor a PDF.")
        report.deleted += [each for each in deleted if each not in report.deleted]
    elif is_pdf(content := bytes(reading.file.buffer.read())) or name.lower().endswith(".pdf"):
        _read_pdf(reading, content)
    elif (text := decoded(content)) is None:
        report.fault(name, "it is not text. Save it as UTF-8, and import it again")
    elif text.strip():
        syncing.sync(reading, text, name, Path(name).name)
    else:
        report.skipped["empty file"] += 1
        # With no text to take the old one's place, an emptied note is a deleted one.
        report.deleted += [name] if syncing.records_of(store, [name]) and name not in report.deleted else []


def _read_pdf(reading: Reading, content: bytes) -> None:
    name = reading.source.name
    try:
        if not (text := read_pdf(content).text):
            raise Unreadable("is a scan with no text. Add the text with an OCR program such as ocrmypdf")
    except Unreadable as error:
        if reading.source.is_incidental:
            reading.report.skipped[f"{clean(name)} {error}"] += 1
        else:
            reading.report.fault(name, f"it {error}")
    else:
        syncing.sync(reading, text, name, Path(name).name)
