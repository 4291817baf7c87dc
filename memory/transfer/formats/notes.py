"""Markdown or plain text."""

from pathlib import Path

from ...records import Turn
from ...text.masking import mask
from ...text.passages import passages
from ..json_stream import is_undecoded
from ..reading import Reading

_NOTE_BYTES = 700


def recognises(reading: Reading) -> bool:
    return reading.source.is_note


def read(reading: Reading) -> None:
    """Each passage is a turn of its own, so an edited note adds only what changed."""
    text, name, report = reading.file.read(), reading.source.name, reading.report
    if is_undecoded(text) or "\0" in text:
        report.fault(name, "it is not UTF-8 text. Save it as that, and import it again")
        return
    masked = mask(text)  # first, or a long key would be cut in two
    report.masked += masked != text
    for passage in passages(masked.strip(), reading.core.settings.passage_bytes or _NOTE_BYTES):
        reading.writer.add(Turn(passage.strip(), "document", session=Path(name).name, source=name))
    if not text.strip():
        report.skipped["empty file"] += 1
