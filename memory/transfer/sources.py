"""Finds out what a path holds."""

import io
import os
import sys
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from ..base.errors import InputError
from ..base.media import is_pdf
from ..store.sqlite import llm_logs
from . import archives
from .agent_folders import is_agents_folder, is_transcript, transcripts_in
from .compression import is_compressed, opened
from .folders import files_in
from .json_stream import text_of
from .source import LARGEST_FILE, LARGEST_NOTE, Kind, Source

_NOTES = (".md", ".markdown", ".txt", ".text")
_KINDS = (
    "an export of ChatGPT, Claude, Gemini, Open WebUI or camer, llm's logs.db, a coding agent's transcript, "
    "JSON or JSON Lines of messages, or notes as Markdown, text or PDF"
)
_SQLITE = b"SQLite format"
_SIGNATURES = {
    _SQLITE: "an SQLite database with none of llm's tables",
    b"\x1f\x8b": "gzip data",
    b"\x89PNG": "an image",
    b"\xff\xd8": "an image",
}


def sources(path: Path, stack: ExitStack, skipped: Counter[str]) -> list[Source]:
    """Refuses at once what is of another kind, or too large."""
    if str(path) == "-":
        return [Source("stdin", 0, lambda: sys.stdin.buffer)]
    try:
        found = _in_folder(_whole(path), stack, skipped) if path.is_dir() else _in_file(path, stack)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}. Check the path.") from error
    for each in found:
        if each.size > (limit := LARGEST_NOTE if each.kind == "note" else LARGEST_FILE):
            raise InputError(f"{each.name} is over the limit of {limit // 10**6:,} MB, unpacked. Split it.")
    return found


def _in_folder(folder: Path, stack: ExitStack, skipped: Counter[str]) -> list[Source]:
    if is_agents_folder(folder):
        transcripts = transcripts_in(folder)
        skipped.update(["coding agent's folder with no transcripts"] * (not transcripts))
        return [_file(each, "json") for each in transcripts]
    if chats := sorted(each for each in folder.iterdir() if archives.CONVERSATIONS.search(each.name)):
        near = sorted((*folder.glob("*.json"), *folder.glob("*/*.json")))
        others = [each for each in near if archives.COMPANIONS.search(each.relative_to(folder).as_posix())]
        return [_file(each, "json") for each in (*chats, *others)]
    files = files_in(folder, skipped)
    transcripts = sorted(filter(is_transcript, files), key=lambda each: each.name)
    above = {parent for each in transcripts for parent in each.parents if folder in parent.parents}
    theirs = {*transcripts, *filter(is_agents_folder, above)}
    files = [each for each in files if theirs.isdisjoint((each, *each.parents))]
    notes = [each for each in files if each.suffix.lower() in _NOTES]
    pdfs = [each for each in files if each.suffix.lower() == ".pdf" and each.stat().st_size <= LARGEST_NOTE]
    # Among notes, a projects.json is somebody's own file.
    exported = [each for each in files if _is_exported(each, folder, strictly=bool(notes))]
    skipped += Counter({"file in the folder that is not a note": len(files) - len(notes + pdfs + exported)})
    return [
        *(_file(each, "note") for each in notes),
        *(replace(_file(each, "note"), is_incidental=True) for each in pdfs),
        *(_file(each, "json") for each in transcripts),
        *(source for each in exported for source in _in_file(each, stack)),
        Source(str(folder), kind="folder" if notes or pdfs or exported or transcripts else "empty folder"),
    ]


def _is_exported(file: Path, folder: Path, *, strictly: bool) -> bool:
    name = file.relative_to(folder.parent).as_posix()
    if strictly:
        return bool(archives.GEMINI.search(name)) and (file.name == "MyActivity.json" or "Takeout" in file.parts)
    return archives.is_exported(name) or bool(archives.PARTS.search(name))


def _in_file(path: Path, stack: ExitStack) -> list[Source]:
    if not path.stat().st_size and not path.is_file():  # a pipe can be read only once
        return [_file(path, "json")]
    if is_compressed(path):
        return [_file(path, "json")]
    with path.open("rb") as file:
        start = file.read(4_096)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")) or path.suffix.lower() == ".zip":
        return archives.in_zip(path, stack)
    if is_pdf(start) or path.suffix.lower() == ".pdf":
        return [_file(path, "note")]
    if start.startswith(_SQLITE) and _is_llm_log(path):
        return [_file(path, "database")]
    text = text_of(io.BytesIO(start[: len(start) // 4 * 4] if len(start) == 4_096 else start)).read(1_000)
    kind = next((name for signature, name in _SIGNATURES.items() if start.startswith(signature)), None)
    if kind or "\0" in text:
        raise InputError(f"{path} is {kind or 'a binary file'}. Import takes {_KINDS}.")
    if path.name.lower().replace(" ", "") == "myactivity.html":
        raise InputError(f"{path} is {archives.GEMINI_AS_HTML}")
    is_note, is_json = path.suffix.lower() in _NOTES, text.lstrip().startswith(("{", "["))
    if not (is_note or is_json or path.suffix.lower() in (".json", ".jsonl", ".ndjson")):
        raise InputError(f"{path} is a file of another kind. Import takes {_KINDS} (.md, .txt or .pdf for notes).")
    return [_file(path, "note" if is_note and not text.lstrip().startswith(('{"', '[{"')) else "json")]


def _is_llm_log(path: Path) -> bool:
    try:
        return llm_logs.is_log(path)
    except ValueError as error:
        raise InputError(f"{path}: {error}. Import a whole copy, from a folder that you can write to.") from None


def _file(path: Path, kind: Kind) -> Source:
    status = path.stat()
    modified = datetime.fromtimestamp(status.st_mtime).astimezone()
    return Source(str(_whole(path) if kind == "note" else path), status.st_size, lambda: opened(path), kind, modified)


def _whole(path: Path) -> Path:
    """A note is known by its path, so that must not depend on where the command is run."""
    return path.resolve() if os.pardir in path.parts else path.absolute()
