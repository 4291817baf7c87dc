"""The queries of a sync: what has changed, what was erased, and finding a row by its identity."""

import time
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from .changes import Kind, note_changed
from .database import Table, id_list, placeholders
from .transcript import TURNS

_KEPT_FOR_A_PEER, _KEPT_FOR = 3, 365 * 86_400
_SESSIONS = "exchanges JOIN sessions ON sessions.id = session_id"
_LINKS = ("previous", "origin", "superseded_by")
_DECIDED = ("pinned", "pin_stamp", "superseded_by", "succession_stamp")


class Position(NamedTuple):
    """How far a store's lists of changes and of erased identities had got."""

    changes: int
    erased: int


class Narrowing(NamedTuple):
    scope: str | None = None
    project: str | None = None


class SyncTable(Table):
    def position(self) -> Position:
        """Only the user's own rows count. On a server, another's later row may be committed before one of ours."""
        sql = f"SELECT coalesce((SELECT id FROM {{}} WHERE {self._unindexed}user_id = $1 ORDER BY id DESC LIMIT 1), 0)"
        return Position(*(self._one(sql.format(table), self._owner.user)[0] for table in Position._fields))

    def earlier(self, narrowing: str) -> dict[str, Position]:
        """Return the syncs that this one can go on from, by their tokens, the latest first."""
        sql = """SELECT token, changes_through, erased_through FROM syncs
                 WHERE user_id = $1 AND narrowing = $2 ORDER BY id DESC"""
        return {token: Position(*rest) for token, *rest in self._all(sql, self._owner.user, narrowing)}

    def latest(self) -> tuple[str, float] | None:
        return self._one("SELECT peer, at FROM syncs WHERE user_id = $1 ORDER BY id DESC LIMIT 1", self._owner.user)

    def start_noting(self) -> None:
        self._change("UPDATE users SET syncs = 1 WHERE id = $1 AND syncs = 0", self._owner.user)

    def finish(self, token: str, narrowing: str, peer: str, position: Position) -> None:
        """Note a sync. A few before it stay, in case the other store is stopped before it has noted this one."""
        user, now = self._owner.user, time.time()
        with self._database.write() as db:
            through = {"changes_through": position.changes, "erased_through": position.erased}
            self._insert("syncs", user_id=user, token=token, narrowing=narrowing, peer=peer, at=now, **through)
            same = "FROM syncs WHERE user_id = $1 AND peer = $2 AND narrowing = $3"
            latest = f"SELECT id {same} ORDER BY id DESC LIMIT {_KEPT_FOR_A_PEER}"
            db.execute(f"DELETE {same} AND id NOT IN ({latest})", (user, peer, narrowing))
            db.execute("DELETE FROM syncs WHERE user_id = $1 AND at < $2", (user, now - _KEPT_FOR))
            # The last row stays, since it is what tells the position.
            oldest = "SELECT min(changes_through) FROM syncs WHERE user_id = $1"
            db.execute(f"DELETE FROM changes WHERE user_id = $1 AND id < ({oldest})", (user,))

    def credit(self, after: int, token: str) -> None:
        """Note that a sync brought the latest changes, so that they are not sent back."""
        self._change("UPDATE changes SET token = $1 WHERE id > $2 AND user_id = $3", token, after, self._owner.user)

    def rows(
        self, kind: Kind, narrowing: Narrowing, span: tuple[int, int] | None, tokens: Collection[str]
    ) -> list[int]:
        """Return the exchanges, occasions or calls to send: all, or those that changed in a span of the list."""
        table = _SESSIONS if kind == "exchanges" else kind
        where = [f"{self._unindexed if span else ''}user_id = $1"]
        given: list[object] = [self._owner.user, *(tokens if span else ())]
        for column, value in (each for each in narrowing._asdict().items() if each[1] is not None):
            given.append(value)
            where.append(f"{self._unindexed}{column} = ${len(given)}")
        if kind == "exchanges":
            where.append("status != 'open' AND to_remember = 0 AND uid != ''")
        select = f"SELECT {kind}.id FROM {table} WHERE {' AND '.join(where)}"
        if span is None:
            return sorted(self._column(select, *given))

        def changed(of: Kind) -> str:
            return f"""SELECT row_id FROM changes WHERE id > {span[0]} AND id <= {span[1]} AND kind = '{of}'
                       AND token NOT IN ({placeholders(list(tokens), 1)})"""

        found = self._column(f"{select} AND {kind}.id IN ({changed(kind)})", *given)
        if kind == "mentions":  # an exchange's memories may have gone ahead of it, and any occasion can carry a change
            turns = f"SELECT id FROM turns WHERE exchange_id IN ({changed('exchanges')})"
            found |= self._column(f"{select} AND turn_id IN ({turns})", *given)
            carriers = f"{select} AND memory_id IN ({changed('memories')}) GROUP BY memory_id"
            found |= self._column(carriers.replace("mentions.id", "max(mentions.id)", 1), *given)
        return sorted(found)

    def occasions(self, ids: Iterable[int]) -> list[dict[str, Any]]:
        columns = ("mentions.uid", "memory_id", "scope", "private", "turns.uid AS turn_uid")
        rest = f"FROM mentions LEFT JOIN turns ON turns.id = turn_id WHERE mentions.id IN ({id_list(ids)})"
        return self._dicts(columns, f"{rest} ORDER BY mentions.id")

    def worked(self, memories: Iterable[int]) -> dict[int, dict[str, Any]]:
        joins = " ".join(f"LEFT JOIN memories AS {each} ON {each}.id = own.{each}" for each in _LINKS)
        links = ", ".join(f"{each}.scope, {each}.fingerprint" for each in _LINKS)
        sql = f"""SELECT own.id, own.fingerprint, own.question_share, own.lasting, own.steering, own.sensitive,
                         own.reader, {links} FROM memories AS own {joins} WHERE own.id IN ({id_list(memories)})"""
        return {
            row[0]: {
                "fingerprint": row[1].hex(),
                "traits": row[2:7],
                "links": {
                    name: (scope, fingerprint.hex())
                    for name, scope, fingerprint in zip(_LINKS, row[7::2], row[8::2], strict=True)
                    if fingerprint
                },
            }
            for row in self._all(sql)
        }

    def erased(self, after: int, through: int) -> list[str]:
        sql = f"SELECT uid FROM erased WHERE id > $2 AND id <= $3 AND {self._unindexed}user_id = $1"
        return sorted(self._column(sql, self._owner.user, after, through))

    def erased_among(self, uids: Iterable[str | None]) -> set[str]:
        sql = "SELECT uid FROM erased WHERE user_id = $1 AND uid IN ({})"
        return {uid for (uid,) in self._in_batches(sql, filter(None, uids), self._owner.user)}

    def note_erased(self, uids: Iterable[str]) -> None:
        with self._database.write() as db:
            sql = "INSERT INTO erased (user_id, uid) VALUES ($1, $2) ON CONFLICT DO NOTHING"
            db.executemany(sql, [(self._owner.user, uid) for uid in uids])

    def start_afresh(self, erased: Iterable[str]) -> None:
        """After a restore, know only these as erased, and no earlier sync."""
        with self._database.write() as db:
            for table in ("erased", "syncs"):
                db.execute(f"DELETE FROM {table} WHERE user_id = $1", (self._owner.user,))
            self.note_erased(erased)

    def exchanges(self, uids: Iterable[str | None]) -> dict[str, dict[str, Any]]:
        return self._by_uid("exchanges", _SESSIONS, ("name", "project", "status"), uids)

    def turns(self, uids: Iterable[str | None]) -> dict[str, dict[str, Any]]:
        return self._by_uid("turns", TURNS, ("exchange_id", "text", "source"), uids)

    def mentions(self, uids: Iterable[str | None]) -> dict[str, dict[str, Any]]:
        return self._by_uid("mentions", "mentions", ("memory_id", "turn_id", "session", "project"), uids)

    def _by_uid(self, kind: str, table: str, columns: tuple[str, ...], uids: Iterable[str | None]) -> dict[str, Any]:
        sql = f"""SELECT {kind}.uid, {kind}.id, {", ".join(columns)} FROM {table}
                  WHERE {self._unindexed}user_id = $1 AND {kind}.uid IN ({{}})"""
        rows = self._in_batches(sql, filter(None, uids), self._owner.user)
        return {row[0]: dict(zip(("id", *columns), row[1:], strict=True)) for row in rows}

    def memory(self, memory: int) -> dict[str, Any]:
        """Return what a sync may change of a memory, whatever its scope."""
        columns = ("id", "uid", "scope", "fingerprint", "at", "session", "importance", *_DECIDED)
        strength = ("weight", "gamma", "turn", "activations", "long_term")
        return self._dicts((*columns, *strength), "FROM memories JOIN weights ON memory_id = id WHERE id = $1", memory)[
            0
        ]

    def set(self, table: str, row: int, columns: Mapping[str, object]) -> None:
        """Write what another store decided, with no new stamp."""
        assignments = ", ".join(f"{name} = ${number}" for number, name in enumerate(columns, 2))
        self._change(f"UPDATE {table} SET {assignments} WHERE id = $1", row, *columns.values())

    def add_mark(self, memory: int, occasion: int, columns: Mapping[str, object]) -> None:
        self._insert("standing", memory_id=memory, mention_id=occasion, user_id=self._owner.user, **columns)

    def remove_marks(self, ids: Iterable[int]) -> None:
        self._change(f"DELETE FROM standing WHERE id IN ({id_list(ids)})")

    def note(self, kind: Kind, row: int) -> None:
        with self._database.write() as db:
            note_changed(db, self._owner.user, kind, "id = $1", row)
