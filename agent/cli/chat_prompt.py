"""The chat's input line: history, completion, pasted blocks and the status bar."""

import contextlib
from collections.abc import Iterable

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import History
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.patch_stdout import patch_stdout
from prompt_toolkit.styles import Style

from ...memory import StoreError
from ...memory.text import MAX_CHARACTERS
from . import output, slash, views
from .chat import Chat

_HISTORY_LINES = 2_000


def read_messages(chat: Chat) -> None:
    keys = KeyBindings()
    keys.add("escape", "enter")(_insert_newline)
    session: PromptSession[str] = PromptSession(
        [("class:prompt", "› ")],
        history=_StoredHistory(chat),
        completer=_SlashCompleter(),
        key_bindings=keys,
        bottom_toolbar=lambda: _status(chat),
        prompt_continuation="  ",
        reserve_space_for_menu=4,
        style=Style.from_dict({"prompt": "bold ansicyan"}),
    )
    output.note("Type /help for commands. Ctrl-C stops a reply, and Ctrl-D quits.")

    def load_behind_the_prompt(_: object) -> None:
        chat.engine.warm_up()

    session.app.after_render += load_behind_the_prompt
    while chat.open:
        try:
            with patch_stdout(raw=True):  # a model that downloads in the background prints above the prompt
                line = session.prompt()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
        if line.strip():
            try:
                chat.handle(line.strip("\n").rstrip())
            except KeyboardInterrupt:
                output.note("\nStopped.")
            output.say()


def _insert_newline(event: KeyPressEvent) -> None:
    event.current_buffer.insert_text("\n")


def _status(chat: Chat) -> str:
    engine = chat.engine
    parts = [
        engine.model.name,
        engine.settings.scope and f"scope {engine.settings.scope}",
        {"no-save": "not saving", "no-memory": "incognito"}.get(engine.mode),
        views.usage_line(engine.budget.spent),
    ]
    return output.inert(" " + " · ".join(part for part in parts if part))


class _StoredHistory(History):
    def __init__(self, chat: Chat) -> None:
        super().__init__()
        self._engine = chat.engine

    def load_history_strings(self) -> Iterable[str]:
        return self._engine.store.inputs.newest(_HISTORY_LINES) if self._engine.journal.reads else []

    def store_string(self, string: str) -> None:
        if self._engine.journal.saves and len(string) <= MAX_CHARACTERS:
            with contextlib.suppress(StoreError):  # saving the message itself comes next, and reports the fault
                self._engine.store.inputs.append(string)


class _SlashCompleter(Completer):
    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        typed = document.text_before_cursor
        for name, entry in slash.COMMANDS.items():
            if typed and name.startswith(typed):
                yield Completion(name, -len(typed), display_meta=entry.summary)
