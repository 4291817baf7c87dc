"""camer chat: `prompt.py` reads a line, `state.py` acts on it, and `slash.py` has the slash commands."""

import sys
from contextlib import closing
from typing import Annotated

from typer import Option

from ..options import AGENT_FLAGS, Failed, Options, command


@command(*AGENT_FLAGS)
def chat(
    options: Options,
    resume: Annotated[bool, Option("--continue", "-c", help="Continue the last chat.")] = False,
) -> None:
    """Chat in the terminal. This is the default command."""
    if sys.stdin.isatty() and sys.stdout.isatty() and not options.json:
        from .prompt import chat_in_terminal

        chat_in_terminal(options, resume)
        return
    from . import slash
    from .state import Chat

    with closing(Chat.open(options, resume, slash.run)) as conversation:
        if code := conversation.read_lines(sys.stdin):
            raise Failed(code)
