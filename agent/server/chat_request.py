"""A client's request, and what of it goes upstream."""

import json
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic_core import to_json

from ...memory import InputError, clean
from ..models.messages import Message, ToolCall, words_of

# litellm takes its own options, the upstream's URL and key among them, beside the model's. So these are listed.
_PASSED_ON = (
    *("temperature", "top_p", "top_k", "min_p", "n", "stop", "seed", "max_tokens", "max_completion_tokens"),
    *("presence_penalty", "frequency_penalty", "repetition_penalty", "logit_bias", "logprobs", "top_logprobs"),
    *("tools", "tool_choice", "parallel_tool_calls", "functions", "function_call", "response_format", "prediction"),
    *("reasoning_effort", "thinking", "verbosity", "modalities", "audio", "web_search_options"),
    *("user", "safety_identifier", "prompt_cache_key", "prompt_cache_retention", "service_tier", "store"),
)
_SET_THE_UPSTREAM = ("api_base", "base_url", "api_key", "custom_llm_provider", "extra_headers", "headers")


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow", strict=True, allow_inf_nan=False)


class _Function(_Open):
    name: str
    arguments: str = ""


class _ToolCall(_Open):
    id: str
    function: _Function | None = None


class ChatMessage(_Open):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[_ToolCall] | None = None

    def message(self) -> Message:
        functions = ((call.id, call.function or _Function(name="")) for call in self.tool_calls or ())
        calls = tuple(ToolCall(id, function.name, function.arguments) for id, function in functions)
        return Message(self.role, words_of(self.content), calls, original=self.model_dump(exclude_unset=True))


class _Tool(_Open):
    type: Literal["function", "custom"]
    """litellm would run a tool of type `mcp` itself."""


class _StreamOptions(_Open):
    include_usage: bool | None = None


class ChatRequest(_Open):
    """As in OpenAI's API. Its other parameters are passed on."""

    model: str
    messages: list[ChatMessage] = Field(min_length=1, max_length=50_000)
    stream: bool | None = None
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

    @model_validator(mode="before")
    @classmethod
    def _without_lone_surrogates(cls, body: Any) -> Any:
        try:
            to_json(body)  # much quicker than looking for them
        except ValueError:
            return json.loads(clean(json.dumps(body, ensure_ascii=False, default=repr)))
        return body

    def conversation(self) -> list[Message]:
        return [each.message() for each in self.messages]

    def parameters(self) -> dict[str, Any]:
        if forbidden := [name for name in _SET_THE_UPSTREAM if name in (self.model_extra or {})]:
            raise InputError(f"A request cannot set '{forbidden[0]}'. The upstream is set in the server's config.")
        return self.model_dump(include=set(_PASSED_ON), exclude_unset=True)
