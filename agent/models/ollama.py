"""Chooses the window that Ollama is asked for. It takes memory for all of it, and reloads the model at each change."""

import os
from contextlib import suppress
from typing import Any

from ..errors import TooLong
from .profile import Profile

STEP = 8_192
"""The smallest window, and what a larger one is a multiple of."""

_SECONDS_TO_ANSWER = 5
_USUAL_REPLY, _LONGEST_REPLY = 4_096, 16_384
_MARGIN = 1.25  # the model's tokenizer and chat template are not those that camer counts with


def server_address(api_base: str | None) -> str:
    address = api_base or os.environ.get("OLLAMA_API_BASE") or "http://localhost:11434"
    return address.rstrip("/").removesuffix("/api/chat")


def own_window(model: str, api_base: str | None) -> int | None:
    """Ask the server for the longest context that the model was made for. None if it does not say."""
    import httpx  # only now, since most commands never need it

    key = os.environ.get("OLLAMA_API_KEY")
    with suppress(httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError, AttributeError):
        response = httpx.post(
            f"{server_address(api_base)}/api/show",
            json={"model": model},
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=_SECONDS_TO_ANSWER,
        )
        facts: dict[str, Any] = response.raise_for_status().json()["model_info"]
        # A part for sight or hearing has a length of its own, under a longer name.
        return next((int(value) for name, value in facts.items() if name.partition(".")[2] == "context_length"), None)
    return None


def window_for(sent: int, reply: int | None, profile: Profile, chosen: int | None) -> int:
    """Return a window that holds a prompt of `sent` tokens and its reply. `chosen` is the setting `context_window`."""
    largest = largest_window(profile, chosen)
    if largest and sent >= largest:
        limit = "the model's window" if largest == profile.own_window else "context_window"
        raise TooLong(f"The prompt has about {sent:,} tokens, and {limit} is {largest:,}. Ollama would cut it")
    needed = int(sent * _MARGIN) + min(reply or _USUAL_REPLY, _LONGEST_REPLY)
    wanted = chosen or max(profile.num_ctx or 0, -(-needed // STEP) * STEP)
    return min(wanted, largest or wanted)


def largest_window(profile: Profile, chosen: int | None) -> int | None:
    return min(filter(None, (chosen, profile.own_window)), default=None)
