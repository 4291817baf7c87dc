"""The rules and lasting facts that go with a prompt, and what the user does with them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, zip_longest

from ..base.errors import CamerError
from ..base.text import shorten, storable
from ..base.tokens import count_tokens
from ..records import PROFILE, RULE, Hit, Record
from ..store.memories import MemoryTable
from ..store.standing import REVOCATION, RULE_KIND, Marked, StandingTable
from ..understand import facets
from ..understand.facets import FACETS
from ..understand.own_words import own_sentences
from . import rules
from .noticing import catch_up, find_rules_and_facts

_FOR_ADVICE = 5

PROFILE_TOKENS = 500

_FACTS_LOOKED_AT = 30
_TOKENS_AROUND_AN_ENTRY = 14


@dataclass(frozen=True)
class Entry:
    id: int
    """The id of the memory that this entry is a sentence of."""
    kind: str
    """`rule`, or a facet."""
    text: str
    project: str | None
    sent: bool
    """Whether it fits the cap on tokens."""

    def __str__(self) -> str:
        return self.text + (f" (only in {self.project})" if self.project else "") + ("" if self.sent else " (no room)")


@dataclass(frozen=True)
class Overview:
    rules: list[Entry]
    profile: list[Entry]
    unconfirmed: list[Entry]
    """Rules that an earlier release stored without saying who gave them, or where."""


class Profile:
    def __init__(self, table: StandingTable, memories: MemoryTable, *, is_on: bool) -> None:
        """Preset `paper` has it off: nothing is sent or announced."""
        self._table, self._memories, self._is_on = table, memories, is_on

    def hits(self, request: str | None, project: str | None) -> list[Hit]:
        """Return the rules in force, and the facts that the request needs. Pins are left out, being sent anyway."""
        if not self._is_on:
            return []
        catch_up(self._table)
        chosen = rules.within_cap(rules.in_force(rules.given(self._table, project or "")))
        return self._as_hits(chosen + (self._facts_for(request) if request else []))

    def overview(self) -> Overview:
        catch_up(self._table)
        given, listed = rules.given(self._table, None), list[Entry]()
        for project, held in rules.by_project(given).items():
            listed += _entries([each for each in held if each.project == project], rules.within_cap(held))
        facts = self._facts(FACETS)
        known = {each.text for each in given if each.state != "unconfirmed"}
        return Overview(
            listed,
            _entries(sorted(facts, key=lambda each: FACETS.index(each.kind)), _facts_within_cap(facts)),
            _entries([each for each in given if each.kind == RULE_KIND and each.text not in known], ()),
        )

    def set_kept(self, ids: Sequence[int], *, kept: bool) -> None:
        """Keep or drop the entries of these memories. If one of them has no entry, nothing is changed."""
        catch_up(self._table)
        with self._table.writing():
            for memory in ids:
                if not (self._memories.records([memory]) and self._table.of_memories([memory])):
                    raise CamerError(f"Memory {memory} is no rule and not in the profile. See: camer memory profile")
                self._table.set_state(memory, "kept" if kept else "dropped")

    def drop_rules(self, memory: int) -> None:
        catch_up(self._table)
        if any(mark.kind == RULE_KIND for _, mark, _ in self._table.of_memories([memory])):
            self._table.set_state(memory, "dropped")

    def limit_rules(self, session: str, project: str) -> None:
        """Make the rules that are given in a coding agent's session hold in its project alone."""
        self._table.limit_rules(session, project)

    def news(self, message: str, session: str = "", project: str | None = None) -> list[str]:
        """Return a line for each rule that the message will begin or end. Call it before the message is stored."""
        text = storable(message).strip()
        marks = [each for each in find_rules_and_facts(text) if each.kind in (RULE_KIND, REVOCATION)]
        if not (marks and self._is_on):
            return []
        catch_up(self._table)
        said, lines = rules.given(self._table, project or ""), list[str]()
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
        """Note which entries an exchange's first call was sent, so that its later calls can be sent the same."""
        if not (hits := [hit for hit in hits if hit.lane == "standing"]):
            return
        shown = {(hit.record.id, hit.is_rule): hit.record.text for hit in hits}
        marks = {
            (each.memory, each.kind == RULE_KIND, each.text): each.id
            for each in self._table.marked({memory for memory, _ in shown})
            if each.project in ("", project) and each.text in shown.get((each.memory, each.kind == RULE_KIND), "")
        }
        order = list(shown)
        self._table.note_sent(exchange, [marks[key] for key in sorted(marks, key=lambda key: order.index(key[:2]))])

    def sent(self, exchange: int) -> list[Hit]:
        return self._as_hits(self._table.sent(exchange))

    def _facts_for(self, text: str) -> list[Marked]:
        request = " ".join(each.plain for each in own_sentences(text))
        if facets.is_about_the_user(request):
            return _facts_within_cap(self._facts(FACETS))
        facts = self._facts(wanted) if (wanted := facets.bearing_on(request)) else []
        # No allergy is left out for the sake of being brief.
        return _facts_within_cap(
            [each for rank, each in enumerate(facts) if rank < _FOR_ADVICE or each.kind == "allergy"]
        )

    def _facts(self, wanted: Sequence[str]) -> list[Marked]:
        """Return the facts of these facets. The facets take turns, heaviest first, so that none crowds out the rest.

        Statements that disagree all stay, and are sent with their dates.
        """
        said = self._table.latest(wanted, "", _FACTS_LOOKED_AT)
        groups = [list({each.text: each for each in said if each.kind == facet}.values()) for facet in wanted]
        rows = self._memories.rows({each.memory for group in groups for each in group})
        weight = dict(zip(rows.ids.tolist(), rows.strengths.at(rows.clock).tolist(), strict=True))
        ranked = [sorted(group, key=lambda each: weight.get(each.memory, 0))[::-1] for group in groups]
        return [each for turn in zip_longest(*ranked) for each in turn if each and each.state == "kept"]

    def _as_hits(self, marks: Sequence[Marked]) -> list[Hit]:
        """Make one hit of each memory's rules, and one of its facts."""
        sentences: dict[tuple[int, str], list[str]] = {}
        for each in marks:
            sentences.setdefault((each.memory, RULE if each.kind == RULE_KIND else PROFILE), []).append(each.text)
        records: dict[tuple[int, str], Record] = {}
        for note, read in ((RULE, self._memories.records_or_rules), (PROFILE, self._memories.records)):
            if ids := {memory for memory, of in sentences if of == note}:
                records |= {(record.id, note): record for record in read(ids) if not record.pinned}
        return [
            Hit(_cut_down(record, own), "standing", 1.0, 0.0, note=note)
            for (memory, note), own in sentences.items()
            if (record := records.get((memory, note)))
        ]


def _cut_down(record: Record, sentences: Sequence[str]) -> Record:
    return replace(record, text=" ".join(sorted(sentences, key=record.text.find)), question=None, said=())


def _facts_within_cap(facts: Sequence[Marked]) -> list[Marked]:
    spent = accumulate(count_tokens(each.text) + _TOKENS_AROUND_AN_ENTRY for each in facts)
    return [each for each, tokens in zip(facts, spent, strict=True) if tokens <= PROFILE_TOKENS]


def _entries(marks: Sequence[Marked], sent: Sequence[Marked]) -> list[Entry]:
    return [Entry(each.memory, each.kind, each.text, each.project or None, each in sent) for each in marks]


def _quoted(rule: str) -> str:
    return f'"{shorten(rule, 100)}"'
