"""Gemini CLI: how to connect to it, and how to recognise its requests."""

from pathlib import Path

from .client import HOOK_SECONDS, Connection, Hooks, Signs, folder_in


def _settings() -> Path:
    return (folder_in("GEMINI_CLI_HOME") or Path.home()) / ".gemini" / "settings.json"


CONNECTION = Connection(
    "gemini",
    "Gemini CLI",
    "Google",
    "Start a new Gemini CLI session. It runs hooks only in folders that you trust.",
    _settings,
    Hooks(
        _settings,
        ("SessionStart", "BeforeAgent", "AfterAgent"),
        reply_field="prompt_response",
        timeout=HOOK_SECONDS * 1000,
        summary_mark=b"<state_snapshot>",
        resumes_whole=False,  # it drops what a hook added at the start, and any prompt that it had joined to that
        folder_variable="GEMINI_PROJECT_DIR",
    ),
)

SIGNS = Signs(CONNECTION.name, "gemini-?cli", ("You are Gemini CLI", "CLI agent specializing in software engineering"))
