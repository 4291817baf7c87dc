"""A conversation whose program manages its own context. Nothing folds: camer only puts memories before messages.

The program never resends them, so each message's block is written again on every call, to the byte. Otherwise the
provider's cache would miss, and it would refuse the thinking that followed.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from ...memory import Hit, Usage
from ...memory.base.tokens import count_tokens
from ...prompts import phrase
from ..cycle.cycle import Cycle
from ..models.messages import Message
from ..models.profile import Profile
from ..prompt.builder import Parts, preamble, untouched
from .conversation import ExternalConversations
from .side_requests import is_agents_own

THOUGHTS = "thoughts"
"""Among a reply's extras: a key for each of its thinking blocks."""


class SelfManaged:
    """One request. Its messages get their blocks as their introductions."""

    def __init__(
        self, caller: ExternalConversations, messages: Sequence[Message], tools: list[dict[str, Any]], profile: Profile
    ) -> None:
        self.messages = list(messages)
        self.hits: list[Hit] = []
        """The memories in all of its blocks."""
        self._caller, self._tools, self._profile = caller, tools, profile
        self._additions = caller.memory.transcript.resent.additions
        self._places = _places(messages)
        self._others_tokens = 0

    def prepare(self, session: str | None, chat: str | None, *, is_probe: bool = False) -> Cycle | None:
        """A side request has no cycle. If it repeats the conversation it has the same blocks, to share the cache."""
        if is_probe or is_agents_own(self.messages) or self._caller.is_side_request(self.messages, chat):
            return self.restore(session)
        cycle = self._caller.unfolded().prepare(self.messages, session, self._tools, self._profile)
        if all(message.instructs for message in cycle.parts.following):
            *earlier, place = self._places.values()
            had = {_gist(hit) for _, hits in self._additions.at(cycle.session, earlier).values() for hit in hits}
            new = [hit for hit in cycle.parts.sent_hits() if _gist(hit) not in had]
            self._additions.note(cycle.session, place, cycle.parts.now, new)
        self._others_tokens = cycle.parts.history_tokens[0] - cycle.parts.history_tokens[1]
        self.restore(cycle.session)
        cycle.held.add_memories(hit.record for hit in self.hits)
        return cycle

    def restore(self, session: str | None) -> None:
        """Give each message the block that it has had. This changes nothing in the store."""
        added = self._additions.at(session, self._places.values())
        for index, place in self._places.items():
            now, hits = added.get(place, (None, list[Hit]()))
            if now and hits:
                self.messages[index] = replace(self.messages[index], introduction=self._block(now, hits))
                self.hits += hits

    def stale_thoughts(self) -> set[str]:
        """Those that read other blocks than are sent now. They may repeat what was forgotten."""
        before, thoughts = "", list[tuple[str, str]]()
        for message in self.messages:
            before = _chained(before, message.introduction)
            thoughts += [(thought, before) for thought in message.extras.get(THOUGHTS, ())]
        return self._additions.stale(thoughts)

    def note_thoughts(self, thoughts: Iterable[str]) -> None:
        """Those of the reply."""
        read = ""
        for message in self.messages:
            read = _chained(read, message.introduction)
        if read and (thoughts := list(thoughts)):
            self._additions.note_thoughts(thoughts, read)

    def counts(self) -> Usage:
        plain = untouched(self.messages, self._tools).counts
        instructions = sum(message.tokens for message in self.messages if message.instructs)
        earlier = sum(each.tokens for each in self.messages[: max(self._places, default=0)] if not each.instructs)
        whole = plain.sent_tokens + self._others_tokens
        return replace(
            plain,
            instruction_tokens=instructions,
            memory_tokens=sum(count_tokens(message.introduction) for message in self.messages),
            recent_tokens=earlier,
            message_tokens=plain.message_tokens - instructions - earlier,
            full_context_tokens=whole,
            windowed_context_tokens=min(whole, self._profile.window or whole),
        )

    def _block(self, now: datetime, hits: Sequence[Hit]) -> str:
        parts = Parts(self._caller.settings, Message("user", ""), now, hits=hits)
        return f"{preamble(parts)}\n\n{phrase('message_follows')}"


def _places(messages: Sequence[Message]) -> dict[int, str]:
    """A user's message is known by their words up to it, since a program may clear or cut all else."""
    places, place = dict[int, str](), ""
    for index, message in enumerate(messages):
        if message.role == "user":
            places[index] = place = _chained(place, message.content)
    return places


def _chained(digest: str, text: str) -> str:
    return hashlib.sha256(f"{digest}{text}".encode()).hexdigest() if text else digest


def _gist(hit: Hit) -> tuple[int, str, bool, bool]:
    """A memory is sent again only if it has been pinned or replaced since."""
    return hit.record.id, hit.record.text, hit.lane == "pinned", bool(hit.record.superseded_by)
