"""The chat's input line, with its history and completion. It is drawn before anything else is loaded."""

import asyncio
import re
from collections.abc import AsyncGenerator, Callable, Iterable
from concurrent.futures import Future
from contextlib import closing
from typing import TYPE_CHECKING

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.patch_stdout import patch_stdout
from prompt_toolkit.styles import Style

from ....tools.threads import off_loop, start
from .. import keyboard, output
from ..moving import is_move_to_be_offered, offer_move
from ..options import Options
from .typed_line import Keystrokes, TypedLine

if TYPE_CHECKING:
    from .state import Chat

_UNFINISHED_PATH = re.compile(r"(?<![^\s(])@((?:\\ |\S)*)\Z")
_UNFINISHED_MODEL = re.compile(r"/model +(\S*)", re.I)
_LONGEST_PATH = 1_000


class _NoModelChosen(Exception):
    pass


def chat_in_terminal(options: Options, resume: bool) -> None:
    output.note("Type /help for commands. Ctrl-C stops a reply, and Ctrl-D quits.")
    try:
        _Screen(options, resume).run()
    except _NoModelChosen:
        from .first_run import choose_model

        choose_model(options.loaded.path)
        options.loaded = options.load()
        _Screen(options, resume).run()


class _Screen:
    def __init__(self, options: Options, resume: bool) -> None:
        self._options = options
        self._resume = resume
        self._opening: Future[Chat] | None = None
        self._rendered = asyncio.Event()
        self._offers_move = False
        keys = KeyBindings()
        keys.add("escape", "enter")(_insert_newline)
        self._session: PromptSession[str] = PromptSession(
            [("class:prompt", "› ")],
            history=_StoredHistory(self),
            completer=ChatCompleter(lambda: self.chat),
            complete_in_thread=True,
            enable_open_in_editor=True,
            tempfile_suffix=".md",
            key_bindings=keys,
            bottom_toolbar=lambda: output.inert(f" {self.chat.status() if self.chat else 'starting'}"),
            prompt_continuation="  ",
            reserve_space_for_menu=4,
            style=Style.from_dict({"prompt": "bold ansicyan"}),
        )
        self.keystrokes = Keystrokes(self._session, keys)
        self._session.app.after_render += self._note_rendered

    def _note_rendered(self, _: object) -> None:
        self._rendered.set()

    @property
    def chat(self) -> "Chat | None":
        return (
            self._opening.result() if self._opening and self._opening.done() and not self._opening.exception() else None
        )

    def run(self) -> None:
        if (line := self._read()) is None:
            return
        with closing(self._open().result()) as chat:
            if self._offers_move:
                self._offers_move = self._session.app.erase_when_done = False
                offer_move(chat.session.memory, chat.session.settings)
            while line is not None:
                if line.strip():
                    chat.keep_typed(line.to_store())
                    try:
                        with keyboard.holding_typeahead():
                            chat.handle(line.strip("\n").rstrip(), line)
                    except KeyboardInterrupt:
                        output.note("\nStopped.")
                    output.say()
                line = self._read() if chat.is_open else None

    async def opened(self) -> "Chat | None":
        """Open the chat in the background once the prompt is drawn. A fault in that ends the prompt."""
        if not self._opening:
            await self._rendered.wait()
        try:
            chat = await asyncio.wrap_future(self._open())
            if self._offers_move and not (self._session.app.is_done or self._session.default_buffer.text):
                self._session.app.erase_when_done = True
                self._session.app.exit(result="")  # one who is typing is asked when the line is done
            return chat
        except Exception as error:
            if not self._session.app.is_done:
                self._session.app.erase_when_done = True
                self._session.app.exit(exception=error)
        finally:
            self._session.app.invalidate()

    def _open(self) -> Future["Chat"]:
        def open_chat() -> "Chat":
            if self._options.settings.model is None:
                raise _NoModelChosen
            from . import slash
            from .first_run import welcome
            from .state import Chat

            chat = Chat.open(self._options, self._resume, slash.run)
            if chat.session.mode == "save":
                self._offers_move = is_move_to_be_offered(chat.session.memory, chat.session.settings)
            if chat.session.mode == "save" and not chat.session.memory.transcript.last_session(("chat",)):
                output.note(welcome(chat.session.settings))
            chat.session.warm_up()
            return chat

        self._opening = self._opening or start(open_chat)
        return self._opening

    def _read(self) -> TypedLine | None:
        self.keystrokes.reset()
        try:
            with patch_stdout(raw=True):  # what loads in the background prints above the prompt
                return self.keystrokes.line_of(self._session.prompt())
        except KeyboardInterrupt:
            return TypedLine("")
        except EOFError:
            return None


def _insert_newline(event: KeyPressEvent) -> None:
    event.current_buffer.insert_text("\n")


class _StoredHistory(InMemoryHistory):
    def __init__(self, screen: _Screen) -> None:
        super().__init__()
        self._screen = screen
        self._earlier: list[str] | None = None

    def append_string(self, string: str) -> None:
        super().append_string(self._screen.keystrokes.line_of(string))

    async def load(self) -> AsyncGenerator[str]:
        async for line in super().load():
            yield line
        if self._earlier is None and (chat := await self._screen.opened()):
            self._earlier = await off_loop(chat.typed_before)
        for line in self._earlier or ():
            yield TypedLine.from_stored(line)


class ChatCompleter(Completer):
    """Completes paths, model names and slash commands. It may wait for a disk or a server, so it runs on a thread."""

    def __init__(self, chat: Callable[[], "Chat | None"]) -> None:
        self._chat = chat

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        typed = document.text_before_cursor
        if path := _UNFINISHED_PATH.search(typed[-_LONGEST_PATH:]):
            yield from _paths(path[1].replace("\\ ", " "), complete_event)
        elif (model := _UNFINISHED_MODEL.fullmatch(typed)) and (chat := self._chat()):
            yield from _models(model[1], chat.model_names())
        elif typed.startswith("/") and self._chat():
            yield from _commands(typed)


def _commands(typed: str) -> Iterable[Completion]:
    from .slash import COMMANDS

    for name, entry in COMMANDS.items():
        if name.startswith(typed):
            yield Completion(name, -len(typed), display_meta=entry.summary)


def _models(part: str, names: list[str]) -> Iterable[Completion]:
    """Offer the models whose name holds `part` anywhere, as few remember the provider's prefix."""
    return (Completion(name, -len(part)) for name in names if part.lower() in name.lower() and name.isprintable())


def _paths(start: str, event: CompleteEvent) -> Iterable[Completion]:
    wants_hidden = start.rpartition("/")[2].startswith(".")
    for each in PathCompleter(expanduser=True).get_completions(Document(start), event):
        if (name := each.display_text).isprintable() and (wants_hidden or not name.startswith(".")):
            yield Completion(each.text.replace(" ", "\\ ") + "/" * name.endswith("/"), display=output.inert(name))
