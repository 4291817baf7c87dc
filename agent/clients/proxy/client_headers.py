"""What a request's headers say about its conversation."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from .errors import Refusal
from .service import Label

_CHAT_IDS = (
    "x-openwebui-chat-id",
    "x-claude-code-session-id",
    "x-chat-id",
    "x-conversation-id",
    "x-session-id",
    "session_id",
    "session-id",
)
# The message of a subagent is another model's.
_SUBAGENT_IDS = ("x-claude-code-agent-id", "x-openai-subagent")
# What clients send for a chat that has no id yet, or never gets one.
_NO_ID = ("", "new", "null", "none", "undefined", "local")
_SWITCH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


@dataclass(frozen=True)
class ClientHeaders:
    session: str | None
    chat: str | None
    """The client's own id for the conversation."""
    saves: bool


async def _read(
    request: Request, x_camer_session: Label = None, x_camer_save: Label = None, x_camer_task: Label = None
) -> ClientHeaders:
    if (saves := _SWITCH.get((x_camer_save or "true").strip().lower())) is None:
        raise Refusal(400, "X-Camer-Save takes true or false.")
    chat = next(filter(None, (_filled(request.headers.get(name)) for name in _CHAT_IDS)), None)
    is_side = _filled(x_camer_task) or any(_filled(request.headers.get(name)) for name in _SUBAGENT_IDS)
    return ClientHeaders(x_camer_session or chat, chat, saves and not is_side)


def _filled(value: str | None) -> str | None:
    value = (value or "").strip()[:200]
    return None if value.lower() in _NO_ID or value.startswith("{{") else value


Headers = Annotated[ClientHeaders, Depends(_read)]
