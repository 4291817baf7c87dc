"""The profile as the user sees it: its entries, what they decide on each, and what they are told of changes."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import groupby
from typing import Literal

from ..base.errors import CamerError, InputError
from ..base.text import shorten
from ..records import Hit
from ..store.memories import MemoryTable
from ..store.standing import FACT, OPEN, REVOCATION, RULE_KIND, SAFETY, SHARED, Marked, StandingTable, State
from ..understand.dates import due_date
from ..understand.reader import Reading
from . import rules
from .sending import DUE_SOON, Asker, Sender

Decision = Literal["keep", "drop", "done", "private", "public"]

_KINDS = (RULE_KIND, SAFETY, FACT, OPEN)
_MOST_LISTED, _LISTED = 500, 30  # of a kind: entries, and suggestions or ended ones
_ANNOUNCED_SINGLY = 4
_NAME = re.compile(r"#?(\d{1,18})(?:\.(\d{1,4}))?")
_NOUNS = {RULE_KIND: "standing rule", SAFETY: "safety fact", FACT: "fact", OPEN: "open item"}
_STATES: dict[str, State] = {"keep": "kept", "drop": "dropped", "done": "done"}


@dataclass(frozen=True)
class Entry:
    """One sentence or clause that is a rule, a fact or an open item."""

    id: int
    """The id of the memory that it is part of."""
    name: str
    """What the user calls it: that id, or such as 12.2 where the memory has several entries."""
    uid: str
    """Its identity in any store."""
    kind: str
    """`rule`, `safety`, `fact` or `open`."""
    text: str
    state: str
    """`kept`, `unconfirmed`, `dropped`, `done`, `withdrawn`, or `lapsed` once its day has long passed."""
    said: date
    due: date | None
    private: bool
    project: str | None
    sent: bool
    """Whether it goes with every prompt of a chat."""
    may_replace: str | None
    """The name of an earlier entry on the same matter, until the user settles which holds."""

    def __str__(self) -> str:
        remarks = (
            self.due and f"due {self.due}",
            self.project and f"only in {self.project}",
            self.private and "private",
            self.may_replace and f"may replace {self.may_replace}",
            self.state == "kept"
            and not self.sent
            and ("no room" if self.kind == RULE_KIND else "sent when it matters"),
        )
        return f"{self.text} ({listed})" if (listed := ", ".join(each for each in remarks if each)) else self.text


@dataclass(frozen=True)
class Overview:
    rules: list[Entry]
    profile: list[Entry]
    open: list[Entry]
    unconfirmed: list[Entry]
    """Suggestions: the reader is unsure of them, and they are not sent until the user keeps them."""
    ended: list[Entry]


class Profile:
    def __init__(self, table: StandingTable, memories: MemoryTable, sender: Sender, *, is_on: bool) -> None:
        """Preset `paper` has it off: nothing is sent or announced."""
        self._table, self._memories, self._sender, self._is_on = table, memories, sender, is_on

    @property
    def is_in_a_chat(self) -> bool:
        """Whether it is on, and its user is known to be typing."""
        return self._is_on and self._table.owner.caller.via.is_chat

    def overview(self) -> Overview:
        """List the entries of every project."""
        said = self._table.latest(_KINDS, None, _MOST_LISTED)
        projects = {"", *(each.project for each in said)}
        ranked = {project: self._sender.ranked(project, _today(), (SAFETY, OPEN, FACT)) for project in sorted(projects)}
        held = [each for project, own in ranked.items() for each in own if each.project == project]
        sent = {each.id for own in ranked.values() for each in self._sender.within_cap(own, facts_too=True)}
        known, live = {each.text for each in said}, {(each.project, each.text) for each in held}
        unsure = self._table.latest(_KINDS, None, _LISTED, unsure=True)
        ended = {each.text: each for each in said if (each.project, each.text) not in live}
        return Overview(
            self._entries(sorted((each for each in held if each.kind == RULE_KIND), key=_when), sent),
            self._entries((each for each in held if each.kind in (SAFETY, FACT)), sent),
            self._entries(sorted((each for each in held if each.kind == OPEN), key=_when_due), sent),
            self._entries({each.text: each for each in unsure if each.text not in known}.values(), sent),
            self._entries(list(ended.values())[-_LISTED:], sent, has_ended=True),
        )

    def unasked(self, *, with_open_items: bool) -> list[Hit]:
        """Return what a new session is sent whatever it asks, and change nothing. A hook's start asks what is open."""
        asker = Asker(Reading(agenda=float(with_open_items)), self._table.owner.project, _today())
        return self._sender.hits(asker, learn=False)

    def entry(self, name: str) -> Entry:
        return self._entries([self._named(name, bool)], ())[0]

    def decide(self, names: Sequence[str], decision: Decision) -> list[Entry]:
        """Apply what the user decided to each entry, or to none if a name is wrong or may mean several."""
        tests: dict[str, Callable[[Marked], object]] = {
            "keep": lambda each: each.state != "kept" or each.ends or self._table.is_revoked(each),
            "drop": lambda each: each.state in ("kept", "pinned"),
            "done": lambda each: each.kind == OPEN,
        }
        with self._table.writing():
            marks = [self._named(name, tests.get(decision, bool)) for name in names]
            for mark in marks:
                self._decide(mark, decision)
        return [self.entry(each.name) for each in self._entries(marks, ())]

    def set_due(self, name: str, day: str) -> Entry:
        """Give an open item another day, and open it again. An empty `day` takes its date away."""
        mark = self._named(name, lambda each: each.kind == OPEN)
        _require_open_item(mark)
        with self._table.writing():
            self._table.set_due(mark, due_of(day))
            self._table.set_state([mark], "kept")
        return self.entry(self._entries([mark], ())[0].name)

    def limit_rules(self, session: str, project: str) -> None:
        """Make the rules that are given in a coding agent's session hold in its project alone."""
        self._table.limit_rules(session, project)

    def news(self, *, in_sum: bool = False) -> list[str]:
        """Return a line for each entry that has begun or ended since the user was last told, or one for many."""
        if not self._is_on or not (unseen := self._table.take_unannounced()):
            return []
        ids, new, lines = {each.id for each in unseen}, list[Marked](), list[str]()
        for mark in unseen:
            is_news = all(each.id in ids or each.state != "kept" for each in self._table.same_entry(mark))
            new += [mark] if mark.kind in _KINDS and mark.state == "kept" and is_news else []
        if new and (in_sum or len(new) > _ANNOUNCED_SINGLY):
            counts = Counter(_NOUNS[each.kind] for each in new)
            listed = ", ".join(f"{count} {noun}{'s' * (count > 1)}" for noun, count in counts.items())
            lines.append(f"New in your profile: {listed}. To see or drop them: camer memory profile")
        else:
            for each in self._entries((each for each in new if each.scope in ("", self._table.owner.scope)), ()):
                due = f", due {each.due}" if each.due else ""
                lines.append(f"New {_NOUNS[each.kind]}{due}: {_quoted(each.text)} {_undo('drop', each)}")
        if any(each.kind in (RULE_KIND, REVOCATION) for each in unseen):
            said = rules.given(self._table, None)
            before, after = (
                {rule.text: rule for held in rules.by_project(own).values() for rule in held}
                for own in ([each for each in said if each.id not in ids], said)
            )
            gone = self._entries((rule for text, rule in before.items() if text not in after), ())
            lines += [f"No longer a standing rule: {_quoted(each.text)} {_undo('keep', each)}" for each in gone]
        return lines

    def first_notice(self, hits: Sequence[Hit]) -> list[str]:
        """Return the notice that facts are sent unasked, before the first prompt that has any."""
        has_facts = any(hit.lane == "standing" and not hit.is_rule for hit in hits)
        if not (has_facts and self._sender.sends_unasked and self._table.take_first_notice()):
            return []
        return [
            "From now on, chats send your profile to the model unasked, health facts included. To see it: "
            "camer memory profile. To stop that: camer config set memory.send_profile false"
        ]

    def due_line(self) -> str | None:
        """Return one line on what is overdue or due soon, if anything is."""
        today, project = _today(), self._table.owner.project or ""
        held = self._sender.ranked(project, today, (OPEN,)) if self._is_on else []
        due = sorted((each for each in held if each.due and each.due <= today.toordinal() + DUE_SOON), key=_when_due)
        listed = [f"{date.fromordinal(each.due or 1):%a %d %b} {_quoted(each.text, 50)}" for each in due[:3]]
        return f"Due: {'; '.join(listed)}{f'; and {len(due) - 3} more' if len(due) > 3 else ''}" if due else None

    def note_sent(self, exchange: int, hits: Sequence[Hit], project: str | None) -> None:
        """Note which entries an exchange's first call was sent, so that its later calls can be sent the same."""
        if hits := [hit for hit in hits if hit.lane == "standing"]:
            marks = self._table.marked({hit.record.id for hit in hits})
            shown = {
                (each.memory, each.kind, each.text): -each.id if hit.is_settled else each.id
                for each in marks
                for hit in hits
                if each.memory == hit.record.id and each.text in hit.record.text and each.project in ("", project)
                if each.state == "kept" and each.kind in _KINDS and (each.kind == RULE_KIND) == hit.is_rule
            }
            self._table.note_sent(exchange, shown.values())

    def sent(self, exchange: int) -> list[Hit]:
        settled, appended = map(self._sender.as_hits, self._table.sent(exchange))
        return [*(replace(hit, is_settled=True) for hit in settled), *appended]

    def _decide(self, mark: Marked, decision: Decision) -> None:
        if decision in ("private", "public"):
            is_sensitive = any(row.sensitive > 0.5 for row in self._memories.rows([mark.memory]).rows)
            private = "sensitive" if is_sensitive and mark.kind != SAFETY else "hidden"
            self._table.set_privacy(mark, private if decision == "private" else "shared")
            return
        if decision == "done":
            _require_open_item(mark)
        if decision == "keep":
            self._table.restore(mark, takes_due=mark.state == "lapsed")
        elif (record := self._memories.get(mark.memory)) and record.pinned:
            # The pin would go on sending it. The pin's other rules hold on as entries.
            self._memories.set_pinned(record.id, False)
            self._table.set_state([each for each in self._table.marked([record.id]) if each.state == "pinned"], "kept")
        self._table.set_state([mark], _STATES[decision])

    def _named(self, name: str, is_meant: Callable[[Marked], object]) -> Marked:
        """Return the entry with this name or uid. A memory's id will do where only one of its entries can be meant."""
        found = _NAME.fullmatch(name := str(name).strip())
        memory = int(found[1]) if found else self._table.memory_of(name)
        own = _distinct(self._table.marked([memory])) if memory and self._memories.get(memory) else []
        if not found:
            own = [each for each in own if any(same.uid == name for same in self._table.same_entry(each))]
        elif found[2]:
            own = own[int(found[2]) - 1 :][:1] if int(found[2]) else []
        if not own:
            raise CamerError(f"{shorten(name, 40)} is no rule and not in the profile. See: camer memory profile")
        if len(meant := [each for each in own if is_meant(each)] or own) > 1:
            listed = "".join(f"\n  {each.name}  {shorten(each.text, 100)}" for each in self._entries(meant, ()))
            raise InputError(f"Memory {memory} has several entries. Which one do you mean?{listed}")
        return meant[0]

    def _entries(self, marks: Iterable[Marked], sent: Collection[int], *, has_ended: bool = False) -> list[Entry]:
        marks = list(marks)
        earlier = self._table.with_uids(each.ends for each in marks if each.ends and each.kind != REVOCATION)
        every = self._table.marked({each.memory for each in (*marks, *earlier)})
        names: dict[tuple[int, str, int], str] = {}
        for memory, own in groupby(_distinct(every), key=lambda each: each.memory):
            for number, each in enumerate(entries := list(own), 1):
                names[_key(each)] = f"{memory}.{number}" if len(entries) > 1 else str(memory)
        uids = {_key(each): each.uid for each in reversed(every)}
        rivals = {each.uid: names.get(_key(each)) for each in earlier if each.state == "kept"}
        return [
            Entry(
                each.memory,
                names[_key(each)],
                uids[_key(each)],
                each.kind,
                each.text,
                "withdrawn" if has_ended and each.state == "kept" else each.state,
                datetime.fromtimestamp(each.at).astimezone().date(),
                date.fromordinal(each.due) if each.due else None,
                each.privacy not in SHARED,
                each.project or None,
                each.id in sent,
                rivals.get(each.ends or ""),
            )
            for each in marks
            if _key(each) in names
        ]


def due_of(day: str | None) -> int | None:
    """Return the day that a user typed as a due date, or None for no date."""
    if not (day and day.strip()):
        return None
    if (found := due_date(day, _today(), may_be_past=True)) is None:
        raise InputError(f"'{shorten(day, 40)}' is not a date. Write one such as 2027-01-31, friday or next week.")
    return found.toordinal()


def _require_open_item(mark: Marked) -> None:
    if mark.kind != OPEN:
        raise CamerError(f"{_quoted(mark.text)} is no open item. To take it out: camer memory profile --drop ID")


def _key(mark: Marked) -> tuple[int, str, int]:
    return mark.memory, mark.kind, mark.start


def _distinct(marks: Iterable[Marked]) -> list[Marked]:
    """Return each entry's latest mark, by memory and then in the order in which the entries were first noticed."""
    latest: dict[tuple[int, str, int], Marked] = {}
    for each in (each for each in marks if each.kind != REVOCATION):
        latest[_key(each)] = max(each, latest.get(_key(each), each), key=_when)
    return sorted(latest.values(), key=lambda each: each.memory)


def _when(mark: Marked) -> tuple[float, int]:
    return mark.at, mark.id


def _when_due(mark: Marked) -> tuple[float, float]:
    return mark.due or math.inf, mark.at


def _today() -> date:
    return datetime.now().astimezone().date()


def _quoted(text: str, length: int = 100) -> str:
    return f'"{shorten(text, length)}"'


def _undo(how: str, entry: Entry) -> str:
    return f"(undo: camer memory profile --{how} {entry.name})"
