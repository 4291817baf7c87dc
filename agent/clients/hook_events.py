"""Reads the event that a coding agent gives a hook, and words the answer."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from ...memory import InputError, client_text
from ...memory.base.text import storable
from .known import HOOKS

LARGEST_EVENT = 32_000_000

Moment = Literal["start", "prompt", "reply"]

_MOMENTS: dict[str, Moment] = {
    name: moment for hooks in HOOKS.values() for name, moment in zip(hooks.events, get_args(Moment), strict=True)
}
_LONGEST_ID = 200


@dataclass(frozen=True)
class HookEvent:
    client: str
    name: str
    moment: Moment
    session: str
    folder: Path
    first_folder: str
    """Where the session began, if the client says so."""
    source: str
    """Why the session starts: startup, resume, clear, compact or fork."""
    prompt: str
    """As the client sent it."""
    reply: str
    transcript: Path | None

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
        Path(text("cwd")),
        os.environ.get(HOOKS[client].folder_variable, ""),
        text("source"),
        text("prompt"),
        client_text.replied_words(next(filter(None, (text(each.reply_field) for each in HOOKS.values())), "")),
        Path(path) if (path := text("transcript_path")) else None,
    )
