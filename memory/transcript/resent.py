"""Keeps the transcript in step with a history that another program holds, whatever it retried or lost on the way."""

import json
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import NamedTuple

from ..base.git import name_from
from ..base.text import storable
from ..base.tokens import exchange_tokens
from ..core import Core
from ..records import ASSISTANT, BLANK, USER, Exchange, Hit, Lane, Record, Status, Turn
from ..store import Store
from ..understand.boilerplate import without_boilerplate
from ..write.history import HistoryWriter, Report

EXCHANGES_LOOKED_AT = 8

_SESSIONS_LOOKED_AT = 16
_TELLING = 60
_UNANSWERED = ("failed", "interrupted", "waiting")

Pair = tuple[str, str]
"""A message of the user's, and the answer that the program holds for it."""


class _Sent(NamedTuple):
    """What can change about a memory, and is shown. Words are left out, so that forgetting has none to find here."""

    id: int
    lane: Lane
    note: str | None
    at: str
    turn: int | None
    activations: int
    superseded_by: int | None
    has_question: bool
    has_project: bool
    spans: list[tuple[int, int]] | None
    """Where its sentences are, if only some were sent."""


class Additions:
    def __init__(self, store: Store) -> None:
        self._store, self._table = store, store.additions
        self.note_thoughts, self.stale = self._table.note_thoughts, self._table.stale

    def note(self, session: str, place: str, now: datetime, hits: Sequence[Hit]) -> None:
        records = self._records(hit.record.id for hit in hits)
        sent = [_sent(hit, records[hit.record.id].text) for hit in hits if hit.record.id in records]
        self._table.note(session, place, json.dumps([now.isoformat(), sent]))

    def at(self, session: str | None, places: Iterable[str]) -> dict[str, tuple[datetime, list[Hit]]]:
        recipes = {place: json.loads(recipe) for place, recipe in self._table.recipes(session, places).items()}
        records = self._records(each[0] for _, sent in recipes.values() for each in sent)
        return {
            place: (
                datetime.fromisoformat(now),
                [self._as_it_was(records[each.id], each) for each in map(_Sent._make, sent) if each.id in records],
            )
            for place, (now, sent) in recipes.items()
        }

    def _records(self, ids: Iterable[int]) -> dict[int, Record]:
        wanted = set(ids)
        return {record.id: record for record in self._store.memories.records_or_rules(wanted)} if wanted else {}

    def _as_it_was(self, record: Record, sent: _Sent) -> Hit:
        then = replace(
            record,
            text=" ".join(record.text[start:stop] for start, stop in sent.spans) if sent.spans else record.text,
            at=datetime.fromisoformat(sent.at),
            said=tuple(each for each in record.said if each <= datetime.fromisoformat(sent.at)),
            turn=sent.turn,
            activations=sent.activations,
            superseded_by=sent.superseded_by,
            question=record.question if sent.has_question else None,
            other_project=(record.other_project or self._project_of(sent.turn)) if sent.has_project else None,
        )
        return Hit(then, sent.lane, 0.0, 0.0, note=sent.note)

    def _project_of(self, turn: int | None) -> str | None:
        """A memory loses its project when it is said again in another. Its turn does not."""
        exchange = self._store.transcript.around(turn) if turn else None
        return name_from(exchange.turns[0].project, self._store.owner.project) if exchange else None


def _sent(hit: Hit, whole: str) -> _Sent:
    record, is_standing = hit.record, hit.lane == "standing"
    return _Sent(
        record.id,
        hit.lane,
        hit.note if is_standing else None,
        record.at.isoformat(),
        record.turn,
        record.activations,
        record.superseded_by,
        bool(record.question),
        bool(record.other_project),
        _spans(record.text, whole) if is_standing else None,
    )


def _spans(excerpt: str, whole: str) -> list[tuple[int, int]]:
    """The stretches of `whole` that give the excerpt, when they are joined with spaces."""
    stretches: list[str] = []
    for word in excerpt.split(" "):
        if stretches and (longer := f"{stretches[-1]} {word}") in whole:
            stretches[-1] = longer
        else:
            stretches.append(word)
    return [(start := whole.find(each), start + len(each)) for each in stretches]


class ResentHistory:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._table = core.store.transcript
        self.note_recalled, self.exchange = self._table.note_recalled, self._table.get
        self.additions = Additions(core.store)

    def session_of(self, kind: str, opening: str, latest: Sequence[Pair], message: str, *, went_on: bool) -> str:
        """The session that a conversation with no name goes on from, or a new one. Many open with the same words."""
        prefix = f"{kind}-{self._digest(opening).hex()[:10]}"
        for end in range(len(latest), 0, -1) if latest else [0]:
            digest = self._digest(latest[end - 1][0] if end else message)
            sessions = self._table.sessions_with(digest, prefix, _SESSIONS_LOOKED_AT)
            fits = {name: self._fit(name, latest[:end], message, went_on) for name in sessions}
            if fitting := [name for name in fits if any(fits[name])]:
                return max(fitting, key=fits.__getitem__)
        return f"{prefix}-{secrets.token_hex(3)}"

    def _fit(self, session: str, latest: Sequence[Pair], message: str, went_on: bool) -> tuple[int, bool]:
        """How many exchanges in a row agree with the end of the history, and whether the session stops there."""
        stored = self._table.last(session, EXCHANGES_LOOKED_AT)
        if not latest:
            is_open = len(stored) == 1 and stored[0].status in ("failed", "interrupted", *["waiting"] * went_on)
            return 0, is_open
        best = 0, False
        for end in range(1, len(stored) + 1):
            pairs = zip(reversed(stored[:end]), reversed(latest), strict=False)
            if agreeing := len(list(takewhile(lambda pair: self._agree(*pair), pairs))):
                after = [self._digest(each.text_of(USER)) for each in stored[end:]]
                best = max(best, (min(agreeing, EXCHANGES_LOOKED_AT // 2), after in ([], [self._digest(message)])))
        return best

    def _agree(self, exchange: Exchange, pair: Pair) -> bool:
        ours = exchange.text_of(USER), exchange.text_of(ASSISTANT)
        same_message, same_answer = (self._digest(a) == self._digest(b) for a, b in zip(ours, pair, strict=True))
        same_answer |= ours[1] == BLANK
        # Clients trim a reply, or add their sources to it.
        return same_message and (same_answer or exchange.status != "answered" or _overlap(ours[1], storable(pair[1])))

    def settle(self, session: str, latest: Sequence[Pair], current: str) -> int | None:
        """The program went on from these, so what it holds is how they ended. Returns how many of the last are new.

        None if the session has none of them.
        """
        stored = {self._digest(each.text_of(USER)): each for each in self._table.last(session, EXCHANGES_LOOKED_AT)}
        new = None
        for position, (message, answer) in enumerate(reversed(latest)):
            if (exchange := stored.pop(self._digest(message), None)) is None or _as_stored(message) == current:
                continue
            if exchange.status not in ("answered", "imported") and (answer or exchange.status == "open"):
                kept = BLANK if self.forgotten([Turn(answer, ASSISTANT)]) else answer
                self.close(exchange.id, "answered" if answer else "interrupted", kept, exchange_tokens(message, answer))
            # An imported message may still lack its answer.
            lacks_answer = exchange.status == "imported" and answer and not exchange.text_of(ASSISTANT)
            new = position + bool(lacks_answer) if new is None else new
        return new

    def absorb(self, turns: Iterable[Turn]) -> None:
        """Store what was never seen, unless the user had it forgotten."""
        writer = HistoryWriter(self._core, Report())
        for turn in turns:
            if text := without_boilerplate(turn.text) if turn.speaker == USER else turn.text:
                writer.add(replace(turn, text=text))
        writer.flush()

    def begin(self, session: str, kind: str, message: str, before: str | None, *, went_on: bool) -> Exchange | int:
        """The exchange that the message is another call of, or else a new one's id. 0 if it must not be stored."""
        digest, store = self._digest(message), self._core.store
        with store.database.write():
            latest = self._table.last(session, EXCHANGES_LOOKED_AT)
            for exchange in reversed(latest):
                if self._digest(exchange.text_of(USER)) == digest and self._is_retried(exchange, latest[-1], before):
                    self._table.reopen(exchange.id)
                    return exchange
            if went_on and store.forgotten.among([(USER, _as_stored(message))]):
                return 0
            self._table.append(opened := self._table.open(session, kind, "open", store.owner.project), USER, message)
            return opened

    def recalled(self, exchange: int) -> list[Hit] | None:
        """The memories that its first call was sent, less those that are gone."""
        if (ids := self._table.recalled(exchange)) is None:
            return None
        records = {record.id: record for record in self._core.store.memories.records_or_rules(ids)}
        return [Hit(records[id], "pinned" if records[id].pinned else "deep", 0.0, 0.0) for id in ids if id in records]

    def just_relayed(self, kind: str, within: timedelta) -> list[Exchange]:
        since = datetime.now(UTC) - within
        latest = self._table.latest_of_kind(kind, EXCHANGES_LOOKED_AT)
        return [each for each in latest if (each.turns[-1].at or since) > since]

    def was_said(self, message: str) -> bool:
        return bool(self._table.count_seen([self._digest(message)]))

    def forgotten(self, turns: Iterable[Turn]) -> set[Turn]:
        said = {(turn.speaker, text): turn for turn in turns for text in {turn.text, _as_stored(turn.text)}}
        return {said[each] for each in self._core.store.forgotten.among(said)}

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
        if exchange.status in _UNANSWERED:
            return True
        # With no history, a second try cannot be told from another conversation that opens with the same words.
        return (
            exchange is latest
            and before is not None
            and self._digest(before) != self._digest(exchange.text_of(ASSISTANT))
        )

    def _digest(self, text: str) -> bytes:
        return self._core.store.owner.digest(USER, storable(_as_stored(text)))


def _as_stored(message: str) -> str:
    """A client resends a message with its boilerplate, with other boilerplate, or with none."""
    return without_boilerplate(message) or message


def _overlap(first: str, second: str) -> bool:
    return min(len(first), len(second)) >= _TELLING and (first[:_TELLING] in second or second[:_TELLING] in first)
