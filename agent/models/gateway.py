"""One chat model: what it costs, how much it takes, and one streamed call to it."""

import asyncio
import importlib
import logging
import os
import sys
import threading
from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing, contextmanager, suppress
from functools import cache
from typing import Any

from ...memory import CamerError, libraries
from ...memory.store.usage import Rates
from ..errors import ModelError
from ..messages import Prompt
from ..settings import EMBEDDED, Settings
from .embedded import register
from .faults import explain, stalled
from .reply import Reply, ReportedCounts

EMBEDDED_DEFAULT = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

_LOCAL_WINDOW = 8_192
_FREE = Rates(0, 0, 0)


@cache
def _litellm() -> Any:
    libraries.prepare()
    litellm: Any = importlib.import_module("litellm")
    litellm.suppress_debug_info = True
    litellm.REPEATED_STREAMING_CHUNK_LIMIT = sys.maxsize  # a long rule in a table is no fault, and we have a deadline
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    return litellm


class Model:
    """Making one is instant. `load` takes seconds, and fills in `window` and `rates`."""

    def __init__(self, settings: Settings) -> None:
        self.name = settings.model or EMBEDDED
        self.is_embedded = self.name.split("/")[0] == EMBEDDED
        self.takes_tools = True
        self.window = settings.context_window
        self.rates: Rates | None = None
        self._settings = settings
        self._request: dict[str, Any] = {}
        self._key_variable = ""
        self._lock = threading.Lock()

    @property
    def repository(self) -> str:
        """Where an embedded model's weights come from."""
        return self.name.partition("/")[2] or EMBEDDED_DEFAULT

    def load(self) -> None:
        with self._lock:
            if not self._request:
                request = self._embedded_request() if self.is_embedded else self._remote_request()
                if price := self._settings.prices.get(self.name):
                    self.rates = Rates(price.input, price.input if price.cached is None else price.cached, price.output)
                self._request = request

    def _embedded_request(self) -> dict[str, Any]:
        register(_litellm())
        self.rates, self.window = _FREE, self.window or _LOCAL_WINDOW
        return {"model": f"{EMBEDDED}/{self.repository}"}

    def _remote_request(self) -> dict[str, Any]:
        litellm, address = _litellm(), self._settings.api_base
        name = self.name.replace("ollama/", "ollama_chat/", 1) if self.name.startswith("ollama/") else self.name
        if address and name.split("/")[0] not in litellm.provider_list:
            name = f"openai/{name}"
        try:
            provider = litellm.get_llm_provider(name)[1]
        except litellm.BadRequestError:
            raise ModelError(
                f"Unknown model '{self.name}'.\nWrite it as provider/model, such as openai/gpt-5.4-mini or "
                "ollama/llama3.2, or set api_base for a server of your own."
            ) from None
        request: dict[str, Any] = {"model": name, "api_base": address}
        self._key_variable = f"{provider.upper()}_API_KEY"
        if provider == "ollama_chat":
            # Without num_ctx, Ollama silently drops the start of a long prompt.
            self.rates, self.window = _FREE, self.window or _LOCAL_WINDOW
            return request | {"num_ctx": self.window}
        has_address = address or os.environ.get("OPENAI_API_BASE") or os.environ.get("OPENAI_BASE_URL")
        if provider == "openai" and has_address and not os.environ.get(self._key_variable):
            request["api_key"] = "none"  # the client insists on one, and a server of one's own often does not
        elif not has_address and self._key_variable in litellm.validate_environment(name)["missing_keys"]:
            raise ModelError(
                f"No API key for {self.name}.\nSet {self._key_variable}, or use the keyless '-m embedded'."
            )
        with suppress(Exception):  # what it raises for a model it does not know varies by provider
            self._read_catalogue(litellm.get_model_info(name))
        return request

    def _read_catalogue(self, info: dict[str, Any]) -> None:
        self.window = self.window or info.get("max_input_tokens")
        prompt, cached, completion = (
            None if info.get(name) is None else round(info[name] * 1e6, 9)
            for name in ("input_cost_per_token", "cache_read_input_token_cost", "output_cost_per_token")
        )
        if prompt and completion is not None:  # litellm gives 0 for prices that it does not have
            self.rates = Rates(prompt, prompt if cached is None else cached, completion)

    async def stream(self, prompt: Prompt, reply: Reply) -> AsyncGenerator[str]:
        """Yield the text as it comes, and fill in `reply`."""
        request = {
            "messages": [message.wire() for message in prompt.messages],
            "tools": prompt.tools or None,
            "temperature": self._settings.temperature,
            "max_tokens": self._settings.max_reply_tokens,
        }
        async with aclosing(self.chunks(request, reply)) as chunks:
            async for _, text in chunks:
                if text:
                    yield text

    async def chunks(self, request: dict[str, Any], reply: Reply) -> AsyncGenerator[tuple[Any, str]]:
        """Each of litellm's chunks, with the part of it that is for a user to read."""
        settings, clock = self._settings, asyncio.get_running_loop().time
        deadline = clock() + settings.reply_timeout
        stall = settings.reply_timeout if self.is_embedded else settings.stall_timeout
        stream: Any = None
        try:
            with self._explained(reply):
                async with asyncio.timeout_at(min(deadline, clock() + stall)):
                    stream = await self._call(request | {"stream": True, "stream_options": {"include_usage": True}})
                while True:
                    async with asyncio.timeout_at(min(deadline, clock() + stall)):
                        chunk = await anext(stream, None)
                    if chunk is None:
                        break
                    reply.accepted = True
                    yield chunk, "".join(reply.take(choice) for choice in chunk.choices if not choice.index)
                _finish(stream, reply)
        finally:
            if stream is not None:
                await stream.aclose()

    async def whole(self, request: dict[str, Any], reply: Reply) -> Any:
        """litellm's response to a request that is not streamed."""
        if self.is_embedded:
            return _litellm().stream_chunk_builder([chunk async for chunk, _ in self.chunks(request, reply)])
        with self._explained(reply):
            async with asyncio.timeout(self._settings.reply_timeout):
                response = await self._call(request)
        reply.accepted, reply.counts = True, _counts(getattr(response, "usage", None))
        for choice in response.choices[:1]:
            reply.take_whole(choice)
        return response

    async def _call(self, request: dict[str, Any]) -> Any:
        return await _litellm().acompletion(
            **request, **self._request, timeout=self._settings.reply_timeout, max_retries=0, drop_params=True
        )

    @contextmanager
    def _explained(self, reply: Reply) -> Generator[None]:
        try:
            yield
        except TimeoutError as error:
            raise stalled(self.name) from error
        except CamerError:
            raise
        except Exception as error:  # litellm lets some of its clients' own errors through
            address, key = self._request.get("api_base"), self._key_variable
            raise explain(error, model=self.name, address=address, key=key, streaming=reply.accepted) from error


def _counts(usage: Any) -> ReportedCounts | None:
    if not (usage and usage.prompt_tokens):
        return None
    return ReportedCounts(
        prompt=usage.prompt_tokens,
        cached=getattr(usage.prompt_tokens_details, "cached_tokens", 0) or 0,
        completion=usage.completion_tokens,
        reasoning=getattr(usage.completion_tokens_details, "reasoning_tokens", 0) or 0,
    )


def _finish(stream: Any, reply: Reply) -> None:
    if not (stream.received_finish_reason or stream.intermittent_finish_reason or stream.received_any_finish_reason):
        raise EOFError("the stream ended early")  # for some providers, litellm would call this a normal stop
    # The last chunk's usage may be litellm's own estimate. This is only what the provider said.
    reply.counts = _counts(stream.final_usage())
    if reply.calls_tools:
        whole = _litellm().stream_chunk_builder(stream.chunks).choices[0].message
        for name in ("thinking_blocks", "reasoning_content"):
            if value := getattr(whole, name, None):
                reply.extras[name] = value
