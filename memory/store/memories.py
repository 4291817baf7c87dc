"""The memories themselves, their weights and the clock."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from ..errors import StoreError
from ..method import Ints, Strengths, Vectors
from ..records import Record
from .database import Connection, Database, Owner, among, insert

_STRENGTH = "weight, gamma, turn, activations, long_term"


@dataclass(frozen=True)
class Draft:
    """A memory about to be stored."""

    text: str
    speaker: str
    at: datetime
    session: str | None
    ref: str | None
    turn: int | None
    fingerprint: bytes


class Row(NamedTuple):
    """A memory as stored. A search reads hundreds of these and turns a few into records."""

    id: int
    text: str
    speaker: str
    at: str
    session: str | None
    ref: str | None
    keywords: str
    scope: str
    turn: int | None


@dataclass(frozen=True)
class Rows:
    """Memories in order of id, with their strengths, as of one reading of the clock."""

    rows: list[Row]
    ids: Ints
    strengths: Strengths
    clock: int

    def record(self, index: int, turn: int | None = None, strengths: Strengths | None = None) -> Record:
        row, strengths = self.rows[index], strengths or self.strengths
        age = (self.clock if turn is None else turn) - strengths.turn[index]
        return Record(
            id=row.id,
            text=row.text,
            speaker=row.speaker,
            at=datetime.fromisoformat(row.at),
            session=row.session,
            ref=row.ref,
            keywords=tuple(row.keywords.split()),
            weight=float(strengths.weight[index] * strengths.gamma[index] ** age),
            activations=int(strengths.activations[index]),
            tier="long" if strengths.long_term[index] else "short",
            scope=row.scope or None,
            turn=row.turn,
        )


@dataclass(frozen=True)
class MemoryStats:
    memories: int
    long_term: int
    activations: int
    clock: int
    embedding_model: str | None


class MemoryTable:
    def __init__(self, database: Database, owner: Owner) -> None:
        self._database = database
        self._owner = owner
        self._vectors = database.vectors(owner)

    def add(
        self, drafts: Sequence[Draft], vectors: Vectors, keywords: Sequence[Sequence[str]], embedder: str, gamma: float
    ) -> list[int]:
        """Store each draft, or renew the memory that it repeats."""
        with self._database.write() as db:
            db.execute("INSERT INTO meta VALUES ('embedding_model', ?) ON CONFLICT DO NOTHING", (embedder,))
            require_embedder(self._database, embedder)
            clock = self._clock(db)
            ids: list[int] = []
            for draft, vector, words in zip(drafts, vectors, keywords, strict=True):
                memory = self._renew(db, draft, clock) or self._insert(db, draft, vector, words, gamma, clock)
                db.execute(
                    "INSERT INTO mentions (memory_id, turn_id, at) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                    (memory, draft.turn, draft.at.isoformat()),
                )
                ids.append(memory)
            return ids

    def _insert(
        self, db: Connection, draft: Draft, vector: Vectors, keywords: Sequence[str], gamma: float, clock: int
    ) -> int:
        memory = insert(
            db,
            "memories",
            user_id=self._owner.user,
            scope=self._owner.scope,
            text=draft.text,
            speaker=draft.speaker,
            at=draft.at.isoformat(),
            session=draft.session,
            ref=draft.ref,
            keywords=" ".join(keywords),
            fingerprint=draft.fingerprint,
        )
        db.execute("INSERT INTO weights (memory_id, weight, gamma, turn) VALUES (?, 1, ?, ?)", (memory, gamma, clock))
        self._vectors.add(db, memory, vector)
        return memory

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
        db.execute("UPDATE weights SET weight = 1, turn = ? WHERE memory_id = ?", (clock, memory))
        return memory

    def nearest(self, vector: Vectors, limit: int | None) -> Ints:
        with self._database.read() as db:
            return self._vectors.nearest(db, vector, limit)

    def vectors(self, ids: Ints) -> Vectors:
        with self._database.read() as db:
            return self._vectors.of(db, ids)

    def rows(self, ids: Iterable[int]) -> Rows:
        """Those of `ids` that exist and are visible."""
        with self._database.read() as db:
            # The unary plus keeps the planner on the primary key, and off the user's whole index.
            found = db.execute(
                f"""SELECT id, text, speaker, at, session, ref, keywords, scope,
                           (SELECT max(turn_id) FROM mentions WHERE mentions.memory_id = memories.id), {_STRENGTH}
                    FROM memories JOIN weights ON memory_id = id
                    WHERE id IN ({among(ids)}) AND +{self._owner.visible} ORDER BY id""",
                self._owner.key,
            ).fetchall()
            width = len(Row._fields)
            return Rows(
                rows=[Row._make(row[:width]) for row in found],
                ids=np.array([row[0] for row in found], dtype=np.int64),
                strengths=_strengths([row[width:] for row in found]),
                clock=self._clock(db),
            )

    def records(self, ids: Iterable[int]) -> list[Record]:
        found = self.rows(ids)
        return [found.record(index) for index in range(len(found.rows))]

    def ids(self) -> list[int]:
        with self._database.read() as db:
            rows = db.execute(f"SELECT id FROM memories WHERE {self._owner.visible} ORDER BY id", self._owner.key)
            return [memory for (memory,) in rows.fetchall()]

    def count(self) -> int:
        with self._database.read() as db:
            return db.execute(f"SELECT count(*) FROM memories WHERE {self._owner.visible}", self._owner.key).fetchone()[
                0
            ]

    def advance(self, activated: Iterable[int], reinforce: Callable[[Strengths, int], Strengths]) -> None:
        """One turn. Strengths are read again under the write lock, so no other process's activation is lost."""
        with self._database.write() as db:
            db.execute("UPDATE users SET clock = clock + 1 WHERE id = ?", (self._owner.user,))
            found = db.execute(
                f"SELECT memory_id, {_STRENGTH} FROM weights WHERE memory_id IN ({among(activated)})"
            ).fetchall()
            new = reinforce(_strengths([row[1:] for row in found]), self._clock(db))
            columns = (new.weight, new.gamma, new.turn, new.activations, new.long_term.astype(np.int64))
            db.executemany(
                f"UPDATE weights SET ({_STRENGTH}) = (?, ?, ?, ?, ?) WHERE memory_id = ?",
                zip(*(column.tolist() for column in columns), (row[0] for row in found), strict=True),
            )

    def remove(self, ids: Iterable[int]) -> int:
        with self._database.write() as db:
            visible = self.rows(ids).ids
            db.execute(f"DELETE FROM memories WHERE id IN ({among(visible)})")
            db.execute("UPDATE users SET removals = removals + 1 WHERE id = ?", (self._owner.user,))
            return len(visible)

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

    def stats(self) -> MemoryStats:
        with self._database.read() as db:
            memories, long_term, activations = db.execute(
                f"""SELECT count(*), coalesce(sum(long_term), 0), coalesce(sum(activations), 0)
                    FROM memories JOIN weights ON memory_id = id WHERE {self._owner.visible}""",
                self._owner.key,
            ).fetchone()
            return MemoryStats(memories, long_term, activations, self._clock(db), _embedding_model(db))

    def _clock(self, db: Connection) -> int:
        return db.execute("SELECT clock FROM users WHERE id = ?", (self._owner.user,)).fetchone()[0]


def require_embedder(database: Database, name: str) -> None:
    """Vectors from two models cannot be compared, so a store keeps to the one that made its first."""
    with database.read() as db:
        if (stored := _embedding_model(db)) not in (None, name):
            raise StoreError(
                f"This store was made with the embedding model {stored}, not {name}.\n"
                f"Set memory.embedding_model to {stored}, or choose another store with --store."
            )


def _embedding_model(db: Connection) -> str | None:
    row = db.execute("SELECT value FROM meta WHERE key = 'embedding_model'").fetchone()
    return row and row[0]


def _strengths(rows: list[Any]) -> Strengths:
    weight, gamma, turn, activations, long_term = np.array(rows, dtype=np.float64).reshape(-1, 5).T
    return Strengths(weight, gamma, turn.astype(np.int64), activations.astype(np.int64), long_term > 0)
