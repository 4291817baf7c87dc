"""TOML, as Codex keeps it."""

import tomllib
from contextlib import suppress
from difflib import SequenceMatcher
from functools import reduce
from operator import getitem
from typing import Any

import tomlkit

from .document import Keys


class TomlDocument:
    def __init__(self, text: str) -> None:
        self._text, self._data = text, tomllib.loads(text)
        self._ending = text[len(text.rstrip("\n")) :] if text else "\n"

    @property
    def text(self) -> str:
        """The file ends as it did, with no blank line left where a table was."""
        return self._text.rstrip("\n") + self._ending if self._text.strip() else ""

    @property
    def data(self) -> dict[str, Any]:
        return self._data

    def put(self, keys: Keys, value: Any) -> None:
        if isinstance(value, dict):
            # tomlkit would put a new table between the next one and its comment, or among dotted keys.
            above = self._text.rstrip("\n") + "\n\n" if self._text else ""
            with suppress(tomllib.TOMLDecodeError):  # an inline table cannot be added to from outside
                self._become(above + tomlkit.dumps(_nested(keys, value)))
                return
        root = tomlkit.parse(self._text)
        _parent(root, keys)[keys[-1]] = value
        self._become(root.as_string())

    def remove(self, keys: Keys) -> None:
        root = tomlkit.parse(self._text)
        del _parent(root, keys)[keys[-1]]
        self._become(_with_comments_of(self._text, root.as_string()))

    def has_comment(self, keys: Keys) -> bool:
        return False  # a comment on a line of its own outlives its table

    def _become(self, text: str) -> None:
        self._data, self._text = tomllib.loads(text), text


def _nested(keys: Keys, value: Any) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def _parent(root: Any, keys: Keys) -> Any:
    return reduce(getitem, keys[:-1], root)


def _with_comments_of(before: str, after: str) -> str:
    """tomlkit counts the comments above a table as the end of the one before, and removes them with that."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    lines: list[str] = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal":
            lines += [line for line in old[start:end] if line.lstrip().startswith("#")]
        lines += new[new_start:new_end]
    return "".join(lines)
