"""Reads the event that a coding agent gives a hook, and words the answer."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from ...memory import InputError, client_text
from ...memory.base.secrets import MASK
from ...memory.base.text import storable
from .known import HOOKS
from .known.client import Hooks

LARGEST_EVENT = 32_000_000

Moment = Literal["start", "prompt", "reply"]

_MOMENTS: dict[str, Moment] = {
    name: moment for hooks in HOOKS.values() for name, moment in zip(hooks.events, get_args(Moment), strict=True)
}
_LONGEST_ID = 200
_TRANSCRIPT_END = 8_000_000  # bytes in which a prompt is looked for
_JSON_STRING = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"')


@dataclass(frozen=True)
class HookEvent:
    client: str
    name: str
    moment: Moment
    session: str
    context: str
    """Names what the session's model has before it."""
    folder: Path
    first_folder: Path
    source: str
    """Why the session starts: startup, resume, clear, compact or fork."""
    prompt: str
    reply: str
    is_continued: bool
    """Another hook made the agent go on after its reply."""
    transcript: str = ""

    def as_typed(self, stored: str) -> str:
        """Return a stored prompt with its secrets, which by the time of the reply only the client still has."""
        if MASK not in stored or storable(self.prompt) == stored:
            return self.prompt if MASK in stored else stored
        parts = stored.split(MASK)
        for text in _last_strings(Path(self.transcript)):
            if (
                all(part in text for part in parts)
                and storable(typed := client_text.typed_words(text)) == stored != typed
            ):
                return typed
        return stored

    def answer(self, context: str) -> dict[str, Any]:
        return {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": context}} if context else {}


def read_event(client: str, content: bytes) -> HookEvent | None:
    """Parse an event, or return None for one that camer has no use for. An error never quotes what was said."""
    if client not in HOOKS:
        raise InputError(f"There is no client '{client}'. The clients are: {', '.join(HOOKS)}.")
    if len(content) > LARGEST_EVENT:
        raise InputError(f"The event is over the limit of {LARGEST_EVENT // 10**6} MB.")
    try:
        fields: dict[str, Any] = {**json.loads(content)}
    except (ValueError, TypeError, RecursionError):
        raise InputError("The event on stdin is not a JSON object.") from None

    def text(name: str, *, needed: bool = False) -> str:
        if not isinstance(value := fields.get(name) or "", str) or (needed and not value):
            raise InputError(f"The event's '{name}' should be text.")
        return value

    if (moment := _MOMENTS.get(name := text("hook_event_name", needed=True))) is None or fields.get("agent_id"):
        return None  # with an agent_id, it is a subagent's
    session = client_text.session_name(client, storable(text("session_id", needed=True)[:_LONGEST_ID]))
    return HookEvent(
        client,
        name,
        moment,
        session,
        f"{session} {_compactions(HOOKS[client], text('transcript_path'))}",
        Path(text("cwd")),
        Path(os.environ.get(HOOKS[client].folder_variable) or text("cwd")),
        text("source"),
        client_text.typed_words(text("prompt")),
        client_text.replied_words(next(filter(None, (text(each.reply_field) for each in HOOKS.values())), "")),
        bool(fields.get("stop_hook_active")),
        text("transcript_path"),
    )


def _last_strings(transcript: Path) -> Iterator[str]:
    """Yield the strings at the end of a client's JSON transcript, the latest first."""
    with suppress(OSError, ValueError):
        if transcript.is_file():
            with transcript.open("rb") as file:
                file.seek(max(0, transcript.stat().st_size - _TRANSCRIPT_END))
                literals: list[bytes] = _JSON_STRING.findall(file.read())
            for literal in reversed(literals):
                with suppress(ValueError):
                    yield json.loads(literal)


def _compactions(hooks: Hooks, transcript: str) -> int:
    with suppress(OSError, ValueError):
        if hooks.summary_mark and Path(transcript).is_file():
            with Path(transcript).open("rb") as lines:
                # A summary is written again with each later list of messages, so only different ones count.
                return len(
                    {line.rpartition(hooks.summary_mark)[2][:2_000] for line in lines if hooks.summary_mark in line}
                )
    return 0
