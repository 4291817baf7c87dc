"""Reads a large JSON or JSON Lines file one record at a time.

The standard decoder does the parsing. Streaming parsers refuse the lone surrogates that real chat exports have.
"""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

LARGEST_RECORD = 256_000_000

_DEEPEST = 1_000
_MOST_BROKEN_AT_START = 20
_CHUNK = 1 << 18
_BLANK = re.compile(r"[\s\ufeff]*")
# The next line that is not the inside, or the end, of a record that spans lines.
_NEXT_RECORD = re.compile(r"\n(?=[^\s}\]]|[ \t]+\{.*\}\s*\n)")
_STRUCTURE = re.compile(r'"(?:[^"\\]|\\.)*+"|["\[\]{},]', re.S)
_UNDECODED = re.compile("[\udc80-\udcff]")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class Item:
    line: int
    value: Any = None
    fault: str | None = None

    @property
    def fault_as_record(self) -> str | None:
        """Why it cannot be read as a record, if it cannot."""
        return self.fault or (None if isinstance(self.value, dict) else "the record should be an object")


def text_of(file: IO[bytes]) -> io.TextIOWrapper:
    """Open as UTF-8, or as the UTF-16 of Windows. A byte that is neither becomes a surrogate, to be reported."""
    buffered: Any = io.BufferedReader(file)  # pyright: ignore[reportArgumentType]
    return io.TextIOWrapper(buffered, json.detect_encoding(buffered.peek(4)[:4]), errors="surrogateescape")


def json_items(file: IO[str]) -> Iterator[Item]:
    """Yield each top-level value, or each element if it is a list, and go on after a broken one."""
    reader = _Reader(file)
    while first := reader.peek():
        if first != "[":
            item, parsed = reader.value()
            yield item
            if not parsed:
                reader.skip_record()
            continue
        reader.take()
        while reader.peek() != "]":
            item, parsed = reader.value()
            if not (parsed or reader.skip_element()):
                yield Item(item.line, fault=f"{item.fault}, so nothing after it could be read")
                return
            yield item
            if (after := reader.peek()) == ",":
                reader.take()
            elif after != "]":
                yield Item(
                    reader.line,
                    fault="a comma is missing, so nothing after it was read" if after else "the file ends too early",
                )
                return
        reader.take()


def opening_of(items: Iterator[Item]) -> list[Item]:
    """Take the items up to the first sound one, so that a broken record at the start does not hide the format."""
    found: list[Item] = []
    for item in islice(items, _MOST_BROKEN_AT_START):
        found.append(item)
        if not item.fault:
            break
    return found


class _Reader:
    def __init__(self, file: IO[str]) -> None:
        self.line = 1
        self._file = file
        self._text = ""
        self._at = 0

    def peek(self) -> str:
        """Return the next character that is not blank, or nothing at the end."""
        while True:
            blank = _BLANK.match(self._text, self._at)
            self._move_to(blank.end() if blank else self._at)
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def take(self) -> None:
        self._at += 1

    def value(self) -> tuple[Item, bool]:
        """Return the next value, and whether the reader got past it."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                return Item(self.line, fault="it is nested past the limit of about 1,000 levels"), False
            except json.JSONDecodeError as error:
                cut_off = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16
                if len(self._text) - self._at > LARGEST_RECORD:
                    return Item(self.line, fault=f"a record is over the limit of {LARGEST_RECORD // 10**6} MB"), False
                if not (cut_off and self._read_more()):
                    return self._broken(error), False
            except ValueError:
                return Item(self.line, fault="a number is too long"), False
            else:
                if end < len(self._text) or not self._read_more():  # a number could go on
                    undecoded = _UNDECODED.search(self._text, self._at, end)
                    item = Item(self.line, fault="it is not UTF-8 text") if undecoded else Item(self.line, value)
                    self._move_to(end)
                    return item, True

    def skip_element(self) -> bool:
        """Skip to the end of a list's broken element, by its quotes and brackets alone. Return whether it has one."""
        while len(self._text) - self._at <= LARGEST_RECORD:
            depth = 0
            for token in _STRUCTURE.finditer(self._text, self._at):
                if depth == 0 and token[0] in (",", "]"):
                    self._move_to(token.start())
                    return True
                depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
                if token[0] == '"' or not 0 <= depth <= _DEEPEST:
                    break
            if not 0 <= depth <= _DEEPEST or not self._read_more():
                break
        return False

    def skip_record(self) -> None:
        while (found := _NEXT_RECORD.search(self._text, self._at)) is None:
            self._move_to(max(self._at, len(self._text) - 1))
            if not self._read_more():
                self._move_to(len(self._text))
                return
        self._move_to(found.end())

    def _broken(self, error: json.JSONDecodeError) -> Item:
        before = self._text[self._at : error.pos].rstrip()  # a cut-off line is noticed only on the next
        ended = error.msg.startswith("Unterminated") or error.pos >= len(self._text)
        reason = "the file ends too early" if ended else f"not JSON ({error.msg.removesuffix(' at').lower()})"
        return Item(self.line + before.count("\n"), fault=reason)

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._at, position)
        self._at = position

    def _read_more(self) -> bool:
        """Read as much again as is held, so that a long record is parsed only a few times."""
        if more := self._file.read(max(_CHUNK, len(self._text) - self._at)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
