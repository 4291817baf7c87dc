"""Tells a coding agent among the clients of the proxy and of MCP."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ...memory import Via
from ...memory.base.text import storable
from ..models.messages import Message

AGENT_HEADER = "x-camer-agent"

_CLAUDE_DESKTOP = "claude-ai"
_NAMING_HEADERS = ("user-agent", "originator", "x-title")
_LONGEST_NAME = 60


class _Signs(NamedTuple):
    header: str
    """A pattern for its name in one of the headers that name a program."""
    instructions: tuple[str, ...]
    """Words of its system prompt."""


_CODING_AGENTS = {
    "claude-code": _Signs("claude-cli|claude-code", ("You are Claude Code", "Anthropic's Claude Agent SDK")),
    "codex": _Signs("codex", ("You are Codex", "running in the Codex CLI")),
    "gemini": _Signs("gemini-?cli", ("You are Gemini CLI", "CLI agent specializing in software engineering")),
    "qwen-code": _Signs("qwen-?code", ("You are Qwen Code",)),
    "aider": _Signs(
        "aider",
        (
            "Act as an expert software developer",
            "Act as an expert code analyst",
            "Act as an expert architect engineer",
        ),
    ),
    "cline": _Signs("cline", ("You are Cline",)),
    "roo-code": _Signs("roo[ -]?code", ("You are Roo,",)),
    "kilo-code": _Signs("kilo[ -]?code", ("You are Kilo Code",)),
    "opencode": _Signs("opencode", ("You are opencode", "You are OpenCode")),
    "openhands": _Signs("openhands", ("You are OpenHands",)),
    "copilot": _Signs("githubcopilot", ('you must respond with "GitHub Copilot"',)),
    "cursor": _Signs("cursor", ("You operate in Cursor", "You operate exclusively in Cursor")),
}


def via_http(door: str, headers: Mapping[str, str], messages: Iterable[Message] = ()) -> Via:
    """A client that shows no sign of a coding agent is a chat. The user's own messages are no sign."""
    agent = _label(headers.get(AGENT_HEADER)) or _named_in(headers) or _instructed_in(messages)
    if agent:
        return Via(door, agent, "agents")
    return Via(door, _label(headers.get("user-agent", "").partition("/")[0]))


def via_mcp(client_name: str | None) -> Via:
    """Every client but Claude Desktop is taken for a coding agent."""
    return Via("mcp", "claude-desktop") if client_name == _CLAUDE_DESKTOP else Via("mcp", _label(client_name), "agents")


def _named_in(headers: Mapping[str, str]) -> str | None:
    if "x-claude-code-session-id" in headers:
        return "claude-code"
    names = " ".join(headers.get(name, "") for name in _NAMING_HEADERS)
    return next(
        (agent for agent, signs in _CODING_AGENTS.items() if re.search(rf"(?i)\b({signs.header})", names)), None
    )


def _instructed_in(messages: Iterable[Message]) -> str | None:
    said = "\n".join(each.content for each in messages if each.instructs)
    return next(
        (agent for agent, signs in _CODING_AGENTS.items() if any(map(said.__contains__, signs.instructions))), None
    )


def _label(name: str | None) -> str | None:
    return storable(name or "").strip()[:_LONGEST_NAME] or None
