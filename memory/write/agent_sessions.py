"""Stores a coding agent's session. Hooks, imports and the proxy come here, so each turn is stored once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from ..base.secrets import mask, secrets_in, without_echoes
from ..base.text import clean
from ..records import ASSISTANT, NARRATION, PLAN, USER, Exchange, Via
from ..store.database import Tables
from ..store.erasure import Forgotten, Said as Words
from ..store.standing import StandingTable
from ..store.transcript import TranscriptTable
from ..store.transfer import AgentTurns, StoredTurn
from ..transcript.held import Held
from ..understand.clients import client_text
from ..understand.clients.exchanges import Talk
from ..understand.clients.latest import Heard, holds, is_same, latest_talks
from ..understand.clients.relayed import relayed_talks
from ..understand.clients.transcript import Said
from ..understand.needle import is_commonplace
from .exchanges import remember_pending
from .history import ALREADY_THERE, FORGOTTEN, Report
from .intake import Intake

_LATEST_HOOK = timedelta(minutes=15)
_HOOK_TO_LINE = timedelta(seconds=30)  # how long before its line in the transcript a hook may have stored a prompt
_TELLING_WORDS = 4
_LOOKED_AT = 16  # exchanges


@dataclass(frozen=True)
class Session:
    name: str
    project: str | None
    via: Via
    talks: Sequence[Talk]
    undated: datetime
    """The time of a turn that has none."""
    forked_from: str = ""
    started: datetime | None = None
    is_whole: bool = True
    even_forgotten: bool = False
    worktree: str | None = None
    branch: str | None = None


@dataclass
class _Turn:
    said: Said
    text: str
    """As it is stored, with secrets masked."""
    forms: set[Words]
    """Each way in which some release may have stored it."""
    talk: Talk
    copy: StoredTurn | None = None
    left_out: str = ""


@dataclass
class _Exchange:
    talk: Talk
    turns: list[_Turn]
    misread: list[_Turn]


@dataclass(frozen=True)
class AgentSessions(Tables):
    intake: Intake
    transcript: TranscriptTable
    stored: AgentTurns
    forgotten: Forgotten
    standing: StandingTable
    after_writing: Callable[[str], None]
    """It is given the scope."""

    def catch_up(self, heard: Heard, held: Held, *, closing: Exchange | None) -> None:
        """Store what a hook's event and the end of its transcript have, and end the exchange `closing`."""
        latest, owner = self.transcript.last(heard.session, _LOOKED_AT), self.transcript.owner
        whole = (each for each in reversed(latest) if each.status in ("answered", "imported") and each.text_of(USER))
        talks = latest_talks(heard, next((each.text_of(USER) for each in whole), ""))
        session = Session(heard.session, owner.project, owner.caller.via, talks, datetime.now().astimezone())
        session = replace(session, is_whole=False, worktree=heard.root, branch=heard.branch)
        exchanges = _masked(talks)
        with self.transcript.writing():
            self._write(session, exchanges, latest, Report(), held)
            if closing and (found := self.transcript.get(closing.id)) and found.status == "open":
                is_answered = heard.reply and not held.withheld
                self.transcript.close(closing.id, "answered" if is_answered else "interrupted", "", 0)

    def complete(self, name: str, messages: Sequence[Mapping[str, Any]], reply: str, held: Held) -> None:
        """Store what a request to the proxy has besides its prompt and reply: asides, plans, findings and changes."""
        owner = self.transcript.owner
        talks = relayed_talks(owner.caller.via.client or "", messages, reply, owner.project or "")
        if exchanges := _masked(talks):
            session = Session(name, owner.project, owner.caller.via, talks, datetime.now().astimezone())
            with self.transcript.writing():
                self._write(session, exchanges, self.transcript.last(name, _LOOKED_AT), Report(), held)

    def take_in(self, session: Session, report: Report) -> None:
        """Store all of a session that is not stored yet, and write its memories."""
        exchanges, memories = _masked(session.talks), self.intake.memories
        with self.transcript.writing():
            self._write(session, exchanges, self.transcript.of_session(session.name), report, None)
        before = memories.count()
        try:
            for notice in remember_pending(self.intake, self.transcript, 0, timedelta.max):
                report.fault(session.name, notice)
        finally:
            report.memories += memories.count() - before
        self.after_writing(self.transcript.owner.scope)

    def _write(
        self, session: Session, exchanges: list[_Exchange], known: Sequence[Exchange], report: Report, held: Held | None
    ) -> None:
        self._find_copies(session, exchanges, known)
        if not session.even_forgotten:
            self._leave_out_forgotten(exchanges)
        for group in _groups(exchanges) if session.via.door == "proxy" else ():
            if group[0].said.speaker == USER and not group[0].copy:  # the proxy was not meant to store that prompt
                for turn in group:
                    turn.left_out = ALREADY_THERE
        for exchange in exchanges:
            for turn in (*exchange.turns, *exchange.misread):
                self._mend(turn, report)
            if held and not exchange.talk.is_background:
                _screen(exchange, held)
            self._add(session, exchange, report)
        self.standing.limit_rules(session.name, session.project or session.name)
        if session.worktree:
            self.transcript.note_place(session.name, session.worktree, session.branch)

    def _find_copies(self, session: Session, exchanges: Sequence[_Exchange], known: Sequence[Exchange]) -> None:
        """Give each turn its stored copy. A copy stands for one turn alone, since "continue" recurs."""
        digest, client = self.transcript.owner.digest, session.via.client or ""
        turns = [turn for each in exchanges for turn in (*each.turns, *each.misread)]
        places: defaultdict[bytes, list[int]] = defaultdict(list)
        for place, turn in enumerate(turns):
            for form in turn.forms:
                places[digest(*form)].append(place)
        hooked = [each for each in known if each.status != "imported"]
        for text in (each.text_of(USER) for each in hooked if digest(USER, each.text_of(USER)) not in places):
            alike = (
                place for place, turn in enumerate(turns) if turn.said.speaker == USER and is_same(turn.text, text)
            )
            places[digest(USER, text)] += alike
        times = [*(turn.said.at for turn in turns), *(each.turns[0].at for each in hooked[-1:]), session.undated]
        start = None if session.is_whole else next(filter(None, times))
        waiting = (each.turns[0].at for each in hooked if each.status == "open" or each is hooked[-1])
        since = start and min(start - _HOOK_TO_LINE, start, *filter(None, waiting))
        prefix = session.name if session.via.door == "proxy" else client_text.session_name(client, "")
        stored = self.stored.with_digests(places, prefix, since)
        pairs = [(place, copy) for copy in stored for place in places[copy.digest]]
        if start:  # the same reply to a prompt from before these lines is another turn
            pairs = [(place, copy) for place, copy in pairs if copy.at >= start or turns[place].said.speaker == USER]
        taken: set[int] = set()
        for place, copy in _best_first(pairs, turns, session):
            if not turns[place].copy and copy.id not in taken:
                turns[place].copy = copy
                taken.add(copy.id)
        # With no transcript, a hook stored all that Gemini said in a turn as one reply.
        replies = {each.id: each.text_of(ASSISTANT) for each in hooked if each.turns[-1].id not in taken}
        for group in _groups(exchanges):
            if (first := group[0]).copy and (whole := replies.get(first.copy.exchange)):
                for turn in (each for each in group[1:] if not each.copy and holds(whole, each.text)):
                    turn.left_out = ALREADY_THERE

    def _leave_out_forgotten(self, exchanges: Sequence[_Exchange]) -> None:
        """Keep out what was forgotten, and what belongs to it but was never stored, and so left no hash."""
        if not self.forgotten.has_any():
            return
        for group in _groups(exchanges):
            first, replies = group[0], [each for each in group if each.said.speaker == ASSISTANT]
            whole = (ASSISTANT, "\n".join(each.text for each in replies))
            gone = self.forgotten.among([whole, *(form for each in group for form in each.forms)])
            if not gone or (first.copy and first.copy.status == "open"):  # what is said afresh is kept
                continue
            lost = [each for each in group if not each.copy and not gone.isdisjoint(each.forms)]
            is_erased = any(each.said.source != NARRATION for each in lost) or (whole in gone and len(replies) > 1)
            for turn in group:
                # A message that was hashed with its reply, had it been forgotten too, stays.
                stays = turn is first and turn.said.speaker == USER and not _left_no_hash(turn.said)
                if any(turn is each for each in lost) or (is_erased and not stays):
                    turn.left_out = FORGOTTEN

    def _mend(self, turn: _Turn, report: Report) -> None:
        """Correct a turn that an earlier release stored as the user's words, though they were not."""
        copy, said, digest = turn.copy, turn.said, self.transcript.owner.digest
        if not (copy and said.misread_as) or copy.scope != self.transcript.owner.scope:
            return
        is_misread = copy.digest in (digest(USER, form(said.misread_as)) for form in (clean, mask))
        if not is_misread or copy.digest == digest(said.speaker, turn.text) or self.stored.is_decided_on(copy.id):
            return
        found = self.transcript.get(copy.exchange)
        if not found or not any(each.id == copy.id and digest(USER, each.text) == copy.digest for each in found.turns):
            return  # a part of it has been forgotten
        self.intake.writer.take_back([copy.id])
        if turn.text:
            self.transcript.rewrite(copy.id, said.speaker, turn.text)
            self.transcript.note_more(copy.exchange, is_answered=False)
        elif len(found.turns) > 1:
            self.transcript.remove_turns([copy.id])
        else:
            self.transcript.remove(copy.exchange)
        report.mended += 1

    def _add(self, session: Session, exchange: _Exchange, report: Report) -> None:
        new = [each for each in exchange.turns if not (each.copy or each.left_out)]
        report.skipped += Counter(ALREADY_THERE if each.copy else each.left_out for each in exchange.turns)
        del report.skipped[""]
        home = exchange.turns[0].copy if exchange.turns else None
        if not new or (exchange.talk.is_background and not (home and exchange.talk.reopened_after)):
            return
        if home and home.scope != self.transcript.owner.scope:
            report.skipped[ALREADY_THERE] += len(new)  # the exchange is another scope's
            return
        transcript, kind = (
            self.transcript,
            (session.via.client or "") if session.via.door == "hook" else session.via.door,
        )
        into = home.exchange if home else transcript.open(session.name, kind, "imported", session.project, session.via)
        for turn in new:
            transcript.append(into, turn.said.speaker, turn.text, turn.said.source, turn.said.at or session.undated)
        transcript.note_more(
            into, is_answered=any(each.said.speaker == ASSISTANT and not each.said.source for each in new)
        )
        report.messages += len(new)
        report.masked += sum(each.text != each.said.text for each in new)


def _masked(talks: Sequence[Talk]) -> list[_Exchange]:
    """Mask each turn. A reply may repeat a secret of the message that it answers, with no label."""
    secrets: set[str] = set()

    def masked(said: Said, talk: Talk) -> _Turn:
        text = mask(without_echoes(said.text, () if said.speaker == USER else secrets))
        forms = {(said.speaker, each) for each in (text, said.text, mask(said.text) if secrets else text) if each}
        forms |= {(USER, form(said.misread_as)) for form in (clean, mask) if said.misread_as}
        return _Turn(said, text, forms, talk)

    exchanges: list[_Exchange] = []
    for talk in talks:
        secrets = (secrets if talk.is_aside else set[str]()) | secrets_in(talk.message.text if talk.message else "")
        exchanges.append(_Exchange(talk, *([masked(each, talk) for each in own] for own in (talk.turns, talk.misread))))
    return exchanges


def _groups(exchanges: Sequence[_Exchange]) -> Iterator[list[_Turn]]:
    """Yield the turns from each prompt or approved plan to the next, with what was typed meanwhile."""
    group: list[_Turn] = []
    for exchange in exchanges:
        for place, turn in enumerate((*exchange.turns, *exchange.misread)):
            if group and (turn.said.source == PLAN or not (place or exchange.talk.is_aside)):
                yield group
                group = []
            group.append(turn)
    yield from [group] if group else []


def _left_no_hash(message: Said) -> bool:
    """Tell whether forgetting may have left no trace of a message. The second release stored none with a slash."""
    return is_commonplace(message.text) or message.text.startswith(("/", "?")) or message.is_aside


def _screen(exchange: _Exchange, held: Held) -> None:
    """Keep out the replies that may repeat something that was forgotten while the agent worked."""
    for turn in exchange.turns:
        if turn.said.speaker != USER and not (turn.copy or turn.left_out) and held.is_repeated_in(turn.text):
            held.keep_out(turn.text, turn.said.speaker)
            turn.left_out = FORGOTTEN


def _best_first(
    pairs: Sequence[tuple[int, StoredTurn]], turns: Sequence[_Turn], session: Session
) -> list[tuple[int, StoredTurn]]:
    """Return the pairs of a turn's place and a stored turn that can be its copy, the likeliest first."""
    parent = client_text.session_name(session.via.client or "", session.forked_from)
    answered_in = {(id(turns[place].talk), copy.exchange) for place, copy in pairs if turns[place].said.speaker != USER}

    def gap(place: int, copy: StoredTurn) -> timedelta:
        return abs(at - copy.at) if (at := turns[place].said.at) else timedelta.max

    # A resumed session may have had another id. A "yes" in common does not show that.
    aliases = {
        copy.session
        for place, copy in pairs
        if copy.project == session.project and gap(place, copy) <= _LATEST_HOOK
        if len(turns[place].text.split()) >= _TELLING_WORDS and session.is_whole
    }

    def could_be(place: int, copy: StoredTurn) -> bool:
        if not gap(place, copy) or (copy.session == parent and session.started and copy.at <= session.started):
            return True  # a fork dates what it copies anew
        if copy.session == session.name:
            return copy.status != "imported" or not turns[place].said.at or gap(place, copy) <= _LATEST_HOOK
        return copy.status != "imported" and copy.session in aliases and gap(place, copy) <= _LATEST_HOOK

    def order(pair: tuple[int, StoredTurn]) -> tuple[int, ...]:
        place, copy = pair
        if copy.session == parent:
            return 2, place  # what was copied comes first
        is_far = (gap(*pair) > each for each in (_LATEST_HOOK, _HOOK_TO_LINE))
        has_reply = copy.status == "open" or (id(turns[place].talk), copy.exchange) in answered_in
        # A hook's clock and a transcript's differ by moments, so within those the order decides.
        return bool(gap(*pair)), copy.session != session.name, not has_reply, *is_far, -place, -copy.id

    return sorted((pair for pair in pairs if could_be(*pair)), key=order)
