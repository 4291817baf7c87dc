"""The one tokenizer behind keywords and the lexical index."""

import unicodedata
from pathlib import Path

import regex

STOP_WORDS = frozenset(Path(__file__).with_name("stopwords.txt").read_text(encoding="utf-8").split())

_LONGEST_WORD = 120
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


def words(text: str) -> list[str]:
    """Lower-case words in order. Scripts written without spaces give overlapping pairs of characters."""
    found: list[str] = []
    for match in _TOKEN.finditer(unicodedata.normalize("NFKC", text).lower().replace("’", "'")):
        word = match[0]
        if match["unspaced"]:
            found += [word[start : start + 2] for start in range(max(1, len(word) - 1))]
        else:
            found.append(word.removesuffix("'s")[:_LONGEST_WORD])
    return found


def content_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in STOP_WORDS]
