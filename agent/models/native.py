"""Calls a model by Anthropic's Messages API or OpenAI's Responses API, which litellm translates for other providers."""

import asyncio
import json
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable
from contextlib import suppress
from typing import Any

from ...memory.base.text import clean, storable
from ..errors import ModelError
from .messages import Message, Prompt, ToolCall, Wire, words_of
from .metering import MeteredModel
from .reply import Listener, Reply, ReportedCounts, counts_of_iterations
from .upstream_body import Entry

THINKING_BLOCKS = ("thinking", "redacted_thinking")

_CUT_SHORT = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "refusal": "content_filter",
}

_END_OF_EVENT = re.compile(rb"\r?\n\r?\n")


class BrokeOff(Exception):
    """A fault that the provider reported inside its stream."""


class NativeReply(Reply, ABC):
    def __init__(self) -> None:
        super().__init__()
        self.thoughts: set[str] = set()
        self.has_ended = False
        self.calls: list[ToolCall] = []

    @property
    def calls_tools(self) -> bool:
        return bool(self.calls)

    def message(self) -> Message:
        return Message("assistant", clean(self.text).strip(), tuple(self.calls))

    @abstractmethod
    def take_response(self, response: Wire) -> None: ...

    @abstractmethod
    def take_event(self, event: Wire) -> None: ...


class MessagesReply(NativeReply):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int, Wire] = {}
        self._usage: dict[str, Any] = {}

    def take_response(self, response: Wire) -> None:
        self.text = words_of(response["content"])
        for block in response["content"]:
            self._take_block(block)
        self._take_ending(response, response.get("usage"))

    def take_event(self, event: Wire) -> None:
        match event["type"]:
            case "message_start":
                self._take_ending({}, event["message"].get("usage"))
            case "content_block_start":
                self._blocks[event["index"]] = block = dict(event["content_block"])
                self.text += "\n" * bool(self.text) + block.get("text", "") if block["type"] == "text" else ""
            case "content_block_delta":
                block, delta = self._blocks.setdefault(event["index"], {}), event["delta"]
                self.text += delta.get("text", "")
                for name in delta.keys() & {"thinking", "signature", "partial_json"}:
                    block[name] = (block.get(name) or "") + delta[name]
            case "content_block_stop":
                self._take_block(self._blocks.pop(event["index"], {}))
            case "message_delta":
                self._take_ending(event["delta"], event.get("usage"))
            case "message_stop":
                self.has_ended = True
            case "error":
                raise BrokeOff(json.dumps(event))
            case _:
                pass

    def _take_block(self, block: Wire) -> None:
        if block.get("type") == "tool_use":
            self.calls.append(call_of(block))
        elif block.get("type") in THINKING_BLOCKS:
            self.reasoning += block.get("thinking") or ""
            self.thoughts.add(thought_of(block))

    def _take_ending(self, ending: Wire, usage: Wire | None) -> None:
        self._usage |= {name: count for name, count in (usage or {}).items() if count}
        if reason := ending.get("stop_reason"):  # only now is the output counted
            self.finish_reason = _CUT_SHORT.get(reason, "stop")
            iterations: list[Wire] = self._usage.get("iterations") or []
            # The counts at the top are those of the answer's own iterations, where these are listed at all.
            has_answer = any(each.get("type") in ("message", "fallback_message") for each in iterations)
            self.counts = counts_of_iterations(iterations if has_answer else [*iterations, self._usage])


class ResponsesReply(NativeReply):
    def take_response(self, response: Wire) -> None:
        if response.get("status") == "failed":
            raise BrokeOff(json.dumps({"error": response.get("error")}))
        items: list[Wire] = response.get("output") or []
        if items:  # some servers leave out what they have streamed
            said = (words_of(item.get("content")) for item in items if item.get("type") == "message")
            self.text, self.calls = "\n".join(said), []
        for item in items:
            self._take_item(item)
        self.finish_reason = "length" if response.get("status") == "incomplete" else "stop"
        usage: Wire = response.get("usage") or {}
        if usage.get("input_tokens"):
            sent: Wire = usage.get("input_tokens_details") or {}
            written: Wire = usage.get("output_tokens_details") or {}
            self.counts = ReportedCounts(
                usage["input_tokens"],
                sent.get("cached_tokens") or 0,
                usage.get("output_tokens") or 0,
                written.get("reasoning_tokens") or 0,
                sent.get("cache_write_tokens") or 0,
            )

    def take_event(self, event: Wire) -> None:
        match event["type"]:
            case "response.output_text.delta":
                self.text += event["delta"]
            case "response.output_item.done":
                self._take_item(event["item"])
            case "response.completed" | "response.incomplete" | "response.failed":
                self.take_response(event["response"])
                self.has_ended = True
            case "error":
                raise BrokeOff(json.dumps(event))
            case _:
                pass

    def _take_item(self, item: Wire) -> None:
        if item.get("type") == "reasoning":
            self.thoughts.add(thought_of(item))
        elif is_clients_call(item):
            self.calls.append(call_of(item))


async def whole(metered: MeteredModel, entry: Entry, body: Wire, prompt: Prompt, reply: NativeReply) -> Wire:
    async with metered.metered(prompt, reply):
        with metered.model.explained(prompt, reply):
            async with asyncio.timeout(metered.model.settings.reply_timeout):
                response = _plain(await _call(metered, entry, body, prompt))
            reply.accepted = True
            reply.take_response(response)
    return response


async def stream(
    metered: MeteredModel, entry: Entry, body: Wire, prompt: Prompt, reply: NativeReply
) -> AsyncGenerator[Wire]:
    model, chunks, unread = metered.model, None, bytearray()
    async with metered.metered(prompt, reply):
        listener = Listener(model.settings, model.profile, reply)
        try:
            with model.explained(prompt, reply):
                chunks = await listener.wait(_call(metered, entry, body | {"stream": True}, prompt))
                while (chunk := await listener.wait(anext(chunks, None))) is not None:
                    reply.accepted = True
                    for event in _events(chunk, unread):
                        reply.take_event(event)
                        yield event
                if not reply.has_ended:
                    raise EOFError("the stream ended early")
        finally:
            if chunks is not None:
                await chunks.aclose()


def upstream_error(error: Exception) -> dict[str, str]:
    """Return the type and message of the provider's error body, where litellm has kept it."""
    text = str(error.__cause__) if isinstance(error, ModelError) else ""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        said = json.JSONDecoder().raw_decode(text, text.index("{"))[0]["error"]
        if not said["message"].startswith("litellm."):
            return {name: storable(said[name]) for name in ("type", "message") if isinstance(said.get(name), str)}
    return {}


def is_clients_call(item: Wire) -> bool:
    """Return whether the item calls one of the client's tools. A provider's own tool has no `call_id`."""
    return str(item.get("type")).endswith("_call") and bool(item.get("call_id"))


def call_of(call: Wire) -> ToolCall:
    given = next(filter(None, map(call.get, ("partial_json", "arguments", "input", "action", "operation"))), "{}")
    arguments = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    return ToolCall(str(call.get("call_id") or call.get("id")), str(call.get("name", "")), clean(arguments))


def thought_of(thinking: Wire) -> str:
    """Return the text that identifies a thinking block or a reasoning item when a client sends it back."""
    if known := next(filter(None, map(thinking.get, ("signature", "data", "encrypted_content", "thinking"))), None):
        return clean(str(known))
    return clean(words_of(thinking.get("summary")) or words_of(thinking.get("content")) or str(thinking.get("id")))


def _call(metered: MeteredModel, entry: Entry, body: Wire, prompt: Prompt) -> Awaitable[Any]:
    model = metered.model
    route = {"use_chat_completions_api": True} if model.profile.lacks_responses else {}
    return model.request(entry, body | route, prompt)


def _events(chunk: Any, unread: bytearray) -> list[Wire]:
    """Return the events in a chunk: one event, or bytes that hold any number and may stop in the middle of one."""
    if not isinstance(chunk, bytes):
        return [_plain(chunk)]
    *ended, unread[:] = _END_OF_EVENT.split(bytes(unread) + chunk)
    data = (b"\n".join(line[5:] for line in each.splitlines() if line.startswith(b"data:")) for each in ended)
    return [json.loads(each) for each in data if each.strip() not in (b"", b"[DONE]")]


def _plain(value: Any) -> Wire:
    return value.model_dump(mode="json", exclude_none=True, warnings=False) if hasattr(value, "model_dump") else value
