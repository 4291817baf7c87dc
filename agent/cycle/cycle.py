"""The two ends of every cycle, whoever does the thinking between them."""

from ...memory import Memory, Recall, Situation, Status, exchange_tokens
from ..prompt.builder import Parts


class Cycle:
    goal: str | None = None
    place: str | None = None
    """In a task, where the current goal is in its tree."""

    def __init__(self, memory: Memory, session: str, exchange: int, parts: Parts, query: str, *, is_new: bool) -> None:
        """The transcript has the message by now, as `exchange`. Only one that is new advances the clock."""
        self.session, self.parts, parts.session = session, parts, session
        self.recalled = Recall([], [])
        self._memory = memory
        self._exchange = exchange
        self._query = query
        self._is_new = is_new
        self._close = memory.transcript.resent.close if parts.is_external else memory.transcript.close

    def prepare(self) -> Recall:
        self._memory.transcript.remember_closed()
        self.recalled = self._recall(self._query, learn=self._is_new)
        return self.recalled

    def commit(self, status: Status, answer: str = "", *, to_remember: bool = True) -> None:
        """Close the exchange in the transcript, and write its memories."""
        self.close(status, answer, to_remember=to_remember)
        self.remember()

    def remember(self) -> None:
        if self._memory.transcript.saves:
            self._memory.transcript.remember_closed()
            self._memory.maintenance.tidy_if_due()

    def close(self, status: Status, answer: str, *, to_remember: bool = True) -> None:
        tokens = exchange_tokens(self.parts.message.content, answer) if status in ("answered", "interrupted") else 0
        self._close(self._exchange, status, answer, tokens, to_remember=to_remember)

    def _recall(self, query: str, *, learn: bool) -> Recall:
        parts = self.parts
        in_view = [text for step in parts.steps.shown for text in step.remembered]
        if parts.is_external and not self._is_new:  # after a tool call, the message itself is a memory
            in_view.append(self._query)
        in_view += [message.content for message in parts.window() if message.spoken]
        recall = self._memory.retriever.recall(query, Situation(in_view, self.goal, self.place), learn=learn)
        parts.hits = recall.hits
        return recall
