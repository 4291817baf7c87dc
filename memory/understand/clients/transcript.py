"""What is known of a coding agent, and what the reader of its transcripts is given and returns."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Self, cast

from ...base.text import shorten

_DATE_KEYS = ("at", "timestamp", "createdat", "createtime", "created", "datetime", "date", "time")


class Fields:
    """A JSON object of any client's, read without regard to its keys' case and separators. Faults are ValueErrors."""

    def __init__(self, value: object, what: str = "the record") -> None:
        if not isinstance(value, dict):
            raise ValueError(f"{what} should be an object")
        pairs = cast(dict[str, Any], value).items()
        self._values = {self.key(key): each for key, each in pairs}

    @classmethod
    def if_any(cls, value: object) -> Self:
        """Return the value's fields, or none if it is not an object."""
        return cls(cast(object, value) if isinstance(value, dict) else {})

    @staticmethod
    def key(written: str) -> str:
        return "".join(filter(str.isalnum, written.lower()))

    def has(self, *keys: str) -> bool:
        return any(key in self._values for key in keys)

    def get(self, *keys: str) -> Any:
        return next((self._values[key] for key in keys if self._values.get(key) not in (None, "")), None)

    def child(self, key: str) -> Self:
        return self.if_any(self.get(key))

    def children(self, key: str) -> list[Self]:
        return list(map(self.if_any, self.listed(key)))

    def label(self, *keys: str) -> str:
        return shorten(str(self.get(*keys) or ""), 80)

    def text(self, key: str) -> str:
        if isinstance(value := self.get(key) or "", list | dict):
            raise ValueError(f"'{key}' should be text")
        return str(value).strip()

    def string(self, *keys: str) -> str:
        """Return a value if it is text. It is for tools' arguments, whose shape is a model's choice."""
        return value if isinstance(value := self.get(*keys), str) else ""

    def pairs(self, key: str) -> list[tuple[str, Any]]:
        """Return the keys of an object as they are written, with their values."""
        return list(cast(dict[str, Any], value).items()) if isinstance(value := self.get(key), dict) else []

    def moment(self) -> datetime | None:
        from ...base.timestamps import parse_timestamp  # a hook starts without dateutil

        return parse_timestamp(value).astimezone() if (value := self.get(*_DATE_KEYS)) else None

    def listed(self, key: str) -> list[Any]:
        if not isinstance(value := self.get(key) or [], list):
            raise ValueError(f"'{key}' should be a list")
        return cast(list[Any], value)


@dataclass(frozen=True)
class Said:
    speaker: str
    text: str
    """A user's text is empty for a notice that nobody typed, which still ends the reply before it."""
    at: datetime | None
    source: str | None = None
    """Marks a turn as narration, a plan, a question, an answer or a record of changes."""
    is_aside: bool = False
    """The user typed it while the agent was at work on an earlier prompt."""
    misread_as: str = ""
    """What the second release stored as the user's words in its place, if that was something else."""
    reports_on: tuple[str, ...] = ()
    """For a notice, the ids of the background work that has ended."""


@dataclass(frozen=True)
class Step:
    """A tool's call, with the little that is remembered of it."""

    at: datetime | None = None
    changed: tuple[str, ...] = ()
    command: str = ""
    has_failed: bool = False
    output: str = ""
    """It is searched for a commit's hash, and never stored."""
    ids: tuple[str, ...] = ()


Event = Said | Step


@dataclass
class AgentLog:
    session: str = ""
    folders: list[str] = field(default_factory=list[str])
    """Where the agent worked. The first is the session's own."""
    events: list[Event] = field(default_factory=list[Event])
    forked_from: str = ""
    started: datetime | None = None
    branch: str | None = None


@dataclass(frozen=True)
class Transcript:
    """An open transcript: all of it for an import, and its last lines for a hook."""

    file: Path
    lines: Iterable[tuple[str, Fields]]
    """Each sound line, with its place."""
    faults_at: Callable[[str], AbstractContextManager[None]]
    said: Callable[[object, str, datetime | None], Said | None]
    """Reads a message's content as that speaker's. None is no text, as in a tool's call or result."""
    head: Fields = field(default_factory=lambda: Fields({}))
    known_folders: Sequence[Path] = ()
    """The folders that the user's settings name, by which a folder's hash can be recognised."""
    is_whole: bool = True


@dataclass(frozen=True)
class CodingAgent:
    name: str
    opens_with: Callable[[Fields], bool]
    """Whether a file with this first record is one of its transcripts."""
    read: Callable[[Transcript], AgentLog | None]
    """Returns None for a subagent's session, or an empty one."""
    home: str
    """The usual name of its folder."""
    layouts: tuple[str, ...]
    """Globs for its transcripts in that folder, which may have been moved or copied under any name."""
    usual_path: str
    """A glob by which a transcript is known even if it cannot be read, so that the fault is reported."""
    notices: str
    """A pattern for the start of what it sends in the user's role, and nobody typed."""
    own_part: Callable[[str], str]
    """Returns what the user typed of a prompt that the client has put more into."""
    file_names: tuple[str, ...] = ("*.jsonl",)
    added_tags: tuple[str, ...] = ()
    """The tags around what it adds to a prompt."""
    no_reply: str = ""
    """What it records in place of an empty reply."""
    notes: str = ""
    """A glob in its folder for what it notes of each project. A project's transcripts are beside their folder."""
    lines_of: Callable[[Sequence[Mapping[str, Any]]], Iterable[object]] | None = None
    """Turns the messages of its request to a model into lines of its transcript."""


def json_in(value: object) -> Fields:
    """Return the fields of an object, which a client may have written as JSON inside a string."""
    with suppress(ValueError, RecursionError):
        return Fields.if_any(json.loads(value) if isinstance(value, str) else value)
    return Fields({})


def texts_in(content: object) -> list[str]:
    """Return the texts of a message's content, which is a string or a list of parts."""
    parts = cast(list[object], content) if isinstance(content, list) else [content]
    return [text for part in parts if (text := _text_of(part)).strip()]


def _text_of(block: object) -> str:
    if isinstance(block, str):
        return block
    part = Fields.if_any(block)
    is_text = part.label("type").lower() in ("", "text", "input_text", "output_text") and not part.get("thought")
    return text if is_text and isinstance(text := part.get("text"), str) else ""
