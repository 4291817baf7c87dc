"""Turns chat messages into a streamed reply of the embedded model, with tool calls in SmolLM2's format."""

import asyncio
import json
import re
import threading
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any

from ....prompts import phrase, render
from ....tools.threads import off_loop, start
from ..messages import words_of
from ..reply import ReportedCounts
from .engine import ChatTokenizer, LocalModel, local_model

_REPLY_TOKENS = 1_024
_CALL_OPEN = "<tool_call>"
_CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.S)
_UNMARKED = re.compile(r'\{\s*"name":\s*"\w+",\s*"arguments":')


@dataclass(frozen=True)
class Piece:
    """A piece of a streamed reply. Only the last has more than text."""

    text: str
    calls: tuple[tuple[str, str], ...] = ()
    finish_reason: str | None = None
    counts: ReportedCounts | None = None


async def complete(
    repository: str, messages: list[dict[str, Any]], parameters: dict[str, Any]
) -> AsyncGenerator[Piece]:
    local, tools = local_model(repository), parameters.get("tools")
    tokenizer = (await off_loop(local.load)).tokenizer
    prompt = encode(tokenizer, messages, tools)
    tokens: list[int] = []
    text = shown = ""
    async with aclosing(_generate(local, prompt, parameters.get("max_tokens") or _REPLY_TOKENS)) as stream:
        async for token in stream:
            tokens.append(token)
            text = tokenizer.decode(tokens)
            # A character can span tokens, and a call's marker must not reach the screen.
            ready = (_before_any_call(text) if tools else text).rstrip("\N{REPLACEMENT CHARACTER}")
            if len(ready) > len(shown):
                yield Piece(ready[len(shown) :])
                shown = ready
    calls = tuple(tool_calls(text)) if tools else ()
    reason = "length" if tokens[-1:] != [tokenizer.end] else "tool_calls" if calls else "stop"
    counts = ReportedCounts(prompt=len(prompt), cached=0, completion=len(tokens), reasoning=0)
    yield Piece("" if calls else text[len(shown) :], calls, reason, counts)


async def _generate(local: LocalModel, prompt: list[int], limit: int) -> AsyncGenerator[int]:
    loop, stop = asyncio.get_running_loop(), threading.Event()
    queue: asyncio.Queue[int | None] = asyncio.Queue()

    def produce() -> None:
        try:
            for token in local.generate(prompt, limit, stop.is_set):
                loop.call_soon_threadsafe(queue.put_nowait, token)
        finally:
            loop.call_soon_threadsafe(queue.put_nowait, None)

    producer = start(produce)
    try:
        while (token := await queue.get()) is not None:
            yield token
        await asyncio.wrap_future(producer)
    finally:
        stop.set()


def encode(tokenizer: ChatTokenizer, messages: list[dict[str, Any]], tools: list[dict[str, Any]] | None) -> list[int]:
    chat: list[dict[str, str]] = []
    for message in messages:
        role, content = message["role"], words_of(message.get("content"))
        if role == "system" and tools:
            content += "\n\n" + render("embedded_tools", tools=json.dumps([each["function"] for each in tools]))
        elif role == "tool":
            role, content = "user", phrase("tool_result", text=content)
        elif calls := message.get("tool_calls"):
            functions = (call["function"] for call in calls)
            written = [{"name": each["name"], "arguments": json.loads(each["arguments"])} for each in functions]
            content += f"<tool_call>{json.dumps(written)}</tool_call>"
        for marker in tokenizer.markers:  # typed by a user, these would end the turn and start another
            content = content.replace(marker, f"{marker[0]} {marker[1:]}")
        chat.append({"role": role, "content": content})
    return tokenizer.encode(chat)


def tool_calls(text: str) -> Iterator[tuple[str, str]]:
    """Yield each call's name and arguments. One that cannot be read has no name, so the model gets an error."""
    for block in _CALL.findall(text) or _unmarked_calls(text):
        try:
            parsed = json.loads(block)
            calls: Any = parsed if block.lstrip().startswith("[") else [parsed]
            yield from [(str(call["name"]), json.dumps(call.get("arguments") or {})) for call in calls]
        except (ValueError, TypeError, KeyError):
            yield "", block


def _unmarked_calls(text: str) -> Iterator[str]:
    """Yield the calls that lack their <tool_call> markers, which a small model often forgets."""
    for opening in _UNMARKED.finditer(text):
        with suppress(ValueError):
            yield text[opening.start() : json.JSONDecoder().raw_decode(text, opening.start())[1]]


def _before_any_call(text: str) -> str:
    before = text.partition(_CALL_OPEN)[0]
    head, bracket, tail = before.rpartition("<")
    return head if bracket and _CALL_OPEN.startswith(bracket + tail) else before
