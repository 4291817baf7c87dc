"""The models that the user can talk to: those of providers whose key is set, and those of their own servers."""

import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import httpx

from ...memory.base.usage import Rates
from ...memory.base.validation import suggest
from ..settings.fields import EMBEDDED, ModelSettings
from .model import FREE, load_litellm, openai_address
from .ollama import server_address
from .prices import catalogue_rates, own_rates

_SECONDS_FOR_A_SERVER = 2
_CHAT_MODES = ("chat", "responses")

Warn = Callable[[str], None] | None


@dataclass(frozen=True)
class Offer:
    name: str
    window: int | None = None
    rates: Rates | None = None


def offered(settings: ModelSettings, warn: Warn = None) -> list[Offer]:
    """List the models on offer. Only the user's own servers are asked, and `warn` hears of each that fails."""
    keyed = [name for name in load_litellm().models_by_provider if os.environ.get(f"{name.upper()}_API_KEY")]
    hosted = [name for name in keyed if not (name == "openai" and _own_server(settings))]
    offers = [
        *_served(settings, warn),
        *(each for name in hosted for each in _catalogued(name)),
        Offer(EMBEDDED, rates=FREE),
    ]
    return [
        Offer(each.name, each.window, own_rates(price)) if (price := settings.prices.get(each.name)) else each
        for each in {each.name: each for each in offers}.values()
    ]


def doubt_about(settings: ModelSettings) -> str | None:
    """Return a warning if the chosen model is in no list. It is no error: litellm's list may be out of date."""
    name = settings.model or EMBEDDED
    provider, _, bare = name.partition("/")
    if name == EMBEDDED or name in settings.prices:
        return None
    if _uses_ollama(settings):
        name, offers = f"ollama/{bare.removesuffix(':latest')}", _ollama(settings, None)
    elif _is_openai(settings) and _own_server(settings):
        name = f"openai/{name.removeprefix('openai/')}"
        offers = _compatible(settings, None) or _catalogued("openai")
    else:
        offers = _catalogued(provider) if bare else []
    if not (known := [each.name for each in offers]) or name in known:
        return None
    return f"'{settings.model}' is not among the known models.{suggest(name, known)} See: camer models"


def _catalogued(provider: str) -> list[Offer]:
    return [
        Offer(f"{provider}/{name.removeprefix(f'{provider}/')}", info.get("max_input_tokens"), catalogue_rates(info))
        for name, info in sorted(load_litellm().model_cost.items())
        if info.get("litellm_provider") == provider and info.get("mode") in _CHAT_MODES and not name.startswith("ft:")
    ]


def _served(settings: ModelSettings, warn: Warn) -> Iterator[Offer]:
    if _own_server(settings):
        yield from _compatible(settings, warn)
    if _uses_ollama(settings) or os.environ.get("OLLAMA_API_BASE") or shutil.which("ollama"):
        yield from _ollama(settings, warn)


def _own_server(settings: ModelSettings) -> str | None:
    return openai_address(settings.api_base if _is_openai(settings) else None)


def _is_openai(settings: ModelSettings) -> bool:
    provider = (settings.model or "").partition("/")[0]
    return provider == "openai" or provider not in load_litellm().provider_list


def _uses_ollama(settings: ModelSettings) -> bool:
    return (settings.model or "").startswith(("ollama/", "ollama_chat/"))


def _compatible(settings: ModelSettings, warn: Warn) -> list[Offer]:
    key = os.environ.get("OPENAI_API_KEY")
    listed = _listed(f"{(_own_server(settings) or '').rstrip('/')}/models", "data", warn, key)
    windows = ("context_length", "max_model_len", "max_context_length")
    return [
        Offer(f"openai/{each['id']}", next((each[name] for name in windows if isinstance(each.get(name), int)), None))
        for each in listed
        if "id" in each
    ]


def _ollama(settings: ModelSettings, warn: Warn) -> list[Offer]:
    address = server_address(settings.api_base if _uses_ollama(settings) else None)
    listed = _listed(f"{address}/api/tags", "models", warn)
    return [Offer(f"ollama/{each['name']}".removesuffix(":latest"), rates=FREE) for each in listed if "name" in each]


def _listed(url: str, field: str, warn: Warn, key: str | None = None) -> list[dict[str, Any]]:
    try:
        response = httpx.get(
            url, headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=_SECONDS_FOR_A_SERVER
        )
        return [dict(each) for each in response.raise_for_status().json()[field]]
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError) as error:
        status = f"status {error.response.status_code}" if isinstance(error, httpx.HTTPStatusError) else None
        if warn:
            warn(f"{url} gave no list of models ({status or type(error).__name__}). Is that server running?")
        return []
