"""What was said, word for word: sessions, their exchanges and turns, attached media, and the chat's typed lines."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from ..base.git import alias, name_from
from ..base.media import Media
from ..base.text import storable
from ..records import Exchange, Status, Turn, Via
from .changes import derived_uid, note_changed, note_erased, unless_taken
from .database import Connection, Table, id_list, placeholders

TURNS = "turns JOIN exchanges ON exchanges.id = exchange_id JOIN sessions ON sessions.id = session_id"

_LAST_EXCHANGES = 5_000


@dataclass(frozen=True)
class SessionSummary:
    name: str
    kind: str
    scope: str | None
    exchanges: int
    started: datetime
    last_used: datetime
    first_message: str


class TranscriptTable(Table):
    def open(self, session: str, kind: str, status: Status, project: str | None = None, via: Via | None = None) -> int:
        with self._database.write() as db:
            key = (*self._owner.key, session)
            sql = "INSERT INTO sessions (user_id, scope, name, kind) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING"
            db.execute(sql, (*key, kind))
            row = db.execute("SELECT id FROM sessions WHERE user_id = $1 AND scope = $2 AND name = $3", key).fetchone()
            return self._insert(
                "exchanges",
                session_id=row[0],
                status=status,
                to_remember=int(status == "open"),
                project=project,
                **(via or self._owner.caller.via).columns,
            )

    def append(
        self, exchange: int, role: str, text: str, source: str | None = None, at: datetime | None = None, uid: str = ""
    ) -> int:
        text, when, user = storable(text), _written(at or datetime.now(UTC)), self._owner.user
        uid = uid or derived_uid("turn", self._owner.scope, role, when, text)
        taken = f"SELECT 1 FROM {TURNS} WHERE turns.uid = $7 AND {self._unindexed}user_id = {user}"
        sql = f"""INSERT INTO turns (exchange_id, role, text, source, at, digest, uid)
                  VALUES ($1, $2, $3, $4, $5, $6, {unless_taken("$7", taken, user)}) RETURNING id, uid"""
        with self._database.write() as db:
            values = exchange, role, text, source and storable(source), when, self._owner.digest(role, text), uid
            [(turn, uid)] = db.execute(sql, values).fetchall()
            sql = "UPDATE exchanges SET uid = $1 WHERE id = $2 AND uid = ''"
            db.execute(sql, (derived_uid("exchange", uid), exchange))
            self._note(db, exchange)
            return turn

    def _note(self, db: Connection, exchange: int) -> None:
        note_changed(db, self._owner.user, "exchanges", "id = $1", exchange)

    def rewrite(self, turn: int, role: str, text: str) -> None:
        """Correct a turn. To other stores that is one turn gone, and a new one."""
        with self._database.write() as db:
            note_erased(db, self._owner.user, "turns", f"id = {turn}")
            exchange, old = db.execute("SELECT exchange_id, uid FROM turns WHERE id = $1", (turn,)).fetchone()
            text, sql = storable(text), "UPDATE turns SET text = $1, digest = $2, role = $3, uid = $4 WHERE id = $5"
            db.execute(sql, (text, self._owner.digest(role, text), role, derived_uid("after", old), turn))
            self._note(db, exchange)

    def note_more(self, exchange: int, *, is_answered: bool) -> None:
        """Note that an exchange has gained turns, whose memories are still to be written."""
        status = "CASE WHEN status = 'imported' THEN status ELSE 'answered' END" if is_answered else "status"
        self._change(f"UPDATE exchanges SET to_remember = 1, status = {status} WHERE id = $1", exchange)

    def note_place(self, session: str, worktree: str, branch: str | None) -> None:
        sql = "UPDATE sessions SET worktree = $4, branch = $5 WHERE user_id = $1 AND scope = $2 AND name = $3"
        self._change(sql, *self._owner.key, session, alias("path", worktree), branch and alias("branch", branch))

    def times_seen(self, digest: bytes, at: datetime) -> int:
        sql = f"""SELECT count(*) FROM {TURNS}
                  WHERE {self._unindexed}{self._owner.visible} AND digest = $3 AND at = $4"""
        return self._one(sql, *self._owner.key, digest, _written(at))[0]

    def count_seen(self, digests: Sequence[bytes]) -> Counter[bytes]:
        """Return how many visible turns have each of these digests."""
        sql = f"""SELECT digest, count(*) FROM {TURNS}
                  WHERE {self._unindexed}{self._owner.visible} AND digest IN ({{}}) GROUP BY digest"""
        return Counter(dict(self._in_batches(sql, digests, *self._owner.key)))

    def reopen(self, exchange: int) -> None:
        self._change("UPDATE exchanges SET status = 'open' WHERE id = $1", exchange)

    def close(self, exchange: int, status: Status, answer: str, tokens: int, *, to_remember: bool = True) -> int:
        """End an exchange, and return its answer's turn, or 0. One that was forgotten meanwhile stays so."""
        with self._database.write() as db:
            sql = "UPDATE exchanges SET status = $1, to_remember = $2 WHERE id = $3 RETURNING id"
            exists = db.execute(sql, (status, int(to_remember), exchange)).fetchall()
            self._set_tokens(db, exchange, tokens)
            self._note(db, exchange)
            return self.append(exchange, "assistant", answer) if exists and answer else 0

    def note_recalled(self, exchange: int, memories: Iterable[int]) -> None:
        self._change("UPDATE exchanges SET recalled = $1 WHERE id = $2", " ".join(map(str, memories)), exchange)

    def recalled(self, exchange: int) -> list[int] | None:
        row = self._one("SELECT recalled FROM exchanges WHERE id = $1", exchange)
        return None if row is None or row[0] is None else list(map(int, row[0].split()))

    def remove_turns(self, turns: Iterable[int]) -> None:
        with self._database.write() as db:
            note_erased(db, self._owner.user, "turns", these := f"id IN ({id_list(turns)})")
            db.execute(f"DELETE FROM turns WHERE {these}")

    def remove(self, exchange: int) -> None:
        with self._database.write() as db:
            self._set_tokens(db, exchange, 0)
            note_erased(db, self._owner.user, "exchanges", f"id = {exchange}")
            gone = db.execute("DELETE FROM exchanges WHERE id = $1 RETURNING session_id", (exchange,)).fetchall()
            sql = """DELETE FROM sessions
                     WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM exchanges WHERE session_id = sessions.id)"""
            db.executemany(sql, gone)

    def _set_tokens(self, db: Connection, exchange: int, tokens: int) -> None:
        """Set an exchange's tokens and update the running totals, so that no history is ever recounted."""
        if row := db.execute("SELECT session_id, tokens FROM exchanges WHERE id = $1", (exchange,)).fetchone():
            session, before = row
            db.execute("UPDATE exchanges SET tokens = $1 WHERE id = $2", (tokens, exchange))
            for table, key in (("sessions", session), ("users", self._owner.user)):
                sql = f"UPDATE {table} SET history_tokens = history_tokens + $1 WHERE id = $2"
                db.execute(sql, (tokens - before, key))

    def history_tokens(self, session: str) -> tuple[int, int]:
        """Return the tokens that it would take to send all that the user's memory holds, and this session alone.

        Only the conversations have tools' whole results, and only the memories have imports. The larger one counts.
        """
        sql = """SELECT history_tokens, memory_tokens, (SELECT coalesce(sum(history_tokens), 0) FROM sessions
                                                        WHERE user_id = $1 AND scope = $2 AND name = $3)
                 FROM users WHERE id = $1"""
        conversations, memories, own = self._one(sql, *self._owner.key, session)
        return max(conversations, memories), own

    def to_remember(self) -> list[Exchange]:
        pending = "exchanges.id IN (SELECT id FROM exchanges WHERE to_remember = 1)"
        return self._exchanges(f"{pending} AND scope = $2")

    def remembered_turns(self, exchanges: Iterable[int]) -> set[int]:
        sql = f"""SELECT turn_id FROM turns JOIN mentions ON turn_id = turns.id JOIN memories ON memories.id = memory_id
                  WHERE exchange_id IN ({id_list(exchanges)}) AND speaker = role"""
        return self._column(sql)

    def mark_remembered(self, exchange: Exchange, fault: str | None = None) -> bool:
        """Mark an exchange as remembered, or with a fault as set aside. False if another process changed it first."""
        with self._database.write() as db:
            sql = """UPDATE exchanges SET to_remember = 0, fault = $1
                     WHERE id = $2 AND to_remember = 1 AND status = $3
                     AND NOT EXISTS (SELECT 1 FROM turns WHERE exchange_id = $2 AND id > $4) RETURNING id"""
            self._note(db, exchange.id)
            return bool(db.execute(sql, (fault, exchange.id, exchange.status, exchange.turns[-1].id)).fetchall())

    def set_aside(self) -> list[tuple[str, int, str]]:
        """Return the session, the first turn and the fault of each exchange that could not be remembered."""
        sql = f"""SELECT name, min(turns.id), fault FROM {TURNS} WHERE user_id = $1 AND fault IS NOT NULL
                  GROUP BY exchanges.id, name, fault ORDER BY 2"""
        return self._all(sql, self._owner.user)

    def last(self, session: str, limit: int) -> list[Exchange]:
        """Return the latest exchanges of a session in this very scope, oldest first."""
        latest = """SELECT exchanges.id FROM exchanges JOIN sessions ON sessions.id = session_id
                    WHERE user_id = $1 AND scope = $2 AND name = $3 ORDER BY exchanges.id DESC LIMIT $4"""
        return self._exchanges(f"exchanges.id IN ({latest})", session, limit)

    def of_session(self, session: str) -> list[Exchange]:
        """Return the exchanges of this scope's session of that name, or else of the unscoped one."""
        return self._exchanges("name = $3 AND scope = $2", session) or self._exchanges("name = $3", session)

    def sizes(self, session: str) -> list[tuple[int, int]]:
        """Return the id and tokens of each exchange that a client would resend, oldest first."""
        sql = """SELECT exchanges.id, tokens FROM exchanges JOIN sessions ON sessions.id = session_id
                 WHERE user_id = $1 AND scope = $2 AND name = $3 AND tokens > 0 ORDER BY exchanges.id"""
        return self._all(sql, *self._owner.key, session)

    def with_ids(self, ids: Iterable[int]) -> list[Exchange]:
        return self._exchanges(f"exchanges.id IN ({id_list(ids)})")

    def has(self, exchange: int) -> bool:
        return self._one("SELECT 1 FROM exchanges WHERE id = $1", exchange) is not None

    def get(self, exchange: int) -> Exchange | None:
        return next(iter(self.with_ids([exchange])), None)

    def sessions_with(self, digest: bytes, prefix: str, limit: int) -> list[str]:
        """Return the sessions whose name starts with `prefix` and that have this digest, the latest first."""
        sql = f"""SELECT name FROM {TURNS} WHERE {self._unindexed}user_id = $1 AND scope = $2 AND digest = $3
                  AND substr(name, 1, {len(prefix)}) = $4 ORDER BY at DESC LIMIT $5"""
        return list(dict.fromkeys(name for (name,) in self._all(sql, *self._owner.key, digest, prefix, limit)))

    def latest_of_kind(self, kind: str, limit: int) -> list[Exchange]:
        """Return the latest exchanges of a kind. Only the store's last ones are searched, to keep that short."""
        latest = f"""SELECT exchanges.id FROM exchanges JOIN sessions ON sessions.id = session_id
                     WHERE {self._unindexed}user_id = $1 AND scope = $2 AND kind = $3
                     AND exchanges.id > (SELECT max(id) - {_LAST_EXCHANGES} FROM exchanges)
                     ORDER BY exchanges.id DESC LIMIT $4"""
        return self._exchanges(f"exchanges.id IN ({latest})", kind, limit)

    def around(self, turn: int) -> Exchange | None:
        return next(iter(self._exchanges("exchanges.id = (SELECT exchange_id FROM turns WHERE id = $3)", turn)), None)

    def _exchanges(self, condition: str, *parameters: object) -> list[Exchange]:
        """Return the visible exchanges that meet a condition, in which $1 and $2 are the user and the scope."""
        sql = f"""SELECT exchanges.id, name, status, tokens, turns.id, role, text, source, at, project,
                         door, client, reach
                  FROM exchanges JOIN sessions ON sessions.id = session_id JOIN turns ON exchange_id = exchanges.id
                  WHERE {self._unindexed}{self._owner.visible} AND {condition} ORDER BY exchanges.id, turns.id"""
        by_exchange = groupby(self._all(sql, *self._owner.key, *parameters), key=lambda row: row[:4])
        return [Exchange(*head, turns=tuple(map(_turn_of, rows))) for head, rows in by_exchange]

    def sessions(self, limit: int) -> list[SessionSummary]:
        """Return a summary of each session, the most recently used first."""
        sql = f"""SELECT name, kind, scope, exchanges, opening.at, closing.at, substr(opening.text, 1, 200)
                  FROM (SELECT name, kind, scope, count(DISTINCT exchange_id) AS exchanges,
                               min(turns.id) AS first_turn, max(turns.id) AS last_turn
                        FROM sessions JOIN exchanges ON session_id = sessions.id
                                      JOIN turns ON exchange_id = exchanges.id
                        WHERE {self._owner.visible} GROUP BY sessions.id) AS spans
                  JOIN turns AS opening ON opening.id = first_turn JOIN turns AS closing ON closing.id = last_turn
                  ORDER BY closing.at DESC, last_turn DESC LIMIT $3"""
        rows = self._all(sql, *self._owner.key, limit)
        return [
            SessionSummary(name, kind, scope or None, count, _local(start), _local(end), text)
            for name, kind, scope, count, start, end, text in rows
        ]

    def last_session(self, kinds: Sequence[str]) -> tuple[str, str | None] | None:
        """Return this project's latest session, or else any, with its project's name if that is another."""
        sql = f"""SELECT name, project FROM exchanges JOIN sessions ON sessions.id = session_id
                  WHERE user_id = $1 AND scope = $2 AND kind IN ({placeholders(kinds, after=3)})
                  ORDER BY coalesce(project, '') = $3 DESC, exchanges.id DESC LIMIT 1"""
        row = self._one(sql, *self._owner.key, self._owner.project or "", *kinds)
        return row and (row[0], name_from(row[1], self._owner.project))


class MediaTable(Table):
    def add(self, turn: int, media: Iterable[Media]) -> None:
        """Store a turn's pictures and PDFs, unless the turn was forgotten meanwhile."""
        sql = """INSERT INTO media (turn_id, mime_type, content, tokens, pages, has_text)
                 SELECT id, $1, $2, $3, $4, $5 FROM turns WHERE id = $6"""
        for each in media:
            self._change(sql, each.mime_type, each.content, each.tokens, each.pages, int(each.has_text), turn)

    def kinds(self, turns: Iterable[int]) -> dict[int, list[str]]:
        """Return the MIME types of these turns' media, in order."""
        found: dict[int, list[str]] = {}
        for turn, kind in self._all(
            f"SELECT turn_id, mime_type FROM media WHERE turn_id IN ({id_list(turns)}) ORDER BY id"
        ):
            found.setdefault(turn, []).append(kind)
        return found

    def added_to(self, exchange: Exchange) -> Exchange:
        """Return the exchange with its media, which are large and so are read only on request."""
        sql = f"""SELECT turn_id, mime_type, content, tokens, pages, has_text FROM media
                  WHERE turn_id IN ({id_list(turn.id for turn in exchange.turns)}) ORDER BY id"""
        found: dict[int, tuple[Media, ...]] = {}
        for turn, mime_type, content, tokens, pages, has_text in self._all(sql):
            found[turn] = (*found.get(turn, ()), Media(mime_type, bytes(content), tokens, pages, bool(has_text)))
        return replace(exchange, media=found)


class Inputs(Table):
    """The lines typed in the chat. They are in a table, not a side file, so that forgetting reaches them."""

    def append(self, text: str) -> None:
        self._insert("inputs", user_id=self._owner.user, scope=self._owner.scope, text=storable(text))

    def newest(self, limit: int) -> list[str]:
        sql = f"SELECT text FROM inputs WHERE {self._owner.visible} ORDER BY id DESC LIMIT $3"
        return [text for (text,) in self._all(sql, *self._owner.key, limit)]


def turns_beside(turns: Iterable[int]) -> str:
    """Return a query for the ids of all turns in these turns' exchanges."""
    return f"SELECT id FROM turns WHERE exchange_id IN (SELECT exchange_id FROM turns WHERE id IN ({id_list(turns)}))"


def _turn_of(row: Any) -> Turn:
    _, session, _, _, turn, role, text, source, at, project, *via = row
    return Turn(text, role, _local(at), session, source=source, id=turn, project=project, via=Via(*via))


def _written(at: datetime) -> str:
    """Return a time as text in UTC, so that equal moments are equal text and sort as they should."""
    return at.astimezone(UTC).isoformat()


def _local(written: str) -> datetime:
    return datetime.fromisoformat(written).astimezone()
