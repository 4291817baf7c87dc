"""A call of /v1/chat/completions. A long conversation folds."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from ...models.messages import Prompt
from ...models.metering import MeteredModel
from ...models.profile import Profile
from ...models.reply import Reply
from ...prompt.builder import untouched
from ...prompt.fitting import fitted
from ..conversation import ExternalConversations
from .chat_request import ChatRequest
from .client_headers import ClientHeaders
from .errors import describe
from .relay import Prepared


class ChatCall:
    def __init__(self, request: ChatRequest) -> None:
        self.request = request
        self.reply = Reply()
        self._asked: dict[str, Any] = {"parameters": request.parameters(), "extra": request.extra()}

    def prepare(self, caller: ExternalConversations, client: ClientHeaders, profile: Profile) -> Prepared:
        messages, tools = self.request.conversation(), [tool.wire() for tool in self.request.tools or ()]
        if not client.saves or caller.is_side_request(messages, client.chat):
            return Prepared(None, replace(untouched(messages, tools), **self._asked), ())
        cycle = caller.prepare(messages, client.session, tools, profile)
        return Prepared(cycle, replace(fitted(cycle.parts), **self._asked), cycle.parts.sent_hits())

    async def whole(self, model: MeteredModel, prompt: Prompt) -> dict[str, Any]:
        return (await model.whole(prompt, self.reply)).model_dump(mode="json", warnings=False)

    async def stream(self, model: MeteredModel, prompt: Prompt) -> AsyncGenerator[bytes]:
        wants_usage = self.request.stream_options and self.request.stream_options.include_usage
        async with aclosing(model.stream(prompt, self.reply)) as chunks:
            async for chunk, _ in chunks:
                data = chunk.model_dump(mode="json", exclude_none=True, warnings=False)
                data["choices"] = [
                    {"finish_reason": None} | each
                    for each in data["choices"]
                    if each["delta"] or each.get("finish_reason")
                ]
                if not wants_usage:
                    data.pop("usage", None)
                if data["choices"] or "usage" in data:
                    yield _event(data)

    def last_event(self) -> bytes:
        return b"data: [DONE]\n\n"

    def error_event(self, error: Exception) -> bytes:
        return _event(describe(error)[1])

    def ping(self) -> bytes:
        return b""

    def conclude(self) -> None:
        """The model keeps track of its own thinking."""


def _event(data: object) -> bytes:
    return f"data: {json.dumps(data)}\n\n".encode()
