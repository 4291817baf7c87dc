"""camer task"""

from typing import Annotated

from typer import Argument, Option

from ...memory import InputError
from . import output, views
from .ask import Files, attachments, open_session, show_cycle
from .inputs import argument_or_stdin
from .options import AGENT_FLAGS, Options, command

Timeout = Annotated[float | None, Option(min=0, metavar="SECONDS", help="Stop after this long.")]


@command(*AGENT_FLAGS)
def task(
    options: Options,
    goal: Annotated[list[str] | None, Argument(help="What to achieve, or - to read it from stdin.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the latest unfinished task.")] = False,
    files: Files = None,
    timeout: Timeout = None,
) -> None:
    """Work with tools until a goal is met."""
    from ..cycle.chat import Request
    from ..events import Result

    options.on_failure = lambda: views.result_json(Result())
    if bool(goal) == resume or (resume and (files or options.mode != "save")):
        raise InputError("Give a goal, or --resume alone to go on with an unfinished task.")
    documents = attachments(goal or [], files or [])
    request = Request(argument_or_stdin(goal or []), documents, is_task=True)
    with open_session(options, "task") as session:
        try:
            show_cycle(
                options, session, session.resume(options.session) if resume else session.stream(request), timeout
            )
        except BaseException:
            if session.result.usage.calls and session.memory.tasks.latest_open(session.name):
                output.note("The task is saved. To go on: camer task --resume")
            raise
