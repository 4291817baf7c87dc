"""Recognises requests that a client makes for itself, such as for a title. In doubt, a message is the user's."""

import re
from collections.abc import Sequence
from datetime import timedelta

from ...memory import Exchange
from ...memory.base.secrets import mask
from ..models.messages import Message
from .known import SIGNS, any_of

JUST_NOW = timedelta(minutes=5)

_ASKS_FOR_A_TITLE = re.compile(r"\s*" + any_of(each.title_request for each in SIGNS))
_ASKS_FOR_A_CHORE = re.compile(r"\s*" + any_of(each.chore_request for each in SIGNS))
_INSTRUCTS_A_CHORE = re.compile("^" + any_of(each.chore_instructions for each in SIGNS), re.M)
_OPENING = 500
_LABELS_OF_A_REPLY = ("assistant", "ai", "bot", "model", "response", "answer", "content")
_TELLING_WORDS, _COMPARED_WORDS = 5, 12
_LONGEST = 400_000


def could_be_side_request(messages: Sequence[Message]) -> bool:
    roles = [message.role for message in messages if not message.instructs]
    return roles == ["user"] and messages[-1].role == "user" and len(messages[-1].content) <= _LONGEST


def is_side_request(text: str, relayed: Sequence[Exchange], chat: str | None) -> bool:
    """Whether the text quotes both sides of an exchange just relayed. A reply alone may be pasted by the user."""
    if any(each.is_side_request(text) for each in SIGNS if each.is_side_request):
        return True
    quoting, asks_for_a_title = _spaced(_words(mask(text))) if relayed else "", _ASKS_FOR_A_TITLE.match(text)
    for exchange in relayed:
        if exchange.text_of("user") == mask(text).strip():
            continue  # a second try
        message, reply = (_words(exchange.text_of(speaker))[:_COMPARED_WORDS] for speaker in ("user", "assistant"))
        # A few words turn up in any text, so those count only after a label.
        labels = [list[str]()] if len(reply) >= _TELLING_WORDS else [[label] for label in _LABELS_OF_A_REPLY]
        reply_at = max(quoting.rfind(_spaced([*label, *reply])) for label in labels) if reply else -1
        message_at = quoting.find(_spaced(message)) if message else -1
        if 0 <= message_at < reply_at or (asks_for_a_title and max(message_at, reply_at) >= 0):
            return True
        if reply_at >= 0 and exchange.session == chat:  # a new chat would have a new id
            return True
    return False


def asks_for_a_chore(text: str) -> bool:
    return _ASKS_FOR_A_CHORE.match(text) is not None


def is_a_chore(messages: Sequence[Message]) -> bool:
    """Whether this is a coding agent's subagent, or a chore of its own such as a summary."""
    return any(
        _INSTRUCTS_A_CHORE.search(each.content, 0, _OPENING) for each in messages if each.role == "system"
    ) or any(each.instructs and asks_for_a_chore(each.content) for each in _after_the_user(messages))


def has_open_prompt(messages: Sequence[Message]) -> bool:
    """Whether the user waits for an answer. If not, the agent goes on from a plan, or its background work has ended."""
    is_answered = any(each.role == "assistant" and not each.tool_calls for each in _after_the_user(messages)[:-1])
    return not is_answered and any(each.role == "user" for each in messages)


def _after_the_user(messages: Sequence[Message]) -> Sequence[Message]:
    return messages[max((at + 1 for at, each in enumerate(messages) if each.role == "user"), default=0) :]


def _words(text: str) -> list[str]:
    """Return the text's words, without the markup or JSON escapes that a client put around them."""
    return re.findall(r"[^\W_]+", re.sub(r"\\[nrt]", " ", text).casefold())


def _spaced(words: Sequence[str]) -> str:
    return f" {' '.join(words)} "
