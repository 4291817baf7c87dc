"""Finds every copy of what is to be forgotten, and removes it."""

import json
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..records import MACHINE_SPEAKERS, USER
from ..text.cleaning import folded
from ..text.speech import is_small_talk
from .database import Connection, Database, Owner, among, marks, scan
from .keywords import KeywordTable
from .table import Table
from .transcript import TURNS, TranscriptTable
from .writer import Writer

# Names that outlive a conversation. One that holds the forgotten text is replaced.
_LABELS = (
    ("sessions", "name"),
    ("sessions", "project"),
    ("standing", "project"),
    ("memories", "session"),
    ("mentions", "session"),
    ("ledger", "session"),
    ("ledger", "script"),
    ("ledger_totals", "session"),
    ("ledger_totals", "script"),
)

Holds = Callable[..., bool]


@dataclass
class Selection:
    """What is to go. An exchange takes along the memories that nothing else gave."""

    memories: set[int] = field(default_factory=set[int])
    exchanges: set[int] = field(default_factory=set[int])
    inputs: set[int] = field(default_factory=set[int])
    variables: set[tuple[str, str, str]] = field(default_factory=set[tuple[str, str, str]])
    labels: set[str] = field(default_factory=set[str])
    keywords: set[str] = field(default_factory=set[str])
    mentions: set[int] = field(default_factory=set[int])

    def __bool__(self) -> bool:
        return any(vars(self).values())


class Erasure(Table):
    def __init__(self, database: Database, owner: Owner, writer: Writer) -> None:
        super().__init__(database, owner)
        self._writer = writer

    def of_memories(self, ids: Iterable[int]) -> Selection:
        return self._completed(Selection(memories=set(ids)))

    def of_session(self, session: str) -> Selection:
        within, key = self._reach()
        named = marks([session], after=len(key))
        exchanges = self._column(f"SELECT exchange_id FROM {TURNS} WHERE {within} AND name = {named}", *key, session)
        mentions = self._column(f"SELECT id FROM mentions WHERE {within} AND session = {named}", *key, session)
        return self._completed(Selection(exchanges=exchanges, mentions=mentions))

    def of_everything(self) -> Selection:
        within, key = self._reach()
        variables = self._all(f"SELECT scope, script, name FROM variables WHERE {within}", *key)
        return Selection(
            memories=self._column(f"SELECT id FROM memories WHERE {within}", *key),
            exchanges=self._column(f"SELECT exchange_id FROM {TURNS} WHERE {within}", *key),
            inputs=self._column(f"SELECT id FROM inputs WHERE {within}", *key),
            variables=set(variables),
        )

    def containing(self, text: str) -> Selection:
        """In every scope of the user's."""
        holds, user = _finder(text), self._owner.user
        turns = f"SELECT turns.id, exchange_id, text, source FROM {TURNS} WHERE {self._unindexed}user_id = $1"
        found = Selection(
            memories=set(self._memories_that(holds, reach=2 * len(text) + 20)),
            exchanges={row[1] for row in self._rows(turns, "turns.id") if holds(*row[2:])},
        )
        tasks = "SELECT exchange_id, goals, folder FROM tasks JOIN turns ON turns.id = turn_id WHERE user_id = $1"
        found.exchanges |= {row[0] for row in self._all(tasks, user) if holds(row[2], *_values(row[1]))}
        found.keywords = set(filter(holds, self._column("SELECT keyword FROM keywords WHERE user_id = $1", user)))
        for table, column in _LABELS:
            found.labels |= set(
                filter(holds, self._column(f"SELECT DISTINCT {column} FROM {table} WHERE user_id = $1", user))
            )
        return self._completed(found, holds)

    def erase(self, selection: Selection) -> None:
        user, exchanges = self._owner.user, among(selection.exchanges)
        with self._database.write() as db:
            turns = self._column(f"SELECT id FROM turns WHERE exchange_id IN ({exchanges})")
            self._note_digests(db, selection)
            db.execute(f"DELETE FROM mentions WHERE id IN ({among(selection.mentions)}) AND turn_id IS NULL")
            self._writer.remove(selection.memories)
            self._writer.take_back(turns)
            for exchange in selection.exchanges:
                TranscriptTable(self._database, self._owner).remove(exchange)
            db.execute(f"DELETE FROM inputs WHERE id IN ({among(selection.inputs)})")
            sql = "DELETE FROM variables WHERE user_id = $1 AND scope = $2 AND script = $3 AND name = $4"
            db.executemany(sql, [(user, *key) for key in selection.variables])
            KeywordTable(self._database, self._owner).drop(selection.keywords)
            renamed = [(f"renamed-{secrets.token_hex(4)}", user, label) for label in selection.labels]
            for table, column in _LABELS:
                db.executemany(f"UPDATE {table} SET {column} = $1 WHERE user_id = $2 AND {column} = $3", renamed)

    def texts(self, selection: Selection, limit: int) -> list[tuple[int, str]]:
        """The first of its memories, whatever their scope."""
        listed = among(sorted(selection.memories)[:limit])
        return self._all(f"SELECT id, text FROM memories WHERE id IN ({listed}) ORDER BY id")

    def forgotten(self, digests: list[bytes]) -> set[bytes]:
        return self._column(f"SELECT digest FROM forgotten WHERE digest IN ({marks(digests) or 'NULL'})", *digests)

    def _memories_that(self, holds: Holds, reach: int) -> Iterator[int]:
        select = f"""SELECT id, text, summary, source, ref, speaker, keywords, terms, origin
                     FROM memories WHERE {self._unindexed}user_id = $1"""
        before: tuple[int, str, str | None] = (0, "", None)
        for memory, text, summary, source, ref, speaker, keywords, terms, origin in self._rows(select, "id"):
            name = None if speaker in (USER, *MACHINE_SPEAKERS) else speaker
            if holds(text, summary, source, ref, name, "|".join(f"{keywords} {terms}".split())):
                yield memory
            elif (
                (origin or (source and source == before[2]))
                and holds(f"{before[1]} {text[:reach]}")
                and not holds(before[1])
            ):
                yield from (before[0], memory)  # it stands across the cut between two passages
            before = memory, text[-reach:], source

    def _completed(self, found: Selection, holds: Holds = lambda *_: False) -> Selection:
        """With the exchanges behind its memories, the memories that only those gave, and the copies of both."""
        said_in = f"SELECT turn_id FROM mentions WHERE memory_id IN ({among(found.memories)})"
        found.exchanges |= self._column(f"SELECT exchange_id FROM turns WHERE id IN ({said_in})")
        turns = f"SELECT id FROM turns WHERE exchange_id IN ({among(found.exchanges)})"
        found.mentions |= self._column(f"SELECT id FROM mentions WHERE turn_id IN ({turns})")
        going = among(found.mentions)
        touched = f"SELECT memory_id FROM mentions WHERE id IN ({going})"
        staying = f"SELECT memory_id FROM mentions WHERE memory_id IN ({touched}) AND id NOT IN ({going})"
        found.memories |= self._column(f"{touched} EXCEPT {staying}")

        said = self._column(f"SELECT text FROM turns WHERE id IN ({turns}) AND role IN ('user', 'assistant')")
        said |= self._column(f"SELECT text FROM memories WHERE id IN ({among(found.memories)})")
        copies = set(map(folded, said))
        for line, typed in self._rows("SELECT id, text FROM inputs WHERE user_id = $1", "id"):
            # A slash command's argument, as in /remember, is the same text.
            if holds(typed) or not copies.isdisjoint((folded(typed), folded(typed).partition(" ")[2])):
                found.inputs.add(line)
        saved = self._all("SELECT scope, script, name, value FROM variables WHERE user_id = $1", self._owner.user)
        found.variables = {row[:3] for row in saved if holds(*row[1:]) or folded(row[3]) in copies}
        return found

    def _note_digests(self, db: Connection, selection: Selection) -> None:
        for sql in (
            f"SELECT role, text FROM turns WHERE exchange_id IN ({among(selection.exchanges)}) AND role != 'tool'",
            f"SELECT speaker, text FROM memories WHERE id IN ({among(selection.memories)})",
            f"SELECT DISTINCT 'session', name FROM {TURNS} WHERE exchange_id IN ({among(selection.exchanges)})",
        ):
            # One forgotten "thanks" must not stand for all others.
            digests = [(self._owner.digest(*row),) for row in db.execute(sql).fetchall() if not is_small_talk(row[1])]
            db.executemany("INSERT INTO forgotten VALUES ($1) ON CONFLICT DO NOTHING", digests)

    def _reach(self) -> tuple[str, tuple[object, ...]]:
        """A scope forgets only what is its own. With none, it is all of the user's."""
        if self._owner.scope:
            return "user_id = $1 AND scope = $2", self._owner.key
        return "user_id = $1", (self._owner.user,)

    def _rows(self, select: str, key: str) -> Iterator[Any]:
        return (row for page in scan(self._database, select, key, (self._owner.user,)) for row in page)


def _values(document: str) -> list[str]:
    """The strings in JSON, without its keys."""
    return [text for text, colon in re.findall(r'"((?:[^"\\]|\\.)*)"(:?)', document) if not colon]


def _finder(text: str) -> Holds:
    """Tool calls and task state hold text as JSON spells it."""
    cased = {text, text.lower(), text.upper(), text.title()}
    spellings = {
        folded(text),
        *(folded(json.dumps(each, ensure_ascii=plain)[1:-1]) for each in cased for plain in (False, True)),
    }

    def holds(*values: str | None) -> bool:
        whole = folded("\0".join(filter(None, values)))
        return any(spelling in whole for spelling in spellings)

    return holds
