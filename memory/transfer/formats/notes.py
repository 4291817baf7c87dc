"""Reads notes (Markdown, text or PDF), and keeps their memories in step when they are edited, moved or deleted."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime
from pathlib import Path

from ...base.errors import InputError
from ...base.media import Unreadable, is_pdf, read_pdf
from ...base.secrets import MASK, has_secret, mask
from ...base.text import clean, decoded, passages, storable
from ...base.words import terms
from ...forget.notes import ForgottenParts
from ...records import DOCUMENT, Record, Turn
from ...store.transfer import Passage
from ...write.history import ALREADY_THERE, FORGOTTEN
from ...write.intake import fingerprint
from ..reading import Reading, Target

_PASSAGE_BYTES = 700
_COMPARED = 200


def recognises(reading: Reading) -> bool:
    return reading.source.kind == "note" or reading.source.is_folder


def read(reading: Reading) -> None:
    target, name, report = reading.target, reading.source.name, reading.report
    if reading.source.is_folder:
        deleted = deleted_under(target, name)
        if reading.source.kind == "empty folder" and not deleted:
            raise InputError(f"{name} has no conversations.json, and no Markdown or text notes, nor a PDF.")
        report.deleted += [each for each in deleted if each not in report.deleted]
    elif is_pdf(content := bytes(reading.file.buffer.read())) or name.lower().endswith(".pdf"):
        _read_pdf(reading, content)
    elif (text := decoded(content)) is None:
        report.fault(name, "it is not text. Save it as UTF-8, and import it again")
    elif text.strip():
        sync(reading, text, name, Path(name).name)
    else:
        report.skipped["empty file"] += 1
        # With no text to take the old one's place, an emptied note is a deleted one.
        report.deleted += [name] if records_of(target, [name]) and name not in report.deleted else []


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
        sync(reading, text, name, Path(name).name)


def sync(reading: Reading, text: str, source: str, session: str) -> None:
    """Store a document passage by passage, so that an edit adds only what changed, and supersedes what it replaced."""
    target, source = reading.target, storable(source)
    text = clean(text).replace("\r\n", "\n").replace("\r", "\n")
    size = reading.target.intake.settings.passage_bytes or _PASSAGE_BYTES
    masked = mask(text)  # first, or a long key would be cut in two
    reading.report.masked += masked != text
    if masked != text and not reading.even_forgotten:
        masked = mask(_without_forgotten_secrets(target, source, text, size))
    texts = [part.strip() for each in passages(masked.strip(), size) for part in passages(mask(each.strip()), size)]
    stored = target.notes.passages(source)
    known = {each.fingerprint for each in stored}
    new = [each for each in texts if fingerprint(DOCUMENT, each, source) not in known]
    forgotten = ForgottenParts(target.forgotten, source, [] if reading.even_forgotten else new)
    if reading.source.kind == "note" and not stored:
        _follow_move(target, source, [*dict.fromkeys([*texts, *forgotten.cut_from(texts)])])
        stored = target.notes.passages(source)
        known = {each.fingerprint for each in stored}
    left = forgotten.cut_from(texts, (each.text for each in stored if not each.superseded_by))
    reading.report.skipped += Counter({FORGOTTEN: len(set(texts) - set(left))})
    wanted = {fingerprint(DOCUMENT, each, source): each for each in left if each}
    for key, passage in wanted.items():
        if key in known:
            reading.report.skipped[ALREADY_THERE] += 1
        else:
            turn = Turn(passage, DOCUMENT, session=session, source=source, project=reading.project, via=reading.via)
            reading.writer.add(turn, once=True, even_forgotten=passage in forgotten.returning)
    reading.writer.flush()
    if known:
        with target.memories.writing():
            superseded = _supersede(target, source, wanted.keys(), known, reading.source.modified)
        reading.report.superseded += superseded


def _without_forgotten_secrets(target: Target, source: str, text: str, size: int) -> str:
    """Cut out what an earlier release stored unmasked, and the user forgot. Once masked, no hash would know it."""
    secret = [each.strip() for each in passages(text.strip(), size) if has_secret(each)]
    forgotten, whole = (
        ForgottenParts(target.forgotten, source, secret),
        target.forgotten.among((DOCUMENT, each) for each in secret),
    )
    held = (each.text for each in target.notes.passages(source) if not each.superseded_by)
    for passage, left in zip(secret, forgotten.cut_from(secret, held), strict=True):
        is_gone = (DOCUMENT, passage) in whole and left == passage and passage not in forgotten.returning
        text = text.replace(passage, "" if is_gone else left, 1) if is_gone or left != passage else text
    return text


def deleted_under(target: Target, folder: str) -> list[str]:
    return list(filter(_is_gone, target.notes.under(storable(folder.rstrip(os.sep) + os.sep))))


def records_of(target: Target, sources: Sequence[str]) -> list[Record]:
    """Return these notes' memories in this very scope, superseded ones included."""
    found = (each for source in sources for each in target.notes.passages(source))
    return target.memories.records([each.id for each in found if each.scope == target.memories.owner.scope])


def _supersede(target: Target, source: str, wanted: Collection[bytes], known: set[bytes], at: datetime | None) -> int:
    stored = {each.id: each for each in target.notes.passages(source) if each.scope == target.memories.owner.scope}
    current = [each for each in stored.values() if each.fingerprint in wanted]
    # What the user replaced by hand has a successor from elsewhere, or one that is forgotten, and stays replaced.
    back = [each for each in current if each.superseded_by in stored and each.superseded_by != each.id]
    for each in back:
        when = (at or datetime.now().astimezone()).isoformat()
        target.revisions.update(each.id, superseded_by=None, archived=0, at=when)
    stale = [each for each in stored.values() if each.fingerprint not in wanted and not each.superseded_by]
    if not (stale and current):
        return 0
    successors = [each for each in current if each.fingerprint not in known] + back or current
    words = [set(terms(each.text)) for each in successors]
    for number, each in enumerate(stale):
        # In a long document only the passages at about the same place are compared.
        start = max(0, number * len(successors) // len(stale) - _COMPARED // 2)
        own, near = set(terms(each.text)), range(start, min(start + _COMPARED, len(successors)))
        _, closest = min((-len(own & words[index]), index) for index in near)
        target.revisions.update(each.id, superseded_by=successors[closest].id)
    return len(stale)


def _follow_move(target: Target, source: str, texts: Sequence[str]) -> None:
    """Give a new note the memories of a vanished one whose text it mostly has, with their weights and history."""
    for old in sorted({each for text in texts[:_COMPARED] for each in target.notes.holding(text)}):
        if not (_is_gone(old) or (Path(old).is_absolute() and os.path.realpath(old) == os.path.realpath(source))):
            continue
        own = [each for each in target.notes.passages(old) if each.scope == target.memories.owner.scope]
        if _is_mostly_in(own, {fingerprint(DOCUMENT, text, old) for text in texts}):
            target.notes.move({each.id: fingerprint(DOCUMENT, each.text, source) for each in own}, source)
            return


def _is_mostly_in(stored: Sequence[Passage], fingerprints: set[bytes]) -> bool:
    kept = [each.fingerprint in fingerprints for each in stored if not each.superseded_by]
    return any(kept) and 2 * sum(kept) >= len(kept)


def _is_gone(source: str) -> bool:
    """Whether a note's file is certainly gone. A path that was altered to be stored cannot be looked up."""
    if not Path(source).is_absolute() or MASK in source or "\N{REPLACEMENT CHARACTER}" in source:
        return False
    try:
        Path(source).lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
