"""A chat's state, and what it does with a line of input."""

import contextlib
from collections.abc import AsyncGenerator, Callable
from typing import TextIO

from ...memory import MAX_CHARACTERS, CamerError, StoreError
from ..cycle.chat import Request
from ..events import Event, Result
from ..session import Session
from . import output, views
from .ask import continue_last, open_session, printer
from .options import Options, exit_code

_HISTORY_LINES = 2_000

Commands = Callable[["Chat", str], bool]
"""Runs a line if it is a command, and says whether it was."""


class Chat:
    def __init__(self, session: Session, options: Options, commands: Commands) -> None:
        self._commands = commands
        self.session = session
        self.options = options
        self.is_open = True

    @classmethod
    def open(cls, options: Options, resume: bool, commands: Commands) -> "Chat":
        session = open_session(options, "chat")
        if resume and not options.session:
            continue_last(session, "chat")
        return cls(session, options, commands)

    def close(self) -> None:
        self.session.close()

    def status(self) -> str:
        session = self.session
        parts = [
            session.model.name,
            session.settings.scope and f"scope {session.settings.scope}",
            {"no-save": "not saving", "no-memory": "incognito"}.get(session.mode),
            views.usage_line(session.budget.spent),
        ]
        return " · ".join(part for part in parts if part)

    def typed_before(self) -> list[str]:
        transcript = self.session.memory.transcript
        return transcript.typed_lines.newest(_HISTORY_LINES) if transcript.reads else []

    def keep_typed(self, line: str) -> None:
        if self.session.memory.transcript.saves and len(line) <= MAX_CHARACTERS:
            with contextlib.suppress(StoreError):  # saving the message itself comes next, and reports the fault
                self.session.memory.transcript.typed_lines.append(line)

    def handle(self, line: str) -> int:
        """Act on a message or a command. A fault is shown and the chat goes on; the result is its exit code."""
        try:
            if not self._commands(self, line):
                self.session.result = Result()
                self.send(Request(line.removeprefix("/") if line.startswith("//") else line))
        except CamerError as error:
            output.error(str(error))
            if self.options.json:
                output.print_json(views.result_json(self.session.result) | {"answer": None, "error": str(error)})
            return exit_code(error)
        return 0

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
        """The chat without a terminal: one message a line. Returns the exit code of the first fault."""
        first_fault = 0
        while self.is_open and (line := lines.readline(MAX_CHARACTERS + 2)):
            if message := line.lstrip("\N{BYTE ORDER MARK}").strip():
                code = self.handle(message)
                first_fault = first_fault or code
            if len(line) > MAX_CHARACTERS + 1:
                break  # the rest of an overlong line is no message
        if self.session.budget.spent.calls and not self.options.json:
            output.note(views.usage_line(self.session.budget.spent))
        return first_fault
