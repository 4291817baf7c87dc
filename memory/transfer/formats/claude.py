"""A conversation in Claude's export."""

from typing import Any

from ..chats import Fields


def messages(conversation: Fields) -> list[Any] | None:
    if not conversation.has("chatmessages"):
        return None
    return conversation.listed("chatmessages") or conversation.listed("messages")
