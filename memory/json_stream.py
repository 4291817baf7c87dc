"""Reads a large JSON file one element at a time."""

import codecs
from collections.abc import Iterator
from typing import IO, Any

import ijson

DEEPEST = 200

_CHUNK = 1 << 16


class _Lines:
    """Counts lines as they are read, since the parser's errors name no place."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._started = False
        self.before = 0
        self.chunk = b""

    def read(self, size: int) -> bytes:
        if size == 0:
            return b""
        self.before += self.chunk.count(b"\n")
        self.chunk = self._file.readline(_CHUNK)
        if not self._started:
            self._started, self.chunk = True, self.chunk.removeprefix(codecs.BOM_UTF8)
        return self.chunk


def json_items(file: IO[bytes]) -> Iterator[Any]:
    """The elements of a top-level list, or the one top-level value. Raises `ijson.JSONError`, with the line."""
    library: Any = ijson
    lines = _Lines(file)
    builder: Any = None
    depth, top = 0, 0
    try:
        for event, value in library.basic_parse(lines, use_float=True):
            if event == "start_array" and depth == 0:
                depth = top = 1
                continue
            if (depth := depth + event.startswith("start_") - event.startswith("end_")) < top:
                continue
            if depth > DEEPEST:
                raise ijson.JSONError(f"over {DEEPEST} levels of nesting")
            builder = builder or library.ObjectBuilder()
            builder.event(event, value)
            if depth == top:
                yield builder.value
                builder = None
    except (ijson.JSONError, UnicodeDecodeError) as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        raise ijson.JSONError(f"line {lines.before + 1}: {reason.splitlines()[0]}") from error
