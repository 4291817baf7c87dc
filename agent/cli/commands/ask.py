"""camer ask and camer task, with the opening of a session, which the chat and `camer run` use too."""

import sys
from collections.abc import AsyncGenerator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ....memory import InputError
from .. import output, views
from ..inputs import STDIN, argument_or_stdin, attachments, is_input_waiting
from ..options import AGENT_FLAGS, Options, command

if TYPE_CHECKING:
    from ...events import Event
    from ...prompt.history import Document
    from ...session import Session
    from ..printers import PlainPrinter


_FOLDER_CHARACTERS = 24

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
    with open_session(options, "ask", is_piped=_is_piped(prompt, documents)) as session:
        if resume and not options.session:
            continue_last(session, "ask", "chat")
        show_cycle(options, session, session.stream(request))
    if not warned:
        _warn_of_unread_input()  # its writer may have been slow


@command(*AGENT_FLAGS)
def task(
    options: Options,
    goal: Annotated[
        list[str] | None, Argument(help="What to achieve, or - to read it from stdin. With --resume, a task's id.")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on with the latest unfinished task, or with the one whose id is given.")
    ] = False,
    listing: Annotated[bool, Option("--list", help="List the tasks, with their state, folder and cost.")] = False,
    files: Files = None,
    timeout: Timeout = None,
) -> None:
    """Work with tools until a goal is met."""
    if listing:
        if goal or resume or files:
            raise InputError("--list takes no goal, file or --resume.")
        return _list_tasks(options)

    from ...cycle.chat import Request
    from ...events import Result

    options.on_failure = lambda: views.result_json(Result())
    words = " ".join(goal or ())
    named = int(words) if resume and words.isdecimal() and len(words) < 20 else None
    if (bool(goal) and named is None) == resume or (resume and (files or options.mode != "save")):
        raise InputError("Give a goal, or --resume alone or with a task's id. For the ids: camer task --list")
    documents = attachments(goal or [], files or [])
    request = Request(argument_or_stdin(goal or []), documents, is_task=True)
    with open_session(options, "task", is_piped=_is_piped(goal or [], documents)) as session:
        events = session.resume(options.session, named) if resume else session.stream(request)
        try:
            show_cycle(options, session, events, timeout)
        except BaseException:
            is_saved = options.mode == "save" and session.result.usage.calls
            if is_saved and (saved := session.memory.tasks.get(session.task_id or 0)) and saved.status != "done":
                purpose = "try again" if saved.status == "failed" else "go on"
                output.note(f"The task is saved. To {purpose}: camer task --resume {saved.id}")
            raise


def _list_tasks(options: Options) -> None:
    from ....memory.base.text import shorten
    from ....memory.base.usage import Selected, Usage
    from ...amounts import spent
    from ...tasks.goals import Goal

    with options.settings.open_memory(embeds=False) as memory:
        saved = memory.tasks.of_session(options.session)
        usages = {line.key: line.usage for line in memory.ledger.report("task", Selected())}
    listed: list[dict[str, object]] = []
    rows: list[tuple[object, ...]] = []
    for each in saved:
        goal, usage = Goal.model_validate_json(each.goals), usages.get(str(each.id), Usage())
        state, result = ("unfinished", None) if each.status == "open" else (each.status, goal.result)
        about = {"id": each.id, "goal": goal.text, "state": state, "result": result, "folder": each.folder}
        listed.append({**about, "session": each.session, "cost_usd": usage.cost_usd})
        told = shorten(goal.text, 100) + (f" → {shorten(goal.result, 100)}" if state == "failed" else "")
        rows.append((each.id, state, spent(usage) if usage.calls else "$0.00", _short_path(each.folder), told))
    if options.json:
        output.print_json(listed)
    else:
        empty = "There are no tasks for this user and scope."
        output.table(("id", "state", "cost", "folder", "goal"), rows, right=("id", "cost"), empty=empty)


def _short_path(folder: str) -> str:
    """Return the end of a folder's path, so that the goal beside it has room."""
    path = Path(folder)
    text = str("~" / path.relative_to(Path.home())) if path.is_relative_to(Path.home()) else folder
    return text if len(text) <= _FOLDER_CHARACTERS else f"…{text[1 - _FOLDER_CHARACTERS :]}"


def continue_last(session: "Session", *kinds: str) -> None:
    if (last := session.memory.transcript.last_session(kinds)) is None:
        output.note(f"There is no earlier {'conversation' if 'ask' in kinds else 'chat'}, so this is a new one.")
        return
    session.name, other = last
    output.note(f"Continuing {session.name}" + (f" from project {other}, as this one has none." if other else "."))


def _is_piped(words: list[str], documents: Sequence["Document"]) -> bool:
    """Tell whether stdin was read. A script's text is then no reason to send the user's profile."""
    return words == [STDIN] or any(each.source == "stdin" for each in documents)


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
        output.note(views.usage_line(session.budget))


def open_session(options: Options, kind: str, *, is_piped: bool = False) -> "Session":
    from ....tools.approval import split_grants
    from ...session import Session
    from ...settings.fields import is_outside_projects
    from ..keyboard import ask_in_terminal, has_terminal

    granted = [grant for grants in options.allow or () for grant in split_grants(grants)]
    allow = (*options.settings.allow, *granted, *["*:anywhere"] * options.yes)
    settings, approver = (
        options.settings.model_copy(update={"allow": allow}),
        ask_in_terminal if has_terminal() else None,
    )
    # A session loads its models on threads, and one that has read a file waits this long for its next turn.
    # Not for every command: the server would answer fewer requests.
    sys.setswitchinterval(0.0005)
    session = Session(
        settings, name=options.session, kind=kind, mode=options.mode, approver=approver, is_piped=is_piped
    )
    session.reads_notes = settings.agents_md and kind in ("chat", "ask", "task") and not is_outside_projects()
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
