"""Keeps the transcript in step with a history that another program holds, whatever it retried or lost on the way."""

from collections.abc import Sequence

from ..core import Core
from ..records import ASSISTANT, USER, Exchange, Status, Turn
from ..text.cleaning import storable
from ..text.tokens import exchange_tokens
from ..transfer.report import Report
from .history import HistoryWriter

_EXCHANGES_LOOKED_AT = 8


class ResentHistory:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._table = core.store.transcript

    def session_name(self, kind: str, opening: str) -> str:
        return f"{kind}-{self._digest(opening).hex()[:10]}"

    def absorb(self, session: str, turns: Sequence[Turn], current: str = "") -> None:
        """Store what was never seen, unless the user had it forgotten. `current` is the message that comes next."""
        answers = {
            self._digest(turn.text): following.text if following.speaker == ASSISTANT else ""
            for turn, following in zip(turns, [*turns[1:], Turn("")], strict=False)
            if turn.speaker == USER and turn.text != current
        }
        # The program went on from these, so what it holds is how they ended.
        for exchange in self._table.last(session, _EXCHANGES_LOOKED_AT):
            answer = answers.get(self._digest(message := exchange.text_of(USER)))
            if exchange.status not in ("answered", "imported") and (
                answer or (answer == "" and exchange.status == "open")
            ):
                self.close(
                    exchange.id, "answered" if answer else "interrupted", answer, exchange_tokens(message, answer)
                )
        writer = HistoryWriter(self._core, Report())
        for turn in turns:
            writer.add(turn)
        writer.flush()

    def begin(self, session: str, kind: str, message: str, before: str | None, *, went_on: bool) -> tuple[int, bool]:
        """The message's exchange, and whether it is new. 0 if it was forgotten while tool calls went on from it."""
        digest, store = self._digest(message), self._core.store
        with store.database.write():
            latest = self._table.last(session, _EXCHANGES_LOOKED_AT)
            for exchange in reversed(latest):
                if self._digest(exchange.text_of(USER)) == digest and self._is_retried(exchange, latest[-1], before):
                    self._table.reopen(exchange.id)
                    return exchange.id, False
            if went_on and store.erasure.forgotten([digest]):
                return 0, False
            return self._table.begin(session, kind, message)[0], True

    def close(self, exchange: int, status: Status, answer: str, tokens: int, *, to_remember: bool = True) -> None:
        """A new answer takes the place of an earlier one, or of a part of one."""
        with self._core.store.database.write():
            if (found := self._table.get(exchange)) is None or (found.status == "answered" != status):
                return
            if replaced := [turn.id for turn in found.turns if turn.speaker == ASSISTANT]:
                self._core.store.writer.take_back(replaced)
                self._table.remove_turns(replaced)
            self._table.close(exchange, status, answer, tokens, to_remember=to_remember)

    def _is_retried(self, exchange: Exchange, latest: Exchange, before: str | None) -> bool:
        if exchange.status in ("failed", "interrupted", "waiting"):
            return True
        # With no history, a second try cannot be told from another conversation that opens with the same words.
        return (
            exchange is latest
            and before is not None
            and self._digest(before) != self._digest(exchange.text_of(ASSISTANT))
        )

    def _digest(self, text: str) -> bytes:
        return self._core.store.owner.digest(USER, storable(text))
