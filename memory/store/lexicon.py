"""The lexical index, and the statistics of one user's memories that scoring needs.

These are plain tables. FTS5 would count every user's rows in its scores, and PostgreSQL has no BM25.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..method import Floats, Vectors
from .database import Connection, marks
from .memories import MemoryTable
from .table import Table

# However long the history, a query reads at most this many postings: those of its rarest terms.
_MOST_POSTINGS = 4_000
# As one string, since fetching a row for each takes several times as long.
_POSTINGS = """SELECT {string_aggregate}(CAST(memory_id AS TEXT), ' ')
    FROM (SELECT memory_id FROM postings WHERE term_id = $1 ORDER BY memory_id DESC LIMIT $2) AS latest"""


class Entry(NamedTuple):
    memory: int
    scope: str
    speaker: str
    terms: Sequence[str]
    vector: Vectors


@dataclass(frozen=True)
class Totals:
    memories: int
    terms: int
    speakers: frozenset[str]
    vector_sum: Floats


class Lexicon(Table):
    def add(self, entries: Sequence[Entry]) -> None:
        with self._database.write() as db:
            db.executemany("INSERT INTO postings (term_id, memory_id) VALUES ($1, $2)", self._count(db, entries, 1))

    def remove(self, entries: Sequence[Entry]) -> None:
        with self._database.write() as db:
            postings = self._count(db, entries, -1)
            db.executemany("DELETE FROM postings WHERE term_id = $1 AND memory_id = $2", postings)
            db.executemany("DELETE FROM terms WHERE id = $1 AND memories = 0", {(term,) for term, _ in postings})
            db.execute("DELETE FROM tallies WHERE user_id = $1 AND memories = 0", (self._owner.user,))

    def _count(self, db: Connection, entries: Sequence[Entry], sign: int) -> list[tuple[int, int]]:
        """Count the entries in or out. Returns their postings."""
        by_speaker: defaultdict[tuple[str, str], list[Entry]] = defaultdict(list)
        by_term: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        for entry in entries:
            by_speaker[entry.scope, entry.speaker].append(entry)
            for term in set(entry.terms):
                by_term[entry.scope, term].append(entry.memory)
        for key, own in by_speaker.items():
            self._tally(db, (self._owner.user, *key), own, sign)
        postings: list[tuple[int, int]] = []
        for key, memories in sorted(by_term.items()):
            sql = """INSERT INTO terms (user_id, scope, term, memories) VALUES ($1, $2, $3, $4)
                     ON CONFLICT (user_id, scope, term) DO UPDATE SET memories = terms.memories + excluded.memories
                     RETURNING id"""
            [(term,)] = db.execute(sql, (self._owner.user, *key, sign * len(memories))).fetchall()
            postings += [(term, memory) for memory in memories]
        return postings

    def _tally(self, db: Connection, key: tuple[int, str, str], entries: Sequence[Entry], sign: int) -> None:
        sql = """DELETE FROM tallies WHERE user_id = $1 AND scope = $2 AND speaker = $3
                 RETURNING memories, terms, vector_sum"""
        before = db.execute(sql, key).fetchall()
        memories, terms = sign * len(entries), sign * sum(len(entry.terms) for entry in entries)
        vector_sum = sign * np.sum([entry.vector for entry in entries], axis=0, dtype="<f8")
        for old_memories, old_terms, old_sum in before:
            memories, terms = memories + old_memories, terms + old_terms
            vector_sum += np.frombuffer(old_sum, dtype="<f8")
        db.execute("INSERT INTO tallies VALUES ($1, $2, $3, $4, $5, $6)", (*key, memories, terms, vector_sum.tobytes()))

    def totals(self) -> Totals | None:
        """None if there are no memories."""
        sql = f"SELECT memories, terms, speaker, vector_sum FROM tallies WHERE {self._owner.visible}"
        if not (rows := self._all(sql, *self._owner.key)):
            return None
        memories, terms, speakers, sums = zip(*rows, strict=True)
        vector_sum = np.sum([np.frombuffer(each, dtype="<f8") for each in sums], axis=0)
        return Totals(sum(memories), sum(terms), frozenset(speakers), vector_sum)

    def frequencies(self, terms: Sequence[str]) -> Counter[str]:
        """How many memories hold each term."""
        counts: Counter[str] = Counter()
        for _, term, memories in self._known(terms):
            counts[term] += memories
        return counts

    def has_any(self, terms: Sequence[str]) -> bool:
        return bool(self._known(terms))

    def matching(self, weights: Mapping[str, float], limit: int) -> list[int]:
        """The memories whose terms weigh most. The later of two equals comes first."""
        found, worth = np.empty(0, np.int64), np.empty(0)
        sql = self._database.dialect.fill(_POSTINGS)
        with self._database.read() as db:
            for term_id, term, _ in sorted(self._known(list(weights)), key=lambda row: (row[2], row[1])):
                if left := _MOST_POSTINGS - len(found):
                    holding = np.fromstring(db.execute(sql, (term_id, left)).fetchone()[0], np.int64, sep=" ")
                    found, worth = np.append(found, holding), np.append(worth, np.full(len(holding), weights[term]))
        ids, places = np.unique(found, return_inverse=True)
        best: list[int] = ids[np.lexsort((-ids, -np.bincount(places, worth)))].tolist()
        if self._owner.caller.code_only:
            best = list(filter(MemoryTable(self._database, self._owner).seen(best).__contains__, best))
        return best[:limit]

    def _known(self, terms: Sequence[str]) -> list[tuple[int, str, int]]:
        if not terms:
            return []
        sql = f"SELECT id, term, memories FROM terms WHERE {self._owner.visible} AND term IN ({marks(terms, after=2)})"
        return self._all(sql, *self._owner.key, *terms)
