"""A memory block for LlamaIndex."""

import asyncio
from collections.abc import Sequence
from typing import Any

from ...memory.base.errors import require
from ..clients.conversation import ExternalConversations
from ..models.messages import Message, ToolCall
from ..prompt.builder import preamble
from ..prompt.history import LARGEST_WINDOW
from . import open_conversations

require("llamaindex", "llama_index")

from llama_index.core.llms import ChatMessage  # noqa: E402
from llama_index.core.memory import BaseMemoryBlock, Memory  # noqa: E402

__all__ = ["CamerMemoryBlock", "camer_memory"]

# LlamaIndex moves messages out of the prompt once they pass 70% of this. Many go at once, for the sake of caches.
_TOKEN_LIMIT = round(LARGEST_WINDOW / 0.7)


class CamerMemoryBlock(BaseMemoryBlock[list[ChatMessage]]):
    """Recalls for each message, and stores it. Memories come as a message of their own, never in the system's.

    LlamaIndex shows a block an answer only with the next message. `camer_memory` also stores the last one.
    """

    _conversations: ExternalConversations

    def __init__(self, *, name: str = "camer", **settings: Any) -> None:
        super().__init__(name=name)
        self._conversations = open_conversations("llamaindex", **settings)

    def close(self) -> None:
        self._conversations.memory.close()

    async def observe(self, messages: Sequence[ChatMessage], session: str | None) -> None:
        """Store the conversation's latest answer."""
        if (ours := _messages(messages)) and ours[-1].role == "assistant" and ours[-1].spoken:
            await asyncio.to_thread(self._conversations.absorb, ours, session)

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> list[ChatMessage]:
        def recall() -> str:
            cycle = self._conversations.prepare(ours, block_kwargs.get("session_id"))
            cycle.commit("waiting")
            return preamble(cycle.parts) if cycle.parts.hits else ""

        ours = _messages(messages or [])
        # An agent passes the message both in the history and as input.
        if len(ours) > 1 and (ours[-1].role, ours[-1].content) == (ours[-2].role, ours[-2].content):
            ours.pop()
        if not ours or ours[-1].role != "user":
            return []
        return [ChatMessage(role="user", content=text)] if (text := await asyncio.to_thread(recall)) else []

    async def _aput(self, messages: list[ChatMessage]) -> None:
        session = messages[0].additional_kwargs.get("session_id") if messages else None
        await asyncio.to_thread(self._conversations.absorb, _messages(messages), session)


class _AttentiveMemory(Memory):
    async def aput(self, message: ChatMessage) -> None:
        await self.aput_messages([message])

    async def aput_messages(self, messages: list[ChatMessage]) -> None:
        conversation = [*await self.aget_all(), *messages]
        own: Any = self
        for block in own.memory_blocks:
            if isinstance(block, CamerMemoryBlock) and messages:
                await block.observe(conversation, self.session_id)
        await super().aput_messages(messages)


def camer_memory(*, session: str | None = None, token_limit: int = _TOKEN_LIMIT, **settings: Any) -> Memory:
    """A LlamaIndex memory with the block in it, to give to an agent's `run`."""
    memory: Any = _AttentiveMemory
    return memory.from_defaults(
        session_id=session,
        token_limit=token_limit,
        token_flush_size=token_limit // 4,
        memory_blocks=[CamerMemoryBlock(**settings)],
    )


def _messages(messages: Sequence[ChatMessage]) -> list[Message]:
    return [Message(each.role.value, each.content or "", _calls(each), original=each) for each in messages]


def _calls(message: ChatMessage) -> tuple[ToolCall, ...]:
    blocks = [block for block in message.blocks if block.block_type == "tool_call"]
    return tuple(ToolCall("", "", str(call)) for call in blocks or message.additional_kwargs.get("tool_calls") or ())
