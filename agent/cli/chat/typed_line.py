"""Tracks which `!` and `@` of a line were typed. Only those act: pasted text must not run or attach anything."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from prompt_toolkit import PromptSession
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import emacs_insert_mode, has_focus
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

_MENTION = re.compile(r"""(?<![^\s(])@(?:"([^"\n]+)"|'([^'\n]+)'|((?:\\ |\S)+))""")

_MARK = re.compile("[!@]")
_PUNCTUATION = ".,;:!?)"
# It ends a stored line whose marks were typed. It counts as white space, so forgetting still knows the line.
_WAS_TYPED = "\x1f"


class TypedLine(str):
    """A line that knows which of its `!` and `@` were typed. As a string, it passes through the history unchanged."""

    typed: frozenset[int]
    """The places of the marks that were typed."""

    def __new__(cls, text: str, typed: Iterable[int] = ()) -> Self:
        line = super().__new__(cls, text)
        line.typed = frozenset(typed)
        return line

    @classmethod
    def from_stored(cls, stored: str) -> Self:
        text = stored.removesuffix(_WAS_TYPED)
        return cls(text, (mark.start() for mark in _MARK.finditer(text) if text != stored))

    def to_store(self) -> str:
        all_typed = self.typed and all(mark.start() in self.typed for mark in _MARK.finditer(self))
        return self.rstrip(_WAS_TYPED) + (_WAS_TYPED if all_typed else "")

    @property
    def command(self) -> str | None:
        return self[1:].strip() if self.startswith("!") and 0 in self.typed else None

    def files(self, *, typed: bool = True) -> list[str]:
        """Return the existing files that its typed `@` name, or with `typed=False` its pasted ones."""
        mentions = (each for each in _MENTION.finditer(self) if (each.start() in self.typed) == typed)
        names = (each[1] or each[2] or each[3].replace("\\ ", " ") for each in mentions)
        return list(dict.fromkeys(filter(None, map(_file_named, names))))


def _file_named(word: str) -> str | None:
    for name in (word, word.rstrip(_PUNCTUATION)):
        try:
            if (path := Path(name).expanduser()).is_file():
                return str(path.absolute())
        except (OSError, RuntimeError):  # too long for a name, or the home of nobody
            continue
    return None


class Keystrokes:
    """Follows each typed `!` and `@` through the edits of a line."""

    def __init__(self, session: PromptSession[str], keys: KeyBindings) -> None:
        self._buffer = session.default_buffer
        self._line = TypedLine("")
        self._lines_left: dict[str, TypedLine] = {}
        self._cursor = self._history_place = 0
        self._buffer.on_text_changed += self._follow
        session.app.key_processor.before_key_press += self._note_place
        for mark in "!@":
            keys.add(mark, filter=has_focus(self._buffer) & emacs_insert_mode)(self._type)

    def reset(self) -> None:
        self._line, self._lines_left = TypedLine(""), {}

    def line_of(self, text: str) -> TypedLine:
        return self._line if self._line == text else TypedLine(text)

    def _note_place(self, _: object) -> None:
        self._cursor, self._history_place = self._buffer.cursor_position, self._buffer.working_index

    def _type(self, event: KeyPressEvent) -> None:
        place = self._buffer.cursor_position
        self._buffer.insert_text(event.data)
        self._line = TypedLine(self._line, self._line.typed | {place})

    def _follow(self, buffer: Buffer) -> None:
        text = buffer.text
        if buffer.working_index == self._history_place:
            self._line = _edited(self._line, text, min(self._cursor, buffer.cursor_position))
        else:
            self._lines_left[self._line] = self._line
            self._line = text if isinstance(text, TypedLine) else self._lines_left.get(text, TypedLine(text))
        self._note_place(None)


def _edited(old: TypedLine, new: str, cursor: int) -> TypedLine:
    """Carry the typed marks over an edit. The edit began no later than the cursor, even where the texts look alike."""
    if not old.typed:
        return TypedLine(new)
    start = _common_prefix_length(old[:cursor], new[:cursor])
    end = len(old) - _common_prefix_length(old[start:][::-1], new[start:][::-1])
    moved = (place + len(new) - len(old) for place in old.typed if place >= end)
    return TypedLine(new, (*(place for place in old.typed if place < start), *moved))


def _common_prefix_length(one: str, other: str) -> int:
    """For how many characters they start alike."""
    differences = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
