"""Finds forgotten text again in other texts, however it is spelt, wrapped or cut there."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import regex

from ..base.text import folded
from ..base.words import words

_DIGIT_GAP = r"[ \u2010-\u2015-]{0,3}"
_LETTER_OR_DIGIT = r"[^\W_]"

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

_IN_EVERY_CHAT = frozenset(
    """hi hello hey hiya there again camer good morning afternoon evening night day bye goodbye see later soon
    thanks thank thx ty cheers many you you're are welcome a lot so very much for that the your help helps
    appreciate it please yes yeah yep yup no nope nah ok okay sure alright right fine great cool nice perfect
    awesome of course sounds go ahead will do maybe and noted understood got problem worries glad happy to how
    can i assist with today is anything else let me know if need lol haha hmm oh ah wow hola hallo bonjour ciao
    danke merci gracias ja nein oui non sí 你好 谢谢 好 好的 是 是的 はい 👍 👌 👋 🙏 🙂 😊""".split()  # noqa: SIM905
)
_LONGEST_COMMONPLACE = 100


def is_commonplace(text: str) -> bool:
    """Tell whether a turn is one that any chat may have, so that one forgotten "thanks" does not stand for all.

    It goes by a fixed list and not by the reader, since a wrong guess would let forgotten text return.
    """
    return len(text) <= _LONGEST_COMMONPLACE and _IN_EVERY_CHAT.issuperset(words(text))


class Needle:
    def __init__(self, text: str, *, whole_words: bool = False) -> None:
        # Tool calls and task state hold text as JSON spells it.
        cased = {text, text.lower(), text.upper(), text.title()}
        escaped = (json.dumps(each, ensure_ascii=plain)[1:-1] for each in cased for plain in (False, True))
        anywhere = "|".join(map(_pattern, {folded(text), *map(folded, escaped)}))
        self._as_words = re.compile(rf"(?:(?<!{_LETTER_OR_DIGIT})|(?<=\\[nrt]))(?:{anywhere})(?!{_LETTER_OR_DIGIT})")
        self._wanted = self._as_words if whole_words else re.compile(anywhere)
        self.reach = 4 * len(text) + 20
        """The most characters that a match can span."""

    def is_in(self, *texts: str | None) -> bool:
        return self._wanted.search(folded("\0".join(filter(None, texts)))) is not None

    def longer_word(self, text: str) -> str | None:
        """Return the longer word that the needle stands inside, if it never stands alone in `text`."""
        plain = folded(text)
        if self._as_words.search(plain) or (match := self._wanted.search(plain)) is None:
            return None
        before, after = plain[max(match.start() - 30, 0) : match.start()], plain[match.end() : match.end() + 30]
        return re.split(r"[\W_]", before)[-1] + match[0] + re.split(r"[\W_]", after)[0]


def _pattern(spelling: str) -> str:
    pieces = re.split(rf"(?<=\d){_DIGIT_GAP}(?=\d)", spelling)
    return _DIGIT_GAP.join(map(re.escape, pieces))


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
        if found := " ".join(_WORD.findall(folded(part))):
            yield Piece(stop - len(part.lstrip()), start + len(part.rstrip()), found)
        start = stop
