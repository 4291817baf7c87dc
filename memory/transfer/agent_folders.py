"""Finds coding agents' transcripts, and tells the agents' own folders, whose other files are not notes."""

from itertools import islice
from pathlib import Path

from .chats import Fields
from .compression import DAMAGED_ZSTD, opened
from .formats import AGENTS
from .json_stream import json_items, text_of

_HOMES = {".claude", ".codex", ".gemini"}
_NAMES = ("*.jsonl", "*.jsonl.zst", "session-*.json")
# A home can be moved or copied under any name.
_LAYOUTS = (
    "projects/-*/*.jsonl",
    "projects/?--*/*.jsonl",
    "sessions/*/*/*/rollout-*",
    "archived_sessions/rollout-*",
    "tmp/*/chats/session-*",
)
_MOST_BROKEN_AT_START = 20


def is_agents_folder(folder: Path) -> bool:
    if folder.name in _HOMES or any(is_transcript(file) for layout in _LAYOUTS for file in folder.glob(layout)):
        return True
    is_inside = any(each.name in _HOMES for each in folder.parents)
    return is_inside and any(map(is_transcript, folder.rglob("*.json*")))


def transcripts_in(folder: Path) -> list[Path]:
    """By name, which for Codex puts a session before its forks."""
    return sorted(filter(is_transcript, folder.rglob("*.json*")), key=lambda each: (each.name, each))


def is_transcript(file: Path) -> bool:
    if not (any(map(file.match, _NAMES)) and file.is_file()):
        return False
    try:
        with text_of(opened(file)) as text:
            sound = (item.value for item in islice(json_items(text), _MOST_BROKEN_AT_START) if not item.fault)
            head = Fields.if_any(next(sound, None))
    except (OSError, UnicodeError, DAMAGED_ZSTD):
        return file.match("rollout-*") or file.match("chats/session-*") or file.match("projects/*/*")  # to be reported
    return any(each.opens_with(head) for each in AGENTS)
