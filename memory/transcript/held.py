"""Keeps a reply out of the store if it repeats something that was forgotten while the model was writing it."""

from collections.abc import Generator, Iterable, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from ..base.text import clean, storable
from ..base.words import terms
from ..records import ASSISTANT, BLANK, Record, Turn
from ..store.erasure import Forgotten, Said
from ..store.memories import MemoryTable
from ..store.sent_to_clients import InView, Seen
from ..understand.needle import is_commonplace

K = TypeVar("K")


@dataclass(frozen=True)
class Trace:
    """What another process needs to screen one reply. Of each text, it has only the words that the reply shares."""

    removals: int = 0
    message: str = ""
    memories: dict[int, str] = field(default_factory=dict[int, str])
    turns: dict[int, str] = field(default_factory=dict[int, str])
    resent: dict[str, str] = field(default_factory=dict[str, str])
    """By the digest of the whole turn."""
    unread_memories: frozenset[int] = frozenset()
    unread_turns: frozenset[int] = frozenset()


class Guard(NamedTuple):
    """The tables that tell what has been forgotten."""

    memories: MemoryTable
    in_view: InView
    forgotten: Forgotten


class Held:
    """What one cycle's prompts have held of the store. Make it before anything is read for them."""

    def __init__(self, guard: Guard, message: str, *, saves: bool) -> None:
        self.withheld = False
        """Whether anything has been kept out."""
        self._guard, self._message, self._saves = guard, message, saves
        self._removals = guard.memories.removals() if saves else 0
        self._memories: dict[int, str] = {}
        self._turns: dict[int, str] = {}
        self._resent: set[Said] = set()
        self._resent_by_digest: dict[bytes, str] = {}
        self._unread = Seen()

    def take_up(self, trace: Trace) -> None:
        """Go on from where another process was."""
        self._removals, self._memories, self._turns = trace.removals, trace.memories, trace.turns
        self._resent_by_digest = {bytes.fromhex(digest): words for digest, words in trace.resent.items()}
        self._unread = Seen(trace.unread_memories, trace.unread_turns)

    def trace(self, reply: str) -> Trace:
        """Return what it takes to screen this reply later. It does not use the database."""
        wanted, digest = set(terms(reply)), self._guard.memories.owner.digest

        def shared(texts: Mapping[K, str]) -> dict[K, str]:
            words = {key: dict.fromkeys(storable(text).split()) for key, text in texts.items()}
            kept = {
                key: " ".join(word for word in each if wanted.intersection(terms(word))) for key, each in words.items()
            }
            return {key: text for key, text in kept.items() if text}

        resent = {digest(role, form(text)).hex(): text for role, text in self._resent for form in (clean, storable)}
        message = shared({0: self._message}).get(0, "")
        return Trace(
            self._removals, message, shared(self._memories), shared(self._turns), shared(resent), *self._unread
        )

    def add_memories(self, records: Iterable[Record]) -> None:
        for record in records:
            if record.text not in (known := self._memories.get(record.id, "")):  # some are sent only in part
                self._memories[record.id] = f"{known}\n{record.text}"

    def add_turns(self, turns: Iterable[Turn]) -> None:
        """Note turns that a prompt held. One with no id is from another program's history, and is known by its text."""
        for turn in turns:
            if turn.id:
                self._turns[turn.id] = turn.text
            else:
                self._resent.add((turn.speaker, turn.text))

    def add_unread(self, seen: Seen) -> None:
        """Note what an earlier process put in the prompt. With no text to compare, any reply may repeat it."""
        self._unread = seen

    def is_repeated_in(self, text: str) -> bool:
        """Whether the text has a word of something forgotten that the user's message did not give it.

        One word is enough, since a reply retells a fact in its own way.
        """
        if not (text and self._saves):
            return False
        if any(self._unread) and any(self._guard.in_view.forgotten_of(self._unread)):
            return True
        if not (gone := self._forgotten()):
            return False
        return not set(terms("\n".join(gone))).difference(terms(self._message)).isdisjoint(terms(text))

    @contextmanager
    def screening(self, text: str, instead: str = BLANK) -> Generator[str]:
        """Yield what may be stored of the text, inside a transaction that no forget can come between."""
        if not self._saves:
            yield text
            return
        with self._guard.memories.writing():
            if repeats := self.is_repeated_in(text):
                self.keep_out(text)
            yield instead if repeats else text

    def keep_out(self, reply: str, speaker: str = ASSISTANT) -> None:
        """Note the reply as forgotten, since a client will send it again and its own transcript may be imported."""
        self.withheld = True
        if self._saves and not is_commonplace(reply):
            self._guard.forgotten.add([(speaker, storable(reply))])

    def _forgotten(self) -> list[str]:
        guard = self._guard
        with guard.memories.reading():
            if guard.memories.removals() == self._removals:
                return []
            memories, turns = guard.in_view.forgotten_of(Seen(frozenset(self._memories), frozenset(self._turns)))
            # Of a turn that was blanked, only the part that went counts.
            left = guard.in_view.texts(turns)
            cut = [set(self._turns[each].split()).difference(left.get(each, "").split()) for each in turns]
            resent = guard.forgotten.among(self._resent)
            traced = [self._resent_by_digest[each] for each in guard.forgotten.known(list(self._resent_by_digest))]
        return [
            *(self._memories[each] for each in memories),
            *map(" ".join, cut),
            *(text for _, text in resent),
            *traced,
        ]
