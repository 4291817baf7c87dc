"""The rules and lasting facts that go with a prompt, and what the user does with them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from ..base.errors import CamerError
from ..base.secrets import mask
from ..base.text import shorten, storable
from ..base.tokens import count_tokens
from ..records import PROFILE, RULE, Hit, Record, Turn
from ..store.memories import MemoryTable
from ..store.standing import FACT, REVOCATION, RULE_KIND, SAFETY, Marked, StandingTable
from ..understand.encoders import Encoders
from ..understand.reader import Reading
from . import rules
from .noticing import Noticer

PROFILE_TOKENS = 500

_FACTS_LOOKED_AT, _SUGGESTIONS = 200, 20
_TOKENS_AROUND_AN_ENTRY = 14


@dataclass(frozen=True)
class Entry:
    id: int
    """The id of the memory that this entry is a sentence of."""
    kind: str
    """`rule`, `safety` or `fact`."""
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
    """What may be a rule or a fact, and is not sent as one until the user keeps it."""


class Profile:
    def __init__(self, table: StandingTable, memories: MemoryTable, encoders: Encoders, *, is_on: bool) -> None:
        """Preset `paper` has it off: nothing is sent or announced."""
        self._table, self._memories, self._encoders, self._is_on = table, memories, encoders, is_on

    def hits(self, request: Reading, project: str | None) -> list[Hit]:
        """Return the rules in force, and the facts that the request needs. Pins are left out, being sent anyway."""
        if not self._is_on:
            return []
        chosen = rules.within_cap(rules.in_force(rules.given(self._table, project or "")))
        return self._as_hits(chosen + self._facts_for(request))

    def overview(self) -> Overview:
        given, listed = rules.given(self._table, None), list[Entry]()
        for project, held in rules.by_project(given).items():
            listed += _entries([each for each in held if each.project == project], rules.within_cap(held))
        facts = self._facts((SAFETY, FACT))
        known = {each.text for each in (*given, *facts)}
        unsure = self._table.latest((RULE_KIND, SAFETY, FACT), None, _SUGGESTIONS, unsure=True)
        unsure = list({each.text: each for each in unsure if each.text not in known}.values())
        return Overview(listed, _entries(facts, _facts_within_cap(facts)), _entries(unsure, ()))

    def set_kept(self, ids: Sequence[int], *, kept: bool) -> None:
        """Keep or drop the entries of these memories. If one of them has no entry, nothing is changed."""
        with self._table.writing():
            for memory in ids:
                if not (self._memories.records([memory]) and self._table.of_memories([memory])):
                    raise CamerError(f"Memory {memory} is no rule and not in the profile. See: camer memory profile")
                self._table.set_state(memory, "kept" if kept else "dropped")
            if kept:
                self._table.cancel_revocations(self._table.marked(ids))

    def drop_rules(self, memory: int) -> None:
        if any(mark.kind == RULE_KIND for _, mark, _ in self._table.of_memories([memory])):
            self._table.set_state(memory, "dropped")

    def limit_rules(self, session: str, project: str) -> None:
        """Make the rules that are given in a coding agent's session hold in its project alone."""
        self._table.limit_rules(session, project)

    def news(self, message: str, session: str = "", project: str | None = None) -> list[str]:
        """Return a line for each rule that the message will begin or end. Call it before the message is stored."""
        if not self._is_on:
            return []
        turn = Turn(mask(storable(message)).strip(), session=session, project=project, via=self._table.owner.caller.via)
        noticer = Noticer(self._encoders.of(self._memories.embedding_model()).reader, self._table)
        before = noticer.in_force(turn)
        noticer.read_ahead([turn.text], {})
        if not any(each.kind in (RULE_KIND, REVOCATION) for each in noticer.notice(turn).marks):
            return []
        known, after = {each.text for each in before}, [each.text for each in noticer.in_force(turn)]
        return [
            *(f"New standing rule: {_quoted(each)} (see camer memory profile)" for each in after if each not in known),
            *(
                f"No longer a standing rule: {_quoted(each.text)} (undo: camer memory profile --keep {each.memory})"
                for each in before
                if each.text not in after
            ),
        ]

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

    def _facts_for(self, request: Reading) -> list[Marked]:
        if request.about_me > 0.5:
            return _facts_within_cap(self._facts((SAFETY, FACT)))
        # Similarity cannot know that warfarin bears on ibuprofen.
        return _facts_within_cap(self._facts((SAFETY,))) if request.advice > 0.3 else []

    def _facts(self, kinds: Sequence[str]) -> list[Marked]:
        """Return the facts of these kinds, in their order and then heaviest first. Those that disagree all stay."""
        said = {each.text: each for each in self._table.latest(kinds, "", _FACTS_LOOKED_AT)}.values()
        rows = self._memories.rows({each.memory for each in said})
        weight = dict(zip(rows.ids.tolist(), rows.strengths.at(rows.clock).tolist(), strict=True))
        kept = (each for each in said if each.state == "kept")
        return sorted(kept, key=lambda each: (kinds.index(each.kind), -weight.get(each.memory, 0), -each.at, -each.id))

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
