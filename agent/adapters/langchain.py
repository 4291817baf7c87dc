"""Agent middleware and a retriever for LangChain."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any

from ...memory import Memory
from ...memory.base.errors import require
from ..clients.conversation import commit_reply
from ..cycle.cycle import Cycle
from ..models.bound_thinking import Bindings, Review, without_thinking
from ..models.messages import Message, ToolCall, Wire
from ..models.profile import Profile, binds_thinking
from ..prompt.builder import fitted
from . import open_conversations

require("langchain", "langchain")

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse  # noqa: E402
from langchain_core.documents import Document  # noqa: E402
from langchain_core.messages import AIMessage, BaseMessage  # noqa: E402
from langchain_core.retrievers import BaseRetriever  # noqa: E402
from langchain_core.utils.function_calling import convert_to_openai_tool  # noqa: E402

__all__ = ["CamerMiddleware", "CamerRetriever"]

_ROLES = {"human": "user", "ai": "assistant"}
_UNFINISHED = ("length", "content_filter", "max_tokens", "refusal")


class CamerMiddleware(AgentMiddleware):
    """Sends memories in place of all but the last exchanges, and remembers each new one."""

    def __init__(self, *, session: str | None = None, **settings: Any) -> None:
        self._conversations = open_conversations("langchain", **settings)
        self._session = session
        self._bindings = Bindings()

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> ModelResponse:
        cycle, review, request = self._prepare(request)
        response = None
        try:
            return (response := handler(request))
        finally:
            self._commit(cycle, review, response)

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        cycle, review, request = await asyncio.to_thread(self._prepare, request)
        response = None
        try:
            return (response := await handler(request))
        finally:
            await asyncio.to_thread(self._commit, cycle, review, response)

    def close(self) -> None:
        self._conversations.memory.close()

    def _prepare(self, request: ModelRequest) -> tuple[Cycle | None, Review | None, ModelRequest]:
        if not request.messages:
            return None, None, request
        profile = _profile(request.model)
        ours = list(map(_message, request.messages))
        cycle = self._conversations.prepare(ours, self._session, profile=profile, has_tools=bool(request.tools))
        messages, review = list(map(_original, fitted(cycle.parts).messages)), None
        if profile.binds_thinking:
            tools = [each if isinstance(each, dict) else convert_to_openai_tool(each) for each in request.tools]
            system = request.system_message and _wire(request.system_message)
            review = self._bindings.review([tools, system], list(map(_wire, messages)))
            for index in review.stale:
                messages[index] = _without_thinking(messages[index])
        return cycle, review, request.override(messages=messages)

    def _commit(self, cycle: Cycle | None, review: Review | None, response: ModelResponse | None) -> None:
        if cycle and response:
            reply: Any = response.result[0]
            if review:
                self._bindings.record(review, _wire(reply))
            ending = reply.response_metadata.get("finish_reason") or reply.response_metadata.get("stop_reason")
            commit_reply(cycle, _message(reply), is_whole=ending not in _UNFINISHED)
        elif cycle:
            cycle.commit("failed")


class CamerRetriever(BaseRetriever):
    """The best `k` memories as documents. It changes nothing."""

    k: int = 10
    _memory: Memory

    def __init__(self, *, k: int = 10, **settings: Any) -> None:
        super().__init__()
        self.k = k
        self._memory = open_conversations("langchain", **settings).memory

    def close(self) -> None:
        self._memory.close()

    def _get_relevant_documents(self, query: str, **_: Any) -> list[Document]:
        return [
            Document(
                record.text,
                id=str(record.id),
                metadata={
                    "speaker": record.speaker,
                    "at": record.at.isoformat(),
                    "source": record.source,
                    "superseded_by": record.superseded_by,
                    "score": hit.score,
                },
            )
            for hit in self._memory.search(query, self.k)
            if (record := hit.record)
        ]


def _profile(model: Any) -> Profile:
    known: dict[str, Any] = getattr(model, "profile", None) or {}
    names = (str(getattr(model, field, "")) for field in ("model", "model_name", "model_id"))
    return Profile(window=known.get("max_input_tokens"), binds_thinking=any(map(binds_thinking, names)))


def _wire(message: Any) -> Wire:
    """Return enough of a message to tell whether it has changed, and what thinking it holds."""
    calls = getattr(message, "tool_calls", None)
    return message.additional_kwargs | {"role": message.type, "content": message.content, "tool_calls": calls}


def _without_thinking(message: Any) -> Any:
    content = without_thinking({"content": message.content})["content"]
    return message.model_copy(
        update={"content": content, "additional_kwargs": without_thinking(message.additional_kwargs)}
    )


def _message(message: BaseMessage) -> Message:
    calls = message.tool_calls if isinstance(message, AIMessage) else ()
    ours = tuple(ToolCall(call["id"] or "", call["name"], json.dumps(call["args"], default=str)) for call in calls)
    return Message(_ROLES.get(message.type, message.type), str(message.text), ours, original=message)


def _original(message: Message) -> Any:
    original = message.original
    if not message.introduction:
        return original
    return original.model_copy(update={"content": message.introduced(original.content)})
