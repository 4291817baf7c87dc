"""Keeps the transcript in step with a history that another program holds, whatever it retried or lost on the way."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..memory.core import Core
from ..memory.store.transcript import Exchange, Status
from ..memory.text import admit, storable
from ..memory.tokens import count_tokens
from ..memory.transfer.chats import Message
from ..memory.transfer.history import HistoryWriter
from ..memory.transfer.report import Report
from .journal import Journal
from .messages import MESSAGE_OVERHEAD, exchange_tokens

_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.S)
_EXCHANGES_LOOKED_AT = 8


@dataclass(frozen=True)
class Line:
    """One message of the guest's, reduced to its words."""

    role: str
    text: str
    calls: str = ""
    """The tool calls that it makes, in any spelling."""

    @property
    def tokens(self) -> int:
        return MESSAGE_OVERHEAD + count_tokens(self.text) + count_tokens(self.calls)

    @property
    def spoken(self) -> str:
        """What is worth storing of it."""
        return _THINKING.sub("", self.text).strip() if self.role in ("user", "assistant") and not self.calls else ""


class GuestJournal(Journal):
    def __init__(self, core: Core, kind: str) -> None:
        super().__init__(core)
        self._kind = kind

    def session(self, lines: Sequence[Line], given: str | None) -> str:
        """With no name given, a conversation is known by its first message."""
        opening = next((line.text for line in lines if line.role == "user"), "")
        return storable(given) if given else f"{self._kind}-{self._digest(opening).hex()[:10]}"

    def absorb(self, lines: Sequence[Line], session: str, current: str = "") -> None:
        """Store what was never seen, unless the user had it forgotten. `current` is the message that comes next."""
        if not (spoken := [line for line in lines if line.spoken]):
            return
        answers = {
            self._digest(line.spoken): following.spoken if following.role == "assistant" else ""
            for line, following in zip(spoken, [*spoken[1:], Line("user", "")], strict=True)
            if line.role == "user" and line.spoken != current
        }
        # The guest went on from these, so what it holds is how they ended.
        for exchange in self.transcript.last(session, _EXCHANGES_LOOKED_AT):
            answer = answers.get(self._digest(exchange.text_of("user")))
            if exchange.status not in ("answered", "imported") and (
                answer or (answer == "" and exchange.status == "open")
            ):
                self.close(exchange.id, "answered" if answer else "interrupted", answer)
        writer = HistoryWriter(self.core, Report())
        for line in spoken:
            writer.add(Message("user" if line.role == "user" else "assistant", admit(line.spoken), session))
        writer.flush()

    def open(self, lines: Sequence[Line], current: int, session: str) -> tuple[int | None, bool]:
        """The exchange of the message at `current`, and whether it is new. None if it must not be stored."""
        message, store = lines[current].spoken, self.core.store
        digest = self._digest(message)
        before = next((line.spoken for line in reversed(lines[:current]) if line.spoken), None)
        with store.database.write():
            latest = self.transcript.last(session, _EXCHANGES_LOOKED_AT)
            for exchange in reversed(latest):
                if self._digest(exchange.text_of("user")) == digest and self._is_retried(exchange, latest[-1], before):
                    self.transcript.reopen(exchange.id)
                    return exchange.id, False
            if lines[current + 1 :] and store.erasure.forgotten([digest]):
                return None, False
            return self.transcript.begin(session, self._kind, message)[0], True

    def close(self, exchange: int, status: Status, answer: str) -> None:
        """A new answer takes the place of an earlier one, or of a part of one."""
        store = self.core.store
        with store.database.write():
            if (found := self.transcript.get(exchange)) is None or (found.status == "answered" != status):
                return
            replaced = [turn.id for turn in found.turns if turn.role == "assistant"]
            if replaced:
                store.writer.take_back(replaced)
                self.transcript.remove_turns(replaced)
            resent = exchange_tokens(found.text_of("user"), answer)
            self.transcript.close(exchange, status, answer, resent if status == "answered" else 0, to_remember=True)
        self.remember_closed(exchange)

    def _is_retried(self, exchange: Exchange, latest: Exchange, before: str | None) -> bool:
        if exchange.status in ("failed", "interrupted", "waiting"):
            return True
        # With no history, a second try cannot be told from another conversation that opens with the same words.
        return (
            exchange is latest
            and before is not None
            and self._digest(before) != self._digest(exchange.text_of("assistant"))
        )

    def _digest(self, text: str) -> bytes:
        return self.core.store.owner.digest("user", storable(text))
