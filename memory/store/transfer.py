"""The queries of export and import: whole exchanges, imported notes, and coding agents' stored turns."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from ..records import DOCUMENT, Status
from .changes import unless_taken
from .database import Table, first_salt, id_list, placeholders, scan
from .transcript import TURNS

_SESSIONS = "exchanges JOIN sessions ON sessions.id = session_id"
_EXCHANGE = (
    "uid",
    "scope",
    "kind",
    "rules_in",
    "project",
    "status",
    "tokens",
    "to_remember",
    "door",
    "client",
    "reach",
)
_MEDIA = ("mime_type", "content", "tokens", "pages", "has_text")
MARK = ("kind", "start", "stop", "uid", "project", "state", "privacy", "ends", "due", "chance")
STAMPS = ("state_stamp", "due_stamp", "privacy_stamp")
_TURN = ("id", "uid", "role", "text", "source", "at")

# A file that was attached to a message is a record of that moment, and no note.
_IMPORTED = """speaker = 'document' AND EXISTS (
    SELECT 1 FROM mentions LEFT JOIN turns ON turns.id = turn_id LEFT JOIN exchanges ON exchanges.id = exchange_id
    WHERE memory_id = memories.id AND coalesce(status, 'imported') = 'imported')"""


class Moving(Table):
    """What a full export and its import need beyond the memories."""

    def count_exchanges(self, scopes: Sequence[str] | None) -> int:
        within, key = self._within(scopes)
        return self._one(f"SELECT count(*) FROM {_SESSIONS} WHERE {within}", *key)[0]

    def exchange_ids(self, scopes: Sequence[str] | None) -> Iterator[list[int]]:
        within, key = self._within(scopes)
        select = f"SELECT exchanges.id FROM {_SESSIONS} WHERE {self._unindexed}{within}"
        return ([row[0] for row in page] for page in scan(self._database, select, "exchanges.id", key))

    def exchanges(self, ids: Iterable[int]) -> Iterator[dict[str, Any]]:
        """Yield each exchange with its turns, and those with their pictures and PDFs."""
        sql = (
            f"SELECT exchanges.id, name, {', '.join(_EXCHANGE)} FROM {_SESSIONS} WHERE exchanges.id IN ({id_list(ids)})"
        )
        for row in self._all(f"{sql} ORDER BY 1"):
            turns = self._dicts(_TURN, "FROM turns WHERE exchange_id = $1 ORDER BY id", row[0])
            of_turns = "FROM media WHERE turn_id IN (SELECT id FROM turns WHERE exchange_id = $1) ORDER BY id"
            media = self._dicts(("turn_id", *_MEDIA), of_turns, row[0])
            listed = [
                turn | {"media": [each for each in media if each["turn_id"] == turn["id"]] or None} for turn in turns
            ]
            yield dict(zip(("exchange", "session", *_EXCHANGE), row, strict=True), turns=listed)

    def marks(self, memories: Iterable[int]) -> list[dict[str, Any]]:
        columns = [f"standing.{each}" for each in ("id", "memory_id", *MARK, *STAMPS)] + ["mentions.at"]
        rest = (
            f"FROM standing JOIN mentions ON mentions.id = mention_id WHERE standing.memory_id IN ({id_list(memories)})"
        )
        return self._dicts([*columns, "mentions.uid AS occasion"], f"{rest} ORDER BY standing.id")

    def stamps(self, memories: Iterable[int]) -> dict[int, dict[str, Any]]:
        found = self._dicts(("id", "pin_stamp", "succession_stamp"), f"FROM memories WHERE id IN ({id_list(memories)})")
        return {each["id"]: each for each in found}

    def set_stamps(self, uid: str, memory: int, stamps: Sequence[int]) -> None:
        sql = f"UPDATE standing SET ({', '.join(STAMPS)}) = ($3, $4, $5) WHERE memory_id = $1 AND uid = $2"
        self._change(sql, memory, uid, *stamps)

    def name_exchange(self, exchange: int, uid: str) -> None:
        """Give a new exchange the identity that it has in another store, unless that was erased here."""
        wanted = unless_taken(
            "$1", f"SELECT 1 FROM {_SESSIONS} WHERE uid = $1 AND {self._unindexed}user_id = $3", self._owner.user
        )
        self._change(f"UPDATE exchanges SET uid = {wanted} WHERE id = $2", uid, exchange, self._owner.user)

    def said_in_project(self) -> list[int]:
        sql = f"SELECT memory_id FROM mentions WHERE {self._owner.visible} AND project = $3"
        return sorted(self._column(sql, *self._owner.key, self._owner.project))

    def shareable(self, memories: Iterable[int]) -> set[str]:
        """Return the uids of these memories' occasions that the project's coding agents may get."""
        sql = f"""SELECT uid FROM mentions WHERE memory_id IN ({id_list(memories)})
                  AND project = $1 AND reach != 'chats' AND private = 0"""
        return self._column(sql, self._owner.project)

    def counts(self) -> dict[str, int]:
        """Return how many memories the user has in each scope that has any."""
        sql = "SELECT scope, sum(memories) FROM tallies WHERE user_id = $1 GROUP BY scope"
        return {scope: count for scope, count in sorted(self._all(sql, self._owner.user)) if count}

    def texts(self, ids: Iterable[int]) -> dict[int, str]:
        """Return the texts of these memories, from all of the user's scopes."""
        sql = f"SELECT id, text FROM memories WHERE id IN ({id_list(ids)}) AND {self._unindexed}user_id = $1"
        return dict(self._all(sql, self._owner.user))

    def mark(self) -> str:
        """Return a name for this user of this store, to put in files. It tells nothing of either."""
        with self._database.read() as db:
            salt = first_salt(db) or b""
        return hashlib.blake2b(self._owner.caller.user.encode(), digest_size=8, key=salt, person=b"mark").hexdigest()

    def latest_memory(self) -> int:
        return self._one("SELECT coalesce(max(id), 0) FROM memories WHERE user_id = $1", self._owner.user)[0]

    def copies(self, session: str, role: str, text: str, at: datetime) -> list[tuple[int, int]]:
        """Return the ids of the turn and exchange for each time that this very turn is stored."""
        sql = f"""SELECT turns.id, exchange_id FROM {TURNS} WHERE {self._unindexed}user_id = $1 AND scope = $2
                  AND name = $3 AND digest = $4 AND at = $5 ORDER BY turns.id"""
        return self._all(sql, *self._owner.key, session, self._owner.digest(role, text), at.astimezone(UTC).isoformat())

    def _within(self, scopes: Sequence[str] | None) -> tuple[str, tuple[object, ...]]:
        """Return the condition for these scopes of the user's, or with None for all, and its parameters."""
        narrowed = f" AND scope IN ({placeholders(scopes, 1)})" if scopes else ""
        return f"user_id = $1{narrowed}", (self._owner.user, *(scopes or ()))


class Passage(NamedTuple):
    id: int
    scope: str
    fingerprint: bytes
    text: str
    superseded_by: int | None


class Notes(Table):
    """The passages of imported documents, by the file that they came from."""

    def passages(self, source: str) -> list[Passage]:
        sql = f"""SELECT {", ".join(Passage._fields)} FROM memories
                  WHERE {self._owner.visible} AND source = $3 AND {_IMPORTED}"""
        return sorted(map(Passage._make, self._all(sql, *self._owner.key, source)))

    def texts(self, memories: Iterable[int]) -> list[tuple[str, str | None]]:
        """Return the text and source of those memories that are passages of a document, in any scope."""
        return self._all(
            f"SELECT text, source FROM memories WHERE id IN ({id_list(memories)}) AND speaker = $1", DOCUMENT
        )

    def has(self, fingerprint: bytes) -> bool:
        sql = f"SELECT 1 FROM memories WHERE {self._owner.visible} AND fingerprint = $3 AND {_IMPORTED}"
        return self._one(sql, *self._owner.key, fingerprint) is not None

    def under(self, prefix: str) -> list[str]:
        """Return this very scope's sources that start with `prefix` and still have a current passage."""
        sql = f"""SELECT DISTINCT source FROM memories WHERE user_id = $1 AND scope = $2
                  AND substr(source, 1, {len(prefix)}) = $3 AND superseded_by IS NULL AND {_IMPORTED}"""
        return sorted(self._column(sql, *self._owner.key, prefix))

    def holding(self, text: str) -> set[str]:
        """Return the sources that a passage was imported from."""
        sql = "SELECT source FROM turns WHERE digest = $1 AND source IS NOT NULL"
        return self._column(sql, self._owner.digest(DOCUMENT, text))

    def move(self, fingerprints: Mapping[int, bytes], source: str) -> None:
        """Give these memories another source, and the fingerprints that go with it."""
        with self._database.write() as db:
            for memory, fingerprint in fingerprints.items():
                sql = """UPDATE memories SET source = $3, fingerprint = $4 WHERE id = $5 AND NOT EXISTS
                         (SELECT 1 FROM memories WHERE user_id = $1 AND scope = $2 AND fingerprint = $4)"""
                db.execute(sql, (*self._owner.key, source, fingerprint, memory))
            turns = f"SELECT turn_id FROM mentions WHERE memory_id IN ({id_list(fingerprints)})"
            db.execute(f"UPDATE turns SET source = $1 WHERE id IN ({turns})", (source,))


class StoredTurn(NamedTuple):
    id: int
    digest: bytes
    exchange: int
    scope: str
    session: str
    project: str | None
    status: Status
    at: datetime


class AgentTurns(Table):
    def with_digests(self, digests: Collection[bytes], prefix: str, since: datetime | None) -> list[StoredTurn]:
        """Return the turns with these digests, in any scope, in sessions whose name starts with `prefix`."""
        sql = f"""SELECT turns.id, digest, exchange_id, scope, name, project, status, at FROM {TURNS}
                  WHERE {self._unindexed}user_id = $1 AND substr(name, 1, {len(prefix)}) = $2 AND at >= $3
                  AND digest IN ({{}})"""
        given = self._owner.user, prefix, since.astimezone(UTC).isoformat() if since else ""
        rows = self._in_batches(sql, digests, *given)
        return [StoredTurn._make((*row[:-1], datetime.fromisoformat(row[-1]))) for row in rows]

    def is_decided_on(self, turn: int) -> bool:
        """Tell whether the user has pinned or edited a memory of this turn."""
        sql = """SELECT 1 FROM mentions JOIN memories ON memories.id = memory_id
                 WHERE turn_id = $1 AND (pinned = 1 OR superseded_by IS NOT NULL)"""
        return self._one(sql, turn) is not None
