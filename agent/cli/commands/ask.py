"""camer ask and camer task, with the opening of a session, which the chat and `camer run` use too."""

import sys
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ....memory import InputError
from .. import output, views
from ..inputs import STDIN, argument_or_stdin, attachments, is_input_waiting
from ..options import AGENT_FLAGS, Options, command

if TYPE_CHECKING:
    from ...events import Event
    from ...session import Session
    from ..printers import PlainPrinter


BARE = "--without-command"
"""Marks `camer "QUESTION"`, which takes piped input unasked."""

Files = Annotated[
    list[str] | None, Option("--file", "-f", metavar="FILE", help="Attach text, an image or a PDF. - is stdin.")
]

Timeout = Annotated[float | None, Option(min=0, metavar="SECONDS", help="Stop after this long.")]


@command(*AGENT_FLAGS)
def ask(
    options: Options,
    prompt: Annotated[list[str], Argument(help="The message, or - to read it from stdin.")],
    files: Files = None,
    resume: Annotated[bool, Option("--continue", "-c", help="Continue the last conversation.")] = False,
    bare: Annotated[bool, Option(BARE, hidden=True)] = False,
) -> None:
    """Send one message and print the answer."""
    from ...cycle.chat import Request
    from ...events import Result

    options.on_failure = lambda: views.result_json(Result())
    documents = attachments(prompt, files or [])
    if bare and not sys.stdin.isatty() and STDIN not in (*prompt, *(files or ())):
        documents += [piped for piped in attachments(prompt, [STDIN]) if piped.text.strip()]
    request, warned = Request(argument_or_stdin(prompt), documents), _warn_of_unread_input()
    with open_session(options, "ask") as session:
        if resume and not options.session:
            continue_last(session, "ask", "chat")
        show_cycle(options, session, session.stream(request))
    if not warned:
        _warn_of_unread_input()  # its writer may have been slow


@command(*AGENT_FLAGS)
def task(
    options: Options,
    goal: Annotated[list[str] | None, Argument(help="What to achieve, or - to read it from stdin.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the latest unfinished task.")] = False,
    files: Files = None,
    timeout: Timeout = None,
) -> None:
    """Work with tools until a goal is met."""
    from ...cycle.chat import Request
    from ...events import Result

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


def continue_last(session: "Session", *kinds: str) -> None:
    if (last := session.memory.transcript.last_session(kinds)) is None:
        output.note(f"There is no earlier {'conversation' if 'ask' in kinds else 'chat'}, so this is a new one.")
        return
    session.name, other = last
    output.note(f"Continuing {session.name}" + (f" from project {other}, as this one has none." if other else "."))


def _warn_of_unread_input() -> bool:
    if waiting := is_input_waiting():
        output.note('The piped input is not read. To send it, add -f - or use: camer "QUESTION"')
    return waiting


def show_cycle(
    options: Options, session: "Session", events: AsyncGenerator["Event"], timeout: float | None = None
) -> None:
    from ...models.budget import Deadline

    options.on_failure = lambda: views.result_json(session.result) | {"session": session.name}
    try:
        session.run(Deadline(timeout).keep(printer(options).follow(events)))
    finally:
        views.show_refusals(session.result.refusals)
    if options.json:
        output.print_json(options.on_failure())
    else:
        output.note(views.usage_line(session.result.usage))


def open_session(options: Options, kind: str) -> "Session":
    from ....tools.approval import split_grants
    from ...models.helper import model_for_command
    from ...session import Session
    from ..keyboard import ask_in_terminal, has_terminal

    granted = [grant for grants in options.allow or () for grant in split_grants(grants)]
    allow = (*options.settings.allow, *granted, *["*:anywhere"] * options.yes)
    settings, approver = (
        options.settings.model_copy(update={"allow": allow}),
        ask_in_terminal if has_terminal() else None,
    )
    model = None if kind == "chat" else model_for_command(settings)  # a chat loads litellm while the user types
    # A session loads its models on threads, and one that has read a file waits this long for its next turn.
    # Not for every command: the server would answer fewer requests.
    sys.setswitchinterval(0.0005)
    session = Session(settings, name=options.session, kind=kind, mode=options.mode, approver=approver, model=model)
    session.reads_notes = settings.agents_md and kind in ("chat", "ask", "task")
    if options.settings.model is None:
        output.note(
            "No model is set, so the small embedded one answers. For better answers, use -m or: "
            "camer config set model PROVIDER/MODEL"
        )
    return session


def printer(options: Options) -> "PlainPrinter":
    if sys.stdout.isatty() and not options.json:
        from ..markdown import MarkdownPrinter

        return MarkdownPrinter()
    from ..printers import PlainPrinter

    return PlainPrinter(show_text=not options.json)
