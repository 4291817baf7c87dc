"""A cycle's steps so far. The latest are in the prompt, and older ones can be read again by reference."""

from collections import deque
from dataclasses import dataclass, field

from ...memory.base.media import Media
from ...memory.base.tokens import MESSAGE_OVERHEAD, count_tokens
from ...prompts import phrase
from ..models.messages import Message, ToolCall

RESULT_CHARACTERS = 7_500
_LEAST_RESULT_CHARACTERS = 300
_EARLIER_STEPS_LISTED = 12


@dataclass(frozen=True)
class Observation:
    call: ToolCall
    text: str
    turn: int
    media: tuple[Media, ...] = ()


@dataclass
class Step:
    reply: Message
    observations: list[Observation] = field(default_factory=list[Observation])
    afterword: str = ""
    """What camer has to say before the next step, such as which subtask is up."""
    remembered: list[str] = field(default_factory=list[str])

    def messages(self, share: float = 1) -> list[Message]:
        messages = [self.reply]
        for seen in self.observations:
            room = max(int(min(len(seen.text), RESULT_CHARACTERS) * share), _LEAST_RESULT_CHARACTERS)
            text = clip(seen.text, room, seen.turn)
            messages.append(Message("tool", text, tool_call_id=seen.call.id, attached=seen.media))
        return [*messages, Message("user", self.afterword)] if self.afterword else messages

    @property
    def tokens(self) -> int:
        """Return the step's tokens with no result cut, as an agent that keeps everything would send it."""
        results = sum(MESSAGE_OVERHEAD + count_tokens(seen.text[:RESULT_CHARACTERS]) for seen in self.observations)
        return self.reply.tokens + results + sum(each.tokens for seen in self.observations for each in seen.media)


class Steps:
    def __init__(self) -> None:
        self.shown: list[Step] = []
        self.earlier: deque[Observation] = deque(maxlen=_EARLIER_STEPS_LISTED)
        self.retired_tokens = 0

    def messages(self, share: float) -> list[Message]:
        return [message for step in self.shown for message in step.messages(share)]

    def already_answered(self) -> str:
        """Return the last reply if it only called `remember`. Some models answer there, and then add nothing."""
        replies = [step.reply for step in self.shown[-1:]]
        return "".join(reply.content for reply in replies if {call.name for call in reply.tool_calls} == {"remember"})

    def retire(self, budget: int) -> bool:
        """Drop the oldest steps to half the budget once over it, so that prefix caches hold for several steps."""
        sizes = [step.tokens for step in self.shown]
        if len(sizes) < 2 or sum(sizes) <= budget:
            return False
        while len(sizes) > 1 and sum(sizes) > budget / 2:
            self.retired_tokens += sizes.pop(0)
            self.earlier += self.shown.pop(0).observations
        return True


def clip(text: str, characters: int, turn: int | None) -> str:
    """Return a long text's start and end, with a note of where to read the rest."""
    if len(text) <= characters:
        return text
    head, tail = text[: characters * 2 // 3], text[len(text) - characters // 3 :]
    return f"{head}\n{phrase('clipped', count=len(text) - len(head) - len(tail), turn=turn)}\n{tail}".strip()
