"""The clients without hooks, of which only a few lines are known: editors, other coding agents and chats."""

import re
from pathlib import Path

from .client import Connection, Signs


def _applications() -> Path:
    from platformdirs import user_config_path  # a hook starts without it

    return user_config_path(roaming=True)


CONNECTIONS = (
    Connection(
        "claude-desktop",
        "Claude Desktop",
        "Anthropic",
        "Quit Claude Desktop and start it again.",
        lambda: _applications() / "Claude" / "claude_desktop_config.json",
        is_chat=True,
        mcp_name="claude-ai",
    ),
    Connection(
        "cursor",
        "Cursor",
        "Cursor and the model's provider",
        "Restart Cursor, and check that camer is on in its MCP settings.",
        lambda: Path.home() / ".cursor" / "mcp.json",
        names_transport=True,
    ),
    Connection(
        "vscode",
        "VS Code",
        "GitHub Copilot and the model's provider",
        "In VS Code's default profile, run 'MCP: List Servers', then start and trust camer.",
        lambda: _applications() / "Code" / "User" / "mcp.json",
        servers_key="servers",
        names_transport=True,
    ),
)

CODING_AGENTS = (
    Signs("qwen-code", "qwen-?code", ("You are Qwen Code",)),
    Signs(
        "aider",
        "aider",
        (
            "Act as an expert software developer",
            "Act as an expert code analyst",
            "Act as an expert architect engineer",
        ),
        end_of_examples=("I switched to a new code base",),
        shared_files=(
            *("Here are some READ ONLY files", "Here are summaries of some files"),
            *("I have *added these files to the chat*", "I am not sharing any files"),
            "Don't try and edit any existing code",
        ),
    ),
    Signs("cline", "cline", ("You are Cline",)),
    Signs("roo-code", "roo[ -]?code", ("You are Roo,",)),
    Signs("kilo-code", "kilo[ -]?code", ("You are Kilo Code",)),
    Signs("opencode", "opencode", ("You are opencode", "You are OpenCode")),
    Signs("openhands", "openhands", ("You are OpenHands",)),
    Signs("copilot", "githubcopilot", ('you must respond with "GitHub Copilot"',)),
    Signs("cursor", "cursor", ("You operate in Cursor", "You operate exclusively in Cursor")),
)


def _is_open_webui_task(text: str) -> bool:
    """Open WebUI asks for search queries before there is an exchange to quote. A real question only starts this way."""
    frame = r"(?s)\s*### Task:.*<chat_history>\s*(?:USER|ASSISTANT|SYSTEM):.*</chat_history>\s*"
    return text.rstrip().endswith("</chat_history>") and re.fullmatch(frame, text) is not None


CHATS = (
    Signs("open-webui", session_header="x-openwebui-chat-id", is_side_request=_is_open_webui_task),
    Signs("librechat", title_request="Provide a concise, 5-word|Analyze this conversation and provide"),
    Signs("continue", title_request=r"Given the following\W+ please reply with"),
)
