"""The start and end of every cycle, recall and write, whoever does the thinking between them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from ...memory import Closing, Hit, Memory, Recall, Seen, Situation, Status
from ...memory.base.errors import StoreUnavailable
from ...memory.base.secrets import mask, secrets_in
from ...memory.base.tokens import exchange_tokens
from ..events import Notice
from ..prompt.builder import Parts

_LONGEST_REPLY = timedelta(minutes=15)
_WITHHELD = "This reply repeats something that was forgotten meanwhile, so it is not stored."
_NO_ROOM_IN_THE_MODEL = "this model takes only a short prompt"
_STORED_LATER = "The database cannot be reached. This reply is stored when it is back"


class Cycle:
    goal: str | None = None
    place: str | None = None
    """In a task, where the current goal is in its tree."""
    seen = Seen()
    """What another program already has in its prompt, if it does not send us that prompt."""
    explains_all = False

    def __init__(self, memory: Memory, session: str, exchange: int, parts: Parts, query: str, *, is_new: bool) -> None:
        """`exchange` is the message's id in the transcript. Only a message that `is_new` advances the clock."""
        self.session, self.parts, parts.session = session, parts, session
        self.project = memory.project
        self.recalled = Recall([], [])
        self.notices: list[str] = []
        """What the user has still to be told."""
        self.held = memory.transcript.held_for(parts.message.content)
        self._memory = memory
        self._exchange = exchange
        self._query = query
        self._is_new = is_new

    @property
    def _tells_the_user(self) -> bool:
        return self._memory.transcript.saves and not self.parts.is_external

    def prepare(self) -> Recall:
        # A server has many exchanges under way at once, and no reason to remember each twice.
        open_for = _LONGEST_REPLY if self.parts.is_external else timedelta(0)
        if self.parts.is_external:  # a server opened the store for one user, and serves many
            self._memory.read_again(briefly=True)
        self.notices += self._memory.remember_pending(but=self._exchange, open_for=open_for)
        self.recalled = self._recall(self._query, learn=self._is_new)
        if self._tells_the_user:
            self.notices += self._memory.profile.first_notice(self.recalled.hits)
        return self.recalled

    def left_out(self) -> list[Hit]:
        """Return the best memories that the prompt does not have, each with the reason as its note."""
        sent = {hit.record.id for hit in self.parts.sent_hits()}
        cut = (replace(hit, note=_NO_ROOM_IN_THE_MODEL) for hit in self.parts.hits if hit.record.id not in sent)
        return [*{hit.record.id: hit for hit in cut}.values(), *self.recalled.left_out]

    def news(self) -> list[Notice]:
        """Return the notices that the user has not been given yet, and clear them."""
        told, self.notices = self.notices, []
        return list(map(Notice, told))

    def commit(self, status: Status, answer: str = "", *, to_remember: bool = True) -> None:
        """Close the exchange in the transcript, and write its memories."""
        self.close(status, answer, to_remember=to_remember)
        self.remember()

    def remember(self) -> None:
        """Write the memories of closed exchanges. In an outage they stay due, for the next cycle or the backlog."""

        def write() -> None:
            self.notices += self._memory.remember_pending()
            self.notices += self._memory.profile.news() if self._tells_the_user else []
            self._memory.upkeep.tidy_if_due()

        if self._memory.transcript.saves:
            self._memory.backlog.attempt(write)

    def close(self, status: Status, answer: str, *, to_remember: bool = True) -> None:
        """Close the exchange in the transcript. In an outage the backlog does that later, so the answer is not lost."""
        transcript, backlog = self._memory.transcript, self._memory.backlog
        closing = Closing(
            self.session, self._exchange, status, answer, to_remember, self.parts.is_external, bool(self._query)
        )
        # camer's own transcript masks a reply's repeats of secrets for a whole conversation.
        secrets = secrets_in(self.parts.message.content) if self.parts.is_external else set[str]()

        def write() -> None:
            if replace(closing, tokens=self._resend_tokens(status, answer)).apply(transcript, self.held, secrets):
                self.notices.append(_WITHHELD)

        if not transcript.saves:
            with suppress(StoreUnavailable):
                write()
        elif not backlog.attempt(write):
            tokens = Cycle._resend_tokens(self, status, answer)  # the estimate that needs no database
            is_saved = backlog.defer(replace(closing, tokens=tokens).for_later(transcript, self.held, secrets))
            self.notices.append(_STORED_LATER + ("." if is_saved else ", if camer is still running."))

    def use(self, hits: Sequence[Hit]) -> None:
        """Put these hits in the prompt."""
        turns = {hit.record.turn for hit in hits if hit.record.session == self.session and hit.record.turn}
        found = (self._memory.transcript.around(turn) for turn in turns) if self.parts.window().folded else ()
        said = (turn for exchange in found if exchange for turn in exchange.turns if not turn.is_quoted)
        self.held.add_memories(hit.record for hit in hits)
        self.parts.hits, self.parts.folded_turns = hits, {turn.id: turn.text for turn in said if turn.id in turns}

    def _resend_tokens(self, status: Status, answer: str) -> int:
        steps = sum(message.tokens for message in self.parts.following)
        return (
            steps + exchange_tokens(self.parts.message.content, answer) if status in ("answered", "interrupted") else 0
        )

    def _recall(self, query: str, *, learn: bool) -> Recall:
        parts, window = self.parts, self.parts.window()
        shown = [message for past in window.kept for message in past.messages]
        others = [text for step in parts.steps.shown for text in step.remembered]
        others += [mask(message.content) for message in (parts.message, *(each for each in shown if not each.spoken))]
        situation = Situation(
            [mask(message.content) for message in shown if message.spoken],
            self.goal,
            self.place,
            also_in_view=others,
            turns_in_view={turn for past in window.kept for turn in past.turns} | self.seen.turns,
            memories_in_view=self.seen.memories,
            project=self.project,
            session=self.session,
            folds=len(window.folded),
            explains_all=self.explains_all,
        )
        recall = self._memory.recall_in(situation, query, learn=learn)
        self.use(recall.hits)
        return recall
