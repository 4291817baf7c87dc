"""Work on a store as a whole: tidying, checks, backups, and moving it to another embedding model."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from ..base.errors import StoreError
from ..store import indexes
from ..store.database import Database
from ..store.memories import MemoryTable
from ..understand.embedder import Embedder
from ..understand.encoders import Encoders
from .moving import Move, possible_move
from .review import Reviewer
from .tidying import Tidier


class Upkeep:
    def __init__(
        self, database: Database, memories: MemoryTable, tidier: Tidier, reviewer: Reviewer, encoders: Encoders
    ) -> None:
        self._database, self._memories, self._encoders = database, memories, encoders
        self.tidy, self.tidy_if_due = tidier.tidy, tidier.tidy_if_due
        self.next_review, self.apply_review, self.finish_review = reviewer.next, reviewer.apply, reviewer.finish
        self.back_up, self.scrub = database.back_up, database.scrub

    def load_embedder(self) -> None:
        """Load the embedding model now, so that the first request does not wait for it."""
        self._encoders.latest.embedder.embed(["ready"])

    def stats(self) -> dict[str, Any]:
        return asdict(self._memories.stats()) | {"bytes": self._database.size()}

    def check(self, name: str) -> None:
        if faults := self._database.faults():
            raise StoreError(f"{name} is damaged: {faults[0]}. Put a backup back with: camer restore FILE")
        if faults := indexes.index_faults(self._database):
            command = f"camer memory reindex {self.embedding_model() or ''}".strip()  # unnamed, it might also move
            raise StoreError(f"{name} has a faulty index: {faults[0]}. Rebuild it with: {command}")

    def embedding_model(self) -> str | None:
        """Return the name of the model that made the store's vectors. A new store has none."""
        return self._memories.embedding_model()

    def possible_move(self) -> Move | None:
        return possible_move(self._database, self._memories)

    def decline_move(self) -> None:
        indexes.choose_model(self._database, self._encoders.latest.embedder.name)

    def left_to_reindex(self, embedder: Embedder) -> int:
        return indexes.count_unstaged(self._database, embedder.name)

    def reindex(self, embedder: Embedder, advance: Callable[[int], None]) -> None:
        """Embed every memory again. The old vectors stay in use until the last step, and a rerun goes on from there."""
        while not indexes.adopt_staged(self._database, embedder.name):  # other processes may still be adding
            for page in indexes.unstaged(self._database, embedder.name):
                ids, texts = zip(*page, strict=True)
                indexes.stage(self._database, embedder.name, ids, embedder.embed(texts))
                advance(len(page))
