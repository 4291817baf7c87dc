"""The session's last exchanges, as the messages that a prompt carries."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...memory import Exchange
from ...prompts import phrase, render
from ..models.messages import Message

# A follow-up such as "now fix it" needs the last exchange whole, so that one may take this many windows.
_LAST_EXCHANGE_ALLOWANCE = 4
_CHARACTERS_PER_TOKEN = 3


@dataclass(frozen=True)
class Document:
    """An attached file."""

    source: str
    text: str

    @property
    def fence(self) -> str:
        """Longer than any in the text, so that the text cannot close it."""
        return "`" * max(3, *(len(run) + 1 for run in re.findall("`+", self.text)), 0)


def documents_of(exchange: Exchange) -> list[Document]:
    return [Document(turn.source or "", turn.text) for turn in exchange.turns if turn.speaker == "document"]


def user_text(text: str, documents: Sequence[Document]) -> str:
    return render("message", text=text, documents=documents) if documents else text


def messages_of(exchange: Exchange) -> list[Message]:
    answer = exchange.text_of("assistant")
    if exchange.status != "answered":
        answer = f"{answer}\n{phrase('cut_off')}".strip()
    return [
        Message("user", user_text(exchange.text_of("user"), documents_of(exchange)), turn=exchange.turns[0].id),
        Message("assistant", answer, turn=exchange.turns[-1].id),
    ]


def window(history: Sequence[Message], budget: int) -> list[Message]:
    """Whole exchanges, so that no tool result loses its call, and always the last one. Instructions all stay."""
    start, used, size = len(history), 0, 0
    for index in reversed(range(len(history))):
        used += 0 if history[index].instructs else history[index].tokens
        if used > budget and (start < len(history) or not budget):
            break
        if history[index].role == "user" or not index:
            start, size = index, used
    kept = [message for index, message in enumerate(history) if index >= start or message.instructs]
    if size <= (allowance := budget * _LAST_EXCHANGE_ALLOWANCE):
        return kept
    room = allowance * _CHARACTERS_PER_TOKEN // 2
    return [replace(each, content=clip(each.content, room, each.turn)) if each.turn else each for each in kept]


def clip(text: str, characters: int, turn: int | None) -> str:
    """The start and the end of a long text, and where to read the rest."""
    if len(text) <= characters:
        return text
    head, tail = text[: characters * 2 // 3], text[len(text) - characters // 3 :]
    return f"{head}\n{phrase('clipped', count=len(text) - len(head) - len(tail), turn=turn)}\n{tail}".strip()
