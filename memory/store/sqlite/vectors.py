"""Vector search for SQLite: one scan over matrices that are kept in step with the file."""

from collections.abc import Collection, Sequence

import numpy as np

from ...method import Flags, Ints, Vectors
from ..database import Connection, Owner, among

_ROWS_PER_READ = 4_096
# BLAS's threads spin on after a product, and slow the next embedding by more than they gain on a smaller matrix.
_THREADED_FROM = 40_000


class VectorCache:
    """The vectors of one scope alone. Ids only grow and are never reused, so catching up is reading past the last."""

    def __init__(self, user: int, scope: str) -> None:
        self._key = user, scope
        self._ids: Ints = np.empty(0, dtype=np.int64)
        self._alive: Flags = np.empty(0, dtype=np.bool_)
        self._matrix: Vectors = np.empty((0, 0), dtype=np.float32)  # has spare rows at its end
        self._removals = 0

    def distances(self, vector: Vectors, within: Ints | None) -> tuple[Ints, Vectors]:
        ids, alive, matrix = self._ids, self._alive, self._matrix[: len(self._ids)]
        if not len(ids):
            return ids, np.empty(0, dtype=np.float32)
        if within is not None:
            places = np.sort(self._places(within)[1])
            ids, alive, matrix = ids[places], alive[places], matrix[places]
        distance = matrix @ -vector if len(matrix) >= _THREADED_FROM else np.vecdot(matrix, -vector)
        return (ids, distance) if alive.all() else (ids[alive], distance[alive])

    def held(self, memories: Ints) -> tuple[Flags, Vectors]:
        """Which of them are this scope's, and their vectors."""
        is_here, places = self._places(memories)
        return is_here, self._matrix[places]

    def _places(self, memories: Ints) -> tuple[Flags, Ints]:
        places = np.searchsorted(self._ids, memories).clip(max=len(self._ids) - 1)
        is_here = self._ids[places] == memories
        return is_here, places[is_here]

    def __len__(self) -> int:
        return len(self._ids)

    def catch_up(self, db: Connection, removals: int) -> None:
        own = "FROM vectors WHERE user_id = $1 AND scope = $2"
        if removals != self._removals and len(self._ids):
            rows = db.execute(f"SELECT memory_id {own}", self._key).fetchall()
            self._alive = np.isin(self._ids, np.array(rows, dtype=np.int64))
        self._removals = removals

        unseen = f"{own} AND memory_id > $3"
        (count,) = db.execute(f"SELECT count(*) {unseen}", (*self._key, self._last_id())).fetchone()
        total = len(self._ids) + count
        while len(self._ids) < total:
            page = f"SELECT memory_id, vector {unseen} ORDER BY memory_id LIMIT {_ROWS_PER_READ}"
            ids, blobs = zip(*db.execute(page, (*self._key, self._last_id())).fetchall(), strict=True)
            vectors = np.frombuffer(b"".join(blobs), dtype="<f4").reshape(len(ids), -1)
            self._append(np.array(ids, dtype=np.int64), vectors, total)

    def _last_id(self) -> int:
        return int(self._ids[-1]) if len(self._ids) else 0

    def _append(self, ids: Ints, vectors: Vectors, total: int) -> None:
        used = len(self._ids)
        if total > len(self._matrix):
            grown = np.empty((total + total // 4 + 64, vectors.shape[1]), dtype=np.float32)
            if used:
                grown[:used] = self._matrix[:used]
            self._matrix = grown
        self._matrix[used : used + len(ids)] = vectors
        self._ids = np.concatenate([self._ids, ids])
        self._alive = np.concatenate([self._alive, np.ones(len(ids), dtype=np.bool_)])


class VisibleVectors:
    """A scope's own and the unscoped ones, which all of the user's scopes share."""

    def __init__(self, owner: Owner, caches: Sequence[VectorCache]) -> None:
        self._owner = owner
        self._caches = caches

    def add(self, db: Connection, memory: int, vector: Vectors) -> None:
        sql = "INSERT INTO vectors (memory_id, user_id, scope, vector) VALUES ($1, $2, $3, $4)"
        db.execute(sql, (memory, *self._owner.key, vector.astype("<f4").tobytes()))

    def nearest(self, db: Connection, vector: Vectors, limit: int | None, within: Collection[int] | None) -> Ints:
        self._catch_up(db)
        wanted = None if within is None else np.fromiter(within, np.int64)
        ids, distance = map(
            np.concatenate, zip(*(cache.distances(vector, wanted) for cache in self._caches), strict=True)
        )
        return np.sort(ids) if limit is None or limit >= len(ids) else ids[np.argpartition(distance, limit)[:limit]]

    def stored(self, db: Connection, memories: Ints) -> Vectors:
        sql = f"SELECT memory_id, vector FROM vectors WHERE memory_id IN ({among(memories)})"
        blobs = dict(db.execute(sql).fetchall())
        return np.array([np.frombuffer(blobs[memory], dtype="<f4") for memory in memories.tolist()])

    def of(self, db: Connection, memories: Ints) -> Vectors:
        self._catch_up(db)
        parts = [cache.held(memories) for cache in self._caches if len(cache)]
        found = np.zeros((len(memories), parts[0][1].shape[1] if parts else 0), dtype=np.float32)
        for is_here, vectors in parts:
            found[is_here] = vectors
        return found

    def _catch_up(self, db: Connection) -> None:
        (removals,) = db.execute("SELECT removals FROM users WHERE id = $1", (self._owner.user,)).fetchone()
        for cache in self._caches:
            cache.catch_up(db, removals)
