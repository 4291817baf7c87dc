"""Finds what there is to import at a path: in a file, a folder of notes, or a coding agent's folder."""

import io
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.errors import InputError
from ..base.media import is_pdf
from ..base.text import decoded
from ..store.sqlite import llm_logs
from ..understand.clients import CODING_AGENTS
from ..understand.clients.transcript import Fields
from .agent_sessions import NO_TRANSCRIPTS
from .json_stream import json_items, opening_of, text_of
from .source import (
    COMPANIONS,
    CONVERSATIONS,
    DAMAGED_ZSTD,
    GEMINI,
    GEMINI_AS_HTML,
    LARGEST_FILE,
    LARGEST_NOTE,
    PARTS,
    Kind,
    Source,
    in_zip,
    is_compressed,
    is_exported,
    opened,
)

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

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

_HOMES = {each.home for each in CODING_AGENTS}
_NAMES = {name for each in CODING_AGENTS for name in each.file_names}
_LAYOUTS = [layout for each in CODING_AGENTS for layout in each.layouts]

_Rules = list[tuple[Path, "GitIgnoreSpec"]]
"""Each .gitignore with its folder, the nearest first."""


def sources(path: Path, stack: ExitStack, skipped: Counter[str]) -> list[Source]:
    """Return what there is to import at a path. Refuse at once what is of another kind, or too large."""
    if str(path) == "-":
        return [Source("stdin", 0, lambda: sys.stdin.buffer)]
    try:
        found = _in_folder(_absolute(path), stack, skipped) if path.is_dir() else _in_file(path, stack)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}. Check the path.") from error
    for each in found:
        if each.size > (limit := LARGEST_NOTE if each.kind == "note" else LARGEST_FILE):
            raise InputError(f"{each.name} is over the limit of {limit // 10**6:,} MB, unpacked. Split it.")
    return found


def _in_folder(folder: Path, stack: ExitStack, skipped: Counter[str]) -> list[Source]:
    if _is_agents_folder(folder):
        return _of_an_agent(folder)
    if chats := sorted(each for each in folder.iterdir() if CONVERSATIONS.search(each.name)):
        near = sorted((*folder.glob("*.json"), *folder.glob("*/*.json")))
        others = [each for each in near if COMPANIONS.search(each.relative_to(folder).as_posix())]
        return [_file(each, "json") for each in (*chats, *others)]
    files = _files_in(folder, skipped)
    transcripts = sorted(filter(_is_transcript, files), key=lambda each: each.name)
    above = {parent for each in transcripts for parent in each.parents if folder in parent.parents}
    theirs = {*transcripts, *filter(_is_agents_folder, above)}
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


def _of_an_agent(folder: Path) -> list[Source]:
    transcripts = [_file(each, "json") for each in _transcripts_in(folder)]
    notes = [_file(each, "note") for each in sorted(folder.rglob("*.md")) if _whose_note(each)]
    if not (transcripts or notes):
        raise InputError(f"{folder}: {NO_TRANSCRIPTS}.")
    places = {str(Path(each.name).parent): each.agent for each in notes}
    return [
        *(transcripts or [Source(str(folder), kind="no transcripts")]),
        *notes,
        *(Source(place, kind="folder", agent=agent) for place, agent in places.items()),
    ]


def _whose_note(file: Path) -> str:
    """Return the coding agent that keeps its notes on a project in this file, if one does."""
    for agent in (each for each in CODING_AGENTS if each.notes and file.match(each.notes) and file.is_file()):
        if agent.home in file.parts or any(map(_is_transcript, file.parent.parent.glob("*.jsonl"))):
            return agent.name
    return ""


def _is_exported(file: Path, folder: Path, *, strictly: bool) -> bool:
    name = file.relative_to(folder.parent).as_posix()
    if strictly:
        return bool(GEMINI.search(name)) and (file.name == "MyActivity.json" or "Takeout" in file.parts)
    return is_exported(name) or bool(PARTS.search(name))


def _in_file(path: Path, stack: ExitStack) -> list[Source]:
    if not path.stat().st_size and not path.is_file():  # a pipe can be read only once
        return [_file(path, "json")]
    if is_compressed(path):
        return [_file(path, "json")]
    with path.open("rb") as file:
        start = file.read(4_096)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")) or path.suffix.lower() == ".zip":
        return in_zip(path, stack)
    if is_pdf(start) or path.suffix.lower() == ".pdf":
        return [_file(path, "note")]
    if start.startswith(_SQLITE) and _is_llm_log(path):
        return [_file(path, "database")]
    text = text_of(io.BytesIO(start[: len(start) // 4 * 4] if len(start) == 4_096 else start)).read(1_000)
    kind = next((name for signature, name in _SIGNATURES.items() if start.startswith(signature)), None)
    if kind or "\0" in text:
        raise InputError(f"{path} is {kind or 'a binary file'}. Import takes {_KINDS}.")
    if path.name.lower().replace(" ", "") == "myactivity.html":
        raise InputError(f"{path} is {GEMINI_AS_HTML}")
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
    name, agent = (_absolute(path), _whose_note(_absolute(path))) if kind == "note" else (path, "")
    return Source(str(name), status.st_size, lambda: opened(path), kind, modified, agent=agent)


def _absolute(path: Path) -> Path:
    """Return an absolute path. A note is known by its path, which must not depend on where the command is run."""
    return path.resolve() if os.pardir in path.parts else path.absolute()


def _is_agents_folder(folder: Path) -> bool:
    """Whether it is a coding agent's own folder, whose other files are not notes."""
    if folder.name in _HOMES or any(_is_transcript(file) for layout in _LAYOUTS for file in folder.glob(layout)):
        return True
    is_inside = any(each.name in _HOMES for each in folder.parents)
    return is_inside and any(map(_is_transcript, folder.rglob("*.json*")))


def _transcripts_in(folder: Path) -> list[Path]:
    """Return the transcripts by name, which puts a session before its forks where names start with the time."""
    return sorted(filter(_is_transcript, folder.rglob("*.json*")), key=lambda each: (each.name, each))


def _is_transcript(file: Path) -> bool:
    if not (any(map(file.match, _NAMES)) and file.is_file()):
        return False
    try:
        with text_of(opened(file)) as text:
            opening = opening_of(json_items(text))
    except (OSError, UnicodeError, DAMAGED_ZSTD):
        return any(file.match(each.usual_path) for each in CODING_AGENTS)  # to be reported
    head = Fields.if_any(opening and opening[-1].value)
    return any(each.opens_with(head) for each in CODING_AGENTS)


def _files_in(folder: Path, skipped: Counter[str]) -> list[Path]:
    """Return the files that are neither hidden nor named by a .gitignore."""
    root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    above = [rule for each in folder.parents if each.is_relative_to(root) for rule in _rules_of(each)]
    # A folder that the user names is wanted, even if its repository ignores it.
    return sorted(_walk(folder, [] if _is_ignored(folder, above) else above, skipped))


def _walk(folder: Path, above: _Rules, skipped: Counter[str]) -> Iterator[Path]:
    rules = _rules_of(folder) + above
    for each in folder.iterdir():
        if each.name.startswith("."):
            continue
        if _is_ignored(each, rules):
            skipped["named in a .gitignore"] += 1
        elif each.is_file():
            yield each
        elif each.is_dir() and not each.is_symlink():
            try:
                yield from _walk(each, rules, skipped)
            except PermissionError:
                skipped["folder that you may not read"] += 1


def _is_ignored(path: Path, rules: _Rules) -> bool:
    ending = "/" * path.is_dir()
    verdicts = (spec.check_file(path.relative_to(base).as_posix() + ending).include for base, spec in rules)
    return next((each for each in verdicts if each is not None), False)


def _rules_of(folder: Path) -> _Rules:
    file = folder / ".gitignore"
    if not (file.is_file() and (content := file.read_bytes())):
        return []
    if (text := decoded(content)) is None:
        raise InputError(f"{file} is not text, so there is no telling what to leave out. Repair or remove it.")
    from pathspec import GitIgnoreSpec

    valid: list[str] = []
    for line in text.splitlines():
        with suppress(ValueError):  # as in git, a malformed pattern matches nothing
            GitIgnoreSpec.from_lines([line])
            valid.append(line)
    return [(folder, GitIgnoreSpec.from_lines(valid))]
