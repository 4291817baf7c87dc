"""Adapts a prompt to one model: its parameters, its cache marks, and the thinking that it takes back."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from ..settings.fields import ModelSettings
from .bound_thinking import THINKING_PARTS, Bindings, Review, without_thinking
from .messages import Prompt, Wire, parts_of
from .profile import Profile

_DROP_STALE = {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}

_MOST_MARKS = 4
_MARK = {"type": "ephemeral"}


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
        _remove_stale_thinking(call.review.stale, call, prompt.request, profile)
    if profile.needs_reasoning_back and tools:
        call.messages = list(map(_with_reasoning, call.messages))
    if profile.needs_cache_marks:
        call.messages = with_cache_marks(call.messages, prompt.request, tools)
    if profile.takes_cache_key and prompt.session:
        parameters.setdefault("prompt_cache_key", cache_key(prompt.session))
    return call


def _remove_stale_thinking(stale: list[int], call: Outgoing, request: int, profile: Profile) -> None:
    """Remove stale thinking. A call that awaits its result keeps its block if Claude can drop that itself."""
    awaiting, thinking = None, _adaptive_thinking(call.parameters)
    if stale and stale[-1] > request and profile.drops_stale_thinking and thinking:
        call.parameters["thinking"] = thinking | _DROP_STALE
        awaiting = max(index for index, message in enumerate(call.messages) if message["role"] == "assistant")
    for index in stale:
        if index != awaiting:
            call.messages[index] = without_thinking(call.messages[index])


def _adaptive_thinking(parameters: dict[str, Any]) -> Wire | None:
    """Return the `thinking` that these parameters stand for, if it is of the kind that can drop blocks."""
    if thinking := parameters.get("thinking"):
        given = cast(Wire, thinking) if isinstance(thinking, dict) else {}
        return given if given.get("type") == "adaptive" else None
    if (effort := parameters.get("reasoning_effort")) == "none":
        return None
    return {"type": "adaptive", "display": "summarized"} if effort else {"type": "adaptive"}


def _with_reasoning(message: Wire) -> Wire:
    """Give a reply without reasoning a blank one. litellm does so only when thinking was asked for."""
    is_missing = message["role"] == "assistant" and not message.get("reasoning_content")
    return message | {"reasoning_content": " "} if is_missing else message


def cache_key(session: str) -> str:
    """Return a prompt cache key for the session. It is a hash, since the name may be the user's own words."""
    return hashlib.sha256(session.encode(errors="replace")).hexdigest()[:32]


def with_cache_marks(messages: Sequence[Wire], request: int, tools: Sequence[Wire]) -> list[Wire]:
    """Mark the parts of the prompt that will come again. A client's marks stay, and count towards the limit."""
    marked, own = list(messages), [_marks(message) for message in messages]
    room = _MOST_MARKS - sum(map(len, own)) - sum(len(_marks(tool)) for tool in tools)
    places = _places_to_mark([message["role"] for message in messages], request, may_go_on=bool(tools))
    free = [index for index in dict.fromkeys(places) if index >= 0 and not own[index] and _can_mark(messages[index])]
    for index in free[: max(room, 0)]:
        # Claude refuses a five-minute mark that comes before an hour's.
        mark = next((mark for marks in own[index:] for mark in marks), _MARK)
        marked[index] = _marked(messages[index], mark)
    return marked


def _places_to_mark(roles: Sequence[str], request: int, *, may_go_on: bool) -> list[int]:
    """Return the index of the last message of each part that is worth caching, the most useful first."""
    # The request's memories are not sent again, so the next turn shares only what comes before it.
    next_turn, next_step = request - 1, len(roles) - 1 if may_go_on else -1
    # Claude looks back only 20 blocks from a mark, so the last call's is set again.
    steps = [index for index in range(request, len(roles)) if roles[index] == "assistant"]
    turns = [index for index in range(request) if roles[index] == "user"]
    last_call = max(steps or turns, default=0) - 1
    # These outlast a fold, and the session.
    instructions = next((index for index, role in enumerate(roles) if role not in ("system", "developer")), 0) - 1
    return [next_turn, next_step, last_call, instructions]


def _marks(holder: Wire) -> list[Any]:
    nested = [holder.get("function"), *parts_of(holder), *(holder.get("tool_calls") or ())]
    return [each["cache_control"] for each in (holder, *nested) if each and each.get("cache_control")]


def _can_mark(message: Wire) -> bool:
    if message["role"] == "tool":
        return True
    last = parts_of(message)[-1:]
    return any(part.get("type") not in THINKING_PARTS and str(part.get("text", "-")).strip() for part in last)


def _marked(message: Wire, mark: Any) -> Wire:
    if message["role"] == "tool" or isinstance(message["content"], str):
        return message | {"cache_control": mark}
    *parts, last = parts_of(message)
    return message | {"content": [*parts, last | {"cache_control": mark}]}
