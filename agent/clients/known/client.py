"""What can be known of a client: how to connect to it, and how to recognise what it sends."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ....memory.base.tokens import count_tokens

HOOK_SECONDS = 15  # the hook gives up by itself before that


@dataclass(frozen=True)
class Hooks:
    file: Callable[[], Path]
    events: tuple[str, str, str] = ("SessionStart", "UserPromptSubmit", "Stop")
    """Its names for a session's start, a prompt and a reply."""
    reply_field: str = "last_assistant_message"
    timeout: int = HOOK_SECONDS
    """In the client's own unit."""
    most_bytes: int = 10_000
    """The most context that a hook may add. Over that, a client gives its model only a preview."""
    most_tokens: int = 10_000
    summary_mark: bytes | None = None
    """For a client with no event for a compaction: what each one leaves in its transcript."""
    resumes_whole: bool = True
    """Whether a resumed session still has what the hook added."""
    folder_variable: str = ""
    """Names the folder that the session began in, while the event's folder follows the agent's `cd`."""

    def takes(self, context: str) -> bool:
        return len(context.encode()) <= self.most_bytes and count_tokens(context) <= self.most_tokens


@dataclass(frozen=True)
class Connection:
    """Where a client keeps its user settings, and what `camer connect` tells the user about it."""

    name: str
    title: str
    provider: str
    next_step: str
    mcp_file: Callable[[], Path]
    hooks: Hooks | None = None
    servers_key: str = "mcpServers"
    names_transport: bool = False
    is_chat: bool = False
    mcp_name: str = ""
    """What a chat calls itself to an MCP server. Any other client there is taken for a coding agent."""


@dataclass(frozen=True)
class Signs:
    """How to recognise a client's requests to the proxy."""

    name: str
    header: str = ""
    """A pattern for its name, in one of the headers that name a program."""
    instructions: tuple[str, ...] = ()
    """Words of its system prompt."""
    session_header: str = ""
    subagent_header: str = ""
    end_of_examples: tuple[str, ...] = ()
    """How the last of its made-up exchanges begins."""
    shared_files: tuple[str, ...] = ()
    """How the messages begin in which it shares files with every request."""
    chore_instructions: str = ""
    """A pattern for the start of a system prompt for work of its own: a title, a check, a subagent."""
    chore_request: str = ""
    """A pattern for the start of a request for such work in the user's role."""
    title_request: str = ""
    """A pattern for the start of a request for a title that may quote just one side of an exchange."""
    is_side_request: Callable[[str], bool] | None = None
    """Whether a message is its own by its form alone."""


def folder_in(variable: str) -> Path | None:
    """Return the folder that an environment variable names, if it is set."""
    return Path(value).expanduser().absolute() if (value := os.environ.get(variable)) else None
