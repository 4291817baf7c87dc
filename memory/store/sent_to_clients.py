"""Records what camer has already sent to another program's session, as ids and hashes. It holds no text."""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..records import BLANK
from .database import Table, id_list

_KEPT_FOR = 60 * 86_400


class Seen(NamedTuple):
    memories: frozenset[int] = frozenset()
    turns: frozenset[int] = frozenset()


class InView(Table):
    """The memories and turns that a coding agent's session has had since its last compaction."""

    def of(self, context: str) -> Seen:
        row = self._one("SELECT memories, turns FROM in_view WHERE context = $1", self._key(context))
        return Seen(*(frozenset(map(int, ids.split())) for ids in row or ()))

    def add(self, context: str, memories: Iterable[int], turns: Iterable[int]) -> None:
        sql = """INSERT INTO in_view (context, memories, turns, at) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (context) DO UPDATE SET memories = in_view.memories || excluded.memories,
                     turns = in_view.turns || excluded.turns, at = excluded.at"""
        listed = ("".join(f" {each}" for each in ids) for ids in (memories, turns))
        self._change(sql, self._key(context), *listed, time.time())

    def forgotten_of(self, seen: Seen) -> Seen:
        """Return the memories and turns among these that are gone, and the turns that have been blanked."""
        sql = f"""SELECT 0, id FROM memories WHERE id IN ({id_list(seen.memories)})
                  UNION ALL SELECT 1, id FROM turns WHERE id IN ({id_list(seen.turns)}) AND text NOT LIKE $1"""
        there = set(self._all(sql, f"%{BLANK}%") if any(seen) else ())
        return Seen(*(frozenset(each for each in ids if (kind, each) not in there) for kind, ids in enumerate(seen)))

    def texts(self, turns: Iterable[int]) -> dict[int, str]:
        return dict(self._all(f"SELECT id, text FROM turns WHERE id IN ({id_list(turns)})"))

    def drop_forgotten(self, context: str) -> None:
        with self._database.write() as db:
            if any(gone := self.forgotten_of(seen := self.of(context))):
                db.execute("DELETE FROM in_view WHERE context = $1", (self._key(context),))
                self.add(context, seen.memories - gone.memories, seen.turns - gone.turns)

    def clear(self, context: str) -> None:
        self._change("DELETE FROM in_view WHERE context = $1 OR at < $2", self._key(context), time.time() - _KEPT_FOR)

    def _key(self, context: str) -> bytes:
        return self._owner.digest("context", context)


class AdditionTable(Table):
    """What the proxy put before each message of a conversation, and which of a model's thinking read it."""

    def note(self, session: str, place: str, recipe: str) -> None:
        named = "FROM sessions WHERE user_id = $1 AND scope = $2 AND name = $3"
        key = (*self._owner.key, session, self._digest(place))
        with self._database.write() as db:
            db.execute(f"DELETE FROM additions WHERE place = $4 AND session_id IN (SELECT id {named})", key)
            db.execute(f"INSERT INTO additions (session_id, place, recipe) SELECT id, $4, $5 {named}", (*key, recipe))

    def recipes(self, session: str | None, places: Iterable[str]) -> dict[str, str]:
        """Return how to write each place's addition again: by this session, or one that it may be forked from."""
        by_digest = {self._digest(place): place for place in places}
        sql = f"""SELECT place, recipe FROM additions JOIN sessions ON sessions.id = session_id
                  WHERE {self._unindexed}user_id = $1 AND scope = $2 AND place IN ({{}})
                  ORDER BY name = $3, additions.id"""
        rows = self._in_batches(sql, by_digest, *self._owner.key, session or "")
        return {by_digest[digest]: recipe for digest, recipe in rows}

    def note_thoughts(self, thoughts: Iterable[str], additions: str) -> None:
        sql = "INSERT INTO thoughts VALUES ($1, $2) ON CONFLICT (digest) DO UPDATE SET additions = excluded.additions"
        with self._database.write() as db:
            db.executemany(sql, [(self._digest(thought), self._digest(additions)) for thought in thoughts])

    def stale(self, thoughts: Sequence[tuple[str, str]]) -> set[str]:
        """Return the thoughts that had read other additions than are now before them. An unknown one read none."""
        sql = "SELECT digest, additions FROM thoughts WHERE digest IN ({})"
        read, nothing = dict(self._in_batches(sql, (self._digest(each) for each, _ in thoughts))), self._digest("")
        return {thought for thought, now in thoughts if read.get(self._digest(thought), nothing) != self._digest(now)}

    def _digest(self, key: str) -> bytes:
        return self._owner.digest("addition", key)
