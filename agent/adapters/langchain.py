"""Agent middleware and a retriever for LangChain."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any

from ...memory import Memory, require
from ..cycle.cycle import Cycle
from ..external.conversation import commit_reply
from ..models.messages import Message, ToolCall
from ..prompt.builder import build
from . import open_conversations

require("langchain", "langchain")

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse  # noqa: E402
from langchain_core.documents import Document  # noqa: E402
from langchain_core.messages import AIMessage, BaseMessage  # noqa: E402
from langchain_core.retrievers import BaseRetriever  # noqa: E402

__all__ = ["CamerMiddleware", "CamerRetriever"]

_ROLES = {"human": "user", "ai": "assistant"}


class CamerMiddleware(AgentMiddleware):
    """Sends memories in place of all but the last exchanges, and remembers each new one."""

    def __init__(self, *, session: str | None = None, **settings: Any) -> None:
        self._conversations = open_conversations("langchain", **settings)
        self._session = session

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> ModelResponse:
        cycle, request = self._prepare(request)
        response = None
        try:
            return (response := handler(request))
        finally:
            _commit(cycle, response)

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        cycle, request = await asyncio.to_thread(self._prepare, request)
        response = None
        try:
            return (response := await handler(request))
        finally:
            await asyncio.to_thread(_commit, cycle, response)

    def close(self) -> None:
        self._conversations.memory.close()

    def _prepare(self, request: ModelRequest) -> tuple[Cycle | None, ModelRequest]:
        if not request.messages:
            return None, request
        cycle = self._conversations.prepare(list(map(_message, request.messages)), self._session)
        return cycle, request.override(messages=list(map(_original, build(cycle.parts).messages)))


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


def _commit(cycle: Cycle | None, response: ModelResponse | None) -> None:
    if cycle and response:
        reply: Any = response.result[0]
        commit_reply(cycle, _message(reply), is_whole=reply.response_metadata.get("finish_reason") != "length")
    elif cycle:
        cycle.commit("failed")


def _message(message: BaseMessage) -> Message:
    calls = message.tool_calls if isinstance(message, AIMessage) else ()
    ours = tuple(ToolCall(call["id"] or "", call["name"], json.dumps(call["args"], default=str)) for call in calls)
    return Message(_ROLES.get(message.type, message.type), str(message.text), ours, original=message)


def _original(message: Message) -> Any:
    original = message.original
    if not message.introduction:
        return original
    return original.model_copy(update={"content": message.introduced(original.content)})
