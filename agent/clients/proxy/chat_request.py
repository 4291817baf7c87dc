"""A client's request, and what of it goes upstream."""

from typing import Any, Literal

from pydantic import Field

from ...models.messages import Message, ToolCall, words_of
from .request_body import Body, Open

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


class ChatRequest(Body):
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
