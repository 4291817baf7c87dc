"""camer ask"""

import sys
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ...memory import InputError
from . import output, views
from .inputs import STDIN, argument_or_stdin, read_attachment
from .options import AGENT_FLAGS, Options, command

if TYPE_CHECKING:
    from ..events import Event
    from ..prompt.past import Document
    from ..session import Session
    from .printers import PlainPrinter


Files = Annotated[list[str] | None, Option("--file", "-f", metavar="FILE", help="Attach a text file, or stdin with -.")]


@command(*AGENT_FLAGS)
def ask(
    options: Options,
    prompt: Annotated[list[str], Argument(help="The message, or - to read it from stdin.")],
    files: Files = None,
) -> None:
    """Send one message and print the answer."""
    from ..cycle.chat import Request
    from ..events import Result

    options.on_failure = lambda: views.result_json(Result())
    documents = attachments(prompt, files or [])
    request = Request(argument_or_stdin(prompt), documents)
    with open_session(options, "ask") as session:
        show_cycle(options, session, session.stream(request))


def attachments(prompt: list[str], files: list[str]) -> list["Document"]:
    from ..prompt.past import Document

    if (prompt == [STDIN]) + files.count(STDIN) > 1:
        raise InputError("Stdin can be read only once. Use - for the prompt or for one file.")
    return [
        Document("stdin" if name == STDIN else str(Path(name).expanduser().absolute()), read_attachment(name))
        for name in files
    ]


def show_cycle(
    options: Options, session: "Session", events: AsyncGenerator["Event"], timeout: float | None = None
) -> None:
    from ..tasks.deadline import Deadline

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
    from ..session import Session
    from .approver import ask_in_terminal, has_terminal

    granted = [name.strip() for names in options.allow or () for name in names.split(",") if name.strip()]
    allow = (*options.settings.allow, *granted, *["*:anywhere"] * options.yes)
    settings, approver = (
        options.settings.model_copy(update={"allow": allow}),
        ask_in_terminal if has_terminal() else None,
    )
    session = Session(settings, name=options.session, kind=kind, mode=options.mode, approver=approver)
    if options.settings.model is None:
        output.note(
            "No model is set, so the small embedded one answers. For better answers, use -m or: "
            "camer config set model PROVIDER/MODEL"
        )
    return session


def printer(options: Options) -> "PlainPrinter":
    if sys.stdout.isatty() and not options.json:
        from .markdown import MarkdownPrinter

        return MarkdownPrinter()
    from .printers import PlainPrinter

    return PlainPrinter(show_text=not options.json)
