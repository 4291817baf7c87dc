"""The chat's `!command`."""

from pathlib import Path

from ...memory import InputError
from ...memory.base.text import clean, shorten
from ...tools import ToolError
from ...tools.approval import ANYWHERE, Approvals
from ...tools.folder import Folder
from ...tools.shell import shell_tool
from ..prompt.past import Document
from ..session import Session
from . import output


def run(session: Session, command: str) -> Document:
    """Typing it is the approval. What it prints is a document, so it is never taken for the user's own words."""
    if not command:
        raise InputError("Use it like this: !git status\nTo send a line that starts with !, put a space first.")
    settings = session.settings
    shell = shell_tool(Folder(Path.cwd()), Approvals([f"*:{ANYWHERE}"]), settings.tool_timeout, settings.shell_env)
    try:
        printed = session.run(shell.function(command=clean(command)))
    except (ToolError, OSError) as error:
        printed = str(error)
    printed = clean(printed) or "[no output]"
    output.say(printed)
    output.note("This goes with your next message.")
    return Document(f"$ {shorten(command, 200)}", printed)
