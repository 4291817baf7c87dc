"""A call of /v1/messages or /v1/responses. The client's own body goes upstream, with memories added."""

import json
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing

from ...models import native
from ...models.messages import Prompt, Wire
from ...models.metering import MeteredModel
from ...models.native_replies import MessagesReply, NativeReply, ResponsesReply
from ...models.profile import Profile
from ...models.upstream_body import Entry
from ..conversation import ExternalConversations
from ..self_managed import SelfManaged
from .client_headers import ClientHeaders
from .errors import describe, describe_as_anthropic
from .messages_request import MessagesRequest
from .relay import Prepared
from .responses_request import ResponsesRequest

_MOST_IDS_LISTED = 500  # clients refuse a very long header


class _NativeCall:
    def __init__(self, request: MessagesRequest | ResponsesRequest, entry: Entry, reply: NativeReply) -> None:
        self.request = request
        self.reply = reply
        self._entry: Entry = entry
        self._body = request.parameters()
        self._extra = request.extra()
        self._conversation: SelfManaged | None = None
        self._first: Wire | None = None
        self._last = b""

    def prepare(self, caller: ExternalConversations, client: ClientHeaders, profile: Profile) -> Prepared:
        tools = [tool.wire() for tool in self.request.tools or ()]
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
                    self._last += _event(event)
                else:
                    yield _event(event)

    def last_event(self) -> bytes:
        return self._last

    def conclude(self) -> None:
        if self._conversation:
            self._conversation.note_thoughts(self.reply.thoughts)


class MessagesCall(_NativeCall):
    def __init__(self, request: MessagesRequest, headers: Mapping[str, str]) -> None:
        super().__init__(request, "anthropic_messages", MessagesReply())
        self._body["extra_headers"] = {name: value for name, value in headers.items() if name.startswith("anthropic-")}

    def error_event(self, error: Exception) -> bytes:
        return _event(describe_as_anthropic(error)[1])

    def ping(self) -> bytes:
        return _event({"type": "ping"})


class ResponsesCall(_NativeCall):
    def __init__(self, request: ResponsesRequest) -> None:
        super().__init__(request, "aresponses", ResponsesReply())

    def error_event(self, error: Exception) -> bytes:
        """Codex reads the response's error, and OpenAI's libraries raise on the event's."""
        said = describe(error)[1]["error"]
        begun: Wire = (self._first or {}).get("response") or {"object": "response", "output": []}
        failure = {"code": said["code"] or said["type"], "message": said["message"]}
        response = begun | {"status": "failed", "error": failure}
        return _event({"type": "response.failed", "response": response, "error": said})

    def ping(self) -> bytes:
        """Codex counts only events as signs of life, and OpenAI's libraries take none before `response.created`."""
        return _event({"type": "keepalive"}) if self._first else b": waiting\n\n"


def _event(data: Wire) -> bytes:
    return f"event: {data['type']}\ndata: {json.dumps(data)}\n\n".encode()
