"""The one tokenizer behind keywords and the index by word."""

import threading
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import regex
import Stemmer


def _lines(name: str) -> list[str]:
    return Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()


def _by_language(lines: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for language, _, listed in (line.partition(": ") for line in lines if not line.startswith("#")):
        found.setdefault(language, []).extend(listed.split())
    return found


STOP_WORDS = frozenset(" ".join(_lines("stopwords.txt")).split())
COMMON_WORDS = _by_language(_lines("common_words.txt"))

_LONGEST_WORD = 120
_LONGEST_CACHED = 1_000
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_PART = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]][[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]*+"
_TOKEN = regex.compile(
    rf"""
      (?P<unspaced> [{_UNSPACED}]+ )
    | (?: (?<!\S) (?: ~/ | \.{{0,2}}/ | \. ) )?         # /etc, ~/bin, .env
      {_PART} (?: (?: :// | :\\ | :: | __ | [-_./\\:@'] | /\. ) {_PART} )*   # OPS-4417, src/app.py, don't
      (?: \+\+ | \#(?!\w) )?                            # C++, C#
    | \p{{Emoji_Presentation}}
    """,
    regex.VERBOSE | regex.VERSION1,
)
_UNSPACED_WORD = regex.compile(rf"[{_UNSPACED}]+")
_SEPARATORS = regex.compile(r"[-_./\\:@~]+")
_HUMP = regex.compile(r"(?<=[\p{Ll}\d])(?=\p{Lu}\p{Ll})|(?<=\p{Ll}{2})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})")
_FILE_NAME = regex.compile(r"(?:^|[/\\])([^/\\:]+\.\w+)(?::[\d:-]+)?$")
_HASH = regex.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{8,64}")
_SHORT_HASH = 7  # as git shortens one
# Letters with a digit, parts joined as in code or a path, or a long run of capitals such as ENOENT.
_LIKE_CODE = regex.compile(r"\p{L}-?\d|\d\p{L}+\d|^[\da-f]{7,}$|\w\w(?:_+|::|\.|/\w+/|\\)\w\w|^[~.]*/\w|^\p{Lu}{5,}$")
_HAN = regex.compile(r"\p{Han}")
_LATIN_ACCENTS = regex.compile(r"(?<=\p{Latin})\p{M}+")
_STEMMED_SCRIPT = regex.compile(r"(?P<ru>\p{Cyrillic})|(?P<el>\p{Greek})|(?P<ar>\p{Arabic})|(?P<hi>\p{Devanagari})")
# With this many more of its common words than of the English ones, a text is surely in that language.
_SURE_LEAD = 2
_UNSTEMMED = ""

_stemmer_lock = threading.Lock()


def words(text: str) -> list[str]:
    """Return the lower-case words in order. Scripts written without spaces give overlapping pairs of characters."""
    return [word.lower() for word in _as_written(text)]


def content_words(text: str) -> list[str]:
    """Return the words without the English stop words."""
    return [word for word in words(text) if word not in STOP_WORDS]


def terms(text: str) -> list[str]:
    """Return what the index holds of a text: stems without accents, and a compound's parts beside the whole.

    The English stop list and stemmer apply to English. Other languages keep each word, beside its own stem.
    """
    written = _as_written(text)
    languages = _languages(written)
    return [term for word in written for term in _terms_of(word, languages)]


def identifiers(text: str) -> list[str]:
    """Return the terms for a text's names in code, paths, error codes and hashes, but not those for their parts."""
    found: list[str] = []
    for word in filter(_is_like_code, _as_written(text)):
        plain, (whole, *_) = _plain(word), _terms_of(word, ("en",)) or ("",)
        pieces = (piece for piece in _SEPARATORS.split(word) if piece != word and _is_like_code(piece))
        found += [whole, *_short_forms(plain), *(_stem(_plain(piece), "en") for piece in pieces)]
    return list(dict.fromkeys(filter(None, found)))


def stems(whole_words: Iterable[str]) -> list[str]:
    return [_stem(word, "en") for word in whole_words]


def _as_written(text: str) -> tuple[str, ...]:
    plain = unicodedata.normalize("NFKC", text).replace("’", "'")
    return _split(plain) if len(plain) <= _LONGEST_CACHED else _split.__wrapped__(plain)


@lru_cache(maxsize=4_096)
def _split(plain: str) -> tuple[str, ...]:
    """Split a normalised text into words. It is cached, since each new memory's words are asked for several times."""
    found: list[str] = []
    for match in _TOKEN.finditer(plain):
        word = match[0]
        if match["unspaced"]:
            found += [word[start : start + 2] for start in range(max(1, len(word) - 1))]
        else:
            found.append(word.removesuffix("'s").removesuffix("'S")[:_LONGEST_WORD])
    return tuple(found)


def _languages(written: tuple[str, ...]) -> tuple[str, ...]:
    """Return whose stemmers apply to a text's Latin words. Where its language is in doubt, either will find it."""
    votes = Counter(language for word in set(map(str.lower, written)) for language in _languages_with().get(word, ()))
    english = votes.pop("en", 0)
    other, count = max(votes.items(), key=lambda each: (each[1], each[0]), default=("", 0))
    if english >= max(count, 1):
        return ("en",)
    return tuple(dict.fromkeys((_UNSTEMMED, other, *(() if count - english >= _SURE_LEAD else ("en",)))))


@cache
def _languages_with() -> dict[str, list[str]]:
    """Return the languages in which each Latin word is common."""
    found: dict[str, list[str]] = {}
    for language, common in COMMON_WORDS.items():
        for word in {*common, *map(_plain, common)} if not _UNSPACED_WORD.match(common[0]) else ():
            found.setdefault(word, []).append(language)
    return found


@lru_cache(maxsize=50_000)
def _terms_of(word: str, languages: tuple[str, ...]) -> tuple[str, ...]:
    if _UNSPACED_WORD.fullmatch(word):  # a word can be one character, or start at either of a pair
        characters = (each for each in _HAN.findall(word) if each != word)
        return tuple(each for each in (word, *characters) if each not in STOP_WORDS)
    if script := _STEMMED_SCRIPT.match(word):
        languages = (_UNSTEMMED, script.lastgroup or _UNSTEMMED)
    plain, pieces = _plain(word), [piece for piece in _SEPARATORS.split(word) if piece]
    if pieces != [word] or _is_like_code(word):
        languages = ("en",) if word.isascii() and _is_like_code(word) else languages  # a name is the same in any text
        pieces += [part for piece in pieces if len(parts := _HUMP.split(piece)) > 1 for part in parts]
    if languages == ("en",):
        pieces = [piece for piece in pieces if piece.lower() not in STOP_WORDS]
    whole = [plain] if _SEPARATORS.search(word) else []
    found = (_plain(_stem(piece.lower(), language)) for piece in pieces for language in languages)
    return tuple(dict.fromkeys((*whole, *found, *_short_forms(plain))))


def _is_like_code(word: str) -> bool:
    return len(word) > 2 and bool(_LIKE_CODE.search(word) or _HUMP.search(word))


def _short_forms(plain: str) -> list[str]:
    """Return a path's file name, or the start of a hash, since either is often given alone."""
    if _HASH.fullmatch(plain):
        return [plain[:_SHORT_HASH]]
    return [found[1]] if (found := _FILE_NAME.search(plain)) else []


def _plain(word: str) -> str:
    """Return a word in lower case, and without the accents of Latin letters."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", unicodedata.normalize("NFD", word.casefold())))


def _stem(word: str, language: str) -> str:
    with _stemmer_lock:
        return stemmer.stemWord(word) if (stemmer := _stemmer(language)) else word


@cache
def _stemmer(language: str) -> Any:
    """Return a language's Snowball stemmer, or None if it has none."""
    snowball: Any = Stemmer
    try:
        return snowball.Stemmer("no" if language == "nb" else language)
    except KeyError:
        return None
