"""Marks the sentences of memories that are rules or part of the profile. It holds their positions, and no text."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import product
from typing import Literal, NamedTuple

from .database import Table, id_list

State = Literal["kept", "dropped", "unconfirmed"]
Privacy = Literal["none", "private", "sensitive", "unread"]

RULE_KIND, REVOCATION, FACT, SAFETY = "rule", "revocation", "fact", "safety"


class Mark(NamedTuple):
    """The position and kind of one such sentence in a memory."""

    kind: str
    start: int
    stop: int
    uid: str
    project: str | None = None
    state: State = "kept"
    privacy: Privacy = "unread"
    ends: str | None = None
    """For a revocation, the uids of the rules that it ends."""


class Marked(NamedTuple):
    id: int
    uid: str
    memory: int
    kind: str
    text: str
    project: str
    state: State
    privacy: Privacy
    ends: str | None
    at: float
    session: str
    scope: str


def kind_today(kind: str) -> str:
    """Return the kind of a mark from an export. The second release had a dozen kinds of fact."""
    return kind if kind in (RULE_KIND, REVOCATION, SAFETY) else SAFETY if kind in ("allergy", "health") else FACT


_MARKED = """SELECT standing.id, standing.uid, standing.memory_id, kind,
        substr(text, CAST(start + 1 AS INTEGER), CAST(stop - start AS INTEGER)),
        standing.project, state, privacy, ends, standing.at, mentions.session, standing.scope
    FROM standing JOIN memories ON memories.id = standing.memory_id JOIN mentions ON mentions.id = mention_id"""


class StandingTable(Table):
    def add(self, memory: int, marks: Sequence[Mark], at: datetime | None = None) -> None:
        """Attach marks to the memory's occasion `at`, or else its latest, so that they go when that is taken back."""
        if not marks:
            return
        with self._database.write() as db:
            sql = "SELECT id, user_id, scope, session, at FROM mentions WHERE memory_id = $1 ORDER BY id DESC"
            if not (said := db.execute(sql, (memory,)).fetchall()):
                return
            mention, *key, session, when = next((row for row in said if datetime.fromisoformat(row[4]) == at), said[0])
            sql = "SELECT rules_in FROM sessions WHERE user_id = $1 AND scope = $2 AND name = $3"
            (of_session,) = db.execute(sql, (*key, session)).fetchone() or (None,)
            for kind, start, stop, uid, project, *more in marks:
                project = (project or of_session or "") if kind in (RULE_KIND, REVOCATION) else ""
                # Of a sentence that is said again and again, the first time and the last are enough.
                same = "FROM standing WHERE memory_id = $1 AND start = $2 AND project = $3 AND kind = $4"
                db.execute(f"DELETE {same} AND id > (SELECT min(id) {same})", (memory, start, project, kind))
                sql = """INSERT INTO standing
                    (mention_id, memory_id, user_id, scope, kind, start, stop, uid, project, state, privacy, ends, at)
                    VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)"""
                moment = datetime.fromisoformat(when).timestamp()
                db.execute(sql, (mention, memory, *key, kind, start, stop, uid, project, *more, moment))

    def latest(self, kinds: Sequence[str], project: str | None, limit: int, *, unsure: bool = False) -> list[Marked]:
        """Return up to `limit` marks of each kind that hold in `project`, oldest first. None is every project.

        With `unsure`, they are those that the user has yet to confirm, and else all others.
        """
        # A rule goes to a coding agent from wherever it was said.
        is_shared = f"kind = '{RULE_KIND}' AND privacy = 'none'" if self._owner.caller.code_only else "true"
        places = product(kinds, {"", self._owner.scope}, {"", project or ""})
        sql = f"""{_MARKED} WHERE standing.user_id = $1 AND kind = $2 AND standing.scope = $3
                  AND standing.project {">=" if project is None else "="} $4 AND superseded_by IS NULL
                  AND state {"=" if unsure else "!="} 'unconfirmed'
                  AND (kind = '{REVOCATION}' OR {is_shared} OR {self._owner.may_get_occasion})
                  ORDER BY standing.at DESC, standing.id DESC LIMIT $5"""
        with self._database.read():
            found = [row for place in places for row in self._all(sql, self._owner.user, *place, limit)]
        return sorted(map(Marked._make, found), key=lambda each: (each.at, each.id))

    def of_memories(self, ids: Iterable[int]) -> list[tuple[int, Mark, datetime]]:
        sql = f"""SELECT standing.memory_id, kind, start, stop, standing.uid, standing.project, state, privacy, ends,
                  mentions.at FROM standing JOIN mentions ON mentions.id = mention_id
                  WHERE standing.memory_id IN ({id_list(ids)}) ORDER BY standing.id"""
        return [(row[0], Mark(*row[1:-1]), datetime.fromisoformat(row[-1])) for row in self._all(sql)]

    def marked(self, memories: Iterable[int]) -> list[Marked]:
        sql = f"{_MARKED} WHERE standing.memory_id IN ({id_list(memories)}) ORDER BY standing.id"
        return list(map(Marked._make, self._all(sql)))

    def set_state(self, memory: int, state: State) -> None:
        sql = f"UPDATE standing SET state = $3 WHERE memory_id = $4 AND {self._owner.visible}"
        self._change(sql, *self._owner.key, state, memory)

    def drop(self, marks: Iterable[int]) -> None:
        self._change(f"UPDATE standing SET state = 'dropped' WHERE id IN ({id_list(marks)})")

    def complete(self, memory: int, marks: Iterable[Mark]) -> None:
        """Write what the reader adds to the marks that an earlier release made."""
        for mark in marks:
            sql = "UPDATE standing SET privacy = $1, ends = $2 WHERE memory_id = $3 AND uid = $4"
            self._change(sql, mark.privacy, mark.ends, memory, mark.uid)

    def cancel_revocations(self, marks: Iterable[Marked]) -> None:
        """Drop the revocations that end one of these marks."""
        sql = f"UPDATE standing SET state = 'dropped' WHERE user_id = $1 AND kind = '{REVOCATION}' AND ends LIKE $2"
        for mark in marks:
            self._change(sql, self._owner.user, f"%{mark.uid}%")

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
