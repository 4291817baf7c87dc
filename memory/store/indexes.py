"""The indexes of the memories by word and by day, and how all indexes are checked and rebuilt.

The index by word is in plain tables. FTS5 would score by every user's rows, and PostgreSQL has no BM25.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..method import Floats, Ints, Vectors
from ..understand.dates import LONGEST_MENTION, Period
from .database import Caller, Connection, Database, Owner, Table, id_list, scan
from .memories import MemoryTable, require_embedder, stored_model

# However long the history, a query reads at most this many postings: those of its rarest terms.
_MOST_POSTINGS = 4_000
# As one string, since fetching a row for each takes several times as long.
_POSTINGS = """SELECT {string_aggregate}(CAST(memory_id AS TEXT), ' ')
    FROM (SELECT memory_id FROM postings WHERE term_id = $1 ORDER BY memory_id DESC LIMIT $2) AS latest"""

_MOST_IN_A_PERIOD = 3_000

_CHECKS = {
    "memories have no vector": "SELECT count(*) FROM memories LEFT JOIN vectors ON memory_id = id WHERE vector IS NULL",
    "blocks of vector codes are out of step": """
        SELECT count(*) FROM vector_blocks AS block WHERE length(ids) != 8 * (
            SELECT count(*) FROM vectors
            WHERE user_id = block.user_id AND scope = block.scope AND memory_id BETWEEN first_id AND last_id)""",
    "memories are miscounted": "SELECT abs((SELECT count(*) FROM memories) - coalesce(sum(memories), 0)) FROM tallies",
    "index entries point to no memory": """
        SELECT count(*) FROM postings WHERE NOT EXISTS (SELECT 1 FROM memories WHERE id = memory_id)""",
    "terms are miscounted": """
        SELECT count(*) FROM terms WHERE memories != (SELECT count(*) FROM postings WHERE term_id = id)""",
    "memories are missing from the index": """
        SELECT count(*) FROM (SELECT id FROM memories WHERE terms != '' EXCEPT SELECT memory_id FROM postings) AS t""",
}
_UNSTAGED = "FROM memories WHERE NOT EXISTS (SELECT 1 FROM staged_vectors WHERE memory_id = id AND model = $1)"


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
        """Add the entries to the counts of terms and speakers, or subtract them. Return their postings."""
        by_speaker: defaultdict[tuple[str, str], list[Entry]] = defaultdict(list)
        by_term: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        for entry in entries:
            by_speaker[entry.scope, entry.speaker].append(entry)
            for term in set(entry.terms):
                by_term[entry.scope, term].append(entry.memory)
        for key, own in by_speaker.items():
            self._tally(db, (self._owner.user, *key), own, sign)
        sql = """INSERT INTO terms (user_id, scope, term, memories) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (user_id, scope, term) DO UPDATE SET memories = terms.memories + excluded.memories
                 RETURNING id"""
        keys = sorted(by_term)
        terms = self._each(sql, ((self._owner.user, *key, sign * len(by_term[key])) for key in keys))
        return [(term, memory) for key, [(term,)] in zip(keys, terms, strict=True) for memory in by_term[key]]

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
        """Return the sums over all visible memories, or None if there are no memories."""
        sql = f"SELECT memories, terms, speaker, vector_sum FROM tallies WHERE {self._owner.visible}"
        if not (rows := self._all(sql, *self._owner.key)):
            return None
        memories, terms, speakers, sums = zip(*rows, strict=True)
        vector_sum = np.sum([np.frombuffer(each, dtype="<f8") for each in sums], axis=0)
        return Totals(sum(memories), sum(terms), frozenset(speakers), vector_sum)

    def frequencies(self, terms: Sequence[str]) -> Counter[str]:
        """Return how many memories hold each term."""
        counts: Counter[str] = Counter()
        for _, term, memories in self._known(terms):
            counts[term] += memories
        return counts

    def has_any(self, terms: Sequence[str]) -> bool:
        return bool(self._known(terms))

    def matching(self, weights: Mapping[str, float], limit: int) -> list[int]:
        """Return the memories whose terms weigh most. The later of two equals comes first."""
        found, worth = np.empty(0, np.int64), np.empty(0)
        known = sorted(self._known(list(weights)), key=lambda row: (row[2], row[1]))
        before = accumulate((memories for *_, memories in known), initial=0)
        wanted = [(row[0], _MOST_POSTINGS - taken) for row, taken in zip(known, before, strict=False)]
        lists = self._each(self._database.dialect.fill(_POSTINGS), (each for each in wanted if each[1] > 0))
        for (_, term, _), [(listed,)] in zip(known, lists, strict=False):
            holding = np.fromstring(listed or "", np.int64, sep=" ")
            found, worth = np.append(found, holding), np.append(worth, np.full(len(holding), weights[term]))
        ids, places = np.unique(found, return_inverse=True)
        best: list[int] = ids[np.lexsort((-ids, -np.bincount(places, worth)))].tolist()
        if self._owner.caller.code_only:
            best = list(filter(MemoryTable(self._database, self._owner).seen(best).__contains__, best))
        return best[:limit]

    def _known(self, terms: Sequence[str]) -> list[tuple[int, str, int]]:
        sql = f"SELECT id, term, memories FROM terms WHERE {self._owner.visible} AND term IN ({{}})"
        return self._in_batches(sql, dict.fromkeys(terms), *self._owner.key)


class Dates(Table):
    def add(self, memory: int, day: Period, mentions: Sequence[Period]) -> None:
        rows = [(memory, 0, *day, self._owner.user), *((memory, 1, *each, self._owner.user) for each in mentions)]
        with self._database.write() as db:
            db.executemany("INSERT INTO dates VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING", rows)

    def within(self, said: Sequence[Period], mentioned: Sequence[Period], ids: Iterable[int] | None = None) -> set[int]:
        """Return the memories, of any scope, that were said in a period of `said` or speak of one of `mentioned`."""
        overlaps = [
            f"""mentioned = {is_mention} AND last_day >= {first}
                AND first_day BETWEEN {first - is_mention * LONGEST_MENTION} AND {last}"""
            for is_mention, periods in enumerate((said, mentioned))
            for first, last in periods
        ]
        if not overlaps:
            return set()
        if ids is None:
            user, latest = self._owner.user, f"ORDER BY first_day DESC LIMIT {_MOST_IN_A_PERIOD}"
            queries = [f"SELECT memory_id FROM dates WHERE user_id = {user} AND {each} {latest}" for each in overlaps]
        else:
            queries = [f"SELECT memory_id FROM dates WHERE memory_id IN ({id_list(ids)}) AND ({' OR '.join(overlaps)})"]
        with self._database.read() as db:
            return {memory for sql in queries for (memory,) in db.execute(sql).fetchall()}

    def said_between(self, since: datetime | None, until: datetime | None) -> list[int]:
        """Return the visible memories said from `since` to just before `until`, in the order of saying."""
        # A memory's day is that of its own zone, which can be a day or two off.
        first, last = since.toordinal() - 2 if since else 0, until.toordinal() + 2 if until else date.max.toordinal()
        sql = f"""SELECT memory_id, at FROM mentions WHERE {self._unindexed}{self._owner.visible}
                  AND {self._owner.may_get_occasion} AND memory_id IN (
                      SELECT memory_id FROM dates
                      WHERE user_id = $1 AND mentioned = 0 AND first_day BETWEEN $3 AND $4)"""
        said = sorted(
            (datetime.fromisoformat(at), memory) for memory, at in self._all(sql, *self._owner.key, first, last)
        )
        return list(dict.fromkeys(memory for at, memory in said if (since or at) <= at and not (until and at >= until)))


def index_faults(database: Database) -> list[str]:
    with database.read() as db:
        return [f"{count:,} {fault}" for fault, sql in _CHECKS.items() if (count := db.execute(sql).fetchone()[0])]


def count_unstaged(database: Database, model: str) -> int:
    with database.read() as db:
        return db.execute(f"SELECT count(*) {_UNSTAGED}", (model,)).fetchone()[0]


def unstaged(database: Database, model: str) -> Iterator[list[tuple[int, str]]]:
    """Yield pages of the ids and texts of the memories that have no vector of this model yet."""
    return scan(database, f"SELECT id, text {_UNSTAGED}", "id", (model,))


def stage(database: Database, model: str, ids: Sequence[int], vectors: Vectors) -> None:
    with database.write() as db:
        db.executemany(
            """INSERT INTO staged_vectors SELECT id, $1, $2 FROM memories WHERE id = $3
               ON CONFLICT (memory_id) DO UPDATE SET model = excluded.model, vector = excluded.vector""",
            [(model, vector.astype("<f4").tobytes(), memory) for memory, vector in zip(ids, vectors, strict=True)],
        )


def adopt_staged(database: Database, model: str) -> bool:
    """Switch to the staged vectors in one transaction. Return False if a memory has none yet."""
    with database.write(everyone=True) as db:
        if count_unstaged(database, model):
            return False
        if stored_model(db) != model:
            choose_model(database, model)
        _clear(db)
        staged = """SELECT id, scope, speaker, terms, vector, user_id
                    FROM memories JOIN staged_vectors ON memory_id = id WHERE true"""
        for page in scan(database, staged, "id"):
            by_owner: defaultdict[Owner, list[Entry]] = defaultdict(list)
            for memory, scope, speaker, terms, vector, user in page:
                by_owner[Owner(user, b"", Caller(scope=scope))].append(
                    Entry(memory, scope, speaker, terms.split(), np.frombuffer(vector, "<f4"))
                )
            for owner, entries in by_owner.items():
                database.vectors(owner).add(db, [(entry.memory, entry.vector) for entry in entries])
                Lexicon(database, owner).add(entries)
        db.execute("DELETE FROM staged_vectors")
        db.execute("INSERT INTO meta VALUES ('embedding_model', $1)", (model,))
        return True


def choose_model(database: Database, model: str) -> None:
    """Note that someone chose this embedding model for the store, by moving to it or by declining to leave it."""
    with database.write() as db:
        sql = "INSERT INTO meta VALUES ('chosen_model', $1) ON CONFLICT (key) DO UPDATE SET value = excluded.value"
        db.execute(sql, (model,))


def is_model_chosen(database: Database) -> bool:
    with database.read() as db:
        return bool(db.execute("SELECT 1 FROM meta WHERE key = 'chosen_model'").fetchone())


def release_empty_store(database: Database, wanted: str) -> None:
    """Make a store that has no memories new again, if it has another embedding model than this by nobody's choice."""

    def is_due(db: Connection) -> bool:
        is_other = stored_model(db) not in (None, wanted) and not is_model_chosen(database)
        return is_other and not db.execute("SELECT 1 FROM memories LIMIT 1").fetchone()

    with database.read(once=True) as db:
        if stored_model(db) in (None, wanted):
            return
    with database.read() as db:
        if not is_due(db):
            return
    with database.write(everyone=True) as db:
        if is_due(db):
            _clear(db)


def _clear(db: Connection) -> None:
    """Empty the indexes, and drop the name of the model that made them."""
    for table in ("vectors", "vector_blocks", "postings", "terms", "tallies"):
        db.execute(f"DELETE FROM {table}")
    db.execute("DELETE FROM meta WHERE key = 'embedding_model'")


class VectorSearch(Table):
    """Finds memories by meaning, among those that the caller may get."""

    def __init__(self, database: Database, owner: Owner) -> None:
        super().__init__(database, owner)
        self._index, self._memories = database.vectors(owner), MemoryTable(database, owner)

    def nearest(self, vector: Vectors, limit: int | None, within: Collection[int] | None = None) -> list[int]:
        with self._database.read() as db:
            if self._owner.caller.code_only:
                within = self._seen_near(db, vector, limit) if within is None else self._memories.seen(within)
            return self._index.nearest(db, vector, limit, within).tolist()

    def nearest_of(self, vector: Vectors, limit: int | None, seen: Collection[int]) -> list[int]:
        """As `nearest`, among memories that the caller is already known to get."""
        with self._database.read() as db:
            return self._index.nearest(db, vector, limit, seen).tolist()

    def _seen_near(self, db: Connection, vector: Vectors, limit: int | None) -> Collection[int]:
        """Listing all that a coding agent may get is slow only where that is much, and then enough of it is near."""
        near = self._memories.seen(self._index.nearest(db, vector, 3 * limit, None).tolist()) if limit else ()
        return near if limit and len(near) >= limit else self._memories.within_reach()

    def of(self, ids: Ints) -> Vectors:
        with self._database.read() as db:
            return self._index.of(db, ids)

    def stored(self, ids: Ints) -> Vectors:
        """As `of`, for work that searches nothing and so should not wait for a cache to fill."""
        with self._database.read() as db:
            return self._index.stored(db, ids)

    def require_embedder(self, name: str) -> None:
        require_embedder(self._database, name)
