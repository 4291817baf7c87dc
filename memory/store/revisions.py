"""Changes to how a memory stands: archived, superseded, reviewed or restored. Its text never changes."""

from collections.abc import Iterable

from .database import Database, Owner, among


class Revisions:
    def __init__(self, database: Database, owner: Owner) -> None:
        self._database = database
        self._owner = owner

    def active(self) -> list[int]:
        """In this very scope, oldest first."""
        with self._database.read() as db:
            sql = "SELECT id FROM memories WHERE user_id = ? AND scope = ? AND archived = 0"
            return sorted(memory for (memory,) in db.execute(sql, self._owner.key).fetchall())

    def added_since(self, memory: int, limit: int) -> list[int]:
        with self._database.read() as db:
            sql = "SELECT memory_id FROM vectors WHERE user_id = ? AND scope = ? AND memory_id > ? ORDER BY 1 LIMIT ?"
            return [each for (each,) in db.execute(sql, (*self._owner.key, memory, limit)).fetchall()]

    def archive(self, ids: Iterable[int]) -> None:
        with self._database.write() as db:
            db.execute(f"UPDATE memories SET archived = 1 WHERE id IN ({among(ids)}) AND pinned = 0")

    def update(self, memory: int, **columns: object) -> None:
        self._update("memories", "id", memory, columns)

    def set_strength(self, memory: int, **columns: object) -> None:
        self._update("weights", "memory_id", memory, columns)

    def set_clock(self, turn: int) -> None:
        with self._database.write() as db:
            db.execute("UPDATE users SET clock = ? WHERE id = ?", (turn, self._owner.user))

    def _update(self, table: str, key: str, memory: int, columns: dict[str, object]) -> None:
        with self._database.write() as db:
            assignments = ", ".join(f"{name} = ?" for name in columns)
            db.execute(f"UPDATE {table} SET {assignments} WHERE {key} = ?", (*columns.values(), memory))
