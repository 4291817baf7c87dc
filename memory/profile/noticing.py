"""Finds the sentences of a user's message that give or end a rule, state a lasting fact or leave something open."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..base.words import terms
from ..method import Vectors
from ..records import Turn
from ..store.changes import derived_uid
from ..store.standing import FACT, OPEN, REVOCATION, RULE_KIND, SAFETY, Mark, Marked, Privacy, StandingTable, State
from ..understand.dates import due_date
from ..understand.own_words import Sentence, own_sentences, without_quotations
from ..understand.reader import Reader, Reading, skim
from ..understand.speech import question_share
from . import rules

# From the first chance on, a sentence is a suggestion, and from the second it is in force. Most of what people tell a
# coding agent is an order about the work in hand, so there it takes more.
_UNSURE, _SURE, _SURE_AT_WORK = 0.25, 0.6, 0.85
# A long message has more that can be misread, so it takes higher odds.
_SHORT_MESSAGE, _MOST_FOR_LENGTH = 100, 4
# In doubt, a sentence is private.
PRIVATE_FROM = 0.3
_PRIVATE_SHARE = 0.2
# A sentence that its letters give less of a chance than this is not embedded.
_WORTH_EMBEDDING = 0.01
_OF_THAT_PIECE, _MAY_WITHDRAW, _MAY_HAND_OVER = 0.1, 0.15, 0.1
# How near in topic a sure withdrawal must be to the rule that it ends, and an unsure one. A shared word adds to that.
_SAME_TOPIC, _PLAINLY_THE_TOPIC, _SHARED_WORD, _AS_NEAR = 0.27, 0.6, 0.2, 0.03
# How near two entries must be for the later to be marked.
_SAME_MATTER = {FACT: 0.33, RULE_KIND: 0.5, OPEN: 0.5, SAFETY: 0.7}  # a second allergy replaces none
_LOOKED_AT, _NEAREST, _SHARING, _UNSTORED = 500, 4, 2, 25

_CLAUSE_BREAK = re.compile(r"(?<=\S)(?:[,;]\s+|\s+[-–—]\s+|[，；、]|(?<=[\u3040-\u9fff]) (?=[\u3040-\u9fff]))")
_FULL_STOP = re.compile(r"[^(]*\w\.")


class Noticed(NamedTuple):
    marks: list[Mark]
    readings: list[tuple[int, Reading]]
    """Each sentence's, with where it starts."""
    is_pasted: bool = False
    """Whether it tells of a life that is not the user's: a pasted one, or a role."""


class _Unit(NamedTuple):
    """A sentence, and the wordings in which it is read."""

    sentence: Sentence
    alone: str
    whole: str
    """With what belongs to it, such as the list after its colon."""


def privacy_of(reading: Reading) -> Privacy:
    private = max(reading.private, 2 * reading.safety, reading.sensitive)
    if private < PRIVATE_FROM and (reading.lasts < _UNSURE or private < _PRIVATE_SHARE * reading.lasts):
        return "none"
    return "sensitive" if reading.sensitive > PRIVATE_FROM and reading.safety < 0.5 else "private"


class Noticer:
    """Reads messages in the order in which they were said, so that one can end a rule of an earlier one."""

    def __init__(self, reader: Reader, table: StandingTable) -> None:
        self._reader, self._table = reader, table
        self._readings: dict[str, Reading] = {}
        self._new: list[Marked] = []
        self._earlier: dict[tuple[str, ...], list[Marked]] = {}

    def read_ahead(self, messages: Sequence[str], vectors: Mapping[str, Vectors]) -> None:
        """Read these messages' sentences in one batch, which is much quicker than one by one."""
        units = chain.from_iterable(map(_units, messages))
        wordings = {text for each in units for text in (each.alone, each.whole, each.sentence.lead_in) if text}
        wanted = sorted(text for text in wordings if text in vectors or _is_promising(text))
        self._readings.update(zip(wanted, self._reader.read_all(wanted, vectors), strict=True))

    def notice(self, turn: Turn) -> Noticed:
        units, marks = _units(turn.text), list[Mark]()
        own = list(self._own(units, turn.text))
        is_at_work = bool(turn.via and turn.via.reach == "agents")
        odds = min(max(len(turn.text) / _SHORT_MESSAGE, 1), _MOST_FOR_LENGTH)
        sure = _raised(_SURE_AT_WORK if is_at_work else _SURE, odds)
        if self._may_be_pasted(units, turn.text):
            sure = math.inf
        for sentence, reading in own:
            reading = self._with_aside(text := turn.text[sentence.start : sentence.stop], reading)
            only_asks = reading.asks > 0.5 and not _CLAUSE_BREAK.search(text)
            marks += self._marks(turn, sentence, reading, _raised(_SURE if only_asks else _UNSURE, odds), sure)
        if (
            len(own) == len(units) > 1
            and len(turn.text) <= 2 * _SHORT_MESSAGE
            and not any(each.state == "kept" for each in marks)
        ):
            marks = self._told_together(turn, own, sure) or marks
        said = self._table.owner.scope, turn.session or "", str(turn.at and turn.at.timestamp()), turn.text
        named = (mark._replace(uid=derived_uid(*said, mark.kind, str(mark.start))) for mark in marks)
        marks = [self._with_rival(mark, turn) for mark in named]
        self._new += [_as_stored(mark, turn) for mark in marks if mark.state == "kept"]
        readings = [(each.sentence.start, self._read(each.alone)) for each in units]
        is_kept = any(each.state == "kept" for each in marks)
        is_pasted = sure == math.inf or (not is_kept and any(each.handover > 0.5 for _, each in readings))
        return Noticed(marks, readings, is_pasted and any(each.fact > 0.5 for _, each in readings))

    def complete(self, mark: Mark, sentence: str, turn: Turn) -> Mark:
        """Add what an earlier release did not note of a mark: whether it is private, and which rules it ends."""
        reading = self._reader.read(sentence)
        mark = mark._replace(privacy="private" if mark.kind == SAFETY else privacy_of(reading))
        if mark.kind != REVOCATION:
            return mark
        return mark._replace(ends=" ".join(each.uid for each in self.ended_by(sentence, turn)))

    def ended_by(self, withdrawal: str, turn: Turn, least: float = _SAME_TOPIC) -> list[Marked]:
        """Return the rules that a withdrawal ends, of those in force where and when it was said."""
        held = self.in_force(turn)
        if not held:
            return []
        topics = self._reader.topic_cosines(withdrawal, [each.text for each in held], "rule")
        own = set(terms(withdrawal))
        shared = (own.intersection(terms(each.text)) for each in held)
        scores = [
            topic + _SHARED_WORD * any(map(_is_telling, each)) for topic, each in zip(topics, shared, strict=True)
        ]
        if max(scores) >= least and self._read(withdrawal).follow_up < 0.8:
            return [rule for rule, score in zip(held, scores, strict=True) if score >= max(scores) - _AS_NEAR]
        if self._read(withdrawal).follow_up < 0.5 or least > _SAME_TOPIC:
            return []
        # "You can stop doing that" names nothing, so it counts only where it can mean one rule.
        return list(held) if len(held) == 1 else [each for each in held if each.session == (turn.session or "")][-1:]

    def in_force(self, turn: Turn) -> tuple[Marked, ...]:
        """Return the rules that held for a turn, with those that this noticer has found and are not stored yet."""
        places, then = ("", turn.project, turn.rules_in), turn.at.timestamp() if turn.at else math.inf
        said = (*rules.given(self._table, None), *(each for each in self._new if each.kind in (RULE_KIND, REVOCATION)))
        here = (each for each in said if each.at <= then and (each.project in places or each.session == turn.session))
        return rules.in_force(sorted(here, key=lambda each: each.at))

    def _with_rival(self, mark: Mark, turn: Turn) -> Mark:
        """Link an entry to an earlier one on the same matter, which it may replace. Only the user can say."""
        if mark.state != "kept" or mark.kind == REVOCATION:
            return mark
        text, kinds = turn.text[mark.start : mark.stop], (SAFETY, FACT) if mark.kind in (SAFETY, FACT) else (mark.kind,)
        if kinds not in self._earlier:
            self._earlier[kinds] = self._table.latest(kinds, None, _LOOKED_AT)
        said = [each for each in (*self._earlier[kinds], *self._new) if each.kind in kinds and each.state == "kept"]
        then, places = turn.at.timestamp() if turn.at else math.inf, ("", mark.project, turn.project)
        said = [each for each in said if each.at < then and each.project in places and each.text != text]
        earlier = self._likely_rivals(text, said)
        if not earlier:
            return mark
        topics = self._reader.topic_cosines(
            text, [each.text for each in earlier], "rule" if mark.kind == RULE_KIND else "fact"
        )
        return (
            mark._replace(ends=earlier[topics.index(max(topics))].uid)
            if max(topics) >= _SAME_MATTER[mark.kind]
            else mark
        )

    def _likely_rivals(self, text: str, said: Sequence[Marked]) -> list[Marked]:
        """Return the few entries worth embedding: by their memories' stored vectors, and the latest to share a word."""
        stored, own = [each for each in said if each.id], [term for term in terms(text) if _is_telling(term)]
        if len(stored) > _NEAREST:
            nearness = self._reader.plain(self._table.vectors_of(stored)) @ self._reader.topic_of(text)
            nearest: list[int] = np.argsort(nearness)[-_NEAREST:].tolist()
            stored = [stored[place] for place in nearest]
        sharing = [each for each in said if any(term in each.text.casefold() for term in own)]
        return list(
            dict.fromkeys([*sharing[-_SHARING:], *stored, *[each for each in said if not each.id][-_UNSTORED:]])
        )

    def _read(self, text: str) -> Reading:
        if text not in self._readings:
            self._readings[text] = self._reader.read(text) if _is_promising(text) else skim(text)
        return self._readings[text]

    def _own(self, units: Sequence[_Unit], text: str) -> Iterator[tuple[Sentence, Reading]]:
        """Yield the sentences that may last, each read in its context, up to the first that hands something over."""
        skipped_to = 0
        for index, (sentence, alone, whole) in enumerate(units):
            lead_in = self._read(sentence.lead_in) if sentence.lead_in else Reading()
            if sentence.start < skipped_to:
                continue
            if lead_in.handover > 0.5:
                return
            if sentence.whole_stop is None and lead_in.preface > 0.5 and lead_in.rule < 0.1:
                continue  # "About me:"
            # A full stop before a small letter may be an abbreviation's, unless a rule or a fact of its own follows.
            rest = _within(sentence, units[index + 1 :])
            if rest and _FULL_STOP.fullmatch(alone) and self._read(rest[0].whole).lasts > _SURE_AT_WORK:
                sentence, whole = sentence._replace(whole_stop=sentence.stop), alone
            reading = self._read(whole)
            yield sentence, self._after(units[index - 1].alone, whole, reading) if index else reading
            # Other words before a colon introduce someone else's, or something to work on.
            if self._read(alone).handover > 0.5 or (sentence.lead_in and max(lead_in.preface, reading.lasts) < 0.5):
                return
            if reading.lasts >= _UNSURE:
                skipped_to = sentence.whole_stop or (len(text) if sentence.lead_in else 0)

    def _after(self, before: str, sentence: str, reading: Reading) -> Reading:
        """Lower a rule's chance if it follows an order for a piece of work, and may be about that piece alone."""
        if reading.rule < _UNSURE or before.endswith(("?", "？")):
            return reading
        if (earlier := self._reader.read(before)).lasts > 0.5 or (earlier.asks < 0.5 and question_share(before) < 1):
            return reading
        together = self._read(f"{before} {sentence}").rule
        return reading if together > _OF_THAT_PIECE else reading._replace(rule=math.sqrt(reading.rule * together))

    def _with_aside(self, sentence: str, reading: Reading) -> Reading:
        """Read a fact that is let drop beside a request without that request, which drowns it."""
        if reading.private < PRIVATE_FROM or reading.fact < _OF_THAT_PIECE:
            return reading
        breaks = list(_CLAUSE_BREAK.finditer(sentence := without_quotations(sentence)))
        for part in map(self._read, (sentence[breaks[0].end() :], sentence[: breaks[-1].start()]) if breaks else ()):
            if part.fact > _SURE_AT_WORK:
                reading = reading._replace(fact=max(reading.fact, part.fact), safety=max(reading.safety, part.safety))
        return reading

    def _told_together(self, turn: Turn, own: Sequence[tuple[Sentence, Reading]], sure: float) -> list[Mark]:
        """Return the mark of a fact that no sentence tells alone: "Got the keys! Finally in Ghent"."""
        told = [sentence for sentence, reading in own if reading.asks < 0.5 and reading.handover < 0.5]
        if len(told) < 2:
            return []
        both = Sentence(told[0].start, told[-1].stop, told[-1].stop, "")
        reading = self._read(without_quotations(turn.text[both.start : both.stop]))
        return list(self._marks(turn, both, reading._replace(rule=0, withdrawal=0), sure, sure))

    def _may_be_pasted(self, units: Sequence[_Unit], text: str) -> bool:
        """Tell whether a first or last line that stands by itself may be asking about the other lines."""
        if len(units) < 3:
            return False
        ends = [(units[0], units[0], units[1])] + [(units[-1], *units[-2:])] * (
            not text[units[-1].sentence.stop :].strip()
        )
        return any(
            "\n" in text[before.sentence.stop : after.sentence.start]
            and self._read(line.alone).handover > _MAY_HAND_OVER
            for line, before, after in ends
        )

    def _marks(self, turn: Turn, sentence: Sentence, reading: Reading, unsure: float, sure: float) -> Iterator[Mark]:
        start, stop, privacy = sentence.start, sentence.whole_stop, privacy_of(reading)
        place = turn.rules_in or (turn.project if reading.convention > 0.5 else None)
        gives_rules = stop is not None and not turn.relayed

        def state(chance: float) -> State:
            return "kept" if chance >= sure else "unconfirmed"

        ended = []
        if gives_rules and sure < math.inf and reading.withdrawal >= max(_MAY_WITHDRAW, min(reading.rule, _SURE)):
            least = _SAME_TOPIC if reading.withdrawal >= _SURE else _PLAINLY_THE_TOPIC
            ended = self.ended_by(without_quotations(turn.text[start:stop]), turn, least)
        if stop and ended:
            ends = " ".join(each.uid for each in ended)
            yield Mark(REVOCATION, start, stop, "", turn.rules_in, "kept", privacy, ends)
        # "Not vegan any more" has to be sent wherever the old fact is.
        fact = max(reading.fact, reading.safety, 0 if ended else min(reading.withdrawal, reading.private))
        is_a_rule = reading.rule >= (sure if ended else unsure) and (reading.rule >= min(fact, sure))
        if stop and gives_rules and is_a_rule:
            yield Mark(RULE_KIND, start, stop, "", place, state(reading.rule), privacy, chance=reading.rule)
        span, is_safety = _without_requests(turn.text, start, stop or sentence.stop), reading.safety > _UNSURE
        # What is not private and is said at work is about that work.
        reach = turn.via.reach if turn.via and privacy == "none" else "chats"
        here = turn.rules_in or turn.project or turn.session
        is_open = reading.open >= unsure and reading.open >= min(fact, sure) and not is_a_rule and not turn.relayed
        if is_open:
            today = (turn.at or datetime.now().astimezone()).date()
            day = due_date(turn.text[slice(*span)], today) or due_date(turn.text[start : stop or sentence.stop], today)
            said = None if reach == "chats" else here, state(reading.open), privacy, None, day and day.toordinal()
            yield Mark(OPEN, *span, "", *said, reading.open)
        if reading.safety > 0.5 if is_a_rule or is_open else fact >= (sure if ended else unsure):
            # To miss a safety fact is worse than to send what may be none.
            held = "kept" if is_safety and fact > 0.5 and sure < math.inf else state(fact)
            said = here if reach == "agents" else None, held, privacy, None, None
            yield Mark(SAFETY if is_safety else FACT, *span, "", *said, reading.safety if is_safety else fact)


def by_passage(text: str, passages: Sequence[str], noticed: Noticed) -> Iterator[Noticed]:
    """Share out what was noticed in a text among its passages. One alone would not show that it lies in a quotation."""
    end = 0
    for passage in passages:
        start = text.index(passage, end) if noticed.readings else 0
        end = start + len(passage)
        inside = (mark for mark in noticed.marks if start <= mark.start and mark.stop <= end)
        marks = [mark._replace(start=mark.start - start, stop=mark.stop - start) for mark in inside]
        yield Noticed(marks, [(at - start, each) for at, each in noticed.readings if start <= at < end])


def own_clauses(message: str, quotation: str) -> str | None:
    """Return the whole clauses that hold a quotation, so that no "not" is cut off. None if it is not the sender's."""
    if not (words := quotation.strip().rstrip(".!。！").split()):
        return None
    wanted = re.compile(r"\s+".join(map(re.escape, words)).replace("'", "’").replace("’", "['’]"), re.I)
    for start, stop, whole_stop, _ in own_sentences(message):
        found = wanted.search(message, start, stop := whole_stop or stop)
        if found and wanted.search(without_quotations(message[start:stop])):
            breaks = list(_CLAUSE_BREAK.finditer(message, start, stop))
            start = max((each.end() for each in breaks if each.end() <= found.start()), default=start)
            return message[start : min((each.start() for each in breaks if each.start() >= found.end()), default=stop)]
    return None


def _units(text: str) -> list[_Unit]:
    return [
        _Unit(
            each, *(without_quotations(text[each.start : stop]) for stop in (each.stop, each.whole_stop or each.stop))
        )
        for each in own_sentences(text)
    ]


def _within(sentence: Sentence, later: Sequence[_Unit]) -> list[_Unit]:
    return [each for each in later if each.sentence.start < (sentence.whole_stop or 0)]


def _is_promising(text: str) -> bool:
    quick = skim(text)
    return max(quick.lasts, quick.private, quick.handover, quick.preface) >= _WORTH_EMBEDDING


def _is_telling(term: str) -> bool:
    """Tell whether a word names a topic, and is not one that rules and withdrawals are made of."""
    quick = skim(term)
    return len(term) > 1 + term.isascii() and max(quick.withdrawal, quick.rule, quick.preface) < 0.3


def _raised(chance: float, odds: float) -> float:
    return chance * odds / (chance * odds + 1 - chance)


def _without_requests(text: str, start: int, stop: int) -> tuple[int, int]:
    """Return the part of a sentence that lasts: "I'm vegan, find me a recipe" only does as far as its comma."""
    breaks = list(_CLAUSE_BREAK.finditer(text, start, stop))
    clauses = list(
        zip([start, *(each.end() for each in breaks)], [*(each.start() for each in breaks), stop], strict=True)
    )
    quick = [skim(text[slice(*span)]) for span in clauses]
    staying = [
        span for span, each in zip(clauses, quick, strict=True) if each.lasts > (0.2 if each.asks > 0.5 else 0.01)
    ]
    return (staying[0][0], staying[-1][1]) if staying else (start, stop)


def _as_stored(mark: Mark, turn: Turn) -> Marked:
    said = mark.kind, mark.start, turn.text[mark.start : mark.stop], mark.project or "", *mark[5:]
    return Marked(0, mark.uid, 0, *said, turn.at.timestamp() if turn.at else math.inf, turn.session or "", "")
