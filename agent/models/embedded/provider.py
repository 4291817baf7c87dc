"""The in-process model as a litellm provider, with tool calls in SmolLM2's format."""

import asyncio
import json
import re
import threading
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, suppress
from typing import Any

from ....prompts import phrase, render
from ....tools.threads import off_loop, start
from ...settings.fields import EMBEDDED
from ..messages import words_of
from .local import LocalModel, local_model

_REPLY_TOKENS = 1_024
_CALL_OPEN = "<tool_call>"
_CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.S)
_UNMARKED = re.compile(r'\{\s*"name":\s*"\w+",\s*"arguments":')


def register(litellm: Any) -> None:
    if not any(entry["provider"] == EMBEDDED for entry in litellm.custom_provider_map):
        # litellm wants its own base class, and importing that with this module would take seconds.
        handler = type("EmbeddedProvider", (_Provider, litellm.CustomLLM), {})()
        litellm.custom_provider_map.append({"provider": EMBEDDED, "custom_handler": handler})


class _Provider:
    """The one method of litellm's CustomLLM that a streamed, asynchronous call needs."""

    async def astreaming(
        self, model: str, messages: list[dict[str, Any]], optional_params: dict[str, Any], **_: Any
    ) -> AsyncGenerator[dict[str, Any]]:
        local = local_model(model)
        await off_loop(local.load)
        tools = optional_params.get("tools")
        prompt = encode(local.tokenizer, messages, tools)
        tokens: list[int] = []
        text = shown = ""
        async with aclosing(_generate(local, prompt, optional_params.get("max_tokens") or _REPLY_TOKENS)) as stream:
            async for token in stream:
                tokens.append(token)
                text = local.tokenizer.decode(tokens, skip_special_tokens=True)
                # A character can span tokens, and a call's marker must not reach the screen.
                ready = (_before_any_call(text) if tools else text).rstrip("\N{REPLACEMENT CHARACTER}")
                if len(ready) > len(shown):
                    yield _chunk(text=ready[len(shown) :])
                    shown = ready
        calls = list(tool_calls(text)) if tools else []
        for index, (name, arguments) in enumerate(calls):
            function = {"name": name, "arguments": arguments}
            yield _chunk(tool_use={"index": index, "id": None, "type": "function", "function": function})
        ended = tokens[-1:] == [local.tokenizer.eos_token_id]
        usage = {"prompt_tokens": len(prompt), "completion_tokens": len(tokens)}
        yield _chunk(
            text="" if calls else text[len(shown) :],
            is_finished=True,
            finish_reason="length" if not ended else "tool_calls" if calls else "stop",
            usage=usage | {"total_tokens": sum(usage.values())},
        )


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


def encode(tokenizer: Any, messages: list[dict[str, Any]], tools: list[dict[str, Any]] | None) -> list[int]:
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
        for marker in tokenizer.all_special_tokens:  # typed by a user, these would end the turn and start another
            content = content.replace(marker, f"{marker[0]} {marker[1:]}")
        chat.append({"role": role, "content": content})
    return tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)


def tool_calls(text: str) -> Iterator[tuple[str, str]]:
    """Names and arguments. One that cannot be read has no name, so the model is told that it was wrong."""
    for block in _CALL.findall(text) or _unmarked_calls(text):
        try:
            parsed = json.loads(block)
            calls: Any = parsed if block.lstrip().startswith("[") else [parsed]
            yield from [(str(call["name"]), json.dumps(call.get("arguments") or {})) for call in calls]
        except (ValueError, TypeError, KeyError):
            yield "", block


def _unmarked_calls(text: str) -> Iterator[str]:
    """A small model often writes the call and forgets its markers."""
    for opening in _UNMARKED.finditer(text):
        with suppress(ValueError):
            yield text[opening.start() : json.JSONDecoder().raw_decode(text, opening.start())[1]]


def _before_any_call(text: str) -> str:
    before = text.partition(_CALL_OPEN)[0]
    head, bracket, tail = before.rpartition("<")
    return head if bracket and _CALL_OPEN.startswith(bracket + tail) else before


def _chunk(**fields: Any) -> dict[str, Any]:
    return {"text": "", "is_finished": False, "finish_reason": "", "usage": None, **fields}
