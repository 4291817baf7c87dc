"""A prompt as one model needs to have it."""

from dataclasses import dataclass
from typing import Any, cast

from ..settings.fields import ModelSettings
from .bound_thinking import Bindings, Review, without_thinking
from .caching import cache_key, with_cache_marks
from .messages import Prompt, Wire
from .profile import Profile

_DROP_STALE = {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}


@dataclass
class Outgoing:
    messages: list[Wire]
    parameters: dict[str, Any]
    review: Review | None = None


def outgoing(prompt: Prompt, profile: Profile, settings: ModelSettings, bindings: Bindings) -> Outgoing:
    own = {
        "tools": prompt.tools or None,
        "temperature": settings.temperature,
        "max_tokens": settings.max_reply_tokens,
        "reasoning_effort": settings.reasoning_effort,
    }
    parameters = dict(own if prompt.parameters is None else prompt.parameters)
    call, tools = Outgoing([message.wire() for message in prompt.messages], parameters), parameters.get("tools") or ()
    if prompt.request is None:
        return call
    if profile.binds_thinking:
        call.review = bindings.review(tools, call.messages)
        _leave_out(call.review.stale, call, prompt.request, profile)
    if profile.needs_reasoning_back and tools:
        call.messages = list(map(_with_reasoning, call.messages))
    if profile.needs_cache_marks:
        call.messages = with_cache_marks(call.messages, prompt.request, tools)
    if profile.takes_cache_key and prompt.session:
        parameters.setdefault("prompt_cache_key", cache_key(prompt.session))
    return call


def _leave_out(stale: list[int], call: Outgoing, request: int, profile: Profile) -> None:
    """A call that awaits its result keeps its block where Claude can be asked to drop that itself."""
    awaiting = None
    if stale and stale[-1] > request and profile.drops_stale_thinking and (thinking := _adaptive(call.parameters)):
        call.parameters["thinking"] = thinking | _DROP_STALE
        awaiting = max(index for index, message in enumerate(call.messages) if message["role"] == "assistant")
    for index in stale:
        if index != awaiting:
            call.messages[index] = without_thinking(call.messages[index])


def _adaptive(parameters: dict[str, Any]) -> Wire | None:
    """The thinking that these parameters stand for, if it is of the kind that can drop blocks."""
    if thinking := parameters.get("thinking"):
        given = cast(Wire, thinking) if isinstance(thinking, dict) else {}
        return given if given.get("type") == "adaptive" else None
    if (effort := parameters.get("reasoning_effort")) == "none":
        return None
    return {"type": "adaptive", "display": "summarized"} if effort else {"type": "adaptive"}


def _with_reasoning(message: Wire) -> Wire:
    """litellm adds this blank only when thinking was asked for, and not when it is the model's default."""
    is_missing = message["role"] == "assistant" and not message.get("reasoning_content")
    return message | {"reasoning_content": " "} if is_missing else message
