"""Finds the phrases for dates in languages other than English. `data/dates-typed.txt` explains its tables.

A line is searched only in the languages that it may be in, since French "hier" is "here" in German.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

from ..base.words import COMMON_WORDS

TYPED_FILE = Path(__file__).parent / "data" / "dates-typed.txt"
CLDR_FILE = TYPED_FILE.with_name("dates-cldr.txt")

Meaning = dict[str, str]

# In Thai, Japanese and Chinese no space ends a word, and in Korean an ending follows it. Each letter is a token there.
UNSPACED = "\u0e01-\u0e4e\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
_TOKEN = re.compile(rf"\{{\w+\}}|\d+|(?:[^\W\d{UNSPACED}]|[\u0300-\u036f\u064b-\u0655\u0900-\u0963])+|[^\s'’-]")
# The dot that a Turkish capital leaves behind, and Arabic's vowel signs.
_IGNORED_MARKS = dict.fromkeys([0x307, *range(0x64B, 0x653)])
_ACCENTS = str.maketrans("ıłđ", "ild") | dict.fromkeys([*range(0x300, 0x370), *range(0x653, 0x656)])
_SCRIPTS = {
    "latin": re.compile("[a-zA-Z]"),
    "cyrillic": re.compile("[\u0400-\u04ff]"),
    "hebrew": re.compile("[\u05d0-\u05ea]"),
    "arabic": re.compile("[\u0620-\u064a]"),
    "devanagari": re.compile("[\u0900-\u0963]"),
    "thai": re.compile("[\u0e01-\u0e4e]"),
    "han": re.compile("[\u3040-\u30ff\u3400-\u9fff]"),
    "hangul": re.compile("[\uac00-\ud7a3]"),
}
# The middle of a number, a path, an address or a Korean word.
_INSIDE = re.compile(r"(?<=\d[.,:])\d|(?<=[a-zA-Z][./@\\])[a-zA-Z]|(?<=[a-zA-Z])\d|(?<=[가-힣])[가-힣]")
_FILE_ENDING = re.compile(r"[./@\\][a-z]")
_ONE_WORD = re.compile(r"[^ {]+|\{\w+\}")
_LISTS = {"months": "mon", "weekdays": "weekday", "numbers": "n"}
_ONLY_PARTS = ("mon", "weekday", "n", "unit", "shift")
_DIGITS = {"n": range(1_000), "d": range(1, 32), "m": range(1, 13), "y": range(1_900, 2_100)}


class Phrase(NamedTuple):
    start: int
    stop: int
    meaning: Meaning


@dataclass
class _Node:
    """A tree of phrases, token by token."""

    words: dict[str, "_Node"] = field(default_factory=dict[str, "_Node"])
    slots: dict[str, "_Node"] = field(default_factory=dict[str, "_Node"])
    meaning: Meaning | None = None

    def add(self, phrase: str, meaning: Meaning) -> None:
        for spelling in _spellings(phrase):
            node = self
            for token in spelling:
                branches = node.slots if token[0] == "{" else node.words
                node = branches.get(key := token.strip("{}")) or branches.setdefault(key, _Node())
            node.meaning = node.meaning or meaning


class _Grammar:
    """One language's phrases for dates, and the parts that fill their slots."""

    def __init__(self, language: str) -> None:
        self._phrases = _Node()
        self._parts: dict[str, _Node] = {}
        for key, patterns in (*sections(TYPED_FILE)[language], *sections(CLDR_FILE)[language]):
            if key not in ("script", "common", "lookalikes"):
                for place, pattern in enumerate(patterns.split(", "), 1):
                    self._add(f"{_LISTS[key]}={place}" if key in _LISTS else key, pattern)
        self._first_words = {word for each in (self._phrases, *self._parts.values()) for word in each.words}

    def _add(self, key: str, pattern: str) -> None:
        meaning = {name: value for name, _, value in (each.partition("=") for each in key.split())}
        kind = next(iter(meaning))
        choices = [part.removesuffix("?").split("|") + [""] * part.endswith("?") for part in pattern.split()]
        for parts in product(*choices):
            phrase = " ".join(filter(None, parts))
            if meaning[kind]:
                self._parts.setdefault(kind, _Node()).add(phrase, meaning)
            if kind not in _ONLY_PARTS:
                self._phrases.add(phrase, (meaning | {"unbroken": ""}) if _ONE_WORD.fullmatch(phrase) else meaning)

    def matches(self, tokens: list[str]) -> Iterator[tuple[int, int, Meaning]]:
        """Yield each phrase among the tokens: its first, the one after its last, and its meaning."""
        for at, token in enumerate(tokens):
            if token in self._first_words or token.isdecimal():
                yield from ((at, end, meaning) for end, meaning in self._walk(self._phrases, tokens, at))

    def whole(self, tokens: list[str]) -> Iterator[Meaning]:
        """Yield what the tokens mean together. Here the bare name of a month or weekday is enough."""
        for tree in (self._phrases, self._parts.get("mon", _Node()), self._parts["weekday"]):
            yield from (meaning for end, meaning in self._walk(tree, tokens, 0) if end == len(tokens))

    def _walk(self, node: _Node, tokens: list[str], at: int) -> Iterator[tuple[int, Meaning]]:
        if node.meaning:
            yield at, node.meaning
        if at < len(tokens):
            if branch := node.words.get(tokens[at]):
                yield from self._walk(branch, tokens, at + 1)
            for slot, branch in node.slots.items():
                for after, part in self._fill(slot, tokens, at):
                    yield from ((end, part | rest) for end, rest in self._walk(branch, tokens, after))

    def _fill(self, slot: str, tokens: list[str], at: int) -> Iterator[tuple[int, Meaning]]:
        if slot not in _DIGITS:
            yield from self._walk(self._parts[slot], tokens, at)
        elif tokens[at].isdecimal():
            if len(tokens[at]) <= 4 and int(tokens[at]) in _DIGITS[slot]:
                yield at + 1, {slot: str(int(tokens[at]))}
        else:
            for end, part in self._walk(self._parts["n"], tokens, at):
                if slot == "n" or (part["n"].isdecimal() and int(part["n"]) in _DIGITS[slot]):
                    yield end, {slot: part["n"]}


_grammar = cache(_Grammar)


class _Signs(NamedTuple):
    """What tells a language from the others."""

    script: str
    common: frozenset[str]
    lookalikes: frozenset[str]


def phrases_in(text: str) -> list[Phrase]:
    """Return the phrases of a text in order, with those that only look like a date, whose meaning holds "not"."""
    found: list[Phrase] = []
    overall = _votes(_tokens(text))
    start = 0
    for line in text.splitlines(keepends=True):
        for each in sorted(_in_line(line, overall), key=lambda each: (each.start, -each.stop)):
            if not found or start + each.start >= found[-1].stop:
                found.append(Phrase(start + each.start, start + each.stop, each.meaning))
        start += len(line)
    return found


def meaning_alone(text: str) -> Meaning | None:
    """Return what a text means if all of it is one date, in whichever language."""
    tokens = _tokens(text)
    meanings = (each for language in _written_like(text) for each in _grammar(language).whole(tokens))
    return next((each for each in meanings if "not" not in each), None)


def _in_line(line: str, overall: Counter[str]) -> Iterator[Phrase]:
    tokens = _tokens(line)
    votes = _votes(tokens) or overall
    places: list[re.Match[str]] = []
    for language in sorted(_written_like(line), key=lambda each: -votes[each]):
        if _signs()[language].script == "latin" and votes[language] < votes["en"]:
            continue
        for first, end, meaning in _grammar(language).matches(tokens):
            places = places or list(_TOKEN.finditer(line))
            phrase = Phrase(places[first].start(), places[end - 1].end(), meaning)
            if _stands_free(phrase, line) and _is_in(language, tokens[first:end], "unbroken" in meaning, votes):
                yield phrase


def _stands_free(phrase: Phrase, line: str) -> bool:
    """Return whether a phrase is no piece of something else, nor a name such as "Chris Hoy"."""
    if _INSIDE.match(line, phrase.start) or _FILE_ENDING.match(line, phrase.stop):
        return False
    written = line[phrase.start : phrase.stop]
    is_name = written.istitle() and line[: phrase.start].rstrip()[-1:].isalpha()
    # Korean "내일" is tomorrow, and "내 일" is my work.
    is_broken = " " in written and not written.isascii()
    return "unbroken" not in phrase.meaning or not (is_name or is_broken)


def _is_in(language: str, tokens: list[str], is_one_word: bool, votes: Counter[str]) -> bool:
    """Return whether the line is surely enough in this language. Several words together seldom occur by chance."""
    words = {each for each in tokens if each[0].isalpha()}
    for other, signs in _signs().items():
        if other != language and signs.script == _signs()[language].script:
            lead = votes[language] - votes[other]
            if (lead < 0 and is_one_word) or (lead <= 0 and words <= signs.lookalikes):
                return False
    return True


def _written_like(text: str) -> list[str]:
    scripts = {name for name, letters in _SCRIPTS.items() if letters.search(text)}
    return [language for language, signs in _signs().items() if signs.script in scripts and language != "en"]


def _votes(tokens: list[str]) -> Counter[str]:
    """Count how many of each language's commonest words occur."""
    words = set(tokens)
    return Counter({language: count for language, signs in _signs().items() if (count := len(words & signs.common))})


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.lower()) if text.isascii() else [_folded(each) for each in _TOKEN.findall(text)]


@lru_cache(maxsize=4_096)
def _folded(token: str) -> str:
    return unicodedata.normalize("NFKD", token).casefold().translate(_IGNORED_MARKS)


def _spellings(phrase: str) -> list[list[str]]:
    """Return a phrase's tokens with their accents and without. With other accents, it would be another word."""
    tokens = _tokens(phrase)
    return [tokens] if phrase.isascii() else [tokens, [each.translate(_ACCENTS) for each in tokens]]


@cache
def _signs() -> dict[str, _Signs]:
    found: dict[str, _Signs] = {}
    for language, lines in sections(TYPED_FILE).items():
        listed = COMMON_WORDS.get(language, ()), (words for key, words in lines if key == "lookalikes")
        common, lookalikes = (frozenset(chain(*_spellings(" ".join(each)))) for each in listed)
        found[language] = _Signs(dict(lines).get("script", "latin"), common, lookalikes)
    return found


@cache
def sections(file: Path) -> dict[str, list[tuple[str, str]]]:
    """Return each language's lines of a table, cut at their colon."""
    _, *parts = re.split(r"^\[(\w+)\]$", file.read_text(encoding="utf-8"), flags=re.M)
    return {
        language: re.findall(r"^(\w[^:\n]*): (.+)", lines, re.M)
        for language, lines in zip(parts[::2], parts[1::2], strict=True)
    }
