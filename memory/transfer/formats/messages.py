"""A list of plain messages, each with a `role` and its `content`."""

from typing import Any

from ..chats import Fields


def messages(conversation: Fields) -> list[Any] | None:
    return conversation.listed("messages") if conversation.has("messages") else None
