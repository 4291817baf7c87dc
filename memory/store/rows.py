"""Turns rows of the store into records, and into the arrays that scoring needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from ..base.git import name_from
from ..method import Floats, Ints, Strengths
from ..records import Record
from ..understand.speech import last_question
from .database import Dialect, Owner

STRENGTH_COLUMNS = "weight, gamma, turn, activations, long_term, born"

# A memory's entries that, when they were last said, the user went on to drop, close or withdraw.
_ENDED = """FROM standing AS entry WHERE entry.memory_id = memories.id AND kind != 'revocation'
    AND entry.id = (SELECT same.id FROM standing AS same
                    WHERE same.memory_id = entry.memory_id AND same.kind = entry.kind AND same.start = entry.start
                    ORDER BY same.at DESC, same.id DESC LIMIT 1)
    AND (state IN ('dropped', 'done') OR (kind = 'rule' AND EXISTS (
        SELECT 1 FROM standing AS later WHERE later.user_id = entry.user_id AND later.scope IN ('', entry.scope)
        AND later.kind = 'revocation' AND later.project IN ('', entry.project) AND later.state = 'kept'
        AND replace(later.ends, entry.uid, '') != later.ends)))"""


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
    lasting: float
    steering: float
    sensitive: float
    importance: float
    archived: int
    place: str | None
    at: str
    project: str | None
    characters: int


ROW_COLUMNS = ", ".join((*Row._fields[:-1], "length(text)"))


class Traits(NamedTuple):
    """What the reader made of a memory's text. These defaults stand for one that has not been read."""

    question_share: float = 0
    lasting: float = 0
    """The chance that it states a fact of its speaker's life, or an open item."""
    steering: float = 0
    sensitive: float = 0
    reader: int = 0
    """The reader's version."""
    private: bool = True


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
    """The row that each word is from."""

    @classmethod
    def of(cls, columns: Sequence[str]) -> "Words":
        split = list(map(str.split, columns))
        lengths = np.fromiter(map(len, split), np.int64)
        return cls(list(chain.from_iterable(split)), lengths, np.repeat(np.arange(len(split)), lengths))

    @property
    def places(self) -> Ints:
        """Return the position of each word in its row."""
        return np.arange(len(self.words)) - (np.cumsum(self.lengths) - self.lengths)[self.rows]

    def values(self, known: Mapping[str, float], otherwise: float) -> Floats:
        return np.fromiter(map(known.get, self.words, repeat(otherwise)), np.float64)

    def counts(self, wanted: Sequence[str]) -> Floats:
        """Return how often each row has each of the wanted words."""
        columns = self.values({word: column for column, word in enumerate(wanted)}, len(wanted)).astype(np.int64)
        counts = np.zeros((len(self.lengths), len(wanted) + 1))
        np.add.at(counts, (self.rows, columns), 1)
        return counts[:, :-1]


def record_columns(owner: Owner, dialect: Dialect) -> str:
    said = f"FROM mentions WHERE mentions.memory_id = memories.id AND {owner.may_get_occasion}"
    # A memory's own session is that of its first occasion, which a coding agent may have no part in.
    session = f"(SELECT nullif(session, '') {said} ORDER BY id LIMIT 1)" if owner.caller.code_only else "session"
    return f"""id, uid, text, speaker, at, {session}, ref, keywords, scope, source, pinned,
        importance, archived, summary, superseded_by, project, (SELECT max(turn_id) {said}),
        CASE WHEN repeated = 1 THEN (SELECT {dialect.string_aggregate}(at, ' ') {said}) ELSE at END,
        (SELECT text FROM memories AS asked
         WHERE asked.id = memories.previous AND memories.answers = 1 AND {owner.may_get("asked.id")}),
        (SELECT {dialect.string_aggregate}(start || ' ' || stop || ' ' || state, ',') {_ENDED}),
        weight, gamma, turn, activations, long_term"""


def record_of(row: Any, clock: int, owner: Owner) -> Record:
    memory, uid, text, speaker, at, session, ref, keywords, scope, source, pinned, *rest = row
    importance, archived, summary, superseded_by, project, turn, times, asked, ended, *strength = rest
    said = tuple(sorted(set(map(datetime.fromisoformat, (times or at).split()))))
    weight, gamma, settled, activations, long_term = strength
    return Record(
        id=memory,
        text=text,
        speaker=speaker,
        at=said[-1] if owner.caller.code_only else datetime.fromisoformat(at),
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
        other_project=name_from(project, owner.project),
        said=said,
        uid=uid,
        ended=tuple(
            (text[int(start) : int(stop)], state == "done")
            for start, stop, state in sorted(map(str.split, ended.split(",") if ended else ()))
        ),
    )


def strengths_of(rows: list[Any]) -> Strengths:
    weight, gamma, turn, activations, long_term, born = np.array(rows, dtype=np.float64).reshape(-1, 6).T
    turn, activations, born = (column.astype(np.int64) for column in (turn, activations, born))
    return Strengths(weight, gamma, turn, activations, long_term > 0, born)
