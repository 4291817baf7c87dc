"""The session's last exchanges, as the messages that a prompt carries."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..memory.store.transcript import Exchange
from ..prompts import phrase, render
from .messages import Message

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
    return [Document(turn.source or "", turn.text) for turn in exchange.turns if turn.role == "document"]


def user_text(text: str, documents: Sequence[Document]) -> str:
    return render("message", text=text, documents=documents) if documents else text


def window(exchanges: Sequence[Exchange], budget: int) -> list[Message]:
    messages: list[Message] = []
    left = budget
    for exchange in reversed(exchanges):
        if exchange.tokens > left and (messages or not budget):
            break
        allowance = budget * _LAST_EXCHANGE_ALLOWANCE
        fits = exchange.tokens <= allowance
        messages[:0] = _pair(exchange, None if fits else allowance * _CHARACTERS_PER_TOKEN // 2)
        left -= exchange.tokens
    return messages


def clip(text: str, characters: int | None, turn: int | None) -> str:
    """The start and the end of a long text, and where to read the rest."""
    if characters is None or len(text) <= characters:
        return text
    head, tail = text[: characters * 2 // 3], text[len(text) - characters // 3 :]
    return f"{head}\n{phrase('clipped', count=len(text) - len(head) - len(tail), turn=turn)}\n{tail}".strip()


def _pair(exchange: Exchange, characters: int | None) -> list[Message]:
    asked = clip(user_text(exchange.text_of("user"), documents_of(exchange)), characters, exchange.turns[0].id)
    answered = clip(exchange.text_of("assistant"), characters, exchange.turns[-1].id)
    if exchange.status != "answered":
        answered = f"{answered}\n{phrase('cut_off')}".strip()
    return [Message("user", asked), Message("assistant", answered)]
