"""Agent middleware and a retriever for LangChain."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any

from ...memory import Memory
from ...memory.extras import require
from ..guest_journal import Line
from ..guests import INSTRUCTIONS, Visit, with_introduction
from . import open_guest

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
        self._guest = open_guest("langchain", **settings)
        self._session = session

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> ModelResponse:
        visit, request = self._prepare(request)
        response = None
        try:
            return (response := handler(request))
        finally:
            self._commit(visit, response)

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        visit, request = await asyncio.to_thread(self._prepare, request)
        response = None
        try:
            return (response := await handler(request))
        finally:
            await asyncio.to_thread(self._commit, visit, response)

    def close(self) -> None:
        self._guest.core.store.close()

    def _prepare(self, request: ModelRequest) -> tuple[Visit, ModelRequest]:
        messages = list(request.messages)
        visit = self._guest.prepare(list(map(_line, messages)), self._session)
        if visit.preamble and messages:
            latest: Any = messages[visit.current]
            messages[visit.current] = latest.model_copy(update={"content": with_introduction(visit, latest.content)})
        kept = [each for index, each in enumerate(messages) if index >= visit.kept_from or each.type in INSTRUCTIONS]
        return visit, request.override(messages=kept)

    def _commit(self, visit: Visit, response: ModelResponse | None) -> None:
        if response is None:
            self._guest.commit(visit, "failed")
            return
        reply: Any = response.result[0]
        cut_off = reply.response_metadata.get("finish_reason") == "length"
        self._guest.commit(
            visit, "waiting" if _line(reply).calls else "interrupted" if cut_off else "answered", reply.text
        )


class CamerRetriever(BaseRetriever):
    """The best `k` memories as documents. It changes nothing."""

    k: int = 10
    _memory: Memory

    def __init__(self, *, k: int = 10, **settings: Any) -> None:
        super().__init__()
        self.k = k
        self._memory = Memory(open_guest("langchain", **settings).core)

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


def _line(message: BaseMessage) -> Line:
    calls = json.dumps(message.tool_calls, default=str) if isinstance(message, AIMessage) and message.tool_calls else ""
    return Line(_ROLES.get(message.type, message.type), str(message.text), calls)
