"""The one tokenizer behind keywords and the lexical index."""

import threading
import unicodedata
from functools import lru_cache
from pathlib import Path
from typing import Any

import regex
import Stemmer

STOP_WORDS = frozenset(Path(__file__).with_name("stopwords.txt").read_text(encoding="utf-8").split())

_LONGEST_WORD = 120
_LONGEST_CACHED = 1_000
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_PART = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]][[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]*+"
_TOKEN = regex.compile(
    rf"""
      (?P<unspaced> [{_UNSPACED}]+ )
    | (?: (?<!\S) (?: ~/ | \.{{0,2}}/ | \. ) )?         # /etc, ~/bin, .env
      {_PART} (?: (?: :// | :\\ | [-_./\\:@'] | /\. ) {_PART} )*   # OPS-4417, src/app.py, don't
      (?: \+\+ | \#(?!\w) )?                            # C++, C#
    | \p{{Emoji_Presentation}}
    """,
    regex.VERBOSE | regex.VERSION1,
)
_UNSPACED_WORD = regex.compile(rf"[{_UNSPACED}]+")
_SEPARATORS = regex.compile(r"[-_./\\:@~]+")
_HAN = regex.compile(r"\p{Han}")
_LATIN_ACCENTS = regex.compile(r"(?<=\p{Latin})\p{M}+")

_stemmer: Any = Stemmer.Stemmer("english")  # pyright: ignore[reportUnknownMemberType, reportUnknownVariableType]
_stemmer_lock = threading.Lock()


def words(text: str) -> list[str]:
    """Return the lower-case words in order. Scripts written without spaces give overlapping pairs of characters."""
    plain = unicodedata.normalize("NFKC", text).lower().replace("’", "'")
    return list(_split(plain) if len(plain) <= _LONGEST_CACHED else _split.__wrapped__(plain))


@lru_cache(maxsize=4_096)
def _split(plain: str) -> tuple[str, ...]:
    """Split a normalised text into words. It is cached, since a dozen rules ask for each new memory's words."""
    found: list[str] = []
    for match in _TOKEN.finditer(plain):
        word = match[0]
        if match["unspaced"]:
            found += [word[start : start + 2] for start in range(max(1, len(word) - 1))]
        else:
            found.append(word.removesuffix("'s")[:_LONGEST_WORD])
    return tuple(found)


def content_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in STOP_WORDS]


def terms(text: str) -> list[str]:
    """Return what the word index holds of a text: stems without accents, and a compound's parts beside the whole."""
    return [term for word in content_words(text) for term in _terms_of(word)]


def stems(whole_words: list[str]) -> list[str]:
    with _stemmer_lock:
        return _stemmer.stemWords(whole_words)


@lru_cache(maxsize=50_000)
def _terms_of(word: str) -> tuple[str, ...]:
    if _UNSPACED_WORD.fullmatch(word):  # a word can be one character, or start at either of a pair
        return (word, *(each for each in _HAN.findall(word) if each != word and each not in STOP_WORDS))
    plain = unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", unicodedata.normalize("NFD", word.casefold())))
    parts = [part for part in _SEPARATORS.split(plain) if part and part not in STOP_WORDS]
    return tuple(stems(parts)) if parts == [plain] else (plain, *stems(parts))
