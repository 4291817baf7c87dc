"""The sentences and lines of a passage, by which forgotten text is known again after its document has changed."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import regex

from .cleaning import folded

_MARKER = r"(?:[-*+>]|\#{1,6}|\d{1,3}[.)]|\[[ xX]\])[ \t]+"
_MARKERS = re.compile(rf"^[ \t]*(?:{_MARKER})*", re.MULTILINE)
_END = r"""[.!?…]["'”’)\]*_]*(?=\s|\Z)|[。！？।؟]"""
_ENDS_A_SENTENCE = re.compile(rf"(?:{_END})\Z")
_SENTENCE_BREAK = re.compile(rf"{_END}|\n(?=[ \t]*(?:\n|{_MARKER}))|^\#{{1,6}} .*", re.MULTILINE)
_LINE_BREAK = re.compile(rf"{_END}|\n")
_CLAUSE_BREAK = re.compile(rf"{_END}|\n|[,;:](?=\s)|[，、；]")
_WORD = regex.compile(r"[\p{L}\p{N}\p{M}]+")

# Only a sentence of some length is ever divided between two passages.
_LONG_BYTES = 300
_TELLING_WORDS, _TELLING_BYTES = 3, 20


class Piece(NamedTuple):
    start: int
    stop: int
    words: str
    """Its words alone, so that other markup, wrapping or letter case does not hide it."""

    @property
    def is_telling(self) -> bool:
        """Whether it says more than a heading or a "Done" that any document may have."""
        return self.words.count(" ") + 1 >= _TELLING_WORDS or len(self.words.encode()) >= _TELLING_BYTES

    def holds(self, other: "Piece") -> bool:
        return self.start <= other.start and other.stop <= self.stop


def pieces(text: str) -> list[Piece]:
    """Return each sentence, each line's part of one, and the clauses of a long one. They overlap."""
    plain = _MARKERS.sub(lambda match: " " * len(match[0]), text)
    sentences = [
        each for each in _split(text, plain, _SENTENCE_BREAK) if _ENDS_A_SENTENCE.search(text[each.start : each.stop])
    ]
    lines = list(_split(plain, plain, _LINE_BREAK))
    long = [each for each in lines if len(each.words.encode()) > _LONG_BYTES]
    clauses = _split(plain, plain, _CLAUSE_BREAK) if long else ()
    return sorted({*sentences, *lines, *(each for each in clauses if any(line.holds(each) for line in long))})


def ends(text: str) -> list[Piece]:
    """Return each run of lines that begins or ends the text: what it was before lines were added to it."""
    breaks = [match.start() for match in re.finditer("\n", text)]
    spans = [*((0, each) for each in breaks), *((each + 1, len(text)) for each in breaks)]
    return [Piece(start, stop, words_of(text[start:stop])) for start, stop in spans]


def words_of(text: str) -> str:
    return " ".join(_WORD.findall(folded(_MARKERS.sub("", text))))


def without(text: str, gone: Iterable[Piece]) -> str:
    """Return the text less these pieces, and less each line of which they leave no word."""
    for each in gone:
        text = text[: each.start] + re.sub(r"[^\n]", "\0", text[each.start : each.stop]) + text[each.stop :]
    lines = (line for line in text.split("\n") if "\0" not in line or words_of(line))
    return "\n".join(re.sub(r" *\0[\0 ]*$|\0[\0 ]*", "", line) for line in lines).strip()


def _split(text: str, plain: str, breaks: re.Pattern[str]) -> Iterator[Piece]:
    """Cut where `text` has a break. `plain` is the same text with spaces for its list markers."""
    start = 0
    for stop in (*(match.end() for match in breaks.finditer(text)), len(text)):
        part = plain[start:stop]
        if words := " ".join(_WORD.findall(folded(part))):
            yield Piece(stop - len(part.lstrip()), start + len(part.rstrip()), words)
        start = stop
