"""Marks the sentences of memories that are rules or part of the profile. It holds their positions, and no text."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import product
from typing import Literal, NamedTuple

from ..records import USER
from .database import Table, id_list

State = Literal["kept", "dropped", "unconfirmed"]

RULE_KIND, REVOCATION = "rule", "revocation"


class Mark(NamedTuple):
    """The position and kind of one such sentence in a memory."""

    kind: str
    """A rule, a revocation, or a facet of the profile."""
    start: int
    stop: int
    project: str | None = None
    state: State = "kept"


class Marked(NamedTuple):
    id: int
    memory: int
    kind: str
    text: str
    project: str
    state: State
    at: float
    session: str
    scope: str


class Unread(NamedTuple):
    """A memory of an earlier release, which has not been looked through for such sentences."""

    id: int
    origin: int
    text: str
    importance: float
    ref: str | None
    session: str | None
    session_kind: str | None


_MARKED = """SELECT standing.id, standing.memory_id, kind,
        substr(text, CAST(start + 1 AS INTEGER), CAST(stop - start AS INTEGER)),
        standing.project, state, standing.at, mentions.session, standing.scope
    FROM standing JOIN memories ON memories.id = standing.memory_id JOIN mentions ON mentions.id = mention_id"""


class StandingTable(Table):
    def add(self, memory: int, marks: Iterable[Mark], at: datetime | None = None) -> None:
        """Attach marks to the memory's occasion `at`, or else its latest, so that they go when that is taken back."""
        with self._database.write() as db:
            sql = "SELECT id, user_id, scope, session, at FROM mentions WHERE memory_id = $1 ORDER BY id DESC"
            if not (said := db.execute(sql, (memory,)).fetchall()):
                return
            mention, *key, session, when = next((row for row in said if datetime.fromisoformat(row[4]) == at), said[0])
            sql = "SELECT rules_in FROM sessions WHERE user_id = $1 AND scope = $2 AND name = $3"
            (of_session,) = db.execute(sql, (*key, session)).fetchone() or (None,)
            for kind, start, stop, project, state in marks:
                project = (project or of_session or "") if kind in (RULE_KIND, REVOCATION) else ""
                # Of a sentence that is said again and again, the first time and the last are enough.
                same = "FROM standing WHERE memory_id = $1 AND start = $2 AND project = $3"
                db.execute(f"DELETE {same} AND id > (SELECT min(id) {same})", (memory, start, project))
                sql = """INSERT INTO standing
                             (mention_id, memory_id, user_id, scope, kind, start, stop, project, state, at)
                         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)"""
                moment = datetime.fromisoformat(when).timestamp()
                db.execute(sql, (mention, memory, *key, kind, start, stop, project, state, moment))

    def latest(self, kinds: Sequence[str], project: str | None, limit: int) -> list[Marked]:
        """Return up to `limit` marks of each kind that hold in `project`, oldest first. None is every project."""
        places = product(kinds, {"", self._owner.scope}, {"", project or ""})
        sql = f"""{_MARKED} WHERE standing.user_id = $1 AND kind = $2 AND standing.scope = $3
                  AND standing.project {">=" if project is None else "="} $4 AND superseded_by IS NULL
                  AND (kind IN ('{RULE_KIND}', '{REVOCATION}') OR {self._owner.may_get_occasion})
                  ORDER BY standing.at DESC, standing.id DESC LIMIT $5"""
        with self._database.read():
            found = [row for place in places for row in self._all(sql, self._owner.user, *place, limit)]
        return sorted(map(Marked._make, found), key=lambda each: (each.at, each.id))

    def of_memories(self, ids: Iterable[int]) -> list[tuple[int, Mark, datetime]]:
        sql = f"""SELECT standing.memory_id, kind, start, stop, standing.project, state, mentions.at
                  FROM standing JOIN mentions ON mentions.id = mention_id
                  WHERE standing.memory_id IN ({id_list(ids)}) ORDER BY standing.id"""
        return [(row[0], Mark(*row[1:6]), datetime.fromisoformat(row[6])) for row in self._all(sql)]

    def marked(self, memories: Iterable[int]) -> list[Marked]:
        sql = f"{_MARKED} WHERE standing.memory_id IN ({id_list(memories)}) ORDER BY standing.id"
        return list(map(Marked._make, self._all(sql)))

    def set_state(self, memory: int, state: State) -> None:
        sql = f"UPDATE standing SET state = $3 WHERE memory_id = $4 AND {self._owner.visible}"
        self._change(sql, *self._owner.key, state, memory)

    def drop(self, marks: Iterable[int]) -> None:
        self._change(f"UPDATE standing SET state = 'dropped' WHERE id IN ({id_list(marks)})")

    def last_id(self) -> int:
        return self._one("SELECT coalesce(max(id), 0) FROM standing")[0]

    def limit_rules(self, session: str, project: str) -> None:
        sql = "UPDATE sessions SET rules_in = $4 WHERE user_id = $1 AND scope = $2 AND name = $3 AND rules_in IS NULL"
        self._change(sql, *self._owner.key, session, project)

    def note_sent(self, exchange: int, marks: Iterable[int]) -> None:
        self._change("UPDATE exchanges SET standing = $1 WHERE id = $2", " ".join(map(str, marks)), exchange)

    def sent(self, exchange: int) -> list[Marked]:
        (noted,) = self._one("SELECT standing FROM exchanges WHERE id = $1", exchange) or (None,)
        ids = list(map(int, (noted or "").split()))
        found = self._all(f"{_MARKED} WHERE standing.id IN ({id_list(ids)})")
        return sorted(map(Marked._make, found), key=lambda each: ids.index(each.id))

    def unread_through(self) -> int:
        """Return the id up to which the user's memories have not been looked through."""
        return self._one("SELECT unread_through FROM users WHERE id = $1", self._owner.user)[0]

    def require_writable(self) -> None:
        self._change("UPDATE users SET unread_through = unread_through WHERE id = $1", self._owner.user)

    def set_unread_through(self, memory: int) -> None:
        self._change("UPDATE users SET unread_through = $1 WHERE id = $2", memory, self._owner.user)

    def said_by_the_user(self, after: int, through: int) -> list[Unread]:
        """Return the user's own statements in this range of ids, from every scope."""
        kind = """SELECT kind FROM sessions
                  WHERE sessions.user_id = memories.user_id AND sessions.scope = memories.scope AND name = session"""
        sql = f"""SELECT id, coalesce(origin, id), text, importance, ref, session, ({kind}) FROM memories
                  WHERE id > $1 AND id <= $2 AND {self._unindexed}user_id = $3 AND speaker = $4 AND source IS NULL
                  ORDER BY id"""
        return list(map(Unread._make, self._all(sql, after, through, self._owner.user, USER)))

    def start_of_text(self, memory: int) -> int:
        """Return this id, or that of its text's first passage if it falls in the middle of a long text."""
        sql = f"""SELECT coalesce(origin, id) FROM memories
                  WHERE id >= $1 AND {self._unindexed}user_id = $2 ORDER BY id LIMIT 1"""
        return min(memory, (self._one(sql, memory, self._owner.user) or (memory,))[0])
