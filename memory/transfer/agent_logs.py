"""What the readers of coding agents' transcripts have in common."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import cast

from ..records import USER
from ..understand.coding_agents import replied_words, typed_words
from .chats import Fields
from .reading import Reading


@dataclass(frozen=True)
class Said:
    speaker: str
    text: str
    """A user's is empty for a command or a notice, which still starts an exchange."""
    at: datetime | None


@dataclass
class AgentLog:
    client: str
    session: str = ""
    folders: list[str] = field(default_factory=list[str])
    """Where the agent worked. The first is the session's own."""
    said: list[Said] = field(default_factory=list[Said])
    forked_from: str = ""
    started: datetime | None = None


def said_in(content: object, speaker: str, at: datetime | None) -> Said | None:
    """The words as a hook would have stored them. None if there is no text, as in a tool's call or result."""
    blocks = cast(list[object], content) if isinstance(content, list) else [content]
    if not (texts := [text for block in blocks if (text := _text_of(block)).strip()]):
        return None
    if speaker == USER:
        return Said(USER, typed_words("\n".join(text for text in texts if typed_words(text))), at)
    return Said(speaker, words, at) if (words := replied_words("\n".join(texts))) else None


def _text_of(block: object) -> str:
    if isinstance(block, str):
        return block
    part = Fields.if_any(block)
    is_text = part.label("type").lower() in ("", "text") and not part.get("thought")
    return text if is_text and isinstance(text := part.get("text"), str) else ""


def lines_of(reading: Reading) -> Iterator[tuple[str, Fields]]:
    """Each sound line, with its place. A broken last one is no fault: the agent may still be writing it."""
    broken: tuple[str, str] | None = None
    for item in reading.items():
        if broken:
            reading.report.fault(*broken)
        place, value = f"{reading.source.name}, line {item.line}", cast(object, item.value)
        if item.fault or not isinstance(item.value, dict):
            broken = place, item.fault or "the record should be an object"
        else:
            broken = None
            yield place, Fields(value)
    if broken:
        reading.report.skipped["half-written last line"] += 1
