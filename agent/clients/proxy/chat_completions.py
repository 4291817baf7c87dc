"""/v1/chat/completions: OpenAI's chat API. A long conversation is folded."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Any, Literal

from fastapi import APIRouter, Response
from pydantic import Field

from ...models.messages import Message, Prompt, ToolCall, words_of
from ...models.metering import MeteredModel
from ...models.profile import Profile
from ...models.reply import Reply
from ...prompt.builder import fitted, untouched
from ..conversation import ExternalConversations
from .errors import describe
from .relay import Prepared, Relay
from .request_body import ConversationRequest, Open
from .service import Callers, ClientHeaders, Headers, Shared

router = APIRouter(prefix="/v1")

_PASSED_ON = (
    *("temperature", "top_p", "top_k", "min_p", "n", "stop", "seed", "max_tokens", "max_completion_tokens"),
    *("presence_penalty", "frequency_penalty", "repetition_penalty", "logit_bias", "logprobs", "top_logprobs"),
    *("tools", "tool_choice", "parallel_tool_calls", "functions", "function_call", "response_format", "prediction"),
    *("reasoning_effort", "thinking", "verbosity", "modalities", "audio", "web_search_options"),
    *("user", "safety_identifier", "prompt_cache_key", "prompt_cache_retention", "service_tier", "store"),
)


class _Function(Open):
    name: str
    arguments: str = ""


class _ToolCall(Open):
    id: str
    function: _Function | None = None


class ChatMessage(Open):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[_ToolCall] | None = None

    def message(self) -> Message:
        functions = ((call.id, call.function or _Function(name="")) for call in self.tool_calls or ())
        calls = tuple(ToolCall(id, function.name, function.arguments) for id, function in functions)
        return Message(self.role, words_of(self.content), calls, original=self.wire())


class _Tool(Open):
    type: Literal["function", "custom"]
    """litellm would run a tool of type `mcp` itself."""


class _StreamOptions(Open):
    include_usage: bool | None = None


class ChatRequest(ConversationRequest):
    """As in OpenAI's API. Its other parameters are passed on."""

    for_litellm = _PASSED_ON
    of_its_api = ("metadata", "moderation", "prompt_cache_options")

    messages: list[ChatMessage] = Field(min_length=1, max_length=50_000)
    stream_options: _StreamOptions | None = None
    tools: list[_Tool] | None = None
    temperature: float | None = None
    top_p: float | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    n: int | None = None
    seed: int | None = None
    top_logprobs: int | None = None
    logprobs: bool | None = None
    parallel_tool_calls: bool | None = None
    tool_choice: str | dict[str, Any] | None = None
    reasoning_effort: str | None = None
    user: str | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    stop: str | list[str] | None = None
    response_format: dict[str, Any] | None = None

    def conversation(self) -> list[Message]:
        return [each.message() for each in self.messages]


class ChatCall:
    def __init__(self, request: ChatRequest) -> None:
        self.request = request
        self.reply = Reply()
        self._asked: dict[str, Any] = {"parameters": request.parameters(), "extra": request.extra()}

    def prepare(self, caller: ExternalConversations, client: ClientHeaders, profile: Profile) -> Prepared:
        messages, tools = self.request.conversation(), self.request.wire_tools()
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

    def conclude(self, *, is_whole: bool) -> None:
        """The model keeps track of its own thinking."""


@router.post("/chat/completions")
async def complete(request: ChatRequest, service: Shared, callers: Callers, headers: Headers) -> Response:
    return Relay(ChatCall(request), service, callers, headers)


def _event(data: object) -> bytes:
    return f"data: {json.dumps(data)}\n\n".encode()
