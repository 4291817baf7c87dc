"""camer chat"""

import sys
from typing import Annotated

from typer import Option

from . import output
from .ask import open_engine
from .options import AGENT_FLAGS, Failed, Options, command


@command(*AGENT_FLAGS)
def chat(
    options: Options,
    resume: Annotated[bool, Option("--continue", "-c", help="Continue the last chat.")] = False,
) -> None:
    """Chat in the terminal. This is the default command."""
    from .chat import Chat

    in_terminal = sys.stdin.isatty() and sys.stdout.isatty() and not options.json
    if in_terminal and options.settings.model is None:
        from .first_run import choose_model

        choose_model(options.loaded.path)
        options.loaded = options.load()
    with open_engine(options, "chat") as engine:
        if resume and not options.session:
            last = engine.store.transcript.last_session("chat")
            engine.session = last or engine.session
            output.note(f"Continuing {last}." if last else "There is no earlier chat, so this is a new one.")
        session = Chat(engine, options)
        if in_terminal:
            from .chat_prompt import read_messages

            read_messages(session)
        elif code := session.read_lines(sys.stdin):
            raise Failed(code)
