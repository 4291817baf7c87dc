"""What Claude Code, Codex and Gemini CLI tell a hook, and what they take back."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ...memory import InputError, agent_session, replied_words, typed_words
from ...memory.base.secrets import MASK
from ...memory.base.text import storable
from ...memory.base.tokens import count_tokens

LARGEST_EVENT = 32_000_000

Moment = Literal["start", "prompt", "reply"]

_MOMENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "BeforeAgent": "prompt",
    "Stop": "reply",
    "AfterAgent": "reply",
}
_LONGEST_ID = 200
_TRANSCRIPT_END = 8_000_000  # bytes in which a prompt is looked for
_JSON_STRING = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"')


@dataclass(frozen=True)
class Client:
    most_bytes: int = 10_000
    """Of added context. Over its cap, a client gives its model only a preview."""
    most_tokens: int = 10_000
    summary_mark: bytes | None = None
    """For a client with no event for a compaction: what each one leaves in its transcript."""
    resumes_whole: bool = True
    """Gemini drops what a hook added at the start, and any prompt that it had joined to that."""
    folder_variable: str = ""
    """Names the folder that the session began in, while the event's follows the agent's `cd`."""

    def takes(self, context: str) -> bool:
        return len(context.encode()) <= self.most_bytes and count_tokens(context) <= self.most_tokens


CLIENTS = {
    "claude-code": Client(folder_variable="CLAUDE_PROJECT_DIR"),
    "codex": Client(most_bytes=9_600, most_tokens=2_400),
    "gemini": Client(summary_mark=b"<state_snapshot>", resumes_whole=False, folder_variable="GEMINI_PROJECT_DIR"),
}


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
            if all(part in text for part in parts) and storable(typed := typed_words(text)) == stored != typed:
                return typed
        return stored

    def answer(self, context: str) -> dict[str, Any]:
        return {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": context}} if context else {}


def read_event(client: str, content: bytes) -> HookEvent | None:
    """None for an event that camer has no use for. An error never quotes what was said."""
    if client not in CLIENTS:
        raise InputError(f"There is no client '{client}'. The clients are: {', '.join(CLIENTS)}.")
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
    session = agent_session(client, storable(text("session_id", needed=True)[:_LONGEST_ID]))
    return HookEvent(
        client,
        name,
        moment,
        session,
        f"{session} {_compactions(CLIENTS[client], text('transcript_path'))}",
        Path(text("cwd")),
        Path(os.environ.get(CLIENTS[client].folder_variable) or text("cwd")),
        text("source"),
        typed_words(text("prompt")),
        replied_words(text("last_assistant_message") or text("prompt_response")),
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


def _compactions(client: Client, transcript: str) -> int:
    with suppress(OSError, ValueError):
        if client.summary_mark and Path(transcript).is_file():
            with Path(transcript).open("rb") as lines:
                # A summary is written again with each later list of messages, so only different ones count.
                return len(
                    {line.rpartition(client.summary_mark)[2][:2_000] for line in lines if client.summary_mark in line}
                )
    return 0
