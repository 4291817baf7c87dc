"""Turns one record of a chat export into turns. Formats differ in where the messages are, not in how one is read."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, cast

from ..base.text import folded, shorten
from ..records import Turn
from ..understand.clients.transcript import Fields

_ROLES: dict[str, str] = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "bot", "gpt"), "assistant"),
}
_ROLE_KEYS = ("role", "sender", "speaker")
_SESSION_KEYS = ("session", "sessionid", "conversation", "conversationid", "chatid", "threadid")
_TEXT_KINDS = ("text", "multimodal_text", "audio_transcription", "input_text", "output_text")


@dataclass(frozen=True)
class Skipped:
    reason: str


@dataclass(frozen=True)
class Broken:
    reason: str


@dataclass(frozen=True)
class Once:
    """A turn that an export repeats, such as custom instructions. It is known by its words, whatever its date."""

    turn: Turn


@dataclass(frozen=True)
class Reworded:
    """A message whose text has its service's markup."""

    message: object
    plain: Callable[[str], str]


Entry = Turn | Once | Skipped | Broken


Messages = Callable[[Fields], list[Any] | None]
"""The list holds messages as the file has them, and whatever entries a format makes itself."""


def session_name(title: str, key: str) -> str:
    """Name a session by its title and a part of its id, since titles repeat."""
    return f"{title} ({key[:8]})" if title and key else title or key


def branch(nodes: Mapping[str, Any], last: object, parent: str, title: str) -> list[Any]:
    """Return the nodes of a tree from its root to `last`."""
    path: dict[str, Any] = {}
    while last is not None:
        if not isinstance(last, str) or last not in nodes or last in path:
            raise ValueError(f"the conversation '{title}' has a broken chain of messages")
        path[last] = nodes[last]
        last = Fields(nodes[last], "a node").get(parent)
    return list(reversed(path.values()))


def entries(record: object, formats: Iterable[Messages], file: str, number: int) -> Iterator[Entry]:
    """Yield a record's turns and faults. `file` and its `number` name the session where nothing else does."""
    try:
        fields = Fields(record)
        if Fields.if_any(wrapped := fields.get("chat")).has("history", "messages"):
            fields = Fields(wrapped | {key: each for key, each in cast(dict[str, Any], record).items() if each})
        messages = next((found for each in formats if (found := each(fields)) is not None), None)
        if messages is None:
            yield from _message(fields, fields.label(*_SESSION_KEYS) or file, None)
            return
        title, key = fields.label("title", "name"), fields.label("id", "uuid", *_SESSION_KEYS)
        session, at = session_name(title, key) or f"{file} {number}", fields.moment()
    except ValueError as error:
        yield Broken(str(error))
        return
    index = 0
    for message in messages:
        if isinstance(message, Turn | Once | Skipped):
            yield _placed(message, session, at)
            continue
        index += 1
        message, plain = (message.message, message.plain) if isinstance(message, Reworded) else (message, str)
        try:
            fields = Fields(message, "it")
            for entry in _message(fields, session, at):
                yield replace(entry, text=plain(entry.text)) if isinstance(entry, Turn) else entry
            at = fields.moment() or at
        except ValueError as error:
            yield Broken(f"message {index} of '{session}': {error}")


def _placed(entry: Turn | Once | Skipped, session: str, at: datetime | None) -> Entry:
    def placed(turn: Turn) -> Turn:
        return replace(turn, session=turn.session or session, at=turn.at or at)

    if isinstance(entry, Skipped):
        return entry
    return Once(placed(entry.turn)) if isinstance(entry, Once) else placed(entry)


def _message(fields: Fields, session: str, at: datetime | None) -> Iterator[Entry]:
    author = fields.get("author")
    role = (Fields(author) if isinstance(author, dict) else fields).label(*_ROLE_KEYS, "author")  # pyright: ignore[reportUnknownArgumentType]
    if not (role := folded(role).strip(" .:")):
        raise ValueError("it has no 'role'")
    if not fields.has("content", "text", "parts", "toolcalls"):
        raise ValueError("it has no 'content'")
    metadata = fields.get("metadata")
    if role not in _ROLES or fields.get("recipient") not in (None, "all", *_ROLES):
        yield Skipped(f"role '{shorten(role, 30)}'" if role not in _ROLES else "tool call")
    elif isinstance(metadata, dict) and Fields(metadata).get("isvisuallyhiddenfromconversation"):  # pyright: ignore[reportUnknownArgumentType]
        yield Skipped("hidden message")
    else:
        at = fields.moment() or at
        parts = list(_parts(fields.get("content", "parts")))
        others = [part for part in parts if not isinstance(part, str)]
        yield from others
        # Claude's export has the words in either place, or in both.
        texts = [part for part in parts if isinstance(part, str) and part.strip()] or _parts(fields.get("text"))
        if text := "\n\n".join(part for part in texts if isinstance(part, str)).strip():
            yield Turn(text.replace("\r\n", "\n"), _ROLES[role], at, session)
        elif not others:
            yield Skipped("empty message")


def _parts(content: object, depth: int = 0) -> Iterator[str | Skipped]:
    if depth > 4:
        raise ValueError("its 'content' is nested too deeply to be text")
    if isinstance(content, list):
        for part in cast(list[object], content):
            yield from _parts(part, depth + 1)
    elif isinstance(content, dict):
        block = Fields(cast(object, content))
        kind = block.label("type", "contenttype").lower() or "text"
        yield from (
            _parts(block.get("parts", "text"), depth + 1)
            if kind in _TEXT_KINDS
            else [Skipped(f"content of type '{kind}'")]
        )
    elif content is not None:
        yield str(content)


def plain_messages(conversation: Fields) -> list[Any] | None:
    return conversation.listed("messages") if conversation.has("messages") else None
