"""Vector search for SQLite: the latest vectors in full, and of the older ones those whose codes promise most.

A code has one bit for each number of a vector. The vector is taken to be its block's mean, plus its own scale times
its signs, as in RaBitQ (Gao and Long, 2024). Codes are stored thousands to a row, so that a new process has little to
read. They change with the store, so they cannot go stale, and forgetting and backups reach them.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...method import Ints, Vectors
from ..database import Connection, Owner, id_list

SHORTLIST = 1_600
"""This many more of the older vectors than were asked for are compared in full."""
_MOST_FETCHED = 20_000

Found = list[tuple[Ints, Vectors]]

Key = tuple[int, str]
"""A user and a scope."""

BLOCK = 4_096
UNCODED = 8_192
"""At least this many of the latest vectors get no code, and are always compared in full."""

_OWN = "user_id = $1 AND scope = $2"

Bits = NDArray[np.uint64]

_QUERY_BITS = 3
_LARGE_MEAN = 0.5  # its squared length. A smaller mean is taken out of a query only in part, as it does little harm


class Block(NamedTuple):
    ids: Ints
    """In order."""
    mean: Vectors
    scales: Vectors
    signs: Bits
    """A row for each 64 dimensions, and a column for each vector."""


class VectorCache:
    """Holds one scope's vectors in memory. Ids only grow, so catching up is reading past the last one."""

    def __init__(self, user: int, scope: str) -> None:
        self._key: Key = user, scope
        self._version: tuple[int, str | None] | None = None
        """The user's count of removals, and the store's embedding model."""
        self._coded_through: int = -1
        self._blocks: list[Block] = []
        self._fetched: dict[int, bytes] = {}
        """Older vectors that were needed lately."""
        self._latest: Ints = np.empty(0, dtype=np.int64)
        self._matrix: Vectors = np.empty((0, 0), dtype=np.float32)  # has spare rows at its end

    def catch_up(self, db: Connection, version: tuple[int, str | None]) -> None:
        if (state := (version, _coded_through(db, self._key))) != (self._version, self._coded_through):
            self._blocks, self._fetched, self._latest = _read_blocks(db, self._key), {}, self._latest[:0]
            self._version, self._coded_through = state
        used = len(self._latest)
        ids, vectors = _read_vectors(db, self._key, int(self._latest[-1]) if used else self._coded_through)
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
        """Return the ids and vectors among which the nearest `limit` are. `within` is sorted."""
        if within is not None and len(within) <= limit + SHORTLIST:
            return self.held(db, within)
        older = self._older(db, shortlist(self._blocks, vector, limit + SHORTLIST, within)) if self._blocks else []
        return older + self._among_latest(within)

    def held(self, db: Connection, memories: Ints) -> Found:
        """Return those of the memories that are this scope's, with their vectors."""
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
                      WHERE memory_id IN ({id_list(missing)}) AND +user_id = $1 AND scope = $2"""
            self._fetched.update(db.execute(sql, self._key).fetchall())
        found = [memory for memory in wanted if memory in self._fetched]
        return [(np.array(found), _matrix_of([self._fetched[memory] for memory in found]))] if found else []


class VisibleVectors:
    """Searches a scope's own vectors and the unscoped ones, which all of the user's scopes share."""

    def __init__(self, owner: Owner, caches: Sequence[VectorCache]) -> None:
        self._owner = owner
        self._caches = caches

    def add(self, db: Connection, vectors: Sequence[tuple[int, Vectors]]) -> None:
        rows = [(memory, *self._owner.key, vector.astype("<f4").tobytes()) for memory, vector in vectors]
        db.executemany("INSERT INTO vectors (memory_id, user_id, scope, vector) VALUES ($1, $2, $3, $4)", rows)
        code_older(db, self._owner.key)

    def removed(self, db: Connection, memories: Sequence[int]) -> None:
        _code_again(db, self._owner.user, memories)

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
        sql = f"SELECT memory_id, vector FROM vectors WHERE memory_id IN ({id_list(memories)})"
        blobs = dict(db.execute(sql).fetchall())
        return _matrix_of([blobs[memory] for memory in memories.tolist()])

    def of(self, db: Connection, memories: Ints) -> Vectors:
        """Return these memories' vectors. One that was forgotten meanwhile is all zeros."""
        self._catch_up(db)
        distinct, places = np.unique(memories, return_inverse=True)
        parts = [part for cache in self._caches for part in cache.held(db, distinct)]
        found = np.zeros((len(distinct), parts[0][1].shape[1] if parts else 0), dtype=np.float32)
        for ids, vectors in parts:
            found[np.searchsorted(distinct, ids)] = vectors
        return found[places]

    def _catch_up(self, db: Connection) -> None:
        sql = "SELECT removals, (SELECT value FROM meta WHERE key = 'embedding_model') FROM users WHERE id = $1"
        version = db.execute(sql, (self._owner.user,)).fetchone()
        for cache in self._caches:
            cache.catch_up(db, version)


def _coded_through(db: Connection, key: Key) -> int:
    return db.execute(f"SELECT coalesce(max(last_id), 0) FROM vector_blocks WHERE {_OWN}", key).fetchone()[0]


def _read_blocks(db: Connection, key: Key) -> list[Block]:
    sql = f"SELECT ids, mean, scales, signs FROM vector_blocks WHERE {_OWN} ORDER BY last_id"
    return [_block(*row) for row in db.execute(sql, key).fetchall()]


def _read_vectors(db: Connection, key: Key, after: int, through: int = 2**63 - 1) -> tuple[Ints, Vectors]:
    sql = f"SELECT memory_id, vector FROM vectors WHERE {_OWN} AND memory_id > $3 AND memory_id <= $4 ORDER BY 1"
    rows = db.execute(sql, (*key, after, through)).fetchall()
    return np.array([memory for memory, _ in rows], dtype=np.int64), _matrix_of([blob for _, blob in rows])


def _matrix_of(blobs: Sequence[bytes]) -> Vectors:
    return np.frombuffer(b"".join(blobs), "<f4").reshape(len(blobs), -1 if blobs else 0)


def code_older(db: Connection, key: Key) -> None:
    nth = f"SELECT memory_id FROM vectors WHERE {_OWN} AND memory_id > $3 ORDER BY 1 LIMIT 1 OFFSET $4 - 1"
    after = _coded_through(db, key)
    while db.execute(nth, (*key, after, BLOCK + UNCODED)).fetchone():
        (through,) = db.execute(nth, (*key, after, BLOCK)).fetchone()
        _code(db, key, after, through)
        after = through


def _code_again(db: Connection, user: int, removed: Sequence[int]) -> None:
    """Make the blocks that held removed memories anew, so that not even their means keep a trace."""
    gone = np.sort(removed)
    sql = "SELECT scope, first_id, last_id FROM vector_blocks WHERE user_id = $1"
    for scope, first, last in db.execute(sql, (user,)).fetchall():
        if np.searchsorted(gone, first) < np.searchsorted(gone, last + 1):
            db.execute(f"DELETE FROM vector_blocks WHERE {_OWN} AND last_id = $3", (user, scope, last))
            _code(db, (user, scope), first - 1, last)


def _code(db: Connection, key: Key, after: int, through: int) -> None:
    ids, vectors = _read_vectors(db, key, after, through)
    if len(ids):
        _, mean, scales, signs = encode(ids, vectors)
        arrays = (ids.astype("<i8"), mean.astype("<f4"), scales.astype("<f4"), signs)
        row = (*key, int(ids[0]), int(ids[-1]), *(each.tobytes() for each in arrays))
        db.execute("INSERT INTO vector_blocks VALUES ($1, $2, $3, $4, $5, $6, $7, $8)", row)


def _block(ids: bytes, mean: bytes, scales: bytes, signs: bytes) -> Block:
    memories = np.frombuffer(ids, "<i8")
    bits = np.frombuffer(signs, np.uint64).reshape(-1, len(memories))
    return Block(memories, np.frombuffer(mean, "<f4"), np.frombuffer(scales, "<f4"), bits)


def encode(ids: Ints, vectors: Vectors) -> Block:
    mean = vectors.mean(axis=0)
    rest = vectors - mean
    # With this scale, the estimate for the vector itself is exact.
    scales = np.vecdot(rest, rest) / np.maximum(np.abs(rest).sum(axis=1), 1e-12)
    return Block(ids, mean, scales, np.ascontiguousarray(_packed(rest > 0).T))


def shortlist(blocks: Sequence[Block], query: Vectors, count: int, within: Ints | None = None) -> Ints:
    """Return the `count` ids whose estimated dot products are largest, in no order. `within` is sorted."""
    if within is not None:
        blocks = [_only(block, within) for block in blocks]
    ids = np.concatenate([block.ids for block in blocks])
    if len(ids) <= count:
        return ids
    return ids[np.argpartition(np.concatenate([_estimates(block, query) for block in blocks]), -count)[-count:]]


def _estimates(block: Block, query: Vectors) -> Vectors:
    """Estimate the dot products of a query with a block's unit vectors.

    Some models' vectors are mostly their mean, and that part of a query would drown the rest in the codes' noise. So it
    is taken out. Its product with a vector follows from the vector's distance from the mean, which the scale tells.
    """
    mean, mean_squared = block.mean, block.mean @ block.mean
    share = query @ mean / max(mean_squared, _LARGE_MEAN)
    distance_squared = block.scales**2 * np.float32(2 * len(mean) / np.pi)
    along_mean = share * (1 - mean_squared - distance_squared) / 2
    rest = np.asarray(query - share * mean, np.float32)
    return np.asarray(query @ mean + along_mean + block.scales * _with_signs(block.signs, rest), np.float32)


def _with_signs(signs: Bits, query: Vectors) -> Vectors:
    """Return a query's products with signs. It is rounded to a few bits, so a product is a count of bits."""
    step = np.abs(query).max() / np.float32(2**_QUERY_BITS - 1) or np.float32(1)
    levels = np.rint(np.abs(query) / step).astype(np.int64)
    bits = _packed(np.array([query > 0, *(levels >> bit & 1 > 0 for bit in range(_QUERY_BITS))]))[:, :, None]
    differing = np.bitwise_count((signs ^ bits[0]) & bits[1:]).sum(axis=1, dtype=np.uint16)
    worth = 2 ** np.arange(1, _QUERY_BITS + 1, dtype=np.float32)
    return step * (np.float32(levels.sum()) - np.einsum("p,pv->v", worth, differing))


def _only(block: Block, within: Ints) -> Block:
    first, last = np.searchsorted(within, (block.ids[0], block.ids[-1] + 1))
    places = np.flatnonzero(np.isin(block.ids, within[first:last]))
    return Block(block.ids[places], block.mean, block.scales[places], block.signs[:, places])


def _packed(flags: NDArray[np.bool_]) -> Bits:
    spare = -flags.shape[1] % 64
    return np.packbits(np.pad(flags, ((0, 0), (0, spare))) if spare else flags, axis=1).view(np.uint64)
