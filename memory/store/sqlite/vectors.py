"""Vector search for SQLite: the latest vectors in full, and of the older ones those whose codes promise most."""

from collections.abc import Collection, Sequence

import numpy as np

from ...method import Ints, Vectors
from ..database import Connection, Owner, among
from .codes import Block, shortlist
from .vector_blocks import Key, code_again, code_older, coded_through, matrix_of, read_blocks, read_vectors

SHORTLIST = 1_600
"""This many more of the older vectors than were asked for are compared in full."""
_MOST_FETCHED = 20_000

Found = list[tuple[Ints, Vectors]]


class VectorCache:
    """The vectors of one scope alone. Ids only grow and are never reused, so catching up is reading past the last."""

    def __init__(self, user: int, scope: str) -> None:
        self._key: Key = user, scope
        self._removals: int = -1
        self._coded_through: int = -1
        self._blocks: list[Block] = []
        self._fetched: dict[int, bytes] = {}
        """Older vectors that were needed lately."""
        self._latest: Ints = np.empty(0, dtype=np.int64)
        self._matrix: Vectors = np.empty((0, 0), dtype=np.float32)  # has spare rows at its end

    def catch_up(self, db: Connection, removals: int) -> None:
        if (state := (removals, coded_through(db, self._key))) != (self._removals, self._coded_through):
            self._blocks, self._fetched, self._latest = read_blocks(db, self._key), {}, self._latest[:0]
            self._removals, self._coded_through = state
        used = len(self._latest)
        ids, vectors = read_vectors(db, self._key, int(self._latest[-1]) if used else self._coded_through)
        if not len(ids):
            return
        total = used + len(ids)
        if not used or total > len(self._matrix):
            grown = np.empty((total + total // 4 + 64, vectors.shape[1]), dtype=np.float32)
            if used:
                grown[:used] = self._matrix[:used]
            self._matrix = grown
        self._matrix[used:total] = vectors
        self._latest = np.concatenate([self._latest, ids])

    def contenders(self, db: Connection, vector: Vectors, limit: int, within: Ints | None) -> Found:
        """The ids and vectors among which the nearest `limit` are. `within` is in order."""
        if within is not None and len(within) <= limit + SHORTLIST:
            return self.held(db, within)
        older = self._older(db, shortlist(self._blocks, vector, limit + SHORTLIST, within)) if self._blocks else []
        return older + self._among_latest(within)

    def held(self, db: Connection, memories: Ints) -> Found:
        """Those that are this scope's, with their vectors."""
        return self._older(db, memories[memories <= self._coded_through]) + self._among_latest(memories)

    def ids(self) -> Ints:
        return np.concatenate([*(block.ids for block in self._blocks), self._latest])

    def _among_latest(self, memories: Ints | None) -> Found:
        if not len(ids := self._latest):
            return []
        if memories is None:
            return [(ids, self._matrix[: len(ids)])]
        places = np.searchsorted(ids, memories).clip(max=len(ids) - 1)
        places = places[ids[places] == memories]
        return [(ids[places], self._matrix[places])]

    def _older(self, db: Connection, memories: Ints) -> Found:
        wanted: list[int] = memories.tolist()
        if missing := set(wanted).difference(self._fetched):
            if len(self._fetched) > _MOST_FETCHED:
                self._fetched = {each: self._fetched[each] for each in wanted if each not in missing}
            # The plus keeps the planner on the primary key.
            sql = f"""SELECT memory_id, vector FROM vectors
                      WHERE memory_id IN ({among(missing)}) AND +user_id = $1 AND scope = $2"""
            self._fetched.update(db.execute(sql, self._key).fetchall())
        found = [memory for memory in wanted if memory in self._fetched]
        return [(np.array(found), matrix_of([self._fetched[memory] for memory in found]))] if found else []


class VisibleVectors:
    """A scope's own and the unscoped ones, which all of the user's scopes share."""

    def __init__(self, owner: Owner, caches: Sequence[VectorCache]) -> None:
        self._owner = owner
        self._caches = caches

    def add(self, db: Connection, vectors: Sequence[tuple[int, Vectors]]) -> None:
        rows = [(memory, *self._owner.key, vector.astype("<f4").tobytes()) for memory, vector in vectors]
        db.executemany("INSERT INTO vectors (memory_id, user_id, scope, vector) VALUES ($1, $2, $3, $4)", rows)
        code_older(db, self._owner.key)

    def removed(self, db: Connection, memories: Sequence[int]) -> None:
        code_again(db, self._owner.user, memories)

    def nearest(self, db: Connection, vector: Vectors, limit: int | None, within: Collection[int] | None) -> Ints:
        self._catch_up(db)
        wanted = None if within is None else np.sort(np.fromiter(within, np.int64))
        if limit is None:
            ids = np.sort(np.concatenate([cache.ids() for cache in self._caches]))
            return ids if wanted is None else ids[np.isin(ids, wanted)]
        if not (parts := [part for cache in self._caches for part in cache.contenders(db, vector, limit, wanted)]):
            return np.empty(0, dtype=np.int64)
        ids = np.concatenate([ids for ids, _ in parts])
        if limit >= len(ids):
            return np.sort(ids)
        # Not a matrix product: BLAS's threads would spin on after it, and slow the next embedding.
        distance = np.concatenate([np.vecdot(vectors, -vector) for _, vectors in parts])
        return ids[np.argpartition(distance, limit)[:limit]]

    def stored(self, db: Connection, memories: Ints) -> Vectors:
        sql = f"SELECT memory_id, vector FROM vectors WHERE memory_id IN ({among(memories)})"
        blobs = dict(db.execute(sql).fetchall())
        return matrix_of([blobs[memory] for memory in memories.tolist()])

    def of(self, db: Connection, memories: Ints) -> Vectors:
        """One that was forgotten meanwhile is all zeros."""
        self._catch_up(db)
        distinct, places = np.unique(memories, return_inverse=True)
        parts = [part for cache in self._caches for part in cache.held(db, distinct)]
        found = np.zeros((len(distinct), parts[0][1].shape[1] if parts else 0), dtype=np.float32)
        for ids, vectors in parts:
            found[np.searchsorted(distinct, ids)] = vectors
        return found[places]

    def _catch_up(self, db: Connection) -> None:
        (removals,) = db.execute("SELECT removals FROM users WHERE id = $1", (self._owner.user,)).fetchone()
        for cache in self._caches:
            cache.catch_up(db, removals)
