"""Where each client keeps its user settings, and what it needs from the user afterwards."""

import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_config_path

from ....memory import InputError
from ....memory.base.validation import suggest

_HOOK_SECONDS = 15  # the hook gives up by itself before that


@dataclass(frozen=True)
class Hooks:
    file: Path
    events: tuple[str, ...] = ("SessionStart", "UserPromptSubmit", "Stop")
    timeout: int = _HOOK_SECONDS
    """In the client's own unit."""


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    provider: str
    next_step: str
    mcp_file: Path
    hooks: Hooks | None = None
    servers_key: str = "mcpServers"
    names_transport: bool = False
    is_chat: bool = False


def client_named(name: str) -> Client:
    clients = {client.name: client for client in _clients()}
    if name not in clients:
        raise InputError(f"There is no client '{name}'.{suggest(name, clients)} The clients are: {', '.join(clients)}.")
    return clients[name]


def _clients() -> list[Client]:
    home = Path.home()
    claude = _folder_in("CLAUDE_CONFIG_DIR")
    codex = _folder_in("CODEX_HOME") or home / ".codex"
    gemini = (_folder_in("GEMINI_CLI_HOME") or home) / ".gemini" / "settings.json"
    applications = user_config_path(roaming=True)
    return [
        Client(
            "claude-code",
            "Claude Code",
            "Anthropic",
            "Start a new Claude Code session. It runs hooks only in folders that you trust.",
            (claude or home) / ".claude.json",
            Hooks((claude or home / ".claude") / "settings.json"),
            names_transport=True,
        ),
        Client(
            "codex",
            "Codex",
            "OpenAI",
            "Start Codex, type /hooks and trust camer's three hooks. It skips a new or changed hook until you do.",
            codex / "config.toml",
            Hooks(codex / "hooks.json"),
            servers_key="mcp_servers",
        ),
        Client(
            "gemini",
            "Gemini CLI",
            "Google",
            "Start a new Gemini CLI session. It runs hooks only in folders that you trust.",
            gemini,
            Hooks(gemini, ("SessionStart", "BeforeAgent", "AfterAgent"), _HOOK_SECONDS * 1000),
        ),
        Client(
            "claude-desktop",
            "Claude Desktop",
            "Anthropic",
            "Quit Claude Desktop and start it again.",
            applications / "Claude" / "claude_desktop_config.json",
            is_chat=True,
        ),
        Client(
            "cursor",
            "Cursor",
            "Cursor and the model's provider",
            "Restart Cursor, and check that camer is on in its MCP settings.",
            home / ".cursor" / "mcp.json",
            names_transport=True,
        ),
        Client(
            "vscode",
            "VS Code",
            "GitHub Copilot and the model's provider",
            "In VS Code's default profile, run 'MCP: List Servers', then start and trust camer.",
            applications / "Code" / "User" / "mcp.json",
            servers_key="servers",
            names_transport=True,
        ),
    ]


def _folder_in(variable: str) -> Path | None:
    return Path(value).expanduser().absolute() if (value := os.environ.get(variable)) else None
