"""Changes to how a memory stands: archived, superseded, reviewed or restored. Its text never changes."""

from collections.abc import Iterable

from .database import among
from .table import Table


class Revisions(Table):
    def active(self) -> list[int]:
        """In this very scope, oldest first."""
        sql = "SELECT id FROM memories WHERE user_id = $1 AND scope = $2 AND archived = 0"
        return sorted(self._column(sql, *self._owner.key))

    def added_since(self, memory: int, limit: int) -> list[int]:
        sql = "SELECT memory_id FROM vectors WHERE user_id = $1 AND scope = $2 AND memory_id > $3 ORDER BY 1 LIMIT $4"
        return [each for (each,) in self._all(sql, *self._owner.key, memory, limit)]

    def archive(self, ids: Iterable[int]) -> None:
        self._change(f"UPDATE memories SET archived = 1 WHERE id IN ({among(ids)}) AND pinned = 0")

    def update(self, memory: int, **columns: object) -> None:
        self._update("memories", "id", memory, columns)

    def set_strength(self, memory: int, **columns: object) -> None:
        self._update("weights", "memory_id", memory, columns)

    def set_clock(self, turn: int) -> None:
        self._change("UPDATE users SET clock = $1 WHERE id = $2", turn, self._owner.user)

    def _update(self, table: str, key: str, memory: int, columns: dict[str, object]) -> None:
        assignments = ", ".join(f"{name} = ${number}" for number, name in enumerate(columns, 2))
        self._change(f"UPDATE {table} SET {assignments} WHERE {key} = $1", memory, *columns.values())
