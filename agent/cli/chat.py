"""A chat's state, and what it does with a line of input."""

import contextlib
from collections.abc import AsyncGenerator
from typing import TextIO

from ...memory import CamerError, StoreError
from ...memory.text import MAX_CHARACTERS
from ..cycle import Request
from ..engine import Engine
from ..events import Event, Result
from . import output, slash, views
from .ask import open_engine, printer
from .options import Options, exit_code

_HISTORY_LINES = 2_000


class Chat:
    def __init__(self, engine: Engine, options: Options) -> None:
        self.engine = engine
        self.options = options
        self.is_open = True

    @classmethod
    def open(cls, options: Options, resume: bool) -> "Chat":
        engine = open_engine(options, "chat")
        if resume and not options.session:
            last = engine.store.transcript.last_session("chat")
            engine.session = last or engine.session
            output.note(f"Continuing {last}." if last else "There is no earlier chat, so this is a new one.")
        return cls(engine, options)

    def close(self) -> None:
        self.engine.close()

    def status(self) -> str:
        engine = self.engine
        parts = [
            engine.model.name,
            engine.settings.scope and f"scope {engine.settings.scope}",
            {"no-save": "not saving", "no-memory": "incognito"}.get(engine.mode),
            views.usage_line(engine.budget.spent),
        ]
        return " · ".join(part for part in parts if part)

    def typed_before(self) -> list[str]:
        return self.engine.store.inputs.newest(_HISTORY_LINES) if self.engine.journal.reads else []

    def keep_typed(self, line: str) -> None:
        if self.engine.journal.saves and len(line) <= MAX_CHARACTERS:
            with contextlib.suppress(StoreError):  # saving the message itself comes next, and reports the fault
                self.engine.store.inputs.append(line)

    def handle(self, line: str) -> int:
        """Act on a message or a command. A fault is shown and the chat goes on; the result is its exit code."""
        try:
            if not slash.run(self, line):
                self.engine.result = Result()
                self.send(Request(line.removeprefix("/") if line.startswith("//") else line))
        except CamerError as error:
            output.error(str(error))
            if self.options.json:
                output.print_json(views.result_json(self.engine.result) | {"answer": None, "error": str(error)})
            return exit_code(error)
        return 0

    def send(self, request: Request) -> None:
        self.follow(self.engine.stream(request))

    def follow(self, events: AsyncGenerator[Event]) -> None:
        try:
            self.engine.run(printer(self.options).follow(events))
        finally:
            views.show_refusals(self.engine.result.refusals)
        if self.options.json:
            output.print_json(views.result_json(self.engine.result))

    def read_lines(self, lines: TextIO) -> int:
        """The chat without a terminal: one message a line. Returns the exit code of the first fault."""
        first_fault = 0
        while self.is_open and (line := lines.readline(MAX_CHARACTERS + 2)):
            if message := line.lstrip("\N{BYTE ORDER MARK}").strip():
                code = self.handle(message)
                first_fault = first_fault or code
            if len(line) > MAX_CHARACTERS + 1:
                break  # the rest of an overlong line is no message
        if self.engine.budget.spent.calls and not self.options.json:
            output.note(views.usage_line(self.engine.budget.spent))
        return first_fault
