"""Builds each prompt of a cycle from its parts, fits it to the model's window, and counts it against the baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from ...memory import Hit
from ...memory.base.tokens import MESSAGE_OVERHEAD, count_tokens
from ...memory.base.usage import Usage
from ...prompts import phrase, render
from ..models.messages import Message, Prompt
from ..models.profile import Profile
from ..settings.fields import PromptSettings
from ..workplace import Workplace
from .history import LARGEST_WINDOW, Past, Window, folding, sliding, within
from .media import MediaAllowance
from .memories import recalled_code, render_hits, render_profile
from .schemas import schema_tokens
from .steps import Steps

# What is left of the last exchange, memories and tool results after each overflow.
SHARES = (1, 1 / 2, 1 / 8, 0)

_SHARE_FOR_CODE = 1 / 4
_SMALL_MODELS_HITS, _ENTRIES_IF_SHORT = 10, 3
_BEARS_ON_THE_MESSAGE = 0.005  # a hit's chance


@dataclass
class Parts:
    settings: PromptSettings
    message: Message
    now: datetime
    profile: Profile = field(default_factory=Profile)
    tools: list[dict[str, Any]] = field(default_factory=list[dict[str, Any]])
    history: Sequence[Past] = ()
    history_tokens: tuple[int, int] = (0, 0)
    """The tokens that resending would take: of all that the memory holds, and of this session."""
    hits: Sequence[Hit] = ()
    folded_turns: Mapping[int, str] = field(default_factory=dict[int, str])
    """The whole text of each folded turn that a hit is a passage of."""
    plan: str = ""
    """In a task: how to go about it, and how far it is."""
    steps: Steps = field(default_factory=Steps)
    following: Sequence[Message] = ()
    """The cycle's steps, if another program took them."""
    session: str = ""
    workplace: Workplace | None = None
    room: int | None = None
    """The tokens left for the session's exchanges, once a prompt has been too long."""
    overflows: int = 0

    @property
    def is_external(self) -> bool:
        """Return whether the prompt is another program's. Its own instructions then stay as they are."""
        return self.message.original is not None

    @property
    def window_limit(self) -> int:
        if (chosen := self._chosen_limit) is not None:
            return chosen
        return min(LARGEST_WINDOW, (self.profile.window or 2 * LARGEST_WINDOW) // 2)

    @property
    def _chosen_limit(self) -> int | None:
        return self.profile.recent_tokens if self.settings.recent_tokens is None else self.settings.recent_tokens

    def window(self) -> Window:
        window = (folding if self._chosen_limit is None else sliding)(self.history, self.window_limit)
        if self.room is None or not window.kept:
            return window
        if not SHARES[self.overflows]:
            return Window(self.history, (), is_outlined=False)
        last = min(window.kept[-1].tokens, self.profile.window or 2**40)
        return within(window, self.room, int(last * SHARES[self.overflows]))

    def sent_hits(self) -> list[Hit]:
        """Return the hits that there is room for. Pins, rules and safety facts are always sent."""
        small, others = self.profile.is_small, [hit for hit in self.hits if not hit.is_essential]
        settled, others = [hit for hit in others if hit.is_settled], [hit for hit in others if not hit.is_settled]
        if small or self.overflows:  # of the profile, only what recall would have brought anyway
            bearing = (hit for hit in settled if hit.gate is not None and hit.score >= _BEARS_ON_THE_MESSAGE)
            settled = sorted(bearing, key=lambda hit: -hit.score)[: int(_ENTRIES_IF_SHORT * SHARES[self.overflows])]
        others = others[: _SMALL_MODELS_HITS if small else None]
        essential = [hit for hit in self.hits if hit.is_essential]
        return essential + settled + others[: int(len(others) * SHARES[self.overflows] + 0.9)]


def build(parts: Parts) -> Prompt:
    """Build the prompt. What changes least comes first, for providers' prefix caches."""
    small, tools = parts.profile.is_small, parts.tools if parts.profile.takes_tools else []
    window, today = parts.window(), phrase("today", now=parts.now)
    media = MediaAllowance(parts.profile, parts.overflows)
    asked = media.of(parts.message, is_request=True)
    steps = [*parts.following, *media.of_all(parts.steps.messages(SHARES[parts.overflows]))]
    history = media.of_all(window.messages(with_tools=bool(tools) or parts.is_external))
    can_read = not parts.is_external and any(each["function"]["name"] == "read_turn" for each in tools)
    profile = render_profile([hit for hit in parts.sent_hits() if hit.is_settled])
    unsettled = replace(parts, hits=[hit for hit in parts.hits if not hit.is_settled])
    pins, memories, code = _recalled(unsettled, can_read=can_read)
    earlier = render("earlier_steps", observations=list(parts.steps.earlier))
    instruction_tokens = sum(message.tokens for message in (*history, *steps) if message.instructs)
    if parts.is_external:
        system = []
        introduction = _joined(preamble(unsettled), phrase("message_follows")) if unsettled.sent_hits() else ""
        memory_tokens = count_tokens(introduction) - count_tokens(code)
    else:
        instructions = render("system", small=small, system=parts.settings.system)
        if small:  # it would take a date beside the message for the subject
            instructions, today = _joined(instructions, today), ""
        elif parts.workplace:
            instructions = _joined(instructions, render("workplace", place=parts.workplace))
        follows = phrase("message_follows") if memories or code else ""
        system, introduction = [Message("system", _joined(instructions, pins))], _joined(today, memories, code, follows)
        instruction_tokens += MESSAGE_OVERHEAD + count_tokens(instructions) + count_tokens(today)
        memory_tokens = sum(map(count_tokens, (pins, _joined(memories, follows), earlier)))
    request = replace(asked, content=_joined(asked.content, parts.plan, earlier))
    conversation = [*history, _introduced(request, introduction)]
    first = next(index for index, message in enumerate(conversation) if not message.instructs or index == len(history))
    conversation[first] = _introduced(conversation[first], _joined(profile, window.outline))
    memory_tokens += count_tokens(profile)

    tool_tokens = schema_tokens(tools)
    message_tokens = count_tokens(parts.plan) + _spoken_tokens([asked, *steps])
    fixed = instruction_tokens + tool_tokens + message_tokens + parts.steps.retired_tokens
    whole, session = (fixed + tokens for tokens in parts.history_tokens)
    counts = Usage(
        instruction_tokens=instruction_tokens,
        tool_tokens=tool_tokens,
        memory_tokens=memory_tokens,
        recent_tokens=_spoken_tokens(history) + count_tokens(window.outline) + count_tokens(code),
        message_tokens=message_tokens,
        full_context_tokens=whole,
        windowed_context_tokens=min(whole, parts.profile.window or whole),
        session_context_tokens=min(session, parts.profile.window or session),
    )
    return Prompt(
        [*system, *conversation, *steps], tools, counts, request=len(system) + len(history), session=parts.session
    )


def fitted(parts: Parts) -> Prompt:
    """Return the fullest prompt that leaves room for a reply, where the model's window is known."""
    prompt, window = build(parts), parts.profile.window
    while window and prompt.counts.sent_tokens > 0.9 * window and shrink(parts):
        prompt = build(parts)
    return prompt


def shrink(parts: Parts) -> bool:
    """Make the next prompt smaller. False if nothing is left to take out."""
    before, window = build(parts).counts.sent_tokens, parts.window()
    parts.room = window.tokens // 2
    while len(parts.window().kept) > 1 and build(parts).counts.sent_tokens >= before:  # its outline can be as long
        parts.room //= 2
    if build(parts).counts.sent_tokens < before or parts.steps.retire(0):
        return True
    while parts.overflows + 1 < len(SHARES):
        parts.overflows += 1
        if build(parts).counts.sent_tokens < before:
            return True
    return False


def untouched(messages: list[Message], tools: list[dict[str, Any]]) -> Prompt:
    """Return a prompt of messages that are passed on as they are, so every baseline is the same."""
    counts = Usage(tool_tokens=schema_tokens(tools), message_tokens=sum(message.tokens for message in messages))
    sent = counts.sent_tokens
    baselines = replace(counts, full_context_tokens=sent, windowed_context_tokens=sent, session_context_tokens=sent)
    return Prompt(messages, tools, baselines)


def preamble(parts: Parts) -> str:
    """Return all the text that camer adds to another program's prompt."""
    pins, memories, code = _recalled(parts, can_read=False)
    return _joined(pins, phrase("today", now=parts.now), memories and f"{phrase('only_data')}\n{memories}", code)


def _recalled(parts: Parts, *, can_read: bool) -> tuple[str, str, str]:
    """Render the pins, the other memories, and the code blocks that replace their passages."""
    hits = parts.sent_hits()
    recalled = [hit for hit in hits if hit.lane != "standing"]
    code = recalled_code(
        recalled, parts.folded_turns, int(parts.window_limit * _SHARE_FOR_CODE * SHARES[parts.overflows])
    )
    rest = [
        hit
        for hit in hits
        if hit.lane in ("pinned", "standing") or not any(block.holds(hit.record) for block in code.blocks)
    ]
    return *render_hits(rest, small=parts.profile.is_small), render("code", code=code, can_read=can_read)


def _introduced(message: Message, text: str) -> Message:
    return replace(message, introduction=f"{text}\n\n{message.introduction}") if text else message


def _joined(*paragraphs: str) -> str:
    return "\n\n".join(filter(None, paragraphs))


def _spoken_tokens(messages: Sequence[Message]) -> int:
    return sum(message.tokens for message in messages if not message.instructs)
