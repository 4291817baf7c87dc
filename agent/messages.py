"""A prompt, as typed records."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from ..memory.store.usage import Usage
from ..memory.tokens import count_tokens

# The role and the markers that a chat template puts around each message.
MESSAGE_OVERHEAD = 4


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """As the model wrote them, which may not be JSON."""
    extras: Mapping[str, Any] = field(default_factory=dict[str, Any])

    def __str__(self) -> str:
        return f"{self.name} {self.arguments}"

    @classmethod
    def from_text(cls, text: str) -> "ToolCall":
        name, _, arguments = text.partition(" ")
        return cls("", name, arguments)

    def wire(self) -> dict[str, Any]:
        try:
            valid = isinstance(json.loads(self.arguments), dict)
        except (ValueError, RecursionError):
            valid = False
        # Providers refuse a history that holds broken JSON, even their own.
        function = {"name": self.name or "unnamed", "arguments": self.arguments if valid else "{}"}
        return {"id": self.id, "type": "function", "function": function, **self.extras}


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    extras: Mapping[str, Any] = field(default_factory=dict[str, Any])
    """Reasoning that some providers want back with their tool calls."""

    @cached_property
    def output_tokens(self) -> int:
        return count_tokens(self.content) + sum(count_tokens(call.name + call.arguments) for call in self.tool_calls)

    @property
    def tokens(self) -> int:
        return MESSAGE_OVERHEAD + self.output_tokens

    def wire(self) -> dict[str, Any]:
        message: dict[str, Any] = {"role": self.role, "content": self.content, **self.extras}
        if self.tool_calls:
            message |= {"content": self.content or None, "tool_calls": [call.wire() for call in self.tool_calls]}
        if self.tool_call_id:
            message["tool_call_id"] = self.tool_call_id
        return message


@dataclass(frozen=True)
class Prompt:
    messages: list[Message]
    tools: list[dict[str, Any]]
    counts: Usage
    """Our counts of its parts, and of the baselines."""


def words_of(content: Any) -> str:
    """The text of a message's content, which may be a list of parts."""
    if isinstance(content, str | None):
        return content or ""
    return "\n".join(text for part in content if isinstance(text := part.get("text"), str))


def exchange_tokens(message: str, answer: str) -> int:
    """What resending it would cost."""
    return 2 * MESSAGE_OVERHEAD + count_tokens(message) + count_tokens(answer)
