"""Reads a streamed reply within its time limits, and puts it together."""

import asyncio
import secrets
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...memory.base.text import clean
from ..settings.fields import ModelSettings
from .messages import Message, ToolCall
from .profile import Profile

_THINK_OPEN, _THINK_CLOSE = "<think>", "</think>"

_SILENT_THINKING = 5
"""How many times the stall timeout a model that thinks silently may take to begin its answer."""


@dataclass(frozen=True)
class ReportedCounts:
    prompt: int
    cached: int
    completion: int
    reasoning: int
    cache_write: int = 0
    model: str | None = None
    """The model that used them, where the provider names one."""
    iterations: tuple["ReportedCounts", ...] = ()
    """The parts that these counts are the sum of, where the provider ran a model more than once."""
    hourly_write: int = 0
    """The part of `cache_write` that Claude keeps for an hour, as a proxy's client may ask."""


def _counts_of_claude(usage: Mapping[str, Any]) -> ReportedCounts:
    """Return the counts in a `usage` of Anthropic's, or in one of its iterations."""
    fresh, cached, written, output = (
        usage.get(f"{name}_tokens") or 0 for name in ("input", "cache_read_input", "cache_creation_input", "output")
    )
    by_lifetime: Mapping[str, Any] = usage.get("cache_creation") or {}
    hourly = by_lifetime.get("ephemeral_1h_input_tokens") or 0
    return ReportedCounts(fresh + cached + written, cached, output, 0, written, usage.get("model"), (), hourly)


def counts_of_iterations(iterations: Sequence[Mapping[str, Any]] | None, reasoning: int = 0) -> ReportedCounts | None:
    """Add up Anthropic's `usage.iterations`. Only they have the tokens of a compaction, an advisor or a fallback."""
    parts = tuple(map(_counts_of_claude, iterations or ()))
    if not (prompt := sum(part.prompt for part in parts)):
        return None
    cached, completion, written = (
        sum(getattr(part, name) for part in parts) for name in ("cached", "completion", "cache_write")
    )
    return ReportedCounts(prompt, cached, completion, reasoning, written, iterations=parts)


@dataclass
class _CallSoFar:
    id: str | None
    index: int | None
    name: str = ""
    arguments: str = ""
    extras: dict[str, Any] = field(default_factory=dict[str, Any])


class Reply:
    """A reply, as far as it has arrived. When the stream breaks, this is what is charged for.

    litellm's own builder is not used, since it merges or drops calls that lack an index or an id.
    """

    def __init__(self) -> None:
        self.accepted = False
        self.text = ""
        self.reasoning = ""
        self.refusal = ""
        self.finish_reason: str | None = None
        self.counts: ReportedCounts | None = None
        self.extras: dict[str, Any] = {}
        self._held = ""
        self._calls: list[_CallSoFar] = []

    @property
    def calls_tools(self) -> bool:
        return bool(self._calls)

    def take_chunk(self, chunk: Any) -> str:
        """Add one chunk, and return the part of it that is for the user to read."""
        self.accepted = True
        return "".join(self.take(choice) for choice in chunk.choices if not choice.index)

    def take(self, choice: Any) -> str:
        self.finish_reason = choice.finish_reason or self.finish_reason
        self.reasoning += getattr(choice.delta, "reasoning_content", None) or ""
        self.refusal += clean(getattr(choice.delta, "refusal", None) or "")
        if details := getattr(choice.delta, "reasoning_details", None):  # OpenRouter wants them back as they came
            self.extras.setdefault("reasoning_details", []).extend(details)
        for part in choice.delta.tool_calls or ():
            self._take_call(part)
        text = clean(choice.delta.content or "")
        if not self.text:
            text = self._strip_thinking(text)
        self.text += text
        return text

    def take_whole(self, choice: Any) -> None:
        self.finish_reason, self.text = choice.finish_reason, clean(choice.message.content or "")
        self.take_reasoning(choice.message)
        for index, call in enumerate(choice.message.tool_calls or ()):
            function = getattr(call, "function", None)
            self._calls.append(
                _CallSoFar(call.id, index, function.name if function else "", function.arguments if function else "")
            )

    def take_reasoning(self, whole: Any) -> None:
        """Keep the reasoning that litellm's form of the whole message has."""
        fields: dict[str, Any] = getattr(whole, "provider_specific_fields", None) or {}
        for name in ("thinking_blocks", "reasoning_content", "reasoning_items", "reasoning_details"):
            if value := getattr(whole, name, None) or fields.get(name):
                self.extras.setdefault(name, value)

    def message(self) -> Message:
        calls: dict[str, ToolCall] = {}
        for call in self._calls:
            # Nine letters and digits is the one form of id that every provider accepts.
            call_id = call.id if call.id and call.id not in calls else secrets.token_hex(5)[:9]
            calls[call_id] = ToolCall(call_id, clean(call.name), clean(call.arguments).strip() or "{}", call.extras)
        return Message("assistant", self.text.rstrip(), tuple(calls.values()), extras=self.extras)

    def _strip_thinking(self, text: str) -> str:
        """Return the text without the <think> block that local reasoning models open with."""
        self._held = (self._held + text).lstrip()
        if self._held.startswith(_THINK_OPEN):
            thought, closed, self._held = self._held.partition(_THINK_CLOSE)
            if not closed:
                self._held = thought
                return ""
            self.reasoning += thought.removeprefix(_THINK_OPEN)
            self._held = self._held.lstrip()
        return "" if _THINK_OPEN.startswith(self._held) and not self.finish_reason else self._held

    def _take_call(self, part: Any) -> None:
        name: str = part.function.name or ""
        call = next((call for call in reversed(self._calls) if call.index == part.index), None)
        if call is None or (name and call.name and (part.id != call.id or call.arguments.rstrip().endswith("}"))):
            call = _CallSoFar(part.id, part.index)
            self._calls.append(call)
        call.id, call.name = call.id or part.id, call.name or name
        call.arguments += part.function.arguments or ""
        for field_name in ("provider_specific_fields", "extra_content"):  # Gemini's signature, by either route
            if signature := getattr(part, field_name, None):
                call.extras[field_name] = signature


class Listener:
    """Reads litellm's stream within the time limits, and hears what it does not pass on: pings and refusals."""

    def __init__(self, settings: ModelSettings, profile: Profile, reply: Reply) -> None:
        self._clock = asyncio.get_running_loop().time
        self._deadline = self._clock() + settings.reply_timeout
        self._stall = settings.stall_timeout
        self._thinks_silently = profile.thinks_silently
        self._reply = reply
        self._timeout: asyncio.Timeout | None = None
        self._refusal = ""

    async def wait(self, step: Awaitable[Any]) -> Any:
        """Await one step of the stream. Raise TimeoutError after too long a silence, or when the time is up."""
        async with asyncio.timeout_at(self._limit()) as self._timeout:
            return await step

    def attach(self, stream: Any) -> None:
        """Listen to every event of the stream. All go through `chunk_creator`, also those that litellm drops."""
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
        """Return the next chunk, with any refusal that litellm dropped put back. None at the end."""
        chunk = await self.wait(anext(stream, None))
        for choice in chunk.choices if chunk is not None else ():
            if self._refusal and not choice.index:
                choice.delta.refusal, self._refusal = self._refusal, ""
        return chunk

    def _limit(self) -> float:
        may_be_thinking = self._thinks_silently and not (self._reply.text or self._reply.calls_tools)
        return min(self._deadline, self._clock() + self._stall * (_SILENT_THINKING if may_be_thinking else 1))
