"""Tells a provider which parts of a prompt will come again."""

import hashlib
from collections.abc import Sequence
from typing import Any

from .bound_thinking import THINKING_PARTS
from .messages import Wire, parts_of

_MOST_MARKS = 4
_MARK = {"type": "ephemeral"}


def cache_key(session: str) -> str:
    """A session's name may be the user's own words."""
    return hashlib.sha256(session.encode(errors="replace")).hexdigest()[:32]


def with_cache_marks(messages: Sequence[Wire], request: int, tools: Sequence[Wire]) -> list[Wire]:
    """A client's own marks stay, and count towards Claude's limit."""
    marked, own = list(messages), [_marks(message) for message in messages]
    room = _MOST_MARKS - sum(map(len, own)) - sum(len(_marks(tool)) for tool in tools)
    places = _places([message["role"] for message in messages], request, may_go_on=bool(tools))
    free = [index for index in dict.fromkeys(places) if index >= 0 and not own[index] and _can_mark(messages[index])]
    for index in free[: max(room, 0)]:
        # Claude refuses a five-minute mark that comes before an hour's.
        mark = next((mark for marks in own[index:] for mark in marks), _MARK)
        marked[index] = _marked(messages[index], mark)
    return marked


def _places(roles: Sequence[str], request: int, *, may_go_on: bool) -> list[int]:
    """The last message of each part worth caching, the most useful first."""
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
