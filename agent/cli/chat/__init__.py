"""camer chat: `prompt.py` reads a line, `state.py` acts on it, and `slash.py` has the slash commands."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Option

from ..options import AGENT_FLAGS, Failed, Options, command


@command(*AGENT_FLAGS)
def chat(
    options: Options,
    resume: Annotated[bool, Option("--continue", "-c", help="Continue the last chat.")] = False,
    no_project: Annotated[bool, Option("--no-project", help="Work in an empty folder of camer's own.")] = False,
) -> None:
    """Chat in the terminal. This is the default command."""
    if no_project:
        _leave_the_project(options)
    if sys.stdin.isatty() and sys.stdout.isatty() and not options.json:
        from .prompt import chat_in_terminal

        chat_in_terminal(options, resume)
        return
    from . import slash
    from .state import Chat

    with closing(Chat.open(options, resume, slash.run)) as conversation:
        if code := conversation.read_lines(sys.stdin):
            raise Failed(code)


def _leave_the_project(options: Options) -> None:
    from ...settings.fields import empty_folder

    # These may have been given from the folder that is being left.
    if home := os.environ.get("CAMER_HOME"):
        os.environ["CAMER_HOME"] = str(Path(home).expanduser().absolute())
    options.config = options.config and options.config.absolute()
    if (settings := options.load().settings).store and str(settings.store_path) == settings.location:
        options.flags["store"] = str(settings.store_path.absolute())
    empty_folder().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    empty_folder().mkdir(mode=0o700, exist_ok=True)
    os.chdir(empty_folder())
