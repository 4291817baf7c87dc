"""The passages of imported documents, by the file that they came from."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..records import DOCUMENT
from .database import among
from .table import Table

# A file that was attached to a message is a record of that moment, and no note.
_IMPORTED = """speaker = 'document' AND EXISTS (
    SELECT 1 FROM mentions LEFT JOIN turns ON turns.id = turn_id LEFT JOIN exchanges ON exchanges.id = exchange_id
    WHERE memory_id = memories.id AND coalesce(status, 'imported') = 'imported')"""


class Passage(NamedTuple):
    id: int
    scope: str
    fingerprint: bytes
    text: str
    superseded_by: int | None


class Notes(Table):
    def passages(self, source: str) -> list[Passage]:
        sql = f"""SELECT {", ".join(Passage._fields)} FROM memories
                  WHERE {self._owner.visible} AND source = $3 AND {_IMPORTED}"""
        return sorted(map(Passage._make, self._all(sql, *self._owner.key, source)))

    def texts(self, memories: Iterable[int]) -> list[tuple[str, str | None]]:
        """The text and source of those that are passages of a document, whatever their scope."""
        return self._all(
            f"SELECT text, source FROM memories WHERE id IN ({among(memories)}) AND speaker = $1", DOCUMENT
        )

    def has(self, fingerprint: bytes) -> bool:
        sql = f"SELECT 1 FROM memories WHERE {self._owner.visible} AND fingerprint = $3 AND {_IMPORTED}"
        return self._one(sql, *self._owner.key, fingerprint) is not None

    def under(self, prefix: str) -> list[str]:
        """This very scope's sources that start so, and still have a current passage."""
        sql = f"""SELECT DISTINCT source FROM memories WHERE user_id = $1 AND scope = $2
                  AND substr(source, 1, {len(prefix)}) = $3 AND superseded_by IS NULL AND {_IMPORTED}"""
        return sorted(self._column(sql, *self._owner.key, prefix))

    def holding(self, text: str) -> set[str]:
        """The sources that a passage was imported from."""
        sql = "SELECT source FROM turns WHERE digest = $1 AND source IS NOT NULL"
        return self._column(sql, self._owner.digest(DOCUMENT, text))

    def move(self, fingerprints: Mapping[int, bytes], source: str) -> None:
        """Give these memories another source, and the fingerprints that go with it."""
        with self._database.write() as db:
            for memory, fingerprint in fingerprints.items():
                sql = """UPDATE memories SET source = $3, fingerprint = $4 WHERE id = $5 AND NOT EXISTS
                         (SELECT 1 FROM memories WHERE user_id = $1 AND scope = $2 AND fingerprint = $4)"""
                db.execute(sql, (*self._owner.key, source, fingerprint, memory))
            turns = f"SELECT turn_id FROM mentions WHERE memory_id IN ({among(fingerprints)})"
            db.execute(f"UPDATE turns SET source = $1 WHERE id IN ({turns})", (source,))
