"""Reads memories, and changes all but their text: weights, the clock, pins, and what is archived or superseded."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from ..base.errors import OtherEmbeddingModel
from ..base.git import alias
from ..method import Strengths
from ..records import CHANGES, MACHINE_SPEAKERS, QUOTED_SPEAKERS, TOOL, Occasion, Record, Via
from .changes import note_changed, stamped
from .database import Connection, Database, Owner, Table, id_list, placeholders
from .rows import ROW_COLUMNS, STRENGTH_COLUMNS, Row, Rows, record_columns, record_of, strengths_of
from .standing import RULE_KIND, SHARED, StandingTable

# A memory that is often repeated has as many successors.
_MOST_NEIGHBOURS = 400
_OF_CHANGES = f"(speaker = '{TOOL}' AND source = '{CHANGES}')"
_FIRST_LINES, _LINES_BEFORE, _LINES_AFTER = 2, 24, 60


@dataclass(frozen=True)
class MemoryStats:
    memories: int
    long_term: int
    pinned: int
    archived: int
    activations: int
    clock: int
    embedding_model: str | None


class Said(NamedTuple):
    """The memory before another in a conversation."""

    speaker: str
    text: str
    private: bool


class Line(NamedTuple):
    """A memory as it was said in one conversation."""

    id: int
    at: str
    project: str | None
    speaker: str
    text: str
    terms: str
    origin: int | None
    answers: int
    steering: float
    lasting: float
    sensitive: float


class SessionHere(NamedTuple):
    """A session of the caller's project, as seen from one checkout."""

    name: str
    at: datetime
    is_on_another_branch: bool
    is_in_another_folder: bool


class MemoryTable(Table):
    def rows(self, ids: Iterable[int]) -> Rows:
        """Return what scoring needs of those memories that exist and are visible."""
        found, width = self._select(f"{ROW_COLUMNS}, {STRENGTH_COLUMNS}", ids), len(Row._fields)
        return Rows(
            rows=[Row._make(row[:width]) for row in found],
            ids=np.array([row[0] for row in found], dtype=np.int64),
            strengths=strengths_of([row[width:-1] for row in found]),
            clock=found[0][-1] if found else self.clock(),
        )

    def records(self, ids: Iterable[int]) -> list[Record]:
        found = self._select(record_columns(self._owner, self._database.dialect), ids)
        return [record_of(row[:-1], row[-1], self._owner) for row in found]

    def get(self, memory: int) -> Record | None:
        return next(iter(self.records([memory])), None)

    def successors(self, record: Record) -> list[Record]:
        """Return what replaced the memory, what replaced that, and so on."""
        chain = {record.id: record}
        while record.superseded_by and record.superseded_by not in chain and (later := self.get(record.superseded_by)):
            record = chain[later.id] = later
        return list(chain.values())[1:]

    def occasions(self, ids: Iterable[int]) -> dict[int, list[Occasion]]:
        """By memory, in the order in which they were stored."""
        found: dict[int, list[Occasion]] = {memory: [] for memory in ids}
        sql = f"""SELECT memory_id, uid, at, session, turn_id, project, door, client, reach FROM mentions
                  WHERE memory_id IN ({id_list(found)}) AND {self._unindexed}{self._owner.visible}
                  AND {self._owner.may_get_occasion} ORDER BY id"""
        for memory, uid, at, session, turn, project, *via in self._all(sql, *self._owner.key):
            found[memory].append(Occasion(uid, datetime.fromisoformat(at), session or None, turn, project, Via(*via)))
        return found

    def seen(self, ids: Iterable[int]) -> set[int]:
        """Return those of `ids` that the caller may get."""
        sql = f"SELECT memory_id FROM mentions WHERE memory_id IN ({id_list(ids)}) AND {self._owner.may_get_occasion}"
        return self._column(sql)

    def within_reach(self) -> set[int]:
        """Return all the memories that the caller may get."""
        sql = f"SELECT memory_id FROM mentions WHERE {self._owner.visible} AND {self._owner.may_get_occasion}"
        return self._column(sql, *self._owner.key)

    def withholds(self) -> bool:
        """Tell whether the scope has a memory that the caller may not get."""
        sql = f"SELECT 1 FROM memories WHERE {self._owner.visible} AND NOT {self._owner.may_get()} LIMIT 1"
        return self._owner.caller.code_only and bool(self._one(sql, *self._owner.key))

    def _select(self, columns: str, ids: Iterable[int]) -> list[tuple[int, ...]]:
        """Return these columns of each memory, and then the clock."""
        if not (ids := list(ids)):
            return []
        # The hint keeps the planner on the primary key, and off the user's whole index.
        sql = f"""SELECT {columns}, (SELECT clock FROM users WHERE users.id = $1)
                  FROM memories JOIN weights ON memory_id = id
                  WHERE id IN ({id_list(ids)}) AND {self._unindexed}{self._owner.visible} AND {self._owner.may_get()}
                  ORDER BY id"""
        return self._all(sql, *self._owner.key)

    def neighbours(self, ids: Iterable[int]) -> list[int]:
        """Return the memories that were said just before and just after these."""
        listed = id_list(ids)
        sql = f"""SELECT previous FROM memories WHERE id IN ({listed}) AND previous IS NOT NULL
                  UNION ALL SELECT id FROM memories WHERE previous IN ({listed}) LIMIT {_MOST_NEIGHBOURS}"""
        return [memory for (memory,) in self._all(sql)]

    def statements(self, ids: Iterable[int]) -> set[int]:
        """Return the memories that a person said, and that are not only questions."""
        return {memory for memory, _, is_statement in self.by_people(ids) if is_statement}

    def by_people(self, ids: Iterable[int]) -> list[tuple[int, str, bool]]:
        """Return the memories that a person said, each with its speaker and whether it states anything."""
        if not (ids := list(ids)):
            return []
        sql = f"""SELECT id, speaker, question_share < 1 FROM memories
                  WHERE id IN ({id_list(ids)}) AND speaker NOT IN ({placeholders(MACHINE_SPEAKERS)})
                  AND {self._owner.may_get()}"""
        return self._all(sql, *MACHINE_SPEAKERS)

    def at_place(self, place: str, limit: int) -> list[int]:
        """Return the latest memories of one goal of a task."""
        return self._ids("place = $3", place)[-limit:]

    def of_message(self, turn: int) -> list[Record]:
        """Return the passages of what the user said in a turn."""
        said = self.records(
            memory for (memory,) in self._all("SELECT memory_id FROM mentions WHERE turn_id = $1", turn)
        )
        return [each for each in said if each.speaker == "user"]

    def superseded_by(self, memory: int) -> list[int]:
        return self._ids("superseded_by = $3", memory)

    def passages_after(self, first: int) -> list[int]:
        return self._ids("id > $3 AND origin = $3", first)

    def with_fingerprint(self, fingerprint: bytes) -> int | None:
        sql = "SELECT id FROM memories WHERE user_id = $1 AND scope = $2 AND fingerprint = $3"
        row = self._one(sql, *self._owner.key, fingerprint)
        return row and row[0]

    def last_said(self, session: str | None) -> Said | None:
        with self._database.read() as db:
            return self.said(last_in_session(db, self._owner, session))

    def said(self, memory: int | None) -> Said | None:
        sql = """SELECT speaker, text, private = 1 FROM memories JOIN mentions ON memory_id = memories.id
                 WHERE memory_id = $1 ORDER BY mentions.id DESC LIMIT 1"""
        return (row := self._one(sql, memory)) and Said(*row)

    def latest_messages(self, project: str | None, limit: int) -> list[int]:
        """Return people's last messages that are no steering, the latest first. With no project, those of any."""
        where = (
            f"user_id = $1 AND {self._unindexed}scope IN ('', $2) AND project = $3" if project else self._owner.visible
        )
        given = (*self._owner.key, *([project] if project else []))
        sql = f"""SELECT at, id FROM memories WHERE {where} AND origin IS NULL AND steering <= 0.5 AND answers = 0
                  AND speaker NOT IN ({placeholders(MACHINE_SPEAKERS, len(given))}) AND {self._owner.may_get()}
                  ORDER BY at DESC, id DESC LIMIT {limit}"""
        said = ((datetime.fromisoformat(at), memory) for at, memory in self._all(sql, *given, *MACHINE_SPEAKERS))
        return [memory for _, memory in sorted(said, reverse=True)]

    def conversation_around(self, memory: int, project: str | None = None) -> list[Line]:
        """Return in order what was said around a memory's latest occasion, with what the work touched.

        It goes by occasions, since `previous` knows only the first time that "yes" or "commit" was said.
        """
        heard = self._owner.may_get_occasion
        sql = f"""SELECT scope, session, id FROM mentions
                  WHERE memory_id = $3 AND {self._unindexed}{self._owner.visible} AND {heard}
                  ORDER BY at DESC, id DESC LIMIT 1"""
        if not (occasion := self._one(sql, *self._owner.key, memory)):
            return []
        before, after = f"id < $4 ORDER BY id DESC LIMIT {_LINES_BEFORE}", f"id >= $4 ORDER BY id LIMIT {_LINES_AFTER}"
        scope, session, mention = occasion
        return [
            line
            for line in self._lines(scope, session, mention, before, after)
            if not project or line.project == project
        ]

    def ends_of(self, session: str) -> list[Line]:
        """Return in order what was said at the start and at the end of a session."""
        sql = f"SELECT scope, id FROM mentions WHERE {self._owner.visible} AND session = $3 ORDER BY id DESC LIMIT 1"
        if not (last := self._one(sql, *self._owner.key, session)):
            return []
        start, end = f"id <= $4 ORDER BY id LIMIT {_FIRST_LINES}", f"id <= $4 ORDER BY id DESC LIMIT {_LINES_AFTER}"
        return self._lines(last[0], session, last[1], start, end)

    def _lines(self, scope: str, session: str, occasion: int, first: str, second: str) -> list[Line]:
        """Return two runs of a session's occasions. In the clauses that choose them, $4 is `occasion`."""
        said = f"""SELECT id AS occasion, memory_id, at AS said_at, project AS said_in FROM mentions
                   WHERE user_id = $1 AND scope = $2 AND session = $3 AND {self._owner.may_get_occasion}"""
        sql = f"""SELECT id, said_at, said_in, {", ".join(Line._fields[3:])} FROM (
                      SELECT * FROM ({said} AND {first}) AS earlier UNION SELECT * FROM ({said} AND {second}) AS later
                  ) AS said JOIN memories ON id = memory_id
                  WHERE speaker NOT IN ({placeholders(QUOTED_SPEAKERS, 4)}) OR {_OF_CHANGES} ORDER BY occasion"""
        return list(map(Line._make, self._all(sql, self._owner.user, scope, session, occasion, *QUOTED_SPEAKERS)))

    def sessions_here(self, worktree: str, branch: str | None, limit: int) -> list[SessionHere]:
        """Return the project's latest sessions, and the latest of this branch however old, the latest first."""
        sql = f"""SELECT name, last, worktree, branch FROM (
                      SELECT scope AS said_in, session, max(at) AS last FROM mentions
                      WHERE {self._owner.visible} AND project = $3 AND {self._owner.may_get_occasion}
                      GROUP BY scope, session
                  ) AS said JOIN sessions ON user_id = $1 AND scope = said_in AND name = session"""
        folder, own = alias("path", worktree), branch and alias("branch", branch)
        found = [
            SessionHere(name, datetime.fromisoformat(at), bool(its and own and its != own), root not in (None, folder))
            for name, at, root, its in self._all(sql, *self._owner.key, self._owner.project or "")
        ]
        found.sort(key=lambda each: each.at, reverse=True)
        return [*found[:limit], *[each for each in found[limit:] if not each.is_on_another_branch][:1]]

    def steering_before(self, ids: Iterable[int]) -> list[tuple[int, str]]:
        """Return the memories that follow steering or a short answer, each with the text of that."""
        sql = f"""SELECT reply.id, asked.text FROM memories AS reply JOIN memories AS asked ON asked.id = reply.previous
                  WHERE reply.id IN ({id_list(ids)}) AND asked.speaker != reply.speaker
                  AND (asked.steering > 0.5 OR asked.answers = 1)"""
        return self._all(sql)

    def ids(self) -> list[int]:
        return self._ids("true")

    def pinned(self) -> list[Record]:
        sql = f"SELECT id FROM memories WHERE {self._owner.visible} AND pinned = 1"
        return self.records_or_rules(self._column(sql, *self._owner.key))

    def records_or_rules(self, ids: Collection[int]) -> list[Record]:
        """As `records`. A memory that may not reach the caller comes cut down to its rules that are not private."""
        found = {record.id: record for record in self.records(ids)}
        if self._owner.caller.code_only and (withheld := set(ids) - found.keys()):
            owner = replace(self._owner, caller=replace(self._owner.caller, code_only=False))
            marks = StandingTable(self._database, owner).marked(withheld)
            for record in MemoryTable(self._database, owner).records(withheld):
                own = (each for each in marks if (each.memory, each.kind) == (record.id, RULE_KIND))
                if rules := {each.text for each in own if each.state in ("kept", "pinned") and each.privacy in SHARED}:
                    found[record.id] = _excerpt(record, " ".join(sorted(rules, key=record.text.find)))
        return [found[memory] for memory in sorted(found)]

    def pinned_in_any_scope(self) -> list[tuple[str, str]]:
        """Return the scope and text of each of the user's pins."""
        sql = f"SELECT scope, text FROM memories WHERE {self._unindexed}user_id = $1 AND pinned = 1"
        return self._all(sql, self._owner.user)

    def set_pinned(self, memory: int, pinned: bool) -> None:
        sql = f"""UPDATE memories SET pinned = $3, archived = 0, {stamped("pin_stamp")}
                  WHERE id = $4 AND {self._owner.visible}"""
        with self._database.write() as db:
            db.execute(sql, (*self._owner.key, int(pinned), memory))
            note_changed(db, self._owner.user, "memories", "id = $1", memory)

    def _ids(self, condition: str, *parameters: object) -> list[int]:
        # With a parameter, the condition's own index is the narrower one.
        hint = self._unindexed if parameters else ""
        sql = f"SELECT id FROM memories WHERE {hint}{self._owner.visible} AND {condition} AND {self._owner.may_get()}"
        return sorted(self._column(sql, *self._owner.key, *parameters))

    def count(self) -> int:
        sql = f"SELECT coalesce(sum(memories), 0) FROM tallies WHERE {self._owner.visible}"
        return self._one(sql, *self._owner.key)[0]

    def embedding_model(self) -> str | None:
        with self._database.read(once=True) as db:
            return stored_model(db)

    def has_other_users(self) -> bool:
        """Whether anyone else has memories in this store."""
        return bool(self._column("SELECT 1 FROM memories WHERE user_id != $1 LIMIT 1", self._owner.user))

    def removals(self) -> int:
        """Return a counter that grows whenever the user forgets anything, or takes it back."""
        return self._one("SELECT removals FROM users WHERE id = $1", self._owner.user)[0]

    def clock(self) -> int:
        return self._one("SELECT clock FROM users WHERE id = $1", self._owner.user)[0]

    def advance(self, activated: Iterable[int], reinforce: Callable[[Strengths, int], Strengths]) -> None:
        """Move the clock on by a turn and reinforce these memories, under the lock, so that no activation is lost."""
        with self._database.write() as db:
            db.execute("UPDATE users SET clock = clock + 1 WHERE id = $1", (self._owner.user,))
            listed = id_list(activated)
            db.execute(f"UPDATE memories SET archived = 0 WHERE id IN ({listed}) AND archived = 1")
            note_changed(db, self._owner.user, "memories", f"id IN ({listed})")
            sql = f"SELECT memory_id, {STRENGTH_COLUMNS} FROM weights WHERE memory_id IN ({listed})"
            asked, clock = db.execute(sql), self.clock()
            found = asked.fetchall()
            new = reinforce(strengths_of([row[1:] for row in found]), clock)
            columns = (new.weight, new.gamma, new.turn, new.activations, new.long_term.astype(np.int64), new.born)
            sql = f"UPDATE weights SET ({STRENGTH_COLUMNS}) = ($1, $2, $3, $4, $5, $6) WHERE memory_id = $7"
            db.executemany(sql, zip(*(column.tolist() for column in columns), (row[0] for row in found), strict=True))

    def stats(self) -> MemoryStats:
        sums = ", ".join(f"coalesce(sum({name}), 0)" for name in ("long_term", "pinned", "archived", "activations"))
        with self._database.read() as db:
            sql = f"SELECT count(*), {sums} FROM memories JOIN weights ON memory_id = id WHERE {self._owner.visible}"
            counts = db.execute(sql, self._owner.key).fetchone()
            return MemoryStats(*counts, clock=self.clock(), embedding_model=stored_model(db))


def _excerpt(record: Record, text: str) -> Record:
    """Return a record of only this part of the text, built afresh so that no other field tells of the rest."""
    strength = record.weight, record.activations, record.tier
    return Record(record.id, text, record.speaker, record.at, None, None, (), *strength, pinned=record.pinned)


def last_in_session(db: Connection, owner: Owner, session: str | None) -> int | None:
    """Return the session's latest memory. A record of changes stands beside the conversation, and not in it."""
    sql = f"""SELECT memory_id FROM mentions WHERE user_id = $1 AND scope = $2 AND session = $3
              AND NOT EXISTS (SELECT 1 FROM memories WHERE id = memory_id AND {_OF_CHANGES}) ORDER BY id DESC LIMIT 1"""
    row = db.execute(sql, (*owner.key, session or "")).fetchone()
    return row and row[0]


def require_embedder(database: Database, name: str) -> None:
    """Raise if the store's vectors are another model's, since vectors of two models cannot be compared."""
    with database.read(once=True) as db:
        if (stored := stored_model(db)) not in (None, name):
            raise OtherEmbeddingModel(
                f"This store was made with the embedding model {stored}, not {name}.\n"
                f"Unset memory.embedding_model to use it as it is, or move it to {name} with: camer memory reindex"
            )


def stored_model(db: Connection) -> str | None:
    row = db.execute("SELECT value FROM meta WHERE key = 'embedding_model'").fetchone()
    return row and row[0]


class Revisions(Table):
    def active(self) -> list[int]:
        """Return this very scope's memories that are not archived, oldest first."""
        sql = "SELECT id FROM memories WHERE user_id = $1 AND scope = $2 AND archived = 0"
        return sorted(self._column(sql, *self._owner.key))

    def added_since(self, memory: int, limit: int) -> list[int]:
        sql = "SELECT memory_id FROM vectors WHERE user_id = $1 AND scope = $2 AND memory_id > $3 ORDER BY 1 LIMIT $4"
        return [each for (each,) in self._all(sql, *self._owner.key, memory, limit)]

    def archive(self, ids: Iterable[int]) -> None:
        self._change(f"UPDATE memories SET archived = 1 WHERE id IN ({id_list(ids)}) AND pinned = 0")

    def update(self, memory: int, **columns: object) -> None:
        self._update("memories", "id", memory, columns)

    def set_strength(self, memory: int, **columns: object) -> None:
        self._update("weights", "memory_id", memory, columns)

    def set_clock(self, turn: int) -> None:
        self._change("UPDATE users SET clock = $1 WHERE id = $2", turn, self._owner.user)

    def _update(self, table: str, key: str, memory: int, columns: dict[str, object]) -> None:
        assignments = ", ".join(f"{name} = ${number}" for number, name in enumerate(columns, 2))
        if "superseded_by" in columns and "succession_stamp" not in columns:
            assignments += f", {stamped('succession_stamp')}"
        with self._database.write() as db:
            db.execute(f"UPDATE {table} SET {assignments} WHERE {key} = $1", (memory, *columns.values()))
            note_changed(db, self._owner.user, "memories", "id = $1", memory)
