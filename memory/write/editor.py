"""What a user does with single memories on purpose: look at them, add, pin and edit."""

from collections.abc import Sequence
from functools import partial

from .. import method
from ..base.errors import CamerError
from ..core import Core
from ..profile.profile import Standing
from ..recall.links import linked
from ..records import USER, Occasion, Record, Turn
from ..upkeep.retention import HIGH
from ..upkeep.tidying import tidy_if_due
from . import intake, pins, supersession


class Editor:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._table = core.store.memories
        self.listing = core.store.listing
        self.standing = Standing(core)
        self.pinned, self.pin_text = self._table.pinned, partial(pins.pin_text, core)
        self.latest_here, self.withholds = self._table.latest_here, self._table.withholds
        self.edit, self.undo = partial(supersession.edit, core), partial(supersession.undo, core)
        self.supersede, self.history = partial(supersession.supersede, core), partial(supersession.history, core)

    def existing(self, memory: int) -> Record:
        if (record := next(iter(self._table.records([memory])), None)) is None:
            raise CamerError(f"There is no memory {memory} for this user and scope. See: camer memory list")
        return record

    def latest(self, limit: int | None) -> list[Record]:
        return self._table.records(self.listing.last_ids(limit) if limit else self._table.ids())

    def page(self, after: int, limit: int) -> list[Record]:
        return self._table.records(self.listing.ids_after(after, limit))

    def occasions(self, record: Record) -> list[Occasion]:
        return sorted(self._table.occasions([record.id])[record.id], key=lambda each: each.at)

    def links(self, record: Record) -> list[tuple[Record, str]]:
        """Each with what links it."""
        beside = self._table.records(self._table.neighbours([record.id]))
        found = [(each, "said before it" if each.id < record.id else "said after it") for each in beside]
        return found + [link for link in linked(self._core, record) if link[0] not in beside]

    def fading(self, record: Record, turns: int, used_at: int) -> tuple[list[float], list[float]]:
        """Its weight now and after each coming turn: if it is left alone, and if it comes up once more."""
        found = self._table.rows([record.id])
        if not found.rows:
            return [], []
        used = method.reinforce(found.strengths, found.clock + used_at, self._core.settings)
        alone = [found.strengths.at(found.clock + turn).item() for turn in range(turns + 1)]
        return alone, alone[:used_at] + [used.at(found.clock + turn).item() for turn in range(used_at, turns + 1)]

    def add(self, text: str, speaker: str = USER, *, relayed: bool = False) -> list[int]:
        """What is stored on purpose is important."""
        ids = intake.add(self._core, [Turn(text, speaker, importance=HIGH, relayed=relayed)])
        tidy_if_due(self._core)
        return ids

    def pin_all(self, ids: Sequence[int]) -> None:
        """All of them, or none if the lane is too full."""
        with self._core.store.database.write():
            for memory in ids:
                pins.pin(self._core, self.existing(memory).id)

    def unpin_all(self, ids: Sequence[int]) -> list[Record]:
        """Returns them as they were."""
        records = [self.existing(each) for each in dict.fromkeys(ids)]
        for record in records:
            self._table.set_pinned(record.id, False)
            if record.pinned:  # or it would go on being sent, as a rule
                self.standing.drop_rules(record.id)
        return records
