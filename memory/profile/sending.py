"""Chooses the entries of the profile that go with a prompt."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple

from ..base.tokens import count_tokens
from ..records import OPEN_ITEM, PROFILE, RULE, SAFETY_FACT, Hit, Record
from ..settings import MemorySettings
from ..store.memories import MemoryTable
from ..store.standing import FACT, OPEN, RULE_KIND, SAFETY, Marked, Snapshot, StandingTable
from ..understand.reader import Reading
from . import rules

PROFILE_TOKENS = 400
DUE_SOON, LONG_PAST = 14, 14
"""In days."""

_WHEN_ASKED = 1_200  # tokens
_LOOKED_AT, _UNSURE_ITEMS = 500, 5
_TOKENS_OF_HEADINGS, _TOKENS_OF_A_DATE, _TOKENS_OF_A_LINE, _TOKENS_OF_A_PROJECT = 36, 7, 3, 7
# A safety fact that the reader is less sure of comes after the rules, and before the other facts.
_SURELY_SAFETY = 0.5
_SURELY_ADVICE = 0.85
_SURELY_A_FACT = 0.85  # From here on, weight alone decides.
_NOTES = {RULE_KIND: RULE, SAFETY: SAFETY_FACT, FACT: PROFILE, OPEN: OPEN_ITEM}


class Asker(NamedTuple):
    reading: Reading
    project: str | None
    today: date
    session: str | None = None
    """The conversation, if its prompts start with the profile. That part then stays as it is until `folds` changes."""
    folds: int = 0
    turns_in_view: Collection[int] = ()


class Sender:
    def __init__(self, table: StandingTable, memories: MemoryTable, settings: MemorySettings) -> None:
        self._table, self._memories, self._settings = table, memories, settings

    @property
    def sends_unasked(self) -> bool:
        """Whether facts and open items go with every prompt, as they do in a chat. Rules always go."""
        return self._settings.filters and self._settings.send_profile and self._table.owner.caller.via.is_chat

    def hits(self, asker: Asker, *, learn: bool) -> list[Hit]:
        """Return what is sent unasked, and then what the request asks for. Pins are left out, being sent anyway."""
        if not self._settings.filters:
            return []
        kinds, unasked = _asked_for(asker.reading), self.sends_unasked
        entries = self.ranked(asker.project or "", asker.today, (SAFETY, OPEN, FACT) if unasked else kinds)
        standing = self.within_cap(entries, facts_too=unasked)
        if OPEN in kinds and asker.reading.past > 0.5:  # who asks would rather hear of what may be no deadline
            known = {each.text for each in self._table.latest((OPEN,), asker.project or "", _LOOKED_AT)}
            unsure = self._table.latest((OPEN,), asker.project or "", _UNSURE_ITEMS, unsure=True)
            entries += [each for each in unsure if each.text not in known and not _is_long_past(each, asker.today)]
        more = _fitting([each for each in entries if each.kind in kinds and each not in standing], _WHEN_ASKED)
        lapsing = [each for each in (*standing, *more) if _is_long_past(each, asker.today)]
        if learn and lapsing:
            self._table.set_state(lapsing, "lapsed")
        settled: list[Marked] = []
        if asker.session:
            settled, newest = self._settled(asker, entries, [each for each in standing if each not in lapsing], learn)
            standing = [each for each in standing if each.id > newest or _urgency(each, asker.today) < 2]
        appended = self.as_hits([each for each in (*standing, *more) if each not in settled])
        return [
            *(replace(hit, is_settled=True) for hit in self.as_hits(settled)),
            *(hit for hit in appended if hit.is_rule or hit.record.turn not in asker.turns_in_view),
        ]

    def ranked(self, project: str, today: date, kinds: Sequence[str]) -> list[Marked]:
        """Return the rules and the entries of these kinds: safety first, then rules and what is due, then by weight."""
        held = rules.in_force(rules.given(self._table, project))
        if not kinds:
            return list(reversed(held))
        said = {(each.kind, each.text): each for each in self._table.latest(kinds, project, _LOOKED_AT)}.values()
        entries = [each for each in said if each.state == "kept"]
        rows = self._memories.rows({each.memory for each in entries})
        weight = dict(zip(rows.ids.tolist(), rows.strengths.at(rows.clock).tolist(), strict=True))

        def order(each: Marked) -> tuple[float, ...]:
            urgency = _urgency(each, today)
            first = (-round(each.chance, 1), each.kind != OPEN, each.kind != SAFETY)[urgency]
            heavy = 0 if each.kind == RULE_KIND else weight.get(each.memory, 0) * min(each.chance, _SURELY_A_FACT)
            return urgency, first, -heavy, -each.at, -each.id

        return sorted((*held, *entries), key=order)

    def within_cap(self, entries: Sequence[Marked], *, facts_too: bool) -> list[Marked]:
        """Return those that go unasked. A sensitive one waits for a request that bears on it."""
        return _fitting(
            [each for each in entries if each.kind == RULE_KIND or (facts_too and each.privacy != "sensitive")],
            PROFILE_TOKENS - _TOKENS_OF_HEADINGS,
        )

    def as_hits(self, marks: Iterable[Marked]) -> list[Hit]:
        """Make one hit of each memory's entries of one kind, oldest first."""
        marks = sorted(marks, key=lambda each: (each.at, each.id))
        ids = {each.memory for each in marks}
        records = {each.id: each for each in self._memories.records_or_rules(ids) if not each.pinned} if ids else {}
        sentences: dict[tuple[int, str], list[str]] = {}
        for each in (each for each in marks if each.memory in records):
            note = _note(each, marks)
            if _is_about_work(each) and (project := records[each.memory].other_project):
                note += f", said in project {json.dumps(project, ensure_ascii=False)}"
            sentences.setdefault((each.memory, note), []).append(each.text)
        return [
            Hit(_cut_down(records[memory], own), "standing", 1.0, 0.0, note=note)
            for (memory, note), own in sentences.items()
        ]

    def _settled(
        self, asker: Asker, entries: Sequence[Marked], fresh: list[Marked], learn: bool
    ) -> tuple[list[Marked], int]:
        """Return the entries at the start of this session's prompts, and the id of the newest that was known then.

        One that has been dropped or forgotten since leaves at once.
        """
        assert asker.session
        snapshot = self._table.snapshot(asker.session)
        if snapshot and snapshot.folds == asker.folds:
            return [each for each in entries if each.id in snapshot.marks], snapshot.newest
        newest = max((each.id for each in entries), default=0)
        if learn:
            self._table.set_snapshot(asker.session, Snapshot(asker.folds, newest, {each.id for each in fresh}))
        return fresh, newest


def _asked_for(request: Reading) -> tuple[str, ...]:
    if request.about_me > 0.5:
        return SAFETY, OPEN, FACT
    # Similarity cannot know that warfarin bears on ibuprofen.
    return (OPEN,) * (max(request.agenda, request.resuming) > 0.5) + (SAFETY,) * (request.advice > _SURELY_ADVICE)


def _urgency(entry: Marked, today: date) -> int:
    if entry.kind == SAFETY and entry.chance >= _SURELY_SAFETY:
        return 0
    is_due = entry.due is not None and entry.due <= today.toordinal() + DUE_SOON
    return 1 if entry.kind == RULE_KIND or is_due else 2


def _is_long_past(entry: Marked, today: date) -> bool:
    return entry.due is not None and entry.due < today.toordinal() - LONG_PAST


def _fitting(entries: Sequence[Marked], tokens: int) -> list[Marked]:
    """Return the first entries that fit. Two that may disagree go together, or neither goes."""
    chosen: list[Marked] = []
    for entry in entries:
        if entry in chosen or tokens < _TOKENS_OF_A_DATE:
            continue
        rivals = (each for each in entries if entry.uid == each.ends or each.uid == entry.ends)
        group = [entry, *(each for each in rivals if each not in chosen)]
        days = {_day(each) for each in group} - {_day(each) for each in chosen if each.kind == entry.kind}
        cost = sum(
            count_tokens(each.text + _note(each, entries).partition(",")[2]) + _TOKENS_OF_A_LINE for each in group
        )
        cost += _TOKENS_OF_A_PROJECT * sum(map(_is_about_work, group))
        if (cost := cost + _TOKENS_OF_A_DATE * len(days)) <= tokens:
            chosen, tokens = chosen + group, tokens - cost
    return chosen


def _is_about_work(entry: Marked) -> bool:
    """Tell whether a fact may be true of one project alone, as "the tests run with tox" is."""
    return entry.kind == FACT and entry.privacy == "none"


def _day(entry: Marked) -> date:
    return datetime.fromtimestamp(entry.at).astimezone().date()


def _note(entry: Marked, others: Sequence[Marked]) -> str:
    """Return a hit's note. What follows its first comma is shown to the model."""
    due = f", due {date.fromordinal(entry.due)}" if entry.due else ""
    earlier = entry.ends and next((each for each in others if each.uid == entry.ends), None)
    return _NOTES[entry.kind] + due + (f", later than that of {_day(earlier)} and may replace it" if earlier else "")


def _cut_down(record: Record, sentences: Sequence[str]) -> Record:
    return replace(
        record, text=" ".join(sorted(set(sentences), key=record.text.find)), question=None, said=(), ended=()
    )
