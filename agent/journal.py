"""Where a session's turns go: first to the transcript, then to memory."""

import secrets
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

from ..memory import Recall, intake, retrieval
from ..memory.core import Core
from ..memory.intake import Said
from ..memory.query import Situation
from ..memory.store import Store
from ..memory.store.transcript import Exchange

Mode = Literal["save", "no-save", "no-memory"]

_MOST_RECENT_EXCHANGES = 200


def new_session_name() -> str:
    return f"{datetime.now().astimezone():%Y%m%d-%H%M}-{secrets.token_hex(3)}"


class Journal:
    def __init__(self, core: Core, mode: Mode = "save") -> None:
        """Unless it saves, turns go to a store that lives in this process alone."""
        self.saves, self.reads = mode == "save", mode != "no-memory"
        self.core = core
        self._stores = [*[core.store] * self.reads, *([] if self.saves else [Store.scratch()])]
        self.transcript = self._stores[-1].transcript
        self.tasks = self._stores[-1].tasks

    def recall(self, query: str, situation: Situation, *, learn: bool) -> Recall:
        if not self.reads:
            return Recall([], [])
        return retrieval.recall(self.core, query, situation, learn=learn and self.saves)

    def recent(self, session: str) -> list[Exchange]:
        """The session's last exchanges that led anywhere, oldest first."""
        last = (each for store in self._stores for each in store.transcript.last(session, _MOST_RECENT_EXCHANGES))
        return [exchange for exchange in last if exchange.status in ("answered", "interrupted")]

    def around(self, turn: int) -> Exchange | None:
        return next(filter(None, (store.transcript.around(turn) for store in self._stores)), None)

    def history_tokens(self, session: str) -> tuple[int, int]:
        whole, own = zip(*(store.transcript.history_tokens(session) for store in self._stores), strict=True)
        return sum(whole), sum(own)

    def remember_closed(self, only: int | None = None) -> None:
        """Write the memories of closed exchanges, also of those that a killed process left behind."""
        if self.saves:
            for exchange in self.transcript.to_remember(only):
                batch = intake.prepare(self.core, _worth_remembering(exchange))
                with self.core.store.database.write():
                    if self.transcript.mark_remembered(exchange.id):
                        intake.store(self.core, batch)

    def note(self, said: Sequence[Said]) -> list[int]:
        return intake.add(self.core, said)

    def take_back(self, session: str) -> Exchange | None:
        """Remove the session's last exchange and the memories that only it gave."""
        store = self._stores[-1]
        with store.database.write():
            for exchange in store.transcript.last(session, 1):
                store.writer.take_back(turn.id for turn in exchange.turns)
                store.transcript.remove(exchange.id)
                return exchange
        return None


def _worth_remembering(exchange: Exchange) -> Iterator[Said]:
    """Files come first, so that the message and its answer are neighbours."""
    for turn in sorted(exchange.turns, key=lambda turn: turn.role != "document"):
        is_answer = exchange.status == "answered" and turn is exchange.turns[-1]
        if turn.role in ("user", "document") or is_answer:
            yield Said(turn.text, turn.role, turn.at, exchange.session, source=turn.source, turn=turn.id)
