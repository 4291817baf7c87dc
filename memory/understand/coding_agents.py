"""What the hooks and the import of coding agents' transcripts must agree on, so that no turn is stored twice."""

import re

from ..base.text import clean
from .boilerplate import without_boilerplate

HOOKED_CLIENTS = ("claude-code", "codex", "gemini")
LONGEST_TEXT = 50_000
"""Characters of one message or reply. More would keep the agent waiting, and is mostly a pasted log."""

_ADDED_TAGS = ("hook_context", "system-reminder", "ide_opened_file", "ide_selection")
_NOT_TYPED = re.compile(
    r"""<(?:command-(?:name|message)|local-command-std(?:out|err)|bash-(?:input|stdout)|task-notification
        |session_context|state_snapshot|environment_context|turn_aborted)>
    | \[Request\ interrupted\ by\ user | /[\w:-]+(?:\s|$)""",
    re.VERBOSE,
)
_NO_REPLY = "[no response text]"


def agent_session(client: str, session_id: str) -> str:
    return f"{client}-{session_id}"


def typed_words(prompt: str) -> str:
    """Without what the client or a hook added. Nothing, if it is a command or a program's notice."""
    text = clean(prompt)
    for tag in _ADDED_TAGS:
        text = _without(text, tag)
    return "" if _NOT_TYPED.match(text := text.strip()) else _within_limit(without_boilerplate(text).strip())


def replied_words(reply: str) -> str:
    text = clean(reply).strip()
    return "" if text == _NO_REPLY else _within_limit(text)


def _without(text: str, tag: str) -> str:
    first, *pieces = text.split(f"<{tag}>")
    closer = f"</{tag}>"
    return first + "".join(piece.rpartition(closer)[2] if closer in piece else f"<{tag}>{piece}" for piece in pieces)


def _within_limit(text: str) -> str:
    if len(text) <= LONGEST_TEXT:
        return text
    return (
        f"{text[: LONGEST_TEXT // 2]}\n[{len(text) - LONGEST_TEXT:,} characters left out]\n{text[-LONGEST_TEXT // 2 :]}"
    )
