"""Memories as they come out of the store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from ..method import Floats, Ints, Strengths
from ..projects import name_from
from ..records import Record
from ..text.speech import last_question

STRENGTH_COLUMNS = "weight, gamma, turn, activations, long_term, born"


class Row(NamedTuple):
    """What scoring needs of a memory. A search reads hundreds of these, and makes records of a few."""

    id: int
    speaker: str
    session: str | None
    previous: int | None
    origin: int | None
    keywords: str
    terms: str
    question_share: float
    personal: int
    importance: float
    archived: int
    place: str | None
    at: str
    project: str | None


@dataclass(frozen=True)
class Rows:
    """Memories in order of id, with their strengths, as of one reading of the clock."""

    rows: list[Row]
    ids: Ints
    strengths: Strengths
    clock: int


class Words(NamedTuple):
    """The terms or keywords of many rows in one list, so that numpy can do the loops."""

    words: list[str]
    lengths: Ints
    rows: Ints
    """Whose each word is."""

    @classmethod
    def of(cls, columns: Sequence[str]) -> "Words":
        split = list(map(str.split, columns))
        lengths = np.fromiter(map(len, split), np.int64)
        return cls(list(chain.from_iterable(split)), lengths, np.repeat(np.arange(len(split)), lengths))

    @property
    def places(self) -> Ints:
        """Of each word in its row."""
        return np.arange(len(self.words)) - (np.cumsum(self.lengths) - self.lengths)[self.rows]

    def values(self, known: Mapping[str, float], otherwise: float) -> Floats:
        return np.fromiter(map(known.get, self.words, repeat(otherwise)), np.float64)

    def counts(self, wanted: Sequence[str]) -> Floats:
        """For each row, how often it has each of these."""
        columns = self.values({word: column for column, word in enumerate(wanted)}, len(wanted)).astype(np.int64)
        counts = np.zeros((len(self.lengths), len(wanted) + 1))
        np.add.at(counts, (self.rows, columns), 1)
        return counts[:, :-1]


RECORD_COLUMNS = """id, text, speaker, at, session, ref, keywords, scope, source, pinned,
    importance, archived, summary, superseded_by, project,
    (SELECT max(turn_id) FROM mentions WHERE mentions.memory_id = memories.id),
    (SELECT text FROM memories AS asked WHERE asked.id = memories.previous AND memories.answers = 1),
    weight, gamma, turn, activations, long_term"""


def record_of(row: Any, clock: int, here: str | None) -> Record:
    memory, text, speaker, at, session, ref, keywords, scope, source, pinned, *rest = row
    importance, archived, summary, superseded_by, project, turn, asked, *strength = rest
    weight, gamma, settled, activations, long_term = strength
    return Record(
        id=memory,
        text=text,
        speaker=speaker,
        at=datetime.fromisoformat(at),
        session=session,
        ref=ref,
        keywords=tuple(keywords.split()),
        weight=weight * gamma ** (clock - settled),
        activations=activations,
        tier="long" if long_term else "short",
        scope=scope or None,
        turn=turn,
        source=source,
        pinned=bool(pinned),
        question=asked and last_question(asked),
        importance=importance,
        archived=bool(archived),
        summary=summary,
        superseded_by=superseded_by,
        project=project,
        other_project=name_from(project, here),
    )


def strengths_of(rows: list[Any]) -> Strengths:
    weight, gamma, turn, activations, long_term, born = np.array(rows, dtype=np.float64).reshape(-1, 6).T
    turn, activations, born = (column.astype(np.int64) for column in (turn, activations, born))
    return Strengths(weight, gamma, turn, activations, long_term > 0, born)
