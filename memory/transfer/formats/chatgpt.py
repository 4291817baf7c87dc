"""A conversation in ChatGPT's export: a tree of messages."""

from typing import Any

from ..chats import Fields


def messages(conversation: Fields) -> list[Any] | None:
    """ChatGPT keeps edited and regenerated messages as branches, which were abandoned."""
    if not conversation.has("mapping"):
        return None
    Fields(nodes := conversation.get("mapping") or {}, "'mapping'")
    path: dict[str, Any] = {}
    node = conversation.get("currentnode") or next(reversed(nodes), None)
    while node is not None:
        if not isinstance(node, str) or node not in nodes or node in path:
            raise ValueError(f"the conversation '{conversation.label('title')}' has a broken chain of messages")
        fields = Fields(nodes[node], "a node")
        path[node], node = fields.get("message"), fields.get("parent")
    return [message for message in reversed(path.values()) if message]
