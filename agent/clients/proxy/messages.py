"""/v1/messages: Anthropic's Messages API."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import Field

from ...models.messages import Message, Wire, parts_of, words_of
from ...models.native import THINKING_BLOCKS, MessagesReply, call_of, thought_of
from .errors import describe_as_anthropic
from .relay import Relay
from .request_body import Open
from .self_managed import (
    THOUGHTS,
    NativeCall,
    NativeRequest,
    SelfManaged,
    blocks_by_original,
    named_event,
    user_messages,
    with_block,
)
from .service import Callers, Headers, Shared

router = APIRouter(prefix="/v1")

_PASSED_ON = (
    *("system", "max_tokens", "temperature", "top_p", "top_k", "stop_sequences", "tools", "tool_choice", "thinking"),
    *("metadata", "cache_control", "context_management", "compaction", "output_config", "output_format"),
    *("service_tier", "speed", "inference_geo"),
)
# litellm would run some others itself, such as MCP tools and advisors.
_TOOL_TYPES = r"^(custom$|(bash|text_editor|computer|memory|web_search|web_fetch|code_execution|tool_search)_)"


class _Block(Open):
    type: str
    text: str | None = None


class _Message(Open):
    role: Literal["user", "assistant", "system"]
    content: str | list[_Block]


class _Tool(Open):
    type: str | None = Field(None, pattern=_TOOL_TYPES)
    server_url: None = None


class TokenCountRequest(NativeRequest):
    messages: list[_Message] = Field(min_length=1, max_length=50_000)
    system: str | list[_Block] | None = None
    tools: list[_Tool] | None = None

    def as_sent(self) -> list[Wire]:
        return [message.wire() for message in self.messages]

    def conversation(self) -> list[Message]:
        system = [self.system] if isinstance(self.system, str) else [block.text or "" for block in self.system or ()]
        said = (message for original in self.originals for message in _read(original))
        return [*(Message("system", text) for text in system), *said]

    def with_memories(self, messages: Sequence[Message], stale: Collection[str]) -> Wire:
        blocks, sent = blocks_by_original(messages), list[Wire]()
        for original in self.originals:
            parts = parts_of(original)
            kept = [part for part in parts if part["type"] not in THINKING_BLOCKS or thought_of(part) not in stale]
            if block := blocks.get(id(original)):
                sent.append(with_block(original, block, "text"))
            elif len(kept) == len(parts):
                sent.append(original)
            elif kept:
                sent.append(original | {"content": kept})
        return {"messages": sent}


class MessagesRequest(TokenCountRequest):
    """As in Anthropic's API."""

    for_litellm = _PASSED_ON
    of_its_api = (
        *("safeguards", "container", "diagnostics", "fallbacks", "fallback_credit_token"),
        *("billing_policy", "resumption", "server_timeout_minutes"),
    )

    max_tokens: int = Field(ge=0)
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    stop_sequences: list[str] | None = None
    tool_choice: dict[str, Any] | None = None
    thinking: dict[str, Any] | None = None
    metadata: dict[str, str | None] | None = None
    output_config: dict[str, Any] | None = None


class MessagesCall(NativeCall):
    def __init__(self, request: MessagesRequest, headers: Mapping[str, str]) -> None:
        super().__init__(request, "anthropic_messages", MessagesReply())
        self._body["extra_headers"] = {name: value for name, value in headers.items() if name.startswith("anthropic-")}

    def error_event(self, error: Exception) -> bytes:
        return named_event(describe_as_anthropic(error)[1])

    def ping(self) -> bytes:
        return named_event({"type": "ping"})


@router.post("/messages")
async def create_message(
    request: MessagesRequest, http: Request, service: Shared, callers: Callers, headers: Headers
) -> Response:
    return Relay(MessagesCall(request, http.headers), service, callers, headers)


@router.post("/messages/count_tokens")
def count_tokens(request: TokenCountRequest, service: Shared, callers: Callers, headers: Headers) -> dict[str, int]:
    """An estimate, with the memories that its messages have had. It recalls nothing, and calls no provider."""
    tools, profile = request.wire_tools(), service.model_called(request.model).profile
    conversation = SelfManaged(callers(messages := request.conversation()), messages, tools, profile)
    if headers.saves:
        conversation.restore(headers.session)
    return {"input_tokens": conversation.counts().sent_tokens}


def _read(original: Wire) -> Iterator[Message]:
    parts = parts_of(original)
    if original["role"] == "assistant":
        calls = tuple(call_of(part) for part in parts if part["type"] == "tool_use")
        thoughts = [thought_of(part) for part in parts if part["type"] in THINKING_BLOCKS]
        yield Message("assistant", words_of(parts), calls, extras={THOUGHTS: thoughts})
    elif original["role"] == "system":
        yield Message("developer", words_of(parts))
    else:
        results = [Message("tool", words_of(parts_of(part))) for part in parts if part["type"] == "tool_result"]
        yield from results if 0 < len(results) == len(parts) else [*results, *user_messages(original)]
