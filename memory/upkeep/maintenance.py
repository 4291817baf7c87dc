"""Work on a store as a whole: upkeep, checks, backups, and moving memories in and out."""

from collections.abc import Callable, Generator
from dataclasses import asdict
from functools import partial
from typing import Any

from ..base.errors import StoreError
from ..core import Core
from ..store import indexes
from ..transfer import export, importer
from ..transfer.formats import notes
from ..understand.embedder import Embedder, OnnxMiniLM
from . import review, tidying


class Maintenance:
    def __init__(self, core: Core) -> None:
        self._store, self._database, self.embedder = core.store, core.store.database, core.embedder
        self.uses_transformers = bool(core.settings.reranker) or not isinstance(core.embedder, OnnxMiniLM)
        self.tidy, self.tidy_if_due = partial(tidying.tidy, core), partial(tidying.tidy_if_due, core)
        self.next_review, self.import_source = partial(review.next_review, core), partial(importer.import_source, core)
        self.records_of_notes = partial(notes.records_of, core.store)
        self.back_up, self.scrub = self._database.back_up, self._database.scrub
        self.mark, self.counts_by_scope = core.store.mark, core.store.moving.counts
        self.is_earlier_export = partial(export.is_earlier_export, core.store)
        self.kept_copies = self._database.kept_copies

    def export(self, asked: export.Export) -> Generator[str]:
        with self._database.read():
            yield from (export.markdown_lines if asked.markdown else export.json_lines)(self._store, asked)

    def stats(self) -> dict[str, Any]:
        return asdict(self._store.memories.stats()) | {"bytes": self._database.size()}

    def check(self, name: str) -> None:
        if faults := self._database.faults():
            raise StoreError(f"{name} is damaged: {faults[0]}. Put a backup back with: camer restore FILE")
        if faults := indexes.index_faults(self._database):
            raise StoreError(f"{name} has a faulty index: {faults[0]}. Rebuild it with: camer memory reindex")

    def left_to_reindex(self, embedder: Embedder) -> int:
        return indexes.count_unstaged(self._database, embedder.name)

    def reindex(self, embedder: Embedder, advance: Callable[[int], None]) -> None:
        """Until the last step, the old vectors are the ones in use. A rerun goes on from where one was interrupted."""
        embedder.embed(["ready"])  # an empty store must not move to a model that cannot be loaded
        while not indexes.adopt_staged(self._database, embedder.name):  # other processes may still be adding
            for page in indexes.unstaged(self._database, embedder.name):
                ids, texts = zip(*page, strict=True)
                indexes.stage(self._database, embedder.name, ids, embedder.embed(texts))
                advance(len(page))
