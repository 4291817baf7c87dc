"""One store's side of a sync. All that its methods take and return is JSON, so that it can be on another machine."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import Any

import numpy as np

from ...base.git import Checkout
from ...base.text import storable
from ...forget.forgetting import Forgetting, Plan
from ...store.changes import Kind, derived_uid
from ...store.copies import Copies
from ...store.erasure import Erasure, Selection
from ...store.indexes import VectorSearch
from ...store.ledger import Ledger
from ...store.sync import Narrowing, Position, SyncTable
from ...understand.encoders import again_if_moved
from ..export import Contents, exchange_lines, forgotten_line, keyword_lines, memory_lines
from ..loading import add_keywords
from ..own_format import (
    FULL,
    Alias,
    CallLine,
    ExchangeLine,
    ForgottenLine,
    KeywordLine,
    Line,
    MemoryLine,
    Worked,
    as_json,
    line_from,
)
from ..reading import Target
from .merge import Merger, vectors_for

Json = dict[str, Any]

_KINDS: tuple[Kind, ...] = ("exchanges", "mentions", "ledger")
_PAGE, _EXCHANGES_OF_A_PAGE = 200, 20  # an exchange may hold pictures


class Replica:
    def __init__(
        self,
        target: Target,
        contents: Contents,
        table: SyncTable,
        vectors: VectorSearch,
        ledger: Ledger,
        erasing: tuple[Copies, Erasure, Forgetting],
    ) -> None:
        self._target, self._contents, self._table, self._vectors, self._ledger = (
            target,
            contents,
            table,
            vectors,
            ledger,
        )
        self._copies, self._erasure, self._forgetting = erasing
        self._merger = Merger(target, table, self._erasure, ledger)
        self._narrowing, self._key, self._tokens = Narrowing(), "", list[str]()
        self._erased_through, self._sent_through, self._changes_through = 0, None, 0
        self._other: Json = {}
        self._pages: Iterator[list[Line]] = iter(())
        self._keywords: list[KeywordLine] = []
        self._counted: set[tuple[str | None, str]] = set()

    def last_sync(self) -> tuple[str, datetime] | None:
        return (found := self._table.latest()) and (found[0], datetime.fromtimestamp(found[1]).astimezone())

    def note_paused(self, checkouts: Sequence[Checkout]) -> None:
        """Note the pauses of this machine's config that the store has not heard of."""
        self._target.projects.merge_pauses((each.shared_alias, True, 0) for each in checkouts if each.shared_alias)

    def describe(self, checkout: Checkout) -> Json:
        """Return what tells both stores which project is meant."""
        name = self._target.projects.name_of(checkout, learn=False)
        return {"name": name, "aliases": checkout.aliases[::-1]}

    def greet(self, scope: str | None, project: Json | None) -> Json:
        memories = self._target.memories
        self._narrowing = Narrowing(
            scope, self._target.projects.known_as(project["name"], project["aliases"]) if project else None
        )
        self._key = narrowing_key(scope, project)
        self._erased_through = self._table.position().erased
        return {
            "format": FULL,
            "tokens": list(self._table.earlier(self._key)),
            "memories": sum(self._target.moving.counts().values()),
            "model": memories.embedding_model() or self._target.intake.encoders.latest.embedder.name,
            "clock": memories.clock(),
        }

    def erased(self, last: str | None, token: str, other: Json) -> list[str]:
        """Return the identities that were erased since the sync `last`, or ever. `other` is the other's greeting."""
        since = self._table.earlier(self._key)[last] if last else None
        self._tokens, self._other, self._sent_through = [token, last or token], other, since and since.changes
        return self._table.erased(since.erased if since else 0, self._erased_through)

    def would_erase(self, uids: list[str]) -> Json:
        selection, turns = self._selected(uids)
        return {"memories": len(selection.memories), "exchanges": len(selection.exchanges) + len(turns)}

    def begin(self, uids: list[str]) -> list[str]:
        """Erase what the other store has, and return what the user should know of places that this cannot reach."""
        with self._table.writing():
            self._table.start_noting()
            if not self._target.memories.scopes():
                self._target.revisions.set_clock(max(self._other["clock"], self._target.memories.clock()))
            selection, turns = self._selected(uids)
            self._table.note_erased(uids)
            if selection or turns:
                self._forgetting.erase(Plan(selection, ()))
                self._target.transcript.remove_turns(turns)
        return self._forgetting.scrub() if selection or turns else []

    def _selected(self, uids: list[str]) -> tuple[Selection, set[int]]:
        finders = self._table.exchanges, self._table.mentions, self._table.turns
        exchanges, occasions, turns = ({each["id"] for each in find(uids).values()} for find in finders)
        return self._copies.of_rows(exchanges, occasions) if exchanges or occasions else Selection(), turns

    def offer(self, with_hashes: bool) -> int:
        """Get ready to send what has changed since the last offer, and return how many lines that is."""
        self._changes_through = self._table.position().changes
        span = None if self._sent_through is None else (self._sent_through, self._changes_through)
        rows = [self._table.rows(kind, self._narrowing, span, self._tokens) for kind in _KINDS]
        self._pages, self._sent_through = self._lines(*rows, with_hashes, is_first=span is None), self._changes_through
        return sum(map(len, rows))

    def page(self) -> list[Json] | None:
        return None if (lines := next(self._pages, None)) is None else list(map(as_json, lines))

    def _lines(
        self, exchanges: list[int], occasions: list[int], calls: list[int], with_hashes: bool, *, is_first: bool
    ) -> Iterator[list[Line]]:
        is_whole, aliases = self._narrowing == Narrowing(), self._target.projects.aliases()
        # A store that gets only a part gets no salt, with which it could test guesses at all that was forgotten.
        if is_whole and with_hashes:
            yield [forgotten_line(self._contents)]

        def with_projects(lines: Sequence[Line], names: set[Any]) -> list[Line]:
            own = (Alias(alias=each, project=name, is_path=is_path) for each, name, is_path in aliases if name in names)
            return [ForgottenLine(forgotten=(), salts=(), aliases=tuple(own)), *lines]

        for ids in _pages(exchanges, _EXCHANGES_OF_A_PAGE):
            with self._table.reading():
                talks = list(exchange_lines(self._contents, ids))
            yield with_projects(talks, {name for each in talks for name in (each.project, each.rules_in)})
        for ids in _pages(occasions, _PAGE):
            said = self._memories(ids)
            yield with_projects(said, {each.project for line in said for each in (*line.said, *(line.standing or ()))})
        for ids in _pages(calls, _PAGE):
            made = [CallLine(call=each) for each in self._ledger.calls(ids)]
            yield with_projects(made, {each.call["project"] for each in made})
        if is_whole and is_first and not self._other["memories"]:
            views = map(self._contents.in_scope, self._target.memories.scopes())
            yield [line for view in views for line in keyword_lines(view)]

    def _memories(self, ids: list[int]) -> list[MemoryLine]:
        """Return a line for each occasion, in the order of saying, so that the other store's conversations keep it."""
        with self._table.reading():
            occasions, lines = self._table.occasions(ids), dict[int, MemoryLine]()
            uids, worked = (
                {each["uid"] for each in occasions},
                self._table.worked(each["memory_id"] for each in occasions),
            )
            for scope in {each["scope"] for each in occasions}:
                own = sorted({each["memory_id"] for each in occasions if each["scope"] == scope})
                lines |= {
                    each.id: each for each in memory_lines(self._contents.in_scope(scope), own, full=True, only=uids)
                }
            if lines and self._target.memories.embedding_model() == self._other["model"]:
                for memory, vector in zip(lines, self._vectors.stored(np.array(list(lines))), strict=True):
                    worked[memory]["vector"] = vector.astype("<f4").tobytes()
        single: list[MemoryLine] = []
        for occasion in occasions:
            line = lines[occasion["memory_id"]]
            said = next(each for each in line.said if each.uid == occasion["uid"])
            said = said.model_copy(update={"turn_uid": occasion["turn_uid"], "private": bool(occasion["private"])})
            marks = line.standing and tuple(each for each in line.standing if self._may_go(each.project))
            own = {"said": (said,), "session": said.session, "project": said.project, "standing": marks}
            single.append(line.model_copy(update=own | {"worked": Worked.model_validate(worked[line.id])}))
        return single

    def _may_go(self, project: str | None) -> bool:
        return project is None or self._narrowing.project in (None, project)

    @again_if_moved
    def take(self, page: list[Json]) -> None:
        """Merge a page of the other store's lines, in one transaction."""
        merger, lines = self._merger, list(map(line_from, page))
        new = [each for each in lines if isinstance(each, MemoryLine) and not merger.memory_of(each)]
        vectors, model = vectors_for(new, self._target) if new else ({}, "")
        with self._table.writing():
            before = self._table.position().changes
            for line in lines:
                if isinstance(line, ExchangeLine):
                    merger.exchange(line)
                elif isinstance(line, MemoryLine):
                    merger.memory(line, vectors.get(line.text), model)
                elif isinstance(line, CallLine):
                    merger.call(line.call)
                elif isinstance(line, KeywordLine):
                    self._keywords.append(line)
                else:
                    self._target.forgotten.adopt(map(bytes.fromhex, line.salts), map(bytes.fromhex, line.forgotten))
                    self._learn(line.aliases)
            if not merger.has_erased:  # a new name also goes to rows that the other store has yet to hear of
                self._table.credit(before, self._tokens[0])

    def _learn(self, aliases: Sequence[Alias]) -> None:
        projects = self._target.projects
        for name, group in groupby(sorted(aliases, key=lambda each: each.project), key=lambda each: each.project):
            own = [each for each in group if not self._table.erased_among([derived_uid("alias", each.alias, name)])]
            shared = [each.alias for each in own if not each.is_path]
            self._merger.projects[name] = here = projects.known_as(storable(name), shared)
            for each in (each for each in own if not each.is_path or here == name):
                projects.add_alias(each.alias, here, each.is_path)

    def count(self, page: list[Json]) -> None:
        """Count what `take` would add, and write nothing."""
        moved, table = self._merger.moved, self._table
        for line in map(line_from, page):
            if isinstance(line, ExchangeLine) and not table.erased_among([line.uid]):
                moved["messages"] += len(line.turns) - len(table.turns(each.uid for each in line.turns))
            elif isinstance(line, CallLine):
                moved["calls"] += not self._ledger.find(line.call)
            elif isinstance(line, MemoryLine) and line.worked and not table.erased_among([line.said[0].uid]):
                key = line.scope, line.worked.fingerprint
                moved["to compare" if self._merger.memory_of(line) else "memories"] += key not in self._counted
                self._counted.add(key)

    def settle(self, pauses: list[tuple[str, bool, int]]) -> None:
        """Finish merging what an offer held."""
        with self._table.writing():
            before = self._table.position().changes
            self._merger.link_successors()
            self._table.credit(before, self._tokens[0])
            self._merger.settle_edits()
            self._target.projects.merge_pauses(pauses)
        add_keywords(self._target, self._keywords)
        self._keywords = []

    def pauses(self) -> list[tuple[str, bool, int]]:
        return self._target.projects.pauses()

    def moved(self) -> dict[str, int]:
        return dict(+Counter(self._merger.moved))

    def finish(self, peer: str) -> list[str]:
        caveats = self._forgetting.scrub() if self._merger.has_erased else []
        self._table.finish(
            self._tokens[0], self._key, storable(peer), Position(self._changes_through, self._erased_through)
        )
        return caveats


def narrowing_key(scope: str | None, project: Json | None) -> str:
    """Return what two syncs have in common if they cover the same part of the memory."""
    described = [scope, project and (project["aliases"] or [project["name"]])[0]]
    return hashlib.sha256(ascii(described).encode()).hexdigest()[:16]


def _pages(ids: list[int], size: int) -> Iterator[list[int]]:
    return (ids[start : start + size] for start in range(0, len(ids), size))
