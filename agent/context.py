"""Assembles each prompt of a cycle, and counts it against the baselines."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from ..memory import Hit, Record
from ..memory.store.transcript import Exchange
from ..memory.store.usage import Usage
from ..memory.tokens import count_tokens
from ..prompts import phrase, render
from .messages import MESSAGE_OVERHEAD, Message, Prompt
from .models.gateway import Model
from .settings import Settings
from .steps import Steps
from .window import window

# What is left of recent exchanges, memories and tool results after each overflow.
_SHARES = (1, 1 / 2, 1 / 8, 0)


@dataclass
class Context:
    settings: Settings
    model: Model
    message: str
    tools: list[dict[str, Any]]
    exchanges: Sequence[Exchange]
    history_tokens: tuple[int, int]
    hits: Sequence[Hit] = ()
    plan: str = ""
    """In a task: how to go about it, and how far it is."""
    steps: Steps = field(init=False)
    _overflows: int = 0

    def __post_init__(self) -> None:
        self.steps = Steps(min(self.settings.step_tokens, (self.model.window or 2**40) // 2))

    @cached_property
    def message_tokens(self) -> int:
        return MESSAGE_OVERHEAD + count_tokens(self.message)

    def recent(self) -> list[Message]:
        return window(self.exchanges, int(self.settings.recent_tokens * _SHARES[self._overflows]))

    def sent_hits(self) -> list[Hit]:
        """Pins are sent however short the room."""
        pins = [hit for hit in self.hits if hit.lane == "pinned"]
        others = [hit for hit in self.hits if hit.lane != "pinned"]
        return pins + others[: int(len(others) * _SHARES[self._overflows] + 0.9)]

    def already_answered(self) -> str:
        """Some models answer and call `remember` in one reply, and then have nothing to add."""
        replies = [step.reply for step in self.steps.shown[-1:]]
        return "".join(reply.content for reply in replies if {call.name for call in reply.tool_calls} == {"remember"})

    def prompt(self) -> Prompt:
        """The fullest prompt that leaves room for a reply in the model's window, where that is known."""
        prompt = self._build()
        while self.model.window and prompt.counts.sent_tokens > 0.9 * self.model.window and self.shrink():
            prompt = self._build()
        return prompt

    def shrink(self) -> bool:
        """Make the next prompt smaller. False if nothing is left to take out."""
        before = self._build().counts.sent_tokens
        if self.steps.retire(all_but_last=True):
            return True
        while self._overflows + 1 < len(_SHARES):
            self._overflows += 1
            if self._build().counts.sent_tokens < before:
                return True
        return False

    def _build(self) -> Prompt:
        """Ordered for providers' prefix caches: what changes least comes first."""
        small = self.model.is_embedded
        instructions = render("system", small=small, system=self.settings.system)
        pins, memories = render_hits(self.sent_hits(), small=small)
        system = Message("system", f"{instructions}\n\n{pins}".strip())
        tools = self.tools if self.model.takes_tools else []
        recent = self.recent()
        steps = [message for step in self.steps.shown for message in step.messages(_SHARES[self._overflows])]
        earlier = render("earlier_steps", observations=list(self.steps.earlier))
        today = phrase("today", now=datetime.now().astimezone())
        memories = memories and f"{memories}\n\n{phrase('message_follows')}"
        request = Message("user", "\n\n".join(filter(None, (today, memories, self.message, self.plan, earlier))))

        instruction_tokens = MESSAGE_OVERHEAD + count_tokens(instructions) + count_tokens(today)
        tool_tokens = count_tokens(json.dumps(tools)) if tools else 0
        message_tokens = self.message_tokens + count_tokens(self.plan) + sum(message.tokens for message in steps)
        fixed = instruction_tokens + tool_tokens + message_tokens + self.steps.retired_tokens
        whole_history, session_history = self.history_tokens
        counts = Usage(
            instruction_tokens=instruction_tokens,
            tool_tokens=tool_tokens,
            memory_tokens=sum(map(count_tokens, (pins, memories, earlier))),
            recent_tokens=sum(message.tokens for message in recent),
            message_tokens=message_tokens,
            full_context_tokens=fixed + whole_history,
            windowed_context_tokens=min(fixed + whole_history, self.model.window or fixed + whole_history),
            session_context_tokens=fixed + session_history,
        )
        return Prompt([system, *recent, request, *steps], tools, counts)


def render_hits(hits: Sequence[Hit], *, small: bool = False) -> tuple[str, str]:
    """The pins, and the other memories."""
    pins = render("pins", records=[hit.record for hit in hits if hit.lane == "pinned"])
    return pins, render_memories([hit.record for hit in hits if hit.lane != "pinned"], small=small)


def render_memories(records: Sequence[Record], *, small: bool = False) -> str:
    return render("memories", records=sorted(records, key=lambda record: (record.at, record.id)), small=small)
