"""A memory block for LlamaIndex."""

import asyncio
from collections.abc import Sequence
from typing import Any

from ...memory.extras import require
from ..guest_journal import Line
from ..guests import Guest
from . import open_guest

require("llamaindex", "llama_index")

from llama_index.core.llms import ChatMessage  # noqa: E402
from llama_index.core.memory import BaseMemoryBlock, Memory  # noqa: E402

__all__ = ["CamerMemoryBlock", "camer_memory"]

# LlamaIndex moves messages out of the prompt once they pass 70% of this.
_TOKEN_LIMIT = 4_000


class CamerMemoryBlock(BaseMemoryBlock[list[ChatMessage]]):
    """Recalls for each message, and stores it. Memories come as a message of their own, never in the system's.

    LlamaIndex shows a block an answer only with the next message. `camer_memory` also stores the last one.
    """

    _guest: Guest

    def __init__(self, *, name: str = "camer", **settings: Any) -> None:
        super().__init__(name=name)
        self._guest = open_guest("llamaindex", **settings)

    def close(self) -> None:
        self._guest.core.store.close()

    async def observe(self, messages: Sequence[ChatMessage], session: str | None) -> None:
        """Store the conversation's latest answer."""
        if (lines := _lines(messages)) and lines[-1].role == "assistant" and lines[-1].spoken:
            await asyncio.to_thread(self._guest.absorb, lines, session)

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> list[ChatMessage]:
        def recall() -> str:
            visit = self._guest.prepare(lines, block_kwargs.get("session_id"))
            self._guest.commit(visit, "waiting")
            return visit.preamble

        lines = _lines(messages or [])
        if len(lines) > 1 and lines[-1] == lines[-2]:  # an agent passes the message both in the history and as input
            lines.pop()
        if not lines or lines[-1].role != "user":
            return []
        preamble = await asyncio.to_thread(recall)
        return [ChatMessage(role="user", content=preamble)] if preamble else []

    async def _aput(self, messages: list[ChatMessage]) -> None:
        session = messages[0].additional_kwargs.get("session_id") if messages else None
        await asyncio.to_thread(self._guest.absorb, _lines(messages), session)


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
        session_id=session, token_limit=token_limit, memory_blocks=[CamerMemoryBlock(**settings)]
    )


def _lines(messages: Sequence[ChatMessage]) -> list[Line]:
    return [Line(each.role.value, each.content or "", _calls(each)) for each in messages]


def _calls(message: ChatMessage) -> str:
    calls = [block for block in message.blocks if block.block_type == "tool_call"] or message.additional_kwargs.get(
        "tool_calls"
    )
    return str(calls or "")
