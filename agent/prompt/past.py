"""A session's earlier exchanges, as the messages that a prompt carries."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from ...memory import Exchange, Turn
from ...memory.base.media import Media
from ...prompts import phrase, render
from ..models.messages import Message, ToolCall
from .steps import RESULT_CHARACTERS, clip


@dataclass(frozen=True)
class Document:
    """An attached file."""

    source: str
    text: str
    """Its words, or for a picture a line that stands for it."""
    media: tuple[Media, ...] = ()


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
    return [
        Document(turn.source or "", turn.text, exchange.media.get(turn.id, ()))
        for turn in exchange.turns
        if turn.speaker == "document"
    ]


def user_text(text: str, documents: Sequence[Document]) -> str:
    return render("message", text=text, documents=documents) if documents else text


def user_message(text: str, documents: Sequence[Document], turn: int | None = None) -> Message:
    attached = tuple(each for document in documents for each in document.media)
    named = [
        replace(each, text=phrase("sent_whole")) if any(m.has_text for m in each.media) else each for each in documents
    ]
    beside_pdfs = user_text(text, named) if attached else ""
    return Message("user", user_text(text, documents), turn=turn, attached=attached, beside_pdfs=beside_pdfs)


def past_of(exchange: Exchange) -> Past:
    if not (turns := exchange.turns):
        return Past(exchange.tokens)
    asked = exchange.text_of("user")
    messages, said = [user_message(asked, documents_of(exchange), turns[0].id)], ""
    for turn in turns:
        if turn.speaker == "assistant":
            said = f"{said}\n\n{turn.text}" if said else turn.text
        elif turn.speaker == "tool":
            messages += _step(said, turn, exchange.media.get(turn.id, ()))
            said = ""
    ending = "" if exchange.status == "answered" and said else phrase("cut_off")
    messages.append(Message("assistant", f"{said}\n{ending}".strip("\n"), turn=turns[-1].id))
    whole = {turn.id for turn in turns if turn.speaker != "tool" or len(turn.text) <= RESULT_CHARACTERS}
    return Past(exchange.tokens, messages, asked, said, whole, any(map(_is_outside_text, turns)))


def _step(said: str, turn: Turn, media: tuple[Media, ...]) -> list[Message]:
    written = ToolCall.from_text(turn.source or "")
    # Every provider takes an id of nine digits. Some refuse a history with a name that they would not offer.
    call = ToolCall(f"{turn.id % 10**9:09d}", re.sub(r"[^A-Za-z0-9_-]", "_", written.name)[:64], written.arguments)
    result = clip(turn.text, RESULT_CHARACTERS, turn.id)
    return [
        Message("assistant", said, (call,)),
        Message("tool", result, tool_call_id=call.id, turn=turn.id, attached=media),
    ]


def _is_outside_text(turn: Turn) -> bool:
    return turn.speaker == "document" or (turn.speaker == "tool" and not (turn.source or "").startswith("remember "))
