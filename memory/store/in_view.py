"""What another program's session has before it already, since its last compaction. It holds no text."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from ..records import BLANK
from .database import among
from .table import Table

_KEPT_FOR = 60 * 86_400


class Seen(NamedTuple):
    memories: frozenset[int] = frozenset()
    turns: frozenset[int] = frozenset()


class InView(Table):
    def of(self, context: str) -> Seen:
        row = self._one("SELECT memories, turns FROM in_view WHERE context = $1", self._key(context))
        return Seen(*(frozenset(map(int, ids.split())) for ids in row or ()))

    def add(self, context: str, memories: Iterable[int], turns: Iterable[int]) -> None:
        sql = """INSERT INTO in_view (context, memories, turns, at) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (context) DO UPDATE SET memories = in_view.memories || excluded.memories,
                     turns = in_view.turns || excluded.turns, at = excluded.at"""
        listed = ("".join(f" {each}" for each in ids) for ids in (memories, turns))
        self._change(sql, self._key(context), *listed, time.time())

    def forgotten_of(self, seen: Seen) -> Seen:
        """Those that are gone, and the turns that have been blanked."""
        memories = self._column(f"SELECT id FROM memories WHERE id IN ({among(seen.memories)})")
        turns = self._column(
            f"SELECT id FROM turns WHERE id IN ({among(seen.turns)}) AND text NOT LIKE $1", f"%{BLANK}%"
        )
        return Seen(seen.memories - memories, seen.turns - turns)

    def texts(self, turns: Iterable[int]) -> dict[int, str]:
        return dict(self._all(f"SELECT id, text FROM turns WHERE id IN ({among(turns)})"))

    def drop_forgotten(self, context: str) -> None:
        with self._database.write() as db:
            if any(gone := self.forgotten_of(seen := self.of(context))):
                db.execute("DELETE FROM in_view WHERE context = $1", (self._key(context),))
                self.add(context, seen.memories - gone.memories, seen.turns - gone.turns)

    def clear(self, context: str) -> None:
        self._change("DELETE FROM in_view WHERE context = $1 OR at < $2", self._key(context), time.time() - _KEPT_FOR)

    def _key(self, context: str) -> bytes:
        return self._owner.digest("context", context)
