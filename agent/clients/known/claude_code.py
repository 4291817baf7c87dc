"""Claude Code: how to connect to it, and how to recognise its requests."""

from pathlib import Path

from .client import Connection, Hooks, Signs, folder_in

_HOME = "CLAUDE_CONFIG_DIR"

CONNECTION = Connection(
    "claude-code",
    "Claude Code",
    "Anthropic",
    "Start a new Claude Code session. It runs hooks only in folders that you trust.",
    lambda: (folder_in(_HOME) or Path.home()) / ".claude.json",
    Hooks(
        lambda: (folder_in(_HOME) or Path.home() / ".claude") / "settings.json", folder_variable="CLAUDE_PROJECT_DIR"
    ),
    names_transport=True,
)

SIGNS = Signs(
    CONNECTION.name,
    "claude-cli|claude-code",
    ("You are Claude Code", "Anthropic's Claude Agent SDK"),
    session_header="x-claude-code-session-id",
    subagent_header="x-claude-code-agent-id",
    chore_instructions=r"Analyze if this message indicates a new conversation topic|Summarize this coding conversation"
    r"|Generate a (concise|short)\b.{0,40}\btitle|You are a helpful AI assistant tasked with summarizing conversations"
    r"|Your task is to process Bash commands|Extract any file paths that this command"
    r"|You are an assistant for performing a web search|You are an agent for Claude Code"
    r"|You are a (file search specialist|software architect and planning specialist) for Claude Code",
    chore_request=r"Your task is to create a detailed summary of|CRITICAL: Respond with TEXT ONLY|\[SUGGESTION MODE"
    r"|Please write a 5-10 word title|Web page content:\s+---",
)
