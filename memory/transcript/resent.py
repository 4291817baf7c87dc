"""Keeps the transcript in step with a history that another program holds, whatever it retried or lost on the way."""

import secrets
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from ..base.text import storable
from ..base.tokens import exchange_tokens
from ..records import ASSISTANT, BLANK, USER, Exchange, Turn
from ..store.erasure import Forgotten
from ..store.transcript import TranscriptTable
from ..understand.boilerplate import without_boilerplate
from .transcript import Transcript

_EXCHANGES_LOOKED_AT = 8

_SESSIONS_LOOKED_AT = 16
_TELLING = 60
_UNANSWERED = ("failed", "interrupted", "waiting")

Pair = tuple[str, str]
"""A message of the user's, and the answer that the program holds for it."""


class ResentHistory:
    LOOKED_AT = _EXCHANGES_LOOKED_AT

    def __init__(self, table: TranscriptTable, forgotten: Forgotten, transcript: Transcript) -> None:
        self._table, self._forgotten, self._close = table, forgotten, transcript.close_again

    def session_of(self, kind: str, opening: str, latest: Sequence[Pair], message: str, *, went_on: bool) -> str:
        """Return the session that a conversation with no name goes on from, or a new one. Many open alike."""
        prefix = f"{kind}-{self._digest(opening).hex()[:10]}"
        for end in range(len(latest), 0, -1) if latest else [0]:
            digest = self._digest(latest[end - 1][0] if end else message)
            sessions = self._table.sessions_with(digest, prefix, _SESSIONS_LOOKED_AT)
            fits = {name: self._fit(name, latest[:end], message, went_on) for name in sessions}
            if fitting := [name for name in fits if any(fits[name])]:
                return max(fitting, key=fits.__getitem__)
        return f"{prefix}-{secrets.token_hex(3)}"

    def _fit(self, session: str, latest: Sequence[Pair], message: str, went_on: bool) -> tuple[int, bool]:
        """Return how many exchanges in a row agree with the history's end, and whether the session stops there."""
        stored = self._table.last(session, _EXCHANGES_LOOKED_AT)
        if not latest:
            is_open = len(stored) == 1 and stored[0].status in ("failed", "interrupted", *["waiting"] * went_on)
            return 0, is_open
        best = 0, False
        for end in range(1, len(stored) + 1):
            pairs = zip(reversed(stored[:end]), reversed(latest), strict=False)
            if agreeing := len(list(takewhile(lambda pair: self._agree(*pair), pairs))):
                after = [self._digest(each.text_of(USER)) for each in stored[end:]]
                best = max(best, (min(agreeing, _EXCHANGES_LOOKED_AT // 2), after in ([], [self._digest(message)])))
        return best

    def _agree(self, exchange: Exchange, pair: Pair) -> bool:
        ours = exchange.text_of(USER), exchange.text_of(ASSISTANT)
        same_message, same_answer = (self._digest(a) == self._digest(b) for a, b in zip(ours, pair, strict=True))
        same_answer |= ours[1] == BLANK
        # Clients trim a reply, or add their sources to it.
        return same_message and (same_answer or exchange.status != "answered" or _overlap(ours[1], storable(pair[1])))

    def settle(self, session: str, latest: Sequence[Pair], current: str) -> int | None:
        """Close the session's open exchanges with the answers that the program holds for them.

        Returns how many of the `latest` are new, or None if the session has none of them.
        """
        stored = {self._digest(each.text_of(USER)): each for each in self._table.last(session, _EXCHANGES_LOOKED_AT)}
        new = None
        for position, (message, answer) in enumerate(reversed(latest)):
            if (exchange := stored.pop(self._digest(message), None)) is None or _as_stored(message) == current:
                continue
            if exchange.status not in ("answered", "imported") and (answer or exchange.status == "open"):
                kept = BLANK if self.forgotten([Turn(answer, ASSISTANT)]) else answer
                self._close(
                    exchange.id, "answered" if answer else "interrupted", kept, exchange_tokens(message, answer)
                )
            # An imported message may still lack its answer.
            lacks_answer = exchange.status == "imported" and answer and not exchange.text_of(ASSISTANT)
            new = position + bool(lacks_answer) if new is None else new
        return new

    def begin(self, session: str, kind: str, message: str, before: str | None, *, went_on: bool) -> Exchange | int:
        """Return the exchange that the message is a retry of, or else a new one's id. 0 if it must not be stored."""
        digest, project = self._digest(message), self._table.owner.project
        with self._table.writing():
            latest = self._table.last(session, _EXCHANGES_LOOKED_AT)
            for exchange in reversed(latest):
                if self._digest(exchange.text_of(USER)) == digest and self._is_retried(exchange, latest[-1], before):
                    self._table.reopen(exchange.id)
                    return exchange
            if went_on and self._forgotten.among([(USER, _as_stored(message))]):
                return 0
            self._table.append(opened := self._table.open(session, kind, "open", project), USER, message)
            return opened

    def just_relayed(self, kind: str, within: timedelta) -> list[Exchange]:
        since = datetime.now(UTC) - within
        latest = self._table.latest_of_kind(kind, _EXCHANGES_LOOKED_AT)
        return [each for each in latest if (each.turns[-1].at or since) > since]

    def was_said(self, message: str) -> bool:
        return bool(self._table.count_seen([self._digest(message)]))

    def forgotten(self, turns: Iterable[Turn]) -> set[Turn]:
        said = {(turn.speaker, text): turn for turn in turns for text in {turn.text, _as_stored(turn.text)}}
        return {said[each] for each in self._forgotten.among(said)}

    def _is_retried(self, exchange: Exchange, latest: Exchange, before: str | None) -> bool:
        # A message that waited in a coding agent's queue is in its transcript before it is sent.
        if exchange.status in _UNANSWERED or (exchange is latest and _is_queued(exchange)):
            return True
        # With no history, a second try cannot be told from another conversation that opens with the same words.
        return (
            exchange is latest
            and before is not None
            and self._digest(before) != self._digest(exchange.text_of(ASSISTANT))
        )

    def _digest(self, text: str) -> bytes:
        return self._table.owner.digest(USER, storable(_as_stored(text)))


def _as_stored(message: str) -> str:
    """A client resends a message with its boilerplate, with other boilerplate, or with none."""
    return without_boilerplate(message) or message


def _is_queued(exchange: Exchange) -> bool:
    first = exchange.turns[0]
    return exchange.status == "imported" and len(exchange.turns) == 1 and bool(first.via and first.via.door == "hook")


def _overlap(first: str, second: str) -> bool:
    return min(len(first), len(second)) >= _TELLING and (first[:_TELLING] in second or second[:_TELLING] in first)
