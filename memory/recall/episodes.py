"""Episodes: runs of exchanges on one matter, with how they turned out. They are worked out at recall, never stored."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import takewhile

import numpy as np

from ..base.words import content_words, terms
from ..method import Vectors
from ..records import ASSISTANT, TOOL, Hit, Record
from ..store.indexes import Lexicon, VectorSearch
from ..store.memories import Line, MemoryTable
from ..understand.reader import skim, unit
from .candidates import KnownVectors

LEFT_OFF = "where the work was left"

_PIECES_LEFT_OFF, _LATEST_MESSAGES = 3, 12
# The centred cosine at which the next piece of work goes on with a matter, and at which a later one takes it up again.
_GOES_ON, _TAKES_UP = 0.35, 0.4
# It takes less for each word that both have and that few other memories have, up to three.
_FOR_A_RARE_TERM, _MOST_RARE_TERMS, _RARE = 0.08, 3, 10
_NEAREST, _LATER_LOOKED_AT = 30, 3
_SURELY, _MAY_STEER = 0.9, 0.25
_FEW_TERMS, _OPENING, _BRIEF = 2, 80, 40
_HASH_OR_LINK = re.compile(r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}\b|https?://")
_CODE = re.compile(r"`[^`]*`|[!-~]*[/_\d][!-~]*")

Passages = list[Line]
"""One message or reply."""


@dataclass
class _Piece:
    """A piece of work: a message, and the steering and replies that follow it."""

    message: Passages
    replies: list[Passages] = field(default_factory=list[Passages])
    """The real ones."""
    steering: list[Line] = field(default_factory=list[Line])
    """Without what only asked for a chore."""
    changes: list[Line] = field(default_factory=list[Line])
    """What a coding agent's work on it touched."""
    ids: set[int] = field(default_factory=set[int])

    @property
    def outcome(self) -> list[Passages]:
        """The last real reply. One that only agrees needs the one before it."""
        return self.replies[-2:] if self.replies and _is_slight(self.replies[-1][0].text) else self.replies[-1:]

    @property
    def gist(self) -> list[Line]:
        return [*self.message[:1], *(reply[0] for reply in self.replies)]

    @property
    def is_sensitive(self) -> bool:
        return any(line.sensitive > 0.5 for line in self.message)


def _pieces(lines: Sequence[Line]) -> list[_Piece]:
    turns: list[Passages] = []
    for line in lines:
        if line.origin and turns and turns[-1][0].speaker == line.speaker:
            turns[-1].append(line)
        else:
            turns.append([line])
    pieces, command = [_Piece([])], None
    for turn in turns:
        first = turn[0]
        if first.speaker == TOOL:
            pieces[-1].changes.append(first)
        elif first.speaker != ASSISTANT and (command := first if _steers(first) else None):
            pieces[-1].steering.append(first)
        elif first.speaker != ASSISTANT:
            pieces.append(_Piece(turn))
        elif command and (_reports_a_chore(command.text, first.text) or _is_a_receipt(pieces[-1], first)):
            pieces[-1].steering = [each for each in pieces[-1].steering if each is not command]
        elif first.steering <= 0.5 or (first.steering < _SURELY and _takes_up(pieces[-1], first)):
            pieces[-1].replies.append(turn)
        pieces[-1].ids.update(line.id for line in turn)
    return [piece for piece in pieces if piece.gist]


def _steers(message: Line) -> bool:
    return message.steering > _MAY_STEER or bool(message.answers)


def _takes_up(piece: _Piece, reply: Line) -> bool:
    """A reply like "Right, SQLite it is" reads as steering, but names what the reply before it proposed."""
    return any(set(reply.terms.split()).intersection(each[0].terms.split()) for each in piece.replies[-1:])


def _is_a_receipt(piece: _Piece, reply: Line) -> bool:
    """Tell whether a few words after steering have nothing to do with the longer reply that the piece has already."""
    is_brief = len(reply.text.encode()) < _BRIEF and any(
        len(each[0].text) > 2 * len(reply.text) for each in piece.replies
    )
    return is_brief and not set(reply.terms.split()) & _terms([piece])


def _reports_a_chore(command: str, reply: str) -> bool:
    """Tell whether a reply to steering only says that it was done, as after "commit", but not after "fix it".

    It takes two signs of three: it opens with the command's own word, or with a hash or a link, or it says little else.
    """
    opening, asked = reply[:_OPENING].lower(), terms(command)
    echoes = any(term in opening for term in asked if len(term) > 2 or not term.isascii())
    return echoes + bool(_HASH_OR_LINK.search(opening)) + _is_slight(reply, asked, _FEW_TERMS) >= 2


def _is_slight(text: str, known: Collection[str] = (), most: int = 3 * _FEW_TERMS) -> bool:
    said = set(content_words(_CODE.sub(" ", text)))
    return "```" not in text and sum(not any(each in word for each in known) for word in said) <= most


def chore_reports(memories: MemoryTable, records: Sequence[Record]) -> set[int]:
    """Return those of the memories that only report a chore, such as the reply to "commit"."""
    replies = {record.id: record.text for record in records if record.speaker == ASSISTANT}
    commands = memories.steering_before(replies) if replies else []
    return {reply for reply, command in commands if _reports_a_chore(command, replies[reply])}


def left_off(memories: MemoryTable, project: str | None) -> list[Hit]:
    """Return the last pieces of work in a project, or with none, anywhere: the latest first, and each outcome first."""
    found: list[_Piece] = []
    with memories.reading():
        looked_at: set[int] = set()
        for message in memories.latest_messages(project, _LATEST_MESSAGES):
            if any(piece.replies for piece in found) or len(found) >= _PIECES_LEFT_OFF:
                break
            if message not in looked_at:
                pieces = _pieces(lines := memories.conversation_around(message, project))
                looked_at.update(line.id for line in lines)
                found += [piece for piece in reversed(pieces) if not piece.is_sensitive and not _is_idle(piece)]
        lines = [
            line
            for place, piece in enumerate(found[:_PIECES_LEFT_OFF])
            # A long reply ends with what is still to do.
            for line in (*(each[end] for each in piece.outcome for end in (0, 0 if place else -1)), *piece.message[:1])
        ]
        return [Hit(record, "deep", 0.0, 0.0, note=LEFT_OFF) for record in _records(memories, lines)]


def work_in(memories: MemoryTable, session: str) -> list[Record]:
    """Return what it takes to go on with a session's work, the most needed first."""
    with memories.reading():
        pieces = [each for each in _pieces(memories.ends_of(session)) if not each.is_sensitive and not _is_idle(each)]
        if not pieces:
            return []
        last, *earlier = reversed(pieces)
        outcome = [reply[end] for reply in reversed(last.outcome) for end in (0, -1)]
        # The last message may be a small step of what the first one asked for.
        lines = [*last.message[:1], *outcome, *last.changes[-1:], *pieces[0].message[:1]]
        lines += (line for piece in earlier[:_PIECES_LEFT_OFF] for line in (*piece.message[:1], *_outcome([piece])))
        return _records(memories, lines)


def _is_idle(piece: _Piece) -> bool:
    """Asking what was said is no work, or one "where were we?" would be the answer to the next."""
    has_led_to_work = any(not _is_slight(reply[0].text) for reply in piece.replies[1:])
    return not has_led_to_work and any(skim(line.text).past > 0.5 for line in piece.message[:1])


def _records(memories: MemoryTable, lines: Sequence[Line]) -> list[Record]:
    """Return the lines' memories in that order, without those that were replaced."""
    wanted = {line.id: line for line in lines}
    known = {record.id: record for record in memories.records(wanted) if not record.superseded_by}
    for memory, line in wanted.items():
        if memory in known and _steers(line):  # the other times that it was said were about something else
            known[memory] = replace(known[memory], at=_when(line), said=(_when(line),))
    return [known[memory] for memory in wanted if memory in known]


def _when(line: Line) -> datetime:
    return datetime.fromisoformat(line.at)


@dataclass(frozen=True)
class Episodes:
    """Finds how the matters of a query's best hits turned out. Use it inside one read of the store."""

    memories: MemoryTable
    vectors: VectorSearch
    lexicon: Lexicon
    known: KnownVectors
    _found: dict[int, list[_Piece]] = field(default_factory=dict[int, list[_Piece]])

    def sequels(self, hits: Sequence[Record]) -> Iterator[tuple[Record, str]]:
        """Yield the outcome of each hit's episode and the later episodes on its matter, each with the reason."""
        covered: set[int] = set()
        for hit in hits:
            if hit.id in covered or not (episode := self._around(hit.id)):
                continue
            covered.update(*(piece.ids for piece in episode))
            # What people tell of themselves, or ask about the past, has no outcome in the reply to it.
            first = episode[0]
            is_remark = len(episode) == 1 and not first.steering and (first.gist[0].lasting > 0.5 or _is_idle(first))
            own = {
                line.origin or line.id
                for piece in episode
                for reply in piece.replies
                for line in reply
                if line.id == hit.id
            }
            outcome = [] if is_remark else [line for line in _outcome(episode) if line.id not in own]
            # The files that were changed say nothing of why.
            for piece in (each for each in episode if any(line.id == hit.id for line in each.changes)):
                reasons = _records(self.memories, [*piece.message[:1], *(reply[0] for reply in piece.outcome)])
                yield from ((each, f"what led to memory {hit.id}") for each in reasons)
            yield from ((each, f"the outcome of memory {hit.id}") for each in _records(self.memories, outcome))
            for later in self._later(episode, covered):
                covered.update(*(piece.ids for piece in later))
                # "Scrap that then" may be all that there is of a decision.
                lines = [*_outcome(later), *later[0].message[:1], *later[-1].message[:1], *later[-1].steering[:1]]
                note = f"a later episode on the matter of memory {hit.id}"
                yield from ((each, note) for each in _records(self.memories, lines))

    def _around(self, memory: int) -> list[_Piece]:
        if memory not in self._found:
            self._found[memory] = self._read_around(memory)
        return self._found[memory]

    def _read_around(self, memory: int) -> list[_Piece]:
        """Return the episode that a memory is part of. Only work with the assistant has one."""
        pieces = _pieces(self.memories.conversation_around(memory))
        own = max((place for place, piece in enumerate(pieces) if memory in piece.ids), default=None)
        if own is None or not any(piece.replies for piece in pieces):
            return []
        self.known.of([line.id for piece in pieces for line in piece.gist])  # in one read
        matter = self._direction(pieces[own : own + 1])

        def goes_on(piece: _Piece) -> bool:
            return not piece.is_sensitive and float(self._direction([piece]) @ matter) > _GOES_ON

        before = list(takewhile(goes_on, reversed(pieces[:own])))
        return [*reversed(before), pieces[own], *takewhile(goes_on, pieces[own + 1 :])]

    def _later(self, episode: Sequence[_Piece], covered: set[int]) -> list[list[_Piece]]:
        """Return the latest episode that took the matter up again, and the one nearest to it if that is another."""
        matter, last, words = self._direction(episode), episode[-1].gist[-1], _terms(episode)
        near = [
            row
            for row in self.memories.rows(set(self.vectors.nearest(matter, _NEAREST + len(covered))) - covered).rows
            if (datetime.fromisoformat(row.at), row.id) > (_when(last), last.id)
            and (row.project == last.project or not row.project or not last.project)
            and words.intersection(row.terms.split())
        ]
        if not near:
            return []
        closeness = self.known.centred([row.id for row in near]) @ matter
        found: list[list[_Piece]] = []
        order: list[int] = np.argsort(-closeness).tolist()
        looked_at, counts = set(covered), self.lexicon.frequencies(sorted(words))
        for place in order[:_LATER_LOOKED_AT]:
            if near[place].id in looked_at or not (later := self._around(near[place].id)):
                continue
            later = [piece for piece in later if not piece.ids <= looked_at]
            looked_at.update(*(piece.ids for piece in later))
            if later and not any(piece.is_sensitive for piece in later):
                rare = min(sum(0 < counts[term] <= _RARE for term in words & _terms(later)), _MOST_RARE_TERMS)
                if self._direction(later) @ matter + _FOR_A_RARE_TERM * rare > _TAKES_UP:
                    found.append(later)
        latest = max(found, key=lambda each: (_when(each[-1].gist[-1]), each[-1].gist[-1].id), default=None)
        return [latest, *(each for each in found[:1] if each is not latest)] if latest else []

    def _direction(self, pieces: Sequence[_Piece]) -> Vectors:
        return unit(self.known.centred([line.id for piece in pieces for line in piece.gist]).sum(axis=0))


def _outcome(episode: Sequence[_Piece]) -> list[Line]:
    last = [each for each in episode if each.replies][-1:]
    return [line for piece in last for line in (*(reply[0] for reply in reversed(piece.outcome)), *piece.changes[-1:])]


def _terms(episode: Sequence[_Piece]) -> set[str]:
    return {term for piece in episode for line in piece.gist for term in line.terms.split()}
