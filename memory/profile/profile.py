"""What a user sees of their standing rules and their profile, and does with them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from ..base.errors import CamerError
from ..base.text import shorten, storable
from ..core import Core
from ..recall import profile, rules
from ..recall.standing import as_hits
from ..records import RULE, Hit
from ..store.standing import REVOCATION, RULE_KIND, Marked
from ..understand.facets import FACETS
from .noticing import catch_up, marks_in


@dataclass(frozen=True)
class Entry:
    id: int
    """Of the memory that it is a sentence of."""
    kind: str
    """`rule`, or a facet."""
    text: str
    project: str | None
    sent: bool
    """It is within the cap on tokens."""


@dataclass(frozen=True)
class Overview:
    rules: list[Entry]
    profile: list[Entry]
    unconfirmed: list[Entry]
    """Rules that an earlier release stored without saying who gave them, or where."""


class Standing:
    def __init__(self, core: Core) -> None:
        self._core, self._store, self._table = core, core.store, core.store.standing
        self.limit_rules = self._table.limit_rules

    def overview(self) -> Overview:
        catch_up(self._store)
        given, listed = rules.given(self._store, None), list[Entry]()
        for project in sorted({each.project for each in given}):
            held = rules.in_force([each for each in given if each.project in ("", project)])
            listed += _entries([each for each in held if each.project == project], rules.within_cap(held))
        about = profile.current(self._core, FACETS)
        known = {each.text for each in given if each.state != "unconfirmed"}
        return Overview(
            listed,
            _entries(sorted(about, key=lambda each: FACETS.index(each.kind)), profile.within_cap(about)),
            _entries([each for each in given if each.kind == RULE_KIND and each.text not in known], ()),
        )

    def set_kept(self, ids: Sequence[int], *, kept: bool) -> None:
        """All of them, or none if one is no entry. The memories stay."""
        catch_up(self._store)
        with self._store.database.write():
            for memory in ids:
                if not (self._store.memories.records([memory]) and self._table.of_memories([memory])):
                    raise CamerError(f"Memory {memory} is no rule and not in the profile. See: camer memory profile")
                self._table.set_state(memory, "kept" if kept else "dropped")

    def drop_rules(self, memory: int) -> None:
        catch_up(self._store)
        if any(mark.kind == RULE_KIND for _, mark, _ in self._table.of_memories([memory])):
            self._table.set_state(memory, "dropped")

    def news(self, message: str, session: str = "", project: str | None = None) -> list[str]:
        """A line for each rule that the message will begin or end. Ask before it is stored."""
        text = storable(message).strip()
        marks = [each for each in marks_in(text) if each.kind in (RULE_KIND, REVOCATION)]
        if not (marks and self._core.settings.filters):
            return []
        catch_up(self._store)
        said, lines = rules.given(self._store, project or ""), list[str]()
        for mark in marks:
            before = [each.text for each in rules.in_force(said)]
            new = text[mark.start : mark.stop]
            said.append(Marked(0, 0, mark.kind, new, project or "", "kept", time.time(), session, ""))
            after = {each.text for each in rules.in_force(said)}
            ended = ", ".join(_quoted(each) for each in before if each not in after)
            if mark.kind == RULE_KIND and new not in before:
                instead = f" It replaces {ended}" if ended else ""
                lines.append(f"New standing rule: {_quoted(new)}{instead} (see camer memory profile)")
            elif ended:
                lines.append(f"No longer a standing rule: {ended}")
        return lines

    def note_sent(self, exchange: int, hits: Sequence[Hit], project: str | None) -> None:
        """So that `sent` can give the exchange's later calls the very same."""
        if not (hits := [hit for hit in hits if hit.lane == "standing"]):
            return
        shown = {(hit.record.id, hit.note == RULE): hit.record.text for hit in hits}
        marks = {
            (each.memory, each.kind == RULE_KIND, each.text): each.id
            for each in self._table.marked({memory for memory, _ in shown})
            if each.project in ("", project) and each.text in shown.get((each.memory, each.kind == RULE_KIND), "")
        }
        order = list(shown)
        self._table.note_sent(exchange, [marks[key] for key in sorted(marks, key=lambda key: order.index(key[:2]))])

    def sent(self, exchange: int) -> list[Hit]:
        return as_hits(self._core, self._table.sent(exchange))


def _entries(marks: Sequence[Marked], sent: Sequence[Marked]) -> list[Entry]:
    return [Entry(each.memory, each.kind, each.text, each.project or None, each in sent) for each in marks]


def _quoted(rule: str) -> str:
    return f'"{shorten(rule, 100)}"'
