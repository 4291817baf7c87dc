"""A session's earlier exchanges, as the messages that a prompt carries."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ...memory import Exchange, Turn
from ...prompts import phrase, render
from ..models.messages import Message, ToolCall
from .steps import RESULT_CHARACTERS, clip


@dataclass(frozen=True)
class Document:
    """An attached file."""

    source: str
    text: str


@dataclass(frozen=True)
class Past:
    """One exchange. If it is too old to be shown in any form, it may have only its size."""

    tokens: int
    messages: Sequence[Message] = ()
    asked: str = ""
    answered: str = ""
    turns: Collection[int] = ()
    """Those of the transcript that the messages hold whole."""
    has_outside_text: bool = False


def documents_of(exchange: Exchange) -> list[Document]:
    return [Document(turn.source or "", turn.text) for turn in exchange.turns if turn.speaker == "document"]


def user_text(text: str, documents: Sequence[Document]) -> str:
    return render("message", text=text, documents=documents) if documents else text


def past_of(exchange: Exchange) -> Past:
    if not (turns := exchange.turns):
        return Past(exchange.tokens)
    asked = exchange.text_of("user")
    messages, said = [Message("user", user_text(asked, documents_of(exchange)), turn=turns[0].id)], ""
    for turn in turns:
        if turn.speaker == "assistant":
            said = f"{said}\n\n{turn.text}" if said else turn.text
        elif turn.speaker == "tool":
            messages += _step(said, turn)
            said = ""
    ending = "" if exchange.status == "answered" and said else phrase("cut_off")
    messages.append(Message("assistant", f"{said}\n{ending}".strip("\n"), turn=turns[-1].id))
    whole = {turn.id for turn in turns if turn.speaker != "tool" or len(turn.text) <= RESULT_CHARACTERS}
    return Past(exchange.tokens, messages, asked, said, whole, any(map(_is_outside_text, turns)))


def _step(said: str, turn: Turn) -> list[Message]:
    written = ToolCall.from_text(turn.source or "")
    # Every provider takes an id of nine digits. Some refuse a history with a name that they would not offer.
    call = ToolCall(f"{turn.id % 10**9:09d}", re.sub(r"[^A-Za-z0-9_-]", "_", written.name)[:64], written.arguments)
    result = clip(turn.text, RESULT_CHARACTERS, turn.id)
    return [Message("assistant", said, (call,)), Message("tool", result, tool_call_id=call.id, turn=turn.id)]


def _is_outside_text(turn: Turn) -> bool:
    return turn.speaker == "document" or (turn.speaker == "tool" and not (turn.source or "").startswith("remember "))
