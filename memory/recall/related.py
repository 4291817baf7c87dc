"""Memories that come into a prompt for the sake of another: later statements, and linked ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core import Core
from ..method import Vectors
from ..records import Hit, Record
from ..write.supersession import successors
from .candidates import Pool
from .later_statements import later_statements
from .links import linked


@dataclass(frozen=True)
class Related:
    core: Core
    pool: Pool
    query: Vectors
    scored: Mapping[int, Hit]

    def later(self, hits: Sequence[Hit]) -> dict[int, list[Hit]]:
        among = np.union1d(self.pool.circle, [*self.pool.found.ids, *(hit.record.id for hit in hits)])
        with self.core.store.database.read():
            found = later_statements(self.core, [hit.record for hit in hits], among, self.pool.mean)
            return {
                memory: [self._hit(each, f"a later statement on the matter of memory {memory}") for each in records]
                for memory, records in found.items()
            }

    def successors(self, hit: Hit) -> list[Hit]:
        with self.core.store.database.read():
            return [
                self._hit(each, f"it superseded memory {hit.record.id}")
                for each in successors(self.core, hit.record)[-1:]
            ]

    def linked(self, hit: Hit) -> list[Hit]:
        with self.core.store.database.read():
            found = linked(self.core, hit.record)
            return [self._hit(each, f"linked to memory {hit.record.id} by {reason}") for each, reason in found]

    def _hit(self, record: Record, note: str) -> Hit:
        if record.id in self.scored:
            return replace(self.scored[record.id], note=note)
        return Hit(
            record, "deep", 0.0, float(self.core.store.vectors(np.array([record.id]))[0] @ self.query), note=note
        )
