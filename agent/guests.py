"""`prepare` and `commit` for conversations that another program holds, and resends whole on every call."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ..memory import Hit
from ..memory.core import Core
from ..memory.lifecycle.upkeep import tidy_if_due
from ..memory.query import Situation
from ..memory.store.transcript import Status
from ..memory.store.usage import Usage
from ..memory.text import admit
from ..memory.tokens import count_tokens
from ..prompts import phrase
from .context import render_hits
from .guest_journal import GuestJournal, Line

INSTRUCTIONS = ("system", "developer")


@dataclass
class Visit:
    session: str
    current: int
    """The index of the user's latest message."""
    message: str
    exchange: int | None = None
    is_new: bool = False
    kept_from: int = 0
    """Of the messages before this one, only instructions are sent."""
    preamble: str = ""
    """What goes before the user's latest message."""
    hits: Sequence[Hit] = ()
    counts: Usage = field(default_factory=Usage)


class Guest:
    def __init__(self, core: Core, kind: str, recent_tokens: int) -> None:
        self.core = core
        self._recent_tokens = recent_tokens
        self._journal = GuestJournal(core, kind)
        self._journal.remember_closed()

    def prepare(self, lines: Sequence[Line], session: str | None = None, tool_tokens: int = 0) -> Visit:
        visit = self._begin(lines, session)
        sizes = [line.tokens for line in lines]
        visit.kept_from = self._window(lines, sizes, visit.current)
        # The message itself is listed first: after a tool call it is already a memory.
        shown = [visit.message] * (not visit.is_new) + [
            line.text for line in lines[visit.kept_from : visit.current] if line.spoken
        ]
        visit.hits = self._journal.recall(visit.message, Situation(shown), learn=visit.is_new).hits
        if visit.hits:
            pins, memories = render_hits(visit.hits)
            today = phrase("today", now=datetime.now().astimezone())
            memories = memories and f"{phrase('only_data')}\n{memories}"
            visit.preamble = "\n\n".join(filter(None, (pins, today, memories)))

        def total(start: int, end: int | None) -> int:
            return sum(
                size
                for line, size in zip(lines[start:end], sizes[start:end], strict=True)
                if line.role not in INSTRUCTIONS
            )

        held, message = total(0, visit.current), total(visit.current, None)
        fixed = tool_tokens + sum(sizes) - held
        full = fixed + max(held, self._journal.history_tokens(visit.session)[0])
        visit.counts = Usage(
            instruction_tokens=sum(sizes) - held - message,
            tool_tokens=tool_tokens,
            memory_tokens=count_tokens(introduction(visit)),
            recent_tokens=total(visit.kept_from, visit.current),
            message_tokens=message,
            full_context_tokens=full,
            windowed_context_tokens=full,
            session_context_tokens=fixed + held,
        )
        return visit

    def absorb(self, lines: Sequence[Line], session: str | None) -> None:
        """Store a history, with nothing to recall for."""
        self._journal.absorb(lines, self._journal.session(lines, session))

    def commit(self, visit: Visit, status: Status, answer: str = "") -> None:
        """`waiting` is for a reply that calls tools: the guest will be back with their results."""
        if visit.exchange is not None:
            self._journal.close(visit.exchange, status, Line("assistant", answer).spoken if status != "waiting" else "")
            tidy_if_due(self.core)

    def _begin(self, lines: Sequence[Line], session: str | None) -> Visit:
        current = max((index for index, line in enumerate(lines) if line.role == "user"), default=0)
        message = admit(lines[current].spoken) if lines and lines[current].role == "user" else ""
        visit = Visit(self._journal.session(lines, session), current, message)
        self._journal.absorb(lines[:current], visit.session, message)
        if message:
            visit.exchange, visit.is_new = self._journal.open(lines, current, visit.session)
        return visit

    def _window(self, lines: Sequence[Line], sizes: Sequence[int], current: int) -> int:
        """Whole exchanges, so that no tool result loses its call. The last one stays whatever its size."""
        start, left = current, self._recent_tokens
        for index in reversed(range(current)):
            left -= 0 if lines[index].role in INSTRUCTIONS else sizes[index]
            if left < 0 and (start < current or not self._recent_tokens):
                break
            start = index if lines[index].role == "user" or not index else start
        return start


def introduction(visit: Visit) -> str:
    """The preamble, for putting in the same message as the user's words."""
    return f"{visit.preamble}\n\n{phrase('message_follows')}\n\n" if visit.preamble else ""


def with_introduction(visit: Visit, content: Any) -> Any:
    """The content of the user's latest message, as text or as a list of parts."""
    if not (opening := introduction(visit)):
        return content
    return (
        opening + (content or "") if isinstance(content, str | None) else [{"type": "text", "text": opening}, *content]
    )
