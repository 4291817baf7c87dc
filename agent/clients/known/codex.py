"""Codex: how to connect to it, and how to recognise its requests."""

from pathlib import Path

from .client import Connection, Hooks, Signs, folder_in


def _home() -> Path:
    return folder_in("CODEX_HOME") or Path.home() / ".codex"


CONNECTION = Connection(
    "codex",
    "Codex",
    "OpenAI",
    "Start Codex, type /hooks and trust camer's three hooks. It skips a new or changed hook until you do.",
    lambda: _home() / "config.toml",
    Hooks(lambda: _home() / "hooks.json", most_bytes=9_600, most_tokens=2_400),
    servers_key="mcp_servers",
)

SIGNS = Signs(
    CONNECTION.name,
    "codex",
    ("You are Codex", "running in the Codex CLI"),
    subagent_header="x-openai-subagent",
    chore_request="You are performing a CONTEXT CHECKPOINT COMPACTION",
)
