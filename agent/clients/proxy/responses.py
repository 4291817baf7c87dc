"""/v1/responses: OpenAI's Responses API."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from pydantic import Field

from ...models.messages import Message, Wire, parts_of, words_of
from ...models.native import ResponsesReply, call_of, is_clients_call, thought_of
from .errors import describe
from .relay import Relay
from .request_body import Open, stored_state_refusal
from .self_managed import (
    THOUGHTS,
    NativeCall,
    NativeRequest,
    blocks_by_original,
    named_event,
    user_messages,
    with_block,
)
from .service import Callers, Headers, Shared

router = APIRouter(prefix="/v1")

_PASSED_ON = (
    *("instructions", "max_output_tokens", "temperature", "top_p", "top_logprobs", "text", "reasoning", "include"),
    *("tools", "tool_choice", "parallel_tool_calls", "max_tool_calls", "truncation", "context_management"),
    *("user", "safety_identifier", "prompt_cache_key", "prompt_cache_retention", "service_tier", "store"),
)
# litellm would run some others itself, such as MCP tools and file search.
_TOOL_TYPES = (
    r"^((function|custom|namespace|(local_)?shell|apply_patch|tool_search|image_generation)$|web_search|computer)"
)


class _Item(Open):
    type: str = "message"
    role: Literal["user", "assistant", "system", "developer"] | None = None
    content: str | list[dict[str, Any]] | None = None
    summary: list[dict[str, Any]] | None = None


class _Tool(Open):
    type: str = Field(pattern=_TOOL_TYPES)
    server_url: None = None


class ResponsesRequest(NativeRequest):
    """As in OpenAI's API, with the whole conversation in `input`."""

    for_litellm = _PASSED_ON
    of_its_api = (
        *("metadata", "client_metadata", "stream_options", "moderation", "prompt_cache_options"),
        *("access_programs", "storage_routing"),
    )

    input: str | Annotated[list[_Item], Field(min_length=1, max_length=50_000)]
    instructions: str | None = None
    tools: list[_Tool] | None = None
    tool_choice: str | dict[str, Any] | None = None
    max_output_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    reasoning: dict[str, Any] | None = None
    text: dict[str, Any] | None = None
    include: list[str] | None = None

    def as_sent(self) -> list[Wire]:
        if isinstance(self.input, str):
            return [{"role": "user", "content": self.input}]
        return [item.wire() for item in self.input]

    def parameters(self) -> Wire:
        if any(map(_is_reference, self.originals)):
            raise stored_state_refusal("item_reference")
        return super().parameters()

    def conversation(self) -> list[Message]:
        messages = [Message("system", self.instructions)] if self.instructions else []
        for is_reply, group in groupby(self.originals, _is_from_the_model):
            items = list(group)
            messages += [_reply(items)] if is_reply else [each for item in items for each in _read(item)]
        return messages

    def with_memories(self, messages: Sequence[Message], stale: Collection[str]) -> Wire:
        blocks, sent, lost_reasoning = blocks_by_original(messages), list[Wire](), False
        for item in self.originals:
            lost_reasoning = lost_reasoning and _is_from_the_model(item)
            if item.get("type") == "reasoning" and thought_of(item) in stale:
                lost_reasoning = True
            elif lost_reasoning:  # OpenAI refuses an item whose id it knows, if that item's reasoning is missing
                sent.append({name: value for name, value in item.items() if name != "id"})
            else:
                sent.append(with_block(item, block, "input_text") if (block := blocks.get(id(item))) else item)
        return {"input": sent}


class ResponsesCall(NativeCall):
    def __init__(self, request: ResponsesRequest) -> None:
        super().__init__(request, "aresponses", ResponsesReply())

    def error_event(self, error: Exception) -> bytes:
        """Return a failure with its error twice: Codex reads the response's, and OpenAI's libraries the event's."""
        said = describe(error)[1]["error"]
        begun: Wire = (self._first or {}).get("response") or {"object": "response", "output": []}
        failure = {"code": said["code"] or said["type"], "message": said["message"]}
        response = begun | {"status": "failed", "error": failure}
        return named_event({"type": "response.failed", "response": response, "error": said})

    def ping(self) -> bytes:
        """Return an event, as Codex needs, but a comment before `response.created`, as OpenAI's libraries need."""
        return named_event({"type": "keepalive"}) if self._first else b": waiting\n\n"


@router.post("/responses")
async def respond(request: ResponsesRequest, service: Shared, callers: Callers, headers: Headers) -> Response:
    return Relay(ResponsesCall(request), service, callers, headers)


def _is_reference(item: Wire) -> bool:
    return item.get("type") == "item_reference" or item.keys() == {"id"}


def _is_from_the_model(item: Wire) -> bool:
    kind: str = item.get("type", "")
    return item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")


def _reply(items: Sequence[Wire]) -> Message:
    text = "\n".join(words_of(item.get("content")) for item in items if item.get("type", "message") == "message")
    thoughts = [thought_of(item) for item in items if item.get("type") == "reasoning"]
    return Message("assistant", text, tuple(map(call_of, filter(is_clients_call, items))), extras={THOUGHTS: thoughts})


def _read(item: Wire) -> list[Message]:
    if item.get("role") == "user":
        return user_messages(item)
    if role := item.get("role"):
        return [Message(role, words_of(item.get("content")))]
    return [Message("tool", words_of(parts_of({"content": item.get("output")})))]
