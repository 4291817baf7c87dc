"""Checks and rebuilds what is derived from the memories' text, for every user of a store."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ..method import Vectors
from .database import Database, Owner, scan
from .lexicon import Entry, Lexicon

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


def index_faults(database: Database) -> list[str]:
    with database.read() as db:
        return [f"{count:,} {fault}" for fault, sql in _CHECKS.items() if (count := db.execute(sql).fetchone()[0])]


def count_unstaged(database: Database, model: str) -> int:
    with database.read() as db:
        return db.execute(f"SELECT count(*) {_UNSTAGED}", (model,)).fetchone()[0]


def unstaged(database: Database, model: str) -> Iterator[list[tuple[int, str]]]:
    """Pages of ids and texts."""
    return scan(database, f"SELECT id, text {_UNSTAGED}", "id", (model,))


def stage(database: Database, model: str, ids: Sequence[int], vectors: Vectors) -> None:
    with database.write() as db:
        db.executemany(
            """INSERT INTO staged_vectors SELECT id, $1, $2 FROM memories WHERE id = $3
               ON CONFLICT (memory_id) DO UPDATE SET model = excluded.model, vector = excluded.vector""",
            [(model, vector.astype("<f4").tobytes(), memory) for memory, vector in zip(ids, vectors, strict=True)],
        )


def adopt_staged(database: Database, model: str) -> bool:
    """Switch to the staged vectors in one transaction. False if a memory has none yet."""
    with database.write(everyone=True) as db:
        if count_unstaged(database, model):
            return False
        for table in ("vectors", "vector_blocks", "postings", "terms", "tallies"):
            db.execute(f"DELETE FROM {table}")
        staged = """SELECT id, scope, speaker, terms, vector, user_id
                    FROM memories JOIN staged_vectors ON memory_id = id WHERE true"""
        for page in scan(database, staged, "id"):
            by_owner: defaultdict[Owner, list[Entry]] = defaultdict(list)
            for memory, scope, speaker, terms, vector, user in page:
                by_owner[Owner(user, scope, b"")].append(
                    Entry(memory, scope, speaker, terms.split(), np.frombuffer(vector, "<f4"))
                )
            for owner, entries in by_owner.items():
                database.vectors(owner).add(db, [(entry.memory, entry.vector) for entry in entries])
                Lexicon(database, owner).add(entries)
        db.execute("DELETE FROM staged_vectors")
        db.execute("DELETE FROM meta WHERE key = 'embedding_model'")
        db.execute("INSERT INTO meta VALUES ('embedding_model', $1)", (model,))
        return True
