"""A prompt, as typed records."""

import base64
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

from ...memory.base.media import Media
from ...memory.base.tokens import MESSAGE_OVERHEAD, count_tokens
from ...memory.base.usage import Usage

Wire = dict[str, Any]
"""A message, or a part of one, as litellm takes it."""

_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.S)


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """The arguments as the model wrote them, which may not be JSON."""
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
    role: str
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    extras: Mapping[str, Any] = field(default_factory=dict[str, Any])
    """Reasoning that some providers want back with their tool calls."""
    turn: int | None = None
    """The id of the transcript's turn that has the whole text."""
    introduction: str = ""
    """What camer puts before the content."""
    is_preamble: bool = False
    """Whether a client sends it with every request, so that it is no part of the conversation."""
    original: Any = None
    """The message in another program's own form, which is sent in place of ours."""
    attached: tuple[Media, ...] = ()
    """The pictures and PDFs that it came with. The content has the text that stands for them."""
    beside_pdfs: str = ""
    """The content, for a model that is shown those PDFs."""
    media: tuple[Media, ...] = ()
    """The pictures and PDFs that this model is sent with the content."""

    @cached_property
    def output_tokens(self) -> int:
        return count_tokens(self.content) + sum(count_tokens(call.name + call.arguments) for call in self.tool_calls)

    @property
    def tokens(self) -> int:
        return MESSAGE_OVERHEAD + self.output_tokens + sum(each.tokens for each in self.media)

    @property
    def instructs(self) -> bool:
        return self.is_preamble or self.role in ("system", "developer")

    @property
    def spoken(self) -> str:
        """Return the text that is worth storing: speech, without thinking or tool calls."""
        is_speech = self.role in ("user", "assistant") and not (self.tool_calls or self.is_preamble)
        return _THINKING.sub("", self.content).strip() if is_speech else ""

    def introduced(self, content: Any) -> Any:
        """Return `content`, which is text or a list of parts, with the introduction before it."""
        if isinstance(content, str | None):
            return self.introduction + (content or "")
        return [{"type": "text", "text": self.introduction}, *content]

    def wire(self) -> dict[str, Any]:
        message: dict[str, Any] = self.original or {"role": self.role, "content": self.content, **self.extras}
        if self.tool_calls and not self.original:
            message |= {"content": self.content or None, "tool_calls": [call.wire() for call in self.tool_calls]}
        if self.tool_call_id:
            message["tool_call_id"] = self.tool_call_id
        if self.media:
            text = {"type": "text", "text": self.introduction + self.content}
            return message | {"content": [*(_part(each, place) for place, each in enumerate(self.media, 1)), text]}
        return message | {"content": self.introduced(message.get("content"))} if self.introduction else message


@dataclass(frozen=True)
class ExtraFields:
    """The fields of a client's request that go straight to the provider, and never to litellm as arguments."""

    unknown: Wire = field(default_factory=dict[str, Any])
    of_its_api: Wire = field(default_factory=dict[str, Any])
    """Fields of the client's own API. A request that is translated to another API goes without them."""


@dataclass(frozen=True)
class Prompt:
    messages: list[Message]
    tools: list[dict[str, Any]]
    counts: Usage
    """camer's own token counts of its parts, and of the baselines."""
    parameters: Mapping[str, Any] | None = None
    """A client's own parameters, which replace those from the settings."""
    request: int | None = None
    """The index of the user's latest message. None outside a cycle, where messages are sent as they are."""
    session: str = ""
    extra: ExtraFields = field(default_factory=ExtraFields)

    @property
    def media(self) -> list[Media]:
        return [each for message in self.messages for each in message.media]


def _part(media: Media, place: int) -> Wire:
    url = f"data:{media.mime_type};base64,{base64.b64encode(media.content).decode()}"
    if media.is_pdf:
        return {"type": "file", "file": {"filename": f"attachment-{place}.pdf", "file_data": url}}
    return {"type": "image_url", "image_url": {"url": url}}


def parts_of(message: Wire) -> list[Wire]:
    """Return a message's content as a list of parts, also if it was written as one string."""
    content: Any = message.get("content") or []
    parts = cast(list[Any], content) if isinstance(content, list) else [content]
    return [cast(Wire, part) if isinstance(part, dict) else {"type": "text", "text": part} for part in parts]


def words_of(content: Any) -> str:
    """Return the text of a message's content, which may be a list of parts."""
    if isinstance(content, str | None):
        return content or ""
    return "\n".join(text for part in content if isinstance(text := part.get("text"), str))
