"""What Tab offers in the chat."""

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from . import output

if TYPE_CHECKING:
    from .chat import Chat

_UNFINISHED_PATH = re.compile(r"(?<![^\s(])@((?:\\ |\S)*)\Z")
_UNFINISHED_MODEL = re.compile(r"/model +(\S*)", re.I)
_LONGEST_PATH = 1_000


class ChatCompleter(Completer):
    """It may wait for a disk or a server, so it runs on a thread."""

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
    """Any part of a name finds it, as few remember the provider's prefix."""
    return (Completion(name, -len(part)) for name in names if part.lower() in name.lower() and name.isprintable())


def _paths(start: str, event: CompleteEvent) -> Iterable[Completion]:
    wants_hidden = start.rpartition("/")[2].startswith(".")
    for each in PathCompleter(expanduser=True).get_completions(Document(start), event):
        if (name := each.display_text).isprintable() and (wants_hidden or not name.startswith(".")):
            yield Completion(each.text.replace(" ", "\\ ") + "/" * name.endswith("/"), display=output.inert(name))
