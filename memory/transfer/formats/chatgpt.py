"""A conversation in ChatGPT's export: a tree of messages."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...records import DOCUMENT, USER, Turn
from ...understand.clients.transcript import Fields
from ..chats import Once, Reworded, branch

# A kind, and arguments that each follow U+E202. Older replies cite in wide brackets.
_MARKER = re.compile("\ue200([^\ue200\ue201]*)\ue201|【[\\d:]+†[^【】]*】")
_STRAY = re.compile("\ue200\\w*(?:\ue202\\w*)*|[\ue201-\ue206]")
_PREAMBLE = re.compile(r"The user provided [^`]*```(.*)```\s*", re.S)


def messages(conversation: Fields) -> list[Any] | None:
    """Return the current branch's messages. ChatGPT keeps edited and regenerated ones as other branches."""
    if not conversation.has("mapping"):
        return None
    Fields(nodes := conversation.get("mapping") or {}, "'mapping'")
    last = conversation.get("currentnode") or next(reversed(nodes), None)
    path = branch(nodes, last, "parent", conversation.label("title"))
    return [each for node in path if (message := Fields(node).get("message")) for each in _read(message)]


def _read(message: Any) -> Iterator[Any]:
    fields = Fields.if_any(message)
    content = fields.child("content")
    if content.get("contenttype") == "user_editable_context":
        for text in filter(None, map(content.text, ("userprofile", "userinstructions"))):
            wrapped = _PREAMBLE.fullmatch(text)  # ChatGPT's words around the user's
            yield Once(Turn(wrapped[1] if wrapped else text, USER, session="ChatGPT's custom instructions"))
    elif fields.get("recipient") == "bio":
        parts = [part for part in content.listed("parts") if isinstance(part, str)]
        name = "ChatGPT's memory"
        yield Once(Turn("\n".join(parts) or content.text("text"), DOCUMENT, session=name, source=name))
    else:
        yield Reworded(message, _without_markers)


def _without_markers(text: str) -> str:
    return _STRAY.sub("", _MARKER.sub(_words_of, text))


def _words_of(marker: re.Match[str]) -> str:
    """Return the word of the sentence that a marker stands for, if it stands for one."""
    kind, *arguments = (marker[1] or "").split("\ue202")
    if kind.endswith("entity") and arguments:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            return str(json.loads(arguments[0])[1])
    return arguments[0] if kind in ("url", "link_title") and arguments else ""
