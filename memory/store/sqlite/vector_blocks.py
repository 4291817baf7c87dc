"""The codes of a scope's older vectors, thousands to a row, so that a new process has little to read.

They are in the store and change with it, so they cannot go stale, and forgetting and backups reach them.
"""

from collections.abc import Sequence

import numpy as np

from ...method import Ints, Vectors
from ..database import Connection
from .codes import Block, encode

Key = tuple[int, str]
"""A user and a scope."""

BLOCK = 4_096
UNCODED = 8_192
"""At least this many of the latest vectors get no code, and are always compared in full."""

_OWN = "user_id = $1 AND scope = $2"


def coded_through(db: Connection, key: Key) -> int:
    return db.execute(f"SELECT coalesce(max(last_id), 0) FROM vector_blocks WHERE {_OWN}", key).fetchone()[0]


def read_blocks(db: Connection, key: Key) -> list[Block]:
    sql = f"SELECT ids, mean, scales, signs FROM vector_blocks WHERE {_OWN} ORDER BY last_id"
    return [_block(*row) for row in db.execute(sql, key).fetchall()]


def read_vectors(db: Connection, key: Key, after: int, through: int = 2**63 - 1) -> tuple[Ints, Vectors]:
    sql = f"SELECT memory_id, vector FROM vectors WHERE {_OWN} AND memory_id > $3 AND memory_id <= $4 ORDER BY 1"
    rows = db.execute(sql, (*key, after, through)).fetchall()
    return np.array([memory for memory, _ in rows], dtype=np.int64), matrix_of([blob for _, blob in rows])


def matrix_of(blobs: Sequence[bytes]) -> Vectors:
    return np.frombuffer(b"".join(blobs), "<f4").reshape(len(blobs), -1 if blobs else 0)


def code_older(db: Connection, key: Key) -> None:
    nth = f"SELECT memory_id FROM vectors WHERE {_OWN} AND memory_id > $3 ORDER BY 1 LIMIT 1 OFFSET $4 - 1"
    after = coded_through(db, key)
    while db.execute(nth, (*key, after, BLOCK + UNCODED)).fetchone():
        (through,) = db.execute(nth, (*key, after, BLOCK)).fetchone()
        _code(db, key, after, through)
        after = through


def code_again(db: Connection, user: int, removed: Sequence[int]) -> None:
    """The blocks that held these are made anew from what is left, so that not even their means keep a trace."""
    gone = np.sort(removed)
    sql = "SELECT scope, first_id, last_id FROM vector_blocks WHERE user_id = $1"
    for scope, first, last in db.execute(sql, (user,)).fetchall():
        if np.searchsorted(gone, first) < np.searchsorted(gone, last + 1):
            db.execute(f"DELETE FROM vector_blocks WHERE {_OWN} AND last_id = $3", (user, scope, last))
            _code(db, (user, scope), first - 1, last)


def _code(db: Connection, key: Key, after: int, through: int) -> None:
    ids, vectors = read_vectors(db, key, after, through)
    if len(ids):
        _, mean, scales, signs = encode(ids, vectors)
        arrays = (ids.astype("<i8"), mean.astype("<f4"), scales.astype("<f4"), signs)
        row = (*key, int(ids[0]), int(ids[-1]), *(each.tobytes() for each in arrays))
        db.execute("INSERT INTO vector_blocks VALUES ($1, $2, $3, $4, $5, $6, $7, $8)", row)


def _block(ids: bytes, mean: bytes, scales: bytes, signs: bytes) -> Block:
    memories = np.frombuffer(ids, "<i8")
    bits = np.frombuffer(signs, np.uint64).reshape(-1, len(memories))
    return Block(memories, np.frombuffer(mean, "<f4"), np.frombuffer(scales, "<f4"), bits)
