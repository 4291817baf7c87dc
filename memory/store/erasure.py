"""Erases what is to be forgotten, and keeps its hashes so that no import brings it back."""

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from ..base.text import clean, storable
from ..understand.needle import is_commonplace
from .changes import derived_uid, note_changed
from .columns import LABELS, columns_of, owned
from .database import Database, Owner, Table, id_list
from .keywords import KeywordTable
from .standing import REVOCATION, RULE_KIND
from .transcript import TURNS, TranscriptTable, turns_beside
from .writer import Writer

RENAMED = "renamed-"

Said = tuple[str, str]
"""A role and a text."""


@dataclass
class Selection:
    """The rows that are to be erased. An exchange takes along the memories that nothing else gave."""

    memories: set[int] = field(default_factory=set[int])
    exchanges: set[int] = field(default_factory=set[int])
    blanked: dict[int, tuple[str, str | None]] = field(default_factory=dict[int, tuple[str, str | None]])
    """Turns of exchanges that stay, each with what is left of its text and source."""
    inputs: set[int] = field(default_factory=set[int])
    variables: set[tuple[str, str, str]] = field(default_factory=set[tuple[str, str, str]])
    labels: set[tuple[str, str]] = field(default_factory=set[tuple[str, str]])
    """The scope and name of each session, script or project."""
    keywords: set[str] = field(default_factory=set[str])
    mentions: set[int] = field(default_factory=set[int])

    def __bool__(self) -> bool:
        return any(vars(self).values())


class Erasure(Table):
    def __init__(self, database: Database, owner: Owner) -> None:
        super().__init__(database, owner)
        self._writer = Writer(database, owner)

    def erase(self, selection: Selection) -> None:
        user, exchanges = self._owner.user, id_list(selection.exchanges)
        with self._database.write() as db:
            turns = self._column(f"SELECT id FROM turns WHERE exchange_id IN ({exchanges})")
            Forgotten(self._database, self._owner).add(self._to_hash(selection))
            self._writer.remove(selection.memories, keep_superseded=True)
            self._writer.take_back(turns, selection.mentions, keep_superseded=True)
            for exchange in selection.exchanges:
                TranscriptTable(self._database, self._owner).remove(exchange)
            db.execute(f"DELETE FROM inputs WHERE id IN ({id_list(selection.inputs)})")
            sql = "DELETE FROM variables WHERE user_id = $1 AND scope = $2 AND script = $3 AND name = $4"
            db.executemany(sql, [(user, *key) for key in selection.variables])
            KeywordTable(self._database, self._owner).drop(selection.keywords)
            blanks = [(*left, turn) for turn, left in selection.blanked.items()]
            db.executemany("UPDATE turns SET text = $1, source = $2 WHERE id = $3", blanks)
            blanked = f"id IN (SELECT exchange_id FROM turns WHERE id IN ({id_list(selection.blanked)}))"
            note_changed(db, user, "exchanges", blanked)
            db.execute(f"DELETE FROM media WHERE turn_id IN ({id_list(selection.blanked)})")
            # A task's goals and results may hold the blanked text.
            db.execute(f"DELETE FROM tasks WHERE turn_id IN ({turns_beside(selection.blanked)})")
            for scope, label in selection.labels:
                self.rename(scope, label, f"{RENAMED}{secrets.token_hex(4)}")

    def texts(self, selection: Selection, limit: int) -> list[tuple[int, str]]:
        """Return the id and text of the selection's first memories, whatever their scope."""
        listed = id_list(sorted(selection.memories)[:limit])
        return self._all(f"SELECT id, text FROM memories WHERE id IN ({listed}) ORDER BY id")

    def pins(self, selection: Selection) -> list[int]:
        sql = f"SELECT id FROM memories WHERE id IN ({id_list(selection.memories)}) AND pinned = 1"
        return sorted(self._column(sql))

    def left_without_successor(self, selection: Selection) -> list[int]:
        """Return the memories that stay, and whose every successor is erased."""
        going = id_list(selection.memories)
        sql = f"SELECT id, superseded_by FROM memories WHERE superseded_by IN ({going}) OR id IN ({going})"
        successor: dict[int, int | None] = dict(self._all(sql))

        def loses_all(memory: int) -> bool:
            seen = {memory}
            while (later := successor[memory]) in selection.memories and later not in seen:
                seen.add(memory := later)
            return later is None or later in seen

        return sorted(filter(loses_all, successor.keys() - selection.memories))

    def has_rules(self, selection: Selection) -> bool:
        """Tell whether the selection holds a rule or the revocation of one."""
        turns = f"SELECT id FROM turns WHERE exchange_id IN ({id_list(selection.exchanges)})"
        sql = f"""SELECT 1 FROM standing WHERE kind IN ($1, $2) AND mention_id IN (
                      SELECT id FROM mentions WHERE memory_id IN ({id_list(selection.memories)})
                      UNION ALL SELECT id FROM mentions WHERE id IN ({id_list(selection.mentions)})
                      UNION ALL SELECT id FROM mentions WHERE turn_id IN ({turns})) LIMIT 1"""
        return self._one(sql, RULE_KIND, REVOCATION) is not None

    def rename(self, scope: str, label: str, name: str) -> None:
        """Replace a forgotten label. A project loses its aliases, which would lead to the old one."""
        user = self._owner.user
        with self._database.write() as db:
            for table, column in columns_of(*LABELS):
                if table != "project_aliases":
                    own = f"{column} = $1 AND {owned(table, f'user_id = {user} AND scope = $2')}"
                    if table in ("mentions", "exchanges", "ledger"):
                        note_changed(db, user, table, own, label, scope)
                    elif table == "sessions":
                        note_changed(
                            db, user, "exchanges", f"session_id IN (SELECT id FROM sessions WHERE {own})", label, scope
                        )
                    db.execute(f"UPDATE {table} SET {column} = $3 WHERE {own}", (label, scope, name))
                elif not scope:
                    sql = "DELETE FROM project_aliases WHERE user_id = $1 AND project = $2 RETURNING alias"
                    aliases = db.execute(sql, (user, label)).fetchall()
                    sql = "INSERT INTO erased (user_id, uid) VALUES ($1, $2) ON CONFLICT DO NOTHING"
                    db.executemany(sql, [(user, derived_uid("alias", each, label)) for (each,) in aliases])

    def _to_hash(self, selection: Selection) -> list[Said]:
        """Return all that an import or a restore must recognise as forgotten."""
        said: list[Said] = []
        for sql in (
            f"SELECT role, text FROM turns WHERE exchange_id IN ({id_list(selection.exchanges)}) AND role != 'tool'",
            f"SELECT speaker, text FROM memories WHERE id IN ({id_list(selection.memories)})",
            f"SELECT DISTINCT 'session', name FROM {TURNS} WHERE exchange_id IN ({id_list(selection.exchanges)})",
        ):
            said += (row for row in self._all(sql) if not is_commonplace(row[1]))  # one "thanks" must not stand for all
        typed = self._all(f"SELECT text FROM inputs WHERE id IN ({id_list(selection.inputs)})")
        saved = self._all("SELECT scope, script, name, value FROM variables WHERE user_id = $1", self._owner.user)
        said += (as_said("input", row) for row in typed)
        said += (as_said("variable", row) for row in saved if row[:3] in selection.variables)
        return said + [as_said("label", each) for each in selection.labels]


def as_said(kind: str, fields: Iterable[str]) -> Said:
    """Return what is hashed for a row that is no turn. No speaker has its role, as a name never holds a NUL."""
    return f"\0{kind}", "\0".join(fields)


class Forgotten(Table):
    def among(self, said: Iterable[Said]) -> set[Said]:
        """Return those of the roles and texts that were forgotten, here or in a store that the user moved from.

        A hash cannot be salted anew, so each text is tried with every salt that the user has had. It is tried masked
        and as it is, since an earlier release may have stored what is masked now.
        """
        with self._database.read():
            if not self.has_any():
                return set()
            owners = [replace(self._owner, salt=salt) for salt in self.salts()]
            forms = [(each, text) for each in set(said) for text in {clean(each[1]), storable(each[1])}]
            tried = [(owner.digest(each[0], text), each) for each, text in forms for owner in owners]
            known = self.known([digest for digest, _ in tried])
        return {each for digest, each in tried if digest in known}

    def known(self, digests: Sequence[bytes]) -> set[bytes]:
        """Return those of the digests that are of something forgotten."""
        return {each for (each,) in self._in_batches("SELECT digest FROM forgotten WHERE digest IN ({})", digests)}

    def add(self, said: Iterable[Said]) -> None:
        self.adopt((), (self._owner.digest(*each) for each in said))

    def has_any(self) -> bool:
        return self._one("SELECT 1 FROM forgotten LIMIT 1") is not None

    def salts(self) -> list[bytes]:
        former = self._column("SELECT salt FROM former_salts WHERE user_id = $1", self._owner.user)
        return sorted({self._owner.salt, *former})

    def digests(self) -> list[bytes]:
        """Return the hashes of every user: a hash names no owner, and tells nothing without its salt."""
        return sorted(self._column("SELECT digest FROM forgotten"))

    def adopt(self, salts: Iterable[bytes], digests: Iterable[bytes]) -> None:
        with self._database.write() as db:
            former = [(self._owner.user, salt) for salt in salts if salt != self._owner.salt]
            db.executemany("INSERT INTO former_salts (user_id, salt) VALUES ($1, $2) ON CONFLICT DO NOTHING", former)
            sql = "INSERT INTO forgotten (digest) VALUES ($1) ON CONFLICT DO NOTHING"
            db.executemany(sql, [(digest,) for digest in digests])
