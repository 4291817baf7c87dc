"""A session's exchanges as messages: which are sent word for word, and the outline that stands for the rest."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ...memory import Exchange, Turn
from ...memory.base.media import Media
from ...memory.base.text import shorten
from ...prompts import phrase, render
from ..models.messages import Message, ToolCall
from .steps import RESULT_CHARACTERS, clip

LARGEST_WINDOW = 16_000
OUTLINED = 24

_NEVER_FOLDED = 8_000
_OUTLINE_CHARACTERS = 1_700
_LONGEST_GIST = 100
# A follow-up such as "now fix it" needs the last exchange whole, so that one may take this many set windows.
_LAST_EXCHANGE_ALLOWANCE = 4
_CHARACTERS_PER_TOKEN = 3


@dataclass(frozen=True)
class Document:
    """An attached file."""

    source: str
    text: str
    """The file's text, or for a picture a line that stands for it."""
    media: tuple[Media, ...] = ()


@dataclass(frozen=True)
class Past:
    """One earlier exchange. If it is too old to be shown in any form, it may have only its size."""

    tokens: int
    messages: Sequence[Message] = ()
    asked: str = ""
    answered: str = ""
    turns: Collection[int] = ()
    """The ids of the transcript's turns that the messages hold whole."""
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
    is_own_call = (turn.source or "").startswith(("remember ", "update_profile "))
    return turn.speaker == "document" or (turn.speaker == "tool" and not is_own_call)


@dataclass(frozen=True)
class Window:
    folded: Sequence[Past]
    kept: Sequence[Past]
    is_outlined: bool

    @property
    def tokens(self) -> int:
        return sum(past.tokens for past in self.kept)

    @property
    def listed(self) -> list[Past]:
        """Return the exchanges for the outline: the first, which often sets the topic, and the latest that folded."""
        said = [past for past in self.folded if past.tokens] if self.is_outlined else []
        return [past for past in (*said[:1], *said[1:][1 - OUTLINED :]) if past.asked]

    @cached_property
    def outline(self) -> str:
        listed = self.listed
        room = min(_OUTLINE_CHARACTERS // (len(listed) or 1), 2 * _LONGEST_GIST)
        lines = [
            (
                past.messages[0].turn,
                asked := shorten(past.asked, room * 2 // 3),
                shorten(past.answered, room - len(asked)),
            )
            for past in listed
        ]
        return render("outline", lines=lines, unlisted=sum(past.tokens > 0 for past in self.folded) - len(lines))

    def messages(self, *, with_tools: bool) -> list[Message]:
        """Return the kept exchanges' messages. A client's instructions and preamble are never folded."""
        fixed = [message for past in self.folded for message in past.messages if message.instructs]
        kept = (past.messages if with_tools else _without_tool_calls(past) for past in self.kept)
        return fixed + [message for messages in kept for message in messages]


def folding(history: Sequence[Past], limit: int) -> Window:
    """Return a window that folds its older half at once when full, so that prompts start alike for many turns.

    The folds follow from the sizes alone, so every process finds the same ones.
    """
    start, held = 0, 0
    for end, past in enumerate(history):
        held += past.tokens
        if held > limit:
            while start < end and _may_fold(held, history[start].tokens, limit):
                held, start = held - history[start].tokens, start + 1
    return Window(history[:start], history[start:], is_outlined=True)


def _may_fold(held: int, oldest: int, limit: int) -> bool:
    if limit >= _NEVER_FOLDED:
        return held - oldest >= _NEVER_FOLDED
    return held > limit or held - oldest >= limit // 2


def sliding(history: Sequence[Past], limit: int) -> Window:
    """Return a window of the last exchanges that fit in `limit` tokens."""
    whole = Window((), history, is_outlined=False)
    return within(whole, limit, limit * _LAST_EXCHANGE_ALLOWANCE) if limit else Window(history, (), is_outlined=False)


def within(window: Window, limit: int, last_limit: int) -> Window:
    """Drop the oldest exchanges until the window fits. The last always stays, and is cut to `last_limit`."""
    kept, start, held = window.kept, 0, window.tokens
    while held > limit and start < len(kept) - 1:
        held, start = held - kept[start].tokens, start + 1
    rest = [_clipped(kept[-1], last_limit)] if held > last_limit and kept else kept[start:]
    return replace(window, folded=[*window.folded, *kept[:start]], kept=rest)


def _clipped(past: Past, tokens: int) -> Past:
    """Cut an exchange to `tokens`, dropping its oldest steps first. Another program's messages are never cut."""
    if past.messages[0].turn is None:
        return past
    first, *steps, last = past.messages
    first = replace(first, attached=tuple(each for each in first.attached if not each.has_text))  # text can be cut
    left = tokens - first.tokens - last.tokens - sum(message.tokens for message in steps)
    while steps and left < 0:
        left, steps = left + steps[0].tokens + steps[1].tokens, steps[2:]
    if left < 0:
        room = tokens * _CHARACTERS_PER_TOKEN
        shares = (max(room // 2, room - len(other.content)) for other in (last, first))
        first, last = (
            replace(each, content=clip(each.content, share, each.turn))
            for each, share in zip((first, last), shares, strict=True)
        )
    messages = [first, *steps, last]
    return replace(past, tokens=sum(message.tokens for message in messages), messages=messages, turns=())


def _without_tool_calls(past: Past) -> Sequence[Message]:
    """Return the exchange with its tool calls told in the reply: providers refuse them if no tool is offered."""
    if len(past.messages) <= 2:
        return past.messages
    first, *steps, last = past.messages
    told = (
        phrase("retold_step", said=asked.content, call=str(asked.tool_calls[0]), result=result.content)
        for asked, result in zip(steps[::2], steps[1::2], strict=True)
    )
    return [first, replace(last, content="\n".join((*told, last.content)))]
