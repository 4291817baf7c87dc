"""The memories that were put before a message, as they stood then, less those that have been forgotten since."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from ..projects import name_from
from ..records import Hit, Lane, Record
from ..store import Store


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
