"""Vector search in PostgreSQL.

It is an exact scan of one user's rows. An approximate index over all users' rows finds a small user's neighbours last.
"""

from collections.abc import Collection, Sequence

import numpy as np

from ...method import Ints, Vectors
from ..database import Connection, Owner

# pgvector's binary form starts with two 16-bit numbers.
_HEADER_BYTES = 4


class PostgresVectors:
    def __init__(self, owner: Owner) -> None:
        self._owner = owner

    def add(self, db: Connection, vectors: Sequence[tuple[int, Vectors]]) -> None:
        rows = [(memory, *self._owner.key, _written(vector)) for memory, vector in vectors]
        db.executemany("INSERT INTO vectors VALUES ($1, $2, $3, $4::vector)", rows)

    def removed(self, db: Connection, memories: Sequence[int]) -> None:
        """Do nothing, as PostgreSQL derives nothing from the vectors."""

    def nearest(self, db: Connection, vector: Vectors, limit: int | None, within: Collection[int] | None) -> Ints:
        among = () if within is None else (_array(within),)
        sql = f"""SELECT memory_id FROM vectors WHERE {self._owner.visible}
                  {"AND memory_id = ANY($5::bigint[])" * len(among)}
                  ORDER BY vector <#> $3::vector, memory_id LIMIT $4"""
        rows = db.execute(sql, (*self._owner.key, _written(vector), limit, *among)).fetchall()
        return np.array([memory for (memory,) in rows], dtype=np.int64)

    def of(self, db: Connection, memories: Ints) -> Vectors:
        """Return these memories' vectors. One that was forgotten meanwhile is all zeros."""
        sql = "SELECT memory_id, vector_send(vector) FROM vectors WHERE memory_id = ANY($1::bigint[])"
        rows = db.execute(sql, (_array(memories.tolist()),)).fetchall()
        found = {memory: np.frombuffer(data, ">f4", offset=_HEADER_BYTES) for memory, data in rows}
        blank = np.zeros_like(next(iter(found.values()), np.zeros(0)))
        return np.array([found.get(memory, blank) for memory in memories.tolist()], dtype=np.float32)

    def stored(self, db: Connection, memories: Ints) -> Vectors:
        return self.of(db, memories)


def _written(vector: Vectors) -> str:
    return str(vector.tolist())


def _array(ids: Collection[int]) -> str:
    return f"{{{','.join(map(str, ids))}}}"
