"""Lists memories a page at a time. A page starts where the last ended, so its cost does not grow with the store."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from ..base.words import terms
from ..records import Record
from .database import Table, id_list
from .memories import MemoryTable

Place = tuple[str, int]
"""A memory's time as it is stored, and its id."""

_SHORTEST_PREFIX = 2


@dataclass(frozen=True)
class Filters:
    """What a listing is narrowed to. None is any. Days count whole, in the zone that a memory was said in."""

    since: date | None = None
    until: date | None = None
    speaker: str | None = None
    project: str | None = None
    tier: Literal["short", "long"] | None = None
    with_unscoped: bool = True


@dataclass(frozen=True)
class ListedPage:
    records: list[Record]
    next: Place | None
    """Where the next page starts, if there is one."""


@dataclass(frozen=True)
class Choices:
    """The values that there are to filter by."""

    speakers: list[str]
    projects: list[str]
    scopes: list[str]


class Listing(Table):
    def ids_after(self, after: int, limit: int) -> list[int]:
        sql = f"""SELECT id FROM memories WHERE user_id = $1 AND scope = $2 AND id > $3 AND {self._owner.may_get()}
                  ORDER BY id LIMIT $4"""
        return sorted(memory for (memory,) in self._in_each_scope(Filters(), sql, after, limit))[:limit]

    def last_ids(self, limit: int) -> list[int]:
        sql = "SELECT id FROM memories WHERE user_id = $1 AND scope = $2 ORDER BY id DESC LIMIT $3"
        return sorted(memory for (memory,) in self._in_each_scope(Filters(), sql, limit))[-limit:]

    def page(self, filters: Filters, limit: int, before: Place | None = None) -> ListedPage:
        """Return one page of memories, the latest said first."""
        found: set[int] = set()
        with self._database.read():
            for repeated in _passes(filters):
                values: list[object] = []
                condition = self._condition(filters, values, narrowed=filters.tier == "long", repeated=repeated)
                if before:
                    values += before
                    condition += f" AND (at, id) < (${len(values) + 1}, ${len(values) + 2})"
                latest = f"SELECT id FROM memories WHERE {condition} ORDER BY at DESC, id DESC LIMIT {limit + 1}"
                found.update(memory for (memory,) in self._in_each_scope(filters, latest, *values))
            # The engine merges the parts, since its order of texts need not be Python's.
            places = self._all(f"SELECT at, id FROM memories WHERE id IN ({id_list(found)}) ORDER BY at DESC, id DESC")
            ids = [memory for _, memory in places[:limit]]
            records = {each.id: each for each in MemoryTable(self._database, self._owner).records(ids)}
        return ListedPage([records[memory] for memory in ids], places[limit - 1] if places[limit:] else None)

    def passing(self, filters: Filters, ids: Collection[int]) -> set[int]:
        found: set[int] = set()
        for repeated in _passes(filters):
            values: list[object] = []
            condition = self._condition(filters, values, narrowed=True, repeated=repeated)
            sql = f"SELECT id FROM memories WHERE id IN ({id_list(ids)}) AND {condition}"
            found.update(memory for (memory,) in self._in_each_scope(filters, sql, *values))
        return found

    def choices(self) -> Choices:
        tallied = self._all("SELECT scope, speaker FROM tallies WHERE user_id = $1", self._owner.user)
        # One step through the index for each, where DISTINCT would read all of it.
        following = "SELECT project FROM memories WHERE user_id = $1 AND project > $2 ORDER BY project LIMIT 1"
        projects = [""]
        while row := self._one(following, self._owner.user, projects[-1]):
            projects.append(row[0])
        speakers = {speaker for scope, speaker in tallied if scope in ("", self._owner.scope)}
        return Choices(sorted(speakers), projects[1:], sorted({scope for scope, _ in tallied if scope}))

    def completed(self, typed: str) -> str:
        """Return the typed text, plus the commonest stored word that its unfinished last word begins."""
        start = "".join(terms(typed.rpartition(" ")[2])[-1:])
        if len(start) < _SHORTEST_PREFIX:
            return typed
        sql = f"""SELECT term FROM terms WHERE {self._owner.visible} AND term >= $3
                  AND substr(term, 1, {len(start)}) = $3 ORDER BY term = $3 DESC, memories DESC, term LIMIT 1"""
        row = self._one(sql, *self._owner.key, start)
        return f"{typed} {row[0]}" if row and row[0] != start else typed

    def _in_each_scope(self, filters: Filters, sql: str, *parameters: object) -> list[Any]:
        """Run a query once for each scope, as an index gives one scope's rows in order but not those of two."""
        scopes = {self._owner.scope, ""} if filters.with_unscoped else {self._owner.scope}
        with self._database.read():
            return [row for scope in scopes for row in self._all(sql, self._owner.user, scope, *parameters)]

    def _condition(self, filters: Filters, values: list[object], *, narrowed: bool, repeated: bool) -> str:
        """Return the filters as SQL, and append its parameters to `values`. `narrowed` says that ids are given.

        A memory's own time is its latest. So those that are `repeated` are asked for apart, by their occasions.
        """
        tests = {
            "at >=": filters.since and filters.since.isoformat(),
            "at <": filters.until and f"{filters.until.isoformat()}U",  # a time follows its date with a T
            "speaker =": filters.speaker,
            "project =": filters.project,
        }
        parts = [f"{self._unindexed * narrowed}user_id = $1", f"{self._unindexed * bool(filters.project)}scope = $2"]
        period: list[str] = []
        for test, value in tests.items():
            if value:
                values.append(value)
                (period if repeated and test.startswith("at") else parts).append(f"{test} ${len(values) + 2}")
        if repeated:
            said = " AND ".join(["memory_id = memories.id", *period])
            parts += ["repeated = 1", f"EXISTS (SELECT 1 FROM mentions WHERE {said})"]
        if filters.tier == "long":
            parts.append("id IN (SELECT memory_id FROM weights WHERE long_term = 1)")
        elif filters.tier == "short":
            parts.append("EXISTS (SELECT 1 FROM weights WHERE memory_id = id AND long_term = 0)")
        return " AND ".join(parts)


def _passes(filters: Filters) -> tuple[bool, ...]:
    """Only a period needs the second query, for the earlier occasions of repeated memories."""
    return (False, True) if filters.since or filters.until else (False,)
