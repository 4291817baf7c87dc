"""What the proxy added to a conversation, and which thinking followed it. It holds no text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .database import marks
from .table import Table

_AT_ONCE = 2_000


class AdditionTable(Table):
    def note(self, session: str, place: str, recipe: str) -> None:
        named = "FROM sessions WHERE user_id = $1 AND scope = $2 AND name = $3"
        key = (*self._owner.key, session, self._digest(place))
        with self._database.write() as db:
            db.execute(f"DELETE FROM additions WHERE place = $4 AND session_id IN (SELECT id {named})", key)
            db.execute(f"INSERT INTO additions (session_id, place, recipe) SELECT id, $4, $5 {named}", (*key, recipe))

    def recipes(self, session: str | None, places: Iterable[str]) -> dict[str, str]:
        """This session's, or else the latest of another, from which it may have been forked."""
        by_digest = {self._digest(place): place for place in places}
        sql = f"""SELECT place, recipe FROM additions JOIN sessions ON sessions.id = session_id
                  WHERE {self._unindexed}user_id = $1 AND scope = $2 AND place IN ({{}})
                  ORDER BY name = $3, additions.id"""
        rows = self._among(sql, list(by_digest), *self._owner.key, session or "")
        return {by_digest[digest]: recipe for digest, recipe in rows}

    def note_thoughts(self, thoughts: Iterable[str], additions: str) -> None:
        sql = "INSERT INTO thoughts VALUES ($1, $2) ON CONFLICT (digest) DO UPDATE SET additions = excluded.additions"
        with self._database.write() as db:
            db.executemany(sql, [(self._digest(thought), self._digest(additions)) for thought in thoughts])

    def stale(self, thoughts: Sequence[tuple[str, str]]) -> set[str]:
        """Each comes with the additions that are before it now. One that was never noted had read none."""
        sql = "SELECT digest, additions FROM thoughts WHERE digest IN ({})"
        read, nothing = dict(self._among(sql, [self._digest(thought) for thought, _ in thoughts])), self._digest("")
        return {thought for thought, now in thoughts if read.get(self._digest(thought), nothing) != self._digest(now)}

    def _among(self, sql: str, digests: Sequence[bytes], *first: object) -> Iterator[Any]:
        for start in range(0, len(digests), _AT_ONCE):
            some = digests[start : start + _AT_ONCE]
            yield from self._all(sql.format(marks(some, after=len(first))), *first, *some)

    def _digest(self, key: str) -> bytes:
        return self._owner.digest("addition", key)
