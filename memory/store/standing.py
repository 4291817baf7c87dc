"""Marks the sentences of memories that are entries of the profile. It holds their positions, and no text."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from itertools import chain, product
from typing import Literal, NamedTuple

import numpy as np

from ..method import Vectors
from .changes import note_changed, stamped
from .database import Table, id_list

State = Literal["kept", "dropped", "unconfirmed", "done", "lapsed", "pinned"]
"""A rule that came as a pin is `pinned`, and holds only as long as the pin."""
Privacy = Literal["none", "private", "sensitive", "unread", "hidden", "shared"]
"""The last two are the user's own word, which outlives the reader's."""

RULE_KIND, REVOCATION, FACT, SAFETY, OPEN = "rule", "revocation", "fact", "safety", "open"
SHARED = ("none", "shared")

_STAMPS = {"due": "due_stamp", "privacy": "privacy_stamp"}
_BY_THE_USER = 2
"""The chance of an entry that the user has kept by hand."""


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
    """For a revocation, the uids of the rules that it ends. For an entry, that of one that it may replace."""
    due: int | None = None
    """The day's ordinal."""
    chance: float = 1


class Marked(NamedTuple):
    id: int
    uid: str
    memory: int
    kind: str
    start: int
    text: str
    project: str
    state: State
    privacy: Privacy
    ends: str | None
    due: int | None
    chance: float
    at: float
    session: str
    scope: str

    @property
    def is_restored(self) -> bool:
        return self.chance == _BY_THE_USER


class Snapshot(NamedTuple):
    """The entries at the start of a session's prompts."""

    folds: int
    newest: int
    marks: Collection[int]


def kind_today(kind: str) -> str:
    """Return the kind of a mark from an export. The second release had a dozen kinds of fact."""
    return kind if kind in (RULE_KIND, REVOCATION, SAFETY, OPEN) else SAFETY if kind in ("allergy", "health") else FACT


_MARKED = """SELECT standing.id, standing.uid, standing.memory_id, kind, start,
        substr(text, CAST(start + 1 AS INTEGER), CAST(stop - start AS INTEGER)),
        standing.project, state, privacy, ends, due, chance, standing.at, mentions.session, standing.scope
    FROM standing JOIN memories ON memories.id = standing.memory_id JOIN mentions ON mentions.id = mention_id"""
_REVOKING = f"user_id = $1 AND kind = '{REVOCATION}' AND state = 'kept' AND ends LIKE $2"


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
                project = project or (of_session if kind in (RULE_KIND, REVOCATION) else "") or ""
                # Of a sentence that is said again and again, the first time and the last are enough.
                same = "FROM standing WHERE memory_id = $1 AND start = $2 AND project = $3 AND kind = $4"
                db.execute(f"DELETE {same} AND id > (SELECT min(id) {same})", (memory, start, project, kind))
                sql = """INSERT INTO standing
                    (mention_id, memory_id, user_id, scope, kind, start, stop, uid, project, state, privacy, ends, due,
                     chance, at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)"""
                moment = datetime.fromisoformat(when).timestamp()
                db.execute(sql, (mention, memory, *key, kind, start, stop, uid, project, *more, moment))
            note_changed(db, self._owner.user, "memories", "id = $1", memory)

    def latest(self, kinds: Sequence[str], project: str | None, limit: int, *, unsure: bool = False) -> list[Marked]:
        """Return up to `limit` marks of each kind that hold in `project`, oldest first. None is every project.

        With `unsure`, they are those that the user has yet to confirm, and else all others.
        """
        # A rule goes to a coding agent from wherever it was said.
        is_shared = f"kind = '{RULE_KIND}' AND privacy IN {SHARED}" if self._owner.caller.code_only else "true"
        places = product(kinds, {"", self._owner.scope}, {"", project or ""})
        sql = f"""{_MARKED} WHERE standing.user_id = $1 AND kind = $2 AND standing.scope = $3
                  AND standing.project {">=" if project is None else "="} $4 AND superseded_by IS NULL
                  AND {"state = 'unconfirmed'" if unsure else "state NOT IN ('unconfirmed', 'pinned')"}
                  AND (kind = '{REVOCATION}' OR {is_shared} OR {self._owner.may_get_occasion})
                  ORDER BY standing.at DESC, standing.id DESC LIMIT $5"""
        found = chain.from_iterable(self._each(sql, ((self._owner.user, *place, limit) for place in places)))
        return sorted(map(Marked._make, found), key=lambda each: (each.at, each.id))

    def of_memories(self, ids: Iterable[int]) -> list[tuple[int, Mark, datetime]]:
        sql = f"""SELECT standing.memory_id, kind, start, stop, standing.uid, standing.project, state, privacy, ends,
                  due, chance, mentions.at FROM standing JOIN mentions ON mentions.id = mention_id
                  WHERE standing.memory_id IN ({id_list(ids)}) ORDER BY standing.id"""
        return [(row[0], Mark(*row[1:-1]), datetime.fromisoformat(row[-1])) for row in self._all(sql)]

    def marked(self, memories: Iterable[int]) -> list[Marked]:
        sql = f"{_MARKED} WHERE standing.memory_id IN ({id_list(memories)}) ORDER BY standing.id"
        return list(map(Marked._make, self._all(sql)))

    def same_entry(self, mark: Marked) -> list[Marked]:
        """Return the marks of each time that this entry was said."""
        return [each for each in self.marked([mark.memory]) if (each.kind, each.start) == (mark.kind, mark.start)]

    def with_uids(self, uids: Iterable[str]) -> list[Marked]:
        sql = f"{_MARKED} WHERE standing.user_id = $1 AND standing.uid IN ({{}})"
        return list(map(Marked._make, self._in_batches(sql, set(uids), self._owner.user)))

    def vectors_of(self, marks: Sequence[Marked]) -> Vectors:
        """Return the vectors of the memories that these marks are in."""
        with self._database.read() as db:
            return self._database.vectors(self._owner).of(db, np.array([each.memory for each in marks]))

    def memory_of(self, uid: str) -> int | None:
        return next((each.memory for each in self.with_uids([uid])), None)

    def is_revoked(self, mark: Marked) -> bool:
        return bool(self._one(f"SELECT 1 FROM standing WHERE {_REVOKING}", self._owner.user, f"%{mark.uid}%"))

    def set_state(self, marks: Iterable[Marked], state: State) -> None:
        for mark in marks:
            self._set(mark, "state", state)

    def set_due(self, mark: Marked, day: int | None) -> None:
        self._set(mark, "due", day)

    def set_privacy(self, mark: Marked, privacy: Privacy) -> None:
        """Note the user's word on an entry. Its memory is private while any of its entries is."""
        self._set(mark, "privacy", privacy)
        self.set_private(mark.memory, any(each.privacy not in SHARED for each in self.marked([mark.memory])))

    def set_private(self, memory: int, is_private: bool) -> None:
        self._change("UPDATE mentions SET private = $1 WHERE memory_id = $2", int(is_private), memory)

    def restore(self, mark: Marked, *, takes_due: bool) -> None:
        """Note that the user wants an entry as it is: no revocation ends it, and it replaces no other."""
        self._set(mark, "chance", _BY_THE_USER)
        self._set(mark, "ends", None)
        if takes_due:
            self._set(mark, "due", None)
        for each in self.same_entry(mark):
            self.drop(self._column(f"SELECT id FROM standing WHERE {_REVOKING}", self._owner.user, f"%{each.uid}%"))

    def _set(self, mark: Marked, column: str, value: object) -> None:
        # That an item has lapsed is nobody's decision, and must not beat one that was made elsewhere.
        stamp = "" if value == "lapsed" else f", {stamped(_STAMPS.get(column, 'state_stamp'))}"
        sql = f"""UPDATE standing SET {column} = $1{stamp}
                  WHERE memory_id = $2 AND kind = $3 AND start = $4 AND project = $5"""
        with self._database.write() as db:
            db.execute(sql, (value, mark.memory, mark.kind, mark.start, mark.project))
            note_changed(db, self._owner.user, "memories", "id = $1", mark.memory)

    def take_unannounced(self) -> list[Marked]:
        """Return the marks, of any scope, that the user has not been told of, and note that they now have."""
        told = "(SELECT announced FROM users WHERE id = $1)"
        sql = f"{_MARKED} WHERE standing.id > {told} AND {self._unindexed}standing.user_id = $1 ORDER BY standing.id"
        if found := list(map(Marked._make, self._all(sql, self._owner.user))):
            self._change("UPDATE users SET announced = $1 WHERE id = $2", found[-1].id, self._owner.user)
        return found

    def take_first_notice(self) -> bool:
        """Return whether the user has yet to be told that the profile is sent, and note that they now have."""
        if is_first := not self._one("SELECT told_of_profile FROM users WHERE id = $1", self._owner.user)[0]:
            self._change("UPDATE users SET told_of_profile = 1 WHERE id = $1", self._owner.user)
        return is_first

    def snapshot(self, session: str) -> Snapshot | None:
        sql = "SELECT profile FROM sessions WHERE user_id = $1 AND scope = $2 AND name = $3"
        (noted,) = self._one(sql, *self._owner.key, session) or (None,)
        numbers = list(map(int, (noted or "").split()))
        return Snapshot(numbers[0], numbers[1], set(numbers[2:])) if numbers else None

    def set_snapshot(self, session: str, snapshot: Snapshot) -> None:
        sql = "UPDATE sessions SET profile = $4 WHERE user_id = $1 AND scope = $2 AND name = $3"
        self._change(sql, *self._owner.key, session, " ".join(map(str, (*snapshot[:2], *snapshot.marks))))

    def drop(self, marks: Iterable[int]) -> None:
        with self._database.write() as db:
            these = f"id IN ({id_list(marks)})"
            db.execute(f"UPDATE standing SET state = 'dropped', {stamped('state_stamp')} WHERE {these}")
            note_changed(db, self._owner.user, "memories", f"id IN (SELECT memory_id FROM standing WHERE {these})")

    def complete(self, memory: int, marks: Iterable[Mark]) -> None:
        """Write what the reader adds to the marks that an earlier release made."""
        for mark in marks:
            sql = "UPDATE standing SET privacy = $1, ends = $2 WHERE memory_id = $3 AND uid = $4"
            self._change(sql, mark.privacy, mark.ends, memory, mark.uid)

    def last_id(self) -> int:
        return self._one("SELECT coalesce(max(id), 0) FROM standing")[0]

    def limit_rules(self, session: str, project: str) -> None:
        sql = "UPDATE sessions SET rules_in = $4 WHERE user_id = $1 AND scope = $2 AND name = $3 AND rules_in IS NULL"
        self._change(sql, *self._owner.key, session, project)

    def note_sent(self, exchange: int, marks: Iterable[int]) -> None:
        self._change("UPDATE exchanges SET standing = $1 WHERE id = $2", " ".join(map(str, marks)), exchange)

    def sent(self, exchange: int) -> tuple[list[Marked], list[Marked]]:
        """Return the marks at the start of an exchange's prompt, which are noted with a minus, and the others."""
        (noted,) = self._one("SELECT standing FROM exchanges WHERE id = $1", exchange) or (None,)
        ids = set(map(int, (noted or "").split()))
        found = list(map(Marked._make, self._all(f"{_MARKED} WHERE standing.id IN ({id_list(map(abs, ids))})")))
        return [each for each in found if each.id not in ids], [each for each in found if each.id in ids]
