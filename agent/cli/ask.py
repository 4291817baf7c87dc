"""camer ask"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ...memory import InputError
from . import output, views
from .inputs import STDIN, argument_or_stdin, read_attachment
from .options import AGENT_FLAGS, Options, command

if TYPE_CHECKING:
    from ..engine import Engine
    from .printers import PlainPrinter


@command(*AGENT_FLAGS)
def ask(
    options: Options,
    prompt: Annotated[list[str], Argument(help="The message, or - to read it from stdin.")],
    files: Annotated[
        list[str] | None, Option("--file", "-f", metavar="FILE", help="Attach a text file, or stdin with -.")
    ] = None,
) -> None:
    """Send one message and print the answer."""
    from ..cycle import Request
    from ..events import Result
    from ..window import Document

    options.on_failure = lambda: views.result_json(Result())
    files = files or []
    if (prompt == [STDIN]) + files.count(STDIN) > 1:
        raise InputError("Stdin can be read only once. Use - for the prompt or for one file.")
    documents = [
        Document("stdin" if name == STDIN else str(Path(name).expanduser().absolute()), read_attachment(name))
        for name in files
    ]
    request = Request(argument_or_stdin(prompt), documents)
    with open_engine(options, "ask") as engine:
        options.on_failure = lambda: views.result_json(engine.result) | {"session": engine.session}
        engine.run(printer(options).follow(engine.stream(request)))
    if options.json:
        output.print_json(options.on_failure())
    else:
        output.note(views.usage_line(engine.result.usage))


def open_engine(options: Options, kind: str) -> "Engine":
    from ..engine import Engine

    engine = Engine(options.settings, session=options.session, kind=kind, save=not options.no_save)
    if options.settings.model is None:
        output.note(
            "No model is set, so the small embedded one answers. For better answers, use -m or: "
            "camer config set model PROVIDER/MODEL"
        )
    return engine


def printer(options: Options) -> "PlainPrinter":
    if sys.stdout.isatty() and not options.json:
        from .markdown import MarkdownPrinter

        return MarkdownPrinter()
    from .printers import PlainPrinter

    return PlainPrinter(show_text=not options.json)
