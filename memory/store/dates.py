"""The days that memories were said on, and the days that they speak of."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime

from ..understand.dates import LONGEST_MENTION, Period
from .database import among
from .table import Table

_MOST_IN_A_PERIOD = 3_000


class Dates(Table):
    def add(self, memory: int, day: Period, mentions: Sequence[Period]) -> None:
        rows = [(memory, 0, *day, self._owner.user), *((memory, 1, *each, self._owner.user) for each in mentions)]
        with self._database.write() as db:
            db.executemany("INSERT INTO dates VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING", rows)

    def within(self, said: Sequence[Period], mentioned: Sequence[Period], ids: Iterable[int] | None = None) -> set[int]:
        """Memories, of any scope, that were said in one of the first periods or speak of one of the second."""
        overlaps = [
            f"""mentioned = {is_mention} AND last_day >= {first}
                AND first_day BETWEEN {first - is_mention * LONGEST_MENTION} AND {last}"""
            for is_mention, periods in enumerate((said, mentioned))
            for first, last in periods
        ]
        if not overlaps:
            return set()
        if ids is None:
            user, latest = self._owner.user, f"ORDER BY first_day DESC LIMIT {_MOST_IN_A_PERIOD}"
            queries = [f"SELECT memory_id FROM dates WHERE user_id = {user} AND {each} {latest}" for each in overlaps]
        else:
            queries = [f"SELECT memory_id FROM dates WHERE memory_id IN ({among(ids)}) AND ({' OR '.join(overlaps)})"]
        with self._database.read() as db:
            return {memory for sql in queries for (memory,) in db.execute(sql).fetchall()}

    def said_between(self, since: datetime | None, until: datetime | None) -> list[int]:
        """The visible memories, in the order in which they were said. The time runs up to `until`, without it."""
        # A memory's day is that of its own zone, which can be a day or two off.
        first, last = since.toordinal() - 2 if since else 0, until.toordinal() + 2 if until else date.max.toordinal()
        sql = f"""SELECT memory_id, at FROM mentions WHERE {self._unindexed}{self._owner.visible}
                  AND {self._owner.hears} AND memory_id IN (
                      SELECT memory_id FROM dates
                      WHERE user_id = $1 AND mentioned = 0 AND first_day BETWEEN $3 AND $4)"""
        said = sorted(
            (datetime.fromisoformat(at), memory) for memory, at in self._all(sql, *self._owner.key, first, last)
        )
        return list(dict.fromkeys(memory for at, memory in said if (since or at) <= at and not (until and at >= until)))

    def latest(self, limit: int) -> list[int]:
        """The visible memories that were said last, the latest first."""
        seen = self._owner.sees("dates.memory_id")
        sql = f"""SELECT id, at FROM memories WHERE {self._unindexed}{self._owner.visible} AND id IN (
                      SELECT memory_id FROM dates WHERE user_id = $1 AND mentioned = 0 AND {seen}
                      ORDER BY first_day DESC, last_day DESC, memory_id DESC LIMIT {_MOST_IN_A_PERIOD})"""
        said = ((datetime.fromisoformat(at), memory) for memory, at in self._all(sql, *self._owner.key))
        return [memory for _, memory in sorted(said, reverse=True)[:limit]]
