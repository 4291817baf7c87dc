"""What other programs' conversations have been sent of the memory, so that it is sent once, or again to the byte."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from ..base.git import name_from
from ..records import Hit, Lane, Record
from ..store.memories import MemoryTable
from ..store.sent_to_clients import AdditionTable, InView
from ..store.transcript import TranscriptTable


class _AsSent(NamedTuple):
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
    has_ended: bool = False


class Sent:
    def __init__(self, table: AdditionTable, in_view: InView, memories: MemoryTable, turns: TranscriptTable) -> None:
        self._table, self._memories, self._turns = table, memories, turns
        self.note_thoughts, self.stale_thoughts, self.note_recalled = (
            table.note_thoughts,
            table.stale,
            turns.note_recalled,
        )
        self.drop_forgotten = in_view.drop_forgotten
        self.in_view, self.add_to_view, self.clear_view = in_view.of, in_view.add, in_view.clear

    def recalled(self, exchange: int) -> list[Hit] | None:
        """Return the memories that an exchange's first call was sent, less those that are gone."""
        if (ids := self._turns.recalled(exchange)) is None:
            return None
        records = self._records(ids)
        return [Hit(records[id], "pinned" if records[id].pinned else "deep", 0.0, 0.0) for id in ids if id in records]

    def note_block(self, session: str, place: str, now: datetime, hits: Sequence[Hit]) -> None:
        records = self._records(hit.record.id for hit in hits)
        sent = [_as_sent(hit, records[hit.record.id].text) for hit in hits if hit.record.id in records]
        self._table.note(session, place, json.dumps([now.isoformat(), sent]))

    def blocks(self, session: str | None, places: Iterable[str]) -> dict[str, tuple[datetime, list[Hit]]]:
        """Return the memories that were put before each message as they stood then, less those forgotten since."""
        recipes = {place: json.loads(recipe) for place, recipe in self._table.recipes(session, places).items()}
        records = self._records(each[0] for _, sent in recipes.values() for each in sent)
        return {
            place: (
                datetime.fromisoformat(now),
                [
                    self._as_it_was(records[each.id], each)
                    for each in (_AsSent(*each) for each in sent)
                    if each.id in records
                ],
            )
            for place, (now, sent) in recipes.items()
        }

    def _records(self, ids: Iterable[int]) -> dict[int, Record]:
        wanted = set(ids)
        return {record.id: record for record in self._memories.records_or_rules(wanted)} if wanted else {}

    def _as_it_was(self, record: Record, sent: _AsSent) -> Hit:
        then = replace(
            record,
            text=" ".join(record.text[start:stop] for start, stop in sent.spans) if sent.spans else record.text,
            at=datetime.fromisoformat(sent.at),
            said=tuple(each for each in record.said if each <= datetime.fromisoformat(sent.at)),
            turn=sent.turn,
            activations=sent.activations,
            ended=record.ended if sent.has_ended else (),
            superseded_by=sent.superseded_by,
            question=record.question if sent.has_question else None,
            other_project=(record.other_project or self._project_of(sent.turn)) if sent.has_project else None,
        )
        return Hit(then, sent.lane, 0.0, 0.0, note=sent.note)

    def _project_of(self, turn: int | None) -> str | None:
        """A memory loses its project when it is said again in another. Its turn does not."""
        exchange = self._turns.around(turn) if turn else None
        return name_from(exchange.turns[0].project, self._turns.owner.project) if exchange else None


def _as_sent(hit: Hit, whole: str) -> _AsSent:
    record, is_standing = hit.record, hit.lane == "standing"
    return _AsSent(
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
        bool(record.ended),
    )


def _spans(excerpt: str, whole: str) -> list[tuple[int, int]]:
    """Return the stretches of `whole` that give the excerpt, when they are joined with spaces."""
    stretches: list[str] = []
    for word in excerpt.split(" "):
        if stretches and (longer := f"{stretches[-1]} {word}") in whole:
            stretches[-1] = longer
        else:
            stretches.append(word)
    return [(start := whole.find(each), start + len(each)) for each in stretches]
