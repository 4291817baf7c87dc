"""One chat model: what it costs, how much it takes, and one streamed call to it."""

import asyncio
import importlib
import logging
import os
import re
import sys
import threading
from collections.abc import AsyncGenerator, Generator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from typing import Any

from ...memory import CamerError
from ...memory.base.offline import keep_offline
from ...memory.base.usage import Rates
from ...tools.threads import off_loop
from ..errors import ModelError, TooLong
from ..settings.fields import EMBEDDED, ModelSettings
from . import ollama
from .bound_thinking import Bindings
from .faults import explain, is_stale_thinking, stalled
from .messages import Prompt, Wire
from .outgoing import Outgoing, outgoing
from .prices import catalogue_rates, own_rates
from .profile import Profile, family_facts
from .reply import Listener, Reply, ReportedCounts, counts_of_iterations
from .upstream_body import Entry, amended

FREE = Rates(0, 0, 0)

_MOST_DOUBLINGS = 2


@cache
def load_litellm() -> Any:
    keep_offline()
    litellm: Any = importlib.import_module("litellm")
    litellm.suppress_debug_info = True
    litellm.REPEATED_STREAMING_CHUNK_LIMIT = sys.maxsize  # a long rule in a table is no fault, and we have a deadline
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    return litellm


class Model:
    """A provider's chat model. Making one is instant; `load` takes seconds, and fills in its profile."""

    def __init__(self, settings: ModelSettings) -> None:
        self.name = settings.model or EMBEDDED
        self.profile = Profile(window=settings.context_window)
        self.settings = settings
        self.connection: dict[str, Any] = {}
        """The arguments by which litellm reaches the model."""
        self._bindings = Bindings()
        self._lock = threading.Lock()

    def load(self) -> None:
        with self._lock:
            if not self.connection:
                request = self._connection()
                if price := self.settings.prices.get(self.name):
                    self.learn(rates=own_rates(price))
                self.connection = request

    def learn(self, **facts: Any) -> None:
        self.profile = replace(self.profile, **facts)

    def pending_setup(self) -> str | None:
        return None

    def load_weights(self) -> None:
        """Load the weights, if the model runs in this process."""

    def describe(self) -> str:
        window = f"{self.profile.window:,} tokens" if self.profile.window else "unknown"
        return f"{self.name}, window {window}, price {'known' if self.profile.rates else 'unknown'}"

    def _connection(self) -> dict[str, Any]:
        litellm, address = load_litellm(), self.settings.api_base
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
        self.learn(key_variable=(key := f"{provider.upper()}_API_KEY"))
        if provider == "ollama_chat":
            self.learn(rates=FREE, num_ctx=ollama.STEP)
            self._ask_for_own_window()
            return request
        self.learn(speaks_openai=provider in ("openai", "azure", "openrouter", *litellm.openai_compatible_providers))
        has_address = openai_address(address)
        self.learn(lacks_responses=provider == "openai" and "api.openai.com" not in (has_address or "api.openai.com"))
        if provider == "openai" and has_address and not os.environ.get(key):
            request["api_key"] = "none"  # the client insists on one, and a server of one's own often does not
        elif not has_address and key in litellm.validate_environment(name)["missing_keys"]:
            raise ModelError(f"No API key for {self.name}.\nSet {key}, or use the keyless '-m embedded'.")
        info: dict[str, Any] = {}
        with suppress(Exception):  # what it raises for a model it does not know varies by provider
            info = litellm.get_model_info(name)
            self.learn(window=self.profile.window or info.get("max_input_tokens"), rates=catalogue_rates(info))
        self.learn(**family_facts(name, provider, info))
        return request

    def _ask_for_own_window(self) -> None:
        if own := ollama.own_window(self.name.partition("/")[2], self.settings.api_base):
            self.learn(own_window=own, window=min(own, self.profile.window or own))

    def rates_of(self, name: str | None) -> Rates | None:
        """Return the rates of a model that the provider names in a reply. Its own stand in for unknown ones."""
        provider, _, own = self.name.rpartition("/")
        if not name or re.fullmatch(rf"{re.escape(own)}(-\d{{8}})?", name):
            return self.profile.rates
        if price := self.settings.prices.get(f"{provider}/{name}") or self.settings.prices.get(name):
            return own_rates(price)
        return catalogue_rates(load_litellm().model_cost.get(name, {})) or self.profile.rates

    async def stream(self, prompt: Prompt, reply: Reply) -> AsyncGenerator[tuple[Any, str]]:
        """Yield each of litellm's chunks, with the part of its text that is for the user to read."""
        listener = Listener(self.settings, self.profile, reply)
        stream: Any = None
        try:
            with self.explained(prompt, reply):
                opening = self._call(prompt, stream=True, stream_options={"include_usage": True})
                call, stream = await listener.wait(opening)
                listener.attach(stream)
                while (chunk := await listener.next_chunk(stream)) is not None:
                    yield chunk, reply.take_chunk(chunk)
                _finish(stream, reply, keeps_thinking=reply.calls_tools or call.review is not None)
                self._note_thinking(call, reply)
        finally:
            if stream is not None:
                await stream.aclose()

    async def whole(self, prompt: Prompt, reply: Reply) -> Any:
        """Make a call that is not streamed, and return litellm's response."""
        with self.explained(prompt, reply):
            async with asyncio.timeout(self.settings.reply_timeout):
                call, response = await self._call(prompt)
        reply.accepted, reply.counts = True, _counts(getattr(response, "usage", None))
        for choice in response.choices[:1]:
            reply.take_whole(choice)
        self._note_thinking(call, reply)
        return response

    async def _call(self, prompt: Prompt, **streaming: Any) -> tuple[Outgoing, Any]:
        try:
            return await self._send(prompt, streaming)
        except Exception as error:
            if prompt.request is None or not is_stale_thinking(error):
                raise
        # Its name did not give it away, or something on the way changes the prompt too.
        self.learn(binds_thinking=True, drops_stale_thinking=False)
        self._bindings.clear()
        return await self._send(prompt, streaming)

    async def _send(self, prompt: Prompt, streaming: dict[str, Any]) -> tuple[Outgoing, Any]:
        call = outgoing(prompt, self.profile, self.settings, self._bindings)
        allowed = [name for name in self.profile.also_allowed if call.parameters.get(name)] or None
        arguments = {"messages": call.messages, **call.parameters, **streaming, "allowed_openai_params": allowed}
        return call, await self.request("acompletion", arguments, prompt)

    async def request(self, entry: Entry, arguments: Wire, prompt: Prompt) -> Any:
        """Call one of litellm's entry points. Every request to a provider goes through here."""
        if self.profile.num_ctx and entry != "aembedding":
            return await self._request_with_window(entry, arguments, prompt)
        return await self._request(entry, arguments, prompt)

    async def _request_with_window(self, entry: Entry, arguments: Wire, prompt: Prompt) -> Any:
        if not self.profile.own_window:  # Ollama may have been started, or the model pulled, since
            await off_loop(self._ask_for_own_window)
        chosen = self.settings.context_window
        caps = (arguments.get(f"max_{name}") for name in ("tokens", "completion_tokens", "output_tokens"))
        window = ollama.window_for(prompt.counts.sent_tokens, next(filter(None, caps), None), self.profile, chosen)
        largest = ollama.largest_window(self.profile, chosen) or window * 2**_MOST_DOUBLINGS
        while True:
            self.learn(num_ctx=window)
            try:
                with self.explained(prompt, Reply()):
                    return await self._request(entry, arguments, prompt)
            except TooLong:  # camer's count is only an estimate, and misses a client's images
                if window >= largest:
                    raise
                window = min(2 * window, largest)

    async def _request(self, entry: Entry, arguments: Wire, prompt: Prompt) -> Any:
        litellm = load_litellm()
        with amended(litellm, entry, prompt.extra, self.profile):
            return await getattr(litellm, entry)(
                **arguments, **self.connection, timeout=self.settings.reply_timeout, max_retries=0, drop_params=True
            )

    def _note_thinking(self, call: Outgoing, reply: Reply) -> None:
        if call.review:
            self._bindings.record(call.review, reply.extras)

    @contextmanager
    def explained(self, prompt: Prompt, reply: Reply) -> Generator[None]:
        try:
            yield
        except TimeoutError as error:
            raise stalled(self.name) from error
        except CamerError:
            raise
        except Exception as error:  # litellm lets some of its clients' own errors through
            address, key = self.connection.get("api_base"), self.profile.key_variable
            raise explain(
                error, model=self.name, address=address, key=key, streaming=reply.accepted, has_media=bool(prompt.media)
            ) from error


def openai_address(api_base: str | None) -> str | None:
    """Return the address of the user's own OpenAI-compatible server, if one is set."""
    return api_base or os.environ.get("OPENAI_API_BASE") or os.environ.get("OPENAI_BASE_URL")


def _counts(usage: Any) -> ReportedCounts | None:
    if not (usage and usage.prompt_tokens):
        return None
    by_lifetime = getattr(usage.prompt_tokens_details, "cache_creation_token_details", None)
    whole = ReportedCounts(
        hourly_write=getattr(by_lifetime, "ephemeral_1h_input_tokens", 0) or 0,
        prompt=usage.prompt_tokens,
        cached=getattr(usage.prompt_tokens_details, "cached_tokens", 0) or 0,
        completion=usage.completion_tokens,
        reasoning=getattr(usage.completion_tokens_details, "reasoning_tokens", 0) or 0,
        cache_write=getattr(usage.prompt_tokens_details, "cache_write_tokens", 0) or 0,
    )
    # litellm has added Claude's iterations up, but each has its own model and its own tier of prices.
    return counts_of_iterations(getattr(usage, "iterations", None), whole.reasoning) or whole


def _finish(stream: Any, reply: Reply, *, keeps_thinking: bool) -> None:
    if not (stream.received_finish_reason or stream.intermittent_finish_reason or stream.received_any_finish_reason):
        raise EOFError("the stream ended early")  # for some providers, litellm would call this a normal stop
    # The last chunk's usage may be litellm's own estimate. This is only what the provider said.
    reply.counts = _counts(stream.final_usage())
    if keeps_thinking and (whole := load_litellm().stream_chunk_builder(stream.chunks)):
        reply.take_reasoning(whole.choices[0].message)
