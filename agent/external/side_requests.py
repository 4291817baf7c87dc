"""Requests that a client makes for itself, such as for a chat's title. When in doubt, a message is the user's."""

import re
from collections.abc import Sequence
from datetime import timedelta

from ...memory import Exchange, mask
from ..models.messages import Message

JUST_NOW = timedelta(minutes=5)

# Open WebUI asks for search queries before there is an exchange to quote. Its prompt for a real question only
# starts the same way.
_WHOLE_FRAME = re.compile(r"\s*### Task:.*<chat_history>\s*(?:USER|ASSISTANT|SYSTEM):.*</chat_history>\s*", re.S)
# LibreChat and Continue can quote just one side.
_ASKS_FOR_A_TITLE = re.compile(
    r"\s*(Provide a concise, 5-word|Analyze this conversation and provide|Given the following\W+ please reply with)"
)
_LABELS_OF_A_REPLY = ("assistant", "ai", "bot", "model", "response", "answer", "content")
_TELLING_WORDS, _COMPARED_WORDS = 5, 12
_LONGEST = 400_000


def could_be_side_request(messages: Sequence[Message]) -> bool:
    roles = [message.role for message in messages if not message.instructs]
    return roles == ["user"] and messages[-1].role == "user" and len(messages[-1].content) <= _LONGEST


def is_side_request(text: str, relayed: Sequence[Exchange], chat: str | None) -> bool:
    """It quotes both sides of an exchange that was just relayed. Someone may paste a reply alone into a new chat."""
    if text.rstrip().endswith("</chat_history>") and _WHOLE_FRAME.fullmatch(text):
        return True
    quoting, asks_for_a_title = _spaced(_words(mask(text))) if relayed else "", _ASKS_FOR_A_TITLE.match(text)
    for exchange in relayed:
        if exchange.text_of("user") == mask(text).strip():
            continue  # a second try
        message, reply = (_words(exchange.text_of(speaker))[:_COMPARED_WORDS] for speaker in ("user", "assistant"))
        # A few words turn up in any text, so those count only after a label.
        labels = [[]] if len(reply) >= _TELLING_WORDS else [[label] for label in _LABELS_OF_A_REPLY]
        reply_at = max(quoting.rfind(_spaced([*label, *reply])) for label in labels) if reply else -1
        message_at = quoting.find(_spaced(message)) if message else -1
        if 0 <= message_at < reply_at or (asks_for_a_title and max(message_at, reply_at) >= 0):
            return True
        if reply_at >= 0 and exchange.session == chat:  # a new chat would have a new id
            return True
    return False


def _words(text: str) -> list[str]:
    """Whatever markup or JSON escapes the client put around them."""
    return re.findall(r"[^\W_]+", re.sub(r"\\[nrt]", " ", text).casefold())


def _spaced(words: Sequence[str]) -> str:
    return f" {' '.join(words)} "
