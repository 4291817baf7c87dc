"""The keyword registry's rows, and how far upkeep has got."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from .database import Table


class Dynamic(NamedTuple):
    weight: float
    uses: int
    turn: int


class Progress(NamedTuple):
    counted: int = 0
    reviewed: int = 0


class KeywordTable(Table):
    def of_scope(self, scope: str) -> dict[str, Dynamic]:
        sql = "SELECT keyword, weight, uses, turn FROM keywords WHERE user_id = $1 AND scope = $2"
        return {row[0]: Dynamic(*row[1:]) for row in self._all(sql, self._owner.user, scope)}

    def versions(self) -> list[tuple[str, int, int]]:
        """Return the scope, the turn of the last upkeep and the version of each visible registry."""
        sql = f"SELECT scope, turn, version FROM upkeep WHERE {self._owner.visible} ORDER BY scope"
        return self._all(sql, *self._owner.key)

    def progress(self) -> Progress:
        sql = "SELECT counted, reviewed FROM upkeep WHERE user_id = $1 AND scope = $2"
        return Progress(*self._one(sql, *self._owner.key) or ())

    def used_since(self, mention: int, limit: int) -> list[tuple[int, str, str]]:
        """Return the id of each later occasion, with its memory's speaker and keywords."""
        sql = """SELECT mentions.id, speaker, keywords FROM mentions JOIN memories ON memories.id = memory_id
                 WHERE mentions.user_id = $1 AND mentions.scope = $2 AND mentions.id > $3
                 ORDER BY mentions.id LIMIT $4"""
        return self._all(sql, *self._owner.key, mention, limit)

    def save(self, changed: Mapping[str, Dynamic], pruned: Iterable[str], counted: int, turn: int) -> None:
        key = self._owner.key
        with self._database.write() as db:
            gone = [(*key, keyword) for keyword in (*changed, *pruned)]
            db.executemany("DELETE FROM keywords WHERE user_id = $1 AND scope = $2 AND keyword = $3", gone)
            rows = [(*key, keyword, *entry) for keyword, entry in changed.items()]
            db.executemany("INSERT INTO keywords VALUES ($1, $2, $3, $4, $5, $6)", rows)
            self._note("counted = $3, turn = $4, version = version + 1", counted, turn)

    def mark_reviewed(self, memory: int) -> None:
        self._note("reviewed = $3", memory)

    def drop(self, keywords: Iterable[str]) -> None:
        """Remove these keywords from the user's registries in every scope."""
        user = self._owner.user
        with self._database.write() as db:
            sql = "UPDATE upkeep SET version = version + 1 WHERE user_id = $1 RETURNING scope"
            scopes = db.execute(sql, (user,)).fetchall()
            gone = [(user, scope, keyword) for keyword in keywords for (scope,) in scopes]
            db.executemany("DELETE FROM keywords WHERE user_id = $1 AND scope = $2 AND keyword = $3", gone)

    def _note(self, assignments: str, *values: int) -> None:
        with self._database.write() as db:
            db.execute("INSERT INTO upkeep (user_id, scope) VALUES ($1, $2) ON CONFLICT DO NOTHING", self._owner.key)
            sql = f"UPDATE upkeep SET {assignments} WHERE user_id = $1 AND scope = $2"
            db.execute(sql, (*self._owner.key, *values))
