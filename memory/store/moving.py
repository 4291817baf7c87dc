"""What a full export needs beyond the memories: every exchange as it is stored."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from .database import among, marks, scan
from .table import Table
from .transcript import TURNS

_SESSIONS = "exchanges JOIN sessions ON sessions.id = session_id"
_EXCHANGE = ("exchange", "scope", "session", "kind", "rules_in", "project", "status", "tokens", "to_remember")
_VIA = ("door", "client", "reach")
_TURN = ("id", "role", "text", "source", "at")


class Moving(Table):
    def count_exchanges(self, scopes: Sequence[str] | None) -> int:
        within, key = self._within(scopes)
        return self._one(f"SELECT count(*) FROM {_SESSIONS} WHERE {within}", *key)[0]

    def exchanges(self, scopes: Sequence[str] | None) -> Iterator[dict[str, Any]]:
        within, key = self._within(scopes)
        select = f"""SELECT exchanges.id, scope, name, kind, rules_in, project, status, tokens, to_remember,
                            {", ".join(_VIA)}
                     FROM {_SESSIONS} WHERE {self._unindexed}{within}"""
        for page in scan(self._database, select, "exchanges.id", key):
            for row in page:
                turns = self._all(f"SELECT {', '.join(_TURN)} FROM turns WHERE exchange_id = $1 ORDER BY id", row[0])
                listed = [dict(zip(_TURN, turn, strict=True)) for turn in turns]
                yield dict(zip((*_EXCHANGE, *_VIA), row, strict=True), turns=listed)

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

    def _within(self, scopes: Sequence[str] | None) -> tuple[str, tuple[object, ...]]:
        """Return the condition for these scopes of the user's, or with None for all, and its parameters."""
        narrowed = f" AND scope IN ({marks(scopes, 1)})" if scopes else ""
        return f"user_id = $1{narrowed}", (self._owner.user, *(scopes or ()))
