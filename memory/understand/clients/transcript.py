"""What is known of a coding agent, and what the reader of its transcripts is given and returns."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol, Self, cast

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
    """A user's text is empty for a command or a notice, which still starts an exchange."""
    at: datetime | None


@dataclass
class AgentLog:
    session: str = ""
    folders: list[str] = field(default_factory=list[str])
    """Where the agent worked. The first is the session's own."""
    said: list[Said] = field(default_factory=list[Said])
    forked_from: str = ""
    started: datetime | None = None


class Transcript(Protocol):
    """An open transcript. The import provides it."""

    file: Path
    head: Fields
    """Its first sound line."""
    known_folders: Sequence[Path]
    """The folders that the user's settings name, by which a folder's hash can be recognised."""

    def lines(self) -> Iterator[tuple[str, Fields]]: ...
    def faults_at(self, place: str) -> AbstractContextManager[None]: ...
    def said(self, content: object, speaker: str, at: datetime | None) -> Said | None: ...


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
    file_names: tuple[str, ...] = ("*.jsonl",)
    added_tags: tuple[str, ...] = ()
    """The tags around what it adds to a prompt."""
    notices: tuple[str, ...] = ()
    """How the prompts begin that nobody typed."""
    no_reply: str = ""
    """What it records in place of an empty reply."""
