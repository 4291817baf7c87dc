"""Merges another store's lines into this one. Each rule gives the same result in any order, and when it is repeated."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from ...base.text import storable
from ...method import Vectors
from ...records import BLANK
from ...store.erasure import RENAMED, Erasure, Selection
from ...store.ledger import CALL, LABELS, Ledger
from ...store.rows import Traits
from ...store.standing import SHARED
from ...store.sync import SyncTable
from ...store.transfer import STAMPS
from ...understand.dates import Period
from ...write.intake import Batch
from ..loading import append_turn, draft_of, of_another_store, open_exchange
from ..own_format import ExchangeLine, Link, MemoryLine, StandingMark, Worked
from ..reading import Target

# Between two decisions with the same stamp, the later in these lists wins.
_STATES = ("unconfirmed", "pinned", "kept", "lapsed", "done", "dropped")
_PRIVACIES = ("unread", "none", "shared", "private", "hidden", "sensitive")
_STATUSES = ("open", "waiting", "failed", "interrupted")
_HEAVIER = 1e-9


class Merger:
    """Call its methods inside a write transaction. `moved` counts what was new, and what changed."""

    def __init__(self, target: Target, table: SyncTable, erasure: Erasure, ledger: Ledger) -> None:
        self._target, self._table, self._erasure, self._ledger = target, table, erasure, ledger
        self.moved = Counter[str]()
        self.projects: dict[str, str] = {}
        """From the other store's names to this one's."""
        self.has_erased = False
        self._successors: dict[int, tuple[int, Link | None]] = {}
        self._rivals: list[tuple[int, int]] = []
        self._changed: set[int] = set()

    def _project(self, name: str | None) -> str | None:
        return name and self.projects.get(name, storable(name))

    def exchange(self, line: ExchangeLine) -> None:
        target, table, uids = self._target.in_scope(line.scope), self._table, [each.uid for each in line.turns]
        if line.uid in (erased := table.erased_among([line.uid, *uids])):
            return
        known, turns = table.exchanges([line.uid]).get(line.uid or ""), table.turns(uids)
        new = [each for each in line.turns if each.uid not in turns and each.uid not in erased]
        if known:
            self._rename(line.scope, (known["name"], line.session), (known["project"], line.project))
        blanked = {
            own["id"]: left
            for each in line.turns
            if (own := turns.get(each.uid or ""))
            if (left := (_less(own["text"], each.text), _less(own["source"], each.source)))
            != (own["text"], own["source"])
        }
        if blanked:
            self._erasure.erase(
                Selection(blanked={turn: (text or "", source) for turn, (text, source) in blanked.items()})
            )
            self.has_erased = True
        exchange = known["id"] if known else next((each["exchange_id"] for each in turns.values()), None)
        if new or (known and _progress(line.status) > _progress(known["status"])):
            exchange = exchange or open_exchange(target, line, self._project(line.project), line.via)
            for turn in new:
                append_turn(target, exchange, turn)
            if not known or _progress(line.status) >= _progress(known["status"]):
                target.transcript.close(exchange, line.status, "", line.tokens, to_remember=False)
            if line.rules_in:
                target.standing.limit_rules(storable(line.session), self._project(line.rules_in) or "")
            self.moved["messages"] += len(new)

    def _rename(self, scope: str | None, *labels: tuple[str | None, str | None]) -> None:
        """Take over the name that the other store gave in place of a forgotten one."""
        for own, theirs in labels:
            if own and theirs and (name := _label(own, theirs)) != own:
                self._erasure.rename(scope or "", own, name or "")
                self.has_erased = True

    def call(self, given: Mapping[str, Any]) -> None:
        call: dict[str, Any] = dict.fromkeys(CALL) | dict(given)
        call |= {"project": self._project(call["project"]), "task": call["task"] and of_another_store(call["task"])}
        if not (known := self._ledger.find(call)):
            self._ledger.book(call)
            self.moved["calls"] += 1
        elif (labels := {name: _label(known[1][name], call[name]) for name in LABELS}) != known[1]:
            self._ledger.relabel(known[0], call["at"], labels)
            self.has_erased = True

    def memory_of(self, line: MemoryLine) -> int | None:
        assert line.worked
        return self._linked((line.scope or "", line.worked.fingerprint))

    def _linked(self, link: Link | None) -> int | None:
        return link and self._target.memories.in_scope(link[0]).with_fingerprint(bytes.fromhex(link[1]))

    def memory(self, line: MemoryLine, vector: Vectors | None, model: str) -> None:
        """Merge a memory with one of its occasions."""
        (said,), worked, table, target = line.said, line.worked, self._table, self._target.in_scope(line.scope)
        assert worked and said.uid
        turn = table.turns([said.turn_uid]).get(said.turn_uid or "", {}).get("id")
        if table.erased_among([said.uid]):
            if memory := self.memory_of(line):  # it lives on by other occasions
                self._decide(memory, line, worked)
            return
        draft = replace(
            draft_of(line),
            fingerprint=bytes.fromhex(worked.fingerprint),
            traits=Traits(*worked.traits, private=said.private is not False),
            session=said.session and storable(said.session),
            at=said.at,
            day=Period.of(said.at.date()),
            turn=turn,
            project=self._project(said.project),
            via=said.via,
            occasion_uid=said.uid,
        )
        if own := table.mentions([said.uid]).get(said.uid):
            memory = own["memory_id"]
            self._rename(line.scope, (own["session"], said.session), (own["project"], said.project))
            if turn and not own["turn_id"]:
                table.set("mentions", own["id"], {"turn_id": turn})
        elif memory := self.memory_of(line):
            target.intake.writer.add_said_elsewhere(memory, draft.occasion_in(line.scope or ""), draft.traits.private)
            self._count_as_changed(memory)
        elif vector is not None:
            keywords = [word for each in line.keywords for word in storable(each).split()]
            [memory] = target.intake.store(Batch([draft], [vector], [keywords], model))
            links = {name: self._linked(worked.links.get(name)) for name in ("previous", "origin")}
            table.set("memories", memory, links | {"archived": int(line.archived), "summary": line.summary})
            gamma = target.intake.settings.gamma if line.gamma is None else line.gamma
            target.revisions.set_strength(
                memory, weight=line.weight, gamma=gamma, born=target.memories.clock() - line.age
            )
            self.moved["memories"] += 1
            self._changed.add(memory)
        else:
            return  # it was forgotten here a moment ago
        self._decide(memory, line, worked)

    def _count_as_changed(self, memory: int) -> None:
        self.moved["changed"] += memory not in self._changed
        self._changed.add(memory)
        self._table.note("memories", memory)

    def _decide(self, memory: int, line: MemoryLine, worked: Worked) -> None:
        own, clock, columns = self._table.memory(memory), self._target.memories.clock(), dict[str, object]()
        if line.uid and line.uid < own["uid"]:
            columns["uid"] = line.uid
        if (line.importance or 0) > own["importance"]:
            columns["importance"] = line.importance
        if (line.pin_stamp or 0, line.pinned) > (own["pin_stamp"], bool(own["pinned"])):
            columns |= {"pinned": int(line.pinned), "pin_stamp": line.pin_stamp or 0}
        strength: dict[str, object] = {}
        if line.weight > own["weight"] * own["gamma"] ** (clock - own["turn"]) + _HEAVIER:
            strength |= {"weight": line.weight, "turn": clock}
        if line.activations > own["activations"]:
            strength["activations"] = line.activations
        if line.tier == "long" and not own["long_term"]:
            strength |= {"long_term": 1, "gamma": line.gamma or own["gamma"]}
        if columns:
            self._table.set("memories", memory, columns)
        if strength:
            self._target.revisions.set_strength(memory, **strength)
        if (line.succession_stamp or line.superseded_by or own["superseded_by"]) and memory not in self._successors:
            self._successors[memory] = line.succession_stamp or 0, worked.links.get("superseded_by")
        if self._marks(memory, own["scope"], line) or columns or strength:
            self._count_as_changed(memory)

    def _marks(self, memory: int, scope: str, line: MemoryLine) -> bool:
        if not (theirs := [each for each in line.standing or () if each.start < each.stop <= len(line.text)]):
            return False
        before, occasions = self._target.moving.marks([memory]), self._table.mentions(each.occasion for each in theirs)
        for mark in (each for each in theirs if each.occasion in occasions):
            project, stored = self._project(mark.project) or "", self._target.moving.marks([memory])
            same = [each for each in stored if (each["kind"], each["start"]) == (mark.kind, mark.start)]
            if own := next((each for each in same if each["occasion"] == mark.occasion), None):
                if later := _later_decisions(own, mark):
                    self._table.set("standing", own["id"], later)
                continue
            # As in one store, the first and the last time that a sentence was said are enough.
            times = [
                (datetime.fromisoformat(each["at"]), each["occasion"], each["id"])
                for each in same
                if each["project"] == project
            ]
            middle = sorted([*times, (mark.at, mark.occasion, 0)])[1:-1]
            self._table.remove_marks(each for *_, each in middle)
            if all(each for *_, each in middle):
                place = {"kind": mark.kind, "start": mark.start, "stop": mark.stop, "uid": mark.uid, "project": project}
                columns = place | {"scope": scope, "at": mark.at.timestamp()} | _later_decisions(None, mark)
                self._table.add_mark(memory, occasions[mark.occasion or ""]["id"], columns)
        after = self._target.moving.marks([memory])
        if after != before and any(each["privacy_stamp"] for each in after):
            self._target.standing.set_private(memory, any(each["privacy"] not in SHARED for each in after))
        return after != before

    def link_successors(self) -> None:
        """Say what replaced what. That waits until every memory has come, since a successor is the later one."""
        table, waiting, self._successors = self._table, self._successors, {}
        for memory, (stamp, link) in waiting.items():
            if not self._target.moving.stamps([memory]):
                continue
            own, theirs = table.memory(memory), link and (self._linked(link) or memory)
            ours = own["superseded_by"]
            if (stamp, self._rank(memory, theirs)) > (own["succession_stamp"], self._rank(memory, ours)):
                table.set("memories", memory, {"superseded_by": theirs, "succession_stamp": stamp})
                self._count_as_changed(memory)
            if theirs and ours and memory not in (theirs, ours):
                self._rivals.append((theirs, ours))
            self._rivals.append((memory, memory))

    def _rank(self, memory: int, successor: int | None) -> tuple[int, bytes]:
        if successor is None or successor == memory:
            return int(successor is not None), b""
        return 2, bytes(self._table.memory(successor)["fingerprint"])

    def settle_edits(self) -> None:
        """Of two edits of one memory, make the later one current. This is a decision of this store's, and travels."""
        rivals, self._rivals = self._rivals, []
        for pair in (each for each in rivals if len(self._target.moving.stamps(each)) == len(set(each))):
            earlier, later = sorted(map(self._current, pair), key=_when)
            are_edits = not (
                earlier["session"] or later["session"] or earlier["superseded_by"] or later["superseded_by"]
            )
            if earlier["id"] != later["id"] and are_edits:
                self._supersede(earlier, later["id"])
                for each, is_pinned in ((earlier, 0), (later, 1)) if earlier["pinned"] else ():
                    self._table.set("memories", each["id"], {"pinned": is_pinned, "pin_stamp": each["pin_stamp"] + 1})
                    self._count_as_changed(each["id"])

    def _current(self, memory: int) -> dict[str, Any]:
        """Follow a memory's successors. Where two stores' decisions have made a circle, its latest becomes current."""
        chain = [self._table.memory(memory)]
        while (later := chain[-1]["superseded_by"]) not in (None, chain[-1]["id"]):
            if later in (ids := [each["id"] for each in chain]):
                self._supersede(latest := max(chain[ids.index(later) :], key=_when), None)
                return self._table.memory(latest["id"])
            chain.append(self._table.memory(later))
        return chain[-1]

    def _supersede(self, memory: Mapping[str, Any], by: int | None) -> None:
        self._table.set(
            "memories", memory["id"], {"superseded_by": by, "succession_stamp": memory["succession_stamp"] + 1}
        )
        self._count_as_changed(memory["id"])


def vectors_for(lines: Sequence[MemoryLine], target: Target) -> tuple[dict[str, Vectors], str]:
    """Return the vector of each text, and the model's name. The other store sends its own if the model is the same."""
    embedder = target.intake.encoder().embedder
    sent = {each.text: np.frombuffer(each.worked.vector, "<f4") for each in lines if each.worked and each.worked.vector}
    missing = list(dict.fromkeys(each.text for each in lines if each.text not in sent))
    return sent | dict(zip(missing, embedder.embed(missing) if missing else (), strict=True)), embedder.name


def _when(memory: Mapping[str, Any]) -> tuple[datetime, bytes]:
    return datetime.fromisoformat(memory["at"]), bytes(memory["fingerprint"])


def _progress(status: str) -> int:
    return _STATUSES.index(status) if status in _STATUSES else len(_STATUSES)


def _label(own: str | None, theirs: str | None) -> str | None:
    return min((each for each in (own, theirs) if each and each.startswith(RENAMED)), default=own)


def _less(own: str | None, theirs: str | None) -> str | None:
    """Return the text with all blanked that either store has blanked. If they blanked different parts, all goes."""
    if own is None or theirs is None or own == theirs or not (BLANK in theirs or theirs.endswith(" {}")):
        return own
    for text, other in ((theirs, own), (own, theirs)):
        if all(part in other for part in text.removesuffix("{}").split(BLANK)) or BLANK not in other:
            return text
    return BLANK


def _later_decisions(own: Mapping[str, Any] | None, mark: StandingMark) -> dict[str, object]:
    """Return the columns of each decision on an entry that is later in the other store."""
    theirs = (
        vars(mark) | {"state": mark.exact_state or mark.state} | {name: getattr(mark, name) or 0 for name in STAMPS}
    )

    def ranks(of: Mapping[str, Any]) -> dict[tuple[str, ...], tuple[object, ...]]:
        state = of["state_stamp"], _STATES.index(of["state"]), of["chance"], of["ends"] or ""
        return {
            ("state_stamp", "state", "chance", "ends"): state,
            ("due_stamp", "due"): (of["due_stamp"], of["due"] or 0),
            ("privacy_stamp", "privacy"): (of["privacy_stamp"], _PRIVACIES.index(of["privacy"])),
        }

    ours: Any = own and ranks(own)
    later = (names for names, rank in ranks(theirs).items() if not ours or rank > ours[names])
    return {name: theirs[name] for names in later for name in names}
