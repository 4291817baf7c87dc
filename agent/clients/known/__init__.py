"""The clients that camer knows, and telling which one is calling.

A new client is a file here and a name in `_WITH_HOOKS`, or a few lines in `others.py`. What it adds to the user's
words, and its transcripts, are in `memory/understand/clients/`.
"""

import re
from collections.abc import Iterable, Mapping

from ....memory import InputError, Via
from ....memory.base.text import storable
from ....memory.base.validation import suggest
from . import claude_code, codex, gemini_cli, others
from .client import Connection

_WITH_HOOKS = (claude_code, codex, gemini_cli)
_CODING_AGENTS = (*(each.SIGNS for each in _WITH_HOOKS), *others.CODING_AGENTS)

SIGNS = (*others.CHATS, *_CODING_AGENTS)
CONNECTIONS = {each.name: each for each in (*(each.CONNECTION for each in _WITH_HOOKS), *others.CONNECTIONS)}
HOOKS = {name: each.hooks for name, each in CONNECTIONS.items() if each.hooks}

_AGENT_HEADER = "x-camer-agent"
_NAMING_HEADERS = ("user-agent", "originator", "x-title")
_LONGEST_NAME = 60


def client_named(name: str) -> Connection:
    if name not in CONNECTIONS:
        known = ", ".join(CONNECTIONS)
        raise InputError(f"There is no client '{name}'.{suggest(name, CONNECTIONS)} The clients are: {known}.")
    return CONNECTIONS[name]


def via_http(door: str, headers: Mapping[str, str], instructions: str) -> Via:
    """Tell a coding agent by its headers or system prompt. A client that shows no sign of one is a chat."""
    if agent := _label(headers.get(_AGENT_HEADER)) or _named_in(headers) or _instructed_in(instructions):
        return Via(door, agent, "agents")
    names = " ".join(headers.get(name, "") for name in _NAMING_HEADERS).lower()
    chat = next((each.name for each in others.CHATS if each.session_header in headers or each.name in names), None)
    return Via(door, chat or _label(headers.get("user-agent", "").partition("/")[0]), is_chat=bool(chat))


def via_mcp(client_name: str | None) -> Via:
    """Take every MCP client for a coding agent, unless it is known as a chat."""
    chat = next((each for each in CONNECTIONS.values() if each.is_chat and each.mcp_name == client_name), None)
    return Via("mcp", chat.name, is_chat=True) if chat else Via("mcp", _label(client_name), "agents")


def any_of(patterns: Iterable[str]) -> str:
    """Join the patterns that are not empty into one."""
    return f"(?:{'|'.join(filter(None, patterns))})"


def _named_in(headers: Mapping[str, str]) -> str | None:
    names = " ".join(headers.get(name, "") for name in _NAMING_HEADERS)
    found = [each for each in _CODING_AGENTS if each.session_header and each.session_header in headers]
    found += [each for each in _CODING_AGENTS if re.search(rf"(?i)\b({each.header})", names)]
    return found[0].name if found else None


def _instructed_in(instructions: str) -> str | None:
    return next(
        (each.name for each in _CODING_AGENTS if any(words in instructions for words in each.instructions)), None
    )


def _label(name: str | None) -> str | None:
    return storable(name or "").strip()[:_LONGEST_NAME] or None
