"""Adds and removes memories, and keeps every index in step with them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from ..method import Vectors
from ..periods import Period
from ..records import ASSISTANT
from .database import Connection, Database, Owner, VectorIndex, among, insert
from .dates import Dates
from .lexicon import Entry, Lexicon
from .memories import MemoryTable, last_in_session, require_embedder


@dataclass(frozen=True)
class Draft:
    """A memory about to be stored."""

    text: str
    speaker: str
    at: datetime
    session: str | None
    ref: str | None
    source: str | None
    turn: int | None
    fingerprint: bytes
    continues: bool
    """It is a later passage of the same text as the draft before it."""
    answers: bool
    """It makes sense only with the question before it."""
    terms: Sequence[str]
    day: Period
    mentions: Sequence[Period]
    question_share: float
    personal: bool


class Writer:
    def __init__(self, database: Database, owner: Owner, vectors: VectorIndex) -> None:
        self._database = database
        self._owner = owner
        self._vectors = vectors
        self._memories = MemoryTable(database, owner)
        self._lexicon = Lexicon(database, owner)
        self._dates = Dates(database, owner)

    def add(
        self,
        drafts: Sequence[Draft],
        vectors: Sequence[Vectors],
        keywords: Sequence[Sequence[str]],
        embedder: str,
        gamma: float,
    ) -> list[int]:
        """Store each draft, or renew the memory that it repeats."""
        with self._database.write() as db:
            db.execute("INSERT INTO meta VALUES ('embedding_model', ?) ON CONFLICT DO NOTHING", (embedder,))
            require_embedder(self._database, embedder)
            clock = self._memories.clock()
            ids: list[int] = []
            new: list[Entry] = []
            origin = None
            for draft, vector, words in zip(drafts, vectors, keywords, strict=True):
                if (memory := self._renew(db, draft, clock)) is None:
                    memory = self._insert(db, draft, words, origin if draft.continues else None)
                    db.execute("INSERT INTO weights (memory_id, gamma, turn) VALUES (?, ?, ?)", (memory, gamma, clock))
                    self._vectors.add(db, memory, vector)
                    new.append(Entry(memory, self._owner.scope, draft.speaker, draft.terms, vector))
                origin = origin if draft.continues else memory
                self._dates.add(memory, draft.day, draft.mentions)
                db.execute(
                    """INSERT INTO mentions (memory_id, user_id, scope, session, turn_id, at)
                       VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING""",
                    (memory, *self._owner.key, draft.session or "", draft.turn, draft.at.isoformat()),
                )
                ids.append(memory)
            self._lexicon.add(new)
            return ids

    def _insert(self, db: Connection, draft: Draft, keywords: Sequence[str], origin: int | None) -> int:
        return insert(
            db,
            "memories",
            user_id=self._owner.user,
            scope=self._owner.scope,
            speaker=draft.speaker,
            at=draft.at.isoformat(),
            session=draft.session,
            ref=draft.ref,
            source=draft.source,
            fingerprint=draft.fingerprint,
            previous=last_in_session(db, self._owner, draft.session),
            origin=origin,
            answers=int(draft.answers),
            question_share=draft.question_share,
            personal=int(draft.personal),
            keywords=" ".join(keywords),
            terms=" ".join(draft.terms),
            text=draft.text,
        )

    def _renew(self, db: Connection, draft: Draft, clock: int) -> int | None:
        found = db.execute(
            "SELECT id, at FROM memories WHERE user_id = ? AND scope = ? AND fingerprint = ?",
            (*self._owner.key, draft.fingerprint),
        ).fetchone()
        if found is None:
            return None
        memory, at = found
        if draft.at > datetime.fromisoformat(at):
            db.execute("UPDATE memories SET at = ? WHERE id = ?", (draft.at.isoformat(), memory))
        if draft.speaker != ASSISTANT:  # a model that repeats itself shows nothing about what matters
            db.execute("UPDATE weights SET weight = 1, turn = ? WHERE memory_id = ?", (clock, memory))
        return memory

    def remove(self, ids: Iterable[int]) -> int:
        with self._database.write() as db:
            listed = among(self._memories.rows(ids).ids)
            rows = db.execute(f"SELECT id, scope, speaker, terms FROM memories WHERE id IN ({listed})").fetchall()
            vectors = self._vectors.stored(db, np.array([row[0] for row in rows], dtype=np.int64))
            self._lexicon.remove(
                [
                    Entry(*row[:3], terms=row[3].split(), vector=vector)
                    for row, vector in zip(rows, vectors, strict=True)
                ]
            )
            db.execute(f"DELETE FROM memories WHERE id IN ({listed})")
            db.execute("UPDATE users SET removals = removals + 1 WHERE id = ?", (self._owner.user,))
            return len(rows)

    def take_back(self, turns: Iterable[int]) -> int:
        """Unsay these turns. A memory that was also said at another time stays, with the date it had."""
        with self._database.write() as db:
            unsaid = db.execute(f"DELETE FROM mentions WHERE turn_id IN ({among(turns)}) RETURNING memory_id")
            orphans: list[int] = []
            for memory in {memory for (memory,) in unsaid.fetchall()}:
                if left := db.execute("SELECT at FROM mentions WHERE memory_id = ?", (memory,)).fetchall():
                    latest = max((at for (at,) in left), key=datetime.fromisoformat)
                    db.execute("UPDATE memories SET at = ? WHERE id = ?", (latest, memory))
                else:
                    orphans.append(memory)
            return self.remove(orphans)
