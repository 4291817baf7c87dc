"""Looking at memories without recalling them: one by one, or a page at a time."""

from collections.abc import Collection, Iterable

from .. import method
from ..base.errors import CamerError
from ..records import Occasion, Record
from ..settings import MemorySettings
from ..store.indexes import Lexicon
from ..store.listing import Choices, Filters, ListedPage, Listing, Place
from ..store.memories import MemoryTable, SessionHere
from .episodes import work_in
from .related import linked


class Catalog:
    def __init__(self, memories: MemoryTable, listing: Listing, lexicon: Lexicon, settings: MemorySettings) -> None:
        self._memories, self._listing, self._lexicon, self._settings = memories, listing, lexicon, settings

    def existing(self, memory: int) -> Record:
        """Return a memory, or raise an error that is fit to show."""
        if (record := self._memories.get(memory)) is None:
            raise CamerError(f"There is no memory {memory} for this user and scope. See: camer memory list")
        return record

    def with_ids(self, ids: Iterable[int]) -> list[Record]:
        return self._memories.records(set(ids))

    def latest(self, limit: int | None) -> list[Record]:
        return self._memories.records(self._listing.last_ids(limit) if limit else self._memories.ids())

    def sessions_here(self, worktree: str, branch: str | None, limit: int) -> list[SessionHere]:
        return self._memories.sessions_here(worktree, branch, limit)

    def work_in(self, session: str) -> list[Record]:
        return work_in(self._memories, session)

    def pinned(self) -> list[Record]:
        return self._memories.pinned()

    def after(self, memory: int, limit: int) -> list[Record]:
        """Return the memories that were stored after this one."""
        return self._memories.records(self._listing.ids_after(memory, limit))

    def page(self, filters: Filters, limit: int, before: Place | None = None) -> ListedPage:
        return self._listing.page(filters, limit, before)

    def passing(self, filters: Filters, ids: Collection[int]) -> set[int]:
        return self._listing.passing(filters, ids)

    def choices(self) -> Choices:
        return self._listing.choices()

    def completed(self, typed: str) -> str:
        return self._listing.completed(typed)

    def withholds(self) -> bool:
        """Whether the scope has a memory that this caller may not get."""
        return self._memories.withholds()

    def occasions(self, record: Record) -> list[Occasion]:
        return sorted(self._memories.occasions([record.id])[record.id], key=lambda each: each.at)

    def history(self, record: Record) -> list[Record]:
        """Return every statement that the memory replaced or was replaced by, and itself, in order of date."""
        found = {each.id: each for each in (record, *self._memories.successors(record))}
        waiting = list(found)
        while waiting:
            for earlier in self._memories.records(set(self._memories.superseded_by(waiting.pop())) - found.keys()):
                found[earlier.id] = earlier
                waiting.append(earlier.id)
        return sorted(found.values(), key=lambda each: (each.at, each.id))

    def links(self, record: Record) -> list[tuple[Record, str]]:
        """Return the memories that are linked to this one, each with the reason."""
        beside = self._memories.records(self._memories.neighbours([record.id]))
        found = [(each, "said before it" if each.id < record.id else "said after it") for each in beside]
        return found + [link for link in linked(self._memories, self._lexicon, record) if link[0] not in beside]

    def fading(self, record: Record, turns: int, used_at: int) -> tuple[list[float], list[float]]:
        """Return its weight now and after each coming turn: if it is left alone, and if it comes up once more."""
        found = self._memories.rows([record.id])
        if not found.rows:
            return [], []
        used = method.reinforce(found.strengths, found.clock + used_at, self._settings)
        alone = [found.strengths.at(found.clock + turn).item() for turn in range(turns + 1)]
        return alone, alone[:used_at] + [used.at(found.clock + turn).item() for turn in range(used_at, turns + 1)]
