"""Puts into the body that a provider receives what litellm's arguments cannot, or must not, carry.

One of litellm's entry points may hand a call to another, and that one to a third: which API the provider is called by
is known only at the last. So the body is amended at each of them, from a hook.
"""

import json
from collections.abc import Generator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, Literal

from ...memory import InputError
from .messages import ExtraFields, Wire
from .profile import Profile

Entry = Literal["acompletion", "anthropic_messages", "aresponses", "aembedding"]

# Where one of these has to translate, it hands the call on. The others translate by themselves.
_UNTRANSLATED = ("anthropic_messages", "aresponses")
_SEALED_REASONING = "reasoning.encrypted_content"
# Ollama would otherwise drop a part of a prompt that does not fit, and answer as if it had read all.
_NEVER_CUT = {"truncate": False, "shift": False}


@dataclass
class _Call:
    entry: Entry
    extra: ExtraFields
    profile: Profile
    refusal: InputError | None = None
    """Our own error, kept here because litellm reports whatever is raised inside it as the provider's fault."""

    def amend(self, arguments: Wire, entry: str) -> Wire:
        """Return the arguments for `entry`, which is the one that camer called or one that litellm went on to."""
        is_untranslated = entry == self.entry and (entry in _UNTRANSLATED or self.profile.speaks_openai)
        fields = {**self.extra.unknown, **(self.extra.of_its_api if is_untranslated else {})}
        inherited: Wire = arguments.get("extra_body") or {}
        body = {name: value for name, value in inherited.items() if name not in self.extra.of_its_api}
        arguments = {name: value for name, value in arguments.items() if name != "extra_body"}
        if isinstance(arguments.get("client"), _Amending):
            del arguments["client"]
        if entry == "anthropic_messages":  # litellm has no `extra_body` for it
            return arguments | ({"client": _amending_client()(fields, self)} if fields else {})
        if entry == "acompletion" and self.profile.num_ctx:  # `extra_body` would replace all of Ollama's options
            options = {**fields.get("options", {}), "num_ctx": self.profile.num_ctx}
            return arguments | {"client": _amending_client()(fields | _NEVER_CUT | {"options": options}, self)}
        if entry == "aresponses":
            arguments |= self._without_storage(arguments)
            fields.pop("store", None)
        return arguments | ({"extra_body": body | fields} if body or fields else {})

    def _without_storage(self, arguments: Wire) -> Wire:
        """Return the arguments that keep OpenAI from storing the response. Reasoning then comes back encrypted."""
        included: list[str] = arguments.get("include") or []
        lacks_reasoning = self.profile.seals_reasoning and _SEALED_REASONING not in included
        return {"store": False} | ({"include": [*included, _SEALED_REASONING]} if lacks_reasoning else {})


_current_call: ContextVar[_Call | None] = ContextVar("under_way", default=None)


@contextmanager
def amended(litellm: Any, entry: Entry, extra: ExtraFields, profile: Profile) -> Generator[None]:
    """Amend the call to litellm that is made inside. Other calls of the same program are left as they are."""
    if (hook := _hook()) not in litellm.callbacks:
        litellm.callbacks.append(hook)
    if profile.num_ctx and not isinstance(extra.unknown.get("options", {}), dict):
        raise InputError("Ollama's 'options' must be an object.")
    token = _current_call.set(call := _Call(entry, extra, profile))
    try:
        yield
    except Exception:
        if call.refusal:
            raise call.refusal from None
        raise
    finally:
        _current_call.reset(token)


@cache
def _hook() -> Any:
    """Return the hook that amends calls. It is made on first use, since importing its base class takes seconds."""

    async def amend(_: Any, kwargs: Wire, call_type: Any) -> Wire | None:
        call = _current_call.get()
        return call.amend(kwargs, call_type.value) if call and call_type else None

    base = import_module("litellm.integrations.custom_logger").CustomLogger
    return type("AmendingHook", (base,), {"async_pre_call_deployment_hook": amend})()


class _Amending:
    """Stands in for litellm's HTTP client, and adds fields to a body that litellm has finished with."""

    def __init__(self, fields: Wire, call: _Call) -> None:
        self._fields = fields
        self._call = call

    def __del__(self) -> None:
        """Close nothing: the connections are those of litellm's shared client."""

    async def post(self, url: str, data: str | bytes, headers: dict[str, str], **arguments: Any) -> Any:
        if not any(value.startswith("AWS4-HMAC") for value in headers.values()):  # Bedrock's signature covers the body
            body = json.loads(data)
            options = {"options": body["options"] | self._fields["options"]} if "options" in body else {}
            data = json.dumps(body | self._fields | options)
        elif names := list(self._call.extra.unknown):
            self._call.refusal = InputError(f"The field '{names[0]}' cannot be passed on to Bedrock. Leave it out.")
            raise self._call.refusal
        shared = _http_handlers().get_async_httpx_client(llm_provider="anthropic")
        return await shared.post(url=url, data=data, headers=headers, **arguments)


@cache
def _amending_client() -> Any:
    return type("AmendingClient", (_Amending, _http_handlers().AsyncHTTPHandler), {})


def _http_handlers() -> Any:
    return import_module("litellm.llms.custom_httpx.http_handler")
