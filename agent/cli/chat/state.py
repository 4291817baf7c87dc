"""A chat's state, and what it does with a line of input."""

import contextlib
import os
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from ....memory import CamerError, InputError, StoreError
from ....memory.base.text import MAX_CHARACTERS, clean, shorten
from ....tools import ToolError
from ....tools.approval import ANYWHERE, Approvals
from ....tools.folder import Folder
from ....tools.shell import shell_tool
from ....tools.threads import start
from ...cycle.chat import Request
from ...events import Event, Result
from ...models.catalog import offered
from ...prompt.history import Document
from ...session import Session
from .. import output, views
from ..commands.ask import continue_last, open_session, printer
from ..inputs import attachments
from ..options import Options, exit_code

if TYPE_CHECKING:
    from .typed_line import TypedLine

_HISTORY_LINES = 2_000

Commands = Callable[["Chat", str], bool]
"""Runs a line if it is a command, and says whether it was."""


class Chat:
    def __init__(self, session: Session, options: Options, commands: Commands) -> None:
        self._commands = commands
        self.session = session
        self.options = options
        self.is_open = True
        self._models: Future[list[str]] | None = None
        self._typed: TypedLine | None = None
        self._printed: dict[tuple[str, str | None], list[Document]] = {}
        """What `!` commands printed. It waits for the next message of the session and scope that they ran in."""

    @classmethod
    def open(cls, options: Options, resume: bool, commands: Commands) -> "Chat":
        session = open_session(options, "chat")
        if resume and not options.session:
            continue_last(session, "chat")
        if session.mode != "no-memory" and (due := session.memory.profile.due_line()):
            output.note(due)
        return cls(session, options, commands)

    def close(self) -> None:
        self.session.close()

    def status(self) -> str:
        session = self.session
        parts = [
            session.model.name,
            session.settings.scope and f"scope {session.settings.scope}",
            {"no-save": "not saving", "no-memory": "incognito"}.get(session.mode),
            views.usage_line(session.budget),
        ]
        return " · ".join(part for part in parts if part)

    def model_names(self) -> list[str]:
        """Return the models on offer. The first call may wait for local servers."""

        def fetch() -> list[str]:
            self.session.warm_up().result()  # one thread at a time imports litellm
            return [offer.name for offer in offered(self.session.settings)]

        self._models = self._models or start(fetch)
        return self._models.result()

    def typed_before(self) -> list[str]:
        transcript = self.session.memory.transcript
        return transcript.typed_lines(_HISTORY_LINES) if transcript.reads else []

    def keep_typed(self, line: str) -> None:
        if self.session.memory.transcript.saves and len(line) <= MAX_CHARACTERS:
            with contextlib.suppress(StoreError):  # saving the message itself comes next, and reports the fault
                self.session.memory.transcript.add_typed_line(line)

    def handle(self, line: str, typed: "TypedLine | None" = None) -> int:
        """Act on a message or a command. A fault is shown and the chat goes on; the result is its exit code.

        `typed` is the line as a terminal gave it. Without that, `!` and `@` are only text.
        """
        self._typed = typed
        try:
            if typed and typed.command is not None:
                self._pending_output().append(_run_shell_line(self.session, typed.command))
            elif not self._commands(self, line):
                self.session.result = Result()
                self.ask(line.removeprefix("/") if line.startswith("//") else line)
        except CamerError as error:
            output.error(str(error))
            if self.options.json:
                output.print_json(views.result_json(self.session.result) | {"answer": None, "error": str(error)})
            return exit_code(error)
        return 0

    def ask(self, text: str, *, is_task: bool = False) -> None:
        """Send a new message, with the files that it names and what commands have printed since the last one."""
        files = self._named_files(self._typed) if self._typed else []
        documents = [*self._pending_output(), *files]
        self._pending_output().clear()
        self.send(Request(text, documents, is_task=is_task))

    def _named_files(self, line: "TypedLine") -> list[Document]:
        if line.startswith("!") or line.files(typed=False):
            output.note("A ! or @ that was not typed at this prompt is sent as text.")
        documents = attachments([], paths := line.files())
        for path in paths:
            output.note(f"Attached {path.removeprefix(f'{Path.cwd()}{os.sep}')}")
        return documents

    def _pending_output(self) -> list[Document]:
        return self._printed.setdefault((self.session.name, self.session.settings.scope), [])

    def send(self, request: Request) -> None:
        self.follow(self.session.stream(request))

    def follow(self, events: AsyncGenerator[Event]) -> None:
        try:
            self.session.run(printer(self.options).follow(events))
        finally:
            views.show_refusals(self.session.result.refusals)
        if self.options.json:
            output.print_json(views.result_json(self.session.result))

    def read_lines(self, lines: TextIO) -> int:
        """Run the chat without a terminal, one message a line. Return the exit code of the first fault."""
        first_fault = 0
        while self.is_open and (line := lines.readline(MAX_CHARACTERS + 2)):
            if message := line.lstrip("\N{BYTE ORDER MARK}").strip():
                code = self.handle(message)
                first_fault = first_fault or code
            if len(line) > MAX_CHARACTERS + 1:
                break  # the rest of an overlong line is no message
        if self.session.budget.spent.calls and not self.options.json:
            output.note(views.usage_line(self.session.budget))
        return first_fault


def _run_shell_line(session: Session, command: str) -> Document:
    """Run a `!command`, which typing it approves. Its output is a document, so it never counts as the user's words."""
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
