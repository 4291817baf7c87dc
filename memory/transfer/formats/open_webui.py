"""A chat in Open WebUI's export: a tree of messages."""

import re
from typing import Any

from ...understand.clients.transcript import Fields
from ..chats import Reworded, branch

_WORKINGS = re.compile(r'<details\s+type="(?:reasoning|tool_calls|code_interpreter)".*?(?:</details>|\Z)', re.S)


def messages(conversation: Fields) -> list[Any] | None:
    history = conversation.child("history")
    if not history.has("messages"):
        return None
    Fields(nodes := history.get("messages") or {}, "the history's 'messages'")
    if not nodes:
        return conversation.listed("messages")
    last = history.get("currentid") or next(reversed(nodes))
    return [_read(each) for each in branch(nodes, last, "parentid", conversation.label("title"))]


def _read(message: dict[str, Any]) -> Any:
    fields = Fields(message)
    if fields.label("role") != "assistant":
        return message
    if not fields.get("content"):
        output = fields.children("output")
        message = message | {"content": [each.get("content") for each in output if each.get("type") == "message"]}
    return Reworded(message, lambda text: _WORKINGS.sub("", text))
