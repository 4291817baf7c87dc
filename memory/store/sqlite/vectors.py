"""Vector search for SQLite: one scan over a matrix that is kept in step with the file."""

from collections.abc import Collection

import numpy as np

from ...method import Flags, Ints, Vectors
from ..database import Connection, Owner, among

_ROWS_PER_READ = 4_096
# BLAS's threads spin on after a product, and slow the next embedding by more than they gain on a smaller matrix.
_THREADED_FROM = 40_000


class VectorCache:
    """Ids only grow and are never reused, so catching up means reading past the last one seen."""

    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self._ids: Ints = np.empty(0, dtype=np.int64)
        self._alive: Flags = np.empty(0, dtype=np.bool_)
        self._matrix: Vectors = np.empty((0, 0), dtype=np.float32)  # has spare rows at its end
        self._removals = 0

    def add(self, db: Connection, memory: int, vector: Vectors) -> None:
        sql = "INSERT INTO vectors (memory_id, user_id, scope, vector) VALUES ($1, $2, $3, $4)"
        db.execute(sql, (memory, *self._owner.key, vector.astype("<f4").tobytes()))

    def nearest(self, db: Connection, vector: Vectors, limit: int | None, within: Collection[int] | None) -> Ints:
        self._catch_up(db)
        ids, alive, matrix = self._ids, self._alive, self._matrix[: len(self._ids)]
        if within is not None and len(ids):
            wanted = np.fromiter(within, np.int64)
            places = np.searchsorted(ids, wanted).clip(max=len(ids) - 1)
            places = np.sort(places[ids[places] == wanted])
            ids, alive, matrix = ids[places], alive[places], matrix[places]
        if limit is None or limit >= np.count_nonzero(alive):
            return ids[alive]
        distance = matrix @ -vector if len(matrix) >= _THREADED_FROM else np.vecdot(matrix, -vector)
        distance[~alive] = np.inf
        return ids[np.argpartition(distance, limit)[:limit]]

    def stored(self, db: Connection, memories: Ints) -> Vectors:
        sql = f"SELECT memory_id, vector FROM vectors WHERE memory_id IN ({among(memories)})"
        blobs = dict(db.execute(sql).fetchall())
        return np.array([np.frombuffer(blobs[memory], dtype="<f4") for memory in memories.tolist()])

    def of(self, db: Connection, memories: Ints) -> Vectors:
        self._catch_up(db)
        return self._matrix[np.searchsorted(self._ids, memories)]

    def _catch_up(self, db: Connection) -> None:
        owner = self._owner
        (removals,) = db.execute("SELECT removals FROM users WHERE id = $1", (owner.user,)).fetchone()
        if removals != self._removals and len(self._ids):
            rows = db.execute(f"SELECT memory_id FROM vectors WHERE {owner.visible}", owner.key).fetchall()
            self._alive = np.isin(self._ids, np.array(rows, dtype=np.int64))
        self._removals = removals

        unseen = f"FROM vectors WHERE {owner.visible} AND memory_id > $3"
        (count,) = db.execute(f"SELECT count(*) {unseen}", (*owner.key, self._last_id())).fetchone()
        total = len(self._ids) + count
        while len(self._ids) < total:
            page = f"SELECT memory_id, vector {unseen} ORDER BY memory_id LIMIT {_ROWS_PER_READ}"
            ids, blobs = zip(*db.execute(page, (*owner.key, self._last_id())).fetchall(), strict=True)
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
