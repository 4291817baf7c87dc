"""What another program's session has before it already, since its last compaction. It holds no text."""

import time
from collections.abc import Iterable
from typing import NamedTuple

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

    def clear(self, context: str) -> None:
        self._change("DELETE FROM in_view WHERE context = $1 OR at < $2", self._key(context), time.time() - _KEPT_FOR)

    def _key(self, context: str) -> bytes:
        return self._owner.digest("context", context)
