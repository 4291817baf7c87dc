"""Reads litellm's stream, and hears what it does not pass on: pings, and OpenAI's refusals."""

import asyncio
from collections.abc import Awaitable
from typing import Any

from ..settings.fields import ModelSettings
from .profile import Profile
from .reply import Reply

_SILENT_THINKING = 5
"""How many times the stall timeout a model that thinks silently may take to begin its answer."""


class Listener:
    def __init__(self, settings: ModelSettings, profile: Profile, reply: Reply) -> None:
        self._clock = asyncio.get_running_loop().time
        self._deadline = self._clock() + settings.reply_timeout
        self._stall = settings.stall_timeout
        self._thinks_silently = profile.thinks_silently
        self._reply = reply
        self._timeout: asyncio.Timeout | None = None
        self._refusal = ""

    async def wait(self, step: Awaitable[Any]) -> Any:
        """Raises TimeoutError once the provider has been silent for too long, or the reply's time is up."""
        async with asyncio.timeout_at(self._limit()) as self._timeout:
            return await step

    def attach(self, stream: Any) -> None:
        """Every event goes through `chunk_creator`, also those that it makes nothing of."""
        create = stream.chunk_creator

        def hear(chunk: Any) -> Any:
            if self._timeout and not self._timeout.expired():
                self._timeout.reschedule(self._limit())
            for choice in getattr(chunk, "choices", None) or ():
                if (delta := getattr(choice, "delta", None)) and not choice.index:
                    self._refusal += getattr(delta, "refusal", None) or ""
            return create(chunk=chunk)

        stream.chunk_creator = hear

    async def next_chunk(self, stream: Any) -> Any:
        """With any words of refusal since the last one put back. None at the end."""
        chunk = await self.wait(anext(stream, None))
        for choice in chunk.choices if chunk is not None else ():
            if self._refusal and not choice.index:
                choice.delta.refusal, self._refusal = self._refusal, ""
        return chunk

    def _limit(self) -> float:
        may_be_thinking = self._thinks_silently and not (self._reply.text or self._reply.calls_tools)
        return min(self._deadline, self._clock() + self._stall * (_SILENT_THINKING if may_be_thinking else 1))
