"""Leads a sync. Erasing comes first, so that nothing forgotten is sent, and the two stores note the sync last."""

import platform
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ...base.errors import CamerError
from .replica import Json, Replica

_MOST_ROUNDS = 4
_FEWEST_THAT_ARE_MOST = 3


@dataclass
class Side:
    """What a sync does to one store."""

    memories: int
    """How many it had."""
    erased: dict[str, int] = field(default_factory=dict[str, int])
    added: dict[str, int] = field(default_factory=dict[str, int])
    caveats: list[str] = field(default_factory=list[str])

    @property
    def loses_most(self) -> bool:
        return max(self.memories / 2, _FEWEST_THAT_ARE_MOST - 1) < self.erased["memories"]


@dataclass(frozen=True)
class Sync:
    peer: str
    """The other store's name, for the user."""
    scope: str | None = None
    project: Json | None = None
    is_dry: bool = False

    def run(
        self, here: Replica, there: Any, agree: Callable[[Side, Side], None], advance: Callable[[int], None]
    ) -> tuple[Side, Side]:
        """`there` is a `Replica`, or stands for one. `agree` sees what is to be erased, and raises to call it off."""
        stores: tuple[Replica, Replica] = (here, there)
        ours, theirs = greetings = [each.greet(self.scope, self.project) for each in stores]
        if ours["format"] != theirs["format"]:
            older = "this machine" if ours["format"] < theirs["format"] else self.peer
            raise CamerError(f"{self.peer} has another version of camer. Upgrade it on {older}. Nothing was changed.")
        last, token = next((each for each in ours["tokens"] if each in theirs["tokens"]), None), secrets.token_hex(16)
        gone = [each.erased(last, token, other) for each, other in zip(stores, greetings[::-1], strict=True)][::-1]
        first, second = sides = [
            Side(own["memories"], each.would_erase(uids))
            for each, own, uids in zip(stores, greetings, gone, strict=True)
        ]
        if not self.is_dry:
            agree(first, second)
            for store, side, uids in zip(stores, sides, gone, strict=True):
                side.caveats += store.begin(uids)
        # Merging can itself change something, as when it settles two edits. That goes in the next round.
        for number in range(1 if self.is_dry else _MOST_ROUNDS):
            with_hashes = not number and (not last or any(gone))
            pairs = (stores[0], stores[1]), (stores[1], stores[0])
            if not sum(self._send(*pair, advance, with_hashes=with_hashes) for pair in pairs):
                break
        for store, side, name in zip(stores, sides, (self.peer, platform.node()), strict=True):
            side.added = store.moved()
            side.caveats += [] if self.is_dry else store.finish(name)
        return first, second

    def _send(self, source: Replica, sink: Replica, advance: Callable[[int], None], *, with_hashes: bool) -> int:
        count = source.offer(with_hashes)
        while (page := source.page()) is not None:
            (sink.count if self.is_dry else sink.take)(page)
            advance(len(page))
        if not self.is_dry:
            sink.settle(source.pauses())
        return count
