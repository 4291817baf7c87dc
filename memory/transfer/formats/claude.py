"""A conversation in Claude's export."""

from collections.abc import Iterator
from typing import Any

from ...records import DOCUMENT, Turn
from ..chats import Fields, Skipped


def messages(conversation: Fields) -> list[Any] | None:
    if not conversation.has("chatmessages"):
        return None
    every = conversation.listed("chatmessages") or conversation.listed("messages")
    current = _current_branch(every, conversation)
    abandoned = [Skipped("abandoned branch")] * (len(every) - len(current))
    return [*(each for message in current for each in (*_attachments(message), message)), *abandoned]


def _current_branch(every: list[Any], conversation: Fields) -> list[Any]:
    """An edit or a retry leaves the earlier messages in the list. One that names no parent follows the one before."""
    fields = list(map(Fields.if_any, every))
    places = {each.label("uuid"): index for index, each in enumerate(fields) if each.get("uuid")}
    if not any(each.get("parentmessageuuid") for each in fields):
        return every
    path: dict[int, Any] = {}
    index = places.get(conversation.label("currentleafmessageuuid"), len(every) - 1)
    while index >= 0:
        if index in path:
            raise ValueError(f"the conversation '{conversation.label('name')}' has a broken chain of messages")
        path[index], message = every[index], fields[index]
        index = places.get(message.label("parentmessageuuid"), -1) if message.has("parentmessageuuid") else index - 1
    return list(reversed(path.values()))


def _attachments(message: Any) -> Iterator[Turn | Skipped]:
    fields = Fields.if_any(message)
    for each in map(Fields.if_any, fields.listed("attachments")):
        if text := each.text("extractedcontent"):
            yield Turn(text, DOCUMENT, fields.moment(), source=each.label("filename") or "pasted text")
        else:
            yield Skipped("attachment with no text")
