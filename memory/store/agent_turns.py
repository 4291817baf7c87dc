"""The turns of coding agents' sessions that the store has, from a hook or an import, in any of the user's scopes."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from .database import marks
from .table import Table
from .transcript import TURNS

_AT_ONCE = 2_000


class StoredTurn(NamedTuple):
    id: int
    digest: bytes
    session: str
    project: str | None
    at: datetime
    is_imported: bool
    is_answered: bool


class AgentTurns(Table):
    def with_digests(self, digests: Collection[bytes], prefix: str) -> list[StoredTurn]:
        """Those in sessions whose name starts with `prefix`."""
        found: list[StoredTurn] = []
        wanted = list(digests)
        for start in range(0, len(wanted), _AT_ONCE):
            some = wanted[start : start + _AT_ONCE]
            sql = f"""SELECT turns.id, digest, name, project, at, status FROM {TURNS}
                      WHERE {self._unindexed}user_id = $1 AND substr(name, 1, {len(prefix)}) = $2
                      AND digest IN ({marks(some, after=2)})"""
            for turn, digest, name, project, at, status in self._all(sql, self._owner.user, prefix, *some):
                moment = datetime.fromisoformat(at)
                found.append(
                    StoredTurn(turn, digest, name, project, moment, status == "imported", status == "answered")
                )
        return found
