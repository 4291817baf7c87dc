"""What was said, word for word. A turn goes here first, and into memory once its exchange is closed."""

from collections.abc import Iterable

from .core import Core
from .records import ASSISTANT, DOCUMENT, USER, Exchange, Mode, Turn
from .store import Store
from .write import intake
from .write.resent import ResentHistory

_MOST_RECENT_EXCHANGES = 200


class Transcript:
    def __init__(self, core: Core, mode: Mode) -> None:
        """Unless it saves, turns go to a store that lives in this process alone."""
        self.saves, self.reads = mode == "save", mode != "no-memory"
        self._core = core
        self._stores = [*[core.store] * self.reads, *([] if self.saves else [Store.scratch()])]
        self._table = table = self._stores[-1].transcript
        self.tasks, self.typed_lines, self.resent = self._stores[-1].tasks, core.store.inputs, ResentHistory(core)
        self.begin, self.append, self.rewrite, self.close = table.begin, table.append, table.rewrite, table.close
        self.last = table.last
        stored = core.store.transcript
        self.sessions, self.of_session, self.last_session = stored.sessions, stored.of_session, stored.last_session

    def recent(self, session: str) -> list[Exchange]:
        """The session's last exchanges that led anywhere, oldest first."""
        last = (each for store in self._stores for each in store.transcript.last(session, _MOST_RECENT_EXCHANGES))
        return [exchange for exchange in last if exchange.status in ("answered", "interrupted")]

    def around(self, turn: int) -> Exchange | None:
        return next(filter(None, (store.transcript.around(turn) for store in self._stores)), None)

    def history_tokens(self, session: str) -> tuple[int, int]:
        whole, own = zip(*(store.transcript.history_tokens(session) for store in self._stores), strict=True)
        return sum(whole), sum(own)

    def remember_closed(self) -> None:
        """Write the memories of closed exchanges, also of those that a killed process left behind."""
        for exchange in self._table.to_remember() if self.saves else ():
            batch = intake.prepare(self._core, _worth_remembering(exchange))
            with self._core.store.database.write():
                if self._table.mark_remembered(exchange.id):
                    intake.store(self._core, batch)

    def remember(self, turns: Iterable[Turn]) -> list[int]:
        """Memories that an open exchange gives. They go when it is taken back."""
        return intake.add(self._core, turns) if self.saves else []

    def take_back(self, session: str) -> Exchange | None:
        """Remove the session's last exchange and the memories that only it gave."""
        store = self._stores[-1]
        with store.database.write():
            for exchange in self._table.last(session, 1):
                store.writer.take_back(turn.id for turn in exchange.turns)
                self._table.remove(exchange.id)
                return exchange
        return None


def _worth_remembering(exchange: Exchange) -> list[Turn]:
    """Files come first, so that the message and its answer are neighbours."""
    answer = [turn for turn in exchange.turns[-1:] if exchange.status == "answered" and turn.speaker == ASSISTANT]
    return [turn for speaker in (DOCUMENT, USER) for turn in exchange.turns if turn.speaker == speaker] + answer
