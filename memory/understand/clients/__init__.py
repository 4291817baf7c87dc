"""What coding agents add to a conversation's text, and how their transcripts are read.

A new agent is a file here and a name in `CODING_AGENTS`. Connecting to it is in `agent/clients/known/`.
"""

import re
from collections.abc import Sequence

from ...base.text import clean
from ..boilerplate import without_boilerplate
from . import claude_code, codex, gemini_cli
from .transcript import CodingAgent

CODING_AGENTS = (claude_code.AGENT, codex.AGENT, gemini_cli.AGENT)

LONGEST_TEXT = 50_000
"""Characters of one message or reply. More would keep the agent waiting, and is mostly a pasted log."""

_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")


class ClientText:
    """Separates what was said from what a client added. Hooks and imports share it, so no turn is stored twice."""

    without_boilerplate = staticmethod(without_boilerplate)

    def __init__(self, agents: Sequence[CodingAgent]) -> None:
        # Gemini's first: its tag wraps recalled memories, which may quote any other tag.
        self._added_tags = [tag for each in reversed(agents) for tag in each.added_tags]
        self._notices = tuple(start for each in agents for start in each.notices)
        self._no_reply = {each.no_reply for each in agents}

    def typed_words(self, prompt: str) -> str:
        """Return a prompt without what the client or a hook added. A command or a program's notice gives nothing."""
        text = clean(prompt)
        for tag in self._added_tags:
            text = _without_tag(text, tag)
        if (text := text.strip()).startswith(self._notices) or _SLASH_COMMAND.match(text):
            return ""
        return _within_limit(without_boilerplate(text).strip())

    def replied_words(self, reply: str) -> str:
        text = clean(reply).strip()
        return "" if text in self._no_reply else _within_limit(text)

    @staticmethod
    def session_name(client: str, session_id: str) -> str:
        return f"{client}-{session_id}"


client_text = ClientText(CODING_AGENTS)


def _without_tag(text: str, tag: str) -> str:
    first, *pieces = text.split(f"<{tag}>")
    closer = f"</{tag}>"
    return first + "".join(piece.rpartition(closer)[2] if closer in piece else f"<{tag}>{piece}" for piece in pieces)


def _within_limit(text: str) -> str:
    if len(text) <= LONGEST_TEXT:
        return text
    return (
        f"{text[: LONGEST_TEXT // 2]}\n[{len(text) - LONGEST_TEXT:,} characters left out]\n{text[-LONGEST_TEXT // 2 :]}"
    )
