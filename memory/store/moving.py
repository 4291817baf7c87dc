"""What a full export needs beyond the memories: every exchange as it is stored, and the turns behind each memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from .database import among, marks, scan
from .table import Table
from .transcript import TURNS

_SESSIONS = "exchanges JOIN sessions ON sessions.id = session_id"
_EXCHANGE = ("exchange", "scope", "session", "kind", "rules_in", "project", "status", "tokens", "to_remember")
_TURN = ("id", "role", "text", "source", "at")


class Moving(Table):
    def count_exchanges(self, scopes: Sequence[str] | None) -> int:
        within, key = self._within(scopes)
        return self._one(f"SELECT count(*) FROM {_SESSIONS} WHERE {within}", *key)[0]

    def exchanges(self, scopes: Sequence[str] | None) -> Iterator[dict[str, Any]]:
        within, key = self._within(scopes)
        select = f"""SELECT exchanges.id, scope, name, kind, rules_in, project, status, tokens, to_remember
                     FROM {_SESSIONS} WHERE {self._unindexed}{within}"""
        for page in scan(self._database, select, "exchanges.id", key):
            for row in page:
                turns = self._all(f"SELECT {', '.join(_TURN)} FROM turns WHERE exchange_id = $1 ORDER BY id", row[0])
                listed = [dict(zip(_TURN, turn, strict=True)) for turn in turns]
                yield dict(zip(_EXCHANGE, row, strict=True), turns=listed)

    def mentions(self, ids: Iterable[int]) -> defaultdict[int, list[dict[str, Any]]]:
        found: defaultdict[int, list[dict[str, Any]]] = defaultdict(list)
        sql = f"SELECT memory_id, session, at, turn_id FROM mentions WHERE memory_id IN ({among(ids)}) ORDER BY id"
        for memory, session, at, turn in self._all(sql):
            found[memory].append({"session": session or None, "at": at, "turn": turn})
        return found

    def counts(self) -> dict[str, int]:
        """Return how many memories the user has in each scope that has any."""
        sql = "SELECT scope, sum(memories) FROM tallies WHERE user_id = $1 GROUP BY scope"
        return {scope: count for scope, count in sorted(self._all(sql, self._owner.user)) if count}

    def texts(self, ids: Iterable[int]) -> dict[int, str]:
        """Return the texts of these memories, from all of the user's scopes."""
        sql = f"SELECT id, text FROM memories WHERE id IN ({among(ids)}) AND {self._unindexed}user_id = $1"
        return dict(self._all(sql, self._owner.user))

    def latest_memory(self) -> int:
        return self._one("SELECT coalesce(max(id), 0) FROM memories WHERE user_id = $1", self._owner.user)[0]

    def copies(self, session: str, role: str, text: str, at: datetime) -> list[tuple[int, int]]:
        """The turn and exchange of each time that this very turn is stored."""
        sql = f"""SELECT turns.id, exchange_id FROM {TURNS} WHERE {self._unindexed}user_id = $1 AND scope = $2
                  AND name = $3 AND digest = $4 AND at = $5 ORDER BY turns.id"""
        return self._all(sql, *self._owner.key, session, self._owner.digest(role, text), at.astimezone(UTC).isoformat())

    def link(self, memory: int, turn: int, session: str, at: datetime) -> None:
        """Note that a memory which was already here was also said in this turn."""
        with self._database.write() as db:
            said = db.execute("SELECT id, turn_id, at FROM mentions WHERE memory_id = $1", (memory,)).fetchall()
            if any(row[1] == turn for row in said):
                return
            if loose := [row[0] for row in said if row[1] is None and datetime.fromisoformat(row[2]) == at]:
                db.execute("UPDATE mentions SET turn_id = $1 WHERE id = $2", (turn, loose[0]))
                return
            sql = """INSERT INTO mentions (memory_id, user_id, scope, session, turn_id, at)
                     VALUES ($1, $2, $3, $4, $5, $6)"""
            db.execute(sql, (memory, *self._owner.key, session, turn, at.isoformat()))

    def _within(self, scopes: Sequence[str] | None) -> tuple[str, tuple[object, ...]]:
        """Return the condition for these scopes of the user's, or with None for all, and its parameters."""
        narrowed = f" AND scope IN ({marks(scopes, 1)})" if scopes else ""
        return f"user_id = $1{narrowed}", (self._owner.user, *(scopes or ()))
