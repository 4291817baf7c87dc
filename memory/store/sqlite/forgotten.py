"""Finds, in a backup, what the store that it replaces has forgotten."""

import sqlite3
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from ...understand.speech import is_small_talk
from ..database import Database, Owner
from ..transcript import TURNS


@dataclass(frozen=True)
class Matches:
    memories: set[int]
    exchanges: set[int]
    inputs: set[int]


class Forgotten:
    """A digest alone does not decide: the same words may stand in an exchange that was kept, or be said again."""

    def __init__(self, old: sqlite3.Connection, digests: set[bytes], users: list[tuple[int, str, bytes]]) -> None:
        self._old, self._digests = old, digests
        self.users = {name: Owner(user, "", salt) for user, name, salt in users}

    @classmethod
    def read(cls, old: sqlite3.Connection) -> "Forgotten | None":
        """None if the store is too damaged to tell."""
        try:
            digests = {digest for (digest,) in old.execute("SELECT digest FROM forgotten")}
            return cls(old, digests, old.execute("SELECT id, name, salt FROM users").fetchall())
        except sqlite3.Error:
            return None

    def carry_over(self, backup: Database) -> None:
        """A user who is newer than the backup comes along, as their digests mean nothing without their salt."""
        with backup.write(everyone=True) as db:
            users = [(name, owner.salt) for name, owner in self.users.items()]
            db.executemany("INSERT INTO users (name, salt) VALUES ($1, $2) ON CONFLICT DO NOTHING", users)
            sql = "INSERT INTO forgotten VALUES ($1) ON CONFLICT DO NOTHING"
            db.executemany(sql, [(digest,) for digest in self._digests])
            sql = """INSERT INTO former_salts (user_id, salt) SELECT id, $2 FROM users WHERE name = $1 AND salt != $2
                     ON CONFLICT DO NOTHING"""
            db.executemany(sql, users + self._former_salts())

    def matches(self, backup: Database, name: str, user: int) -> Matches:
        """`user` is the id that this name has in the backup."""
        found, owner = Matches(set(), set(), set()), self.users[name]
        if not self._digests:
            return found
        with backup.read() as db:
            sql = "SELECT id, speaker, text, scope, fingerprint FROM memories WHERE user_id = $1"
            held = "SELECT 1 FROM memories WHERE user_id = ? AND scope = ? AND fingerprint = ?"
            for memory, speaker, text, *key in db.execute(sql, (user,)).fetchall():
                if owner.digest(speaker, text) in self._digests and not self._holds(held, owner.user, *key):
                    found.memories.add(memory)
            sql = f"""SELECT exchange_id, name, role, text, at FROM {TURNS}
                      WHERE user_id = $1 AND role != 'tool' ORDER BY exchange_id"""
            for (exchange, session), turns in groupby(db.execute(sql, (user,)).fetchall(), lambda row: row[:2]):
                if self._was_erased(owner, session, [row[2:] for row in turns]):
                    found.exchanges.add(exchange)
            if not (found.memories or found.exchanges):
                return found
            # Typed lines leave no digest, so only their absence tells.
            typed = self._typed(owner)
            lines = db.execute("SELECT id, text FROM inputs WHERE user_id = $1", (user,)).fetchall()
            return replace(found, inputs={line for line, text in lines if text not in typed})

    def _was_erased(self, owner: Owner, session: str, turns: list[Any]) -> bool:
        # Small talk leaves no digest, but its session does.
        telling = [(role, text) for role, text, _ in turns if not is_small_talk(text)]
        if not all(owner.digest(*each) in self._digests for each in telling or [("session", session)]):
            return False
        sql = "SELECT 1 FROM turns WHERE digest = ? AND at = ?"
        held = [self._holds(sql, owner.digest(role, text), at) for role, text, at in turns]
        return not all(held) if telling else all(each is False for each in held)

    def _holds(self, sql: str, *parameters: object) -> bool | None:
        """None where the old store is damaged."""
        try:
            return bool(self._old.execute(sql, parameters).fetchall())
        except sqlite3.Error:
            return None

    def _former_salts(self) -> list[tuple[str, bytes]]:
        try:
            sql = "SELECT name, former_salts.salt FROM former_salts JOIN users ON id = user_id"
            return self._old.execute(sql).fetchall()
        except sqlite3.Error:
            return []

    def _typed(self, owner: Owner) -> set[str]:
        try:
            return {text for (text,) in self._old.execute("SELECT text FROM inputs WHERE user_id = ?", (owner.user,))}
        except sqlite3.Error:
            return set()
