"""One call through litellm's entry point for the Messages or the Responses API. It translates for other providers."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, Awaitable
from contextlib import suppress
from typing import Any

from ...memory.base.text import storable
from ..errors import ModelError
from .listening import Listener
from .messages import Prompt, Wire
from .metering import MeteredModel
from .native_replies import NativeReply
from .upstream_body import Entry

_END_OF_EVENT = re.compile(rb"\r?\n\r?\n")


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
    """The type and message of the body that the provider failed with, where litellm has kept it."""
    text = str(error.__cause__) if isinstance(error, ModelError) else ""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        said = json.JSONDecoder().raw_decode(text, text.index("{"))[0]["error"]
        if not said["message"].startswith("litellm."):
            return {name: storable(said[name]) for name in ("type", "message") if isinstance(said.get(name), str)}
    return {}


def _call(metered: MeteredModel, entry: Entry, body: Wire, prompt: Prompt) -> Awaitable[Any]:
    model = metered.model
    route = {"use_chat_completions_api": True} if model.profile.lacks_responses else {}
    return model.request(entry, body | route, prompt)


def _events(chunk: Any, unread: bytearray) -> list[Wire]:
    """A chunk is an event, or bytes that hold any number of them and may stop in the middle of one."""
    if not isinstance(chunk, bytes):
        return [_plain(chunk)]
    *ended, unread[:] = _END_OF_EVENT.split(bytes(unread) + chunk)
    data = (b"\n".join(line[5:] for line in each.splitlines() if line.startswith(b"data:")) for each in ended)
    return [json.loads(each) for each in data if each.strip() not in (b"", b"[DONE]")]


def _plain(value: Any) -> Wire:
    return value.model_dump(mode="json", exclude_none=True, warnings=False) if hasattr(value, "model_dump") else value
