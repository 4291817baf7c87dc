"""Who said what in a coding agent's conversation. Hooks, imports and the proxy all ask here.

A new agent is a file here and a name in `CODING_AGENTS`. Connecting to it is in `agent/clients/known/`.
"""

import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from ...base.text import clean
from ...records import ASSISTANT, PLAN, USER
from ..boilerplate import without_boilerplate
from . import claude_code, codex, gemini_cli
from .transcript import CodingAgent, Said, texts_in

CODING_AGENTS = (claude_code.AGENT, codex.AGENT, gemini_cli.AGENT)

LONGEST_TEXT = 50_000
"""Characters of one message or reply. More would keep the agent waiting, and is mostly a pasted log."""

_BARE_COMMAND = re.compile(r"/[\w:-]+")


class ClientText:
    """Separates what the user typed from what a client, a model or another agent put in the user's role."""

    without_boilerplate = staticmethod(without_boilerplate)
    is_expanded = staticmethod(claude_code.is_expanded)

    def __init__(self, agents: Sequence[CodingAgent]) -> None:
        # Gemini's first: its tag wraps recalled memories, and its files may quote any other tag.
        self._agents = agents[::-1]
        self._notice = re.compile("|".join(each.notices for each in agents))
        self._no_reply = {each.no_reply for each in agents}

    def typed_words(self, prompt: str) -> str:
        """Return what the user typed of a prompt. A notice, a model's plan or a bare command gives nothing."""
        return "" if (said := self.heard(prompt)).speaker != USER else said.text

    def heard(self, prompt: str, at: datetime | None = None, *, may_be_a_plan: bool = True) -> Said:
        """Read what a client sent in the user's role."""
        whole = self._untagged(prompt)
        if may_be_a_plan and (plan := claude_code.plan_in(whole)):
            return Said(ASSISTANT, _within_limit(plan), at, PLAN, misread_as=_plain(whole))
        text = whole
        for agent in self._agents:
            text = agent.own_part(text)
        if self._notice.match(text) or _BARE_COMMAND.fullmatch(text):
            return Said(USER, "", at, misread_as=_plain(whole), reports_on=claude_code.work_named_in(text))
        return Said(USER, _plain(text), at, misread_as="" if text == whole else _plain(whole))

    def said(self, content: object, speaker: str, at: datetime | None) -> Said | None:
        """Read a message of a transcript, which says itself where a prompt is a plan. None if it has no text."""
        if not (texts := texts_in(content)):
            return None
        if speaker != USER:
            return Said(speaker, words, at) if (words := self.replied_words("\n".join(texts))) else None
        own = [text for text in texts if self.heard(text, may_be_a_plan=False).text] if len(texts) > 1 else texts
        return self.heard("\n".join(own or texts), at, may_be_a_plan=False)

    def replied_words(self, reply: str) -> str:
        text = clean(reply).strip()
        return "" if text in self._no_reply else _within_limit(text)

    def count_sessions(self, folder: Path) -> int:
        """Count the transcripts in a client's folder by their names. None is opened."""
        return len({file for each in self._agents for layout in each.layouts for file in folder.glob(layout)})

    @staticmethod
    def session_name(client: str, session_id: str) -> str:
        return f"{client}-{session_id}"

    def _untagged(self, prompt: str) -> str:
        text = clean(prompt)
        for tag in (tag for each in self._agents for tag in each.added_tags):
            text = _without_tag(text, tag)
        return text.strip()


client_text = ClientText(CODING_AGENTS)


def _without_tag(text: str, tag: str) -> str:
    first, *pieces = text.split(f"<{tag}>")
    closer = f"</{tag}>"
    return first + "".join(piece.rpartition(closer)[2] if closer in piece else f"<{tag}>{piece}" for piece in pieces)


def _plain(text: str) -> str:
    return _within_limit(without_boilerplate(text).strip())


def _within_limit(text: str) -> str:
    if len(text) <= LONGEST_TEXT:
        return text
    return (
        f"{text[: LONGEST_TEXT // 2]}\n[{len(text) - LONGEST_TEXT:,} characters left out]\n{text[-LONGEST_TEXT // 2 :]}"
    )
