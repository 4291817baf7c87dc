"""What the Messages and Responses APIs share. The client manages its own context, so camer only adds memories.

They go in a block before the user's message. The client never resends a block, so each is written again on every call,
to the byte. Otherwise the provider's cache would miss, and it would refuse the thinking that followed.
"""

import hashlib
import json
from abc import abstractmethod
from collections.abc import AsyncGenerator, Callable, Collection, Iterable, Sequence
from contextlib import aclosing
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from ....memory import Hit, client_text
from ....memory.base.tokens import count_tokens
from ....memory.base.usage import Usage
from ....prompts import phrase
from ...cycle.cycle import Cycle
from ...models import native
from ...models.messages import Message, Prompt, Wire, parts_of
from ...models.metering import MeteredModel
from ...models.native import NativeReply
from ...models.profile import Profile
from ...models.upstream_body import Entry
from ...prompt.builder import Parts, preamble, untouched
from ..conversation import ExternalConversations
from ..side_requests import asks_for_a_chore, has_open_prompt, is_a_chore
from .relay import Prepared
from .request_body import ConversationRequest
from .service import ClientHeaders

_MOST_IDS_LISTED = 500  # clients refuse a very long header

THOUGHTS = "thoughts"
"""Among a reply's extras: a key for each of its thinking blocks."""


class NativeRequest(ConversationRequest):
    @cached_property
    def originals(self) -> list[Wire]:
        return self.as_sent()

    @abstractmethod
    def as_sent(self) -> list[Wire]:
        """Return the conversation in the API's own form."""

    @abstractmethod
    def with_memories(self, messages: Sequence[Message], stale: Collection[str]) -> Wire:
        """Return the body's conversation with each message's memories put in, and the `stale` thoughts left out."""


class NativeCall:
    """A call of /v1/messages or /v1/responses. The client's own body goes upstream, with memories added."""

    def __init__(self, request: NativeRequest, entry: Entry, reply: NativeReply) -> None:
        self.request = request
        self.reply = reply
        self._entry: Entry = entry
        self._body = request.parameters()
        self._extra = request.extra()
        self._conversation: SelfManaged | None = None
        self._first: Wire | None = None
        self._last = b""

    def prepare(self, caller: ExternalConversations, client: ClientHeaders, profile: Profile) -> Prepared:
        tools = self.request.wire_tools()
        longest = self._body.get("max_tokens") or self._body.get("max_output_tokens")
        self._conversation = conversation = SelfManaged(caller, self.request.conversation(), tools, profile)
        # Claude Code asks for one token to learn its quota.
        cycle = conversation.prepare(client.session, client.chat, is_probe=longest == 1) if client.saves else None
        self._body |= self.request.with_memories(conversation.messages, conversation.stale_thoughts())
        prompt = Prompt(conversation.messages, tools, conversation.counts(), {"max_tokens": longest}, extra=self._extra)
        return Prepared(cycle, prompt, conversation.hits[-_MOST_IDS_LISTED:])

    async def whole(self, model: MeteredModel, prompt: Prompt) -> Wire:
        return await native.whole(model, self._entry, self._body, prompt, self.reply)

    async def stream(self, model: MeteredModel, prompt: Prompt) -> AsyncGenerator[bytes]:
        async with aclosing(native.stream(model, self._entry, self._body, prompt, self.reply)) as events:
            async for event in events:
                self._first = self._first or event
                if self.reply.has_ended:
                    self._last += named_event(event)
                else:
                    yield named_event(event)

    def last_event(self) -> bytes:
        return self._last

    def conclude(self, *, is_whole: bool) -> None:
        if self._conversation:
            self._conversation.note_thoughts(self.reply.thoughts)
            if is_whole:
                self._conversation.complete(self.request.originals, self.reply.message())


def named_event(data: Wire) -> bytes:
    return f"event: {data['type']}\ndata: {json.dumps(data)}\n\n".encode()


class SelfManaged:
    """The messages of one request. Each message's block of memories becomes its `introduction`."""

    def __init__(
        self, caller: ExternalConversations, messages: Sequence[Message], tools: list[dict[str, Any]], profile: Profile
    ) -> None:
        self.messages = list(messages)
        self.hits: list[Hit] = []
        """The memories in all of its blocks."""
        self._caller, self._tools, self._profile = caller, tools, profile
        self._sent, self._agents = caller.memory.sent, caller.memory.agents
        self._complete: Callable[[Sequence[Wire], str], None] | None = None
        self._places = _places(messages)
        self._others_tokens = 0

    def prepare(self, session: str | None, chat: str | None, *, is_probe: bool = False) -> Cycle | None:
        """A side request has no cycle. If it repeats the conversation it has the same blocks, to share the cache."""
        if is_probe or is_a_chore(self.messages) or self._caller.is_side_request(self.messages, chat):
            return self.restore(session)
        if not has_open_prompt(self.messages):
            self.restore(session)
            (held := self._caller.memory.transcript.held_for("")).add_memories(hit.record for hit in self.hits)
            self._complete = partial(self._agents.complete, self._caller.session_of(self.messages, session), held=held)
            return None
        cycle = self._caller.unfolded().prepare(self.messages, session, self._tools, self._profile)
        self._complete = partial(self._agents.complete, cycle.session, held=cycle.held)
        if all(message.instructs for message in cycle.parts.following):
            *earlier, place = self._places.values()
            had = {_identity(hit) for _, hits in self._sent.blocks(cycle.session, earlier).values() for hit in hits}
            new = [hit for hit in cycle.parts.sent_hits() if _identity(hit) not in had]
            self._sent.note_block(cycle.session, place, cycle.parts.now, new)
        self._others_tokens = cycle.parts.history_tokens[0] - cycle.parts.history_tokens[1]
        self.restore(cycle.session)
        cycle.held.add_memories(hit.record for hit in self.hits)
        return cycle

    def complete(self, originals: Sequence[Wire], reply: Message) -> None:
        """Once the agent has answered, store what a hook would have read in its transcript."""
        if self._complete and reply.spoken:
            self._complete(originals, reply.spoken)
            self._caller.memory.remember_pending()

    def restore(self, session: str | None) -> None:
        """Give each message the block that it has had. This changes nothing in the store."""
        added = self._sent.blocks(session, self._places.values())
        for index, place in self._places.items():
            now, hits = added.get(place, (None, list[Hit]()))
            if now and hits:
                self.messages[index] = replace(self.messages[index], introduction=self._block(now, hits))
                self.hits += hits

    def stale_thoughts(self) -> set[str]:
        """Return the thoughts that read other blocks than are sent now. They may repeat what was forgotten."""
        before, thoughts = "", list[tuple[str, str]]()
        for message in self.messages:
            before = _chained(before, message.introduction)
            thoughts += [(thought, before) for thought in message.extras.get(THOUGHTS, ())]
        return self._sent.stale_thoughts(thoughts)

    def note_thoughts(self, thoughts: Iterable[str]) -> None:
        """Record which blocks the reply's thoughts have read."""
        read = ""
        for message in self.messages:
            read = _chained(read, message.introduction)
        if read and (thoughts := list(thoughts)):
            self._sent.note_thoughts(thoughts, read)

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
    """Key each user's message by a hash of their words up to it, since a program may clear or cut all else."""
    places, place = dict[int, str](), ""
    for index, message in enumerate(messages):
        if message.role == "user":
            places[index] = place = _chained(place, message.content)
    return places


def _chained(digest: str, text: str) -> str:
    return hashlib.sha256(f"{digest}{text}".encode()).hexdigest() if text else digest


def _identity(hit: Hit) -> tuple[int, str, bool, bool]:
    """Return what identifies a sent memory. It is sent again only if it has been pinned, replaced or ended since."""
    return hit.record.id, hit.record.text, hit.lane == "pinned", bool(hit.record.superseded_by or hit.record.ended)


def user_messages(original: Wire) -> list[Message]:
    """Split a message into what the client put in, as instructions, and the user's own words, if any."""
    texts = _texts(parts_of(original))
    own = _own_words(texts)
    injected = [
        Message("developer", text.replace(words, "", 1) if words in text else text[len(words) :])
        for text, words in zip(texts, own, strict=True)
        if text.strip() != words
    ]
    if words := "\n".join(filter(None, own)):
        return [*injected, Message("user", words, original=original)]
    return injected or [Message("developer", "")]  # an image alone still ends the exchange before it


def with_block(original: Wire, block: str, kind: str) -> Wire:
    """Insert the block as a part of its own before the user's words, so that the client's parts stay as they are."""
    content = original["content"]
    parts = [{"type": kind, "text": content}] if isinstance(content, str) else parts_of(original)
    after_results = max((at + 1 for at, part in enumerate(parts) if part.get("type") == "tool_result"), default=0)
    at = max(after_results, next(at for at, words in enumerate(_own_words(_texts(parts))) if words))
    return original | {"content": [*parts[:at], {"type": kind, "text": block}, *parts[at:]]}


def blocks_by_original(messages: Sequence[Message]) -> dict[int, str]:
    return {id(message.original): message.introduction for message in messages if message.introduction}


def _texts(parts: Sequence[Wire]) -> list[str]:
    return [text if isinstance(text := part.get("text"), str) else "" for part in parts]


def _own_words(parts: Sequence[str]) -> list[str]:
    """Return what the user wrote of each part of a message."""
    own, is_expansion = list[str](), False
    for part in map(str.strip, parts):
        words = client_text.typed_words(part)
        is_injected = is_expansion or asks_for_a_chore(words)
        own.append("" if is_injected else words)
        # A slash command is followed by its output, or by the prompt that it stands for.
        is_expansion = client_text.is_expanded(part)
    return own
