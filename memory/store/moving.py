"""What a full export needs beyond the memories: every exchange as it is stored, and the turns behind each memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from .database import among, scan
from .table import Table
from .transcript import TURNS

_SESSIONS = "exchanges JOIN sessions ON sessions.id = session_id"
_EXCHANGE = ("exchange", "scope", "session", "kind", "rules_in", "project", "status", "tokens", "to_remember")
_TURN = ("id", "role", "text", "source", "at")


class Moving(Table):
    def count_exchanges(self) -> int:
        within, key = self._reach()
        return self._one(f"SELECT count(*) FROM {_SESSIONS} WHERE {within}", *key)[0]

    def exchanges(self) -> Iterator[dict[str, Any]]:
        within, key = self._reach()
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

    def _reach(self) -> tuple[str, tuple[object, ...]]:
        """From inside a scope, only what it sees."""
        return (self._owner.visible, self._owner.key) if self._owner.scope else ("user_id = $1", (self._owner.user,))
