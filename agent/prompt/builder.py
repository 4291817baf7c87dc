"""Builds each prompt of a cycle from its parts, and counts it against the baselines."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from ...memory import MESSAGE_OVERHEAD, Hit, Usage, count_tokens
from ...prompts import phrase, render
from ..models.messages import Message, Prompt
from ..models.profile import Profile
from ..settings.fields import PromptSettings
from .memories import render_hits
from .schemas import schema_tokens
from .steps import Steps
from .window import window

# What is left of recent exchanges, memories and tool results after each overflow.
SHARES = (1, 1 / 2, 1 / 8, 0)


@dataclass
class Parts:
    settings: PromptSettings
    message: Message
    now: datetime
    profile: Profile = field(default_factory=Profile)
    tools: list[dict[str, Any]] = field(default_factory=list[dict[str, Any]])
    history: Sequence[Message] = ()
    history_tokens: tuple[int, int] = (0, 0)
    """What resending would cost: all that the user ever said, and this session."""
    hits: Sequence[Hit] = ()
    plan: str = ""
    """In a task: how to go about it, and how far it is."""
    steps: Steps = field(default_factory=Steps)
    following: Sequence[Message] = ()
    """The steps, where another program took them."""
    session: str = ""
    overflows: int = 0

    @property
    def is_external(self) -> bool:
        """Another program has its own instructions, and they stay as they are."""
        return self.message.original is not None

    def window(self) -> list[Message]:
        return window(
            self.history,
            int(
                (1_000 if self.settings.recent_tokens is None else self.settings.recent_tokens) * SHARES[self.overflows]
            ),
        )

    def sent_hits(self) -> list[Hit]:
        """Pins are sent however short the room."""
        pins = [hit for hit in self.hits if hit.lane == "pinned"]
        others = [hit for hit in self.hits if hit.lane != "pinned"]
        return pins + others[: int(len(others) * SHARES[self.overflows] + 0.9)]


def build(parts: Parts) -> Prompt:
    """Ordered for providers' prefix caches: what changes least comes first."""
    small, tools = parts.profile.is_small, parts.tools if parts.profile.takes_tools else []
    pins, memories = render_hits(parts.sent_hits(), small=small)
    today = phrase("today", now=parts.now)
    earlier = render("earlier_steps", observations=list(parts.steps.earlier))
    window, steps = parts.window(), [*parts.following, *parts.steps.messages(SHARES[parts.overflows])]
    instruction_tokens = sum(message.tokens for message in (*window, *steps) if message.instructs)
    if parts.is_external:
        system, introduction = [], _joined(preamble(parts), phrase("message_follows")) if parts.hits else ""
        memory_tokens = count_tokens(introduction)
    else:
        instructions = render("system", small=small, system=parts.settings.system)
        memories = memories and _joined(memories, phrase("message_follows"))
        system, introduction = [Message("system", _joined(instructions, pins))], _joined(today, memories)
        instruction_tokens += MESSAGE_OVERHEAD + count_tokens(instructions) + count_tokens(today)
        memory_tokens = sum(map(count_tokens, (pins, memories, earlier)))
    content = _joined(parts.message.content, parts.plan, earlier)
    request = replace(parts.message, content=content, introduction=f"{introduction}\n\n" if introduction else "")

    tool_tokens = schema_tokens(tools)
    message_tokens = count_tokens(parts.plan) + _spoken_tokens([parts.message, *steps])
    fixed = instruction_tokens + tool_tokens + message_tokens + parts.steps.retired_tokens
    whole, session = (fixed + tokens for tokens in parts.history_tokens)
    counts = Usage(
        instruction_tokens=instruction_tokens,
        tool_tokens=tool_tokens,
        memory_tokens=memory_tokens,
        recent_tokens=_spoken_tokens(window),
        message_tokens=message_tokens,
        full_context_tokens=whole,
        windowed_context_tokens=min(whole, parts.profile.window or whole),
        session_context_tokens=session,
    )
    return Prompt(
        [*system, *window, request, *steps], tools, counts, request=len(system) + len(window), session=parts.session
    )


def preamble(parts: Parts) -> str:
    """All that camer adds to another program's prompt."""
    pins, memories = render_hits(parts.sent_hits())
    return _joined(pins, phrase("today", now=parts.now), memories and f"{phrase('only_data')}\n{memories}")


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))


def _spoken_tokens(messages: Sequence[Message]) -> int:
    return sum(message.tokens for message in messages if not message.instructs)
